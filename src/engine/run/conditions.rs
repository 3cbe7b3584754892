//! What a run makes of conditions, and of the data sources that are allowed to fail.

use std::sync::Arc;

use pravo_cue::{Diagnostic, Diagnostics};

use super::error::complaints;
use super::subject::Subject;
use super::{Result, RunError, Runner};
use crate::engine::root::{Node, Stage};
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
    /// Fails if a condition of a node is false. Returns whether all of them are decided.
    /// Those of an optional data source are left to [`Runner::look_up`].
    pub(super) fn require(&self, node: &Node, stage: Stage) -> Result<bool> {
        match node.lifecycle.has_conditions && !node.lifecycle.optional {
            true => self.require_of(&node.address, stage),
            false => Ok(true),
        }
    }

    fn require_of(&self, address: &Address, stage: Stage) -> Result<bool> {
        let verdict = self.root().conditions(address, stage)?;
        require_none(verdict.failures).map(|()| !verdict.is_undecided)
    }

    /// Warns of the checks that fail, among those that read only `visited` nodes.
    pub(super) fn warn_of_checks(&self, visited: impl Fn(&Address) -> bool) {
        let failures = self.root().failed_checks(visited);
        (failures.into_iter()).for_each(|failure| self.warn(complaints(&failure.into())));
    }

    /// Reads an optional data source, unless it `waits` for a change. If that fails, or cannot be
    /// done yet, its readers get unknowns.
    pub(super) async fn look_up(&self, node: &Arc<Node>, waits: bool) -> Result<Option<Resource>> {
        let subject = self.subject(node)?;
        if !waits && subject.config.value.is_known() && subject.binding.is_known() {
            match self.read_on_conditions(&subject).await {
                Err(error @ (RunError::Provider(_) | RunError::Condition(_))) => {
                    self.warn(error.to_string())
                }
                read => return read.map(Some),
            }
        }
        self.fill_placeholder(&subject).map(|_| None)
    }

    async fn read_on_conditions(&self, subject: &Subject) -> Result<Resource> {
        self.require_of(subject.address(), Stage::Before)?;
        let (resource, _) = self.read_data(subject).await?;
        self.require_of(subject.address(), Stage::After)?;
        Ok(resource)
    }
}
