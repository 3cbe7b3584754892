//! Works out which instances each attribute of a planned instance refers to.
//!
//! A plan lists references by block and not by instance: `bucket = b[each.key].id` shows only as
//! `b` and `each.key`, and what goes through a local or a dynamic block does not show at all. So if
//! the HCL source is available, it is interpreted over abstract values, which know only constants,
//! the shape of collections and the instances behind them. If not, `plan_expressions` reads the
//! plan's own lists. Either way an address is stated only if it is certain, and an unknown stands
//! for the rest.

mod arguments;
mod calls;
mod depends_on;
mod functions;
mod index;
mod interpret;
mod names;
mod plan_expressions;
mod planned;
mod provenance;
mod sources;
mod staleness;
mod value;
mod variables;

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use parking_lot::Mutex;
use pravo_cue::Data;
use pravo_cue::encoding::json::{Reader, Selection};
use rustc_hash::FxHashMap as HashMap;
use serde_json::Value as Json;

use index::{InstanceIndex, ModuleId};
use provenance::{Budget, InstanceId};
use value::AbstractValue;

use super::address::{InstanceAddress, ReferencePath};
use super::configuration::{Block, Configuration, Module};
use super::sides::Sides;
use super::source::{ExprId, TerraformFiles};
use crate::policy::document::{KeyValues, UNKNOWN, unless_empty};

/// The budget of steps for one expression over all its instances, and the minimum for each
/// instance. Each budget is fixed beforehand, so that no result depends on the order of the
/// queries.
const STEPS: usize = 10_000_000;
const MIN_STEPS: usize = 2_000;

/// The stack grows on demand, since locals may refer to one another in a chain of any length.
const RED_ZONE: usize = 256 << 10;
const STACK: usize = 4 << 20;

/// An entry of the plan.
pub struct PlanObject {
    pub address: Arc<str>,
    /// Whether it is there after the apply, for others to refer to.
    pub exists_after_apply: bool,
    /// Whether it is an entry of `resources`.
    pub is_resource: bool,
    pub is_created_or_updated: bool,
    pub sides: Sides,
}

/// The parts of a plan from which references are worked out.
pub struct PlanContext {
    pub objects: Vec<PlanObject>,
    pub configuration: Option<Configuration>,
    pub variables: BTreeMap<String, Json>,
    /// It has format 0.1.
    pub is_abridged: bool,
    /// The blocks and instances in the plan's `relevant_attributes`, if it lists them.
    pub relevant: Option<HashSet<ReferencePath>>,
    pub files: Option<Arc<TerraformFiles>>,
}

/// Works out the references of a plan's objects. It does no work until a key is wanted.
pub struct LazyReferences {
    plan: PlanContext,
    memo: Mutex<Option<Memo>>,
}

/// The caches that all instances share.
struct Memo {
    index: InstanceIndex,
    /// Some output of a module has a `depends_on`.
    has_ordered_outputs: bool,
    /// The source of each module, by its calls.
    syntax: HashMap<Arc<[Arc<str>]>, sources::ModuleSource>,
    /// The values that `memoized` has computed.
    names: HashMap<(ModuleId, String), AbstractValue>,
    /// The values of the expressions that are the same for all instances in a module.
    closed: HashMap<(ModuleId, ExprId), AbstractValue>,
    call_keys: HashMap<(ModuleId, String), Option<names::CallKeys>>,
    /// Collections converted to a variable's type, by the memory addresses of the collection and
    /// the variable. The collection is stored too, so that its address is not reused.
    converted: HashMap<(usize, usize), (AbstractValue, AbstractValue)>,
    planned: HashMap<(InstanceId, Option<Arc<str>>), Option<Data>>,
    reader: Reader,
}

/// Evaluates expressions for one query, within a budget of steps.
struct Resolver<'a> {
    plan: &'a PlanContext,
    memo: &'a mut Memo,
    budget: Budget,
}

impl LazyReferences {
    pub fn new(plan: PlanContext) -> LazyReferences {
        LazyReferences {
            plan,
            memo: Mutex::default(),
        }
    }

    pub fn object(&self, index: usize) -> &PlanObject {
        &self.plan.objects[index]
    }

    /// Gives those of `provisioners`, `references` and `dependencies` that are wanted and not
    /// empty. A key that no rule `reads` is not computed, and is unknown.
    pub fn keys(&self, index: usize, wanted: &Selection, reads: &Selection) -> KeyValues {
        let (mut keys, mut read) = (KeyValues::new(), Vec::new());
        for name in ["provisioners", "references", "dependencies"] {
            match wanted.of(name).map(|_| reads.of(name)) {
                Some(Some(_)) => read.push(name),
                Some(None) => keys.push((name, UNKNOWN)),
                None => {}
            }
        }
        if !read.is_empty() {
            keys.extend(self.compute_keys(index, read));
        }
        keys
    }

    fn compute_keys(&self, index: usize, names: Vec<&'static str>) -> KeyValues {
        let object = self.object(index);
        let (instance, configuration) = (
            InstanceAddress::parse(&object.address),
            self.plan.configuration.as_ref(),
        );
        let Some(block) = configuration.and_then(|it| it.resource(&instance)) else {
            // A deleted object may have no block any more. Any other has one that the plan omits.
            let is_hidden = object.exists_after_apply || configuration.is_none();
            if !is_hidden && names.contains(&"provisioners") && self.plan.files.is_some() {
                let types = self.resolve(|resolver| resolver.removal_provisioners(&instance));
                return KeyValues::from_iter(unless_empty("provisioners", types));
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
        let mut keys = KeyValues::from_iter(unless_empty("provisioners", types.collect()));
        if names != ["provisioners"] {
            keys.extend(self.resolve(|resolver| resolver.keys(object, &instance, block, &names)));
        }
        keys.retain(|(name, _)| names.contains(name));
        keys
    }

    fn resolve<T>(&self, work: impl FnOnce(&mut Resolver) -> T) -> T {
        let mut memo = self.memo.lock();
        work(&mut Resolver {
            plan: &self.plan,
            memo: memo.get_or_insert_with(|| Memo::new(&self.plan)),
            budget: Budget(0),
        })
    }
}

impl Memo {
    fn new(plan: &PlanContext) -> Memo {
        let calls = plan.configuration.iter().flat_map(Configuration::calls);
        let mut outputs = calls
            .flat_map(|(_, call)| &call.module)
            .flat_map(|it| it.outputs.values());
        Memo {
            index: InstanceIndex::new(&plan.objects),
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
    /// Runs `work` with a fresh budget, since its result is cached for the whole module.
    fn with_module_budget(
        &mut self,
        module: ModuleId,
        work: impl FnOnce(&mut Self) -> AbstractValue,
    ) -> AbstractValue {
        let share = Budget(MIN_STEPS.max(STEPS / self.memo.index.copies_of(module)));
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

    /// The block of a resource, or of `module.NAME`.
    fn block(&self, module: ModuleId, address: &str) -> Option<&'a Block> {
        let module = self.configured(module)?;
        match address.strip_prefix("module.") {
            Some(name) => module.module_calls.get(name),
            None => module.resources.get(address),
        }
    }
}
