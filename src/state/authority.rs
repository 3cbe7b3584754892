//! Decides which identity a run acts as, and checks that its role allows an action.

use std::sync::Arc;

use super::format::Seal;
use super::keys::Identity;
use super::{Error, Member, ReadersFile, Result, Role, SealPhase, Snapshot, State};

impl State {
    /// Warnings about the access files and the detection of rollbacks, for a read-only command to
    /// show.
    pub fn warnings(&self) -> Vec<String> {
        let snapshot = self.snapshot();
        let first = self.0.warning.get().cloned();
        let mut warnings = Vec::from_iter(first.or_else(|| self.access_mismatch(&snapshot)));
        warnings.extend(self.unsigned_roles_warning(&snapshot));
        warnings
    }

    /// A warning if the readers file gives anyone a role other than the one signed in the state.
    fn unsigned_roles_warning(&self, snapshot: &Snapshot) -> Option<String> {
        let (seal, file) = (snapshot.head.seal.as_ref()?, self.0.trust.file.as_ref()?);
        let differing = (file.members.iter())
            .filter(|member| seal.lists(&member.signing))
            .filter(|member| member.role != snapshot.signed_role(&member.signing));
        let names: Vec<_> = differing.map(|member| member.name.as_str()).collect();
        (!names.is_empty()).then(|| {
            format!(
                "the roles in {} are not the stored ones ({}); an admin stores them with \"pravo \
                 protect roles\"",
                file.path.display(),
                names.join(", ")
            )
        })
    }

    /// Unlocks the user's identity, which must be one of `readers`, and makes it this run's signer.
    pub(super) fn unlock_identity(&self, readers: &[Member]) -> Result<Arc<Identity>> {
        let identity = self.0.opener.keychain.unlock(readers)?;
        let listed = (readers.iter()).find(|member| member.signing == identity.member.signing);
        let name = listed.unwrap_or(&identity.member).name.clone();
        Ok(self.0.identity.get_or_init(|| (identity, name)).0.clone())
    }

    /// The identity that signs writes to this snapshot. `None` if the state is not sealed.
    pub(super) fn signing_identity(&self, snapshot: &Snapshot) -> Result<Option<&Identity>> {
        match (&snapshot.head.seal, self.0.identity.get()) {
            (None, _) => Ok(None),
            (Some(_), Some((identity, _))) => Ok(Some(identity)),
            (Some(_), None) => Err(no_key_error()),
        }
    }

    /// This run's role. Everyone is an admin of an unsealed state.
    pub(super) fn role(&self, snapshot: &Snapshot) -> Result<Role> {
        let Some(identity) = self.signing_identity(snapshot)? else {
            return Ok(Role::Admin);
        };
        let member = self.0.trust.member(snapshot, &identity.member.signing);
        let not_reader = || Error::NotReader(identity.member.name.clone());
        member.map(|member| member.role).ok_or_else(not_reader)
    }

    pub(super) fn require_role(
        &self,
        snapshot: &Snapshot,
        needs: Role,
        action: &str,
    ) -> Result<()> {
        self.require_at_least(self.role(snapshot)?, needs, action)
    }

    pub(super) fn require_at_least(&self, has: Role, needs: Role, action: &str) -> Result<()> {
        if has >= needs {
            return Ok(());
        }
        Err(Error::RoleTooLow {
            name: self.signer().unwrap_or_default().into(),
            has,
            needs,
            action: action.into(),
        })
    }

    /// The check before every write: the access files must agree with the state, and this run must
    /// have at least the role `needs`.
    pub(super) fn require_access(
        &self,
        snapshot: &Snapshot,
        needs: Role,
        action: &str,
    ) -> Result<()> {
        match self.access_mismatch(snapshot) {
            Some(fault) => Err(Error::Refused(fault)),
            None => self.require_role(snapshot, needs, action),
        }
    }

    pub fn readers_file(&self) -> Result<&ReadersFile> {
        (self.0.trust.file.as_ref()).ok_or_else(|| Error::Refused(self.missing_file_message()))
    }

    fn missing_file_message(&self) -> String {
        format!(
            "there is no readers file {}; it lists who may read and sign a sealed state, one line \
             from \"pravo id show\" for each (\"pravo protect init --encrypt --me\" lists only you)",
            self.0.opener.access.expected().display()
        )
    }

    /// Why writes are refused, if the access files do not match the state's seal, or if sealing or
    /// unsealing has not finished.
    pub(super) fn access_mismatch(&self, snapshot: &Snapshot) -> Option<String> {
        match (&snapshot.head.seal, &self.0.trust.file) {
            (None, None) => None,
            (None, Some(file)) => Some(format!(
                "{} lists readers, but the state is not sealed; seal it with \"pravo protect init \
                 --encrypt\", or remove the file",
                file.path.display()
            )),
            (Some(_), None) => Some(self.missing_file_message()),
            (Some(seal), Some(file)) => match seal.phase {
                SealPhase::Sealed => difference(seal, file),
                phase => Some(phase.unfinished_message()),
            },
        }
    }
}

pub(super) fn no_key_error() -> Error {
    Error::Refused("the state is sealed, and this command opened it without a key".into())
}

/// The names of those in `these` who are not in `those`.
pub(super) fn names_not_in(these: &[Member], those: &[Member]) -> Vec<String> {
    let beyond =
        (these.iter()).filter(|this| !those.iter().any(|that| that.is_same_identity(this)));
    beyond.map(|member| member.name.clone()).collect()
}

/// Describes how the seal's readers or recovery key differ from those in the access files.
fn difference(seal: &Seal, file: &ReadersFile) -> Option<String> {
    let added = names_not_in(&file.members, &seal.readers).into_iter();
    let removed = names_not_in(&seal.readers, &file.members).into_iter();
    let changes: Vec<_> = (added.map(|name| format!("{name} added")))
        .chain(removed.map(|name| format!("{name} removed")))
        .collect();
    let fault = if !changes.is_empty() {
        let (path, changes) = (file.path.display(), changes.join(", "));
        format!("{path} differs from the state's readers ({changes})")
    } else if file.recovery != seal.recovery {
        let path = file.recovery_path();
        format!("{} disagrees with the state's recovery key", path.display())
    } else {
        return None;
    };
    Some(format!(
        "{fault}; update your copy of it, or have an admin run \"pravo protect rewrap\""
    ))
}
