//! A change that is also a move must satisfy a rule under both of its addresses.
//!
//! ```cue
//! changes: [...{addr: string, destroys: bool, if destroys && addr == "db" {error("kept")}}]
//! ```
//!
//! Renaming `db` in the plan that replaces it must not get past this. A second entry would be
//! counted twice, so the document is judged again with the previous addresses in place of the new
//! ones. Where the plan makes the move as a step of its own, that step is judged too, or an edit
//! would get a move past a rule about moves.

use std::collections::{HashMap, HashSet, VecDeque};

use pravo_cue::{Data, Diagnostic};

use super::outcome::{Failure, Outcome, change_index};
use super::verdict::{Approvals, Role};
use crate::policy::document::{Change, Document};
use crate::policy::rule::{List, Policy, Use};

pub(super) struct Moves<'a> {
    document: &'a Document,
    /// The places of the moved changes.
    moved: Vec<usize>,
    /// The words in their addresses, by which the two messages of one finding may differ.
    words: HashSet<&'a str>,
}

impl<'a> Moves<'a> {
    pub fn of(document: &'a Document) -> Moves<'a> {
        let (mut moved, mut words) = (Vec::new(), HashSet::new());
        for (index, change) in document.changes.iter().enumerate() {
            if let Some(previous) = &change.previous {
                moved.push(index);
                let names = [&change.addr, &change.name, &previous.addr, &previous.name];
                words.extend(names.into_iter().flat_map(|name| words_of(name)));
            }
        }
        Moves {
            document,
            moved,
            words,
        }
    }

    /// Completes the `outcome` that `judge` gave for the document as it is.
    pub fn judge(
        &self,
        policy: &Policy,
        outcome: &mut Outcome,
        judge: impl Fn(&Document) -> Outcome,
    ) {
        if self.moved.is_empty() || policy.rule.reads.changes == Use::None || outcome.is_abandoned()
        {
            return;
        }
        let document = self.document;
        let indices = match policy.rule.reads.changes {
            Use::Whole => Vec::from_iter(0..document.len()),
            Use::Templates | Use::None => self.moved.clone(),
        };
        let (now, before) = match policy.rule.reads.is_local() {
            true => {
                // No verdict on a change rests on the resources, which have been judged.
                let bare = document.clone().with_resources(Vec::new());
                (bare.clone(), bare)
            }
            false => (document.clone(), document.with_previous_references()),
        };
        let mut judge_as = |base: &Document, view: fn(&Change) -> Change| {
            let changes = indices.iter().map(|&index| view(&base.changes[index]));
            let mut other = judge(&base.with_changes(changes.collect()));
            other.renumber(&indices);
            self.merge(outcome, other, policy);
        };
        judge_as(&before, Change::at_previous_addr);
        if (self.moved.iter()).any(|&index| document.changes[index].flags.moves_first) {
            judge_as(&now, Change::as_move);
            judge_as(&before, |change| change.as_move().at_previous_addr());
        }
        outcome.sort();
    }

    /// Adds what `other` found, but for the findings that `outcome` has under either address.
    fn merge(&self, outcome: &mut Outcome, mut other: Outcome, policy: &Policy) {
        let mut known = HashMap::<_, VecDeque<_>>::new();
        for (place, failure) in outcome.failures.iter().enumerate() {
            let key = self.identity(&failure.diagnostic);
            known.entry(key).or_default().push_back(place);
        }
        for mut failure in std::mem::take(&mut other.failures) {
            // `resources` is judged as it will be afterwards.
            let is_resource = List::Resources.index_in(&failure.diagnostic.path).is_some();
            if is_resource && !failure.is_relied_on {
                continue;
            }
            self.explain(&mut failure);
            let twins = known.get_mut(&self.identity(&failure.diagnostic));
            let Some(place) = twins.and_then(VecDeque::pop_front) else {
                outcome.failures.push(failure);
                continue;
            };
            let twin = &mut outcome.failures[place];
            let is_relied_on = twin.is_relied_on || failure.is_relied_on;
            if self.rank(&failure, policy) > self.rank(twin, policy) {
                *twin = failure;
            }
            twin.is_relied_on = is_relied_on;
            let hint = "it is moved, so a waiver must cover both of its addresses";
            let index = change_index(&twin.diagnostic.path);
            if index.is_some_and(|at| self.moved.binary_search(&at).is_ok()) && !is_relied_on {
                twin.diagnostic.hint.get_or_insert_with(|| hint.to_owned());
            }
        }
        outcome.approvals = match (outcome.approvals.take(), other.approvals.take()) {
            (Some(one), Some(another)) => Some(stricter(one, another)),
            (one, another) => one.or(another),
        };
        outcome.absorb(other);
    }

    /// What stays the same of a finding when its change is given another address.
    fn identity(&self, diagnostic: &Diagnostic) -> String {
        let words = words_of(&diagnostic.message).filter(|word| !self.words.contains(word));
        let places = diagnostic.marks.iter().map(|it| it.position.to_string());
        let (path, class) = (&diagnostic.path, diagnostic.class);
        let (words, places) = (Vec::from_iter(words), Vec::from_iter(places));
        format!("{path} {class:?} {places:?} {words:?}")
    }

    /// A finding that holds under both addresses is reported under one that no waiver covers, and
    /// otherwise under the previous one. So what excuses only the new address never lifts it.
    fn rank(&self, failure: &Failure, policy: &Policy) -> (bool, bool) {
        let waivers = policy.terms.waivers.iter();
        let mut valid = waivers.filter(|waiver| waiver.is_valid_at(self.document.now));
        let is_waived = (failure.addr.as_ref()).is_some_and(|at| valid.any(|it| it.covers(at)));
        (!is_waived, self.new_addr(failure).is_some())
    }

    fn explain(&self, failure: &mut Failure) {
        if let Some(new) = self.new_addr(failure).filter(|_| !failure.is_relied_on) {
            let hint = format!(
                "it moves to {new}, and must satisfy the rule under both addresses or be waived"
            );
            failure.diagnostic.hint.get_or_insert(hint);
        }
    }

    /// The address that a change moves to, if the failure is under its previous one.
    fn new_addr(&self, failure: &Failure) -> Option<&str> {
        let change = (self.document.changes).get(change_index(&failure.diagnostic.path)?)?;
        (*failure.addr.as_ref()? != change.addr).then_some(&change.addr)
    }
}

fn words_of(text: &str) -> impl Iterator<Item = &str> {
    (text.split(|c: char| !c.is_alphanumeric())).filter(|word| !word.is_empty())
}

/// The request for approvals that satisfies both. A malformed one is kept, to become a finding.
fn stricter(one: Data, other: Data) -> Data {
    let both = match (Approvals::read(&one), Approvals::read(&other)) {
        (None, _) | (_, Some(Approvals { min: 0, .. })) => return one,
        (_, None) | (Some(Approvals { min: 0, .. }), _) => return other,
        (Some(one), Some(other)) => one.and(other),
    };
    let role = match both.role {
        Role::Writer => "writer",
        Role::Admin => "admin",
    };
    Data::from_iter([
        ("min", i64::try_from(both.min).unwrap_or(i64::MAX).into()),
        ("role", role.into()),
        ("self", Data::Bool(both.own)),
    ])
}
