//! Garbage collection: deletes the objects that the head does not reach, and unused data keys.
//!
//! An object is first marked, and deleted only by a later collection, because a running writer
//! stores its objects before the head that refers to them.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use serde::Serialize;

use super::access::{Access, Operation};
use super::error::Occupant;
use super::format::{delete_objects, list_objects};
use super::heads::HeadStore;
use super::id::now;
use super::plans::PlanStore;
use super::store::Store;
use super::{Result, log, reachable};

/// The file that records when each unreferenced object was first found.
const MARKS: &str = "gc.json";
/// How long an object stays marked before it is deleted. This is longer than any run takes between
/// storing an object and swapping in the head that refers to it.
const MARK_GRACE_PERIOD: SignedDuration = SignedDuration::from_mins(15);

#[derive(Default, Serialize)]
pub struct GcReport {
    pub deleted: usize,
    /// Unreferenced, but too young or too newly marked.
    pub marked: usize,
    /// How many unused data keys were dropped from the keyring.
    pub data_keys: usize,
}

/// Invariant: an object is deleted only if the head does not reach it, and an earlier collection
/// marked it at least `MARK_GRACE_PERIOD` ago.
pub struct GarbageCollector {
    store: Arc<dyn Store>,
    access: Arc<Access>,
    heads: Arc<HeadStore>,
    plans: Arc<PlanStore>,
}

impl GarbageCollector {
    pub(super) fn new(
        store: &Arc<dyn Store>,
        access: &Arc<Access>,
        heads: &Arc<HeadStore>,
        plans: &Arc<PlanStore>,
    ) -> GarbageCollector {
        GarbageCollector {
            store: store.clone(),
            access: access.clone(),
            heads: heads.clone(),
            plans: plans.clone(),
        }
    }

    pub async fn collect(&self, older_than: Duration, dry_run: bool) -> Result<GcReport> {
        let (store, snapshot) = (&*self.store, self.heads.snapshot());
        (self.access).authorize(&snapshot, Operation::CollectGarbage)?;
        if !snapshot.exists() {
            return Ok(GcReport::default());
        }
        // Listed before the head is read, so that the head is at least as new as the listing.
        let listed = list_objects(store).await?;
        let garbage = reachable::unreferenced(store, &self.heads.reload().await?, listed).await?;

        let stored = store.get(MARKS).await?.unwrap_or_default();
        let marks: BTreeMap<String, Timestamp> =
            serde_json::from_slice(&stored).unwrap_or_default();
        let marked_at = |name: &String| marks.get(name).copied().unwrap_or(now());
        let (expired, young): (Vec<_>, Vec<_>) = garbage.into_iter().partition(|object| {
            let age = Timestamp::now().duration_since(object.modified);
            Duration::try_from(age).unwrap_or_default() >= older_than
                && now().duration_since(marked_at(&object.name)) >= MARK_GRACE_PERIOD
        });
        let collected = GcReport {
            deleted: expired.len(),
            marked: young.len(),
            data_keys: self.drop_unused_keys(dry_run).await?,
        };
        if !dry_run {
            delete_objects(store, &expired).await?;
            let marks = young.iter().map(|it| (&it.name, marked_at(&it.name)));
            let marks = serde_json::to_vec(&BTreeMap::from_iter(marks))?;
            store.put(MARKS, marks).await?;
        }
        Ok(collected)
    }

    async fn drop_unused_keys(&self, dry_run: bool) -> Result<usize> {
        let check = self.heads.retry_on_new_head(async |snapshot| {
            Ok((
                snapshot.clone(),
                reachable::check(&*self.store, snapshot).await?,
            ))
        });
        let (snapshot, used) = check.await?;
        let (Some(seal), Some(keyring)) = (snapshot.seal(), &snapshot.codec().keyring) else {
            return Ok(0);
        };
        let of_plans = self.plans.data_keys(&snapshot).await?;
        let mut keyring = (**keyring).clone();
        let dropped = keyring.retain(&[used, of_plans, vec![seal.key.clone()]].concat());
        if dropped == 0 || dry_run {
            return Ok(dropped);
        }
        // Whatever has been written since is encrypted to the present key, which stays.
        let swap = self.heads.commit(|draft| {
            if draft.snapshot().require_sealed()?.keyring != seal.keyring {
                return Err(Occupant::Rewrap.into());
            }
            let recovery = seal.recovery.as_ref();
            draft.put_seal(keyring.clone(), seal.key.clone(), &seal.readers, recovery)?;
            log::append_edit(draft, format!("unused data keys dropped: {dropped}"))?;
            Ok(dropped)
        });
        swap.await
    }
}
