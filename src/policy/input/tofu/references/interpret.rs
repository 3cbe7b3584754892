//! Runs an expression of the source over abstract values.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::Resolver;
use super::index::{InstanceKey, ModuleId};
use super::provenance::Provenance;
use super::value::{AbstractValue, CollectionKind, OpaqueShape};
use crate::policy::input::tofu::source::{ExprId, ExprNode, Loop, ModuleSyntax};

/// Where an expression is evaluated.
pub struct Frame {
    pub module: ModuleId,
    pub syntax: Arc<ModuleSyntax>,
    /// The variables of the instance and of the loops around the expression, by their numbers.
    bound: Vec<AbstractValue>,
}

/// One iteration of a loop that its condition has not ruled out.
struct Iteration {
    key: Option<AbstractValue>,
    value: AbstractValue,
    /// The condition, if it could not be decided.
    condition: Option<AbstractValue>,
}

impl Frame {
    /// A frame outside any instance of a block.
    pub fn new(module: ModuleId, syntax: Arc<ModuleSyntax>) -> Frame {
        Frame {
            module,
            syntax,
            bound: vec![AbstractValue::unknown(); 2],
        }
    }

    /// The frame of the instance with this key, in a block that has this `count` or `for_each`.
    /// Returns `None` if that gives no such instance: the plan was then made from other source.
    pub fn for_instance(mut self, key: &InstanceKey, repetition: &AbstractValue) -> Option<Frame> {
        self.bound = match (key, repetition) {
            (InstanceKey::None, _) => return Some(self),
            (_, AbstractValue::Error) => return None,
            (InstanceKey::Index(index), count)
                if count.int().is_some_and(|count| count <= *index) =>
            {
                return None;
            }
            (InstanceKey::Index(index), _) => {
                vec![AbstractValue::Int(*index), AbstractValue::Error]
            }
            (InstanceKey::Name(name), AbstractValue::Collection(all)) if all.is_map() => {
                vec![AbstractValue::Text(name.clone()), all.member(name)?.clone()]
            }
            (InstanceKey::Name(name), AbstractValue::Collection(all))
                if all.kind == CollectionKind::Set =>
            {
                let at = all
                    .items
                    .binary_search_by_key(&Some(name.clone()), AbstractValue::text)
                    .ok()?;
                vec![all.items[at].clone(); 2]
            }
            (InstanceKey::Name(name), all) => {
                let key = match all.origins().is_empty() {
                    true => AbstractValue::Text(name.clone()),
                    false => AbstractValue::Key(name.clone()),
                };
                match all {
                    AbstractValue::Collection(_) | AbstractValue::Opaque(_, OpaqueShape::Set) => {
                        vec![key; 2]
                    }
                    _ => vec![key, all.any_part()],
                }
            }
        };
        Some(self)
    }

    pub fn each_value(&self) -> &AbstractValue {
        &self.bound[1]
    }
}

impl Resolver<'_> {
    /// Evaluates an expression. One that does not depend on the instance is cached for the module.
    pub fn evaluate(&mut self, id: ExprId, frame: &mut Frame) -> AbstractValue {
        if !self.budget.spend(1) {
            return AbstractValue::unknown();
        }
        if !frame.syntax.expressions.has_no_free_variables(id) {
            return stacker::maybe_grow(super::RED_ZONE, super::STACK, || self.node(id, frame));
        }
        if let Some(known) = self.memo.closed.get(&(frame.module, id)) {
            return known.clone();
        }
        let value = self.with_module_budget(frame.module, |this| this.node(id, frame));
        self.memo.closed.insert((frame.module, id), value.clone());
        value
    }

    pub fn evaluate_all(&mut self, ids: &[ExprId], frame: &mut Frame) -> Vec<AbstractValue> {
        ids.iter().map(|id| self.evaluate(*id, frame)).collect()
    }

    fn node(&mut self, id: ExprId, frame: &mut Frame) -> AbstractValue {
        let syntax = frame.syntax.clone();
        match syntax.expressions.node(id) {
            ExprNode::Null => AbstractValue::Null,
            ExprNode::Bool(value) => AbstractValue::Bool(*value),
            ExprNode::Int(number) => AbstractValue::Int(*number),
            ExprNode::Text(text) => AbstractValue::Text(text.clone()),
            ExprNode::Global(path) => self.global(frame.module, path),
            ExprNode::Bound(level) => frame
                .bound
                .get(*level)
                .cloned()
                .unwrap_or_else(AbstractValue::unknown),
            ExprNode::Index(whole, key) => {
                let (whole, key) = (self.evaluate(*whole, frame), self.evaluate(*key, frame));
                match key.as_key() {
                    Some(key) => whole.get(&key),
                    None => whole.any_part().chosen_by(&key, &mut self.budget),
                }
            }
            ExprNode::Tuple(items) => {
                AbstractValue::list(self.evaluate_all(items, frame), &mut self.budget)
            }
            ExprNode::Object(members) => {
                let members = self.evaluate_all(members, frame);
                let iteration = |pair: &[AbstractValue]| Iteration {
                    key: Some(pair[0].clone()),
                    value: pair[1].clone(),
                    condition: None,
                };
                self.object(members.chunks(2).map(iteration).collect(), false)
            }
            ExprNode::Conditional([condition, then, otherwise]) => {
                let condition = self.evaluate(*condition, frame);
                match condition.bool() {
                    Some(true) => self.evaluate(*then, frame),
                    Some(false) => self.evaluate(*otherwise, frame),
                    None => AbstractValue::either(&self.evaluate_all(&[*then, *otherwise], frame))
                        .chosen_by(&condition, &mut self.budget),
                }
            }
            ExprNode::Call(name, arguments) => {
                let arguments = self.evaluate_all(arguments, frame);
                self.call(name, &arguments)
            }
            ExprNode::Loop(it) => self.evaluate_loop(it, frame),
        }
    }

    fn evaluate_loop(&mut self, it: &Loop, frame: &mut Frame) -> AbstractValue {
        let over = self.evaluate(it.over, frame);
        let Some(all) = over.of_kind(&[
            CollectionKind::List,
            CollectionKind::Set,
            CollectionKind::Bag,
            CollectionKind::Map,
        ]) else {
            return self.evaluate_opaque_loop(it, &over, frame);
        };
        if !self.budget.spend(all.items.len()) {
            return AbstractValue::unknown();
        }
        let iterations = Vec::from_iter(
            all.entries()
                .filter_map(|entry| self.iterate(it, entry, frame)),
        );
        if it.key.is_some() {
            return self.object(iterations, it.is_grouped);
        }
        if iterations
            .iter()
            .any(|iteration| iteration.condition.is_some())
        {
            return self.opaque_result(&iterations);
        }
        let kind = if all.kind == CollectionKind::Bag {
            CollectionKind::Bag
        } else {
            CollectionKind::List
        };
        let items = iterations
            .into_iter()
            .map(|iteration| iteration.value)
            .collect();
        AbstractValue::collection(kind, Vec::new(), items, &mut self.budget)
    }

    /// Evaluates a loop over a collection that is not known. One iteration stands for all of them.
    fn evaluate_opaque_loop(
        &mut self,
        it: &Loop,
        over: &AbstractValue,
        frame: &mut Frame,
    ) -> AbstractValue {
        let element = over.any_part();
        if matches!(element, AbstractValue::Error) {
            return element;
        }
        let (whole, key) = (
            element.origins(),
            AbstractValue::opaque(element.origins().as_mentioned()),
        );
        let iteration = self.iterate(it, (key, element), frame);
        let parts = iteration
            .into_iter()
            .flat_map(|it| [it.key, Some(it.value), it.condition]);
        let provenance =
            AbstractValue::origins_of(&Vec::from_iter(parts.flatten()), &mut self.budget);
        // The loop may have no iteration, so only what it runs over is certain to be read.
        let provenance = match whole.certain.contains(&provenance.certain) && it.condition.is_none()
        {
            true => provenance,
            false => provenance.as_unknown(),
        };
        AbstractValue::opaque(Provenance::union(
            &[provenance, whole.as_mentioned()],
            &mut self.budget,
        ))
    }

    fn iterate(
        &mut self,
        it: &Loop,
        (key, value): (AbstractValue, AbstractValue),
        frame: &mut Frame,
    ) -> Option<Iteration> {
        frame.bound.extend([key, value]);
        let condition = it.condition.map(|id| self.evaluate(id, frame));
        let holds = condition.as_ref().and_then(AbstractValue::bool);
        let iteration = (holds != Some(false)).then(|| Iteration {
            key: it.key.map(|id| self.evaluate(id, frame)),
            value: self.evaluate(it.value, frame),
            condition: condition.filter(|_| holds.is_none()),
        });
        frame.bound.truncate(it.level);
        iteration
    }

    fn object(&mut self, iterations: Vec<Iteration>, is_grouped: bool) -> AbstractValue {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for iteration in &iterations {
            let Some(key) = iteration.key.as_ref().and_then(AbstractValue::text) else {
                return self.opaque_result(&iterations);
            };
            groups.entry(key).or_default().push(iteration.value.clone());
        }
        let is_certain = iterations
            .iter()
            .all(|iteration| iteration.condition.is_none());
        if !is_certain && (is_grouped || groups.len() < iterations.len()) {
            return self.opaque_result(&iterations);
        }
        let member = |(key, mut group): (_, Vec<_>)| match is_grouped {
            true => (key, AbstractValue::list(group, &mut self.budget)),
            false => (key, group.pop().unwrap_or(AbstractValue::Null)),
        };
        let (keys, items) = groups.into_iter().map(member).unzip();
        let kind = if is_certain {
            CollectionKind::Map
        } else {
            CollectionKind::PartialMap
        };
        AbstractValue::collection(kind, keys, items, &mut self.budget)
    }

    /// The opaque result of iterations whose keys or conditions are not all known.
    fn opaque_result(&mut self, iterations: &[Iteration]) -> AbstractValue {
        let mut parts = Vec::new();
        for iteration in iterations {
            let provenance = iteration
                .key
                .iter()
                .chain([&iteration.value])
                .map(AbstractValue::origins);
            match &iteration.condition {
                None => parts.extend(provenance),
                Some(condition) => parts.extend(
                    provenance
                        .chain([condition.origins()])
                        .map(|it| it.as_unknown()),
                ),
            }
        }
        AbstractValue::opaque(Provenance::union(&parts, &mut self.budget))
    }
}
