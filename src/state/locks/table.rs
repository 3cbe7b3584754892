//! The leases of one head.

use jiff::Timestamp;
use serde::Serialize;

use super::{HolderInfo, LeaseHolder};
use crate::model::Address;
use crate::state::error::{Conflict, Occupant};
use crate::state::format::{Lease, LockSet, ObjectCodec, ObjectKind};
use crate::state::keys::Document;
use crate::state::store::{Store, run_concurrently};
use crate::state::{Result, TxnId, TxnKind};

/// Who holds which locks, as of one head.
///
/// Invariant: no two holders' locks conflict, and a lease that has left the table cannot be
/// renewed. `locks::acquire` is the only way in.
#[derive(Clone, Default)]
pub struct LockTable {
    holders: Vec<LeaseHolder>,
}

/// One lock, for a listing.
#[derive(Serialize)]
pub struct Lock {
    pub addr: String,
    pub exclusive: bool,
    pub txn: TxnId,
    pub holder: HolderInfo,
    pub stale: bool,
}

impl LockTable {
    pub fn list(&self) -> Vec<Lock> {
        let mut locks = Vec::new();
        for holder in &self.holders {
            let set = holder.lock_set();
            let writes = (set.writes.keys().map(Address::to_string)).chain(set.policies.clone());
            let reads = set.reads.iter().map(|read| (read.to_string(), false));
            let all = set.reads_all.then(|| ("*".to_owned(), false));
            let held = writes.map(|name| (name, true)).chain(reads).chain(all);
            locks.extend(held.map(|(addr, exclusive)| Lock {
                addr,
                exclusive,
                txn: holder.id().clone(),
                holder: holder.info(),
                stale: holder.is_stale(),
            }));
        }
        locks
    }

    /// The transactions whose leases are live. The list can shrink without a new head, when one
    /// dies.
    pub fn running(&self) -> Vec<TxnId> {
        let live = self.holders.iter().filter(|holder| !holder.is_stale());
        live.map(|holder| holder.id().clone()).collect()
    }

    /// Whether no transaction has a lease, not even a stale one.
    pub fn is_empty(&self) -> bool {
        self.holders.is_empty()
    }

    /// In the order in which they took their locks.
    pub(in crate::state) fn holders(&self) -> &[LeaseHolder] {
        &self.holders
    }

    pub(in crate::state) fn holder(&self, id: &TxnId) -> Option<&LeaseHolder> {
        self.holders.iter().find(|holder| holder.id() == id)
    }

    pub(in crate::state) fn require_idle(&self) -> Result<()> {
        match self.holders.iter().find(|holder| !holder.is_stale()) {
            Some(holder) => Err(Occupant::Holder(holder.info()).into()),
            None => Ok(()),
        }
    }

    /// The table as a head stores it.
    pub(in crate::state) fn leases(&self) -> Vec<Lease> {
        self.holders.iter().map(|it| it.lease().clone()).collect()
    }

    /// The table of another head. Only the lock sets that this one lacks are read.
    pub(in crate::state) async fn reload(
        &self,
        store: &dyn Store,
        codec: &ObjectCodec,
        leases: &[Lease],
    ) -> Result<LockTable> {
        let holders = run_concurrently(leases.iter().map(|lease| async move {
            let lease = lease.clone();
            if let Some(known) =
                (self.holders.iter()).find(|it| it.lease().lock_set_id == lease.lock_set_id)
            {
                return Result::Ok(known.with_lease(lease));
            }
            let (lock_set, secrets): (LockSet, Option<_>) = codec
                .load(store, ObjectKind::Lease, lease.lock_set_id)
                .await?;
            let start = lock_set.start.read(&Document::TxnStart)?;
            let secrets = secrets.unwrap_or_default();
            Ok(LeaseHolder::new(lease, lock_set, start, secrets))
        }));
        holders.await.map(|holders| LockTable { holders })
    }

    pub(in crate::state) fn update_staleness(&mut self) {
        (self.holders.iter_mut()).for_each(LeaseHolder::update_staleness);
    }

    /// Renews a lease, or fails if it is gone. Every swap of a transaction calls this, so a
    /// transaction that has lost its locks cannot write.
    pub(in crate::state) fn renew(&mut self, id: &TxnId, at: Timestamp) -> Result<()> {
        let holder = self.holders.iter_mut().find(|holder| holder.id() == id);
        let holder = holder.ok_or_else(|| Conflict::LockLost(id.clone()))?;
        holder.renew(at);
        Ok(())
    }

    /// Removes the lease of a transaction that finishes, or fails if it is gone.
    pub(in crate::state) fn release(&mut self, id: &TxnId) -> Result<LeaseHolder> {
        let released = self.holders.extract_if(.., |it| it.id() == id).next();
        released.ok_or_else(|| Conflict::LockLost(id.clone()).into())
    }

    /// Fails if any holder's locks conflict with `wanted`.
    pub(super) fn require_free(&self, wanted: &LockSet, kind: TxnKind) -> Result<()> {
        let conflict = self.holders.iter().find_map(|holder| {
            Some(Conflict::Locked {
                kind,
                contested: holder.conflict_with(wanted)?,
                holder: holder.info(),
            })
        });
        conflict.map_or(Ok(()), |conflict| Err(conflict.into()))
    }

    pub(super) fn insert(&mut self, holder: LeaseHolder) {
        self.holders.push(holder);
    }

    pub(super) fn remove_where(
        &mut self,
        chosen: impl Fn(&LeaseHolder) -> bool,
    ) -> Vec<LeaseHolder> {
        self.holders.extract_if(.., |it| chosen(it)).collect()
    }
}
