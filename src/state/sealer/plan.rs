//! Works out what must change for the seal to match the access files (the readers file and
//! `recovery.txt`), before anything is written.

use std::path::{Path, PathBuf};

use crate::state::error::Refusal;
use crate::state::format::Seal;
use crate::state::keys::{names_not_in, write_shares};
use crate::state::{ReadersFile, Recovery, Result, ShareSplit};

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

/// What must change for the seal to match the access files.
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

impl ResealPlan {
    pub(super) fn of(
        seal: Option<&Seal>,
        file: &ReadersFile,
        request: ResealRequest,
    ) -> Result<ResealPlan> {
        let readers = seal.map_or(&[][..], |seal| &seal.readers);
        let old = seal.and_then(|seal| seal.recovery.as_ref());
        let (recovery, changes_recovery) = match (request.recovery, &file.recovery) {
            (RecoveryChange::New(split), _) => (Some(split), true),
            (RecoveryChange::Remove, _) => (None, old.is_some()),
            (RecoveryChange::FollowFile, Some(new)) => (Some(new.split), old != Some(new)),
            (RecoveryChange::FollowFile, None) if old.is_none() => (None, false),
            (RecoveryChange::FollowFile, None) => {
                let file = file.recovery_path();
                return Err(Refusal::RecoveryFileMissing { file }.into());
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

    pub(super) fn rewrites_all(&self) -> bool {
        self.request.all
    }

    pub(super) fn summary(&self, is_recovery: bool) -> String {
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
    pub(super) fn write_recovery_files(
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
