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
    /// About the plan as a whole. [`Account::all_warnings`] has those of its entries too.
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
    /// Each with a role. [`Review::approvals`] says which of them count.
    pub approved_by: Vec<String>,
}

pub struct Output {
    pub name: String,
    /// An output may be null, which is not to be absent.
    pub sides: Sides<Data>,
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

    /// Those that would stop the apply come first.
    pub fn all_warnings(&self) -> Vec<String> {
        let protected = (self.entries.iter())
            .filter_map(|entry| Some(format!("{} is {}", entry.addr, entry.protection()?)));
        let of_providers = self.entries.iter().flat_map(|entry| {
            (entry.warnings.iter()).map(|warning| format!("{}: {warning}", entry.addr))
        });
        (protected.chain(self.warnings.iter().cloned()))
            .chain(of_providers)
            .collect()
    }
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
