//! The order of a set, which users see in every list that is made from one.
//!
//! Strings, numbers and bools are in their own order. Other elements are in the order of a text
//! that spells them out, so `{n = 10}` comes before `{n = 9}`. Unknowns follow, and null is last.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::sync::Arc;

use pravo_cue::number::Number;
use pravo_cue::stdlib::go;

use super::equality::equals;
use super::{Content, Elements, Value, notation};

/// The significant digits of a number in the text by which elements are ordered.
const DIGITS: usize = 10;

/// The key by which a set's elements are sorted.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum SortKey {
    Bool(bool),
    Number(Number),
    Text(Arc<str>),
    Unknown,
    Null,
}

/// Equal values have the same sort key, but values with the same key may differ.
fn sort_key(value: &Value) -> SortKey {
    match &value.content {
        Content::Null(_) => SortKey::Null,
        Content::Unknown { .. } => SortKey::Unknown,
        Content::Bool(value) => SortKey::Bool(*value),
        Content::Number(number) => SortKey::Number(number.clone()),
        Content::String(text) => SortKey::Text(text.clone()),
        _ => {
            let mut text = String::new();
            write_sort_text(value, &mut text);
            SortKey::Text(text.into())
        }
    }
}

/// The index of the first of each group of equal values, in set order.
pub fn distinct(values: &[Value]) -> Vec<usize> {
    let mut ranked: Vec<(SortKey, usize)> = values.iter().map(sort_key).zip(0..).collect();
    ranked.sort();
    let mut kept = Vec::with_capacity(values.len());
    for run in ranked.chunk_by(|a, b| a.0 == b.0) {
        let start = kept.len();
        let is_comparable = run.len() > 1 && values[run[0].1].is_wholly_known();
        for &(_, index) in run {
            let is_same = |&other: &usize| equals(&values[index], &values[other]) == Some(true);
            if !is_comparable || !kept[start..].iter().any(is_same) {
                kept.push(index);
            }
        }
    }
    kept
}

/// Sorts elements into set order, and drops duplicates.
pub(super) fn sorted_distinct(elements: Vec<Value>) -> Elements {
    let kept = distinct(&elements).into_iter();
    kept.map(|index| elements[index].clone()).collect()
}

/// Writes the text by which a collection is sorted within a set.
fn write_sort_text(value: &Value, out: &mut String) {
    let (open, close) = match &value.content {
        Content::Null(_) => return out.push('~'),
        Content::Unknown { .. } => return out.push('?'),
        Content::Bool(value) => return out.push(if *value { 'T' } else { 'F' }),
        _ if let Some(real) = value.as_real() => {
            return out.push_str(&notation::general(&real, Some(DIGITS)));
        }
        Content::String(text) => return out.push_str(&go::quote(text, go::is_print)),
        Content::List(..) | Content::Set(..) => ('[', ']'),
        Content::Tuple(_) | Content::Object(_) => ('<', '>'),
        _ => ('{', '}'),
    };
    let mut keys = match &value.content {
        Content::Map(_, entries) => Some(entries.keys()),
        _ => None,
    };
    out.push(open);
    for child in value.children() {
        if let Some(key) = keys.as_mut().and_then(Iterator::next) {
            let _ = write!(out, "{}:", go::quote(key, go::is_print));
        }
        write_sort_text(child, out);
        out.push(';');
    }
    out.push(close);
}

/// Values that can be searched without comparing with each.
pub struct Index<'a>(BTreeMap<SortKey, Vec<&'a Value>>);

impl<'a> Index<'a> {
    pub fn of(values: &'a [Value]) -> Index<'a> {
        let mut by_rank: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for value in values {
            by_rank.entry(sort_key(value)).or_default().push(value);
        }
        Index(by_rank)
    }

    pub fn contains(&self, value: &Value) -> bool {
        let mut alike = self.0.get(&sort_key(value)).into_iter().flatten();
        alike.any(|other| equals(value, other) == Some(true))
    }
}
