//! Applying a plan, as one transaction.
//!
//! Under its locks an apply checks that the plan still holds, has it judged, and writes the
//! records that need no provider. Then it walks the changes in the order that [`order`] gives.
//! Whatever happens after the transaction has begun, it is finished, and says how far it came.

mod begin;
mod change;
mod destroy;
mod order;
mod outputs;
mod stages;

use std::cell::{Cell, RefCell};
use std::collections::{BTreeSet, HashMap, HashSet};
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use super::graph::Graph;
use super::judge::{self, Judgement};
use super::saved::{Cause, Note};
use super::{Event, Loaded, Result, RunError, Runner, SavedPlan};
use crate::model::plan::Change;
use crate::model::{Action, Address};
use crate::policy;
use crate::state::{
    self, Demand, Finish, Record, Role, Snapshot, Status, Transaction, TxnId, Write,
};

#[derive(Default)]
pub struct Request {
    /// The changes to make. With none, all that remain.
    pub only: Vec<Address>,
    /// Creates of unknown outcome that may be repeated.
    pub allow_create: Vec<Address>,
    pub lock_timeout: Duration,
}

/// What a transaction did.
pub struct Applied {
    pub transaction: TxnId,
    pub tally: Tally,
    pub finished: Vec<Address>,
    /// How many changes of the plan are still to be made.
    pub remaining: usize,
    /// The plan's policy changes were written.
    pub wrote_policies: bool,
    pub changed_outputs: Vec<String>,
    /// Why it stopped, if it did not get to its end.
    pub failure: Option<RunError>,
}

#[derive(Clone, Copy, Default)]
pub struct Tally {
    pub added: usize,
    pub changed: usize,
    pub destroyed: usize,
}

struct Applier<'a> {
    runner: &'a Runner,
    loaded: &'a Loaded,
    plan: &'a SavedPlan,
    transaction: Transaction,
    /// The changes that remain, whether or not this apply makes them.
    pending: HashMap<&'a Address, &'a Change>,
    selected: BTreeSet<Address>,
    /// The addresses that a part of a plan has to do with; `None` for all that remains.
    scope: Option<BTreeSet<Address>>,
    judgement: Option<Judgement>,
    /// The changes that are judged again once their inputs are known.
    waiting: BTreeSet<String>,
    /// Nodes that have their final value in the root.
    visited: RefCell<HashSet<Address>>,
    finished: RefCell<BTreeSet<Address>>,
    tally: Cell<Tally>,
}

fn recorded_graph(snapshot: &Snapshot) -> Graph {
    Graph::of_records(snapshot, Address::clone)
}

impl Runner {
    /// The changes that a request would make, if the root is still the one that was planned.
    pub fn selection(&self, loaded: &Loaded, request: &Request) -> Result<BTreeSet<Address>> {
        let differences = self.differences_from(&loaded.plan)?;
        if !differences.is_empty() {
            return Err(RunError::stale(differences));
        }
        match request.only.as_slice() {
            [] => Ok(loaded.progress.remaining()),
            only => (loaded.progress).select(only, &recorded_graph(&self.state.snapshot())),
        }
    }

    /// An error means that no transaction began. Later ones are in [`Applied::failure`].
    pub async fn apply(&self, loaded: &Loaded, request: &Request) -> Result<Applied> {
        let (plan, progress) = (&loaded.plan, &loaded.progress);
        let selected = self.selection(loaded, request)?;
        self.read_variables()?;
        let remaining = progress.remaining();
        let scope = (selected != remaining).then(|| progress.scope(&selected));
        let begin = self.opening(loaded, request, &selected, scope.as_ref());
        let wrote_policies = !begin.policy_edits.is_empty();
        let transaction = self.begin(begin).await?;
        self.tell(Event::Locked {
            transaction: transaction.id().to_string(),
        });
        let pending = plan.pending().filter(|c| remaining.contains(&c.addr));
        let mut applier = Applier {
            runner: self,
            loaded,
            plan,
            transaction,
            pending: pending.map(|change| (&change.addr, change)).collect(),
            selected,
            scope,
            judgement: None,
            waiting: BTreeSet::new(),
            visited: RefCell::default(),
            finished: RefCell::default(),
            tally: Cell::default(),
        };

        let mut finish = Finish::default();
        let mut errors = Vec::new();
        if let Err(refusal) = applier.submit_to_policies().await {
            finish.status = Status::Rejected;
            errors.push(refusal);
        } else {
            errors.extend(self.with_providers(applier.run()).await.err());
            match applier.outputs(errors.is_empty()) {
                Ok(outputs) => finish.outputs = outputs,
                // After a failure the root may lack values, and the failure is the news.
                Err(error) if errors.is_empty() => errors.push(error),
                Err(_) => {}
            }
            if !errors.is_empty() {
                finish.status = Status::Failed;
            }
        }
        let (tally, failure) = (applier.tally.get(), RunError::gather(errors).err());
        let changed_outputs = finish.outputs.keys().cloned().collect();
        finish.summary = tally.to_string();
        finish.error = failure.as_ref().map(RunError::to_string);
        finish.notes = (applier.judgement.as_ref()).map_or(Vec::new(), |j| j.verdicts.notes());
        let unfinished = applier.transaction.finish(finish).await.err();
        let failure = RunError::gather(failure.into_iter().chain(unfinished.map(Into::into))).err();
        let finished = applier.finished.take();
        Ok(Applied {
            transaction: applier.transaction.id().clone(),
            tally,
            remaining: remaining.difference(&finished).count(),
            finished: finished.into_iter().collect(),
            wrote_policies: wrote_policies && failure.is_none(),
            changed_outputs,
            failure,
        })
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Tally {
            added,
            changed,
            destroyed,
        } = self;
        write!(f, "{added} added, {changed} changed, {destroyed} destroyed")
    }
}

impl Applier<'_> {
    /// The whole plan is judged, however little of it is applied now.
    async fn submit_to_policies(&mut self) -> Result<()> {
        if !self.plan.document.changes_resources() {
            return Ok(());
        }
        let snapshot = self.transaction.snapshot();
        let policies = judge::in_force(&snapshot)?;
        self.judgement = self
            .plan
            .judge(policies, &snapshot, self.transaction.started());
        let Some(judgement) = &self.judgement else {
            return Ok(());
        };
        (judgement.verdicts.warnings().into_iter()).for_each(|text| self.runner.warn(text));
        judgement.refusal()?;
        self.waiting = judgement.verdicts.waiting();
        if let Some(approvals) = judgement.verdicts.approvals() {
            let demand = Demand {
                min: approvals.min.try_into().unwrap_or(usize::MAX),
                role: match approvals.role {
                    policy::Role::Writer => Role::Writer,
                    policy::Role::Admin => Role::Admin,
                },
                allow_self: approvals.own,
                asked_by: approvals.asked_by,
            };
            self.transaction.require_approvals(&demand).await?;
        }
        Ok(())
    }

    fn record_at(&self, address: &Address) -> Option<Arc<Record>> {
        self.runner.state.snapshot().get(address).cloned()
    }

    fn count(&self, part: impl FnOnce(&mut Tally) -> &mut usize) {
        let mut tally = self.tally.get();
        *part(&mut tally) += 1;
        self.tally.set(tally);
    }

    fn mark_finished(&self, address: &Address) {
        self.finished.borrow_mut().insert(address.clone());
    }

    fn in_scope(&self, address: &Address) -> bool {
        (self.scope.as_ref()).is_none_or(|scope| scope.contains(address))
    }

    /// Writes the moves, the imports and the other records that need no provider, all at once.
    async fn write_notes(&self) -> Result<()> {
        let due = |at: &Address| self.in_scope(at) && !self.loaded.progress.is_touched(at);
        let moves = self.plan.moves.iter().filter(|(to, _)| due(to));
        let mut changes: Vec<_> = moves
            .map(|(to, from)| entry(to, Action::Move.as_str(), Write::MoveFrom(from.clone())))
            .collect();
        for (address, Note { cause, resource }) in self.plan.notes.iter().filter(|(at, _)| due(at))
        {
            let resource = resource.clone();
            changes.push(match cause {
                _ if self.plan.moves.contains_key(address) => {
                    entry(address, Action::Move.as_str(), Write::Touch(resource))
                }
                Cause::Refresh { differs: false } => {
                    entry(address, "refresh", Write::Touch(resource))
                }
                Cause::Refresh { differs: true } => entry(address, "refresh", Write::Put(resource)),
                Cause::Read => entry(address, Action::Read.as_str(), Write::Put(resource)),
                Cause::Import => entry(address, "import", Write::Put(resource)),
                Cause::Rewrite => entry(address, "rewrite", Write::Put(resource)),
            });
        }
        if changes.is_empty() {
            return Ok(());
        }
        let done = changes.iter().filter(|change| {
            ["move", "import"].contains(&change.action.as_str())
                && !self.pending.contains_key(&change.address)
        });
        let done: Vec<_> = done.map(|change| change.address.clone()).collect();
        self.transaction.record(changes).await?;
        self.finished.borrow_mut().extend(done);
        Ok(())
    }
}

fn entry(address: &Address, action: &str, write: Write) -> state::Change {
    state::Change {
        address: address.clone(),
        action: action.to_owned(),
        write,
        diff: None,
    }
}
