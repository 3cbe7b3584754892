//! Telling whether a doomed object is one that the apply has just made.
//!
//! Many providers create by overwriting, so an old record and a new one can stand for one object.
//! The order keeps them apart where it can. Where the new one came first, the provider is asked.

use std::sync::Arc;

use super::Applier;
use crate::engine::run::Result;
use crate::engine::run::pool::Binding;
use crate::model::{Address, Mode, Value};
use crate::providers::{self, Object};
use crate::state::{Record, Resource};

impl Applier<'_> {
    /// The records of objects that were created after this one was doomed, and may be this one.
    pub(super) fn rivals(
        &self,
        record: &Record,
        owner: Option<&Address>,
        namesakes: &[&Address],
    ) -> Vec<Arc<Record>> {
        let finished = self.finished.borrow();
        let is_made = |at: &&Address| finished.contains(at) || !self.pending.contains_key(at);
        let made = self.made.borrow();
        let with_its_id = identifier(&record.resource).and_then(|id| made.get(&id));
        // The owner of an object that was deposed long ago may be on its way out too.
        let owner = owner.filter(|at| is_made(at) || !self.pending[at].destroys());
        let all = namesakes
            .iter()
            .copied()
            .filter(is_made)
            .chain(owner)
            .chain(with_its_id);
        all.filter_map(|address| self.record_at(address)).collect()
    }

    /// Whether an object that was just read is the one that `rival` records: the same provider
    /// gives both one id, and all that its type requires is equal.
    pub(super) fn is_held_by(
        &self,
        rival: &Record,
        (found, type_name): (&Object, &str),
        binding: &Binding,
    ) -> Result<bool> {
        let Resource { facts, values } = &rival.resource;
        if facts.type_name != type_name
            || values.provider_config_digest != binding.digest
            || !self.runner.is_made_by(rival, binding)?
            || found.value.get("id") != values.attributes.get("id")
        {
            return Ok(false);
        }
        let schema = binding.schemas.get(Mode::Managed, type_name)?;
        let required = schema.block.attributes.iter().filter(|(_, it)| it.required);
        let mut required = required.map(|(name, _)| name).peekable();
        Ok(match required.peek().and(found.value.get("id")) {
            Some(_) => required.all(|name| found.value.get(name) == values.attributes.get(name)),
            None => providers::same_object(&found.value, &values.attributes),
        })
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
