//! Checks preconditions, postconditions and `#Check`s during a run, and reads optional data
//! sources, whose failure is only a warning.

use std::sync::Arc;

use pravo_cue::{Diagnostic, Diagnostics};

use super::error::format_diagnostics;
use super::evaluated_node::EvaluatedNode;
use super::{Result, RunError, Runner};
use crate::engine::root::{ConditionKind, Node};
use crate::model::Address;
use crate::state::Resource;

/// Success if no condition has failed.
pub fn require_none(failures: Vec<Diagnostic>) -> Result<()> {
    match failures.is_empty() {
        true => Ok(()),
        false => Err(RunError::Condition(Diagnostics(failures))),
    }
}

impl Runner {
    /// Fails if a condition of the node is false. Returns whether all of them could be decided. The
    /// conditions of an optional data source are left to [`Runner::read_optional`].
    pub(super) fn check_conditions(&self, node: &Node, kind: ConditionKind) -> Result<bool> {
        match node.lifecycle.has_conditions && !node.lifecycle.optional {
            true => self.check_conditions_at(&node.address, kind),
            false => Ok(true),
        }
    }

    fn check_conditions_at(&self, address: &Address, kind: ConditionKind) -> Result<bool> {
        let verdict = self.root().conditions(address, kind)?;
        require_none(verdict.failures).map(|()| !verdict.is_undecided)
    }

    /// Warns of the checks that fail, among those that read only `visited` nodes.
    pub(super) fn warn_of_checks(&self, visited: impl Fn(&Address) -> bool) {
        let failures = self.root().failed_checks(visited);
        (failures.into_iter()).for_each(|failure| self.warn(format_diagnostics(&failure.into())));
    }

    /// Reads an optional data source, unless it `waits` for a change. If the read fails or cannot
    /// be done yet, this returns `None` and the nodes that read the data source get unknown values.
    pub(super) async fn read_optional(
        &self,
        node: &Arc<Node>,
        waits: bool,
    ) -> Result<Option<Resource>> {
        let evaluated = self.evaluate_node(node)?;
        if !waits && evaluated.config.value.is_known() && evaluated.binding.is_known() {
            match self.read_with_conditions(&evaluated).await {
                Err(error @ (RunError::Provider(_) | RunError::Condition(_))) => {
                    self.warn(error.to_string())
                }
                read => return read.map(Some),
            }
        }
        self.fill_placeholder(&evaluated).map(|_| None)
    }

    async fn read_with_conditions(&self, evaluated: &EvaluatedNode) -> Result<Resource> {
        self.check_conditions_at(evaluated.address(), ConditionKind::Pre)?;
        let (resource, _) = self.read_data(evaluated).await?;
        self.check_conditions_at(evaluated.address(), ConditionKind::Post)?;
        Ok(resource)
    }
}
