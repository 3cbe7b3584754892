//! Values as the JSON of a stored state, where a dynamic value is `{"value": V, "type": T}`.

use serde_json::json;

use crate::model::{AttrStep, DeclaredTypes, Type, Value};
use crate::providers::Diagnostic;
use crate::providers::rules::{ValueWithTypes, conform};

pub fn encode(stored: &Value) -> Vec<u8> {
    json!(stored).to_string().into_bytes()
}

pub fn decode(bytes: &[u8], ty: &Type) -> Result<ValueWithTypes, Diagnostic> {
    let stored = serde_json::from_slice(bytes)
        .map_err(|error| Diagnostic::new(format!("malformed JSON: {error}")))?;
    conformed(unwrap(&stored, ty), ty)
}

/// Wraps each part of `value` that has a declared type as `{type, value}`. This needs no schema, so
/// it also works for a value whose schema is no longer available.
pub fn wrap(value: &Value, types: &DeclaredTypes) -> Value {
    if types.is_empty() {
        return value.clone();
    }
    let inner = value.map_children(|step, child| wrap(child, types.child(&step)));
    match types.own() {
        None => inner,
        Some(ty) => {
            let declaration = Value::from_json(&json!(ty)).unwrap_or_default();
            Value::map([("type", declaration), ("value", inner)])
        }
    }
}

/// Separates the wrapped values from their types wherever `ty` is dynamic. Parts that `ty` does not
/// describe are left as they are.
pub fn unwrap(stored: &Value, ty: &Type) -> ValueWithTypes {
    let child = |(step, child): (AttrStep, &Value)| match ty.child(&step) {
        Some(ty) => unwrap(child, ty),
        None => child.clone().into(),
    };
    let children = || stored.children().map(child);
    match (stored, ty) {
        _ if !ty.has_dynamic() => stored.clone().into(),
        (_, Type::Dynamic) => wrapped(stored).unwrap_or_else(|| {
            let value = conform(stored, ty).unwrap_or_else(|_| stored.clone());
            let declared = Type::of(&value);
            ValueWithTypes::from(value).declaring(declared)
        }),
        // Conform the elements before building the set, since that may change their order.
        (Value::List(_), Type::Set(element)) => ValueWithTypes::set(
            children()
                .map(|item| conformed(item.clone(), element).unwrap_or(item))
                .collect(),
        ),
        (Value::List(_), _) => ValueWithTypes::list(children().collect()),
        (Value::Map(entries), _) => {
            ValueWithTypes::map(entries.keys().cloned().zip(children()).collect())
        }
        _ => stored.clone().into(),
    }
}

/// Unwraps `stored`, if it is exactly `{type, value}` and the value is of that type.
fn wrapped(stored: &Value) -> Option<ValueWithTypes> {
    let entries = stored.as_map().filter(|entries| entries.len() == 2)?;
    let ty: Type = serde_json::from_value(json!(entries.get("type")?)).ok()?;
    let inner = conformed(unwrap(entries.get("value")?, &ty), &ty).ok()?;
    Some(inner.declaring(ty))
}

fn conformed(typed: ValueWithTypes, ty: &Type) -> Result<ValueWithTypes, Diagnostic> {
    let value = conform(&typed.value, ty)?;
    Ok(ValueWithTypes { value, ..typed })
}
