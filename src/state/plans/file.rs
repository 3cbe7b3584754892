//! Encrypts and signs the body of a plan file, and opens it again.

use serde::{Deserialize, Serialize};

use crate::state::authority::no_key_error;
use crate::state::keys::{SignaturePurpose, Signed, decrypt, encrypt};
use crate::state::record::base64_text;
use crate::state::snapshot::OTHER_LINEAGE;
use crate::state::{Digest, Error, Lineage, ReaderKey, Result, State};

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

impl State {
    /// Encrypts and signs a plan's body. `None` if the state is not sealed.
    pub fn seal_plan(&self, body: &[u8]) -> Result<Option<SealedPlan>> {
        let snapshot = self.snapshot();
        let Some(key) = snapshot.codec.key.clone() else {
            return Ok(None);
        };
        let lineage = snapshot.head.lineage.clone();
        let ciphertext = encrypt([&key], body)?;
        let digest = Digest::of(&ciphertext);
        Ok(Some(SealedPlan {
            author: Signed::new(
                &digest,
                SignaturePurpose::PlanFile,
                &lineage,
                self.signing_identity(&snapshot)?,
            )?,
            lineage,
            key,
            ciphertext,
        }))
    }

    pub fn open_plan(&self, sealed: &SealedPlan) -> Result<Vec<u8>> {
        const WHAT: &str = "the plan file";
        let snapshot = self.snapshot();
        let stale = |reason: &str| Error::Stale(vec![reason.into()]);
        if snapshot.lineage() != Some(&sealed.lineage) {
            return Err(stale(OTHER_LINEAGE));
        }
        if !snapshot.is_sealed() {
            return Err(stale("the plan is sealed, and the state no longer is"));
        }
        let author =
            (sealed.author).require_signer(SignaturePurpose::PlanFile, &sealed.lineage, WHAT)?;
        self.require_member(&snapshot, &author, WHAT)?;
        let altered = || Error::Untrusted(format!("{WHAT} was altered"));
        if sealed.author.read::<Digest>(WHAT)? != Digest::of(&sealed.ciphertext) {
            return Err(altered());
        }
        let keyring = snapshot.codec.keyring.as_ref().ok_or_else(no_key_error)?;
        let secret = (keyring.secret(&sealed.key)).ok_or_else(|| {
            stale("the plan is sealed to a data key that the state no longer has")
        })?;
        decrypt(secret, &sealed.ciphertext).ok_or_else(altered)
    }
}
