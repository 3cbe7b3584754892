//! Plans the removal of records: those no longer declared, or in a destroy all of them.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::reasons::Reason;
use super::refresh::{RefreshNeed, RefreshOutcome, RefreshSelection};
use super::resource::paths_with_values;
use super::{Decision, Planner, Purpose};
use crate::engine::run::Event;
use crate::engine::run::graph::Graph;
use crate::engine::run::saved::{RecordUpdate, UpdateCause};
use crate::engine::run::{ChangeDetail, Result, RunError, evaluated_node, reporter};
use crate::model::plan::Change;
use crate::model::{Action, Address, Mode};
use crate::state::{Record, Resource};

impl Planner<'_> {
    /// The dependencies in the state's records, under their addresses after the moves.
    pub(super) fn recorded_graph(&self) -> Graph {
        Graph::of_records(&self.snapshot, |at| self.moves.new_address(at))
    }

    /// Decides whether to delete or forget each removed record. Dependents come first in the
    /// result.
    pub(super) async fn plan_deletes(&self) -> Result<Vec<Decision>> {
        let runner = self.runner;
        let destroying = self.options.purpose == Purpose::Destroy;
        let is_kept = |address: &Address| {
            let node = runner.evaluation.node(&self.moves.new_address(address));
            !destroying
                && node.is_some_and(|it| matches!(it.mode(), Some(Mode::Managed | Mode::Data)))
        };
        let addresses = self.snapshot.records().map(|record| &record.address);
        let removed: BTreeSet<_> = (addresses.filter(|at| !is_kept(at) && self.is_named(at)))
            .cloned()
            .collect();
        if removed.is_empty() {
            return Ok(Vec::new());
        }
        self.require_unused(&removed)?;
        let mut destroyed = removed.clone();
        destroyed.retain(|at| {
            !self
                .snapshot
                .get(at)
                .is_some_and(|it| self.keeps_object(it))
        });
        if destroying
            && let Some(address) = destroyed
                .iter()
                .find_map(|at| self.node_preventing_destroy(at))
        {
            return Err(RunError::DestroyPrevented(address));
        }
        let mut looked_up = self.fill_owner_inputs(&destroyed).await?;

        let decisions = RefCell::new(HashMap::new());
        let plan = async |address: &Address| {
            if let Some(record) = self.snapshot.get(address) {
                let action = match destroyed.contains(address) {
                    true => Action::Delete,
                    false => Action::Forget,
                };
                let decision = self.remove(record, action).await?;
                decisions.borrow_mut().insert(address.clone(), decision);
            }
            Ok(())
        };
        runner
            .scheduler
            .run_each(removed.iter().cloned(), plan)
            .await?;
        let mut decisions = decisions.into_inner();
        for (address, decision) in &mut decisions {
            decision.record_update =
                (looked_up.remove(address)).map(|it| RecordUpdate::new(UpdateCause::Read, it));
        }
        let order = self.recorded_graph().destroy_order(&removed);
        Ok(order.iter().filter_map(|at| decisions.remove(at)).collect())
    }

    /// Gives values to the unvisited nodes that configure the providers of `to_destroy`, and
    /// returns the data sources that it read. In a destroy, data sources are read again, since a
    /// recorded credential may have expired.
    async fn fill_owner_inputs(
        &self,
        to_destroy: &BTreeSet<Address>,
    ) -> Result<BTreeMap<Address, Resource>> {
        let (runner, snapshot) = (self.runner, &self.snapshot);
        let mut inputs = BTreeSet::new();
        for record in to_destroy
            .iter()
            .filter_map(|address| snapshot.get(address))
        {
            inputs.extend(runner.ownership.owner_inputs(record)?);
        }
        inputs.retain(|input| !self.decisions.borrow().contains_key(input));
        let is_current = |resource: &&Resource| {
            resource.facts.mode == Mode::Managed
                || self.options.purpose != Purpose::Destroy
                || self.options.refresh == RefreshSelection::None
        };
        // Fill in the recorded values first, so that a data source which cannot be read again still
        // has them.
        for (input, resource) in inputs
            .iter()
            .filter_map(|at| Some((at, snapshot.resource(at)?)))
        {
            runner.evaluation.fill(input, resource);
        }
        let known = |address: &Address| snapshot.resource(address).filter(is_current);
        runner.prior_values.fill(inputs, known, |_| false).await
    }

    /// The node whose `prevent_destroy` covers a record. A destroy makes no moves, so the record
    /// may still be at a former address.
    fn node_preventing_destroy(&self, record: &Address) -> Option<Address> {
        let root = self.runner.evaluation.root();
        (root.nodes_for(record).into_iter()).find(|at| {
            root.node(at)
                .is_some_and(|node| node.lifecycle.prevent_destroy)
        })
    }

    /// Whether a removed record is only forgotten, and its object stays. `$removed` overrides
    /// `$lifecycle.destroy`.
    pub(super) fn keeps_object(&self, record: &Record) -> bool {
        let (root, facts) = (self.runner.evaluation.root(), &record.resource.facts);
        let address = record.deposed_from().unwrap_or(record.address.clone());
        let spares = |at: &Address| root.node(at).is_some_and(|it| it.lifecycle.skip_destroy);
        let declared = root.nodes_for(&address);
        let removal = root
            .removal(&address)
            .filter(|_| root.node(&address).is_none());
        facts.mode == Mode::Managed
            && match removal {
                Some(destroys) => !destroys,
                None => facts.lifecycle.skip_destroy || declared.iter().any(spares),
            }
    }

    async fn remove(&self, record: &Record, action: Action) -> Result<Decision> {
        let (address, facts) = (&record.address, &record.resource.facts);
        let mut change = Change::new(address.clone(), facts.mode, &facts.type_name, action);
        let mut detail = ChangeDetail::default();
        if change.destroys() {
            change.warnings = self.plan_destroy(record).await?;
            let declared = self.runner.evaluation.node(address).is_some();
            detail.protected = facts.lifecycle.prevent_destroy && !declared && !facts.deposed;
        }
        if detail.protected {
            self.runner.reporter.emit(Event::Warning(format!(
                "{address} had $lifecycle.prevent_destroy when it was last applied, \
                 and this plan destroys it"
            )));
        }
        let refreshed = self.refreshed_record(record);
        let values = &refreshed
            .as_ref()
            .map_or(&record.resource, |r| &r.resource)
            .values;
        change.before = Some(values.attributes.clone());
        change.sensitive = paths_with_values(values.sensitive.clone(), &[&values.attributes]);
        change.provider = Some(facts.provider_key.clone());
        change.dependencies = facts.dependencies.clone();
        change.set_references(facts.references.clone());
        let mut decision = Decision::new(change);
        decision.detail = Some(detail);
        decision.explain([match self.options.purpose {
            Purpose::Destroy => Reason::Destroy,
            _ if facts.deposed => Reason::Deposed,
            _ => Reason::Removed,
        }]);
        decision.explain((action == Action::Forget).then_some(Reason::Forgotten));
        Ok(decision)
    }

    /// Refreshes a record if that is due, and then has its provider plan the destroy. Returns the
    /// provider's warnings.
    async fn plan_destroy(&self, record: &Record) -> Result<Vec<String>> {
        let (runner, address) = (self.runner, &record.address);
        let owner = runner.ownership.owner_binding(record);
        let binding =
            match owner.and_then(|it| self.require_same_instance(record, &it).map(|()| it)) {
                Err(
                    refusal @ (RunError::InstanceGone { .. } | RunError::InstanceReplaced { .. }),
                ) if self.options.purpose == Purpose::DriftScan => {
                    runner.reporter.warn(refusal.to_string());
                    return Ok(Vec::new());
                }
                found => found?,
            };
        let Resource { facts, values } = &record.resource;
        let is_untrusted = facts.mark.is_some()
            || values.provider_config_digest != binding.digest
            || self.snapshot.has_stale_lock(address);
        let need = if is_untrusted {
            RefreshNeed::Untrusted
        } else {
            RefreshNeed::Involved
        };
        let Some(cause) = self.cause_to_read(address, record, &binding, need) else {
            return Ok(Vec::new());
        };
        let type_name = record.resource.facts.type_name.as_str();
        let refreshed = self
            .read(address, record, (&binding, type_name), cause)
            .await?;
        if refreshed.outcome == RefreshOutcome::Gone {
            return Ok(Vec::new());
        }
        let provider = runner.pool.provider(&binding).await?;
        let object = evaluated_node::object_of(&refreshed.resource);
        let answer = provider.plan_destroy(type_name, &object).await;
        let warnings = reporter::warning_summaries(&answer);
        runner.reporter.accept_reply(address, answer)?;
        Ok(warnings)
    }
}
