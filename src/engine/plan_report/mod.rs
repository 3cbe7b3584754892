//! Builds the report of a plan, which the terminal, Markdown and the viewer all render.
//!
//! All that a reviewer is told is decided here: what changes and why, what may be folded away, and
//! what prevents the apply. A renderer chooses only the layout.

mod diff;
mod drift;
mod entry;
mod foreign;
mod lines;
mod native;
mod pairing;
mod policies;
mod review;

use jiff::Timestamp;
use pravo_cue::Data;

pub use diff::{DiffChildren, DiffKind, DiffNode, Leaf, Secrecy, Sides, compare};
pub use drift::DriftReport;
pub use entry::{Operation, ReportEntry};
pub use lines::{Line, compare_lines};
pub use native::Coverage;
pub use policies::PolicyEdit;
pub use review::{Approvals, PolicyOutcome, Review};

use crate::engine::run::Applicability;
use crate::model::Mode;

/// All that a reviewer is told about one plan.
#[derive(Default)]
pub struct PlanReport {
    pub origin: PlanMetadata,
    /// Whether the plan can still be applied. Set only for a saved pravo plan.
    pub applicability: Option<Applicability>,
    pub policy_edits: Vec<PolicyEdit>,
    /// The entries that have an effect, in the order of the plan.
    pub entries: Vec<ReportEntry>,
    /// The outputs that change.
    pub outputs: Vec<OutputEntry>,
    /// [`PlanReport::all_warnings`] adds to these the warnings that follow from entries and
    /// outputs.
    pub warnings: Vec<String>,
    pub hints: Vec<String>,
    /// Set if pravo made the plan.
    pub coverage: Option<Coverage>,
    pub review: Review,
}

/// Who made a plan, when, and from what.
#[derive(Default)]
pub struct PlanMetadata {
    /// The plan's id, or the name of its file.
    pub name: Option<String>,
    pub actor: Option<String>,
    pub created: Option<Timestamp>,
    pub reason: Option<String>,
    pub git_revision: Option<String>,
    /// The tags as they were given, with secret values redacted.
    pub tags: Vec<String>,
    /// Who stored the plan, if it is stored in the state.
    pub stored_by: Option<String>,
    pub expires: Option<Timestamp>,
    /// The approvers, each as `NAME (ROLE)`.
    approved_by: Vec<String>,
}

/// An output that the plan changes.
pub struct OutputEntry {
    pub name: String,
    /// A side is `None` if the output does not exist there, which differs from being null.
    pub sides: Sides<Data>,
    /// Whether it was sensitive and the apply makes it public.
    pub is_disclosed: bool,
}

impl PlanReport {
    /// Whether it changes more than outputs.
    pub fn has_actions(&self) -> bool {
        !self.entries.is_empty() || !self.policy_edits.is_empty()
    }

    /// The number of objects to `add`, `change` and `destroy`, followed by the counts of other
    /// actions that are not zero.
    pub fn totals(&self) -> Vec<(&'static str, usize)> {
        let count =
            |counts: fn(&ReportEntry) -> bool| self.entries.iter().filter(|it| counts(it)).count();
        let always = [
            (count(|it| it.operation.creates()), "add"),
            (count(|it| it.operation == Operation::Update), "change"),
            (
                count(|it| it.operation.destroys() && it.mode == Mode::Managed),
                "destroy",
            ),
        ];
        let if_any = [
            (count(|it| it.operation.forgets()), "forget"),
            (count(|it| it.imported_from.is_some()), "import"),
            (count(|it| it.moved_from.is_some()), "move"),
            (count(|it| !it.rewrites.is_empty()), "record"),
        ];
        let parts = (always.into_iter()).chain(if_any.into_iter().filter(|it| it.0 > 0));
        parts.map(|(count, verb)| (verb, count)).collect()
    }

    /// The entries with the destroys first, and the protected ones first among those. Moves and
    /// imports follow.
    pub fn most_severe_first(&self) -> Vec<&ReportEntry> {
        let mut entries = Vec::from_iter(&self.entries);
        entries.sort_by_key(|entry| {
            let is_moved_or_imported = entry.moved_from.is_some() || entry.imported_from.is_some();
            let rank = if is_moved_or_imported {
                Operation::Keep
            } else {
                entry.operation
            };
            (!entry.is_protected, entry.operation.min(rank))
        });
        entries
    }

    /// The approvers, if the plan needs no approvals. Otherwise this is empty, since the review
    /// lists them.
    pub fn approved_by(&self) -> &[String] {
        match self.review.approvals.is_empty() {
            true => &self.origin.approved_by,
            false => &[],
        }
    }

    /// Every warning, beginning with those that would stop the apply.
    pub fn all_warnings(&self) -> Vec<String> {
        let protected = (self.entries.iter())
            .filter_map(|entry| Some(format!("{} is {}", entry.addr, entry.protection()?)));
        let outputs = self.outputs.iter().filter(|output| output.is_disclosed);
        let outputs = outputs.map(|it| format!("the output {} is no longer sensitive", it.name));
        (protected
            .chain(self.warnings.iter().cloned())
            .chain(outputs))
        .collect()
    }
}

/// Collects the providers' warnings from the entries, for a plan that does not have their full
/// text.
fn provider_warnings(entries: &[ReportEntry]) -> Vec<String> {
    let of = |entry: &ReportEntry| {
        Vec::from_iter(
            entry
                .warnings
                .iter()
                .map(|it| format!("{}: {it}", entry.addr)),
        )
    };
    entries.iter().flat_map(of).collect()
}

impl OutputEntry {
    /// The output's diff: one node, or two if its shape changes. Each side goes through `redact`
    /// first.
    pub fn diff_of(&self, redact: impl Fn(Data) -> Data, secrecy: Secrecy) -> Vec<DiffNode> {
        let named = |value| redact(Data::from_iter([(self.name.as_str(), value)]));
        let sides = self.sides.clone().map(|side| side.map(named));
        let mut nodes = compare(sides.each_ref().map(Option::as_ref), &[], secrecy);
        // The values can compare equal if the only side is null, or if only the sensitivity
        // changes.
        for node in nodes.iter_mut().filter(|node| node.mark == DiffKind::Same) {
            node.mark = match self.sides {
                [None, _] => DiffKind::Added,
                [_, None] => DiffKind::Removed,
                _ => DiffKind::Changed,
            };
        }
        nodes
    }
}
