//! Recognises copies of sensitive maps. A provider copies a map whole, as from `tags` to
//! `tags_all`, and its keys are as secret as its values.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use crate::model::{AttrPath, AttrStep, Value};

/// Sensitive maps, by their first entries.
#[derive(Default)]
pub struct SecretMaps(HashMap<(Arc<str>, Value), HashSet<Value>>);

impl SecretMaps {
    /// Adds the maps that are at these paths.
    pub fn add(&mut self, value: &Value, sensitive: &[AttrPath]) {
        for secret in sensitive.iter().filter_map(|path| value.at(path)) {
            if let Some((key, first)) = secret.as_map().and_then(|map| map.first_key_value()) {
                let maps = self.0.entry((key.clone(), first.clone())).or_default();
                maps.insert(secret.clone());
            }
        }
    }

    /// Shortens the path of a copied secret to that of the outermost copied map around it.
    pub fn widen_to_copy(&self, path: &mut AttrPath, versions: &[&Value]) {
        let holds_copy = |&length: &usize| {
            let outer = AttrPath(path.0[..length].to_vec());
            (versions.iter().filter_map(|it| it.at(&outer))).any(|it| self.is_copy(it))
        };
        let mut lengths = (1..path.0.len()).filter(|_| !self.0.is_empty());
        if let Some(length) = lengths.find(holds_copy) {
            path.0.truncate(length);
        }
    }

    /// Whether a value has every entry of a sensitive map.
    fn is_copy(&self, value: &Value) -> bool {
        let entries = value.as_map().into_iter().flatten();
        let maps = entries.filter_map(|(key, entry)| self.0.get(&(key.clone(), entry.clone())));
        let has = |(key, secret): (&Arc<str>, &Value)| value.get(key) == Some(secret);
        (maps.flatten()).any(|map| map.as_map().into_iter().flatten().all(has))
    }
}

/// The path of a type that may name the keys of the secret at `path`. An imported record holds each
/// dynamic value as `{type, value}` until a provider has seen it.
pub fn type_naming(path: &AttrPath, versions: &[&Value]) -> Option<AttrPath> {
    let value = AttrStep::from("value");
    let depths = (1..path.0.len()).filter(|&depth| path.0[depth] == value);
    let mut types = depths.map(|depth| AttrPath(path.0[..depth].to_vec()).child("type"));
    types.find(|ty| {
        versions.iter().any(|version| {
            let has_members = version
                .at(path)
                .is_some_and(|it| it.children().next().is_some());
            has_members && matches!(version.at(ty), Some(Value::List(_)))
        })
    })
}
