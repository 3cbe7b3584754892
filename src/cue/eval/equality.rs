//! Tests whether two alternatives are the same value, so that one can be dropped.
//!
//! Two values differ if their closedness, optional fields or unfinished work do. It is not enough
//! that one subsumes the other, so `({a: 1} | {b: 1}) & {a: 1}` stays ambiguous.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

use super::Evaluator;
use super::constraint::ValueCheck;
use super::vertex::{Conjunct, ConjunctTerm, VertexId, VertexOutcome, VertexState};
use crate::syntax::descend;
use crate::{Data, Presence};

impl Evaluator {
    /// A cheap hash that is the same for equal values.
    pub(super) fn digest(&self, vertex: VertexId) -> u64 {
        let atom = |vertex: VertexId| match &self.vertices[vertex].outcome {
            VertexOutcome::Atom(Data::String(text), _) => FxBuildHasher.hash_one(text),
            VertexOutcome::Atom(Data::Number(number), _) => FxBuildHasher.hash_one(number),
            _ => 0,
        };
        let fields = self.vertices[vertex].arcs().iter().map(|&(label, child)| {
            let is_plain = self.is_present(child) && !self.is_trusted(child);
            let value = if is_plain {
                atom(self.sole_alternative(child))
            } else {
                0
            };
            FxBuildHasher.hash_one((label, value))
        });
        atom(vertex) ^ combine_unordered(fields)
    }

    /// The only alternative of a vertex if it has just one, and else the vertex itself.
    pub(super) fn sole_alternative(&self, vertex: VertexId) -> VertexId {
        match &self.vertices[vertex].outcome {
            VertexOutcome::Choice(choice) if choice.alternatives.len() == 1 => {
                choice.alternatives[0]
            }
            _ => vertex,
        }
    }

    pub(super) fn equal(&mut self, left: VertexId, right: VertexId) -> bool {
        if self.step().is_err() {
            return false;
        }
        self.expand(left);
        self.expand(right);
        let (left, right) = (self.sole_alternative(left), self.sole_alternative(right));
        let outcomes = [left, right].map(|side| self.vertices[side].outcome.clone());
        let same_value = match &outcomes {
            [VertexOutcome::Atom(a, _), VertexOutcome::Atom(b, _)] => {
                a == b && a.kind() == b.kind()
            }
            [VertexOutcome::Open(a), VertexOutcome::Open(b)] => {
                a.kind == b.kind && same_checks(&a.checks, &b.checks)
            }
            [VertexOutcome::Struct, VertexOutcome::Struct]
            | [VertexOutcome::List, VertexOutcome::List] => true,
            [VertexOutcome::Choice(a), VertexOutcome::Choice(b)] => {
                let (a_defaults, a_rest) = a.alternatives.split_at(a.defaults);
                let (b_defaults, b_rest) = b.alternatives.split_at(b.defaults);
                self.same_sets(a_defaults, b_defaults) && self.same_sets(a_rest, b_rest)
            }
            [VertexOutcome::Unknown(a, _), VertexOutcome::Unknown(b, _)] => a.source == b.source,
            [VertexOutcome::Failed(a), VertexOutcome::Failed(b)] => {
                let place = |at: &super::fault::Fault| at.origins.first().and_then(|o| o.expr);
                a.is_fatal() && b.is_fatal() || place(a) == place(b) && self.same_terms(left, right)
            }
            _ => false,
        };
        same_value && descend(|| self.same_bodies(left, right))
    }

    fn same_sets(&mut self, left: &[VertexId], right: &[VertexId]) -> bool {
        left.len() == right.len()
            && (left.iter().zip(right)).all(|(&own, &facing)| {
                self.equal(own, facing) || right.iter().any(|&other| self.equal(own, other))
            })
    }

    fn same_bodies(&mut self, left: VertexId, right: VertexId) -> bool {
        let shape = |side: VertexId| {
            let own = &self.vertices[side];
            let (is_closed, has_group) =
                (own.body.as_ref()).map_or((false, false), |body| (body.closed, body.has_group));
            let in_definition = |own: &Conjunct| self.enclosures.is_in_definition(own.enclosure);
            let closedness = match own.outcome {
                // For finished structs, all that counts is whether a definition or `close` applies.
                VertexOutcome::Struct if !own.flags.provisional => {
                    has_group || own.conjuncts.iter().any(in_definition)
                }
                _ => is_closed,
            };
            (own.arcs().len(), closedness, own.extras().blocked.len())
        };
        let checks = |side: VertexId| &self.vertices[side].extras().checks;
        // The validators of a finished value have already run, so only a provisional one's are
        // compared.
        let checks_wait = self.vertices[left].flags.provisional;
        if shape(left) != shape(right) || checks_wait && !same_checks(checks(left), checks(right)) {
            return false;
        }
        // A provisional value may gain more fields, so two are equal only if the same patterns and
        // unfinished work would apply to those.
        if self.vertices[left].flags.provisional && self.unfinished(left) != self.unfinished(right)
        {
            return false;
        }
        self.children(left).into_iter().all(|(label, own)| {
            let Some(other) = self.vertices[right].arc(label) else {
                return false;
            };
            let (a, b) = (&self.vertices[own], &self.vertices[other]);
            if a.presence != b.presence {
                return false;
            }
            // An optional field can be infinitely recursive, so it is not expanded if comparing the
            // code is enough.
            let is_unopened = a.state != VertexState::Done && b.state != VertexState::Done;
            let may_recur = a.presence != Presence::Regular && a.conjuncts.iter().any(|c| c.cyclic);
            is_unopened && self.same_terms(own, other) || !may_recur && self.equal(own, other)
        })
    }

    /// The expressions that may still add to a provisional vertex: what it has left to do, and its
    /// patterns.
    fn unfinished(&self, vertex: VertexId) -> Vec<crate::ir::ExprId> {
        let own = &self.vertices[vertex];
        let patterns = own.body.iter().flat_map(|body| &body.patterns);
        let mut unfinished = own.extras().left_to_do.clone();
        unfinished.extend(patterns.filter_map(|pattern| pattern.value.expr()));
        unfinished.sort_unstable();
        unfinished.dedup();
        unfinished
    }

    /// Whether two vertices are made of the same code, wherever that is evaluated.
    fn same_terms(&self, left: VertexId, right: VertexId) -> bool {
        let covers = |left: VertexId, right: VertexId| {
            self.vertices[left].conjuncts.iter().all(|own| {
                let mut others = self.vertices[right].conjuncts.iter();
                others.any(|other| match (own.term, other.term) {
                    (ConjunctTerm::Expr(a, _), ConjunctTerm::Expr(b, _)) => a == b,
                    (ConjunctTerm::Data(a), ConjunctTerm::Data(b)) => self.data[a] == self.data[b],
                    (a, b) => a == b,
                })
            })
        };
        covers(left, right) && covers(right, left)
    }
}

/// Combines the hashes of fields so that their order does not matter. The hash function is nearly
/// linear, so a plain sum would be the same for `{a: 1, b: 2}` and `{a: 2, b: 1}`.
pub fn combine_unordered(hashes: impl Iterator<Item = u64>) -> u64 {
    let scrambled = hashes.map(|hash| hash.wrapping_mul(hash.rotate_left(32) | 1));
    scrambled.fold(0, u64::wrapping_add)
}

fn same_checks(left: &[ValueCheck], right: &[ValueCheck]) -> bool {
    let covers = |left: &[ValueCheck], right: &[ValueCheck]| {
        (right.iter()).all(|other| left.iter().any(|own| own.test.implies(&other.test)))
    };
    covers(left, right) && covers(right, left)
}
