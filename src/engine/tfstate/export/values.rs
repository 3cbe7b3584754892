//! Converts recorded values to the form that OpenTofu stores and compares.

use std::collections::BTreeSet;

use serde_json::{Value as Json, json};

use crate::engine::run::object_of;
use crate::engine::tfstate::arguments::is_never_set;
use crate::model::{AttrPath, AttrStep, Block, DynamicEncoding, Schema, Type, Value};
use crate::providers::{TfstateObject, outside_sets};
use crate::state::{Resource, Values};

/// Whether [`attributes`] can do without the schema.
pub fn is_plain(resource: &Resource) -> bool {
    let values = &resource.values;
    values.sensitive.is_empty()
        && values.imported_sensitive.is_empty()
        && object_of(resource).dynamic_types != DynamicEncoding::Bare
}

/// An object's `attributes` and `sensitive_attributes`.
pub fn attributes(resource: &Resource, schema: Option<&Schema>) -> (Value, Vec<Json>) {
    let (object, ty) = (
        object_of(resource),
        schema.map_or(&Type::Dynamic, Schema::ty),
    );
    let Some(schema) = schema else {
        return (
            TfstateObject::wrapped(&object.value, &object.dynamic_types),
            Vec::new(),
        );
    };
    let stored = TfstateObject::new(&object.value, &object.dynamic_types, ty);
    let mut paths = marks(&resource.values, &schema.block, &stored.bare);
    paths.extend(schema.block.paths_where(&stored.bare, &|it| it.sensitive));
    // An imported record lists a path into a dynamic value twice, with and without the wrapper's
    // `value` step. Keep the one that exists in the unwrapped value.
    paths.retain(|path| stored.bare.at(path).is_some());
    let paths: BTreeSet<_> = paths
        .iter()
        .map(|it| outside_sets(it, &stored.ty))
        .collect();
    let paths = paths.iter().map(|path| steps(path, &stored.ty));
    (stored.wrapped, paths.collect())
}

/// The sensitive paths that OpenTofu would derive from the configuration. It plans an update if the
/// state has any others.
///
/// pravo marks only the outermost path, and never a null, so the imported paths are used where they
/// still fit. pravo also marks attributes into which a provider copied a secret; those are left
/// out.
fn marks(values: &Values, block: &Block, object: &Value) -> Vec<AttrPath> {
    let (ours, imported) = (&values.sensitive, &values.imported_sensitive);
    let is_copy = |path: &AttrPath| match &path.0[..] {
        [AttrStep::Key(name), ..] => block.attributes.get(name).is_some_and(|attribute| {
            is_never_set(name, attribute) || attribute.computed && !imported.is_empty()
        }),
        _ => false,
    };
    let overlap =
        |one: &AttrPath, other: &AttrPath| one.starts_with(other) || other.starts_with(one);
    let still_fits = |path: &&AttrPath| match object.at(path) {
        Some(value) => value.is_null() || ours.iter().any(|it| overlap(it, path)),
        None => false,
    };
    let kept: Vec<_> = imported.iter().filter(still_fits).collect();
    let own = ours
        .iter()
        .filter(|path| !is_copy(path) && !kept.iter().any(|it| overlap(it, path)));
    own.chain(kept.iter().copied()).cloned().collect()
}

/// A path in OpenTofu's JSON, which tells an object's field from a map's key.
fn steps(path: &AttrPath, mut ty: &Type) -> Json {
    let steps = path.0.iter().map(|step| {
        let is_field = matches!(ty, Type::Object(_) | Type::Dynamic);
        ty = ty.child(step).unwrap_or(&Type::Dynamic);
        match step {
            AttrStep::Key(name) if is_field => json!({"type": "get_attr", "value": &**name}),
            AttrStep::Key(_) => {
                json!({"type": "index", "value": {"value": step, "type": "string"}})
            }
            AttrStep::Index(_) => {
                json!({"type": "index", "value": {"value": step, "type": "number"}})
            }
        }
    });
    steps.collect()
}

/// Guesses the type of an output's value from `former`, the type that it was imported with. A new
/// element is taken to be like the others. Anything else that is new gets the type of a literal.
pub fn type_like(value: &Value, former: &Type) -> Type {
    let collection = |make: fn(Box<Type>) -> Type, element: &Type| {
        let mut types = value.children().map(|(_, child)| type_like(child, element));
        let first = types.next().unwrap_or_else(|| element.clone());
        types.all(|ty| ty == first).then(|| make(Box::new(first)))
    };
    let whole = match (value, former) {
        (Value::Null, _) => Some(former.clone()),
        (Value::List(_), Type::List(element)) => collection(Type::List, element),
        (Value::List(_), Type::Set(element)) => collection(Type::Set, element),
        (Value::Map(_), Type::Map(element)) => collection(Type::Map, element),
        _ => None,
    };
    whole.unwrap_or_else(|| {
        let sibling = match former {
            Type::Tuple(elements) => elements.last(),
            Type::Object(fields) => (fields.values().next())
                .filter(|first| fields.values().all(|other| other == *first)),
            _ => None,
        };
        Type::of_parts(value, |step, child| {
            type_like(
                child,
                former.child(&step).or(sibling).unwrap_or(&Type::Dynamic),
            )
        })
    })
}
