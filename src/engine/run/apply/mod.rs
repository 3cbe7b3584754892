//! Applying a plan, as one transaction.
//!
//! Under its locks an apply checks that the plan is not stale, has the policies judge it, and
//! writes the records that need no provider. Then it makes the changes in [order](super::order).
//! Once the transaction has begun it is always finished, and its log entry says what was done.

mod begin;
mod change;
mod destroy;
mod guards;
mod outputs;
mod plan_and_apply;
mod prepare;
mod record_updates;
mod shared_objects;
mod steps;

use std::cell::{Cell, RefCell};
use std::collections::{BTreeSet, HashMap, HashSet};
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

pub use begin::begin;
pub use guards::count_changes_to_apply;
pub use plan_and_apply::{Reviewer, plan_and_apply};

use super::duplicates::DuplicateIndex;
use super::error::require_none;
use super::judge::Judgement;
use super::{Event, LoadedPlan, Result, RunError, Runner, SavedPlan};
use crate::model::plan::Change;
use crate::model::{Address, Value};
use crate::state::{
    self, FinishRequest, Record, RecordAction, RecordWrite, Transaction, TxnId, TxnStatus,
};
use begin::begin_request;
use guards::{require_complete_destroy, select_changes};

/// The options of an apply.
#[derive(Default)]
pub struct ApplyOptions {
    /// The changes to make. If empty, all that remain.
    pub only: Vec<Address>,
    /// Addresses that may be created although the outcome of an earlier create is unknown.
    pub allow_create: Vec<Address>,
    /// Records that may be destroyed although they were last applied with `prevent_destroy`.
    pub allow_destroy: Vec<Address>,
    pub lock_timeout: Duration,
}

/// What a transaction did.
pub struct ApplyResult {
    pub transaction: TxnId,
    pub counts: ChangeCounts,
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
pub struct ChangeCounts {
    pub added: usize,
    pub changed: usize,
    pub destroyed: usize,
    pub forgotten: usize,
}

/// The working state of one apply.
struct Applier<'a> {
    runner: &'a Runner,
    loaded: &'a LoadedPlan,
    plan: &'a SavedPlan,
    transaction: Transaction,
    /// The changes that remain, whether or not this apply makes them.
    pending: HashMap<&'a Address, &'a Change>,
    /// The remaining changes that this apply makes.
    selected: BTreeSet<Address>,
    /// In a stage (an apply with `--only`), the selected addresses and all that they read. `None`
    /// if all remaining changes are applied.
    scope: Option<BTreeSet<Address>>,
    judgement: Option<Judgement>,
    /// In a stage, the verdicts on the resources as the stage leaves them.
    stage_judgement: Option<Judgement>,
    /// Nodes that have their final value in the root.
    visited: RefCell<HashSet<Address>>,
    finished: RefCell<BTreeSet<Address>>,
    /// The objects that this apply has created, by type and id.
    created: RefCell<HashMap<(String, Value), Address>>,
    duplicates: DuplicateIndex,
    counts: Cell<ChangeCounts>,
}

/// Applies a plan. If `refusal` is set, it changes nothing and logs a rejected transaction instead.
pub async fn apply_or_reject(
    runner: &Runner,
    refusal: Option<RunError>,
    loaded: &LoadedPlan,
    request: &ApplyOptions,
) -> Result<ApplyResult> {
    let (plan, progress) = (&loaded.plan, &loaded.progress);
    let selected = select_changes(runner, loaded, request)?;
    let mut seed = [0; 32];
    getrandom::fill(&mut seed).map_err(RunError::Entropy)?;
    (runner.evaluation.root()).set_clock(plan.document.created, Some(seed));
    runner.evaluation.read_variables(&runner.state)?;
    plan.document.note_secrets(runner.sensitivity.secrets());
    let remaining = progress.remaining();
    let scope = (selected != remaining).then(|| progress.scope(&selected));
    let locks = begin_request(runner, loaded, request, &selected, scope.as_ref());
    let wrote_policies = !locks.policy_edits.is_empty();
    let transaction = begin(runner, locks).await?;
    runner.reporter.emit(Event::Locked {
        transaction: transaction.id().to_string(),
    });
    let pending = plan.pending().filter(|c| remaining.contains(&c.addr));
    let mut applier = Applier {
        runner,
        loaded,
        plan,
        transaction,
        pending: pending.map(|change| (&change.addr, change)).collect(),
        selected,
        scope,
        judgement: None,
        stage_judgement: None,
        visited: RefCell::default(),
        finished: RefCell::default(),
        created: RefCell::default(),
        duplicates: DuplicateIndex::default(),
        counts: Cell::default(),
    };

    let mut finish = FinishRequest::default();
    let mut errors = Vec::new();
    if let Some(refusal) = applier.check_under_locks().await.err().or(refusal) {
        finish.status = TxnStatus::Rejected;
        errors.push(refusal);
    } else {
        errors.extend(runner.with_providers(applier.run()).await.err());
        match applier.outputs(errors.is_empty()) {
            Ok((outputs, failures)) => {
                finish.outputs = outputs;
                errors.extend(require_none(failures).err());
            }
            // After a failure the root may lack values, so only that failure is reported.
            Err(error) if errors.is_empty() => errors.push(error),
            Err(_) => {}
        }
        if errors.is_empty() && applier.completes_whole_plan() {
            errors.extend(require_complete_destroy(runner, loaded).err());
        }
        if !errors.is_empty() {
            finish.status = TxnStatus::Failed;
        }
    }
    let (counts, failure) = (applier.counts.get(), RunError::gather(errors).err());
    let changed_outputs = finish.outputs.keys().cloned().collect();
    finish.summary = counts.to_string();
    finish.error = failure.as_ref().map(RunError::to_string);
    finish.notes = (applier.judgement.as_ref()).map_or(Vec::new(), |j| j.verdicts.notes());
    let unfinished = applier.transaction.finish(finish).await.err();
    let failure = RunError::gather(failure.into_iter().chain(unfinished.map(Into::into))).err();
    let finished = applier.finished.take();
    Ok(ApplyResult {
        transaction: applier.transaction.id().clone(),
        counts,
        remaining: remaining.difference(&finished).count(),
        finished: finished.into_iter().collect(),
        wrote_policies: wrote_policies && failure.is_none(),
        changed_outputs,
        failure,
    })
}

impl fmt::Display for ChangeCounts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ChangeCounts {
            added,
            changed,
            destroyed,
            forgotten,
        } = self;
        write!(f, "{added} added, {changed} changed, {destroyed} destroyed")?;
        match forgotten {
            0 => Ok(()),
            _ => write!(f, ", {forgotten} forgotten"),
        }
    }
}

impl Applier<'_> {
    fn record_at(&self, address: &Address) -> Option<Arc<Record>> {
        self.runner.state.snapshot().get(address).cloned()
    }

    fn count(&self, part: impl FnOnce(&mut ChangeCounts) -> &mut usize) {
        let mut counts = self.counts.get();
        *part(&mut counts) += 1;
        self.counts.set(counts);
    }

    fn mark_finished(&self, address: &Address) {
        self.finished.borrow_mut().insert(address.clone());
    }

    fn in_scope(&self, address: &Address) -> bool {
        (self.scope.as_ref()).is_none_or(|scope| scope.contains(address))
    }

    /// Whether this apply writes the plan's move and record update for an address.
    fn writes_update_of(&self, address: &Address) -> bool {
        self.in_scope(address) && !self.loaded.progress.is_touched(address)
    }

    /// Whether this apply completes a plan of the whole root.
    fn completes_whole_plan(&self) -> bool {
        self.scope.is_none() && self.plan.targeted.is_none()
    }
}

fn state_change(
    address: &Address,
    action: RecordAction,
    write: RecordWrite,
) -> state::RecordChange {
    state::RecordChange {
        address: address.clone(),
        action,
        write,
        diff: None,
    }
}
