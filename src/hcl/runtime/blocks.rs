//! `hcl.block`: the attributes of a resource or a provider, converted as HCL converts them.
//!
//! `port: "80"` becomes a number if the schema wants one, a null leaves its attribute unset, and a
//! nested block may be one struct or a list of them, whichever of the two the schema has.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use pravo_cue::{CallFailure, HostCall, Position, Span, syntax};

use super::forms::Arguments;
use super::operation_failure;
use crate::hcl::syntax::JSON_COMMENT;
use crate::hcl::value::{Content, Error, Type, Value, convert, type_name};
use crate::model::{Block, NestedBlock, Nesting, Schema, Shape};
use crate::providers;

/// Provider schemas recovered from generated CUE, cached by the position of that CUE.
#[derive(Default)]
pub struct Schemas(HashMap<(String, Span), Option<Arc<Schema>>>);

impl Schemas {
    pub fn at(&mut self, at: &Position) -> Option<Arc<Schema>> {
        let recover = || {
            let block = providers::recover(&syntax::parse_range(&at.source, at.span).ok()?)?;
            Some(Arc::new(Schema::new(0, block, None)))
        };
        let place = (at.source.name().to_owned(), at.span);
        self.0.entry(place).or_insert_with(recover).clone()
    }
}

/// The adapter that each attribute of an `hcl.block` goes through. Its arguments are the
/// attribute's value and name.
pub fn adapt(arguments: &mut Arguments) -> Result<Value, CallFailure> {
    let [value, name] = arguments.exactly()?;
    let schema = arguments.call.schema();
    let schema = schema.and_then(|at| arguments.runtime.0.schemas.lock().at(&at));
    let (Some(schema), Some(name)) = (schema, name.as_str()) else {
        return Ok(value);
    };
    convert_member(&schema.block, name, &value, arguments.call).map_err(|error| {
        operation_failure("inappropriate value", error, std::slice::from_ref(&value))
    })
}

/// Converts an attribute or a nested block to what the schema wants. A member that the block does
/// not have is left unchanged, for the CUE schema to reject.
fn convert_member(
    block: &Block,
    name: &str,
    value: &Value,
    call: &HostCall,
) -> Result<Value, Error> {
    match (
        block.nested(name),
        block.attributes.get(name).map(|it| &it.shape),
    ) {
        _ if value.is_null() => Ok(value.clone()),
        (Some(nested), _) => syntax::descend(|| convert_nested(nested, value, call)),
        (None, Some(Shape::Type(ty))) => convert(value, ty),
        (None, _) => Ok(value.clone()),
    }
}

fn convert_nested(nested: &NestedBlock, value: &Value, call: &HostCall) -> Result<Value, Error> {
    let fit = |object| convert_object(&nested.block, object, call);
    let fitted = match (nested.nesting, value.elements(), value.entries()) {
        (Nesting::Map, _, Some(entries)) => {
            let entries = entries.iter().map(|(key, it)| Ok((key.clone(), fit(it)?)));
            Value::object(entries.collect::<Result<_, Error>>()?)
        }
        (Nesting::List | Nesting::Set, Some(elements), _) => {
            Value::tuple(elements.iter().map(fit).collect::<Result<Vec<_>, _>>()?)
        }
        (Nesting::List | Nesting::Set, None, Some(_)) => Value::tuple([fit(value)?]),
        (Nesting::Single | Nesting::Group, Some([]), _) => Value::null(Type::Dynamic),
        (Nesting::Single | Nesting::Group, Some([only]), _) => fit(only)?,
        (Nesting::Single | Nesting::Group, Some(_), _) => {
            return Err(Error::Invalid("only one such block is allowed".into()));
        }
        _ => return fit(value),
    };
    Ok(with_marks_of(value, fitted))
}

/// Converts an object to a nested block. HCL drops the attributes that the block does not have, but
/// one that is written out in the call is a misspelling, and is kept so that the schema rejects it.
fn convert_object(block: &Block, object: &Value, call: &HostCall) -> Result<Value, Error> {
    let entries = match &object.content {
        Content::Null(_) => return Ok(object.clone()),
        Content::Unknown { .. } => return Ok(with_marks_of(object, Value::unknown(Type::Dynamic))),
        Content::Map(_, entries) | Content::Object(entries) => entries,
        _ => {
            let found = type_name(&object.ty());
            return Err(Error::Invalid(format!(
                "an object is required, not {found}"
            )));
        }
    };
    let is_written = (object.marks.origin).is_some_and(|it| call.is_written_in_place(it));
    let mut fitted = BTreeMap::new();
    for (name, member) in entries.iter() {
        let is_declared = block.attributes.contains_key(name) || block.blocks.contains_key(name);
        let member = convert_member(block, name, member, call).map_err(|error| match error {
            Error::Invalid(cause) => Error::Invalid(format!("attribute {name:?}: {cause}")),
            limit => limit,
        })?;
        let is_misspelt = !is_declared && is_written && &**name != JSON_COMMENT;
        if is_declared && !member.is_null() || is_misspelt {
            fitted.insert(name.clone(), member);
        }
    }
    Ok(with_marks_of(object, Value::object(fitted)))
}

fn with_marks_of(original: &Value, mut value: Value) -> Value {
    value.marks.origin = original.marks.origin;
    value.sensitive_if(original.marks.sensitive)
}

/// `hcl.blocks(LIST)`: the blocks that `dynamic` blocks produce. An empty list becomes null, which
/// leaves the attribute unset.
pub fn blocks(arguments: &mut Arguments) -> Result<Value, CallFailure> {
    let [blocks] = arguments.exactly()?;
    Ok(match blocks.is_known() && blocks.member_count() == 0 {
        true => Value::null(Type::Dynamic),
        false => blocks,
    })
}
