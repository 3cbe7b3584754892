//! Tells recursion that ends from recursion that does not.
//!
//! ```cue
//! a: b: a                       // a structural cycle
//! #L: {next?: #L}
//! l: #L & {next: next: {}}      // sound: the data ends
//! ```
//!
//! Each conjunct has a *trail* of the references that it was reached through. A reference whose
//! target is on its trail, or is around the vertex itself, *repeats*. It is followed only if the
//! vertex also has a conjunct that no repeated reference brought, and whatever it brings is
//! marked cyclic, so recursion goes only as deep as the data does.

use super::Evaluator;
use super::order::Anchor;
use super::vertex::{Conjunct, VertexId};
use crate::ir::{ExprId, Id};

pub type Trail = Option<Id<Step>>;

#[derive(Clone, Copy)]
pub struct Step {
    target: VertexId,
    /// The vertex that took the target's conjuncts.
    at: VertexId,
    previous: Trail,
    /// The latest earlier step at another vertex.
    outer: Trail,
    /// For messages: the reference as written, and the trail that it was written on.
    citation: Option<(ExprId, Trail)>,
    pub anchor: Anchor,
}

/// What is left of a reference's trail for the conjuncts that it copies.
pub struct Departure {
    via: Conjunct,
    target: VertexId,
    at: VertexId,
    /// Some steps only tell how the target's own surroundings were made.
    has_stale_steps: bool,
    /// `None` if the conjuncts keep their own.
    anchor: Option<Anchor>,
    /// The trail of a copied conjunct whose own trail is empty.
    plain: Trail,
}

impl Evaluator {
    fn steps(&self, trail: Trail) -> impl Iterator<Item = Step> + '_ {
        let first = trail.map(|id| self.trails[id]);
        std::iter::successors(first, |step| step.previous.map(|id| self.trails[id]))
    }

    /// The part of a trail that was not made at this vertex.
    fn inherited(&self, trail: Trail, at: VertexId) -> Trail {
        match trail.map(|id| self.trails[id]) {
            Some(step) if step.at == at => step.outer,
            _ => trail,
        }
    }

    /// An optional field or a pattern that the data made real cannot recur without more data.
    pub(super) fn invite(&self, vertex: VertexId, mut conjunct: Conjunct) -> Conjunct {
        let mut siblings = self.vertices[vertex].conjuncts.iter();
        if conjunct.optional && siblings.any(|c| !c.optional && !c.cyclic) {
            conjunct.invited = conjunct.trail;
        }
        conjunct
    }

    pub(super) fn repeats(&self, trail: Trail, target: VertexId, at: VertexId) -> bool {
        self.encloses(target, at)
            || (self.steps(self.inherited(trail, at))).any(|step| step.target == target)
    }

    /// Whether a repeated reference repeats only steps from before its invitation.
    pub(super) fn is_invited(&self, via: Conjunct, target: VertexId, at: VertexId) -> bool {
        let trail = std::iter::successors(via.trail, |&id| self.trails[id].previous);
        let mut since = trail
            .take_while(|&id| Some(id) > via.invited)
            .map(|id| self.trails[id]);
        !self.encloses(target, at) && !since.any(|step| step.target == target && step.at != at)
    }

    /// Whether references alone have led back to `target`, as in `a: b, b: a`.
    pub(super) fn loops(&self, trail: Trail, target: VertexId, at: VertexId) -> bool {
        let mut here = self.steps(trail).take_while(|step| step.at == at);
        here.any(|step| step.target == target)
    }

    fn push_step(&mut self, previous: Trail, step: Step) -> Trail {
        let outer = self.inherited(previous, step.at);
        Some(self.trails.push(Step {
            previous,
            outer,
            ..step
        }))
    }

    /// In `f: {in: _, out: in}`, what `out` takes from `in` is the caller's, not `f`'s. So steps
    /// taken around the target give way to the trails that its conjuncts already have.
    fn is_stale(&self, step: &Step, target: VertexId, at: VertexId) -> bool {
        step.at != at && self.encloses(step.at, target)
    }

    pub(super) fn depart(
        &self,
        via: Conjunct,
        target: VertexId,
        at: VertexId,
        anchor: Option<Anchor>,
    ) -> Departure {
        let mut inherited = self.steps(self.inherited(via.trail, at));
        Departure {
            via,
            target,
            at,
            has_stale_steps: inherited.any(|step| self.is_stale(&step, target, at)),
            anchor,
            plain: None,
        }
    }

    /// The trail of a copied conjunct, and whether it is cyclic.
    pub(super) fn arrive(&mut self, departure: &mut Departure, own: Conjunct) -> (Trail, bool) {
        let Departure {
            via, target, at, ..
        } = *departure;
        let cyclic = own.cyclic || via.cyclic && !departure.has_stale_steps;
        if own.trail.is_none() && departure.plain.is_some() {
            return (departure.plain, cyclic);
        }
        let mut trail = via.trail;
        if own.trail.is_some() || departure.has_stale_steps {
            let known = |step: &Step| self.steps(own.trail).any(|own| own.target == step.target);
            let kept: Vec<Step> = (self.steps(via.trail))
                .filter(|step| step.at == at || !self.is_stale(step, target, at) && !known(step))
                .collect();
            self.counters.steps +=
                self.steps(via.trail).count() * (1 + self.steps(own.trail).count());
            trail = (kept.into_iter().rev()).fold(own.trail, |t, step| self.push_step(t, step));
        }
        let trail = self.cite(trail, via, target, at);
        if let Some(step) = trail {
            self.trails[step].anchor = departure.anchor.unwrap_or(self.anchor_of(own.trail));
        }
        if own.trail.is_none() {
            departure.plain = trail;
        }
        (trail, cyclic)
    }

    /// Adds the step of following `via` to `target`.
    pub(super) fn cite(
        &mut self,
        trail: Trail,
        via: Conjunct,
        target: VertexId,
        at: VertexId,
    ) -> Trail {
        let step = Step {
            target,
            at,
            previous: None,
            outer: None,
            citation: via.expr().map(|reference| (reference, via.trail)),
            anchor: Anchor::None,
        };
        self.push_step(trail, step)
    }

    /// The references that a reader would follow to get to a conjunct, last first.
    pub(super) fn citations(&self, trail: Trail) -> impl Iterator<Item = ExprId> + '_ {
        let citation = |trail: Trail| self.trails[trail?].citation;
        std::iter::successors(citation(trail), move |&(_, trail)| citation(trail))
            .map(|(reference, _)| reference)
    }
}
