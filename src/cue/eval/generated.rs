//! Generated files, such as a provider's schema, whose own declarations need no checking.

use std::sync::Arc;

use super::Evaluator;
use super::vertex::VertexId;
use crate::Source;
use crate::ir::{ExprId, SourceId};

#[derive(Default)]
pub struct GeneratedSources(Vec<SourceId>);

impl Evaluator {
    /// Marks a file as generated, so that `check` skips what only such files declare.
    pub fn trust(&mut self, source: &Arc<Source>) {
        let sources = &self.program.code.sources;
        let same = sources
            .ids()
            .filter(|&id| Arc::ptr_eq(&sources[id], source));
        self.generated.0.extend(same);
    }

    pub(super) fn is_generated(&self, expr: ExprId) -> bool {
        self.generated.0.contains(&self.code().nodes[expr].source)
    }

    /// Whether all conjuncts of a vertex come from generated code, so that it needs no audit. That
    /// code has no conflicts of its own, but its constants may differ where two of its types are
    /// unified, so they are compared.
    pub(super) fn is_trusted(&self, vertex: VertexId) -> bool {
        let own = &self.vertices[vertex];
        let is_generated = |expr| self.is_generated(expr);
        !self.generated.0.is_empty()
            && !own.flags.disallowed
            && (own.conjuncts.iter()).all(|conjunct| conjunct.expr().is_some_and(is_generated))
            && (own.conjuncts.windows(2))
                .all(|pair| self.literal(&pair[0]) == self.literal(&pair[1]))
    }
}
