//! Encrypts and signs the body of a plan file, and opens it again.

use serde::{Deserialize, Serialize};

use super::PlanStore;
use crate::state::error::Refusal;
use crate::state::format::ObjectFault;
use crate::state::keys::{Document, SignaturePurpose, Signed, decrypt, encrypt};
use crate::state::record::base64_text;
use crate::state::{Digest, Error, Lineage, ReaderKey, Result, StaleReason, TrustFault};

#[derive(Clone, Serialize, Deserialize)]
pub struct SealedPlan {
    lineage: Lineage,
    key: ReaderKey,
    /// An age file.
    #[serde(with = "base64_text")]
    ciphertext: Vec<u8>,
    /// A signature over the ciphertext's digest. The data key is public, so encryption alone does
    /// not prove who made the plan.
    author: Signed,
}

impl PlanStore {
    /// Encrypts and signs a plan's body. `None` if the state is not sealed.
    pub fn seal_file(&self, body: &[u8]) -> Result<Option<SealedPlan>> {
        let snapshot = self.heads.snapshot();
        let Some(key) = snapshot.codec().key.clone() else {
            return Ok(None);
        };
        let lineage = snapshot.head().lineage.clone();
        let ciphertext = encrypt([&key], body)?;
        let digest = Digest::of(&ciphertext);
        Ok(Some(SealedPlan {
            author: self
                .access
                .sign(&snapshot, &digest, SignaturePurpose::PlanFile)?,
            lineage,
            key,
            ciphertext,
        }))
    }

    pub fn open_file(&self, sealed: &SealedPlan) -> Result<Vec<u8>> {
        const WHAT: Document = Document::PlanFile;
        let snapshot = self.heads.snapshot();
        let stale = |reason| Error::Stale(vec![reason]);
        if snapshot.lineage() != Some(&sealed.lineage) {
            return Err(stale(StaleReason::OtherLineage));
        }
        if !snapshot.is_sealed() {
            return Err(stale(StaleReason::Unsealed));
        }
        let author =
            (sealed.author).require_signer(SignaturePurpose::PlanFile, &sealed.lineage, &WHAT)?;
        self.require_member(&snapshot, &author, WHAT)?;
        let altered = || Error::from(TrustFault::Damaged(WHAT, ObjectFault::Altered));
        if sealed.author.read::<Digest>(&WHAT)? != Digest::of(&sealed.ciphertext) {
            return Err(altered());
        }
        let keyring = snapshot.codec().keyring.as_ref().ok_or(Refusal::NoKey)?;
        let secret =
            (keyring.secret(&sealed.key)).ok_or_else(|| stale(StaleReason::DataKeyDropped))?;
        decrypt(secret, &sealed.ciphertext).ok_or_else(altered)
    }
}
