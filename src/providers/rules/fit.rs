//! Turns what a user wrote into the complete value that a provider expects.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use pravo_cue::nearest;
use unicode_normalization::{UnicodeNormalization, is_nfc};

use super::{MarkedValue, as_set, carry_marks, field, map_fields, map_objects, outside_secrets};
use crate::model::{AttrStep, Attribute, Block, NestedBlock, Nesting, Shape, Type, Value};
use crate::providers::error::suggestion;
use crate::providers::{Diagnostic, Error};

/// The limit on a value's nesting. JSON readers stop at 128 levels, and the type of a value nests
/// twice as deep as the value. A deeper object could be created, but its record could not be read
/// back.
const MAX_DEPTH: usize = 56;

pub const READ_ONLY: &str = "the provider computes this attribute, so it cannot be set";

type FitResult = Result<Value, Diagnostic>;

/// A configuration as the provider gets it: with every attribute, empty collections for absent
/// blocks, sets in order, and the schema's sensitive attributes marked.
pub fn fit(block: &Block, config: &MarkedValue) -> Result<MarkedValue, Error> {
    let value = fit_value(block, config)?;
    let sensitive = carry_marks(block, config, &value);
    Ok(MarkedValue { value, sensitive })
}

pub(super) fn fit_value(block: &Block, config: &MarkedValue) -> Result<Value, Diagnostic> {
    let written = match &config.value {
        Value::Null => &Value::Map(Arc::default()),
        written => written,
    };
    if let Some((step, _)) = written
        .children()
        .find(|(_, field)| field.is_deeper(MAX_DEPTH - 1))
    {
        let refusal = Diagnostic::new(format!("a value may be nested at most {MAX_DEPTH} deep"));
        return Err(refusal.within(step));
    }
    fit_object(block, written).map_err(|problem| {
        let path = outside_secrets(problem.path, &config.sensitive);
        Diagnostic { path, ..problem }
    })
}

fn fit_object(block: &Block, written: &Value) -> FitResult {
    let fields = match written {
        Value::Map(fields) => fields,
        Value::Null | Value::Unknown => return Ok(written.clone()),
        _ => return Err(Diagnostic::new("expected a struct")),
    };
    let is_declared =
        |name: &str| block.attributes.contains_key(name) || block.blocks.contains_key(name);
    if let Some(name) = fields.keys().find(|name| !is_declared(name)) {
        return Err(no_such_attribute(name, block.names()));
    }
    let attributes = (block.attributes.iter())
        .map(|(name, attribute)| (name, fit_attribute(attribute, field(written, name))));
    let blocks = (block.blocks.iter())
        .map(|(name, nested)| (name, fit_blocks(nested, field(written, name))));
    collect_fields(attributes.chain(blocks))
}

fn fit_attribute(attribute: &Attribute, written: &Value) -> FitResult {
    if attribute.required && written.is_null() {
        return Err(Diagnostic::new(
            "the attribute is required and has no value",
        ));
    }
    if attribute.is_read_only() && !written.is_null() {
        return Err(Diagnostic::new(READ_ONLY));
    }
    match &attribute.shape {
        Shape::Type(ty) => conform(written, ty),
        Shape::Nested(nested) => fit_objects(nested, written),
    }
}

fn fit_blocks(nested: &NestedBlock, written: &Value) -> FitResult {
    let fitted = match written {
        Value::Null => absent(nested),
        _ => fit_objects(nested, written)?,
    };
    let count = match &fitted {
        Value::Unknown => return Ok(fitted),
        _ if nested.is_single() => usize::from(!fitted.is_null()),
        _ => fitted.children().count(),
    };
    // The protocol has no way to say that one block of several is null or unknown.
    let find_among = |blocks: &Value, odd: Value| {
        let mut blocks = blocks.children().filter(|_| !nested.is_single());
        blocks.find_map(|(step, object)| (*object == odd).then_some(step))
    };
    if let Some(step) = find_among(written, Value::Null) {
        return Err(Diagnostic::new("a block cannot be null").within(step));
    }
    // A set that holds unknowns may still shrink, so its maximum size cannot be checked yet.
    let is_final = nested.nesting != Nesting::Set || fitted.is_known();
    let (bound, limit) = match (nested.min_items, nested.max_items) {
        (least, _) if count < least => ("at least", least),
        (_, most @ 1..) if count > most && is_final => ("at most", most),
        _ if find_among(&fitted, Value::Unknown).is_some() => return Ok(Value::Unknown),
        _ => return Ok(fitted),
    };
    Err(Diagnostic::new(format!(
        "the provider takes {bound} {limit} of this block, and there are {count}"
    )))
}

fn fit_objects(nested: &NestedBlock, written: &Value) -> FitResult {
    let fit_one = |_: &AttrStep, object: &Value| fit_object(&nested.block, object);
    match (nested.nesting, written) {
        (Nesting::Single | Nesting::Group, _) | (_, Value::Null | Value::Unknown) => {
            fit_object(&nested.block, written)
        }
        (Nesting::List, Value::List(_)) => Ok(Value::list(each(written, fit_one)?)),
        (Nesting::Set, Value::List(_)) => Ok(as_set(each(written, fit_one)?)),
        (Nesting::Map, Value::Map(entries)) => Ok(Value::map(
            entries.keys().map(normal_text).zip(each(written, fit_one)?),
        )),
        (Nesting::Map, _) => Err(Diagnostic::new("expected a struct")),
        (Nesting::List | Nesting::Set, _) => Err(Diagnostic::new("expected a list")),
    }
}

/// `value` as a value of `ty`, with null for the fields of an object that are left out.
pub fn conform(value: &Value, ty: &Type) -> FitResult {
    let children = || {
        each(value, |step, child| {
            conform(child, ty.child(step).unwrap_or(ty))
        })
    };
    match (value, ty) {
        (Value::Null | Value::Unknown, _)
        | (Value::Bool(_), Type::Bool | Type::Dynamic)
        | (Value::Number(_), Type::Number | Type::Dynamic) => Ok(value.clone()),
        (Value::String(text), Type::String | Type::Dynamic) => Ok(Value::String(normal_text(text))),
        (Value::List(items), Type::Tuple(types)) if items.len() != types.len() => {
            Err(type_mismatch(ty))
        }
        (Value::List(_), Type::List(_) | Type::Tuple(_) | Type::Dynamic) => {
            Ok(Value::list(children()?))
        }
        (Value::List(_), Type::Set(_)) => Ok(as_set(children()?)),
        (Value::Map(entries), Type::Map(_) | Type::Dynamic) => {
            Ok(Value::map(entries.keys().map(normal_text).zip(children()?)))
        }
        (Value::Map(fields), Type::Object(types)) => {
            if let Some(name) = fields.keys().find(|name| !types.contains_key(*name)) {
                return Err(no_such_attribute(name, types.keys().map(|name| &**name)));
            }
            collect_fields(
                types
                    .iter()
                    .map(|(name, ty)| (name, conform(field(value, name), ty))),
            )
        }
        _ => Err(type_mismatch(ty)),
    }
}

/// `value` with its sets in order, if it is of type `ty` with nothing added or dropped.
pub fn exactly_as(value: &Value, ty: &Type) -> Option<Value> {
    fn size(value: &Value) -> usize {
        1 + value
            .children()
            .map(|(_, child)| size(child))
            .sum::<usize>()
    }
    conform(value, ty).ok().filter(|it| size(it) == size(value))
}

/// Whether two values differ at most in the order of what `ty` says are sets.
pub fn same_value(one: &Value, other: &Value, ty: &Type) -> bool {
    one == other || exactly_as(one, ty).is_some_and(|one| Some(one) == exactly_as(other, ty))
}

pub fn type_mismatch(ty: &Type) -> Diagnostic {
    Diagnostic::new(match ty {
        Type::String => "expected a string".into(),
        Type::Number => "expected a number".into(),
        Type::Bool => "expected a bool".into(),
        Type::Dynamic => "expected a value with its type".into(),
        Type::List(_) | Type::Set(_) => "expected a list".into(),
        Type::Tuple(types) => format!("expected a list of {}", types.len()),
        Type::Map(_) | Type::Object(_) => "expected a struct".into(),
    })
}

/// The protocol's strings are in Unicode normal form C.
pub fn normal_text(text: &Arc<str>) -> Arc<str> {
    match text.is_ascii() || is_nfc(text) {
        true => text.clone(),
        false => text.nfc().collect::<String>().into(),
    }
}

/// The value of a block that was not written.
fn absent(nested: &NestedBlock) -> Value {
    match nested.nesting {
        Nesting::Single => Value::Null,
        Nesting::List | Nesting::Set => Value::list([]),
        Nesting::Map => Value::Map(Arc::default()),
        Nesting::Group => {
            let Block {
                attributes, blocks, ..
            } = &nested.block;
            let attributes = attributes.keys().map(|name| (name.clone(), Value::Null));
            Value::map(attributes.chain(blocks.iter().map(|(name, b)| (name.clone(), absent(b)))))
        }
    }
}

/// Replaces null blocks with their empty form. Old providers return null where a configuration
/// would have no blocks.
pub fn fill_blocks(block: &Block, object: &Value) -> Value {
    map_fields(object, |name, value| match block.blocks.get(name) {
        Some(nested) if value.is_null() => absent(nested),
        Some(nested) => map_objects(nested, value, |inner| fill_blocks(&nested.block, inner)),
        None => value.clone(),
    })
}

/// Drops the attributes that `ty` no longer has.
pub fn prune(value: &Value, ty: &Type) -> Value {
    match (value, ty) {
        (Value::Map(fields), Type::Object(types)) => Value::map(
            (fields.iter())
                .filter_map(|(name, v)| Some((name.clone(), prune(v, types.get(name)?)))),
        ),
        _ => value
            .map_children(|step, child| prune(child, ty.child(&step).unwrap_or(&Type::Dynamic))),
    }
}

fn each(
    value: &Value,
    fit: impl Fn(&AttrStep, &Value) -> FitResult,
) -> Result<Vec<Value>, Diagnostic> {
    let children = value.children();
    let fitted = children.map(|(step, child)| fit(&step, child).map_err(|why| why.within(step)));
    fitted.collect()
}

fn collect_fields<'a>(fields: impl Iterator<Item = (&'a Arc<str>, FitResult)>) -> FitResult {
    let mut entries = Vec::with_capacity(fields.size_hint().0);
    for (name, fitted) in fields {
        entries.push((name.clone(), fitted.map_err(|why| why.within(&**name))?));
    }
    Ok(Value::Map(Arc::new(BTreeMap::from_iter(entries))))
}

/// The error for a field whose name is not among `names`.
fn no_such_attribute<'a>(name: &str, names: impl Iterator<Item = &'a str>) -> Diagnostic {
    let hint = suggestion(nearest(name, BTreeSet::from_iter(names)));
    Diagnostic::new(format!("the provider has no such attribute{hint}")).within(name)
}
