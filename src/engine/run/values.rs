//! Helpers that compare and format values without a provider.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use crate::model::{AttrPath, Value, common_ends, is_sensitive};
use crate::providers;

/// Whether two lists of paths hide the same parts of `value`.
pub(super) fn hide_same_parts(value: &Value, ours: &[AttrPath], theirs: &[AttrPath]) -> bool {
    let covered = |these: &[AttrPath], by: &[AttrPath]| {
        (these.iter()).all(|path| !value.holds(path) || is_sensitive(path, by))
    };
    ours == theirs || covered(ours, theirs) && covered(theirs, ours)
}

/// Whether `actual` agrees with `planned` everywhere that `planned` is known.
pub(super) fn matches_plan(actual: &Value, planned: &Value) -> bool {
    match planned {
        Value::Unknown => true,
        Value::List(_) | Value::Map(_) if !planned.is_known() => {
            actual.children().count() == planned.children().count()
                && planned.children().all(|(step, planned)| {
                    (actual.step(&step)).is_some_and(|actual| matches_plan(actual, planned))
                })
        }
        known => actual == known,
    }
}

/// Every string in a value, at any depth.
pub(super) fn strings(value: &Value) -> Vec<&str> {
    let below = value.children().flat_map(|(_, child)| strings(child));
    value.as_str().into_iter().chain(below).collect()
}

/// The top-level attributes in which two objects differ.
pub fn changed_attributes(before: &Value, after: &Value) -> Vec<Arc<str>> {
    let sides = [before, after].into_iter().filter_map(Value::as_map);
    let names: BTreeSet<_> = sides.flat_map(|entries| entries.keys()).collect();
    let differs = |name: &&Arc<str>| {
        let [old, new] = [before, after].map(|side| side.get(name).unwrap_or(&Value::Null));
        !providers::same_object(old, new)
    };
    names.into_iter().filter(differs).cloned().collect()
}

/// Shortens two texts to where they differ, keeping some context from their common start and end.
pub(super) fn where_they_differ(old: &str, new: &str) -> [String; 2] {
    const CONTEXT: usize = 200;
    let (start, end) = common_ends(old.as_bytes(), new.as_bytes());
    [old, new].map(|text| {
        let from = text.floor_char_boundary(start.saturating_sub(CONTEXT));
        let to = text.ceil_char_boundary(text.len() - end.saturating_sub(CONTEXT));
        let gap = |is_cut| if is_cut { "…" } else { "" };
        [gap(from > 0), &text[from..to], gap(to < text.len())].concat()
    })
}

/// A length of time in its largest whole unit, written as a refresh age is: `3h`.
pub fn rough_duration(time: Duration) -> String {
    let seconds = time.as_secs();
    let mut units = [(86_400, 'd'), (3_600, 'h'), (60, 'm')].into_iter();
    let (size, unit) = units.find(|&(size, _)| seconds >= size).unwrap_or((1, 's'));
    format!("{}{unit}", seconds / size)
}
