//! Garbage collection: finds the objects that the head reaches, and deletes the others.
//!
//! An object is first marked, and deleted only by a later collection, because a running writer
//! stores its objects before the head that refers to them.

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use serde::Serialize;
use serde::de::IgnoredAny;

use crate::state::format::{Head, ObjectKind, fetch, list_objects};
use crate::state::id::now;
use crate::state::store::run_concurrently;
use crate::state::{Digest, Error, ReaderKey, Result, Role, Snapshot, State};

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

impl State {
    pub async fn collect_garbage(&self, older_than: Duration, dry_run: bool) -> Result<GcReport> {
        self.require_access(&self.snapshot(), Role::Admin, "collecting")?;
        if self.snapshot().stored.is_none() {
            return Ok(GcReport::default());
        }
        let mut unnamed = list_objects(self.store()).await?;
        let named = self.reachable_names(&self.reload().await?).await?;
        unnamed.retain(|object| !named.contains(&object.name));

        let stored = self.store().get(MARKS).await?.unwrap_or_default();
        let marks: BTreeMap<String, Timestamp> =
            serde_json::from_slice(&stored).unwrap_or_default();
        let marked_at = |name: &String| marks.get(name).copied().unwrap_or(now());
        let (expired, young): (Vec<_>, Vec<_>) = unnamed.iter().partition(|object| {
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
            self.delete_objects(expired.into_iter()).await?;
            let marks = young.iter().map(|it| (&it.name, marked_at(&it.name)));
            let marks = serde_json::to_vec(&BTreeMap::from_iter(marks))?;
            self.store().put(MARKS, marks).await?;
        }
        Ok(collected)
    }

    async fn drop_unused_keys(&self, dry_run: bool) -> Result<usize> {
        let (snapshot, used) = (self.retry_on_new_head(async |snapshot| {
            Ok((snapshot.clone(), self.check_objects(snapshot).await?))
        }))
        .await?;
        let (Some(seal), Some(keyring)) = (&snapshot.head.seal, &snapshot.codec.keyring) else {
            return Ok(0);
        };
        let of_plans = self.data_keys_of_plans(&snapshot).await?;
        let mut keyring = (**keyring).clone();
        let dropped = keyring.retain(&[used, of_plans, vec![seal.key.clone()]].concat());
        if dropped == 0 || dry_run {
            return Ok(dropped);
        }
        // Whatever has been written since is encrypted to the present key, which stays.
        self.commit(|draft| {
            if super::require_sealed(&draft.next)?.keyring != seal.keyring {
                return Err(Error::Busy("a change of its readers".into()));
            }
            let recovery = seal.recovery.as_ref();
            draft.put_seal(keyring.clone(), seal.key.clone(), &seal.readers, recovery)?;
            draft.log_edit(format!("unused data keys dropped: {dropped}"))?;
            Ok(dropped)
        })
        .await
    }

    /// Reads every object that the head names. Returns the data keys that they use.
    pub(super) async fn check_objects(&self, snapshot: &Snapshot) -> Result<Vec<ReaderKey>> {
        let objects = self.reachable(snapshot).await?;
        let keys = run_concurrently(objects.into_iter().map(|(id, kind)| async move {
            let bytes = fetch(self.store(), id, kind).await?;
            if kind == ObjectKind::Head {
                return Ok(None);
            }
            let object = snapshot.codec.parse::<IgnoredAny>(kind, &bytes);
            Ok::<_, Error>(object.map_err(|fault| kind.damaged(id, fault))?.key)
        }));
        Ok(keys.await?.into_iter().flatten().collect())
    }

    /// Runs `read` on the current snapshot. If an object is missing or damaged and the head has
    /// changed, a writer may have deleted the object, so `read` runs again on the new head.
    pub(in crate::state) async fn retry_on_new_head<T>(
        &self,
        read: impl AsyncFn(&Snapshot) -> Result<T>,
    ) -> Result<T> {
        loop {
            let snapshot = self.snapshot();
            match read(&snapshot).await {
                Err(Error::Damaged { .. }) if self.reload().await?.id() != snapshot.id() => {}
                result => return result,
            }
        }
    }

    /// Every object that the head refers to, directly or indirectly.
    pub(in crate::state) async fn reachable(
        &self,
        snapshot: &Snapshot,
    ) -> Result<Vec<(Digest, ObjectKind)>> {
        let head = &snapshot.head;
        let seal = head.seal.as_ref();
        let log = self.log_index(snapshot).await?;
        let groups: [(ObjectKind, Vec<Digest>); 9] = [
            (
                ObjectKind::Keyring,
                seal.iter().map(|it| it.keyring).collect(),
            ),
            (
                ObjectKind::Roles,
                seal.iter().flat_map(|it| it.roles).collect(),
            ),
            (ObjectKind::Records, head.packs.clone()),
            (ObjectKind::Outputs, head.outputs.clone()),
            (
                ObjectKind::Policies,
                self.load_policy_history(snapshot).await?.objects,
            ),
            (
                ObjectKind::Lease,
                head.leases.iter().map(|it| it.claim).collect(),
            ),
            (
                ObjectKind::Transaction,
                log.entries.iter().map(|it| it.object).collect(),
            ),
            (ObjectKind::LogPage, log.pages),
            (ObjectKind::Head, self.archived_heads(head).await?),
        ];
        let labelled = |(kind, ids): (_, Vec<_>)| ids.into_iter().map(move |id| (id, kind));
        Ok(groups.into_iter().flat_map(labelled).collect())
    }

    /// All archived heads. None may be deleted, since any could be needed to prove descent from the
    /// head that some machine saw last.
    pub(in crate::state) async fn archived_heads(&self, head: &Head) -> Result<Vec<Digest>> {
        let mut links = head.ancestors.clone();
        let mut kept: Vec<Digest> = Vec::new();
        for number in Head::archived_before(head.number) {
            if let (None, Some(&later)) = (links.get(&number), kept.last()) {
                links = Head::load_archived(later, self.store()).await?.ancestors;
            }
            let missing = || Error::Untrusted(format!("no head names head number {number}"));
            kept.push(*links.get(&number).ok_or_else(missing)?);
        }
        Ok(kept)
    }
}
