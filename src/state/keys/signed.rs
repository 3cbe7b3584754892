//! JSON text under an SSHSIG signature.
//!
//! The text is kept exactly as it was signed and parsed afterwards, so no signature depends on
//! how JSON is written.

use std::fmt;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use ssh_key::{LineEnding, SshSig};

use super::{Identity, SigningKey};
use crate::state::format::HEAD;
use crate::state::{Digest, Lineage, Result, TrustFault, TxnId};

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

/// Names a signed text in an error.
#[derive(Clone, Debug)]
pub enum Document {
    Head,
    TxnStart,
    TxnFinish(TxnId),
    PolicyVersion,
    Roles {
        version: usize,
    },
    PlanFile,
    /// By its id, or by its key in the store.
    StoredPlan(String),
    /// By its key in the store.
    Approval(String),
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

impl fmt::Display for Document {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Document::Head => f.write_str(HEAD),
            Document::TxnStart => f.write_str("the start of a transaction"),
            Document::TxnFinish(id) => write!(f, "the finish of {id}"),
            Document::PolicyVersion => f.write_str("a policy version"),
            Document::Roles { version } => write!(f, "version {version} of the roles"),
            Document::PlanFile => f.write_str("the plan file"),
            Document::StoredPlan(name) => write!(f, "the stored plan {name}"),
            Document::Approval(key) => write!(f, "the approval {key}"),
        }
    }
}

impl Signed {
    pub fn new(
        statement: &impl Serialize,
        purpose: SignaturePurpose,
        lineage: &Lineage,
        signer: Option<&Identity>,
    ) -> Result<Signed> {
        let text = serde_json::to_string(statement)?;
        let sign = |identity: &Identity| -> Result<String> {
            let signature = identity.sign(&purpose.namespace(lineage), text.as_bytes())?;
            Ok(signature.to_pem(LineEnding::LF)?)
        };
        let signature = signer.map(sign).transpose()?;
        Ok(Signed { text, signature })
    }

    pub fn digest(&self) -> Digest {
        Digest::of(self.text.as_bytes())
    }

    /// Says whose signature it is, not whether that key may sign.
    pub fn signer(&self, purpose: SignaturePurpose, lineage: &Lineage) -> SignatureCheck {
        let Some(armored) = &self.signature else {
            return SignatureCheck::Unsigned;
        };
        let Ok(signature) = SshSig::from_pem(armored) else {
            return SignatureCheck::Invalid;
        };
        let key = SigningKey::new(signature.public_key().clone());
        let namespace = purpose.namespace(lineage);
        match (key.ssh()).verify(&namespace, self.text.as_bytes(), &signature) {
            Ok(()) => SignatureCheck::Key(key),
            Err(_) => SignatureCheck::Invalid,
        }
    }

    /// The key behind a signature that must be there. `what` names the text in an error.
    pub fn require_signer(
        &self,
        purpose: SignaturePurpose,
        lineage: &Lineage,
        what: &Document,
    ) -> Result<SigningKey> {
        match self.signer(purpose, lineage) {
            SignatureCheck::Key(key) => Ok(key),
            SignatureCheck::Unsigned => Err(TrustFault::Unsigned(what.clone()).into()),
            SignatureCheck::Invalid => Err(TrustFault::BadSignature(what.clone()).into()),
        }
    }

    /// Parses the text without checking the signature. `what` names the text in an error.
    pub fn read<T: DeserializeOwned>(&self, what: &Document) -> Result<T> {
        serde_json::from_str(&self.text).map_err(|_| TrustFault::Unreadable(what.clone()).into())
    }
}
