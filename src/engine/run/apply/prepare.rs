//! What an apply looks at before it changes any object.

use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;
use std::sync::Arc;

use super::Applier;
use crate::engine::run::Result;
use crate::engine::run::order::Order;
use crate::engine::run::pool::Binding;
use crate::model::{Action, Address, Mode};
use crate::state::{Record, Snapshot};

/// By doomed address, the provider as it was configured before any change: an old object lives
/// behind the old endpoint.
pub type Destroyers = HashMap<Address, Rc<Binding>>;

impl Applier<'_> {
    /// A destroy whose provider cannot be configured yet gets none, and waits for what it lacks.
    pub(super) async fn prepare(
        &self,
        order: &mut Order<'_>,
        snapshot: &Snapshot,
    ) -> Result<Destroyers> {
        let runner = self.runner;
        runner.remote.expect(&self.plan.remote_outputs);
        let is_due = |at: &&Address| !self.pending.contains_key(at) || self.selected.contains(at);
        let doomed = order
            .doomed()
            .filter(is_due)
            .filter_map(|at| snapshot.get(at));
        let doomed: Vec<_> = doomed
            .filter(|it| it.resource.facts.mode == Mode::Managed)
            .collect();
        let known = |address: &Address| self.known(address, snapshot);
        // A provider may itself be made from a node's value.
        let lacks_maker = |record: &&Arc<Record>| matches!(runner.maker_of(record), Ok(None));
        if self.plan.part.is_some() || doomed.iter().any(lacks_maker) {
            runner.recall_nodes(known).await?;
        }
        let recreated = self.selected.iter().filter_map(|address| {
            let change = self.pending.get(address)?;
            let is_create = change.action == Action::Create && !change.forgets;
            snapshot
                .get(address)
                .filter(|it| is_create && it.resource.facts.mode == Mode::Managed)
        });
        let recreated: Vec<_> = recreated.collect();

        let has_all_nodes = runner.root().require_all_nodes().is_ok();
        let replaced = doomed.iter().filter_map(|record| {
            let address = &record.address;
            let planned = self.plan.details.get(address)?.config_digest.as_ref()?;
            Some((
                runner
                    .node(address)
                    .filter(|node| has_all_nodes || !node.waits)?,
                planned,
            ))
        });
        let replaced: Vec<_> = replaced.collect();
        let mut wanted: BTreeSet<_> = self.plan.remote_outputs.keys().cloned().collect();
        for record in doomed.iter().chain(&recreated) {
            wanted.extend(runner.maker_inputs(record)?);
        }
        wanted.extend(
            replaced
                .iter()
                .flat_map(|(node, _)| node.dependencies.clone()),
        );
        (runner.recall(wanted, known, |at| self.pending.contains_key(at))).await?;

        // It is too late to find an input changed when the old object has been destroyed.
        for (node, planned) in replaced {
            if runner
                .subject(&node)?
                .digest
                .is_some_and(|now| now != *planned)
            {
                let cause = "its configuration is not the one that was planned";
                return Err(self.diverged(&node.address, cause));
            }
        }
        let steps = recreated.iter().map(|record| record.address.clone());
        runner
            .each(steps, async |at| self.require_gone(at, snapshot).await)
            .await?;

        let mut destroyers = HashMap::new();
        for record in doomed {
            let binding = runner.destroyer_of(record)?;
            if binding.is_known() {
                destroyers.insert(record.address.clone(), binding);
                continue;
            }
            for input in runner.maker_inputs(record)? {
                order.require_input(input, record.address.clone());
            }
        }
        Ok(destroyers)
    }

    /// A record makes way for a new object only if the old one is still missing now. Where the
    /// provider's configuration is about to change, only the plan has seen the new place.
    async fn require_gone(&self, address: &Address, snapshot: &Snapshot) -> Result<()> {
        let runner = self.runner;
        let (Some(record), Some(change)) = (snapshot.get(address), self.pending.get(address))
        else {
            return Ok(());
        };
        let Some(key) = runner
            .maker_of(record)?
            .filter(|key| change.provider.as_ref() == Some(key))
        else {
            return Ok(());
        };
        let binding = runner.binding(&key)?;
        let inputs = runner.maker_inputs(record)?;
        if !binding.is_known() || inputs.iter().any(|input| self.pending.contains_key(input)) {
            return Ok(());
        }
        match runner
            .look_again(address, &record.resource, &binding)
            .await?
        {
            Some(_) => Err(self.diverged(address, "the plan found its object gone, but it exists")),
            None => Ok(()),
        }
    }
}
