//! Runs flat checks as a prefilter, to find the entries that the evaluator still has to judge.

use std::ops::Range;

use pravo_cue::Data;
use pravo_cue::encoding::json::Selection;

use super::flat;
use super::rule_result::RuleResult;
use crate::policy::document::Document;
use crate::policy::rule::{EntryList, ListUse, Policy};

/// A range of a list's entries. They are read once for all rules, and only as far as those rules
/// read them.
pub struct Chunk {
    list: EntryList,
    range: Range<usize>,
    data: Data,
}

/// The parts of a document that any of these policies reads.
pub fn selection(policies: &[Policy]) -> Selection {
    let mut wanted = Selection::default();
    (policies.iter()).for_each(|policy| wanted.merge(&policy.rule.reads.selection));
    wanted
}

impl Chunk {
    /// `policies` must be all local, or a single one. Returns `None` if an entry cannot be read;
    /// the error is reported when the evaluator is given that entry.
    pub fn new(
        document: &Document,
        list: EntryList,
        range: Range<usize>,
        policies: &[&Policy],
        wanted: &Selection,
    ) -> Option<Chunk> {
        let resources = policies.iter().any(|policy| policy.reads_resources());
        let indices = Vec::from_iter(range.clone());
        let data = match policies.iter().all(|policy| policy.rule.reads.is_local()) {
            true => document.to_data_with_entries(list, &indices, resources, wanted),
            false => (document.read_changes(&indices, wanted))
                .and_then(|changes| document.to_data_with_changes(&changes, resources)),
        };
        let data = data.ok()?;
        Some(Chunk { list, range, data })
    }

    /// The entries that the evaluator must judge, or `None` if it need not judge anything.
    pub fn unconfirmed_entries(
        &self,
        policy: &Policy,
        outcome: &mut RuleResult,
    ) -> Option<Vec<usize>> {
        let (rule, reads) = (&policy.rule.residual, &policy.rule.reads);
        let list = (reads.changes != ListUse::Whole).then(|| self.list.key());
        let unconfirmed = flat::confirm(rule, &self.data, list, &mut outcome.work.flat_steps);
        outcome.has_matched |= unconfirmed.as_ref().is_some_and(|it| it.has_matched);
        // A rule that is not local reads other entries without checking them, so its changes are
        // confirmed only if the rest of the document is too.
        let Some(unconfirmed) = unconfirmed.filter(|it| reads.is_local() || !it.outside_list)
        else {
            return Some(self.range.clone().collect());
        };
        let entries = Vec::from_iter(unconfirmed.entries.iter().map(|at| self.range.start + at));
        // The keys outside the list are the same for all chunks, so only the first has them judged.
        (unconfirmed.outside_list && self.range.start == 0 || !entries.is_empty())
            .then_some(entries)
    }
}

impl Document {
    /// Whether flat checks alone confirm that every rule passes. Their work is bounded.
    pub fn surely_passes(&self, policies: &[Policy]) -> bool {
        let all = Vec::from_iter(policies);
        let is_quick = !policies.iter().any(Policy::reads_resources);
        let chunk = is_quick.then(|| {
            Chunk::new(
                self,
                EntryList::Changes,
                0..self.len(),
                &all,
                &Selection::All,
            )
        });
        chunk.flatten().is_some_and(|chunk| {
            (policies.iter()).all(|policy| {
                chunk
                    .unconfirmed_entries(policy, &mut RuleResult::default())
                    .is_none()
            })
        })
    }
}
