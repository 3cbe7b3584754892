//! The instances that a plan leaves, by module and by block.

use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap as HashMap;

use super::Object;
use super::origins::InstanceId;
use super::value::{Kind, Value};
use crate::policy::input::tofu::address::{Instance, Segment, unquoted};

/// An instance of a module. The root is 0.
pub type ModuleId = usize;

#[derive(Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Key {
    None,
    Index(i64),
    Name(Arc<str>),
}

pub struct Module {
    pub caller: Option<ModuleId>,
    /// The names of the calls that lead to it.
    pub calls: Arc<[Arc<str>]>,
    pub key: Key,
    /// How the addresses in it start, if it has any.
    prefix: Option<String>,
}

pub struct Index {
    /// The address of each instance, and its place among the plan's objects.
    pub instances: Vec<(Arc<str>, usize)>,
    pub modules: Vec<Module>,
    children: HashMap<(ModuleId, Arc<str>, Key), ModuleId>,
    /// The instances of each resource, and those of each `module.NAME` that hold any.
    members: HashMap<(ModuleId, String), Vec<(Key, usize)>>,
    /// How many instances each module of the configuration has.
    copies: HashMap<Arc<[Arc<str>]>, usize>,
}

impl Key {
    /// From an address: nothing, `[0]` or `["a"]`.
    pub fn parse(key: &str) -> Key {
        match unquoted(key) {
            _ if key.is_empty() => Key::None,
            text if key.starts_with("[\"") => Key::Name(text),
            text => text.parse().map_or(Key::Name(text), Key::Index),
        }
    }

    pub fn text(&self) -> Arc<str> {
        match self {
            Key::None => "".into(),
            Key::Index(index) => index.to_string().into(),
            Key::Name(name) => name.clone(),
        }
    }

    /// Those that a `count` or a `for_each` gives, if it is known.
    pub fn all_of(repetition: &Value, at_most: usize) -> Option<Vec<Key>> {
        if let Some(count) = repetition.int() {
            return (count <= at_most.try_into().ok()?)
                .then(|| (0..count).map(Key::Index).collect());
        }
        let entries = repetition.of_kind(&[Kind::Map, Kind::Set])?.entries();
        entries.map(|(key, _)| key.text().map(Key::Name)).collect()
    }
}

impl Index {
    pub fn new(objects: &[Object]) -> Index {
        let remaining = objects.iter().zip(0..).filter(|(object, _)| object.remains);
        let mut instances =
            Vec::from_iter(remaining.map(|(object, at)| (object.address.clone(), at)));
        instances.sort();
        instances.dedup_by(|next, first| next.0 == first.0);
        let root = Module {
            caller: None,
            calls: [].into(),
            key: Key::None,
            prefix: Some(String::new()),
        };
        let mut index = Index {
            instances: Vec::new(),
            modules: vec![root],
            children: HashMap::default(),
            members: HashMap::default(),
            copies: HashMap::default(),
        };
        for (id, (address, _)) in instances.iter().enumerate() {
            let instance = Instance::parse(address);
            let module = instance
                .modules
                .iter()
                .fold(0, |caller, call| index.enter(caller, *call));
            let members = index.members.entry((module, instance.block.to_owned()));
            members.or_default().push((Key::parse(instance.key), id));
        }
        index.members.values_mut().for_each(|all| all.sort());
        Index { instances, ..index }
    }

    fn enter(&mut self, caller: ModuleId, (name, key): Segment) -> ModuleId {
        let id = self.child(caller, name, Key::parse(key));
        if self.modules[id].prefix.is_none() {
            let outer = self.modules[caller].prefix.as_deref().unwrap_or_default();
            self.modules[id].prefix = Some(format!("{outer}module.{name}{key}."));
            let members = self.members.entry((caller, format!("module.{name}")));
            members.or_default().push((Key::parse(key), id));
            *self
                .copies
                .entry(self.modules[id].calls.clone())
                .or_default() += 1;
        }
        id
    }

    /// A module with no resources still passes values through, so it is added when it is met.
    pub fn child(&mut self, caller: ModuleId, name: &str, key: Key) -> ModuleId {
        *self
            .children
            .entry((caller, name.into(), key.clone()))
            .or_insert_with(|| {
                let calls = self.modules[caller]
                    .calls
                    .iter()
                    .cloned()
                    .chain([name.into()])
                    .collect();
                self.modules.push(Module {
                    caller: Some(caller),
                    calls,
                    key,
                    prefix: None,
                });
                self.modules.len() - 1
            })
    }

    /// Sorted by key: the instances of a resource, or the modules of a call.
    pub fn members(&self, module: ModuleId, block: &str) -> &[(Key, usize)] {
        self.members
            .get(&(module, block.to_owned()))
            .map_or(&[], Vec::as_slice)
    }

    /// The member whose key a step of a reference spells.
    pub fn member(&self, module: ModuleId, block: &str, step: &Arc<str>) -> Option<&(Key, usize)> {
        let members = self.members(module, block);
        let mut keys = step
            .parse()
            .map(Key::Index)
            .into_iter()
            .chain([Key::Name(step.clone())]);
        keys.find_map(|key| members.get(members.binary_search_by(|(it, _)| it.cmp(&key)).ok()?))
    }

    pub fn copies_of(&self, module: ModuleId) -> usize {
        match self.modules[module].prefix {
            Some(_) => self
                .copies
                .get(&self.modules[module].calls)
                .copied()
                .unwrap_or(1),
            None => self.instances.len().max(1),
        }
    }

    /// All the instances in a module, at any depth.
    pub fn inside(&self, module: ModuleId) -> Range<InstanceId> {
        let Some(prefix) = self.modules[module].prefix.as_deref() else {
            return 0..0;
        };
        let start = self
            .instances
            .partition_point(|(address, _)| **address < *prefix);
        start
            ..start
                + self.instances[start..]
                    .partition_point(|(address, _)| address.starts_with(prefix))
    }
}
