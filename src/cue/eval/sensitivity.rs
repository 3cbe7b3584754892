//! Fields that are declared sensitive. `taint` carries that to all that is computed from them.

use super::vertex::{Conjunct, Outcome, VertexId};
use super::{Evaluator, Value};
use crate::Data;

/// A sensitive scalar that the evaluation has come across.
pub struct Secret {
    pub atom: Data,
    /// The user's own code marks it, and no node's result had a part in it.
    pub is_declared: bool,
}

impl Evaluator {
    /// `declaration` is the value of the field that carries the mark.
    pub(super) fn mark_sensitive(&mut self, field: VertexId, declaration: Conjunct) {
        let source = declaration
            .expr()
            .map(|expr| self.code().nodes[expr].source);
        let is_generated = source.is_some_and(|source| self.trusted.contains(&source));
        let traits = &mut self.vertices[field].traits;
        traits.secret = true;
        traits.secret_by_user |= !is_generated;
    }

    /// Whether the user's own code marks it, or says anything else of it.
    pub fn may_be_marked(&mut self, value: Value) -> bool {
        self.vertices[value.0].traits.secret_by_user || !self.is_untouched(value)
    }

    /// Those of all that has been evaluated so far: hidden fields, lets and operands too.
    pub fn secrets(&self) -> impl Iterator<Item = Secret> {
        self.vertices.ids().filter_map(|vertex| {
            let own = &self.vertices[vertex];
            let Outcome::Atom(atom, _) = &own.outcome else {
                return None;
            };
            // A node that is marked as a whole does not make a secret of its `$kind`.
            let is_given = || !self.is_trusted(vertex);
            (own.taint.is_sensitive() && is_given()).then(|| Secret {
                atom: atom.clone(),
                is_declared: own.traits.secret_by_user && self.taints.reads(own.taint).is_empty(),
            })
        })
    }
}
