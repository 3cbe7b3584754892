//! Data as a template sees it: with Go's types, and with a struct's fields in byte order.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use crate::Data;
use crate::number::{Native, Number};
use crate::syntax::descend;

#[derive(Clone)]
pub enum Value {
    /// The value of an absent key. Unlike with a null, selecting a field of it is not an error.
    Missing,
    Null,
    Bool(bool),
    /// With the name of its type, which `printf` can show.
    Int(i64, &'static str),
    Float(f64),
    /// A number that 64 bits cannot hold, and its text. It can be printed but not ordered.
    Big(Rc<(Number, String)>),
    String(Arc<str>),
    Bytes(Arc<[u8]>),
    List(Rc<[Value]>),
    Map(Rc<BTreeMap<Arc<str>, Value>>),
}

impl Value {
    pub fn of(data: &Data) -> Value {
        descend(|| match data {
            Data::Null | Data::Unknown(_) | Data::Sensitive(_) => Value::Null,
            Data::Bool(value) => Value::Bool(*value),
            Data::Number(number) => match number.to_native() {
                Native::Int(int) => Value::Int(int, "int64"),
                Native::Float(float) => Value::Float(float),
                Native::OutOfRange(text) => Value::Big(Rc::new((number.clone(), text))),
            },
            Data::String(text) => Value::String(text.clone()),
            Data::Bytes(bytes) => Value::Bytes(bytes.clone()),
            Data::List(elements) => Value::List(elements.iter().map(Value::of).collect()),
            Data::Struct(fields) => {
                let fields = fields.iter();
                let fields = fields.map(|(name, value)| (name.clone(), Value::of(value)));
                Value::Map(Rc::new(fields.collect()))
            }
        })
    }

    pub fn count(count: usize) -> Value {
        Value::Int(count as i64, "int")
    }

    pub fn byte(byte: u8) -> Value {
        Value::Int(byte.into(), "uint8")
    }

    pub fn is_nil(&self) -> bool {
        matches!(self, Value::Missing | Value::Null)
    }

    pub fn length(&self) -> Option<usize> {
        match self {
            Value::String(text) => Some(text.len()),
            Value::Bytes(bytes) => Some(bytes.len()),
            Value::List(elements) => Some(elements.len()),
            Value::Map(fields) => Some(fields.len()),
            _ => None,
        }
    }

    pub fn is_true(&self) -> bool {
        match self {
            Value::Missing | Value::Null => false,
            Value::Bool(value) => *value,
            Value::Int(int, _) => *int != 0,
            Value::Float(float) => *float != 0.0,
            other => other.length() != Some(0),
        }
    }

    pub fn type_name(&self) -> &'static str {
        match self {
            Value::Missing | Value::Null => "<nil>",
            Value::Bool(_) => "bool",
            Value::Int(_, name) => name,
            Value::Float(_) => "float64",
            Value::Big(big) if big.0.is_int() => "*big.Int",
            Value::Big(_) => "*big.Float",
            Value::String(_) => "string",
            Value::Bytes(_) => "[]uint8",
            Value::List(_) => "[]interface {}",
            Value::Map(_) => "map[string]interface {}",
        }
    }

    /// For messages, in CUE's words.
    pub fn kind(&self) -> &'static str {
        match self {
            Value::Missing => "a missing value",
            Value::Null => "null",
            Value::Bool(_) => "a bool",
            Value::Int(..) => "an int",
            Value::Float(_) => "a float",
            Value::Big(_) => "a number of more than 64 bits",
            Value::String(_) => "a string",
            Value::Bytes(_) => "bytes",
            Value::List(_) => "a list",
            Value::Map(_) => "a struct",
        }
    }
}
