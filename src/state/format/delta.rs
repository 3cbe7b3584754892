//! Computes and applies deltas between values, so that unchanged parts are not written again.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::model::{AttrPath, AttrStep, Value, common_ends};

/// A string of fewer bytes is replaced whole instead of being spliced.
const MIN_SPLICED_BYTES: usize = 1024;
/// How many bytes must match for the old and the new text to count as aligned again.
const ANCHOR_BYTES: usize = 64;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Edit {
    Set {
        path: AttrPath,
        value: Value,
    },
    /// Removes a key of a map.
    Remove {
        path: AttrPath,
    },
    /// Rebuilds a string or a list by applying `pieces` in order, from its start to its end.
    Splice {
        path: AttrPath,
        pieces: Vec<SplicePiece>,
    },
}

/// One part of a splice. Counts are of a list's items or a string's code points.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum SplicePiece {
    Keep(usize),
    Drop(usize),
    Insert(Value),
}

/// The edits that turn `old` into `new`.
pub fn diff(old: &Value, new: &Value) -> Vec<Edit> {
    let mut edits = Vec::new();
    diff_at(AttrPath::default(), old, new, &mut edits);
    edits
}

fn diff_at(path: AttrPath, old: &Value, new: &Value, edits: &mut Vec<Edit>) {
    match (old, new) {
        _ if old == new => {}
        (Value::Map(_), Value::Map(_)) => diff_children(&path, old, new, edits),
        (Value::List(a), Value::List(b)) if a.len() == b.len() => {
            diff_children(&path, old, new, edits);
        }
        (Value::List(old), Value::List(new)) => {
            let (start, end) = common_ends(old, new);
            let pieces = vec![
                SplicePiece::Keep(start),
                SplicePiece::Drop(old.len() - start - end),
                SplicePiece::Insert(Value::List(new[start..new.len() - end].into())),
                SplicePiece::Keep(end),
            ];
            edits.push(Edit::Splice { path, pieces });
        }
        (Value::String(old), Value::String(new)) if new.len() >= MIN_SPLICED_BYTES => {
            let mut pieces = Vec::new();
            diff_text(old, new, &mut pieces);
            edits.push(Edit::Splice { path, pieces });
        }
        _ => edits.push(Edit::Set {
            path,
            value: new.clone(),
        }),
    }
}

fn diff_children(path: &AttrPath, old: &Value, new: &Value, edits: &mut Vec<Edit>) {
    for (step, _) in old.children().filter(|(step, _)| new.step(step).is_none()) {
        let path = path.child(step);
        edits.push(Edit::Remove { path });
    }
    for (step, value) in new.children() {
        match old.step(&step) {
            Some(earlier) if earlier == value => {}
            Some(earlier) => diff_at(path.child(step), earlier, value, edits),
            None => edits.push(Edit::Set {
                path: path.child(step),
                value: value.clone(),
            }),
        }
    }
}

/// Keeps the common prefix and suffix, then splits the rest at an anchor that both texts contain
/// and recurses. The result is not minimal, but computing it does not take quadratic time.
fn diff_text(old: &str, new: &str, pieces: &mut Vec<SplicePiece>) {
    let (start, end) = common_ends(old.as_bytes(), new.as_bytes());
    let (new, suffix) = new.split_at(new.ceil_char_boundary(new.len() - end));
    let (prefix, new) = new.split_at(new.floor_char_boundary(start));
    let old = &old[prefix.len()..old.len() - suffix.len()];

    let count = |text: &str| Some(text.chars().count()).filter(|&count| count > 0);
    pieces.extend(count(prefix).map(SplicePiece::Keep));
    if let Some((in_old, in_new)) = find_anchor(old, new) {
        diff_text(&old[..in_old], &new[..in_new], pieces);
        diff_text(&old[in_old..], &new[in_new..], pieces);
    } else {
        pieces.extend(count(old).map(SplicePiece::Drop));
        pieces.push(SplicePiece::Insert(new.into()));
    }
    pieces.extend(count(suffix).map(SplicePiece::Keep));
}

/// Finds a stretch near the middle of `new` that `old` also contains, and returns its offsets in
/// `old` and in `new`. Several stretches are tried, since any one of them may have been changed.
fn find_anchor(old: &str, new: &str) -> Option<(usize, usize)> {
    if new.len() < MIN_SPLICED_BYTES {
        return None;
    }
    [4, 3, 5, 2, 6].into_iter().find_map(|eighths| {
        let at = new.floor_char_boundary(new.len() / 8 * eighths);
        let anchor = &new[at..new.floor_char_boundary(at + ANCHOR_BYTES)];
        // In a text that repeats itself, the first match may be far from the right one.
        let near = old.floor_char_boundary(at.saturating_sub(old.len().abs_diff(new.len())));
        let found = old[near..].find(anchor).map(|offset| near + offset);
        Some((found.or_else(|| old.find(anchor))?, at))
    })
}

/// Applies `edits` to `value`. `None` if they do not fit it.
pub fn patch(mut value: Value, edits: Vec<Edit>) -> Option<Value> {
    for edit in edits {
        match edit {
            Edit::Set { path, value: new } => match value.at_mut(&path) {
                Some(old) => *old = new,
                None => set_key(&mut value, path, Some(new))?,
            },
            Edit::Remove { path } => set_key(&mut value, path, None)?,
            Edit::Splice { path, pieces } => {
                let old = value.at_mut(&path)?;
                *old = match &*old {
                    Value::String(text) => splice_text(text, &pieces)?.as_str().into(),
                    other => Value::list(splice_list(other.as_list()?, &pieces)?),
                };
            }
        }
    }
    Some(value)
}

/// Inserts the map key at `path`, or removes it if `new` is `None`.
fn set_key(root: &mut Value, mut path: AttrPath, new: Option<Value>) -> Option<()> {
    let (AttrStep::Key(key), Value::Map(entries)) = (path.0.pop()?, root.at_mut(&path)?) else {
        return None;
    };
    match new {
        Some(new) => Arc::make_mut(entries).insert(key, new),
        None => Arc::make_mut(entries).remove(&key),
    };
    Some(())
}

fn splice_text(mut rest: &str, pieces: &[SplicePiece]) -> Option<String> {
    let mut take = |count: usize| {
        let mut chars = rest.chars();
        if let Some(last) = count.checked_sub(1) {
            chars.nth(last)?;
        }
        let taken;
        (taken, rest) = rest.split_at(rest.len() - chars.as_str().len());
        Some(taken)
    };
    let parts = pieces.iter().map(|piece| match piece {
        SplicePiece::Keep(count) => take(*count),
        SplicePiece::Drop(count) => take(*count).and(Some("")),
        SplicePiece::Insert(text) => text.as_str(),
    });
    parts.collect()
}

fn splice_list(mut rest: &[Value], pieces: &[SplicePiece]) -> Option<Vec<Value>> {
    let parts = pieces.iter().map(|piece| match piece {
        SplicePiece::Keep(count) => rest.split_off(..*count),
        SplicePiece::Drop(count) => rest.split_off(..*count).and(Some(&[][..])),
        SplicePiece::Insert(items) => items.as_list(),
    });
    Some(parts.collect::<Option<Vec<_>>>()?.concat())
}
