//! The protocol's rules about one object, as pure functions of values and schemas.

mod check;
mod fit;
mod ignore;
mod marks;
mod propose;
mod retype;

pub(super) use check::{incompatibility, plan_violation, replacement_paths};
pub use fit::{READ_ONLY, fit, same_value};
pub(super) use fit::{conform, exactly_as, fill_blocks, normal_text, prune, type_mismatch};
pub(super) use ignore::IgnoredChanges;
pub use marks::outside_sets;
pub use marks::{MarkedValue, inherited_marks};
pub(super) use marks::{carry_marks, outside_secrets};
pub(super) use propose::DesiredState;
pub use propose::deferred_read;
pub(super) use retype::{TypeRetention, TypeSource, ValueWithTypes};

use super::Diagnostic;
use crate::model::{Attribute, Block, NestedBlock, Nesting, Schema, Value};

/// Checks a configuration and its `ignore_changes` against the schema, without a provider.
pub fn check_configuration(
    schema: &Schema,
    config: &MarkedValue,
    ignored: &[String],
) -> Result<(), Diagnostic> {
    fit::fit_value(&schema.block, config)?;
    if !ignored.is_empty() {
        IgnoredChanges::new(&schema.block, schema.ty(), ignored)?;
    }
    Ok(())
}

pub(super) fn as_set(mut items: Vec<Value>) -> Value {
    order_set(&mut items, |item| item);
    Value::list(items)
}

/// Sorts a set into its canonical order, and removes duplicates. Elements with unknowns may yet
/// turn out different, so they are all kept.
fn order_set<T>(items: &mut Vec<T>, value: impl Fn(&T) -> &Value) {
    items.sort_by(|a, b| value(a).cmp(value(b)));
    items.dedup_by(|a, b| value(a) == value(b) && value(a).is_known());
}

/// `value` with `change` applied to each of its objects.
fn map_objects(
    nested: &NestedBlock,
    value: &Value,
    mut change: impl FnMut(&Value) -> Value,
) -> Value {
    match (nested.nesting, value) {
        (Nesting::Single | Nesting::Group, _) => change(value),
        (Nesting::Set, Value::List(items)) => as_set(items.iter().map(change).collect()),
        _ => value.map_children(|_, object| change(object)),
    }
}

/// Replaces each attribute of `object`, at any depth, for which `change` returns a value.
fn rewrite(
    block: &Block,
    object: &Value,
    change: &impl Fn(&Attribute, &Value) -> Option<Value>,
) -> Value {
    map_fields(object, |name, field| {
        let changed = block.attributes.get(name).and_then(|a| change(a, field));
        changed.unwrap_or_else(|| match block.nested(name) {
            Some(nested) => {
                map_objects(nested, field, |inner| rewrite(&nested.block, inner, change))
            }
            None => field.clone(),
        })
    })
}

/// A null or unknown object stays as it is.
fn map_fields(object: &Value, mut change: impl FnMut(&str, &Value) -> Value) -> Value {
    match object.as_map() {
        Some(fields) => Value::map(
            fields
                .iter()
                .map(|(name, v)| (name.clone(), change(name, v))),
        ),
        None => object.clone(),
    }
}

/// A field of an object; null if the object is.
fn field<'v>(object: &'v Value, name: &str) -> &'v Value {
    object.get(name).unwrap_or(&Value::Null)
}

pub fn without_write_only(block: &Block, object: &Value) -> Value {
    rewrite(block, object, &|attribute, _| {
        attribute.write_only.then_some(Value::Null)
    })
}

pub(super) fn without_unknowns(value: &Value) -> Value {
    match value {
        Value::Unknown => Value::Null,
        _ => value.map_children(|_, child| without_unknowns(child)),
    }
}

/// Whether two readings of an object agree. Providers use null and an empty collection
/// interchangeably, so that is no difference.
pub fn same_object(a: &Value, b: &Value) -> bool {
    a == b || without_empties(a) == without_empties(b)
}

/// Replaces empty collections by null, which gives the form that `same_object` compares.
pub fn without_empties(value: &Value) -> Value {
    match value {
        Value::List(_) | Value::Map(_) if value.children().next().is_none() => Value::Null,
        _ => value.map_children(|_, child| without_empties(child)),
    }
}
