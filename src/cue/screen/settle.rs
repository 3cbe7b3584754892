//! Takes in the conjuncts of one node: first its data, then the constraints on it, and last the
//! declarations that have to read its fields.

use super::calls::Check;
use super::chain::{Chain, Cursor};
use super::choices::Arms;
use super::node::{Conjunct, Env, Key, Mark, Node, Note, Shape, State, Term};
use super::operators::Value;
use super::structs::Task;
use super::{Fact, Faults, Stop, Sure, Walk, require};
use crate::ir::{Decl, Expr, ExprId, Native, Run, StructLiteral};
use crate::{Kind, Presence};

/// What is known of a node only while it is being settled.
pub struct Work<'a> {
    pub node: &'a Node<'a>,
    /// It has data, or will get none.
    is_grounded: bool,
    waiting: Chain<'a, (Conjunct<'a>, Constraint<'a>)>,
    pub patterns: Chain<'a, Task<'a>>,
    pub tasks: Chain<'a, Task<'a>>,
    /// The first disjunction whose arms have to be tried on the whole node.
    pub fork: Option<(ExprId, Arms<'a>)>,
    pub scripted: usize,
}

#[derive(Clone, Copy)]
pub enum Constraint<'a> {
    Kind(Kind),
    Check(Check<'a>),
    Struct(StructLiteral, &'a Env<'a>),
    List(Run<Decl>, Option<ExprId>, &'a Env<'a>),
    Elements(&'a [&'a Node<'a>]),
    Choice(ExprId, Arms<'a>),
}

impl<'a> Walk<'a> {
    /// Gives the node's own faults, not those of its members. One in progress has none yet.
    #[inline]
    pub(super) fn settle(&mut self, node: &'a Node<'a>) -> Sure<()> {
        match node.state.get() {
            State::Working => return Ok(()),
            State::Settled => {}
            State::Fresh if self.is_plainly_sound(node) => node.state.set(State::Settled),
            State::Fresh => {
                node.state.set(State::Working);
                let was_revising = self.is_revising;
                self.is_revising |= node.is(Mark::ReadEarly);
                if let Err(stop) = self.nested(|walk| walk.work_on(node)) {
                    node.fail(stop);
                }
                self.is_revising = was_revising;
                node.state.set(State::Settled);
            }
        }
        node.faults.get().result()
    }

    /// The commonest node has data, and at most its type declared.
    #[inline]
    fn is_plainly_sound(&self, node: &Node) -> bool {
        let admits = |data: Fact, conjunct: &Conjunct| match conjunct.term {
            Term::Expr(id, _) => {
                matches!(self.code.expr(id), Expr::Type(kind) if data.kind().within(kind))
            }
            Term::Copy(_) => false,
        };
        (node.given).is_some_and(|data| node.conjuncts.iter().all(|c| admits(data, c)))
    }

    fn work_on(&mut self, node: &'a Node<'a>) -> Sure<()> {
        if node.is(Mark::Forked) {
            return self.fork_again(node);
        }
        let mut work = Work {
            node,
            is_grounded: node.given.is_some(),
            waiting: Chain::default(),
            patterns: Chain::default(),
            tasks: Chain::default(),
            fork: None,
            scripted: 0,
        };
        let mut faults = Faults::default();
        if let Some(name) = self.sole_reference(node) {
            faults.note(self.follow(&mut work, name, true))?;
        } else {
            while let Some(&conjunct) = node.conjuncts.next(&node.taken) {
                faults.note(self.take(&mut work, conjunct))?;
            }
        }
        work.is_grounded = true;
        for &(conjunct, constraint) in work.waiting.iter() {
            faults.note(self.constrain(&mut work, conjunct, constraint))?;
        }
        let (pattern, task) = (Cursor::default(), Cursor::default());
        while work.fork.is_none() {
            let late = node.given.and_then(|_| node.conjuncts.next(&node.taken));
            if let Some(&conjunct) = late {
                faults.note(self.take(&mut work, conjunct))?;
            } else if let Some(&next) =
                (work.patterns.next(&pattern)).or_else(|| work.tasks.next(&task))
            {
                faults.note(self.perform(&mut work, next))?;
            } else {
                break;
            }
        }
        match work.fork {
            Some((id, arms)) => self.fork(node, id, arms),
            None if node.is(Mark::Absent) => conclude_absent(node, faults),
            None => faults.result(),
        }
    }

    /// The one thing that is said of a node, if that is a reference.
    fn sole_reference(&self, node: &'a Node<'a>) -> Option<Conjunct<'a>> {
        if node.given.is_some() || node.is(Mark::Absent) || node.script.get().is_some() {
            return None;
        }
        let expr = |conjunct: &Conjunct| match conjunct.term {
            Term::Expr(id, _) => Some(self.code.expr(id)),
            Term::Copy(_) => None,
        };
        let mut said = (node.conjuncts.iter())
            .filter(|conjunct| !matches!(expr(conjunct), Some(Expr::Type(Kind::ANY))));
        let only = said.next().filter(|_| said.next().is_none())?;
        expr(only).is_none_or(Expr::is_reference).then_some(*only)
    }

    pub(super) fn take(&mut self, work: &mut Work<'a>, conjunct: Conjunct<'a>) -> Sure<()> {
        self.nested(|walk| match conjunct.term {
            Term::Expr(id, env) => walk.take_expression(work, conjunct, id, env),
            Term::Copy(_) => walk.follow(work, conjunct, false),
        })
    }

    pub(super) fn take_all(
        &mut self,
        work: &mut Work<'a>,
        conjuncts: impl Iterator<Item = Conjunct<'a>>,
    ) -> Sure<()> {
        let mut faults = Faults::default();
        for conjunct in conjuncts {
            faults.note(self.take(work, conjunct))?;
        }
        faults.result()
    }

    fn take_expression(
        &mut self,
        work: &mut Work<'a>,
        conjunct: Conjunct<'a>,
        id: ExprId,
        env: &'a Env<'a>,
    ) -> Sure<()> {
        let code = self.code;
        let constraint = match code.expr(id) {
            Expr::Type(kind) => Constraint::Kind(kind),
            Expr::Struct(literal) => Constraint::Struct(literal, env),
            Expr::List { elements, rest } => {
                if !work.is_grounded
                    && let Some(list) = self.constant_list(id)?
                {
                    return self.take_data(work, conjunct, list);
                }
                Constraint::List(elements, rest, env)
            }
            Expr::Aliased(inner) => {
                let env = self.bind(env, Key::None, work.node);
                return self.take(work, conjunct.part(Term::Expr(inner, env)));
            }
            Expr::Conjunction(parts) => {
                let parts = code.operands[parts].iter();
                return self.take_all(work, parts.map(|&id| conjunct.part(Term::Expr(id, env))));
            }
            Expr::Disjunction(arms) => {
                return self.take_choice(work, conjunct, id, Arms::Written(arms, env));
            }
            Expr::Bound(op, limit) => Constraint::Check(self.bound(op, limit, env)?),
            Expr::Builtin(builtin) if code.builtins[builtin].validates_with(0) => {
                Constraint::Check(Check::Validator(code.builtins[builtin], id, &[]))
            }
            Expr::Call(callee, arguments) => {
                let (builtin, arguments) = (self.callee(callee)?, &code.operands[arguments]);
                match (builtin.native(), arguments) {
                    (Some(Native::Close), &[inner]) => {
                        return self.take_closed(work, conjunct, Term::Expr(inner, env));
                    }
                    (Some(Native::Or), &[list]) => {
                        let arms = Arms::Computed(self.list(list, env)?);
                        return self.take_choice(work, conjunct, id, arms);
                    }
                    (Some(Native::And), &[list]) => {
                        return self.take_each(work, conjunct, list, env);
                    }
                    _ if builtin.validates_with(arguments.len()) => {
                        let arguments = self.arguments(builtin, arguments, 1, env)?;
                        let arguments = self.store.slice(&arguments);
                        Constraint::Check(Check::Validator(builtin, id, arguments))
                    }
                    _ => return self.take_result(work, conjunct, id, env),
                }
            }
            Expr::Builtin(_) | Expr::Deferred(_) => return Err(Stop::Unsure),
            expr if expr.is_reference() => return self.follow(work, conjunct, false),
            _ => return self.take_result(work, conjunct, id, env),
        };
        self.constrain(work, conjunct, constraint)
    }

    /// `and(list)`.
    fn take_each(
        &mut self,
        work: &mut Work<'a>,
        call: Conjunct<'a>,
        list: ExprId,
        env: &'a Env<'a>,
    ) -> Sure<()> {
        require(!self.code.passes_definition(list), Stop::Unsure)?;
        let list = self.list(list, env)?;
        let parts = self.elements(list)?.iter();
        self.take_all(work, parts.map(|&part| call.part(Term::Copy(part))))
    }

    fn take_result(
        &mut self,
        work: &mut Work<'a>,
        conjunct: Conjunct<'a>,
        id: ExprId,
        env: &'a Env<'a>,
    ) -> Sure<()> {
        match self.eval(id, env)? {
            Value::Fact(data) => self.take_data(work, conjunct, data),
            Value::Node(list) => self.follow(work, conjunct.part(Term::Copy(list)), false),
        }
    }

    pub(super) fn take_data(
        &mut self,
        work: &mut Work<'a>,
        from: Conjunct<'a>,
        data: Fact<'a>,
    ) -> Sure<()> {
        let node = work.node;
        if from.group.is_some() && !data.is_atom() {
            require(!node.is(Mark::Extended), Stop::Unsure)?;
            node.mark(Mark::ClosedByData);
        }
        match node.data.get() {
            Some(own) => self.agree(own, data),
            None if work.is_grounded => Err(Stop::Unsure),
            None => {
                node.data.set(Some(data));
                work.is_grounded = true;
                Ok(())
            }
        }
    }

    fn agree(&mut self, own: Fact<'a>, other: Fact<'a>) -> Sure<()> {
        let mut faults = Faults::default();
        match (own, other) {
            (Fact::Unknown(_), _) | (_, Fact::Unknown(_)) => return Err(Stop::Undecided),
            (Fact::List(own), Fact::List(other)) => {
                require(own.len() == other.len(), Stop::Conflict)?;
                for (&own, &other) in own.iter().zip(other) {
                    faults.note(self.nested(|walk| walk.agree(own, other)))?;
                }
            }
            (Fact::Struct(fields), Fact::Struct(others)) => {
                require(fields.len() == others.len(), Stop::Unsure)?;
                for (&(name, own), &(other_name, facing)) in fields.iter().zip(others) {
                    require(name == other_name, Stop::Unsure)?;
                    faults.note(self.nested(|walk| walk.agree(own, facing)))?;
                }
            }
            _ => {
                return require(
                    own.kind() == other.kind() && own.equals(other),
                    Stop::Conflict,
                );
            }
        }
        // The fault would be a member's, and the others could still be read.
        faults.result().map_err(|_| Stop::Unsure)
    }

    #[inline]
    pub(super) fn constrain(
        &mut self,
        work: &mut Work<'a>,
        conjunct: Conjunct<'a>,
        constraint: Constraint<'a>,
    ) -> Sure<()> {
        let node = work.node;
        if !work.is_grounded {
            work.waiting.push(self.store, (conjunct, constraint));
            return Ok(());
        }
        match constraint {
            Constraint::Kind(kind) => narrow(node, kind),
            Constraint::Check(check) => self.take_check(node, check),
            Constraint::Struct(literal, env) => self.take_struct(work, conjunct, literal, env),
            Constraint::List(decls, rest, env) => self.take_list(node, conjunct, decls, rest, env),
            Constraint::Elements(values) => self.take_elements(node, conjunct, values),
            Constraint::Choice(id, arms) => self.choose(work, conjunct, id, arms),
        }
    }

    fn take_check(&mut self, node: &'a Node<'a>, check: Check<'a>) -> Sure<()> {
        narrow(node, check.kind())?;
        match node.data.get() {
            Some(Fact::Unknown(_)) => return Err(Stop::Undecided),
            Some(atom) if atom.is_atom() => return self.enforce(check, Value::Fact(atom)),
            _ => {}
        }
        if check.is_limit() {
            // There may be nothing between two of them.
            node.mark(match node.is(Mark::HasLimit) {
                true => Mark::Doubtful,
                false => Mark::HasLimit,
            });
        }
        node.mark(Mark::HasChecks);
        node.notes.push(self.store, Note::Check(check));
        Ok(())
    }
}

pub fn narrow(node: &Node, kind: Kind) -> Sure<()> {
    match node.data.get() {
        Some(Fact::Unknown(own)) => require(own.within(kind), Stop::Undecided),
        Some(data) => require(data.kind().within(kind), Stop::Conflict),
        None => {
            require(node.shape.get() != Shape::Braces, Stop::Unsure)?;
            require(node.kind.get().overlaps(kind), Stop::Conflict)?;
            node.kind.set(node.kind.get() & kind);
            Ok(())
        }
    }
}

/// Short of a default, only a struct of fields that may be absent may be absent.
fn conclude_absent<'a>(node: &'a Node<'a>, faults: Faults) -> Sure<()> {
    let is_regular = |field: &Node| matches!(field.key, Key::Field(_)) && field.is(Mark::Declared);
    match (node.data.get(), faults.0) {
        _ if node.is(Mark::Unscripted) || node.presence.get() != Presence::Regular => {
            Err(Stop::Unsure)
        }
        (Some(Fact::Struct(_) | Fact::Unknown(_)), _) | (_, Some(Stop::Undecided)) => {
            Err(Stop::Unsure)
        }
        (None, None) if node.fields.iter().any(is_regular) => node.extend(),
        _ => Err(Stop::Conflict),
    }
}
