//! Locks on records, and the recovery of locks whose holder died.
//!
//! All the locks of a transaction are one lease in the head. Taking them is a single swap, so no
//! run ever holds only some of its locks, and runs cannot deadlock.

mod holder;
mod liveness;
mod manager;
mod table;

use std::collections::BTreeSet;
use std::sync::Arc;

use super::format::{Lease, LockSet, ObjectKind, Pack, TxnSecrets, TxnStart};
use super::heads::{HeadDraft, PACKS_BETWEEN_RUNS};
use super::id::now;
use super::{RefreshMark, Result, log};
pub use holder::{Contested, HolderInfo, LeaseHolder};
pub use liveness::{RENEWAL_INTERVAL, is_stale, wait_while};
pub use manager::{LockManager, UnlockRequest};
pub use table::{Lock, LockTable};

/// Gives a transaction all the locks in `wanted`, or fails if another holds one of them.
pub fn acquire(
    draft: &mut HeadDraft,
    wanted: LockSet,
    start: TxnStart,
    secrets: TxnSecrets,
) -> Result<()> {
    let snapshot = draft.snapshot();
    snapshot.locks().require_free(&wanted, start.kind)?;
    let object = (snapshot.codec()).encode(ObjectKind::Lease, &wanted, &secrets)?;
    let lease = Lease {
        transaction: start.id.clone(),
        pid: std::process::id(),
        pid_space: liveness::pid_space().into(),
        renewed: now(),
        lock_set_id: draft.add(object),
    };
    (draft.locks_mut()).insert(LeaseHolder::new(lease, wanted, start, secrets));
    Ok(())
}

/// Ends the chosen transactions as interrupted, and returns them. The records that they could have
/// been changing are marked, so that the next plan reads them.
pub fn reclaim(
    draft: &mut HeadDraft,
    chosen: impl Fn(&LeaseHolder) -> bool,
) -> Result<Vec<LeaseHolder>> {
    let ended = draft.locks_mut().remove_where(chosen);
    let mut in_doubt = BTreeSet::new();
    for holder in &ended {
        let entry = holder.unfinished_entry(draft.snapshot());
        log::append(draft, holder.start(), &entry, holder.secrets())?;
        in_doubt.extend(holder.lock_set().writes.keys());
    }
    let mut marked = Pack::default();
    for address in in_doubt {
        let mut slot = draft.snapshot().slot(address);
        if let Some(record) = &mut slot.record {
            let facts = &mut Arc::make_mut(record).resource.facts;
            facts.mark.get_or_insert(RefreshMark::Unfinished);
            marked.0.insert(address.clone(), slot);
        }
    }
    if !ended.is_empty() {
        draft.put_slots(marked, PACKS_BETWEEN_RUNS)?;
    }
    Ok(ended)
}
