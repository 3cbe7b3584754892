//! Slices, and the functions of package `list` that the evaluator carries out itself.

use super::node::{Env, Node};
use super::operators::Value;
use super::{Fact, Faults, Stop, Sure, Walk, both, require};
use crate::Kind;
use crate::ir::ExprId;

/// From this length on, a list of strings is searched by hashing.
const LONG_LIST: usize = 32;

impl<'a> Walk<'a> {
    pub(super) fn contains(&mut self, list: Value<'a>, wanted: Value<'a>) -> Sure<bool> {
        let wanted = match wanted {
            Value::Node(node) => self.operand(node),
            fact => Ok(fact),
        };
        // In an empty list nothing is looked for, so what is wrong with it would not show.
        let wanted = (wanted.and_then(|wanted| self.collect(wanted)))
            .map_err(|stop| stop.max(Stop::Undecided));
        let (Fact::List(elements), wanted) = both(self.collect(list), wanted)? else {
            return Err(Stop::Unsure);
        };
        if let Fact::Text(text) = wanted
            && let Some(is_listed) = self.look_up(elements, text)?
        {
            return Ok(is_listed);
        }
        self.spend(elements.len() * wanted.weight().unwrap_or(0))?;
        Ok(elements.iter().any(|element| element.equals(wanted)))
    }

    /// Whether a long list of strings has this one. `None` for any other list.
    pub(super) fn look_up(&mut self, list: &'a [Fact<'a>], text: &str) -> Sure<Option<bool>> {
        if list.len() < LONG_LIST {
            return Ok(None);
        }
        // The evaluator would go through it.
        self.spend(list.len() / 4)?;
        let as_text = |element: &Fact<'a>| match *element {
            Fact::Text(text) => Some(text),
            _ => None,
        };
        let known = self.long_lists.entry((list.as_ptr().addr(), list.len()));
        let strings = known.or_insert_with(|| list.iter().map(as_text).collect());
        Ok(strings.as_ref().map(|strings| strings.contains(text)))
    }

    pub(super) fn are_unique(&mut self, list: Value<'a>) -> Sure<bool> {
        let Ok(list @ Fact::List(elements)) = self.collect(list) else {
            return Err(Stop::Unsure);
        };
        self.spend(elements.len().saturating_mul(list.weight().unwrap_or(0)) / 8)?;
        let is_new = |at: usize| {
            !elements[..at]
                .iter()
                .any(|other| other.equals(elements[at]))
        };
        Ok((0..elements.len()).all(is_new))
    }

    pub(super) fn slice(
        &mut self,
        list: ExprId,
        low: Option<ExprId>,
        high: Option<ExprId>,
        env: &'a Env<'a>,
    ) -> Sure<Value<'a>> {
        let list = self.list(list, env).map_err(|_| Stop::Unsure)?;
        let elements = self.elements(list)?;
        let mut limit = |id: Option<ExprId>, otherwise| match id.map(|id| self.eval(id, env)) {
            None => Ok(otherwise),
            Some(Ok(Value::Fact(Fact::Int(at @ 0..)))) => Ok(at as usize),
            Some(_) => Err(Stop::Unsure),
        };
        let part = elements.get(limit(low, 0)?..limit(high, elements.len())?);
        self.list_of(part.ok_or(Stop::Conflict)?, env)
    }

    pub(super) fn concat(&mut self, lists: Value<'a>, env: &'a Env<'a>) -> Sure<Value<'a>> {
        let (mut all, mut faults) = (Vec::new(), Faults::default());
        for list in self.elements(lists)? {
            if let Some(list) = faults.note(self.operand(list))? {
                require(list.kind() == Kind::LIST, Stop::Unsure)?;
                let elements = self.elements(list)?;
                self.spend(elements.len())?;
                all.extend(elements);
            }
        }
        faults.result().and_then(|()| self.list_of(&all, env))
    }

    pub(super) fn flatten(
        &mut self,
        list: Value<'a>,
        depth: u64,
        flat: &mut Vec<&'a Node<'a>>,
    ) -> Sure<()> {
        for &element in self.elements(list)? {
            self.spend(1)?;
            match (depth > 0).then(|| self.operand(element)) {
                Some(Ok(inner)) if inner.kind() == Kind::LIST => {
                    self.nested(|walk| walk.flatten(inner, depth - 1, flat))?;
                }
                None | Some(Ok(_)) => flat.push(element),
                Some(Err(_)) => return Err(Stop::Unsure),
            }
        }
        Ok(())
    }
}
