//! Takes back results that were computed from work in progress.
//!
//! ```cue
//! a: x: 1
//! b: a
//! if b.x == 1 {a: y: 2}     // `b` was expanded before `a` had all its conjuncts
//! ```
//!
//! A journal lists the vertices that finish while another is being expanded. When something that
//! was already looked at changes, everything finished since that look is reset, and is computed
//! again on demand. This is rare, so it is coarse: no edges are kept for it.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::{SmallVec, smallvec};

use super::Evaluator;
use super::expand::WorkFrame;
use super::fault::Unknown;
use super::taint::Taint;
use super::vertex::{VertexId, VertexOutcome, VertexState};
use crate::Presence;
use crate::ir::Label;

/// A reading of the journal's clock.
pub type Moment = u64;

#[derive(Default)]
pub struct Journal {
    now: Moment,
    finished: Vec<(Moment, VertexId)>,
    /// The children of reset vertices. They keep their ids, which environments hold.
    orphans: FxHashMap<(VertexId, Label), VertexId>,
}

impl Journal {
    pub fn now(&self) -> Moment {
        self.now
    }

    pub fn record(&mut self, vertex: VertexId) {
        self.finished.push((self.now, vertex));
        self.now += 1;
    }

    /// Forgets all entries. With no vertex in progress, no result can be taken back any more.
    pub fn commit(&mut self) {
        self.finished.clear();
    }

    /// Keeps the results that finished since this moment from being revised. They must depend on
    /// nothing that could change.
    pub fn exempt(&mut self, since: Moment) {
        let start = self.finished.partition_point(|&(at, _)| at < since);
        self.finished.truncate(start);
    }

    /// Takes back the child that a reset vertex had under this label, if there was one.
    pub fn adopt(&mut self, parent: VertexId, label: Label) -> Option<VertexId> {
        self.orphans.remove(&(parent, label))
    }
}

impl WorkFrame {
    fn mark_stale(&mut self, since: Moment) {
        (self.progressed, self.needs_verifying) = (true, true);
        self.stale_since = Some(self.stale_since.map_or(since, |at| at.min(since)));
    }
}

impl Evaluator {
    /// Notes a read of a field of a vertex in progress, or with [`Label::NONE`] of all its fields.
    pub(super) fn observe(&mut self, work: usize, label: Label) {
        let now = self.journal.now();
        self.stack[work].observed.entry(label).or_insert(now);
    }

    /// To be called when a field of a vertex in progress gains a conjunct.
    pub(super) fn note_change(&mut self, w: usize, label: Label, field: VertexId) {
        let work = &mut self.stack[w];
        work.progressed = true;
        let look = |label| work.observed.get(&label).copied();
        match [look(label), look(Label::NONE)].into_iter().flatten().min() {
            Some(since) => work.mark_stale(since),
            None if self.stack.len() == w + 1 => self.reset(field),
            None => {}
        }
    }

    /// To be called when an unknown may give a vertex in progress any field. Earlier reads become
    /// stale, since they may have concluded that a field is missing.
    pub(super) fn mark_shape_unknown(&mut self, w: usize, unknown: Unknown) {
        let work = &mut self.stack[w];
        let extras = self.vertices[work.vertex].extras_mut();
        if extras.unknown_shape.replace(unknown).is_none()
            && let Some(&since) = work.observed.values().min()
        {
            work.mark_stale(since);
        }
    }

    /// Resets the results that changes have made stale, unless a task of a family is running. If
    /// inner vertices are still in progress, some results cannot be reset yet, so the revision
    /// stays due.
    pub(super) fn revise_stale(&mut self, w: usize) {
        let is_innermost = w + 1 == self.stack.len();
        let work = &mut self.stack[w];
        if let Some(since) = work.stale_since.filter(|_| !work.tasks.is_in_family()) {
            if is_innermost {
                work.stale_since = None;
                work.observed.retain(|_, at| *at < since);
            }
            self.revise(w, since, None);
        }
    }

    /// Resets what finished since a moment in the expansion of `work`, except below `spared`.
    /// A vertex with work in progress below it cannot be reset, and stays in the journal.
    pub(super) fn revise(&mut self, work: usize, since: Moment, spared: Option<VertexId>) {
        let in_progress = self.stack[work + 1..].iter();
        let pinned: FxHashSet<VertexId> =
            (in_progress.flat_map(|work| self.ancestors(work.vertex))).collect();
        self.counters.steps += pinned.len();
        let start = self.journal.finished.partition_point(|&(at, _)| at < since);
        for (at, vertex) in self.journal.finished.split_off(start) {
            self.counters.steps += 1;
            if pinned.contains(&vertex) || spared.is_some_and(|top| self.encloses(top, vertex)) {
                self.journal.finished.push((at, vertex));
            } else {
                self.annotations.forget_all_lifted();
                self.reset(vertex);
            }
        }
    }

    /// Forgets a finished vertex's result, and keeps its conjuncts.
    pub(super) fn reset(&mut self, vertex: VertexId) {
        if self.vertices[vertex].state == VertexState::Done {
            self.vertices[vertex].state = VertexState::Fresh;
            self.clear(vertex);
        }
    }

    /// Drops a vertex's outcome and body. All its descendants become orphans.
    pub(super) fn clear(&mut self, vertex: VertexId) {
        let mut left: SmallVec<[VertexId; 8]> = smallvec![vertex];
        while let Some(parent) = left.pop() {
            self.annotations.forget(parent);
            let own = &mut self.vertices[parent];
            own.outcome = VertexOutcome::Pending;
            own.taint = Taint::CLEAN;
            own.inputs = None;
            own.flags.has_orphans |= !own.arcs().is_empty();
            let Some(body) = own.body.take() else {
                continue;
            };
            for &(label, id) in body.arcs.all() {
                let child = &mut self.vertices[id];
                child.state = VertexState::Orphan;
                child.presence = Presence::Optional;
                child.flags.disallowed = false;
                child.patterns_tried = 0;
                child.conjuncts.clear();
                self.journal.orphans.insert((parent, label), id);
                left.push(id);
            }
        }
    }

    /// If the vertex is an orphan, expands its parent so that it may be declared again.
    pub(super) fn reclaim(&mut self, vertex: VertexId) {
        let own = &self.vertices[vertex];
        if let (VertexState::Orphan, Some(parent)) = (own.state, own.parent) {
            let label = own.label;
            crate::syntax::descend(|| self.find(parent, label));
        }
    }
}
