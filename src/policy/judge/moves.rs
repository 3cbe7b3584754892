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

use super::rule_result::{RuleFailure, RuleResult, change_index};
use super::verdict::{Approvals, Role};
use crate::policy::document::{Change, Document};
use crate::policy::rule::{EntryList, ListUse, Policy};

/// The moved changes of a document.
pub(super) struct Moves<'a> {
    document: &'a Document,
    /// The indices of the moved changes.
    moved: Vec<usize>,
    /// The words in the old and new addresses. They are ignored when messages are compared, so that
    /// one fault under two addresses counts as one finding.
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

    /// Adds to `outcome`, which is the result for the document as it is, the failures under the
    /// previous addresses and those of the moves as separate steps.
    pub fn judge(
        &self,
        policy: &Policy,
        outcome: &mut RuleResult,
        judge: impl Fn(&Document) -> RuleResult,
    ) {
        if self.moved.is_empty()
            || policy.rule.reads.changes == ListUse::None
            || outcome.is_abandoned()
        {
            return;
        }
        let document = self.document;
        let indices = match policy.rule.reads.changes {
            ListUse::Whole => Vec::from_iter(0..document.len()),
            ListUse::Templates | ListUse::None => self.moved.clone(),
        };
        let (now, before) = match policy.rule.reads.is_local() {
            true => {
                // A local rule's verdict on a change does not depend on `resources`, which are
                // already judged.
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

    /// Adds the failures of `other` to `outcome`. One that is found under both addresses is kept
    /// once.
    fn merge(&self, outcome: &mut RuleResult, mut other: RuleResult, policy: &Policy) {
        let mut known = HashMap::<_, VecDeque<_>>::new();
        for (place, failure) in outcome.failures.iter().enumerate() {
            let key = self.finding_key(&failure.diagnostic);
            known.entry(key).or_default().push_back(place);
        }
        for mut failure in std::mem::take(&mut other.failures) {
            // `resources` is judged only as it will be after the apply, under the new addresses.
            let is_resource = EntryList::Resources
                .index_in(&failure.diagnostic.path)
                .is_some();
            if is_resource && !failure.blocks_other_checks {
                continue;
            }
            self.add_move_hint(&mut failure);
            let duplicates = known.get_mut(&self.finding_key(&failure.diagnostic));
            let Some(place) = duplicates.and_then(VecDeque::pop_front) else {
                outcome.failures.push(failure);
                continue;
            };
            let duplicate = &mut outcome.failures[place];
            let blocks_other_checks = duplicate.blocks_other_checks || failure.blocks_other_checks;
            if self.rank(&failure, policy) > self.rank(duplicate, policy) {
                *duplicate = failure;
            }
            duplicate.blocks_other_checks = blocks_other_checks;
            let hint = "it is moved, so a waiver must cover both of its addresses";
            let index = change_index(&duplicate.diagnostic.path);
            if index.is_some_and(|at| self.moved.binary_search(&at).is_ok()) && !blocks_other_checks
            {
                duplicate
                    .diagnostic
                    .hint
                    .get_or_insert_with(|| hint.to_owned());
            }
        }
        outcome.approvals = match (outcome.approvals.take(), other.approvals.take()) {
            (Some(one), Some(another)) => Some(stricter(one, another)),
            (one, another) => one.or(another),
        };
        outcome.merge(other);
    }

    /// A key for a finding that is the same under either address of its change.
    fn finding_key(&self, diagnostic: &Diagnostic) -> String {
        let words = words_of(&diagnostic.message).filter(|word| !self.words.contains(word));
        let places = diagnostic.marks.iter().map(|it| it.position.to_string());
        let (path, class) = (&diagnostic.path, diagnostic.class);
        let (words, places) = (Vec::from_iter(words), Vec::from_iter(places));
        format!("{path} {class:?} {places:?} {words:?}")
    }

    /// Of two duplicates, the one with the higher rank is reported: the one that no waiver covers,
    /// or else the one under the previous address. So a waiver for only the new address never lifts
    /// a finding.
    fn rank(&self, failure: &RuleFailure, policy: &Policy) -> (bool, bool) {
        let waivers = policy.terms.waivers.iter();
        let mut valid = waivers.filter(|waiver| waiver.is_valid_at(self.document.now));
        let is_waived = (failure.addr.as_ref()).is_some_and(|at| valid.any(|it| it.covers(at)));
        (!is_waived, self.new_addr(failure).is_some())
    }

    fn add_move_hint(&self, failure: &mut RuleFailure) {
        if let Some(new) = self
            .new_addr(failure)
            .filter(|_| !failure.blocks_other_checks)
        {
            let hint = format!(
                "it moves to {new}, and must satisfy the rule under both addresses or be waived"
            );
            failure.diagnostic.hint.get_or_insert(hint);
        }
    }

    /// The address that a change moves to, if the failure is under its previous one.
    fn new_addr(&self, failure: &RuleFailure) -> Option<&str> {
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
