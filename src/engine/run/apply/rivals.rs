//! Telling whether a doomed object is one that another record stands for.
//!
//! Many providers create by overwriting, and any object can be imported twice. The order keeps an
//! old record and a new one apart where it can. Where it cannot, the provider is asked.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::Applier;
use crate::engine::run::pool::Binding;
use crate::engine::run::{Result, RunError, doubles};
use crate::model::{Action, Address, Mode, Value};
use crate::providers::{self, Object};
use crate::state::{Mark, Record, Refresh, Resource};

impl Applier<'_> {
    /// The records that are to stay, and whose object may be this one.
    pub(super) fn rivals(
        &self,
        record: &Record,
        namesakes: &[&Address],
        binding: &Binding,
    ) -> Vec<Arc<Record>> {
        let snapshot = self.runner.state.snapshot();
        let doubles = self.doubles.of(&snapshot, record, binding);
        let stays = |at: &&Address| {
            self.pending
                .get(at)
                .is_none_or(|it| matches!(it.action, Action::Update | Action::Forget))
                && snapshot.resource(at).is_some_and(|it| !it.facts.deposed)
        };
        let finished = self.finished.borrow();
        let is_made = |at: &&Address| finished.contains(at) || !self.pending.contains_key(at);
        let made = self.made.borrow();
        let with_its_id = identifier(&record.resource).and_then(|id| made.get(&id));
        // The owner of an object that was deposed long ago may be on its way out too.
        let owner = record.deposed_from();
        let owner = owner
            .as_ref()
            .filter(|at| is_made(at) || !self.pending[at].destroys());
        let all = namesakes
            .iter()
            .copied()
            .filter(is_made)
            .chain(owner)
            .chain(with_its_id)
            .chain(doubles.iter().filter(stays));
        let all: BTreeSet<_> = all.collect();
        all.into_iter()
            .filter_map(|at| snapshot.get(at))
            .cloned()
            .collect()
    }

    /// Whether the object of `old`, as it was just `found`, is the one that `rival` records.
    pub(super) fn is_held_by(
        &self,
        rival: &Record,
        (old, found): (&Resource, &Object),
        binding: &Binding,
    ) -> Result<bool> {
        let Resource { facts, values } = &rival.resource;
        if facts.type_name != old.facts.type_name
            || values.provider_config_digest != binding.digest
            || !self.runner.is_made_by(rival, binding)?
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
        let name = |object| doubles::name(object, &schema, binding);
        if name(&found.value) != name(&values.attributes) {
            return Ok(false);
        }
        // An id may be unique only within an optional namespace or region. So the two must have the
        // same strings, or the old object must have taken on what the new one was given.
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

    /// Fails if a destroy took a rival's object with it after all, and has the next plan look.
    pub(super) async fn require_spared(&self, rivals: &[Arc<Record>], by: &Address) -> Result<()> {
        // One that has never been seen may just not be visible yet.
        for rival in rivals
            .iter()
            .filter(|it| it.resource.facts.read_at.is_some())
        {
            let (address, mut resource) = (&rival.address, rival.resource.clone());
            let Ok(binding) = self.runner.destroyer_of(rival) else {
                continue;
            };
            if binding.is_known()
                && let Ok(None) = self.runner.look_again(address, &resource, &binding).await
            {
                resource.facts.mark = Some(Mark::Gone);
                let marked = (address.clone(), Refresh::new(rival, resource, false));
                self.transaction.refresh(vec![marked]).await?;
                let (old, new) = (by.clone(), address.clone());
                return Err(RunError::TakenAlong { old, new });
            }
        }
        Ok(())
    }
}

/// A record's type and id.
pub fn identifier(resource: &Resource) -> Option<(String, Value)> {
    let id = resource
        .values
        .attributes
        .get("id")
        .filter(|id| !id.is_null())?;
    Some((resource.facts.type_name.clone(), id.clone()))
}
