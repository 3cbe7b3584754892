//! Reads and swaps the head, which is the only way in which a state changes.

mod commit;
mod draft;
mod layering;
mod load;
mod roles;
mod snapshot;

use std::fmt::Display;
use std::sync::{Arc, OnceLock};

use tokio::sync::watch;

use super::access::Access;
use super::error::Rollback;
use super::format::{HEAD, has_objects};
use super::known_store::KnownStore;
use super::storage::Storage;
use super::store::{Store, VersionTag};
use super::{Error, Result, RunInfo};
pub use draft::HeadDraft;
pub use layering::{MERGE_EAGERLY, PACKS_BETWEEN_RUNS, PACKS_DURING_APPLY, UnmergedLimit};
pub use load::HeadReader;
pub use snapshot::{Snapshot, unsettled_warning};

/// The current snapshot, and the compare-and-swap that replaces it.
///
/// Invariant: the current snapshot was verified or written by this run, and a sealed one descends
/// from every head that this machine has trusted before.
pub struct HeadStore {
    storage: Arc<Storage>,
    access: Arc<Access>,
    run: Arc<RunInfo>,
    /// `None` turns off the detection of rollbacks.
    known_store: Option<KnownStore>,
    current: watch::Sender<Snapshot>,
    /// Held while the head is read or swapped, so that a process does not race itself.
    head_lock: tokio::sync::Mutex<()>,
    /// The first thing that weakened verification without stopping the run.
    warning: OnceLock<String>,
}

impl HeadStore {
    pub(super) fn new(
        storage: &Arc<Storage>,
        access: &Arc<Access>,
        run: &Arc<RunInfo>,
        known_store: Option<KnownStore>,
    ) -> HeadStore {
        HeadStore {
            storage: storage.clone(),
            access: access.clone(),
            run: run.clone(),
            known_store,
            current: watch::Sender::new(Snapshot::absent()),
            head_lock: tokio::sync::Mutex::default(),
            warning: OnceLock::new(),
        }
    }

    /// The newest snapshot that this process has read or written.
    pub(super) fn snapshot(&self) -> Snapshot {
        self.current.borrow().clone()
    }

    /// Reads the current head from the store, and makes it this run's snapshot.
    pub async fn reload(&self) -> Result<Snapshot> {
        let _head_lock = self.head_lock.lock().await;
        self.reload_locked().await
    }

    /// Runs `read` on the current snapshot. If an object is missing or damaged and the head has
    /// changed, a writer may have deleted the object, so `read` runs again on the new head.
    pub(super) async fn retry_on_new_head<T>(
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

    /// Warnings about the access files and the detection of rollbacks, for a read-only command to
    /// show.
    pub fn warnings(&self) -> Vec<String> {
        let snapshot = self.snapshot();
        let mismatch = || Some(self.access.mismatch(&snapshot)?.to_string());
        let first = self.warning.get().cloned().or_else(mismatch);
        let roles = self.access.trust().unsigned_roles_warning(&snapshot);
        first.into_iter().chain(roles).collect()
    }

    pub(super) fn warn(&self, warning: impl Display) {
        self.warning.get_or_init(|| warning.to_string());
    }

    /// Lets this machine accept a head that does not descend from the last sealed one.
    pub(super) fn forget_trusted_head(&self) -> Result<()> {
        Ok(self.known_store.iter().try_for_each(KnownStore::forget)?)
    }

    /// Like `reload`, for a caller that already holds `head_lock`.
    async fn reload_locked(&self) -> Result<Snapshot> {
        let known = self.snapshot();
        // The trusted head is read before the store. In the other order, another run could record a
        // newer head in between, and the one just read would look like a rollback.
        let seen = match &self.known_store {
            Some(known_store) if !known.exists() => known_store.trusted_head()?,
            _ => self.access.trust().trusted_head(&known),
        };
        let reader = HeadReader::new(self.store(), &self.access, &known, seen.as_ref());
        // A writer may replace the head, and delete its objects, while they are being read. So an
        // error counts only if the head is still the same afterwards.
        let mut last_fault: Option<(Option<VersionTag>, Error)> = None;
        loop {
            let found = self.store().get_tagged(HEAD).await?;
            let tag = found.as_ref().map(|(_, tag)| tag.clone());
            if let Some((_, fault)) = last_fault.take_if(|(faulty, _)| *faulty == tag) {
                return Err(fault);
            }
            let read = match found {
                None => self.check_absence(&known, seen.is_some()).await,
                Some((_, tag)) if known.tag() == Some(&tag) => Ok(known.clone()),
                Some((bytes, tag)) => reader.load(&bytes, tag).await,
            };
            match read {
                Ok(mut snapshot) => {
                    snapshot.locks.update_staleness();
                    self.set_snapshot(&snapshot);
                    return Ok(snapshot);
                }
                Err(fault @ (Error::Damaged { .. } | Error::RolledBack(_))) => {
                    last_fault = Some((tag, fault));
                }
                Err(other) => return Err(other),
            }
        }
    }

    /// Accepts a missing head as a new state, unless there is evidence that a state was here.
    async fn check_absence(&self, known: &Snapshot, remembered: bool) -> Result<Snapshot> {
        let place = self.storage.location().to_string();
        if remembered || known.exists() {
            return Err(Rollback::HeadMissing { place }.into());
        }
        let accepted = (self.known_store.as_ref()).is_some_and(KnownStore::accepts_headless);
        if !accepted && has_objects(self.store()).await? {
            return Err(Rollback::ObjectsWithoutHead { place }.into());
        }
        Ok(known.clone())
    }

    /// Makes a verified snapshot the current one, and remembers its head against rollbacks.
    fn set_snapshot(&self, snapshot: &Snapshot) {
        self.current.send_replace(snapshot.clone());
        if let Some(known_store) = &self.known_store
            && let Some(seen) = self.access.trust().trusted_head(snapshot)
            && let Err(error) = known_store.remember(&seen)
        {
            self.warn(format!("this machine will not notice a rollback: {error}"));
        }
    }

    fn store(&self) -> &dyn Store {
        &**self.storage.store()
    }
}
