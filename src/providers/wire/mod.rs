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
use crate::model::{AttrPath, DeclaredTypes, Dynamics, Step, Type, Value};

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

/// A recorded object as an OpenTofu state has it, and as a configuration would write it.
pub struct Stored {
    pub wrapped: Value,
    pub bare: Value,
    /// With those of its dynamic parts filled in.
    pub ty: Type,
}

impl Stored {
    /// A record that does not know its types gets those of literals.
    pub fn new(value: &Value, dynamics: &Dynamics, ty: &Type) -> Stored {
        let typed = match dynamics {
            Dynamics::Declared(types) => Typed {
                value: value.clone(),
                types: types.clone(),
            },
            Dynamics::Bare | Dynamics::Wrapped => json::unwrap(value, ty),
        };
        Stored {
            wrapped: match dynamics {
                Dynamics::Bare => json::wrap(&typed.value, &typed.types),
                _ => Stored::wrapped(value, dynamics),
            },
            ty: typed.types.resolve(&typed.value, ty).into_owned(),
            bare: typed.value,
        }
    }

    /// Needs no schema, for a record that knows its types.
    pub fn wrapped(value: &Value, dynamics: &Dynamics) -> Value {
        json::wrap(value, dynamics.types())
    }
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
