//! How far a plan has been applied, and whether the rest still can be.
//!
//! An apply changes the very records that its plan expects, so after a first stage the plan would
//! be stale by its own doing. The log says what each stage wrote, and the expectations move on to
//! that. All of this works on the plan's outline, so it needs no key.

use std::collections::{BTreeMap, BTreeSet};

use crate::engine::run::graph::{Graph, closure};
use crate::engine::run::order::Order;
use crate::engine::run::{Result, RunError};
use crate::model::{Action, Address};
use crate::state::{self, Expectations, LogEntry, Outline, Snapshot, TxnId, Version};

/// What the log calls a change that failed and left something behind.
pub const TAINTED: &str = "tainted";
pub const PARTIAL: &str = "partial";
pub const UNSETTLED: &str = "unsettled";

/// What the log calls a change to a record alone, beside a move.
pub const IMPORT: &str = "import";
pub const REWRITE: &str = "rewrite";

pub fn needs_no_provider(action: &str) -> bool {
    [Action::Move.as_str(), IMPORT, REWRITE].contains(&action)
}

pub struct Progress {
    outline: Outline,
    finished: BTreeMap<Address, TxnId>,
    /// Addresses that a stage wrote, whether or not it finished their changes.
    touched: BTreeSet<Address>,
    /// Some stage ran to its end.
    applied: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Pending,
    Partial,
    /// Some of its changes can still be applied with `--only`.
    PartlyStale,
    Stale,
    Applied,
    Expired,
}

impl Status {
    pub fn as_str(self) -> &'static str {
        match self {
            Status::Pending => "pending",
            Status::Partial => "partial",
            Status::PartlyStale => "partly-stale",
            Status::Stale => "stale",
            Status::Applied => "applied",
            Status::Expired => "expired",
        }
    }

    /// Whether some of the plan can still be applied.
    pub fn is_open(self) -> bool {
        matches!(
            self,
            Status::Pending | Status::Partial | Status::PartlyStale
        )
    }
}

impl Progress {
    pub(super) fn untouched(outline: Outline) -> Progress {
        Progress {
            outline,
            finished: BTreeMap::new(),
            touched: BTreeSet::new(),
            applied: false,
        }
    }

    /// After these applies of the plan, oldest first.
    pub(super) fn after(outline: Outline, runs: &[LogEntry], snapshot: &Snapshot) -> Progress {
        let planned: BTreeMap<_, _> = outline.actions.iter().cloned().collect();
        let mut progress = Progress::untouched(outline);
        let ours = |id: &TxnId| runs.iter().any(|run| run.id == *id);
        let expect = &mut progress.outline.expect;
        let generations: BTreeSet<_> = (expect.records.values().flatten())
            .map(|version| version.generation.clone())
            .collect();
        for run in runs {
            progress.applied |= run.status == state::Status::Applied;
            for change in &run.changes {
                let address = &change.addr;
                progress.touched.insert(address.clone());
                if planned.get(address) == Some(&change.action) {
                    progress.finished.insert(address.clone(), run.id.clone());
                }
                if progress.finished.contains_key(address) || change.after_revision.is_none() {
                    expect.dependents.remove(address);
                }
                // The rest of the plan was not made for a half-made object.
                let damaged = [TAINTED, PARTIAL, UNSETTLED].contains(&change.action.as_str());
                let Some(expected) = expect.records.get_mut(address).filter(|_| !damaged) else {
                    continue;
                };
                let generation = (snapshot.get(address).map(|r| &r.version.generation))
                    .filter(|&id| ours(id) || generations.contains(id))
                    .unwrap_or(&run.id);
                *expected = change.after_revision.map(|revision| Version {
                    generation: generation.clone(),
                    revision,
                });
            }
        }
        // Policies are written together, by the stage that finishes the plan.
        let written = |name: &String| snapshot.policy(name).is_some_and(|v| ours(&v.transaction));
        if expect.policies.keys().any(written) {
            expect.policies.clear();
        }
        progress
    }

    /// The transaction that made the change at `address`.
    pub fn finished_in(&self, address: &Address) -> Option<&TxnId> {
        self.finished.get(address)
    }

    pub(in crate::engine::run) fn is_touched(&self, address: &Address) -> bool {
        self.touched.contains(address)
    }

    pub(in crate::engine::run) fn expectations(&self) -> &Expectations {
        &self.outline.expect
    }

    pub fn remaining(&self) -> BTreeSet<Address> {
        let all = self.outline.actions.iter().map(|(address, _)| address);
        let open = all.filter(|address| !self.finished.contains_key(address));
        open.cloned().collect()
    }

    pub fn is_started(&self) -> bool {
        !self.finished.is_empty()
    }

    /// Whether applying it again would do nothing.
    pub fn is_spent(&self) -> bool {
        self.applied && self.remaining().is_empty() && self.outline.expect.policies.is_empty()
    }

    /// `selected`, and every address that those changes read.
    pub(in crate::engine::run) fn scope(&self, selected: &BTreeSet<Address>) -> BTreeSet<Address> {
        closure(selected.iter().cloned(), |address| {
            self.outline
                .edges
                .get(address)
                .into_iter()
                .flatten()
                .cloned()
        })
    }

    /// The remaining changes among `only`, which must not need any that is left out.
    pub(in crate::engine::run) fn select(
        &self,
        only: &[Address],
        recorded: &Graph,
        order: &Order,
    ) -> Result<BTreeSet<Address>> {
        let actions: BTreeMap<_, _> = self.outline.actions.iter().cloned().collect();
        if let Some(stranger) = only.iter().find(|at| !actions.contains_key(at)) {
            return Err(RunError::NotInPlan(stranger.clone()));
        }
        let remaining = self.remaining();
        let selected = only.iter().filter(|at| remaining.contains(at)).cloned();
        let selected: BTreeSet<_> = selected.collect();
        let is = |address: &Address, action: Action| actions[address] == action.as_str();
        let (deletes, others): (BTreeSet<_>, BTreeSet<_>) = (selected.iter().cloned())
            .partition(|at| is(at, Action::Delete) || is(at, Action::Forget));
        let mut needed = self.scope(&others);
        needed.extend(recorded.downstream(deletes));
        needed.extend(order.needed_by(&selected));
        // Changes to records alone are written for whatever needs them.
        let missing = (remaining.difference(&selected))
            .filter(|at| needed.contains(at) && !needs_no_provider(&actions[at]));
        let missing: Vec<_> = missing.cloned().collect();
        match missing.is_empty() {
            true => Ok(selected),
            false => Err(RunError::OpenSelection(missing)),
        }
    }

    /// As far as the state can tell. It knows nothing of anyone's files.
    pub(super) fn status(&self, snapshot: &Snapshot) -> Status {
        let expect = &self.outline.expect;
        if self.is_spent() {
            return Status::Applied;
        }
        if snapshot.check(expect).is_empty() {
            return if self.is_started() {
                Status::Partial
            } else {
                Status::Pending
            };
        }
        let changed = expect.records.iter().filter(|(address, expected)| {
            snapshot.get(address).map(|record| &record.version) != expected.as_ref()
        });
        let graph = Graph::new(self.outline.edges.clone());
        let in_use = snapshot.new_dependents(expect).map(|(doomed, _)| doomed);
        let affected = graph.downstream(changed.map(|(address, _)| address).chain(in_use).cloned());
        let same_state = expect.lineage.is_none() || expect.lineage.as_ref() == snapshot.lineage();
        match same_state && !self.remaining().is_subset(&affected) {
            true => Status::PartlyStale,
            false => Status::Stale,
        }
    }
}
