//! Writes a change: first the new objects, then one compare-and-swap of the head.
//!
//! A crash before the swap leaves only unreferenced objects, and a crash after it leaves the whole
//! change. The hard case is a swap that reports failure. It may have lost a race, or it may have
//! succeeded and only its response was lost, so that a retry would apply the change twice. To tell
//! which, the writer reads the current head and looks for its own digest there and among the
//! ancestors.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, sleep};

use super::draft::SignedDraft;
use super::snapshot::StoredHead;
use super::{HeadDraft, HeadStore};
use crate::state::format::{HEAD, object_key};
use crate::state::store::{ConditionalWrite, StoreError, WriteOutcome, backoff, run_concurrently};
use crate::state::{Digest, Result, Snapshot};

/// How long a writer goes on losing races before it gives up.
const CONTENTION_TIMEOUT: Duration = Duration::from_secs(300);

impl HeadStore {
    /// Lets `build` draft a change, and swaps in the resulting head. If another writer wins the
    /// race, `build` runs again on the winner's head, so it must be safe to repeat.
    pub(in crate::state) async fn commit<T>(
        &self,
        mut build: impl FnMut(&mut HeadDraft) -> Result<T>,
    ) -> Result<T> {
        let _head_lock = self.head_lock.lock().await;
        let deadline = Instant::now() + CONTENTION_TIMEOUT;
        let mut losses = 0;
        while Instant::now() < deadline {
            let base = self.snapshot();
            let mut draft = self.draft_on(&base)?;
            draft.store_missing_roles()?;
            let built = build(&mut draft)?;
            if draft.is_abandoned() {
                return Ok(built);
            }
            self.storage.ensure_probed().await?;
            if !base.exists() {
                self.create(&base).await?;
            } else if self.publish(&base, draft.finish()?).await? {
                return Ok(built);
            } else {
                sleep(backoff(losses)).await;
                losses += 1;
                self.reload_locked().await?;
            }
        }
        let place = self.head_place();
        Err(StoreError::Contended { place }.into())
    }

    pub(in crate::state) async fn create_if_absent(&self) -> Result<()> {
        if self.snapshot().exists() {
            return Ok(());
        }
        self.commit(|_| Ok(())).await
    }

    /// Begins a successor of `base`, to be signed by this run.
    pub(in crate::state) fn draft_on<'a>(&'a self, base: &'a Snapshot) -> Result<HeadDraft<'a>> {
        HeadDraft::new(&self.access, &self.run, base)
    }

    /// Writes the first head, which refers to no object. Because it precedes every object, a store
    /// with objects and no head cannot be the result of a crash: its head was removed.
    async fn create(&self, absent: &Snapshot) -> Result<()> {
        let first = self.draft_on(absent)?.finish()?;
        if self.publish(absent, first).await? {
            self.forget_trusted_head()?;
        }
        Ok(())
    }

    /// Stores the objects and swaps the head. Returns false if another writer won, in which case
    /// the current snapshot is now the winner's.
    async fn publish(&self, base: &Snapshot, successor: SignedDraft) -> Result<bool> {
        self.storage.update_gitignore(&successor.next.head)?;
        let file = successor.file()?;
        let SignedDraft {
            mut next,
            signed,
            objects,
        } = successor;
        let (store, id, number) = (self.store(), signed.digest(), next.head.number);
        // These are deleted if the race is lost. The archived copy of the base head is left out,
        // because the winner stores the same object.
        let own = (objects.iter().map(|(id, _)| *id)).filter(|&id| Some(id) != base.id());
        let own: Vec<_> = own.collect();
        let puts = (objects.into_iter())
            .map(|(id, bytes)| async move { store.put(&object_key(id), bytes).await });
        run_concurrently(puts).await?;

        let swap = ConditionalWrite {
            store,
            key: HEAD,
            place: &self.head_place(),
            bytes: &file,
            expected: base.tag(),
            // Whatever the error, only the head can tell whether the change took effect.
            is_final: |_| false,
        };
        match swap.send(|| self.outcome_of(base, id, number)).await? {
            WriteOutcome::Acknowledged(tag) => {
                next.stored = Some(Arc::new(StoredHead { id, signed, tag }));
                self.set_snapshot(&next);
            }
            WriteOutcome::Confirmed => {}
            WriteOutcome::Lost => {
                // The next attempt does not wait for the deletes.
                let storage = self.storage.clone();
                tokio::spawn(async move { storage.discard(own).await });
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Finds out whether the head `id` replaced `base`. `None` if nothing has replaced it yet.
    async fn outcome_of(
        &self,
        base: &Snapshot,
        id: Digest,
        number: u64,
    ) -> Result<Option<WriteOutcome>> {
        let found = self.reload_locked().await?;
        if found.tag() == base.tag() {
            return Ok(None);
        }
        let won =
            found.id() == Some(id) || found.head.ancestor(number, self.store()).await? == Some(id);
        Ok(Some(match won {
            true => WriteOutcome::Confirmed,
            false => WriteOutcome::Lost,
        }))
    }

    fn head_place(&self) -> String {
        format!("{}/{HEAD}", self.storage.location())
    }
}
