//! The task that writes for a transaction.
//!
//! A swap costs several syncs or round trips, however little it carries. So all that arrives
//! while one is under way goes into the next, and the more changes run at once, the fewer
//! swaps each needs.

use std::collections::BTreeSet;
use std::sync::Arc;

use indexmap::IndexMap;
use jiff::Timestamp;
use tokio::sync::{mpsc, oneshot};
use tokio::time::timeout;

use super::{Finish, Held, Step, Steps};
use crate::model::Address;
use crate::state::commit::Draft;
use crate::state::format::Ending;
use crate::state::locks::{RENEWAL, UNSETTLED};
use crate::state::stack::{PACKS_AT_REST, PACKS_AT_WORK, Spare};
use crate::state::{Digest, Error, LoggedChange, PolicyVersion, Result, Snapshot, Status};

type Reply<T> = oneshot::Sender<Result<T>>;

pub enum Request {
    Record(Vec<Step>, Reply<()>),
    Finish(Finish, Reply<Vec<PolicyVersion>>),
}

pub struct Recorder {
    held: Arc<Held>,
    /// The state after its last swap.
    recorded: Snapshot,
    /// Not yet in the state. What a failed swap leaves here goes with the next.
    pending: Vec<Step>,
    journal: IndexMap<Address, LoggedChange>,
    intended: BTreeSet<Address>,
    /// The packs that it wrote. Those that are merged away by the end were never the state
    /// between two runs, so nobody will want them back.
    packs: Vec<Digest>,
}

impl Recorder {
    pub fn spawn(held: Arc<Held>) -> mpsc::UnboundedSender<Request> {
        let (sender, requests) = mpsc::unbounded_channel();
        let recorder = Recorder {
            recorded: held.at_lock.clone(),
            held,
            pending: Vec::new(),
            journal: IndexMap::new(),
            intended: BTreeSet::new(),
            packs: Vec::new(),
        };
        tokio::spawn(recorder.serve(requests));
        sender
    }

    async fn serve(mut self, mut requests: mpsc::UnboundedReceiver<Request>) {
        let mut batch = Vec::new();
        // A quiet spell yields an empty batch, whose swap renews the lease.
        while timeout(RENEWAL, requests.recv_many(&mut batch, usize::MAX)).await != Ok(0) {
            let has_failed = !self.pending.is_empty();
            let (mut waiting, mut finish) = (Vec::new(), None);
            for request in batch.drain(..) {
                match request {
                    Request::Record(steps, reply) => match self.check_held(&steps) {
                        Ok(()) => {
                            self.pending.extend(steps);
                            waiting.push(reply);
                        }
                        Err(error) => drop(reply.send(Err(error))),
                    },
                    Request::Finish(ending, reply) => finish = Some((ending, reply)),
                }
            }
            if has_failed {
                // The store may take minutes to fail again, and the user may not wait for it.
                let _ = self.rescue();
            }
            if finish.is_none() || !waiting.is_empty() {
                self.record(waiting).await;
            }
            if let Some((ending, reply)) = finish {
                let result = self.finish(ending).await;
                let _ = reply.send(result.map_err(|error| self.explain(&error)));
                return;
            }
        }
    }

    fn check_held(&self, steps: &[Step]) -> Result<()> {
        let holder = self.held.at_lock.holder(&self.held.beginning.id);
        let mut addresses = steps.iter().flat_map(Step::addresses);
        match addresses.find(|address| !holder.is_some_and(|holder| holder.writes(address))) {
            Some(address) => Err(Error::Impossible(format!(
                "{address} cannot be recorded: this run did not lock it"
            ))),
            None => Ok(()),
        }
    }

    async fn record(&mut self, waiting: Vec<Reply<()>>) {
        let swap = (self.held.state).commit(|draft| self.stage(draft, PACKS_AT_WORK));
        let swapped = swap.await;
        *self.held.renewed.lock().await = swapped.is_ok().then(Timestamp::now);
        match swapped {
            Ok((pack, logged)) => {
                self.recorded = self.held.state.snapshot();
                self.packs.extend(pack);
                note(&mut self.journal, logged);
                for step in self.pending.drain(..) {
                    if let Step::Intend(address) = step {
                        self.intended.insert(address);
                    }
                }
                (waiting.into_iter()).for_each(|reply| drop(reply.send(Ok(()))));
            }
            Err(error) => {
                // No provider will be called for these, though the swap may have gone through.
                for step in &mut self.pending {
                    if let Step::Intend(address) = step {
                        *step = Step::Withdraw(address.clone());
                    }
                }
                let (class, message) = (error.class(), self.explain(&error).to_string());
                for reply in waiting {
                    let message = message.clone();
                    let _ = reply.send(Err(Error::Unrecorded { class, message }));
                }
            }
        }
    }

    fn stage(
        &self,
        draft: &mut Draft,
        packs: Spare,
    ) -> Result<(Option<Digest>, Vec<LoggedChange>)> {
        let id = &self.held.beginning.id;
        draft.renew(id)?;
        let mut steps = Steps::new(id, &draft.next, &self.held.at_lock);
        self.pending.iter().for_each(|step| steps.take(step));
        let (pack, logged) = steps.finish();
        Ok((draft.put_slots(pack, packs)?, logged))
    }

    async fn finish(&mut self, finish: Finish) -> Result<Vec<PolicyVersion>> {
        let state = &self.held.state;
        let (versions, claim) = state.commit(|draft| self.sign_off(draft, &finish)).await?;
        let snapshot = state.snapshot();
        let mut spent = std::mem::take(&mut self.packs);
        spent.retain(|id| !snapshot.head.packs.contains(id));
        spent.push(claim);
        // The copies are not the state, and the next writer repairs them.
        let _ = tokio::join!(state.tidy(spent), state.write_copies());
        Ok(versions)
    }

    /// Returns the new policy versions, and the object of the lease that it released.
    fn sign_off(&self, draft: &mut Draft, finish: &Finish) -> Result<(Vec<PolicyVersion>, Digest)> {
        let Held { beginning, .. } = &*self.held;
        let (_, logged) = self.stage(draft, PACKS_AT_REST)?;
        let mut journal = self.journal.clone();
        note(&mut journal, logged);
        note(&mut journal, self.unsettled(draft));

        let mut outputs = draft.next.outputs().clone();
        for (name, output) in &finish.outputs {
            match output {
                Some(output) => outputs.insert(name.clone(), output.clone()),
                None => outputs.remove(name),
            };
        }
        if outputs != *draft.next.outputs() {
            draft.put_outputs(Arc::new(outputs))?;
        }
        let earlier = draft.next.policies.clone();
        let versions = match finish.status {
            Status::Applied => draft.edit_policies(&self.held.policy_edits, &beginning.id)?,
            _ => Vec::new(),
        };

        let holders = &mut draft.next.holders;
        let own = holders.extract_if(.., |it| *it.id() == beginning.id).next();
        let own = own.ok_or_else(|| Error::LockLost(beginning.id.clone()))?;
        let policy_changes = (versions.iter()).map(|new| new.change_from(earlier.get(&new.name)));
        let ending = Ending {
            policy_changes: Some(policy_changes.collect()),
            changes: journal.into_values().collect(),
            approvers: (self.held.approvals).names(draft.state, &self.held.at_lock),
            notes: finish.notes.clone(),
            ..Ending::of(&own.claim.start, finish.status, finish.summary.clone())
        };
        let start = own.claim.start.clone();
        draft.log_finished(beginning, start, ending, finish.error.clone())?;
        Ok((versions, own.lease.claim))
    }

    fn unsettled(&self, draft: &Draft) -> Vec<LoggedChange> {
        let id = Some(self.held.beginning.id.clone());
        let open = (self.intended.iter()).filter(|address| draft.next.slot(address).intent == id);
        let changes = open.map(|address| LoggedChange {
            addr: address.clone(),
            action: UNSETTLED.into(),
            before_revision: (self.held.at_lock.get(address)).map(|it| it.version.revision),
            after_revision: draft.next.get(address).map(|it| it.version.revision),
            diff: None,
        });
        changes.collect()
    }

    /// Keeps the pending changes in a local file, and adds to `error` how that went.
    fn explain(&self, error: &Error) -> Error {
        let message = match self.rescue() {
            Some(outcome) => format!("{error}\n{outcome}"),
            None => error.to_string(),
        };
        Error::Unrecorded {
            class: error.class(),
            message,
        }
    }

    fn rescue(&self) -> Option<String> {
        let (state, id) = (&self.held.state, &self.held.beginning.id);
        let at_lock = &self.held.at_lock;
        // After a lost lock, others may have written these records since.
        let latest = Some(state.snapshot()).filter(|latest| latest.holder(id).is_some());
        let base = latest.as_ref().unwrap_or(&self.recorded);
        let mut steps = Steps::new(id, base, at_lock);
        self.pending.iter().for_each(|step| steps.take(step));
        state.rescue(id, base, steps.finish().0)
    }
}

fn note(journal: &mut IndexMap<Address, LoggedChange>, changes: Vec<LoggedChange>) {
    for mut change in changes {
        if let Some(earlier) = journal.get_mut(&change.addr) {
            change.before_revision = earlier.before_revision;
            change.diff = change.diff.or(earlier.diff.take());
            // Reading an object back does not undo having written it.
            if change.action == "refresh" {
                change.action = std::mem::take(&mut earlier.action);
            }
        }
        journal.insert(change.addr.clone(), change);
    }
}
