//! One transaction's lease, and what its locks cover.

use std::fmt;
use std::sync::Arc;

use jiff::Timestamp;
use serde::{Serialize, Serializer};

use super::is_stale;
use crate::model::Address;
use crate::state::format::{Lease, LockSet, StoredEntry, TxnSecrets, TxnStart};
use crate::state::{LoggedChange, RecordAction, Snapshot, TxnId};

/// A transaction that has a lease. Its locks stay the same for as long as it has them.
#[derive(Clone)]
pub struct LeaseHolder {
    lease: Lease,
    lock_set: Arc<LockSet>,
    start: Arc<TxnStart>,
    secrets: TxnSecrets,
    stale: bool,
}

/// What people are told of the run that holds a lock. In JSON it is that text.
#[derive(Clone, Debug)]
pub struct HolderInfo {
    command: String,
    pid: u32,
    host: String,
    user: String,
    since: Timestamp,
}

/// What two transactions cannot both lock.
#[derive(Debug)]
pub enum Contested {
    Record(Address),
    /// One of the two locks every record, because a policy reads them all.
    RecordAmongAll(Address),
    Policy(String),
}

impl LeaseHolder {
    pub(super) fn new(
        lease: Lease,
        lock_set: LockSet,
        start: TxnStart,
        secrets: TxnSecrets,
    ) -> LeaseHolder {
        LeaseHolder {
            lease,
            lock_set: Arc::new(lock_set),
            start: Arc::new(start),
            secrets,
            stale: false,
        }
    }

    /// This holder as a later head has it.
    pub(super) fn with_lease(&self, lease: Lease) -> LeaseHolder {
        LeaseHolder {
            lease,
            ..self.clone()
        }
    }

    pub fn id(&self) -> &TxnId {
        &self.lease.transaction
    }

    pub fn lease(&self) -> &Lease {
        &self.lease
    }

    pub fn lock_set(&self) -> &LockSet {
        &self.lock_set
    }

    pub fn start(&self) -> &TxnStart {
        &self.start
    }

    pub fn secrets(&self) -> &TxnSecrets {
        &self.secrets
    }

    /// Whether the lease had expired, or its process had died, when the head was last read.
    pub fn is_stale(&self) -> bool {
        self.stale
    }

    pub(super) fn update_staleness(&mut self) {
        self.stale = is_stale(&self.lease);
    }

    pub(super) fn renew(&mut self, at: Timestamp) {
        (self.lease.renewed, self.stale) = (at, false);
    }

    pub(super) fn info(&self) -> HolderInfo {
        let start = &self.start;
        HolderInfo {
            command: start.command.clone(),
            pid: self.lease.pid,
            host: start.host.clone(),
            user: start.signer.as_ref().unwrap_or(&start.user).clone(),
            since: start.started,
        }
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

    /// The first address or policy on which this holder's locks conflict with `wanted`.
    pub(super) fn conflict_with(&self, wanted: &LockSet) -> Option<Contested> {
        let held = &*self.lock_set;
        let written = wanted.writes.keys().find(|address| self.holds(address));
        let address = written.or_else(|| wanted.reads.iter().find(|read| self.writes(read)));
        let any_written = held.writes.keys().next().filter(|_| wanted.reads_all);
        let Some(address) = address.or(any_written).cloned() else {
            let policy = wanted.policies.intersection(&held.policies).next();
            return policy.cloned().map(Contested::Policy);
        };
        Some(match held.reads_all || wanted.reads_all {
            true => Contested::RecordAmongAll(address),
            false => Contested::Record(address),
        })
    }

    /// The transaction's log entry so far. Its changes are inferred from the records, since it logs
    /// them only when it finishes.
    pub fn unfinished_entry(&self, snapshot: &Snapshot) -> StoredEntry {
        let observed = (self.lock_set.writes.iter())
            .filter_map(|(address, &before)| self.observed_change(snapshot, address, before));
        StoredEntry {
            start: self.lock_set.start.clone(),
            finish: None,
            observed: observed.collect(),
            unsealed: self.lock_set.start.signature.is_none(),
        }
    }

    fn observed_change(
        &self,
        snapshot: &Snapshot,
        address: &Address,
        before: Option<u64>,
    ) -> Option<LoggedChange> {
        let slot = snapshot.slot(address);
        let record = slot.record.as_deref();
        let action = match (record, before) {
            _ if slot.intent.as_ref() == Some(self.id()) => RecordAction::Unsettled,
            (None, None) => return None,
            (None, Some(_)) => RecordAction::Delete,
            (Some(record), _) if record.transaction != *self.id() => return None,
            (Some(_), None) => RecordAction::Create,
            (Some(record), _) if record.version.generation == *self.id() => RecordAction::Replace,
            (Some(record), _) if before == Some(record.version.revision) => RecordAction::Refresh,
            (Some(_), _) => RecordAction::Update,
        };
        Some(LoggedChange {
            addr: address.clone(),
            action,
            before_revision: before,
            after_revision: record.map(|record| record.version.revision),
            diff: None,
        })
    }
}

impl fmt::Display for HolderInfo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{} (pid {} on {}, {}, since {})",
            self.command, self.pid, self.host, self.user, self.since
        )
    }
}

impl Serialize for HolderInfo {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl fmt::Display for Contested {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Contested::Record(address) => address.fmt(f),
            Contested::RecordAmongAll(address) => {
                write!(f, "{address}, which a policy reads among all resources,")
            }
            Contested::Policy(name) => f.write_str(name),
        }
    }
}
