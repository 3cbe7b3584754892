//! Planning one declared resource.

use std::sync::Arc;

use super::refresh::{Finding, Need};
use super::{Decision, Planner, Purpose, reasons};
use crate::engine::root::Node;
use crate::engine::run::saved::{Cause, Note};
use crate::engine::run::subject::{self, Subject};
use crate::engine::run::verification::{self, Doubt};
use crate::engine::run::{Detail, Result, RunError, ownership, recall, values};
use crate::model::{Action, AttrPath, SENSITIVE, Secrets, Value};
use crate::providers::{Object, Planned};
use crate::state::{Mark, Record, Resource};

/// What a resource is planned from.
#[derive(Default)]
struct Start<'a> {
    /// The object, and the record that holds it.
    prior: Option<(Object, &'a Resource)>,
    /// The object was read by this plan.
    is_read: bool,
    /// It is to be replaced, whatever its provider says.
    is_forced: bool,
    why: Vec<String>,
}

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
        // The provider says whether it can take over an object of another type.
        if record.resource.facts.type_name == subject.type_name
            || !self.moves.is_followed_to(&node.address)
        {
            self.require_same_source(&subject, record)?;
        }
        let (runner, address, binding) = (self.runner, subject.address(), &*subject.binding);
        let mut why = reasons::edits(&subject, &record.resource);
        let forcing = match self.options.replace.contains(address) {
            true => Some(reasons::REPLACE_REQUESTED.into()),
            false => self.trigger_of(node).as_ref().map(reasons::triggered_by),
        };
        why.extend(forcing.clone());
        let is_handed_over = !runner.is_made_by(record, binding)?;
        if !is_handed_over {
            self.require_same_instance(record, binding)?;
        }
        why.extend(is_handed_over.then(|| reasons::HANDED_OVER.into()));
        let is_edited = !why.is_empty();

        let doubts = self.doubts(&subject, record);
        let need = match () {
            _ if !doubts.is_empty() => Need::Doubted,
            _ if is_edited || self.options.full || node.lifecycle.refresh.is_some() => {
                Need::Involved
            }
            _ => Need::Bystander,
        };
        why.extend(doubts.iter().map(Doubt::to_string));
        if self.options.full && why.is_empty() {
            why.push(reasons::FULL.into());
        }
        let cause = self.cause_to_read(address, record, binding, need);
        if is_handed_over {
            self.hand_over(&subject, record).await?;
        } else if let Some(cause) = cause {
            (self.read(address, record, (binding, &subject.type_name), cause)).await?;
        }
        let reading = self.reading(record);
        let current = reading.as_ref().map_or(&record.resource, |r| &r.resource);
        if why.is_empty() && cause.is_none() && !reading.as_ref().is_some_and(|r| r.is_news) {
            return self.skip(&subject, current);
        }

        if is_edited || !verification::is_asked_the_same(&subject, &record.resource) {
            self.edited.borrow_mut().insert(record.address.clone());
        }
        let finding = reading.as_ref().map(|reading| reading.finding);
        let prior = match finding {
            Some(Finding::Gone) => None,
            Some(_) => Some(subject::object_of(current)),
            None => Some((runner.upgrade(address, current, binding, &subject.type_name)).await?),
        };
        let start = Start {
            prior: prior.map(|object| (object, current)),
            is_read: finding.is_some(),
            is_forced: forcing.is_some()
                || current.facts.tainted
                || finding == Some(Finding::Elsewhere),
            why,
        };
        let decision = self.reach(&subject, start).await?;
        if is_edited || decision.change.action != Action::NoOp {
            (self.inputs.borrow_mut()).extend(runner.recorded_dependencies(node));
        }
        if is_handed_over && decision.change.destroys() && runner.maker_of(record)?.is_none() {
            return Err(ownership::orphaned(record));
        }
        Ok(decision)
    }

    fn doubts(&self, subject: &Subject, record: &Record) -> Vec<Doubt> {
        if self.options.refresh.leaves_out(&record.address) {
            return Vec::new();
        }
        let mut doubts = self.runner.doubts(subject, &record.resource, self.now);
        if self.snapshot.has_stale_lock(&record.address) {
            doubts.push(Doubt::Marked(Mark::Unfinished));
        }
        doubts
    }

    async fn new_resource(&self, subject: &Subject) -> Result<Decision> {
        let inputs = self.runner.recorded_dependencies(&subject.node);
        self.inputs.borrow_mut().extend(inputs);
        let target = self.runner.root().import_target(subject.address())?;
        let Some(target) = target else {
            let start = Start {
                why: vec![reasons::NEW.into()],
                ..Start::default()
            };
            return self.reach(subject, start).await;
        };
        if !target.is_known() {
            return Err(RunError::ImportUnknown(subject.address().clone()));
        }
        let object = self.runner.adopt(subject, &target).await?;
        let found = subject.unmatched(object.clone(), Some(self.now));
        // Some objects, such as a password, are known by their secret.
        let shown = match Secrets::of(&object.value, &object.sensitive).occur_within(&target) {
            true => SENSITIVE.into(),
            false => target,
        };
        let start = Start {
            prior: Some((object, &found)),
            is_read: true,
            is_forced: self.options.replace.contains(subject.address()),
            why: vec![reasons::IMPORTED.into()],
        };
        let mut decision = self.reach(subject, start).await?;
        let resource = decision.note.take().map_or(found, |note| note.resource);
        decision.note = Some(Note::new(Cause::Import, resource));
        decision.detail.get_or_insert_default().import = Some(shown);
        Ok(decision)
    }

    /// Asks the provider what it would do.
    async fn reach(&self, subject: &Subject, start: Start<'_>) -> Result<Decision> {
        let (runner, address, node) = (self.runner, subject.address(), &subject.node);
        let (prior, current) = start.prior.unzip();
        let provider = runner.provider(&subject.binding).await?;
        let answer = provider
            .plan(&subject.request(prior.as_ref(), start.is_forced))
            .await;
        let warnings = recall::summaries(&answer);
        let mut planned = runner.heed(address, answer)?;
        runner.mark(subject, &planned.after, &mut planned.sensitive);
        if planned.action == Action::Replace
            && node.lifecycle.prevent_destroy
            && !node.lifecycle.skip_destroy
            && self.options.purpose == Purpose::Apply
        {
            return Err(RunError::ReplacementPrevented(address.clone()));
        }
        let ty = planned.ty(&subject.schema);
        runner.root().declare_types(address, planned.types());
        runner.deliver_as(address, &planned.after, &ty, &planned.sensitive)?;

        let mut decision = self.entry_for(subject, planned.action);
        decision.ty = ty.into_owned();
        decision.change.reasons = start.why;
        decision.change.warnings = warnings;
        match (prior, current) {
            (Some(mut object), Some(current)) if planned.action == Action::NoOp => {
                if !values::hide_the_same(&object.value, &object.sensitive, &planned.sensitive) {
                    object.sensitive = planned.sensitive;
                }
                let read_at = current.facts.read_at;
                let mut settled = subject.resource(object, read_at);
                match read_at.filter(|_| start.is_read) {
                    Some(at) => settled.values.verified = runner.verification(subject, at),
                    // An object that was not read is as much in doubt as it was.
                    None => {
                        settled.values.verified = current.values.verified.clone();
                        settled.facts.mark = current.facts.mark;
                    }
                }
                decision.note = Some(Note::new(Cause::Rewrite, settled));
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
        if change.action == Action::Replace && subject.node.lifecycle.skip_destroy {
            (change.action, change.forgets) = (Action::Create, true);
            change.reasons.push(reasons::FORGOTTEN.into());
        }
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
