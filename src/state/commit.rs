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

use super::authority::no_key_error;
use super::format::{HEAD, Head, Layer, object_key};
use super::keys::{SignaturePurpose, Signed};
use super::snapshot::StoredHead;
use super::store::{MAX_WRITE_ATTEMPTS, SPURIOUS_CONFLICT, StoreError, backoff, run_concurrently};
use super::{Digest, Error, Result, Role, Snapshot, State};

/// How long a writer goes on losing races before it gives up.
const CONTENTION_TIMEOUT: Duration = Duration::from_secs(300);

/// Builds the next head, and collects the new objects that it refers to.
pub struct HeadDraft<'a> {
    pub state: &'a State,
    /// The base snapshot, with the changes made so far.
    pub next: Snapshot,
    objects: Vec<(Digest, Vec<u8>)>,
    abandoned: bool,
}

/// A finished draft: the signed head, and the objects to store before swapping it in.
pub struct SignedDraft {
    next: Snapshot,
    signed: Signed,
    pub objects: Vec<(Digest, Vec<u8>)>,
}

impl<'a> HeadDraft<'a> {
    pub fn on(state: &'a State, base: &Snapshot) -> Result<HeadDraft<'a>> {
        // Without the keyring every record's values read as empty, and merging layers would store
        // them that way.
        if base.is_sealed() && base.codec.keyring.is_none() {
            return Err(no_key_error());
        }
        Ok(HeadDraft {
            state,
            next: base.clone(),
            objects: Vec::new(),
            abandoned: false,
        })
    }

    /// Makes `State::commit` return without writing anything.
    pub fn abandon(&mut self) {
        self.abandoned = true;
    }

    pub fn head(&mut self) -> &mut Head {
        Arc::make_mut(&mut self.next.head)
    }

    /// Queues an object to be stored before the swap, and returns its id.
    pub fn add(&mut self, object: Vec<u8>) -> Digest {
        let id = Digest::of(&object);
        self.objects.push((id, object));
        id
    }

    pub fn sign(
        &self,
        statement: &impl serde::Serialize,
        domain: SignaturePurpose,
    ) -> Result<Signed> {
        let identity = self.state.signing_identity(&self.next)?;
        Signed::new(statement, domain, &self.next.head.lineage, identity)
    }

    /// Numbers and signs the new head.
    pub fn finish(mut self) -> Result<SignedDraft> {
        // Every other run would refuse the head of a key that may not write.
        (self.state).require_role(&self.next, Role::Writer, "changing the state")?;
        let (packs, outputs) = (Layer::ids(&self.next.packs), Layer::ids(&self.next.outputs));
        let leases = (self.next.holders.iter().map(|it| it.lease.clone())).collect();
        let replaced = self.next.stored.take();
        if let Some(replaced) = &replaced
            && Head::is_archived(self.next.head.number)
        {
            self.add(replaced.signed.text.clone().into_bytes());
        }
        let head = self.head();
        (head.packs, head.outputs, head.leases) = (packs, outputs, leases);
        head.advance(replaced.map(|replaced| replaced.id));
        Ok(SignedDraft {
            signed: self.sign(&*self.next.head, SignaturePurpose::Head)?,
            next: self.next,
            objects: self.objects,
        })
    }
}

impl SignedDraft {
    /// The bytes of `meta.json`.
    pub fn file(&self) -> Result<Vec<u8>> {
        self.next.head.file(&self.signed)
    }
}

impl State {
    /// Lets `build` draft a change, and swaps in the resulting head. If another writer wins the
    /// race, `build` runs again on the winner's head, so it must be safe to repeat.
    pub(super) async fn commit<T>(
        &self,
        mut build: impl FnMut(&mut HeadDraft) -> Result<T>,
    ) -> Result<T> {
        let _head_lock = self.0.head_lock.lock().await;
        let deadline = Instant::now() + CONTENTION_TIMEOUT;
        let mut losses = 0;
        while Instant::now() < deadline {
            let base = self.snapshot();
            let mut draft = HeadDraft::on(self, &base)?;
            draft.store_missing_roles()?;
            let built = build(&mut draft)?;
            if draft.abandoned {
                return Ok(built);
            }
            self.0.ensure_probed().await?;
            if base.stored.is_none() {
                self.create(&base).await?;
            } else if self.publish(&base, draft.finish()?).await? {
                return Ok(built);
            } else {
                sleep(backoff(losses)).await;
                losses += 1;
                self.reload_locked().await?;
            }
        }
        Err(self.cannot_swap("other runs keep replacing it first"))
    }

    /// Writes the first head, which refers to no object. Because it precedes every object, a store
    /// with objects and no head cannot be the result of a crash: its head was removed.
    async fn create(&self, absent: &Snapshot) -> Result<()> {
        let first = HeadDraft::on(self, absent)?.finish()?;
        if self.publish(absent, first).await?
            && let Some(known_store) = &self.0.known_store
        {
            known_store.forget()?;
        }
        Ok(())
    }

    /// Stores the objects and swaps the head. Returns false if another writer won, in which case
    /// the current snapshot is now the winner's.
    async fn publish(&self, base: &Snapshot, successor: SignedDraft) -> Result<bool> {
        let SignedDraft {
            mut next,
            signed,
            objects,
        } = successor;
        self.0.update_gitignore(&next.head)?;
        let (store, id, file) = (self.store(), signed.digest(), next.head.file(&signed)?);
        // These are deleted if the race is lost. The archived copy of the base head is left out,
        // because the winner stores the same object.
        let own = (objects.iter().map(|(id, _)| *id)).filter(|&id| Some(id) != base.id());
        let own: Vec<_> = own.collect();
        let puts = (objects.into_iter())
            .map(|(id, bytes)| async move { store.put(&object_key(id), bytes).await });
        run_concurrently(puts).await?;

        // While the head is unchanged, an earlier request may still arrive. The only safe retry is
        // to send the same bytes under the same condition.
        let mut failure = self.cannot_swap(SPURIOUS_CONFLICT);
        for send in 0..MAX_WRITE_ATTEMPTS {
            match store.put_if(HEAD, file.clone(), base.tag()).await {
                Ok(Some(tag)) => {
                    next.stored = Some(Arc::new(StoredHead { id, signed, tag }));
                    self.set_snapshot(&next);
                    return Ok(true);
                }
                Ok(None) => {}
                Err(error) => failure = error.into(),
            }
            let found = self.reload_locked().await?;
            if found.tag() == base.tag() {
                sleep(backoff(send)).await;
                continue;
            }
            let won = found.id() == Some(id)
                || found.head.ancestor(next.head.number, store).await? == Some(id);
            if !won {
                self.discard(own);
            }
            return Ok(won);
        }
        Err(failure)
    }

    /// Deletes the objects of a lost race, without making the next attempt wait for it.
    fn discard(&self, objects: Vec<Digest>) {
        let state = self.clone();
        tokio::spawn(async move { state.delete_best_effort(objects).await });
    }

    /// Deletes objects that no head will refer to again. Failures are left to garbage collection.
    pub(super) async fn delete_best_effort(&self, objects: Vec<Digest>) {
        let deletes = (objects.into_iter())
            .map(|id| async move { self.store().delete(&object_key(id)).await });
        let _ = run_concurrently(deletes).await;
    }

    fn cannot_swap(&self, cause: &str) -> Error {
        Error::Store(StoreError::Failed {
            action: "write",
            place: format!("{}/{HEAD}", self.location()),
            cause: cause.into(),
            denied: false,
        })
    }
}
