//! Finding what the head names, and deleting what it does not.

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use serde::Serialize;
use serde::de::IgnoredAny;

use crate::state::format::{Head, ObjectKind, fetch, list_objects};
use crate::state::id::now;
use crate::state::store::gather;
use crate::state::{Digest, Error, ReaderKey, Result, Role, Snapshot, State};

/// When each unreferenced object was first found so.
const MARKS: &str = "gc.json";
/// Longer than any run takes between writing an object and naming it.
const MARK_RIPENS: SignedDuration = SignedDuration::from_mins(15);

#[derive(Default, Serialize)]
pub struct Collected {
    pub deleted: usize,
    /// Unreferenced, but too young or too newly marked.
    pub marked: usize,
    pub data_keys: usize,
}

impl State {
    pub async fn collect(&self, older_than: Duration, dry_run: bool) -> Result<Collected> {
        self.require(&self.snapshot(), Role::Admin, "collecting")?;
        if self.snapshot().stored.is_none() {
            return Ok(Collected::default());
        }
        let mut unnamed = list_objects(self.store()).await?;
        let named = self.named_objects(&self.reload().await?).await?;
        unnamed.retain(|object| !named.contains(&object.name));

        let stored = self.store().get(MARKS).await?.unwrap_or_default();
        let marks: BTreeMap<String, Timestamp> =
            serde_json::from_slice(&stored).unwrap_or_default();
        let marked_at = |name: &String| marks.get(name).copied().unwrap_or(now());
        let (ripe, young): (Vec<_>, Vec<_>) = unnamed.iter().partition(|object| {
            let age = Timestamp::now().duration_since(object.modified);
            Duration::try_from(age).unwrap_or_default() >= older_than
                && now().duration_since(marked_at(&object.name)) >= MARK_RIPENS
        });
        let collected = Collected {
            deleted: ripe.len(),
            marked: young.len(),
            data_keys: self.drop_unused_keys(dry_run).await?,
        };
        if !dry_run {
            self.delete_objects(ripe.into_iter()).await?;
            let marks = young.iter().map(|it| (&it.name, marked_at(&it.name)));
            let marks = serde_json::to_vec(&BTreeMap::from_iter(marks))?;
            self.store().put(MARKS, marks).await?;
        }
        Ok(collected)
    }

    async fn drop_unused_keys(&self, dry_run: bool) -> Result<usize> {
        let (snapshot, used) = (self.steadily(async |snapshot| {
            Ok((snapshot.clone(), self.check_objects(snapshot).await?))
        }))
        .await?;
        let (Some(seal), Some(keyring)) = (&snapshot.head.seal, &snapshot.vault.keyring) else {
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
            if super::sealed(&draft.next)?.keyring != seal.keyring {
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
        let keys = gather(objects.into_iter().map(|(id, kind)| async move {
            let bytes = fetch(self.store(), id, kind).await?;
            if kind == ObjectKind::Head {
                return Ok(None);
            }
            let object = snapshot.vault.parse::<IgnoredAny>(kind, &bytes);
            Ok::<_, Error>(object.map_err(|fault| kind.damaged(id, fault))?.key)
        }));
        Ok(keys.await?.into_iter().flatten().collect())
    }

    /// Runs `read` again if it missed an object that a newer head no longer needs.
    pub(in crate::state) async fn steadily<T>(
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
                self.history(snapshot).await?.registers,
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
            (ObjectKind::Head, self.kept_heads(head).await?),
        ];
        let labelled = |(kind, ids): (_, Vec<_>)| ids.into_iter().map(move |id| (id, kind));
        Ok(groups.into_iter().flat_map(labelled).collect())
    }

    /// All of them: nobody knows which head some machine saw last.
    pub(in crate::state) async fn kept_heads(&self, head: &Head) -> Result<Vec<Digest>> {
        let mut links = head.ancestors.clone();
        let mut kept: Vec<Digest> = Vec::new();
        for number in Head::kept_before(head.number) {
            if let (None, Some(&later)) = (links.get(&number), kept.last()) {
                links = Head::kept(later, self.store()).await?.ancestors;
            }
            let missing = || Error::Untrusted(format!("no head names head number {number}"));
            kept.push(*links.get(&number).ok_or_else(missing)?);
        }
        Ok(kept)
    }
}
