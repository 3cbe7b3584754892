//! Tells recursion that ends from recursion that does not.
//!
//! ```cue
//! a: b: a                       // a structural cycle
//! #L: {next?: #L}
//! l: #L & {next: next: {}}      // sound: the data ends
//! ```
//!
//! Each conjunct has a *trail* of the references that it was reached through. A reference *repeats*
//! if its target is on its trail, or is an ancestor of the vertex. It is followed only if the
//! vertex also has a conjunct that no repeated reference brought, and whatever it brings is marked
//! cyclic, so recursion goes only as deep as the data does.

use super::Evaluator;
use super::order::Anchor;
use super::vertex::{Conjunct, VertexId};
use crate::ir::{Arena, ExprId, Id};

/// A linked list of followed references, by its latest step.
pub type Trail = Option<Id<TrailStep>>;

/// One reference that was followed.
#[derive(Clone, Copy)]
pub struct TrailStep {
    target: VertexId,
    /// The vertex that took the target's conjuncts.
    at: VertexId,
    previous: Trail,
    /// The latest earlier step at another vertex.
    outer: Trail,
    /// For messages: the reference as written, and the trail that it was written on.
    citation: Option<(ExprId, Trail)>,
    /// The position at which the copied conjuncts count for the order of fields (see `order`).
    anchor: Anchor,
}

/// What is needed to give each conjunct that one reference copies its new trail.
pub struct TrailRebase {
    via: Conjunct,
    target: VertexId,
    at: VertexId,
    /// The reference's trail has steps that must be dropped (see `is_stale`).
    has_stale_steps: bool,
    /// The anchor for the copied conjuncts, or `None` if they keep their own.
    anchor: Option<Anchor>,
    /// A cache of the new trail for conjuncts whose own trail is empty.
    plain: Trail,
}

/// The steps of all trails.
#[derive(Default)]
pub struct Trails(Arena<TrailStep>);

impl Trails {
    pub fn bytes(&self) -> usize {
        self.0.bytes()
    }

    /// The position at which a conjunct with this trail counts for the order of fields.
    pub fn anchor(&self, trail: Trail) -> Anchor {
        trail.map_or(Anchor::None, |step| self.0[step].anchor)
    }

    fn steps(&self, trail: Trail) -> impl Iterator<Item = TrailStep> + '_ {
        let first = trail.map(|id| self.0[id]);
        std::iter::successors(first, |step| step.previous.map(|id| self.0[id]))
    }

    /// The part of a trail that was not made at this vertex.
    fn inherited(&self, trail: Trail, at: VertexId) -> Trail {
        match trail.map(|id| self.0[id]) {
            Some(step) if step.at == at => step.outer,
            _ => trail,
        }
    }

    /// Whether references alone have led back to `target`, as in `a: b, b: a`.
    pub fn loops(&self, trail: Trail, target: VertexId, at: VertexId) -> bool {
        let mut here = self.steps(trail).take_while(|step| step.at == at);
        here.any(|step| step.target == target)
    }

    fn push(&mut self, previous: Trail, step: TrailStep) -> Trail {
        let outer = self.inherited(previous, step.at);
        Some(self.0.push(TrailStep {
            previous,
            outer,
            ..step
        }))
    }

    /// Adds the step of following `via` to `target`.
    pub fn extend(&mut self, trail: Trail, via: Conjunct, target: VertexId, at: VertexId) -> Trail {
        let step = TrailStep {
            target,
            at,
            previous: None,
            outer: None,
            citation: via.expr().map(|reference| (reference, via.trail)),
            anchor: Anchor::None,
        };
        self.push(trail, step)
    }

    /// The references, as they are written, that lead to a conjunct. The last to be followed comes
    /// first.
    pub fn citations(&self, trail: Trail) -> impl Iterator<Item = ExprId> + '_ {
        let citation = |trail: Trail| self.0[trail?].citation;
        std::iter::successors(citation(trail), move |&(_, trail)| citation(trail))
            .map(|(reference, _)| reference)
    }
}

impl Evaluator {
    /// Lets the conjunct of an optional field or a pattern repeat the references on its trail, if
    /// the field also has a regular, acyclic conjunct. Such recursion cannot go on without more
    /// data.
    pub(super) fn permit_recursion(&self, vertex: VertexId, mut conjunct: Conjunct) -> Conjunct {
        let mut siblings = self.vertices[vertex].conjuncts.iter();
        if conjunct.optional && siblings.any(|c| !c.optional && !c.cyclic) {
            conjunct.repeatable_until = conjunct.trail;
        }
        conjunct
    }

    /// Whether a reference from `at` to `target` repeats: the target encloses `at`, or is on the
    /// trail that `at` inherited.
    pub(super) fn repeats(&self, trail: Trail, target: VertexId, at: VertexId) -> bool {
        self.vertices.encloses(target, at)
            || (self.trails.steps(self.trails.inherited(trail, at)))
                .any(|step| step.target == target)
    }

    /// Whether a repeated reference repeats only steps that `Conjunct::repeatable_until` permits.
    pub(super) fn is_permitted_repeat(
        &self,
        via: Conjunct,
        target: VertexId,
        at: VertexId,
    ) -> bool {
        let trail = std::iter::successors(via.trail, |&id| self.trails.0[id].previous);
        let mut since = trail
            .take_while(|&id| Some(id) > via.repeatable_until)
            .map(|id| self.trails.0[id]);
        !self.vertices.encloses(target, at)
            && !since.any(|step| step.target == target && step.at != at)
    }

    /// Whether a step was taken at a vertex that encloses the target. Such steps are dropped in
    /// favour of the trails that the target's conjuncts already have: in `f: {in: _, out: in}`,
    /// what `out` takes from `in` came from the caller, not from `f`.
    fn is_stale(&self, step: &TrailStep, target: VertexId, at: VertexId) -> bool {
        step.at != at && self.vertices.encloses(step.at, target)
    }

    pub(super) fn begin_rebase(
        &self,
        via: Conjunct,
        target: VertexId,
        at: VertexId,
        anchor: Option<Anchor>,
    ) -> TrailRebase {
        let mut inherited = self.trails.steps(self.trails.inherited(via.trail, at));
        TrailRebase {
            via,
            target,
            at,
            has_stale_steps: inherited.any(|step| self.is_stale(&step, target, at)),
            anchor,
            plain: None,
        }
    }

    /// The trail of a copied conjunct, and whether it is cyclic.
    pub(super) fn rebase_trail(
        &mut self,
        rebase: &mut TrailRebase,
        own: Conjunct,
    ) -> (Trail, bool) {
        let TrailRebase {
            via, target, at, ..
        } = *rebase;
        let cyclic = own.cyclic || via.cyclic && !rebase.has_stale_steps;
        if own.trail.is_none() && rebase.plain.is_some() {
            return (rebase.plain, cyclic);
        }
        let mut trail = via.trail;
        if own.trail.is_some() || rebase.has_stale_steps {
            let known = |step: &TrailStep| {
                self.trails
                    .steps(own.trail)
                    .any(|own| own.target == step.target)
            };
            let kept: Vec<TrailStep> = (self.trails.steps(via.trail))
                .filter(|step| step.at == at || !self.is_stale(step, target, at) && !known(step))
                .collect();
            let [via_steps, own_steps] =
                [via.trail, own.trail].map(|it| self.trails.steps(it).count());
            self.budget.spend(via_steps * (1 + own_steps));
            trail = (kept.into_iter().rev()).fold(own.trail, |t, step| self.trails.push(t, step));
        }
        let trail = self.trails.extend(trail, via, target, at);
        if let Some(step) = trail {
            self.trails.0[step].anchor = rebase.anchor.unwrap_or(self.trails.anchor(own.trail));
        }
        if own.trail.is_none() {
            rebase.plain = trail;
        }
        (trail, cyclic)
    }
}
