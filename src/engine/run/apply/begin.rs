//! Begins an apply's transaction, with the records to lock and the versions that they must still
//! have.

use std::collections::BTreeSet;

use super::ApplyOptions;
use crate::engine::run::{LoadedPlan, Result, RunError, Runner, judge};
use crate::model::Address;
use crate::state::{BeginRequest, Transaction, TxnKind};

/// Begins the transaction, which may mean waiting for locks. An interrupt ends the wait. With no
/// lock timeout there is no such wait, so only a third interrupt stops this.
pub async fn begin(runner: &Runner, begin: BeginRequest) -> Result<Transaction> {
    runner.scheduler.require_running()?;
    let interrupts = if begin.lock_timeout.is_zero() { 3 } else { 1 };
    tokio::select! {
        biased;
        begun = runner.state.transactions().begin(begin) => Ok(begun?),
        () = runner.scheduler.interrupt().reaches(interrupts) => Err(RunError::Interrupted),
    }
}

/// Describes the transaction that makes the `selected` changes.
pub(super) fn begin_request(
    runner: &Runner,
    loaded: &LoadedPlan,
    request: &ApplyOptions,
    selected: &BTreeSet<Address>,
    scope: Option<&BTreeSet<Address>>,
) -> BeginRequest {
    let (plan, progress) = (&loaded.plan, &loaded.progress);
    let in_scope = |address: &Address| scope.is_none_or(|scope| scope.contains(address));
    let mut expect = progress.expectations().clone();
    expect.records.retain(|address, _| in_scope(address));
    expect.dependents.retain(|address, _| in_scope(address));
    if scope.is_some() {
        // Only the last stage changes policies.
        expect.policies.clear();
    }
    let mut writes = plan.written();
    writes.retain(|address| in_scope(address) && progress.finished_in(address).is_none());
    let reads = expect.records.keys().filter(|at| !writes.contains(at));
    let reads = reads.cloned().collect();
    let snapshot = runner.state.snapshot();
    let deposed = plan.details.values().filter_map(|d| d.deposed.as_ref());
    writes.extend(deposed.filter(|at| snapshot.get(at).is_some()).cloned());
    let creates = plan
        .pending()
        .filter(|it| it.creates() && selected.contains(&it.addr));
    let edits = plan.policies.iter().map(|change| change.edit.clone());
    BeginRequest {
        kind: if plan.document.destroy {
            TxnKind::Destroy
        } else {
            TxnKind::Apply
        },
        writes: writes.into_iter().collect(),
        reads,
        creates: creates.map(|change| change.addr.clone()).collect(),
        allow_create: request.allow_create.clone(),
        policy_edits: edits
            .filter(|e| expect.policies.contains_key(&e.name))
            .collect(),
        expect,
        judged: !plan.has_nothing_to_judge(),
        reads_all: Some(judge::reads_resources),
        plan: loaded.id.clone(),
        plan_digest: Some(loaded.digest),
        reason: plan.document.reason.clone(),
        lock_timeout: request.lock_timeout,
    }
}
