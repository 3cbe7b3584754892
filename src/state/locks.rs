//! Locks on records, and what happens to those of a run that died.
//!
//! All the locks of a transaction are one lease in the head. So taking them is one swap that
//! either happens or does not, nobody holds half of what they need, and nothing can deadlock.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use rustix::io::Errno;
use rustix::process::{Pid, test_kill_process};
use serde::Serialize;
use tokio::time::{Instant, sleep};

use super::commit::Draft;
use super::format::{Beginning, Claim, Entry, Lease, ObjectKind, Pack, SecretPart};
use super::id::now;
use super::stack::PACKS_AT_REST;
use super::store::{Store, gather};
use super::{Error, LoggedChange, Mark, Result, Snapshot, State, TxnId};
use crate::model::Address;

pub const RENEWAL: Duration = Duration::from_secs(2 * 60);
const POLL: Duration = Duration::from_millis(500);
const EXPIRY: SignedDuration = SignedDuration::from_mins(10);

/// A transaction that has a lease.
#[derive(Clone)]
pub struct Holder {
    pub lease: Lease,
    pub claim: Arc<Claim>,
    pub beginning: Arc<Beginning>,
    pub secrets: SecretPart,
    /// As of the last look at the head.
    pub stale: bool,
}

/// One lock, for a listing.
#[derive(Serialize)]
pub struct Lock {
    pub addr: String,
    pub exclusive: bool,
    pub txn: TxnId,
    pub holder: String,
    pub stale: bool,
}

impl Holder {
    pub async fn load_all(
        store: &dyn Store,
        next: &Snapshot,
        known: &Snapshot,
    ) -> Result<Vec<Holder>> {
        gather(next.head.leases.iter().map(|lease| async move {
            let lease = lease.clone();
            if let Some(holder) = (known.holders.iter()).find(|it| it.lease.claim == lease.claim) {
                return Ok(Holder {
                    lease,
                    ..holder.clone()
                });
            }
            let (claim, secrets): (Claim, _) =
                (next.vault.load(store, ObjectKind::Lease, lease.claim)).await?;
            Ok(Holder {
                lease,
                beginning: claim.start.read("the start of a transaction")?,
                claim: Arc::new(claim),
                secrets: secrets.unwrap_or_default(),
                stale: false,
            })
        }))
        .await
    }

    pub fn id(&self) -> &TxnId {
        &self.lease.transaction
    }

    pub fn check_pulse(&mut self) {
        self.stale = is_stale(&self.lease);
    }

    /// A lock also covers the deposed objects of its address.
    pub fn writes(&self, address: &Address) -> bool {
        let held = |address: &Address| self.claim.writes.contains_key(address);
        held(address) || address.parent().is_some_and(|parent| held(&parent))
    }

    pub fn holds(&self, address: &Address) -> bool {
        self.claim.reads_all || self.writes(address) || self.claim.reads.contains(address)
    }

    /// The first thing that this holder and `wanted` cannot both have.
    pub fn clash(&self, wanted: &Claim) -> Option<String> {
        let written = wanted.writes.keys().find(|address| self.holds(address));
        let address = written.or_else(|| wanted.reads.iter().find(|read| self.writes(read)));
        let any_written = self.claim.writes.keys().next().filter(|_| wanted.reads_all);
        let policy = || wanted.policies.intersection(&self.claim.policies).next();
        let Some(address) = address.or(any_written) else {
            return policy().cloned();
        };
        Some(match self.claim.reads_all || wanted.reads_all {
            true => format!("{address}, which a policy reads among all resources,"),
            false => address.to_string(),
        })
    }

    /// What the records show of this transaction's work. It tells the log only when it ends.
    pub fn observe(&self, snapshot: &Snapshot) -> Vec<LoggedChange> {
        let changes = self.claim.writes.iter().filter_map(|(address, &before)| {
            let slot = snapshot.slot(address);
            let record = slot.record.as_deref();
            let action = match (record, before) {
                _ if slot.intent.as_ref() == Some(self.id()) => UNSETTLED,
                (None, None) => return None,
                (None, Some(_)) => "delete",
                (Some(record), _) if record.transaction != *self.id() => return None,
                (Some(_), None) => "create",
                (Some(record), _) if record.version.generation == *self.id() => "replace",
                (Some(record), _) if before == Some(record.version.revision) => "refresh",
                (Some(_), _) => "update",
            };
            Some(LoggedChange {
                addr: address.clone(),
                action: action.into(),
                before_revision: before,
                after_revision: record.map(|record| record.version.revision),
                diff: None,
            })
        });
        changes.collect()
    }
}

/// The action of a change whose outcome is unknown.
pub const UNSETTLED: &str = "unsettled";

impl fmt::Display for Holder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let start = &self.beginning;
        write!(
            f,
            "{} (pid {} on {}, {}, since {})",
            start.command,
            self.lease.pid,
            start.host,
            start.signer.as_ref().unwrap_or(&start.user),
            start.started
        )
    }
}

impl Snapshot {
    pub(super) fn holder(&self, id: &TxnId) -> Option<&Holder> {
        self.holders.iter().find(|holder| holder.id() == id)
    }

    pub fn locks(&self) -> Vec<Lock> {
        let mut locks = Vec::new();
        for holder in &self.holders {
            let claim = &holder.claim;
            let writes =
                (claim.writes.keys().map(Address::to_string)).chain(claim.policies.clone());
            let reads = claim.reads.iter().map(|read| (read.to_string(), false));
            let all = claim.reads_all.then(|| ("*".to_owned(), false));
            let held = writes.map(|name| (name, true)).chain(reads).chain(all);
            locks.extend(held.map(|(addr, exclusive)| Lock {
                addr,
                exclusive,
                txn: holder.id().clone(),
                holder: holder.to_string(),
                stale: holder.stale,
            }));
        }
        locks
    }

    /// The transactions that are under way. One that dies leaves this list, and makes no new head.
    pub fn running(&self) -> Vec<TxnId> {
        let live = self.holders.iter().filter(|holder| !holder.stale);
        live.map(|holder| holder.id().clone()).collect()
    }

    /// Whether any transaction has a lease, even a stale one.
    pub fn has_leases(&self) -> bool {
        !self.holders.is_empty()
    }

    pub(super) fn require_idle(&self) -> Result<()> {
        match self.holders.iter().find(|holder| !holder.stale) {
            Some(holder) => Err(Error::Busy(holder.to_string())),
            None => Ok(()),
        }
    }
}

impl State {
    /// Returns when no run holds a lock, or `patience` is used up.
    pub async fn wait_until_idle(&self, patience: Duration) -> Result<()> {
        let is_busy = async || Ok(self.reload().await?.require_idle().is_err());
        wait_while(patience, is_busy).await
    }
}

/// Returns when the state is no longer busy, or `patience` is used up.
pub async fn wait_while(patience: Duration, is_busy: impl AsyncFn() -> Result<bool>) -> Result<()> {
    let since = Instant::now();
    while since.elapsed() < patience && is_busy().await? {
        sleep(POLL.min(patience)).await;
    }
    Ok(())
}

impl Draft<'_> {
    pub fn take_lease(
        &mut self,
        claim: Claim,
        beginning: Beginning,
        secrets: SecretPart,
    ) -> Result<()> {
        let object = (self.next.vault).encode(ObjectKind::Lease, &claim, &secrets)?;
        let lease = Lease {
            transaction: beginning.id.clone(),
            pid: std::process::id(),
            pid_space: pid_space().into(),
            renewed: now(),
            claim: self.add(object),
        };
        self.next.holders.push(Holder {
            lease,
            claim: Arc::new(claim),
            beginning: Arc::new(beginning),
            secrets,
            stale: false,
        });
        Ok(())
    }

    /// Every swap of a transaction passes through here, so none happens once its lease is gone.
    pub fn renew(&mut self, id: &TxnId) -> Result<()> {
        let holder = (self.next.holders.iter_mut()).find(|holder| holder.id() == id);
        let holder = holder.ok_or_else(|| Error::LockLost(id.clone()))?;
        (holder.lease.renewed, holder.stale) = (now(), false);
        Ok(())
    }

    /// Ends the chosen transactions as interrupted, and returns them. The records that they
    /// could have been changing are marked, so that the next plan reads them.
    pub fn reclaim(&mut self, chosen: impl Fn(&Holder) -> bool) -> Result<Vec<Holder>> {
        let (ended, kept) = self.next.holders.drain(..).partition(chosen);
        self.next.holders = kept;
        let mut in_doubt = BTreeSet::new();
        for holder in &ended {
            let entry = Entry {
                start: holder.claim.start.clone(),
                finish: None,
                observed: holder.observe(&self.next),
                unsealed: holder.claim.start.signature.is_none(),
            };
            self.append_to_log(&holder.beginning, &entry, &holder.secrets)?;
            in_doubt.extend(holder.claim.writes.keys());
        }
        let mut marked = Pack::default();
        for address in in_doubt {
            let mut slot = self.next.slot(address);
            if let Some(record) = &mut slot.record {
                let facts = &mut Arc::make_mut(record).resource.facts;
                facts.mark.get_or_insert(Mark::Unfinished);
                marked.0.insert(address.clone(), slot);
            }
        }
        if !ended.is_empty() {
            self.put_slots(marked, PACKS_AT_REST)?;
        }
        Ok(ended)
    }
}

pub fn is_stale(lease: &Lease) -> bool {
    Timestamp::now().duration_since(lease.renewed) > EXPIRY
        || (lease.pid_space == pid_space() && is_dead(lease.pid))
}

/// A host name is not enough: containers share one, and each has pids of its own.
fn pid_space() -> &'static str {
    static SPACE: OnceLock<String> = OnceLock::new();
    SPACE.get_or_init(|| {
        let host = whoami::hostname().unwrap_or_default();
        let boot = std::fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default();
        let namespace = std::fs::read_link("/proc/self/ns/pid").unwrap_or_default();
        super::Digest::of(format!("{host} {boot} {}", namespace.display()).as_bytes()).short()
    })
}

fn is_dead(pid: u32) -> bool {
    // A process that nobody has waited for still has its pid.
    let is_zombie = || {
        let stat = std::fs::read_to_string(format!("/proc/{pid}/stat")).unwrap_or_default();
        (stat.rsplit_once(") ")).is_some_and(|(_, fields)| fields.starts_with('Z'))
    };
    let process = i32::try_from(pid).ok().and_then(Pid::from_raw);
    process.is_some_and(|process| test_kill_process(process) == Err(Errno::SRCH) || is_zombie())
}
