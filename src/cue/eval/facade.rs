//! What [`Cue`](crate::Cue) needs of the evaluator, beyond what any host has.

use super::{Evaluator, Value};
use crate::ir::PackageId;
use crate::{Diagnostic, Selector};

impl Evaluator {
    pub(crate) fn root_of(&mut self, package: PackageId) -> Value {
        Value(self.package_root(package).0)
    }

    /// The elements, or the regular fields that are present, in the order of output.
    pub(crate) fn member_selectors(&mut self, value: Value) -> Vec<Selector> {
        let (vertex, _) = self.tracked(|ev| ev.effective_vertex(value.0));
        let members = self.in_output_order(vertex, |label, child| self.is_member(label, child));
        let labels = &self.program.labels;
        Vec::from_iter(
            members
                .iter()
                .filter_map(|&(label, _)| labels.selector(label)),
        )
    }

    /// The limit that was reached, if any. Every result that this evaluator gave after that is
    /// meaningless.
    pub(crate) fn limit_reached(&self) -> Option<Diagnostic> {
        let fault = self.budget.abandoned()?;
        Some(self.explain(fault, fault.vertex))
    }
}
