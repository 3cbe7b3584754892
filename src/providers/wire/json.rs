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

/// `value` with each declared type beside its part. This needs no schema, so it also serves a
/// value whose schema is gone.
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
        // The elements get their final form first, as their order follows from it.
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

/// The value inside, if this is exactly a type and a value of that type.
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
