//! Reduces the conjuncts of a scope that are no struct literals.

use super::Reducer;
use super::scope::{Part, Scope, Task};
use super::terms::at;
use crate::eval::audit::Demand;
use crate::eval::vertex::{Conjunct, EnvId, Outcome, Term, VertexId};
use crate::ir::{Builtin, Decl, Expr, ExprId, Label, Native, Run, StructLiteral};
use crate::residual::{Absent, Check, Clause, Closed, Constraint, Field, Form};
use crate::{Data, Kind, Presence, Span};

impl Reducer<'_> {
    pub(super) fn add_operation(&mut self, scope: &mut Scope, part: Part) {
        let Term::Expr(id, env) = part.term else {
            return;
        };
        let check = match self.ev.code().expr(id) {
            Expr::Bottom => Check::Error(None),
            Expr::Bound(op, limit) => Check::Bound(op, self.term(limit, env)),
            Expr::List { elements, rest } => self.list(scope, &part, (id, env), elements, rest),
            Expr::Disjunction(arms) => {
                let arms = self.ev.code().arms[arms].iter();
                let arms = arms.map(|arm| part.with(Term::Expr(arm.value, env)));
                Check::Any(self.each_alone(scope, arms.collect()))
            }
            Expr::Builtin(builtin) => match self.ev.code().builtins[builtin] {
                builtin if builtin.validates_with(0) => Check::Validator(builtin, Vec::new()),
                _ => Check::Opaque,
            },
            Expr::Call(callee, arguments) => {
                let arguments = self.ev.code().operands[arguments].to_vec();
                match self.computed(|ev| ev.callee(callee, env)) {
                    Some(builtin) => return self.add_call(scope, &part, builtin, &arguments),
                    None => Check::Opaque,
                }
            }
            _ => Check::Equals(self.term(id, env)),
        };
        scope.checks.push(check);
    }

    fn each_alone(&mut self, scope: &Scope, parts: Vec<Part>) -> Vec<Vec<Check>> {
        let alone = |part| self.checks(scope.place, vec![part]);
        parts.into_iter().map(alone).collect()
    }

    fn add_call(&mut self, scope: &mut Scope, call: &Part, builtin: Builtin, arguments: &[ExprId]) {
        let Term::Expr(id, env) = call.term else {
            return;
        };
        let written = |&argument: &ExprId| call.with(Term::Expr(argument, env));
        let check = match (builtin.native(), arguments) {
            (Some(Native::Error), &[message]) => Check::Error(Some(self.term(message, env))),
            (Some(Native::Close), [argument]) => {
                let mut closed = written(argument);
                closed.closes = true;
                scope.narrow(Kind::STRUCT);
                return self.add(scope, closed);
            }
            (Some(Native::And), &[list]) => return self.add_all(scope, call, list, env),
            (Some(Native::Or), &[list]) => match self.elements(call, list, env) {
                Some(arms) if !arms.is_empty() => Check::Any(self.each_alone(scope, arms)),
                _ => Check::Equals(self.term(id, env)),
            },
            (Some(Native::MatchN), &[_, list]) => match self.elements(call, list, env) {
                Some(schemas) => Check::Matches(self.each_alone(scope, schemas)),
                None => Check::Opaque,
            },
            (Some(Native::MatchIf), [_, _, _]) => {
                Check::Matches(self.each_alone(scope, arguments.iter().map(written).collect()))
            }
            (Some(Native::ListMatchN), [_, schema]) => {
                let rest = Some(self.member(scope.place, None, vec![written(schema)]));
                let elements = Vec::new();
                Check::Matches(vec![vec![Check::List { elements, rest }]])
            }
            _ if builtin.validates_with(arguments.len()) => {
                let terms = arguments.iter().map(|&argument| self.term(argument, env));
                Check::Validator(builtin, terms.collect())
            }
            _ => Check::Equals(self.term(id, env)),
        };
        scope.checks.push(check);
    }

    /// The members of a list that is an argument, as conjuncts.
    fn elements(&mut self, call: &Part, list: ExprId, env: EnvId) -> Option<Vec<Part>> {
        let closes = self.ev.code().passes_definition(list);
        let list = self.container(list, env)?;
        let members = self.ev.members(list).into_iter();
        let copies = members.map(|(_, element)| call.with(Term::Copy(element)).closed_if(closes));
        (self.ev.possible_kinds(list) == Kind::LIST).then(|| copies.collect())
    }

    fn add_all(&mut self, scope: &mut Scope, call: &Part, list: ExprId, env: EnvId) {
        if let Some(parts) = self.elements(call, list, env) {
            self.has_dead_code |= parts.is_empty();
            return parts.into_iter().for_each(|part| self.add(scope, part));
        }
        if !self.add_elements(scope, call, list, env) {
            scope.checks.push(Check::Opaque);
        }
    }

    /// `and([if g {A}, B])` is `if g {A}` beside `B`. False unless the list is one such literal.
    pub(super) fn add_elements(
        &mut self,
        to: &mut Scope,
        of: &Part,
        list: ExprId,
        env: EnvId,
    ) -> bool {
        let closes = self.ev.code().passes_definition(list);
        let vertex = self.locate(list, env);
        let conjuncts = vertex.map_or(&[][..], |vertex| &self.ev.vertices[vertex].conjuncts);
        let &[
            Conjunct {
                term: Term::Expr(id, env),
                ..
            },
        ] = conjuncts
        else {
            return false;
        };
        let Expr::List { elements, .. } = self.ev.code().expr(id) else {
            return false;
        };
        let Some(of) = vertex.and_then(|vertex| self.through(of, vertex)) else {
            return false;
        };
        let part = |value| of.with(Term::Expr(value, env)).closed_if(closes);
        for element in elements {
            match self.ev.code().decls[element] {
                Decl::Comprehension(id) => {
                    let it = self.ev.code().comprehensions[id];
                    (to.tasks).push_back(Task::Comprehension(it.clauses, part(it.body)));
                }
                Decl::Embedding(value) => self.add(to, part(value)),
                _ => {}
            }
        }
        true
    }

    fn list(
        &mut self,
        scope: &Scope,
        of: &Part,
        (id, env): (ExprId, EnvId),
        elements: Run<Decl>,
        rest: Option<ExprId>,
    ) -> Check {
        let written = self.ev.code().decls[elements]
            .iter()
            .map(|decl| match decl {
                Decl::Embedding(value) => Some(Term::Expr(*value, env)),
                _ => None,
            });
        let elements = written.collect::<Option<Vec<_>>>().or_else(|| {
            let list = self.container(id, env)?;
            let members = self.ev.members(list).into_iter();
            Some(members.map(|(_, element)| Term::Copy(element)).collect())
        });
        match elements {
            Some(elements) => self.list_of(scope, of, elements, rest.map(|it| Term::Expr(it, env))),
            None => Check::Equals(self.term(id, env)),
        }
    }

    fn list_of(&mut self, scope: &Scope, of: &Part, all: Vec<Term>, rest: Option<Term>) -> Check {
        let mut member = |term| self.member(scope.place, None, vec![of.below(term)]);
        Check::List {
            elements: all.into_iter().map(&mut member).collect(),
            rest: rest.map(member),
        }
    }

    /// A conjunct that the evaluator made, and that has no text.
    pub(super) fn add_made(&mut self, scope: &mut Scope, part: &Part) {
        let check = match part.term {
            Term::Elements(elements) => {
                let copies = self.ev.elements[elements].iter().map(|&it| Term::Copy(it));
                self.list_of(scope, part, copies.collect(), None)
            }
            Term::Copy(stand_in) => Check::Equals(self.term_of(stand_in, Span::default())),
            Term::Data(id) if !matches!(self.ev.data[id], Data::Unknown(_)) => Check::Equals(at(
                Span::default(),
                Form::Constant(self.ev.data[id].clone()),
            )),
            _ => Check::Opaque,
        };
        scope.checks.push(check);
    }

    /// A reference whose target the document decides. Each member of a table is then a case.
    pub(super) fn add_lookup(&mut self, scope: &mut Scope, of: &Part, id: ExprId, env: EnvId) {
        let table = match self.ev.code().expr(id) {
            Expr::Index(base, key) => self.container(base, env).map(|table| (table, key)),
            _ => None,
        };
        let is_constant = |it: &mut Self, table| it.is_sound(table, Demand::Concrete);
        let Some((table, key)) = table.filter(|&(table, _)| {
            self.ev.possible_kinds(table) == Kind::STRUCT
                && !(self.has_only_atoms(table) && is_constant(self, table))
        }) else {
            return scope.checks.push(Check::Equals(self.term(id, env)));
        };
        let members = self.ev.members(table);
        let labels = Vec::from_iter(members.iter().map(|&(label, _)| label));
        for (label, member) in members {
            let checks = self.checks(scope.place, vec![of.with(Term::Copy(member))]);
            let guard = self.is_among(&[label], key, env);
            scope.checks.push(Check::When(Clause::If(guard), checks));
        }
        let is_listed = self.is_among(&labels, key, env);
        let is_missing = at(is_listed.span, Form::Not(is_listed.into()));
        (scope.checks).push(Check::When(
            Clause::If(is_missing),
            vec![Check::Error(None)],
        ));
    }

    /// `table[key] != _|_` for a table of templates, which are no values but do exist.
    pub(super) fn has_case(&mut self, lookup: ExprId, env: EnvId) -> Option<crate::residual::Term> {
        let Expr::Index(table, key) = self.ev.code().expr(lookup) else {
            return None;
        };
        let table = self.container(table, env)?;
        let members = self.ev.members(table);
        let exists = |&(_, member): &(_, VertexId)| {
            self.is_sound(member, Demand::Complete)
                && matches!(self.ev.vertices[member].outcome, Outcome::Struct)
        };
        let labels = Vec::from_iter(members.iter().map(|&(label, _)| label));
        let is_table = members.iter().all(exists) && self.ev.possible_kinds(table) == Kind::STRUCT;
        is_table.then(|| self.is_among(&labels, key, env))
    }

    /// A default is no atom here, since a constraint keeps its other arms.
    fn has_only_atoms(&self, table: VertexId) -> bool {
        let members = self.ev.members(table).into_iter();
        let mut conjuncts = members.flat_map(|(_, member)| &self.ev.vertices[member].conjuncts);
        conjuncts.all(|conjunct| self.ev.literal(conjunct).is_some())
    }

    fn is_among(&mut self, labels: &[Label], key: ExprId, env: EnvId) -> crate::residual::Term {
        let names = (labels.iter()).filter_map(|&label| self.ev.program.labels.name(label));
        let table = Form::Constant(names.map(|name| (name.clone(), true.into())).collect());
        let key = self.term(key, env);
        let (span, base, key) = (key.span, at(key.span, table).into(), key.into());
        let default = None;
        at(
            span,
            Form::Exists(at(span, Form::Select { base, key, default }).into()),
        )
    }

    /// A field with a computed label, or a pattern.
    pub(super) fn add_computed_field(&mut self, to: &mut Scope, decl: Decl, of: &Part, env: EnvId) {
        let check = match decl {
            Decl::DynamicField(label, field) => {
                let (key, value) = (
                    self.term(label, env),
                    of.below(Term::Expr(field.value, env)),
                );
                if let Some(Data::String(name)) = key.constant() {
                    let label = self.ev.program.labels.regular(name);
                    return self.add_field(to, label, field, value);
                }
                Check::Field(Field {
                    key,
                    presence: field.presence,
                    value: self.member(to.place, None, vec![value]),
                    when_absent: match field.presence {
                        Presence::Optional => Absent::Allowed,
                        _ => Absent::Unsure,
                    },
                })
            }
            Decl::Pattern {
                filter,
                value,
                binds,
                ..
            } => {
                // A filter is tried on the rule's own keys too, where a fault of its own would show.
                let vertex = self.locate(filter, env);
                let is_sound = vertex.is_some_and(|it| self.is_sound(it, Demand::Complete));
                to.checks.extend((!is_sound).then_some(Check::Opaque));
                let filter = self.filter(filter, env);
                let place = self.place_in(to.place, None, Some(filter.subject));
                let env = match binds {
                    true => self.ev.bind(env, place.stand_in, Label::NONE),
                    false => env,
                };
                let value = self.constraint(&place, vec![of.below(Term::Expr(value, env))]);
                Check::Pattern { filter, value }
            }
            _ => return,
        };
        to.checks.push(check);
    }

    fn filter(&mut self, id: ExprId, env: EnvId) -> Constraint {
        let place = self.place(None, None);
        self.constraint(&place, vec![Part::new(Term::Expr(id, env), false)])
    }

    pub(super) fn closed(&mut self, literal: StructLiteral, env: EnvId, embedded: bool) -> Closed {
        let (mut keys, mut filters) = (Vec::new(), Vec::new());
        for decl in literal.decls {
            match self.ev.code().decls[decl] {
                Decl::Field(label, _) if label.is_regular() => {
                    keys.extend(self.ev.program.labels.name(label).cloned());
                }
                Decl::Pattern { filter, .. } => filters.push(self.filter(filter, env)),
                _ => {}
            }
        }
        Closed {
            keys,
            filters,
            is_embedded: embedded,
        }
    }
}
