//! Adds a layer of records, outputs or policies to a draft, and merges it with the layers below.

use std::sync::Arc;

use super::HeadDraft;
use crate::model::Address;
use crate::state::format::{
    Layer, Pack, Slot, encode_outputs, is_mostly_dead, json_size, merge_start,
};
use crate::state::{Digest, Outputs, Result};

/// How many layers may stay unmerged whatever their sizes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct UnmergedLimit(pub usize);

/// While an apply runs, merging is put off so that each swap stays small.
pub const PACKS_DURING_APPLY: UnmergedLimit = UnmergedLimit(24);
/// Between runs few packs stay unmerged, because the next run has to read them all.
pub const PACKS_BETWEEN_RUNS: UnmergedLimit = UnmergedLimit(5);
/// For outputs and policies, which change seldom: every layer is a candidate for merging.
pub const MERGE_EAGERLY: UnmergedLimit = UnmergedLimit(1);

/// A layer's content and its object. `None` if there is nothing to write.
pub type Encoded<T> = Option<(Arc<T>, Vec<u8>)>;

impl HeadDraft<'_> {
    /// Adds a layer on top of `layers`, merging or compacting as needed, and returns the new list.
    /// `encode` is given the layers that stay below the new one and those that are merged into it.
    /// `live` yields the size of each value that is still current afterwards.
    pub fn push_layer<T>(
        &mut self,
        layers: &[Layer<T>],
        unmerged: UnmergedLimit,
        live: impl IntoIterator<Item = usize>,
        encode: impl Fn(&[Layer<T>], &[Layer<T>]) -> Result<Encoded<T>>,
    ) -> Result<Vec<Layer<T>>> {
        let alone = encode(layers, &[])?;
        let sizes = layers.iter().map(|layer| layer.size);
        let sizes = Vec::from_iter(sizes.chain(alone.iter().map(|(_, object)| object.len())));
        let compacts = unmerged != PACKS_DURING_APPLY
            && sizes.len() > 1
            && is_mostly_dead(sizes.iter().sum(), live);
        let start = compacts.then_some(0).or(merge_start(&sizes, unmerged.0));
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

    /// Writes `changed` as a new pack. Returns the pack's id, or `None` if there was nothing to
    /// write.
    pub fn put_slots(&mut self, changed: Pack, unmerged: UnmergedLimit) -> Result<Option<Digest>> {
        for (address, slot) in &changed.0 {
            self.next.set_slot(address.clone(), slot.clone());
        }
        let found = self.next.clone();
        let live = (found.slots.iter()).map(|(address, slot)| Slot::size(slot, address));
        self.next.packs = self.push_layer(&found.packs, unmerged, live, |below, merged| {
            let packs = merged.iter().map(|layer| &*layer.content).chain([&changed]);
            let mut pack = Pack::default();
            packs.for_each(|newer| pack.merge(newer));
            let hides = |address: &Address| Pack::find(below, address).is_some();
            (pack.0).retain(|address, slot| !slot.is_empty() || hides(address));
            if pack.0.is_empty() {
                return Ok(None);
            }
            let object = pack.encode(&found.codec, below)?;
            Ok(Some((Arc::new(pack), object)))
        })?;
        let top = self.next.packs.last().map(|layer| layer.id);
        Ok(top.filter(|id| !Layer::ids(&found.packs).contains(id)))
    }

    pub fn put_outputs(&mut self, outputs: Arc<Outputs>) -> Result<()> {
        let (layers, codec) = (self.next.outputs.clone(), self.next.codec.clone());
        let live = outputs.iter().map(|output| json_size(&output));
        self.next.outputs = self.push_layer(&layers, MERGE_EAGERLY, live, |below, _| {
            let object = encode_outputs(&codec, &outputs, below)?;
            Ok(Some((outputs.clone(), object)))
        })?;
        Ok(())
    }

    /// Writes all records and outputs again, each as one layer, with the draft's current keys.
    pub fn rewrite_layers(&mut self) -> Result<()> {
        let slots = self.next.slots.clone().into_iter().collect();
        self.next.packs.clear();
        self.put_slots(Pack(slots), PACKS_BETWEEN_RUNS)?;
        match std::mem::take(&mut self.next.outputs).pop() {
            Some(top) => self.put_outputs(top.content),
            None => Ok(()),
        }
    }
}
