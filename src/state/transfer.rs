//! Copies a state to another store, byte for byte. The head is written last.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use super::access::{Access, KeySource, Operation, Trust, TrustExemption};
use super::copies::copy_keys;
use super::error::{Occupant, RequestError};
use super::format::{HEAD, Head, fetch, list_objects, object_key};
use super::heads::{HeadReader, HeadStore};
use super::locks::{self, is_stale, wait_while};
use super::plans::plan_keys;
use super::storage::Storage;
use super::store::{Store, VersionTag, put_and_confirm, run_concurrently};
use super::{Error, ErrorClass, Location, Opener, Result, Snapshot, reachable};

/// Invariant: a destination loses changes only by force, which takes one of its admins, and its
/// head is replaced only after every object has arrived.
pub struct Transfer {
    storage: Arc<Storage>,
    access: Arc<Access>,
    heads: Arc<HeadStore>,
    /// Reaches the destination.
    opener: Opener,
}

impl Transfer {
    pub(super) fn new(
        storage: &Arc<Storage>,
        access: &Arc<Access>,
        heads: &Arc<HeadStore>,
        opener: &Opener,
    ) -> Transfer {
        Transfer {
            storage: storage.clone(),
            access: access.clone(),
            heads: heads.clone(),
            opener: opener.clone(),
        }
    }

    /// Copies everything but the locks, and returns whether that discarded anything at the
    /// destination. Without `force` the destination must be empty, or an earlier version of this
    /// state.
    pub async fn copy_to(
        &self,
        destination: &Location,
        force: bool,
        lock_timeout: Duration,
    ) -> Result<bool> {
        if !self.heads.snapshot().exists() {
            let place = self.storage.location().to_string();
            return Err(RequestError::NoState { place }.into());
        }
        let storage = Storage::connect(destination, &self.opener)?;
        let target = &**storage.store();
        wait_while(lock_timeout, async || {
            let head = target.get(HEAD).await?;
            let head = head.and_then(|bytes| Head::parse(&bytes).ok());
            Ok(head.is_some_and(|(head, _)| !head.leases.iter().all(is_stale)))
        })
        .await?;
        let replaced = target.get_tagged(HEAD).await?;
        let mut discards = false;
        if let Some((head, tag)) = &replaced
            && let Err(error) = self.check_overwrite(head, destination).await
        {
            if !force {
                return Err(error);
            }
            self.require_admin_at(&storage, head, tag.clone()).await?;
            discards = true;
        }
        storage.ensure_probed().await?;
        storage.update_gitignore(self.heads.snapshot().head())?;
        let mut outdated = match &replaced {
            Some((bytes, _)) => self.outdated_keys(bytes, target).await?,
            None => Vec::new(),
        };
        let copy = async |snapshot: &Snapshot| self.copy_contents(snapshot, target).await;
        let (head, copied) = self.heads.retry_on_new_head(copy).await?;

        let expected = replaced.as_ref().map(|(_, tag)| tag);
        if !put_and_confirm(target, HEAD, &head, expected).await? {
            let destination = destination.to_string();
            return Err(Occupant::DestinationWriter { destination }.into());
        }
        outdated.retain(|key| !copied.contains(key));
        run_concurrently(outdated.iter().map(|key| target.delete(key))).await?;
        Ok(discards)
    }

    /// The keys to delete from `target` once this state has replaced its `head`: stored plans and
    /// copies that no longer fit, and unencrypted objects if this state is sealed.
    async fn outdated_keys(&self, head: &[u8], target: &dyn Store) -> Result<Vec<String>> {
        let (Ok((theirs, _)), ours) = (Head::parse(head), self.heads.snapshot()) else {
            return Ok(Vec::new());
        };
        let was_sealed = theirs.seal.is_some();
        let mut keys = Vec::new();
        if theirs.lineage != ours.head().lineage || was_sealed != ours.is_sealed() {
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
    async fn require_admin_at(&self, target: &Storage, head: &[u8], tag: VersionTag) -> Result<()> {
        let trust = Trust::new(None, Vec::new(), TrustExemption::LostKeys);
        let theirs = Access::new(trust, KeySource::None, &self.opener);
        let absent = Snapshot::absent();
        let reader = HeadReader::new(&**target.store(), &theirs, &absent, None);
        let (access, snapshot) = match reader.verify(head, tag).await {
            // A damaged head cannot say who its admins are, yet must be restorable from a backup.
            // So the source's roles decide.
            Err(error) if error.class() == ErrorClass::Untrusted => {
                (&*self.access, self.heads.snapshot())
            }
            read => (&theirs, read?),
        };
        if let Some(seal) = snapshot.seal() {
            access.unlock(&seal.readers)?;
        }
        let destination = target.location().to_string();
        access.require_role(&snapshot, Operation::Overwrite { destination })
    }

    /// Fails unless the destination's head is idle, and is this state's head or an ancestor of it.
    async fn check_overwrite(&self, head: &[u8], destination: &Location) -> Result<()> {
        let (theirs, signed) = Head::parse(head)?;
        let destination = destination.to_string();
        if let Some(lease) = theirs.leases.iter().find(|lease| !is_stale(lease)) {
            let transaction = lease.transaction.clone();
            return Err(Occupant::DestinationHolder {
                transaction,
                destination,
            }
            .into());
        }
        let (ours, id) = (self.heads.snapshot(), Some(signed.digest()));
        if ours.id() == id || ours.head().ancestor(theirs.number, self.store()).await? == id {
            return Ok(());
        }
        Err(match theirs.lineage == ours.head().lineage {
            true => RequestError::DestinationAhead { destination }.into(),
            false => RequestError::DestinationUnrelated { destination }.into(),
        })
    }

    /// Copies all files but the head. Returns the head to write afterwards, and the keys written.
    async fn copy_contents(
        &self,
        snapshot: &Snapshot,
        target: &dyn Store,
    ) -> Result<(Vec<u8>, HashSet<String>)> {
        let objects = reachable::objects(self.store(), snapshot).await?;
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

        if let Some(signed) = snapshot
            .signed_head()
            .filter(|_| snapshot.locks().is_empty())
        {
            return Ok((snapshot.head().file(signed)?, copied));
        }
        // The leases are in the signed head, so the copy needs a head of its own.
        let mut draft = self.heads.draft_on(snapshot)?;
        locks::reclaim(&mut draft, |_| true)?;
        let successor = draft.finish()?;
        let head = successor.file()?;
        for (id, bytes) in successor.objects {
            target.put(&object_key(id), bytes).await?;
            copied.insert(object_key(id));
        }
        Ok((head, copied))
    }

    fn store(&self) -> &dyn Store {
        &**self.storage.store()
    }
}

async fn keys_outside_head(store: &dyn Store) -> Result<Vec<String>> {
    Ok([plan_keys(store).await?, copy_keys(store).await?].concat())
}
