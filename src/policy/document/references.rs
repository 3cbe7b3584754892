//! Hides the keys `references` and `unknown` from rules that do not name them.
//!
//! A signed version of a policy may hold a closed copy of `#Change` that lacks these keys. If it
//! saw them, it would refuse every change that has a reference, and `state verify` would no longer
//! reach the verdict that was recorded.

use std::sync::Arc;

use pravo_cue::Data;

use crate::model::References;
use crate::policy::rule::{EntryList, Policy};

pub(in crate::policy) const REFERENCES: &str = "references";
pub(super) const UNKNOWN_NAMES: &str = "unknown";

/// The `references` key of a change, or `None` if there are none.
pub(in crate::policy) fn references(references: &References) -> Option<(&'static str, Data)> {
    (!references.is_empty()).then(|| (REFERENCES, references.to_data()))
}

/// Removes from every entry of the document the optional keys that this rule does not name.
pub(in crate::policy) fn visible_to(policy: &Policy, document: Data) -> Data {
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
    let keys = keys.map(
        |(key, value)| match EntryList::named(key).and(value.as_list()) {
            Some(entries) => (key.clone(), entries.iter().map(without).collect()),
            None => (key.clone(), value.clone()),
        },
    );
    keys.collect()
}
