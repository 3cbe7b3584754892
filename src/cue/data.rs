//! Finished values with no constraints left: what builtins and hosts exchange with the evaluator.

use std::fmt;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::Kind;
use super::number::Number;

/// Cheap to clone. Equality is CUE's `==`: `1` equals `1.0`, and field order does not count.
#[derive(Clone)]
pub enum Data {
    Null,
    Bool(bool),
    Number(Number),
    String(Arc<str>),
    Bytes(Arc<[u8]>),
    List(Arc<[Data]>),
    /// In field order, with each name once.
    Struct(Arc<[(Arc<str>, Data)]>),
    /// A value that the host will know later, and the kinds that it may have.
    Unknown(Kind),
    Sensitive(Arc<Data>),
}

impl Data {
    pub fn kind(&self) -> Kind {
        match self {
            Data::Null => Kind::NULL,
            Data::Bool(_) => Kind::BOOL,
            Data::Number(number) => number.kind(),
            Data::String(_) => Kind::STRING,
            Data::Bytes(_) => Kind::BYTES,
            Data::List(_) => Kind::LIST,
            Data::Struct(_) => Kind::STRUCT,
            Data::Unknown(kind) => *kind,
            Data::Sensitive(inner) => inner.kind(),
        }
    }

    /// The value itself, whether or not it is marked as sensitive. Its members keep their marks.
    #[inline]
    pub fn unmarked(&self) -> &Data {
        let mut data = self;
        while let Data::Sensitive(inner) = data {
            data = inner;
        }
        data
    }

    pub fn as_bool(&self) -> Option<bool> {
        match self {
            Data::Bool(value) => Some(*value),
            _ => None,
        }
    }

    pub fn as_number(&self) -> Option<&Number> {
        match self {
            Data::Number(number) => Some(number),
            _ => None,
        }
    }

    pub fn as_str(&self) -> Option<&str> {
        match self {
            Data::String(text) => Some(text),
            _ => None,
        }
    }

    pub fn as_list(&self) -> Option<&[Data]> {
        match self {
            Data::List(elements) => Some(elements),
            _ => None,
        }
    }

    pub fn as_struct(&self) -> Option<&[(Arc<str>, Data)]> {
        match self {
            Data::Struct(fields) => Some(fields),
            _ => None,
        }
    }

    /// A struct's field, found in time linear in the number of fields.
    pub fn get(&self, name: &str) -> Option<&Data> {
        let field = self.as_struct()?.iter().find(|(key, _)| &**key == name);
        field.map(|(_, value)| value)
    }
}

impl PartialEq for Data {
    fn eq(&self, other: &Data) -> bool {
        match (self, other) {
            (Data::Null, Data::Null) => true,
            (Data::Bool(a), Data::Bool(b)) => a == b,
            (Data::Number(a), Data::Number(b)) => a == b,
            (Data::String(a), Data::String(b)) => a == b,
            (Data::Bytes(a), Data::Bytes(b)) => a == b,
            (Data::List(a), Data::List(b)) => a == b,
            (Data::Struct(a), Data::Struct(b)) => a.len() == b.len() && same_fields(a, b),
            (Data::Unknown(a), Data::Unknown(b)) => a == b,
            (Data::Sensitive(a), Data::Sensitive(b)) => a == b,
            _ => false,
        }
    }
}

impl Eq for Data {}

fn same_fields(a: &[(Arc<str>, Data)], b: &[(Arc<str>, Data)]) -> bool {
    if a.iter().zip(b).all(|(a, b)| a.0 == b.0) {
        return a.iter().zip(b).all(|(a, b)| a.1 == b.1);
    }
    let by_name: FxHashMap<_, _> = b.iter().map(|(name, value)| (name, value)).collect();
    a.iter()
        .all(|(name, value)| by_name.get(name) == Some(&value))
}

impl fmt::Debug for Data {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Data::Null => f.write_str("null"),
            Data::Bool(value) => value.fmt(f),
            Data::Number(number) => number.fmt(f),
            Data::String(text) => text.fmt(f),
            Data::Bytes(bytes) => write!(f, "'{}'", bytes.escape_ascii()),
            Data::List(elements) => elements.fmt(f),
            Data::Struct(fields) => {
                let entries = fields.iter().map(|(name, value)| (name, value));
                f.debug_map().entries(entries).finish()
            }
            Data::Unknown(kind) => write!(f, "(unknown {kind})"),
            Data::Sensitive(_) => f.write_str("(sensitive)"),
        }
    }
}

impl From<bool> for Data {
    fn from(value: bool) -> Data {
        Data::Bool(value)
    }
}

impl From<i64> for Data {
    fn from(value: i64) -> Data {
        Data::Number(value.into())
    }
}

impl From<Number> for Data {
    fn from(number: Number) -> Data {
        Data::Number(number)
    }
}

impl From<&str> for Data {
    fn from(text: &str) -> Data {
        Data::String(text.into())
    }
}

impl From<String> for Data {
    fn from(text: String) -> Data {
        Data::String(text.into())
    }
}

impl FromIterator<Data> for Data {
    fn from_iter<I: IntoIterator<Item = Data>>(elements: I) -> Data {
        Data::List(elements.into_iter().collect())
    }
}

/// Builds a struct. No name may occur twice.
impl<Name: Into<Arc<str>>> FromIterator<(Name, Data)> for Data {
    fn from_iter<I: IntoIterator<Item = (Name, Data)>>(fields: I) -> Data {
        let fields = fields.into_iter().map(|(name, value)| (name.into(), value));
        Data::Struct(fields.collect())
    }
}
