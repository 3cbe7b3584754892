//! Marks the fields that are declared sensitive, and lists their values. `taint` carries the mark
//! to all that is computed from them.

use super::vertex::{Conjunct, VertexId, VertexOutcome};
use super::{Evaluator, Value};
use crate::Data;

/// A sensitive scalar that the evaluation has come across.
pub struct Secret {
    pub atom: Data,
    /// The user's own code marks it, and it was not computed from a node's result.
    pub is_declared: bool,
}

impl Evaluator {
    /// Marks a field as sensitive. `declaration` is the value of the declaration that carries the
    /// mark.
    pub(super) fn mark_sensitive(&mut self, field: VertexId, declaration: Conjunct) {
        let is_generated = declaration
            .expr()
            .is_some_and(|expr| self.is_generated(expr));
        self.vertices.mark_secret(field, !is_generated);
    }

    /// Whether the user's own code marks a value as sensitive, or gives it any conjunct at all.
    pub fn is_marked_or_set_by_user(&mut self, value: Value) -> bool {
        self.vertices[value.0].flags.secret_by_user || !self.is_only_generated(value)
    }

    /// The secrets in all that has been evaluated so far, including hidden fields, lets and
    /// operands.
    pub fn secrets(&self) -> impl Iterator<Item = Secret> {
        self.vertices.ids().filter_map(|vertex| {
            let own = &self.vertices[vertex];
            let VertexOutcome::Atom(atom, _) = &own.outcome else {
                return None;
            };
            // Values that only generated code declares are left out. Otherwise the `$kind` of a
            // node that is marked as a whole would count as a secret.
            let is_given = || !self.is_trusted(vertex);
            (own.taint.is_sensitive() && is_given()).then(|| Secret {
                atom: atom.clone(),
                is_declared: own.flags.secret_by_user && self.taints.reads(own.taint).is_empty(),
            })
        })
    }
}
