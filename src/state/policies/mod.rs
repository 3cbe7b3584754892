//! Signed, numbered versions of policies.
//!
//! Each transaction that edits policies writes one policy object, which refers to the one before
//! it. That chain is the history. The head lists the objects that, as layers, hold the highest
//! version of every policy, so a plan reads only a few.

mod changes;

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::commit::HeadDraft;
use super::format::{Layer, ObjectCodec, ObjectKind, json_size};
use super::id::now;
use super::keys::{SignatureCheck, SignaturePurpose, Signed};
use super::layering::MERGE_EAGERLY;
use super::store::Store;
use super::{Digest, Error, LogEntry, Result, SignatureStatus, SigningKey, Snapshot, State, TxnId};
pub(super) use changes::PolicyBackfill;

/// Allows for clock skew. A version whose time is this close to a transaction's start may have been
/// written before or after it.
const CLOCK_TOLERANCE: SignedDuration = SignedDuration::from_mins(10);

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
pub(super) struct PolicyLayers {
    layers: Vec<Layer<Versions>>,
    /// The highest version of each policy in the layers.
    latest: Versions,
}

/// By the policy's name.
type Versions = BTreeMap<String, SignedVersion>;

#[derive(Clone)]
pub(super) struct SignedVersion {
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

pub(super) struct PolicyHistory {
    /// Every version, sorted by name and number.
    pub versions: Vec<SignedVersion>,
    pub objects: Vec<Digest>,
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
        let version: PolicyVersion = signed.read("a policy version")?;
        let is_whole = version.digest == Digest::of(version.text.as_bytes());
        let key = match signed.signer(SignaturePurpose::Policy, &codec.lineage) {
            SignatureCheck::Key(key) if is_whole => Some(key),
            SignatureCheck::Unsigned if version.is_removal() && version.signer.is_empty() => None,
            _ => {
                return Err(Error::Untrusted(format!(
                    "the policy {}@{} does not match its signature",
                    version.name, version.seq
                )));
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
    pub async fn load(
        store: &dyn Store,
        next: &Snapshot,
        known: &Snapshot,
    ) -> Result<Arc<PolicyLayers>> {
        let (kind, ids) = (ObjectKind::Policies, &next.head.policies);
        if *ids == known.head.policies {
            return Ok(known.policies.clone());
        }
        let decode = |id, bytes: &[u8], _: &[_]| {
            let object = next.codec.parse::<PolicyObject>(kind, bytes);
            let stored = object.map_err(|fault| kind.damaged(id, fault))?.clear;
            let versions = stored.latest.into_iter().map(|signed| {
                let signed = SignedVersion::verify(signed, &next.codec)?;
                Ok((signed.version.name.clone(), signed))
            });
            versions.collect()
        };
        let layers = Layer::load_all(store, kind, ids, &known.policies.layers, decode).await?;
        let latest = latest_versions(&layers);
        Ok(Arc::new(PolicyLayers { layers, latest }))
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

impl HeadDraft<'_> {
    /// Signs a new version for each edit, and stores them as a new layer.
    pub fn edit_policies(
        &mut self,
        edits: &[PolicyEdit],
        by: &TxnId,
    ) -> Result<Vec<PolicyVersion>> {
        if edits.is_empty() {
            return Ok(Vec::new());
        }
        let mut register = PolicyLayers::clone(&self.next.policies);
        let (mut edited, mut written) = (Versions::new(), Vec::new());
        for edit in edits {
            let previous = register.get(&edit.name);
            let version = PolicyVersion {
                name: edit.name.clone(),
                seq: previous.map_or(0, |previous| previous.seq) + 1,
                digest: Digest::of(edit.text.as_bytes()),
                text: edit.text.clone(),
                terms: edit.terms.clone(),
                time: previous.map_or(now(), |previous| previous.time.max(now())),
                signer: self.state.signer().unwrap_or_default().into(),
                transaction: by.clone(),
            };
            let signed = self.sign(&version, SignaturePurpose::Policy)?;
            let signed = SignedVersion::verify(signed, &self.next.codec)?;
            register.latest.insert(edit.name.clone(), signed.clone());
            edited.insert(edit.name.clone(), signed);
            written.push(version);
        }
        let (codec, previous) = (
            self.next.codec.clone(),
            register.layers.last().map(|it| it.id),
        );
        let live = register.signed().map(|it| json_size(&it.signed));
        register.layers = self.push_layer(&register.layers, MERGE_EAGERLY, live, |_, merged| {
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
        self.head().policies = Layer::ids(&register.layers);
        self.next.policies = Arc::new(register);
        Ok(written)
    }
}

impl State {
    /// Every version there has been, by name and number.
    pub async fn policy_history(&self) -> Result<Vec<PolicyVersion>> {
        let history = self.load_policy_history(&self.snapshot()).await?;
        Ok(history.versions.into_iter().map(|it| it.version).collect())
    }

    pub(super) async fn load_policy_history(&self, snapshot: &Snapshot) -> Result<PolicyHistory> {
        let mut distinct = BTreeMap::new();
        let mut objects = Vec::new();
        let mut older = snapshot.head.policies.last().copied();
        while let Some(id) = older {
            let stored: PolicyObject =
                (snapshot
                    .codec
                    .load_clear(self.store(), ObjectKind::Policies, id))
                .await?;
            distinct.extend(stored.latest.into_iter().map(|it| (it.digest(), it)));
            objects.push(id);
            older = stored.previous;
        }
        let versions =
            (distinct.into_values()).map(|it| SignedVersion::verify(it, &snapshot.codec));
        let mut versions = versions.collect::<Result<Vec<_>>>()?;
        versions.sort_by_key(|signed| (signed.version.name.clone(), signed.version.seq));
        Ok(PolicyHistory { versions, objects })
    }

    /// Checks a transaction's signatures and receipts. Returns the versions that judged it.
    pub async fn verify_transaction(&self, prefix: &str) -> Result<(LogEntry, Vec<PolicyVersion>)> {
        let entry = self.transaction(prefix).await?;
        let id = &entry.id;
        if entry.signature.status == SignatureStatus::Unsigned {
            return Err(Error::Impossible(format!(
                "{id} cannot be verified: it ran while the state was not sealed"
            )));
        }
        let history = self.policy_history().await?;
        let find = |receipt: &String| {
            let found = history.iter().find(|version| version.receipt() == *receipt);
            let unknown = || format!("{id} was judged by {receipt}, which the state does not hold");
            found.cloned().ok_or_else(|| Error::Untrusted(unknown()))
        };
        let judges: Vec<_> = entry.policies.iter().map(find).collect::<Result<_>>()?;
        if entry.judged
            && let Some(version) = omitted(&history, &judges, entry.started)
        {
            return Err(Error::Untrusted(format!(
                "{id} was not judged by {}@{}, which was in force",
                version.name, version.seq
            )));
        }
        Ok((entry, judges))
    }
}

/// Finds a version that was certainly in force at `started`, but is not among `judges`. A policy is
/// accepted if any version that may have been current then is a removal or is among `judges`.
fn omitted<'a>(
    history: &'a [PolicyVersion],
    judges: &[PolicyVersion],
    started: Timestamp,
) -> Option<&'a PolicyVersion> {
    let age = |version: &PolicyVersion| started.duration_since(version.time);
    history
        .chunk_by(|a, b| a.name == b.name)
        .find_map(|versions| {
            let settled = versions
                .iter()
                .rposition(|version| age(version) >= CLOCK_TOLERANCE)?;
            let possible =
                (versions[settled..].iter()).take_while(|version| age(version) > -CLOCK_TOLERANCE);
            let mut explanations = possible.filter(|it| it.is_removal() || judges.contains(it));
            explanations.next().is_none().then_some(&versions[settled])
        })
}
