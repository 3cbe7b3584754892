//! The value codec under [`crate::fuzz`]. An input is a type in JSON, a newline and a value.

use rand::Rng;
use serde_json::json;

use super::json::Dynamics;
use super::{json, msgpack};
use crate::fuzz::mutate::{self, ODD_NUMBERS, ODD_TEXTS, pick};
use crate::fuzz::{Dice, round};
use crate::model::{Type, Value};
use crate::providers::rules::conform;

#[test]
fn a_value_that_decodes_fits_its_type_and_survives_the_wire() {
    let make = |dice: &mut Dice| {
        let ty = any_type(dice, 3);
        let value = value_of(dice, &ty);
        let (packed, stored) = (
            msgpack::encode(&value, &ty),
            json::encode(&value, &ty, Dynamics::Bare),
        );
        let encoded = match dice.gen_range(0..5) {
            0 => packed,
            1 => json!(value).to_string().into(),
            2 => (mutate::json(dice, &serde_json::from_slice(&stored).unwrap()).to_string()).into(),
            _ => mutate::bytes(dice, &packed),
        };
        [json!(ty).to_string().into(), encoded].join(&b'\n')
    };
    round(6000, make, |input| {
        let end = input.iter().position(|&byte| byte == b'\n');
        let (ty, encoded) = input.split_at(end.map_or(0, |end| end + 1));
        let Ok(ty) = serde_json::from_slice(ty) else {
            return false;
        };
        let stored = json::decode(encoded, &ty).and_then(|value| conform(&value, &ty));
        let Ok(value) = stored.or_else(|_| msgpack::decode(encoded, &ty)) else {
            return false;
        };
        let is_same = |other: Result<Value, _>| other.is_ok_and(|other| other == value);
        assert!(is_same(conform(&value, &ty)), "it does not fit its type");
        let unpacked = msgpack::decode(&msgpack::encode(&value, &ty), &ty);
        assert!(is_same(unpacked), "MessagePack changes it");
        // A state holds no unknown.
        if value.is_known() {
            let restored = json::decode(&json::encode(&value, &ty, Dynamics::Bare), &ty);
            assert!(is_same(restored), "JSON changes it");
        }
        true
    });
}

fn any_type(dice: &mut Dice, depth: u32) -> Type {
    let inner = |dice: &mut Dice| any_type(dice, depth - 1);
    match dice.gen_range(0..if depth == 0 { 4 } else { 9 }) {
        0 => Type::String,
        1 => Type::Number,
        2 => Type::Bool,
        3 => Type::Dynamic,
        4 => Type::List(inner(dice).into()),
        5 => Type::Set(inner(dice).into()),
        6 => Type::Map(inner(dice).into()),
        7 => Type::Tuple(few(dice, inner)),
        _ => {
            let field = |dice: &mut Dice| {
                let name = *pick(dice, &["id", "type", "value"]);
                (name.into(), inner(dice))
            };
            Type::Object(few(dice, field).into_iter().collect())
        }
    }
}

fn value_of(dice: &mut Dice, ty: &Type) -> Value {
    match ty {
        _ if dice.gen_ratio(1, 10) => pick(dice, &[Value::Null, Value::Unknown]).clone(),
        Type::String => (*pick(dice, ODD_TEXTS)).into(),
        Type::Number => (pick(dice, ODD_NUMBERS).parse()).map_or(Value::Null, Value::Number),
        Type::Bool => Value::Bool(dice.r#gen()),
        Type::Dynamic => {
            let actual = any_type(dice, 1);
            value_of(dice, &actual)
        }
        Type::List(ty) | Type::Set(ty) => Value::list(few(dice, |dice| value_of(dice, ty))),
        Type::Map(ty) => Value::map(few(dice, |dice| {
            (*pick(dice, ODD_TEXTS), value_of(dice, ty))
        })),
        Type::Tuple(types) => Value::list(types.iter().map(|ty| value_of(dice, ty))),
        Type::Object(types) => {
            Value::map((types.iter()).map(|(name, ty)| (name.clone(), value_of(dice, ty))))
        }
    }
}

fn few<T>(dice: &mut Dice, make: impl Fn(&mut Dice) -> T) -> Vec<T> {
    (0..dice.gen_range(0..4)).map(|_| make(dice)).collect()
}
