//! Evaluates a module's variables, and converts their values to the declared types.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::Resolver;
use super::index::ModuleId;
use super::interpret::Frame;
use super::plan_expressions::InstanceContext;
use super::value::{AbstractValue, CollectionKind, OpaqueShape};
use crate::policy::input::tofu::configuration::PlanExpression;
use crate::policy::input::tofu::source::VariableType;

impl Resolver<'_> {
    pub fn variable(&mut self, module: ModuleId, name: &str) -> AbstractValue {
        let Some(configured) = self.configured(module) else {
            return AbstractValue::unknown();
        };
        let default = || {
            configured
                .variables
                .get(name)
                .map_or(AbstractValue::Error, |it| {
                    AbstractValue::of_json(&it.default)
                })
        };
        let given = match self.memo.index.modules[module].caller {
            // Showing which instance a sensitive variable selects would leak something of its
            // value.
            None if configured.has_sensitive_variable(name) => return AbstractValue::plain(),
            None => self
                .plan
                .variables
                .get(name)
                .map_or_else(AbstractValue::plain, AbstractValue::of_json),
            Some(caller) => self.argument(caller, module, name).unwrap_or_else(default),
        };
        let Some(syntax) = self.syntax(module) else {
            return given;
        };
        let Some(declared) = syntax.variables.get(name) else {
            return AbstractValue::unknown();
        };
        let given = match given {
            AbstractValue::Null if declared.refuses_null => default(),
            given => given,
        };
        let mut frame = Frame::new(module, syntax.clone());
        let AbstractValue::Collection(all) = &given else {
            return self.convert(&given, &declared.constraint, &mut frame);
        };
        // Every instance of a module may be given the same long list.
        let key = (Arc::as_ptr(all).addr(), std::ptr::from_ref(declared).addr());
        if !self.memo.converted.contains_key(&key) {
            self.budget.0 = self.budget.0.max(8 * all.items.len());
            let converted = self.convert(&given, &declared.constraint, &mut frame);
            self.memo.converted.insert(key, (given.clone(), converted));
        }
        self.memo.converted[&key].1.clone()
    }

    /// What the call gives to this instance of a module.
    fn argument(
        &mut self,
        caller: ModuleId,
        module: ModuleId,
        name: &str,
    ) -> Option<AbstractValue> {
        let called = &self.memo.index.modules[module];
        let (call, key) = (
            format!("module.{}", called.calls.last()?),
            called.key.clone(),
        );
        let listed = self.block(caller, &call)?.expressions.get(name)?;
        if !matches!(listed, PlanExpression::Constant(_))
            && let Some(mut frame) = self.frame(caller, &call, &key)
        {
            let id = frame.syntax.blocks.get(&call)?.arguments.get(name)?.id;
            return Some(self.evaluate(id, &mut frame));
        }
        Some(self.evaluate_listed(
            listed,
            &InstanceContext {
                module: caller,
                block: &call,
                key: &key,
            },
            None,
        ))
    }

    fn convert(
        &mut self,
        value: &AbstractValue,
        to: &VariableType,
        frame: &mut Frame,
    ) -> AbstractValue {
        let all = match (to, value) {
            (VariableType::Any, _) | (_, AbstractValue::Null | AbstractValue::Error) => {
                return value.clone();
            }
            (VariableType::String, _) => {
                return value
                    .text()
                    .map_or_else(|| value.clone(), AbstractValue::Text);
            }
            (VariableType::Number, AbstractValue::Text(_)) => {
                return value
                    .int()
                    .map_or_else(AbstractValue::plain, AbstractValue::Int);
            }
            (VariableType::Bool, AbstractValue::Text(_)) => {
                return value
                    .bool()
                    .map_or_else(AbstractValue::plain, AbstractValue::Bool);
            }
            (_, AbstractValue::Collection(all)) if self.budget.spend(all.items.len()) => all,
            // An object type drops the attributes that it does not name, and adds defaults.
            (_, AbstractValue::Collection(_) | AbstractValue::Opaque(..))
                if !value.is_uniform() =>
            {
                let origins = if to.has_object() {
                    value.origins().as_mentioned()
                } else {
                    value.origins()
                };
                return AbstractValue::Opaque(
                    origins,
                    if matches!(to, VariableType::Set(_)) {
                        OpaqueShape::Set
                    } else {
                        OpaqueShape::Any
                    },
                );
            }
            _ => return value.clone(),
        };
        let mut each = |types: &mut dyn Iterator<Item = &VariableType>| {
            Vec::from_iter(
                all.items
                    .iter()
                    .zip(types)
                    .map(|(item, to)| self.convert(item, to, frame)),
            )
        };
        let ordered = if all.kind == CollectionKind::Bag {
            CollectionKind::Bag
        } else {
            CollectionKind::List
        };
        let (kind, items) = match (to, all.is_map()) {
            (VariableType::Set(to), false) => {
                return AbstractValue::set(each(&mut std::iter::repeat(&**to)), &mut self.budget);
            }
            (VariableType::List(to), false) => (ordered, each(&mut std::iter::repeat(&**to))),
            (VariableType::Tuple(types), false) => (ordered, each(&mut types.iter())),
            (VariableType::Map(to), true) => (all.kind, each(&mut std::iter::repeat(&**to))),
            (VariableType::Object(attributes), _) if all.kind == CollectionKind::Map => {
                let mut members = BTreeMap::new();
                for (name, to, default) in attributes {
                    let given = all
                        .member(name)
                        .filter(|it| !matches!(it, AbstractValue::Null))
                        .cloned();
                    let value = given.or_else(|| Some(self.evaluate((*default)?, frame)));
                    members.insert(
                        name.clone(),
                        self.convert(&value.unwrap_or(AbstractValue::Null), to, frame),
                    );
                }
                return AbstractValue::map(members, &mut self.budget);
            }
            _ => return AbstractValue::opaque(value.origins().as_unknown()),
        };
        AbstractValue::collection(kind, all.keys.clone(), items, &mut self.budget)
    }
}

impl VariableType {
    fn has_object(&self) -> bool {
        match self {
            VariableType::Object(_) => true,
            VariableType::List(inner) | VariableType::Set(inner) | VariableType::Map(inner) => {
                inner.has_object()
            }
            VariableType::Tuple(all) => all.iter().any(VariableType::has_object),
            _ => false,
        }
    }
}
