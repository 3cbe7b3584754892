//! Walks a reduced rule once, and notes what it reads of the document and what it says of it.

mod conditions;
mod terms;
mod trace;
mod types;

use std::sync::Arc;

use pravo_cue::encoding::json::Selection;
use pravo_cue::residual::{Check, Clause, Constraint, Field, Residual, Term};
use pravo_cue::syntax::ast::BinaryOp;
use pravo_cue::syntax::descend;
use pravo_cue::{Data, Kind, Presence, Span};

use super::list::List;
use super::reads::{Place, Reads, Step, Use};
use super::shape::PLAN;
pub use conditions::Known;
use trace::{Given, Trace};
pub use types::Types;

#[derive(Default)]
pub struct Survey {
    pub reads: Reads,
    pub claims: Vec<Claim>,
    /// Whether some document could fail the rule. In doubt, true.
    pub constrains: bool,
    pub has_guards: bool,
}

/// Something that the rule takes to be possible at a place.
pub struct Claim {
    pub place: Place,
    pub about: About,
    pub span: Span,
    /// Those that guards leave its entry. The innermost guard on the type sets this.
    pub types: Option<Option<Types>>,
    /// What else they tell of its entry.
    pub known: Known,
    /// False if the value may be another than the document's, or need not be there.
    pub is_sure: bool,
    /// The value is at one of several places, each of which has such a claim.
    pub is_alternative: bool,
    /// It is part of a `let` or a field, which may also be used under other guards.
    is_shared: bool,
}

#[derive(Clone)]
pub enum About {
    /// The rule has a field for it.
    Declared,
    Read,
    /// It need not be there: a helper that may serve many types tests for it, or a copy gains it.
    Probed,
    /// It is declared optional, and read with no test.
    Untested,
    /// It is compared with each of these.
    Compared(Vec<Data>),
    /// It must be, or must not be, this.
    Required(Data),
    /// It meets these in a table, which may also hold other words, such as `default`.
    Tabled(Vec<Data>),
    /// It has the type of one of these: it is ordered against them, or they are what a table gives for its type.
    Typed(Vec<Data>),
    /// With `=~`, or the name of a function such as `HasPrefix`.
    Searched(&'static str, Arc<str>),
}

struct Surveyor<'a> {
    rule: &'a Residual,
    survey: Survey,
    variables: Vec<Trace>,
    shared: Vec<Option<Trace>>,
    loops: usize,
    /// The optional fields around the walk that no guard or test stands before.
    untested: Vec<Place>,
    /// How many disjunctions, copies, helpers and tests for existence the walk is in.
    in_arms: usize,
    in_copies: usize,
    in_helpers: usize,
    in_tests: usize,
}

impl Claim {
    pub fn types(&self) -> Option<&Types> {
        self.types.as_ref()?.as_ref()
    }

    /// Those, or else the Kubernetes kinds that guards leave.
    pub fn types_or_kinds(&self) -> Option<&Types> {
        let kinds = self.known.kinds.as_ref();
        self.types().or(kinds).filter(|all| !all.is_empty())
    }

    /// The strings that it holds an entry's `type` against.
    pub fn type_names(&self) -> impl Iterator<Item = &str> {
        let values = match (&self.about, self.place.in_entry()) {
            (About::Compared(all) | About::Tabled(all), Some((_, "type", []))) => &all[..],
            (About::Required(one), Some((_, "type", []))) => std::slice::from_ref(one),
            _ => &[],
        };
        values.iter().filter_map(Data::as_str)
    }
}

impl Survey {
    pub fn of(rule: &Residual) -> Survey {
        let mut surveyor = Surveyor {
            rule,
            survey: Survey::default(),
            variables: vec![Trace::default(); rule.slots],
            shared: vec![None; rule.shared.len()],
            loops: 0,
            untested: Vec::new(),
            in_arms: 0,
            in_copies: 0,
            in_helpers: 0,
            in_tests: 0,
        };
        surveyor.constraint(&rule.document, Trace::of(Place::default()));
        let mut survey = surveyor.survey;
        survey.constrains |= rule.has_dead_code;
        // A part that is opaque, or was folded into a constant, may name a list too.
        for list in rule.named_lists.iter().filter_map(|name| List::named(name)) {
            let usage = match list {
                List::Changes => &mut survey.reads.changes,
                List::Resources => &mut survey.reads.resources,
            };
            if *usage == Use::Templates {
                *usage = Use::Whole;
            }
        }
        survey
    }
}

impl Surveyor<'_> {
    fn constraint(&mut self, constraint: &Constraint, subject: Trace) {
        self.read(&subject, Selection::default());
        self.variables[constraint.subject] = subject.clone();
        self.checks(&constraint.checks, &subject);
    }

    fn checks(&mut self, checks: &[Check], subject: &Trace) {
        let outer = self.untested.len();
        let first = self.survey.claims.len();
        descend(|| checks.iter().for_each(|check| self.check(check, subject)));
        self.untested.truncate(outer);
        // In an arm such as `{type: "Pod", after: …}`, a field does the work of a guard.
        for (key, values) in checks.iter().filter_map(enumerated_field) {
            let mut guard = Trace::other();
            guard.restrict(&subject.member(&Step::Key(key)), &values, false);
            self.assume(&guard, first);
        }
    }

    fn check(&mut self, check: &Check, subject: &Trace) {
        let is_template = match check {
            Check::Kind(_) | Check::Struct | Check::When(..) | Check::Helper(..) => true,
            Check::Field(field) => field.key.constant().is_some(),
            Check::List { elements, rest } => elements.is_empty() && rest.is_some(),
            // What the document must not have is not there.
            Check::Closed(_) => true,
            Check::Any(_) | Check::Error(_) => subject.is_document(),
            _ => false,
        };
        if !is_template {
            self.survey.constrains = true;
            (subject.places()).for_each(|place| self.survey.reads.raise(place, Use::Whole));
        }
        match check {
            Check::Kind(kind) => {
                let is_open = subject.place().is_none_or(|place| PLAN.is_open_at(place));
                self.survey.constrains |=
                    is_open && *kind != Kind::ANY && !kind.within(Kind::COMPOSITE);
            }
            Check::Struct => {}
            Check::Equals(value) => self.bound(subject, BinaryOp::Equal, value),
            Check::Bound(op, limit) => self.bound(subject, *op, limit),
            Check::Validator(builtin, rest) => {
                let rest = rest.iter().map(|argument| self.term(argument));
                let arguments = Vec::from_iter([subject.clone()].into_iter().chain(rest));
                self.call(*builtin, &arguments);
            }
            Check::Field(field) => self.field(field, subject),
            Check::Pattern { filter, value } => {
                self.constraint(filter, Trace::other());
                let member = self.any_member(subject);
                self.constraint(value, member);
            }
            Check::Closed(closed) => {
                self.survey.constrains = true;
                self.any_member(subject);
                (closed.filters.iter()).for_each(|filter| self.constraint(filter, Trace::other()));
            }
            Check::List { elements, rest } => {
                self.any_member(subject);
                for element in elements.iter().chain(rest) {
                    let member = self.any_member(subject);
                    self.constraint(element, member);
                }
            }
            Check::When(clause, checks) => {
                self.survey.has_guards |= matches!(clause, Clause::If(_));
                self.when(clause, |it| it.checks(checks, subject));
            }
            Check::Any(arms) | Check::Matches(arms) => {
                self.survey.constrains = true;
                self.in_arms += 1;
                self.guarded(|it| arms.iter().for_each(|arm| it.checks(arm, subject)));
                self.in_arms -= 1;
            }
            Check::Helper(_, value) => drop(self.term(value)),
            Check::Error(message) => {
                self.survey.constrains = true;
                message.iter().for_each(|message| drop(self.term(message)));
            }
            Check::Opaque => self.survey.reads.selection = Selection::All,
        }
    }

    fn field(&mut self, field: &Field, of: &Trace) {
        let key = self.term(&field.key);
        let member = self.member(of, &key);
        let usage = if self.in_arms > 0 {
            Use::Whole
        } else {
            Use::Templates
        };
        (member.places()).for_each(|place| self.survey.reads.raise(place, usage));
        let about = if self.in_copies > 0 {
            About::Probed
        } else {
            About::Declared
        };
        self.claim(&member, about, field.key.span);
        match (member.place(), field.presence) {
            (Some(place), Presence::Optional) => self.untested.push(place.clone()),
            (None, Presence::Optional) => {}
            (Some(place), _) if place.list().is_some() => {}
            (Some(place), _) if matches!(place.in_entry(), Some((_, "before" | "after", []))) => {}
            (place, _) => self.survey.constrains |= place.is_none_or(|it| PLAN.may_lack(it)),
        }
        self.constraint(&field.value, member);
    }

    fn bound(&mut self, subject: &Trace, op: BinaryOp, limit: &Term) {
        let limit = self.term(limit);
        match (op, limit.constant()) {
            (BinaryOp::Equal | BinaryOp::NotEqual, Some(atom)) if is_atom(atom) => {
                self.claim(subject, About::Required(atom.clone()), limit.span);
            }
            _ => drop(self.compare(subject, op, &limit)),
        }
    }

    /// Walks what a clause lets through. Gives its guard, or the source of its loop.
    fn when(&mut self, clause: &Clause, body: impl FnOnce(&mut Self)) -> Trace {
        let (Clause::If(term) | Clause::For { source: term, .. }) = clause;
        let trace = self.term(term);
        if let Clause::For { key, value, .. } = clause {
            self.variables[*key] = trace.key();
            self.variables[*value] = self.any_member(&trace);
        }
        let first = self.survey.claims.len();
        self.guarded(body);
        if let Clause::If(_) = clause {
            self.assume(&trace, first);
        }
        trace
    }

    fn guarded<T>(&mut self, body: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::take(&mut self.untested);
        let result = descend(|| body(self));
        self.untested = outer;
        result
    }

    /// Tells the claims from number `first` on that they are made where `guard` is true.
    fn assume(&mut self, guard: &Trace, first: usize) {
        for (entry, types) in &guard.tests.0 {
            for claim in self.claims_about(entry, first) {
                claim.types.get_or_insert_with(|| types.clone());
            }
        }
        for (entry, known) in &guard.conditions.if_true {
            for claim in self.claims_about(entry, first) {
                let own = claim.known.actions;
                claim.known.and(known);
                if claim.is_shared {
                    claim.known.actions = own;
                }
            }
        }
    }

    fn claims_about(&mut self, entry: &Place, first: usize) -> impl Iterator<Item = &mut Claim> {
        let claims = self.survey.claims[first..].iter_mut();
        claims.filter(|claim| claim.place.0.starts_with(&entry.0))
    }

    fn claim(&mut self, subject: &Trace, about: About, span: Span) {
        if matches!(&about, About::Compared(all) | About::Tabled(all) if all.is_empty()) {
            return;
        }
        let is_alternative = subject.place().is_none() && subject.cases.is_empty();
        let mut targets = subject.targets();
        let count = targets.len();
        // Nothing can be said of what a search through all of an object's members finds.
        let can_be_checked = |steps: &[Step]| {
            let is_search = |pair: &[Step]| matches!(pair, [Step::Any(_), Step::Any(_)]);
            !matches!(steps, [Step::Any(_), ..]) && !steps.windows(2).any(is_search)
        };
        targets.retain(|(at, _)| !is_alternative || at.in_values().is_some_and(can_be_checked));
        let is_sure = subject.is_of_document() && targets.len() == count;
        for (place, given) in targets {
            let claim = self.claim_at(place, &given, about.clone(), span);
            claim.is_sure &= is_sure;
            claim.is_alternative = is_alternative;
        }
    }

    fn claim_at(&mut self, place: Place, given: &Given, about: About, span: Span) -> &mut Claim {
        let own = given
            .as_ref()
            .filter(|(entry, _)| place.0.starts_with(&entry.0));
        self.survey.claims.push_mut(Claim {
            types: own.map(|(_, types)| Some(types.clone())),
            known: Known::default(),
            is_sure: !matches!(about, About::Probed),
            is_alternative: false,
            is_shared: false,
            place,
            about,
            span,
        })
    }

    fn member(&mut self, of: &Trace, key: &Trace) -> Trace {
        if let Some(Data::String(name)) = key.constant() {
            return of.member(&Step::Key(name.clone()));
        }
        let mut member = of.rows(key).unwrap_or_else(|| self.any_member(of));
        for (place, (names, given)) in of.place().into_iter().cycle().zip(key.by_type()) {
            let keys = names.iter().filter_map(Data::as_str);
            (member.cases).extend(keys.map(|it| (place.then(Step::Key(it.into())), given.clone())));
        }
        member
    }

    fn any_member(&mut self, of: &Trace) -> Trace {
        self.loops += 1;
        let member = of.member(&Step::Any(self.loops));
        self.read(&member, Selection::default());
        member
    }

    fn read(&mut self, value: &Trace, wanted: Selection) {
        (value.places()).for_each(|place| self.survey.reads.add(place, wanted.clone()));
    }
}

fn is_atom(data: &Data) -> bool {
    !data.kind().within(Kind::COMPOSITE)
}

/// A field that must be one of some constants: its key, and those.
fn enumerated_field(check: &Check) -> Option<(Arc<str>, Vec<Data>)> {
    let constant = |checks: &[Check]| {
        checks.iter().find_map(|check| match check {
            Check::Equals(value) => value.constant().cloned(),
            _ => None,
        })
    };
    let Check::Field(Field { key, value, .. }) = check else {
        return None;
    };
    let choices = || {
        value.checks.iter().find_map(|check| match check {
            Check::Any(arms) => arms.iter().map(|arm| constant(arm)).collect(),
            _ => None,
        })
    };
    let values = constant(&value.checks).map(|one| vec![one]);
    Some((key.constant()?.as_str()?.into(), values.or_else(choices)?))
}
