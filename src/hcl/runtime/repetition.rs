//! The forms behind `count`, `for_each`, `enabled` and `for` expressions: they check what a loop
//! ranges over, and build the object that it makes.

use std::collections::BTreeMap;
use std::sync::Arc;

use pravo_cue::{CallFailure, stdlib};

use super::forms::Arguments;
use super::with_selected_origin;
use crate::hcl::value::{Content, Type, Value, convert, type_name};

/// `[0, 1, ...]`, as many as `count` asks for. The result is never sensitive, since the instances'
/// addresses reveal the count anyway.
pub fn count(arguments: &mut Arguments) -> Result<Value, CallFailure> {
    let given: [Value; 1] = arguments.exactly()?;
    let count = match arguments
        .checked(convert(&given[0], &Type::Number), &given)?
        .content
    {
        Content::Unknown { .. } => return Ok(Value::unknown(Type::List(Type::Number.into()))),
        Content::Number(number) if number.is_int() && !number.is_negative() => number.to_i64(),
        _ => {
            return Err(invalid(
                "count must be a whole number, and not negative",
                &given[0],
            ));
        }
    };
    match count.filter(|&count| count as usize <= stdlib::MAX_ELEMENTS) {
        Some(count) => Ok(Value::tuple(
            (0..count).map(|index| Value::number(index.into())),
        )),
        None => Err(CallFailure::limit(format!(
            "count is more than {}",
            stdlib::MAX_ELEMENTS
        ))),
    }
}

/// The instances that a `for_each` asks for, by their keys.
pub fn each(arguments: &mut Arguments) -> Result<Value, CallFailure> {
    let [given] = arguments.exactly()?;
    let unknown = || Value::unknown(Type::Map(Type::Dynamic.into()));
    let refusal = match &given.content {
        _ if given.marks.sensitive => {
            "for_each may not be sensitive, since its keys become addresses".to_owned()
        }
        Content::Map(..) | Content::Object(_) => return Ok(given),
        Content::Unknown { ty, .. }
            if matches!(
                **ty,
                Type::Dynamic | Type::Set(_) | Type::Map(_) | Type::Object(_)
            ) =>
        {
            return Ok(unknown());
        }
        Content::Set(..) if !given.is_wholly_known() => return Ok(unknown()),
        Content::Set(_, elements) => {
            let entry = |it: &Value| Some((it.as_str()?.into(), it.clone()));
            match elements.iter().map(entry).collect() {
                Some(entries) => return Ok(Value::object(entries)),
                None => "the set of a for_each must hold strings alone".to_owned(),
            }
        }
        Content::Null(_) => "for_each may not be null".to_owned(),
        _ => format!(
            "for_each must be a map or a set of strings, not {}",
            type_name(&given.ty())
        ),
    };
    Err(invalid(refusal, &given))
}

/// Whether a resource or a module has its one instance.
pub fn enabled(arguments: &mut Arguments) -> Result<Value, CallFailure> {
    let [given] = arguments.exactly()?;
    match given.marks.sensitive {
        true => Err(invalid(
            "enabled may not be sensitive, since a plan shows it",
            &given,
        )),
        false => to_condition(arguments, &given),
    }
}

/// Converts a condition to a bool. It may be unknown, but not null.
pub fn to_condition(arguments: &Arguments, given: &Value) -> Result<Value, CallFailure> {
    match given.is_null() {
        true => Err(invalid("a condition may not be null", given)),
        false => arguments.checked(convert(given, &Type::Bool), std::slice::from_ref(given)),
    }
}

/// Checks the source of a loop, which then visits its members in HCL's order and with HCL's keys.
///
/// An optional second argument is the loop's condition, evaluated for an unknown member. It must be
/// a valid condition even if the collection is empty.
pub fn items(arguments: &mut Arguments) -> Result<Value, CallFailure> {
    let given = arguments.get(0)?;
    if arguments.call.argument_count() > 1 && (given.is_known() || given.ty() != Type::Dynamic) {
        let condition = arguments.get(1)?;
        to_condition(arguments, &condition)?;
    }
    let found = match given.ty() {
        _ if given.is_null() => "null".to_owned(),
        ty @ (Type::String | Type::Number | Type::Bool) => type_name(&ty),
        _ => return Ok(given),
    };
    Err(invalid(
        format!("a loop needs a collection, not {found}"),
        &given,
    ))
}

/// Builds an object from a list of `[KEY, VALUE]`. If it is grouped, each key has the list of its
/// values.
pub fn object(arguments: &mut Arguments, is_grouped: bool) -> Result<Value, CallFailure> {
    let [pairs] = arguments.exactly()?;
    let (mut is_known, mut is_sensitive) = (pairs.is_known(), pairs.marks.sensitive);
    let mut groups = BTreeMap::<Arc<str>, Vec<Value>>::new();
    for pair in pairs.elements().unwrap_or_default() {
        let Some([key, value]) = pair.elements() else {
            return Err(invalid("each element must be a key and a value", pair));
        };
        let key = arguments.checked(convert(key, &Type::String), std::slice::from_ref(key))?;
        is_sensitive |= key.marks.sensitive || pair.marks.sensitive;
        is_known &= key.is_known();
        let Some(name) = key.as_str() else {
            match key.is_null() {
                true => return Err(invalid("a key may not be null", &key)),
                false => continue,
            }
        };
        let group = groups.entry(name.into()).or_default();
        group.push(value.clone());
        if group.len() > 1 && !is_grouped {
            let name = if is_sensitive {
                pravo_cue::REDACTED.to_owned()
            } else {
                format!("{name:?}")
            };
            return Err(CallFailure::invalid(format!(
                "two items of the loop have the key {name}"
            )));
        }
    }
    let entries = groups.into_iter().filter_map(|(name, mut group)| {
        Some((
            name,
            if is_grouped {
                Value::tuple(group)
            } else {
                group.pop()?
            },
        ))
    });
    let result = match is_known {
        true => Value::object(entries.collect()),
        false => Value::unknown(Type::Dynamic),
    };
    Ok(with_selected_origin(
        result.sensitive_if(is_sensitive),
        &[],
        arguments.call,
    ))
}

fn invalid(message: impl Into<String>, value: &Value) -> CallFailure {
    CallFailure::invalid_value(message, value.marks.origin)
}
