//! Hands what a struct literal declares down to fields.

use super::node::{Conjunct, Env, Key, Mark, Node, Note, Pattern, Shape, Term};
use super::operators::Value;
use super::settle::{Work, narrow};
use super::{Fact, Stop, Sure, Walk};
use crate::ir::{Decl, Expr, ExprId, Id, StructLiteral};
use crate::{Kind, Presence};

/// A declaration that has to be evaluated, and its literal.
pub type Task<'a> = (Id<Decl>, Conjunct<'a>, &'a Env<'a>);

impl<'a> Walk<'a> {
    pub(super) fn take_struct(
        &mut self,
        work: &mut Work<'a>,
        mut conjunct: Conjunct<'a>,
        literal: StructLiteral,
        outer: &'a Env<'a>,
    ) -> Sure<()> {
        let (code, node) = (self.code, work.node);
        if !matches!(node.given, Some(Fact::Struct(_))) {
            self.become_struct(node, literal)?;
        }
        node.mark(Mark::HasLiteral);
        conjunct = self.open_literal(node, conjunct, literal);
        let env = self.store.put(Env::new(Some(outer), node, conjunct.trail));
        for id in literal.decls {
            match code.decls[id] {
                Decl::Field(label, field) => {
                    let value = conjunct.part(Term::Expr(field.value, env));
                    self.declare(node, self.key(label), field.presence, value)?;
                }
                Decl::Pattern { .. } => drop(work.patterns.push(self.store, (id, conjunct, env))),
                Decl::Embedding(_) => {}
                _ => drop(work.tasks.push(self.store, (id, conjunct, env))),
            }
        }
        if !literal.embeds {
            return Ok(());
        }
        let embedded = code.decls[literal.decls]
            .iter()
            .filter_map(|decl| match *decl {
                Decl::Embedding(value) => Some(Conjunct {
                    term: Term::Expr(value, env),
                    ..conjunct
                }),
                _ => None,
            });
        self.take_all(work, embedded)
    }

    fn become_struct(&self, node: &Node, literal: StructLiteral) -> Sure<()> {
        let decls = &self.code.decls[literal.decls];
        let is_data = |decl: &Decl| match decl {
            Decl::Field(label, field) => label.is_regular() && field.presence != Presence::Optional,
            _ => false,
        };
        let is_surely_struct = !literal.may_be_scalar || decls.iter().any(is_data);
        let is_dynamic = |decl: &Decl| matches!(decl, Decl::DynamicField(..));
        let is_second = node.is(Mark::HasLiteral) || node.data.get().is_some();
        if is_second || literal.embeds || decls.iter().any(is_dynamic) {
            node.mark(Mark::Shuffled);
        }
        let shape = match (node.data.get(), node.shape.get()) {
            (Some(Fact::Struct(_)), _) | (None, Shape::Struct) => return Ok(()),
            (Some(Fact::Unknown(_)), _) => return Err(Stop::Undecided),
            (None, Shape::Braces) if is_surely_struct => Shape::Struct,
            (None, Shape::Braces) => Shape::Braces,
            _ if is_surely_struct => narrow(node, Kind::STRUCT).map(|()| Shape::Struct)?,
            (None, Shape::Open) if node.kind.get() == Kind::ANY && !node.is(Mark::HasChecks) => {
                Shape::Braces
            }
            _ => return Err(Stop::Unsure),
        };
        node.shape.set(shape);
        node.kind.set(Kind::STRUCT);
        Ok(())
    }

    fn declare(
        &mut self,
        node: &'a Node<'a>,
        key: Key<'a>,
        presence: Presence,
        value: Conjunct<'a>,
    ) -> Sure<()> {
        self.spend(1)?;
        if self.is_met_at_once(node, key, value) {
            node.mark(Mark::Abridged);
            return Ok(());
        }
        let field = self.member(node, key)?;
        self.give(field, value, presence)?;
        if field.given.is_some() || field.is(Mark::Declared) {
            return Ok(());
        }
        field.mark(Mark::Declared);
        if let Key::Special(_) = key {
            return if node.is_document() {
                node.extend()
            } else {
                Ok(())
            };
        }
        node.notes.iter().try_for_each(|note| match *note {
            Note::Pattern(pattern) => self.apply_pattern(pattern, field),
            _ => Ok(()),
        })
    }

    pub(super) fn perform(&mut self, work: &mut Work<'a>, task: Task<'a>) -> Sure<()> {
        let (decl, literal, env) = task;
        match self.code.decls[decl] {
            Decl::Comprehension(id) => {
                let comprehension = &self.code.comprehensions[id];
                let yields = self.yields(comprehension, env, false)?;
                let bodies = yields.into_iter().map(|env| Conjunct {
                    term: Term::Expr(comprehension.body, env),
                    ..literal
                });
                self.take_all(work, bodies)
            }
            Decl::DynamicField(label, field) => {
                let key = self.dynamic_key(label, env).map_err(|_| Stop::Unsure)?;
                let value = literal.part(Term::Expr(field.value, env));
                self.declare(work.node, key, field.presence, value)
            }
            Decl::Pattern {
                filter,
                value,
                binds,
                ..
            } => {
                let filter = match self.code.expr(filter) {
                    Expr::Type(kind) if kind.overlaps(Kind::STRING) => None,
                    _ => Some(self.resolve(filter, env).map_err(|_| Stop::Unsure)?),
                };
                let value = literal.part(Term::Expr(value, env));
                let pattern = Pattern {
                    filter,
                    value,
                    binds,
                };
                self.take_pattern(work.node, pattern)
            }
            Decl::Field(..) | Decl::Embedding(_) => Ok(()),
        }
    }

    pub(super) fn dynamic_key(&mut self, label: ExprId, env: &'a Env<'a>) -> Sure<Key<'a>> {
        match self.eval(label, env)? {
            Value::Fact(Fact::Text(name)) => Ok(Key::Field(name)),
            _ => Err(Stop::Conflict),
        }
    }

    fn take_pattern(&mut self, node: &'a Node<'a>, pattern: Pattern<'a>) -> Sure<()> {
        self.given_fields(node)?;
        node.notes.push(self.store, Note::Pattern(pattern));
        let exists = |field: &&Node| field.given.is_some() || field.is(Mark::Declared);
        (node.fields.iter().filter(exists)).try_for_each(|field| self.apply_pattern(pattern, field))
    }

    fn apply_pattern(&mut self, pattern: Pattern<'a>, field: &'a Node<'a>) -> Sure<()> {
        self.spend(1)?;
        let (Key::Field(name), Term::Expr(value, env)) = (field.key, pattern.value.term) else {
            return Ok(());
        };
        if let Some(filter) = pattern.filter
            && !self.accepts(filter, Fact::Text(name))?
        {
            return Ok(());
        }
        let env = match pattern.binds {
            true => self.bind(env, field.key, field),
            false => env,
        };
        let value = pattern.value.part(Term::Expr(value, env));
        self.give(field, value, Presence::Optional)
    }
}
