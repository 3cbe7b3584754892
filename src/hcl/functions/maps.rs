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
    function("values", &[MAPPING], values).selecting_arguments(),
    function("lookup", &[MAPPING, STRING.or_unknown()], lookup)
        .optional(MARKED, 1)
        .selecting_arguments()
        .nullable(),
    function("merge", &[], merge)
        .variadic(MARKED)
        .selecting_arguments(),
    function("transpose", &[Parameter::of(map_of_lists)], transpose).returning(map_of_lists),
    function("zipmap", &[STRINGS.or_unknown(), MAPPING], zip).selecting_arguments(),
];

fn map_of_lists() -> Type {
    Type::Map(strings().into())
}

fn not_a_mapping(call: &Call, index: usize) -> Error {
    call.wrong_type(index, "a map or an object")
}

fn keys(call: &mut Call) -> CallResult {
    let mapping = expand_unknown(call.value(0));
    let keys = mapping.entries().into_iter().flat_map(|all| all.keys());
    let keys = keys.map(|key| Content::String(key.clone()).into());
    match CollectionKind::of(&mapping) {
        CollectionKind::Map(_) => Ok(unknown_unless(
            Value::list(Type::String, keys),
            call.is_known(),
        )),
        CollectionKind::Object => Ok(Value::tuple(keys)),
        _ => Err(not_a_mapping(call, 0)),
    }
}

fn values(call: &mut Call) -> CallResult {
    let mapping = expand_unknown(call.value(0));
    let values = mapping.children().cloned();
    let result = match CollectionKind::of(&mapping) {
        CollectionKind::Map(element) => Value::list(element.clone(), values),
        CollectionKind::Object => Value::tuple(values),
        _ => return Err(not_a_mapping(call, 0)),
    };
    Ok(unknown_unless(result, call.is_known()))
}

fn lookup(call: &mut Call) -> CallResult {
    let mapping = expand_unknown(call.value(0));
    let element = match CollectionKind::of(&mapping) {
        CollectionKind::Map(element) => element,
        CollectionKind::Object => &Type::Dynamic,
        _ => return Err(not_a_mapping(call, 0)),
    };
    let default = call.arguments.get(2).map(|value| convert(value, element));
    let default = default.transpose().map_err(|error| in_argument(error, 2))?;
    let Some((entries, key)) = mapping.entries().zip(call.value(1).as_str()) else {
        return Ok(Value::unknown(element.clone()));
    };
    let found = entries.get(key).cloned().or(default);
    let found = found.ok_or_else(|| call.invalid_argument(0, format!("it has no key {key:?}")))?;
    Ok(unknown_unless(found, call.value(0).is_known()))
}

/// The result is a map only if all the arguments are maps of one type.
fn merge(call: &mut Call) -> CallResult {
    let (mut merged, mut sensitive, mut has_all_keys) = (BTreeMap::new(), false, true);
    let mut is_past_untyped = false;
    for (index, argument) in call.arguments.iter().enumerate() {
        // After an untyped argument, OpenTofu checks the types only of arguments that are known,
        // not null and not empty.
        is_past_untyped |= argument.is_untyped();
        let skips_check = is_past_untyped
            && argument
                .length()
                .map_or(!argument.is_known() || argument.is_null(), |n| n == 0);
        if !skips_check
            && !matches!(
                CollectionKind::of(argument),
                CollectionKind::Map(_) | CollectionKind::Object
            )
        {
            return Err(not_a_mapping(call, index));
        }
        sensitive |= argument.marks.sensitive && !argument.is_null();
        let argument = expand_unknown(argument);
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
    let result = match call.arguments.first().map(CollectionKind::of) {
        Some(CollectionKind::Map(element)) if is_uniform() => Value::map(element.clone(), merged),
        _ if !call.is_known() && (is_past_untyped || !has_all_keys) => {
            Value::unknown(Type::Dynamic)
        }
        _ => Value::object(merged),
    };
    Ok(unknown_unless(result, call.is_known()).sensitive_if(sensitive))
}

fn transpose(call: &mut Call) -> CallResult {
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
        let null = || call.invalid_argument(0, format!("there is a null under the key {key:?}"));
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

fn zip(call: &mut Call) -> CallResult {
    let values = expand_unknown(call.value(1));
    let element = match CollectionKind::of(&values) {
        CollectionKind::List(element) => Some(element.clone()),
        CollectionKind::Tuple => None,
        _ => return Err(call.wrong_type(1, "a list or a tuple")),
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
    Ok(unknown_unless(result, call.is_known()))
}
