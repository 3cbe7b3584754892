//! The types that a provider gives its attributes.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use serde_json::Value as Json;

use super::{AttrStep, Value};

/// Its JSON form is the plugin protocol's: `"string"`, `["list", T]`, `["object", {"a": T}]`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Type {
    String,
    Number,
    Bool,
    /// Any type; the value decides.
    Dynamic,
    List(Box<Type>),
    Set(Box<Type>),
    Map(Box<Type>),
    Tuple(Vec<Type>),
    Object(BTreeMap<Arc<str>, Type>),
}

impl Type {
    /// Infers a type from the value alone: a list is a tuple, and a map an object.
    pub fn of(value: &Value) -> Type {
        Type::of_parts(value, |_, child| Type::of(child))
    }

    /// Like [`Type::of`], with `part` to say the type of each child.
    pub fn of_parts(value: &Value, mut part: impl FnMut(AttrStep, &Value) -> Type) -> Type {
        let parts = value.children().map(|(step, child)| part(step, child));
        match value {
            Value::Null | Value::Unknown => Type::Dynamic,
            Value::Bool(_) => Type::Bool,
            Value::Number(_) => Type::Number,
            Value::String(_) => Type::String,
            Value::List(_) => Type::Tuple(parts.collect()),
            Value::Map(entries) => Type::Object(entries.keys().cloned().zip(parts).collect()),
        }
    }

    /// The type of one element or field.
    pub fn child(&self, step: &AttrStep) -> Option<&Type> {
        match (self, step) {
            (Type::List(element) | Type::Set(element), AttrStep::Index(_))
            | (Type::Map(element), AttrStep::Key(_)) => Some(element),
            (Type::Tuple(elements), AttrStep::Index(index)) => elements.get(*index),
            (Type::Object(fields), AttrStep::Key(name)) => fields.get(name),
            _ => None,
        }
    }

    pub fn has_dynamic(&self) -> bool {
        match self {
            Type::Dynamic => true,
            Type::String | Type::Number | Type::Bool => false,
            Type::List(element) | Type::Set(element) | Type::Map(element) => element.has_dynamic(),
            Type::Tuple(elements) => elements.iter().any(Type::has_dynamic),
            Type::Object(fields) => fields.values().any(Type::has_dynamic),
        }
    }

    pub fn to_json(&self) -> String {
        serde_json::json!(self).to_string()
    }

    fn from_json(json: &Json) -> Option<Type> {
        let boxed = |element| Type::from_json(element).map(Box::new);
        let name = json.as_str().or_else(|| json.get(0)?.as_str())?;
        Some(match (name, json.get(1)) {
            ("string", None) => Type::String,
            ("number", None) => Type::Number,
            ("bool", None) => Type::Bool,
            ("dynamic", None) => Type::Dynamic,
            ("list", Some(element)) => Type::List(boxed(element)?),
            ("set", Some(element)) => Type::Set(boxed(element)?),
            ("map", Some(element)) => Type::Map(boxed(element)?),
            ("tuple", Some(Json::Array(elements))) => Type::Tuple(
                elements
                    .iter()
                    .map(Type::from_json)
                    .collect::<Option<_>>()?,
            ),
            ("object", Some(Json::Object(fields))) => {
                let fields = (fields.iter())
                    .map(|(name, field)| Some((name.as_str().into(), Type::from_json(field)?)));
                Type::Object(fields.collect::<Option<_>>()?)
            }
            _ => return None,
        })
    }
}

impl Serialize for Type {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Type::String => "string".serialize(serializer),
            Type::Number => "number".serialize(serializer),
            Type::Bool => "bool".serialize(serializer),
            Type::Dynamic => "dynamic".serialize(serializer),
            Type::List(element) => ("list", element).serialize(serializer),
            Type::Set(element) => ("set", element).serialize(serializer),
            Type::Map(element) => ("map", element).serialize(serializer),
            Type::Tuple(elements) => ("tuple", elements).serialize(serializer),
            Type::Object(fields) => ("object", fields).serialize(serializer),
        }
    }
}

impl<'de> Deserialize<'de> for Type {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Type, D::Error> {
        let json = Json::deserialize(deserializer)?;
        Type::from_json(&json).ok_or_else(|| de::Error::custom(format!("{json} is not a type")))
    }
}
