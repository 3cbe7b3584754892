//! Static analysis of a reduced rule: one walk that records what it reads and what it claims.
//!
//! A *claim* is something that the rule takes to be possible, such as that `action` can be
//! `"create"` or that `after` has the key `acl`. Each carries what the enclosing guards tell about
//! its entry, so that `names` can check it against the right schemas.

mod conditions;
mod flow;
mod terms;
mod types;

use std::sync::Arc;

use pravo_cue::encoding::json::Selection;
use pravo_cue::residual::{Check, Clause, Constraint, FieldCheck, Residual, Term};
use pravo_cue::syntax::ast::BinaryOp;
use pravo_cue::syntax::descend;
use pravo_cue::{Data, Kind, Presence, Span};

use super::list::EntryList;
use super::reads::{DocumentPath, ListUse, PathStep, RuleReads};
use super::shape::PLAN;
pub use conditions::EntryFacts;
use flow::{TypeGuard, ValueFlow};
pub use types::TypeNames;

/// The results of analysing one rule.
#[derive(Default)]
pub struct RuleAnalysis {
    pub reads: RuleReads,
    pub claims: Vec<Claim>,
    /// Whether some document could fail the rule. In doubt, true.
    pub constrains: bool,
    pub has_guards: bool,
}

/// Something that the rule takes to be possible at a path of the document.
pub struct Claim {
    pub path: DocumentPath,
    pub kind: ClaimKind,
    pub span: Span,
    /// The types that the innermost guard on `type` allows for the entry. It is `None` with no such
    /// guard, and `Some(None)` if that guard's types cannot be listed.
    pub types: Option<Option<TypeNames>>,
    /// What else the guards tell about the entry.
    pub facts: EntryFacts,
    /// False if the value may come from outside the document, or need not exist.
    pub is_sure: bool,
    /// The value is at one of several paths, each of which gets such a claim.
    pub is_alternative: bool,
    /// The claim is part of a `let` or a field, which may also be used under other guards.
    is_shared: bool,
}

/// What a claim says about the value at its path.
#[derive(Clone)]
pub enum ClaimKind {
    /// The rule has a field for it.
    Declared,
    Read,
    /// The value need not exist: a helper that may serve many types tests for it, or the rule adds
    /// it to a copy.
    Probed,
    /// It is declared optional, and read with no test.
    Untested,
    /// It is compared with each of these.
    Compared(Vec<Data>),
    /// It must be, or must not be, this.
    Required(Data),
    /// It is looked up in a table with these keys, some of which may be other words, such as
    /// `default`.
    InTable(Vec<Data>),
    /// It has the type of one of these: it is ordered against them, or they are what a table gives
    /// for its entry's type.
    Typed(Vec<Data>),
    /// It is searched for this text, with `=~` or with the named function, such as `HasPrefix`.
    Searched(&'static str, Arc<str>),
}

/// The state of the walk over a rule.
struct Analyzer<'a> {
    rule: &'a Residual,
    analysis: RuleAnalysis,
    variables: Vec<ValueFlow>,
    shared: Vec<Option<ValueFlow>>,
    /// Counts loops, to give each its own `PathStep::Any`.
    loops: usize,
    /// The enclosing optional fields that no guard or existence test protects here.
    untested: Vec<DocumentPath>,
    /// How many disjunctions, copies, helpers and tests for existence the walk is in.
    in_arms: usize,
    in_copies: usize,
    in_helpers: usize,
    in_tests: usize,
}

impl Claim {
    pub fn types(&self) -> Option<&TypeNames> {
        self.types.as_ref()?.as_ref()
    }

    /// The types that the guards allow, or else the Kubernetes kinds that they allow.
    pub fn types_or_kinds(&self) -> Option<&TypeNames> {
        let kinds = self.facts.kinds.as_ref();
        self.types().or(kinds).filter(|all| !all.is_empty())
    }

    /// The strings that this claim compares an entry's `type` with.
    pub fn type_names(&self) -> impl Iterator<Item = &str> {
        let values = match (&self.kind, self.path.in_entry()) {
            (ClaimKind::Compared(all) | ClaimKind::InTable(all), Some((_, "type", []))) => &all[..],
            (ClaimKind::Required(one), Some((_, "type", []))) => std::slice::from_ref(one),
            _ => &[],
        };
        values.iter().filter_map(Data::as_str)
    }
}

impl RuleAnalysis {
    pub fn of(rule: &Residual) -> RuleAnalysis {
        let mut analyzer = Analyzer {
            rule,
            analysis: RuleAnalysis::default(),
            variables: vec![ValueFlow::default(); rule.slots],
            shared: vec![None; rule.shared.len()],
            loops: 0,
            untested: Vec::new(),
            in_arms: 0,
            in_copies: 0,
            in_helpers: 0,
            in_tests: 0,
        };
        analyzer.constraint(&rule.document, ValueFlow::of(DocumentPath::default()));
        let mut analysis = analyzer.analysis;
        analysis.constrains |= rule.has_dead_code;
        // A part that is opaque, or was folded into a constant, may name a list too.
        for list in rule
            .named_lists
            .iter()
            .filter_map(|name| EntryList::named(name))
        {
            let usage = match list {
                EntryList::Changes => &mut analysis.reads.changes,
                EntryList::Resources => &mut analysis.reads.resources,
            };
            if *usage == ListUse::Templates {
                *usage = ListUse::Whole;
            }
        }
        analysis
    }
}

impl Analyzer<'_> {
    fn constraint(&mut self, constraint: &Constraint, subject: ValueFlow) {
        self.read(&subject, Selection::default());
        self.variables[constraint.subject] = subject.clone();
        self.checks(&constraint.checks, &subject);
    }

    fn checks(&mut self, checks: &[Check], subject: &ValueFlow) {
        let outer = self.untested.len();
        let first = self.analysis.claims.len();
        descend(|| checks.iter().for_each(|check| self.check(check, subject)));
        self.untested.truncate(outer);
        // In an arm such as `{type: "Pod", after: …}`, a field does the work of a guard.
        for (key, values) in checks.iter().filter_map(enumerated_field) {
            let mut guard = ValueFlow::other();
            guard.restrict(&subject.member(&PathStep::Key(key)), &values, false);
            self.assume(&guard, first);
        }
    }

    fn check(&mut self, check: &Check, subject: &ValueFlow) {
        let is_template = match check {
            Check::Kind(_) | Check::Struct | Check::When(..) | Check::Helper(..) => true,
            Check::Field(field) => field.key.constant().is_some(),
            Check::List { elements, rest } => elements.is_empty() && rest.is_some(),
            // Closedness only forbids keys, so it needs no list as a whole.
            Check::Closed(_) => true,
            Check::Any(_) | Check::Error(_) => subject.is_document(),
            _ => false,
        };
        if !is_template {
            self.analysis.constrains = true;
            (subject.places())
                .for_each(|place| self.analysis.reads.record_list_use(place, ListUse::Whole));
        }
        match check {
            Check::Kind(kind) => {
                let is_open = subject.place().is_none_or(|place| PLAN.is_open_at(place));
                self.analysis.constrains |=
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
                self.constraint(filter, ValueFlow::other());
                let member = self.any_member(subject);
                self.constraint(value, member);
            }
            Check::Closed(closed) => {
                self.analysis.constrains = true;
                self.any_member(subject);
                (closed.filters.iter())
                    .for_each(|filter| self.constraint(filter, ValueFlow::other()));
            }
            Check::List { elements, rest } => {
                self.any_member(subject);
                for element in elements.iter().chain(rest) {
                    let member = self.any_member(subject);
                    self.constraint(element, member);
                }
            }
            Check::When(clause, checks) => {
                self.analysis.has_guards |= matches!(clause, Clause::If(_));
                self.when(clause, |it| it.checks(checks, subject));
            }
            Check::Any(arms) | Check::Matches(arms) => {
                self.analysis.constrains = true;
                self.in_arms += 1;
                self.guarded(|it| arms.iter().for_each(|arm| it.checks(arm, subject)));
                self.in_arms -= 1;
            }
            Check::Helper(_, value) => drop(self.term(value)),
            Check::Error(message) => {
                self.analysis.constrains = true;
                message.iter().for_each(|message| drop(self.term(message)));
            }
            Check::Opaque => self.analysis.reads.selection = Selection::All,
        }
    }

    fn field(&mut self, field: &FieldCheck, of: &ValueFlow) {
        let key = self.term(&field.key);
        let member = self.member(of, &key);
        let usage = if self.in_arms > 0 {
            ListUse::Whole
        } else {
            ListUse::Templates
        };
        (member.places()).for_each(|place| self.analysis.reads.record_list_use(place, usage));
        let claim_kind = if self.in_copies > 0 {
            ClaimKind::Probed
        } else {
            ClaimKind::Declared
        };
        self.claim(&member, claim_kind, field.key.span);
        match (member.place(), field.presence) {
            (Some(place), Presence::Optional) => self.untested.push(place.clone()),
            (None, Presence::Optional) => {}
            (Some(place), _) if place.list().is_some() => {}
            (Some(place), _) if matches!(place.in_entry(), Some((_, "before" | "after", []))) => {}
            (place, _) => self.analysis.constrains |= place.is_none_or(|it| PLAN.may_lack(it)),
        }
        self.constraint(&field.value, member);
    }

    fn bound(&mut self, subject: &ValueFlow, op: BinaryOp, limit: &Term) {
        let limit = self.term(limit);
        match (op, limit.constant()) {
            (BinaryOp::Equal | BinaryOp::NotEqual, Some(atom)) if is_atom(atom) => {
                self.claim(subject, ClaimKind::Required(atom.clone()), limit.span);
            }
            _ => drop(self.compare(subject, op, &limit)),
        }
    }

    /// Walks the body of an `if` or a `for`. Returns the flow of its guard, or of its loop's
    /// source.
    fn when(&mut self, clause: &Clause, body: impl FnOnce(&mut Self)) -> ValueFlow {
        let (Clause::If(term) | Clause::For { source: term, .. }) = clause;
        let value_flow = self.term(term);
        if let Clause::For { key, value, .. } = clause {
            self.variables[*key] = value_flow.key();
            self.variables[*value] = self.any_member(&value_flow);
        }
        let first = self.analysis.claims.len();
        self.guarded(body);
        if let Clause::If(_) = clause {
            self.assume(&value_flow, first);
        }
        value_flow
    }

    /// Walks code that a guard or a test protects, where reading an optional field is safe.
    fn guarded<T>(&mut self, body: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::take(&mut self.untested);
        let result = descend(|| body(self));
        self.untested = outer;
        result
    }

    /// Records that the claims from index `first` on are made only where `guard` is true.
    fn assume(&mut self, guard: &ValueFlow, first: usize) {
        for (entry, types) in &guard.tests.0 {
            for claim in self.claims_about(entry, first) {
                claim.types.get_or_insert_with(|| types.clone());
            }
        }
        for (entry, known) in &guard.conditions.if_true {
            for claim in self.claims_about(entry, first) {
                let own = claim.facts.actions;
                claim.facts.and(known);
                if claim.is_shared {
                    claim.facts.actions = own;
                }
            }
        }
    }

    fn claims_about(
        &mut self,
        entry: &DocumentPath,
        first: usize,
    ) -> impl Iterator<Item = &mut Claim> {
        let claims = self.analysis.claims[first..].iter_mut();
        claims.filter(|claim| claim.path.0.starts_with(&entry.0))
    }

    fn claim(&mut self, subject: &ValueFlow, claim_kind: ClaimKind, span: Span) {
        if matches!(&claim_kind, ClaimKind::Compared(all) | ClaimKind::InTable(all) if all.is_empty())
        {
            return;
        }
        let is_alternative = subject.place().is_none() && subject.cases.is_empty();
        let mut targets = subject.targets();
        let count = targets.len();
        // A value found by searching all of an object's members has no path that can be checked.
        let can_be_checked = |steps: &[PathStep]| {
            let is_search =
                |pair: &[PathStep]| matches!(pair, [PathStep::Any(_), PathStep::Any(_)]);
            !matches!(steps, [PathStep::Any(_), ..]) && !steps.windows(2).any(is_search)
        };
        targets.retain(|(at, _)| !is_alternative || at.in_values().is_some_and(can_be_checked));
        let is_sure = subject.is_of_document() && targets.len() == count;
        for (place, given) in targets {
            let claim = self.claim_at(place, &given, claim_kind.clone(), span);
            claim.is_sure &= is_sure;
            claim.is_alternative = is_alternative;
        }
    }

    fn claim_at(
        &mut self,
        path: DocumentPath,
        given: &TypeGuard,
        kind: ClaimKind,
        span: Span,
    ) -> &mut Claim {
        let own = given
            .as_ref()
            .filter(|(entry, _)| path.0.starts_with(&entry.0));
        self.analysis.claims.push_mut(Claim {
            types: own.map(|(_, types)| Some(types.clone())),
            facts: EntryFacts::default(),
            is_sure: !matches!(kind, ClaimKind::Probed),
            is_alternative: false,
            is_shared: false,
            path,
            kind,
            span,
        })
    }

    fn member(&mut self, of: &ValueFlow, key: &ValueFlow) -> ValueFlow {
        if let Some(Data::String(name)) = key.constant() {
            return of.member(&PathStep::Key(name.clone()));
        }
        let mut member = of.rows(key).unwrap_or_else(|| self.any_member(of));
        for (place, (names, given)) in of.place().into_iter().cycle().zip(key.by_type()) {
            let keys = names.iter().filter_map(Data::as_str);
            (member.cases)
                .extend(keys.map(|it| (place.child(PathStep::Key(it.into())), given.clone())));
        }
        member
    }

    fn any_member(&mut self, of: &ValueFlow) -> ValueFlow {
        self.loops += 1;
        let member = of.member(&PathStep::Any(self.loops));
        self.read(&member, Selection::default());
        member
    }

    fn read(&mut self, value: &ValueFlow, wanted: Selection) {
        (value.places()).for_each(|place| self.analysis.reads.add(place, wanted.clone()));
    }
}

fn is_atom(data: &Data) -> bool {
    !data.kind().within(Kind::COMPOSITE)
}

/// For a field that must be one of some constants, returns its key and those constants.
fn enumerated_field(check: &Check) -> Option<(Arc<str>, Vec<Data>)> {
    let constant = |checks: &[Check]| {
        checks.iter().find_map(|check| match check {
            Check::Equals(value) => value.constant().cloned(),
            _ => None,
        })
    };
    let Check::Field(FieldCheck { key, value, .. }) = check else {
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
