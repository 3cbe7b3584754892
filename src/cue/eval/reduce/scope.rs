//! Gathers the conjuncts that apply to one value of the document together, or not at all.
//!
//! That is a *scope*. The body of a guard and the arm of a disjunction are scopes of their own, on
//! the same value. Its regular fields are stand-ins, and its hidden fields and definitions, the
//! *helpers*, are the evaluator's own vertices.

use std::collections::VecDeque;
use std::rc::Rc;

use indexmap::IndexMap;

use super::fields::DeclaredField;
use super::{Reducer, Unrolled};
use crate::eval::env::EnvId;
use crate::eval::vertex::{Conjunct, ConjunctTerm, VertexId};
use crate::ir::{self, Decl, Expr, IdRange, Label, StructLiteral};
use crate::residual::{Check, Clause, Constraint, Slot};
use crate::{Kind, Presence};

/// The keys that lead to a value of the document. `None` is any key or element.
pub type DocumentPath = Vec<Option<Label>>;

/// A value of the document that constraints apply to.
#[derive(Clone)]
pub struct DocumentPlace {
    /// The variable that holds the value.
    pub subject: Slot,
    pub stand_in: VertexId,
    /// Its path. `None` for a copy that the rule makes.
    pub path: Option<DocumentPath>,
    /// A loop over the document applies the scope to it many times.
    pub is_repeated: bool,
}

/// A conjunct, and how it got here.
#[derive(Clone)]
pub struct RuleConjunct {
    pub term: ConjunctTerm,
    /// Whether its own struct literals are closed.
    pub closes: bool,
    /// Whether those of its fields and elements are closed.
    pub closes_below: bool,
    pub is_embedded: bool,
    /// The vertices that references led through. To meet one again is recursion.
    pub trail: Rc<[VertexId]>,
}

pub enum ScopeTask {
    Conjunct(RuleConjunct),
    /// The clauses that are left, and the body.
    Comprehension(IdRange<ir::Clause>, RuleConjunct),
    /// A field with a computed label, or a pattern.
    Decl(Decl, RuleConjunct, EnvId),
}

pub struct RuleScope<'p> {
    pub vertex: VertexId,
    pub place: &'p DocumentPlace,
    pub checks: Vec<Check>,
    pub kind: Option<Kind>,
    pub fields: IndexMap<Label, DeclaredField>,
    /// References come before other tasks, since they may bring what those read.
    references: VecDeque<RuleConjunct>,
    pub tasks: VecDeque<ScopeTask>,
}

impl RuleConjunct {
    pub fn new(term: ConjunctTerm, closes: bool) -> RuleConjunct {
        RuleConjunct {
            term,
            closes,
            closes_below: closes,
            is_embedded: false,
            trail: Rc::default(),
        }
    }

    pub fn with(&self, term: ConjunctTerm) -> RuleConjunct {
        RuleConjunct {
            term,
            ..self.clone()
        }
    }

    /// The conjunct for the value of one of its fields or elements.
    pub fn below(&self, term: ConjunctTerm) -> RuleConjunct {
        RuleConjunct {
            closes: self.closes_below,
            is_embedded: false,
            ..self.with(term)
        }
    }

    /// The conjunct for an embedding. It does not close, since the literal around it checks the
    /// keys.
    pub fn embedded(&self, term: ConjunctTerm) -> RuleConjunct {
        RuleConjunct {
            closes: false,
            is_embedded: true,
            ..self.with(term)
        }
    }

    pub fn closed_if(mut self, closes: bool) -> RuleConjunct {
        self.closes |= closes;
        self.closes_below |= closes;
        self
    }
}

impl RuleScope<'_> {
    pub fn narrow(&mut self, kind: Kind) {
        self.kind = Some(self.kind.unwrap_or(Kind::ANY) & kind);
    }
}

impl Reducer<'_> {
    /// The constraint that these conjuncts put on a member of a place.
    pub(super) fn member(
        &mut self,
        of: &DocumentPlace,
        key: Option<Label>,
        parts: Vec<RuleConjunct>,
    ) -> Constraint {
        let place = self.place_in(of, key, None);
        self.constraint(&place, parts)
    }

    pub(super) fn place_in(
        &mut self,
        of: &DocumentPlace,
        key: Option<Label>,
        slot: Option<Slot>,
    ) -> DocumentPlace {
        let path = of.path.as_ref().map(|path| [&path[..], &[key]].concat());
        DocumentPlace {
            is_repeated: of.is_repeated,
            ..self.place(path, slot)
        }
    }

    pub(super) fn constraint(
        &mut self,
        place: &DocumentPlace,
        parts: Vec<RuleConjunct>,
    ) -> Constraint {
        let (subject, checks) = (place.subject, self.checks(place, parts));
        Constraint { subject, checks }
    }

    pub(super) fn checks(&mut self, place: &DocumentPlace, parts: Vec<RuleConjunct>) -> Vec<Check> {
        let vertex = self.new_empty_struct();
        self.checks_in(vertex, place, parts)
    }

    pub(super) fn checks_in(
        &mut self,
        of: VertexId,
        place: &DocumentPlace,
        parts: Vec<RuleConjunct>,
    ) -> Vec<Check> {
        self.scope(of, place, |it, scope| {
            parts.into_iter().for_each(|part| it.add(scope, part));
        })
    }

    /// Reduces one scope to its checks. `begin` adds its conjuncts.
    fn scope(
        &mut self,
        vertex: VertexId,
        place: &DocumentPlace,
        begin: impl FnOnce(&mut Self, &mut RuleScope),
    ) -> Vec<Check> {
        let mut scope = RuleScope {
            vertex,
            place,
            checks: Vec::new(),
            kind: None,
            fields: IndexMap::new(),
            references: VecDeque::new(),
            tasks: VecDeque::new(),
        };
        let reduced = self.nested(|it| {
            begin(it, &mut scope);
            while it.run_task(&mut scope) {}
            let mut checks = Vec::from_iter(scope.kind.map(Check::Kind));
            for (label, declared) in std::mem::take(&mut scope.fields) {
                checks.push(Check::Field(it.field(place, label, declared)));
            }
            for (label, field) in it.ev.children(vertex) {
                if !label.is_regular() {
                    checks.extend(it.helper(&scope, label, field));
                }
            }
            checks.append(&mut scope.checks);
            checks
        });
        reduced.unwrap_or_else(|| vec![Check::Opaque])
    }

    /// Applies the literal parts of a conjunct at once, and queues what may need evaluating.
    pub(super) fn add(&mut self, scope: &mut RuleScope, part: RuleConjunct) {
        let added = self.nested(|it| {
            let ConjunctTerm::Expr(id, env) = part.term else {
                return scope.references.push_back(part);
            };
            match it.ev.code().expr(id) {
                Expr::Type(Kind::ANY) => {}
                Expr::Type(kind) => scope.narrow(kind),
                Expr::Struct(literal) => it.add_literal(scope, &part, literal, env),
                Expr::Conjunction(operands) => {
                    for operand in operands {
                        let operand = it.ev.code().operands[operand];
                        it.add(scope, part.with(ConjunctTerm::Expr(operand, env)));
                    }
                }
                Expr::Aliased(inner) => {
                    let env = it.ev.bind(env, scope.place.stand_in, Label::NONE);
                    it.add(scope, part.with(ConjunctTerm::Expr(inner, env)));
                }
                expr if expr.is_reference() => scope.references.push_back(part),
                _ => scope.tasks.push_back(ScopeTask::Conjunct(part)),
            }
        });
        scope
            .checks
            .extend(added.is_none().then_some(Check::Opaque));
    }

    fn add_literal(
        &mut self,
        scope: &mut RuleScope,
        of: &RuleConjunct,
        literal: StructLiteral,
        outer: EnvId,
    ) {
        let env = self
            .ev
            .envs
            .open_literal(outer, scope.vertex, Conjunct::new(of.term));
        self.literals.insert(env, literal.decls);
        let (mut kind, mut has_members) = (Kind::ANY, false);
        for decl in literal.decls {
            let decl = self.ev.code().decls[decl];
            has_members |= !matches!(decl, Decl::Embedding(_) | Decl::Comprehension(_));
            match decl {
                Decl::Field(label, field) => {
                    if label.is_regular() && field.presence != Presence::Optional {
                        kind = Kind::STRUCT;
                    }
                    self.add_field(
                        scope,
                        label,
                        field,
                        of.below(ConjunctTerm::Expr(field.value, env)),
                    );
                }
                Decl::Embedding(value) => {
                    self.add(scope, of.embedded(ConjunctTerm::Expr(value, env)))
                }
                Decl::Comprehension(id) => {
                    let ir::Comprehension { clauses, body, .. } = self.ev.code().comprehensions[id];
                    let body = of.embedded(ConjunctTerm::Expr(body, env));
                    scope
                        .tasks
                        .push_back(ScopeTask::Comprehension(clauses, body));
                }
                _ => scope
                    .tasks
                    .push_back(ScopeTask::Decl(decl, of.clone(), env)),
            }
        }
        scope.narrow(if literal.may_be_scalar {
            kind
        } else {
            Kind::STRUCT
        });
        if has_members && scope.kind != Some(Kind::STRUCT) {
            scope.checks.push(Check::Struct);
        }
        if of.closes && !literal.open {
            let closed = self.closed(literal, env, of.is_embedded);
            scope.checks.push(Check::Closed(closed));
        }
    }

    fn run_task(&mut self, scope: &mut RuleScope) -> bool {
        if let Some(part) = scope.references.pop_front() {
            self.follow(scope, part);
            return true;
        }
        match scope.tasks.pop_front() {
            Some(ScopeTask::Conjunct(part)) => self.add_operation(scope, part),
            Some(ScopeTask::Comprehension(clauses, body)) => self.add_yields(scope, clauses, body),
            Some(ScopeTask::Decl(decl, of, env)) => self.add_computed_field(scope, decl, &of, env),
            None => return false,
        }
        true
    }

    fn follow(&mut self, scope: &mut RuleScope, mut part: RuleConjunct) {
        let target = match part.term {
            ConjunctTerm::Expr(id, env) => {
                part = part.closed_if(self.ev.code().goes_through_definition(id));
                let target = self.locate(id, env);
                match target.filter(|target| !self.stand_ins.contains_key(target)) {
                    Some(target) => target,
                    None => return self.add_lookup(scope, &part, id, env),
                }
            }
            ConjunctTerm::Copy(target) if !self.stand_ins.contains_key(&target) => target,
            _ => return self.add_synthetic(scope, &part),
        };
        let Some(part) = self.through(&part, target) else {
            return scope.checks.push(Check::Opaque);
        };
        for conjunct in self.ev.vertices[target].conjuncts.clone() {
            self.add(scope, part.with(conjunct.term));
        }
    }

    /// The conjunct with `target` added to its trail. `None` if that would be recursion, or the
    /// target is not allowed.
    pub(super) fn through(
        &mut self,
        part: &RuleConjunct,
        target: VertexId,
    ) -> Option<RuleConjunct> {
        self.followed.insert(target);
        let is_barred = part.trail.contains(&target) || self.ev.vertices[target].flags.disallowed;
        (!is_barred).then(|| RuleConjunct {
            trail: part.trail.iter().copied().chain([target]).collect(),
            ..part.clone()
        })
    }

    fn add_yields(
        &mut self,
        scope: &mut RuleScope,
        clauses: IdRange<ir::Clause>,
        body: RuleConjunct,
    ) {
        let ConjunctTerm::Expr(id, env) = body.term else {
            return;
        };
        // `for x in list {x}` is treated as `and(list)`, which can take a list that depends on the
        // document.
        let code = self.ev.code();
        if let &[ir::Clause::For(list)] = &code.clauses[clauses]
            && let Expr::Reference {
                up: 0,
                to: ir::Target::Value,
            } = code.expr(id)
            && self.container(list, env).is_none()
            && self.add_elements(scope, &body, list, env)
        {
            return;
        }
        let mut unrolled = Vec::new();
        self.unroll(clauses, env, &mut unrolled);
        for step in unrolled {
            match step {
                Unrolled::Body(env) => self.add(scope, body.with(ConjunctTerm::Expr(id, env))),
                Unrolled::When(clause, left, env) => {
                    let mut place = scope.place.clone();
                    place.is_repeated |= matches!(clause, Clause::For { .. });
                    let (vertex, body) = (
                        self.new_empty_struct(),
                        body.with(ConjunctTerm::Expr(id, env)),
                    );
                    let checks =
                        self.scope(vertex, &place, |it, inner| it.add_yields(inner, left, body));
                    scope.checks.push(Check::When(clause, checks));
                }
            }
        }
    }
}
