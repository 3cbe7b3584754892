//! Limits a plan to the nodes that `--only` names and their dependencies.

use std::collections::BTreeSet;

use super::Planner;
use crate::engine::run::graph::closure;
use crate::engine::run::{Result, RunError};
use crate::model::Address;

impl Planner<'_> {
    /// Whether `--only` names this address, or a group that holds it. Without it, all are named.
    pub(super) fn is_named(&self, address: &Address) -> bool {
        let only = &self.options.only;
        only.is_empty() || only.iter().any(|named| address.starts_with(named))
    }

    /// Whether the plan covers an address. A plan that is not partial covers all.
    pub(super) fn is_targeted(&self, address: &Address) -> bool {
        self.targeted
            .as_ref()
            .is_none_or(|part| part.contains(address))
    }

    /// Works out the targeted nodes among those discovered so far, and drops the moves of all
    /// others.
    pub(super) fn find_targeted(&mut self) {
        if self.options.only.is_empty() {
            return;
        }
        let nodes = self.runner.evaluation.nodes();
        let declared = nodes.iter().map(|node| &node.address);
        let recorded = self.snapshot.records().map(|record| &record.address);
        let named = declared.chain(recorded).filter(|at| self.is_named(at));
        let replaced = self.options.replace.iter();
        let part = closure(named.chain(replaced).cloned(), |address| {
            let node = self.runner.evaluation.node(address);
            let needs = node.iter().flat_map(|node| node.prerequisites()).cloned();
            // If this address has a record that moves away, include that move, since it frees the
            // address.
            Vec::from_iter(needs.chain([self.moves.new_address(address)]))
        });
        self.moves.retain(|to| part.contains(to));
        self.targeted = Some(part);
    }

    /// Fails unless all the nodes that were asked for are known.
    pub(super) fn require_targets_declared(&self) -> Result<()> {
        let Some(part) = &self.targeted else {
            return Ok(self.runner.evaluation.root().require_all_nodes()?);
        };
        let holds = |named: &&Address| {
            let mut from_here = part.range(*named..);
            from_here.next().is_some_and(|at| at.starts_with(named))
        };
        match self.options.only.iter().find(|named| !holds(named)) {
            Some(undeclared) => {
                self.runner.evaluation.root().require_all_nodes()?;
                Err(RunError::NotDeclared(undeclared.clone()))
            }
            None => Ok(()),
        }
    }

    /// Fails if a partial plan deletes an object that an untargeted record still depends on.
    pub(super) fn require_unused(&self, removed_records: &BTreeSet<Address>) -> Result<()> {
        if self.targeted.is_none() {
            return Ok(());
        }
        // All nodes must be discovered first, or a record that seems removed may still turn out to
        // have one.
        self.runner.evaluation.root().require_all_nodes()?;
        let graph = self.recorded_graph();
        let is_deposed = |at: &Address| {
            self.snapshot
                .resource(at)
                .is_some_and(|it| it.facts.deposed)
        };
        let removed = removed_records.iter().filter(|at| !is_deposed(at));
        let users = removed.flat_map(|address| graph.dependents(address));
        let missing: BTreeSet<_> = users.filter(|user| !self.is_targeted(user)).collect();
        match missing.is_empty() {
            true => Ok(()),
            false => Err(RunError::IncompleteSelection(
                missing.into_iter().cloned().collect(),
            )),
        }
    }
}
