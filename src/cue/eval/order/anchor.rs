//! The reference at which a copied literal stands.
//!
//! ```cue
//! a: {z: 1}
//! a: {y: 1}
//! same:  a         // z, y: it is `a`, in the order of `a`
//! other: a & {}    // y, z: both literals stand at the reference, as peers
//! ```
//!
//! A conjunct's *anchor* is the outermost reference that it came through. A field that is nothing
//! but a reference is another name for its target, so the target's conjuncts keep their anchors.

use rustc_hash::FxHashSet;

use crate::Kind;
use crate::eval::Evaluator;
use crate::eval::cycle::Trail;
use crate::eval::vertex::{Conjunct, Term, VertexId};
use crate::ir::{Expr, ExprId};
use crate::syntax::descend;

#[derive(Clone, Copy, PartialEq)]
pub enum Anchor {
    None,
    At(ExprId),
    /// The value had these conjuncts already, and they came again for the sake of closedness.
    Echo,
    /// A recursion through an optional field has begun again. From there on none counts.
    Never,
}

/// What the references of a vertex in progress have led to.
#[derive(Default)]
pub struct Names {
    copied: FxHashSet<VertexId>,
    /// The last target, while each vertex on the way has been only a reference.
    last: Option<VertexId>,
    /// The last of those that it is another name for.
    pub spelled_by: Option<VertexId>,
}

impl Evaluator {
    /// The anchor for the conjuncts that `via` copies, unless they are to keep their own.
    pub(in crate::eval) fn anchor_for(
        &mut self,
        w: usize,
        via: Conjunct,
        target: VertexId,
        is_whole: bool,
    ) -> Option<Anchor> {
        let at = self.stack[w].vertex;
        let outer = self.anchor_of(via.trail);
        let names = &mut self.stack[w].copies.names;
        if outer == Anchor::Echo || !names.copied.insert(target) && is_whole {
            return Some(Anchor::Echo);
        }
        let last = names.last.unwrap_or(at);
        if self.says_only(last, via) {
            self.stack[w].copies.names.last = Some(target);
            let is_closed = self.enclosures.is_in_definition(via.enclosure);
            let is_closed_anew =
                (is_closed || self.is_in_definition(at)) && !self.is_closed_throughout(target);
            if !self.vertices[target].traits.temporary && !is_closed_anew {
                self.stack[w].copies.names.spelled_by = Some(target);
                return None;
            }
        }
        let reference = via.expr().filter(|&e| self.code().expr(e).is_reference());
        Some(match (outer, reference) {
            (Anchor::None, Some(reference)) => Anchor::At(reference),
            _ => outer,
        })
    }

    pub(in crate::eval) fn anchor_of(&self, trail: Trail) -> Anchor {
        trail.map_or(Anchor::None, |step| self.trails[step].anchor)
    }

    pub(super) fn anchor(&self, trail: Trail) -> Option<ExprId> {
        match self.anchor_of(trail) {
            Anchor::At(reference) => Some(reference),
            Anchor::None | Anchor::Echo | Anchor::Never => None,
        }
    }

    pub(super) fn is_echo(&self, trail: Trail) -> bool {
        self.anchor_of(trail) == Anchor::Echo
    }

    /// The vertex whose conjuncts spell out this one, past those that are only references.
    pub(super) fn spelled_by(&self, vertex: VertexId) -> VertexId {
        let body = self.vertices[vertex].body.as_ref();
        body.and_then(|body| body.spelled_by).unwrap_or(vertex)
    }

    fn says_only(&self, vertex: VertexId, reference: Conjunct) -> bool {
        let is_same = |own: &Conjunct| match (own.term, reference.term) {
            (Term::Ghost(..), _) => true,
            _ if self.is_echo(own.trail) => true,
            (Term::Expr(own, _), Term::Expr(other, _)) => self.only_repeats(own, other),
            (own, other) => own == other,
        };
        self.vertices[vertex].conjuncts.iter().all(is_same)
    }

    fn only_repeats(&self, expr: ExprId, reference: ExprId) -> bool {
        let code = self.code();
        match code.expr(expr) {
            Expr::Type(kind) => kind == Kind::ANY,
            Expr::Conjunction(parts) => (code.operands[parts].iter())
                .all(|&part| descend(|| self.only_repeats(part, reference))),
            _ => !code.braced.contains(&expr) && code.text(expr) == code.text(reference),
        }
    }

    fn is_closed_throughout(&self, vertex: VertexId) -> bool {
        let closes = |own: &Conjunct| {
            self.enclosures.is_in_definition(own.enclosure)
                || own.expr().is_some_and(|e| self.code().passes_definition(e))
        };
        self.vertices[vertex].conjuncts.iter().any(closes) || self.is_in_definition(vertex)
    }
}
