//! Reduces the conjuncts of a scope other than struct literals: bounds, calls, lists, disjunctions,
//! lookups and computed fields.

use super::Reducer;
use super::scope::{RuleConjunct, RuleScope, ScopeTask};
use super::terms::term_at;
use crate::eval::audit::Strictness;
use crate::eval::env::EnvId;
use crate::eval::vertex::{Conjunct, ConjunctTerm, VertexId, VertexOutcome};
use crate::ir::{Builtin, Decl, Expr, ExprId, IdRange, Label, Native, StructLiteral};
use crate::residual::{Check, Clause, ClosedKeys, Constraint, FieldCheck, TermKind, WhenAbsent};
use crate::{Data, Kind, Presence, Span};

impl Reducer<'_> {
    pub(super) fn add_operation(&mut self, scope: &mut RuleScope, part: RuleConjunct) {
        let ConjunctTerm::Expr(id, env) = part.term else {
            return;
        };
        let check = match self.ev.code().expr(id) {
            Expr::Bottom => Check::Error(None),
            Expr::Bound(op, limit) => Check::Bound(op, self.term(limit, env)),
            Expr::List { elements, rest } => self.list(scope, &part, (id, env), elements, rest),
            Expr::Disjunction(arms) => {
                let arms = self.ev.code().arms[arms].iter();
                let arms = arms.map(|arm| part.with(ConjunctTerm::Expr(arm.value, env)));
                Check::Any(self.checks_of_each(scope, arms.collect()))
            }
            Expr::Builtin(builtin) => match self.ev.code().builtins[builtin] {
                builtin if builtin.validates_with(0) => Check::Validator(builtin, Vec::new()),
                _ => Check::Opaque,
            },
            Expr::Call(callee, arguments) => {
                let arguments = self.ev.code().operands[arguments].to_vec();
                match self.compute_constant(|ev| ev.callee(callee, env)) {
                    Some(builtin) => return self.add_call(scope, &part, builtin, &arguments),
                    None => Check::Opaque,
                }
            }
            _ => Check::Equals(self.term(id, env)),
        };
        scope.checks.push(check);
    }

    /// Reduces each conjunct in a scope of its own, as for the arms of a disjunction.
    fn checks_of_each(&mut self, scope: &RuleScope, parts: Vec<RuleConjunct>) -> Vec<Vec<Check>> {
        let alone = |part| self.checks(scope.place, vec![part]);
        parts.into_iter().map(alone).collect()
    }

    fn add_call(
        &mut self,
        scope: &mut RuleScope,
        call: &RuleConjunct,
        builtin: Builtin,
        arguments: &[ExprId],
    ) {
        let ConjunctTerm::Expr(id, env) = call.term else {
            return;
        };
        let written = |&argument: &ExprId| call.with(ConjunctTerm::Expr(argument, env));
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
                Some(arms) if !arms.is_empty() => Check::Any(self.checks_of_each(scope, arms)),
                _ => Check::Equals(self.term(id, env)),
            },
            (Some(Native::MatchN), &[_, list]) => match self.elements(call, list, env) {
                Some(schemas) => Check::Matches(self.checks_of_each(scope, schemas)),
                None => Check::Opaque,
            },
            (Some(Native::MatchIf), [_, _, _]) => {
                Check::Matches(self.checks_of_each(scope, arguments.iter().map(written).collect()))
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
    fn elements(
        &mut self,
        call: &RuleConjunct,
        list: ExprId,
        env: EnvId,
    ) -> Option<Vec<RuleConjunct>> {
        let closes = self.ev.code().goes_through_definition(list);
        let list = self.container(list, env)?;
        let members = self.ev.members(list).into_iter();
        let copies =
            members.map(|(_, element)| call.with(ConjunctTerm::Copy(element)).closed_if(closes));
        (self.ev.possible_kinds(list) == Kind::LIST).then(|| copies.collect())
    }

    fn add_all(&mut self, scope: &mut RuleScope, call: &RuleConjunct, list: ExprId, env: EnvId) {
        if let Some(parts) = self.elements(call, list, env) {
            self.has_dead_code |= parts.is_empty();
            return parts.into_iter().for_each(|part| self.add(scope, part));
        }
        if !self.add_elements(scope, call, list, env) {
            scope.checks.push(Check::Opaque);
        }
    }

    /// Adds the elements of a list literal as conjuncts: `and([if g {A}, B])` is `if g {A}` beside
    /// `B`. It gives false unless the list is exactly one literal.
    pub(super) fn add_elements(
        &mut self,
        to: &mut RuleScope,
        of: &RuleConjunct,
        list: ExprId,
        env: EnvId,
    ) -> bool {
        let closes = self.ev.code().goes_through_definition(list);
        let vertex = self.locate(list, env);
        let conjuncts = vertex.map_or(&[][..], |vertex| &self.ev.vertices[vertex].conjuncts);
        let &[
            Conjunct {
                term: ConjunctTerm::Expr(id, env),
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
        let part = |value| of.with(ConjunctTerm::Expr(value, env)).closed_if(closes);
        for element in elements {
            match self.ev.code().decls[element] {
                Decl::Comprehension(id) => {
                    let it = self.ev.code().comprehensions[id];
                    (to.tasks).push_back(ScopeTask::Comprehension(it.clauses, part(it.body)));
                }
                Decl::Embedding(value) => self.add(to, part(value)),
                _ => {}
            }
        }
        true
    }

    fn list(
        &mut self,
        scope: &RuleScope,
        of: &RuleConjunct,
        (id, env): (ExprId, EnvId),
        elements: IdRange<Decl>,
        rest: Option<ExprId>,
    ) -> Check {
        let written = self.ev.code().decls[elements]
            .iter()
            .map(|decl| match decl {
                Decl::Embedding(value) => Some(ConjunctTerm::Expr(*value, env)),
                _ => None,
            });
        let elements = written.collect::<Option<Vec<_>>>().or_else(|| {
            let list = self.container(id, env)?;
            let members = self.ev.members(list).into_iter();
            Some(
                members
                    .map(|(_, element)| ConjunctTerm::Copy(element))
                    .collect(),
            )
        });
        match elements {
            Some(elements) => self.list_of(
                scope,
                of,
                elements,
                rest.map(|it| ConjunctTerm::Expr(it, env)),
            ),
            None => Check::Equals(self.term(id, env)),
        }
    }

    fn list_of(
        &mut self,
        scope: &RuleScope,
        of: &RuleConjunct,
        all: Vec<ConjunctTerm>,
        rest: Option<ConjunctTerm>,
    ) -> Check {
        let mut member = |term| self.member(scope.place, None, vec![of.below(term)]);
        Check::List {
            elements: all.into_iter().map(&mut member).collect(),
            rest: rest.map(member),
        }
    }

    /// Adds a conjunct that the evaluator made, and that has no source text.
    pub(super) fn add_synthetic(&mut self, scope: &mut RuleScope, part: &RuleConjunct) {
        let check = match part.term {
            ConjunctTerm::Elements(elements) => {
                let copies = self.ev.elements[elements]
                    .iter()
                    .map(|&it| ConjunctTerm::Copy(it));
                self.list_of(scope, part, copies.collect(), None)
            }
            ConjunctTerm::Copy(stand_in) => Check::Equals(self.term_of(stand_in, Span::default())),
            ConjunctTerm::Data(id) if !matches!(self.ev.data[id], Data::Unknown(_)) => {
                Check::Equals(term_at(
                    Span::default(),
                    TermKind::Constant(self.ev.data[id].clone()),
                ))
            }
            _ => Check::Opaque,
        };
        scope.checks.push(check);
    }

    /// Adds a reference whose target depends on the document. A lookup in a table of constraints
    /// becomes one guarded check for each key, and an error for any other key.
    pub(super) fn add_lookup(
        &mut self,
        scope: &mut RuleScope,
        of: &RuleConjunct,
        id: ExprId,
        env: EnvId,
    ) {
        let table = match self.ev.code().expr(id) {
            Expr::Index(base, key) => self.container(base, env).map(|table| (table, key)),
            _ => None,
        };
        let is_constant = |it: &mut Self, table| it.passes_audit(table, Strictness::Concrete);
        let Some((table, key)) = table.filter(|&(table, _)| {
            self.ev.possible_kinds(table) == Kind::STRUCT
                && !(self.has_only_atoms(table) && is_constant(self, table))
        }) else {
            return scope.checks.push(Check::Equals(self.term(id, env)));
        };
        let members = self.ev.members(table);
        let labels = Vec::from_iter(members.iter().map(|&(label, _)| label));
        for (label, member) in members {
            let checks = self.checks(scope.place, vec![of.with(ConjunctTerm::Copy(member))]);
            let guard = self.is_among(&[label], key, env);
            scope.checks.push(Check::When(Clause::If(guard), checks));
        }
        let is_listed = self.is_among(&labels, key, env);
        let is_missing = term_at(is_listed.span, TermKind::Not(is_listed.into()));
        (scope.checks).push(Check::When(
            Clause::If(is_missing),
            vec![Check::Error(None)],
        ));
    }

    /// Reduces `table[key] != _|_` to a test of the key, if the table's members are all structs.
    /// Those may be templates, which are not concrete but do exist.
    pub(super) fn table_has_key(
        &mut self,
        lookup: ExprId,
        env: EnvId,
    ) -> Option<crate::residual::Term> {
        let Expr::Index(table, key) = self.ev.code().expr(lookup) else {
            return None;
        };
        let table = self.container(table, env)?;
        let members = self.ev.members(table);
        let exists = |&(_, member): &(_, VertexId)| {
            self.passes_audit(member, Strictness::Complete)
                && matches!(self.ev.vertices[member].outcome, VertexOutcome::Struct)
        };
        let labels = Vec::from_iter(members.iter().map(|&(label, _)| label));
        let is_table = members.iter().all(exists) && self.ev.possible_kinds(table) == Kind::STRUCT;
        is_table.then(|| self.is_among(&labels, key, env))
    }

    /// Whether all members of a table are literals. A disjunction with a default is not one, since
    /// as a constraint it also allows its other arms.
    fn has_only_atoms(&self, table: VertexId) -> bool {
        let members = self.ev.members(table).into_iter();
        let mut conjuncts = members.flat_map(|(_, member)| &self.ev.vertices[member].conjuncts);
        conjuncts.all(|conjunct| self.ev.literal(conjunct).is_some())
    }

    /// A term that is true if `key` is one of these labels.
    fn is_among(&mut self, labels: &[Label], key: ExprId, env: EnvId) -> crate::residual::Term {
        let names = (labels.iter()).filter_map(|&label| self.ev.program.labels.name(label));
        let table = TermKind::Constant(names.map(|name| (name.clone(), true.into())).collect());
        let key = self.term(key, env);
        let (span, base, key) = (key.span, term_at(key.span, table).into(), key.into());
        let default = None;
        term_at(
            span,
            TermKind::Exists(term_at(span, TermKind::Select { base, key, default }).into()),
        )
    }

    /// A field with a computed label, or a pattern.
    pub(super) fn add_computed_field(
        &mut self,
        to: &mut RuleScope,
        decl: Decl,
        of: &RuleConjunct,
        env: EnvId,
    ) {
        let check = match decl {
            Decl::DynamicField(label, field) => {
                let (key, value) = (
                    self.term(label, env),
                    of.below(ConjunctTerm::Expr(field.value, env)),
                );
                if let Some(Data::String(name)) = key.constant() {
                    let label = self.ev.program.labels.regular(name);
                    return self.add_field(to, label, field, value);
                }
                Check::Field(FieldCheck {
                    key,
                    presence: field.presence,
                    value: self.member(to.place, None, vec![value]),
                    when_absent: match field.presence {
                        Presence::Optional => WhenAbsent::Allowed,
                        _ => WhenAbsent::Unsure,
                    },
                })
            }
            Decl::Pattern {
                filter,
                value,
                binds,
                ..
            } => {
                // A filter is also tried on the keys that the rule declares, so a faulty filter can
                // fail the rule whatever the document has. One that may fail is therefore opaque.
                let vertex = self.locate(filter, env);
                let passes = vertex.is_some_and(|it| self.passes_audit(it, Strictness::Complete));
                to.checks.extend((!passes).then_some(Check::Opaque));
                let filter = self.filter(filter, env);
                let place = self.place_in(to.place, None, Some(filter.subject));
                let env = match binds {
                    true => self.ev.bind(env, place.stand_in, Label::NONE),
                    false => env,
                };
                let value = self.constraint(&place, vec![of.below(ConjunctTerm::Expr(value, env))]);
                Check::Pattern { filter, value }
            }
            _ => return,
        };
        to.checks.push(check);
    }

    fn filter(&mut self, id: ExprId, env: EnvId) -> Constraint {
        let place = self.place(None, None);
        self.constraint(
            &place,
            vec![RuleConjunct::new(ConjunctTerm::Expr(id, env), false)],
        )
    }

    /// The keys that a closed literal allows.
    pub(super) fn closed(
        &mut self,
        literal: StructLiteral,
        env: EnvId,
        embedded: bool,
    ) -> ClosedKeys {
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
        ClosedKeys {
            keys,
            filters,
            is_embedded: embedded,
        }
    }
}
