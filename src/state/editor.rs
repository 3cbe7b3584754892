//! Changes to records that come from no apply: removing, renaming, restoring and refreshing them.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use super::error::RequestError;
use super::heads::HeadStore;
use super::rescue::RescueFile;
use super::store::StoreError;
use super::transaction::TxnManager;
use super::{BeginRequest, Error, FinishRequest, RecordAction, RecordChange, RecordWrite};
use super::{Refresh, Result, Snapshot, TxnKind, refresh};
use crate::model::Address;

/// Invariant: an edit is computed from the records as they are under its locks. A refresh takes no
/// lock, and is dropped where another run has written or locked the record.
pub struct RecordEditor {
    heads: Arc<HeadStore>,
    transactions: TxnManager,
}

impl RecordEditor {
    pub(super) fn new(heads: &Arc<HeadStore>, transactions: &TxnManager) -> RecordEditor {
        RecordEditor {
            heads: heads.clone(),
            transactions: transactions.clone(),
        }
    }

    /// Forgets records, and leaves their objects alone.
    pub async fn remove(&self, addresses: &[Address], lock_timeout: Duration) -> Result<()> {
        let plan = |found: &Snapshot| {
            let removal = |address: &Address| match found.get(address) {
                Some(_) => Ok(change(address, RecordAction::Forget, RecordWrite::Remove)),
                None => Err(Error::NoRecord(address.clone())),
            };
            addresses.iter().map(removal).collect()
        };
        plan(&self.heads.snapshot())?;
        self.edit(addresses.into(), lock_timeout, plan)
            .await
            .map(drop)
    }

    /// Renames a record, or all those in a group. Returns each old address with its new one.
    pub async fn rename(
        &self,
        from: &Address,
        to: &Address,
        lock_timeout: Duration,
    ) -> Result<Vec<(Address, Address)>> {
        let moves = renames(&self.heads.snapshot(), from, to)?;
        let plan = |found: &Snapshot| {
            if renames(found, from, to)? != moves {
                return Err(RequestError::ChangedMeanwhile(from.clone()).into());
            }
            let rename = |(old, new): &(Address, _)| {
                change(new, RecordAction::Move, RecordWrite::MoveFrom(old.clone()))
            };
            Ok(moves.iter().map(rename).collect())
        };
        let ends = moves.iter().flat_map(|(old, new)| [old, new]).cloned();
        self.edit(ends.collect(), lock_timeout, plan).await?;
        Ok(moves)
    }

    /// Records the changes in the `bytes` of a rescue file, and returns the addresses that did not
    /// have them yet. A record that has changed meanwhile is overwritten only with `force`.
    pub async fn restore(
        &self,
        file: &Path,
        bytes: &[u8],
        force: bool,
        lock_timeout: Duration,
    ) -> Result<Vec<Address>> {
        let rescued = RescueFile::open(file, bytes, &self.heads.snapshot(), force)?;
        let plan = |found: &Snapshot| rescued.missing_from(found, force);
        self.edit(rescued.addresses(), lock_timeout, plan).await
    }

    /// Writes in one swap, or not at all if this run may not write.
    pub async fn write_refreshes(&self, refreshes: &[(Address, Refresh)]) -> Result<()> {
        if refreshes.is_empty() {
            return Ok(());
        }
        let swap = self.heads.commit(|draft| refresh::stage(draft, refreshes));
        match swap.await {
            Err(Error::Store(StoreError::Failed { denied: true, .. })) => Ok(()),
            written => written,
        }
    }

    /// Locks `writes`, then records the changes that `plan` computes from the locked snapshot.
    /// Returns the addresses that were changed.
    async fn edit(
        &self,
        writes: Vec<Address>,
        lock_timeout: Duration,
        plan: impl FnOnce(&Snapshot) -> Result<Vec<RecordChange>>,
    ) -> Result<Vec<Address>> {
        let request = BeginRequest {
            kind: TxnKind::Edit,
            writes,
            lock_timeout,
            ..BeginRequest::default()
        };
        let transaction = self.transactions.begin(request).await?;
        let changes = plan(&transaction.snapshot());
        let addresses = Vec::from_iter(changes.iter().flatten().map(|it| it.address.clone()));
        let success = FinishRequest {
            summary: format!("{} edited", addresses.len()),
            ..FinishRequest::default()
        };
        transaction.conclude(changes, success).await?;
        Ok(addresses)
    }
}

fn change(address: &Address, action: RecordAction, write: RecordWrite) -> RecordChange {
    RecordChange {
        address: address.clone(),
        action,
        write,
        diff: None,
    }
}

/// The old and new address of each record at or below `from`. Fails if a new one is taken.
fn renames(snapshot: &Snapshot, from: &Address, to: &Address) -> Result<Vec<(Address, Address)>> {
    let inside = snapshot
        .records()
        .filter_map(|record| Some((record.address.clone(), record.address.rebase(from, to)?)));
    let moves: Vec<_> = inside.collect();
    if moves.is_empty() {
        return Err(Error::NoRecord(from.clone()));
    }
    match moves.iter().find(|(_, new)| snapshot.get(new).is_some()) {
        Some((_, taken)) => Err(RequestError::AddressTaken(taken.clone()).into()),
        None => Ok(moves),
    }
}
