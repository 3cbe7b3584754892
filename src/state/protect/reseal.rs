//! Seals a state, updates its seal to match the access files, and unseals it.
//!
//! Sealing and resealing have two steps, so that the user can be shown what would happen: a
//! `ResealPlan` is computed first, and carried out afterwards.

use std::path::{Path, PathBuf};

use super::{PinOutcome, not_sealed, require_sealed};
use crate::state::authority::names_not_in;
use crate::state::commit::HeadDraft;
use crate::state::format::{ObjectCodec, Seal, list_objects};
use crate::state::keys::{Keyring, role_among, write_shares};
use crate::state::open::KeySource;
use crate::state::{Error, Member, ReadersFile, Recovery, Result, Role, SealPhase};
use crate::state::{ShareSplit, Snapshot, State};

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum RecoveryChange {
    /// Use the key in `recovery.txt`, which other roots may share.
    #[default]
    FollowFile,
    New(ShareSplit),
    Remove,
}

#[derive(Clone, Copy, Default)]
pub struct ResealRequest {
    /// Encrypt everything again now.
    pub all: bool,
    pub recovery: RecoveryChange,
}

/// What sealing to the access files would change.
pub struct ResealPlan {
    request: ResealRequest,
    pub added: Vec<String>,
    pub removed: Vec<String>,
    /// How the recovery key will be split, if there will be one.
    pub recovery: Option<ShareSplit>,
    pub changes_recovery: bool,
    /// Whether what is written from now on goes to a new data key.
    pub new_data_key: bool,
}

impl State {
    /// Plans the first sealing. One that was interrupted is planned and done again from the start.
    pub fn plan_sealing(&self, recovery: RecoveryChange) -> Result<ResealPlan> {
        let (snapshot, file) = (self.snapshot(), self.readers_file()?);
        match snapshot.head.seal.as_ref().map(|seal| seal.phase) {
            Some(SealPhase::Sealed) => return Err(Error::Impossible("the state is sealed already; \"pravo protect rewrap\" follows a change of its readers".into())),
            Some(SealPhase::Unsealing) => return Err(Error::Refused(SealPhase::Unsealing.unfinished_message())),
            Some(SealPhase::Migrating) | None => {}
        }
        self.require_admin_of(file, "sealing the state")?;
        self.require_role(&snapshot, Role::Admin, "sealing the state")?;
        let all = true;
        ResealPlan::of(None, file, ResealRequest { all, recovery })
    }

    /// Seals the state. New recovery shares are written to the folder `shares`, and their paths
    /// returned.
    pub async fn seal(&self, plan: &ResealPlan, shares: &Path) -> Result<Vec<PathBuf>> {
        let file = self.readers_file()?;
        let (recovery, shares) = plan.write_recovery_files(file, shares)?;
        if self.snapshot().stored.is_none() {
            self.commit(|_| Ok(())).await?;
        }
        let log = self.whole_log(&self.snapshot()).await?;
        (self.commit(|draft| {
            self.require_role(&draft.next, Role::Admin, "sealing the state")?;
            rewrap(draft, &file.members, recovery.as_ref(), true)?;
            draft.update_roles(&file.members)?;
            draft.rewrite_all(&log)
        }))
        .await?;

        // The phase `Migrating` blocks writers while the unencrypted objects are deleted. Stored
        // plans are deleted too, because they are unsigned.
        self.remove_all_plans().await?;
        self.write_copies().await?;
        self.sweep(&list_objects(self.store()).await?).await?;
        (self.commit(|draft| {
            set_phase(draft, SealPhase::Sealed)?;
            draft.log_edit(format!("sealed to {}", plan.added.join(", ")))
        }))
        .await?;
        Ok(shares)
    }

    /// For `rewrap`, and for `recover` if the state was opened with shares.
    pub fn plan_resealing(&self, request: ResealRequest) -> Result<ResealPlan> {
        let (snapshot, file) = (self.snapshot(), self.readers_file()?);
        let seal = self.seal_to_change(&snapshot)?;
        if self.is_recovering() {
            self.require_admin_of(file, "recovering the state")?;
        } else {
            self.require_role(&snapshot, Role::Admin, "changing the readers")?;
        }
        if request.all {
            snapshot.require_idle()?;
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
        let file = self.readers_file()?;
        let (recovery, shares) = plan.write_recovery_files(file, shares)?;
        let before = self.snapshot();
        let everything = match plan.request.all {
            true => Some((
                self.whole_log(&before).await?,
                list_objects(self.store()).await?,
            )),
            false => None,
        };
        let chain = (self.commit(|draft| {
            let keyring = |snapshot: &Snapshot| snapshot.head.seal.as_ref().map(|it| it.keyring);
            if keyring(&draft.next) != keyring(&before) {
                return Err(Error::Busy("another change of its readers".into()));
            }
            let members = if self.is_recovering() {
                // No admin is left to sign a further link, so a new chain begins.
                draft.next.roles = None;
                file.members.clone()
            } else {
                self.require_role(&draft.next, Role::Admin, "changing the readers")?;
                self.without_promotions(&draft.next, &file.members)
            };
            rewrap(draft, &members, recovery.as_ref(), plan.new_data_key)?;
            let chain = draft.update_roles(&members)?;
            if let Some((log, _)) = &everything {
                draft.rewrite_all(log)?;
            }
            draft.log_edit(plan.summary(self.is_recovering()))?;
            Ok(chain)
        }))
        .await?;
        // A machine that knows the old chain accepts a new one only if the readers file pins it.
        let pin = match before.roles.as_ref().filter(|_| self.is_recovering()) {
            Some(old) => PinOutcome::add(file, &chain, Some(old.genesis())),
            None => PinOutcome::Unchanged,
        };
        self.write_copies().await?;
        if let Some((_, listed)) = everything {
            let after = self.snapshot();
            self.reencode_plans(&after, &after.codec).await?;
            self.sweep(&listed).await?;
        }
        Ok((shares, pin))
    }

    pub fn check_unsealing(&self) -> Result<()> {
        let snapshot = self.snapshot();
        snapshot.head.seal.as_ref().ok_or_else(not_sealed)?;
        if !self.is_recovering() {
            self.readers_file()?;
            self.require_role(&snapshot, Role::Admin, "unsealing the state")?;
        }
        snapshot.require_idle()
    }

    pub async fn unseal(&self) -> Result<()> {
        self.check_unsealing()?;
        // Recovery shares cannot sign a head, so with them the phase `Unsealing` is skipped.
        if !self.is_recovering() {
            self.commit(|draft| set_phase(draft, SealPhase::Unsealing))
                .await?;
        }
        let snapshot = self.snapshot();
        let clear = ObjectCodec {
            key: None,
            keyring: None,
            ..snapshot.codec.clone()
        };
        self.reencode_plans(&snapshot, &clear).await?;
        let log = self.whole_log(&snapshot).await?;
        let listed = list_objects(self.store()).await?;
        (self.commit(|draft| {
            (draft.head().seal, draft.next.roles) = (None, None);
            draft.next.codec = clear.clone();
            draft.rewrite_all(&log)?;
            draft.log_edit("unsealed".into())
        }))
        .await?;
        if let Some(known_store) = &self.0.known_store {
            known_store.forget()?;
        }
        self.write_copies().await?;
        self.sweep(&listed).await
    }

    fn is_recovering(&self) -> bool {
        matches!(self.0.key_source, KeySource::Shares(_))
    }

    /// The seal to be replaced. A recovery accepts any phase, since the keys may have been lost
    /// before sealing finished.
    fn seal_to_change<'a>(&self, snapshot: &'a Snapshot) -> Result<&'a Seal> {
        match &snapshot.head.seal {
            Some(seal) if self.is_recovering() => Ok(seal),
            _ => require_sealed(snapshot),
        }
    }

    /// Requires an admin according to the readers file, for when no stored role can decide.
    fn require_admin_of(&self, file: &ReadersFile, action: &str) -> Result<()> {
        let identity = self
            .unlock_identity(&file.members)
            .map_err(|error| match error {
                Error::NotReader(name) => Error::Refused(format!(
                    "{name} is not in {}; add the line that \"pravo id show\" prints",
                    file.path.display()
                )),
                other => other,
            })?;
        let role = role_among(&file.members, &identity.member.signing);
        self.require_at_least(role, Role::Admin, action)
    }
}

impl ResealPlan {
    fn of(seal: Option<&Seal>, file: &ReadersFile, request: ResealRequest) -> Result<ResealPlan> {
        let readers = seal.map_or(&[][..], |seal| &seal.readers);
        let old = seal.and_then(|seal| seal.recovery.as_ref());
        let (recovery, changes_recovery) = match (request.recovery, &file.recovery) {
            (RecoveryChange::New(split), _) => (Some(split), true),
            (RecoveryChange::Remove, _) => (None, old.is_some()),
            (RecoveryChange::FollowFile, Some(new)) => (Some(new.split), old != Some(new)),
            (RecoveryChange::FollowFile, None) if old.is_none() => (None, false),
            (RecoveryChange::FollowFile, None) => {
                return Err(Error::Refused(format!(
                    "the state has a recovery key, and {} is missing. Put it back, make a new key \
                     with --recovery K/N, or run \"pravo protect rewrap --remove-recovery\"",
                    file.recovery_path().display()
                )));
            }
        };
        let removed = names_not_in(readers, &file.members);
        Ok(ResealPlan {
            request,
            added: names_not_in(&file.members, readers),
            new_data_key: request.all || !removed.is_empty() || (changes_recovery && old.is_some()),
            removed,
            recovery,
            changes_recovery,
        })
    }

    /// Whether the state already matches the access files.
    pub fn is_empty(&self) -> bool {
        self.added.is_empty() && !self.new_data_key && !self.changes_recovery
    }

    fn summary(&self, is_recovery: bool) -> String {
        let mut parts = vec![String::from(if is_recovery {
            "recovered with shares"
        } else {
            "rewrapped"
        })];
        parts.extend(self.added.iter().map(|name| format!("{name} added")));
        parts.extend(self.removed.iter().map(|name| format!("{name} removed")));
        parts.extend(self.changes_recovery.then(|| "recovery key changed".into()));
        parts.extend(self.new_data_key.then(|| "new data key".into()));
        parts.join(", ")
    }

    /// Writes any new shares and `recovery.txt`. This precedes the swap, so that after a crash the
    /// state can still be updated from the files.
    fn write_recovery_files(
        &self,
        file: &ReadersFile,
        folder: &Path,
    ) -> Result<(Option<Recovery>, Vec<PathBuf>)> {
        let (recovery, shares) = match self.request.recovery {
            RecoveryChange::FollowFile => return Ok((file.recovery.clone(), Vec::new())),
            RecoveryChange::Remove => (None, Vec::new()),
            RecoveryChange::New(split) => {
                let (recovery, shares) = write_shares(split, folder)?;
                (Some(recovery), shares)
            }
        };
        file.write_recovery(recovery.as_ref())?;
        Ok((recovery, shares))
    }
}

fn set_phase(draft: &mut HeadDraft, phase: SealPhase) -> Result<()> {
    (draft.state).require_role(&draft.next, Role::Admin, "changing the seal")?;
    draft.head().seal.as_mut().ok_or_else(not_sealed)?.phase = phase;
    draft.next.require_idle()
}

/// Encrypts the keyring to `readers` and `recovery`, after adding a new data key if one is needed.
fn rewrap(
    draft: &mut HeadDraft,
    readers: &[Member],
    recovery: Option<&Recovery>,
    new_data_key: bool,
) -> Result<()> {
    let codec = &draft.next.codec;
    let mut keyring: Keyring = codec.keyring.as_deref().cloned().unwrap_or_default();
    let kept = codec.key.clone().filter(|_| !new_data_key);
    let key = kept.unwrap_or_else(|| keyring.generate());
    draft.put_seal(keyring, key, readers, recovery)
}
