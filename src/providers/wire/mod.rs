//! The plugin protocol's messages, and the model's values and schemas in their terms.

#[cfg(test)]
mod fuzz;
pub mod json;
pub mod messages;
pub mod msgpack;
pub mod schema;

use self::messages::{DynamicValue, Selector};
use super::Diagnostic;
use super::rules::Typed;
use crate::model::{AttrPath, DeclaredTypes, Step, Type, Value};

/// `value` must conform to `ty`. A dynamic part that `types` lacks is typed by its look.
pub fn encode(value: &Value, ty: &Type, types: &DeclaredTypes) -> Option<DynamicValue> {
    Some(DynamicValue {
        msgpack: msgpack::encode(value, ty, types),
        json: Vec::new(),
    })
}

/// The result conforms to `ty`. An absent or empty value is null.
pub fn decode(encoded: Option<&DynamicValue>, ty: &Type) -> Result<Typed, Diagnostic> {
    match encoded {
        Some(encoded) if !encoded.msgpack.is_empty() => msgpack::decode(&encoded.msgpack, ty),
        Some(encoded) if !encoded.json.is_empty() => json::decode(&encoded.json, ty),
        _ => Ok(Typed::default()),
    }
}

/// The attributes of an object in an OpenTofu state, as a configuration would write them.
pub fn without_types(stored: &Value, ty: &Type) -> Value {
    json::unwrap(stored, ty).value
}

impl From<messages::Path> for AttrPath {
    /// Ends at the first step that names nothing, as a step into a set does.
    fn from(path: messages::Path) -> AttrPath {
        let steps = path
            .steps
            .into_iter()
            .map_while(|step| match step.selector? {
                Selector::Attribute(key) | Selector::Key(key) => Some(Step::Key(key.into())),
                Selector::Index(index) => usize::try_from(index).ok().map(Step::Index),
            });
        AttrPath(steps.collect())
    }
}

impl From<messages::Diagnostic> for Diagnostic {
    fn from(diagnostic: messages::Diagnostic) -> Diagnostic {
        Diagnostic {
            summary: diagnostic.summary,
            detail: diagnostic.detail,
            path: diagnostic.path.map(AttrPath::from).unwrap_or_default(),
        }
    }
}
