//! The place where a state is kept, and what must be true of it before anything is written there.

mod gitignore;

use std::path::Path;
use std::sync::{Arc, OnceLock};

use super::format::{HEAD, Head, object_key};
use super::known_store::KnownStore;
use super::store::{self, Store, probe_conditions, probe_races, run_concurrently};
use super::{Digest, Location, Opener, Result, SealPhase};

/// A store at a location.
///
/// Invariant: before a head is written, a bucket has shown that it honours conditional writes, and
/// git ignores a directory unless the state in it is sealed or tracked already. A writer calls
/// `ensure_probed` and `update_gitignore` for that.
pub struct Storage {
    store: Arc<dyn Store>,
    location: Location,
    /// Remembers when the store last passed its probe.
    known_store: KnownStore,
    probes: bool,
    probed: tokio::sync::OnceCell<()>,
    ask_git: fn(&Path) -> bool,
    /// Caches whether git tracks the state's directory.
    is_tracked: OnceLock<bool>,
}

impl Storage {
    pub(super) fn connect(location: &Location, opener: &Opener) -> Result<Storage> {
        let store = store::connect(location, &opener.aws)?;
        Ok(Storage::new(store, location, opener))
    }

    pub(super) fn new(store: Arc<dyn Store>, location: &Location, opener: &Opener) -> Storage {
        Storage {
            store,
            location: location.clone(),
            known_store: KnownStore::of(location, opener),
            probes: opener.probes,
            probed: tokio::sync::OnceCell::new(),
            ask_git: opener.is_tracked,
            is_tracked: OnceLock::new(),
        }
    }

    pub fn location(&self) -> &Location {
        &self.location
    }

    pub(super) fn store(&self) -> &Arc<dyn Store> {
        &self.store
    }

    /// Tests a bucket's conditional writes once in a run, unless it passed recently.
    pub(super) async fn ensure_probed(&self) -> Result<()> {
        let check = async || match self.location {
            Location::S3(_) if self.probes && !self.known_store.is_probed() => self.probe().await,
            _ => Ok(()),
        };
        self.probed.get_or_try_init(check).await.copied()
    }

    pub(super) async fn probe(&self) -> Result<()> {
        let result = probe_conditions(&*self.store, &self.location.to_string()).await;
        self.known_store.note_probe(result.is_ok());
        Ok(result?)
    }

    /// Tests all that a sealed state needs of its store.
    pub async fn check(&self) -> Result<()> {
        self.probe().await?;
        Ok(probe_races(&*self.store, &self.location.to_string()).await?)
    }

    /// Whether the store is versioned, so that what sealing or resealing deletes can still be read.
    pub async fn keeps_old_versions(&self) -> bool {
        self.store.keeps_versions(HEAD).await
    }

    /// Adds or removes the ignore rules to suit `head`. Call it before writing anything for that
    /// head.
    pub(super) fn update_gitignore(&self, head: &Head) -> Result<()> {
        let Location::Local(directory) = &self.location else {
            return Ok(());
        };
        let is_sealed = (head.seal.as_ref()).is_some_and(|seal| seal.phase == SealPhase::Sealed);
        let is_tracked = || *self.is_tracked.get_or_init(|| (self.ask_git)(directory));
        Ok(gitignore::update(directory, !is_sealed && !is_tracked())?)
    }

    /// Deletes objects that no head will refer to again. Failures are left to garbage collection.
    pub(super) async fn discard(&self, objects: Vec<Digest>) {
        let deletes =
            (objects.into_iter()).map(|id| async move { self.store.delete(&object_key(id)).await });
        let _ = run_concurrently(deletes).await;
    }
}
