//! Begins a transaction by taking its locks. Every check runs on the very head that the swap then
//! replaces, so nothing can change between the checks and the locking.

use std::collections::BTreeSet;
use std::sync::Arc;

use tokio::time::{Instant, sleep};

use super::recorder::Recorder;
use super::{BeginRequest, Transaction, TxnContext, TxnManager};
use crate::state::access::{Access, Operation};
use crate::state::copies::Copies;
use crate::state::error::{Conflict, Refusal};
use crate::state::format::{LockSet, TxnStart};
use crate::state::heads::{HeadDraft, HeadStore};
use crate::state::keys::SignaturePurpose;
use crate::state::locks::{self, LeaseHolder};
use crate::state::plans::{Approvals, PlanStore};
use crate::state::rescue::Rescuer;
use crate::state::storage::Storage;
use crate::state::store::backoff;
use crate::state::{
    ApprovalRequirement, Error, ErrorClass, PolicyVersion, Result, Snapshot, TxnStatus, log,
};

impl TxnManager {
    pub(in crate::state) fn new(
        storage: &Arc<Storage>,
        access: &Arc<Access>,
        heads: &Arc<HeadStore>,
        plans: &Arc<PlanStore>,
        copies: &Arc<Copies>,
        rescuer: Rescuer,
    ) -> TxnManager {
        TxnManager {
            storage: storage.clone(),
            access: access.clone(),
            heads: heads.clone(),
            plans: plans.clone(),
            copies: copies.clone(),
            rescuer: Arc::new(rescuer),
        }
    }

    /// Takes the locks, creating the state if it does not exist. A run that is refused or finds a
    /// lock taken is logged as rejected.
    pub async fn begin(&self, request: BeginRequest) -> Result<Transaction> {
        let waiting_since = Instant::now();
        let approvals = self.approvals_for(&request).await?;
        let mut waits = 0;
        loop {
            let snapshot = self.heads.reload().await?;
            self.access.authorize(&snapshot, Operation::Write)?;
            let left = request.lock_timeout.saturating_sub(waiting_since.elapsed());
            let swap = self.heads.commit(|draft| lock(draft, &request, &approvals));
            match swap.await {
                Ok((start, at_lock)) => {
                    let context = Arc::new(TxnContext {
                        manager: self.clone(),
                        start,
                        at_lock,
                        approvals,
                        policy_edits: request.policy_edits,
                        renewed: Some(jiff::Timestamp::now()).into(),
                    });
                    let requests = Recorder::spawn(context.clone());
                    return Ok(Transaction { context, requests });
                }
                Err(Error::Conflict(Conflict::Locked { .. })) if !left.is_zero() => {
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
            (Some(id), Some(digest)) => self.plans.load_approvals(id, digest).await,
            _ => Ok(Approvals::default()),
        }
    }

    async fn log_rejection(&self, request: &BeginRequest, error: &Error) {
        if !matches!(error.class(), ErrorClass::Locked | ErrorClass::Refused) {
            return;
        }
        let logged = self.heads.commit(|draft| {
            let (start, summary) = (start_for(draft, request), error.to_string());
            self.access.authorize(draft.snapshot(), Operation::Write)?;
            log::append_at_once(draft, &start, TxnStatus::Rejected, summary, Vec::new())
        });
        // The refusal matters more to the user than a failure to log it.
        let _ = logged.await;
    }
}

fn start_for(draft: &HeadDraft, request: &BeginRequest) -> TxnStart {
    let start = log::new_start(draft, request.kind);
    TxnStart {
        reason: start.reason.or_else(|| request.reason.clone()),
        plan: request.plan.clone(),
        plan_digest: request.plan_digest,
        ..start
    }
}

/// Checks the request against the draft's head, and adds the lease. Returns the transaction's start
/// and the snapshot with the locks taken.
fn lock(
    draft: &mut HeadDraft,
    request: &BeginRequest,
    approvals: &Approvals,
) -> Result<(TxnStart, Snapshot)> {
    let access = draft.access();
    access.authorize(draft.snapshot(), Operation::Write)?;
    locks::reclaim(draft, LeaseHolder::is_stale)?;
    let snapshot = draft.snapshot();

    let mut start = start_for(draft, request);
    if request.judged {
        let receipts = snapshot.policies().map(PolicyVersion::receipt);
        start.policies = Some(BTreeSet::from_iter(receipts).into_iter().collect());
        start.judges_moves = true;
        start.judges_deferred_reads = true;
    }
    let revision = |address| snapshot.get(address).map(|record| record.version.revision);
    let mut lock_set = LockSet {
        start: draft.sign(&start, SignaturePurpose::Start)?,
        writes: (request.writes.iter().map(|it| (it.clone(), revision(it)))).collect(),
        reads: request.reads.iter().cloned().collect(),
        reads_all: request.judged
            && (request.reads_all).is_some_and(|reads_all| snapshot.policies().any(reads_all)),
        policies: (request.policy_edits.iter().map(|edit| edit.name.clone())).collect(),
    };
    lock_set
        .reads
        .retain(|read| !lock_set.writes.contains_key(read));

    // A taken lock is reported before a stale plan. A failure below discards the draft's lease.
    let secrets = draft.run().txn_secrets();
    locks::acquire(draft, lock_set, start.clone(), secrets)?;
    let snapshot = draft.snapshot();
    let reasons = request.expect.stale_reasons(snapshot);
    if !reasons.is_empty() {
        return Err(Error::Stale(reasons));
    }
    check_creates(snapshot, request)?;
    check_policy_edits(access, snapshot, request, approvals)?;
    Ok((start, snapshot.clone()))
}

/// Refuses to create at an unsettled address, where the object may exist already, unless allowed.
fn check_creates(snapshot: &Snapshot, request: &BeginRequest) -> Result<()> {
    let allowed = BTreeSet::from_iter(&request.allow_create);
    let repeated = (request.creates.iter())
        .filter(|address| snapshot.is_unsettled(address) && !allowed.contains(address));
    let repeated: Vec<_> = repeated.cloned().collect();
    match repeated.is_empty() {
        true => Ok(()),
        false => Err(Refusal::Unsettled(repeated).into()),
    }
}

/// A writer may add a policy. Changing one needs an admin's approval, and removing one an admin.
fn check_policy_edits(
    access: &Access,
    snapshot: &Snapshot,
    request: &BeginRequest,
    approvals: &Approvals,
) -> Result<()> {
    for edit in &request.policy_edits {
        if edit.text.is_empty() {
            let name = edit.name.clone();
            access.require_role(snapshot, Operation::RemovePolicy { name })?;
        } else if !snapshot.is_sealed() {
            return Err(Refusal::PolicyNeedsSeal.into());
        }
    }
    let requirement = ApprovalRequirement::of_edits(&request.policy_edits, snapshot);
    requirement.map_or(Ok(()), |requirement| {
        approvals.require(access, snapshot, &requirement)
    })
}
