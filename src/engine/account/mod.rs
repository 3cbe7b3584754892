//! The one account of a plan, which the terminal, Markdown and the viewer all draw.
//!
//! All that a reviewer is told is decided here: what changes and why, what may be folded away,
//! and what stands between the plan and its apply. Whoever draws it chooses only the layout.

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

pub use diff::{Leaf, Mark, Node, Parts, Secrecy, Sides, compare};
pub use drift::DriftAccount;
pub use entry::{Entry, Operation};
pub use lines::{Line, compare_lines};
pub use native::Coverage;
pub use policies::PolicyEdit;
pub use review::{Approvals, Review, Ruling};

use crate::engine::run::Standing;
use crate::model::Mode;

#[derive(Default)]
pub struct Account {
    pub origin: Origin,
    /// Set if it is a saved plan of pravo.
    pub standing: Option<Standing>,
    pub policy_edits: Vec<PolicyEdit>,
    /// Those that do something, in the order of the plan.
    pub entries: Vec<Entry>,
    /// Those that change.
    pub outputs: Vec<Output>,
    /// [`Account::all_warnings`] adds those that follow from its entries and its outputs.
    pub warnings: Vec<String>,
    pub hints: Vec<String>,
    /// Set if pravo made the plan.
    pub coverage: Option<Coverage>,
    pub review: Review,
}

/// Who made a plan, when, and from what.
#[derive(Default)]
pub struct Origin {
    /// Its id, or its file.
    pub name: Option<String>,
    pub actor: Option<String>,
    pub created: Option<Timestamp>,
    pub reason: Option<String>,
    pub git_revision: Option<String>,
    /// As they were given, but for the values that are secrets.
    pub tags: Vec<String>,
    /// Set if the state stores it.
    pub stored_by: Option<String>,
    pub expires: Option<Timestamp>,
    /// Each with a role.
    approved_by: Vec<String>,
}

pub struct Output {
    pub name: String,
    /// An output may be null, which is not to be absent.
    pub sides: Sides<Data>,
    /// It was a secret, and the apply makes it public.
    pub is_disclosed: bool,
}

impl Account {
    /// Whether it changes more than outputs.
    pub fn has_actions(&self) -> bool {
        !self.entries.is_empty() || !self.policy_edits.is_empty()
    }

    /// How many there are to `add`, `change` and `destroy`, and the rarer counts that are not zero.
    pub fn totals(&self) -> Vec<(&'static str, usize)> {
        let count =
            |counts: fn(&Entry) -> bool| self.entries.iter().filter(|it| counts(it)).count();
        let always = [
            (count(|it| it.operation.creates()), "add"),
            (count(|it| it.operation == Operation::Update), "change"),
            (
                count(|it| it.operation.destroys() && it.mode == Mode::Managed),
                "destroy",
            ),
        ];
        let at_times = [
            (count(|it| it.operation.forgets()), "forget"),
            (count(|it| it.imported_from.is_some()), "import"),
            (count(|it| it.moved_from.is_some()), "move"),
            (count(|it| !it.rewrites.is_empty()), "record"),
        ];
        let parts = (always.into_iter()).chain(at_times.into_iter().filter(|it| it.0 > 0));
        parts.map(|(count, verb)| (verb, count)).collect()
    }

    /// The entries with the destroys first, and the protected ones first among those. Moves and
    /// imports follow.
    pub fn gravest_first(&self) -> Vec<&Entry> {
        let mut entries = Vec::from_iter(&self.entries);
        entries.sort_by_key(|entry| {
            let is_adopted = entry.moved_from.is_some() || entry.imported_from.is_some();
            let rank = if is_adopted {
                Operation::Keep
            } else {
                entry.operation
            };
            (!entry.is_protected, entry.operation.min(rank))
        });
        entries
    }

    /// Who has approved it without need. Approvals that are asked for are counted in the review.
    pub fn approved_by(&self) -> &[String] {
        match self.review.approvals.is_empty() {
            true => &self.origin.approved_by,
            false => &[],
        }
    }

    /// Those that would stop the apply come first.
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

/// The warnings of providers, for a plan that has no more of them than their summaries.
fn of_providers(entries: &[Entry]) -> Vec<String> {
    let of = |entry: &Entry| {
        Vec::from_iter(
            entry
                .warnings
                .iter()
                .map(|it| format!("{}: {it}", entry.addr)),
        )
    };
    entries.iter().flat_map(of).collect()
}

impl Output {
    /// Its node, or two if its shape changes. Each side goes through `redact` first.
    pub fn diff_of(&self, redact: impl Fn(Data) -> Data, secrecy: Secrecy) -> Vec<Node> {
        let named = |value| redact(Data::from_iter([(self.name.as_str(), value)]));
        let sides = self.sides.clone().map(|side| side.map(named));
        let mut nodes = compare(sides.each_ref().map(Option::as_ref), &[], secrecy);
        // It may be null on its only side, or change only in being a secret.
        for node in nodes.iter_mut().filter(|node| node.mark == Mark::Same) {
            node.mark = match self.sides {
                [None, _] => Mark::Added,
                [_, None] => Mark::Removed,
                _ => Mark::Changed,
            };
        }
        nodes
    }
}
