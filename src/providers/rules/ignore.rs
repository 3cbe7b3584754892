//! `$lifecycle.ignore_changes`: attributes whose recorded value stands in for the configured one.

use std::fmt;
use std::sync::Arc;

use pravo_cue::nearest;

use super::{field, map_fields, rewrite};
use crate::model::{AddressError, AttrPath, AttrStep, Block, Type, Value};
use crate::providers::Diagnostic;
use crate::providers::error::suggestion;

const EVERYTHING: &str = "*";

pub struct IgnoredChanges<'a> {
    block: &'a Block,
    ty: &'a Type,
    paths: Vec<AttrPath>,
    everything: bool,
}

impl<'a> IgnoredChanges<'a> {
    /// Parses the entries, each of which is `*`, an attribute, or a path such as `tags.Owner`. One
    /// that names nothing is refused, since the user would wrongly believe that a change is
    /// ignored.
    pub fn new(
        block: &'a Block,
        ty: &'a Type,
        entries: &[String],
    ) -> Result<IgnoredChanges<'a>, Diagnostic> {
        let mut paths = Vec::new();
        for entry in entries {
            if entry == EVERYTHING {
                paths.extend(block.names().map(|name| AttrPath(vec![name.into()])));
                continue;
            }
            let path = path_in(ty, entry).map_err(|hint| {
                Diagnostic::at(
                    AttrPath(vec!["$lifecycle".into(), "ignore_changes".into()]),
                    format!("{entry:?} is not an attribute of this type{hint}"),
                )
            })?;
            paths.push(path);
        }
        let everything = entries.iter().any(|entry| entry == EVERYTHING);
        Ok(IgnoredChanges {
            block,
            ty,
            paths,
            everything,
        })
    }

    /// `config` with the ignored parts taken from `prior`. Attributes that a configuration cannot
    /// set are not taken.
    pub fn in_config(&self, prior: &Value, config: &Value) -> Value {
        if self.paths.is_empty() {
            return config.clone();
        }
        let settable = rewrite(self.block, prior, &|attribute, _| {
            (attribute.computed && !attribute.optional).then_some(Value::Null)
        });
        map_fields(&self.in_plan(&settable, config), |name, merged| {
            let configured = field(config, name);
            // Keep the configured value in two cases. A write-only value is never recorded, so
            // `prior` does not have it. And `*` must not turn values that the provider chose, such
            // as the id, into configured ones.
            let stays = self.block.attributes.get(name).is_some_and(|attribute| {
                attribute.write_only
                    || (self.everything && attribute.computed && configured.is_null())
            });
            if stays { configured } else { merged }.clone()
        })
    }

    /// Whether the value at `path` holds something ignored, or lies inside something that is.
    pub fn touches(&self, path: &AttrPath) -> bool {
        (self.paths.iter()).any(|ignored| ignored.starts_with(path) || path.starts_with(ignored))
    }

    /// `planned` with the ignored parts set back to their values in `prior`.
    pub fn in_plan(&self, prior: &Value, planned: &Value) -> Value {
        let mut result = planned.clone();
        if !prior.is_null() {
            self.paths
                .iter()
                .for_each(|path| restore(&mut result, prior, self.ty, path));
        }
        result
    }
}

/// Advice for an entry that names no attribute. Its text ends the error message.
enum Hint {
    None,
    Syntax(AddressError),
    InsideSet(AttrPath),
    Nearest(AttrPath),
}

impl fmt::Display for Hint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Hint::None => Ok(()),
            Hint::Syntax(error) => write!(f, "; {error}"),
            Hint::InsideSet(set) => write!(f, "; {set} is a set, so it can only be ignored whole"),
            Hint::Nearest(path) => f.write_str(&suggestion(Some(&path.to_string()))),
        }
    }
}

/// The path that an entry names.
fn path_in(ty: &Type, entry: &str) -> Result<AttrPath, Hint> {
    match entry.parse() {
        Ok(written) => check_path(ty, written),
        // An entry that does not parse as a path may still be an attribute's name, or close to one.
        Err(error) => check_path(ty, AttrPath(vec![entry.into()])).map_err(|hint| match hint {
            Hint::None => Hint::Syntax(error),
            hint => hint,
        }),
    }
}

fn check_path(ty: &Type, written: AttrPath) -> Result<AttrPath, Hint> {
    let (mut meant, mut inner) = (AttrPath::default(), ty);
    for step in &written.0 {
        if let (Type::List(element), AttrStep::Key(_)) = (inner, step) {
            meant.0.push(AttrStep::Index(0));
            inner = element;
        }
        let step = match (inner, step) {
            (Type::Set(_), _) => return Err(Hint::InsideSet(meant)),
            (Type::Object(fields), AttrStep::Key(key)) if !fields.contains_key(key) => {
                let names = fields.keys().map(|name| &**name);
                AttrStep::from(nearest(key, names).ok_or(Hint::None)?)
            }
            _ => step.clone(),
        };
        inner = type_at(inner, std::slice::from_ref(&step)).ok_or(Hint::None)?;
        meant.0.push(step);
    }
    if meant == written {
        Ok(written)
    } else {
        Err(Hint::Nearest(meant))
    }
}

/// `None` if the steps name nothing, or lead into a set, whose elements have no address.
fn type_at<'t>(ty: &'t Type, steps: &[AttrStep]) -> Option<&'t Type> {
    steps.iter().try_fold(ty, |ty, step| match ty {
        Type::Dynamic => Some(ty),
        Type::Set(_) => None,
        _ => ty.child(step),
    })
}

/// Makes `target` agree with `prior` at `path`, adding or removing the key of a map if need be.
fn restore(target: &mut Value, prior: &Value, ty: &Type, path: &AttrPath) {
    let before = prior.at(path);
    if let (Some(slot), Some(before)) = (target.at_mut(path), before) {
        *slot = before.clone();
    } else if let Some((AttrStep::Key(key), parent)) = path.0.split_last()
        && let Some(ty @ (Type::Map(_) | Type::Dynamic)) = type_at(ty, parent)
        && let parent = AttrPath(parent.to_vec())
        && let (Some(map), Some(old)) = (target.at_mut(&parent), prior.at(&parent))
        && *map != Value::Unknown
        && (*ty != Type::Dynamic || map.as_map().is_some() && old.as_map().is_some())
    {
        let mut entries = map.as_map().cloned().unwrap_or_default();
        match before {
            Some(before) => entries.insert(key.clone(), before.clone()),
            None => entries.remove(key),
        };
        *map = match entries.is_empty() && (old.is_null() || map.is_null()) {
            true => Value::Null,
            false => Value::Map(Arc::new(entries)),
        };
    }
}
