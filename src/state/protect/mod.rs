//! Sealing a state, changing who reads it, and checking it.

mod collect;
mod reseal;
mod rewrite;
mod roles;
mod status;

pub use reseal::{RecoveryChange, Reseal, Resealing};
pub use roles::Pin;
pub use status::Protection;

use super::format::{HEAD, Seal};
use super::memory::Memory;
use super::store::probe_races;
use super::{Error, Location, Need, Opener, Phase, Result, Snapshot, State};

impl Opener {
    /// Tests conditional writes, whatever this machine remembers.
    pub async fn probe(&self, location: &Location) -> Result<()> {
        self.prepare(location, Need::Structure)?.probe().await
    }

    /// Makes this machine trust what the store holds now. Its signatures must still hold.
    pub async fn accept_rollback(&self, location: &Location) -> Result<Snapshot> {
        let memory = Memory::of(location, self);
        let mut shared = self.prepare(location, Need::Structure)?;
        shared.memory = None;
        let state = State(shared.into());
        if state.store().get(HEAD).await?.is_some() {
            state.reload().await?;
        }
        let snapshot = state.snapshot();
        memory.forget()?;
        if let Some(seen) = state.0.trust.seen(&snapshot) {
            memory.remember(&seen)?;
        } else if snapshot.stored.is_none() && state.has_objects().await? {
            memory.accept_headless()?;
        }
        Ok(snapshot)
    }
}

impl State {
    /// What can be said against sealing without writing anything.
    pub fn check_fit(&self, allow_local: bool) -> Result<()> {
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

    /// Whether what a change of seal deletes can still be had from the store.
    pub async fn keeps_old_versions(&self) -> bool {
        self.store().keeps_versions(HEAD).await
    }
}

/// The seal, unless there is none or it is being put on or taken off.
fn sealed(snapshot: &Snapshot) -> Result<&Seal> {
    match &snapshot.head.seal {
        Some(seal) if seal.phase == Phase::Sealed => Ok(seal),
        Some(seal) => Err(Error::Refused(seal.phase.unfinished())),
        None => Err(not_sealed()),
    }
}

fn not_sealed() -> Error {
    Error::Impossible("the state is not sealed; \"pravo protect init --encrypt\" seals it".into())
}
