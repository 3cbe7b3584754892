//! Hands what a list literal declares down to elements.

use smallvec::SmallVec;

use super::node::{Conjunct, Env, Key, Mark, Node, Note, Shape, State, Term};
use super::operators::Value;
use super::settle::narrow;
use super::{Fact, Stop, Sure, Walk, require};
use crate::ir::{Decl, Expr, ExprId, Run};
use crate::{Data, Kind, Presence};

impl<'a> Walk<'a> {
    pub(super) fn take_list(
        &mut self,
        node: &'a Node<'a>,
        list: Conjunct<'a>,
        decls: Run<Decl>,
        rest: Option<ExprId>,
        env: &'a Env<'a>,
    ) -> Sure<()> {
        let code = self.code;
        let mut values = SmallVec::<[Term<'a>; 4]>::new();
        for decl in &code.decls[decls] {
            match *decl {
                Decl::Embedding(value) => values.push(Term::Expr(value, env)),
                Decl::Comprehension(id) => {
                    let comprehension = &code.comprehensions[id];
                    let yields = self.yields(comprehension, env, true)?.into_iter();
                    values.extend(yields.map(|env| Term::Expr(comprehension.body, env)));
                }
                _ => return Err(Stop::Unsure),
            }
        }
        narrow(node, Kind::LIST)?;
        self.agree_on_length(node, values.len(), rest.is_none())?;
        let rest = rest.filter(|&rest| !matches!(code.expr(rest), Expr::Type(Kind::ANY)));
        let rest = rest.map(|rest| list.part(Term::Expr(rest, env)));
        if let Some(rest) = rest {
            node.notes.push(self.store, Note::Rest(rest, values.len()));
        } else if values.is_empty() {
            return Ok(());
        }
        let conjuncts = values.into_iter().map(|value| list.part(value));
        let conjuncts = conjuncts.chain(rest.into_iter().cycle());
        let mut pairs = self.elements(Value::Node(node))?.iter().zip(conjuncts);
        pairs.try_for_each(|(element, conjunct)| self.give(element, conjunct, Presence::Regular))
    }

    fn agree_on_length(&mut self, node: &'a Node<'a>, least: usize, is_exact: bool) -> Sure<()> {
        let (own, is_own_exact) = match node.data.get() {
            Some(Fact::List(elements)) => (elements.len(), true),
            Some(_) => return Err(Stop::Undecided),
            None => {
                let is_exact = node.shape.get() == Shape::List { is_exact: true };
                (node.elements.get().len(), is_exact)
            }
        };
        let disagrees = own < least && is_own_exact || least < own && is_exact;
        require(!disagrees, Stop::Conflict)?;
        let is_exact = is_exact || is_own_exact;
        node.shape.set(Shape::List { is_exact });
        if own >= least {
            return Ok(());
        }
        self.spend(least)?;
        let (old, store) = (node.elements.get(), self.store);
        let element = |at| {
            (old.get(at).copied()).unwrap_or_else(|| self.node(Some(node), Key::Index(at), None))
        };
        let elements = store.collect((0..least).map(element));
        node.elements.set(elements);
        for note in node.notes.iter() {
            if let Note::Rest(rest, from) = *note {
                let mut new = elements.iter().skip(own.max(from));
                new.try_for_each(|element| self.give(element, rest, Presence::Regular))?;
            }
        }
        Ok(())
    }

    /// The list that a builtin makes of these values.
    pub(super) fn list_of(&mut self, values: &[&'a Node<'a>], env: &'a Env<'a>) -> Sure<Value<'a>> {
        let list = self.node(Some(env.scope), Key::None, None);
        self.agree_on_length(list, values.len(), true)?;
        for (element, value) in list.elements.get().iter().zip(values) {
            self.give(element, Conjunct::new(Term::Copy(value)), Presence::Regular)?;
        }
        list.state.set(State::Settled);
        list.mark(Mark::Computed);
        Ok(Value::Node(list))
    }

    /// Unifies a node with a list that `list_of` made.
    pub(super) fn take_elements(
        &mut self,
        node: &'a Node<'a>,
        via: Conjunct<'a>,
        values: &[&'a Node<'a>],
    ) -> Sure<()> {
        narrow(node, Kind::LIST)?;
        self.agree_on_length(node, values.len(), true)?;
        let mut pairs = self.elements(Value::Node(node))?.iter().zip(values);
        pairs.try_for_each(|(element, value)| {
            self.give(element, via.part(Term::Copy(value)), Presence::Regular)
        })
    }

    /// A list literal that is only constants, as data.
    pub(super) fn constant_list(&mut self, id: ExprId) -> Sure<Option<Fact<'a>>> {
        let (code, store) = (self.code, self.store);
        let Expr::List {
            elements,
            rest: None,
        } = code.expr(id)
        else {
            return Ok(None);
        };
        let decls = &code.decls[elements];
        if !(decls.iter()).all(|decl| self.constant_element(decl).is_some()) {
            return Ok(None);
        }
        self.spend(decls.len() / 4)?;
        let fact = |decl| (self.constant_element(decl)).map_or(Fact::Null, |c| store.borrow(c));
        Ok(Some(Fact::List(store.collect(decls.iter().map(fact)))))
    }

    pub(super) fn constant_element(&self, element: &Decl) -> Option<&'a Data> {
        let Decl::Embedding(value) = *element else {
            return None;
        };
        match self.code.expr(value) {
            Expr::Constant(id) => Some(&self.code.constants[id]),
            _ => None,
        }
    }

    /// The elements of a list that is settled, or being settled.
    pub(super) fn elements(&mut self, list: Value<'a>) -> Sure<&'a [&'a Node<'a>]> {
        let list = self.node_of(list);
        if let (Some(Fact::List(given)), []) = (list.data.get(), list.elements.get()) {
            self.spend(given.len())?;
            let is_top_level = list.parent.is_some_and(|parent| parent.parent.is_none());
            let is_listed = |name| self.judging.lists.iter().any(|own| own == name);
            let has_entries =
                is_top_level && matches!(list.key, Key::Field(name) if is_listed(name));
            let element = |(at, &given)| {
                let element = self.node(Some(list), Key::Index(at), Some(given));
                if has_entries {
                    element.mark(Mark::MayLack);
                    if list.given.is_some() && list.is(Mark::Audited) {
                        element.mark(Mark::Entry);
                    }
                }
                element
            };
            (list.elements).set(self.store.collect(given.iter().enumerate().map(element)));
        }
        Ok(list.elements.get())
    }
}
