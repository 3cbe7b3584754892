//! Values as MessagePack. The schema's type, not the value's, decides the encoding.

use rmpv::{Value as Packed, ValueRef};

use crate::model::{AttrStep, DeclaredTypes, Number, Type, Value};
use crate::providers::Diagnostic;
use crate::providers::rules::{ValueWithTypes, normal_text, type_mismatch};

/// rmpv counts two levels for each array or map, and recurses on the stack.
const MAX_DEPTH: usize = 256;

pub fn encode(value: &Value, ty: &Type, types: &DeclaredTypes) -> Vec<u8> {
    let mut bytes = Vec::new();
    rmpv::encode::write_value(&mut bytes, &pack(value, ty, types))
        .expect("a Vec accepts every write");
    bytes
}

fn pack(value: &Value, ty: &Type, types: &DeclaredTypes) -> Packed {
    let declaring = |declared: &Type| {
        let declaration = Packed::Binary(declared.to_json().into_bytes());
        Packed::Array(vec![declaration, pack_as(value, declared, types)])
    };
    match (ty, types.own(), value) {
        (Type::Dynamic, Some(declared), _) => declaring(declared),
        (Type::Dynamic, None, Value::Null | Value::Unknown) => pack_as(value, ty, types),
        (Type::Dynamic, None, _) => declaring(&Type::of(value)),
        _ => pack_as(value, ty, types),
    }
}

fn pack_as(value: &Value, ty: &Type, types: &DeclaredTypes) -> Packed {
    let child = |(step, child): (AttrStep, &Value)| {
        let ty = ty.child(&step).unwrap_or(&Type::Dynamic);
        pack(child, ty, types.child(&step))
    };
    match value {
        Value::Null => Packed::Nil,
        Value::Unknown => Packed::Ext(0, vec![0]),
        Value::Bool(flag) => (*flag).into(),
        Value::Number(Number::Int(int)) => (*int).into(),
        // Send other numbers as decimal text, since a float would round most of them.
        Value::Number(decimal) => decimal.to_string().into(),
        Value::String(text) => (**text).into(),
        Value::List(_) => Packed::Array(value.children().map(child).collect()),
        Value::Map(entries) => {
            let keys = entries.keys().map(|key| Packed::from(&**key));
            Packed::Map(keys.zip(value.children().map(child)).collect())
        }
    }
}

pub fn decode(mut bytes: &[u8], ty: &Type) -> Result<ValueWithTypes, Diagnostic> {
    let packed = rmpv::decode::read_value_ref_with_max_depth(&mut bytes, MAX_DEPTH)
        .map_err(|error| Diagnostic::new(format!("malformed MessagePack: {error}")))?;
    unpack(&packed, ty)
}

fn unpack(packed: &ValueRef<'_>, ty: &Type) -> Result<ValueWithTypes, Diagnostic> {
    let wrong = || type_mismatch(ty);
    let child = |step: AttrStep, packed| {
        let unpacked = ty
            .child(&step)
            .ok_or_else(wrong)
            .and_then(|ty| unpack(packed, ty));
        unpacked.map_err(|problem| problem.within(step))
    };
    match (packed, ty) {
        (ValueRef::Array(pair), Type::Dynamic) => match &pair[..] {
            [ValueRef::Binary(declaration), inner] => {
                let declared = serde_json::from_slice(declaration).map_err(|_| wrong())?;
                Ok(unpack(inner, &declared)?.declaring(declared))
            }
            _ => Err(wrong()),
        },
        (ValueRef::Array(items), Type::Tuple(types)) if items.len() != types.len() => Err(wrong()),
        (ValueRef::Array(items), Type::List(_) | Type::Set(_) | Type::Tuple(_)) => {
            let items = items.iter().enumerate();
            let items = items.map(|(index, item)| child(index.into(), item));
            let items = items.collect::<Result<Vec<_>, _>>()?;
            Ok(match ty {
                Type::Set(_) => ValueWithTypes::set(items),
                _ => ValueWithTypes::list(items),
            })
        }
        (ValueRef::Map(entries), Type::Map(_) | Type::Object(_)) => {
            let entries = entries.iter().map(|(key, entry)| {
                let ValueRef::String(key) = key else {
                    return Err(wrong());
                };
                let key = key.as_str().ok_or_else(wrong)?;
                Ok((key.into(), child(key.into(), entry)?))
            });
            let map = ValueWithTypes::map(entries.collect::<Result<_, _>>()?);
            if let Type::Object(fields) = ty
                && let Some(name) = fields.keys().find(|name| map.value.get(name).is_none())
            {
                return Err(Diagnostic::new("the attribute is missing").within(&**name));
            }
            Ok(map)
        }
        _ => unpack_scalar(packed, ty).map(ValueWithTypes::from),
    }
}

fn unpack_scalar(packed: &ValueRef<'_>, ty: &Type) -> Result<Value, Diagnostic> {
    let wrong = || type_mismatch(ty);
    let number = |text: &str| {
        let parsed = text.parse().map(Value::Number);
        parsed.map_err(|error| Diagnostic::new(error.to_string()))
    };
    match (packed, ty) {
        (ValueRef::Nil, _) => Ok(Value::Null),
        // An extension may carry refinements of an unknown, such as its bounds. They are safe to
        // drop.
        (ValueRef::Ext(..), _) => Ok(Value::Unknown),
        (ValueRef::Boolean(flag), Type::Bool) => Ok(Value::Bool(*flag)),
        (ValueRef::Integer(int), Type::Number) => number(&int.to_string()),
        (ValueRef::F32(float), Type::Number) => number(&decimal(f64::from(*float))),
        (ValueRef::F64(float), Type::Number) => number(&decimal(*float)),
        (ValueRef::String(text), Type::Number) => number(text.as_str().ok_or_else(wrong)?),
        // Invalid UTF-8 is replaced, since an error here would lose the record of the whole object.
        (ValueRef::String(text), Type::String) => Ok(Value::String(normal_text(
            &String::from_utf8_lossy(text.as_bytes()).into(),
        ))),
        _ => Err(wrong()),
    }
}

/// Formats a float as a decimal. A whole number gets all its digits, since the shortest form that
/// parses back would round 2^64 to thousands.
fn decimal(float: f64) -> String {
    match float.fract() == 0.0 {
        true => format!("{float:.0}"),
        false => float.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn number(packed: &Packed) -> Value {
        let mut bytes = Vec::new();
        rmpv::encode::write_value(&mut bytes, packed).unwrap();
        decode(&bytes, &Type::Number).unwrap().value
    }

    #[test]
    fn a_float_is_the_number_that_was_sent() {
        for (packed, text) in [
            (Packed::F64(2f64.powi(64)), "18446744073709551616"),
            (Packed::F32(2f32.powi(40)), "1099511627776"),
            (Packed::F64(0.1), "0.1"),
            (Packed::F64(-0.0), "0"),
        ] {
            assert!(
                number(&packed) == Value::Number(text.parse().unwrap()),
                "{text}"
            );
        }
    }

    #[test]
    fn every_extension_is_an_unknown() {
        let not_null = vec![0x81, 0x01, 0xc2];
        for packed in [Packed::Ext(12, not_null), Packed::Ext(99, Vec::new())] {
            assert_eq!(number(&packed), Value::Unknown);
        }
    }
}
