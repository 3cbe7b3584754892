//! Putting the seal on, fitting it to the access files, and taking it off.
//!
//! Each goes in two moves, so that the user can be shown what would happen: a `Resealing` is
//! worked out first, and carried out afterwards.

use std::path::{Path, PathBuf};

use super::{Pin, not_sealed, sealed};
use crate::state::authority::names_beyond;
use crate::state::commit::Draft;
use crate::state::format::{Seal, Vault, list_objects};
use crate::state::keys::{Keyring, role_among, write_shares};
use crate::state::open::Key;
use crate::state::{Error, Member, Phase, ReadersFile, Recovery, Result, Role};
use crate::state::{Snapshot, Split, State};

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum RecoveryChange {
    /// Use the key in `recovery.txt`, which other roots may share.
    #[default]
    FollowFile,
    New(Split),
    Remove,
}

#[derive(Clone, Copy, Default)]
pub struct Reseal {
    /// Encrypt everything again now.
    pub all: bool,
    pub recovery: RecoveryChange,
}

/// What sealing to the access files would change.
pub struct Resealing {
    request: Reseal,
    pub added: Vec<String>,
    pub removed: Vec<String>,
    /// How the recovery key will be split, if there will be one.
    pub recovery: Option<Split>,
    pub changes_recovery: bool,
    /// Whether what is written from now on goes to a new data key.
    pub new_data_key: bool,
}

impl State {
    /// An interrupted sealing is planned and done again from the start.
    pub fn plan_sealing(&self, recovery: RecoveryChange) -> Result<Resealing> {
        let (snapshot, file) = (self.snapshot(), self.readers_file()?);
        match snapshot.head.seal.as_ref().map(|seal| seal.phase) {
            Some(Phase::Sealed) => return Err(Error::Impossible("the state is sealed already; \"pravo protect rewrap\" follows a change of its readers".into())),
            Some(Phase::Unsealing) => return Err(Error::Refused(Phase::Unsealing.unfinished())),
            Some(Phase::Migrating) | None => {}
        }
        self.require_admin_of(file, "sealing the state")?;
        self.require_role(&snapshot, Role::Admin, "sealing the state")?;
        let all = true;
        Resealing::of(None, file, Reseal { all, recovery })
    }

    /// Returns the files of any new shares, which it writes to `shares`.
    pub async fn seal(&self, plan: &Resealing, shares: &Path) -> Result<Vec<PathBuf>> {
        let file = self.readers_file()?;
        let (recovery, shares) = plan.settle_recovery(file, shares)?;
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

        // Writers are blocked now, while what was in the clear is deleted. Stored plans go too:
        // nobody signed them.
        self.remove_all_plans().await?;
        self.write_copies().await?;
        self.sweep(&list_objects(self.store()).await?).await?;
        (self.commit(|draft| {
            enter(draft, Phase::Sealed)?;
            draft.log_edit(format!("sealed to {}", plan.added.join(", ")))
        }))
        .await?;
        Ok(shares)
    }

    /// For `rewrap`, and for `recover` if the state was opened with shares.
    pub fn plan_resealing(&self, request: Reseal) -> Result<Resealing> {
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
        Resealing::of(Some(seal), file, request)
    }

    /// Returns the files of any new shares, which it writes to `shares`.
    pub async fn reseal(&self, plan: &Resealing, shares: &Path) -> Result<(Vec<PathBuf>, Pin)> {
        let file = self.readers_file()?;
        let (recovery, shares) = plan.settle_recovery(file, shares)?;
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
                // No admin is left to add a link.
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
        // Machines that know the old chain take another only on the word of the file.
        let pin = match before.roles.as_ref().filter(|_| self.is_recovering()) {
            Some(old) => Pin::add(file, &chain, Some(old.genesis())),
            None => Pin::Unchanged,
        };
        self.write_copies().await?;
        if let Some((_, listed)) = everything {
            let after = self.snapshot();
            self.reencode_plans(&after, &after.vault).await?;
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
        // Shares cannot sign, so with them the state stays as it is until the last swap.
        if !self.is_recovering() {
            self.commit(|draft| enter(draft, Phase::Unsealing)).await?;
        }
        let snapshot = self.snapshot();
        let clear = Vault {
            key: None,
            keyring: None,
            ..snapshot.vault.clone()
        };
        self.reencode_plans(&snapshot, &clear).await?;
        let log = self.whole_log(&snapshot).await?;
        let listed = list_objects(self.store()).await?;
        (self.commit(|draft| {
            (draft.head().seal, draft.next.roles) = (None, None);
            draft.next.vault = clear.clone();
            draft.rewrite_all(&log)?;
            draft.log_edit("unsealed".into())
        }))
        .await?;
        if let Some(memory) = &self.0.memory {
            memory.forget()?;
        }
        self.write_copies().await?;
        self.sweep(&listed).await
    }

    fn is_recovering(&self) -> bool {
        matches!(self.0.key, Key::Shares(_))
    }

    /// Shares may take over a state whose sealing the lost keys never finished.
    fn seal_to_change<'a>(&self, snapshot: &'a Snapshot) -> Result<&'a Seal> {
        match &snapshot.head.seal {
            Some(seal) if self.is_recovering() => Ok(seal),
            _ => sealed(snapshot),
        }
    }

    /// Where no stored role can decide yet, the file does.
    fn require_admin_of(&self, file: &ReadersFile, action: &str) -> Result<()> {
        let identity = self.sign_in(&file.members).map_err(|error| match error {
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

impl Resealing {
    fn of(seal: Option<&Seal>, file: &ReadersFile, request: Reseal) -> Result<Resealing> {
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
        let removed = names_beyond(readers, &file.members);
        Ok(Resealing {
            request,
            added: names_beyond(&file.members, readers),
            new_data_key: request.all || !removed.is_empty() || (changes_recovery && old.is_some()),
            removed,
            recovery,
            changes_recovery,
        })
    }

    /// Whether the state is in step with the access files already.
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

    /// Brings the local files up to date before the state, which can then always follow them.
    fn settle_recovery(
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

fn enter(draft: &mut Draft, phase: Phase) -> Result<()> {
    (draft.state).require_role(&draft.next, Role::Admin, "changing the seal")?;
    draft.head().seal.as_mut().ok_or_else(not_sealed)?.phase = phase;
    draft.next.require_idle()
}

fn rewrap(
    draft: &mut Draft,
    readers: &[Member],
    recovery: Option<&Recovery>,
    new_data_key: bool,
) -> Result<()> {
    let vault = &draft.next.vault;
    let mut keyring: Keyring = vault.keyring.as_deref().cloned().unwrap_or_default();
    let kept = vault.key.clone().filter(|_| !new_data_key);
    let key = kept.unwrap_or_else(|| keyring.generate());
    draft.put_seal(keyring, key, readers, recovery)
}
