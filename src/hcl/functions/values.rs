//! Functions that take any value: type conversions, sensitivity marks, `coalesce` and `length`.

use unicode_segmentation::UnicodeSegmentation;

use super::Function;
use super::call::*;
use crate::hcl::value::{Error, Type, Value, convert, types::is_convertible, unify};

const ANY_OR_NULL_OR_UNKNOWN: Parameter = ANY.or_null().or_unknown();
const MARKED: &[Parameter] = &[ANY_OR_NULL_OR_UNKNOWN.with_marks()];

/// Declares a function that passes on its one argument, converted or with other marks.
const fn pass_through(name: &'static str, body: Body) -> Function {
    function(name, MARKED, body)
        .selecting_arguments()
        .nullable()
}

pub const FUNCTIONS: &[Function] = &[
    pass_through("tostring", |call| to(call, Type::String)).returning(string),
    pass_through("tonumber", |call| to(call, Type::Number)).returning(number),
    pass_through("tobool", |call| to(call, Type::Bool)).returning(boolean),
    pass_through("tolist", |call| to(call, Type::List(Type::Dynamic.into()))),
    pass_through("toset", |call| to(call, Type::Set(Type::Dynamic.into()))),
    pass_through("tomap", |call| to(call, Type::Map(Type::Dynamic.into()))),
    pass_through("sensitive", |call| {
        Ok(call.value(0).clone().sensitive_if(true))
    }),
    pass_through("nonsensitive", nonsensitive),
    // No value here is ephemeral.
    pass_through("ephemeralasnull", |call| Ok(call.value(0).clone())),
    function("issensitive", MARKED, is_sensitive).returning(boolean),
    function("coalesce", &[ANY_OR_NULL_OR_UNKNOWN], coalesce)
        .variadic(ANY_OR_NULL_OR_UNKNOWN)
        .selecting_arguments(),
    function("coalescelist", &[ANY_OR_NULL_OR_UNKNOWN], coalesce_list)
        .variadic(ANY_OR_NULL_OR_UNKNOWN)
        .selecting_arguments(),
    function(
        "length",
        &[ANY.or_unknown().or_untyped().with_marked_parts()],
        length,
    )
    .returning(number),
];

fn to(call: &Call, ty: Type) -> CallResult {
    let value = call.value(0);
    if !value.is_known() && is_convertible(&value.ty(), &ty) {
        let (content, marks) = (Value::unknown(ty).content, value.marks);
        return Ok(Value { content, marks });
    }
    convert(value, &ty)
}

fn nonsensitive(call: &mut Call) -> CallResult {
    let mut value = call.value(0).clone();
    value.marks.sensitive = false;
    Ok(value)
}

fn is_sensitive(call: &mut Call) -> CallResult {
    Ok(match call.is_known() {
        true => Value::bool(call.value(0).marks.sensitive),
        false => Value::unknown(Type::Bool),
    })
}

fn coalesce(call: &mut Call) -> CallResult {
    let types: Vec<Type> = call.arguments.iter().map(Value::ty).collect();
    let ty =
        unify(&types).ok_or_else(|| Error::invalid("all arguments must have the same type"))?;
    let mut converted = call.arguments.iter().flat_map(|value| convert(value, &ty));
    match converted
        .find(|value| !value.is_null() && (ty != Type::String || value.as_str() != Some("")))
    {
        Some(value) if value.is_known() => Ok(value),
        Some(value) if value.has_type(&ty) => Ok(value),
        Some(_) => Ok(Value::unknown(ty)),
        None => Err(Error::invalid("every argument is null or an empty string")),
    }
}

fn coalesce_list(call: &mut Call) -> CallResult {
    let mut known = call.arguments.iter().take_while(|value| value.is_known());
    if let Some(index) = known.position(|v| {
        !matches!(
            CollectionKind::of(v),
            CollectionKind::List(_) | CollectionKind::Tuple
        )
    }) {
        return Err(call.wrong_type(index, "a list or a tuple"));
    }
    let mut candidates = call.arguments.iter().filter(|value| !value.is_null());
    match candidates.find(|value| value.length() != Some(0)) {
        Some(value) if value.is_known() => Ok(value.clone()),
        Some(_) => Ok(Value::unknown(Type::Dynamic)),
        None => Err(Error::invalid("every argument is null or empty")),
    }
}

fn length(call: &mut Call) -> CallResult {
    let value = expand_unknown(call.value(0));
    if value.has_type(&Type::Number) || value.has_type(&Type::Bool) {
        return Err(call.wrong_type(0, "a string or a collection"));
    }
    let characters = value.as_str().map(|text| text.graphemes(true).count());
    Ok(match characters.or(value.length()) {
        Some(length) => Value::int(length as i64),
        None => Value::bounded(Type::Number, Some(value.length_bounds())),
    })
}
