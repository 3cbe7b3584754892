//! Reduces the expressions that a rule reads as values, as opposed to those that it applies as
//! constraints.

use std::rc::Rc;

use super::scope::RuleConjunct;
use super::{Reducer, StandIn, Unrolled};
use crate::eval::audit::Strictness;
use crate::eval::env::EnvId;
use crate::eval::vertex::{Conjunct, ConjunctTerm, VertexId, VertexOutcome};
use crate::ir::{self, Decl, Expr, ExprId, IdRange, Label, Target};
use crate::residual::{Check, Constraint, Member, SharedTerm, Slot, Term, TermKind};
use crate::syntax::ast::{BinaryOp, UnaryOp};
use crate::{Data, Kind, Presence, Span};

/// What a vertex of the rule was reduced to.
#[derive(Clone)]
pub enum ReducedValue {
    Constant(Data),
    /// An index into the shared terms, and the variables that the term depends on.
    Shared(usize, Rc<[Slot]>),
}

pub fn term_at(span: Span, form: TermKind) -> Term {
    Term { form, span }
}

pub fn opaque(span: Span) -> Term {
    term_at(span, TermKind::Opaque(Vec::new()))
}

impl Reducer<'_> {
    pub(super) fn term(&mut self, id: ExprId, env: EnvId) -> Term {
        let span = self.ev.code().nodes[id].span;
        let form = self.nested(|it| it.form(id, env, span));
        form.map_or(opaque(span), |form| term_at(span, form))
    }

    fn terms(&mut self, ids: IdRange<ExprId>, env: EnvId) -> Vec<Term> {
        let ids = self.ev.code().operands[ids].to_vec();
        ids.into_iter().map(|id| self.term(id, env)).collect()
    }

    fn form(&mut self, id: ExprId, env: EnvId, span: Span) -> TermKind {
        let expr = self.ev.code().expr(id);
        match expr {
            // Operands are reduced first, or a long chain would be evaluated once for each link.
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
                    return TermKind::Constant((op == BinaryOp::Or).into());
                }
                let is_constant = operands.iter().all(|it| it.constant().is_some());
                let constant = is_constant.then(|| self.constant(id, env)).flatten();
                return constant.map_or(TermKind::Binary(op, operands.into()), TermKind::Constant);
            }
            Expr::Struct(_) | Expr::List { .. } | Expr::Conjunction(_) => {
                let vertex = self.ev.temporary(id, env);
                return self.term_of(vertex, span).form;
            }
            _ if expr.is_reference() => return self.reference(id, env, span),
            _ => {}
        }
        if let Some(data) = self.constant(id, env) {
            return TermKind::Constant(data);
        }
        match expr {
            Expr::Reference { up, .. } => {
                let value = self.ev.envs[self.ev.envs.above(env, up)].value;
                match self.stand_ins.get(&value) {
                    Some(&StandIn::Whole(_, Some(key))) => self.use_variable(key),
                    _ => TermKind::Opaque(Vec::new()),
                }
            }
            Expr::Unary(UnaryOp::Not, operand) => TermKind::Not(self.term(operand, env).into()),
            Expr::Fails { operand, expected } => {
                // Selecting from a value that is written in place fails on a conflict anywhere in
                // it, which `Exists` cannot express.
                let start = self.ev.code().path_start(operand);
                let is_plain = start == operand || self.ev.code().expr(start).is_reference();
                let exists = match is_plain.then(|| self.table_has_key(operand, env)) {
                    Some(Some(listed)) => listed.form,
                    Some(None) => TermKind::Exists(self.term(operand, env).into()),
                    None => TermKind::Opaque(vec![self.term(operand, env)]),
                };
                match expected {
                    true => TermKind::Not(term_at(span, exists).into()),
                    false => exists,
                }
            }
            Expr::Interpolation(Kind::STRING, parts) => {
                TermKind::Interpolation(self.terms(parts, env))
            }
            Expr::Call(callee, arguments) => {
                match self.compute_constant(|ev| ev.callee(callee, env)) {
                    Some(builtin)
                        if (builtin.required_params()..=builtin.params().len())
                            .contains(&arguments.len())
                            && self.ev.gives_value(builtin, arguments.len()) =>
                    {
                        TermKind::Call(builtin, self.terms(arguments, env))
                    }
                    _ => TermKind::Opaque(self.terms(arguments, env)),
                }
            }
            Expr::Unary(_, operand) | Expr::Slice(operand, ..) => {
                TermKind::Opaque(vec![self.term(operand, env)])
            }
            Expr::Disjunction(arms) => {
                let arms = self.ev.code().arms[arms].to_vec();
                TermKind::Choice(arms.iter().map(|arm| self.term(arm.value, env)).collect())
            }
            _ => TermKind::Opaque(Vec::new()),
        }
    }

    fn use_variable(&mut self, slot: Slot) -> TermKind {
        self.uses.push(slot);
        TermKind::Variable(slot)
    }

    fn reference(&mut self, id: ExprId, env: EnvId, span: Span) -> TermKind {
        let mut form = match (self.locate(id, env), self.ev.code().expr(id)) {
            (Some(vertex), _) => self.term_of(vertex, span).form,
            (None, Expr::Index(base, key)) => select(self.term(base, env), self.term(key, env)),
            (None, Expr::Select(base, label)) if label.is_regular() => {
                select(self.term(base, env), self.key(label, span))
            }
            (None, Expr::Select(base, _)) => TermKind::Opaque(vec![self.term(base, env)]),
            (None, _) => TermKind::Opaque(Vec::new()),
        };
        if let TermKind::Select { default, .. } = &mut form {
            *default = self.declared_default(id, env);
            self.has_defaults |= default.is_some();
        }
        form
    }

    /// A constant term for a label, whose span is the end of `span`.
    fn key(&self, label: Label, span: Span) -> Term {
        let name = self.ev.program.labels.name(label).cloned();
        let name = name.unwrap_or_default();
        let start = span.start.max(span.end.saturating_sub(name.len() as u32));
        term_at(
            Span { start, ..span },
            TermKind::Constant(Data::String(name)),
        )
    }

    pub(super) fn term_of(&mut self, vertex: VertexId, span: Span) -> Term {
        let form = match self.stand_ins.get(&vertex).copied() {
            Some(StandIn::Whole(slot, _)) => self.use_variable(slot),
            Some(StandIn::Field(slot, label)) => select(
                term_at(span, self.use_variable(slot)),
                self.key(label, span),
            ),
            Some(StandIn::Unknowable) => return opaque(span),
            None => match self.reduce_vertex(vertex, span) {
                Some(ReducedValue::Constant(data)) => TermKind::Constant(data),
                Some(ReducedValue::Shared(number, slots)) => {
                    self.uses.extend(&*slots);
                    TermKind::Shared(number)
                }
                None => return opaque(span),
            },
        };
        term_at(span, form)
    }

    /// Reduces a vertex once, to a constant or a shared term. `None` for a cycle or past a limit.
    fn reduce_vertex(&mut self, vertex: VertexId, span: Span) -> Option<ReducedValue> {
        if let Some(known) = self.reduced.get(&vertex) {
            return known.clone();
        }
        self.reduced.insert(vertex, None);
        let (first_use, first_slot) = (self.uses.len(), self.slots);
        let known = match self.data_of(vertex) {
            Some(data) => ReducedValue::Constant(data),
            None => {
                let term = self.nested(|it| it.value(vertex, span))?;
                let mut slots = self.uses.split_off(first_use);
                slots.retain(|&slot| slot < first_slot);
                slots.sort_unstable();
                slots.dedup();
                let slot = slots.last().copied();
                self.shared.push(SharedTerm { term, slot });
                ReducedValue::Shared(self.shared.len() - 1, slots.into())
            }
        };
        self.reduced.insert(vertex, Some(known.clone()));
        Some(known)
    }

    fn value(&mut self, vertex: VertexId, span: Span) -> Term {
        let own = &self.ev.vertices[vertex];
        let is_faulty = matches!(own.outcome, VertexOutcome::Failed(_));
        let is_whole = own.extras().checks.is_empty() && !own.flags.from_disjunction;
        let term = match self.fixed_container(vertex).filter(|_| is_whole) {
            Some(whole) => self.fixed_container_term(whole, span),
            None => self.unified(vertex, span),
        };
        match is_faulty {
            true => self.requiring_evaluator(term),
            false => term,
        }
    }

    /// Wraps a term in a check that the host's fast checks can never confirm, so that the evaluator
    /// has to judge it. The term itself can still be analysed.
    fn requiring_evaluator(&mut self, term: Term) -> Term {
        let (subject, checks) = (self.slot(), vec![Check::Matches(Vec::new())]);
        let span = term.span;
        term_at(
            span,
            TermKind::Constrained(term.into(), Constraint { subject, checks }),
        )
    }

    /// The term for a list or a struct whose members are fixed.
    fn fixed_container_term(&mut self, whole: VertexId, span: Span) -> Term {
        let mut members = Vec::new();
        for (label, child) in self.ev.children(whole) {
            if !label.is_data() && !self.is_always_valid_helper(label, child) {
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
            Kind::LIST => term_at(span, TermKind::List(members)),
            _ => term_at(span, TermKind::Struct(members)),
        }
    }

    /// The term for a unification: one conjunct gives the value, and the others constrain it.
    fn unified(&mut self, vertex: VertexId, span: Span) -> Term {
        let conjuncts = self.ev.flat_conjuncts(vertex).into_iter().rev();
        let mut parts =
            Vec::from_iter(conjuncts.map(|it| RuleConjunct::new(it.term, it.enclosure.is_some())));
        let ranks = Vec::from_iter(parts.iter().map(|part| self.rank_as_source(part.term)));
        let best = (0..parts.len()).max_by_key(|&index| ranks[index]);
        let source = match best.filter(|&best| ranks[best] > 0) {
            Some(best) => match parts.remove(best).term {
                ConjunctTerm::Expr(id, env) => self.copied(id, env),
                ConjunctTerm::Copy(source) => self.term_of(source, span),
                _ => opaque(span),
            },
            None => opaque(span),
        };
        let place = self.place(None, None);
        match self.constraint(&place, parts) {
            constraint if constraint.checks.is_empty() => source,
            constraint => term_at(
                source.span,
                TermKind::Constrained(source.into(), constraint),
            ),
        }
    }

    /// Ranks a conjunct as the source of a unification's value, highest for the best. The rank is
    /// zero for one that can only act as a constraint, such as a type, a template or a default.
    fn rank_as_source(&mut self, term: ConjunctTerm) -> u8 {
        let (vertex, rank) = match term {
            ConjunctTerm::Copy(vertex) => (vertex, 4),
            ConjunctTerm::Expr(id, env) => match self.ev.code().expr(id) {
                Expr::Constant(_) => return 1,
                Expr::Type(_) | Expr::Bound(..) | Expr::Builtin(_) => return 0,
                Expr::Disjunction(_) => (self.ev.temporary(id, env), 2),
                Expr::Struct(_) | Expr::List { .. } => (self.ev.temporary(id, env), 3),
                _ => (self.ev.temporary(id, env), 4),
            },
            _ => return 0,
        };
        if self.passes_audit(vertex, Strictness::ConflictFree) {
            0
        } else {
            rank
        }
    }

    /// The term for the value of a field or an element. Only the elements of a judged list itself
    /// get findings of their own, and those of a copy do not, so a copy is left to the evaluator.
    fn copied(&mut self, id: ExprId, env: EnvId) -> Term {
        let (code, judging) = (self.ev.code(), self.judging);
        let span = code.nodes[id].span;
        let form = match code.expr(id) {
            Expr::List { elements, .. } => {
                self.nested(|it| TermKind::List(it.elements_in(elements, env)))
            }
            Expr::Struct(_) => self.nested(|it| TermKind::Struct(it.fields_in(id, env))),
            Expr::Reference {
                to: Target::Field(label),
                ..
            } if self.find_name(label, &judging.lists).is_some() => {
                let list = self.term(id, env);
                return self.requiring_evaluator(list);
            }
            _ => return self.term(id, env),
        };
        form.map_or(opaque(span), |form| term_at(span, form))
    }

    fn elements_in(&mut self, elements: IdRange<Decl>, env: EnvId) -> Vec<Member> {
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

    /// The members of a struct whose keys the document decides. References between its fields are
    /// opaque.
    fn fields_in(&mut self, id: ExprId, outer: EnvId) -> Vec<Member> {
        let span = self.ev.code().nodes[id].span;
        let Expr::Struct(literal) = self.ev.code().expr(id) else {
            return vec![Member::Hidden(term_at(
                span,
                TermKind::Opaque(vec![self.term(id, outer)]),
            ))];
        };
        let holder = self.new_empty_struct();
        let conjunct = Conjunct::new(ConjunctTerm::Expr(id, outer));
        let env = self.ev.envs.open_literal(outer, holder, conjunct);
        for decl in literal.decls {
            if let Decl::Field(label, _) = self.ev.code().decls[decl]
                && self.ev.vertices[holder].arc(label).is_none()
            {
                let field = self.declare(holder, label, Presence::Regular);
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
        clauses: IdRange<ir::Clause>,
        env: EnvId,
        body: &dyn Fn(&mut Self, EnvId) -> Vec<Member>,
    ) -> Vec<Member> {
        let (mut unrolled, mut members) = (Vec::new(), Vec::new());
        // A comprehension that yields no members hides no constraint, so it is not dead code.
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

fn select(base: Term, key: Term) -> TermKind {
    TermKind::Select {
        base: base.into(),
        key: key.into(),
        default: None,
    }
}
