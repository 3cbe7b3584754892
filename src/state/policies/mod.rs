//! Signed, numbered versions of policies.
//!
//! Each transaction that edits policies writes one policy object, which refers to the one before
//! it. That chain is the history. The head lists the objects that, as layers, hold the highest
//! version of every policy, so a plan reads only a few.

mod changes;
mod history;

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::format::{Layer, ObjectCodec, ObjectKind, json_size};
use super::heads::{HeadDraft, MERGE_EAGERLY};
use super::id::now;
use super::keys::{Document, SignatureCheck, SignaturePurpose, Signed};
use super::store::Store;
use super::{Digest, Result, SigningKey, TrustFault, TxnId};
pub(super) use changes::PolicyBackfill;
pub(super) use history::{PolicyHistory, PolicyStore};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PolicyVersion {
    pub name: String,
    pub seq: u64,
    /// The digest of `text`.
    pub digest: Digest,
    /// Empty for a removal.
    pub text: String,
    /// The enforcement level, waivers and the like. They are signed, but opaque to this module.
    pub terms: serde_json::Value,
    pub time: Timestamp,
    /// Empty for a removal from a state that had been unsealed, which has no signature.
    pub signer: String,
    pub transaction: TxnId,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PolicyEdit {
    pub name: String,
    /// Empty removes the policy.
    pub text: String,
    pub terms: serde_json::Value,
}

/// The policies as of one head.
#[derive(Clone, Default)]
pub struct PolicyLayers {
    layers: Vec<Layer<Versions>>,
    /// The highest version of each policy in the layers.
    latest: Versions,
}

/// By the policy's name.
type Versions = BTreeMap<String, SignedVersion>;

#[derive(Clone)]
pub struct SignedVersion {
    pub version: PolicyVersion,
    pub signed: Signed,
    pub key: Option<SigningKey>,
}

/// One layer of policies as it is stored.
#[derive(Serialize, Deserialize)]
struct PolicyObject {
    latest: Vec<Signed>,
    previous: Option<Digest>,
    /// False in format 1, where every object holds every policy.
    #[serde(default)]
    layered: bool,
}

impl PolicyVersion {
    pub fn is_removal(&self) -> bool {
        self.text.is_empty()
    }

    /// `NAME@SEQ:DIGEST`, by which a transaction's start names a version that judged it.
    pub fn receipt(&self) -> String {
        format!("{}@{}:{}", self.name, self.seq, self.digest)
    }
}

impl SignedVersion {
    fn verify(signed: Signed, codec: &ObjectCodec) -> Result<SignedVersion> {
        let version: PolicyVersion = signed.read(&Document::PolicyVersion)?;
        let is_whole = version.digest == Digest::of(version.text.as_bytes());
        let key = match signed.signer(SignaturePurpose::Policy, &codec.lineage) {
            SignatureCheck::Key(key) if is_whole => Some(key),
            SignatureCheck::Unsigned if version.is_removal() && version.signer.is_empty() => None,
            _ => {
                let PolicyVersion { name, seq, .. } = version;
                return Err(TrustFault::BadPolicy { name, seq }.into());
            }
        };
        Ok(SignedVersion {
            version,
            signed,
            key,
        })
    }
}

impl PolicyLayers {
    /// The policies of another head, whose layers are `ids`. Only the layers that these lack are
    /// read.
    pub async fn reload(
        self: &Arc<Self>,
        store: &dyn Store,
        codec: &ObjectCodec,
        ids: &[Digest],
    ) -> Result<Arc<PolicyLayers>> {
        if ids == self.ids() {
            return Ok(self.clone());
        }
        let kind = ObjectKind::Policies;
        let decode = |id, bytes: &[u8], _: &[_]| {
            let object = codec.parse::<PolicyObject>(kind, bytes);
            let stored = object.map_err(|fault| kind.damaged(id, fault))?.clear;
            let versions = stored.latest.into_iter().map(|signed| {
                let signed = SignedVersion::verify(signed, codec)?;
                Ok((signed.version.name.clone(), signed))
            });
            versions.collect()
        };
        let layers = Layer::load_all(store, kind, ids, &self.layers, decode).await?;
        let latest = latest_versions(&layers);
        Ok(Arc::new(PolicyLayers { layers, latest }))
    }

    pub fn ids(&self) -> Vec<Digest> {
        Layer::ids(&self.layers)
    }

    pub fn signed(&self) -> impl Iterator<Item = &SignedVersion> {
        self.latest.values()
    }

    pub fn latest(&self) -> impl Iterator<Item = &PolicyVersion> {
        self.signed().map(|signed| &signed.version)
    }

    pub fn get(&self, name: &str) -> Option<&PolicyVersion> {
        self.latest.get(name).map(|signed| &signed.version)
    }
}

fn latest_versions(layers: &[Layer<Versions>]) -> Versions {
    let mut versions = Versions::new();
    (layers.iter()).for_each(|layer| versions.extend(Versions::clone(&layer.content)));
    versions
}

/// Signs a new version for each edit, and stores them as a new layer.
pub(super) fn apply_edits(
    draft: &mut HeadDraft,
    edits: &[PolicyEdit],
    by: &TxnId,
) -> Result<Vec<PolicyVersion>> {
    if edits.is_empty() {
        return Ok(Vec::new());
    }
    let mut policies = PolicyLayers::clone(draft.snapshot().policy_layers());
    let (mut edited, mut written) = (Versions::new(), Vec::new());
    for edit in edits {
        let previous = policies.get(&edit.name);
        let version = PolicyVersion {
            name: edit.name.clone(),
            seq: previous.map_or(0, |previous| previous.seq) + 1,
            digest: Digest::of(edit.text.as_bytes()),
            text: edit.text.clone(),
            terms: edit.terms.clone(),
            time: previous.map_or(now(), |previous| previous.time.max(now())),
            signer: draft.access().signer().unwrap_or_default().into(),
            transaction: by.clone(),
        };
        let signed = draft.sign(&version, SignaturePurpose::Policy)?;
        let signed = SignedVersion::verify(signed, draft.snapshot().codec())?;
        policies.latest.insert(edit.name.clone(), signed.clone());
        edited.insert(edit.name.clone(), signed);
        written.push(version);
    }
    let codec = draft.snapshot().codec().clone();
    let previous = policies.layers.last().map(|it| it.id);
    let live = policies.signed().map(|it| json_size(&it.signed));
    policies.layers = draft.push_layer(&policies.layers, MERGE_EAGERLY, live, |_, merged| {
        let mut versions = latest_versions(merged);
        versions.extend(edited.clone());
        let stored = PolicyObject {
            latest: versions.values().map(|it| it.signed.clone()).collect(),
            previous,
            layered: true,
        };
        let object = codec.encode_clear(ObjectKind::Policies, &stored)?;
        Ok(Some((Arc::new(versions), object)))
    })?;
    draft.set_policies(policies);
    Ok(written)
}
