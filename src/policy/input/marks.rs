//! Puts unknowns and secrets back into values that were written as plain JSON.

use std::sync::Arc;

use pravo_cue::screen::{Fact, Store};
use pravo_cue::{Data, Kind};

use crate::model::{AttrPath, Step};
use crate::policy::document::{Facts, UNKNOWN};

/// The paths at which a tree of marks, such as `after_unknown`, is `true`.
pub fn marked_paths(marks: &Data) -> Vec<AttrPath> {
    fn collect(marks: &Data, at: &mut Vec<Step>, found: &mut Vec<AttrPath>) {
        let mut inside = |step, marks| {
            at.push(step);
            collect(marks, at, found);
            at.pop();
        };
        match marks {
            Data::List(elements) => (0..)
                .zip(&**elements)
                .for_each(|(i, e)| inside(Step::Index(i), e)),
            Data::Struct(fields) => fields
                .iter()
                .for_each(|(k, v)| inside(Step::Key(k.clone()), v)),
            Data::Bool(true) => found.push(AttrPath(at.clone())),
            _ => {}
        }
    }
    let mut found = Vec::new();
    collect(marks, &mut Vec::new(), &mut found);
    found
}

/// OpenTofu leaves an unknown attribute out of `after`, and makes an unknown element null.
pub fn with_unknowns(value: Data, marks: &Data) -> Data {
    match (value, marks) {
        (_, Data::Bool(true)) => UNKNOWN,
        (Data::List(elements), Data::List(marks)) => {
            let marked = (0..elements.len().max(marks.len())).map(|index| {
                let element = elements.get(index).cloned().unwrap_or(Data::Null);
                with_unknowns(element, marks.get(index).unwrap_or(&Data::Null))
            });
            marked.collect()
        }
        (Data::Struct(fields), Data::Struct(marks)) if !marks.is_empty() => {
            let mut fields: std::collections::BTreeMap<_, _> = fields.iter().cloned().collect();
            for (key, marks) in marks.iter() {
                match fields.remove(key) {
                    None if marked_paths(marks).is_empty() => {}
                    old => {
                        let new = with_unknowns(old.unwrap_or(Data::Null), marks);
                        fields.insert(key.clone(), new);
                    }
                }
            }
            fields.into_iter().collect()
        }
        (Data::Null, marks) if !marked_paths(marks).is_empty() => UNKNOWN,
        (value, _) => value,
    }
}

/// Whether a tree of marks is `true` anywhere.
pub fn has_mark(marks: Fact) -> bool {
    match marks {
        Fact::List(elements) => elements.iter().any(|marks| has_mark(*marks)),
        Fact::Struct(fields) => fields.iter().any(|(_, marks)| has_mark(*marks)),
        other => matches!(other, Fact::Bool(true)),
    }
}

/// [`with_unknowns`], for the screen.
pub fn lend_with_unknowns<'a>(value: Fact<'a>, marks: Fact<'a>, store: &'a Store) -> Fact<'a> {
    let inner = |value: Option<Fact<'a>>, marks| {
        lend_with_unknowns(value.unwrap_or(Fact::Null), marks, store)
    };
    match (value, marks) {
        (_, Fact::Bool(true)) => Fact::Unknown(Kind::ANY),
        (Fact::List(elements), Fact::List(marks)) => {
            let marked = (0..elements.len().max(marks.len())).map(|index| {
                let marks = marks.get(index).copied().unwrap_or(Fact::Null);
                inner(elements.get(index).copied(), marks)
            });
            Fact::List(store.collect(marked))
        }
        (Fact::Struct(fields), Fact::Struct(marks @ [_, ..])) => {
            let mut all = Facts::from_slice(fields);
            all.sort_unstable_by_key(|(key, _)| *key);
            for &(key, marks) in marks {
                match all[..fields.len()].binary_search_by_key(&key, |(key, _)| *key) {
                    Ok(at) => all[at].1 = inner(Some(all[at].1), marks),
                    Err(_) if has_mark(marks) => all.push((key, inner(None, marks))),
                    Err(_) => {}
                }
            }
            all.sort_by_key(|(key, _)| *key);
            Fact::Struct(store.slice(&all))
        }
        (Fact::Null, marks) if has_mark(marks) => Fact::Unknown(Kind::ANY),
        (value, _) => value,
    }
}

/// Marks the values at these paths as sensitive. A null or an unknown has nothing to hide.
pub fn with_secrets(mut value: Data, paths: &[AttrPath]) -> Data {
    for path in paths {
        if let Some(secret) = path.0.iter().try_fold(&mut value, child_mut)
            && !matches!(secret, Data::Null | Data::Unknown(_) | Data::Sensitive(_))
        {
            *secret = Data::Sensitive(Arc::new(secret.clone()));
        }
    }
    value
}

fn child_mut<'a>(parent: &'a mut Data, step: &Step) -> Option<&'a mut Data> {
    match (parent, step) {
        (Data::List(elements), Step::Index(index)) => Arc::make_mut(elements).get_mut(*index),
        (Data::Struct(fields), Step::Key(key)) => {
            let field = Arc::make_mut(fields)
                .iter_mut()
                .find(|(name, _)| name == key);
            field.map(|(_, value)| value)
        }
        _ => None,
    }
}

/// pravo writes `{"$unknown": true}`, and `{"$sensitive": true}` for a withheld value.
pub fn is_placeholder(key: &str) -> bool {
    matches!(key, "$unknown" | "$sensitive")
}

pub fn read_placeholders(value: &mut Data) {
    match value {
        Data::Struct(fields) => match &fields[..] {
            [(key, Data::Bool(true))] if is_placeholder(key) => {
                *value = match &**key {
                    "$unknown" => UNKNOWN,
                    _ => Data::Sensitive(UNKNOWN.into()),
                };
            }
            _ => (Arc::make_mut(fields).iter_mut()).for_each(|(_, inner)| read_placeholders(inner)),
        },
        Data::List(elements) => Arc::make_mut(elements)
            .iter_mut()
            .for_each(read_placeholders),
        _ => {}
    }
}
