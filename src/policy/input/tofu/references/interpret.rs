//! Runs an expression of the source over abstract values.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::Resolver;
use super::index::{Key, ModuleId};
use super::origins::Origins;
use super::value::{Kind, Shape, Value};
use crate::policy::input::tofu::source::{Id, Loop, Node, Syntax};

/// Where an expression is evaluated.
pub struct Frame {
    pub module: ModuleId,
    pub syntax: Arc<Syntax>,
    /// The variables of the instance and of the loops around the expression, by their numbers.
    bound: Vec<Value>,
}

/// One turn of a loop that its condition has not ruled out.
struct Turn {
    key: Option<Value>,
    value: Value,
    /// If it could not be worked out.
    condition: Option<Value>,
}

impl Frame {
    /// Outside any instance.
    pub fn new(module: ModuleId, syntax: Arc<Syntax>) -> Frame {
        Frame {
            module,
            syntax,
            bound: vec![Value::unknown(); 2],
        }
    }

    /// Inside the instance with this key, of a block that has this `count` or `for_each`. `None` if
    /// that gives no such instance: the plan was then made from other source.
    pub fn for_instance(mut self, key: &Key, repetition: &Value) -> Option<Frame> {
        self.bound = match (key, repetition) {
            (Key::None, _) => return Some(self),
            (_, Value::Error) => return None,
            (Key::Index(index), count) if count.int().is_some_and(|count| count <= *index) => {
                return None;
            }
            (Key::Index(index), _) => vec![Value::Int(*index), Value::Error],
            (Key::Name(name), Value::Collection(all)) if all.is_map() => {
                vec![Value::Text(name.clone()), all.member(name)?.clone()]
            }
            (Key::Name(name), Value::Collection(all)) if all.kind == Kind::Set => {
                let at = all
                    .items
                    .binary_search_by_key(&Some(name.clone()), Value::text)
                    .ok()?;
                vec![all.items[at].clone(); 2]
            }
            (Key::Name(name), all) => {
                let key = match all.origins().is_empty() {
                    true => Value::Text(name.clone()),
                    false => Value::Key(name.clone()),
                };
                match all {
                    Value::Collection(_) | Value::Opaque(_, Shape::Set) => vec![key; 2],
                    _ => vec![key, all.any_part()],
                }
            }
        };
        Some(self)
    }

    pub fn each_value(&self) -> &Value {
        &self.bound[1]
    }
}

impl Resolver<'_> {
    /// What does not depend on the instance is worked out once for all of them.
    pub fn evaluate(&mut self, id: Id, frame: &mut Frame) -> Value {
        if !self.budget.spend(1) {
            return Value::unknown();
        }
        if !frame.syntax.expressions.is_closed(id) {
            return stacker::maybe_grow(super::RED_ZONE, super::STACK, || self.node(id, frame));
        }
        if let Some(known) = self.memo.closed.get(&(frame.module, id)) {
            return known.clone();
        }
        let value = self.once_for(frame.module, |this| this.node(id, frame));
        self.memo.closed.insert((frame.module, id), value.clone());
        value
    }

    pub fn evaluate_all(&mut self, ids: &[Id], frame: &mut Frame) -> Vec<Value> {
        ids.iter().map(|id| self.evaluate(*id, frame)).collect()
    }

    fn node(&mut self, id: Id, frame: &mut Frame) -> Value {
        let syntax = frame.syntax.clone();
        match syntax.expressions.node(id) {
            Node::Null => Value::Null,
            Node::Bool(value) => Value::Bool(*value),
            Node::Int(number) => Value::Int(*number),
            Node::Text(text) => Value::Text(text.clone()),
            Node::Global(path) => self.global(frame.module, path),
            Node::Bound(level) => frame
                .bound
                .get(*level)
                .cloned()
                .unwrap_or_else(Value::unknown),
            Node::Index(whole, key) => {
                let (whole, key) = (self.evaluate(*whole, frame), self.evaluate(*key, frame));
                match key.as_key() {
                    Some(key) => whole.get(&key),
                    None => whole.any_part().chosen_by(&key, &mut self.budget),
                }
            }
            Node::Tuple(items) => Value::list(self.evaluate_all(items, frame), &mut self.budget),
            Node::Object(members) => {
                let members = self.evaluate_all(members, frame);
                let turn = |pair: &[Value]| Turn {
                    key: Some(pair[0].clone()),
                    value: pair[1].clone(),
                    condition: None,
                };
                self.object(members.chunks(2).map(turn).collect(), false)
            }
            Node::Conditional([condition, then, otherwise]) => {
                let condition = self.evaluate(*condition, frame);
                match condition.bool() {
                    Some(true) => self.evaluate(*then, frame),
                    Some(false) => self.evaluate(*otherwise, frame),
                    None => Value::either(&self.evaluate_all(&[*then, *otherwise], frame))
                        .chosen_by(&condition, &mut self.budget),
                }
            }
            Node::Call(name, arguments) => {
                let arguments = self.evaluate_all(arguments, frame);
                self.call(name, &arguments)
            }
            Node::Loop(it) => self.repeat(it, frame),
        }
    }

    fn repeat(&mut self, it: &Loop, frame: &mut Frame) -> Value {
        let over = self.evaluate(it.over, frame);
        let Some(all) = over.of_kind(&[Kind::List, Kind::Set, Kind::Bag, Kind::Map]) else {
            return self.repeat_blindly(it, &over, frame);
        };
        if !self.budget.spend(all.items.len()) {
            return Value::unknown();
        }
        let turns = Vec::from_iter(
            all.entries()
                .filter_map(|entry| self.turn(it, entry, frame)),
        );
        if it.key.is_some() {
            return self.object(turns, it.is_grouped);
        }
        if turns.iter().any(|turn| turn.condition.is_some()) {
            return self.in_doubt(&turns);
        }
        let kind = if all.kind == Kind::Bag {
            Kind::Bag
        } else {
            Kind::List
        };
        let items = turns.into_iter().map(|turn| turn.value).collect();
        Value::collection(kind, Vec::new(), items, &mut self.budget)
    }

    /// Over something that is not worked out, one turn stands for any number of them.
    fn repeat_blindly(&mut self, it: &Loop, over: &Value, frame: &mut Frame) -> Value {
        let element = over.any_part();
        if matches!(element, Value::Error) {
            return element;
        }
        let (whole, key) = (
            element.origins(),
            Value::opaque(element.origins().doubted()),
        );
        let turn = self.turn(it, (key, element), frame);
        let parts = turn
            .into_iter()
            .flat_map(|it| [it.key, Some(it.value), it.condition]);
        let made = Value::origins_of(&Vec::from_iter(parts.flatten()), &mut self.budget);
        // The loop may have no turn, so only what it runs over is sure to be read.
        let made = match whole.sure.contains(&made.sure) && it.condition.is_none() {
            true => made,
            false => made.guessed(),
        };
        Value::opaque(Origins::union(&[made, whole.doubted()], &mut self.budget))
    }

    fn turn(&mut self, it: &Loop, (key, value): (Value, Value), frame: &mut Frame) -> Option<Turn> {
        frame.bound.extend([key, value]);
        let condition = it.condition.map(|id| self.evaluate(id, frame));
        let holds = condition.as_ref().and_then(Value::bool);
        let turn = (holds != Some(false)).then(|| Turn {
            key: it.key.map(|id| self.evaluate(id, frame)),
            value: self.evaluate(it.value, frame),
            condition: condition.filter(|_| holds.is_none()),
        });
        frame.bound.truncate(it.level);
        turn
    }

    fn object(&mut self, turns: Vec<Turn>, is_grouped: bool) -> Value {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for turn in &turns {
            let Some(key) = turn.key.as_ref().and_then(Value::text) else {
                return self.in_doubt(&turns);
            };
            groups.entry(key).or_default().push(turn.value.clone());
        }
        let is_certain = turns.iter().all(|turn| turn.condition.is_none());
        if !is_certain && (is_grouped || groups.len() < turns.len()) {
            return self.in_doubt(&turns);
        }
        let member = |(key, mut group): (_, Vec<_>)| match is_grouped {
            true => (key, Value::list(group, &mut self.budget)),
            false => (key, group.pop().unwrap_or(Value::Null)),
        };
        let (keys, items) = groups.into_iter().map(member).unzip();
        let kind = if is_certain {
            Kind::Map
        } else {
            Kind::Candidates
        };
        Value::collection(kind, keys, items, &mut self.budget)
    }

    /// The result of turns whose keys or conditions are not all known.
    fn in_doubt(&mut self, turns: &[Turn]) -> Value {
        let mut parts = Vec::new();
        for turn in turns {
            let made = turn.key.iter().chain([&turn.value]).map(Value::origins);
            match &turn.condition {
                None => parts.extend(made),
                Some(condition) => {
                    parts.extend(made.chain([condition.origins()]).map(|it| it.guessed()))
                }
            }
        }
        Value::opaque(Origins::union(&parts, &mut self.budget))
    }
}
