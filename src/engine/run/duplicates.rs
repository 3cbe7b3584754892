//! Finds records that may stand for the same object: they have the same type and the same
//! identifying values. Importing an object that is already managed makes such a pair, and so does a
//! create that overwrites an existing object.

use std::cell::RefCell;
use std::collections::HashMap;

use super::pool::ProviderBinding;
use crate::model::{Address, Mode, Schema, Value};
use crate::providers;
use crate::state::{Record, Snapshot};

/// Record addresses by type and then by [`identifying_values`]. A type is indexed on first use.
#[derive(Default)]
pub struct DuplicateIndex(RefCell<HashMap<String, HashMap<Value, Vec<Address>>>>);

impl DuplicateIndex {
    /// The addresses of the other records that may stand for the same object as `record`.
    pub fn duplicates_of(
        &self,
        snapshot: &Snapshot,
        record: &Record,
        binding: &ProviderBinding,
    ) -> Vec<Address> {
        let type_name = &record.resource.facts.type_name;
        let Ok(schema) = binding.schemas.get(Mode::Managed, type_name) else {
            return Vec::new();
        };
        let name_of =
            |it: &Record| identifying_values(&it.resource.values.attributes, &schema, binding);
        let mut types = self.0.borrow_mut();
        let index = types.entry(type_name.clone()).or_insert_with(|| {
            let mut index = HashMap::<_, Vec<_>>::new();
            for other in snapshot.records() {
                let facts = &other.resource.facts;
                if facts.mode == Mode::Managed && facts.type_name == *type_name {
                    let duplicates = index.entry(name_of(other)).or_default();
                    duplicates.push(other.address.clone());
                }
            }
            index
        });
        let all = index.get(&name_of(record)).into_iter().flatten();
        all.filter(|at| **at != record.address).cloned().collect()
    }
}

/// The values that distinguish an object from others of its type: its id and its required
/// attributes. If it lacks either, the whole object is used.
///
/// A provider with no settings has no server to keep ids unique (every `random_password` has the
/// same id), so its read-only attributes are included too.
pub fn identifying_values(object: &Value, schema: &Schema, binding: &ProviderBinding) -> Value {
    let attributes = || schema.block.attributes.iter();
    let id = object.get("id").filter(|id| !id.is_null());
    if id.is_none() || !attributes().any(|(_, it)| it.required) {
        return providers::without_empties(object);
    }
    let is_local = !binding.takes_settings();
    let naming = attributes().filter(|(_, it)| it.required || is_local && it.is_read_only());
    let values = naming.filter_map(|(name, _)| object.get(name)).chain(id);
    providers::without_empties(&Value::list(values.cloned()))
}
