//! Checks a provider's plans and results against the protocol's rules. A finding names a path, and
//! never quotes a value.

use super::field;
use crate::model::{AttrPath, AttrStep, Attribute, Block, NestedBlock, Nesting, Type, Value};
use crate::providers::Diagnostic;

/// The first place where `planned` is not something that a provider may plan for `config`.
pub fn plan_violation(
    block: &Block,
    prior: &Value,
    config: &Value,
    planned: &Value,
) -> Option<Diagnostic> {
    if planned == config {
        return None;
    }
    let (Some(_), Some(fields)) = (config.as_map(), planned.as_map()) else {
        return Some(unlike_config());
    };
    fields.iter().find_map(|(name, planned)| {
        let (prior, config) = (field(prior, name), field(config, name));
        let violation = match block.attributes.get(name) {
            Some(attribute) => attribute_violation(attribute, prior, config, planned),
            None => nested_violation(block.blocks.get(name)?, prior, config, planned),
        };
        Some(violation?.within(&**name))
    })
}

fn attribute_violation(
    attribute: &Attribute,
    prior: &Value,
    config: &Value,
    planned: &Value,
) -> Option<Diagnostic> {
    // A provider may plan the prior value instead of the configured one, if the two mean the same.
    let keeps_prior = planned == prior && !prior.is_null() && !config.is_null();
    let is_free = attribute.computed && config.is_null();
    if planned == config || keeps_prior || is_free || (attribute.write_only && planned.is_null()) {
        return None;
    }
    match attribute.nested() {
        Some(nested) => nested_violation(nested, prior, config, planned),
        None => Some(unlike_config()),
    }
}

fn nested_violation(
    nested: &NestedBlock,
    prior: &Value,
    config: &Value,
    planned: &Value,
) -> Option<Diagnostic> {
    match (nested.nesting, config, planned) {
        _ if planned == config => None,
        (Nesting::Single | Nesting::Group, ..) => {
            plan_violation(&nested.block, prior, config, planned)
        }
        // The elements of two sets cannot be paired.
        (Nesting::Set, Value::List(_), Value::List(objects)) => {
            objects.contains(&Value::Unknown).then(unlike_config)
        }
        _ => match config.pair_with(planned) {
            None => Some(unlike_config()),
            Some(mut pairs) => pairs.find_map(|(step, config, planned)| {
                let prior = prior.step(&step).unwrap_or(&Value::Null);
                Some(plan_violation(&nested.block, prior, config, planned)?.within(step))
            }),
        },
    }
}

fn unlike_config() -> Diagnostic {
    Diagnostic::new("it planned a value that is not the configured one")
}

/// The first place where `actual` is not what `expected` promised.
pub fn incompatibility(ty: &Type, expected: &Value, actual: &Value) -> Option<AttrPath> {
    if *expected == Value::Unknown || expected == actual {
        return None;
    }
    if let (Type::Set(element), Value::List(expected), Value::List(actual)) = (ty, expected, actual)
    {
        return (!sets_agree(element, expected, actual)).then(AttrPath::default);
    }
    let Some(mut pairs) = expected.pair_with(actual) else {
        return Some(AttrPath::default());
    };
    pairs.find_map(|(step, expected, actual): (AttrStep, _, _)| {
        let mut path =
            incompatibility(ty.child(&step).unwrap_or(&Type::Dynamic), expected, actual)?;
        path.0.insert(0, step);
        Some(path)
    })
}

/// Whether a set is what the plan promised. Elements that held unknowns may turn out equal, so it
/// may shrink but never grow.
fn sets_agree(element: &Type, expected: &[Value], actual: &[Value]) -> bool {
    let agree = |expected, actual| incompatibility(element, expected, actual).is_none();
    let kept = |e| actual.binary_search(e).is_ok() || actual.iter().any(|a| agree(e, a));
    let foreseen = |a| expected.binary_search(a).is_ok() || expected.iter().any(|e| agree(e, a));
    actual.len() <= expected.len() && expected.iter().all(kept) && actual.iter().all(foreseen)
}

/// Of the paths that a provider says would force a replacement, those that do or may change.
pub fn replacement_paths(
    block: &Block,
    prior: &Value,
    planned: &Value,
    claimed: impl IntoIterator<Item = AttrPath>,
) -> Result<Vec<AttrPath>, Diagnostic> {
    let write_only = block.paths_where(planned, &|attribute| attribute.write_only);
    let mut paths = Vec::new();
    for path in claimed {
        let (before, after) = match (
            prior.at_through_unknowns(&path),
            planned.at_through_unknowns(&path),
        ) {
            (None, None) => {
                return Err(Diagnostic::at(
                    path,
                    "it asked for a replacement because of an attribute that does not exist",
                ));
            }
            (before, after) => (
                before.unwrap_or(&Value::Null),
                after.unwrap_or(&Value::Null),
            ),
        };
        if before != after || write_only.contains(&path) {
            paths.push(path);
        }
    }
    paths.sort();
    paths.dedup();
    Ok(paths)
}
