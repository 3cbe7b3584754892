//! Taking the locks. Every check is made on the very head that the lease then replaces.

use std::collections::BTreeSet;
use std::sync::Arc;

use tokio::time::{Instant, sleep};

use super::recorder::Recorder;
use super::{Begin, Held, Transaction};
use crate::state::commit::Draft;
use crate::state::format::{Beginning, Claim};
use crate::state::keys::Domain;
use crate::state::plans::Approvals;
use crate::state::store::backoff;
use crate::state::unsettled_warning;
use crate::state::{Class, Demand, Error, PolicyVersion, Result, Role, Snapshot, State, Status};

impl State {
    /// Creates the state if need be. A run that is turned away is logged as rejected.
    pub async fn begin(&self, request: Begin) -> Result<Transaction> {
        let waiting_since = Instant::now();
        let approvals = self.approvals_for(&request).await?;
        let mut waits = 0;
        loop {
            let snapshot = self.reload().await?;
            self.require(&snapshot, Role::Writer, "changing the state")?;
            let left = request.lock_timeout.saturating_sub(waiting_since.elapsed());
            match self.commit(|draft| lock(draft, &request, &approvals)).await {
                Ok((beginning, at_lock)) => {
                    let held = Arc::new(Held {
                        state: self.clone(),
                        beginning,
                        at_lock,
                        approvals,
                        policy_edits: request.policy_edits,
                        renewed: Some(jiff::Timestamp::now()).into(),
                    });
                    let requests = Recorder::spawn(held.clone());
                    return Ok(Transaction { held, requests });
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

    async fn approvals_for(&self, request: &Begin) -> Result<Approvals> {
        match (&request.plan, request.plan_digest) {
            (Some(id), Some(digest)) => self.gather_approvals(id, digest).await,
            _ => Ok(Approvals::default()),
        }
    }

    async fn log_rejection(&self, request: &Begin, error: &Error) {
        if !matches!(error.class(), Class::Locked | Class::Refused) {
            return;
        }
        let logged = self.commit(|draft| {
            let beginning = self.beginning_of(request);
            self.require(&draft.next, Role::Writer, "changing the state")?;
            draft.log_at_once(&beginning, Status::Rejected, error.to_string(), Vec::new())
        });
        // The refusal matters more to the user than a failure to log it.
        let _ = logged.await;
    }

    fn beginning_of(&self, request: &Begin) -> Beginning {
        let beginning = self.beginning(request.kind);
        Beginning {
            reason: beginning.reason.or_else(|| request.reason.clone()),
            plan: request.plan.clone(),
            plan_digest: request.plan_digest,
            ..beginning
        }
    }
}

fn lock(
    draft: &mut Draft,
    request: &Begin,
    approvals: &Approvals,
) -> Result<(Beginning, Snapshot)> {
    let state = draft.state;
    state.require(&draft.next, Role::Writer, "changing the state")?;
    draft.reclaim(|holder| holder.stale)?;
    let snapshot = &draft.next;

    let mut beginning = state.beginning_of(request);
    if request.judged {
        let receipts = snapshot.policies().map(PolicyVersion::receipt);
        beginning.policies = Some(BTreeSet::from_iter(receipts).into_iter().collect());
        beginning.judges_moves = true;
        beginning.judges_deferred_reads = true;
    }
    let revision = |address| snapshot.get(address).map(|record| record.version.revision);
    let mut claim = Claim {
        start: draft.sign(&beginning, Domain::Start)?,
        writes: (request.writes.iter().map(|it| (it.clone(), revision(it)))).collect(),
        reads: request.reads.iter().cloned().collect(),
        reads_all: request.judged
            && (request.reads_all).is_some_and(|reads_all| snapshot.policies().any(reads_all)),
        policies: (request.policy_edits.iter().map(|edit| edit.name.clone())).collect(),
    };
    claim.reads.retain(|read| !claim.writes.contains_key(read));

    for holder in &snapshot.holders {
        if let Some(name) = holder.clash(&claim) {
            return Err(Error::Locked {
                activity: request.kind.name(),
                name,
                holder: holder.to_string(),
            });
        }
    }
    let reasons = snapshot.check(&request.expect);
    if !reasons.is_empty() {
        return Err(Error::Stale(reasons));
    }
    check_creates(snapshot, request)?;
    check_policy_edits(state, snapshot, request, approvals)?;
    draft.take_lease(claim, beginning.clone(), state.secret_part())?;
    Ok((beginning, draft.next.clone()))
}

fn check_creates(snapshot: &Snapshot, request: &Begin) -> Result<()> {
    let allowed = BTreeSet::from_iter(&request.allow_create);
    let repeated = (request.creates.iter())
        .filter(|address| snapshot.is_unsettled(address) && !allowed.contains(address));
    let warnings: Vec<_> = repeated.map(unsettled_warning).collect();
    match warnings.is_empty() {
        true => Ok(()),
        false => Err(Error::Refused(warnings.join("\n"))),
    }
}

/// A writer may add a rule, but not loosen one alone.
fn check_policy_edits(
    state: &State,
    snapshot: &Snapshot,
    request: &Begin,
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
    let demand = Demand::of_edits(&request.policy_edits, snapshot);
    demand.map_or(Ok(()), |demand| approvals.require(state, snapshot, &demand))
}
