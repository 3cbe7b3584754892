//! Planning one data source: read it, or leave it to the apply.

use std::sync::Arc;

use super::refresh::Refresh;
use super::resource::in_use;
use super::{Decision, Planner, reasons};
use crate::engine::root::Node;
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
        let pending = self.unsettled_inputs(node);
        if subject.digest.is_none() || !pending.is_empty() {
            return self.defer(&subject, &pending).await;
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

    async fn defer(&self, subject: &Subject, pending: &[Address]) -> Result<Decision> {
        // A mistake in the known part should not wait until half the apply is done.
        let provider = self.runner.process(&subject.binding).await?;
        let answer = provider.validate(Mode::Data, &subject.type_name, &subject.config);
        self.runner.heed(subject.address(), answer.await)?;
        let known = self.runner.placeholder(subject)?;
        let ty = subject.schema.ty();
        (self.runner.root()).fill_as(subject.address(), &known.value, ty, &known.sensitive);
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
