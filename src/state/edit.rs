//! Manual edits that come from no plan: removing records, renaming them and releasing locks.

use std::time::Duration;

use super::commit::HeadDraft;
use super::format::{Pack, Slot};
use super::layering::PACKS_BETWEEN_RUNS;
use super::locks::wait_while;
use super::{
    BeginRequest, Error, FinishRequest, RecordChange, RecordWrite, Result, Role, Snapshot, State,
    TxnKind,
};
use crate::model::Address;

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

impl State {
    /// Forgets records, and leaves their objects alone.
    pub async fn remove(&self, addresses: &[Address], lock_timeout: Duration) -> Result<()> {
        let plan = |found: &Snapshot| {
            let removal = |address: &Address| match found.get(address) {
                Some(_) => Ok(change(address, "forget", RecordWrite::Remove)),
                None => Err(Error::NoRecord(address.clone())),
            };
            addresses.iter().map(removal).collect()
        };
        plan(&self.snapshot())?;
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
        let moves = renames(&self.snapshot(), from, to)?;
        let plan = |found: &Snapshot| {
            if renames(found, from, to)? != moves {
                return Err(Error::Impossible(format!(
                    "{from} changed meanwhile; try again"
                )));
            }
            let rename =
                |(old, new): &(Address, _)| change(new, "move", RecordWrite::MoveFrom(old.clone()));
            Ok(moves.iter().map(rename).collect())
        };
        let ends = moves.iter().flat_map(|(old, new)| [old, new]).cloned();
        self.edit(ends.collect(), lock_timeout, plan).await?;
        Ok(moves)
    }

    /// Locks `writes`, then records the changes that `plan` computes from the locked snapshot.
    /// Returns the addresses that were changed.
    pub(super) async fn edit(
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
        let transaction = self.begin(request).await?;
        let changes = plan(&transaction.snapshot());
        let addresses = Vec::from_iter(changes.iter().flatten().map(|it| it.address.clone()));
        let success = FinishRequest {
            summary: format!("{} edited", addresses.len()),
            ..FinishRequest::default()
        };
        transaction.conclude(changes, success).await?;
        Ok(addresses)
    }

    /// Releasing one lock releases all the locks of its transaction. Returns the names of
    /// everything that was unlocked or settled.
    pub async fn unlock(&self, request: &UnlockRequest) -> Result<Vec<String>> {
        let is_live = |snapshot: Snapshot| {
            let mut locks = snapshot.locks().into_iter();
            locks.any(|lock| !lock.stale && Some(&lock.addr) == request.name.as_ref())
        };
        let was_live = is_live(self.snapshot());
        wait_while(request.timeout, async || Ok(is_live(self.reload().await?))).await?;
        let freed = self.commit(|draft| stage_unlock(draft, request)).await?;
        match &request.name {
            Some(name) if freed.is_empty() && !was_live => {
                Err(Error::Impossible(format!("{name} is not locked")))
            }
            _ => Ok(freed),
        }
    }
}

fn change(address: &Address, action: &str, write: RecordWrite) -> RecordChange {
    RecordChange {
        address: address.clone(),
        action: action.into(),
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
        Some((_, taken)) => Err(Error::Impossible(format!(
            "{taken} is already in the state"
        ))),
        None => Ok(moves),
    }
}

fn stage_unlock(draft: &mut HeadDraft, request: &UnlockRequest) -> Result<Vec<String>> {
    let state = draft.state;
    state.require_access(&draft.next, Role::Writer, "unlocking")?;
    let is_named = |name: &String| request.name.as_ref().is_none_or(|wanted| wanted == name);
    let locks = draft.next.locks();
    let chosen: Vec<_> = (locks.iter())
        .filter(|lock| is_named(&lock.addr) && (lock.stale || request.name.is_some()))
        .collect();
    if let Some(live) = chosen.iter().find(|lock| !lock.stale && !request.force) {
        return Err(Error::Refused(format!(
            "{} is locked by {}, which seems to be running; --force unlocks it anyway",
            live.addr, live.holder
        )));
    }
    let ended = draft.reclaim(|holder| match request.name {
        Some(_) => chosen.iter().any(|lock| lock.txn == *holder.id()),
        None => holder.stale,
    })?;
    let freed = (locks.iter()).filter(|lock| ended.iter().any(|holder| *holder.id() == lock.txn));
    let mut names: indexmap::IndexSet<_> = freed.map(|lock| lock.addr.clone()).collect();

    let mut settled = Pack::default();
    for address in draft.next.unsettled().filter(|_| request.allow_create) {
        if is_named(&address.to_string()) {
            let slot = draft.next.slot(address);
            (settled.0).insert(
                address.clone(),
                Slot {
                    intent: None,
                    ..slot
                },
            );
            names.insert(address.to_string());
        }
    }
    if ended.is_empty() && settled.0.is_empty() {
        draft.abandon();
    } else {
        let summary = format!("{} unlocked, {} settled", names.len(), settled.0.len());
        draft.put_slots(settled, PACKS_BETWEEN_RUNS)?;
        draft.log_edit(summary)?;
    }
    Ok(names.into_iter().collect())
}
