//! Tracks how much of a plan has been applied, and whether the rest still can be.
//!
//! An apply changes the very records whose versions its plan expects, so a first stage would make
//! the plan stale. To prevent that, the expected versions are advanced to what the state's log says
//! each stage wrote. All of this uses only the plan's outline, so it works without the state's key.

use std::collections::{BTreeMap, BTreeSet};

use crate::engine::run::graph::{Graph, closure};
use crate::engine::run::order::ApplyOrder;
use crate::engine::run::{Result, RunError};
use crate::model::{Action, Address};
use crate::state::{self, Expectations, LogEntry, PlanOutline, RecordVersion, Snapshot, TxnId};

/// A plan's outline, with what earlier applies of the plan have done.
pub struct Progress {
    outline: PlanOutline,
    /// The transaction that finished each change.
    finished: BTreeMap<Address, TxnId>,
    /// Addresses that a stage wrote, whether or not it finished their changes.
    touched: BTreeSet<Address>,
    /// Whether some stage ran to its end.
    applied: bool,
}

/// Whether a saved plan has been applied, and whether it still can be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PlanStatus {
    Pending,
    Partial,
    /// Some of its changes can still be applied with `--only`.
    PartlyStale,
    Stale,
    Applied,
    Expired,
}

impl PlanStatus {
    pub fn as_str(self) -> &'static str {
        match self {
            PlanStatus::Pending => "pending",
            PlanStatus::Partial => "partial",
            PlanStatus::PartlyStale => "partly-stale",
            PlanStatus::Stale => "stale",
            PlanStatus::Applied => "applied",
            PlanStatus::Expired => "expired",
        }
    }

    /// Whether some of the plan can still be applied.
    pub fn is_open(self) -> bool {
        matches!(
            self,
            PlanStatus::Pending | PlanStatus::Partial | PlanStatus::PartlyStale
        )
    }
}

impl Progress {
    pub(super) fn untouched(outline: PlanOutline) -> Progress {
        Progress {
            outline,
            finished: BTreeMap::new(),
            touched: BTreeSet::new(),
            applied: false,
        }
    }

    /// The progress after `runs`, the applies of this plan, oldest first.
    pub(super) fn after(outline: PlanOutline, runs: &[LogEntry], snapshot: &Snapshot) -> Progress {
        let planned: BTreeMap<_, _> = outline.actions.iter().cloned().collect();
        let mut progress = Progress::untouched(outline);
        let ours = |id: &TxnId| runs.iter().any(|run| run.id == *id);
        let expect = &mut progress.outline.expect;
        let generations: BTreeSet<_> = (expect.records.values().flatten())
            .map(|version| version.generation.clone())
            .collect();
        for run in runs {
            progress.applied |= run.status == state::TxnStatus::Applied;
            for change in &run.changes {
                let address = &change.addr;
                progress.touched.insert(address.clone());
                if planned.get(address) == Some(&change.action) {
                    progress.finished.insert(address.clone(), run.id.clone());
                }
                if progress.finished.contains_key(address) || change.after_revision.is_none() {
                    expect.dependents.remove(address);
                }
                // A failed change keeps its old expectation, and so makes the rest of the plan
                // stale.
                let damaged = change.action.is_failure();
                let Some(expected) = expect.records.get_mut(address).filter(|_| !damaged) else {
                    continue;
                };
                let generation = (snapshot.get(address).map(|r| &r.version.generation))
                    .filter(|&id| ours(id) || generations.contains(id))
                    .unwrap_or(&run.id);
                *expected = change.after_revision.map(|revision| RecordVersion {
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
    pub fn is_fully_applied(&self) -> bool {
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

    /// The remaining changes that `only` names, by their addresses or those of their groups. Fails
    /// if one of them needs a change that is not named.
    pub(in crate::engine::run) fn select(
        &self,
        only: &[Address],
        recorded: &Graph,
        order: &ApplyOrder,
    ) -> Result<BTreeSet<Address>> {
        let actions: BTreeMap<_, _> = self.outline.actions.iter().cloned().collect();
        let mut named = BTreeSet::new();
        for address in only {
            // Only a group stands for what is below it. A resource's deposed objects are below it too.
            let is_group = !actions.contains_key(address);
            let planned = actions.range(address..).map(|(at, _)| at);
            let mut members = planned
                .take_while(|at| *at == address || is_group && at.starts_with(address))
                .peekable();
            if members.peek().is_none() {
                return Err(RunError::NotInPlan(address.clone()));
            }
            named.extend(members.cloned());
        }
        let remaining = self.remaining();
        let selected: BTreeSet<_> = named.intersection(&remaining).cloned().collect();
        let is = |address: &Address, action: Action| actions[address] == action.into();
        let (deletes, others): (BTreeSet<_>, BTreeSet<_>) = (selected.iter().cloned())
            .partition(|at| is(at, Action::Delete) || is(at, Action::Forget));
        let mut needed = self.scope(&others);
        needed.extend(recorded.downstream(deletes));
        needed.extend(order.needed_by(&selected));
        // A change to a record alone need not be selected: it is written when a selected one needs
        // it.
        let missing = (remaining.difference(&selected))
            .filter(|at| needed.contains(at) && !actions[at].needs_no_provider());
        let missing: Vec<_> = missing.cloned().collect();
        match missing.is_empty() {
            true => Ok(selected),
            false => Err(RunError::IncompleteSelection(missing)),
        }
    }

    /// The plan's status as far as the state can tell, without comparing the root's files.
    pub(super) fn status(&self, snapshot: &Snapshot) -> PlanStatus {
        let expect = &self.outline.expect;
        if self.is_fully_applied() {
            return PlanStatus::Applied;
        }
        if expect.stale_reasons(snapshot).is_empty() {
            return if self.is_started() {
                PlanStatus::Partial
            } else {
                PlanStatus::Pending
            };
        }
        let changed = expect.records.iter().filter(|(address, expected)| {
            snapshot.get(address).map(|record| &record.version) != expected.as_ref()
        });
        let graph = Graph::new(self.outline.edges.clone());
        let in_use = expect
            .new_dependents(snapshot)
            .map(|(destroyed, _)| destroyed);
        let affected = graph.downstream(changed.map(|(address, _)| address).chain(in_use).cloned());
        let same_state = expect.lineage.is_none() || expect.lineage.as_ref() == snapshot.lineage();
        match same_state && !self.remaining().is_subset(&affected) {
            true => PlanStatus::PartlyStale,
            false => PlanStatus::Stale,
        }
    }
}
