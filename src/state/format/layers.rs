//! Records, outputs and policies are each stored as layers: objects that override or edit those
//! below them.
//!
//! One object for each record would make a plan read 10,000 of them, and one object for all would
//! make every change rewrite the rest. So, as in an LSM tree, a swap adds a layer with what it
//! changed, and layers of similar size are merged. A layer is never rewritten just to absorb a much
//! smaller one.

use std::io;
use std::sync::Arc;

use serde::Serialize;

use super::{ObjectKind, fetch};
use crate::state::store::{Store, run_concurrently};
use crate::state::{Digest, Result};

/// A layer joins a merge if it is at most this many times the size of those above it.
const MERGE_RATIO: usize = 4;
/// This many stored bytes are disregarded when deciding whether a compaction is worthwhile.
const NEGLIGIBLE_BYTES: usize = 64 * 1024;

/// One decoded layer. A merge replaces only the top layers, so the layers below a given one never
/// change, and its deltas stay valid.
pub struct Layer<T> {
    pub id: Digest,
    /// In bytes, as stored.
    pub size: usize,
    pub content: Arc<T>,
}

impl<T> Clone for Layer<T> {
    fn clone(&self) -> Layer<T> {
        let content = self.content.clone();
        Layer { content, ..*self }
    }
}

impl<T> Layer<T> {
    pub fn ids(layers: &[Layer<T>]) -> Vec<Digest> {
        layers.iter().map(|layer| layer.id).collect()
    }

    /// How many layers, counted from the bottom, `layers` and `ids` have in common.
    pub fn common_prefix_len(layers: &[Layer<T>], ids: &[Digest]) -> usize {
        let pairs = layers.iter().zip(ids);
        pairs.take_while(|(layer, id)| layer.id == **id).count()
    }

    /// Loads the layers `ids`, reusing those in `known`. `decode` is also given the layers below.
    pub async fn load_all(
        store: &dyn Store,
        kind: ObjectKind,
        ids: &[Digest],
        known: &[Layer<T>],
        decode: impl Fn(Digest, &[u8], &[Layer<T>]) -> Result<T>,
    ) -> Result<Vec<Layer<T>>> {
        let mut layers = known[..Layer::common_prefix_len(known, ids)].to_vec();
        let unknown = &ids[layers.len()..];
        let objects = run_concurrently(unknown.iter().map(|&id| fetch(store, id, kind))).await?;
        for (&id, bytes) in unknown.iter().zip(objects) {
            let (size, content) = (bytes.len(), Arc::new(decode(id, &bytes, &layers)?));
            layers.push(Layer { id, size, content });
        }
        Ok(layers)
    }
}

/// Given the sizes of the layers, oldest first, returns the index of the first one to merge.
///
/// Up to `unmerged` layers are left as they are. From the last of those on, each must be more than
/// `MERGE_RATIO` times the size of all above it together. So the number of layers grows only with
/// the logarithm of the state's size, as does the number of times that a byte is rewritten.
pub fn merge_start(sizes: &[usize], unmerged: usize) -> Option<usize> {
    let joins = |&at: &usize| sizes[at] <= MERGE_RATIO * sizes[at + 1..].iter().sum::<usize>();
    let first = (unmerged.saturating_sub(1)..sizes.len().saturating_sub(1)).find(joins)?;
    (0..=first).rev().take_while(joins).last()
}

/// Whether most of the `stored` bytes belong to deleted or replaced values, given the sizes of the
/// live ones. A full merge then writes less than it frees, and later plans read less.
pub fn is_mostly_dead(stored: usize, live: impl IntoIterator<Item = usize>) -> bool {
    let half = stored.saturating_sub(NEGLIGIBLE_BYTES) / 2;
    let mut sum = 0;
    let is_below_half = |size| {
        sum += size;
        sum < half
    };
    half > 0 && live.into_iter().all(is_below_half)
}

/// The length of a value's JSON in bytes, measured without allocating it.
pub fn json_size(value: &impl Serialize) -> usize {
    struct Counter(usize);
    impl io::Write for Counter {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            self.0 += bytes.len();
            Ok(bytes.len())
        }

        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }
    let mut counter = Counter(0);
    // An encoding error is reported later, when the value is really written.
    let _ = serde_json::to_writer(&mut counter, value);
    counter.0
}
