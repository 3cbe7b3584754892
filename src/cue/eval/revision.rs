//! Invalidates results that were computed from a vertex in progress, if that vertex then changes.
//!
//! ```cue
//! a: x: 1
//! b: a
//! if b.x == 1 {a: y: 2}     // `b` was expanded before `a` had all its conjuncts
//! ```
//!
//! A journal lists the vertices that finish while another is being expanded. If a field changes
//! after it was read, everything that has finished since that read is reset, and is computed again
//! on demand. That resets more than is necessary, but it is rare, and it needs no dependency graph.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Evaluator;
use super::fault::Unknown;
use super::vertex::{VertexId, VertexState};
use crate::ir::Label;

/// A reading of the journal's clock.
pub type Moment = u64;

#[derive(Default)]
pub struct Journal {
    now: Moment,
    finished: Vec<(Moment, VertexId)>,
}

/// A record of the reads of a vertex in progress, whose results may have to be computed again.
#[derive(Default)]
pub struct Readers {
    /// When each field was first read.
    observed: FxHashMap<Label, Moment>,
    /// A field changed after it was read, so the finished tasks must be verified.
    needs_verifying: bool,
    /// The moment from which results may be out of date, until they are revised.
    stale_since: Option<Moment>,
    /// Something asked for the value before there was one.
    awaited: bool,
}

impl Journal {
    pub fn now(&self) -> Moment {
        self.now
    }

    pub fn record(&mut self, vertex: VertexId) {
        self.finished.push((self.now, vertex));
        self.now += 1;
    }

    /// Forgets all entries. Once no vertex is in progress, no result can become stale.
    pub fn commit(&mut self) {
        self.finished.clear();
    }

    /// Keeps the results that finished since this moment from being revised. They must depend on
    /// nothing that could change.
    pub fn exempt(&mut self, since: Moment) {
        let start = self.finished.partition_point(|&(at, _)| at < since);
        self.finished.truncate(start);
    }
}

impl Readers {
    pub fn has_read_fields(&self) -> bool {
        !self.observed.is_empty()
    }

    /// Notes a reader that got no value, or only that of a candidate.
    pub fn note_waiting(&mut self) {
        self.awaited = true;
    }

    pub fn is_awaited(&self) -> bool {
        self.awaited
    }

    /// Whether a reader has waited for the value since this was last called. If so, the caller must
    /// revise the results that were computed meanwhile.
    pub fn take_awaited(&mut self) -> bool {
        std::mem::take(&mut self.awaited)
    }

    pub fn request_verifying(&mut self) {
        self.needs_verifying = true;
    }

    /// Whether the finished tasks must be verified. The caller must do so.
    pub fn take_needs_verifying(&mut self) -> bool {
        std::mem::take(&mut self.needs_verifying)
    }

    fn mark_stale(&mut self, since: Moment) {
        self.needs_verifying = true;
        self.stale_since = Some(self.stale_since.map_or(since, |at| at.min(since)));
    }
}

impl Evaluator {
    /// Notes a read of a field of a vertex in progress, or with [`Label::NONE`] of all its fields.
    pub(super) fn observe(&mut self, frame: usize, label: Label) {
        let now = self.journal.now();
        self.stack[frame]
            .readers
            .observed
            .entry(label)
            .or_insert(now);
    }

    /// To be called when a field of a vertex in progress gains a conjunct.
    pub(super) fn note_change(&mut self, frame: usize, label: Label, field: VertexId) {
        let work = &mut self.stack[frame];
        work.note_progress();
        let look = |label| work.readers.observed.get(&label).copied();
        match [look(label), look(Label::NONE)].into_iter().flatten().min() {
            Some(since) => work.readers.mark_stale(since),
            None if self.stack.is_innermost(frame) => self.reset(field),
            None => {}
        }
    }

    /// To be called when an unknown may give a vertex in progress any field. Earlier reads become
    /// stale, since they may have concluded that a field is missing.
    pub(super) fn mark_shape_unknown(&mut self, frame: usize, unknown: Unknown) {
        let work = &mut self.stack[frame];
        let extras = self.vertices.extras_mut(work.vertex);
        if extras.unknown_shape.replace(unknown).is_none()
            && let Some(&since) = work.readers.observed.values().min()
        {
            work.note_progress();
            work.readers.mark_stale(since);
        }
    }

    /// Resets the results that changes have made stale. It does nothing while a task in the body of
    /// a loop is running (see `tasks`). If inner vertices are still in progress, some results
    /// cannot be reset yet, so the vertex stays marked as stale.
    pub(super) fn revise_stale(&mut self, frame: usize) {
        let is_innermost = self.stack.is_innermost(frame);
        let work = &mut self.stack[frame];
        if let Some(since) = work
            .readers
            .stale_since
            .filter(|_| !work.tasks.is_in_loop())
        {
            if is_innermost {
                work.readers.stale_since = None;
                work.readers.observed.retain(|_, at| *at < since);
            }
            self.revise(frame, since, None);
        }
    }

    /// Resets what has finished since a moment in the expansion of `frame`, except `spared` and
    /// what lies below it. A vertex with work in progress below it cannot be reset, and stays in
    /// the journal.
    pub(super) fn revise(&mut self, frame: usize, since: Moment, spared: Option<VertexId>) {
        let in_progress = self.stack.within(frame);
        let pinned: FxHashSet<VertexId> =
            (in_progress.flat_map(|inner| self.vertices.ancestors(inner))).collect();
        self.budget.spend(pinned.len());
        let start = self.journal.finished.partition_point(|&(at, _)| at < since);
        for (at, vertex) in self.journal.finished.split_off(start) {
            self.budget.spend(1);
            if pinned.contains(&vertex)
                || spared.is_some_and(|top| self.vertices.encloses(top, vertex))
            {
                self.journal.finished.push((at, vertex));
            } else {
                self.annotations.forget_all_lifted();
                self.reset(vertex);
            }
        }
    }

    /// Forgets a finished vertex's result, and keeps its conjuncts.
    pub(super) fn reset(&mut self, vertex: VertexId) {
        self.vertices
            .reset(vertex, |cleared| self.annotations.forget(cleared));
    }

    /// Drops a vertex's outcome and body. All its descendants become orphans.
    pub(super) fn clear(&mut self, vertex: VertexId) {
        self.vertices
            .clear(vertex, |cleared| self.annotations.forget(cleared));
    }

    /// If the vertex is an orphan, expands its parent so that it may be declared again.
    pub(super) fn redeclare_if_orphan(&mut self, vertex: VertexId) {
        let own = &self.vertices[vertex];
        if let (VertexState::Orphan, Some(parent)) = (own.state, own.parent) {
            let label = own.label;
            crate::syntax::descend(|| self.find(parent, label));
        }
    }
}
