//! Checks conditions while planning.
//!
//! A skipped record may be out of date, and the real object may satisfy a condition that the record
//! fails. So a condition fails a plan only after the records that it reads are refreshed.

use super::{Planner, Purpose};
use crate::engine::root::{ConditionKind, Node};
use crate::engine::run::{Result, RunError};
use crate::model::Address;

impl Planner<'_> {
    /// Whether a node depends on one whose condition is false. If so, it is noted as blocked too.
    pub(super) fn is_blocked(&self, node: &Node) -> bool {
        let mut blocked = self.blocked.borrow_mut();
        let is_blocked = node.prerequisites().any(|need| blocked.contains_key(need));
        blocked.extend(is_blocked.then(|| (node.address.clone(), None)));
        is_blocked
    }

    /// Whether the walk may go on past a node's conditions. An unknown one is left to the apply.
    pub(super) fn passes_conditions(&self, node: &Node, kind: ConditionKind) -> Result<bool> {
        let failure = match self.runner.evaluation.check_conditions(node, kind) {
            Err(failure @ RunError::Condition(_)) => failure,
            other => return other.map(|_| true),
        };
        if self.options.purpose == Purpose::DriftScan {
            self.runner.reporter.warn(failure.to_string());
            return Ok(true);
        }
        let mut inputs = self.inputs_to_refresh.borrow_mut();
        inputs.extend(self.runner.evaluation.recorded_dependencies(node));
        inputs.extend((kind == ConditionKind::Post).then(|| node.address.clone()));
        (self.blocked.borrow_mut()).insert(node.address.clone(), Some(failure));
        Ok(false)
    }

    /// Refreshes the records that failing checks and outputs read, and returns those that drifted.
    pub(super) async fn refresh_inputs_of_failures(&self) -> Result<Vec<Address>> {
        let mut inputs = self.runner.evaluation.root().inputs_of_failures();
        inputs.retain(|input| self.decisions.borrow().contains_key(input));
        self.inputs_to_refresh.borrow_mut().extend(inputs);
        self.refresh_inputs().await
    }
}
