//! The reads and checks that an apply makes before it changes any object.

use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;
use std::sync::Arc;

use super::Applier;
use super::steps::Divergence;
use crate::engine::run::Result;
use crate::engine::run::order::ApplyOrder;
use crate::engine::run::pool::ProviderBinding;
use crate::model::{Action, Address, Mode};
use crate::state::{Record, Snapshot};

/// For each object to destroy, its provider as configured before any change. The apply may point
/// the provider at another endpoint, but the old object must be destroyed through the old one.
pub type DestroyBindings = HashMap<Address, Rc<ProviderBinding>>;

impl Applier<'_> {
    /// Checks that the planned replacements and re-creations still hold, and binds a provider for
    /// each destroy. If a provider's configuration is not known yet, its destroy is made to wait
    /// for the nodes that the configuration reads.
    pub(super) async fn prepare(
        &self,
        order: &mut ApplyOrder<'_>,
        snapshot: &Snapshot,
    ) -> Result<DestroyBindings> {
        let runner = self.runner;
        runner.remote.expect(&self.plan.remote_outputs);
        let is_due = |at: &&Address| !self.pending.contains_key(at) || self.selected.contains(at);
        let to_destroy = order
            .destroyed()
            .filter(is_due)
            .filter_map(|at| snapshot.get(at));
        let to_destroy: Vec<_> = to_destroy
            .filter(|it| it.resource.facts.mode == Mode::Managed)
            .collect();
        let known = |address: &Address| self.prior_resource(address, snapshot);
        // The owning instance may itself be generated from a node's value, and not be discovered
        // yet.
        let lacks_owner =
            |record: &&Arc<Record>| matches!(runner.ownership.owner_key(record), Ok(None));
        if self.plan.targeted.is_some() || to_destroy.iter().any(lacks_owner) {
            runner.prior_values.discover(known).await?;
        }
        let recreated = self.selected.iter().filter_map(|address| {
            let change = self.pending.get(address)?;
            let is_create = change.action == Action::Create && !change.forgets;
            snapshot
                .get(address)
                .filter(|it| is_create && it.resource.facts.mode == Mode::Managed)
        });
        let recreated: Vec<_> = recreated.collect();

        let has_all_nodes = runner.evaluation.root().require_all_nodes().is_ok();
        let replaced = to_destroy.iter().filter_map(|record| {
            let address = &record.address;
            let planned = self.plan.details.get(address)?.config_digest.as_ref()?;
            Some((
                runner
                    .evaluation
                    .node(address)
                    .filter(|node| has_all_nodes || !node.awaits_discovery)?,
                planned,
            ))
        });
        let replaced: Vec<_> = replaced.collect();
        let mut wanted: BTreeSet<_> = self.plan.remote_outputs.keys().cloned().collect();
        for record in to_destroy.iter().chain(&recreated) {
            wanted.extend(runner.ownership.owner_inputs(record)?);
        }
        wanted.extend(
            replaced
                .iter()
                .flat_map(|(node, _)| node.dependencies.clone()),
        );
        (runner
            .prior_values
            .fill(wanted, known, |at| self.pending.contains_key(at)))
        .await?;

        // Check the inputs of replacements now: once the old object is destroyed it is too late.
        for (node, planned) in replaced {
            if runner
                .nodes
                .evaluate(&node)?
                .digest
                .is_some_and(|now| now != *planned)
            {
                return Err(self.diverged(&node.address, Divergence::ConfigurationChanged));
            }
        }
        let steps = recreated.iter().map(|record| record.address.clone());
        runner
            .scheduler
            .run_each(steps, async |at| self.require_gone(at, snapshot).await)
            .await?;

        let mut bindings = HashMap::new();
        for record in to_destroy {
            let binding = runner.ownership.owner_binding(record)?;
            if binding.is_known() {
                bindings.insert(record.address.clone(), binding);
                continue;
            }
            for input in runner.ownership.owner_inputs(record)? {
                order.require_input(input, record.address.clone());
            }
        }
        Ok(bindings)
    }

    /// Fails if an object that the plan found missing, and will create again, exists after all. The
    /// check is skipped if the provider's configuration is about to change, since the plan looked
    /// with the new configuration.
    async fn require_gone(&self, address: &Address, snapshot: &Snapshot) -> Result<()> {
        let runner = self.runner;
        let (Some(record), Some(change)) = (snapshot.get(address), self.pending.get(address))
        else {
            return Ok(());
        };
        let Some(key) = runner
            .ownership
            .owner_key(record)?
            .filter(|key| change.provider.as_ref() == Some(key))
        else {
            return Ok(());
        };
        let binding = runner.pool.binding(&key)?;
        let inputs = runner.ownership.owner_inputs(record)?;
        if !binding.is_known() || inputs.iter().any(|input| self.pending.contains_key(input)) {
            return Ok(());
        }
        match runner
            .objects
            .read(address, &record.resource, &binding)
            .await?
        {
            Some(_) => Err(self.diverged(address, Divergence::ObjectExists)),
            None => Ok(()),
        }
    }
}
