//! Planning one data source: take it from its record, read it, or leave it to the apply.

use std::sync::Arc;

use super::refresh::Reading;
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
        let address = subject.address();
        let pending = self.unsettled_inputs(node);
        if subject.digest.is_none() || !pending.is_empty() {
            return self.defer(&subject, record, &pending).await;
        }
        let why = match record {
            Some(record) => reasons::differences(&subject, &record.resource),
            None => vec!["not in the state: a new data source".into()],
        };
        let mut cause = None;
        if let Some(record) = record.filter(|_| why.is_empty()) {
            cause = self.cause_to_read(address, record, &subject.binding, true);
            if cause.is_none() {
                return self.skip(&subject, &record.resource);
            }
        }

        let (resource, warnings) = self.runner.read_data(&subject).await?;
        let mut decision = self.entry_for(&subject, Action::Read);
        let (change, found) = (&mut decision.change, &resource.values);
        change.after = Some(found.attributes.clone());
        change.sensitive = in_use(found.sensitive.clone(), &[&found.attributes]);
        change.refreshed = true;
        change.warnings = warnings;
        change.reasons = why;
        match record.zip(cause) {
            Some((record, cause)) => {
                let before = &record.resource.values.attributes;
                let reading = Reading {
                    differs: !providers::same_object(before, &found.attributes),
                    resource,
                    cause,
                };
                (self.readings.borrow_mut()).insert(record.address.clone(), reading);
            }
            // A plan may never be applied, so what only its own root asks for stays in the plan.
            None => decision.note = Some(Note::new(Cause::Read, resource)),
        }
        Ok(decision)
    }

    async fn defer(
        &self,
        subject: &Subject,
        record: Option<&Arc<Record>>,
        pending: &[Address],
    ) -> Result<Decision> {
        if let Some(record) = record {
            // An earlier visit may have read it, before its input was found to have drifted.
            self.readings.borrow_mut().remove(&record.address);
        }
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
            awaited: Some((known.value, known.sensitive)),
            ..Detail::default()
        });
        Ok(decision)
    }
}
