//! Destroys or forgets an object, and records the outcome.

use std::rc::Rc;
use std::sync::Arc;

use super::{Applier, state_change};
use crate::engine::run::pool::ProviderBinding;
use crate::engine::run::reporter::CallInProgress;
use crate::engine::run::scheduler::Slot;
use crate::engine::run::{ProviderCall, Result, RunError, evaluated_node};
use crate::model::{Action, Address, Mode, Value};
use crate::providers::ApplyOutcome;
use crate::state::{self, Record, RecordAction, RecordWrite, RefreshMark};

/// An object that the apply is about to destroy.
pub struct DestroyTarget<'a> {
    pub address: &'a Address,
    /// The owning provider as configured before any change. `None` if it has to be configured now.
    pub binding: Option<Rc<ProviderBinding>>,
    /// The plan's new objects that may have the same name, and so may have overwritten this one.
    pub name_collisions: &'a [&'a Address],
}

impl Applier<'_> {
    /// Destroys the object of a delete, or the old object of a replacement.
    pub(super) async fn destroy(&self, target: DestroyTarget<'_>, slot: Slot) -> Result<()> {
        let address = target.address;
        let action = self.pending.get(address).map(|change| change.action);
        let at = self.plan.deposed(address).unwrap_or(address);
        let mut endangered = Vec::new();
        if let Some(record) = self.record_at(at) {
            let mut call_in_progress = None;
            if record.resource.facts.mode == Mode::Managed {
                let binding = match target.binding {
                    Some(binding) => binding,
                    None => self.runner.ownership.owner_binding(&record)?,
                };
                let survivors = self.survivors(&record, target.name_collisions, &binding);
                call_in_progress =
                    (self.destroy_object(&record, &binding, &survivors, action)).await?;
                endangered.extend(survivors.into_iter().filter(|_| call_in_progress.is_some()));
            }
            // If a create follows, hold the slot until the record is written. Otherwise a slow
            // store would let many old objects be destroyed before any is created again.
            let _kept = (action == Some(Action::Replace) && at == address).then_some(slot);
            let removal = self.removal(&record, Action::Delete);
            self.transaction.record(vec![removal]).await?;
            if record.resource.facts.mode == Mode::Managed {
                self.count(|counts| &mut counts.destroyed);
            }
            call_in_progress
                .into_iter()
                .for_each(|call_in_progress| call_in_progress.finish(None));
        }
        if action == Some(Action::Delete) {
            self.mark_finished(address);
        }
        self.require_survivors_exist(&endangered, address).await
    }

    /// Removes the records of objects that are forgotten and not destroyed. This comes last in an
    /// apply, because the provider of an object to destroy may be configured from one of these
    /// records.
    pub(super) async fn forget(&self) -> Result<()> {
        let changes = self.selected.iter().filter_map(|at| self.pending.get(at));
        let forgotten: Vec<_> = changes.filter(|it| it.action == Action::Forget).collect();
        if forgotten.is_empty() {
            return Ok(());
        }
        self.runner.scheduler.require_running()?;
        let records = forgotten.iter().filter_map(|it| self.record_at(&it.addr));
        let removals = records.map(|record| self.removal(&record, Action::Forget));
        self.transaction.record(removals.collect()).await?;
        for change in forgotten {
            self.count(|counts| &mut counts.forgotten);
            self.mark_finished(&change.addr);
        }
        Ok(())
    }

    fn removal(&self, record: &Record, action: Action) -> state::RecordChange {
        let (address, values) = (&record.address, &record.resource.values);
        let sides = [&values.attributes, &Value::Null];
        state::RecordChange {
            diff: Some((self.runner.sensitivity).logged_diff(
                address,
                sides,
                values.sensitive.clone(),
            )),
            ..state_change(address, action.into(), RecordWrite::Remove)
        }
    }

    /// Destroys the object, unless it is already gone or one of `survivors` now records it. Returns
    /// the call, for the caller to finish once the state is written, or `None` if there was none.
    async fn destroy_object(
        &self,
        record: &Record,
        binding: &ProviderBinding,
        survivors: &[Arc<Record>],
        action: Option<Action>,
    ) -> Result<Option<CallInProgress<'_>>> {
        let (runner, resource) = (self.runner, &record.resource);
        if !binding.is_known() {
            return Err(RunError::ProviderUnknown(record.address.clone()));
        }
        let owner = record.deposed_from();
        let (shown_as, work) = match &owner {
            Some(owner) if action != Some(Action::Delete) => (owner, ProviderCall::DestroyPrevious),
            _ => (&record.address, ProviderCall::Destroy),
        };
        if resource.facts.mark == Some(RefreshMark::Gone) || !survivors.is_empty() {
            let Some(found) = runner.objects.read(shown_as, resource, binding).await? else {
                return Ok(None);
            };
            for survivor in survivors {
                if self.is_same_object(survivor, (resource, &found), binding)? {
                    runner.reporter.warn(format!(
                        "the old object of {shown_as} is the one that {} has now, so it stays",
                        survivor.address
                    ));
                    return Ok(None);
                }
            }
        }

        let type_name = &resource.facts.type_name;
        let mut object = (runner
            .objects
            .upgrade(shown_as, resource, binding, type_name))
        .await?;
        let provider = runner.pool.provider(binding).await?;
        if action == Some(Action::Delete) {
            // Have the provider plan the destroy now. The plan did so only if it refreshed the
            // record.
            let answer = provider.plan_destroy(type_name, &object).await;
            object.private = runner.reporter.accept_reply(shown_as, answer)?;
        }
        self.transaction.confirm_locks().await?;
        runner.scheduler.require_running()?;
        let call_in_progress =
            runner
                .reporter
                .start_call(shown_as, work, runner.sensitivity.id_of(resource));
        let applied = provider.destroy(type_name, &object).await;
        runner.reporter.report_warnings(shown_as, applied.warnings);
        if applied.error.is_some() || !matches!(applied.outcome, ApplyOutcome::Gone) {
            let keeping = self.record_failed_destroy(record, applied.outcome);
            return Err(self.fail(shown_as, applied.error, keeping).await);
        }
        Ok(Some(call_in_progress))
    }

    /// Records what a failed destroy left behind.
    async fn record_failed_destroy(&self, record: &Record, outcome: ApplyOutcome) -> Result<()> {
        match outcome {
            ApplyOutcome::Unchanged => Ok(()),
            ApplyOutcome::Unknown | ApplyOutcome::Gone => {
                self.mark_unfinished(&record.address).await
            }
            ApplyOutcome::Saved(object) | ApplyOutcome::Tainted(object) => {
                let mut left = evaluated_node::with_object(record.resource.clone(), object);
                if left == record.resource {
                    return Ok(());
                }
                left.facts.mark = Some(RefreshMark::Unfinished);
                let partial = state_change(
                    &record.address,
                    RecordAction::Partial,
                    RecordWrite::Put(left),
                );
                Ok(self.transaction.record(vec![partial]).await?)
            }
        }
    }
}
