//! The background task that makes a transaction's writes, with group commit.
//!
//! A swap costs several syncs or round trips, however little it carries. So all requests that
//! arrive during one swap go into the next, and the more changes run at once, the fewer swaps each
//! needs.

use std::collections::BTreeSet;
use std::sync::Arc;

use indexmap::IndexMap;
use jiff::Timestamp;
use tokio::sync::{mpsc, oneshot};
use tokio::time::timeout;

use super::{FinishRequest, PackBuilder, RecordOperation, TxnContext};
use crate::model::Address;
use crate::state::error::RequestError;
use crate::state::format::TxnFinish;
use crate::state::heads::{HeadDraft, PACKS_BETWEEN_RUNS, PACKS_DURING_APPLY, UnmergedLimit};
use crate::state::id::now;
use crate::state::locks::RENEWAL_INTERVAL;
use crate::state::rescue::Rescue;
use crate::state::{Digest, Error, LoggedChange, PolicyVersion, RecordAction, Result};
use crate::state::{Snapshot, TxnStatus, log, policies};

type Reply<T> = oneshot::Sender<Result<T>>;

pub enum RecorderRequest {
    Record(Vec<RecordOperation>, Reply<()>),
    Finish(FinishRequest, Reply<Vec<PolicyVersion>>),
}

pub struct Recorder {
    context: Arc<TxnContext>,
    /// The state after its last swap.
    recorded: Snapshot,
    /// Operations that are not in the state yet. Those of a failed swap are retried with the next.
    pending: Vec<RecordOperation>,
    /// The changes to log at the finish, one for each address.
    journal: IndexMap<Address, LoggedChange>,
    /// The addresses at which it has recorded an intent to create.
    intended: BTreeSet<Address>,
    /// The packs that it wrote. Those that are merged away by the finish are deleted at once: they
    /// never were the state between two runs, so nobody will want to restore them.
    packs: Vec<Digest>,
}

impl Recorder {
    pub fn spawn(context: Arc<TxnContext>) -> mpsc::UnboundedSender<RecorderRequest> {
        let (sender, requests) = mpsc::unbounded_channel();
        let recorder = Recorder {
            recorded: context.at_lock.clone(),
            context,
            pending: Vec::new(),
            journal: IndexMap::new(),
            intended: BTreeSet::new(),
            packs: Vec::new(),
        };
        tokio::spawn(recorder.serve(requests));
        sender
    }

    async fn serve(mut self, mut requests: mpsc::UnboundedReceiver<RecorderRequest>) {
        let mut batch = Vec::new();
        // A timeout yields an empty batch, whose swap renews the lease.
        while timeout(RENEWAL_INTERVAL, requests.recv_many(&mut batch, usize::MAX)).await != Ok(0) {
            let has_failed = !self.pending.is_empty();
            let (mut waiting, mut finish) = (Vec::new(), None);
            for request in batch.drain(..) {
                match request {
                    RecorderRequest::Record(operations, reply) => {
                        match self.check_locked(&operations) {
                            Ok(()) => {
                                self.pending.extend(operations);
                                waiting.push(reply);
                            }
                            Err(error) => drop(reply.send(Err(error))),
                        }
                    }
                    RecorderRequest::Finish(finish_request, reply) => {
                        finish = Some((finish_request, reply))
                    }
                }
            }
            if has_failed {
                // Saves to the local file first. The store may take minutes to fail again, and the
                // user may interrupt the run before then.
                let _ = self.rescue();
            }
            if finish.is_none() || !waiting.is_empty() {
                self.record(waiting).await;
            }
            if let Some((finish_request, reply)) = finish {
                let result = self.finish(finish_request).await;
                let _ = reply.send(result.map_err(|cause| Error::Unrecorded {
                    cause: Arc::new(cause),
                    rescue: self.rescue(),
                }));
                return;
            }
        }
    }

    fn check_locked(&self, operations: &[RecordOperation]) -> Result<()> {
        let holder = self.context.at_lock.locks().holder(&self.context.start.id);
        let mut addresses = operations.iter().flat_map(RecordOperation::addresses);
        match addresses.find(|address| !holder.is_some_and(|holder| holder.writes(address))) {
            Some(address) => Err(RequestError::OutsideLocks(address.clone()).into()),
            None => Ok(()),
        }
    }

    async fn record(&mut self, waiting: Vec<Reply<()>>) {
        let heads = &self.context.manager.heads;
        let swap = heads.commit(|draft| self.stage(draft, PACKS_DURING_APPLY));
        let swapped = swap.await;
        *self.context.renewed.lock() = swapped.is_ok().then(Timestamp::now);
        match swapped {
            Ok((pack, logged)) => {
                self.recorded = heads.snapshot();
                self.packs.extend(pack);
                merge_into_journal(&mut self.journal, logged);
                for operation in self.pending.drain(..) {
                    if let RecordOperation::Intend(address) = operation {
                        self.intended.insert(address);
                    }
                }
                (waiting.into_iter()).for_each(|reply| drop(reply.send(Ok(()))));
            }
            Err(error) => {
                // No provider will be asked to create these, so their intents are withdrawn in case
                // the swap did go through.
                for operation in &mut self.pending {
                    if let RecordOperation::Intend(address) = operation {
                        *operation = RecordOperation::Withdraw(address.clone());
                    }
                }
                let (cause, rescue) = (Arc::new(error), self.rescue());
                for reply in waiting {
                    let (cause, rescue) = (cause.clone(), rescue.clone());
                    let _ = reply.send(Err(Error::Unrecorded { cause, rescue }));
                }
            }
        }
    }

    fn stage(
        &self,
        draft: &mut HeadDraft,
        packs: UnmergedLimit,
    ) -> Result<(Option<Digest>, Vec<LoggedChange>)> {
        let id = &self.context.start.id;
        draft.locks_mut().renew(id, now())?;
        let mut builder = PackBuilder::new(id, draft.snapshot(), &self.context.at_lock);
        self.pending
            .iter()
            .for_each(|operation| builder.apply(operation));
        let (pack, logged) = builder.finish();
        Ok((draft.put_slots(pack, packs)?, logged))
    }

    async fn finish(&mut self, finish: FinishRequest) -> Result<Vec<PolicyVersion>> {
        let manager = &self.context.manager;
        let swap = (manager.heads).commit(|draft| self.stage_finish(draft, &finish));
        let (versions, lock_set_id) = swap.await?;
        let snapshot = manager.heads.snapshot();
        let mut spent = std::mem::take(&mut self.packs);
        spent.retain(|id| !snapshot.head().packs.contains(id));
        spent.push(lock_set_id);
        // Errors are ignored: the state is already complete, and the next writer repairs the
        // copies.
        let _ = tokio::join!(manager.storage.discard(spent), manager.copies.repair());
        Ok(versions)
    }

    /// Drafts the last swap: pending changes, outputs, policies, the log entry and the lease's
    /// release. Returns the new policy versions, and the lease's object, which is now garbage.
    fn stage_finish(
        &self,
        draft: &mut HeadDraft,
        finish: &FinishRequest,
    ) -> Result<(Vec<PolicyVersion>, Digest)> {
        let TxnContext {
            start,
            at_lock,
            approvals,
            policy_edits,
            ..
        } = &*self.context;
        let (_, logged) = self.stage(draft, PACKS_BETWEEN_RUNS)?;
        let mut journal = self.journal.clone();
        merge_into_journal(&mut journal, logged);
        merge_into_journal(&mut journal, self.unsettled(draft));

        let mut outputs = draft.snapshot().outputs().clone();
        for (name, output) in &finish.outputs {
            match output {
                Some(output) => outputs.insert(name.clone(), output.clone()),
                None => outputs.remove(name),
            };
        }
        if outputs != *draft.snapshot().outputs() {
            draft.put_outputs(Arc::new(outputs))?;
        }
        let earlier = draft.snapshot().policy_layers().clone();
        let versions = match finish.status {
            TxnStatus::Applied => policies::apply_edits(draft, policy_edits, &start.id)?,
            _ => Vec::new(),
        };

        let own = draft.locks_mut().release(&start.id)?;
        let signed_start = own.lock_set().start.clone();
        let policy_changes = (versions.iter()).map(|new| new.change_from(earlier.get(&new.name)));
        let txn_finish = TxnFinish {
            policy_changes: Some(policy_changes.collect()),
            changes: journal.into_values().collect(),
            approvers: approvals.names(draft.access().trust(), at_lock),
            notes: finish.notes.clone(),
            ..TxnFinish::of(&signed_start, finish.status, finish.summary.clone())
        };
        log::append_finished(draft, start, signed_start, txn_finish, finish.error.clone())?;
        Ok((versions, own.lease().lock_set_id))
    }

    /// A log entry for each of this transaction's intents to create that is still open.
    fn unsettled(&self, draft: &HeadDraft) -> Vec<LoggedChange> {
        let id = Some(self.context.start.id.clone());
        let open =
            (self.intended.iter()).filter(|address| draft.snapshot().slot(address).intent == id);
        let changes = open.map(|address| LoggedChange {
            addr: address.clone(),
            action: RecordAction::Unsettled,
            before_revision: (self.context.at_lock.get(address)).map(|it| it.version.revision),
            after_revision: draft.snapshot().get(address).map(|it| it.version.revision),
            diff: None,
        });
        changes.collect()
    }

    /// Saves the pending changes in a local file. `None` if there are none.
    fn rescue(&self) -> Option<Rescue> {
        let (manager, id) = (&self.context.manager, &self.context.start.id);
        let at_lock = &self.context.at_lock;
        // After a lost lock, others may have written these records since.
        let latest = Some(manager.heads.snapshot()).filter(|it| it.locks().holder(id).is_some());
        let base = latest.as_ref().unwrap_or(&self.recorded);
        let mut builder = PackBuilder::new(id, base, at_lock);
        self.pending
            .iter()
            .for_each(|operation| builder.apply(operation));
        manager.rescuer.save(id, base, builder.finish().0)
    }
}

/// Keeps one change for each address, with the first revision before and the last one after.
fn merge_into_journal(journal: &mut IndexMap<Address, LoggedChange>, changes: Vec<LoggedChange>) {
    for mut change in changes {
        if let Some(earlier) = journal.get_mut(&change.addr) {
            change.before_revision = earlier.before_revision;
            change.diff = change.diff.or(earlier.diff.take());
            // A refresh after a write must not replace the write's action in the log.
            if change.action == RecordAction::Refresh {
                change.action = earlier.action.clone();
            }
        }
        journal.insert(change.addr.clone(), change);
    }
}
