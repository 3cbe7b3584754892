//! Copies a state to another store, byte for byte. The head is written last.

use std::collections::HashSet;
use std::time::Duration;

use super::commit::HeadDraft;
use super::copies::copy_keys;
use super::format::{HEAD, Head, fetch, list_objects, object_key};
use super::locks::{is_stale, wait_while};
use super::plans::plan_keys;
use super::store::{Store, VersionTag, put_and_confirm, run_concurrently};
use super::trust::TrustExemption;
use super::{Error, ErrorClass, Location, OpenMode, Result, Role, Snapshot, State};

impl State {
    /// Copies everything but the locks, and returns whether that discarded anything at the
    /// destination. Without `force` the destination must be empty, or an earlier version of this
    /// state.
    pub async fn copy_to(
        &self,
        destination: &Location,
        force: bool,
        lock_timeout: Duration,
    ) -> Result<bool> {
        if self.snapshot().stored.is_none() {
            let source = self.location();
            return Err(Error::Impossible(format!("there is no state at {source}")));
        }
        let target = self.0.opener.prepare(destination, OpenMode::Structure)?;
        wait_while(lock_timeout, async || {
            let head = target.store.get(HEAD).await?;
            let head = head.and_then(|bytes| Head::parse(&bytes).ok());
            Ok(head.is_some_and(|(head, _)| !head.leases.iter().all(is_stale)))
        })
        .await?;
        let replaced = target.store.get_tagged(HEAD).await?;
        let mut discards = false;
        if let Some((head, tag)) = &replaced
            && let Err(objection) = self.check_overwrite(head, destination).await
        {
            if !force {
                return Err(objection);
            }
            (self.require_admin_at(destination, head, tag.clone())).await?;
            discards = true;
        }
        target.ensure_probed().await?;
        target.update_gitignore(&self.snapshot().head)?;
        let mut outdated = match &replaced {
            Some((bytes, _)) => self.outdated_keys(bytes, &*target.store).await?,
            None => Vec::new(),
        };
        let (head, copied) = (self.retry_on_new_head(async |snapshot| {
            self.copy_contents(snapshot, &*target.store).await
        }))
        .await?;

        let expected = replaced.as_ref().map(|(_, tag)| tag);
        if !put_and_confirm(&*target.store, HEAD, &head, expected).await? {
            return Err(Error::Busy(format!(
                "a run that just wrote to {destination}"
            )));
        }
        outdated.retain(|key| !copied.contains(key));
        run_concurrently(outdated.iter().map(|key| target.store.delete(key))).await?;
        Ok(discards)
    }

    /// The keys to delete from `target` once this state has replaced its `head`: stored plans and
    /// copies that no longer fit, and unencrypted objects if this state is sealed.
    async fn outdated_keys(&self, head: &[u8], target: &dyn Store) -> Result<Vec<String>> {
        let (Ok((theirs, _)), ours) = (Head::parse(head), self.snapshot()) else {
            return Ok(Vec::new());
        };
        let was_sealed = theirs.seal.is_some();
        let mut keys = Vec::new();
        if theirs.lineage != ours.head.lineage || was_sealed != ours.is_sealed() {
            keys = keys_outside_head(target).await?;
        }
        if ours.is_sealed() && !was_sealed {
            keys.extend(
                list_objects(target)
                    .await?
                    .iter()
                    .map(|it| object_key(&it.name)),
            );
        }
        Ok(keys)
    }

    /// Going back to an older copy removes policies and undoes demotions. So it takes an admin by
    /// the destination's own roles, which no other readers file can change.
    async fn require_admin_at(
        &self,
        destination: &Location,
        head: &[u8],
        tag: VersionTag,
    ) -> Result<()> {
        let mut target = self.0.opener.prepare(destination, OpenMode::Structure)?;
        (target.trust.file, target.trust.exemption) = (None, TrustExemption::LostKeys);
        let target = State(target.into());
        let absent = target.snapshot();
        let (judge, snapshot) = match target.read_head(head, tag, &absent, None).await {
            // A damaged head cannot say who its admins are, yet must be restorable from a backup.
            // So the source's roles decide.
            Err(error) if error.class() == ErrorClass::Untrusted => (self, self.snapshot()),
            read => (&target, read?),
        };
        if let Some(seal) = &snapshot.head.seal {
            judge.unlock_identity(&seal.readers)?;
        }
        judge.require_role(
            &snapshot,
            Role::Admin,
            &format!("overwriting {destination}"),
        )
    }

    /// Fails unless the destination's head is idle, and is this state's head or an ancestor of it.
    async fn check_overwrite(&self, head: &[u8], destination: &Location) -> Result<()> {
        let (theirs, signed) = Head::parse(head)?;
        if let Some(lease) = theirs.leases.iter().find(|lease| !is_stale(lease)) {
            let transaction = &lease.transaction;
            return Err(Error::Busy(format!("{transaction} at {destination}")));
        }
        let (ours, id) = (self.snapshot(), Some(signed.digest()));
        if ours.id() == id || ours.head.ancestor(theirs.number, self.store()).await? == id {
            return Ok(());
        }
        let holding = match theirs.lineage == ours.head.lineage {
            true => "changes that the source lacks",
            false => "another state",
        };
        Err(Error::Impossible(format!(
            "{destination} holds {holding}; --force overwrites it"
        )))
    }

    /// Copies all files but the head. Returns the head to write afterwards, and the keys written.
    async fn copy_contents(
        &self,
        snapshot: &Snapshot,
        target: &dyn Store,
    ) -> Result<(Vec<u8>, HashSet<String>)> {
        let objects = self.reachable(snapshot).await?;
        let objects = run_concurrently(objects.into_iter().map(|(id, kind)| async move {
            let (key, bytes) = (object_key(id), fetch(self.store(), id, kind).await?);
            target.put(&key, bytes).await?;
            Ok::<_, Error>(key)
        }));
        let mut copied = HashSet::from_iter(objects.await?);
        let others = keys_outside_head(self.store()).await?;
        let others = run_concurrently(others.into_iter().map(|key| async move {
            let Some(bytes) = self.store().get(&key).await? else {
                return Ok(None);
            };
            target.put(&key, bytes).await.map(|()| Some(key))
        }));
        copied.extend(others.await?.into_iter().flatten());

        if let Some(stored) = snapshot.stored.as_ref().filter(|_| !snapshot.has_leases()) {
            return Ok((snapshot.head.file(&stored.signed)?, copied));
        }
        // The leases are in the signed head, so the copy needs a head of its own.
        let mut draft = HeadDraft::on(self, snapshot)?;
        draft.reclaim(|_| true)?;
        let successor = draft.finish()?;
        let head = successor.file()?;
        for (id, bytes) in successor.objects {
            target.put(&object_key(id), bytes).await?;
            copied.insert(object_key(id));
        }
        Ok((head, copied))
    }
}

async fn keys_outside_head(store: &dyn Store) -> Result<Vec<String>> {
    Ok([plan_keys(store).await?, copy_keys(store).await?].concat())
}
