//! Values as the JSON of a stored state, where a dynamic value is `{"value": V, "type": T}`.

use serde_json::json;

use super::type_of;
use crate::model::{Type, Value};
use crate::providers::Diagnostic;
use crate::providers::rules::conform;

/// How a record holds its dynamic values. Their look cannot tell: a user's own value may well be
/// `{type: "string", value: "x"}`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Dynamics {
    Bare,
    /// Beside their types, as an OpenTofu state has them.
    Wrapped,
}

/// `value` may follow an older schema than `ty`; whatever `ty` does not describe passes through.
pub fn encode(value: &Value, ty: &Type, held: Dynamics) -> Vec<u8> {
    json!(wrap(value, ty, held)).to_string().into_bytes()
}

pub fn decode(bytes: &[u8], ty: &Type) -> Result<Value, Diagnostic> {
    let value = serde_json::from_slice(bytes)
        .map_err(|error| Diagnostic::new(format!("malformed JSON: {error}")))?;
    Ok(unwrap(&value, ty))
}

fn wrap(value: &Value, ty: &Type, held: Dynamics) -> Value {
    match ty {
        Type::Dynamic if value.is_null() => Value::Null,
        Type::Dynamic if held == Dynamics::Wrapped && wrapped(value).is_some() => value.clone(),
        Type::Dynamic => {
            let declaration = Value::from_json(&json!(type_of(value))).unwrap_or_default();
            Value::map([("type", declaration), ("value", value.clone())])
        }
        _ => value.map_children(|step, child| match ty.child(&step) {
            Some(ty) => wrap(child, ty, held),
            None => child.clone(),
        }),
    }
}

fn unwrap(value: &Value, ty: &Type) -> Value {
    match ty {
        Type::Dynamic => wrapped(value).unwrap_or_else(|| value.clone()),
        _ => value.map_children(|step, child| match ty.child(&step) {
            Some(ty) => unwrap(child, ty),
            None => child.clone(),
        }),
    }
}

/// The value inside, if this is exactly a type and a value of that type.
fn wrapped(value: &Value) -> Option<Value> {
    let entries = value.as_map().filter(|entries| entries.len() == 2)?;
    let ty: Type = serde_json::from_value(json!(entries.get("type")?)).ok()?;
    conform(&unwrap(entries.get("value")?, &ty), &ty).ok()
}
