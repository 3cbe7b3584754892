//! Records, outputs and policies are each stored as layers: objects that override or edit those
//! below them.
//!
//! One object for each record would make a plan read 10,000 of them; one object for all would
//! make every change rewrite the rest. So a swap adds a layer of what it changed, and layers of
//! like size are merged. What a layer holds is never rewritten for the sake of a much smaller one.

use std::io;
use std::sync::Arc;

use serde::Serialize;

use super::{ObjectKind, fetch};
use crate::state::store::{Store, gather};
use crate::state::{Digest, Result};

/// A layer joins a merge if it is at most this many times the size of those above it.
const MERGE_RATIO: usize = 4;
/// So many bytes are not worth a rewrite to be rid of.
const NEGLIGIBLE: usize = 64 * 1024;

/// A merge replaces only the top layers, so a layer always has the same ones below it.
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

    /// How many of `ids`, from the bottom, are those of `layers`.
    pub fn shared(layers: &[Layer<T>], ids: &[Digest]) -> usize {
        let pairs = layers.iter().zip(ids);
        pairs.take_while(|(layer, id)| layer.id == **id).count()
    }

    /// Reads those of `ids` that are not `known`. `decode` is also given the layers below.
    pub async fn load_all(
        store: &dyn Store,
        kind: ObjectKind,
        ids: &[Digest],
        known: &[Layer<T>],
        decode: impl Fn(Digest, &[u8], &[Layer<T>]) -> Result<T>,
    ) -> Result<Vec<Layer<T>>> {
        let mut layers = known[..Layer::shared(known, ids)].to_vec();
        let unknown = &ids[layers.len()..];
        let objects = gather(unknown.iter().map(|&id| fetch(store, id, kind))).await?;
        for (&id, bytes) in unknown.iter().zip(objects) {
            let (size, content) = (bytes.len(), Arc::new(decode(id, &bytes, &layers)?));
            layers.push(Layer { id, size, content });
        }
        Ok(layers)
    }
}

/// Given the sizes of layers, oldest first, where to start merging.
///
/// Up to `spare` layers are left as they are. From the last of those on, each must dwarf all above
/// it together. So their number grows only with the logarithm of the state's size, as does the
/// number of times that a byte is rewritten.
pub fn merge_start(sizes: &[usize], spare: usize) -> Option<usize> {
    let joins = |&at: &usize| sizes[at] <= MERGE_RATIO * sizes[at + 1..].iter().sum::<usize>();
    let first = (spare.saturating_sub(1)..sizes.len().saturating_sub(1)).find(joins)?;
    (0..=first).rev().take_while(joins).last()
}

/// Whether most of the `stored` bytes have been deleted or replaced, given the sizes of what is
/// left. Merging all layers then costs less than what was dropped, and spares every plan reading it.
pub fn is_mostly_dead(stored: usize, live: impl IntoIterator<Item = usize>) -> bool {
    let half = stored.saturating_sub(NEGLIGIBLE) / 2;
    let mut sum = 0;
    let is_below_half = |size| {
        sum += size;
        sum < half
    };
    half > 0 && live.into_iter().all(is_below_half)
}

/// In bytes.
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
    // What cannot be encoded fails where it is written.
    let _ = serde_json::to_writer(&mut counter, value);
    counter.0
}
