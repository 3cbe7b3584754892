//! Locks on records, and the recovery of locks whose holder died.
//!
//! All the locks of a transaction are one lease in the head. Taking them is a single swap, so no
//! run ever holds only some of its locks, and runs cannot deadlock.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use rustix::io::Errno;
use rustix::process::{Pid, test_kill_process};
use serde::Serialize;
use tokio::time::{Instant, sleep};

use super::commit::HeadDraft;
use super::format::{Lease, LockSet, ObjectKind, Pack, StoredEntry, TxnSecrets, TxnStart};
use super::id::now;
use super::layering::PACKS_BETWEEN_RUNS;
use super::store::{Store, run_concurrently};
use super::{Error, LoggedChange, RefreshMark, Result, Snapshot, State, TxnId};
use crate::model::Address;

pub const RENEWAL_INTERVAL: Duration = Duration::from_secs(2 * 60);
const POLL_INTERVAL: Duration = Duration::from_millis(500);
/// A lease that has not been renewed for this long is stale.
const LEASE_EXPIRY: SignedDuration = SignedDuration::from_mins(10);

/// A transaction that has a lease.
#[derive(Clone)]
pub struct LeaseHolder {
    pub lease: Lease,
    pub lock_set: Arc<LockSet>,
    pub start: Arc<TxnStart>,
    pub secrets: TxnSecrets,
    /// Whether the lease had expired, or its process had died, when the head was last read.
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

impl LeaseHolder {
    pub async fn load_all(
        store: &dyn Store,
        next: &Snapshot,
        known: &Snapshot,
    ) -> Result<Vec<LeaseHolder>> {
        run_concurrently(next.head.leases.iter().map(|lease| async move {
            let lease = lease.clone();
            if let Some(holder) = (known.holders.iter()).find(|it| it.lease.claim == lease.claim) {
                return Ok(LeaseHolder {
                    lease,
                    ..holder.clone()
                });
            }
            let (claim, secrets): (LockSet, _) =
                (next.codec.load(store, ObjectKind::Lease, lease.claim)).await?;
            Ok(LeaseHolder {
                lease,
                start: claim.start.read("the start of a transaction")?,
                lock_set: Arc::new(claim),
                secrets: secrets.unwrap_or_default(),
                stale: false,
            })
        }))
        .await
    }

    pub fn id(&self) -> &TxnId {
        &self.lease.transaction
    }

    pub fn update_staleness(&mut self) {
        self.stale = is_stale(&self.lease);
    }

    /// Whether it has an exclusive lock on `address`. A lock also covers the address's deposed
    /// objects.
    pub fn writes(&self, address: &Address) -> bool {
        let held = |address: &Address| self.lock_set.writes.contains_key(address);
        held(address) || address.parent().is_some_and(|parent| held(&parent))
    }

    /// Whether it has any lock on `address`, shared or exclusive.
    pub fn holds(&self, address: &Address) -> bool {
        self.lock_set.reads_all || self.writes(address) || self.lock_set.reads.contains(address)
    }

    /// Names the first address or policy on which this holder's locks conflict with `wanted`.
    pub fn conflict_with(&self, wanted: &LockSet) -> Option<String> {
        let written = wanted.writes.keys().find(|address| self.holds(address));
        let address = written.or_else(|| wanted.reads.iter().find(|read| self.writes(read)));
        let any_written = self
            .lock_set
            .writes
            .keys()
            .next()
            .filter(|_| wanted.reads_all);
        let policy = || wanted.policies.intersection(&self.lock_set.policies).next();
        let Some(address) = address.or(any_written) else {
            return policy().cloned();
        };
        Some(match self.lock_set.reads_all || wanted.reads_all {
            true => format!("{address}, which a policy reads among all resources,"),
            false => address.to_string(),
        })
    }

    /// Infers the transaction's changes from the records, since it logs them only when it finishes.
    pub fn observed_changes(&self, snapshot: &Snapshot) -> Vec<LoggedChange> {
        let changes = self
            .lock_set
            .writes
            .iter()
            .filter_map(|(address, &before)| {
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

impl fmt::Display for LeaseHolder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let start = &self.start;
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
    pub(super) fn holder(&self, id: &TxnId) -> Option<&LeaseHolder> {
        self.holders.iter().find(|holder| holder.id() == id)
    }

    pub fn locks(&self) -> Vec<Lock> {
        let mut locks = Vec::new();
        for holder in &self.holders {
            let claim = &holder.lock_set;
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

    /// The transactions whose leases are live. The list can shrink without a new head, when one
    /// dies.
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
    /// Waits until no run holds a lock. It also returns `Ok` when `timeout` expires.
    pub async fn wait_until_idle(&self, timeout: Duration) -> Result<()> {
        let is_busy = async || Ok(self.reload().await?.require_idle().is_err());
        wait_while(timeout, is_busy).await
    }
}

/// Polls until `is_busy` is false. It also returns `Ok` when `timeout` expires.
pub async fn wait_while(timeout: Duration, is_busy: impl AsyncFn() -> Result<bool>) -> Result<()> {
    let since = Instant::now();
    while since.elapsed() < timeout && is_busy().await? {
        sleep(POLL_INTERVAL.min(timeout)).await;
    }
    Ok(())
}

impl HeadDraft<'_> {
    pub fn take_lease(
        &mut self,
        claim: LockSet,
        beginning: TxnStart,
        secrets: TxnSecrets,
    ) -> Result<()> {
        let object = (self.next.codec).encode(ObjectKind::Lease, &claim, &secrets)?;
        let lease = Lease {
            transaction: beginning.id.clone(),
            pid: std::process::id(),
            pid_space: pid_space().into(),
            renewed: now(),
            claim: self.add(object),
        };
        self.next.holders.push(LeaseHolder {
            lease,
            lock_set: Arc::new(claim),
            start: Arc::new(beginning),
            secrets,
            stale: false,
        });
        Ok(())
    }

    /// Renews a lease, or fails if it is gone. Every swap of a transaction calls this, so a
    /// transaction that has lost its locks cannot write.
    pub fn renew(&mut self, id: &TxnId) -> Result<()> {
        let holder = (self.next.holders.iter_mut()).find(|holder| holder.id() == id);
        let holder = holder.ok_or_else(|| Error::LockLost(id.clone()))?;
        (holder.lease.renewed, holder.stale) = (now(), false);
        Ok(())
    }

    /// Ends the chosen transactions as interrupted, and returns them. The records that they
    /// could have been changing are marked, so that the next plan reads them.
    pub fn reclaim(&mut self, chosen: impl Fn(&LeaseHolder) -> bool) -> Result<Vec<LeaseHolder>> {
        let (ended, kept) = self.next.holders.drain(..).partition(chosen);
        self.next.holders = kept;
        let mut in_doubt = BTreeSet::new();
        for holder in &ended {
            let entry = StoredEntry {
                start: holder.lock_set.start.clone(),
                finish: None,
                observed: holder.observed_changes(&self.next),
                unsealed: holder.lock_set.start.signature.is_none(),
            };
            self.append_to_log(&holder.start, &entry, &holder.secrets)?;
            in_doubt.extend(holder.lock_set.writes.keys());
        }
        let mut marked = Pack::default();
        for address in in_doubt {
            let mut slot = self.next.slot(address);
            if let Some(record) = &mut slot.record {
                let facts = &mut Arc::make_mut(record).resource.facts;
                facts.mark.get_or_insert(RefreshMark::Unfinished);
                marked.0.insert(address.clone(), slot);
            }
        }
        if !ended.is_empty() {
            self.put_slots(marked, PACKS_BETWEEN_RUNS)?;
        }
        Ok(ended)
    }
}

/// Whether the lease has expired, or belongs to a local process that has died.
pub fn is_stale(lease: &Lease) -> bool {
    Timestamp::now().duration_since(lease.renewed) > LEASE_EXPIRY
        || (lease.pid_space == pid_space() && is_dead(lease.pid))
}

/// Identifies the set of processes whose pids this one can check. A host name is not enough:
/// containers may share one, and each has pids of its own.
fn pid_space() -> &'static str {
    static SPACE: OnceLock<String> = OnceLock::new();
    SPACE.get_or_init(|| {
        let host = whoami::hostname().unwrap_or_default();
        // Without an id, as on macOS, no other process is known to be on this machine.
        let boot = std::fs::read_to_string("/proc/sys/kernel/random/boot_id")
            .unwrap_or_else(|_| super::id::random_hex::<16>());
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
