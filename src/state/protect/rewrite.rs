//! The parts from which every change of seal is made.

use std::collections::HashSet;
use std::sync::Arc;

use crate::state::commit::Draft;
use crate::state::format::{Entry, ObjectKind, Pack, Seal, SecretPart, object_key};
use crate::state::keys::Keyring;
use crate::state::stack::PACKS_AT_REST;
use crate::state::store::{Listed, gather};
use crate::state::{Digest, Error, Member, Phase, ReaderKey, Recovery, Result, Snapshot, State};

/// The log, read ahead of the swap that writes all of a state again.
pub struct WholeLog {
    head: Option<Digest>,
    entries: Vec<(Entry, SecretPart)>,
}

impl State {
    pub(super) async fn whole_log(&self, snapshot: &Snapshot) -> Result<WholeLog> {
        let index = self.log_index(snapshot).await?;
        Ok(WholeLog {
            head: snapshot.id(),
            entries: self.read_entries(snapshot, &index.entries).await?,
        })
    }

    /// Deletes those of `listed` that the head does not name. They must have been listed before
    /// the last swap, or while writers were blocked; a later one may be a writer's next pack.
    pub(super) async fn sweep(&self, listed: &[Listed]) -> Result<()> {
        let named = self.named_objects(&self.snapshot()).await?;
        let unnamed = listed.iter().filter(|object| !named.contains(&object.name));
        self.delete_objects(unnamed).await
    }

    pub(super) async fn named_objects(&self, snapshot: &Snapshot) -> Result<HashSet<String>> {
        let reachable = self.reachable(snapshot).await?;
        Ok(reachable.iter().map(|(id, _)| id.to_string()).collect())
    }

    pub(super) async fn delete_objects(
        &self,
        objects: impl Iterator<Item = &Listed>,
    ) -> Result<()> {
        let keys: Vec<_> = objects.map(|it| object_key(&it.name)).collect();
        gather(keys.iter().map(|key| self.store().delete(key))).await?;
        Ok(())
    }
}

impl Draft<'_> {
    /// Encrypts `keyring` to these readers, and makes `key` the one for what follows.
    pub(super) fn put_seal(
        &mut self,
        keyring: Keyring,
        key: ReaderKey,
        readers: &[Member],
        recovery: Option<&Recovery>,
    ) -> Result<()> {
        let recipients = (readers.iter().map(|it| &it.reader)).chain(recovery.map(|it| &it.key));
        let mut object = self.next.vault.encode_clear(ObjectKind::Keyring, &())?;
        object.extend(keyring.wrap(recipients)?);
        let earlier = self.head().seal.take();
        let seal = Seal {
            phase: earlier.as_ref().map_or(Phase::Migrating, |seal| seal.phase),
            readers: readers.into(),
            recovery: recovery.cloned(),
            key: key.clone(),
            keyring: self.add(object),
            roles: earlier.and_then(|seal| seal.roles),
        };
        self.head().seal = Some(seal);
        (self.next.vault.key, self.next.vault.keyring) = (Some(key), Some(Arc::new(keyring)));
        Ok(())
    }

    /// Writes everything that has a secret part again, as the vault now would.
    pub(super) fn rewrite_all(&mut self, log: &WholeLog) -> Result<()> {
        self.next.require_idle()?;
        if self.next.id() != log.head {
            return Err(Error::Busy("a run that wrote to it just now".into()));
        }
        let slots = self.next.slots.clone().into_iter().collect();
        self.next.packs.clear();
        self.put_slots(Pack(slots), PACKS_AT_REST)?;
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
