//! Verifies a whole state, and says how it is protected.

use serde::Serialize;

use crate::model::Address;
use crate::state::keys::SignaturePurpose;
use crate::state::{
    LogEntry, Result, Role, SealPhase, ShareSplit, SignatureStatus, Snapshot, State,
};

#[derive(Serialize)]
pub struct ProtectionStatus {
    /// `none`, `off`, `migrating`, `unsealing` or `sealed`.
    pub state: &'static str,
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

impl State {
    /// Reads every object, and checks every signature.
    pub async fn protection(&self) -> Result<ProtectionStatus> {
        (self.retry_on_new_head(async |snapshot| self.check_objects(snapshot).await)).await?;
        let log = self.log().await?;
        log.iter().try_for_each(LogEntry::require_intact)?;
        let count = |status| (log.iter().filter(|it| it.signature.status == status)).count();

        let snapshot = self.snapshot();
        let seal = snapshot.head.seal.as_ref();
        let readers: Vec<_> = (seal.iter().flat_map(|seal| &seal.readers))
            .map(|member| Reader {
                name: member.name.clone(),
                fingerprint: member.signing.fingerprint(),
                role: (self.0.trust.member(&snapshot, &member.signing))
                    .map_or(Role::Reader, |listed| listed.role),
            })
            .collect();
        let you = (readers.iter()).find(|reader| Some(reader.name.as_str()) == self.signer());
        Ok(ProtectionStatus {
            state: match seal.map(|seal| seal.phase) {
                None if snapshot.stored.is_none() => "none",
                None => "off",
                Some(SealPhase::Migrating) => "migrating",
                Some(SealPhase::Unsealing) => "unsealing",
                Some(SealPhase::Sealed) => "sealed",
            },
            store: self.location().to_string(),
            you: you.cloned(),
            readers,
            recovery: seal.and_then(|seal| Some(seal.recovery.as_ref()?.split)),
            roles: snapshot.roles.as_ref().map(|chain| chain.version()),
            records: snapshot.len(),
            signatures: Signatures {
                head: self.head_signer(&snapshot),
                verified: count(SignatureStatus::Verified),
                key_not_in_file: count(SignatureStatus::KeyNotInFile),
                unsigned: count(SignatureStatus::Unsigned),
            },
            unsettled: snapshot.unsettled().cloned().collect(),
            warnings: [self.warnings(), self.departed_policy_signers(&snapshot)].concat(),
        })
    }

    fn head_signer(&self, snapshot: &Snapshot) -> Option<String> {
        let signed = &snapshot.stored.as_ref()?.signed;
        let key = signed.require_signer(SignaturePurpose::Head, &snapshot.head.lineage, "the head");
        Some(self.0.trust.member(snapshot, &key.ok()?)?.name)
    }

    /// A warning for each policy in force whose signer has left the readers file.
    fn departed_policy_signers(&self, snapshot: &Snapshot) -> Vec<String> {
        let has_left = |key| self.0.trust.member(snapshot, key).is_none();
        (snapshot.policies.signed())
            .filter(|it| !it.version.is_removal() && it.key.as_ref().is_some_and(has_left))
            .map(|signed| &signed.version)
            .map(|it| {
                let (name, seq, signer) = (&it.name, it.seq, &it.signer);
                format!("{name}@{seq} was signed by {signer}, who is no longer in the readers file")
            })
            .collect()
    }
}
