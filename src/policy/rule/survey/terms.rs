//! Follows the document's values through the expressions of a rule.

use pravo_cue::Data;
use pravo_cue::encoding::json::Selection;
use pravo_cue::residual::{Builtin, Check, Clause, Form, Member, Native, Term};
use pravo_cue::syntax::ast::BinaryOp;
use pravo_cue::syntax::descend;

use super::conditions::Conditions;
use super::trace::{Position, Trace};
use super::types::TypeTests;
use super::{About, Surveyor, is_atom};
use crate::policy::rule::patterns;
use crate::policy::rule::reads::{Place, Use};
use crate::policy::rule::shape::PLAN;

/// A value that may come from more places than this is taken to read all of each.
const MOST_FLOWS: usize = 256;

impl Surveyor<'_> {
    pub(super) fn term(&mut self, term: &Term) -> Trace {
        let mut trace = descend(|| self.form(&term.form));
        if trace.flows.len() > MOST_FLOWS {
            self.read(&trace, Selection::All);
            trace = computed([&trace]);
        }
        trace.span = term.span;
        trace
    }

    fn terms(&mut self, terms: &[Term]) -> Vec<Trace> {
        terms.iter().map(|term| self.term(term)).collect()
    }

    fn form(&mut self, form: &Form) -> Trace {
        match form {
            Form::Constant(data) => Trace::of_constant(data),
            Form::Variable(slot) => self.variables[*slot].clone(),
            Form::Shared(number) => self.shared(*number),
            Form::Select { base, key, .. } => self.select(base, key).0,
            Form::Exists(operand) => self.exists(operand),
            Form::Not(operand) => {
                let operand = self.term(operand);
                Trace {
                    conditions: operand.conditions.clone().negated(),
                    ..computed([&operand])
                }
            }
            Form::Binary(op @ (BinaryOp::And | BinaryOp::Or), operands) => {
                let first = self.survey.claims.len();
                let [left, right] = self.guarded(|it| operands.each_ref().map(|o| it.term(o)));
                let is_false = |it: &Trace| it.constant() == Some(&false.into());
                let mut both = Trace::other();
                if *op == BinaryOp::And && (is_false(&left) || is_false(&right)) {
                    return Trace::of_constant(&false.into());
                } else if is_false(&left) || is_false(&right) {
                    return if is_false(&left) { right } else { left };
                } else if *op == BinaryOp::And {
                    both.tests = left.tests.and(right.tests);
                    both.conditions = left.conditions.and(right.conditions);
                    self.assume(&both, first);
                } else {
                    both.tests = left.tests.or(right.tests);
                    both.conditions = left.conditions.or(right.conditions);
                }
                both
            }
            Form::Binary(op, operands) => {
                let [left, right] = operands.each_ref().map(|operand| self.term(operand));
                let is_ordering = matches!(
                    op,
                    BinaryOp::Less
                        | BinaryOp::LessEqual
                        | BinaryOp::Greater
                        | BinaryOp::GreaterEqual
                );
                for (subject, limit) in [(&left, &right), (&right, &left)] {
                    if let Some(atom) = limit.constant().filter(|_| is_ordering) {
                        self.claim(subject, About::Typed(vec![atom.clone()]), limit.span);
                    }
                }
                self.compare(&left, *op, &right)
            }
            Form::Interpolation(parts) => computed(&self.terms(parts)),
            Form::Call(builtin, arguments) => {
                let arguments = self.terms(arguments);
                self.call(*builtin, &arguments)
            }
            Form::List(members) | Form::Struct(members) => {
                let mut whole = Trace::default();
                self.members(members, &mut whole);
                whole
            }
            Form::Constrained(value, constraint) => {
                let mut value = self.term(value);
                self.survey.constrains = true;
                self.in_copies += 1;
                self.constraint(constraint, value.clone());
                self.in_copies -= 1;
                // A copy may gain members that are not the document's.
                let may_add = |check: &Check| {
                    matches!(check, Check::Field(_) | Check::When(..) | Check::Opaque)
                };
                if constraint.checks.iter().any(may_add) {
                    value.flows.extend(Trace::other().flows);
                    value.cases.clear();
                }
                value
            }
            Form::Choice(parts) | Form::Opaque(parts) => {
                self.survey.constrains = true;
                self.survey.reads.selection = Selection::All;
                // A part may be an arm of a disjunction, which is free to fail.
                self.in_tests += 1;
                let parts = self.guarded(|it| it.terms(parts));
                self.in_tests -= 1;
                match form {
                    Form::Choice(_) => Trace::any_of(parts),
                    _ => computed(&parts),
                }
            }
        }
    }

    fn shared(&mut self, number: usize) -> Trace {
        if let Some(known) = &self.shared[number] {
            return known.clone();
        }
        self.in_helpers += 1;
        let first = self.survey.claims.len();
        let trace = self.guarded(|it| it.term(&it.rule.shared[number].term));
        (self.survey.claims[first..].iter_mut()).for_each(|claim| claim.is_shared = true);
        self.in_helpers -= 1;
        self.shared[number].insert(trace).clone()
    }

    /// Also gives the base and the key.
    fn select(&mut self, base: &Term, key: &Term) -> (Trace, [Trace; 2]) {
        let is_named = matches!(base.form, Form::Variable(_));
        let (base, key) = (self.term(base), self.term(key));
        let mut member = self.member(&base, &key);
        self.read(&member, Selection::default());
        member.tests.mention(&key.tests);
        let keys = base.key();
        self.claim(&key, About::Tabled(keys.constants()), base.span);
        self.claim(&keys, About::Compared(key.constants()), key.span);
        self.survey.constrains |= member.place().is_none_or(|place| PLAN.may_lack(place));
        let is_open = member.places().any(|place| PLAN.is_open_at(place));
        let is_probe = self.in_helpers > 0 && self.in_tests > 0 && is_open;
        let about = if is_probe { About::Probed } else { About::Read };
        self.claim(&member, about, key.span);
        if let Some(place) = member.place().cloned() {
            self.survey.reads.raise(&place, Use::Whole);
            if is_named && self.untested.contains(&place) && PLAN.may_lack(&place) {
                self.claim(&member, About::Untested, key.span);
            }
            match place.in_entry() {
                Some((entry, "type", [])) => member.tests.mention(&TypeTests(vec![(entry, None)])),
                Some((_, "writes" | "destroys", [])) => {
                    member.conditions = Conditions::one_of(Some(&place), &[true.into()], true);
                }
                _ => {}
            }
        }
        (member, [base, key])
    }

    fn exists(&mut self, operand: &Term) -> Trace {
        self.in_tests += 1;
        let trace = self.guarded(|it| match &operand.form {
            Form::Select { base, key, .. } => {
                let (member, [table, key]) = it.select(base, key);
                let mut trace = computed([&member]);
                if table.is_enumerated() {
                    trace.restrict(&key, &table.key().constants(), table.constant().is_some());
                }
                trace
            }
            _ => computed([&it.term(operand)]),
        });
        self.in_tests -= 1;
        trace
    }

    pub(super) fn compare(&mut self, left: &Trace, op: BinaryOp, right: &Trace) -> Trace {
        let mut result = computed([left, right]);
        match op {
            BinaryOp::Equal | BinaryOp::NotEqual => {
                for (subject, other) in [(left, right), (right, left)] {
                    if !other.constant().is_some_and(is_atom) {
                        self.read(subject, Selection::All);
                    }
                    let about = match other.was_gathered() {
                        true => About::Tabled(other.constants()),
                        false => About::Compared(other.constants()),
                    };
                    self.claim(subject, about, other.span);
                    self.compare_by_type(subject, other);
                    if other.is_enumerated() {
                        result.restrict(subject, &other.constants(), other.constant().is_some());
                    }
                }
            }
            BinaryOp::Match | BinaryOp::NotMatch => {
                self.search(left, "=~", right);
                let pattern = right.constant().and_then(Data::as_str);
                result.conditions =
                    Conditions::searched(left.place(), pattern.and_then(|it| it.strip_prefix('^')));
                if let Some(names) = pattern.and_then(patterns::all_matches) {
                    let names = Vec::from_iter(names.into_iter().map(Data::from));
                    result.restrict(left, &names, true);
                    if let Some((_, "type", [])) = left.place().and_then(Place::in_entry) {
                        self.claim(left, About::Compared(names), right.span);
                    }
                }
            }
            _ => {}
        }
        if matches!(op, BinaryOp::NotEqual | BinaryOp::NotMatch) {
            let conditions = result.conditions.negated();
            return Trace {
                conditions,
                ..computed([left, right])
            };
        }
        result
    }

    fn compare_by_type(&mut self, subject: &Trace, other: &Trace) {
        let is_placed = subject.place().is_some() || !subject.cases.is_empty();
        for (place, own) in subject.targets().into_iter().filter(|_| is_placed) {
            let rows = other.by_type();
            for (values, given) in
                rows.filter(|(_, given)| subject.cases.is_empty() || own == **given)
            {
                let atoms = values.iter().filter(|value| is_atom(value)).cloned();
                self.claim_at(
                    place.clone(),
                    given,
                    About::Typed(atoms.collect()),
                    other.span,
                );
            }
        }
    }

    fn search(&mut self, subject: &Trace, how: &'static str, sought: &Trace) {
        for text in sought.constants().iter().filter_map(Data::as_str) {
            self.claim(subject, About::Searched(how, text.into()), sought.span);
        }
    }

    pub(super) fn call(&mut self, builtin: Builtin, arguments: &[Trace]) -> Trace {
        let mut result = computed(arguments);
        match (builtin, builtin.native(), arguments) {
            (_, Some(Native::Len), [whole]) => {
                self.any_member(whole);
                return result;
            }
            (_, Some(Native::Contains), [list, subject]) => {
                let element = self.any_member(list);
                self.claim(subject, About::Compared(element.constants()), list.span);
                self.claim(&element, About::Compared(subject.constants()), subject.span);
                if element.is_enumerated() {
                    result.restrict(subject, &element.constants(), list.constant().is_some());
                }
            }
            (_, Some(Native::Concat), [lists]) => {
                self.survey.constrains = true;
                let list = self.any_member(lists);
                let element = self.any_member(&list);
                result = Trace::default();
                result.gather(Position::Member, element.clone());
                result.repeat(lists, &element, 0);
            }
            (Builtin::Library(function, path), _, [first, second]) => match (path, function.name) {
                ("strings", how @ ("HasPrefix" | "HasSuffix" | "Contains")) => {
                    self.search(first, how, second);
                    let start = second.constant().and_then(Data::as_str);
                    result.conditions =
                        Conditions::searched(first.place(), start.filter(|_| how == "HasPrefix"));
                }
                ("regexp", "Match") => self.search(second, "=~", first),
                _ => self.survey.constrains = true,
            },
            _ => self.survey.constrains = true,
        }
        (arguments.iter()).for_each(|argument| self.read(argument, Selection::All));
        result
    }

    fn members(&mut self, members: &[Member], whole: &mut Trace) {
        for member in members {
            match member {
                Member::Element(value) => whole.gather(Position::Member, self.term(value)),
                Member::Field(key, value) => {
                    let key = self.term(key);
                    let name = key.constant().and_then(Data::as_str).map(Into::into);
                    // Two values for one key may conflict.
                    self.survey.constrains |= name.is_none() || members.len() > 1;
                    whole.gather(
                        name.map_or(Position::Member, Position::Field),
                        self.term(value),
                    );
                    whole.gather(Position::Key, key);
                }
                Member::Hidden(value) => drop(self.term(value)),
                Member::When(clause, inner) => {
                    let first = whole.flows.len();
                    let source = self.when(clause, |it| it.members(inner, whole));
                    match clause {
                        Clause::If(_) => whole.assume(&source.tests, first),
                        Clause::For { value, .. } => {
                            whole.repeat(&source, &self.variables[*value], first)
                        }
                    }
                }
            }
        }
    }
}

/// A new value that is made from these.
fn computed<'a>(operands: impl IntoIterator<Item = &'a Trace>) -> Trace {
    let mut result = Trace::other();
    (operands.into_iter()).for_each(|operand| result.tests.mention(&operand.tests));
    result
}
