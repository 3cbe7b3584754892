//! Abstract values for interpreting HCL. They know enough to follow keys and indices to the
//! instances behind them.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::Value as Json;

use super::provenance::{Budget, InstanceId, Provenance};

/// A collection that nests deeper is opaque, so that nothing recurses without bound.
const MAX_DEPTH: usize = 64;

#[derive(Clone)]
pub enum AbstractValue {
    Null,
    Bool(bool),
    Int(i64),
    Text(Arc<str>),
    /// An `each.key` that may have been made from an instance's values. It is known only as a key.
    Key(Arc<str>),
    Collection(Arc<Collection>),
    Instance(InstanceId),
    Attribute(InstanceId, Arc<str>),
    /// A value that is not computed, with the instances that it comes from.
    Opaque(Provenance, OpaqueShape),
    /// OpenTofu could not evaluate it either, which `try` and `can` notice.
    Error,
}

/// What is still known about an opaque value.
#[derive(Clone)]
pub enum OpaqueShape {
    Any,
    /// A set, so an element is its own key.
    Set,
    /// Every part of the value has the provenance of the whole.
    Uniform,
    /// The value reads only this attribute of its one instance.
    OneAttribute(Arc<str>),
}

pub struct Collection {
    pub kind: CollectionKind,
    /// The keys of a map, sorted. Other kinds have none.
    pub keys: Vec<Arc<str>>,
    pub items: Vec<AbstractValue>,
    origins: Provenance,
    has_opaque: bool,
    depth: usize,
}

#[derive(Clone, Copy, PartialEq)]
pub enum CollectionKind {
    List,
    /// Sorted constants.
    Set,
    /// Its order is unknown, and equal items may count as one.
    Bag,
    Map,
    /// A map of which any member may be missing.
    PartialMap,
}

impl Collection {
    pub fn is_map(&self) -> bool {
        matches!(self.kind, CollectionKind::Map | CollectionKind::PartialMap)
    }

    pub fn member(&self, key: &str) -> Option<&AbstractValue> {
        let at = self.keys.binary_search_by(|known| (**known).cmp(key));
        self.items.get(at.ok()?)
    }

    /// The key and the value that a `for` binds in each iteration.
    pub fn entries(&self) -> impl Iterator<Item = (AbstractValue, AbstractValue)> {
        (0..).zip(&self.items).map(|(at, item)| {
            let key = match self.kind {
                CollectionKind::List => AbstractValue::Int(at),
                CollectionKind::Set => item.clone(),
                CollectionKind::Bag => AbstractValue::opaque(item.origins().as_mentioned()),
                CollectionKind::Map | CollectionKind::PartialMap => {
                    AbstractValue::Text(self.keys[at as usize].clone())
                }
            };
            (key, item.clone())
        })
    }
}

impl AbstractValue {
    pub fn opaque(origins: Provenance) -> AbstractValue {
        AbstractValue::Opaque(origins, OpaqueShape::Any)
    }

    /// An opaque value that comes from no instance.
    pub fn plain() -> AbstractValue {
        AbstractValue::opaque(Provenance::default())
    }

    /// An opaque value that may come from any instance.
    pub fn unknown() -> AbstractValue {
        AbstractValue::opaque(Provenance::unknown())
    }

    pub fn list(items: Vec<AbstractValue>, budget: &mut Budget) -> AbstractValue {
        AbstractValue::collection(CollectionKind::List, Vec::new(), items, budget)
    }

    pub fn map(members: BTreeMap<Arc<str>, AbstractValue>, budget: &mut Budget) -> AbstractValue {
        let (keys, items) = members.into_iter().unzip();
        AbstractValue::collection(CollectionKind::Map, keys, items, budget)
    }

    pub fn set(mut items: Vec<AbstractValue>, budget: &mut Budget) -> AbstractValue {
        let is_all = |is: fn(&AbstractValue) -> bool| items.iter().all(is);
        let is_constant = is_all(|it| matches!(it, AbstractValue::Text(_)))
            || is_all(|it| matches!(it, AbstractValue::Int(_)));
        if is_constant {
            items.sort_by_cached_key(|it| {
                (
                    if let AbstractValue::Int(n) = it {
                        *n
                    } else {
                        0
                    },
                    it.text(),
                )
            });
            items.dedup_by_key(|it| it.text());
        }
        let kind = if is_constant {
            CollectionKind::Set
        } else {
            CollectionKind::Bag
        };
        AbstractValue::collection(kind, Vec::new(), items, budget)
    }

    pub fn collection(
        kind: CollectionKind,
        keys: Vec<Arc<str>>,
        items: Vec<AbstractValue>,
        budget: &mut Budget,
    ) -> AbstractValue {
        if items
            .iter()
            .any(|item| matches!(item, AbstractValue::Error))
        {
            return AbstractValue::Error;
        }
        let mut origins = AbstractValue::origins_of(&items, budget);
        if kind == CollectionKind::PartialMap {
            origins = Provenance::unknown();
        }
        let inner = items.iter().filter_map(AbstractValue::as_collection);
        let depth = 1 + inner.map(|it| it.depth).max().unwrap_or(0);
        if depth > MAX_DEPTH || !budget.spend(items.len()) {
            return AbstractValue::opaque(origins);
        }
        let has_opaque =
            kind == CollectionKind::PartialMap || items.iter().any(AbstractValue::has_opaque);
        AbstractValue::Collection(Arc::new(Collection {
            kind,
            keys,
            items,
            origins,
            has_opaque,
            depth,
        }))
    }

    pub fn of_json(json: &Json) -> AbstractValue {
        let budget = &mut Budget(usize::MAX);
        match json {
            Json::Null => AbstractValue::Null,
            Json::Bool(value) => AbstractValue::Bool(*value),
            Json::Number(number) => number
                .as_i64()
                .map_or_else(AbstractValue::plain, AbstractValue::Int),
            Json::String(text) => AbstractValue::Text(text.as_str().into()),
            Json::Array(items) => {
                AbstractValue::list(items.iter().map(AbstractValue::of_json).collect(), budget)
            }
            Json::Object(members) => {
                let members = members
                    .iter()
                    .map(|(key, it)| (key.as_str().into(), AbstractValue::of_json(it)));
                AbstractValue::map(members.collect(), budget)
            }
        }
    }

    pub fn origins(&self) -> Provenance {
        match self {
            AbstractValue::Null
            | AbstractValue::Bool(_)
            | AbstractValue::Int(_)
            | AbstractValue::Text(_) => Provenance::default(),
            AbstractValue::Collection(collection) => collection.origins.clone(),
            AbstractValue::Instance(id) | AbstractValue::Attribute(id, _) => Provenance::of([*id]),
            AbstractValue::Opaque(origins, _) => origins.clone(),
            AbstractValue::Key(_) | AbstractValue::Error => Provenance::unknown(),
        }
    }

    pub fn origins_of(values: &[AbstractValue], budget: &mut Budget) -> Provenance {
        Provenance::union(
            &Vec::from_iter(values.iter().map(AbstractValue::origins)),
            budget,
        )
    }

    pub fn has_opaque(&self) -> bool {
        matches!(self, AbstractValue::Opaque(..))
            || self.as_collection().is_some_and(|it| it.has_opaque)
    }

    pub fn is_uniform(&self) -> bool {
        matches!(
            self,
            AbstractValue::Instance(_)
                | AbstractValue::Attribute(..)
                | AbstractValue::Opaque(_, OpaqueShape::Uniform)
        )
    }

    /// The one attribute that the value is made from, if that is known.
    pub fn attribute(&self) -> Option<(InstanceId, &Arc<str>)> {
        match self {
            AbstractValue::Attribute(id, name) => Some((*id, name)),
            AbstractValue::Opaque(origins, OpaqueShape::OneAttribute(name)) => {
                Some((*origins.certain.ids().first()?, name))
            }
            _ => None,
        }
    }

    pub fn as_collection(&self) -> Option<&Collection> {
        match self {
            AbstractValue::Collection(collection) => Some(collection),
            _ => None,
        }
    }

    pub fn of_kind(&self, kinds: &[CollectionKind]) -> Option<&Collection> {
        self.as_collection().filter(|it| kinds.contains(&it.kind))
    }

    /// A constant, as HCL converts it where it wants a string.
    pub fn text(&self) -> Option<Arc<str>> {
        match self {
            AbstractValue::Bool(value) => Some(value.to_string().into()),
            AbstractValue::Int(number) => Some(number.to_string().into()),
            AbstractValue::Text(text) => Some(text.clone()),
            _ => None,
        }
    }

    pub fn int(&self) -> Option<i64> {
        match self {
            AbstractValue::Int(number) => Some(*number),
            AbstractValue::Text(text) => text.parse().ok(),
            _ => None,
        }
    }

    pub fn bool(&self) -> Option<bool> {
        match self {
            AbstractValue::Bool(value) => Some(*value),
            AbstractValue::Text(text) => text.parse().ok(),
            _ => None,
        }
    }

    pub fn as_key(&self) -> Option<Arc<str>> {
        match self {
            AbstractValue::Key(key) => Some(key.clone()),
            other => other.text(),
        }
    }

    /// `self[key]`, or `self.key`.
    pub fn get(&self, key: &Arc<str>) -> AbstractValue {
        match self {
            AbstractValue::Collection(it) if it.kind == CollectionKind::Map => {
                it.member(key).cloned().unwrap_or(AbstractValue::Error)
            }
            AbstractValue::Collection(it) if it.kind == CollectionKind::List => {
                let item = key.parse().ok().and_then(|at: usize| it.items.get(at));
                item.cloned().unwrap_or(AbstractValue::Error)
            }
            AbstractValue::Instance(id) => AbstractValue::Attribute(*id, key.clone()),
            _ => self.any_part(),
        }
    }

    /// An element or a member of this value, where it is not known which.
    pub fn any_part(&self) -> AbstractValue {
        match self {
            _ if self.is_uniform() => AbstractValue::Opaque(self.origins(), OpaqueShape::Uniform),
            AbstractValue::Collection(it) => AbstractValue::opaque(it.origins.as_unknown()),
            AbstractValue::Opaque(origins, _) => AbstractValue::opaque(origins.as_mentioned()),
            _ => AbstractValue::Error,
        }
    }

    /// One of these values, where it is not known which.
    pub fn either(all: &[AbstractValue]) -> AbstractValue {
        let all = Vec::from_iter(all.iter().map(AbstractValue::origins));
        let first = all.first().cloned().unwrap_or_default();
        let is_same = |it: &Provenance| {
            !it.is_partial
                && it.mentioned.ids().is_empty()
                && it.certain.contains(&first.certain)
                && first.certain.contains(&it.certain)
        };
        match all.iter().all(is_same) {
            true => AbstractValue::opaque(first),
            false => AbstractValue::unknown(),
        }
    }

    /// This value as chosen by `chooser`, an uncomputed key or condition, whose instances it then
    /// depends on.
    pub fn chosen_by(self, chooser: &AbstractValue, budget: &mut Budget) -> AbstractValue {
        match (&self, chooser.origins()) {
            (AbstractValue::Error, _) => self,
            _ if matches!(chooser, AbstractValue::Error) => AbstractValue::Error,
            (_, origins) if origins.is_empty() => self,
            (_, origins) => AbstractValue::opaque(Provenance::union(
                &[self.origins(), origins.as_mentioned()],
                budget,
            )),
        }
    }
}
