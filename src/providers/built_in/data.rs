//! `terraform_data`: a value that lives in the state, and has a resource's lifecycle.

use std::sync::Arc;

use super::Presence::{Computed, Optional};
use super::{part, schema_of};
use crate::model::{Schema, Type, Value};
use crate::providers::Diagnostic;
use crate::providers::rules::{Typed, same_value};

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
pub fn plan(prior: &Typed, config: &Typed) -> (Typed, bool) {
    let (input, is_updated) = settle(prior, config, "input");
    let (triggers, is_triggered) = settle(prior, config, TRIGGERS);
    let is_new = prior.value.is_null() || is_triggered;
    let output = match (is_new, is_updated) {
        (false, false) => part(prior, "output"),
        (true, _) if input.value.is_null() => input.clone(),
        _ => Typed::from(Value::Unknown).declaring(type_of(&input)),
    };
    let id = match is_new {
        true => Value::Unknown,
        false => part(prior, "id").value,
    };
    (object(input, output, triggers, id), is_triggered)
}

pub fn apply(planned: &Typed) -> Result<Typed, getrandom::Error> {
    if planned.value.is_null() {
        return Ok(Typed::default());
    }
    let [input, output, triggers, id] =
        ["input", "output", TRIGGERS, "id"].map(|name| part(planned, name));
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

pub fn import(id: &str) -> Typed {
    let null = Typed::default;
    object(null(), null(), null(), id.into())
}

/// Takes over a `null_resource`, whose `triggers` do the same job.
pub fn from_other(type_name: &str, stored: &[u8]) -> Result<Typed, Diagnostic> {
    let stored = serde_json::from_slice::<Value>(stored).ok();
    let Some(stored) = stored.filter(|_| type_name == "null_resource") else {
        return Err(Diagnostic::new(format!(
            "a {type_name} cannot become a terraform_data; only a null_resource can"
        )));
    };
    let [triggers, id] =
        ["triggers", "id"].map(|name| stored.get(name).cloned().unwrap_or_default());
    let null = Typed::default;
    Ok(object(null(), null(), triggers.into(), id))
}

/// The value to plan for an attribute, and whether it is a change. A configuration cannot say
/// that a list is a set, so one that has the elements of a recorded set is that set.
fn settle(prior: &Typed, config: &Typed, name: &str) -> (Typed, bool) {
    let (old, new) = (part(prior, name), part(config, name));
    match same_value(&old.value, &new.value, &type_of(&old)) {
        true => (old, false),
        false => (new, true),
    }
}

fn type_of(part: &Typed) -> Type {
    part.types.resolve(&part.value, &Type::Dynamic).into_owned()
}

fn object(input: Typed, output: Typed, triggers: Typed, id: Value) -> Typed {
    Typed::map(vec![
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
