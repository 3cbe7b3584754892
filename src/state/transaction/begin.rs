//! Begins a transaction by taking its locks. Every check runs on the very head that the swap then
//! replaces, so nothing can change between the checks and the locking.

use std::collections::BTreeSet;
use std::sync::Arc;

use tokio::time::{Instant, sleep};

use super::recorder::Recorder;
use super::{BeginRequest, Transaction, TxnContext};
use crate::state::commit::HeadDraft;
use crate::state::format::{LockSet, TxnStart};
use crate::state::keys::SignaturePurpose;
use crate::state::plans::Approvals;
use crate::state::store::backoff;
use crate::state::unsettled_warning;
use crate::state::{
    ApprovalRequirement, Error, ErrorClass, PolicyVersion, Result, Role, Snapshot, State, TxnStatus,
};

impl State {
    /// Takes the locks, creating the state if it does not exist. A run that is refused or finds a
    /// lock taken is logged as rejected.
    pub async fn begin(&self, request: BeginRequest) -> Result<Transaction> {
        let waiting_since = Instant::now();
        let approvals = self.approvals_for(&request).await?;
        let mut waits = 0;
        loop {
            let snapshot = self.reload().await?;
            self.require_access(&snapshot, Role::Writer, "changing the state")?;
            let left = request.lock_timeout.saturating_sub(waiting_since.elapsed());
            match self.commit(|draft| lock(draft, &request, &approvals)).await {
                Ok((start, at_lock)) => {
                    let context = Arc::new(TxnContext {
                        state: self.clone(),
                        start,
                        at_lock,
                        approvals,
                        policy_edits: request.policy_edits,
                        renewed: Some(jiff::Timestamp::now()).into(),
                    });
                    let requests = Recorder::spawn(context.clone());
                    return Ok(Transaction { context, requests });
                }
                Err(Error::Locked { .. }) if !left.is_zero() => {
                    waits += 1;
                    sleep(backoff(waits + 2).min(left)).await;
                }
                Err(error) => {
                    self.log_rejection(&request, &error).await;
                    return Err(error);
                }
            }
        }
    }

    async fn approvals_for(&self, request: &BeginRequest) -> Result<Approvals> {
        match (&request.plan, request.plan_digest) {
            (Some(id), Some(digest)) => self.load_approvals(id, digest).await,
            _ => Ok(Approvals::default()),
        }
    }

    async fn log_rejection(&self, request: &BeginRequest, error: &Error) {
        if !matches!(error.class(), ErrorClass::Locked | ErrorClass::Refused) {
            return;
        }
        let logged = self.commit(|draft| {
            let beginning = self.txn_start_for(request);
            self.require_access(&draft.next, Role::Writer, "changing the state")?;
            draft.log_at_once(
                &beginning,
                TxnStatus::Rejected,
                error.to_string(),
                Vec::new(),
            )
        });
        // The refusal matters more to the user than a failure to log it.
        let _ = logged.await;
    }

    fn txn_start_for(&self, request: &BeginRequest) -> TxnStart {
        let beginning = self.new_txn_start(request.kind);
        TxnStart {
            reason: beginning.reason.or_else(|| request.reason.clone()),
            plan: request.plan.clone(),
            plan_digest: request.plan_digest,
            ..beginning
        }
    }
}

/// Checks the request against the draft's head, and adds the lease. Returns the transaction's start
/// and the snapshot with the locks taken.
fn lock(
    draft: &mut HeadDraft,
    request: &BeginRequest,
    approvals: &Approvals,
) -> Result<(TxnStart, Snapshot)> {
    let state = draft.state;
    state.require_access(&draft.next, Role::Writer, "changing the state")?;
    draft.reclaim(|holder| holder.stale)?;
    let snapshot = &draft.next;

    let mut beginning = state.txn_start_for(request);
    if request.judged {
        let receipts = snapshot.policies().map(PolicyVersion::receipt);
        beginning.policies = Some(BTreeSet::from_iter(receipts).into_iter().collect());
        beginning.judges_moves = true;
        beginning.judges_deferred_reads = true;
    }
    let revision = |address| snapshot.get(address).map(|record| record.version.revision);
    let mut claim = LockSet {
        start: draft.sign(&beginning, SignaturePurpose::Start)?,
        writes: (request.writes.iter().map(|it| (it.clone(), revision(it)))).collect(),
        reads: request.reads.iter().cloned().collect(),
        reads_all: request.judged
            && (request.reads_all).is_some_and(|reads_all| snapshot.policies().any(reads_all)),
        policies: (request.policy_edits.iter().map(|edit| edit.name.clone())).collect(),
    };
    claim.reads.retain(|read| !claim.writes.contains_key(read));

    for holder in &snapshot.holders {
        if let Some(name) = holder.conflict_with(&claim) {
            return Err(Error::Locked {
                activity: request.kind.name(),
                name,
                holder: holder.to_string(),
            });
        }
    }
    let reasons = snapshot.stale_reasons(&request.expect);
    if !reasons.is_empty() {
        return Err(Error::Stale(reasons));
    }
    check_creates(snapshot, request)?;
    check_policy_edits(state, snapshot, request, approvals)?;
    draft.take_lease(claim, beginning.clone(), state.txn_secrets())?;
    Ok((beginning, draft.next.clone()))
}

/// Refuses to create at an unsettled address, where the object may exist already, unless allowed.
fn check_creates(snapshot: &Snapshot, request: &BeginRequest) -> Result<()> {
    let allowed = BTreeSet::from_iter(&request.allow_create);
    let repeated = (request.creates.iter())
        .filter(|address| snapshot.is_unsettled(address) && !allowed.contains(address));
    let warnings: Vec<_> = repeated.map(unsettled_warning).collect();
    match warnings.is_empty() {
        true => Ok(()),
        false => Err(Error::Refused(warnings.join("\n"))),
    }
}

/// A writer may add a policy. Changing one needs an admin's approval, and removing one an admin.
fn check_policy_edits(
    state: &State,
    snapshot: &Snapshot,
    request: &BeginRequest,
    approvals: &Approvals,
) -> Result<()> {
    for edit in &request.policy_edits {
        if edit.text.is_empty() {
            let action = format!("removing the policy {}", edit.name);
            state.require_role(snapshot, Role::Admin, &action)?;
        } else if !snapshot.is_sealed() {
            return Err(Error::Refused(
                "the root declares policies, and a policy version is signed: the state must be \
                 sealed (pravo protect init --encrypt)"
                    .into(),
            ));
        }
    }
    let demand = ApprovalRequirement::of_edits(&request.policy_edits, snapshot);
    demand.map_or(Ok(()), |demand| approvals.require(state, snapshot, &demand))
}
