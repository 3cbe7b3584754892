//! Reduces *helpers*: the hidden fields and definitions that a rule declares beside the document's
//! fields.
//!
//! ```cue
//! _strict: *false | bool
//! if destroy {_strict: true}
//! ```
//!
//! Within its own scope `_strict` looks like a constant, but the guard's scope can change it. Such
//! a helper *varies*. That shows only when the second scope is reached, so the rule is then reduced
//! again with a stand-in for the helper.

use super::scope::{DocumentPath, RuleConjunct, RuleScope};
use super::{Reducer, StandIn};
use crate::eval::audit::Strictness;
use crate::eval::closedness::LayerRole;
use crate::eval::vertex::{Conjunct, Vertex, VertexId, VertexOutcome, VertexState};
use crate::ir::{Field, Label};
use crate::residual::Check;
use crate::{Presence, Span};

impl Reducer<'_> {
    pub(super) fn add_helper(
        &mut self,
        scope: &RuleScope,
        label: Label,
        field: Field,
        value: RuleConjunct,
    ) {
        let known = self.ev.vertices[scope.vertex].arc(label);

        let varies = |path: &DocumentPath| self.varying.get(&(label, path.clone())) == Some(&true);
        let Some(path) = scope.place.path.clone().filter(|path| !varies(path)) else {
            let vertex =
                known.unwrap_or_else(|| self.declare(scope.vertex, label, Presence::Regular));
            self.stand_in(vertex, StandIn::Unknowable);
            return;
        };
        let vertex = known.unwrap_or_else(|| self.declare(scope.vertex, label, field.presence));
        if known.is_none() {
            let others = self.helpers.entry(label).or_default();
            self.nodes_left = self.nodes_left.saturating_sub(others.len() / 16);
            let met = others.iter().filter(|other| may_overlap(other, &path));
            let repeated = scope.place.is_repeated.then_some(&path);
            for path in met.flat_map(|other| [other, &path]).chain(repeated) {
                self.varying.entry((label, path.clone())).or_default();
            }
            others.push(path);
        } else if self.was_read(vertex, scope.vertex) {
            self.varying.insert((label, path), true);
        }
        let mut conjunct = Conjunct::new(value.term);
        if value.closes {
            let definition = value.trail.last().copied().unwrap_or(scope.vertex);
            conjunct.enclosure =
                (self.ev.enclosures).enter(None, LayerRole::Definition(definition, 0));
        }
        self.ev
            .vertices
            .add_declaration(vertex, conjunct, field.presence);
        if field.sensitive {
            self.ev.vertices.mark_secret(vertex, false);
        }
    }

    /// Whether anything was computed from a helper. Only vertices that were made after `holder`,
    /// the struct that declares it, can have read it.
    fn was_read(&mut self, helper: VertexId, holder: VertexId) -> bool {
        let later = self.ev.vertices.ids_from(holder);
        self.nodes_left = self.nodes_left.saturating_sub(later.len() / 64);
        let mut bodies = later.filter_map(|vertex| self.ev.vertices[vertex].body.as_ref());
        self.ev.vertices[helper].state != VertexState::Fresh
            || self.followed.contains(&helper)
            || bodies.any(|body| body.sources.contains(&helper))
    }

    /// The check that is left for a helper. There is none if it is valid whatever the document is.
    pub(super) fn helper(
        &mut self,
        scope: &RuleScope,
        label: Label,
        own: VertexId,
    ) -> Option<Check> {
        let name = self.ev.program.labels.name(label)?.clone();
        let key = scope.place.path.clone().map(|path| (label, path));
        match key.filter(|key| self.varying.contains_key(key)) {
            Some(key) if !self.cannot_change(own) => drop(self.varying.insert(key, true)),
            None if self.is_always_valid_helper(label, own) => return None,
            _ => {}
        }
        Some(Check::Helper(name, self.term_of(own, Span::default())))
    }

    /// Whether more conjuncts could not change a value, but only agree or conflict with it.
    fn cannot_change(&mut self, vertex: VertexId) -> bool {
        let can_grow = |own: &Vertex| match own.outcome {
            VertexOutcome::Atom(..) => own.flags.from_disjunction || !own.arcs().is_empty(),
            VertexOutcome::List => {
                own.flags.from_disjunction || own.body.as_ref().is_none_or(|it| !it.closed)
            }
            _ => true,
        };
        self.ev.is_present(vertex)
            && self.passes_audit(vertex, Strictness::Concrete)
            && !self.any_within(vertex, can_grow)
    }

    pub(super) fn is_always_valid_helper(&mut self, label: Label, vertex: VertexId) -> bool {
        match self.ev.vertices[vertex].presence {
            Presence::Optional => true,
            Presence::Required => false,
            Presence::Regular if label.is_definition() => {
                self.passes_audit(vertex, Strictness::ConflictFree)
            }
            Presence::Regular => self.passes_audit(vertex, Strictness::NoMissingReads),
        }
    }
}

/// Whether two paths may lead to one value.
fn may_overlap(one: &DocumentPath, other: &DocumentPath) -> bool {
    let agree = |(a, b): (&Option<Label>, &Option<Label>)| a.is_none() || b.is_none() || a == b;
    one.len() == other.len() && one.iter().zip(other).all(agree)
}
