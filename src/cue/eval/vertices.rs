//! The store of all vertices, and every change that can be made to one.
//!
//! ```text
//!           begin            publish
//!   Fresh ---------> Working ---------> Done
//!     ^  <---------                      |
//!     |    suspend                       | reset
//!     +----------------------------------+
//!     |
//!     +---- declare ---- Orphan <---- the parent is cleared
//! ```
//!
//! A vertex keeps its id for ever, since environments and other vertices hold it. Its conjuncts,
//! presence and label come from its parent. Its outcome, taint, inputs and body come from expanding
//! it, and are dropped together.

use std::cmp::Ordering;
use std::ops::Index;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::fault::Fault;
use super::fields::{Literals, PatternConstraint};
use super::flow::InputLink;
use super::taint::Taint;
use super::vertex::{Conjunct, Vertex, VertexExtras, VertexId, VertexOutcome, VertexState};
use crate::ir::{Id, IdRange, Label, PagedArena};
use crate::{Data, Kind, Presence};

/// All vertices. No method returns a `&mut Vertex`, so a vertex changes only through these methods.
#[derive(Default)]
pub struct Vertices {
    all: PagedArena<Vertex>,
    /// The children of cleared vertices, by their parent and label.
    orphans: FxHashMap<(VertexId, Label), VertexId>,
}

impl Index<VertexId> for Vertices {
    type Output = Vertex;

    #[inline]
    fn index(&self, vertex: VertexId) -> &Vertex {
        &self.all[vertex]
    }
}

/// The shape of the tree.
impl Vertices {
    #[inline]
    pub fn add(&mut self, vertex: Vertex) -> VertexId {
        self.all.push(vertex)
    }

    pub fn ids(&self) -> IdRange<Vertex> {
        self.ids_from(VertexId::FIRST)
    }

    pub fn ids_from(&self, first: VertexId) -> IdRange<Vertex> {
        self.all.ids_from(first)
    }

    pub fn bytes(&self) -> usize {
        self.all.bytes()
    }

    /// The vertex that a candidate stands for, or else the vertex itself.
    pub fn canonical(&self, vertex: VertexId) -> VertexId {
        let own = &self[vertex];
        own.parent.filter(|_| own.flags.candidate).unwrap_or(vertex)
    }

    /// The vertex, its parent, and so on to the root.
    pub fn ancestors(&self, vertex: VertexId) -> impl Iterator<Item = VertexId> + '_ {
        std::iter::successors(Some(vertex), |&vertex| self[vertex].parent)
    }

    /// Whether `inner` is `outer` or lies below it.
    pub fn encloses(&self, outer: VertexId, inner: VertexId) -> bool {
        let depth = self[outer].depth;
        self.ancestors(inner)
            .take_while(|&above| self[above].depth >= depth)
            .any(|above| above == outer)
    }
}

/// The changes of state in the diagram above.
impl Vertices {
    /// Starts the expansion of a vertex, at this index of the stack.
    pub fn begin(&mut self, vertex: VertexId, frame: usize) {
        self.all[vertex].state = VertexState::Working(frame as u16);
    }

    /// Gives up an expansion. The vertex must have been cleared.
    pub fn suspend(&mut self, vertex: VertexId) {
        self.all[vertex].state = VertexState::Fresh;
    }

    /// Stores the kind and the struct literals that an expansion found. They are needed even if the
    /// outcome is a failure.
    pub fn store_kind_and_literals(&mut self, vertex: VertexId, kind: Kind, literals: Literals) {
        let own = &mut self.all[vertex];
        own.kind_so_far = kind;
        if let Some(body) = &mut own.body {
            body.literals = literals;
        }
    }

    pub fn publish(&mut self, vertex: VertexId, outcome: VertexOutcome, taint: Taint) {
        let own = &mut self.all[vertex];
        (own.state, own.outcome, own.taint) = (VertexState::Done, outcome, taint);
    }

    /// If the vertex is done, clears it and makes it fresh again.
    pub fn reset(&mut self, vertex: VertexId, on_cleared: impl FnMut(VertexId)) {
        if self[vertex].state == VertexState::Done {
            self.all[vertex].state = VertexState::Fresh;
            self.clear(vertex, on_cleared);
        }
    }

    /// Drops all that expanding a vertex gave it, and keeps its conjuncts. Its descendants are
    /// cleared too, and become orphans.
    pub fn clear(&mut self, vertex: VertexId, mut on_cleared: impl FnMut(VertexId)) {
        let mut left: SmallVec<[VertexId; 8]> = smallvec![vertex];
        while let Some(parent) = left.pop() {
            on_cleared(parent);
            let own = &mut self.all[parent];
            (own.outcome, own.taint, own.inputs) = (VertexOutcome::Pending, Taint::CLEAN, None);
            own.flags.has_orphans |= !own.arcs().is_empty();
            let Some(body) = own.body.take() else {
                continue;
            };
            for &(label, id) in body.arcs.entries() {
                let child = &mut self.all[id];
                child.state = VertexState::Orphan;
                child.presence = Presence::Optional;
                child.flags.disallowed = false;
                child.patterns_tried = 0;
                child.conjuncts.clear();
                self.orphans.insert((parent, label), id);
                left.push(id);
            }
        }
    }

    /// Takes back the child that a cleared vertex had under this label, if there was one.
    pub fn take_orphan(&mut self, parent: VertexId, label: Label) -> Option<VertexId> {
        let has_orphans = self[parent].flags.has_orphans;
        has_orphans.then(|| self.orphans.remove(&(parent, label)))?
    }

    /// Gives an orphan a failed outcome, for readers to see when its parent no longer declares it.
    /// It stays an orphan.
    pub fn fail_orphan(&mut self, orphan: VertexId, fault: Arc<Fault>) {
        self.all[orphan].outcome = VertexOutcome::Failed(fault);
    }
}

/// What a vertex is given from outside.
impl Vertices {
    /// Lists a new or an adopted vertex as a child of `parent`.
    pub fn declare(&mut self, parent: VertexId, child: VertexId, presence: Presence) {
        let own = &mut self.all[child];
        (own.state, own.presence) = (VertexState::Fresh, presence);
        let label = own.label;
        self.all[parent].body_mut().arcs.push(label, child);
    }

    pub fn add_conjunct(&mut self, vertex: VertexId, conjunct: Conjunct) {
        self.all[vertex].conjuncts.push(conjunct);
    }

    /// Adds the value of a declaration to a field. An optional field may become required or regular
    /// by it, and a required one regular.
    pub fn add_declaration(&mut self, field: VertexId, value: Conjunct, presence: Presence) {
        let own = &mut self.all[field];
        own.conjuncts.push(value);
        own.presence = own.presence.unify(presence);
    }

    /// Puts conjuncts before the others of a vertex that has not been expanded.
    pub fn prepend_conjuncts(
        &mut self,
        vertex: VertexId,
        first: impl IntoIterator<Item = Conjunct>,
    ) {
        self.all[vertex].conjuncts.insert_many(0, first);
    }

    /// Sorts the last conjuncts of a vertex together with `keys`, which has one key for each.
    pub fn sort_last_conjuncts<K: Copy>(
        &mut self,
        vertex: VertexId,
        keys: &mut [K],
        compare: impl Fn(K, K) -> Ordering,
    ) {
        let conjuncts = &mut self.all[vertex].conjuncts;
        let Some(start) = conjuncts.len().checked_sub(keys.len()) else {
            return;
        };
        let last = &mut conjuncts[start..];
        let mut both = Vec::from_iter(keys.iter().copied().zip(last.iter().copied()));
        both.sort_by(|a, b| compare(a.0, b.0));
        for (at, pair) in both.into_iter().enumerate() {
            (keys[at], last[at]) = pair;
        }
    }

    /// Takes the next of the patterns of `parent` that has not been tried on a child, with its
    /// number.
    pub fn next_pattern(
        &mut self,
        parent: VertexId,
        child: VertexId,
    ) -> Option<(u32, PatternConstraint)> {
        let number = self[child].patterns_tried;
        let pattern = *self[parent].body.as_ref()?.patterns.get(number as usize)?;
        self.all[child].patterns_tried += 1;
        Some((number, pattern))
    }

    /// Marks the patterns from this number on as not yet tried on the child.
    pub fn retry_patterns(&mut self, child: VertexId, from: u32) {
        self.all[child].patterns_tried = from;
    }

    /// Marks a field that its closed parent does not allow. It must not be done.
    pub fn disallow(&mut self, field: VertexId) {
        self.all[field].flags.disallowed = true;
    }

    /// Marks a candidate and the fields that it has so far as provisional. Vertices that are made
    /// below them later inherit that.
    pub fn make_provisional(&mut self, candidate: VertexId) {
        self.all[candidate].flags.provisional = true;
        for at in 0..self[candidate].arcs().len() {
            let (_, field) = self[candidate].arcs()[at];
            self.all[field].flags.provisional = true;
        }
    }

    /// Marks a field as declared sensitive, which is never undone.
    pub fn mark_secret(&mut self, field: VertexId, by_user: bool) {
        let flags = &mut self.all[field].flags;
        flags.secret = true;
        flags.secret_by_user |= by_user;
    }

    pub fn hide_label(&mut self, field: VertexId) {
        self.all[field].flags.secret_label = true;
    }

    /// Marks a label as not secret, because the code also has it as a static label.
    pub fn reveal_label(&mut self, field: VertexId) {
        self.all[field].flags.secret_label = false;
    }
}

/// What expanding a vertex adds to it.
impl Vertices {
    pub fn add_pattern(&mut self, vertex: VertexId, pattern: PatternConstraint) {
        let patterns = &mut self.all[vertex].body_mut().patterns;
        // Most vertices have only one pattern, so the first allocation has room for no more.
        patterns.reserve_exact(patterns.is_empty().into());
        patterns.push(pattern);
    }

    /// Puts an input at the head of the vertex's list. `link` is given the rest of the list.
    pub fn add_input(
        &mut self,
        vertex: VertexId,
        link: impl FnOnce(Option<Id<InputLink>>) -> Id<InputLink>,
    ) {
        let inputs = &mut self.all[vertex].inputs;
        *inputs = Some(link(*inputs));
    }

    pub fn record_sources(
        &mut self,
        vertex: VertexId,
        sources: impl IntoIterator<Item = VertexId>,
        alias: Option<VertexId>,
        order_source: Option<VertexId>,
    ) {
        let body = self.all[vertex].body_mut();
        body.sources = sources.into_iter().collect();
        (body.alias, body.order_source) = (alias, order_source);
    }

    pub fn sort_fields(&mut self, vertex: VertexId, compare: impl Fn(Label, Label) -> Ordering) {
        if let Some(body) = &mut self.all[vertex].body {
            body.arcs.sort_by(compare);
        }
    }

    /// Notes that the vertex is in a group, which closes it unless a `...` keeps it open.
    pub fn join_group(&mut self, vertex: VertexId, closes: bool) {
        let body = self.all[vertex].body_mut();
        body.has_group = true;
        body.closed |= closes;
    }

    /// Completes the body of a struct or a list.
    pub fn finish_body(&mut self, vertex: VertexId, has_ellipsis: bool, has_exact_length: bool) {
        let body = self.all[vertex].body_mut();
        body.extensible = has_ellipsis;
        body.closed |= has_exact_length;
    }

    pub fn mark_from_disjunction(&mut self, vertex: VertexId) {
        self.all[vertex].flags.from_disjunction = true;
    }

    /// The rarely used parts of a vertex. They have no invariants between them, and are cleared
    /// with the vertex.
    pub fn extras_mut(&mut self, vertex: VertexId) -> &mut VertexExtras {
        self.all[vertex].extras_mut()
    }

    /// Marks the vertex's validators as running. It returns false if they were running already.
    pub fn begin_validation(&mut self, vertex: VertexId) -> bool {
        !std::mem::replace(&mut self.all[vertex].flags.being_validated, true)
    }

    pub fn end_validation(&mut self, vertex: VertexId) {
        self.all[vertex].flags.being_validated = false;
    }
}

/// The part that a vertex has in a judged document.
impl Vertices {
    pub fn attach_document_value(&mut self, vertex: VertexId, value: Id<Data>) {
        self.all[vertex].document_value = Some(value);
    }

    pub fn mark_document_struct(&mut self, vertex: VertexId) {
        self.all[vertex].flags.is_document_struct = true;
    }

    /// Makes `snapshot` a struct of the document if and only if `source` is one, and says whether
    /// it is.
    pub fn mirror_document_struct(&mut self, snapshot: VertexId, source: VertexId) -> bool {
        let is_document = self[source].flags.is_document_struct;
        self.all[snapshot].flags.is_document_struct = is_document;
        is_document
    }

    pub fn mark_in_document(&mut self, field: VertexId) {
        self.all[field].flags.in_document = true;
    }

    /// Marks each field of a struct as absent from the document, unless `kept` accepts its label.
    pub fn retain_in_document(&mut self, vertex: VertexId, kept: impl Fn(Label) -> bool) {
        for (label, field) in self[vertex].arcs().to_vec() {
            self.all[field].flags.in_document &= kept(label);
        }
    }

    pub fn mark_entry(&mut self, vertex: VertexId) {
        self.all[vertex].flags.entry = true;
    }

    /// Decides anew whether a child that has just been declared is an entry.
    pub fn classify_entry(&mut self, child: VertexId, is_entry: bool) {
        self.all[child].flags.entry = is_entry;
    }
}
