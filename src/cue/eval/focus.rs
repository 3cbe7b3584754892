//! The vertex on whose behalf an expression is being evaluated. New faults are attributed to it,
//! and it decides whether a reference comes from inside a node.

use super::Evaluator;
use super::vertex::VertexId;

/// Only [`Evaluator::focused`] changes the focus, and it always restores the previous one.
pub struct Focus(VertexId);

impl Default for Focus {
    fn default() -> Focus {
        Focus(VertexId::FIRST)
    }
}

impl Evaluator {
    pub(super) fn focus(&self) -> VertexId {
        self.focus.0
    }

    /// Runs `body` with the focus on `vertex`.
    #[inline]
    pub(super) fn focused<T>(&mut self, vertex: VertexId, body: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.focus.0, vertex);
        let result = body(self);
        self.focus.0 = outer;
        result
    }
}
