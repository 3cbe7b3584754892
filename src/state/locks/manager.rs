//! Waits for the locks of other runs, and releases them by hand.

use std::sync::Arc;
use std::time::Duration;

use indexmap::IndexSet;

use super::{reclaim, wait_while};
use crate::state::access::Operation;
use crate::state::error::{Refusal, RequestError};
use crate::state::format::Pack;
use crate::state::heads::{HeadDraft, HeadStore, PACKS_BETWEEN_RUNS};
use crate::state::{Result, Snapshot, log};

pub struct UnlockRequest {
    /// The address or policy to unlock. `None` releases every stale lock.
    pub name: Option<String>,
    /// Releases the lock even if its holder seems to be running.
    pub force: bool,
    /// Also clears intents to create, so that unsettled addresses may be created again.
    pub allow_create: bool,
    /// How long to wait for a live lock to be released or to go stale.
    pub timeout: Duration,
}

/// Deals with the locks that other runs hold.
///
/// Invariant: a live lease is broken only by force, and a transaction whose lease is broken is
/// logged in the same swap.
pub struct LockManager {
    heads: Arc<HeadStore>,
}

impl LockManager {
    pub(in crate::state) fn new(heads: &Arc<HeadStore>) -> LockManager {
        let heads = heads.clone();
        LockManager { heads }
    }

    /// Waits until no run holds a lock. It also returns `Ok` when `timeout` expires.
    pub async fn wait_until_idle(&self, timeout: Duration) -> Result<()> {
        let is_busy = async || Ok(self.heads.reload().await?.locks().require_idle().is_err());
        wait_while(timeout, is_busy).await
    }

    /// Releasing one lock releases all the locks of its transaction. Returns the names of
    /// everything that was unlocked or settled.
    pub async fn unlock(&self, request: &UnlockRequest) -> Result<Vec<String>> {
        let heads = &self.heads;
        let is_live = |snapshot: Snapshot| {
            let mut locks = snapshot.locks().list().into_iter();
            locks.any(|lock| !lock.stale && Some(&lock.addr) == request.name.as_ref())
        };
        let was_live = is_live(heads.snapshot());
        wait_while(request.timeout, async || Ok(is_live(heads.reload().await?))).await?;
        let freed = heads.commit(|draft| stage_unlock(draft, request)).await?;
        match request.name.clone() {
            Some(name) if freed.is_empty() && !was_live => {
                Err(RequestError::NotLocked { name }.into())
            }
            _ => Ok(freed),
        }
    }
}

fn stage_unlock(draft: &mut HeadDraft, request: &UnlockRequest) -> Result<Vec<String>> {
    (draft.access()).authorize(draft.snapshot(), Operation::Unlock)?;
    let is_named = |name: &String| request.name.as_ref().is_none_or(|wanted| wanted == name);
    let locks = draft.snapshot().locks().list();
    let chosen: Vec<_> = (locks.iter())
        .filter(|lock| is_named(&lock.addr) && (lock.stale || request.name.is_some()))
        .collect();
    if let Some(live) = chosen.iter().find(|lock| !lock.stale && !request.force) {
        let (name, holder) = (live.addr.clone(), live.holder.clone());
        return Err(Refusal::HolderRunning { name, holder }.into());
    }
    let ended = reclaim(draft, |holder| match request.name {
        Some(_) => chosen.iter().any(|lock| lock.txn == *holder.id()),
        None => holder.is_stale(),
    })?;
    let freed = (locks.iter()).filter(|lock| ended.iter().any(|holder| *holder.id() == lock.txn));
    let mut names: IndexSet<_> = freed.map(|lock| lock.addr.clone()).collect();

    let (snapshot, mut settled) = (draft.snapshot(), Pack::default());
    for address in snapshot.unsettled().filter(|_| request.allow_create) {
        if is_named(&address.to_string()) {
            let mut slot = snapshot.slot(address);
            slot.intent = None;
            settled.0.insert(address.clone(), slot);
            names.insert(address.to_string());
        }
    }
    if ended.is_empty() && settled.0.is_empty() {
        draft.abandon();
    } else {
        let summary = format!("{} unlocked, {} settled", names.len(), settled.0.len());
        draft.put_slots(settled, PACKS_BETWEEN_RUNS)?;
        log::append_edit(draft, summary)?;
    }
    Ok(names.into_iter().collect())
}
