//! Which instances each attribute of a planned instance refers to.
//!
//! A plan lists references by block and not by instance: `bucket = b[each.key].id` shows only as
//! `b` and `each.key`, and what goes through a local or a dynamic block does not show at all. So
//! where the source is at hand it is interpreted, over values that know only constants, the shape
//! of collections and the instances behind them. Where it is not, the plan's lists are read
//! (`listed`). Either way an address is stated only if it is sure, and an unknown stands for the rest.

mod agreement;
mod functions;
mod index;
mod interpret;
mod listed;
mod names;
mod order;
mod origins;
mod planned;
mod value;
mod variables;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use pravo_cue::Data;
use pravo_cue::encoding::json::{Reader, Selection};
use rustc_hash::FxHashMap as HashMap;
use serde_json::Value as Json;

use index::{Index, Key, ModuleId};
use interpret::Frame;
use listed::Place;
use origins::{Budget, InstanceId, Origins};
use value::Value;

use super::address::Instance;
use super::configuration::{Block, Configuration, Module};
use super::sides::Sides;
use super::source::{Id, Syntax, TerraformFiles};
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
    pub sides: Sides,
}

pub struct Plan {
    pub objects: Vec<Object>,
    pub configuration: Option<Configuration>,
    pub variables: BTreeMap<String, Json>,
    /// It has format 0.1.
    pub is_abridged: bool,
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
    /// The source of each module, by its calls, if it agrees with the plan.
    syntax: HashMap<Arc<[Arc<str>]>, Option<Arc<Syntax>>>,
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

/// The origins of an instance's arguments, and of what else it reads.
#[derive(Default)]
struct Found {
    arguments: BTreeMap<String, Origins>,
    /// Those that all the instances of its block have.
    shared: Vec<Origins>,
    own: Vec<Origins>,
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

    pub fn is_abridged(&self) -> bool {
        self.plan.is_abridged
    }

    /// Those of `provisioners`, `references` and `dependencies` that are wanted and not empty.
    pub fn keys(&self, index: usize, wanted: &Selection) -> Keys {
        let names = ["provisioners", "references", "dependencies"].into_iter();
        let names = Vec::from_iter(names.filter(|name| wanted.of(name).is_some()));
        if names.is_empty() {
            return Keys::new();
        }
        let object = self.object(index);
        let (instance, configuration) = (
            Instance::parse(&object.address),
            self.plan.configuration.as_ref(),
        );
        let Some(block) = configuration.and_then(|it| it.resource(&instance)) else {
            // What is deleted may have no block any more. Anything else has one that is not shown.
            let is_hidden = object.remains || configuration.is_none();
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
            let mut memo = self.memo.lock().unwrap_or_else(PoisonError::into_inner);
            let memo = memo.get_or_insert_with(|| Memo::new(&self.plan));
            let mut resolver = Resolver {
                plan: &self.plan,
                memo,
                budget: Budget(0),
            };
            keys.extend(resolver.keys(object, &instance, block, &names));
        }
        keys.retain(|(name, _)| names.contains(name));
        keys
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
    fn keys(
        &mut self,
        object: &Object,
        instance: &Instance,
        block: &'a Block,
        wanted: &[&str],
    ) -> Keys {
        let index = &mut self.memo.index;
        let module = instance.modules.iter().fold(0, |caller, (name, key)| {
            index.child(caller, name, Key::parse(key))
        });
        let copies = index.copies_of(module) * index.members(module, instance.block).len().max(1);
        let share = LEAST_STEPS.max(STEPS / copies);
        let place = Place {
            module,
            block: instance.block,
            key: &Key::parse(instance.key),
        };
        let planned = object
            .sides
            .revealed_after(&mut self.memo.reader, &Selection::All)
            .unwrap_or(Data::Null);
        let frame = object
            .remains
            .then(|| self.frame(module, place.block, place.key))
            .flatten();
        let is_interpreted = frame.is_some();
        let mut found = match frame {
            Some(frame) => self.interpreted(frame, &place, &planned, share),
            None => self.read_off(object, block, &place, &planned, share),
        };

        let mut keys = Keys::new();
        found.arguments.retain(|_, origins| !origins.is_empty());
        if object.remains && !found.arguments.is_empty() && wanted.contains(&"references") {
            let lists = found
                .arguments
                .iter()
                .map(|(name, origins)| (name.as_str(), self.list(origins)));
            keys.push(("references", lists.collect()));
        }
        if wanted.contains(&"dependencies") {
            let shared = self.named(
                module,
                &format!("shared {is_interpreted} {}", place.block),
                |this| {
                    found.shared.extend(this.awaited(module, block));
                    Value::opaque(
                        Origins::union(&found.shared, &mut this.budget)
                            .depended_on(&mut this.budget),
                    )
                },
            );
            found.own.push(shared.origins());
            let budget = &mut Budget(share);
            let all = Origins::union(&found.own, budget).depended_on(budget);
            keys.extend(unless_empty("dependencies", self.list(&all)));
        }
        keys
    }

    fn interpreted(
        &mut self,
        mut frame: Frame,
        place: &Place,
        planned: &Data,
        share: usize,
    ) -> Found {
        let (syntax, mut found) = (frame.syntax.clone(), Found::default());
        let Some(declared) = syntax.blocks.get(place.block) else {
            return found;
        };
        let arguments = declared.arguments.iter().map(|(name, it)| (Some(name), it));
        let others = declared.provisioning.values().chain(&declared.count);
        for (name, written) in arguments.chain(others.map(|it| (None, it))) {
            self.budget = Budget(share);
            let value = self.evaluate(written.id, &mut frame);
            let is_stale = name
                .and_then(|name| planned.get(name))
                .is_some_and(|it| self.contradicts(&value, it));
            let origins = if is_stale {
                Origins::unknown()
            } else {
                value.origins()
            };
            // A single instance costs nothing to add, and may be contradicted for one instance only.
            match syntax.expressions.is_closed(written.id) && !matches!(value, Value::Attribute(..))
            {
                true => found.shared.push(origins.clone()),
                false => found.own.push(origins.clone()),
            }
            found
                .arguments
                .extend(name.map(|name| (name.clone(), origins)));
        }
        found.own.extend(
            declared
                .for_each
                .as_ref()
                .map(|_| frame.each_value().origins()),
        );
        found
    }

    fn read_off(
        &mut self,
        object: &Object,
        block: &'a Block,
        place: &Place,
        planned: &Data,
        share: usize,
    ) -> Found {
        let mut found = Found::default();
        // OpenTofu's own types have no nested blocks, and take values of any shape.
        let has_blocks = !place
            .block
            .trim_start_matches("data.")
            .starts_with("terraform_");
        for (name, listed) in &block.expressions {
            self.budget = Budget(share);
            let value = planned
                .get(name)
                .filter(|it| !has_blocks || planned::blocks_in(it) == 0);
            found
                .arguments
                .insert(name.clone(), self.listed(listed, place, value).origins());
        }
        let shape = has_blocks
            .then(|| object.sides.shape_after(&mut self.memo.reader))
            .flatten();
        for (name, value) in planned
            .as_struct()
            .filter(|_| has_blocks)
            .unwrap_or_default()
        {
            let shape = planned::member_shape(shape.as_ref(), name);
            if planned::may_be_dynamic(name, value, shape, block.expressions.get(&**name)) {
                found
                    .arguments
                    .entry(name.to_string())
                    .or_default()
                    .is_partial = true;
            }
        }
        found.own.extend(found.arguments.values().cloned());
        let provisioning = block
            .provisioners
            .iter()
            .flat_map(|it| it.expressions.values());
        for listed in provisioning.chain(&block.repetition) {
            self.budget = Budget(share);
            found.own.push(self.listed(listed, place, None).origins());
        }
        found
    }

    fn list(&self, origins: &Origins) -> Data {
        origins.list(|id| Data::String(self.memo.index.instances[id].0.clone()))
    }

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

    fn syntax(&mut self, module: ModuleId) -> Option<Arc<Syntax>> {
        let (files, configured) = (self.plan.files.as_ref()?, self.configured(module)?);
        let calls = &self.memo.index.modules[module].calls;
        let known = self.memo.syntax.entry(calls.clone()).or_insert_with(|| {
            let syntax = files.syntax(&Vec::from_iter(calls.iter().map(|name| &**name)))?;
            agreement::agrees(&syntax, configured, self.plan.is_abridged).then_some(syntax)
        });
        known.clone()
    }
}
