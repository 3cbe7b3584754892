//! Destroying one object, and recording what came of it.

use super::{Applier, entry};
use crate::engine::run::pool::Binding;
use crate::engine::run::saved::PARTIAL;
use crate::engine::run::walk::Slot;
use crate::engine::run::{Result, RunError, Work, subject, values};
use crate::model::{Action, Address, Value};
use crate::providers::Outcome;
use crate::state::{Mark, Record, Write};

impl Applier<'_> {
    /// A delete, or the first half of a replacement.
    pub(super) async fn destroy(
        &self,
        address: &Address,
        binding: Option<&Binding>,
        slot: Slot,
    ) -> Result<()> {
        if self.is_deleted(address) {
            (self.remove(address, address, Work::Destroy, binding, Some(slot))).await?;
            self.mark_finished(address);
        } else {
            // The slot is kept for the create, or a slow store would let every old object go first.
            (self.remove(address, address, Work::Destroy, binding, None)).await?;
        }
        Ok(())
    }

    /// Whether it goes for good, and not as half of a replacement.
    fn is_deleted(&self, address: &Address) -> bool {
        let change = self.pending.get(address);
        change.is_some_and(|change| change.action == Action::Delete)
    }

    /// Destroys the object of the record `doomed`, if it has one, and removes the record.
    pub(super) async fn remove(
        &self,
        shown_as: &Address,
        doomed: &Address,
        work: Work,
        binding: Option<&Binding>,
        slot: Option<Slot>,
    ) -> Result<()> {
        let runner = self.runner;
        let Some(record) = self.record_at(doomed) else {
            return Ok(());
        };
        let resource = &record.resource;
        let type_name = &resource.facts.type_name;
        let mut underway = None;
        if let Some(binding) = binding.filter(|_| resource.facts.mark != Some(Mark::Gone)) {
            if !binding.is_known() {
                return Err(RunError::ProviderUnknown(doomed.clone()));
            }
            let mut object = runner
                .upgrade(shown_as, resource, binding, type_name)
                .await?;
            let provider = runner.provider(binding).await?;
            if self.is_deleted(doomed) {
                // A plan that did not read the record has not asked its provider either.
                let answer = provider.plan_destroy(type_name, &object).await;
                object.private = runner.heed(shown_as, answer)?;
            }
            self.transaction.confirm_locks().await?;
            runner.proceed()?;
            underway = Some(runner.start(shown_as, work, subject::id_of(resource)));
            let applied = provider.destroy(type_name, &object).await;
            runner.pass_on(shown_as, applied.warnings);
            if applied.error.is_some() || !matches!(applied.outcome, Outcome::Gone) {
                let keeping = self.keep(&record, applied.outcome);
                return Err(self.fail(shown_as, applied.error, keeping).await);
            }
        }
        drop(slot);
        let mut removal = entry(doomed, Action::Delete.as_str(), Write::Remove);
        let values = &resource.values;
        removal.diff = Some(values::logged_diff(
            &values.attributes,
            &Value::Null,
            &values.sensitive,
        ));
        self.transaction.record(vec![removal]).await?;
        self.count(|tally| &mut tally.destroyed);
        if let Some(underway) = underway {
            underway.finish(None);
        }
        Ok(())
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
