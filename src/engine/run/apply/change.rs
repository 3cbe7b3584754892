//! Makes one change and records its outcome.
//!
//! The state must never lose track of an object. So the intent to create is durable before the
//! provider is called, whatever the provider returns is recorded even if it comes with an error,
//! and a change is reported done only once its record is durable.

use std::sync::Arc;

use jiff::Timestamp;

use super::shared_objects::type_and_id;
use super::{Applier, state_change};
use crate::engine::root::Node;
use crate::engine::run::evaluated_node::{self, EvaluatedNode};
use crate::engine::run::scheduler::Slot;
use crate::engine::run::{ProviderCall, Result, RunError, values};
use crate::model::plan::Change;
use crate::model::{Action, Address, AttrPath, References, Value};
use crate::providers::{self, ApplyOutcome, Object, PlannedChange};
use crate::state::{self, RecordAction, RecordWrite, RefreshMark, Resource};

impl Applier<'_> {
    /// Reads a deferred data source, or creates, updates or replaces a resource.
    pub(super) async fn make_change(
        &self,
        node: &Arc<Node>,
        change: &Change,
        slot: Slot,
    ) -> Result<()> {
        let (runner, address) = (self.runner, &node.address);
        let evaluated = runner.nodes.evaluate(node)?;
        if !evaluated.config.value.is_known() {
            return Err(runner.evaluation.root().still_unknown(address).into());
        }
        if !evaluated.binding.is_known() {
            return Err(RunError::ProviderUnknown(address.clone()));
        }
        if change.action == Action::Read {
            let mut known = runner.nodes.placeholder(&evaluated)?;
            runner
                .sensitivity
                .add_display_marks(address, &[&known.value], &mut known.sensitive);
            self.recheck(change, &known.value, &known.sensitive)?;
            let (resource, _) = runner.objects.read_data(&evaluated).await?;
            drop(slot);
            let read = state_change(address, RecordAction::Read, RecordWrite::Put(resource));
            self.transaction.record(vec![read]).await?;
            self.mark_finished(address);
            return Ok(());
        }

        let record = self.record_at(address);
        let prior = match record.as_ref().filter(|_| change.action == Action::Update) {
            Some(record) => {
                let (binding, type_name) = (&evaluated.binding, &evaluated.type_name);
                Some(
                    (runner
                        .objects
                        .upgrade(address, &record.resource, binding, type_name))
                    .await?,
                )
            }
            None => None,
        };
        let provider = runner.pool.provider(&evaluated.binding).await?;
        let request = evaluated.request(prior.as_ref(), false);
        let saved = change.after.as_ref().unwrap_or(&Value::Null);
        let mut planned = runner.reporter.accept_reply(
            address,
            provider.replan(&request, change.action, saved).await,
        )?;
        runner
            .sensitivity
            .add_recorded_marks(&evaluated, &planned.after, &mut planned.sensitive);
        self.recheck(change, &planned.after, &planned.sensitive)?;
        runner.scheduler.require_running()?;

        if let Some((mut object, record)) = prior.zip(record.as_ref())
            && planned.action == Action::NoOp
        {
            object.sensitive = planned.sensitive;
            let read_at = record.resource.facts.read_at;
            let mut updated = evaluated.to_record(object, read_at);
            let read_at = read_at.filter(|_| change.refreshed);
            updated.values.verified =
                read_at.and_then(|at| runner.verifier.verification(&evaluated, at));
            updated.facts.mark = record.resource.facts.mark;
            runner.evaluation.fill(address, &updated);
            let update = state_change(address, change.action.into(), RecordWrite::Put(updated));
            self.transaction.record(vec![update]).await?;
            self.mark_finished(address);
            return Ok(());
        }
        self.write(&evaluated, change, &planned, slot).await
    }

    fn recheck(&self, change: &Change, after: &Value, sensitive: &[AttrPath]) -> Result<()> {
        let mut judgements = self.judgement.iter().chain(&self.stage_judgement);
        judgements.try_for_each(|judgement| judgement.recheck(change, after, sensitive))
    }

    /// Has the provider apply a planned change, records the result, and reads the object back.
    async fn write(
        &self,
        evaluated: &EvaluatedNode,
        change: &Change,
        planned: &PlannedChange,
        slot: Slot,
    ) -> Result<()> {
        let (runner, address) = (self.runner, evaluated.address());
        let provider = runner.pool.provider(&evaluated.binding).await?;
        let creates = change.action != Action::Update;
        let work = match change.action {
            Action::Create => ProviderCall::Create,
            Action::Update => ProviderCall::Update,
            _ => ProviderCall::Replace,
        };
        if creates {
            self.transaction.intend_create(address).await?;
        } else {
            self.transaction.confirm_locks().await?;
        }
        let before = change.before.as_ref().filter(|_| !creates);
        let id = before.and_then(|before| runner.sensitivity.public_id(before, &change.sensitive));
        let call_in_progress = runner.reporter.start_call(address, work, id);
        let applied = provider.apply(planned).await;
        runner.reporter.report_warnings(address, applied.warnings);
        let object = match (applied.outcome, applied.error) {
            (ApplyOutcome::Saved(mut object), None) => {
                runner.sensitivity.add_recorded_marks(
                    evaluated,
                    &object.value,
                    &mut object.sensitive,
                );
                object
            }
            (outcome, error) => {
                let recording_failure = self.record_failed_change(evaluated, change, outcome);
                return Err(self.fail(address, error, recording_failure).await);
            }
        };

        let now = Timestamp::now();
        let mut resource = evaluated.to_record(object.clone(), Some(now));
        resource.values.verified = runner.verifier.verification(evaluated, now);
        let id = type_and_id(&resource).filter(|_| creates);
        let entries = self.writes_for(change, change.action.into(), resource.clone());
        let recording = async {
            self.transaction.record(entries).await?;
            self.mark_finished(address);
            (self.created.borrow_mut()).extend(id.map(|id| (id, address.clone())));
            self.count(|counts| {
                if creates {
                    &mut counts.added
                } else {
                    &mut counts.changed
                }
            });
            if change.forgets {
                self.count(|counts| &mut counts.forgotten);
            }
            call_in_progress.finish(runner.sensitivity.id_of(&resource));
            Ok::<(), RunError>(())
        };
        let reading = async {
            let found = provider.read(&evaluated.type_name, &object).await;
            drop(slot);
            found
        };
        let (recorded, found) = tokio::join!(recording, reading);
        recorded?;
        let object = self
            .record_read_back(evaluated, change, resource, found)
            .await?
            .filter(|found| {
                // Dependents were planned with the planned values, so give them the object that was
                // read back only if it still has those values.
                values::matches_plan(&found.value, &planned.after)
            })
            .unwrap_or(object);
        runner.evaluation.fill_object_checked(address, &object)
    }

    /// Records the read that follows a change, so that a provider's normalization is not later
    /// taken for drift. If the object is not visible yet, or does not match its configuration, the
    /// record loses its verification so that the next plan reads it.
    async fn record_read_back(
        &self,
        evaluated: &EvaluatedNode,
        change: &Change,
        recorded: Resource,
        found: Result<providers::WithWarnings<Option<Object>>, providers::Error>,
    ) -> Result<Option<Object>> {
        let address = evaluated.address();
        let mut found = self
            .runner
            .reporter
            .accept_reply(address, found)
            .unwrap_or_else(|error| {
                (self.runner.reporter).warn(format!(
                    "{address} is applied, but reading it back failed: {error}"
                ));
                None
            });
        let mut updated = recorded.clone();
        match &mut found {
            Some(object) => {
                (self.runner.sensitivity).add_recorded_marks(
                    evaluated,
                    &object.value,
                    &mut object.sensitive,
                );
                updated = evaluated_node::with_object(updated, object.clone());
            }
            None => updated.facts.read_at = None,
        }
        let (answered, read) = (&recorded.values.attributes, &updated.values.attributes);
        let holds = match &found {
            Some(_) if providers::same_object(answered, read) => true,
            Some(object) => self.needs_no_change(evaluated, object).await,
            None => false,
        };
        if !holds {
            updated.values.verified = None;
        }
        if updated != recorded {
            let mut touch = state_change(
                address,
                change.action.into(),
                RecordWrite::Touch(updated.clone()),
            );
            touch.diff = Some(self.diff(change, &updated));
            self.transaction.record(vec![touch]).await?;
        }
        Ok(found)
    }

    /// Whether the provider plans no change for `object`. An error counts as `false`, and is left
    /// for the next plan to report.
    async fn needs_no_change(&self, evaluated: &EvaluatedNode, object: &Object) -> bool {
        let Ok(provider) = self.runner.pool.provider(&evaluated.binding).await else {
            return false;
        };
        let answer = provider.plan(&evaluated.request(Some(object), false)).await;
        answer.is_ok_and(|reply| reply.value.action == Action::NoOp)
    }

    /// The writes that record a new object at a change's address. If the old object still exists,
    /// it is deposed in the same atomic write, so that the state never loses either.
    fn writes_for(
        &self,
        change: &Change,
        action: RecordAction,
        resource: Resource,
    ) -> Vec<state::RecordChange> {
        let address = &change.addr;
        let mut entries = Vec::new();
        if let Some((deposed, old)) = self.plan.deposed(address).zip(self.record_at(address)) {
            let mut old = old.resource.clone();
            old.facts.deposed = true;
            entries.push(state_change(
                deposed,
                RecordAction::Depose,
                RecordWrite::Put(old),
            ));
        }
        if change.forgets {
            entries.push(state_change(
                address,
                RecordAction::Forget,
                RecordWrite::Remove,
            ));
        }
        let diff = Some(self.diff(change, &resource));
        entries.push(state::RecordChange {
            diff,
            ..state_change(address, action, RecordWrite::Put(resource))
        });
        entries
    }

    /// Ends a step whose provider call failed, and returns its error. The run is halted first, so
    /// that no other step starts while `recording` writes what the failure left behind.
    pub(super) async fn fail(
        &self,
        address: &Address,
        error: Option<providers::Error>,
        recording: impl Future<Output = Result<()>>,
    ) -> RunError {
        self.runner.scheduler.halt();
        let provider_error = error.map(|error| self.runner.reporter.node_error(address, &error));
        let errors = provider_error.into_iter().chain(recording.await.err());
        RunError::gather(errors).err().unwrap_or(RunError::Halted)
    }

    /// Records what a failed create or update left behind.
    async fn record_failed_change(
        &self,
        evaluated: &EvaluatedNode,
        change: &Change,
        outcome: ApplyOutcome,
    ) -> Result<()> {
        let address = evaluated.address();
        let creates = change.action != Action::Update;
        match outcome {
            ApplyOutcome::Saved(mut object) | ApplyOutcome::Tainted(mut object) => {
                (self.runner.sensitivity).add_recorded_marks(
                    evaluated,
                    &object.value,
                    &mut object.sensitive,
                );
                let mut resource = evaluated.to_unverified_record(object, None);
                resource.facts.tainted = creates;
                // An update that failed may have left the old values or the new.
                let old = self.record_at(address).filter(|_| !creates);
                if old.is_some_and(|old| old.resource.facts.references != evaluated.references) {
                    resource.facts.references = References::Unknown;
                }
                let action = if creates {
                    RecordAction::Tainted
                } else {
                    RecordAction::Partial
                };
                Ok((self
                    .transaction
                    .record(self.writes_for(change, action, resource)))
                .await?)
            }
            ApplyOutcome::Unknown if creates => {
                Err(RunError::CreateOutcomeUnknown(address.clone()))
            }
            _ if creates => Ok(self.transaction.withdraw_intent(address).await?),
            ApplyOutcome::Unchanged => Ok(()),
            ApplyOutcome::Unknown | ApplyOutcome::Gone => self.mark_unfinished(address).await,
        }
    }

    /// Marks a record whose change had an unknown outcome, so that the next plan reads its object.
    pub(super) async fn mark_unfinished(&self, address: &Address) -> Result<()> {
        let Some(record) = self.record_at(address) else {
            return Ok(());
        };
        let mut resource = record.resource.clone();
        resource.facts.mark = Some(RefreshMark::Unfinished);
        let marked = state_change(address, RecordAction::Unsettled, RecordWrite::Put(resource));
        Ok(self.transaction.record(vec![marked]).await?)
    }

    fn diff(&self, change: &Change, after: &Resource) -> String {
        let before = change.before.as_ref().unwrap_or(&Value::Null);
        let sensitive = [&change.sensitive[..], &after.values.sensitive].concat();
        (self.runner.sensitivity).logged_diff(
            &change.addr,
            [before, &after.values.attributes],
            sensitive,
        )
    }
}
