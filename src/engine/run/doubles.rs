//! Records that may stand for one object: they have one type, and agree on all that names it. An
//! import of a managed object makes such a pair, as does a create that overwrites.

use std::cell::RefCell;
use std::collections::HashMap;

use super::pool::Binding;
use crate::model::{Address, Mode, Schema, Value};
use crate::providers;
use crate::state::{Record, Snapshot};

/// The records of a type are indexed by their names when it is first asked about.
#[derive(Default)]
pub struct Doubles(RefCell<HashMap<String, HashMap<Value, Vec<Address>>>>);

impl Doubles {
    pub fn of(&self, snapshot: &Snapshot, record: &Record, binding: &Binding) -> Vec<Address> {
        let type_name = &record.resource.facts.type_name;
        let Ok(schema) = binding.schemas.get(Mode::Managed, type_name) else {
            return Vec::new();
        };
        let name_of = |it: &Record| name(&it.resource.values.attributes, &schema, binding);
        let mut types = self.0.borrow_mut();
        let index = types.entry(type_name.clone()).or_insert_with(|| {
            let mut index = HashMap::<_, Vec<_>>::new();
            for other in snapshot.records() {
                let facts = &other.resource.facts;
                if facts.mode == Mode::Managed && facts.type_name == *type_name {
                    let doubles = index.entry(name_of(other)).or_default();
                    doubles.push(other.address.clone());
                }
            }
            index
        });
        let all = index.get(&name_of(record)).into_iter().flatten();
        all.filter(|at| **at != record.address).cloned().collect()
    }
}

/// What tells an object from the others of its type: its id and all that the type requires, or
/// failing those, all of it. A provider with no settings has no server to keep ids apart (every
/// `random_password` has the same), so what it computes counts too.
pub fn name(object: &Value, schema: &Schema, binding: &Binding) -> Value {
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
