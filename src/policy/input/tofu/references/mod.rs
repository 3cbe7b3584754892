//! Which instances each attribute of a planned instance refers to.
//!
//! A plan lists references by block and not by instance: `bucket = b[each.key].id` shows only as
//! `b` and `each.key`, and what goes through a local or a dynamic block does not show at all. So
//! where the source is at hand it is interpreted, over values that know only constants, the shape
//! of collections and the instances behind them. Where it is not, the plan's lists are read
//! (`listed`). Either way an address is stated only if it is sure, and an unknown stands for the rest.

mod agreement;
mod arguments;
mod calls;
mod functions;
mod index;
mod interpret;
mod listed;
mod names;
mod order;
mod origins;
mod planned;
mod sources;
mod value;
mod variables;

use std::collections::{BTreeMap, HashSet};
use std::sync::{Arc, Mutex, PoisonError};

use pravo_cue::Data;
use pravo_cue::encoding::json::{Reader, Selection};
use rustc_hash::FxHashMap as HashMap;
use serde_json::Value as Json;

use index::{Index, ModuleId};
use origins::{Budget, InstanceId};
use value::Value;

use super::address::{Instance, Path};
use super::configuration::{Block, Configuration, Module};
use super::sides::Sides;
use super::source::{Id, TerraformFiles};
use crate::policy::document::{Keys, UNKNOWN, unless_empty};

/// The steps that an expression may take over all the instances that it is evaluated for, and the
/// least that each of them gets. A share is fixed beforehand, so no answer hangs on who asks first.
const STEPS: usize = 10_000_000;
const LEAST_STEPS: usize = 2_000;

/// Locals may refer to one another in a chain of any length.
const RED_ZONE: usize = 256 << 10;
const STACK: usize = 4 << 20;

/// An entry of the plan.
pub struct Object {
    pub address: Arc<str>,
    /// Whether it is there after the apply, for others to refer to.
    pub remains: bool,
    pub is_written: bool,
    pub sides: Sides,
}

pub struct Plan {
    pub objects: Vec<Object>,
    pub configuration: Option<Configuration>,
    pub variables: BTreeMap<String, Json>,
    /// It has format 0.1.
    pub is_abridged: bool,
    /// The blocks and instances that its changes are made from, if it lists them.
    pub relevant: Option<HashSet<Path>>,
    pub files: Option<Arc<TerraformFiles>>,
}

/// Does no work until a key is wanted.
pub struct References {
    plan: Plan,
    memo: Mutex<Option<Memo>>,
}

/// What the instances share.
struct Memo {
    index: Index,
    has_ordered_outputs: bool,
    /// The source of each module, by its calls.
    syntax: HashMap<Arc<[Arc<str>]>, sources::Source>,
    names: HashMap<(ModuleId, String), Value>,
    closed: HashMap<(ModuleId, Id), Value>,
    call_keys: HashMap<(ModuleId, String), Option<names::Keys>>,
    /// By where a collection and a variable lie in memory. The collection is kept, so it stays there.
    converted: HashMap<(usize, usize), (Value, Value)>,
    planned: HashMap<(InstanceId, Option<Arc<str>>), Option<Data>>,
    reader: Reader,
}

struct Resolver<'a> {
    plan: &'a Plan,
    memo: &'a mut Memo,
    budget: Budget,
}

impl References {
    pub fn new(plan: Plan) -> References {
        References {
            plan,
            memo: Mutex::default(),
        }
    }

    pub fn object(&self, index: usize) -> &Object {
        &self.plan.objects[index]
    }

    /// Those of `provisioners`, `references` and `dependencies` that are wanted and not empty. What
    /// no rule `reads` is not worked out, and is unknown.
    pub fn keys(&self, index: usize, wanted: &Selection, reads: &Selection) -> Keys {
        let (mut keys, mut read) = (Keys::new(), Vec::new());
        for name in ["provisioners", "references", "dependencies"] {
            match wanted.of(name).map(|_| reads.of(name)) {
                Some(Some(_)) => read.push(name),
                Some(None) => keys.push((name, UNKNOWN)),
                None => {}
            }
        }
        if !read.is_empty() {
            keys.extend(self.work_out(index, read));
        }
        keys
    }

    fn work_out(&self, index: usize, names: Vec<&'static str>) -> Keys {
        let object = self.object(index);
        let (instance, configuration) = (
            Instance::parse(&object.address),
            self.plan.configuration.as_ref(),
        );
        let Some(block) = configuration.and_then(|it| it.resource(&instance)) else {
            // What is deleted may have no block any more. Anything else has one that is not shown.
            let is_hidden = object.remains || configuration.is_none();
            if !is_hidden && names.contains(&"provisioners") && self.plan.files.is_some() {
                let types = self.resolve(|resolver| resolver.removal_provisioners(&instance));
                return Keys::from_iter(unless_empty("provisioners", types));
            }
            return names
                .into_iter()
                .filter(|_| is_hidden)
                .map(|name| (name, UNKNOWN))
                .collect();
        };
        let types = block
            .provisioners
            .iter()
            .map(|it| Data::from(it.type_name.as_str()));
        let mut keys = Keys::from_iter(unless_empty("provisioners", types.collect()));
        if names != ["provisioners"] {
            keys.extend(self.resolve(|resolver| resolver.keys(object, &instance, block, &names)));
        }
        keys.retain(|(name, _)| names.contains(name));
        keys
    }

    fn resolve<T>(&self, work: impl FnOnce(&mut Resolver) -> T) -> T {
        let mut memo = self.memo.lock().unwrap_or_else(PoisonError::into_inner);
        work(&mut Resolver {
            plan: &self.plan,
            memo: memo.get_or_insert_with(|| Memo::new(&self.plan)),
            budget: Budget(0),
        })
    }
}

impl Memo {
    fn new(plan: &Plan) -> Memo {
        let calls = plan.configuration.iter().flat_map(Configuration::calls);
        let mut outputs = calls
            .flat_map(|(_, call)| &call.module)
            .flat_map(|it| it.outputs.values());
        Memo {
            index: Index::new(&plan.objects),
            has_ordered_outputs: outputs.any(|output| !output.depends_on.is_empty()),
            syntax: HashMap::default(),
            names: HashMap::default(),
            closed: HashMap::default(),
            call_keys: HashMap::default(),
            converted: HashMap::default(),
            planned: HashMap::default(),
            reader: Reader::default(),
        }
    }
}

impl<'a> Resolver<'a> {
    /// Does work whose result is kept for a module, with a budget of its own.
    fn once_for(&mut self, module: ModuleId, work: impl FnOnce(&mut Self) -> Value) -> Value {
        let share = Budget(LEAST_STEPS.max(STEPS / self.memo.index.copies_of(module)));
        let outer = std::mem::replace(&mut self.budget, share);
        let value = stacker::maybe_grow(RED_ZONE, STACK, || work(self));
        self.budget = outer;
        value
    }

    fn configured(&self, module: ModuleId) -> Option<&'a Module> {
        self.plan
            .configuration
            .as_ref()?
            .module(&*self.memo.index.modules[module].calls)
    }

    /// A resource, or `module.NAME`.
    fn block(&self, module: ModuleId, address: &str) -> Option<&'a Block> {
        let module = self.configured(module)?;
        match address.strip_prefix("module.") {
            Some(name) => module.module_calls.get(name),
            None => module.resources.get(address),
        }
    }
}
