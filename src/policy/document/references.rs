//! The keys `references` and `unknown`, each of which a rule is shown only if it names it.
//!
//! A version in force may hold a closed copy of `#Change` from before there was such a key. It would
//! refuse every change that refers to something, and `state verify` would no longer agree with it.

use std::sync::Arc;

use pravo_cue::Data;

use crate::model::References;
use crate::policy::rule::{List, Policy};

pub(in crate::policy) const REFERENCES: &str = "references";
pub(super) const UNKNOWN_NAMES: &str = "unknown";

/// The key of a change, unless it is empty.
pub(in crate::policy) fn references(references: &References) -> Option<(&'static str, Data)> {
    (!references.is_empty()).then(|| (REFERENCES, references.to_data()))
}

/// A whole document, as this rule is to see it.
pub(in crate::policy) fn shown_to(policy: &Policy, document: Data) -> Data {
    let is_hidden = |(key, _): &(Arc<str>, Data)| match &**key {
        REFERENCES => !policy.reads_references(),
        UNKNOWN_NAMES => !policy.reads_unknown(),
        _ => false,
    };
    let without = |entry: &Data| match entry.as_struct() {
        Some(keys) if keys.iter().any(is_hidden) => {
            keys.iter().filter(|it| !is_hidden(it)).cloned().collect()
        }
        _ => entry.clone(),
    };
    let keys = document.as_struct().unwrap_or_default().iter();
    let keys = keys.map(|(key, value)| match List::named(key).and(value.as_list()) {
        Some(entries) => (key.clone(), entries.iter().map(without).collect()),
        None => (key.clone(), value.clone()),
    });
    keys.collect()
}
