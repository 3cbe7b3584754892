//! `terraform_data`: a value that lives in the state, and has a resource's lifecycle.

use std::sync::Arc;

use super::AttributeUse::{Computed, Optional};
use super::{field_of, schema_of};
use crate::model::{Schema, Type, Value};
use crate::providers::Diagnostic;
use crate::providers::rules::{ValueWithTypes, same_value};

pub const TRIGGERS: &str = "triggers_replace";

pub fn schema() -> Arc<Schema> {
    schema_of(
        "Keeps a value in the state. It makes no object anywhere else.",
        &[
            (
                "input",
                Type::Dynamic,
                Optional,
                "Any value. A change is an update.",
            ),
            (
                "output",
                Type::Dynamic,
                Computed,
                "The input, once it has been applied.",
            ),
            (
                TRIGGERS,
                Type::Dynamic,
                Optional,
                "Any value. A change is a replacement.",
            ),
            (
                "id",
                Type::String,
                Computed,
                "Random, and new with each replacement.",
            ),
        ],
    )
}

/// The planned object, and whether it replaces `prior`.
pub fn plan(prior: &ValueWithTypes, config: &ValueWithTypes) -> (ValueWithTypes, bool) {
    let (input, is_updated) = plan_attribute(prior, config, "input");
    let (triggers, is_triggered) = plan_attribute(prior, config, TRIGGERS);
    let is_new = prior.value.is_null() || is_triggered;
    let output = match (is_new, is_updated) {
        (false, false) => field_of(prior, "output"),
        (true, _) if input.value.is_null() => input.clone(),
        _ => ValueWithTypes::from(Value::Unknown).declaring(type_of(&input)),
    };
    let id = match is_new {
        true => Value::Unknown,
        false => field_of(prior, "id").value,
    };
    (object(input, output, triggers, id), is_triggered)
}

pub fn apply(planned: &ValueWithTypes) -> Result<ValueWithTypes, getrandom::Error> {
    if planned.value.is_null() {
        return Ok(ValueWithTypes::default());
    }
    let [input, output, triggers, id] =
        ["input", "output", TRIGGERS, "id"].map(|name| field_of(planned, name));
    let output = match output.value {
        Value::Unknown => input.clone(),
        _ => output,
    };
    let id = match id.value {
        Value::Unknown => new_id()?.as_str().into(),
        known => known,
    };
    Ok(object(input, output, triggers, id))
}

pub fn import(id: &str) -> ValueWithTypes {
    let null = ValueWithTypes::default;
    object(null(), null(), null(), id.into())
}

/// Converts a stored `null_resource` into a `terraform_data`, taking over its `triggers`.
pub fn from_null_resource(type_name: &str, stored: &[u8]) -> Result<ValueWithTypes, Diagnostic> {
    let stored = serde_json::from_slice::<Value>(stored).ok();
    let Some(stored) = stored.filter(|_| type_name == "null_resource") else {
        return Err(Diagnostic::new(format!(
            "a {type_name} cannot become a terraform_data; only a null_resource can"
        )));
    };
    let [triggers, id] =
        ["triggers", "id"].map(|name| stored.get(name).cloned().unwrap_or_default());
    let null = ValueWithTypes::default;
    Ok(object(null(), null(), triggers.into(), id))
}

/// The value to plan for an attribute, and whether it changed. A configuration cannot say that a
/// list is a set, so a list with the elements of the recorded set counts as unchanged.
fn plan_attribute(
    prior: &ValueWithTypes,
    config: &ValueWithTypes,
    name: &str,
) -> (ValueWithTypes, bool) {
    let (old, new) = (field_of(prior, name), field_of(config, name));
    match same_value(&old.value, &new.value, &type_of(&old)) {
        true => (old, false),
        false => (new, true),
    }
}

fn type_of(part: &ValueWithTypes) -> Type {
    part.types.resolve(&part.value, &Type::Dynamic).into_owned()
}

fn object(
    input: ValueWithTypes,
    output: ValueWithTypes,
    triggers: ValueWithTypes,
    id: Value,
) -> ValueWithTypes {
    ValueWithTypes::map(vec![
        ("input".into(), input),
        ("output".into(), output),
        (TRIGGERS.into(), triggers),
        ("id".into(), id.into()),
    ])
}

/// Sixteen random bytes, grouped as in a UUID.
fn new_id() -> Result<String, getrandom::Error> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes)?;
    let groups = [0..4, 4..6, 6..8, 8..10, 10..16].map(|range| hex::encode(&bytes[range]));
    Ok(groups.join("-"))
}
