//! The key `references`, which a rule is shown only if it names it.
//!
//! A version in force may hold a closed copy of `#Change` from before there was such a key. It would
//! refuse every change that refers to something, and `state verify` would no longer agree with it.

use pravo_cue::Data;

use crate::model::References;
use crate::policy::rule::{List, Policy};

pub(in crate::policy) const REFERENCES: &str = "references";

/// The key of a change, unless it is empty.
pub(in crate::policy) fn references(references: &References) -> Option<(&'static str, Data)> {
    (!references.is_empty()).then(|| (REFERENCES, references.to_data()))
}

/// A whole document, as this rule is to see it.
pub(in crate::policy) fn shown_to(policy: &Policy, document: Data) -> Data {
    if policy.reads_references() {
        return document;
    }
    let without = |entry: &Data| match entry.get(REFERENCES).and(entry.as_struct()) {
        Some(keys) => (keys.iter().filter(|(key, _)| &**key != REFERENCES).cloned()).collect(),
        None => entry.clone(),
    };
    let keys = document.as_struct().unwrap_or_default().iter();
    let keys = keys.map(|(key, value)| match List::named(key).and(value.as_list()) {
        Some(entries) => (key.clone(), entries.iter().map(without).collect()),
        None => (key.clone(), value.clone()),
    });
    keys.collect()
}
