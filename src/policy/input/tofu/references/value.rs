//! What is known of a value: enough to follow keys and indices to the instances behind them.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::Value as Json;

use super::origins::{Budget, InstanceId, Origins};

/// A collection that nests deeper is opaque, so that nothing recurses without bound.
const DEEPEST: usize = 64;

#[derive(Clone)]
pub enum Value {
    Null,
    Bool(bool),
    Int(i64),
    Text(Arc<str>),
    /// An `each.key` that may have been made from an instance's values. It is known only as a key.
    Key(Arc<str>),
    Collection(Arc<Collection>),
    Instance(InstanceId),
    Attribute(InstanceId, Arc<str>),
    Opaque(Origins, Shape),
    /// OpenTofu could not evaluate it either, which `try` and `can` notice.
    Error,
}

#[derive(Clone)]
pub enum Shape {
    Any,
    /// A set, so an element is its own key.
    Set,
    /// Every part of it has all its origins.
    Uniform,
    /// Of its one instance, it reads only this attribute.
    Reading(Arc<str>),
}

pub struct Collection {
    pub kind: Kind,
    /// Sorted, and only of a map.
    pub keys: Vec<Arc<str>>,
    pub items: Vec<Value>,
    origins: Origins,
    has_opaque: bool,
    depth: usize,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    List,
    /// Sorted constants.
    Set,
    /// Its order is unknown, and equal items may count as one.
    Bag,
    Map,
    /// A map of which any member may be missing.
    Candidates,
}

impl Collection {
    pub fn is_map(&self) -> bool {
        matches!(self.kind, Kind::Map | Kind::Candidates)
    }

    pub fn member(&self, key: &str) -> Option<&Value> {
        let at = self.keys.binary_search_by(|known| (**known).cmp(key));
        self.items.get(at.ok()?)
    }

    /// What a `for` binds its two variables to.
    pub fn entries(&self) -> impl Iterator<Item = (Value, Value)> {
        (0..).zip(&self.items).map(|(at, item)| {
            let key = match self.kind {
                Kind::List => Value::Int(at),
                Kind::Set => item.clone(),
                Kind::Bag => Value::opaque(item.origins().doubted()),
                Kind::Map | Kind::Candidates => Value::Text(self.keys[at as usize].clone()),
            };
            (key, item.clone())
        })
    }
}

impl Value {
    pub fn opaque(origins: Origins) -> Value {
        Value::Opaque(origins, Shape::Any)
    }

    /// It is not worked out, and comes from no instance.
    pub fn plain() -> Value {
        Value::opaque(Origins::default())
    }

    /// It may come from any instance.
    pub fn unknown() -> Value {
        Value::opaque(Origins::unknown())
    }

    pub fn list(items: Vec<Value>, budget: &mut Budget) -> Value {
        Value::collection(Kind::List, Vec::new(), items, budget)
    }

    pub fn map(members: BTreeMap<Arc<str>, Value>, budget: &mut Budget) -> Value {
        let (keys, items) = members.into_iter().unzip();
        Value::collection(Kind::Map, keys, items, budget)
    }

    pub fn set(mut items: Vec<Value>, budget: &mut Budget) -> Value {
        let is_all = |is: fn(&Value) -> bool| items.iter().all(is);
        let is_constant =
            is_all(|it| matches!(it, Value::Text(_))) || is_all(|it| matches!(it, Value::Int(_)));
        if is_constant {
            items.sort_by_cached_key(|it| (if let Value::Int(n) = it { *n } else { 0 }, it.text()));
            items.dedup_by_key(|it| it.text());
        }
        let kind = if is_constant { Kind::Set } else { Kind::Bag };
        Value::collection(kind, Vec::new(), items, budget)
    }

    pub fn collection(
        kind: Kind,
        keys: Vec<Arc<str>>,
        items: Vec<Value>,
        budget: &mut Budget,
    ) -> Value {
        if items.iter().any(|item| matches!(item, Value::Error)) {
            return Value::Error;
        }
        let mut origins = Value::origins_of(&items, budget);
        if kind == Kind::Candidates {
            origins = Origins::unknown();
        }
        let inner = items.iter().filter_map(Value::as_collection);
        let depth = 1 + inner.map(|it| it.depth).max().unwrap_or(0);
        if depth > DEEPEST || !budget.spend(items.len()) {
            return Value::opaque(origins);
        }
        let has_opaque = kind == Kind::Candidates || items.iter().any(Value::has_opaque);
        Value::Collection(Arc::new(Collection {
            kind,
            keys,
            items,
            origins,
            has_opaque,
            depth,
        }))
    }

    pub fn of_json(json: &Json) -> Value {
        let budget = &mut Budget(usize::MAX);
        match json {
            Json::Null => Value::Null,
            Json::Bool(value) => Value::Bool(*value),
            Json::Number(number) => number.as_i64().map_or_else(Value::plain, Value::Int),
            Json::String(text) => Value::Text(text.as_str().into()),
            Json::Array(items) => Value::list(items.iter().map(Value::of_json).collect(), budget),
            Json::Object(members) => {
                let members = members
                    .iter()
                    .map(|(key, it)| (key.as_str().into(), Value::of_json(it)));
                Value::map(members.collect(), budget)
            }
        }
    }

    pub fn origins(&self) -> Origins {
        match self {
            Value::Null | Value::Bool(_) | Value::Int(_) | Value::Text(_) => Origins::default(),
            Value::Collection(collection) => collection.origins.clone(),
            Value::Instance(id) | Value::Attribute(id, _) => Origins::of([*id]),
            Value::Opaque(origins, _) => origins.clone(),
            Value::Key(_) | Value::Error => Origins::unknown(),
        }
    }

    pub fn origins_of(values: &[Value], budget: &mut Budget) -> Origins {
        Origins::union(&Vec::from_iter(values.iter().map(Value::origins)), budget)
    }

    pub fn has_opaque(&self) -> bool {
        matches!(self, Value::Opaque(..)) || self.as_collection().is_some_and(|it| it.has_opaque)
    }

    pub fn is_uniform(&self) -> bool {
        matches!(
            self,
            Value::Instance(_) | Value::Attribute(..) | Value::Opaque(_, Shape::Uniform)
        )
    }

    /// The one attribute that it is made from.
    pub fn attribute(&self) -> Option<(InstanceId, &Arc<str>)> {
        match self {
            Value::Attribute(id, name) => Some((*id, name)),
            Value::Opaque(origins, Shape::Reading(name)) => {
                Some((*origins.sure.ids().first()?, name))
            }
            _ => None,
        }
    }

    pub fn as_collection(&self) -> Option<&Collection> {
        match self {
            Value::Collection(collection) => Some(collection),
            _ => None,
        }
    }

    pub fn of_kind(&self, kinds: &[Kind]) -> Option<&Collection> {
        self.as_collection().filter(|it| kinds.contains(&it.kind))
    }

    /// A constant, as HCL converts it where it wants a string.
    pub fn text(&self) -> Option<Arc<str>> {
        match self {
            Value::Bool(value) => Some(value.to_string().into()),
            Value::Int(number) => Some(number.to_string().into()),
            Value::Text(text) => Some(text.clone()),
            _ => None,
        }
    }

    pub fn int(&self) -> Option<i64> {
        match self {
            Value::Int(number) => Some(*number),
            Value::Text(text) => text.parse().ok(),
            _ => None,
        }
    }

    pub fn bool(&self) -> Option<bool> {
        match self {
            Value::Bool(value) => Some(*value),
            Value::Text(text) => text.parse().ok(),
            _ => None,
        }
    }

    pub fn as_key(&self) -> Option<Arc<str>> {
        match self {
            Value::Key(key) => Some(key.clone()),
            other => other.text(),
        }
    }

    /// `self[key]`, or `self.key`.
    pub fn get(&self, key: &Arc<str>) -> Value {
        match self {
            Value::Collection(it) if it.kind == Kind::Map => {
                it.member(key).cloned().unwrap_or(Value::Error)
            }
            Value::Collection(it) if it.kind == Kind::List => {
                let item = key.parse().ok().and_then(|at: usize| it.items.get(at));
                item.cloned().unwrap_or(Value::Error)
            }
            Value::Instance(id) => Value::Attribute(*id, key.clone()),
            _ => self.any_part(),
        }
    }

    /// Some element or member, of which it is not known which.
    pub fn any_part(&self) -> Value {
        match self {
            _ if self.is_uniform() => Value::Opaque(self.origins(), Shape::Uniform),
            Value::Collection(it) => Value::opaque(it.origins.guessed()),
            Value::Opaque(origins, _) => Value::opaque(origins.doubted()),
            _ => Value::Error,
        }
    }

    /// One of these, of which it is not known which.
    pub fn either(all: &[Value]) -> Value {
        let all = Vec::from_iter(all.iter().map(Value::origins));
        let first = all.first().cloned().unwrap_or_default();
        let is_same = |it: &Origins| {
            !it.is_partial
                && it.named.ids().is_empty()
                && it.sure.contains(&first.sure)
                && first.sure.contains(&it.sure)
        };
        match all.iter().all(is_same) {
            true => Value::opaque(first),
            false => Value::unknown(),
        }
    }

    /// This value, which is not worked out because it hangs on `chooser`.
    pub fn chosen_by(self, chooser: &Value, budget: &mut Budget) -> Value {
        match (&self, chooser.origins()) {
            (Value::Error, _) => self,
            _ if matches!(chooser, Value::Error) => Value::Error,
            (_, origins) if origins.is_empty() => self,
            (_, origins) => {
                Value::opaque(Origins::union(&[self.origins(), origins.doubted()], budget))
            }
        }
    }
}
