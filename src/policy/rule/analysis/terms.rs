//! Follows the document's values through the expressions of a rule.

use pravo_cue::Data;
use pravo_cue::encoding::json::Selection;
use pravo_cue::residual::{Builtin, Check, Clause, Member, Native, Term, TermKind};
use pravo_cue::syntax::ast::BinaryOp;
use pravo_cue::syntax::descend;

use super::conditions::Implications;
use super::flow::{MemberPosition, ValueFlow};
use super::types::TypeTests;
use super::{Analyzer, ClaimKind, is_atom};
use crate::policy::rule::patterns;
use crate::policy::rule::reads::{DocumentPath, ListUse};
use crate::policy::rule::shape::PLAN;

/// A value that may come from more places than this is taken to read all of each.
const MAX_FLOWS: usize = 256;

impl Analyzer<'_> {
    pub(super) fn term(&mut self, term: &Term) -> ValueFlow {
        let mut value_flow = descend(|| self.form(&term.form));
        if value_flow.flows.len() > MAX_FLOWS {
            self.read(&value_flow, Selection::All);
            value_flow = computed([&value_flow]);
        }
        value_flow.span = term.span;
        value_flow
    }

    fn terms(&mut self, terms: &[Term]) -> Vec<ValueFlow> {
        terms.iter().map(|term| self.term(term)).collect()
    }

    fn form(&mut self, form: &TermKind) -> ValueFlow {
        match form {
            TermKind::Constant(data) => ValueFlow::of_constant(data),
            TermKind::Variable(slot) => self.variables[*slot].clone(),
            TermKind::Shared(number) => self.shared(*number),
            TermKind::Select { base, key, .. } => self.select(base, key).0,
            TermKind::Exists(operand) => self.exists(operand),
            TermKind::Not(operand) => {
                let operand = self.term(operand);
                ValueFlow {
                    conditions: operand.conditions.clone().negated(),
                    ..computed([&operand])
                }
            }
            TermKind::Binary(op @ (BinaryOp::And | BinaryOp::Or), operands) => {
                let first = self.analysis.claims.len();
                let [left, right] = self.guarded(|it| operands.each_ref().map(|o| it.term(o)));
                let is_false = |it: &ValueFlow| it.constant() == Some(&false.into());
                let mut both = ValueFlow::other();
                if *op == BinaryOp::And && (is_false(&left) || is_false(&right)) {
                    return ValueFlow::of_constant(&false.into());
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
            TermKind::Binary(op, operands) => {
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
                        self.claim(subject, ClaimKind::Typed(vec![atom.clone()]), limit.span);
                    }
                }
                self.compare(&left, *op, &right)
            }
            TermKind::Interpolation(parts) => computed(&self.terms(parts)),
            TermKind::Call(builtin, arguments) => {
                let arguments = self.terms(arguments);
                self.call(*builtin, &arguments)
            }
            TermKind::List(members) | TermKind::Struct(members) => {
                let mut whole = ValueFlow::default();
                self.members(members, &mut whole);
                whole
            }
            TermKind::Constrained(value, constraint) => {
                let mut value = self.term(value);
                self.analysis.constrains = true;
                self.in_copies += 1;
                self.constraint(constraint, value.clone());
                self.in_copies -= 1;
                // A copy may gain members that are not the document's.
                let may_add = |check: &Check| {
                    matches!(check, Check::Field(_) | Check::When(..) | Check::Opaque)
                };
                if constraint.checks.iter().any(may_add) {
                    value.flows.extend(ValueFlow::other().flows);
                    value.cases.clear();
                }
                value
            }
            TermKind::Choice(parts) | TermKind::Opaque(parts) => {
                self.analysis.constrains = true;
                self.analysis.reads.selection = Selection::All;
                // A part may be an arm of a disjunction, which is free to fail.
                self.in_tests += 1;
                let parts = self.guarded(|it| it.terms(parts));
                self.in_tests -= 1;
                match form {
                    TermKind::Choice(_) => ValueFlow::any_of(parts),
                    _ => computed(&parts),
                }
            }
        }
    }

    fn shared(&mut self, number: usize) -> ValueFlow {
        if let Some(known) = &self.shared[number] {
            return known.clone();
        }
        self.in_helpers += 1;
        let first = self.analysis.claims.len();
        let value_flow = self.guarded(|it| it.term(&it.rule.shared[number].term));
        (self.analysis.claims[first..].iter_mut()).for_each(|claim| claim.is_shared = true);
        self.in_helpers -= 1;
        self.shared[number].insert(value_flow).clone()
    }

    /// Analyses `base[key]`. Returns the flow of the result, and those of the base and the key.
    fn select(&mut self, base: &Term, key: &Term) -> (ValueFlow, [ValueFlow; 2]) {
        let is_named = matches!(base.form, TermKind::Variable(_));
        let (base, key) = (self.term(base), self.term(key));
        let mut member = self.member(&base, &key);
        self.read(&member, Selection::default());
        member.tests.mention(&key.tests);
        let keys = base.key();
        self.claim(&key, ClaimKind::InTable(keys.constants()), base.span);
        self.claim(&keys, ClaimKind::Compared(key.constants()), key.span);
        self.analysis.constrains |= member.place().is_none_or(|place| PLAN.may_lack(place));
        let is_open = member.places().any(|place| PLAN.is_open_at(place));
        let is_probe = self.in_helpers > 0 && self.in_tests > 0 && is_open;
        let claim_kind = if is_probe {
            ClaimKind::Probed
        } else {
            ClaimKind::Read
        };
        self.claim(&member, claim_kind, key.span);
        if let Some(place) = member.place().cloned() {
            self.analysis.reads.record_list_use(&place, ListUse::Whole);
            if is_named && self.untested.contains(&place) && PLAN.may_lack(&place) {
                self.claim(&member, ClaimKind::Untested, key.span);
            }
            match place.in_entry() {
                Some((entry, "type", [])) => member.tests.mention(&TypeTests(vec![(entry, None)])),
                Some((_, "writes" | "destroys", [])) => {
                    member.conditions = Implications::one_of(Some(&place), &[true.into()], true);
                }
                _ => {}
            }
        }
        (member, [base, key])
    }

    fn exists(&mut self, operand: &Term) -> ValueFlow {
        self.in_tests += 1;
        let value_flow = self.guarded(|it| match &operand.form {
            TermKind::Select { base, key, .. } => {
                let (member, [table, key]) = it.select(base, key);
                let mut value_flow = computed([&member]);
                if table.is_enumerated() {
                    value_flow.restrict(&key, &table.key().constants(), table.constant().is_some());
                }
                value_flow
            }
            _ => computed([&it.term(operand)]),
        });
        self.in_tests -= 1;
        value_flow
    }

    pub(super) fn compare(
        &mut self,
        left: &ValueFlow,
        op: BinaryOp,
        right: &ValueFlow,
    ) -> ValueFlow {
        let mut result = computed([left, right]);
        match op {
            BinaryOp::Equal | BinaryOp::NotEqual => {
                for (subject, other) in [(left, right), (right, left)] {
                    if !other.constant().is_some_and(is_atom) {
                        self.read(subject, Selection::All);
                    }
                    let claim_kind = match other.was_gathered() {
                        true => ClaimKind::InTable(other.constants()),
                        false => ClaimKind::Compared(other.constants()),
                    };
                    self.claim(subject, claim_kind, other.span);
                    self.compare_by_type(subject, other);
                    if other.is_enumerated() {
                        result.restrict(subject, &other.constants(), other.constant().is_some());
                    }
                }
            }
            BinaryOp::Match | BinaryOp::NotMatch => {
                self.search(left, "=~", right);
                let pattern = right.constant().and_then(Data::as_str);
                result.conditions = Implications::searched(
                    left.place(),
                    pattern.and_then(|it| it.strip_prefix('^')),
                );
                if let Some(names) = pattern.and_then(patterns::all_matches) {
                    let names = Vec::from_iter(names.into_iter().map(Data::from));
                    result.restrict(left, &names, true);
                    if let Some((_, "type", [])) = left.place().and_then(DocumentPath::in_entry) {
                        self.claim(left, ClaimKind::Compared(names), right.span);
                    }
                }
            }
            _ => {}
        }
        if matches!(op, BinaryOp::NotEqual | BinaryOp::NotMatch) {
            let conditions = result.conditions.negated();
            return ValueFlow {
                conditions,
                ..computed([left, right])
            };
        }
        result
    }

    /// Claims that `subject` has the type of what a table gives for its entry's type.
    fn compare_by_type(&mut self, subject: &ValueFlow, other: &ValueFlow) {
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
                    ClaimKind::Typed(atoms.collect()),
                    other.span,
                );
            }
        }
    }

    fn search(&mut self, subject: &ValueFlow, how: &'static str, sought: &ValueFlow) {
        for text in sought.constants().iter().filter_map(Data::as_str) {
            self.claim(subject, ClaimKind::Searched(how, text.into()), sought.span);
        }
    }

    pub(super) fn call(&mut self, builtin: Builtin, arguments: &[ValueFlow]) -> ValueFlow {
        let mut result = computed(arguments);
        match (builtin, builtin.native(), arguments) {
            (_, Some(Native::Len), [whole]) => {
                self.any_member(whole);
                return result;
            }
            (_, Some(Native::Contains), [list, subject]) => {
                let element = self.any_member(list);
                self.claim(subject, ClaimKind::Compared(element.constants()), list.span);
                self.claim(
                    &element,
                    ClaimKind::Compared(subject.constants()),
                    subject.span,
                );
                if element.is_enumerated() {
                    result.restrict(subject, &element.constants(), list.constant().is_some());
                }
            }
            (_, Some(Native::Concat), [lists]) => {
                self.analysis.constrains = true;
                let list = self.any_member(lists);
                let element = self.any_member(&list);
                result = ValueFlow::default();
                result.gather(MemberPosition::Member, element.clone());
                result.repeat(lists, &element, 0);
            }
            (Builtin::Library(function, path), _, [first, second]) => match (path, function.name) {
                ("strings", how @ ("HasPrefix" | "HasSuffix" | "Contains")) => {
                    self.search(first, how, second);
                    let start = second.constant().and_then(Data::as_str);
                    result.conditions =
                        Implications::searched(first.place(), start.filter(|_| how == "HasPrefix"));
                }
                ("regexp", "Match") => self.search(second, "=~", first),
                _ => self.analysis.constrains = true,
            },
            _ => self.analysis.constrains = true,
        }
        (arguments.iter()).for_each(|argument| self.read(argument, Selection::All));
        result
    }

    fn members(&mut self, members: &[Member], whole: &mut ValueFlow) {
        for member in members {
            match member {
                Member::Element(value) => whole.gather(MemberPosition::Member, self.term(value)),
                Member::Field(key, value) => {
                    let key = self.term(key);
                    let name = key.constant().and_then(Data::as_str).map(Into::into);
                    // Two values for one key may conflict.
                    self.analysis.constrains |= name.is_none() || members.len() > 1;
                    whole.gather(
                        name.map_or(MemberPosition::Member, MemberPosition::Field),
                        self.term(value),
                    );
                    whole.gather(MemberPosition::Key, key);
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

/// The flow of a new value that is computed from these operands.
fn computed<'a>(operands: impl IntoIterator<Item = &'a ValueFlow>) -> ValueFlow {
    let mut result = ValueFlow::other();
    (operands.into_iter()).for_each(|operand| result.tests.mention(&operand.tests));
    result
}
