//! A run that changes the state: it takes its locks, records as it goes, and signs off.

mod begin;
mod recorder;
mod steps;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use tokio::sync::{Mutex, mpsc, oneshot};

use super::format::Beginning;
use super::locks::RENEWAL;
use super::plans::Approvals;
use super::{Demand, Digest, Error, Expectations, Kind, Output, PlanId, PolicyEdit, PolicyVersion};
use super::{Refresh, Resource, Result, Snapshot, State, Status, TxnId};
use crate::model::Address;
use recorder::Request;
pub(super) use steps::{Step, Steps};

#[derive(Default)]
pub struct Begin {
    pub kind: Kind,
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
    /// Whether to sign the versions in force into the start.
    pub judged: bool,
    /// Tells the versions whose verdict rests on every record. If one of them judges the
    /// transaction, all records are locked against writers, even those that do not exist yet.
    pub reads_all: Option<fn(&PolicyVersion) -> bool>,
    pub plan: Option<PlanId>,
    pub plan_digest: Option<Digest>,
    /// Why the plan was made. It is logged unless the run gives a reason of its own.
    pub reason: Option<String>,
    pub lock_timeout: Duration,
}

#[derive(Clone, Debug)]
pub struct Change {
    pub address: Address,
    /// For the log, where the last one at an address stands for all.
    pub action: String,
    pub write: Write,
    /// Without secrets.
    pub diff: Option<String>,
}

#[derive(Clone, Debug)]
pub enum Write {
    /// Raises the revision, and settles an intent to create.
    Put(Resource),
    /// Keeps the revision: a read found nothing new.
    Touch(Resource),
    Remove,
    /// Renames a record, also among the dependencies and references of others.
    MoveFrom(Address),
}

#[derive(Default)]
pub struct Finish {
    pub status: Status,
    /// Readable without a key, like `notes`.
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
    held: Arc<Held>,
    requests: mpsc::UnboundedSender<Request>,
}

/// What a transaction has once the locks are taken.
struct Held {
    state: State,
    beginning: Beginning,
    at_lock: Snapshot,
    approvals: Approvals,
    policy_edits: Vec<PolicyEdit>,
    /// When the last swap showed the locks to be held; `None` if it failed. It is by the wall
    /// clock, which goes on while a machine sleeps, as the lease's does.
    renewed: Mutex<Option<Timestamp>>,
}

impl Transaction {
    pub fn id(&self) -> &TxnId {
        &self.held.beginning.id
    }

    /// As signed, in whole seconds.
    pub fn started(&self) -> Timestamp {
        self.held.beginning.started
    }

    /// As of taking the locks.
    pub fn snapshot(&self) -> Snapshot {
        self.held.at_lock.clone()
    }

    pub async fn require_approvals(&self, demand: &Demand) -> Result<()> {
        let held = &self.held;
        held.approvals.require(&held.state, &held.at_lock, demand)
    }

    /// To be awaited before a provider is asked to create. Unless a `Put` or a withdrawal
    /// follows, the address stays unsettled.
    pub async fn intend_create(&self, address: &Address) -> Result<()> {
        self.submit(vec![Step::Intend(address.clone())]).await
    }

    /// To be awaited before a provider is asked to update or destroy. It fails if the locks are
    /// lost, and costs a swap only where the last one failed or is old.
    pub async fn confirm_locks(&self) -> Result<()> {
        let renewed = *self.held.renewed.lock().await;
        if renewed.is_some_and(|at| Timestamp::now().duration_since(at).unsigned_abs() < RENEWAL) {
            return Ok(());
        }
        self.ask(|reply| Request::Record(Vec::new(), reply)).await
    }

    /// The provider answered, and made nothing.
    pub async fn withdraw_intent(&self, address: &Address) -> Result<()> {
        self.submit(vec![Step::Withdraw(address.clone())]).await
    }

    /// Durable, all or none, when it returns. If the store fails they are kept in a local file,
    /// which the error names; so go on reporting what finishes.
    pub async fn record(&self, changes: Vec<Change>) -> Result<()> {
        let steps = changes
            .into_iter()
            .map(|change| Step::Change(change.into()));
        self.submit(steps.collect()).await
    }

    /// Records those of `refreshes` that still fit. They need no lock.
    pub async fn refresh(&self, refreshes: Vec<(Address, Refresh)>) -> Result<()> {
        let step = |(address, refresh)| Step::Refresh(address, Box::new(refresh));
        self.submit(refreshes.into_iter().map(step).collect()).await
    }

    /// Releases the locks. Returns the policy versions that it wrote.
    pub async fn finish(&self, finish: Finish) -> Result<Vec<PolicyVersion>> {
        self.ask(|reply| Request::Finish(finish, reply)).await
    }

    /// Records all that the transaction has to, and ends it as `success` or else as failed.
    pub async fn conclude(self, changes: Result<Vec<Change>>, success: Finish) -> Result<TxnId> {
        let recorded = async { self.record(changes?).await }.await;
        let finish = match &recorded {
            Ok(()) => success,
            Err(error) => Finish {
                status: Status::Failed,
                error: Some(error.to_string()),
                ..Finish::default()
            },
        };
        recorded.and(self.finish(finish).await)?;
        Ok(self.id().clone())
    }

    async fn submit(&self, steps: Vec<Step>) -> Result<()> {
        if steps.is_empty() {
            return Ok(());
        }
        self.ask(|reply| Request::Record(steps, reply)).await
    }

    async fn ask<T>(
        &self,
        request: impl FnOnce(oneshot::Sender<Result<T>>) -> Request,
    ) -> Result<T> {
        let (reply, answer) = oneshot::channel();
        // After the finish the request is dropped, and its reply with it.
        let _ = self.requests.send(request(reply));
        (answer.await).unwrap_or_else(|_| Err(Error::LockLost(self.id().clone())))
    }
}
