//! Who a run acts as, and what that allows.

use std::sync::Arc;

use super::format::Seal;
use super::keys::Identity;
use super::{Error, Member, Phase, ReadersFile, Result, Role, Snapshot, State};

impl State {
    /// What a command that only reads should mention.
    pub fn warnings(&self) -> Vec<String> {
        let snapshot = self.snapshot();
        let first = self.0.warning.get().cloned();
        let mut warnings = Vec::from_iter(first.or_else(|| self.disagreement(&snapshot)));
        warnings.extend(self.unsigned_roles(&snapshot));
        warnings
    }

    fn unsigned_roles(&self, snapshot: &Snapshot) -> Option<String> {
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

    /// Unlocks the identity to use, which must be one of `readers`.
    pub(super) fn sign_in(&self, readers: &[Member]) -> Result<Arc<Identity>> {
        let identity = self.0.opener.keychain.unlock(readers)?;
        let listed = (readers.iter()).find(|member| member.signing == identity.member.signing);
        let name = listed.unwrap_or(&identity.member).name.clone();
        Ok(self.0.me.get_or_init(|| (identity, name)).0.clone())
    }

    /// Who signs what is written to this snapshot: nobody, unless it is sealed.
    pub(super) fn pen(&self, snapshot: &Snapshot) -> Result<Option<&Identity>> {
        match (&snapshot.head.seal, self.0.me.get()) {
            (None, _) => Ok(None),
            (Some(_), Some((identity, _))) => Ok(Some(identity)),
            (Some(_), None) => Err(without_key()),
        }
    }

    /// Everyone is an admin of an unsealed state.
    pub(super) fn role(&self, snapshot: &Snapshot) -> Result<Role> {
        let Some(identity) = self.pen(snapshot)? else {
            return Ok(Role::Admin);
        };
        let member = self.0.trust.member(snapshot, &identity.member.signing);
        let stranger = || Error::NotReader(identity.member.name.clone());
        member.map(|member| member.role).ok_or_else(stranger)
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

    /// What every write asks for: access files that agree with the state, and a role.
    pub(super) fn require(&self, snapshot: &Snapshot, needs: Role, action: &str) -> Result<()> {
        match self.disagreement(snapshot) {
            Some(fault) => Err(Error::Refused(fault)),
            None => self.require_role(snapshot, needs, action),
        }
    }

    pub fn readers_file(&self) -> Result<&ReadersFile> {
        (self.0.trust.file.as_ref()).ok_or_else(|| Error::Refused(self.missing_file()))
    }

    fn missing_file(&self) -> String {
        format!(
            "there is no readers file {}; it lists who may read and sign a sealed state, one line \
             from \"pravo id show\" for each",
            self.0.opener.access.expected().display()
        )
    }

    pub(super) fn disagreement(&self, snapshot: &Snapshot) -> Option<String> {
        match (&snapshot.head.seal, &self.0.trust.file) {
            (None, None) => None,
            (None, Some(file)) => Some(format!(
                "{} lists readers, but the state is not sealed; seal it with \"pravo protect init \
                 --encrypt\", or remove the file",
                file.path.display()
            )),
            (Some(_), None) => Some(self.missing_file()),
            (Some(seal), Some(file)) => match seal.phase {
                Phase::Sealed => difference(seal, file),
                phase => Some(phase.unfinished()),
            },
        }
    }
}

pub(super) fn without_key() -> Error {
    Error::Refused("the state is sealed, and this command opened it without a key".into())
}

/// The names of those in `these` who are not in `those`.
pub(super) fn names_beyond(these: &[Member], those: &[Member]) -> Vec<String> {
    let beyond = (these.iter()).filter(|this| !those.iter().any(|that| that.is(this)));
    beyond.map(|member| member.name.clone()).collect()
}

fn difference(seal: &Seal, file: &ReadersFile) -> Option<String> {
    let added = names_beyond(&file.members, &seal.readers).into_iter();
    let removed = names_beyond(&seal.readers, &file.members).into_iter();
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
