//! Handles a resource that is now declared with another provider instance than its record's owner.

use std::collections::{BTreeSet, HashMap};

use super::Planner;
use super::reasons::ReadCause;
use super::refresh::RefreshOutcome;
use crate::engine::run::evaluated_node::{self, EvaluatedNode};
use crate::engine::run::pool::ProviderBinding;
use crate::engine::run::{Result, RunError, ownership};
use crate::model::Address;
use crate::providers;
use crate::state::{Record, Resource};

/// The instances that records name and the root no longer declares, by configuration digest.
pub type RemovedInstances = HashMap<String, BTreeSet<Address>>;

impl Planner<'_> {
    /// Reads a record through an instance that does not own it. The record may change owner only if
    /// that instance finds the same object. If it finds none, the object is still with the old
    /// owner.
    pub(super) async fn read_through_new_owner(
        &self,
        evaluated: &EvaluatedNode,
        record: &Record,
    ) -> Result<()> {
        let (address, binding) = (evaluated.address(), &*evaluated.binding);
        let has_owner = self.runner.ownership.owner_key(record)?.is_some();
        if !binding.is_known() {
            return Err(RunError::ProviderUnknown(address.clone()));
        }
        let through = (binding, evaluated.type_name.as_str());
        let refreshed = (self.read(address, record, through, ReadCause::OwnerChanged)).await?;
        // A record imported from a tfstate may be out of date, so a difference proves nothing.
        let is_imported = record.resource.facts.read_at.is_none();
        match refreshed.outcome {
            RefreshOutcome::OwnedElsewhere => Ok(()),
            RefreshOutcome::Same => self.require_no_duplicate(evaluated, record),
            RefreshOutcome::Changed if is_imported => Ok(()),
            _ if !has_owner => Err(ownership::owner_gone_error(record)),
            RefreshOutcome::Changed
                if self.owner_finds_same(record, &refreshed.resource).await? =>
            {
                self.require_no_duplicate(evaluated, record)
            }
            RefreshOutcome::Changed => Err(RunError::OtherObject(address.clone())),
            RefreshOutcome::Gone => {
                let mut refreshed_records = self.refreshed_records.borrow_mut();
                let refreshed = refreshed_records.entry(record.address.clone());
                refreshed
                    .and_modify(|refreshed| refreshed.outcome = RefreshOutcome::OwnedElsewhere);
                Ok(())
            }
        }
    }

    /// Whether the record's owner reads the same values as the new instance has `found`.
    async fn owner_finds_same(&self, record: &Record, found: &Resource) -> Result<bool> {
        let runner = self.runner;
        let owner = runner.ownership.owner_binding(record)?;
        if !owner.is_known() {
            return Ok(false);
        }
        let own = (runner
            .objects
            .read(&record.address, &record.resource, &owner))
        .await?;
        Ok(own.is_some_and(|it| providers::same_object(&it.value, &found.values.attributes)))
    }

    /// Fails if the new instance already owns another record with the same values. Two accounts may
    /// hold identical objects, so the instance may have found that other record's object and not
    /// this one's.
    fn require_no_duplicate(&self, evaluated: &EvaluatedNode, record: &Record) -> Result<()> {
        let (runner, binding) = (self.runner, &evaluated.binding);
        for other in self
            .duplicates
            .duplicates_of(&self.snapshot, record, binding)
        {
            let holder = self.snapshot.get(&other);
            if let Some(holder) = holder.filter(|it| {
                let (one, other) = (&it.resource.values, &record.resource.values);
                providers::same_object(&one.attributes, &other.attributes)
            }) && runner.ownership.is_owned_by(holder, binding)?
            {
                let address = evaluated.address().clone();
                return Err(RunError::HeldByOther {
                    address,
                    holder: other,
                });
            }
        }
        Ok(())
    }

    /// Fails if the instance at the owner's address has changed its configuration to that of an
    /// instance which is no longer declared. It is then that other instance under a new name, and
    /// not the owner.
    pub(super) fn require_same_instance(
        &self,
        record: &Record,
        binding: &ProviderBinding,
    ) -> Result<()> {
        let Resource { facts, values } = &record.resource;
        let former = &values.provider_config_digest;
        if former.is_empty() || *former == binding.digest {
            return Ok(());
        }
        let instance =
            (self.runner.evaluation.root().instance(&binding.key)).map(|it| it.address.clone());
        let Some(instance) =
            instance.filter(|at| ownership::recorded_owner(facts).as_ref() == Some(at))
        else {
            return Ok(());
        };
        let removed = self
            .removed_instances
            .get_or_init(|| self.find_removed_instances());
        match removed.get(&binding.digest).and_then(BTreeSet::first) {
            Some(other) => Err(RunError::InstanceReplaced {
                address: record.address.clone(),
                instance,
                other: other.clone(),
            }),
            None => Ok(()),
        }
    }

    fn find_removed_instances(&self) -> RemovedInstances {
        let root = self.runner.evaluation.root();
        let declared: BTreeSet<_> = root.instances().map(|it| &it.address).collect();
        let mut removed = RemovedInstances::new();
        for Resource { facts, values } in self.snapshot.records().map(|it| &it.resource) {
            if let Some(owner) =
                ownership::recorded_owner(facts).filter(|at| !declared.contains(at))
            {
                let owners = removed.entry(values.provider_config_digest.clone());
                owners.or_default().insert(owner);
            }
        }
        removed
    }

    pub(super) fn require_same_source(
        &self,
        evaluated: &EvaluatedNode,
        record: &Record,
    ) -> Result<()> {
        let (recorded, declared) = (
            evaluated_node::source_of(record)?,
            &evaluated.binding.package.source,
        );
        let root = self.runner.evaluation.root();
        let former = (root.instance(&evaluated.binding.key)).and_then(|i| i.from.as_ref());
        if recorded == *declared || former == Some(&recorded) {
            return Ok(());
        }
        Err(RunError::SourceChanged {
            address: evaluated.address().clone(),
            recorded: recorded.to_string(),
            declared: declared.to_string(),
        })
    }
}
