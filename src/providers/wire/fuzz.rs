//! Fuzzes the encoding and decoding of values, using [`crate::fuzz`]. An input is a type in JSON, a
//! newline and a value.

use std::collections::BTreeMap;

use rand::Rng;
use serde_json::json;

use super::{json, msgpack};
use crate::fuzz::mutate::{self, ODD_NUMBERS, ODD_TEXTS, pick};
use crate::fuzz::{FuzzRng, run_round};
use crate::model::{AttrStep, DeclaredTypes, Type, Value};
use crate::providers::rules::{TypeRetention, TypeSource, ValueWithTypes, conform};

#[test]
fn a_value_that_decodes_fits_its_type_and_survives_the_wire() {
    let make = |dice: &mut FuzzRng| {
        let ty = any_type(dice, 3);
        let ValueWithTypes { value, types } = value_of(dice, &ty);
        let (packed, stored) = (
            msgpack::encode(&value, &ty, &types),
            json::encode(&json::wrap(&value, &types)),
        );
        let encoded = match dice.gen_range(0..5) {
            0 => packed,
            1 => json!(value).to_string().into(),
            2 => (mutate::json(dice, &serde_json::from_slice(&stored).unwrap()).to_string()).into(),
            _ => mutate::bytes(dice, &packed),
        };
        [json!(ty).to_string().into(), encoded].join(&b'\n')
    };
    run_round(6000, make, |input| {
        let end = input.iter().position(|&byte| byte == b'\n');
        let (ty, encoded) = input.split_at(end.map_or(0, |end| end + 1));
        let Ok(ty) = serde_json::from_slice(ty) else {
            return false;
        };
        let decoded = json::decode(encoded, &ty).or_else(|_| msgpack::decode(encoded, &ty));
        let Ok(ValueWithTypes { value, types }) = decoded else {
            return false;
        };
        let is_same = |other: Result<ValueWithTypes, _>| {
            other.is_ok_and(|other| other.value == value && other.types == types)
        };
        let fits = conform(&value, &ty).is_ok_and(|fitted| fitted == value);
        assert!(fits, "it does not fit its type");
        let unpacked = msgpack::decode(&msgpack::encode(&value, &ty, &types), &ty);
        assert!(is_same(unpacked), "MessagePack changes it");
        // A state holds no unknown.
        if value.is_known() {
            let recorded = serde_json::from_str(&json!(types).to_string()).unwrap();
            let restored = json::decode(&json::encode(&json::wrap(&value, &recorded)), &ty);
            assert!(is_same(restored), "JSON changes it");
            for keep in [TypeRetention::Unchanged, TypeRetention::Fitting] {
                let carried = TypeSource::new(&value, &ty, &types).retype(&value, &ty, keep);
                assert!(carried == types, "an unchanged value loses its types");
            }
        }
        true
    });
}

fn any_type(dice: &mut FuzzRng, depth: u32) -> Type {
    let inner = |dice: &mut FuzzRng| any_type(dice, depth - 1);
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
            let field = |dice: &mut FuzzRng| {
                let name = *pick(dice, &["id", "type", "value"]);
                (name.into(), inner(dice))
            };
            Type::Object(few(dice, field).into_iter().collect())
        }
    }
}

/// Sets are left out of order, and may repeat an element.
fn value_of(dice: &mut FuzzRng, ty: &Type) -> ValueWithTypes {
    match ty {
        _ if dice.gen_ratio(1, 10) => pick(dice, &[Value::Null, Value::Unknown]).clone().into(),
        Type::String => Value::from(*pick(dice, ODD_TEXTS)).into(),
        Type::Number => (pick(dice, ODD_NUMBERS).parse())
            .map_or(Value::Null, Value::Number)
            .into(),
        Type::Bool => Value::Bool(dice.r#gen()).into(),
        Type::Dynamic => {
            let actual = any_type(dice, 1);
            value_of(dice, &actual).declaring(actual)
        }
        Type::List(ty) | Type::Set(ty) => {
            ValueWithTypes::list(few(dice, |dice| value_of(dice, ty)))
        }
        Type::Map(ty) => {
            // `ValueWithTypes::map` would normalize the keys, and the test needs odd ones.
            let entry = |dice: &mut FuzzRng| (*pick(dice, ODD_TEXTS), value_of(dice, ty));
            let entries: BTreeMap<_, _> = few(dice, entry).into_iter().collect();
            let types = entries
                .iter()
                .map(|(key, it)| (AttrStep::from(*key), it.types.clone()));
            let types = DeclaredTypes::of_children(types);
            let value = Value::map(entries.into_iter().map(|(key, it)| (key, it.value)));
            ValueWithTypes { value, types }
        }
        Type::Tuple(types) => {
            ValueWithTypes::list(types.iter().map(|ty| value_of(dice, ty)).collect())
        }
        Type::Object(types) => {
            let fields = types
                .iter()
                .map(|(name, ty)| (name.clone(), value_of(dice, ty)));
            ValueWithTypes::map(fields.collect())
        }
    }
}

fn few<T>(dice: &mut FuzzRng, make: impl Fn(&mut FuzzRng) -> T) -> Vec<T> {
    (0..dice.gen_range(0..4)).map(|_| make(dice)).collect()
}
