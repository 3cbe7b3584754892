//! `--only`: a plan of some nodes, and of what they depend on.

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

    pub(super) fn takes_in(&self, address: &Address) -> bool {
        self.part.as_ref().is_none_or(|part| part.contains(address))
    }

    /// Finds the part among the nodes that are known so far, and keeps only its moves.
    pub(super) fn find_part(&mut self) {
        if self.options.only.is_empty() {
            return;
        }
        let nodes = self.runner.nodes();
        let declared = nodes.iter().map(|node| &node.address);
        let recorded = self.snapshot.records().map(|record| &record.address);
        let named = declared.chain(recorded).filter(|at| self.is_named(at));
        let replaced = self.options.replace.iter();
        let part = closure(named.chain(replaced).cloned(), |address| {
            let node = self.runner.node(address);
            let needs = node.iter().flat_map(|node| node.prerequisites()).cloned();
            // A record must have left an address before another can have it.
            Vec::from_iter(needs.chain([self.moves.new_address(address)]))
        });
        self.moves.retain(|to| part.contains(to));
        self.part = Some(part);
    }

    /// Fails unless all the nodes that were asked for are known.
    pub(super) fn require_part(&self) -> Result<()> {
        let Some(part) = &self.part else {
            return Ok(self.runner.root().require_all_nodes()?);
        };
        let holds = |named: &&Address| {
            let mut from_here = part.range(*named..);
            from_here.next().is_some_and(|at| at.starts_with(named))
        };
        match self.options.only.iter().find(|named| !holds(named)) {
            Some(stranger) => {
                self.runner.root().require_all_nodes()?;
                Err(RunError::NotDeclared(stranger.clone()))
            }
            None => Ok(()),
        }
    }

    /// Fails if a part deletes an object that a record outside it still depends on.
    pub(super) fn require_unused(&self, doomed: &BTreeSet<Address>) -> Result<()> {
        if self.part.is_none() {
            return Ok(());
        }
        // A record with no node may yet turn out to have one.
        self.runner.root().require_all_nodes()?;
        let graph = self.recorded_graph();
        let is_deposed = |at: &Address| {
            self.snapshot
                .resource(at)
                .is_some_and(|it| it.facts.deposed)
        };
        let removed = doomed.iter().filter(|at| !is_deposed(at));
        let users = removed.flat_map(|address| graph.dependents(address));
        let missing: BTreeSet<_> = users.filter(|user| !self.takes_in(user)).collect();
        match missing.is_empty() {
            true => Ok(()),
            false => Err(RunError::OpenSelection(
                missing.into_iter().cloned().collect(),
            )),
        }
    }
}
