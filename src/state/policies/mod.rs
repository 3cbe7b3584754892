//! Signed, numbered versions of policies.
//!
//! Each transaction that edits policies writes one register, which names the register before it.
//! The history is that chain. The head names those of them that, as layers, hold the highest
//! version of every policy, so a plan reads only a few.

mod changes;

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::commit::Draft;
use super::format::{Layer, ObjectKind, Vault, json_size};
use super::id::now;
use super::keys::{Domain, Signed, Signer};
use super::stack::NO_SPARE;
use super::store::Store;
use super::{Digest, Error, LogEntry, Result, SignatureStatus, SigningKey, Snapshot, State, TxnId};
pub(super) use changes::Backfill;

/// A version written this shortly before a transaction, by the writer's clock, may be younger.
const GRACE: SignedDuration = SignedDuration::from_mins(10);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PolicyVersion {
    pub name: String,
    pub seq: u64,
    /// Of the text.
    pub digest: Digest,
    /// Empty for a removal.
    pub text: String,
    /// The level, waivers and the like: signed, and not looked into here.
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

#[derive(Clone, Default)]
pub(super) struct Register {
    layers: Vec<Layer<Versions>>,
    /// The layers laid over one another.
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

#[derive(Serialize, Deserialize)]
struct StoredRegister {
    latest: Vec<Signed>,
    previous: Option<Digest>,
    /// False in format 1, where every register holds every policy.
    #[serde(default)]
    layered: bool,
}

pub(super) struct History {
    /// By name and number.
    pub versions: Vec<SignedVersion>,
    pub registers: Vec<Digest>,
}

impl PolicyVersion {
    pub fn is_removal(&self) -> bool {
        self.text.is_empty()
    }

    /// How a transaction names a version that judged it.
    pub fn receipt(&self) -> String {
        format!("{}@{}:{}", self.name, self.seq, self.digest)
    }
}

impl SignedVersion {
    fn verify(signed: Signed, vault: &Vault) -> Result<SignedVersion> {
        let version: PolicyVersion = signed.read("a policy version")?;
        let is_whole = version.digest == Digest::of(version.text.as_bytes());
        let key = match signed.signer(Domain::Policy, &vault.lineage) {
            Signer::Key(key) if is_whole => Some(key),
            Signer::Nobody if version.is_removal() && version.signer.is_empty() => None,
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

impl Register {
    pub async fn load(
        store: &dyn Store,
        next: &Snapshot,
        known: &Snapshot,
    ) -> Result<Arc<Register>> {
        let (kind, ids) = (ObjectKind::Policies, &next.head.policies);
        if *ids == known.head.policies {
            return Ok(known.policies.clone());
        }
        let decode = |id, bytes: &[u8], _: &[_]| {
            let object = next.vault.parse::<StoredRegister>(kind, bytes);
            let stored = object.map_err(|fault| kind.damaged(id, fault))?.clear;
            let versions = stored.latest.into_iter().map(|signed| {
                let signed = SignedVersion::verify(signed, &next.vault)?;
                Ok((signed.version.name.clone(), signed))
            });
            versions.collect()
        };
        let layers = Layer::load_all(store, kind, ids, &known.policies.layers, decode).await?;
        let latest = lay_over(&layers);
        Ok(Arc::new(Register { layers, latest }))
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

fn lay_over(layers: &[Layer<Versions>]) -> Versions {
    let mut versions = Versions::new();
    (layers.iter()).for_each(|layer| versions.extend(Versions::clone(&layer.content)));
    versions
}

impl Draft<'_> {
    pub fn edit_policies(
        &mut self,
        edits: &[PolicyEdit],
        by: &TxnId,
    ) -> Result<Vec<PolicyVersion>> {
        if edits.is_empty() {
            return Ok(Vec::new());
        }
        let mut register = Register::clone(&self.next.policies);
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
            let signed = self.sign(&version, Domain::Policy)?;
            let signed = SignedVersion::verify(signed, &self.next.vault)?;
            register.latest.insert(edit.name.clone(), signed.clone());
            edited.insert(edit.name.clone(), signed);
            written.push(version);
        }
        let (vault, previous) = (
            self.next.vault.clone(),
            register.layers.last().map(|it| it.id),
        );
        let live = register.signed().map(|it| json_size(&it.signed));
        register.layers = self.stack(&register.layers, NO_SPARE, live, |_, merged| {
            let mut versions = lay_over(merged);
            versions.extend(edited.clone());
            let stored = StoredRegister {
                latest: versions.values().map(|it| it.signed.clone()).collect(),
                previous,
                layered: true,
            };
            let object = vault.encode_clear(ObjectKind::Policies, &stored)?;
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
        let history = self.history(&self.snapshot()).await?;
        Ok(history.versions.into_iter().map(|it| it.version).collect())
    }

    pub(super) async fn history(&self, snapshot: &Snapshot) -> Result<History> {
        let mut distinct = BTreeMap::new();
        let mut registers = Vec::new();
        let mut older = snapshot.head.policies.last().copied();
        while let Some(id) = older {
            let stored: StoredRegister =
                (snapshot
                    .vault
                    .load_clear(self.store(), ObjectKind::Policies, id))
                .await?;
            distinct.extend(stored.latest.into_iter().map(|it| (it.digest(), it)));
            registers.push(id);
            older = stored.previous;
        }
        let versions =
            (distinct.into_values()).map(|it| SignedVersion::verify(it, &snapshot.vault));
        let mut versions = versions.collect::<Result<Vec<_>>>()?;
        versions.sort_by_key(|signed| (signed.version.name.clone(), signed.version.seq));
        Ok(History {
            versions,
            registers,
        })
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

/// A version that was surely in force at `started`, and is not among the judges.
fn omitted<'a>(
    history: &'a [PolicyVersion],
    judges: &[PolicyVersion],
    started: Timestamp,
) -> Option<&'a PolicyVersion> {
    let age = |version: &PolicyVersion| started.duration_since(version.time);
    history
        .chunk_by(|a, b| a.name == b.name)
        .find_map(|versions| {
            let settled = versions.iter().rposition(|version| age(version) >= GRACE)?;
            let possible = (versions[settled..].iter()).take_while(|version| age(version) > -GRACE);
            let mut excuses = possible.filter(|it| it.is_removal() || judges.contains(it));
            excuses.next().is_none().then_some(&versions[settled])
        })
}
