//! What a reader of an unknown value is going to read, once the code behind that value has run.
//!
//! ```cue
//! a: [if site.big {large.id}, small.id][0]
//! _b: {x: string, if site.big {x: large.id}}
//! b: _b.x
//! ```
//!
//! Evaluation stops at `site.big`, so it would never find that `a` and `b` must wait for `large`.
//! Whoever meets such a value therefore also reads the blocked bodies that may come to give it.

use rustc_hash::FxHashMap;

use super::Evaluator;
use super::comprehension::Absence;
use super::taint::Taint;
use super::vertex::{Conjunct, Outcome, State, Term, Vertex, VertexId};
use crate::Data;
use crate::ir::Label;
use crate::syntax::descend;

#[derive(Default)]
pub struct Pending {
    /// The program has nodes, and some body has been blocked.
    pub is_possible: bool,
    /// What the bodies behind each vertex read, as of the last result that was filled in.
    reads: FxHashMap<(VertexId, Behind), Taint>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Behind {
    /// Its members and its own bodies.
    Whole,
    OwnBodies,
    OuterBodies,
}

impl Pending {
    pub fn forget(&mut self) {
        self.reads = FxHashMap::default();
    }
}

impl Evaluator {
    /// For a reader that an unknown keeps from getting at the value or the members of a vertex.
    pub(super) fn read_pending(&mut self, vertex: VertexId) {
        let is_unknown = |own: &Vertex| {
            matches!(own.outcome, Outcome::Unknown(..)) || own.extras().shape.is_some()
        };
        if self.has_blocked_bodies(vertex) && is_unknown(&self.vertices[vertex]) {
            self.read_once(vertex, Behind::Whole);
        }
        self.read_ghosts(vertex);
    }

    /// For a reader of a field that a struct lacks, and may yet get.
    pub(super) fn read_pending_fields(&mut self, vertex: VertexId) {
        if self.has_blocked_bodies(vertex) {
            self.read_once(vertex, Behind::OwnBodies);
        }
    }

    fn has_blocked_bodies(&self, vertex: VertexId) -> bool {
        let own = &self.vertices[vertex];
        self.pending.is_possible && own.state == State::Done && !own.extras().blocked.is_empty()
    }

    /// For a reader of a field that a blocked body around it may yet set.
    pub(super) fn read_ghosts(&mut self, field: VertexId) {
        let is_ghost = |conjunct: &Conjunct| {
            matches!(conjunct.term, Term::Ghost(_, Absence::Unknown))
                || matches!(self.literal(conjunct), Some(Data::Unknown(_)))
        };
        if self.pending.is_possible && self.vertices[field].conjuncts.iter().any(is_ghost) {
            self.read_once(field, Behind::OuterBodies);
        }
    }

    fn read_once(&mut self, vertex: VertexId, behind: Behind) {
        if let Some(&reads) = self.pending.reads.get(&(vertex, behind)) {
            return self.taints.absorb(reads);
        }
        // A body may read the very value that it is to give.
        self.pending.reads.insert((vertex, behind), Taint::CLEAN);
        let read = |ev: &mut Self| match behind {
            Behind::Whole => ev.read_deeply(vertex),
            Behind::OwnBodies => {
                (ev.speculate(vertex).into_iter()).for_each(|it| ev.read_deeply(it))
            }
            Behind::OuterBodies => ev.read_outer_bodies(vertex),
        };
        let ((), taint) = self.tracked(|ev| ev.focused(vertex, |ev| descend(|| read(ev))));
        (self.pending.reads).insert((vertex, behind), taint.reads_only());
        self.taints.absorb(taint.reads_only());
    }

    fn read_outer_bodies(&mut self, field: VertexId) {
        let mut path = Vec::new();
        for outer in Vec::from_iter(self.lineage(field)) {
            if !path.is_empty() && self.vertices[outer].state == State::Done {
                for body in self.speculate(outer) {
                    self.read_field_of(body, &path);
                }
            }
            match &self.vertices[outer] {
                own if own.traits.candidate => {}
                own if own.label == Label::NONE => break,
                own => path.push(own.label),
            }
        }
    }

    /// `path` has the innermost label first. A body may have blocked bodies of its own on the way.
    fn read_field_of(&mut self, within: VertexId, path: &[Label]) {
        let Some((&label, rest)) = path.split_last() else {
            return self.read_deeply(within);
        };
        let within = self.chosen(within);
        if let Some(field) = self.vertices[within].arc(label) {
            descend(|| self.read_field_of(field, rest));
        }
        for body in self.speculate(within) {
            descend(|| self.read_field_of(body, path));
        }
    }
}
