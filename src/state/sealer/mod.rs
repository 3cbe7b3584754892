//! Seals a state, updates its seal and its roles to match the access files, and unseals it.
//!
//! Sealing and resealing have two steps, so that the user can be shown what would happen: a
//! `ResealPlan` is computed first, and carried out afterwards.

mod pin;
mod plan;
mod rewrite;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::access::{Access, Operation};
use super::copies::Copies;
use super::error::{AccessMismatch, Occupant, Refusal, RequestError};
use super::format::list_objects;
use super::heads::{HeadDraft, HeadStore};
use super::keys::role_among;
use super::plans::PlanStore;
use super::storage::Storage;
use super::store::Store;
use super::{Error, Location, ReadersFile, Result, Role, SealPhase, Snapshot, log};
pub use pin::PinOutcome;
use pin::pin;
pub use plan::{RecoveryChange, ResealPlan, ResealRequest};
use rewrite::{WholeLog, rewrap, rewrite_all, sweep};

/// Changes who can read a state, and in which role.
///
/// Invariant: only an admin or the recovery shares make such a change, and the phase is `Sealed`
/// only while no object in the clear is left. Each operation can be run again after a crash.
pub struct Sealer {
    storage: Arc<Storage>,
    access: Arc<Access>,
    heads: Arc<HeadStore>,
    plans: Arc<PlanStore>,
    copies: Arc<Copies>,
}

pub struct StoredRoles {
    pub version: usize,
    pub is_new: bool,
    pub pin: PinOutcome,
}

impl Sealer {
    pub(super) fn new(
        storage: &Arc<Storage>,
        access: &Arc<Access>,
        heads: &Arc<HeadStore>,
        plans: &Arc<PlanStore>,
        copies: &Arc<Copies>,
    ) -> Sealer {
        Sealer {
            storage: storage.clone(),
            access: access.clone(),
            heads: heads.clone(),
            plans: plans.clone(),
            copies: copies.clone(),
        }
    }

    /// Checks the preconditions of sealing that can be tested without writing anything.
    pub fn check_sealable(&self, allow_local: bool) -> Result<()> {
        self.access.readers_file()?;
        self.heads.snapshot().locks().require_idle()?;
        let location = self.storage.location();
        if matches!(location, Location::Local(_)) && !allow_local {
            let place = location.to_string();
            return Err(RequestError::SealingDirectory { place }.into());
        }
        Ok(())
    }

    /// Plans the first sealing. One that was interrupted is planned and done again from the start.
    pub fn plan_sealing(&self, recovery: RecoveryChange) -> Result<ResealPlan> {
        let (snapshot, file) = (self.heads.snapshot(), self.access.readers_file()?);
        match snapshot.seal().map(|seal| seal.phase) {
            Some(SealPhase::Sealed) => return Err(RequestError::SealedAlready.into()),
            Some(phase @ SealPhase::Unsealing) => {
                return Err(AccessMismatch::Unfinished(phase).into());
            }
            Some(SealPhase::Migrating) | None => {}
        }
        self.require_role_in_file(file, Operation::Seal)?;
        self.access.require_role(&snapshot, Operation::Seal)?;
        let all = true;
        ResealPlan::of(None, file, ResealRequest { all, recovery })
    }

    /// Seals the state. New recovery shares are written to the folder `shares`, and their paths
    /// returned.
    pub async fn seal(&self, plan: &ResealPlan, shares: &Path) -> Result<Vec<PathBuf>> {
        let (store, file) = (self.store(), self.access.readers_file()?);
        let (recovery, shares) = plan.write_recovery_files(file, shares)?;
        self.heads.create_if_absent().await?;
        let whole_log = WholeLog::load(store, &self.heads.snapshot()).await?;
        let encrypt = self.heads.commit(|draft| {
            (self.access).require_role(draft.snapshot(), Operation::Seal)?;
            rewrap(draft, &file.members, recovery.as_ref(), true)?;
            draft.update_roles(&file.members)?;
            rewrite_all(draft, &whole_log)
        });
        encrypt.await?;

        // The phase `Migrating` blocks writers while the unencrypted objects are deleted. Stored
        // plans are deleted too, because they are unsigned.
        self.plans.remove_all().await?;
        self.copies.repair().await?;
        let listed = list_objects(store).await?;
        sweep(store, &self.heads.snapshot(), listed).await?;
        let finish = self.heads.commit(|draft| {
            set_phase(draft, SealPhase::Sealed)?;
            log::append_edit(draft, format!("sealed to {}", plan.added.join(", ")))
        });
        finish.await?;
        Ok(shares)
    }

    /// For `rewrap`, and for `recover` if the state was opened with shares.
    pub fn plan_resealing(&self, request: ResealRequest) -> Result<ResealPlan> {
        let (snapshot, file) = (self.heads.snapshot(), self.access.readers_file()?);
        let seal = match snapshot.seal() {
            // A recovery accepts any phase, since the keys may have been lost before sealing
            // finished.
            Some(seal) if self.access.is_recovering() => {
                self.require_role_in_file(file, Operation::Recover)?;
                seal
            }
            _ => {
                let seal = snapshot.require_sealed()?;
                (self.access).require_role(&snapshot, Operation::ChangeReaders)?;
                seal
            }
        };
        if request.all {
            snapshot.locks().require_idle()?;
        }
        ResealPlan::of(Some(seal), file, request)
    }

    /// Carries out `plan`. New recovery shares are written to the folder `shares`, and their paths
    /// returned.
    pub async fn reseal(
        &self,
        plan: &ResealPlan,
        shares: &Path,
    ) -> Result<(Vec<PathBuf>, PinOutcome)> {
        let (store, file) = (self.store(), self.access.readers_file()?);
        let (recovery, shares) = plan.write_recovery_files(file, shares)?;
        let (before, is_recovery) = (self.heads.snapshot(), self.access.is_recovering());
        let everything = match plan.rewrites_all() {
            true => Some((
                WholeLog::load(store, &before).await?,
                list_objects(store).await?,
            )),
            false => None,
        };
        let swap = self.heads.commit(|draft| {
            let (found, recovery) = (draft.snapshot(), recovery.as_ref());
            let keyring = |snapshot: &Snapshot| snapshot.seal().map(|seal| seal.keyring);
            if keyring(found) != keyring(&before) {
                return Err(Occupant::OtherRewrap.into());
            }
            let chain = if is_recovery {
                rewrap(draft, &file.members, recovery, plan.new_data_key)?;
                // No admin is left to sign a further link, so a new chain begins.
                draft.restart_roles(&file.members)?
            } else {
                self.access.require_role(found, Operation::ChangeReaders)?;
                let members = self.access.trust().without_promotions(found, &file.members);
                rewrap(draft, &members, recovery, plan.new_data_key)?;
                draft.update_roles(&members)?
            };
            if let Some((whole_log, _)) = &everything {
                rewrite_all(draft, whole_log)?;
            }
            log::append_edit(draft, plan.summary(is_recovery))?;
            Ok(chain)
        });
        let chain = swap.await?;
        // A machine that knows the old chain accepts a new one only if the readers file pins it.
        let pin = match before.roles().filter(|_| is_recovery) {
            Some(old) => pin(file, &chain, Some(old.genesis())),
            None => PinOutcome::Unchanged,
        };
        self.copies.repair().await?;
        if let Some((_, listed)) = everything {
            let after = self.heads.snapshot();
            self.plans.reencode_all(&after, after.codec()).await?;
            sweep(store, &self.heads.snapshot(), listed).await?;
        }
        Ok((shares, pin))
    }

    pub fn check_unsealing(&self) -> Result<()> {
        let snapshot = self.heads.snapshot();
        snapshot.seal().ok_or(RequestError::NotSealed)?;
        if !self.access.is_recovering() {
            self.access.readers_file()?;
            self.access.require_role(&snapshot, Operation::Unseal)?;
        }
        snapshot.locks().require_idle()
    }

    pub async fn unseal(&self) -> Result<()> {
        self.check_unsealing()?;
        // Recovery shares cannot sign a head, so with them the phase `Unsealing` is skipped.
        if !self.access.is_recovering() {
            let block_writers = |draft: &mut HeadDraft| set_phase(draft, SealPhase::Unsealing);
            self.heads.commit(block_writers).await?;
        }
        let (store, snapshot) = (self.store(), self.heads.snapshot());
        let clear = snapshot.codec().without_keys();
        self.plans.reencode_all(&snapshot, &clear).await?;
        let whole_log = WholeLog::load(store, &snapshot).await?;
        let listed = list_objects(store).await?;
        let decrypt = self.heads.commit(|draft| {
            draft.remove_seal();
            rewrite_all(draft, &whole_log)?;
            log::append_edit(draft, "unsealed".into())
        });
        decrypt.await?;
        self.heads.forget_trusted_head()?;
        self.copies.repair().await?;
        sweep(store, &self.heads.snapshot(), listed).await
    }

    /// Stores the roles of the readers file, and pins them in it.
    pub async fn store_roles(&self) -> Result<StoredRoles> {
        let file = self.access.readers_file()?;
        let before = self.heads.snapshot().roles().map(|chain| chain.version());
        let swap = self.heads.commit(|draft| {
            let found = draft.snapshot();
            found.require_sealed()?;
            // The signed role decides here, because an admin who steps down is no longer one in the
            // file.
            let admin = self.access.signing_identity(found)?;
            let role = found.signed_role(&admin.ok_or(RequestError::NotSealed)?.member.signing);
            self.access.require_role_of(role, Operation::StoreRoles)?;
            if !file.members.iter().any(|member| member.role == Role::Admin) {
                let file = file.path.clone();
                return Err(Refusal::NoAdmin { file }.into());
            }
            draft.update_and_log_roles(&file.members)
        });
        let chain = swap.await?;
        Ok(StoredRoles {
            version: chain.version(),
            is_new: before != Some(chain.version()),
            pin: pin(file, &chain, None),
        })
    }

    /// Checks the role that the readers file gives, for when no stored role can decide.
    fn require_role_in_file(&self, file: &ReadersFile, operation: Operation) -> Result<()> {
        let unlocked = self.access.unlock(&file.members);
        let identity = unlocked.map_err(|error| match error {
            Error::Refused(Refusal::NotReader { name }) => {
                let file = file.path.clone();
                Refusal::NotInFile { name, file }.into()
            }
            other => other,
        })?;
        let role = role_among(&file.members, &identity.member.signing);
        self.access.require_role_of(role, operation)
    }

    fn store(&self) -> &dyn Store {
        &**self.storage.store()
    }
}

fn set_phase(draft: &mut HeadDraft, phase: SealPhase) -> Result<()> {
    (draft.access()).require_role(draft.snapshot(), Operation::ChangeSealPhase)?;
    let seal = draft.head_mut().seal.as_mut();
    seal.ok_or(RequestError::NotSealed)?.phase = phase;
    draft.snapshot().locks().require_idle()
}
