//! Gathers the conjuncts that apply to one value of the document together, or not at all.
//!
//! That is a *scope*. The body of a guard and the arm of a disjunction are scopes of their own, on
//! the same value. Its regular fields are stand-ins, and its hidden fields and definitions, the
//! *helpers*, are the evaluator's own vertices.

use std::collections::VecDeque;
use std::rc::Rc;

use indexmap::IndexMap;

use super::fields::Declared;
use super::{Reducer, Unrolled};
use crate::eval::vertex::{Env, EnvId, Term, VertexId};
use crate::ir::{self, Decl, Expr, Label, Run, StructLiteral};
use crate::residual::{Check, Clause, Constraint, Slot};
use crate::{Kind, Presence};

/// The keys that lead to a value of the document. `None` is any key or element.
pub type Path = Vec<Option<Label>>;

#[derive(Clone)]
pub struct Place {
    pub subject: Slot,
    pub stand_in: VertexId,
    /// There is none for a copy that the rule makes.
    pub path: Option<Path>,
    /// A loop over the document applies the scope to it many times.
    pub is_repeated: bool,
}

/// A conjunct, and how it got here.
#[derive(Clone)]
pub struct Part {
    pub term: Term,
    /// Whether its literals are closed: here, and further down.
    pub closes: bool,
    pub closes_below: bool,
    pub is_embedded: bool,
    /// The vertices that references led through. To meet one again is recursion.
    pub trail: Rc<[VertexId]>,
}

pub enum Task {
    Part(Part),
    /// The clauses that are left, and the body.
    Comprehension(Run<ir::Clause>, Part),
    Decl(Decl, Part, EnvId),
}

pub struct Scope<'p> {
    pub vertex: VertexId,
    pub place: &'p Place,
    pub checks: Vec<Check>,
    pub kind: Option<Kind>,
    pub fields: IndexMap<Label, Declared>,
    /// References come before other tasks, since they may bring what those read.
    references: VecDeque<Part>,
    pub tasks: VecDeque<Task>,
}

impl Part {
    pub fn new(term: Term, closes: bool) -> Part {
        Part {
            term,
            closes,
            closes_below: closes,
            is_embedded: false,
            trail: Rc::default(),
        }
    }

    pub fn with(&self, term: Term) -> Part {
        Part {
            term,
            ..self.clone()
        }
    }

    /// The value of one of its fields or elements.
    pub fn below(&self, term: Term) -> Part {
        Part {
            closes: self.closes_below,
            is_embedded: false,
            ..self.with(term)
        }
    }

    /// The literal around an embedding answers for the keys.
    pub fn embedded(&self, term: Term) -> Part {
        Part {
            closes: false,
            is_embedded: true,
            ..self.with(term)
        }
    }

    pub fn closed_if(mut self, closes: bool) -> Part {
        self.closes |= closes;
        self.closes_below |= closes;
        self
    }
}

impl Scope<'_> {
    pub fn narrow(&mut self, kind: Kind) {
        self.kind = Some(self.kind.unwrap_or(Kind::ANY) & kind);
    }
}

impl Reducer<'_> {
    /// What these parts ask of a member of a place.
    pub(super) fn member(
        &mut self,
        of: &Place,
        key: Option<Label>,
        parts: Vec<Part>,
    ) -> Constraint {
        let place = self.place_in(of, key, None);
        self.constraint(&place, parts)
    }

    pub(super) fn place_in(&mut self, of: &Place, key: Option<Label>, slot: Option<Slot>) -> Place {
        let path = of.path.as_ref().map(|path| [&path[..], &[key]].concat());
        Place {
            is_repeated: of.is_repeated,
            ..self.place(path, slot)
        }
    }

    pub(super) fn constraint(&mut self, place: &Place, parts: Vec<Part>) -> Constraint {
        let (subject, checks) = (place.subject, self.checks(place, parts));
        Constraint { subject, checks }
    }

    pub(super) fn checks(&mut self, place: &Place, parts: Vec<Part>) -> Vec<Check> {
        let vertex = self.frame();
        self.checks_in(vertex, place, parts)
    }

    pub(super) fn checks_in(
        &mut self,
        of: VertexId,
        place: &Place,
        parts: Vec<Part>,
    ) -> Vec<Check> {
        self.scope(of, place, |it, scope| {
            parts.into_iter().for_each(|part| it.add(scope, part));
        })
    }

    fn scope(
        &mut self,
        vertex: VertexId,
        place: &Place,
        begin: impl FnOnce(&mut Self, &mut Scope),
    ) -> Vec<Check> {
        let mut scope = Scope {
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

    /// Takes in the literals of a part, and leaves what may need evaluating for later.
    pub(super) fn add(&mut self, scope: &mut Scope, part: Part) {
        let added = self.nested(|it| {
            let Term::Expr(id, env) = part.term else {
                return scope.references.push_back(part);
            };
            match it.ev.code().expr(id) {
                Expr::Type(Kind::ANY) => {}
                Expr::Type(kind) => scope.narrow(kind),
                Expr::Struct(literal) => it.add_literal(scope, &part, literal, env),
                Expr::Conjunction(operands) => {
                    for operand in operands {
                        let operand = it.ev.code().operands[operand];
                        it.add(scope, part.with(Term::Expr(operand, env)));
                    }
                }
                Expr::Aliased(inner) => {
                    let env = it.ev.bind(env, scope.place.stand_in, Label::NONE);
                    it.add(scope, part.with(Term::Expr(inner, env)));
                }
                expr if expr.is_reference() => scope.references.push_back(part),
                _ => scope.tasks.push_back(Task::Part(part)),
            }
        });
        scope
            .checks
            .extend(added.is_none().then_some(Check::Opaque));
    }

    fn add_literal(&mut self, scope: &mut Scope, of: &Part, literal: StructLiteral, outer: EnvId) {
        let env = self.ev.envs.push(Env::of_literal(outer, scope.vertex));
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
                    self.add_field(scope, label, field, of.below(Term::Expr(field.value, env)));
                }
                Decl::Embedding(value) => self.add(scope, of.embedded(Term::Expr(value, env))),
                Decl::Comprehension(id) => {
                    let ir::Comprehension { clauses, body, .. } = self.ev.code().comprehensions[id];
                    let body = of.embedded(Term::Expr(body, env));
                    scope.tasks.push_back(Task::Comprehension(clauses, body));
                }
                _ => scope.tasks.push_back(Task::Decl(decl, of.clone(), env)),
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

    fn run_task(&mut self, scope: &mut Scope) -> bool {
        if let Some(part) = scope.references.pop_front() {
            self.follow(scope, part);
            return true;
        }
        match scope.tasks.pop_front() {
            Some(Task::Part(part)) => self.add_operation(scope, part),
            Some(Task::Comprehension(clauses, body)) => self.add_yields(scope, clauses, body),
            Some(Task::Decl(decl, of, env)) => self.add_computed_field(scope, decl, &of, env),
            None => return false,
        }
        true
    }

    fn follow(&mut self, scope: &mut Scope, mut part: Part) {
        let target = match part.term {
            Term::Expr(id, env) => {
                part = part.closed_if(self.ev.code().passes_definition(id));
                let target = self.locate(id, env);
                match target.filter(|target| !self.stand_ins.contains_key(target)) {
                    Some(target) => target,
                    None => return self.add_lookup(scope, &part, id, env),
                }
            }
            Term::Copy(target) if !self.stand_ins.contains_key(&target) => target,
            _ => return self.add_made(scope, &part),
        };
        let Some(part) = self.through(&part, target) else {
            return scope.checks.push(Check::Opaque);
        };
        for conjunct in self.ev.vertices[target].conjuncts.clone() {
            self.add(scope, part.with(conjunct.term));
        }
    }

    /// The part as it goes on in the conjuncts of a vertex, unless that would be recursion.
    pub(super) fn through(&mut self, part: &Part, target: VertexId) -> Option<Part> {
        self.followed.insert(target);
        let is_barred = part.trail.contains(&target) || self.ev.vertices[target].traits.disallowed;
        (!is_barred).then(|| Part {
            trail: part.trail.iter().copied().chain([target]).collect(),
            ..part.clone()
        })
    }

    fn add_yields(&mut self, scope: &mut Scope, clauses: Run<ir::Clause>, body: Part) {
        let Term::Expr(id, env) = body.term else {
            return;
        };
        // `for x in list {x}` is `and(list)`, which can take a list that the document has a say in.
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
                Unrolled::Body(env) => self.add(scope, body.with(Term::Expr(id, env))),
                Unrolled::When(clause, left, env) => {
                    let mut place = scope.place.clone();
                    place.is_repeated |= matches!(clause, Clause::For { .. });
                    let (vertex, body) = (self.frame(), body.with(Term::Expr(id, env)));
                    let checks =
                        self.scope(vertex, &place, |it, inner| it.add_yields(inner, left, body));
                    scope.checks.push(Check::When(clause, checks));
                }
            }
        }
    }
}
