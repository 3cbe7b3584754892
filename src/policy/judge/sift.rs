//! Finds the entries of a document that flat checks cannot confirm.

use std::ops::Range;

use pravo_cue::Data;
use pravo_cue::encoding::json::Selection;

use super::flat;
use super::outcome::Outcome;
use crate::policy::document::Document;
use crate::policy::rule::{List, Policy, Use};

/// Some entries of a list, which are read once for all rules and only as far as those read them.
pub struct Share {
    list: List,
    range: Range<usize>,
    data: Data,
}

/// All that any of these policies reads.
pub fn selection(policies: &[Policy]) -> Selection {
    let mut wanted = Selection::default();
    (policies.iter()).for_each(|policy| wanted.merge(&policy.rule.reads.selection));
    wanted
}

impl Share {
    /// For rules that are all local, or else for one. `None` if an entry cannot be read, which is
    /// for the evaluator's side to report.
    pub fn new(
        document: &Document,
        list: List,
        range: Range<usize>,
        policies: &[&Policy],
        wanted: &Selection,
    ) -> Option<Share> {
        let resources = policies.iter().any(|policy| policy.reads_resources());
        let indices = Vec::from_iter(range.clone());
        let data = match policies.iter().all(|policy| policy.rule.reads.is_local()) {
            true => document.part(list, &indices, resources, wanted),
            false => (document.entries(&indices, wanted))
                .and_then(|changes| document.around(&changes, resources)),
        };
        let data = data.ok()?;
        Some(Share { list, range, data })
    }

    /// The entries that the evaluator must judge, or `None` if it need not judge anything.
    pub fn sift(&self, policy: &Policy, outcome: &mut Outcome) -> Option<Vec<usize>> {
        let (rule, reads) = (&policy.rule.residual, &policy.rule.reads);
        let list = (reads.changes != Use::Whole).then(|| self.list.key());
        let doubts = flat::confirm(rule, &self.data, list, &mut outcome.effort.flat_steps);
        outcome.has_matched |= doubts.as_ref().is_some_and(|doubts| doubts.has_matched);
        // Resources are read on trust, so what is said of a change rests on their passing.
        let Some(doubts) = doubts.filter(|doubts| reads.is_local() || !doubts.has_other) else {
            return Some(self.range.clone().collect());
        };
        let entries = Vec::from_iter(doubts.entries.iter().map(|at| self.range.start + at));
        // The first share answers for the other keys.
        (doubts.has_other && self.range.start == 0 || !entries.is_empty()).then_some(entries)
    }
}

impl Document {
    /// Whether flat checks alone find that no rule has anything to say. Their work is bounded.
    pub fn surely_passes(&self, policies: &[Policy]) -> bool {
        let all = Vec::from_iter(policies);
        let is_quick = !policies.iter().any(Policy::reads_resources);
        let share =
            is_quick.then(|| Share::new(self, List::Changes, 0..self.len(), &all, &Selection::All));
        share.flatten().is_some_and(|share| {
            (policies.iter()).all(|policy| share.sift(policy, &mut Outcome::default()).is_none())
        })
    }
}
