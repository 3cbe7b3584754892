//! Long chains that add bounds to a constant disjunction.
//!
//! ```cue
//! a0: *5 | int
//! a1: a0 & <100
//! a2: a1 & >0
//! ```
//!
//! `a2` cannot use the finished value of `a1`, since a later bound can change which alternatives
//! are defaults. Copying the conjuncts of all the links before it would be quadratic. So each link
//! records the start of its chain and the bounds so far, and the next link copies only those.

use std::sync::Arc;

use crate::Kind;
use crate::eval::Evaluator;
use crate::eval::constraint::{LeafConstraints, ValueCheck};
use crate::eval::env::EnvId;
use crate::eval::fault::ValueOrigin;
use crate::eval::taint::Taint;
use crate::eval::vertex::{Conjunct, ConjunctTerm, VertexId, VertexState};
use crate::ir::{Expr, ExprId};

/// A shorter chain is copied link by link, so that an error cites each of its references.
const MIN_SKIPPED_LINKS: usize = 8;

/// What a link is equivalent to: `start & bounds`.
pub struct Chain {
    start: VertexId,
    bounds: LeafConstraints,
    links: usize,
}

impl Evaluator {
    /// If the vertex is the next link of a long chain, adds the chain's bounds to it and gives the
    /// start, which is left to copy.
    pub(in crate::eval) fn skip_chain(
        &mut self,
        frame: usize,
        via: Conjunct,
        target: VertexId,
    ) -> Option<VertexId> {
        let earlier = self.chain_of(target)?;
        let is_scalar = !earlier.bounds.kind.overlaps(Kind::COMPOSITE);
        let (vertex, copies) = (self.stack[frame].vertex, &self.stack[frame].copies);
        let is_next = copies.has_one_source() && self.is_link(vertex);
        if earlier.links < MIN_SKIPPED_LINKS || !is_scalar || !is_next {
            return None;
        }
        let chain = self.extended_chain(vertex, target)?;
        self.constrain(frame, via, |leaf, _| leaf.merge(&chain.bounds));
        Some(chain.start)
    }

    /// Records the chain of a finished vertex that refers to `target`, if the vertex is a link.
    pub(in crate::eval) fn record_chain(&mut self, vertex: VertexId, target: VertexId) {
        let flags = self.vertices[vertex].flags;
        let is_wanted = flags.from_disjunction && !flags.candidate && self.judging.is_none();
        if is_wanted
            && self.shortcuts.are_on()
            && self.is_link(vertex)
            && let Some(chain) = self.extended_chain(vertex, target)
        {
            self.vertices.extras_mut(vertex).chain = Some(Arc::new(chain));
        }
    }

    fn chain_of(&self, vertex: VertexId) -> Option<&Arc<Chain>> {
        let own = &self.vertices[vertex];
        let is_final = own.state == VertexState::Done && own.taint == Taint::CLEAN;
        own.extras().chain.as_ref().filter(|_| is_final)
    }

    fn extended_chain(&mut self, link: VertexId, target: VertexId) -> Option<Chain> {
        let earlier = self.chain_of(target).cloned();
        let is_constant = |own: &Conjunct| {
            own.expr()
                .is_some_and(|expr| self.is_constant(expr, false, &mut false))
        };
        if earlier.is_none() && !self.vertices[target].conjuncts.iter().all(is_constant) {
            return None;
        }
        let mut bounds = LeafConstraints::default();
        for part in self.flat_conjuncts(link) {
            if let ConjunctTerm::Expr(expr, env) = part.term {
                self.add_bound(&mut bounds, expr, env, part.origin())?;
            }
        }
        if let Some(earlier) = &earlier {
            self.count_scanned(earlier.bounds.checks.len() * (1 + 2 * bounds.checks.len()));
            bounds.merge(&earlier.bounds).ok()?;
        }
        Some(Chain {
            start: earlier.as_ref().map_or(target, |chain| chain.start),
            links: earlier.map_or(1, |chain| chain.links + 1),
            bounds,
        })
    }

    /// Adds a part of a link, unless it is the reference. `None` if it conflicts.
    fn add_bound(
        &mut self,
        bounds: &mut LeafConstraints,
        id: ExprId,
        env: EnvId,
        origin: ValueOrigin,
    ) -> Option<()> {
        match self.code().expr(id) {
            Expr::Type(kind) => bounds.narrow(kind, origin).ok(),
            Expr::Bound(op, limit) => {
                let test = self.bound(op, limit, env).ok()?;
                bounds.require(ValueCheck { test, origin }).ok()
            }
            _ => Some(()),
        }
    }

    /// Whether a vertex has one reference, and otherwise only types and bounds with literal limits.
    fn is_link(&self, vertex: VertexId) -> bool {
        let (code, mut references) = (self.code(), 0);
        let mut fits = |part| match code.expr(part) {
            Expr::Type(_) => true,
            Expr::Bound(_, limit) => code.constant(limit).is_some(),
            other => {
                references += 1;
                other.is_reference()
            }
        };
        let mut conjuncts = self.vertices[vertex].conjuncts.iter();
        conjuncts.all(|own| (own.expr()).is_some_and(|id| code.conjoined(id).all(&mut fits)))
            && references == 1
    }
}
