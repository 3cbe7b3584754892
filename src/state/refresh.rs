//! Records the results of refreshing objects, on a best-effort basis.
//!
//! Recording a refresh only saves later plans some work. So the write takes no lock, and is dropped
//! if another run has since written the record, or holds a lock that the write would violate.

use serde::{Deserialize, Serialize};

use super::access::Operation;
use super::heads::{HeadDraft, PACKS_BETWEEN_RUNS};
use super::transaction::PackBuilder;
use super::{Record, RecordVersion, Resource, Result, Snapshot, TxnId, TxnKind, TxnStatus, log};
use crate::model::Address;

/// The new content of a record, after its object was read from the provider.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Refresh {
    pub resource: Resource,
    /// Whether the values differ from the record's, in which case the revision is raised.
    pub differs: bool,
    /// The version of the record that the refresh started from.
    pub version: RecordVersion,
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

    /// Whether `writer` may still store it: the record is unchanged, and no other lock conflicts.
    pub(super) fn is_applicable(
        &self,
        address: &Address,
        state: &Snapshot,
        writer: &TxnId,
    ) -> bool {
        let is_same = state.get(address).is_some_and(|record| {
            record.version == self.version && record.transaction == self.transaction
        });
        let mut others = (state.locks().holders().iter()).filter(|holder| holder.id() != writer);
        is_same && !others.any(|it| it.writes(address) || self.differs && it.holds(address))
    }
}

/// Adds the refreshes that are still applicable to the draft. It is abandoned if there are none, or
/// if this run may not write.
pub(super) fn stage(draft: &mut HeadDraft, refreshes: &[(Address, Refresh)]) -> Result<()> {
    let (start, found) = (log::new_start(draft, TxnKind::Plan), draft.snapshot());
    let mut builder = PackBuilder::new(&start.id, found, found);
    if draft.access().authorize(found, Operation::Refresh).is_ok() {
        (refreshes.iter()).for_each(|(address, refresh)| builder.refresh(address, refresh));
    }
    let (pack, logged) = builder.finish();
    if pack.0.is_empty() {
        draft.abandon();
        return Ok(());
    }
    let summary = format!("{} checked", pack.0.len());
    draft.put_slots(pack, PACKS_BETWEEN_RUNS)?;
    log::append_at_once(draft, &start, TxnStatus::Planned, summary, logged)
}
