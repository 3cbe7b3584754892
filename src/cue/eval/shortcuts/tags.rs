//! Rules out the arms of a tagged union by their tags.
//!
//! ```cue
//! #HTTP: {kind: "http", path: string}
//! probe: #HTTP | {kind: "tcp", port: int}
//! probe: kind: "tcp"
//! ```
//!
//! An arm need not be tried if the value has a literal for a field, its *tag*, and the arm has
//! another literal there, or a type or a bound that excludes it.

use super::scalars::{is_atom, is_same};
use crate::eval::Evaluator;
use crate::eval::constraint::compare;
use crate::eval::env::EnvId;
use crate::eval::taint::Taint;
use crate::eval::vertex::{Conjunct, ConjunctTerm, VertexId, VertexOutcome};
use crate::ir::{Decl, Expr, ExprId, Label, Target};
use crate::syntax::descend;
use crate::{Data, Presence};

impl Evaluator {
    /// Whether an arm, or the definition that it names, has a field that conflicts with a literal
    /// of the vertex.
    pub(in crate::eval) fn contradicts_tag(&self, vertex: VertexId, arm: Conjunct) -> bool {
        let ConjunctTerm::Expr(id, env) = arm.term else {
            return false;
        };
        if self.shortcuts.are_off || self.vertices[vertex].arcs().is_empty() {
            return false;
        }
        let contradicts = |own: &Conjunct| {
            own.taint == Taint::CLEAN && own.expr().is_some_and(|e| self.has_other_tag(vertex, e))
        };
        match self.definition(id, env) {
            Some(definition) => self.vertices[definition].conjuncts.iter().any(contradicts),
            None => contradicts(&arm),
        }
    }

    fn has_other_tag(&self, vertex: VertexId, id: ExprId) -> bool {
        let code = self.code();
        code.conjoined(id).any(|part| match code.expr(part) {
            Expr::Struct(literal) => code.decls[literal.decls].iter().any(|decl| match *decl {
                Decl::Field(label, field) if !field.sensitive => {
                    self.is_tagged_otherwise(vertex, label, field.value)
                }
                _ => false,
            }),
            _ => false,
        })
    }

    /// Whether the vertex has a literal for this field that `value` excludes. A tag that depends on
    /// a node or a secret is left to the general path, which records that.
    fn is_tagged_otherwise(&self, vertex: VertexId, label: Label, value: ExprId) -> bool {
        let (Some(field), true) = (self.vertices[vertex].arc(label), label.is_regular()) else {
            return false;
        };
        let own = &self.vertices[field];
        let tag = own.conjuncts.iter().find_map(|one| self.literal(one));
        own.presence == Presence::Regular
            && tag.is_some_and(|tag| is_atom(tag) && self.excludes_tag(value, tag))
            && own.conjuncts.iter().all(|c| c.taint == Taint::CLEAN)
            && !(own.flags.secret || self.is_trusted(field) || self.is_absent_from_document(field))
    }

    /// Whether the code of an expression shows that it conflicts with an atom.
    fn excludes_tag(&self, id: ExprId, tag: &Data) -> bool {
        let code = self.code();
        match code.expr(id) {
            Expr::Constant(constant) => !is_same(&code.constants[constant], tag),
            Expr::Type(kind) => !kind.overlaps(tag.kind()),
            Expr::Bound(op, limit) => {
                (code.constant(limit)).is_some_and(|limit| compare(op, tag, limit) == Some(false))
            }
            Expr::Conjunction(parts) => {
                descend(|| (code.operands[parts].iter()).any(|&part| self.excludes_tag(part, tag)))
            }
            Expr::Disjunction(arms) => {
                descend(|| (code.arms[arms].iter()).all(|arm| self.excludes_tag(arm.value, tag)))
            }
            _ => false,
        }
    }

    /// The definition that a reference names, if finding it takes no evaluation.
    fn definition(&self, id: ExprId, env: EnvId) -> Option<VertexId> {
        let (within, label) = match self.code().expr(id) {
            Expr::Reference {
                up,
                to: Target::Field(label),
            } => (self.envs[self.envs.above(env, up)].scope, label),
            Expr::Select(base, label) => match self.code().expr(base) {
                Expr::Package(package) => (self.packages.get(&package)?.0, label),
                _ => return None,
            },
            _ => return None,
        };
        let within = &self.vertices[within];
        let is_settled =
            matches!(within.outcome, VertexOutcome::Struct) && within.taint == Taint::CLEAN;
        let found = within
            .arc(label)
            .filter(|_| is_settled && label.is_definition())?;
        (self.is_present(found) && !self.vertices[found].flags.secret).then_some(found)
    }
}
