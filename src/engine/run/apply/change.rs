//! Making one change, and recording what came of it.
//!
//! Nothing that exists may be forgotten. So the intent to create is durable before the provider
//! is called, whatever the provider returns is recorded even if it comes with an error, and a
//! change is reported done only once its record is durable.

use std::sync::Arc;

use jiff::Timestamp;

use super::rivals::identifier;
use super::{Applier, entry};
use crate::engine::root::Node;
use crate::engine::run::saved::{PARTIAL, TAINTED, UNSETTLED};
use crate::engine::run::subject::{self, Subject};
use crate::engine::run::walk::Slot;
use crate::engine::run::{Result, RunError, Work, values};
use crate::model::plan::Change;
use crate::model::{Action, Address, AttrPath, References, Value};
use crate::providers::{self, Object, Outcome, Planned};
use crate::state::{self, Mark, Resource, Write};

impl Applier<'_> {
    /// Reads a deferred data source, or creates, updates or replaces a resource.
    pub(super) async fn make(&self, node: &Arc<Node>, change: &Change, slot: Slot) -> Result<()> {
        let (runner, address) = (self.runner, &node.address);
        let subject = runner.subject(node)?;
        if !subject.config.value.is_known() {
            return Err(runner.root().still_unknown(address).into());
        }
        if !subject.binding.is_known() {
            return Err(RunError::ProviderUnknown(address.clone()));
        }
        if change.action == Action::Read {
            let mut known = runner.placeholder(&subject)?;
            runner.mark_shown(address, &[&known.value], &mut known.sensitive);
            self.recheck(change, &known.value, &known.sensitive)?;
            let (resource, _) = runner.read_data(&subject).await?;
            drop(slot);
            let read = entry(address, Action::Read.as_str(), Write::Put(resource));
            self.transaction.record(vec![read]).await?;
            self.mark_finished(address);
            return Ok(());
        }

        let record = self.record_at(address);
        let prior = match record.as_ref().filter(|_| change.action == Action::Update) {
            Some(record) => {
                let (binding, type_name) = (&subject.binding, &subject.type_name);
                Some((runner.upgrade(address, &record.resource, binding, type_name)).await?)
            }
            None => None,
        };
        let provider = runner.provider(&subject.binding).await?;
        let request = subject.request(prior.as_ref(), false);
        let saved = change.after.as_ref().unwrap_or(&Value::Null);
        let mut planned = runner.heed(
            address,
            provider.replan(&request, change.action, saved).await,
        )?;
        runner.mark(&subject, &planned.after, &mut planned.sensitive);
        self.recheck(change, &planned.after, &planned.sensitive)?;
        runner.proceed()?;

        if let Some((mut object, record)) = prior.zip(record.as_ref())
            && planned.action == Action::NoOp
        {
            object.sensitive = planned.sensitive;
            let read_at = record.resource.facts.read_at;
            let mut settled = subject.resource(object, read_at);
            let read_at = read_at.filter(|_| change.refreshed);
            settled.values.verified = read_at.and_then(|at| runner.verification(&subject, at));
            settled.facts.mark = record.resource.facts.mark;
            runner.fill(address, &settled);
            let update = entry(address, change.action.as_str(), Write::Put(settled));
            self.transaction.record(vec![update]).await?;
            self.mark_finished(address);
            return Ok(());
        }
        self.write(&subject, change, &planned, slot).await
    }

    fn recheck(&self, change: &Change, after: &Value, sensitive: &[AttrPath]) -> Result<()> {
        let mut judgements = self.judgement.iter().chain(&self.stage_judgement);
        judgements.try_for_each(|judgement| judgement.recheck(change, after, sensitive))
    }

    async fn write(
        &self,
        subject: &Subject,
        change: &Change,
        planned: &Planned,
        slot: Slot,
    ) -> Result<()> {
        let (runner, address) = (self.runner, subject.address());
        let provider = runner.provider(&subject.binding).await?;
        let creates = change.action != Action::Update;
        let work = match change.action {
            Action::Create => Work::Create,
            Action::Update => Work::Update,
            _ => Work::Replace,
        };
        if creates {
            self.transaction.intend_create(address).await?;
        } else {
            self.transaction.confirm_locks().await?;
        }
        let before = change.before.as_ref().filter(|_| !creates);
        let id = before.and_then(|before| runner.public_id(before, &change.sensitive));
        let underway = runner.start(address, work, id);
        let applied = provider.apply(planned).await;
        runner.pass_on(address, applied.warnings);
        let object = match (applied.outcome, applied.error) {
            (Outcome::Saved(mut object), None) => {
                runner.mark(subject, &object.value, &mut object.sensitive);
                object
            }
            (outcome, error) => {
                let salvaging = self.salvage(subject, change, outcome);
                return Err(self.fail(address, error, salvaging).await);
            }
        };

        let now = Timestamp::now();
        let mut resource = subject.resource(object.clone(), Some(now));
        resource.values.verified = runner.verification(subject, now);
        let id = identifier(&resource).filter(|_| creates);
        let entries = self.entries(change, change.action.as_str(), resource.clone());
        let recording = async {
            self.transaction.record(entries).await?;
            self.mark_finished(address);
            (self.made.borrow_mut()).extend(id.map(|id| (id, address.clone())));
            self.count(|tally| {
                if creates {
                    &mut tally.added
                } else {
                    &mut tally.changed
                }
            });
            if change.forgets {
                self.count(|tally| &mut tally.forgotten);
            }
            underway.finish(runner.id_of(&resource));
            Ok::<(), RunError>(())
        };
        let reading = async {
            let found = provider.read(&subject.type_name, &object).await;
            drop(slot);
            found
        };
        let (recorded, found) = tokio::join!(recording, reading);
        recorded?;
        let object = self
            .settle(subject, change, resource, found)
            .await?
            .filter(|found| {
                // Dependents were planned on the planned values, and must still get those.
                values::fulfils(&found.value, &planned.after)
            })
            .unwrap_or(object);
        runner.deliver_object(address, &object)
    }

    /// Records what a read just after a change found, so that the provider's own tidying is never
    /// taken for drift. A new object may not be visible yet, or not be as it was asked for; then
    /// the next plan reads it.
    async fn settle(
        &self,
        subject: &Subject,
        change: &Change,
        recorded: Resource,
        found: Result<providers::Reply<Option<Object>>, providers::Error>,
    ) -> Result<Option<Object>> {
        let address = subject.address();
        let mut found = self.runner.heed(address, found).unwrap_or_else(|error| {
            (self.runner).warn(format!(
                "{address} is applied, but reading it back failed: {error}"
            ));
            None
        });
        let mut settled = recorded.clone();
        match &mut found {
            Some(object) => {
                (self.runner).mark(subject, &object.value, &mut object.sensitive);
                settled = subject::with_object(settled, object.clone());
            }
            None => settled.facts.read_at = None,
        }
        let (answered, read) = (&recorded.values.attributes, &settled.values.attributes);
        let holds = match &found {
            Some(_) if providers::same_object(answered, read) => true,
            Some(object) => self.needs_no_change(subject, object).await,
            None => false,
        };
        if !holds {
            settled.values.verified = None;
        }
        if settled != recorded {
            let mut touch = entry(
                address,
                change.action.as_str(),
                Write::Touch(settled.clone()),
            );
            touch.diff = Some(self.diff(change, &settled));
            self.transaction.record(vec![touch]).await?;
        }
        Ok(found)
    }

    /// Any failure is left for the next plan to report.
    async fn needs_no_change(&self, subject: &Subject, object: &Object) -> bool {
        let Ok(provider) = self.runner.provider(&subject.binding).await else {
            return false;
        };
        let answer = provider.plan(&subject.request(Some(object), false)).await;
        answer.is_ok_and(|reply| reply.value.action == Action::NoOp)
    }

    /// Puts a new object at a change's address. An old one that is still there is deposed in the
    /// same swap, so there is no moment at which the state has lost either.
    fn entries(&self, change: &Change, action: &str, resource: Resource) -> Vec<state::Change> {
        let address = &change.addr;
        let mut entries = Vec::new();
        if let Some((deposed, old)) = self.plan.deposed(address).zip(self.record_at(address)) {
            let mut old = old.resource.clone();
            old.facts.deposed = true;
            entries.push(entry(deposed, "depose", Write::Put(old)));
        }
        if change.forgets {
            entries.push(entry(address, Action::Forget.as_str(), Write::Remove));
        }
        let diff = Some(self.diff(change, &resource));
        entries.push(state::Change {
            diff,
            ..entry(address, action, Write::Put(resource))
        });
        entries
    }

    /// Ends a step whose provider failed. Others learn of it before what is left is recorded.
    pub(super) async fn fail(
        &self,
        address: &Address,
        error: Option<providers::Error>,
        recording: impl Future<Output = Result<()>>,
    ) -> RunError {
        self.runner.halt();
        let complaint = error.map(|error| self.runner.complaint(address, &error));
        let errors = complaint.into_iter().chain(recording.await.err());
        RunError::gather(errors).err().unwrap_or(RunError::Halted)
    }

    /// Records what a failed create or update left behind.
    async fn salvage(&self, subject: &Subject, change: &Change, outcome: Outcome) -> Result<()> {
        let address = subject.address();
        let creates = change.action != Action::Update;
        match outcome {
            Outcome::Saved(mut object) | Outcome::Tainted(mut object) => {
                (self.runner).mark(subject, &object.value, &mut object.sensitive);
                let mut resource = subject.unmatched(object, None);
                resource.facts.tainted = creates;
                // An update that failed may have left the old values or the new.
                let old = self.record_at(address).filter(|_| !creates);
                if old.is_some_and(|old| old.resource.facts.references != subject.references) {
                    resource.facts.references = References::Unknown;
                }
                let action = if creates { TAINTED } else { PARTIAL };
                Ok((self
                    .transaction
                    .record(self.entries(change, action, resource)))
                .await?)
            }
            Outcome::Unknown if creates => Err(RunError::Unsettled(address.clone())),
            _ if creates => Ok(self.transaction.withdraw_intent(address).await?),
            Outcome::Unchanged => Ok(()),
            Outcome::Unknown | Outcome::Gone => self.distrust(address).await,
        }
    }

    /// Has the next plan read an object whose change had an unknown result.
    pub(super) async fn distrust(&self, address: &Address) -> Result<()> {
        let Some(record) = self.record_at(address) else {
            return Ok(());
        };
        let mut resource = record.resource.clone();
        resource.facts.mark = Some(Mark::Unfinished);
        let doubt = entry(address, UNSETTLED, Write::Put(resource));
        Ok(self.transaction.record(vec![doubt]).await?)
    }

    fn diff(&self, change: &Change, after: &Resource) -> String {
        let before = change.before.as_ref().unwrap_or(&Value::Null);
        let sensitive = [&change.sensitive[..], &after.values.sensitive].concat();
        (self.runner).logged_diff(&change.addr, [before, &after.values.attributes], sensitive)
    }
}
