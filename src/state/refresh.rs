//! Writes that are worth making and not worth waiting for.
//!
//! That an object was looked at only saves later plans some work. So such a write takes no lock,
//! and is dropped if anyone else has written the record since, or is relying on it now.

use serde::{Deserialize, Serialize};

use super::commit::Draft;
use super::stack::PACKS_AT_REST;
use super::store::StoreError;
use super::transaction::Steps;
use super::{Error, Kind, Record, Resource, Result, Role, Snapshot, State, Status, TxnId, Version};
use crate::model::Address;

/// A record as a look at its object leaves it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Refresh {
    pub resource: Resource,
    /// It has other values than the record, so it raises the revision.
    pub differs: bool,
    /// Of the record that the look started from.
    pub version: Version,
    transaction: TxnId,
}

impl Refresh {
    pub fn new(record: &Record, resource: Resource, differs: bool) -> Refresh {
        Refresh {
            resource,
            differs,
            version: record.version.clone(),
            transaction: record.transaction.clone(),
        }
    }

    /// Whether `writer` may put it at `address`.
    pub(super) fn still_fits(&self, address: &Address, state: &Snapshot, writer: &TxnId) -> bool {
        let is_same = state.get(address).is_some_and(|record| {
            record.version == self.version && record.transaction == self.transaction
        });
        let mut others = state.holders.iter().filter(|holder| holder.id() != writer);
        is_same && !others.any(|it| it.writes(address) || self.differs && it.holds(address))
    }
}

impl State {
    /// Writes in one swap, or not at all if this run may not write.
    pub async fn write_refreshes(&self, refreshes: &[(Address, Refresh)]) -> Result<()> {
        if refreshes.is_empty() {
            return Ok(());
        }
        match self.commit(|draft| stage(draft, refreshes)).await {
            Err(Error::Store(StoreError::Failed { denied: true, .. })) => Ok(()),
            written => written,
        }
    }
}

fn stage(draft: &mut Draft, refreshes: &[(Address, Refresh)]) -> Result<()> {
    let (state, found) = (draft.state, &draft.next);
    let beginning = state.beginning(Kind::Plan);
    let mut steps = Steps::new(&beginning.id, found, found);
    if state.require(found, Role::Writer, "refreshing").is_ok() {
        (refreshes.iter()).for_each(|(address, refresh)| steps.refresh(address, refresh));
    }
    let (pack, logged) = steps.finish();
    if pack.0.is_empty() {
        draft.abandon();
        return Ok(());
    }
    let summary = format!("{} checked", pack.0.len());
    draft.put_slots(pack, PACKS_AT_REST)?;
    draft.log_at_once(&beginning, Status::Planned, summary, logged)
}
