//! Writes `outputs.json` and `policy/`, which are copies for people to read. pravo keeps them up to
//! date and never trusts their content.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use serde_json::{Value, json};

use super::format::json_size;
use super::heads::HeadStore;
use super::keys::{decrypt_armored, encrypt_armored};
use super::policies::{PolicyHistory, SignedVersion};
use super::store::{Store, run_concurrently};
use super::{Digest, Outputs, Result, Snapshot};

const OUTPUTS: &str = "outputs.json";
const POLICIES: &str = "policy";
const SEQ_DIGITS: usize = 8;
/// A file system's limit, which also keeps a key within S3's 1,024 bytes.
const MAX_FILE_NAME_BYTES: usize = 255;
/// Limits the values in `outputs.json`, because the whole file is rewritten on every change.
const MAX_OUTPUTS_COPY_BYTES: usize = 256 * 1024;
/// How many times the copy is repaired while other writers keep changing the outputs.
const MAX_REPAIR_ROUNDS: usize = 8;

/// Invariant: in a sealed state, the copy of the outputs is encrypted to the current data key.
pub struct Copies {
    store: Arc<dyn Store>,
    heads: Arc<HeadStore>,
}

impl Copies {
    pub fn new(store: &Arc<dyn Store>, heads: &Arc<HeadStore>) -> Copies {
        Copies {
            store: store.clone(),
            heads: heads.clone(),
        }
    }

    /// Writes the copies that are missing or out of date.
    pub async fn repair(&self) -> Result<()> {
        let mut snapshot = self.heads.snapshot();
        for _ in 0..MAX_REPAIR_ROUNDS {
            self.repair_outputs_copy(&snapshot).await?;
            let copied = snapshot.head().outputs.clone();
            snapshot = self.heads.reload().await?;
            if snapshot.head().outputs == copied {
                break;
            }
        }
        self.repair_policy_copies(&snapshot).await
    }

    async fn repair_outputs_copy(&self, snapshot: &Snapshot) -> Result<()> {
        let plain = outputs_copy(snapshot.outputs())?;
        let found = self.store.get(OUTPUTS).await?;
        if found.and_then(|copy| open_copy(copy, snapshot)).as_ref() == Some(&plain) {
            return Ok(());
        }
        let copy = match &snapshot.codec().key {
            Some(key) => pretty(&json!({"sealed": encrypt_armored(key, &plain)?}))?,
            None => plain,
        };
        Ok(self.store.put(OUTPUTS, copy).await?)
    }

    async fn repair_policy_copies(&self, snapshot: &Snapshot) -> Result<()> {
        if snapshot.head().policies.is_empty() {
            return Ok(());
        }
        let latest = snapshot.policy_layers().signed();
        run_concurrently(latest.map(|signed| self.repair_policy_copy(signed))).await?;

        let listed = self.store.list(POLICIES).await?;
        let present: HashSet<_> = listed.into_iter().map(|file| file.name).collect();
        let is_complete = (snapshot.policy_layers().latest())
            .all(|last| (1..last.seq).all(|seq| present.contains(&file_name(&last.name, seq))));
        if !is_complete {
            let history = PolicyHistory::load(&*self.store, snapshot).await?;
            run_concurrently(
                (history.versions.iter()).map(|signed| self.repair_policy_copy(signed)),
            )
            .await?;
        }
        Ok(())
    }

    async fn repair_policy_copy(&self, signed: &SignedVersion) -> Result<()> {
        let version = &signed.version;
        let key = format!("{POLICIES}/{}", file_name(&version.name, version.seq));
        let mut copy = serde_json::to_value(version)?;
        copy["signature"] = json!(signed.signed.signature);
        let copy = pretty(&copy)?;
        if self.store.get(&key).await?.as_ref() != Some(&copy) {
            self.store.put(&key, copy).await?;
        }
        Ok(())
    }
}

/// The store keys of all copies, so that a transfer to another store can take them along.
pub(super) async fn copy_keys(store: &dyn Store) -> Result<Vec<String>> {
    let is_copy = |name: &str| {
        let parts = name
            .strip_suffix(".json")
            .and_then(|stem| stem.rsplit_once('@'));
        parts.is_some_and(|(_, seq)| seq.len() >= SEQ_DIGITS && seq.parse::<u64>().is_ok())
    };
    let listed = store.list(POLICIES).await?;
    let policies = (listed.iter().filter(|file| is_copy(&file.name)))
        .map(|file| format!("{POLICIES}/{}", file.name));
    Ok(policies.chain([OUTPUTS.into()]).collect())
}

/// The plaintext of `outputs.json`. The largest values are omitted if not all of them fit.
fn outputs_copy(outputs: &Outputs) -> Result<Vec<u8>> {
    let sized = (outputs.iter()).map(|(name, output)| (json_size(&output.value), name, output));
    let mut sized = Vec::from_iter(sized);
    sized.sort_by_key(|(size, ..)| *size);
    let mut used = 0;
    let values = sized.into_iter().map(|(size, name, output)| {
        used += size;
        let value = match used <= MAX_OUTPUTS_COPY_BYTES {
            true => serde_json::to_value(&output.value)?,
            false => json!({"$omitted": "too large; see pravo output"}),
        };
        Ok(match output.sensitive {
            true => (name, json!({"$sensitive": value})),
            false => (name, value),
        })
    });
    pretty(&values.collect::<Result<BTreeMap<_, Value>>>()?)
}

/// The plaintext of a stored copy. In a sealed state, `None` unless the current data key opens it.
fn open_copy(copy: Vec<u8>, snapshot: &Snapshot) -> Option<Vec<u8>> {
    let Some(key) = &snapshot.codec().key else {
        return Some(copy);
    };
    let copy: Value = serde_json::from_slice(&copy).ok()?;
    let secret = snapshot.codec().keyring.as_ref()?.secret(key)?;
    decrypt_armored(secret, copy.get("sealed")?.as_str()?)
}

/// A policy's name is a CUE path, which may hold slashes and quotes, and be of any length.
fn file_name(policy: &str, seq: u64) -> String {
    let name: String = url::form_urlencoded::byte_serialize(policy.as_bytes()).collect();
    let ending = format!("@{seq:0SEQ_DIGITS$}.json");
    if name.len() + ending.len() <= MAX_FILE_NAME_BYTES {
        return name + &ending;
    }
    let ending = format!("-{}{ending}", Digest::of(policy.as_bytes()).short());
    name[..MAX_FILE_NAME_BYTES - ending.len()].to_owned() + &ending
}

fn pretty(document: &impl serde::Serialize) -> Result<Vec<u8>> {
    Ok((serde_json::to_string_pretty(document)? + "\n").into_bytes())
}
