//! Verifies a whole state, and says how it is protected.

use std::sync::Arc;

use serde::Serialize;

use super::access::Access;
use super::heads::HeadStore;
use super::keys::{Document, SignaturePurpose};
use super::log::Log;
use super::storage::Storage;
use super::{LogEntry, Result, Role, SealPhase, ShareSplit, SignatureStatus, Snapshot, reachable};
use crate::model::Address;

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Protection {
    /// There is no state yet.
    #[serde(rename = "none")]
    NoState,
    Off,
    Migrating,
    Unsealing,
    Sealed,
}

#[derive(Serialize)]
pub struct ProtectionStatus {
    pub state: Protection,
    pub store: String,
    pub readers: Vec<Reader>,
    pub recovery: Option<ShareSplit>,
    /// `None` unless the state was opened with a key.
    pub you: Option<Reader>,
    /// The version of the stored roles.
    pub roles: Option<usize>,
    pub records: usize,
    pub signatures: Signatures,
    pub unsettled: Vec<Address>,
    pub warnings: Vec<String>,
}

#[derive(Clone, Serialize)]
pub struct Reader {
    pub name: String,
    pub fingerprint: String,
    pub role: Role,
}

#[derive(Serialize)]
pub struct Signatures {
    /// The signer of the head.
    pub head: Option<String>,
    /// The number of transactions with this `SignatureStatus`. So are the next two fields.
    pub verified: usize,
    pub key_not_in_file: usize,
    pub unsigned: usize,
}

/// Invariant: it reports only on a state whose every object and signature it has checked, and it
/// writes nothing.
pub struct Auditor {
    storage: Arc<Storage>,
    access: Arc<Access>,
    heads: Arc<HeadStore>,
    log: Arc<Log>,
}

impl Auditor {
    pub(super) fn new(
        storage: &Arc<Storage>,
        access: &Arc<Access>,
        heads: &Arc<HeadStore>,
        log: &Arc<Log>,
    ) -> Auditor {
        Auditor {
            storage: storage.clone(),
            access: access.clone(),
            heads: heads.clone(),
            log: log.clone(),
        }
    }

    /// Reads every object, and checks every signature.
    pub async fn status(&self) -> Result<ProtectionStatus> {
        let (store, trust) = (&**self.storage.store(), self.access.trust());
        let check = async |snapshot: &Snapshot| reachable::check(store, snapshot).await;
        self.heads.retry_on_new_head(check).await?;
        let log = self.log.entries().await?;
        log.iter().try_for_each(LogEntry::require_intact)?;
        let count = |status| (log.iter().filter(|it| it.signature.status == status)).count();

        let snapshot = self.heads.snapshot();
        let seal = snapshot.seal();
        let readers: Vec<_> = (seal.iter().flat_map(|seal| &seal.readers))
            .map(|member| Reader {
                name: member.name.clone(),
                fingerprint: member.signing.fingerprint(),
                role: (trust.member(&snapshot, &member.signing))
                    .map_or(Role::Reader, |listed| listed.role),
            })
            .collect();
        let you =
            (readers.iter()).find(|reader| Some(reader.name.as_str()) == self.access.signer());
        Ok(ProtectionStatus {
            state: match seal.map(|seal| seal.phase) {
                None if !snapshot.exists() => Protection::NoState,
                None => Protection::Off,
                Some(SealPhase::Migrating) => Protection::Migrating,
                Some(SealPhase::Unsealing) => Protection::Unsealing,
                Some(SealPhase::Sealed) => Protection::Sealed,
            },
            store: self.storage.location().to_string(),
            you: you.cloned(),
            readers,
            recovery: seal.and_then(|seal| Some(seal.recovery.as_ref()?.split)),
            roles: snapshot.roles().map(|chain| chain.version()),
            records: snapshot.len(),
            signatures: Signatures {
                head: self.head_signer(&snapshot),
                verified: count(SignatureStatus::Verified),
                key_not_in_file: count(SignatureStatus::KeyNotInFile),
                unsigned: count(SignatureStatus::Unsigned),
            },
            unsettled: snapshot.unsettled().cloned().collect(),
            warnings: [
                self.heads.warnings(),
                self.departed_policy_signers(&snapshot),
            ]
            .concat(),
        })
    }

    fn head_signer(&self, snapshot: &Snapshot) -> Option<String> {
        let signed = snapshot.signed_head()?;
        let key = signed.require_signer(
            SignaturePurpose::Head,
            &snapshot.head().lineage,
            &Document::Head,
        );
        Some(self.access.trust().member(snapshot, &key.ok()?)?.name)
    }

    /// A warning for each policy in force whose signer has left the readers file.
    fn departed_policy_signers(&self, snapshot: &Snapshot) -> Vec<String> {
        let has_left = |key| self.access.trust().member(snapshot, key).is_none();
        (snapshot.policy_layers().signed())
            .filter(|it| !it.version.is_removal() && it.key.as_ref().is_some_and(has_left))
            .map(|signed| &signed.version)
            .map(|it| {
                let (name, seq, signer) = (&it.name, it.seq, &it.signer);
                format!("{name}@{seq} was signed by {signer}, who is no longer in the readers file")
            })
            .collect()
    }
}
