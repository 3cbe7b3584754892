//! An index of the instances that exist after a plan is applied, by module and by block.

use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap as HashMap;

use super::PlanObject;
use super::provenance::InstanceId;
use super::value::{AbstractValue, CollectionKind};
use crate::policy::input::tofu::address::{InstanceAddress, Segment, unquoted};

/// An instance of a module. The root is 0.
pub type ModuleId = usize;

#[derive(Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum InstanceKey {
    None,
    Index(i64),
    Name(Arc<str>),
}

pub struct ModuleInstance {
    pub caller: Option<ModuleId>,
    /// The names of the calls that lead to it.
    pub calls: Arc<[Arc<str>]>,
    pub key: InstanceKey,
    /// The prefix of the addresses in it, or `None` if the plan has no instance in it.
    prefix: Option<String>,
}

pub struct InstanceIndex {
    /// The address of each instance, and its index among the plan's objects.
    pub instances: Vec<(Arc<str>, usize)>,
    pub modules: Vec<ModuleInstance>,
    children: HashMap<(ModuleId, Arc<str>, InstanceKey), ModuleId>,
    /// The instances of each resource, and those of each `module.NAME` that hold any.
    members: HashMap<(ModuleId, String), Vec<(InstanceKey, usize)>>,
    /// How many instances each module of the configuration has.
    copies: HashMap<Arc<[Arc<str>]>, usize>,
}

impl InstanceKey {
    /// Parses the key of an address: nothing, `[0]` or `["a"]`.
    pub fn parse(key: &str) -> InstanceKey {
        match unquoted(key) {
            _ if key.is_empty() => InstanceKey::None,
            text if key.starts_with("[\"") => InstanceKey::Name(text),
            text => text
                .parse()
                .map_or(InstanceKey::Name(text), InstanceKey::Index),
        }
    }

    pub fn text(&self) -> Arc<str> {
        match self {
            InstanceKey::None => "".into(),
            InstanceKey::Index(index) => index.to_string().into(),
            InstanceKey::Name(name) => name.clone(),
        }
    }

    /// The keys that a `count` or a `for_each` gives, if they are known.
    pub fn all_of(repetition: &AbstractValue, at_most: usize) -> Option<Vec<InstanceKey>> {
        if let Some(count) = repetition.int() {
            return (count <= at_most.try_into().ok()?)
                .then(|| (0..count).map(InstanceKey::Index).collect());
        }
        let entries = repetition
            .of_kind(&[CollectionKind::Map, CollectionKind::Set])?
            .entries();
        entries
            .map(|(key, _)| key.text().map(InstanceKey::Name))
            .collect()
    }
}

impl InstanceIndex {
    pub fn new(objects: &[PlanObject]) -> InstanceIndex {
        let remaining = objects
            .iter()
            .zip(0..)
            .filter(|(object, _)| object.exists_after_apply);
        let mut instances =
            Vec::from_iter(remaining.map(|(object, at)| (object.address.clone(), at)));
        instances.sort();
        instances.dedup_by(|next, first| next.0 == first.0);
        let root = ModuleInstance {
            caller: None,
            calls: [].into(),
            key: InstanceKey::None,
            prefix: Some(String::new()),
        };
        let mut index = InstanceIndex {
            instances: Vec::new(),
            modules: vec![root],
            children: HashMap::default(),
            members: HashMap::default(),
            copies: HashMap::default(),
        };
        for (id, (address, _)) in instances.iter().enumerate() {
            let instance = InstanceAddress::parse(address);
            let module = instance
                .modules
                .iter()
                .fold(0, |caller, call| index.enter(caller, *call));
            let members = index.members.entry((module, instance.block.to_owned()));
            members
                .or_default()
                .push((InstanceKey::parse(instance.key), id));
        }
        index.members.values_mut().for_each(|all| all.sort());
        InstanceIndex { instances, ..index }
    }

    fn enter(&mut self, caller: ModuleId, (name, key): Segment) -> ModuleId {
        let id = self.child(caller, name, InstanceKey::parse(key));
        if self.modules[id].prefix.is_none() {
            let outer = self.modules[caller].prefix.as_deref().unwrap_or_default();
            self.modules[id].prefix = Some(format!("{outer}module.{name}{key}."));
            let members = self.members.entry((caller, format!("module.{name}")));
            members.or_default().push((InstanceKey::parse(key), id));
            *self
                .copies
                .entry(self.modules[id].calls.clone())
                .or_default() += 1;
        }
        id
    }

    /// A module with no resources still passes values through, so it is added when it is met.
    pub fn child(&mut self, caller: ModuleId, name: &str, key: InstanceKey) -> ModuleId {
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
                self.modules.push(ModuleInstance {
                    caller: Some(caller),
                    calls,
                    key,
                    prefix: None,
                });
                self.modules.len() - 1
            })
    }

    /// Sorted by key: the instances of a resource, or the modules of a call.
    pub fn members(&self, module: ModuleId, block: &str) -> &[(InstanceKey, usize)] {
        self.members
            .get(&(module, block.to_owned()))
            .map_or(&[], Vec::as_slice)
    }

    /// The member whose key a step of a reference spells.
    pub fn member(
        &self,
        module: ModuleId,
        block: &str,
        step: &Arc<str>,
    ) -> Option<&(InstanceKey, usize)> {
        let members = self.members(module, block);
        let mut keys = step
            .parse()
            .map(InstanceKey::Index)
            .into_iter()
            .chain([InstanceKey::Name(step.clone())]);
        keys.find_map(|key| members.get(members.binary_search_by(|(it, _)| it.cmp(&key)).ok()?))
    }

    /// How many instances this module has, for dividing a budget among them. For a module with no
    /// resources in the plan, the number of all resource instances stands in.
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
