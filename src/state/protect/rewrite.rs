//! The steps that sealing, resealing and unsealing share: writing the keyring, encoding every
//! object again, and deleting the old ones.

use std::collections::HashSet;
use std::sync::Arc;

use crate::state::commit::HeadDraft;
use crate::state::format::{ObjectKind, Pack, Seal, StoredEntry, TxnSecrets, object_key};
use crate::state::keys::Keyring;
use crate::state::layering::PACKS_BETWEEN_RUNS;
use crate::state::store::{ListedFile, run_concurrently};
use crate::state::{
    Digest, Error, Member, ReaderKey, Recovery, Result, SealPhase, Snapshot, State,
};

/// The whole log, read in advance because a draft cannot read from the store.
pub struct WholeLog {
    /// The head that it was read from. The rewrite fails if the head has changed since.
    head: Option<Digest>,
    entries: Vec<(StoredEntry, TxnSecrets)>,
}

impl State {
    pub(super) async fn whole_log(&self, snapshot: &Snapshot) -> Result<WholeLog> {
        let index = self.log_index(snapshot).await?;
        Ok(WholeLog {
            head: snapshot.id(),
            entries: self.read_entries(snapshot, &index.entries).await?,
        })
    }

    /// Deletes those of `listed` that the head does not reach. They must have been listed before
    /// the last swap, or while writers were blocked: a newer object may be a running writer's next
    /// pack.
    pub(super) async fn sweep(&self, listed: &[ListedFile]) -> Result<()> {
        let named = self.reachable_names(&self.snapshot()).await?;
        let unnamed = listed.iter().filter(|object| !named.contains(&object.name));
        self.delete_objects(unnamed).await
    }

    pub(super) async fn reachable_names(&self, snapshot: &Snapshot) -> Result<HashSet<String>> {
        let reachable = self.reachable(snapshot).await?;
        Ok(reachable.iter().map(|(id, _)| id.to_string()).collect())
    }

    pub(super) async fn delete_objects(
        &self,
        objects: impl Iterator<Item = &ListedFile>,
    ) -> Result<()> {
        let keys: Vec<_> = objects.map(|it| object_key(&it.name)).collect();
        run_concurrently(keys.iter().map(|key| self.store().delete(key))).await?;
        Ok(())
    }
}

impl HeadDraft<'_> {
    /// Encrypts `keyring` to these readers, and makes `key` the data key for new objects.
    pub(super) fn put_seal(
        &mut self,
        keyring: Keyring,
        key: ReaderKey,
        readers: &[Member],
        recovery: Option<&Recovery>,
    ) -> Result<()> {
        let recipients = (readers.iter().map(|it| &it.reader)).chain(recovery.map(|it| &it.key));
        let mut object = self.next.codec.encode_clear(ObjectKind::Keyring, &())?;
        object.extend(keyring.wrap(recipients)?);
        let earlier = self.head().seal.take();
        let seal = Seal {
            phase: earlier
                .as_ref()
                .map_or(SealPhase::Migrating, |seal| seal.phase),
            readers: readers.into(),
            recovery: recovery.cloned(),
            key: key.clone(),
            keyring: self.add(object),
            roles: earlier.and_then(|seal| seal.roles),
        };
        self.head().seal = Some(seal);
        (self.next.codec.key, self.next.codec.keyring) = (Some(key), Some(Arc::new(keyring)));
        Ok(())
    }

    /// Encodes every object that has a secret part again, with the draft's current codec.
    pub(super) fn rewrite_all(&mut self, log: &WholeLog) -> Result<()> {
        self.next.require_idle()?;
        if self.next.id() != log.head {
            return Err(Error::Busy("a run that wrote to it just now".into()));
        }
        let slots = self.next.slots.clone().into_iter().collect();
        self.next.packs.clear();
        self.put_slots(Pack(slots), PACKS_BETWEEN_RUNS)?;
        if let Some(top) = std::mem::take(&mut self.next.outputs).pop() {
            self.put_outputs(top.content)?;
        }
        (self.head().log, self.head().older_log) = (Vec::new(), None);
        for (entry, secrets) in &log.entries {
            let beginning = entry.start.read("the start of a transaction")?;
            self.append_to_log(&beginning, entry, secrets)?;
        }
        self.reclaim(|_| true).map(drop)
    }
}
