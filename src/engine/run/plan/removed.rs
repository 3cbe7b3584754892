//! Planning the end of records: those no longer declared, or in a destroy all of them.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::refresh::{Finding, Need, Refresh};
use super::resource::in_use;
use super::{Decision, Planner, Purpose, reasons};
use crate::engine::run::Event;
use crate::engine::run::graph::Graph;
use crate::engine::run::saved::{Cause, Note};
use crate::engine::run::{Detail, Result, RunError, recall, subject};
use crate::model::plan::Change;
use crate::model::{Action, Address, Mode};
use crate::state::{Record, Resource};

impl Planner<'_> {
    /// The edges of the state, once the moves are made.
    pub(super) fn recorded_graph(&self) -> Graph {
        Graph::of_records(&self.snapshot, |at| self.moves.new_address(at))
    }

    /// Dependents come first.
    pub(super) async fn plan_deletes(&self) -> Result<Vec<Decision>> {
        let runner = self.runner;
        let destroying = self.options.purpose == Purpose::Destroy;
        let is_kept = |address: &Address| {
            let node = runner.node(&self.moves.new_address(address));
            !destroying
                && node.is_some_and(|it| matches!(it.mode(), Some(Mode::Managed | Mode::Data)))
        };
        let addresses = self.snapshot.records().map(|record| &record.address);
        let doomed: BTreeSet<_> = (addresses.filter(|at| !is_kept(at) && self.is_named(at)))
            .cloned()
            .collect();
        if doomed.is_empty() {
            return Ok(Vec::new());
        }
        self.require_unused(&doomed)?;
        let mut destroyed = doomed.clone();
        destroyed.retain(|at| !self.snapshot.get(at).is_some_and(|it| self.is_spared(it)));
        if destroying && let Some(address) = destroyed.iter().find_map(|at| self.protector_of(at)) {
            return Err(RunError::DestroyPrevented(address));
        }
        let mut looked_up = self.recall_makers(&destroyed).await?;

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
        runner.each(doomed.iter().cloned(), plan).await?;
        let mut decisions = decisions.into_inner();
        for (address, decision) in &mut decisions {
            decision.note = (looked_up.remove(address)).map(|it| Note::new(Cause::Read, it));
        }
        let order = self.recorded_graph().teardown(&doomed);
        Ok(order.iter().filter_map(|at| decisions.remove(at)).collect())
    }

    /// Gives values to the nodes that configure the providers of `doomed`, where no visit has.
    /// Returns the data sources that were read for that: a recorded credential may have expired.
    async fn recall_makers(
        &self,
        doomed: &BTreeSet<Address>,
    ) -> Result<BTreeMap<Address, Resource>> {
        let (runner, snapshot) = (self.runner, &self.snapshot);
        let mut inputs = BTreeSet::new();
        for record in doomed.iter().filter_map(|address| snapshot.get(address)) {
            inputs.extend(runner.maker_inputs(record)?);
        }
        inputs.retain(|input| !self.decisions.borrow().contains_key(input));
        let is_current = |resource: &&Resource| {
            resource.facts.mode == Mode::Managed
                || self.options.purpose != Purpose::Destroy
                || self.options.refresh == Refresh::None
        };
        // A data source that can no longer be read keeps the value of its record.
        for (input, resource) in inputs
            .iter()
            .filter_map(|at| Some((at, snapshot.resource(at)?)))
        {
            runner.fill(input, resource);
        }
        let known = |address: &Address| snapshot.resource(address).filter(is_current);
        runner.recall(inputs, known, |_| false).await
    }

    /// The node whose `prevent_destroy` covers a record. A destroy makes no moves, so the record
    /// may still be at a former address.
    fn protector_of(&self, record: &Address) -> Option<Address> {
        let root = self.runner.root();
        (root.nodes_for(record).into_iter()).find(|at| {
            root.node(at)
                .is_some_and(|node| node.lifecycle.prevent_destroy)
        })
    }

    /// Whether the object of a doomed record is to stay. `$removed` has the last word.
    pub(super) fn is_spared(&self, record: &Record) -> bool {
        let (root, facts) = (self.runner.root(), &record.resource.facts);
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
        let mut detail = Detail::default();
        if change.destroys() {
            change.warnings = self.consult(record).await?;
            let declared = self.runner.node(address).is_some();
            detail.protected = facts.lifecycle.prevent_destroy && !declared && !facts.deposed;
        }
        if detail.protected {
            self.runner.tell(Event::Warning(format!(
                "{address} had $lifecycle.prevent_destroy when it was last applied, \
                 and this plan destroys it"
            )));
        }
        let reading = self.reading(record);
        let values = &reading
            .as_ref()
            .map_or(&record.resource, |r| &r.resource)
            .values;
        change.before = Some(values.attributes.clone());
        change.sensitive = in_use(values.sensitive.clone(), &[&values.attributes]);
        change.provider = Some(facts.provider_key.clone());
        change.dependencies = facts.dependencies.clone();
        change.set_references(facts.references.clone());
        change.reasons = vec![String::from(match self.options.purpose {
            Purpose::Destroy => reasons::DESTROY,
            _ if facts.deposed => reasons::DEPOSED,
            _ => reasons::REMOVED,
        })];
        (change.reasons).extend((action == Action::Forget).then(|| reasons::FORGOTTEN.into()));
        Ok(Decision {
            detail: Some(detail),
            ..Decision::new(change)
        })
    }

    /// Refreshes a doomed record if it is due, and then lets its provider object or warn.
    async fn consult(&self, record: &Record) -> Result<Vec<String>> {
        let (runner, address) = (self.runner, &record.address);
        let destroyer = runner.destroyer_of(record);
        let binding =
            match destroyer.and_then(|it| self.require_same_instance(record, &it).map(|()| it)) {
                Err(
                    refusal @ (RunError::InstanceGone { .. } | RunError::InstanceReplaced { .. }),
                ) if self.options.purpose == Purpose::Survey => {
                    runner.warn(refusal.to_string());
                    return Ok(Vec::new());
                }
                found => found?,
            };
        let Resource { facts, values } = &record.resource;
        let is_doubted = facts.mark.is_some()
            || values.provider_config_digest != binding.digest
            || self.snapshot.has_stale_lock(address);
        let need = if is_doubted {
            Need::Doubted
        } else {
            Need::Involved
        };
        let Some(cause) = self.cause_to_read(address, record, &binding, need) else {
            return Ok(Vec::new());
        };
        let type_name = record.resource.facts.type_name.as_str();
        let reading = self
            .read(address, record, (&binding, type_name), cause)
            .await?;
        if reading.finding == Finding::Gone {
            return Ok(Vec::new());
        }
        let provider = runner.provider(&binding).await?;
        let object = subject::object_of(&reading.resource);
        let answer = provider.plan_destroy(type_name, &object).await;
        let warnings = recall::summaries(&answer);
        runner.heed(address, answer)?;
        Ok(warnings)
    }
}
