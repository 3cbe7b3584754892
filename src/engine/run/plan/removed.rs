//! Planning the end of records: those no longer declared, or in a destroy all of them.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};

use super::resource::in_use;
use super::{Decision, Planner, Purpose, reasons};
use crate::engine::run::graph::Graph;
use crate::engine::run::{Detail, Result, RunError, recall, subject};
use crate::model::plan::Change;
use crate::model::{Action, Address, Mode};
use crate::state::Record;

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
            !destroying && node.is_some_and(|node| subject::is_recorded(&node))
        };
        let addresses = self.snapshot.records().map(|record| &record.address);
        let doomed: BTreeSet<_> = addresses.filter(|at| !is_kept(at)).cloned().collect();
        if doomed.is_empty() {
            return Ok(Vec::new());
        }
        if destroying {
            if let Some(address) = doomed.iter().find_map(|at| self.protector_of(at)) {
                return Err(RunError::DestroyPrevented(address));
            }
            let instances: Vec<_> = runner.root().instances().cloned().collect();
            let inputs = runner.provider_inputs(instances.iter().map(|i| i.key.as_str()));
            runner.recall(inputs, &self.snapshot, |_| false).await?;
        }

        let decisions = RefCell::new(HashMap::new());
        let plan = async |address: &Address| {
            if let Some(record) = self.snapshot.get(address) {
                let decision = self.delete(record).await?;
                decisions.borrow_mut().insert(address.clone(), decision);
            }
            Ok(())
        };
        runner.each(doomed.iter().cloned(), plan).await?;
        let mut decisions = decisions.into_inner();
        let order = self.recorded_graph().teardown(&doomed);
        Ok(order.iter().filter_map(|at| decisions.remove(at)).collect())
    }

    /// The node whose `prevent_destroy` covers a record. A destroy makes no moves, so the record
    /// may still be at the address that the node's `$from` names.
    fn protector_of(&self, record: &Address) -> Option<Address> {
        let root = self.runner.root();
        let moved = root
            .moves()
            .iter()
            .filter_map(|claim| claim.destination(record));
        let mut addresses = std::iter::once(record.clone()).chain(moved);
        addresses.find(|at| {
            root.node(at)
                .is_some_and(|node| node.lifecycle.prevent_destroy)
        })
    }

    async fn delete(&self, record: &Record) -> Result<Decision> {
        let (address, facts) = (&record.address, &record.resource.facts);
        let mut change = Change::new(
            address.clone(),
            facts.mode,
            &facts.type_name,
            Action::Delete,
        );
        let mut detail = Detail::default();
        if facts.mode == Mode::Managed {
            detail.destroy_through = self.destroyer_of(record)?;
            change.warnings = self
                .consult(record, detail.destroy_through.as_deref())
                .await?;
            let declared = self.runner.node(address).is_some();
            detail.protected = facts.lifecycle.prevent_destroy && !declared && !facts.deposed;
        }
        if detail.protected {
            self.runner.warn(format!(
                "{address} had $lifecycle.prevent_destroy when it was last applied, \
                 and this plan destroys it"
            ));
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
        change.reasons = vec![String::from(match self.options.purpose {
            Purpose::Destroy => reasons::DESTROY,
            _ if facts.deposed => reasons::DEPOSED,
            _ => reasons::REMOVED,
        })];
        Ok(Decision {
            detail: Some(detail),
            ..Decision::new(change)
        })
    }

    /// The instance that made a record, or else the one that its node has now.
    fn destroyer_of(&self, record: &Record) -> Result<Option<String>> {
        if let Some(key) = self.runner.maker_of(record)? {
            return Ok(Some(key));
        }
        let owner = match record.resource.facts.deposed {
            true => record.address.parent(),
            false => Some(record.address.clone()),
        };
        let source = subject::source_of(record)?;
        let root = self.runner.root();
        let node = owner.and_then(|owner| root.node(&owner));
        let instance = node.and_then(|node| root.instance(subject::instance_of(node)?));
        Ok((instance.filter(|i| i.source == source)).map(|instance| instance.key.clone()))
    }

    /// Refreshes a doomed record if it is due, and then lets its provider object or warn.
    async fn consult(&self, record: &Record, instance: Option<&str>) -> Result<Vec<String>> {
        let (runner, address) = (self.runner, &record.address);
        let binding = runner.binding_for(record, instance)?;
        let Some(cause) = self.cause_to_read(address, record, &binding, true) else {
            return Ok(Vec::new());
        };
        let type_name = record.resource.facts.type_name.as_str();
        let reading = self
            .read(address, record, (&binding, type_name), cause)
            .await?;
        if reading.is_gone() {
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
