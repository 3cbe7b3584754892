//! Planning one declared resource.

use std::sync::Arc;

use super::{Decision, Planner, Purpose, reasons};
use crate::engine::root::Node;
use crate::engine::run::saved::{Cause, Note};
use crate::engine::run::subject::{self, Subject};
use crate::engine::run::{Detail, Result, RunError, recall, values};
use crate::model::{Action, AttrPath, Value};
use crate::providers::{Object, Planned};
use crate::state::{Mark, Record, Resource};

impl Planner<'_> {
    pub(super) async fn resource(
        &self,
        node: &Arc<Node>,
        record: Option<&Arc<Record>>,
    ) -> Result<Decision> {
        let subject = self.runner.subject(node)?;
        let Some(record) = record else {
            return self.new_resource(&subject).await;
        };
        self.require_same_source(&subject, record)?;
        let address = subject.address();
        let mut why = reasons::differences(&subject, &record.resource);
        if self.snapshot.has_stale_lock(&record.address) {
            why.push(reasons::UNFINISHED.into());
        }
        if self.options.replace.contains(address) {
            why.push(reasons::REPLACE_REQUESTED.into());
        } else if self.options.full && why.is_empty() {
            why.push(reasons::FULL.into());
        }

        let concerned = !why.is_empty() || node.lifecycle.refresh.is_some();
        if let Some(cause) = self.cause_to_read(address, record, &subject.binding, concerned) {
            let through = (&*subject.binding, subject.type_name.as_str());
            self.read(address, record, through, cause).await?;
        }
        let reading = self.reading(record);
        let current = reading.as_ref().map_or(&record.resource, |r| &r.resource);
        if why.is_empty() && !reading.as_ref().is_some_and(|reading| reading.differs) {
            return self.skip(&subject, current);
        }

        let prior = match &reading {
            _ if current.facts.mark == Some(Mark::Gone) => None,
            Some(_) => Some(subject::object_of(current)),
            None => {
                let (binding, type_name) = (&subject.binding, &subject.type_name);
                Some((self.runner.upgrade(address, current, binding, type_name)).await?)
            }
        };
        let mut decision = self.reach(&subject, prior, Some(current), why).await?;
        if let Some(detail) = &mut decision.detail
            && decision.change.action == Action::Replace
        {
            // The old object is where it was made, which need not be where the new one goes.
            let maker = self.runner.maker_of(record)?;
            detail.destroy_through = maker.or_else(|| decision.change.provider.clone());
        }
        Ok(decision)
    }

    fn require_same_source(&self, subject: &Subject, record: &Record) -> Result<()> {
        let (recorded, declared) = (subject::source_of(record)?, &subject.binding.package.source);
        let root = self.runner.root();
        let former = (root.instance(&subject.binding.key)).and_then(|i| i.from.as_ref());
        if recorded == *declared || former == Some(&recorded) {
            return Ok(());
        }
        Err(RunError::SourceChanged {
            address: subject.address().clone(),
            recorded: recorded.to_string(),
            declared: declared.to_string(),
        })
    }

    async fn new_resource(&self, subject: &Subject) -> Result<Decision> {
        let target = self.runner.root().import_target(subject.address())?;
        let Some(target) = target else {
            return self
                .reach(subject, None, None, vec![reasons::NEW.into()])
                .await;
        };
        if !target.is_known() {
            return Err(RunError::ImportUnknown(subject.address().clone()));
        }
        let object = self.runner.adopt(subject, &target).await?;
        let found = subject.unmatched(object.clone(), Some(self.now));
        // Some objects, such as a password, are known by their secret.
        let mut secrets = object.sensitive.iter().filter_map(|at| object.value.at(at));
        let shown = match secrets.any(|secret| *secret == target) {
            true => values::SENSITIVE.into(),
            false => target,
        };
        let why = vec![reasons::IMPORTED.into()];
        let mut decision = self.reach(subject, Some(object), Some(&found), why).await?;
        let resource = decision.note.take().map_or(found, |note| note.resource);
        decision.note = Some(Note::new(Cause::Import, resource));
        let detail = decision.detail.get_or_insert_default();
        detail.import = Some(shown);
        detail.destroy_through = decision.change.provider.clone();
        Ok(decision)
    }

    /// Asks the provider what it would do. `current` is the record that `prior` came from.
    async fn reach(
        &self,
        subject: &Subject,
        prior: Option<Object>,
        current: Option<&Resource>,
        why: Vec<String>,
    ) -> Result<Decision> {
        let (runner, address, node) = (self.runner, subject.address(), &subject.node);
        (self.inputs.borrow_mut()).extend(runner.recorded_dependencies(node));
        let forced = self.options.replace.contains(address)
            || current.is_some_and(|resource| resource.facts.tainted);
        let provider = runner.provider(&subject.binding).await?;
        let answer = provider
            .plan(&subject.request(prior.as_ref(), forced))
            .await;
        let warnings = recall::summaries(&answer);
        let mut planned = runner.heed(address, answer)?;
        subject.mark_echoes(&planned.after, &mut planned.sensitive);
        if planned.action == Action::Replace
            && node.lifecycle.prevent_destroy
            && self.options.purpose == Purpose::Apply
        {
            return Err(RunError::ReplacementPrevented(address.clone()));
        }
        let ty = planned.ty(&subject.schema);
        runner.deliver_as(address, &planned.after, &ty, &planned.sensitive)?;

        let mut decision = self.entry_for(subject, planned.action);
        decision.change.reasons = why;
        decision.change.warnings = warnings;
        match (prior, current) {
            (Some(mut object), Some(current)) if planned.action == Action::NoOp => {
                if !values::hide_the_same(&object.value, &object.sensitive, &planned.sensitive) {
                    object.sensitive = planned.sensitive;
                }
                let settled = subject.resource(object, current.facts.read_at);
                // A dead apply's record is marked when its lock is taken back, so it is written too.
                let outdated = settled != *current || self.snapshot.has_stale_lock(address);
                decision.note = outdated.then(|| Note::new(Cause::Rewrite, settled));
            }
            (prior, _) => self.describe(&mut decision, subject, prior, planned),
        }
        Ok(decision)
    }

    fn describe(
        &self,
        decision: &mut Decision,
        subject: &Subject,
        prior: Option<Object>,
        planned: Planned,
    ) {
        let change = &mut decision.change;
        let forcing = planned.requires_replace.iter();
        change.requires_replace = forcing.map(AttrPath::to_string).collect();
        let forcing = change.requires_replace.iter();
        (change.reasons).extend(forcing.map(|name| reasons::forces_replacement(name)));

        let mut sensitive = planned.sensitive;
        let block = &subject.schema.block;
        sensitive.extend(block.paths_where(&subject.config.value, &|a| a.write_only));
        sensitive.extend(prior.iter().flat_map(|o| o.sensitive.iter().cloned()));
        change.before = prior.map(|object| object.value);
        let before = change.before.as_ref().unwrap_or(&Value::Null);
        change.sensitive = in_use(sensitive, &[before, &planned.after, &subject.config.value]);
        change.after = Some(planned.after);

        let independent = self.unsettled_inputs(&subject.node).is_empty();
        decision.unsettles_readers = true;
        decision.detail = Some(Detail {
            unknown_inputs: subject.config.value.unknown_paths(),
            config_digest: subject.digest.clone().filter(|_| independent),
            ..Detail::default()
        });
    }
}

/// The sensitive paths at which one of `sides` has a value, in order.
pub fn in_use(mut sensitive: Vec<AttrPath>, sides: &[&Value]) -> Vec<AttrPath> {
    sensitive.retain(|path| sides.iter().any(|side| side.holds(path)));
    sensitive.sort();
    sensitive.dedup();
    sensitive
}
