//! Conditions in a plan.
//!
//! A skipped record may be out of date, and what a condition asks for may have come about since.
//! So a condition fails a plan only after the records that it rests on have been read.

use super::{Planner, Purpose};
use crate::engine::root::{Node, Stage};
use crate::engine::run::{Result, RunError};
use crate::model::Address;

impl Planner<'_> {
    /// Whether a node comes after one whose condition is false. Then it is not looked at.
    pub(super) fn is_held_up(&self, node: &Node) -> bool {
        let mut held_up = self.held_up.borrow_mut();
        let is_held_up = node.prerequisites().any(|need| held_up.contains_key(need));
        held_up.extend(is_held_up.then(|| (node.address.clone(), None)));
        is_held_up
    }

    /// Whether the walk may go on past a node's conditions. One that is unknown is left to the apply.
    pub(super) fn passes(&self, node: &Node, stage: Stage) -> Result<bool> {
        let failure = match self.runner.require(node, stage) {
            Err(failure @ RunError::Condition(_)) => failure,
            other => return other.map(|_| true),
        };
        if self.options.purpose == Purpose::Survey {
            self.runner.warn(failure.to_string());
            return Ok(true);
        }
        let mut inputs = self.inputs.borrow_mut();
        inputs.extend(self.runner.recorded_dependencies(node));
        inputs.extend((stage == Stage::After).then(|| node.address.clone()));
        (self.held_up.borrow_mut()).insert(node.address.clone(), Some(failure));
        Ok(false)
    }

    /// Reads the records on which checks and outputs fail, and returns those that have drifted.
    pub(super) async fn refresh_behind_failures(&self) -> Result<Vec<Address>> {
        let mut inputs = self.runner.root().inputs_of_failures();
        inputs.retain(|input| self.decisions.borrow().contains_key(input));
        self.inputs.borrow_mut().extend(inputs);
        self.refresh_inputs().await
    }
}
