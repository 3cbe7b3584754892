//! Finds the source position at which a struct literal counts for field order when a reference
//! copies it.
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

use crate::Kind;
use crate::eval::Evaluator;
use crate::eval::cycle::Trail;
use crate::eval::small_map::SmallSet;
use crate::eval::vertex::{Conjunct, ConjunctTerm, VertexId};
use crate::ir::{Expr, ExprId};

#[derive(Clone, Copy, PartialEq)]
pub enum Anchor {
    /// No reference brought the conjunct, so it counts at the position where it is written.
    None,
    At(ExprId),
    /// The value had these conjuncts already, and they came again only for closedness. They do not
    /// affect the order.
    Duplicate,
    /// A recursion through an optional field has begun again. From there on no reference is an
    /// anchor.
    Never,
}

/// The targets that a vertex in progress has copied, and the chain of them for which it is only an
/// alias.
#[derive(Default)]
pub struct AliasChain {
    copied: SmallSet<VertexId>,
    /// The latest target, as long as each vertex on the way has been only a reference.
    last: Option<VertexId>,
    /// The last target on that chain whose field order the vertex keeps.
    order_source: Option<VertexId>,
}

impl AliasChain {
    pub fn order_source(&self) -> Option<VertexId> {
        self.order_source
    }
}

impl Evaluator {
    /// The anchor for the conjuncts that `via` copies, or `None` if they keep their own. `is_whole`
    /// says that all of the target's conjuncts are copied, and not only those that it gained later.
    pub(in crate::eval) fn anchor_for(
        &mut self,
        frame: usize,
        via: Conjunct,
        target: VertexId,
        is_whole: bool,
    ) -> Option<Anchor> {
        let at = self.stack[frame].vertex;
        let outer = self.trails.anchor(via.trail);
        let chain = &mut self.stack[frame].copies.alias_chain;
        if outer == Anchor::Duplicate || !chain.copied.insert(target) && is_whole {
            return Some(Anchor::Duplicate);
        }
        let last = chain.last.unwrap_or(at);
        if self.has_only_reference(last, via) {
            self.stack[frame].copies.alias_chain.last = Some(target);
            let is_closed = self.enclosures.is_in_definition(via.enclosure);
            let is_closed_anew =
                (is_closed || self.is_in_definition(at)) && !self.is_closed_throughout(target);
            if !self.vertices[target].flags.temporary && !is_closed_anew {
                self.stack[frame].copies.alias_chain.order_source = Some(target);
                return None;
            }
        }
        let reference = via.expr().filter(|&e| self.code().expr(e).is_reference());
        Some(match (outer, reference) {
            (Anchor::None, Some(reference)) => Anchor::At(reference),
            _ => outer,
        })
    }

    pub(super) fn anchor(&self, trail: Trail) -> Option<ExprId> {
        match self.trails.anchor(trail) {
            Anchor::At(reference) => Some(reference),
            Anchor::None | Anchor::Duplicate | Anchor::Never => None,
        }
    }

    pub(super) fn is_duplicate(&self, trail: Trail) -> bool {
        self.trails.anchor(trail) == Anchor::Duplicate
    }

    /// The vertex whose field order this one keeps: the end of its chain of aliases, or else
    /// itself.
    pub(super) fn order_source(&self, vertex: VertexId) -> VertexId {
        let body = self.vertices[vertex].body.as_ref();
        body.and_then(|body| body.order_source).unwrap_or(vertex)
    }

    /// Whether the conjuncts of a vertex amount to this one reference and nothing else.
    fn has_only_reference(&self, vertex: VertexId, reference: Conjunct) -> bool {
        let is_same = |own: &Conjunct| match (own.term, reference.term) {
            (ConjunctTerm::Placeholder(..), _) => true,
            _ if self.is_duplicate(own.trail) => true,
            (ConjunctTerm::Expr(own, _), ConjunctTerm::Expr(other, _)) => {
                self.is_same_reference(own, other)
            }
            (own, other) => own == other,
        };
        self.vertices[vertex].conjuncts.iter().all(is_same)
    }

    /// Whether `expr` is `_`, has the same text as `reference`, or is a conjunction of such parts.
    fn is_same_reference(&self, expr: ExprId, reference: ExprId) -> bool {
        let code = self.code();
        code.conjoined(expr).all(|part| match code.expr(part) {
            Expr::Type(kind) => kind == Kind::ANY,
            _ => {
                !code.braced.contains(&part)
                    && (part == reference || code.text(part) == code.text(reference))
            }
        })
    }

    fn is_closed_throughout(&self, vertex: VertexId) -> bool {
        let closes = |own: &Conjunct| {
            self.enclosures.is_in_definition(own.enclosure)
                || own
                    .expr()
                    .is_some_and(|e| self.code().goes_through_definition(e))
        };
        self.vertices[vertex].conjuncts.iter().any(closes) || self.is_in_definition(vertex)
    }
}
