//! The values of a module's variables.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::Resolver;
use super::index::ModuleId;
use super::interpret::Frame;
use super::listed::Place;
use super::value::{Kind, Shape, Value};
use crate::policy::input::tofu::configuration::Listed;
use crate::policy::input::tofu::source::Type;

impl Resolver<'_> {
    pub fn variable(&mut self, module: ModuleId, name: &str) -> Value {
        let Some(configured) = self.configured(module) else {
            return Value::unknown();
        };
        let default = || {
            configured
                .variables
                .get(name)
                .map_or(Value::Error, |it| Value::of_json(&it.default))
        };
        let given = match self.memo.index.modules[module].caller {
            // Which instance a secret picks would tell something of it.
            None if configured.has_sensitive_variable(name) => return Value::plain(),
            None => self
                .plan
                .variables
                .get(name)
                .map_or_else(Value::plain, Value::of_json),
            Some(caller) => self.argument(caller, module, name).unwrap_or_else(default),
        };
        let Some(syntax) = self.syntax(module) else {
            return given;
        };
        let Some(declared) = syntax.variables.get(name) else {
            return Value::unknown();
        };
        let given = match given {
            Value::Null if declared.refuses_null => default(),
            given => given,
        };
        let mut frame = Frame::new(module, syntax.clone());
        let Value::Collection(all) = &given else {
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
    fn argument(&mut self, caller: ModuleId, module: ModuleId, name: &str) -> Option<Value> {
        let called = &self.memo.index.modules[module];
        let (call, key) = (
            format!("module.{}", called.calls.last()?),
            called.key.clone(),
        );
        let listed = self.block(caller, &call)?.expressions.get(name)?;
        if !matches!(listed, Listed::Constant(_))
            && let Some(mut frame) = self.frame(caller, &call, &key)
        {
            let id = frame.syntax.blocks.get(&call)?.arguments.get(name)?.id;
            return Some(self.evaluate(id, &mut frame));
        }
        Some(self.listed(
            listed,
            &Place {
                module: caller,
                block: &call,
                key: &key,
            },
            None,
        ))
    }

    fn convert(&mut self, value: &Value, to: &Type, frame: &mut Frame) -> Value {
        let all = match (to, value) {
            (Type::Any, _) | (_, Value::Null | Value::Error) => return value.clone(),
            (Type::String, _) => return value.text().map_or_else(|| value.clone(), Value::Text),
            (Type::Number, Value::Text(_)) => {
                return value.int().map_or_else(Value::plain, Value::Int);
            }
            (Type::Bool, Value::Text(_)) => {
                return value.bool().map_or_else(Value::plain, Value::Bool);
            }
            (_, Value::Collection(all)) if self.budget.spend(all.items.len()) => all,
            // An object type drops the attributes that it does not name, and adds defaults.
            (_, Value::Collection(_) | Value::Opaque(..)) if !value.is_uniform() => {
                let origins = if to.has_object() {
                    value.origins().doubted()
                } else {
                    value.origins()
                };
                return Value::Opaque(
                    origins,
                    if matches!(to, Type::Set(_)) {
                        Shape::Set
                    } else {
                        Shape::Any
                    },
                );
            }
            _ => return value.clone(),
        };
        let mut each = |types: &mut dyn Iterator<Item = &Type>| {
            Vec::from_iter(
                all.items
                    .iter()
                    .zip(types)
                    .map(|(item, to)| self.convert(item, to, frame)),
            )
        };
        let ordered = if all.kind == Kind::Bag {
            Kind::Bag
        } else {
            Kind::List
        };
        let (kind, items) = match (to, all.is_map()) {
            (Type::Set(to), false) => {
                return Value::set(each(&mut std::iter::repeat(&**to)), &mut self.budget);
            }
            (Type::List(to), false) => (ordered, each(&mut std::iter::repeat(&**to))),
            (Type::Tuple(types), false) => (ordered, each(&mut types.iter())),
            (Type::Map(to), true) => (all.kind, each(&mut std::iter::repeat(&**to))),
            (Type::Object(attributes), _) if all.kind == Kind::Map => {
                let mut members = BTreeMap::new();
                for (name, to, default) in attributes {
                    let given = all
                        .member(name)
                        .filter(|it| !matches!(it, Value::Null))
                        .cloned();
                    let value = given.or_else(|| Some(self.evaluate((*default)?, frame)));
                    members.insert(
                        name.clone(),
                        self.convert(&value.unwrap_or(Value::Null), to, frame),
                    );
                }
                return Value::map(members, &mut self.budget);
            }
            _ => return Value::opaque(value.origins().guessed()),
        };
        Value::collection(kind, all.keys.clone(), items, &mut self.budget)
    }
}

impl Type {
    fn has_object(&self) -> bool {
        match self {
            Type::Object(_) => true,
            Type::List(inner) | Type::Set(inner) | Type::Map(inner) => inner.has_object(),
            Type::Tuple(all) => all.iter().any(Type::has_object),
            _ => false,
        }
    }
}
