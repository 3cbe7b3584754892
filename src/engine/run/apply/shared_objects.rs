//! Keeps a destroy from removing an object that another record also stands for.
//!
//! Many providers create by overwriting, and any object can be imported twice. Where it can, the
//! order destroys the old object before creating the new one. Where it cannot, the object is read
//! and compared with the *survivors*: the records that stay and may stand for it too.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::Applier;
use crate::engine::run::pool::ProviderBinding;
use crate::engine::run::{Result, RunError, duplicates};
use crate::model::{Action, Address, Mode, Value};
use crate::providers::{self, Object};
use crate::state::{Record, Refresh, RefreshMark, Resource};

impl Applier<'_> {
    /// The records that stay and may stand for the same object as `record`.
    pub(super) fn survivors(
        &self,
        record: &Record,
        name_collisions: &[&Address],
        binding: &ProviderBinding,
    ) -> Vec<Arc<Record>> {
        let snapshot = self.runner.state.snapshot();
        let duplicates = self.duplicates.duplicates_of(&snapshot, record, binding);
        let stays = |at: &&Address| {
            self.pending
                .get(at)
                .is_none_or(|it| matches!(it.action, Action::Update | Action::Forget))
                && snapshot.resource(at).is_some_and(|it| !it.facts.deposed)
        };
        let finished = self.finished.borrow();
        let is_made = |at: &&Address| finished.contains(at) || !self.pending.contains_key(at);
        let made = self.created.borrow();
        let with_its_id = type_and_id(&record.resource).and_then(|id| made.get(&id));
        // A deposed object may be left from an earlier apply, and its replacement may now be due
        // for destruction too. That replacement is then not a survivor.
        let owner = record.deposed_from();
        let owner = owner
            .as_ref()
            .filter(|at| is_made(at) || !self.pending[at].destroys());
        let all = name_collisions
            .iter()
            .copied()
            .filter(is_made)
            .chain(owner)
            .chain(with_its_id)
            .chain(duplicates.iter().filter(stays));
        let all: BTreeSet<_> = all.collect();
        all.into_iter()
            .filter_map(|at| snapshot.get(at))
            .cloned()
            .collect()
    }

    /// Whether `survivor` records the same real object as `old`, which was just read as `found`.
    pub(super) fn is_same_object(
        &self,
        survivor: &Record,
        (old, found): (&Resource, &Object),
        binding: &ProviderBinding,
    ) -> Result<bool> {
        let Resource { facts, values } = &survivor.resource;
        if facts.type_name != old.facts.type_name
            || values.provider_config_digest != binding.digest
            || !self.runner.ownership.is_owned_by(survivor, binding)?
            || found.value.get("id") != values.attributes.get("id")
        {
            return Ok(false);
        }
        if let Some((one, other)) = found.identity.as_ref().zip(values.identity.as_ref()) {
            return Ok(one == other);
        }
        let agree = |object: &Value, name: &str| {
            let pair = object.get(name).zip(values.attributes.get(name));
            pair.is_none_or(|(one, other)| providers::same_object(one, other))
        };
        let schema = binding.schemas.get(Mode::Managed, &facts.type_name)?;
        let name = |object| duplicates::identifying_values(object, &schema, binding);
        if name(&found.value) != name(&values.attributes) {
            return Ok(false);
        }
        // An id may be unique only within an optional attribute, such as a namespace or a region.
        // So the two are one object only if their optional strings agree, or if one of the old
        // object's has changed to the survivor's value, which shows that the create overwrote it.
        let sides = [&found.value, &values.attributes];
        let is_text = |name: &str| {
            sides
                .iter()
                .any(|it| it.get(name).and_then(Value::as_str).is_some())
        };
        let optional: Vec<_> = (schema.block.attributes.iter())
            .filter_map(|(name, it)| (it.optional && is_text(name)).then_some(name))
            .collect();
        let was_overwritten =
            |name: &str| agree(&found.value, name) && !agree(&old.values.attributes, name);
        Ok(!binding.takes_settings()
            || optional.iter().all(|name| agree(&found.value, name))
            || optional.iter().any(|name| was_overwritten(name)))
    }

    /// Fails if the destroy at `by` also removed a survivor's object, and marks that record as
    /// gone.
    pub(super) async fn require_survivors_exist(
        &self,
        survivors: &[Arc<Record>],
        by: &Address,
    ) -> Result<()> {
        // Skip an object that has never been read back: it may just not be visible yet.
        for survivor in survivors
            .iter()
            .filter(|it| it.resource.facts.read_at.is_some())
        {
            let (address, mut resource) = (&survivor.address, survivor.resource.clone());
            let Ok(binding) = self.runner.ownership.owner_binding(survivor) else {
                continue;
            };
            if binding.is_known()
                && let Ok(None) = self.runner.objects.read(address, &resource, &binding).await
            {
                resource.facts.mark = Some(RefreshMark::Gone);
                let marked = (address.clone(), Refresh::new(survivor, resource, false));
                self.transaction.refresh(vec![marked]).await?;
                let (old, new) = (by.clone(), address.clone());
                return Err(RunError::DestroyedWithOldObject { old, new });
            }
        }
        Ok(())
    }
}

/// A record's type and id.
pub fn type_and_id(resource: &Resource) -> Option<(String, Value)> {
    let id = resource
        .values
        .attributes
        .get("id")
        .filter(|id| !id.is_null())?;
    Some((resource.facts.type_name.clone(), id.clone()))
}
