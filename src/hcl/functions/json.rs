//! JSON, written as Go writes it: keys in order, no spaces, and HTML's special characters escaped.

use serde_json::Value as Json;

use super::Function;
use super::call::*;
use crate::hcl::value::{Content, Error, Type, Value, normalized, number};

pub const FUNCTIONS: &[Function] = &[
    function(
        "jsonencode",
        &[ANY.or_null().or_unknown()],
        |call| match call.is_wholly_known() {
            true => text(encode(call.value(0))?),
            false => Ok(Value::starting_with(known_prefix(call.value(0)))),
        },
    )
    .returning(string),
    function("jsondecode", &[STRING], decode).nullable(),
];

/// The prefix that the JSON of a value is sure to have, even if the value is unknown.
fn known_prefix(value: &Value) -> &'static str {
    match CollectionKind::of(value) {
        _ if value.may_be_null() => "",
        CollectionKind::Map(_) | CollectionKind::Object => "{",
        CollectionKind::Other if value.has_type(&Type::String) => "\"",
        CollectionKind::Other => "",
        _ => "[",
    }
}

/// The JSON text of a value, which must be wholly known.
pub fn encode(value: &Value) -> CallResult<String> {
    let mut out = String::new();
    write(value, &mut out).map(|()| out)
}

fn write(value: &Value, out: &mut String) -> CallResult<()> {
    match &value.content {
        Content::Null(_) | Content::Unknown { .. } => out.push_str("null"),
        Content::Bool(_) | Content::Number(_) => {
            out.push_str(&value.scalar_text().unwrap_or_default())
        }
        Content::String(text) => out.push_str(&quoted(text)),
        _ => {
            let mut keys = value.entries().map(|entries| entries.keys());
            let (open, close) = if keys.is_some() {
                ('{', '}')
            } else {
                ('[', ']')
            };
            out.push(open);
            for (index, child) in value.children().enumerate() {
                out.extend((index > 0).then_some(','));
                if let Some(key) = keys.as_mut().and_then(Iterator::next) {
                    out.push_str(&quoted(key));
                    out.push(':');
                }
                write(child, out)?;
            }
            out.push(close);
        }
    }
    check_bytes(out.len())
}

pub fn quoted(text: &str) -> String {
    let mut out = String::with_capacity(text.len() + 2);
    for c in Json::from(text).to_string().chars() {
        match c {
            '<' | '>' | '&' | '\u{2028}' | '\u{2029}' => {
                out.push_str(&format!("\\u{:04x}", c as u32))
            }
            _ => out.push(c),
        }
    }
    out
}

fn decode(call: &mut Call) -> CallResult {
    if call.text(0).starts_with('\u{feff}') {
        return Err(
            call.invalid_argument(0, "it begins with a byte-order mark; save it without one")
        );
    }
    let json = serde_json::from_str(call.text(0)).map_err(|error| match error.to_string() {
        // serde_json reports its depth limit as a syntax error, so only the message tells them
        // apart.
        cause if cause.starts_with("recursion limit") => {
            Error::Limit("the JSON is nested too deeply".into())
        }
        cause => Error::Invalid(format!("invalid JSON: {cause}")),
    })?;
    from_json(json)
}

fn from_json(json: Json) -> CallResult {
    Ok(match json {
        Json::Null => Value::null(Type::Dynamic),
        Json::Bool(value) => Value::bool(value),
        Json::Number(value) => Value::number(number::parse(value.as_str())?),
        Json::String(text) => Value::string(text),
        Json::Array(all) => Value::tuple(
            all.into_iter()
                .map(from_json)
                .collect::<CallResult<Vec<_>>>()?,
        ),
        Json::Object(all) => {
            let entries = all
                .into_iter()
                .map(|(key, value)| Ok((normalized(&key), from_json(value)?)));
            Value::object(entries.collect::<CallResult<_>>()?)
        }
    })
}
