//! Rules out the arms of a tagged union by their tags.
//!
//! ```cue
//! #HTTP: {kind: "http", path: string}
//! probe: #HTTP | {kind: "tcp", port: int}
//! probe: kind: "tcp"
//! ```
//!
//! An arm that spells out another literal for a field than the value does need not be tried.

use super::scalars::{is_atom, is_same};
use crate::Presence;
use crate::eval::Evaluator;
use crate::eval::env::EnvId;
use crate::eval::taint::Taint;
use crate::eval::vertex::{Conjunct, ConjunctTerm, VertexId, VertexOutcome};
use crate::ir::{Decl, Expr, ExprId, Label, Target};

impl Evaluator {
    /// Whether an arm, or the definition that it names, has a literal field that conflicts with the
    /// vertex's.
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

    /// Whether the vertex has another literal than `value` for this field. A tag that depends on a
    /// node or a secret is left to the general path, which records that.
    fn is_tagged_otherwise(&self, vertex: VertexId, label: Label, value: ExprId) -> bool {
        let (Some(tag), true) = (self.code().constant(value), label.is_regular()) else {
            return false;
        };
        let Some(field) = self.vertices[vertex].arc(label) else {
            return false;
        };
        let own = &self.vertices[field];
        let differs = |conjunct| {
            (self.literal(conjunct)).is_some_and(|other| is_atom(other) && !is_same(other, tag))
        };
        own.presence == Presence::Regular
            && own.conjuncts.iter().any(differs)
            && own.conjuncts.iter().all(|c| c.taint == Taint::CLEAN)
            && !(own.flags.secret || self.is_trusted(field) || self.is_absent_from_document(field))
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
