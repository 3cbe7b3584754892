//! Destroying or forgetting an object, and recording what came of it.

use std::rc::Rc;
use std::sync::Arc;

use super::{Applier, entry};
use crate::engine::run::event::Underway;
use crate::engine::run::pool::Binding;
use crate::engine::run::saved::PARTIAL;
use crate::engine::run::walk::Slot;
use crate::engine::run::{Result, RunError, Work, subject};
use crate::model::{Action, Address, Mode, Value};
use crate::providers::Outcome;
use crate::state::{self, Mark, Record, Write};

pub struct Doomed<'a> {
    pub address: &'a Address,
    /// `None` if it has to be configured now.
    pub binding: Option<Rc<Binding>>,
    /// The new objects of the plan that may have taken its place.
    pub namesakes: &'a [&'a Address],
}

impl Applier<'_> {
    /// A delete, or either half of a replacement that is left to do.
    pub(super) async fn destroy(&self, doomed: Doomed<'_>, slot: Slot) -> Result<()> {
        let address = doomed.address;
        let action = self.pending.get(address).map(|change| change.action);
        let at = self.plan.deposed(address).unwrap_or(address);
        let mut endangered = Vec::new();
        if let Some(record) = self.record_at(at) {
            let mut underway = None;
            if record.resource.facts.mode == Mode::Managed {
                let binding = match doomed.binding {
                    Some(binding) => binding,
                    None => self.runner.destroyer_of(&record)?,
                };
                let rivals = self.rivals(&record, doomed.namesakes, &binding);
                underway = (self.destroy_object(&record, &binding, &rivals, action)).await?;
                endangered.extend(rivals.into_iter().filter(|_| underway.is_some()));
            }
            // The slot is kept for a create, or a slow store would let every old object go first.
            let _kept = (action == Some(Action::Replace) && at == address).then_some(slot);
            let removal = self.removal(&record, Action::Delete);
            self.transaction.record(vec![removal]).await?;
            if record.resource.facts.mode == Mode::Managed {
                self.count(|tally| &mut tally.destroyed);
            }
            underway
                .into_iter()
                .for_each(|underway| underway.finish(None));
        }
        if action == Some(Action::Delete) {
            self.mark_finished(address);
        }
        self.require_spared(&endangered, address).await
    }

    /// Drops the records whose objects are to stay. They go last, because the provider of an object
    /// that is still to be destroyed may be configured from one.
    pub(super) async fn forget(&self) -> Result<()> {
        let changes = self.selected.iter().filter_map(|at| self.pending.get(at));
        let forgotten: Vec<_> = changes.filter(|it| it.action == Action::Forget).collect();
        if forgotten.is_empty() {
            return Ok(());
        }
        self.runner.proceed()?;
        let records = forgotten.iter().filter_map(|it| self.record_at(&it.addr));
        let removals = records.map(|record| self.removal(&record, Action::Forget));
        self.transaction.record(removals.collect()).await?;
        for change in forgotten {
            self.count(|tally| &mut tally.forgotten);
            self.mark_finished(&change.addr);
        }
        Ok(())
    }

    fn removal(&self, record: &Record, action: Action) -> state::Change {
        let (address, values) = (&record.address, &record.resource.values);
        let sides = [&values.attributes, &Value::Null];
        state::Change {
            diff: Some((self.runner).logged_diff(address, sides, values.sensitive.clone())),
            ..entry(address, action.as_str(), Write::Remove)
        }
    }

    /// Returns the work that it announced, if there was an object to destroy.
    async fn destroy_object(
        &self,
        record: &Record,
        binding: &Binding,
        rivals: &[Arc<Record>],
        action: Option<Action>,
    ) -> Result<Option<Underway<'_>>> {
        let (runner, resource) = (self.runner, &record.resource);
        if !binding.is_known() {
            return Err(RunError::ProviderUnknown(record.address.clone()));
        }
        let owner = record.deposed_from();
        let (shown_as, work) = match &owner {
            Some(owner) if action != Some(Action::Delete) => (owner, Work::DestroyPrevious),
            _ => (&record.address, Work::Destroy),
        };
        if resource.facts.mark == Some(Mark::Gone) || !rivals.is_empty() {
            let Some(found) = runner.look_again(shown_as, resource, binding).await? else {
                return Ok(None);
            };
            for rival in rivals {
                if self.is_held_by(rival, (resource, &found), binding)? {
                    runner.warn(format!(
                        "the old object of {shown_as} is the one that {} has now, so it stays",
                        rival.address
                    ));
                    return Ok(None);
                }
            }
        }

        let type_name = &resource.facts.type_name;
        let mut object = (runner.upgrade(shown_as, resource, binding, type_name)).await?;
        let provider = runner.provider(binding).await?;
        if action == Some(Action::Delete) {
            // A plan that did not read the record has not asked its provider either.
            let answer = provider.plan_destroy(type_name, &object).await;
            object.private = runner.heed(shown_as, answer)?;
        }
        self.transaction.confirm_locks().await?;
        runner.proceed()?;
        let underway = runner.start(shown_as, work, runner.id_of(resource));
        let applied = provider.destroy(type_name, &object).await;
        runner.pass_on(shown_as, applied.warnings);
        if applied.error.is_some() || !matches!(applied.outcome, Outcome::Gone) {
            let keeping = self.keep(record, applied.outcome);
            return Err(self.fail(shown_as, applied.error, keeping).await);
        }
        Ok(Some(underway))
    }

    /// Records what a failed destroy left behind.
    async fn keep(&self, record: &Record, outcome: Outcome) -> Result<()> {
        match outcome {
            Outcome::Unchanged => Ok(()),
            Outcome::Unknown | Outcome::Gone => self.distrust(&record.address).await,
            Outcome::Saved(object) | Outcome::Tainted(object) => {
                let mut left = subject::with_object(record.resource.clone(), object);
                if left == record.resource {
                    return Ok(());
                }
                left.facts.mark = Some(Mark::Unfinished);
                let partial = entry(&record.address, PARTIAL, Write::Put(left));
                Ok(self.transaction.record(vec![partial]).await?)
            }
        }
    }
}
