//! Adding a layer of records, outputs or policies, and merging it with those below.

use std::sync::Arc;

use super::commit::Draft;
use super::format::{Layer, Pack, Slot, encode_outputs, is_mostly_dead, json_size, merge_start};
use super::{Digest, Outputs, Result};
use crate::model::Address;

/// How many layers may stay unmerged whatever their sizes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Spare(pub usize);

/// While an apply runs, merging is put off so that each swap stays small.
pub const PACKS_AT_WORK: Spare = Spare(24);
/// The next run has to read them.
pub const PACKS_AT_REST: Spare = Spare(5);
/// For outputs and policies, which change seldom.
pub const NO_SPARE: Spare = Spare(1);

/// A layer's content and its object. `None` if there is nothing to write.
pub type Encoded<T> = Option<(Arc<T>, Vec<u8>)>;

impl Draft<'_> {
    /// Lays a change over `layers`. `encode` is given those that stay below it and those that are
    /// merged into it. `live` has the sizes of all that the layers then come to.
    pub(super) fn stack<T>(
        &mut self,
        layers: &[Layer<T>],
        spare: Spare,
        live: impl IntoIterator<Item = usize>,
        encode: impl Fn(&[Layer<T>], &[Layer<T>]) -> Result<Encoded<T>>,
    ) -> Result<Vec<Layer<T>>> {
        let alone = encode(layers, &[])?;
        let sizes = layers.iter().map(|layer| layer.size);
        let sizes = Vec::from_iter(sizes.chain(alone.iter().map(|(_, object)| object.len())));
        let compacts =
            spare != PACKS_AT_WORK && sizes.len() > 1 && is_mostly_dead(sizes.iter().sum(), live);
        let start = compacts.then_some(0).or(merge_start(&sizes, spare.0));
        let (below, merged) = layers.split_at(start.unwrap_or(layers.len()));
        let top = match merged {
            [] => alone,
            _ => encode(below, merged)?,
        };
        let top = top.map(|(content, object)| Layer {
            size: object.len(),
            id: self.add(object),
            content,
        });
        Ok(below.iter().cloned().chain(top).collect())
    }

    /// Lays `changed` over the records. Returns the id of the pack that it wrote.
    pub fn put_slots(&mut self, changed: Pack, spare: Spare) -> Result<Option<Digest>> {
        for (address, slot) in &changed.0 {
            self.next.set_slot(address.clone(), slot.clone());
        }
        let found = self.next.clone();
        let live = (found.slots.iter()).map(|(address, slot)| Slot::size(slot, address));
        self.next.packs = self.stack(&found.packs, spare, live, |below, merged| {
            let packs = merged.iter().map(|layer| &*layer.content).chain([&changed]);
            let mut pack = Pack::default();
            packs.for_each(|newer| pack.merge(newer));
            let hides = |address: &Address| Pack::find(below, address).is_some();
            (pack.0).retain(|address, slot| !slot.is_empty() || hides(address));
            if pack.0.is_empty() {
                return Ok(None);
            }
            let object = pack.encode(&found.vault, below)?;
            Ok(Some((Arc::new(pack), object)))
        })?;
        let top = self.next.packs.last().map(|layer| layer.id);
        Ok(top.filter(|id| !Layer::ids(&found.packs).contains(id)))
    }

    pub fn put_outputs(&mut self, outputs: Arc<Outputs>) -> Result<()> {
        let (layers, vault) = (self.next.outputs.clone(), self.next.vault.clone());
        let live = outputs.iter().map(|output| json_size(&output));
        self.next.outputs = self.stack(&layers, NO_SPARE, live, |below, _| {
            let object = encode_outputs(&vault, &outputs, below)?;
            Ok(Some((outputs.clone(), object)))
        })?;
        Ok(())
    }
}
