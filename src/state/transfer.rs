//! Copying a state to another store, byte for byte, with the head last.

use std::time::Duration;

use super::commit::Draft;
use super::copies::copy_keys;
use super::format::{HEAD, Head, fetch, object_key};
use super::locks::{is_stale, wait_while};
use super::plans::plan_keys;
use super::store::{Store, gather, put_and_confirm};
use super::{Class, Error, Location, Need, Result, Role, Snapshot, State};

impl State {
    /// Copies all but the locks, and returns whether that discarded anything. Without `force` the
    /// destination must be empty, or an earlier version of this state.
    pub async fn copy_to(
        &self,
        destination: &Location,
        force: bool,
        patience: Duration,
    ) -> Result<bool> {
        if self.snapshot().stored.is_none() {
            let source = self.location();
            return Err(Error::Impossible(format!("there is no state at {source}")));
        }
        let target = self.0.opener.prepare(destination, Need::Structure)?;
        wait_while(patience, async || {
            let head = target.store.get(HEAD).await?;
            let head = head.and_then(|bytes| Head::parse(&bytes).ok());
            Ok(head.is_some_and(|(head, _)| !head.leases.iter().all(is_stale)))
        })
        .await?;
        let replaced = target.store.get_tagged(HEAD).await?;
        let objection = match &replaced {
            Some((bytes, _)) => self.check_overwrite(bytes, destination).await.err(),
            None => None,
        };
        let discards = objection.is_some();
        match objection {
            Some(_) if force => self.require_admin_at(destination).await?,
            Some(objection) => return Err(objection),
            None => {}
        }
        target.ready_to_write().await?;
        let head = (self
            .steadily(async |snapshot| self.copy_contents(snapshot, &*target.store).await))
        .await?;

        let expected = replaced.as_ref().map(|(_, tag)| tag);
        if !put_and_confirm(&*target.store, HEAD, &head, expected).await? {
            return Err(Error::Busy(format!(
                "a run that just wrote to {destination}"
            )));
        }
        Ok(discards)
    }

    /// Going back to an older copy removes policies and undoes demotions. So it takes an admin by
    /// the destination's own roles, which no other readers file can change.
    async fn require_admin_at(&self, destination: &Location) -> Result<()> {
        let mut target = self.0.opener.prepare(destination, Need::Structure)?;
        (target.memory, target.trust.file) = (None, None);
        let judge = match target.open().await {
            // A damaged state cannot say who its admins are, and is what backups are for.
            Err(error) if error.class() == Class::Untrusted => self.clone(),
            opened => opened?,
        };
        let snapshot = judge.snapshot();
        if let Some(seal) = &snapshot.head.seal {
            judge.sign_in(&seal.readers)?;
        }
        judge.require_role(
            &snapshot,
            Role::Admin,
            &format!("overwriting {destination}"),
        )
    }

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

    /// Returns the head to write after them.
    async fn copy_contents(&self, snapshot: &Snapshot, target: &dyn Store) -> Result<Vec<u8>> {
        let objects = self.reachable(snapshot).await?;
        gather(objects.into_iter().map(|(id, kind)| async move {
            let bytes = fetch(self.store(), id, kind).await?;
            Ok::<_, Error>(target.put(&object_key(id), bytes).await?)
        }))
        .await?;
        let others = keys_outside_head(self.store()).await?;
        gather(others.iter().map(|key| async move {
            match self.store().get(key).await? {
                Some(bytes) => target.put(key, bytes).await,
                None => Ok(()),
            }
        }))
        .await?;

        if let Some(stored) = snapshot.stored.as_ref().filter(|_| !snapshot.has_leases()) {
            return Head::file(&stored.signed);
        }
        // The leases are in the signed head, so the copy needs a head of its own.
        let mut draft = Draft::on(self, snapshot)?;
        draft.reclaim(|_| true)?;
        let successor = draft.finish()?;
        for (id, bytes) in successor.objects {
            target.put(&object_key(id), bytes).await?;
        }
        Head::file(&successor.signed)
    }
}

async fn keys_outside_head(store: &dyn Store) -> Result<Vec<String>> {
    Ok([plan_keys(store).await?, copy_keys(store).await?].concat())
}
