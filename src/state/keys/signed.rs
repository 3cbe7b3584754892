//! JSON text under an SSHSIG signature.
//!
//! The text is kept exactly as it was signed and parsed afterwards, so no signature depends on
//! how JSON is written.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use ssh_key::{LineEnding, SshSig};

use super::{Identity, SigningKey};
use crate::state::{Digest, Error, Lineage, Result};

/// What a signature is for. A signature is valid only for its own purpose and its own state.
#[derive(Clone, Copy)]
pub enum SignaturePurpose {
    Head,
    Start,
    Finish,
    Policy,
    Roles,
    PlanFile,
    StoredPlan,
    Approval,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Signed {
    pub text: String,
    /// Absent in an unsealed state.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub signature: Option<String>,
}

/// The result of checking a signature.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SignatureCheck {
    /// The signature is valid, and was made with this key.
    Key(SigningKey),
    Unsigned,
    Invalid,
}

impl SignaturePurpose {
    fn name(self) -> &'static str {
        match self {
            SignaturePurpose::Head => "head",
            SignaturePurpose::Start => "start",
            SignaturePurpose::Finish => "finish",
            SignaturePurpose::Policy => "policy",
            SignaturePurpose::Roles => "roles",
            SignaturePurpose::PlanFile => "plan-file",
            SignaturePurpose::StoredPlan => "stored-plan",
            SignaturePurpose::Approval => "approval",
        }
    }

    fn namespace(self, lineage: &Lineage) -> String {
        format!("pravo.{}.{lineage}", self.name())
    }
}

impl Signed {
    pub fn new(
        statement: &impl Serialize,
        domain: SignaturePurpose,
        lineage: &Lineage,
        signer: Option<&Identity>,
    ) -> Result<Signed> {
        let text = serde_json::to_string(statement)?;
        let sign = |identity: &Identity| -> Result<String> {
            let signature = identity.sign(&domain.namespace(lineage), text.as_bytes())?;
            Ok(signature.to_pem(LineEnding::LF)?)
        };
        let signature = signer.map(sign).transpose()?;
        Ok(Signed { text, signature })
    }

    pub fn digest(&self) -> Digest {
        Digest::of(self.text.as_bytes())
    }

    /// Says whose signature it is, not whether that key may sign.
    pub fn signer(&self, domain: SignaturePurpose, lineage: &Lineage) -> SignatureCheck {
        let Some(armored) = &self.signature else {
            return SignatureCheck::Unsigned;
        };
        let Ok(signature) = SshSig::from_pem(armored) else {
            return SignatureCheck::Invalid;
        };
        let key = SigningKey::new(signature.public_key().clone());
        let namespace = domain.namespace(lineage);
        match (key.ssh()).verify(&namespace, self.text.as_bytes(), &signature) {
            Ok(()) => SignatureCheck::Key(key),
            Err(_) => SignatureCheck::Invalid,
        }
    }

    /// The key behind a signature that must be there. `what` names the text in an error.
    pub fn require_signer(
        &self,
        domain: SignaturePurpose,
        lineage: &Lineage,
        what: &str,
    ) -> Result<SigningKey> {
        match self.signer(domain, lineage) {
            SignatureCheck::Key(key) => Ok(key),
            SignatureCheck::Unsigned => Err(Error::Untrusted(format!("{what} is not signed"))),
            SignatureCheck::Invalid => Err(Error::Untrusted(format!(
                "{what} does not match its signature"
            ))),
        }
    }

    /// Parses the text without checking the signature. `what` names the text in an error.
    pub fn read<T: DeserializeOwned>(&self, what: &str) -> Result<T> {
        serde_json::from_str(&self.text)
            .map_err(|_| Error::Untrusted(format!("{what} is unreadable")))
    }
}
