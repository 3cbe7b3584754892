//! Sealing a state, changing who reads it, and checking it.

mod gc;
mod reseal;
mod rewrite;
mod roles;
mod status;

pub use reseal::{RecoveryChange, ResealPlan, ResealRequest};
pub use roles::PinOutcome;
pub use status::ProtectionStatus;

use super::format::{HEAD, Seal};
use super::known_store::KnownStore;
use super::store::probe_races;
use super::{Error, Location, OpenMode, Opener, Result, SealPhase, Snapshot, State};

impl Opener {
    /// Tests the store's conditional writes, even if they passed recently.
    pub async fn probe(&self, location: &Location) -> Result<()> {
        self.prepare(location, OpenMode::Structure)?.probe().await
    }

    /// Makes this machine trust the head that the store holds now. Its signatures must still be
    /// valid.
    pub async fn accept_rollback(&self, location: &Location) -> Result<Snapshot> {
        let known_store = KnownStore::of(location, self);
        let mut inner = self.prepare(location, OpenMode::Structure)?;
        inner.known_store = None;
        let state = State(inner.into());
        if state.store().get(HEAD).await?.is_some() {
            state.reload().await?;
        }
        let snapshot = state.snapshot();
        known_store.forget()?;
        if let Some(seen) = state.0.trust.trusted_head(&snapshot) {
            known_store.remember(&seen)?;
        } else if snapshot.stored.is_none() && state.has_objects().await? {
            known_store.accept_headless()?;
        }
        Ok(snapshot)
    }
}

impl State {
    /// Checks the preconditions of sealing that can be tested without writing anything.
    pub fn check_sealable(&self, allow_local: bool) -> Result<()> {
        self.readers_file()?;
        self.snapshot().require_idle()?;
        let place = self.location();
        if matches!(self.location(), Location::Local(_)) && !allow_local {
            return Err(Error::Impossible(format!(
                "{place} is a directory, whose locks hold on one machine only and which is not \
                 safe to share through git or a synced folder; pass --allow-local to use it"
            )));
        }
        Ok(())
    }

    /// Tests all that a sealed state needs of its store.
    pub async fn check_store(&self) -> Result<()> {
        self.0.probe().await?;
        Ok(probe_races(self.store(), &self.location().to_string()).await?)
    }

    /// Whether the store is versioned, so that what sealing or resealing deletes can still be read.
    pub async fn keeps_old_versions(&self) -> bool {
        self.store().keeps_versions(HEAD).await
    }
}

/// The seal. Fails if there is none, or if sealing or unsealing has not finished.
fn require_sealed(snapshot: &Snapshot) -> Result<&Seal> {
    match &snapshot.head.seal {
        Some(seal) if seal.phase == SealPhase::Sealed => Ok(seal),
        Some(seal) => Err(Error::Refused(seal.phase.unfinished_message())),
        None => Err(not_sealed()),
    }
}

fn not_sealed() -> Error {
    Error::Impossible("the state is not sealed; \"pravo protect init --encrypt\" seals it".into())
}
