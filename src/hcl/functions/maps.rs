//! Functions of maps and objects.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::Function;
use super::call::*;
use crate::hcl::value::equality::same_type;
use crate::hcl::value::{Content, Error, Type, Value, convert};

const MAPPING: Parameter = ANY.or_unknown().with_marked_parts();
const MARKED: Parameter = ANY.or_null().or_unknown().with_marks();

pub const FUNCTIONS: &[Function] = &[
    function("keys", &[MAPPING], keys),
    function("values", &[MAPPING], values).selecting(),
    function("lookup", &[MAPPING, STRING.or_unknown()], lookup)
        .optional(MARKED, 1)
        .selecting()
        .nullable(),
    function("merge", &[], merge).variadic(MARKED).selecting(),
    function("transpose", &[Parameter::of(map_of_lists)], transpose).giving(map_of_lists),
    function("zipmap", &[STRINGS.or_unknown(), MAPPING], zip).selecting(),
];

fn map_of_lists() -> Type {
    Type::Map(strings().into())
}

fn not_a_mapping(call: &Call, index: usize) -> Error {
    call.mistyped(index, "a map or an object")
}

fn keys(call: &mut Call) -> Outcome {
    let mapping = opened(call.value(0));
    let keys = mapping.entries().into_iter().flat_map(|all| all.keys());
    let keys = keys.map(|key| Content::String(key.clone()).into());
    match Shape::of(&mapping) {
        Shape::Map(_) => Ok(unless_opened(
            Value::list(Type::String, keys),
            call.is_known(),
        )),
        Shape::Object => Ok(Value::tuple(keys)),
        _ => Err(not_a_mapping(call, 0)),
    }
}

fn values(call: &mut Call) -> Outcome {
    let mapping = opened(call.value(0));
    let values = mapping.children().cloned();
    let result = match Shape::of(&mapping) {
        Shape::Map(element) => Value::list(element.clone(), values),
        Shape::Object => Value::tuple(values),
        _ => return Err(not_a_mapping(call, 0)),
    };
    Ok(unless_opened(result, call.is_known()))
}

fn lookup(call: &mut Call) -> Outcome {
    let mapping = opened(call.value(0));
    let element = match Shape::of(&mapping) {
        Shape::Map(element) => element,
        Shape::Object => &Type::Dynamic,
        _ => return Err(not_a_mapping(call, 0)),
    };
    let default = call.arguments.get(2).map(|value| convert(value, element));
    let default = default.transpose().map_err(|error| in_argument(error, 2))?;
    let Some((entries, key)) = mapping.entries().zip(call.value(1).as_str()) else {
        return Ok(Value::unknown(element.clone()));
    };
    let found = entries.get(key).cloned().or(default);
    let found = found.ok_or_else(|| call.refuse(0, format!("it has no key {key:?}")))?;
    Ok(unless_opened(found, call.value(0).is_known()))
}

/// The result is a map only if all the arguments are maps of one type.
fn merge(call: &mut Call) -> Outcome {
    let (mut merged, mut sensitive, mut has_all_keys) = (BTreeMap::new(), false, true);
    let mut is_past_untyped = false;
    for (index, argument) in call.arguments.iter().enumerate() {
        // After an argument with no type, OpenTofu checks only those that have something in them.
        is_past_untyped |= argument.is_untyped();
        let is_excused = is_past_untyped
            && argument
                .length()
                .map_or(!argument.is_known() || argument.is_null(), |n| n == 0);
        if !is_excused && !matches!(Shape::of(argument), Shape::Map(_) | Shape::Object) {
            return Err(not_a_mapping(call, index));
        }
        sensitive |= argument.marks.sensitive && !argument.is_null();
        let argument = opened(argument);
        has_all_keys &= argument.is_known();
        if let Some(entries) = argument.entries() {
            merged.extend(
                entries
                    .iter()
                    .map(|(key, value)| (key.clone(), value.clone())),
            );
        }
    }
    let is_uniform = || call.arguments.iter().all(|v| same_type(v, call.value(0)));
    let result = match call.arguments.first().map(Shape::of) {
        Some(Shape::Map(element)) if is_uniform() => Value::map(element.clone(), merged),
        _ if !call.is_known() && (is_past_untyped || !has_all_keys) => {
            Value::unknown(Type::Dynamic)
        }
        _ => Value::object(merged),
    };
    Ok(unless_opened(result, call.is_known()).sensitive_if(sensitive))
}

fn transpose(call: &mut Call) -> Outcome {
    if !call.is_wholly_known() {
        return Ok(Value::unknown(map_of_lists()));
    }
    let mut keys_by_value: BTreeMap<Arc<str>, Vec<&str>> = BTreeMap::new();
    for (key, list) in call
        .value(0)
        .entries()
        .into_iter()
        .flat_map(|all| all.iter())
    {
        let null = || call.refuse(0, format!("there is a null under the key {key:?}"));
        for value in list.elements().ok_or_else(null)? {
            let value = value.as_str().ok_or_else(null)?;
            keys_by_value.entry(value.into()).or_default().push(key);
        }
    }
    let entries = keys_by_value.into_iter();
    Ok(Value::map(
        strings(),
        entries
            .map(|(value, keys)| (value, list_of_strings(keys)))
            .collect(),
    ))
}

fn zip(call: &mut Call) -> Outcome {
    let values = opened(call.value(1));
    let element = match Shape::of(&values) {
        Shape::List(element) => Some(element.clone()),
        Shape::Tuple => None,
        _ => return Err(call.mistyped(1, "a list or a tuple")),
    };
    if !call.value(0).is_wholly_known() || !values.is_known() {
        return Ok(Value::unknown(
            element.map_or(Type::Dynamic, |ty| Type::Map(ty.into())),
        ));
    }
    let keys = call.texts(0)?;
    if values.length() != Some(keys.len()) {
        return Err(Error::invalid("there must be as many keys as values"));
    }
    let entries = keys
        .into_iter()
        .map(Arc::from)
        .zip(values.children().cloned());
    let result = match element {
        Some(element) => Value::map(element, entries.collect()),
        None => Value::object(entries.collect()),
    };
    Ok(unless_opened(result, call.is_known()))
}
