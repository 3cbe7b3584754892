//! Finds what a reference names, and unifies with it.

use super::node::{Conjunct, Env, Key, Mark, Node, Shape, State, Term, Trail};
use super::operators::Value;
use super::settle::{Constraint, Work};
use super::{Fact, Faults, Stop, Sure, Walk, both, require};
use crate::Kind;
use crate::ir::{Expr, ExprId, Target};

impl<'a> Walk<'a> {
    /// The node of any expression: its target if it is a reference, else a temporary.
    pub(super) fn resolve(&mut self, id: ExprId, env: &'a Env<'a>) -> Sure<&'a Node<'a>> {
        match self.code.expr(id) {
            Expr::Reference { up, to } => match (to, env.above(up)) {
                // An index at the top may be what read it, which is a cycle to the evaluator.
                (_, home) if self.is_revising && home.scope.parent.is_none() => Err(Stop::Unsure),
                (Target::Field(label), home) => self.field(home.scope, self.key(label)),
                (Target::Let(value), home) => self.let_value(value, home),
                (Target::MatchedField | Target::Value, home) => {
                    home.bound.map(|(_, value)| value).ok_or(Stop::Unsure)
                }
                (Target::Key, _) => Ok(self.temporary(id, env)),
                (Target::DynamicField(_), _) => Err(Stop::Unsure),
            },
            Expr::Select(base, label) => {
                let base = self.nested(|walk| walk.resolve(base, env))?;
                self.select(base, self.key(label))
            }
            Expr::Index(base, index) => {
                let base = self.nested(|walk| walk.resolve(base, env));
                match both(base, self.eval(index, env))? {
                    (base, Value::Fact(Fact::Text(name))) => self.select(base, Key::Field(name)),
                    (base, Value::Fact(Fact::Int(at @ 0..))) => {
                        self.select(base, Key::Index(at as usize))
                    }
                    _ => Err(Stop::Unsure),
                }
            }
            Expr::Package(_) => Err(Stop::Unsure),
            _ => Ok(self.temporary(id, env)),
        }
    }

    fn let_value(&mut self, value: ExprId, env: &'a Env<'a>) -> Sure<&'a Node<'a>> {
        let mut start = value;
        while let Expr::Select(base, _) = self.code.expr(start) {
            start = base;
        }
        let start = self.code.expr(start);
        let is_path = start.is_reference() && !matches!(start, Expr::Index(..));
        if is_path && !self.code.passes_definition(value) {
            return self.nested(|walk| walk.resolve(value, env));
        }
        let known = env.lets.iter().find(|(id, _)| *id == value);
        let new = || {
            env.lets
                .push(self.store, (value, self.temporary(value, env)))
        };
        Ok(known.unwrap_or_else(new).1)
    }

    pub(super) fn temporary(&self, id: ExprId, env: &'a Env<'a>) -> &'a Node<'a> {
        let conjunct = Conjunct {
            trail: env.trail,
            ..Conjunct::new(Term::Expr(id, env))
        };
        self.scratch(Some(env.scope), None, conjunct)
    }

    /// The settled node that has this one's value.
    #[inline]
    pub(super) fn value_of(&mut self, node: &'a Node<'a>) -> Sure<&'a Node<'a>> {
        self.settle(node)?;
        if let Some(other) = node.forward.get() {
            return self.nested(|walk| walk.value_of(other));
        }
        if node.state.get() == State::Working {
            let has_fields = node.shape.get() == Shape::Struct && !node.is(Mark::Forked);
            let is_readable = node.is(Mark::Audited) && (node.given.is_some() || has_fields);
            require(is_readable, Stop::Unsure)?;
        }
        Ok(node)
    }

    fn select(&mut self, base: &'a Node<'a>, key: Key<'a>) -> Sure<&'a Node<'a>> {
        // An entry's template may look it up in an index that is made from all the entries.
        if let (Key::Field(name), Some(entry), true) = (key, base.given, base.is(Mark::Entry))
            && entry.get(name).is_some()
        {
            return self.member(base, key);
        }
        let base = self.value_of(base).map_err(|stop| match stop {
            // The evaluator reads what an incomplete value has so far.
            _ if !base.fields.is_empty() || !base.elements.get().is_empty() => match stop {
                Stop::Conflict => stop,
                _ => Stop::Unsure,
            },
            _ if base.data.get().is_some_and(|data| !data.is_atom()) => Stop::Unsure,
            _ => stop,
        })?;
        match (base.concrete_kind(), key) {
            (Some(Kind::LIST), Key::Index(at)) => {
                let element = self.elements(Value::Node(base))?.get(at);
                element.copied().ok_or(Stop::Missing)
            }
            (Some(Kind::STRUCT), Key::Field(_) | Key::Special(_)) => self.field(base, key),
            (Some(_), _) => Err(Stop::Missing),
            (None, _) => Err(not_concrete(base)),
        }
    }

    #[inline]
    fn field(&mut self, within: &'a Node<'a>, key: Key<'a>) -> Sure<&'a Node<'a>> {
        let field = self.member(within, key)?;
        if !field.is_present() {
            field.mark(Mark::Missed);
            return Err(Stop::Missing);
        }
        self.require_allowed(within, field).map(|()| field)
    }

    /// Unifies with a reference. If it `is_alone`, the node may become another name for its target.
    pub(super) fn follow(
        &mut self,
        work: &mut Work<'a>,
        via: Conjunct<'a>,
        is_alone: bool,
    ) -> Sure<()> {
        let (target, is_definition) = match via.term {
            Term::Expr(id, env) => (self.resolve(id, env)?, self.code.passes_definition(id)),
            Term::Copy(target) => (target, false),
        };
        // Any recursion is left to the evaluator, which knows which ones end.
        let repeats = target.state.get() == State::Working
            || target.encloses(work.node)
            || self.has_passed(via.trail, target)?;
        require(!repeats, Stop::Unsure)?;
        if target.is(Mark::Computed) {
            return self.constrain(work, via, Constraint::Elements(target.elements.get()));
        }
        let is_absent = target.is(Mark::Absent);
        if target.given.is_some() || is_absent || !self.may_have_members(target) {
            match self.value_of(target).map(|value| (value, value.data.get())) {
                Ok((value, data)) if is_alone && (data.is_some() || is_absent) => {
                    work.node.forward.set(Some(value));
                    return Ok(());
                }
                Ok((value, Some(atom))) if atom.is_atom() && !value.is(Mark::Chosen) => {
                    return self.take_data(work, via, atom);
                }
                Ok((_, data)) if is_absent => {
                    require(data.is_some_and(Fact::is_atom), Stop::Unsure)?
                }
                Err(stop) => require(stop != Stop::Unsure && !is_absent, Stop::Unsure)?,
                Ok(_) => {}
            }
        }
        self.copy(work, via, target, is_definition)
    }

    /// Takes the conjuncts of a target, so that its literals see the fields of this node.
    pub(super) fn copy(
        &mut self,
        work: &mut Work<'a>,
        via: Conjunct<'a>,
        target: &'a Node<'a>,
        is_definition: bool,
    ) -> Sure<()> {
        require(target.state.get() != State::Working, Stop::Unsure)?;
        target.mark(Mark::Frozen);
        let group = match is_definition {
            true => Some(self.definition_group(work.node, via)?),
            false => via.group,
        };
        let mut faults = Faults::default();
        if let Some(data) = target.given {
            faults.note(self.take_data(work, Conjunct { group, ..via }, data))?;
        }
        let is_embedded = via.is_embedded && target.conjuncts.iter().nth(1).is_none();
        for own in target.conjuncts.iter() {
            let earlier = [via.trail, own.trail];
            let copied = Conjunct {
                term: own.term,
                group,
                trail: Some(self.store.put(Trail { target, earlier })),
                is_embedded,
            };
            let copied = self.moved(work.node, copied, own.group);
            faults.note(self.take(work, copied))?;
        }
        faults.result()
    }

    fn has_passed(&mut self, trail: Option<&'a Trail<'a>>, target: &Node<'a>) -> Sure<bool> {
        let Some(trail) = trail else {
            return Ok(false);
        };
        let [first, second] = trail.earlier;
        self.nested(|walk| {
            Ok(std::ptr::eq(trail.target, target)
                || walk.has_passed(first, target)?
                || walk.has_passed(second, target)?)
        })
    }

    /// If so, there is little to gain by settling it before it is copied, and it may well be a
    /// function that cannot be settled without its arguments.
    fn may_have_members(&self, node: &Node) -> bool {
        let is_literal = |id: ExprId| match self.code.expr(id) {
            Expr::Struct(_) | Expr::Disjunction(_) | Expr::Aliased(_) => true,
            Expr::List { elements, rest } => {
                let mut elements = self.code.decls[elements].iter();
                rest.is_some() || !elements.all(|decl| self.constant_element(decl).is_some())
            }
            _ => false,
        };
        node.state.get() == State::Fresh
            && node.conjuncts.iter().any(|conjunct| match conjunct.term {
                Term::Expr(id, _) => match self.code.expr(id) {
                    Expr::Conjunction(parts) => {
                        self.code.operands[parts].iter().any(|&p| is_literal(p))
                    }
                    _ => is_literal(id),
                },
                Term::Copy(_) => false,
            })
    }
}

/// Why a settled node without a concrete value cannot be an operand.
pub fn not_concrete(node: &Node) -> Stop {
    match node.is(Mark::Doubtful) {
        true => Stop::Unsure,
        false => Stop::Undecided,
    }
}
