//! Plans one data source: reads it now, or defers the read to the apply.

use std::sync::Arc;

use super::reasons::{self, Reason};
use super::refresh::RefreshSelection;
use super::resource::paths_with_values;
use super::{Decision, Planner};
use crate::engine::root::Node;
use crate::engine::run::evaluated_node::EvaluatedNode;
use crate::engine::run::graph::closure;
use crate::engine::run::saved::{RecordUpdate, UpdateCause};
use crate::engine::run::{ChangeDetail, Result};
use crate::model::{Action, Address, Mode};
use crate::providers;
use crate::state::Record;

impl Planner<'_> {
    pub(super) async fn data_source(
        &self,
        node: &Arc<Node>,
        record: Option<&Arc<Record>>,
    ) -> Result<Decision> {
        let evaluated = self.runner.nodes.evaluate(node)?;
        let deletes = self.awaited_deletes(node);
        let pending = [self.awaited_changes(&evaluated), deletes.clone()].concat();
        if evaluated.digest.is_none() || !pending.is_empty() {
            let mut decision = self.defer(&evaluated, &pending).await?;
            decision.detail.get_or_insert_default().read_after = deletes;
            return Ok(decision);
        }
        let why = match record {
            Some(record) => reasons::edits(&evaluated, &record.resource),
            None => vec![Reason::NewDataSource],
        };
        if let Some(record) = record.filter(|_| why.is_empty())
            && self.options.refresh == RefreshSelection::None
        {
            return self.skip(&evaluated, &record.resource);
        }

        let (resource, warnings) = self.runner.objects.read_data(&evaluated).await?;
        let mut decision = self.entry_for(&evaluated, Action::Read);
        let (change, found) = (&mut decision.change, &resource.values);
        change.after = Some(found.attributes.clone());
        change.sensitive = paths_with_values(found.sensitive.clone(), &[&found.attributes]);
        change.refreshed = true;
        change.warnings = warnings;
        change.drifted = record.is_some_and(|record| {
            let recorded = &record.resource.values;
            recorded.config_digest == found.config_digest
                && !providers::same_object(&recorded.attributes, &found.attributes)
        });
        match why.is_empty() {
            true => decision.explain([Reason::DataSource]),
            false => decision.explain(why),
        }
        decision.record_update = Some(RecordUpdate::new(UpdateCause::Read, resource));
        Ok(decision)
    }

    /// Plans an optional data source. It has no record and every apply reads it again, so it is
    /// never listed as a deferred read.
    pub(super) async fn optional(&self, node: &Arc<Node>) -> Result<Decision> {
        let evaluated = self.runner.nodes.evaluate(node)?;
        let waits = !self.awaited_changes(&evaluated).is_empty();
        let (value, sensitive, was_read) =
            match self.runner.unrecorded.read_optional(node, waits).await? {
                Some(found) => (found.values.attributes, found.values.sensitive, true),
                None => {
                    let known = self.runner.nodes.placeholder(&evaluated)?;
                    (known.value, known.sensitive, false)
                }
            };
        let mut decision = self.entry_for(&evaluated, Action::Read);
        decision.value_may_change = !was_read;
        let change = &mut decision.change;
        change.sensitive = paths_with_values(sensitive, &[&value]);
        (change.after, change.refreshed) = (Some(value), was_read);
        decision.explain([Reason::OptionalDataSource]);
        Ok(decision)
    }

    /// The nodes whose changes must be made before a data source can be read. One from HCL follows
    /// OpenTofu: it waits for the resources in its `$depends_on`, or, if it has conditions, for all
    /// of its transitive dependencies.
    fn awaited_changes(&self, evaluated: &EvaluatedNode) -> Vec<Address> {
        let node = &evaluated.node;
        let Some(listed) = node
            .depends_on_nodes
            .as_ref()
            .filter(|_| evaluated.binding.is_known())
        else {
            return self.changing_inputs(node);
        };
        let awaited = match node.lifecycle.has_conditions {
            true => closure(node.dependencies.clone(), |at| {
                self.runner.evaluation.dependencies(at)
            }),
            false => listed.iter().cloned().collect(),
        };
        let decisions = self.decisions.borrow();
        let is_pending = |at: &Address| match decisions.get(at) {
            Some(Some(decision)) if node.lifecycle.has_conditions => decision.change.is_pending(),
            Some(Some(decision)) => decision.change.writes(),
            _ => false,
        };
        awaited.into_iter().filter(is_pending).collect()
    }

    /// The records that will be deleted from the groups in a data source's `$depends_on`. They have
    /// no nodes, so they are not among its dependencies.
    fn awaited_deletes(&self, node: &Node) -> Vec<Address> {
        let records = (node.depends_on_groups.iter()).flat_map(|group| self.snapshot.within(group));
        let deleted = records.filter(|record| {
            let (address, facts) = (&record.address, &record.resource.facts);
            facts.mode == Mode::Managed
                && !facts.deposed
                && self
                    .runner
                    .evaluation
                    .node(&self.moves.new_address(address))
                    .is_none()
                && self.is_named(address)
                && !self.keeps_object(record)
        });
        deleted.map(|record| record.address.clone()).collect()
    }

    async fn defer(&self, evaluated: &EvaluatedNode, pending: &[Address]) -> Result<Decision> {
        // Validate now, so that a mistake in the known part does not fail the apply halfway.
        let provider = self.runner.pool.process(&evaluated.binding).await?;
        let answer = provider.validate(Mode::Data, &evaluated.type_name, &evaluated.config);
        self.runner
            .reporter
            .accept_reply(evaluated.address(), answer.await)?;
        let known = self.runner.nodes.fill_placeholder(evaluated)?;
        let mut decision = self.entry_for(evaluated, Action::Read);
        decision.change.deferred = true;
        decision.explain([match evaluated.digest {
            Some(_) => Reason::PendingInputs(pending.to_vec()),
            None => Reason::UnknownInputs(evaluated.unknown_inputs.clone()),
        }]);
        decision.value_may_change = true;
        decision.detail = Some(ChangeDetail {
            unknown_inputs: evaluated.config.value.unknown_paths(),
            deferred_value: Some((known.value, known.sensitive)),
            ..ChangeDetail::default()
        });
        Ok(decision)
    }
}
