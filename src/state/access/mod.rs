//! Decides which identity a run acts as, and checks that its role allows an operation.

mod operation;
mod trust;

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use serde::Serialize;

use super::error::{AccessMismatch, Refusal};
use super::format::Seal;
use super::keys::{Identity, ReaderSecret, SignaturePurpose, Signed, combine_shares, names_not_in};
use super::{AccessSearch, Keychain, Member, Opener, ReadersFile};
use super::{Result, Role, SealPhase, Snapshot};
pub use operation::Operation;
pub use trust::{Trust, TrustExemption, check_descent};

/// What decrypts the keyring of data keys.
pub enum KeySource {
    None,
    Identity,
    /// The files of recovery shares.
    Shares(Vec<PathBuf>),
}

/// This run's keys, and what its role allows.
///
/// Invariant: a run acts as one identity from the first unlock on, and nothing is left unsigned in
/// a sealed state for want of a key.
pub struct Access {
    trust: Arc<Trust>,
    search: AccessSearch,
    keychain: Arc<Keychain>,
    key_source: KeySource,
    /// The identity that this run has unlocked, with its name in the readers file.
    identity: OnceLock<(Arc<Identity>, String)>,
}

impl Access {
    pub(super) fn new(trust: Trust, key_source: KeySource, opener: &Opener) -> Access {
        Access {
            trust: Arc::new(trust),
            search: opener.access.clone(),
            keychain: opener.keychain.clone(),
            key_source,
            identity: OnceLock::new(),
        }
    }

    pub(super) fn trust(&self) -> &Arc<Trust> {
        &self.trust
    }

    pub fn readers_file(&self) -> Result<&ReadersFile> {
        (self.trust.file()).ok_or_else(|| self.no_file().into())
    }

    /// The name of the identity in use. An unsealed state uses none.
    pub fn signer(&self) -> Option<&str> {
        self.identity.get().map(|(_, name)| name.as_str())
    }

    /// Whether recovery shares stand in for an identity.
    pub(super) fn is_recovering(&self) -> bool {
        matches!(self.key_source, KeySource::Shares(_))
    }

    /// Unlocks the user's identity, which must be one of `readers`, and makes it this run's signer.
    pub(super) fn unlock(&self, readers: &[Member]) -> Result<&Identity> {
        let identity = self.keychain.unlock(readers)?;
        let listed = (readers.iter()).find(|member| member.signing == identity.member.signing);
        let name = listed.unwrap_or(&identity.member).name.clone();
        Ok(&self.identity.get_or_init(|| (identity, name)).0)
    }

    /// The key that opens the keyring of `seal`. `None` if this run reads only the structure.
    pub(super) fn reader_secret(&self, seal: &Seal) -> Result<Option<ReaderSecret>> {
        match (&self.key_source, &seal.recovery) {
            (KeySource::None, _) => Ok(None),
            (KeySource::Identity, _) => Ok(Some(self.unlock(&seal.readers)?.reader.clone())),
            (KeySource::Shares(files), Some(recovery)) => combine_shares(files, recovery).map(Some),
            (KeySource::Shares(_), None) => Err(Refusal::NoRecoveryKey.into()),
        }
    }

    /// The identity that signs writes to this snapshot. `None` if the state is not sealed.
    pub(super) fn signing_identity(&self, snapshot: &Snapshot) -> Result<Option<&Identity>> {
        match (snapshot.seal(), self.identity.get()) {
            (None, _) => Ok(None),
            (Some(_), Some((identity, _))) => Ok(Some(identity)),
            (Some(_), None) => Err(Refusal::NoKey.into()),
        }
    }

    /// Signs a statement about this state. The text has no signature if the state is not sealed.
    pub(super) fn sign(
        &self,
        snapshot: &Snapshot,
        statement: &impl Serialize,
        purpose: SignaturePurpose,
    ) -> Result<Signed> {
        let identity = self.signing_identity(snapshot)?;
        Signed::new(statement, purpose, &snapshot.head().lineage, identity)
    }

    /// This run's role. Everyone is an admin of an unsealed state.
    pub(super) fn role(&self, snapshot: &Snapshot) -> Result<Role> {
        let Some(Identity { member, .. }) = self.signing_identity(snapshot)? else {
            return Ok(Role::Admin);
        };
        match self.trust.member(snapshot, &member.signing) {
            Some(listed) => Ok(listed.role),
            None => {
                let name = member.name.clone();
                Err(Refusal::NotReader { name }.into())
            }
        }
    }

    /// The check before every ordinary write: the access files must agree with the state, and this
    /// run's role must allow the operation.
    pub(super) fn authorize(&self, snapshot: &Snapshot, operation: Operation) -> Result<()> {
        match self.mismatch(snapshot) {
            Some(mismatch) => Err(mismatch.into()),
            None => self.require_role(snapshot, operation),
        }
    }

    /// Checks only the role, for an operation that may go ahead while the access files disagree.
    pub(super) fn require_role(&self, snapshot: &Snapshot, operation: Operation) -> Result<()> {
        self.require_role_of(self.role(snapshot)?, operation)
    }

    /// Like `require_role`, for a caller that knows from elsewhere which role this run `has`.
    pub(super) fn require_role_of(&self, has: Role, operation: Operation) -> Result<()> {
        if has >= operation.min_role() {
            return Ok(());
        }
        let refusal = Refusal::RoleTooLow {
            name: self.signer().unwrap_or_default().into(),
            has,
            operation,
        };
        Err(refusal.into())
    }

    /// Why writes are refused, if the access files do not match the state's seal, or if sealing or
    /// unsealing has not finished.
    pub(super) fn mismatch(&self, snapshot: &Snapshot) -> Option<AccessMismatch> {
        match (snapshot.seal(), self.trust.file()) {
            (None, None) => None,
            (None, Some(file)) => Some(AccessMismatch::NotSealed {
                file: file.path.clone(),
            }),
            (Some(_), None) => Some(self.no_file()),
            (Some(seal), Some(file)) => match seal.phase {
                SealPhase::Sealed => difference(seal, file),
                phase => Some(AccessMismatch::Unfinished(phase)),
            },
        }
    }

    fn no_file(&self) -> AccessMismatch {
        let expected = self.search.expected();
        AccessMismatch::NoFile { expected }
    }
}

/// How the seal's readers or recovery key differ from those in the access files.
fn difference(seal: &Seal, file: &ReadersFile) -> Option<AccessMismatch> {
    let added = names_not_in(&file.members, &seal.readers);
    let removed = names_not_in(&seal.readers, &file.members);
    if !added.is_empty() || !removed.is_empty() {
        return Some(AccessMismatch::Readers {
            file: file.path.clone(),
            added,
            removed,
        });
    }
    (file.recovery != seal.recovery).then(|| AccessMismatch::RecoveryKey {
        file: file.recovery_path(),
    })
}
