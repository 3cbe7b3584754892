//! A transaction: a run that takes locks, records each change as it happens, and logs its result.

mod begin;
mod pack_builder;
mod recorder;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use parking_lot::Mutex;
use tokio::sync::{mpsc, oneshot};

use super::access::Access;
use super::copies::Copies;
use super::error::Conflict;
use super::format::TxnStart;
use super::heads::HeadStore;
use super::locks::RENEWAL_INTERVAL;
use super::plans::{Approvals, PlanStore};
use super::rescue::Rescuer;
use super::storage::Storage;
use super::{ApprovalRequirement, Digest, Expectations, Output, PlanId, PolicyEdit, PolicyVersion};
use super::{RecordAction, Refresh, Resource, Result, Snapshot, TxnId, TxnKind, TxnStatus};
use crate::model::Address;
pub(super) use pack_builder::{PackBuilder, RecordOperation};
use recorder::RecorderRequest;

/// Begins transactions.
///
/// Invariant: a transaction writes only the records that it has locked, and only while it holds its
/// lease. A change that the store does not accept goes to a rescue file.
#[derive(Clone)]
pub struct TxnManager {
    storage: Arc<Storage>,
    access: Arc<Access>,
    heads: Arc<HeadStore>,
    plans: Arc<PlanStore>,
    copies: Arc<Copies>,
    rescuer: Arc<Rescuer>,
}

/// What a transaction locks and checks when it begins.
#[derive(Default)]
pub struct BeginRequest {
    pub kind: TxnKind,
    /// Locked exclusively, each with its deposed objects.
    pub writes: Vec<Address>,
    /// Locked against writers.
    pub reads: Vec<Address>,
    /// Where an object will be created. None may be unsettled, unless it is in `allow_create`.
    pub creates: Vec<Address>,
    pub allow_create: Vec<Address>,
    pub expect: Expectations,
    /// Written when the transaction finishes as applied.
    pub policy_edits: Vec<PolicyEdit>,
    /// Whether policies judge the transaction. If so, its signed start lists the versions in force.
    pub judged: bool,
    /// Says whether a policy version reads every record. If such a version judges the transaction,
    /// all records are locked against writers, even those that do not exist yet.
    pub reads_all: Option<fn(&PolicyVersion) -> bool>,
    pub plan: Option<PlanId>,
    pub plan_digest: Option<Digest>,
    /// Why the plan was made. It is logged unless the run gives a reason of its own.
    pub reason: Option<String>,
    pub lock_timeout: Duration,
}

#[derive(Clone, Debug)]
pub struct RecordChange {
    pub address: Address,
    /// The action to log. Of several changes to one address, the log shows the last.
    pub action: RecordAction,
    pub write: RecordWrite,
    /// The diff to log, from which the caller must have removed secrets.
    pub diff: Option<String>,
}

#[derive(Clone, Debug)]
pub enum RecordWrite {
    /// Stores the resource, raises the revision, and settles this transaction's intent to create.
    Put(Resource),
    /// Stores the resource and keeps the revision, for a read that found nothing new.
    Touch(Resource),
    Remove,
    /// Renames a record, also among the dependencies and references of others.
    MoveFrom(Address),
}

#[derive(Default)]
pub struct FinishRequest {
    pub status: TxnStatus,
    /// Stored unencrypted, as is `notes`, so neither may hold a secret.
    pub summary: String,
    pub notes: Vec<String>,
    pub error: Option<String>,
    /// Merged by name; `None` removes one.
    pub outputs: BTreeMap<String, Option<Output>>,
}

/// A handle that many tasks may use at once. A request is carried out even if its caller stops
/// waiting, and the locks are renewed until `finish`.
#[derive(Clone)]
pub struct Transaction {
    context: Arc<TxnContext>,
    requests: mpsc::UnboundedSender<RecorderRequest>,
}

/// What a transaction's handles and its `Recorder` share once the locks are taken.
struct TxnContext {
    manager: TxnManager,
    start: TxnStart,
    /// The snapshot as of taking the locks.
    at_lock: Snapshot,
    approvals: Approvals,
    policy_edits: Vec<PolicyEdit>,
    /// When the last swap confirmed the locks, or `None` if it failed. Like the lease's expiry,
    /// this is wall-clock time, which keeps running while a machine sleeps.
    renewed: Mutex<Option<Timestamp>>,
}

impl Transaction {
    pub fn id(&self) -> &TxnId {
        &self.context.start.id
    }

    /// The start time as it was signed, in whole seconds.
    pub fn started(&self) -> Timestamp {
        self.context.start.started
    }

    /// The state as it was when the locks were taken.
    pub fn snapshot(&self) -> Snapshot {
        self.context.at_lock.clone()
    }

    pub async fn require_approvals(&self, requirement: &ApprovalRequirement) -> Result<()> {
        let context = &self.context;
        context
            .approvals
            .require(&context.manager.access, &context.at_lock, requirement)
    }

    /// Durably records an intent to create. Await it before asking a provider to create. Unless a
    /// `Put` or a withdrawal follows, the address stays unsettled.
    pub async fn intend_create(&self, address: &Address) -> Result<()> {
        self.submit(vec![RecordOperation::Intend(address.clone())])
            .await
    }

    /// Fails if the locks have been lost. Await it before asking a provider to update or destroy.
    /// It costs a swap only if the last one failed or is old.
    pub async fn confirm_locks(&self) -> Result<()> {
        let renewed = *self.context.renewed.lock();
        if renewed
            .is_some_and(|at| Timestamp::now().duration_since(at).unsigned_abs() < RENEWAL_INTERVAL)
        {
            return Ok(());
        }
        self.send_request(|reply| RecorderRequest::Record(Vec::new(), reply))
            .await
    }

    /// Withdraws an intent to create, after the provider has answered that it made nothing.
    pub async fn withdraw_intent(&self, address: &Address) -> Result<()> {
        self.submit(vec![RecordOperation::Withdraw(address.clone())])
            .await
    }

    /// Records the changes atomically and durably. If the store fails, they are saved in a local
    /// file that the error names, so callers should keep recording later changes as they finish.
    pub async fn record(&self, changes: Vec<RecordChange>) -> Result<()> {
        let operations = changes
            .into_iter()
            .map(|change| RecordOperation::Change(change.into()));
        self.submit(operations.collect()).await
    }

    /// Records those of `refreshes` that are still applicable. They need no lock.
    pub async fn refresh(&self, refreshes: Vec<(Address, Refresh)>) -> Result<()> {
        let operation = |(address, refresh)| RecordOperation::Refresh(address, Box::new(refresh));
        self.submit(refreshes.into_iter().map(operation).collect())
            .await
    }

    /// Releases the locks. Returns the policy versions that it wrote.
    pub async fn finish(&self, finish: FinishRequest) -> Result<Vec<PolicyVersion>> {
        self.send_request(|reply| RecorderRequest::Finish(finish, reply))
            .await
    }

    /// Records `changes`, then finishes with `success`, or as failed if there was an error.
    pub async fn conclude(
        self,
        changes: Result<Vec<RecordChange>>,
        success: FinishRequest,
    ) -> Result<TxnId> {
        let recorded = async { self.record(changes?).await }.await;
        let finish = match &recorded {
            Ok(()) => success,
            Err(error) => FinishRequest {
                status: TxnStatus::Failed,
                error: Some(error.to_string()),
                ..FinishRequest::default()
            },
        };
        recorded.and(self.finish(finish).await)?;
        Ok(self.id().clone())
    }

    async fn submit(&self, operations: Vec<RecordOperation>) -> Result<()> {
        if operations.is_empty() {
            return Ok(());
        }
        self.send_request(|reply| RecorderRequest::Record(operations, reply))
            .await
    }

    async fn send_request<T>(
        &self,
        request: impl FnOnce(oneshot::Sender<Result<T>>) -> RecorderRequest,
    ) -> Result<T> {
        let (reply, answer) = oneshot::channel();
        // Once the recorder has finished, the request is dropped, and so `answer` fails.
        let _ = self.requests.send(request(reply));
        (answer.await).unwrap_or_else(|_| Err(Conflict::LockLost(self.id().clone()).into()))
    }
}
