//! Functions of any value: conversions, marks, and the first that is set.

use unicode_segmentation::UnicodeSegmentation;

use super::Function;
use super::call::*;
use crate::hcl::value::{Error, Type, Value, convert, types::is_convertible, unify};

const WHATEVER: Parameter = ANY.or_null().or_unknown();
const MARKED: &[Parameter] = &[WHATEVER.with_marks()];

const fn passing(name: &'static str, body: Body) -> Function {
    function(name, MARKED, body).selecting().nullable()
}

pub const FUNCTIONS: &[Function] = &[
    passing("tostring", |call| to(call, Type::String)).giving(string),
    passing("tonumber", |call| to(call, Type::Number)).giving(number),
    passing("tobool", |call| to(call, Type::Bool)).giving(boolean),
    passing("tolist", |call| to(call, Type::List(Type::Dynamic.into()))),
    passing("toset", |call| to(call, Type::Set(Type::Dynamic.into()))),
    passing("tomap", |call| to(call, Type::Map(Type::Dynamic.into()))),
    passing("sensitive", |call| {
        Ok(call.value(0).clone().sensitive_if(true))
    }),
    passing("nonsensitive", nonsensitive),
    // No value here is ephemeral.
    passing("ephemeralasnull", |call| Ok(call.value(0).clone())),
    function("issensitive", MARKED, is_sensitive).giving(boolean),
    function("coalesce", &[WHATEVER], coalesce)
        .variadic(WHATEVER)
        .selecting(),
    function("coalescelist", &[WHATEVER], coalesce_list)
        .variadic(WHATEVER)
        .selecting(),
    function(
        "length",
        &[ANY.or_unknown().or_untyped().with_marked_parts()],
        length,
    )
    .giving(number),
];

fn to(call: &Call, ty: Type) -> Outcome {
    let value = call.value(0);
    if !value.is_known() && is_convertible(&value.ty(), &ty) {
        let (content, marks) = (Value::unknown(ty).content, value.marks);
        return Ok(Value { content, marks });
    }
    convert(value, &ty)
}

fn nonsensitive(call: &mut Call) -> Outcome {
    let mut value = call.value(0).clone();
    value.marks.sensitive = false;
    Ok(value)
}

fn is_sensitive(call: &mut Call) -> Outcome {
    Ok(match call.is_known() {
        true => Value::bool(call.value(0).marks.sensitive),
        false => Value::unknown(Type::Bool),
    })
}

fn coalesce(call: &mut Call) -> Outcome {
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

fn coalesce_list(call: &mut Call) -> Outcome {
    let mut known = call.arguments.iter().take_while(|value| value.is_known());
    if let Some(index) = known.position(|v| !matches!(Shape::of(v), Shape::List(_) | Shape::Tuple))
    {
        return Err(call.mistyped(index, "a list or a tuple"));
    }
    let mut candidates = call.arguments.iter().filter(|value| !value.is_null());
    match candidates.find(|value| value.length() != Some(0)) {
        Some(value) if value.is_known() => Ok(value.clone()),
        Some(_) => Ok(Value::unknown(Type::Dynamic)),
        None => Err(Error::invalid("every argument is null or empty")),
    }
}

fn length(call: &mut Call) -> Outcome {
    let value = opened(call.value(0));
    if value.has_type(&Type::Number) || value.has_type(&Type::Bool) {
        return Err(call.mistyped(0, "a string or a collection"));
    }
    let characters = value.as_str().map(|text| text.graphemes(true).count());
    Ok(match characters.or(value.length()) {
        Some(length) => Value::int(length as i64),
        None => Value::bounded(Type::Number, Some(value.length_bounds())),
    })
}
