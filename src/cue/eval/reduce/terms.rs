//! Reduces the expressions whose values are read.

use std::rc::Rc;

use super::scope::Part;
use super::{Reducer, StandIn, Unrolled};
use crate::eval::audit::Demand;
use crate::eval::vertex::{self, Env, EnvId, Outcome, VertexId};
use crate::ir::{self, Decl, Expr, ExprId, Label, Run, Target};
use crate::residual::{Check, Constraint, Form, Member, Shared, Slot, Term};
use crate::syntax::ast::{BinaryOp, UnaryOp};
use crate::{Data, Kind, Presence, Span};

/// What a vertex of the rule came to.
#[derive(Clone)]
pub enum Known {
    Constant(Data),
    /// With the variables that it depends on.
    Shared(usize, Rc<[Slot]>),
}

pub fn at(span: Span, form: Form) -> Term {
    Term { form, span }
}

pub fn opaque(span: Span) -> Term {
    at(span, Form::Opaque(Vec::new()))
}

impl Reducer<'_> {
    pub(super) fn term(&mut self, id: ExprId, env: EnvId) -> Term {
        let span = self.ev.code().nodes[id].span;
        let form = self.nested(|it| it.form(id, env, span));
        form.map_or(opaque(span), |form| at(span, form))
    }

    fn terms(&mut self, ids: Run<ExprId>, env: EnvId) -> Vec<Term> {
        let ids = self.ev.code().operands[ids].to_vec();
        ids.into_iter().map(|id| self.term(id, env)).collect()
    }

    fn form(&mut self, id: ExprId, env: EnvId, span: Span) -> Form {
        let expr = self.ev.code().expr(id);
        match expr {
            // From the operands up, or a long chain would be evaluated once for each link.
            Expr::Binary(op, left, right) => {
                let operands = [self.term(left, env), self.term(right, env)];
                let decides = |it: &Term| match (op, it.constant()) {
                    (BinaryOp::And | BinaryOp::Or, Some(&Data::Bool(value))) => {
                        value == (op == BinaryOp::Or)
                    }
                    _ => false,
                };
                if operands.iter().any(decides) {
                    self.has_dead_code = true;
                    return Form::Constant((op == BinaryOp::Or).into());
                }
                let is_constant = operands.iter().all(|it| it.constant().is_some());
                let constant = is_constant.then(|| self.constant(id, env)).flatten();
                return constant.map_or(Form::Binary(op, operands.into()), Form::Constant);
            }
            Expr::Struct(_) | Expr::List { .. } | Expr::Conjunction(_) => {
                let vertex = self.ev.temporary(id, env);
                return self.term_of(vertex, span).form;
            }
            _ if expr.is_reference() => return self.reference(id, env, span),
            _ => {}
        }
        if let Some(data) = self.constant(id, env) {
            return Form::Constant(data);
        }
        match expr {
            Expr::Reference { up, .. } => {
                let value = self.ev.envs[self.ev.env_above(env, up)].value;
                match self.stand_ins.get(&value) {
                    Some(&StandIn::Whole(_, Some(key))) => self.used(key),
                    _ => Form::Opaque(Vec::new()),
                }
            }
            Expr::Unary(UnaryOp::Not, operand) => Form::Not(self.term(operand, env).into()),
            Expr::Fails { operand, expected } => {
                // A conflict anywhere in a value that is written in place spoils its members.
                let start = self.ev.code().path_start(operand);
                let is_plain = start == operand || self.ev.code().expr(start).is_reference();
                let exists = match is_plain.then(|| self.has_case(operand, env)) {
                    Some(Some(listed)) => listed.form,
                    Some(None) => Form::Exists(self.term(operand, env).into()),
                    None => Form::Opaque(vec![self.term(operand, env)]),
                };
                match expected {
                    true => Form::Not(at(span, exists).into()),
                    false => exists,
                }
            }
            Expr::Interpolation(Kind::STRING, parts) => Form::Interpolation(self.terms(parts, env)),
            Expr::Call(callee, arguments) => match self.computed(|ev| ev.callee(callee, env)) {
                Some(builtin)
                    if (builtin.required_params()..=builtin.params().len())
                        .contains(&arguments.len())
                        && self.ev.gives_value(builtin, arguments.len()) =>
                {
                    Form::Call(builtin, self.terms(arguments, env))
                }
                _ => Form::Opaque(self.terms(arguments, env)),
            },
            Expr::Unary(_, operand) | Expr::Slice(operand, ..) => {
                Form::Opaque(vec![self.term(operand, env)])
            }
            Expr::Disjunction(arms) => {
                let arms = self.ev.code().arms[arms].to_vec();
                Form::Choice(arms.iter().map(|arm| self.term(arm.value, env)).collect())
            }
            _ => Form::Opaque(Vec::new()),
        }
    }

    fn used(&mut self, slot: Slot) -> Form {
        self.uses.push(slot);
        Form::Variable(slot)
    }

    fn reference(&mut self, id: ExprId, env: EnvId, span: Span) -> Form {
        let mut form = match (self.locate(id, env), self.ev.code().expr(id)) {
            (Some(vertex), _) => self.term_of(vertex, span).form,
            (None, Expr::Index(base, key)) => select(self.term(base, env), self.term(key, env)),
            (None, Expr::Select(base, label)) if label.is_regular() => {
                select(self.term(base, env), self.key(label, span))
            }
            (None, Expr::Select(base, _)) => Form::Opaque(vec![self.term(base, env)]),
            (None, _) => Form::Opaque(Vec::new()),
        };
        if let Form::Select { default, .. } = &mut form {
            *default = self.declared_default(id, env);
            self.has_defaults |= default.is_some();
        }
        form
    }

    /// The name that ends the text at `span`.
    fn key(&self, label: Label, span: Span) -> Term {
        let name = self.ev.program.labels.name(label).cloned();
        let name = name.unwrap_or_default();
        let start = span.start.max(span.end.saturating_sub(name.len() as u32));
        at(Span { start, ..span }, Form::Constant(Data::String(name)))
    }

    pub(super) fn term_of(&mut self, vertex: VertexId, span: Span) -> Term {
        let form = match self.stand_ins.get(&vertex).copied() {
            Some(StandIn::Whole(slot, _)) => self.used(slot),
            Some(StandIn::Field(slot, label)) => {
                select(at(span, self.used(slot)), self.key(label, span))
            }
            Some(StandIn::Unknowable) => return opaque(span),
            None => match self.know(vertex, span) {
                Some(Known::Constant(data)) => Form::Constant(data),
                Some(Known::Shared(number, slots)) => {
                    self.uses.extend(&*slots);
                    Form::Shared(number)
                }
                None => return opaque(span),
            },
        };
        at(span, form)
    }

    fn know(&mut self, vertex: VertexId, span: Span) -> Option<Known> {
        if let Some(known) = self.known.get(&vertex) {
            return known.clone();
        }
        self.known.insert(vertex, None);
        let (first_use, first_slot) = (self.uses.len(), self.slots);
        let known = match self.data_of(vertex) {
            Some(data) => Known::Constant(data),
            None => {
                let term = self.nested(|it| it.value(vertex, span))?;
                let mut slots = self.uses.split_off(first_use);
                slots.retain(|&slot| slot < first_slot);
                slots.sort_unstable();
                slots.dedup();
                let slot = slots.last().copied();
                self.shared.push(Shared { term, slot });
                Known::Shared(self.shared.len() - 1, slots.into())
            }
        };
        self.known.insert(vertex, Some(known.clone()));
        Some(known)
    }

    fn value(&mut self, vertex: VertexId, span: Span) -> Term {
        let own = &self.ev.vertices[vertex];
        let is_faulty = matches!(own.outcome, Outcome::Failed(_));
        let is_whole = own.extras().checks.is_empty() && !own.traits.chosen;
        let term = match self.settled(vertex).filter(|_| is_whole) {
            Some(whole) => self.spelled_out(whole, span),
            None => self.unified(vertex, span),
        };
        match is_faulty {
            true => self.never_confirmed(term),
            false => term,
        }
    }

    /// The same value for all who read the rule, but one that only the evaluator can vouch for.
    fn never_confirmed(&mut self, term: Term) -> Term {
        let (subject, checks) = (self.slot(), vec![Check::Matches(Vec::new())]);
        let span = term.span;
        at(
            span,
            Form::Constrained(term.into(), Constraint { subject, checks }),
        )
    }

    fn spelled_out(&mut self, whole: VertexId, span: Span) -> Term {
        let mut members = Vec::new();
        for (label, child) in self.ev.children(whole) {
            if !label.is_data() && !self.is_sound_helper(label, child) {
                members.push(Member::Hidden(self.term_of(child, span)));
            } else if self.ev.is_member(label, child) {
                let value = self.term_of(child, span);
                members.push(match label.as_index() {
                    Some(_) => Member::Element(value),
                    None => Member::Field(self.key(label, span), value),
                });
            }
        }
        match self.ev.possible_kinds(whole) {
            Kind::LIST => at(span, Form::List(members)),
            _ => at(span, Form::Struct(members)),
        }
    }

    /// One conjunct gives the value, and the others constrain it.
    fn unified(&mut self, vertex: VertexId, span: Span) -> Term {
        let mut parts = Vec::new();
        let conjuncts = self.ev.vertices[vertex].conjuncts.iter();
        let mut left =
            Vec::from_iter(conjuncts.map(|it| Part::new(it.term, it.enclosure.is_some())));
        while let Some(part) = left.pop() {
            match part.term {
                vertex::Term::Expr(id, env)
                    if let Expr::Conjunction(all) = self.ev.code().expr(id) =>
                {
                    let operands = self.ev.code().operands[all].iter();
                    left.extend(operands.map(|&it| part.with(vertex::Term::Expr(it, env))));
                }
                _ => parts.push(part),
            }
        }
        let ranks = Vec::from_iter(parts.iter().map(|part| self.rank_as_source(part.term)));
        let best = (0..parts.len()).max_by_key(|&index| ranks[index]);
        let source = match best.filter(|&best| ranks[best] > 0) {
            Some(best) => match parts.remove(best).term {
                vertex::Term::Expr(id, env) => self.copied(id, env),
                vertex::Term::Copy(source) => self.term_of(source, span),
                _ => opaque(span),
            },
            None => opaque(span),
        };
        let place = self.place(None, None);
        match self.constraint(&place, parts) {
            constraint if constraint.checks.is_empty() => source,
            constraint => at(source.span, Form::Constrained(source.into(), constraint)),
        }
    }

    /// Above zero if a conjunct can be the value. A template or a default cannot.
    fn rank_as_source(&mut self, term: vertex::Term) -> u8 {
        let (vertex, rank) = match term {
            vertex::Term::Copy(vertex) => (vertex, 4),
            vertex::Term::Expr(id, env) => match self.ev.code().expr(id) {
                Expr::Constant(_) => return 1,
                Expr::Type(_) | Expr::Bound(..) | Expr::Builtin(_) => return 0,
                Expr::Disjunction(_) => (self.ev.temporary(id, env), 2),
                Expr::Struct(_) | Expr::List { .. } => (self.ev.temporary(id, env), 3),
                _ => (self.ev.temporary(id, env), 4),
            },
            _ => return 0,
        };
        if self.is_sound(vertex, Demand::Sound) {
            0
        } else {
            rank
        }
    }

    /// The value of a field or an element. In a copy of a judged list, the elements are no entries.
    fn copied(&mut self, id: ExprId, env: EnvId) -> Term {
        let (code, judging) = (self.ev.code(), self.judging);
        let span = code.nodes[id].span;
        let form = match code.expr(id) {
            Expr::List { elements, .. } => {
                self.nested(|it| Form::List(it.elements_in(elements, env)))
            }
            Expr::Struct(_) => self.nested(|it| Form::Struct(it.fields_in(id, env))),
            Expr::Reference {
                to: Target::Field(label),
                ..
            } if self.listed(label, &judging.lists).is_some() => {
                let list = self.term(id, env);
                return self.never_confirmed(list);
            }
            _ => return self.term(id, env),
        };
        form.map_or(opaque(span), |form| at(span, form))
    }

    fn elements_in(&mut self, elements: Run<Decl>, env: EnvId) -> Vec<Member> {
        let element = |it: &mut Self, value, env| {
            let vertex = it.ev.temporary(value, env);
            let span = it.ev.code().nodes[value].span;
            vec![Member::Element(it.term_of(vertex, span))]
        };
        let mut members = Vec::new();
        for decl in elements {
            members.extend(match self.ev.code().decls[decl] {
                Decl::Embedding(value) => element(self, value, env),
                Decl::Comprehension(id) => {
                    let ir::Comprehension { clauses, body, .. } = self.ev.code().comprehensions[id];
                    self.yielded(clauses, env, &|it, env| element(it, body, env))
                }
                _ => continue,
            });
        }
        members
    }

    /// A struct whose keys the document decides. Its fields are not known to one another.
    fn fields_in(&mut self, id: ExprId, outer: EnvId) -> Vec<Member> {
        let span = self.ev.code().nodes[id].span;
        let Expr::Struct(literal) = self.ev.code().expr(id) else {
            return vec![Member::Hidden(at(
                span,
                Form::Opaque(vec![self.term(id, outer)]),
            ))];
        };
        let frame = self.frame();
        let env = self.ev.envs.push(Env::of_literal(outer, frame));
        for decl in literal.decls {
            if let Decl::Field(label, _) = self.ev.code().decls[decl]
                && self.ev.vertices[frame].arc(label).is_none()
            {
                let field = self.declare(frame, label);
                self.stand_in(field, StandIn::Unknowable);
            }
        }
        let mut members = Vec::new();
        for decl in literal.decls {
            let (key, field) = match self.ev.code().decls[decl] {
                Decl::Field(label, field) if label.is_regular() => (self.key(label, span), field),
                Decl::DynamicField(label, field) => (self.term(label, env), field),
                Decl::Comprehension(id) => {
                    let ir::Comprehension { clauses, body, .. } = self.ev.code().comprehensions[id];
                    members.extend(self.yielded(clauses, env, &|it, env| it.fields_in(body, env)));
                    continue;
                }
                _ => {
                    members.push(Member::Hidden(opaque(span)));
                    continue;
                }
            };
            members.push(Member::Field(key, self.copied(field.value, env)));
            members.extend(
                (field.presence != Presence::Regular).then(|| Member::Hidden(opaque(span))),
            );
        }
        members
    }

    fn yielded(
        &mut self,
        clauses: Run<ir::Clause>,
        env: EnvId,
        body: &dyn Fn(&mut Self, EnvId) -> Vec<Member>,
    ) -> Vec<Member> {
        let (mut unrolled, mut members) = (Vec::new(), Vec::new());
        // A list that stays empty hides no constraint.
        let has_dead_code = self.has_dead_code;
        self.unroll(clauses, env, &mut unrolled);
        self.has_dead_code = has_dead_code;
        for step in unrolled {
            let inner = self.nested(|it| match step {
                Unrolled::Body(env) => body(it, env),
                Unrolled::When(clause, left, env) => {
                    vec![Member::When(clause, it.yielded(left, env, body))]
                }
            });
            members.extend(inner.unwrap_or_else(|| vec![Member::Hidden(opaque(Span::default()))]));
        }
        members
    }
}

fn select(base: Term, key: Term) -> Form {
    Form::Select {
        base: base.into(),
        key: key.into(),
        default: None,
    }
}
