//! Finds the dependencies of code that is *blocked*: it cannot run until an unknown is known.
//!
//! ```cue
//! a: [if site.big {large.id}, small.id][0]
//! _b: {x: string, if site.big {x: large.id}}
//! b: _b.x
//! ```
//!
//! Evaluation stops at `site.big`, so it would never find that `a` and `b` must wait for `large`.
//! A reader of such a value therefore also reads the blocked bodies that may come to set it.

use rustc_hash::FxHashMap;

use super::Evaluator;
use super::comprehension::PlaceholderReason;
use super::taint::Taint;
use super::vertex::{Conjunct, ConjunctTerm, Vertex, VertexId, VertexOutcome, VertexState};
use crate::Data;
use crate::ir::Label;
use crate::syntax::descend;

#[derive(Default)]
pub struct BlockedReads {
    /// The program has nodes, and some body has been blocked. Until then there is nothing to read.
    is_possible: bool,
    /// A cache of what the blocked bodies of each vertex read. Filling in a result clears it.
    reads: FxHashMap<(VertexId, ReadExtent), Taint>,
}

/// Which blocked code is read for a vertex.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum ReadExtent {
    /// Its members and its own bodies.
    Whole,
    /// Only its own bodies.
    OwnBodies,
    /// The blocked bodies of its ancestors, but only the parts of them that set this field.
    OuterBodies,
}

impl BlockedReads {
    /// Must be called when a body is blocked in a program with nodes. Until then every read of
    /// blocked code is skipped.
    pub fn enable(&mut self) {
        self.is_possible = true;
    }

    pub fn forget(&mut self) {
        self.reads = FxHashMap::default();
    }
}

impl Evaluator {
    /// Reads the blocked code that may set a vertex, for a reader of its value or its members.
    pub(super) fn read_blocked(&mut self, vertex: VertexId) {
        let is_unknown = |own: &Vertex| {
            matches!(own.outcome, VertexOutcome::Unknown(..))
                || own.extras().unknown_shape.is_some()
        };
        if self.has_blocked_bodies(vertex) && is_unknown(&self.vertices[vertex]) {
            self.read_once(vertex, ReadExtent::Whole);
        }
        self.read_placeholders(vertex);
    }

    /// Reads the blocked bodies of a struct, for a reader of a field that it lacks and may yet get.
    pub(super) fn read_blocked_fields(&mut self, vertex: VertexId) {
        if self.has_blocked_bodies(vertex) {
            self.read_once(vertex, ReadExtent::OwnBodies);
        }
    }

    fn has_blocked_bodies(&self, vertex: VertexId) -> bool {
        let own = &self.vertices[vertex];
        self.blocked_reads.is_possible
            && own.state == VertexState::Done
            && !own.extras().blocked.is_empty()
    }

    /// Reads the blocked bodies around a field, if one of them may yet set it.
    pub(super) fn read_placeholders(&mut self, field: VertexId) {
        let is_placeholder = |conjunct: &Conjunct| {
            matches!(
                conjunct.term,
                ConjunctTerm::Placeholder(_, PlaceholderReason::Unknown)
            ) || matches!(self.literal(conjunct), Some(Data::Unknown(_)))
        };
        if self.blocked_reads.is_possible
            && self.vertices[field].conjuncts.iter().any(is_placeholder)
        {
            self.read_once(field, ReadExtent::OuterBodies);
        }
    }

    fn read_once(&mut self, vertex: VertexId, extent: ReadExtent) {
        if let Some(&reads) = self.blocked_reads.reads.get(&(vertex, extent)) {
            return self.taints.absorb(reads);
        }
        // A body may read the value that it sets, so an empty entry is cached first to end the
        // recursion.
        self.blocked_reads
            .reads
            .insert((vertex, extent), Taint::CLEAN);
        let read = |ev: &mut Self| match extent {
            ReadExtent::Whole => ev.read_deeply(vertex),
            ReadExtent::OwnBodies => {
                (ev.speculate(vertex).into_iter()).for_each(|it| ev.read_deeply(it))
            }
            ReadExtent::OuterBodies => ev.read_outer_bodies(vertex),
        };
        let ((), taint) = self.tracked(|ev| ev.focused(vertex, |ev| descend(|| read(ev))));
        (self.blocked_reads.reads).insert((vertex, extent), taint.reads_only());
        self.taints.absorb(taint.reads_only());
    }

    fn read_outer_bodies(&mut self, field: VertexId) {
        let mut path = Vec::new();
        for outer in Vec::from_iter(self.vertices.ancestors(field)) {
            if !path.is_empty() && self.vertices[outer].state == VertexState::Done {
                for body in self.speculate(outer) {
                    self.read_field_of(body, &path);
                }
            }
            match &self.vertices[outer] {
                own if own.flags.candidate => {}
                own if own.label == Label::NONE => break,
                own => path.push(own.label),
            }
        }
    }

    /// Reads the field at `path` in a blocked body, also in the bodies that are blocked on the way.
    /// `path` has the innermost label first.
    fn read_field_of(&mut self, within: VertexId, path: &[Label]) {
        let Some((&label, rest)) = path.split_last() else {
            return self.read_deeply(within);
        };
        let within = self.effective_vertex(within);
        if let Some(field) = self.vertices[within].arc(label) {
            descend(|| self.read_field_of(field, rest));
        }
        for body in self.speculate(within) {
            descend(|| self.read_field_of(body, path));
        }
    }
}
