//! HCL's `==`. It never converts: `"1"` is not `1`, and a list is not a tuple. All nulls are equal.

use std::cmp::Ordering;

use super::operators::by_bounds;
use super::{Content, Type, Value};

/// Whether two values are equal, or `None` if that depends on an unknown.
pub fn equals(a: &Value, b: &Value) -> Option<bool> {
    match (&a.content, &b.content) {
        (Content::String(a), Content::String(b)) => Some(a == b),
        (Content::Number(a), Content::Number(b)) => Some(a == b),
        (Content::Bool(a), Content::Bool(b)) => Some(a == b),
        (Content::Null(_), Content::Null(_)) => Some(true),
        (Content::Null(_), _) => (!b.may_be_null()).then_some(false),
        (_, Content::Null(_)) => (!a.may_be_null()).then_some(false),
        (Content::Unknown { .. }, Content::String(text)) if !text.starts_with(a.prefix()) => {
            Some(false)
        }
        (Content::String(text), Content::Unknown { .. }) if !text.starts_with(b.prefix()) => {
            Some(false)
        }
        _ if by_bounds(a, b, Ordering::is_eq) == Some(false) => Some(false),
        (Content::Unknown { .. }, Content::Unknown { .. }) => None,
        (Content::Unknown { ty, .. }, _) => (!conforms(&b.ty(), ty)).then_some(false),
        (_, Content::Unknown { ty, .. }) => (!conforms(&a.ty(), ty)).then_some(false),
        _ if same_type(a, b) => same_children(a, b),
        _ if has_open_type(a) || has_open_type(b) => {
            let (a, b) = (a.ty(), b.ty());
            (!conforms(&a, &b) && !conforms(&b, &a)).then_some(false)
        }
        _ => Some(false),
    }
}

fn same_children(a: &Value, b: &Value) -> Option<bool> {
    if matches!(a.content, Content::Set(..)) && !(a.is_wholly_known() && b.is_wholly_known()) {
        return None;
    }
    let keys = a.entries().zip(b.entries());
    if a.length() != b.length() || keys.is_some_and(|(a, b)| !a.keys().eq(b.keys())) {
        return Some(false);
    }
    if let (Content::Set(_, a), Content::Set(_, b)) = (&a.content, &b.content) {
        // Elements with the same sort key keep their insertion order, so the sets may differ in
        // order.
        let is_in_b = |(index, element): (usize, &Value)| {
            let mut near_first = b[index..].iter().chain(b[..index].iter().rev());
            near_first.any(|other| equals(element, other) == Some(true))
        };
        return Some(a.iter().enumerate().all(is_in_b));
    }
    for (a, b) in a.children().zip(b.children()) {
        if !equals(a, b)? {
            return Some(false);
        }
    }
    Some(true)
}

/// Whether `a.ty() == b.ty()`, without making the types.
pub fn same_type(a: &Value, b: &Value) -> bool {
    match (&a.content, &b.content) {
        (Content::Null(ty) | Content::Unknown { ty, .. }, _) => b.has_type(ty),
        (_, Content::Null(ty) | Content::Unknown { ty, .. }) => a.has_type(ty),
        (Content::Bool(_), Content::Bool(_))
        | (Content::Number(_), Content::Number(_))
        | (Content::String(_), Content::String(_)) => true,
        (Content::List(a, _), Content::List(b, _))
        | (Content::Set(a, _), Content::Set(b, _))
        | (Content::Map(a, _), Content::Map(b, _)) => a == b,
        (Content::Tuple(a), Content::Tuple(b)) => {
            a.len() == b.len() && a.iter().zip(b.iter()).all(|(a, b)| same_type(a, b))
        }
        (Content::Object(a), Content::Object(b)) => {
            a.len() == b.len()
                && (a.iter().zip(b.iter())).all(|(a, b)| a.0 == b.0 && same_type(a.1, b.1))
        }
        _ => false,
    }
}

/// Whether its type will change when an unknown in it becomes known.
fn has_open_type(value: &Value) -> bool {
    match &value.content {
        Content::Unknown { ty, .. } => ty.has_dynamic(),
        _ => value.children().any(has_open_type),
    }
}

/// Whether `ty` is `pattern` with some type in place of each `any`.
fn conforms(ty: &Type, pattern: &Type) -> bool {
    match (ty, pattern) {
        (_, Type::Dynamic) => true,
        (Type::List(a), Type::List(b))
        | (Type::Set(a), Type::Set(b))
        | (Type::Map(a), Type::Map(b)) => conforms(a, b),
        (Type::Tuple(a), Type::Tuple(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| conforms(a, b))
        }
        (Type::Object(a), Type::Object(b)) => {
            a.keys().eq(b.keys()) && a.values().zip(b.values()).all(|(a, b)| conforms(a, b))
        }
        _ => ty == pattern,
    }
}
