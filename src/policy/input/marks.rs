//! Puts unknowns and secrets back into values that were written as plain JSON.

use std::collections::BTreeMap;
use std::sync::Arc;

use pravo_cue::Data;
use pravo_cue::encoding::json::Selection;

use crate::model::{AttrPath, AttrStep};
use crate::policy::document::UNKNOWN;

/// The paths at which a tree of marks, such as `after_unknown`, is `true`.
pub fn marked_paths(marks: &Data) -> Vec<AttrPath> {
    paths_where(marks, &|mark| matches!(mark, Data::Bool(true)))
}

/// The paths of the scalars in a value that pass a test.
pub fn paths_where(value: &Data, test: &dyn Fn(&Data) -> bool) -> Vec<AttrPath> {
    fn collect(
        value: &Data,
        test: &dyn Fn(&Data) -> bool,
        at: &mut Vec<AttrStep>,
        found: &mut Vec<AttrPath>,
    ) {
        let mut inside = |step, value| {
            at.push(step);
            collect(value, test, at, found);
            at.pop();
        };
        match value {
            Data::List(elements) => (0..)
                .zip(&**elements)
                .for_each(|(i, e)| inside(AttrStep::Index(i), e)),
            Data::Struct(fields) => fields
                .iter()
                .for_each(|(k, v)| inside(AttrStep::Key(k.clone()), v)),
            scalar if test(scalar) => found.push(AttrPath(at.clone())),
            _ => {}
        }
    }
    let mut found = Vec::new();
    collect(value, test, &mut Vec::new(), &mut found);
    found
}

/// Inserts the unknowns that `marks` lists. OpenTofu leaves an unknown attribute out of `after`,
/// and writes an unknown element as null.
pub fn with_unknowns(value: Data, marks: &Data, wanted: &Selection) -> Data {
    match (value, marks) {
        (value, _) if !has_mark(marks) => value,
        (Data::List(elements), Data::List(marks)) => {
            let marked = |(index, wanted)| {
                let element = elements.get::<usize>(index).cloned().unwrap_or(Data::Null);
                with_unknowns(element, marks.get(index).unwrap_or(&Data::Null), wanted)
            };
            let indices = 0..elements.len().max(marks.len());
            (indices.zip(wanted.of_any().into_iter().cycle()).map(marked)).collect()
        }
        (Data::Struct(fields), Data::Struct(marks)) => {
            let mut fields: BTreeMap<_, _> = fields.iter().cloned().collect();
            for (key, marks) in marks.iter().filter(|(_, marks)| has_mark(marks)) {
                if let Some(wanted) = wanted.of(key) {
                    let old = fields.remove(key).unwrap_or(Data::Null);
                    fields.insert(key.clone(), with_unknowns(old, marks, wanted));
                }
            }
            fields.into_iter().collect()
        }
        (_, Data::Bool(_)) | (Data::Null, _) => UNKNOWN,
        (value, _) => value,
    }
}

fn has_mark(marks: &Data) -> bool {
    match marks {
        Data::List(elements) => elements.iter().any(has_mark),
        Data::Struct(fields) => fields.iter().any(|(_, marks)| has_mark(marks)),
        other => matches!(other, Data::Bool(true)),
    }
}

/// Marks the values at these paths as sensitive.
pub fn with_secrets(value: Data, paths: &[AttrPath]) -> Data {
    edit_at(value, paths, secret)
}

/// Marks a value as sensitive, unless it is null or unknown and so has nothing to hide.
pub fn secret(value: &Data) -> Data {
    match value {
        Data::Null | Data::Unknown(_) | Data::Sensitive(_) => value.clone(),
        _ => Data::Sensitive(Arc::new(value.clone())),
    }
}

pub fn edit_at(mut whole: Data, paths: &[AttrPath], edit: impl Fn(&Data) -> Data) -> Data {
    for path in paths {
        if let Some(value) = path.0.iter().try_fold(&mut whole, child_mut) {
            *value = edit(value);
        }
    }
    whole
}

fn child_mut<'a>(parent: &'a mut Data, step: &AttrStep) -> Option<&'a mut Data> {
    match (parent, step) {
        (Data::List(elements), AttrStep::Index(index)) => Arc::make_mut(elements).get_mut(*index),
        (Data::Struct(fields), AttrStep::Key(key)) => {
            let field = Arc::make_mut(fields)
                .iter_mut()
                .find(|(name, _)| name == key);
            field.map(|(_, value)| value)
        }
        _ => None,
    }
}

/// pravo writes `{"$unknown": true}`, and `{"$sensitive": true}` for a withheld value.
pub fn placeholder(key: &str) -> Option<Data> {
    match key {
        "$unknown" => Some(UNKNOWN),
        "$sensitive" => Some(Data::Sensitive(UNKNOWN.into())),
        _ => None,
    }
}
