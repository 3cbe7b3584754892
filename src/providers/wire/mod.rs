//! Encodes the model's values for the plugin protocol, and decodes its values and schemas.

#[cfg(test)]
mod fuzz;
pub mod json;
pub mod messages;
pub mod msgpack;
pub mod schema;

use self::messages::{DynamicValue, Selector};
use super::Diagnostic;
use super::rules::ValueWithTypes;
use crate::model::{AttrPath, AttrStep, DeclaredTypes, DynamicEncoding, Type, Value};

/// `value` must conform to `ty`. The type of a dynamic part that `types` lacks is inferred.
pub fn encode(value: &Value, ty: &Type, types: &DeclaredTypes) -> Option<DynamicValue> {
    Some(DynamicValue {
        msgpack: msgpack::encode(value, ty, types),
        json: Vec::new(),
    })
}

/// The result conforms to `ty`. An absent or empty value is null.
pub fn decode(encoded: Option<&DynamicValue>, ty: &Type) -> Result<ValueWithTypes, Diagnostic> {
    match encoded {
        Some(encoded) if !encoded.msgpack.is_empty() => msgpack::decode(&encoded.msgpack, ty),
        Some(encoded) if !encoded.json.is_empty() => json::decode(&encoded.json, ty),
        _ => Ok(ValueWithTypes::default()),
    }
}

/// The attributes of an object in an OpenTofu state, as a configuration would write them.
pub fn without_types(stored: &Value, ty: &Type) -> Value {
    json::unwrap(stored, ty).value
}

/// A recorded object in two forms: `wrapped` as an OpenTofu state has it, and `bare` as a
/// configuration would write it.
pub struct TfstateObject {
    pub wrapped: Value,
    pub bare: Value,
    /// The object's type, with the types of its dynamic parts filled in.
    pub ty: Type,
}

impl TfstateObject {
    /// For a record without declared types, they are inferred as for literals.
    pub fn new(value: &Value, dynamic_types: &DynamicEncoding, ty: &Type) -> TfstateObject {
        let typed = match dynamic_types {
            DynamicEncoding::Declared(types) => ValueWithTypes {
                value: value.clone(),
                types: types.clone(),
            },
            DynamicEncoding::Bare | DynamicEncoding::Wrapped => json::unwrap(value, ty),
        };
        TfstateObject {
            wrapped: match dynamic_types {
                DynamicEncoding::Bare => json::wrap(&typed.value, &typed.types),
                _ => TfstateObject::wrapped(value, dynamic_types),
            },
            ty: typed.types.resolve(&typed.value, ty).into_owned(),
            bare: typed.value,
        }
    }

    /// The wrapped form of a record that has declared types, which needs no schema.
    pub fn wrapped(value: &Value, dynamic_types: &DynamicEncoding) -> Value {
        json::wrap(value, dynamic_types.types())
    }
}

impl From<messages::Path> for AttrPath {
    /// Ends at the first step that names nothing, as a step into a set does.
    fn from(path: messages::Path) -> AttrPath {
        let steps = path
            .steps
            .into_iter()
            .map_while(|step| match step.selector? {
                Selector::Attribute(key) | Selector::Key(key) => Some(AttrStep::Key(key.into())),
                Selector::Index(index) => usize::try_from(index).ok().map(AttrStep::Index),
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
