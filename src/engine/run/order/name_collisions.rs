//! Guesses which new objects may take the name of an object that the plan destroys.
//!
//! A resource that is renamed without `$from`, or two that swap places in a list, create what
//! another change destroys. No provider reports this, but the two objects share a string value.

use std::collections::{BTreeSet, HashMap};

use crate::engine::run::values;
use crate::model::plan::Change;
use crate::model::{Address, Value};

/// A string that is shared by more destroyed objects than this is taken to be a setting, such as a
/// region, and not a name.
const MAX_HOLDERS_OF_A_NAME: usize = 8;

/// Pairs of a destroyed and a created object that have the same string in the same attribute.
pub fn find_collisions<'a>(changes: &[&'a Change]) -> BTreeSet<(&'a Address, &'a Address)> {
    let mut holders = HashMap::<_, BTreeSet<_>>::new();
    for change in changes.iter().filter(|change| change.destroys()) {
        for name in strings(change.before.as_ref()) {
            holders.entry(name).or_default().insert(&change.addr);
        }
    }
    holders.retain(|_, addresses| addresses.len() <= MAX_HOLDERS_OF_A_NAME);
    let mut pairs = BTreeSet::new();
    for change in changes.iter().filter(|change| change.creates()) {
        let destroyed = strings(change.after.as_ref()).filter_map(|name| holders.get(&name));
        let others = destroyed.flatten().filter(|&&old| *old != change.addr);
        pairs.extend(others.map(|&old| (old, &change.addr)));
    }
    pairs
}

/// The strings of an object and of its blocks, each with the name of its top-level attribute.
fn strings(object: Option<&Value>) -> impl Iterator<Item = (&str, &str)> {
    let attributes = object.and_then(Value::as_map).into_iter().flatten();
    attributes.flat_map(|(name, value)| {
        let found = values::strings(value).into_iter();
        (found.filter(|text| !text.is_empty())).map(move |text| (&**name, text))
    })
}
