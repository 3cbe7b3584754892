//! HCL's type conversions, as they are applied to arguments and variables.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::equality::same_type;
use super::types::{element_for_any, is_convertible, resolved};
use super::{Content, Entries, Error, Type, Value, number, type_name, unify};

/// Converts a value to a type. Where `to` has `any`, the value keeps its own type. An object loses
/// the attributes that `to` does not name.
pub fn convert(value: &Value, to: &Type) -> Result<Value, Error> {
    if *to == Type::Dynamic || value.has_type(to) {
        return Ok(value.clone());
    }
    let retyped = |from: &Type| match is_convertible(from, to) {
        true => Ok(Arc::new(resolved(from, to))),
        false => Err(mismatch(value, to)),
    };
    let mut converted: Value = match (&value.content, to) {
        (Content::Null(from), _) => Content::Null(retyped(from)?).into(),
        (
            Content::Unknown {
                ty, may_be_null, ..
            },
            _,
        ) => Value::unknown_as(retyped(ty)?, *may_be_null),
        (_, Type::String) if let Some(text) = value.scalar_text() => Value::string(text),
        (Content::String(text), Type::Number) => Content::Number(number::parse(text)?).into(),
        (Content::String(text), Type::Bool) => match &**text {
            "true" | "1" => Value::bool(true),
            "false" | "0" => Value::bool(false),
            _ => return Err(Error::invalid(r#"a bool is required: "true" or "false""#)),
        },
        (Content::Set(..), Type::List(_)) if value.length().is_none() => {
            Value::unknown(Arc::unwrap_or_clone(retyped(&value.ty())?))
        }
        (Content::List(..) | Content::Set(..) | Content::Tuple(_), Type::List(element)) => {
            let (element, elements) = convert_elements(value, to, element)?;
            Value::list(element, elements)
        }
        (Content::List(..) | Content::Set(..) | Content::Tuple(_), Type::Set(element)) => {
            let (element, mut elements) = convert_elements(value, to, element)?;
            // As in OpenTofu, a null does not make the set sensitive.
            elements
                .iter_mut()
                .for_each(|it| it.marks.sensitive &= !it.is_null());
            Value::set(element, elements)
        }
        (Content::Map(_, entries) | Content::Object(entries), Type::Map(element)) => {
            let (element, values) = convert_elements(value, to, element)?;
            Value::map(element, entries.keys().cloned().zip(values).collect())
        }
        (Content::Tuple(elements), Type::Tuple(types)) if elements.len() == types.len() => {
            let pairs = elements.iter().zip(types).enumerate();
            let elements = pairs.map(|(index, (element, ty))| {
                convert(element, ty).map_err(|error| in_child(error, value, index))
            });
            Value::tuple(elements.collect::<Result<Vec<_>, _>>()?)
        }
        (Content::Tuple(_), Type::Tuple(types)) => {
            let message = format!("a tuple of {} elements is required", types.len());
            return Err(Error::Invalid(message));
        }
        (Content::Map(_, entries) | Content::Object(entries), Type::Object(fields)) => {
            to_object(entries, fields)?
        }
        _ => return Err(mismatch(value, to)),
    };
    converted.marks.origin = value.marks.origin;
    Ok(converted.sensitive_if(value.marks.sensitive))
}

fn mismatch(value: &Value, to: &Type) -> Error {
    let (wanted, found) = (type_name(to), type_name(&value.ty()));
    Error::Invalid(format!("{wanted} required, but found {found}"))
}

pub(super) fn in_child(error: Error, parent: &Value, index: usize) -> Error {
    match parent.entries().and_then(|all| all.keys().nth(index)) {
        Some(key) => error.within(format_args!("element {key:?}")),
        None => error.within(format_args!("element {index}")),
    }
}

fn to_object(entries: &Entries, fields: &BTreeMap<Arc<str>, Type>) -> Result<Value, Error> {
    let attributes = fields.iter().map(|(name, ty)| {
        let missing = || Error::Invalid(format!("attribute {name:?} is required"));
        let value = convert(entries.get(name).ok_or_else(missing)?, ty);
        let value = value.map_err(|error| error.within(format_args!("attribute {name:?}")))?;
        Ok((name.clone(), value))
    });
    attributes.collect::<Result<_, _>>().map(Value::object)
}

/// Converts the children of a value to elements of the collection type `to`, and returns the one
/// type that they then have.
fn convert_elements(value: &Value, to: &Type, element: &Type) -> Result<(Type, Vec<Value>), Error> {
    let own = match &value.content {
        Content::List(own, _) | Content::Set(own, _) | Content::Map(own, _) => Some(&**own),
        _ => None,
    };
    let element = match (own, element) {
        (Some(own), Type::Dynamic) => {
            return Ok((own.clone(), value.children().cloned().collect()));
        }
        (None, Type::Dynamic) => &element_for_any(&value.ty()).ok_or_else(mixed_types_error)?,
        _ => element,
    };
    let convert_all = |children: &mut dyn Iterator<Item = &Value>, ty: &Type| {
        let converted = children.enumerate().map(|(index, child)| {
            convert(child, ty).map_err(|error| in_child(error, value, index))
        });
        converted.collect::<Result<Vec<_>, _>>()
    };
    let mut children = convert_all(&mut value.children(), element)?;
    if children.is_empty() && own.is_some_and(|own| !is_convertible(own, element)) {
        return Err(mismatch(value, to));
    }
    if children.is_empty() || !element.has_dynamic() {
        return Ok((element.clone(), children));
    }
    // Each child kept its own type in place of `any`. OpenTofu unifies those types only in these
    // cases.
    let must_unify = match to {
        Type::List(_) => own.is_none(),
        Type::Map(_) => !matches!(element, Type::Tuple(_)),
        _ => false,
    };
    if must_unify {
        let types: Vec<Type> = children.iter().map(Value::ty).collect();
        let common = unify(&types).ok_or_else(mixed_types_error)?;
        children = convert_all(&mut children.iter(), &common)?;
    }
    uniform(children)
}

/// Requires the values to have one type, and returns it. An untyped null or unknown is converted to
/// that type.
pub fn uniform(mut values: Vec<Value>) -> Result<(Type, Vec<Value>), Error> {
    let mut typed = values.iter().filter(|value| !value.is_untyped());
    let Some(first) = typed.next() else {
        return Ok((Type::Dynamic, values));
    };
    if !typed.all(|value| same_type(first, value)) {
        return Err(mixed_types_error());
    }
    let ty = first.ty();
    for value in values.iter_mut().filter(|value| value.is_untyped()) {
        *value = convert(value, &ty)?;
    }
    Ok((ty, values))
}

fn mixed_types_error() -> Error {
    Error::invalid("all elements must have the same type")
}
