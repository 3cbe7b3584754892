//! What a result was computed from: the attributes of nodes that were read, and whether anything
//! read was sensitive.
//!
//! Neither can be told from a concrete value, so both are recorded during evaluation. Every cached
//! result carries its taint, and whatever uses the result absorbs that taint.
//!
//! To *absorb* a taint is to add it to the innermost open call of `Evaluator::tracked`.

use std::sync::Arc;

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::Evaluator;
use super::cells::AttributeSlotId;

/// A set of reads and a sensitivity flag. The lowest bit is the flag. The other bits are the index
/// of the set in `Taints::sets` plus one, or zero for no reads.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Taint(u32);

/// The interned sets of reads, and what the evaluation in progress has absorbed.
#[derive(Default)]
pub struct Taints {
    /// Each set is sorted.
    sets: IndexSet<Arc<[AttributeSlotId]>, FxBuildHasher>,
    /// The total size of the sets, for the memory limit.
    slots_held: usize,
    /// The reads that the open calls of `tracked` have absorbed, outermost first.
    absorbed: Vec<Taint>,
    /// The index in `absorbed` at which the innermost call's reads begin.
    innermost_start: usize,
    /// Whether the innermost call has absorbed anything sensitive.
    sensitive: bool,
}

impl Taint {
    pub const CLEAN: Taint = Taint(0);
    pub const SENSITIVE: Taint = Taint(1);

    pub fn sensitive_if(sensitive: bool) -> Taint {
        Taint(sensitive.into())
    }

    pub fn is_sensitive(self) -> bool {
        self.0 & 1 != 0
    }

    /// The same reads, without the sensitivity flag.
    pub fn reads_only(self) -> Taint {
        Taint(self.0 & !1)
    }

    fn set(self) -> Option<usize> {
        (self.0 as usize >> 1).checked_sub(1)
    }
}

impl Taints {
    pub fn bytes(&self) -> usize {
        self.slots_held * size_of::<AttributeSlotId>()
    }

    pub fn has_absorbed_sensitive(&self) -> bool {
        self.sensitive
    }

    #[inline]
    pub fn absorb(&mut self, taint: Taint) {
        self.sensitive |= taint.is_sensitive();
        let reads = taint.reads_only();
        if reads != Taint::CLEAN && self.absorbed[self.innermost_start..].last() != Some(&reads) {
            self.absorbed.push(reads);
        }
    }

    pub fn reads(&self, taint: Taint) -> &[AttributeSlotId] {
        taint.set().map_or(&[], |set| &self.sets[set])
    }

    pub fn of_read(&mut self, slot: AttributeSlotId) -> Taint {
        self.intern(&[slot])
    }

    #[inline]
    pub fn union(&mut self, taints: &[Taint]) -> Taint {
        let bits = Taint(taints.iter().fold(0, |bits, taint| bits | taint.0));
        let agrees =
            |taint: &Taint| [Taint::CLEAN, bits.reads_only()].contains(&taint.reads_only());
        match taints.iter().all(agrees) {
            true => bits,
            false => Taint(self.merge(taints).0 | bits.0 & 1),
        }
    }

    fn merge(&mut self, taints: &[Taint]) -> Taint {
        let mut sets: Vec<_> = taints.iter().map(|taint| taint.reads_only()).collect();
        sets.sort_unstable();
        sets.dedup();
        let slots = sets.iter().flat_map(|&set| self.reads(set));
        let mut slots: Vec<AttributeSlotId> = slots.copied().collect();
        slots.sort_unstable();
        slots.dedup();
        self.intern(&slots)
    }

    fn intern(&mut self, slots: &[AttributeSlotId]) -> Taint {
        let known = self.sets.get_index_of(slots);
        let set = known.unwrap_or_else(|| {
            self.slots_held += slots.len();
            self.sets.insert_full(slots.into()).0
        });
        Taint((set as u32 + 1) << 1)
    }

    /// Removes what the innermost call has absorbed, and gives its union.
    fn drain(&mut self) -> Taint {
        let mut absorbed = std::mem::take(&mut self.absorbed);
        let reads = self.union(&absorbed[self.innermost_start..]);
        absorbed.truncate(self.innermost_start);
        self.absorbed = absorbed;
        reads
    }
}

impl Evaluator {
    /// Runs `body`, and also gives the taint that it absorbed. That taint does not reach outer
    /// calls unless the caller absorbs it.
    #[inline]
    pub(super) fn tracked<T>(&mut self, body: impl FnOnce(&mut Self) -> T) -> (T, Taint) {
        let start = self.taints.absorbed.len();
        let outer_start = std::mem::replace(&mut self.taints.innermost_start, start);
        let outer_sensitive = std::mem::take(&mut self.taints.sensitive);
        let result = body(self);
        let reads = match self.taints.absorbed.len() > start {
            true => self.taints.drain(),
            false => Taint::CLEAN,
        };
        self.taints.innermost_start = outer_start;
        let sensitive = std::mem::replace(&mut self.taints.sensitive, outer_sensitive);
        (result, Taint(reads.0 | u32::from(sensitive)))
    }
}
