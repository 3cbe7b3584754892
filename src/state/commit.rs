//! Writing: first the new objects, then one conditional swap of the head.
//!
//! A crash before the swap leaves objects that nothing names; after it, the whole change. The
//! hard case is a swap that reports failure. It may have lost a race, or it may have won and
//! lost only its answer, and doing it again would then do it twice. The ancestors of whatever
//! head is found next tell which.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, sleep};

use super::authority::without_key;
use super::format::{HEAD, Head, Layer, object_key};
use super::keys::{Domain, Signed};
use super::snapshot::StoredHead;
use super::store::{IDLE_CONFLICT, SENDS_OF_ONE_WRITE, StoreError, backoff, gather};
use super::{Digest, Error, Result, Role, Snapshot, State};

/// How long a writer goes on losing races before it gives up.
const CONTENDING: Duration = Duration::from_secs(300);

/// The next head in the making.
pub struct Draft<'a> {
    pub state: &'a State,
    /// The snapshot that it is built on, as changed so far.
    pub next: Snapshot,
    objects: Vec<(Digest, Vec<u8>)>,
    abandoned: bool,
}

/// A finished draft.
pub struct Successor {
    next: Snapshot,
    signed: Signed,
    pub objects: Vec<(Digest, Vec<u8>)>,
}

impl<'a> Draft<'a> {
    pub fn on(state: &'a State, base: &Snapshot) -> Result<Draft<'a>> {
        // Without values in hand, a merge would write empty ones.
        if base.is_sealed() && base.vault.keyring.is_none() {
            return Err(without_key());
        }
        Ok(Draft {
            state,
            next: base.clone(),
            objects: Vec::new(),
            abandoned: false,
        })
    }

    /// There turned out to be nothing to write.
    pub fn abandon(&mut self) {
        self.abandoned = true;
    }

    pub fn head(&mut self) -> &mut Head {
        Arc::make_mut(&mut self.next.head)
    }

    pub fn add(&mut self, object: Vec<u8>) -> Digest {
        let id = Digest::of(&object);
        self.objects.push((id, object));
        id
    }

    pub fn sign(&self, statement: &impl serde::Serialize, domain: Domain) -> Result<Signed> {
        let pen = self.state.pen(&self.next)?;
        Signed::new(statement, domain, &self.next.head.lineage, pen)
    }

    pub fn finish(mut self) -> Result<Successor> {
        // Every other run would refuse the head of a key that may not write.
        (self.state).require_role(&self.next, Role::Writer, "changing the state")?;
        let (packs, outputs) = (Layer::ids(&self.next.packs), Layer::ids(&self.next.outputs));
        let leases = (self.next.holders.iter().map(|it| it.lease.clone())).collect();
        let replaced = self.next.stored.take();
        if let Some(replaced) = &replaced
            && Head::is_kept(self.next.head.number)
        {
            self.add(replaced.signed.text.clone().into_bytes());
        }
        let head = self.head();
        (head.packs, head.outputs, head.leases) = (packs, outputs, leases);
        head.advance(replaced.map(|replaced| replaced.id));
        Ok(Successor {
            signed: self.sign(&*self.next.head, Domain::Head)?,
            next: self.next,
            objects: self.objects,
        })
    }
}

impl Successor {
    pub fn file(&self) -> Result<Vec<u8>> {
        self.next.head.file(&self.signed)
    }
}

impl State {
    /// Swaps in the head that `build` drafts. After a lost race it drafts again, on the winner's.
    pub(super) async fn commit<T>(
        &self,
        mut build: impl FnMut(&mut Draft) -> Result<T>,
    ) -> Result<T> {
        let _turn = self.0.turn.lock().await;
        let deadline = Instant::now() + CONTENDING;
        let mut losses = 0;
        while Instant::now() < deadline {
            let base = self.snapshot();
            let mut draft = Draft::on(self, &base)?;
            draft.store_missing_roles()?;
            let built = build(&mut draft)?;
            if draft.abandoned {
                return Ok(built);
            }
            self.0.ready_to_write().await?;
            if base.stored.is_none() {
                self.create(&base).await?;
            } else if self.publish(&base, draft.finish()?).await? {
                return Ok(built);
            } else {
                sleep(backoff(losses)).await;
                losses += 1;
                self.catch_up().await?;
            }
        }
        Err(self.cannot_swap("other runs keep replacing it first"))
    }

    /// The first head names nothing. So no crash leaves objects without a head, and finding
    /// them that way means that the head was taken.
    async fn create(&self, absent: &Snapshot) -> Result<()> {
        let first = Draft::on(self, absent)?.finish()?;
        if self.publish(absent, first).await?
            && let Some(memory) = &self.0.memory
        {
            memory.forget()?;
        }
        Ok(())
    }

    /// Whether `successor` became the head. If not, the snapshot is now the winner's.
    async fn publish(&self, base: &Snapshot, successor: Successor) -> Result<bool> {
        let Successor {
            mut next,
            signed,
            objects,
        } = successor;
        self.0.update_gitignore(&next.head)?;
        let (store, id, file) = (self.store(), signed.digest(), next.head.file(&signed)?);
        // The winner of a race keeps the replaced head under the same name.
        let own = (objects.iter().map(|(id, _)| *id)).filter(|&id| Some(id) != base.id());
        let own: Vec<_> = own.collect();
        let puts = (objects.into_iter())
            .map(|(id, bytes)| async move { store.put(&object_key(id), bytes).await });
        gather(puts).await?;

        // While the head has not moved, an earlier send may yet arrive. Sending the very same
        // bytes under the same condition is the only safe way to go on.
        let mut failure = self.cannot_swap(IDLE_CONFLICT);
        for send in 0..SENDS_OF_ONE_WRITE {
            match store.put_if(HEAD, file.clone(), base.tag()).await {
                Ok(Some(tag)) => {
                    next.stored = Some(Arc::new(StoredHead { id, signed, tag }));
                    self.adopt(&next);
                    return Ok(true);
                }
                Ok(None) => {}
                Err(error) => failure = error.into(),
            }
            let found = self.catch_up().await?;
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
        tokio::spawn(async move { state.tidy(objects).await });
    }

    /// Deletes objects that no head will name again. Any that stay are collected later.
    pub(super) async fn tidy(&self, objects: Vec<Digest>) {
        let deletes = (objects.into_iter())
            .map(|id| async move { self.store().delete(&object_key(id)).await });
        let _ = gather(deletes).await;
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
