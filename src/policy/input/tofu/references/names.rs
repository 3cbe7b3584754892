//! Resolves variables, locals, resources and module calls in an instance of a module, with its
//! source or without.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::Resolver;
use super::index::{InstanceKey, ModuleId};
use super::interpret::Frame;
use super::plan_expressions::InstanceContext;
use super::provenance::Budget;
use super::value::{AbstractValue, CollectionKind};
use crate::policy::input::tofu::configuration::PlanExpression;
use crate::policy::input::tofu::source::{ExprId, ModuleSyntax};

/// A call with a larger `count` is followed only through the instances that have resources.
const MAX_MODULES: usize = 100_000;

/// The keys of a call's instances, by their text.
pub type CallKeys = Arc<BTreeMap<Arc<str>, InstanceKey>>;

/// The block that a reference starts with, and the steps after it.
pub fn split_reference(path: &[Arc<str>]) -> (String, &[Arc<str>]) {
    let length = match path.first().map(|root| &**root) {
        Some("data" | "ephemeral") => 3,
        _ => 2,
    };
    let (block, rest) = path.split_at(length.min(path.len()));
    (block.join("."), rest)
}

impl Resolver<'_> {
    pub fn global(&mut self, module: ModuleId, path: &[Arc<str>]) -> AbstractValue {
        let (block, rest) = split_reference(path);
        let whole = match block.split_once('.').unwrap_or((&block, "")) {
            ("path" | "terraform" | "tofu" | "self", _) => return AbstractValue::plain(),
            ("resource", _) => return self.global(module, &path[1..]),
            ("module", name) => return self.module_call(module, name, rest),
            ("var", name) => self.memoized(module, &block, |this| this.variable(module, name)),
            ("local", name) => self.memoized(module, &block, |this| {
                let local = this
                    .syntax(module)
                    .and_then(|it| Some((*it.locals.get(name)?, it)));
                local.map_or_else(AbstractValue::unknown, |(id, syntax)| {
                    this.evaluate(id, &mut Frame::new(module, syntax))
                })
            }),
            _ => self.memoized(module, &block, |this| this.resource(module, &block)),
        };
        rest.iter().fold(whole, |value, key| value.get(key))
    }

    /// Computes a value once per module and name. One that depends on itself is unknown.
    pub fn memoized(
        &mut self,
        module: ModuleId,
        name: &str,
        find: impl FnOnce(&mut Self) -> AbstractValue,
    ) -> AbstractValue {
        let key = (module, name.to_owned());
        if let Some(known) = self.memo.names.get(&key) {
            return known.clone();
        }
        self.memo
            .names
            .insert(key.clone(), AbstractValue::unknown());
        let value = self.with_module_budget(module, find);
        self.memo.names.insert(key, value.clone());
        value
    }

    /// The value of a block's `count` or `for_each`, if it is seen to have one.
    pub fn repetition(&mut self, module: ModuleId, block: &str) -> Option<AbstractValue> {
        let listed = self.block(module, block)?.repetition.as_ref();
        let syntax = self.syntax(module);
        let written = syntax.and_then(|it| Some((it.blocks.get(block)?.repetition()?.id, it)));
        (listed.is_some() || written.is_some()).then_some(())?;
        Some(self.memoized(module, &format!("each {block}"), |this| {
            this.outside_instances(module, listed, written)
        }))
    }

    /// Evaluates an expression that belongs to no instance, from the source if that is available
    /// and else from the plan.
    fn outside_instances(
        &mut self,
        module: ModuleId,
        listed: Option<&PlanExpression>,
        written: Option<(ExprId, Arc<ModuleSyntax>)>,
    ) -> AbstractValue {
        match (listed, written) {
            (Some(PlanExpression::Constant(json)), _) => AbstractValue::of_json(json),
            (_, Some((id, syntax))) => self.evaluate(id, &mut Frame::new(module, syntax)),
            (Some(listed), None) => {
                let (block, key) = ("", &InstanceKey::None);
                self.evaluate_listed(listed, &InstanceContext { module, block, key }, None)
            }
            (None, None) => AbstractValue::plain(),
        }
    }

    /// The frame for evaluating one instance, if the source is available and yields that instance.
    pub fn frame(&mut self, module: ModuleId, block: &str, key: &InstanceKey) -> Option<Frame> {
        let frame = Frame::new(module, self.syntax(module)?);
        match self.repetition(module, block) {
            Some(repetition) if *key != InstanceKey::None => frame.for_instance(key, &repetition),
            repetition => (repetition.is_none() && *key == InstanceKey::None).then_some(frame),
        }
    }

    fn resource(&mut self, module: ModuleId, block: &str) -> AbstractValue {
        let repetition = self.repetition(module, block);
        let members = self.memo.index.members(module, block);
        let keys = || members.iter().map(|(key, _)| key);
        // A targeted plan may hold only some instances, and other source may give others.
        let is_complete = match &repetition {
            Some(it)
                if it.int().is_some()
                    || it
                        .of_kind(&[CollectionKind::Map, CollectionKind::Set])
                        .is_some() =>
            {
                InstanceKey::all_of(it, members.len()).is_some_and(|all| all.iter().eq(keys()))
            }
            other => other.is_some() || !members.is_empty(),
        };
        let instances = members
            .iter()
            .map(|(key, id)| (key.clone(), AbstractValue::Instance(*id)))
            .collect();
        match is_complete {
            _ if block.starts_with("ephemeral.") && members.is_empty() => AbstractValue::plain(),
            true => self.gathered(module, block, instances),
            false => AbstractValue::unknown(),
        }
    }

    /// A block's instances as an expression sees them: one alone, a list or a map.
    fn gathered(
        &mut self,
        module: ModuleId,
        block: &str,
        mut all: Vec<(InstanceKey, AbstractValue)>,
    ) -> AbstractValue {
        all.sort_by(|one, other| one.0.cmp(&other.0));
        let has_for_each = self
            .syntax(module)
            .is_some_and(|it| it.blocks.get(block).is_some_and(|it| it.for_each.is_some()));
        let budget = &mut Budget(usize::MAX);
        match &all[..] {
            [(InstanceKey::None, only)] => only.clone(),
            _ if !has_for_each
                && (0..)
                    .zip(&all)
                    .all(|(at, (key, _))| *key == InstanceKey::Index(at)) =>
            {
                AbstractValue::list(all.into_iter().map(|(_, value)| value).collect(), budget)
            }
            _ if all
                .iter()
                .all(|(key, _)| matches!(key, InstanceKey::Name(_))) =>
            {
                AbstractValue::map(
                    all.into_iter()
                        .map(|(key, value)| (key.text(), value))
                        .collect(),
                    budget,
                )
            }
            _ => AbstractValue::unknown(),
        }
    }

    /// Evaluates `module.NAME` and the steps after it. Only the named outputs are evaluated, since
    /// another may depend on the very value that is being computed.
    fn module_call(&mut self, caller: ModuleId, name: &str, steps: &[Arc<str>]) -> AbstractValue {
        let block = format!("module.{name}");
        let Some(keys) = self.call_keys(caller, &block) else {
            // Its instances are not all known, but one that has resources in the plan does exist.
            let planned = steps
                .first()
                .and_then(|step| self.memo.index.member(caller, &block, step))
                .cloned();
            return planned.map_or_else(AbstractValue::unknown, |(key, _)| {
                self.outputs(caller, name, &key, &steps[1..])
            });
        };
        match (keys.get("").filter(|key| **key == InstanceKey::None), steps) {
            (Some(key), _) => self.outputs(caller, name, key, steps),
            (None, [key, rest @ ..]) => keys.get(key).map_or(AbstractValue::Error, |key| {
                self.outputs(caller, name, key, rest)
            }),
            (None, []) => self.memoized(caller, &block, |this| {
                let all = keys
                    .values()
                    .map(|key| (key.clone(), this.outputs(caller, name, key, &[])));
                let all = all.collect();
                this.gathered(caller, &block, all)
            }),
        }
    }

    pub fn call_keys(&mut self, caller: ModuleId, block: &str) -> Option<CallKeys> {
        let at = (caller, block.to_owned());
        if let Some(known) = self.memo.call_keys.get(&at) {
            return known.clone();
        }
        let module = self.block(caller, block)?.module.as_deref()?;
        let repetition = self.repetition(caller, block);
        let is_optional = self
            .syntax(caller)
            .is_some_and(|it| it.blocks.get(block).is_some_and(|it| it.is_optional));
        let planned = Vec::from_iter(
            self.memo
                .index
                .members(caller, block)
                .iter()
                .map(|(key, _)| key.clone()),
        );
        // The plan shows every instance of a module only if each must hold a resource.
        let shows_all = module
            .resources
            .iter()
            .any(|(name, it)| it.repetition.is_none() && !name.starts_with("ephemeral."));
        let keys = match repetition
            .as_ref()
            .map(|it| InstanceKey::all_of(it, MAX_MODULES))
        {
            Some(Some(keys)) => {
                Some(keys).filter(|keys| planned.iter().all(|key| keys.binary_search(key).is_ok()))
            }
            None if planned == [InstanceKey::None]
                || planned.is_empty() && !is_optional && !shows_all =>
            {
                Some(vec![InstanceKey::None])
            }
            _ => shows_all.then_some(planned),
        };
        let keys: Option<CallKeys> =
            keys.map(|keys| Arc::new(keys.into_iter().map(|key| (key.text(), key)).collect()));
        self.memo.call_keys.insert(at, keys.clone());
        keys
    }

    fn outputs(
        &mut self,
        caller: ModuleId,
        name: &str,
        key: &InstanceKey,
        steps: &[Arc<str>],
    ) -> AbstractValue {
        let module = self.memo.index.child(caller, name, key.clone());
        if let [output, rest @ ..] = steps {
            return rest
                .iter()
                .fold(self.output(module, output), |value, key| value.get(key));
        }
        self.memoized(module, "output", |this| {
            let names = this
                .configured(module)
                .into_iter()
                .flat_map(|it| it.outputs.keys());
            let all = names
                .map(|name| (name.as_str().into(), this.output(module, name)))
                .collect();
            AbstractValue::map(all, &mut this.budget)
        })
    }

    fn output(&mut self, module: ModuleId, name: &str) -> AbstractValue {
        let block = format!("output.{name}");
        self.memoized(module, &block, |this| {
            let output = this.configured(module).and_then(|it| it.outputs.get(name));
            let syntax = this.syntax(module);
            let written =
                syntax.and_then(|it| Some((it.blocks.get(&block)?.arguments.get("value")?.id, it)));
            let value = output.map_or(AbstractValue::Error, |it| {
                this.outside_instances(module, it.expression.as_ref(), written)
            });
            // OpenTofu made the plan, so the output cannot have failed to evaluate.
            match value {
                AbstractValue::Error => AbstractValue::unknown(),
                value => value,
            }
        })
    }
}
