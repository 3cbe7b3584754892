//! Which fields a closed struct allows, erring on the side of too few.
//!
//! As in `eval::closedness`, each conjunct is in a group. But a literal and the definitions that it
//! embeds share one, and only the declarations inside a group count for it. That is less than the
//! evaluator counts, so a field that is allowed here is allowed there.

use std::cell::Cell;

use super::node::{Conjunct, Key, Mark, Node, Note, Term};
use super::settle::{Constraint, Work};
use super::{Stop, Sure, Walk, require};
use crate::Kind;
use crate::ir::{Decl, StructLiteral};

pub struct Group<'a> {
    outer: Option<&'a Group<'a>>,
    role: Role,
    /// The node at which it was entered.
    at: &'a Node<'a>,
    closes: Cell<bool>,
    /// Something has relied on its not closing.
    was_open: Cell<bool>,
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Definition,
    /// It closes one node only.
    Close,
    /// It closes once it embeds something that is closed.
    Literal,
}

fn outwards<'a>(group: Option<&'a Group<'a>>) -> impl Iterator<Item = &'a Group<'a>> {
    std::iter::successors(group, |group| group.outer)
}

impl<'a> Group<'a> {
    fn has(&self, inner: Option<&'a Group<'a>>) -> bool {
        outwards(inner).any(|group| std::ptr::eq(group, self))
    }

    /// The innermost group that closes a node with a literal in `group`.
    fn closing(group: Option<&'a Group<'a>>, node: &Node<'a>) -> Option<&'a Group<'a>> {
        outwards(group).find(|group| {
            let is_final = !node.is(Mark::Audited);
            group
                .was_open
                .set(group.was_open.get() || is_final && !group.closes.get());
            group.closes.get() && (group.role != Role::Close || std::ptr::eq(group.at, node))
        })
    }
}

impl<'a> Walk<'a> {
    fn enter(&self, outer: Option<&'a Group<'a>>, role: Role, at: &'a Node<'a>) -> &'a Group<'a> {
        self.store.put(Group {
            outer,
            role,
            at,
            closes: (role != Role::Literal).into(),
            was_open: false.into(),
        })
    }

    /// The conjunct for what a struct literal declares and embeds.
    pub(super) fn open_literal(
        &self,
        node: &'a Node<'a>,
        mut conjunct: Conjunct<'a>,
        literal: StructLiteral,
    ) -> Conjunct<'a> {
        let may_close = |decl: &Decl| match *decl {
            Decl::Comprehension(id) => self.code.comprehensions[id].feeds_any,
            other => matches!(other, Decl::Embedding(_)),
        };
        let decls = &self.code.decls[literal.decls];
        if literal.embeds && !conjunct.is_embedded && decls.iter().any(may_close) {
            conjunct.group = Some(self.enter(conjunct.group, Role::Literal, node));
            conjunct.is_embedded = true;
        }
        let (group, is_open) = (conjunct.group, literal.open);
        if group.is_some() || is_open {
            (node.notes).push(self.store, Note::Literal { group, is_open });
        }
        conjunct
    }

    /// The group for what a path through a definition leads to.
    pub(super) fn definition_group(
        &self,
        node: &'a Node<'a>,
        via: Conjunct<'a>,
    ) -> Sure<&'a Group<'a>> {
        close_literals(node, via)?;
        Ok(match via.group {
            Some(literal) if via.is_embedded => literal,
            outer => self.enter(outer, Role::Definition, node),
        })
    }

    pub(super) fn take_closed(
        &mut self,
        work: &mut Work<'a>,
        call: Conjunct<'a>,
        inner: Term<'a>,
    ) -> Sure<()> {
        close_literals(work.node, call)?;
        let group = Some(self.enter(call.group, Role::Close, work.node));
        let closed = self.take(
            work,
            Conjunct {
                group,
                ..call.part(inner)
            },
        );
        let narrowed = self.constrain(work, call, Constraint::Kind(Kind::STRUCT));
        super::both(closed, narrowed).map(drop)
    }

    /// A copy leaves its definitions behind, but a literal that it stood in may still close it.
    pub(super) fn moved(
        &self,
        node: &'a Node<'a>,
        copied: Conjunct<'a>,
        from: Option<&'a Group<'a>>,
    ) -> Conjunct<'a> {
        let mut literals = outwards(from).filter(|group| group.role == Role::Literal);
        let is_closed = literals.any(|literal| {
            literal.was_open.set(!literal.closes.get());
            literal.closes.get()
        });
        if !is_closed {
            return copied;
        }
        let group = self.enter(copied.group, Role::Literal, node);
        group.closes.set(true);
        Conjunct {
            group: Some(group),
            ..copied.part(copied.term)
        }
    }

    /// A field that is not allowed has no value. The audit will see to those that it reaches.
    #[inline]
    pub(super) fn require_allowed(&mut self, node: &'a Node<'a>, field: &Node<'a>) -> Sure<()> {
        if node.is(Mark::Audited) || node.notes.is_empty() || !matches!(field.key, Key::Field(_)) {
            return Ok(());
        }
        let mut groups = closing_groups(node);
        let is_allowed = groups.all(|group| is_open(node, group) || declares(group, field));
        require(is_allowed, Stop::Unsure)
    }

    pub(super) fn audit_closedness(&mut self, node: &'a Node<'a>) -> Sure<()> {
        let mut result = Ok(());
        for group in closing_groups(node).filter(|group| !is_open(node, group)) {
            self.given_fields(node)?;
            for field in node.fields.iter() {
                self.spend(1)?;
                let is_data = matches!(field.key, Key::Field(_)) && field.is_present();
                if is_data && !declares(group, field) {
                    require(is_surely_stray(node, group, field), Stop::Unsure)?;
                    result = Err(Stop::Conflict);
                }
            }
        }
        result
    }
}

fn close_literals<'a>(node: &Node<'a>, around: Conjunct<'a>) -> Sure<()> {
    let mut here = outwards(around.group).take_while(|group| std::ptr::eq(group.at, node));
    here.try_for_each(|group| {
        group.closes.set(true);
        require(!group.was_open.get(), Stop::Unsure)
    })
}

fn literals<'a>(node: &Node<'a>) -> impl Iterator<Item = (Option<&'a Group<'a>>, bool)> + use<'a> {
    node.notes.iter().filter_map(|note| match *note {
        Note::Literal { group, is_open } => Some((group, is_open)),
        _ => None,
    })
}

fn closing_groups<'a>(node: &'a Node<'a>) -> impl Iterator<Item = &'a Group<'a>> {
    literals(node).filter_map(|(group, _)| Group::closing(group, node))
}

fn is_open<'a>(node: &Node<'a>, group: &Group<'a>) -> bool {
    literals(node).any(|(inner, is_open)| is_open && group.has(inner))
}

fn declares<'a>(group: &Group<'a>, field: &Node<'a>) -> bool {
    field.conjuncts.iter().any(|own| group.has(own.group))
}

/// Whether no widening by an embedding could allow the field.
fn is_surely_stray<'a>(node: &'a Node<'a>, group: &Group, field: &Node) -> bool {
    node.is(Mark::Audited)
        && group.role != Role::Literal
        && field.conjuncts.is_empty()
        && !node.is(Mark::Abridged)
        && !literals(node).any(|(_, is_open)| is_open)
        && !node.wholes().any(|whole| whole.is(Mark::ClosedByData))
}
