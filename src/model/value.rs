//! The attributes of an object, as configured, planned or recorded.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};

use super::{AttrPath, AttrStep, Number, NumberError};

/// In JSON an unknown is `{"$unknown": true}`.
const UNKNOWN_KEY: &str = "$unknown";
/// serde_json reads a map whose first key has this prefix as a number, or as raw JSON.
const SERDE_KEYS: &str = "$serde_json::private::";

/// Cheap to clone. Which parts are sensitive is told by a list of paths kept beside the value.
///
/// A set is a `List`. Values that come from a provider, or were fitted to a schema, have their
/// sets sorted and free of duplicates, so `==` compares them correctly.
#[derive(Clone, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Value {
    #[default]
    Null,
    /// Known only after apply.
    Unknown,
    Bool(bool),
    Number(Number),
    String(Arc<str>),
    List(Arc<[Value]>),
    Map(Arc<BTreeMap<Arc<str>, Value>>),
}

impl Value {
    pub fn list(items: impl IntoIterator<Item = Value>) -> Value {
        Value::List(items.into_iter().collect())
    }

    pub fn map<K: Into<Arc<str>>>(entries: impl IntoIterator<Item = (K, Value)>) -> Value {
        let entries = entries.into_iter().map(|(key, value)| (key.into(), value));
        Value::Map(Arc::new(entries.collect()))
    }

    pub fn is_null(&self) -> bool {
        matches!(self, Value::Null)
    }

    /// Whether there is no unknown at any depth.
    pub fn is_known(&self) -> bool {
        match self {
            Value::Unknown => false,
            Value::List(items) => items.iter().all(Value::is_known),
            Value::Map(entries) => entries.values().all(Value::is_known),
            _ => true,
        }
    }

    /// Whether some part of it lies more than `levels` steps down.
    pub fn is_deeper(&self, levels: usize) -> bool {
        (self.children()).any(|(_, child)| levels == 0 || child.is_deeper(levels - 1))
    }

    /// The key, if any, that would make this map's JSON be read back as something other than a map.
    pub fn reserved_key(&self) -> Option<&str> {
        let entries = self.as_map()?;
        let (key, value) = entries.first_key_value()?;
        let is_unknown = entries.len() == 1 && &**key == UNKNOWN_KEY && *value == Value::Bool(true);
        (is_unknown || key.starts_with(SERDE_KEYS)).then_some(&**key)
    }

    pub fn as_str(&self) -> Option<&str> {
        match self {
            Value::String(text) => Some(text),
            _ => None,
        }
    }

    pub fn as_list(&self) -> Option<&[Value]> {
        match self {
            Value::List(items) => Some(items),
            _ => None,
        }
    }

    pub fn as_map(&self) -> Option<&BTreeMap<Arc<str>, Value>> {
        match self {
            Value::Map(entries) => Some(entries),
            _ => None,
        }
    }

    pub fn get(&self, key: &str) -> Option<&Value> {
        self.as_map()?.get(key)
    }

    pub fn step(&self, step: &AttrStep) -> Option<&Value> {
        match step {
            AttrStep::Key(key) => self.get(key),
            AttrStep::Index(index) => self.as_list()?.get(*index),
        }
    }

    pub fn at(&self, path: &AttrPath) -> Option<&Value> {
        path.0.iter().try_fold(self, Value::step)
    }

    /// Like [`Value::at`], but everything inside an unknown is unknown.
    pub fn at_through_unknowns(&self, path: &AttrPath) -> Option<&Value> {
        path.0.iter().try_fold(self, |value, step| match value {
            Value::Unknown => Some(value),
            _ => value.step(step),
        })
    }

    /// Whether something other than null is at `path`, or may come to be.
    pub fn holds(&self, path: &AttrPath) -> bool {
        self.at_through_unknowns(path)
            .is_some_and(|found| !found.is_null())
    }

    /// The paths of its unknowns, in order.
    pub fn unknown_paths(&self) -> Vec<AttrPath> {
        if *self == Value::Unknown {
            return vec![AttrPath::default()];
        }
        let below = self.children().flat_map(|(step, child)| {
            child.unknown_paths().into_iter().map(move |mut path| {
                path.0.insert(0, step.clone());
                path
            })
        });
        below.collect()
    }

    /// Like `at`, for writing. Shared lists and maps on the way are copied first.
    pub fn at_mut(&mut self, path: &AttrPath) -> Option<&mut Value> {
        path.0
            .iter()
            .try_fold(self, |value, step| match (value, step) {
                (Value::Map(entries), AttrStep::Key(key)) => Arc::make_mut(entries).get_mut(key),
                (Value::List(items), AttrStep::Index(index)) => {
                    Arc::make_mut(items).get_mut(*index)
                }
                _ => None,
            })
    }

    /// The elements of a list or the entries of a map; nothing for other values.
    pub fn children(&self) -> impl Iterator<Item = (AttrStep, &Value)> {
        let items = self.as_list().into_iter().flatten().enumerate();
        let entries = self.as_map().into_iter().flatten();
        let items = items.map(|(index, item)| (AttrStep::Index(index), item));
        items.chain(entries.map(|(key, value)| (AttrStep::Key(key.clone()), value)))
    }

    /// The children of two lists of one length, or of two maps with the same keys, side by side.
    pub fn pair_with<'v>(
        &'v self,
        other: &'v Value,
    ) -> Option<impl Iterator<Item = (AttrStep, &'v Value, &'v Value)>> {
        let alike = match (self, other) {
            (Value::List(a), Value::List(b)) => a.len() == b.len(),
            (Value::Map(a), Value::Map(b)) => a.keys().eq(b.keys()),
            _ => false,
        };
        let pairs = self.children().zip(other.children());
        alike.then(|| pairs.map(|((step, a), (_, b))| (step, a, b)))
    }

    /// A list or map with each child replaced; other values stay as they are.
    pub fn map_children(&self, mut change: impl FnMut(AttrStep, &Value) -> Value) -> Value {
        match self {
            Value::List(_) => Value::list(self.children().map(|(step, item)| change(step, item))),
            Value::Map(entries) => Value::map(
                (entries.iter())
                    .map(|(key, v)| (key.clone(), change(AttrStep::Key(key.clone()), v))),
            ),
            other => other.clone(),
        }
    }

    /// The value in CUE's notation, on one line.
    pub fn on_one_line(&self) -> String {
        let parts = self.children().map(|(step, child)| match step {
            AttrStep::Key(_) => format!("{step}: {}", child.on_one_line()),
            AttrStep::Index(_) => child.on_one_line(),
        });
        let parts = Vec::from_iter(parts).join(", ");
        match self {
            Value::Null => "null".into(),
            Value::Unknown => "(known after apply)".into(),
            Value::Bool(flag) => flag.to_string(),
            Value::Number(number) => number.to_string(),
            Value::String(text) => pravo_cue::format::quote(text),
            Value::List(_) => format!("[{parts}]"),
            Value::Map(_) => format!("{{{parts}}}"),
        }
    }

    pub fn from_json(json: &serde_json::Value) -> Result<Value, NumberError> {
        use serde_json::Value as Json;
        Ok(match json {
            Json::Null => Value::Null,
            Json::Bool(flag) => Value::Bool(*flag),
            Json::Number(number) => Value::Number(number.as_str().parse()?),
            Json::String(text) => text.as_str().into(),
            Json::Array(items) => Value::List(
                items
                    .iter()
                    .map(Value::from_json)
                    .collect::<Result<_, _>>()?,
            ),
            Json::Object(entries)
                if entries.len() == 1 && entries.get(UNKNOWN_KEY) == Some(&Json::Bool(true)) =>
            {
                Value::Unknown
            }
            Json::Object(entries) => {
                let entries = (entries.iter())
                    .map(|(key, value)| Ok((key.as_str().into(), Value::from_json(value)?)));
                Value::Map(Arc::new(entries.collect::<Result<_, _>>()?))
            }
        })
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Value {
        Value::String(text.into())
    }
}

impl From<i64> for Value {
    fn from(int: i64) -> Value {
        Value::Number(Number::Int(int))
    }
}

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Value::Null => serializer.serialize_unit(),
            Value::Unknown => serializer.collect_map([(UNKNOWN_KEY, true)]),
            Value::Bool(flag) => serializer.serialize_bool(*flag),
            Value::Number(Number::Int(int)) => serializer.serialize_i64(*int),
            Value::Number(number) => (number.to_string().parse::<serde_json::Number>())
                .map_err(ser::Error::custom)?
                .serialize(serializer),
            Value::String(text) => serializer.serialize_str(text),
            Value::List(items) => serializer.collect_seq(items.iter()),
            Value::Map(entries) => serializer.collect_map(entries.iter()),
        }
    }
}

impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Value, D::Error> {
        Value::from_json(&serde_json::Value::deserialize(deserializer)?).map_err(de::Error::custom)
    }
}

/// Any scalar may be a secret, so only the shape shows.
impl fmt::Debug for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Value::Null => f.write_str("null"),
            Value::Unknown => f.write_str("unknown"),
            Value::Bool(_) => f.write_str("bool"),
            Value::Number(_) => f.write_str("number"),
            Value::String(_) => f.write_str("string"),
            Value::List(items) => items.fmt(f),
            Value::Map(entries) => entries.fmt(f),
        }
    }
}

/// The lengths of the common prefix and of the common suffix, which do not overlap.
pub fn common_ends<T: PartialEq>(old: &[T], new: &[T]) -> (usize, usize) {
    let start = old.iter().zip(new).take_while(|(a, b)| a == b).count();
    let backwards = old[start..].iter().rev().zip(new[start..].iter().rev());
    (start, backwards.take_while(|(a, b)| a == b).count())
}
