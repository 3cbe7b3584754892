//! Planning one data source: read it, or leave it to the apply.

use std::sync::Arc;

use super::refresh::Refresh;
use super::resource::in_use;
use super::{Decision, Planner, reasons};
use crate::engine::root::Node;
use crate::engine::run::graph::closure;
use crate::engine::run::saved::{Cause, Note};
use crate::engine::run::subject::Subject;
use crate::engine::run::{Detail, Result};
use crate::model::{Action, Address, Mode};
use crate::providers;
use crate::state::Record;

impl Planner<'_> {
    pub(super) async fn data_source(
        &self,
        node: &Arc<Node>,
        record: Option<&Arc<Record>>,
    ) -> Result<Decision> {
        let subject = self.runner.subject(node)?;
        let deletes = self.awaited_deletes(node);
        let pending = [self.awaited_changes(&subject), deletes.clone()].concat();
        if subject.digest.is_none() || !pending.is_empty() {
            let mut decision = self.defer(&subject, &pending).await?;
            decision.detail.get_or_insert_default().follows = deletes;
            return Ok(decision);
        }
        let why = match record {
            Some(record) => reasons::edits(&subject, &record.resource),
            None => vec!["not in the state: a new data source".into()],
        };
        if let Some(record) = record.filter(|_| why.is_empty())
            && self.options.refresh == Refresh::None
        {
            return self.skip(&subject, &record.resource);
        }

        let (resource, warnings) = self.runner.read_data(&subject).await?;
        let mut decision = self.entry_for(&subject, Action::Read);
        let (change, found) = (&mut decision.change, &resource.values);
        change.after = Some(found.attributes.clone());
        change.sensitive = in_use(found.sensitive.clone(), &[&found.attributes]);
        change.refreshed = true;
        change.warnings = warnings;
        change.reasons = why;
        if change.reasons.is_empty() {
            change.reasons.push(reasons::DATA.into());
        }
        change.drifted = record.is_some_and(|record| {
            let recorded = &record.resource.values;
            recorded.config_digest == found.config_digest
                && !providers::same_object(&recorded.attributes, &found.attributes)
        });
        decision.note = Some(Note::new(Cause::Read, resource));
        Ok(decision)
    }

    /// An optional data source has no record, so every apply reads it again and none has to.
    pub(super) async fn optional(&self, node: &Arc<Node>) -> Result<Decision> {
        let subject = self.runner.subject(node)?;
        let waits = !self.awaited_changes(&subject).is_empty();
        let (value, sensitive, was_read) = match self.runner.look_up(node, waits).await? {
            Some(found) => (found.values.attributes, found.values.sensitive, true),
            None => {
                let known = self.runner.placeholder(&subject)?;
                (known.value, known.sensitive, false)
            }
        };
        let mut decision = self.entry_for(&subject, Action::Read);
        decision.unsettles_readers = !was_read;
        let change = &mut decision.change;
        change.sensitive = in_use(sensitive, &[&value]);
        (change.after, change.refreshed) = (Some(value), was_read);
        change.reasons = vec![reasons::OPTIONAL.into()];
        Ok(decision)
    }

    /// The nodes whose changes must be made before a data source can be read. For one from HCL, as
    /// in OpenTofu, these are the resources that it lists, or with conditions all that it rests on.
    fn awaited_changes(&self, subject: &Subject) -> Vec<Address> {
        let node = &subject.node;
        let Some(listed) = node.listed.as_ref().filter(|_| subject.binding.is_known()) else {
            return self.unsettled_inputs(node);
        };
        let awaited = match node.lifecycle.has_conditions {
            true => closure(node.dependencies.clone(), |at| self.runner.dependencies(at)),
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

    /// The objects that leave the groups for which a data source waits. No node stands for them.
    fn awaited_deletes(&self, node: &Node) -> Vec<Address> {
        let records = (node.listed_groups.iter()).flat_map(|group| self.snapshot.within(group));
        let deleted = records.filter(|record| {
            let (address, facts) = (&record.address, &record.resource.facts);
            facts.mode == Mode::Managed
                && !facts.deposed
                && self.runner.node(&self.moves.new_address(address)).is_none()
                && self.is_named(address)
                && !self.is_spared(record)
        });
        deleted.map(|record| record.address.clone()).collect()
    }

    async fn defer(&self, subject: &Subject, pending: &[Address]) -> Result<Decision> {
        // A mistake in the known part should not wait until half the apply is done.
        let provider = self.runner.process(&subject.binding).await?;
        let answer = provider.validate(Mode::Data, &subject.type_name, &subject.config);
        self.runner.heed(subject.address(), answer.await)?;
        let known = self.runner.fill_placeholder(subject)?;
        let mut decision = self.entry_for(subject, Action::Read);
        decision.change.deferred = true;
        decision.change.reasons = vec![match subject.digest {
            Some(_) => reasons::pending_inputs(pending),
            None => reasons::unknown_inputs(&subject.unknown_inputs),
        }];
        decision.unsettles_readers = true;
        decision.detail = Some(Detail {
            unknown_inputs: subject.config.value.unknown_paths(),
            awaited: Some((known.value, known.sensitive)),
            ..Detail::default()
        });
        Ok(decision)
    }
}
