//! Encodes and decodes the objects under `rec/`. Except for archived heads, each is a line of JSON
//! that anyone may read, followed by the secret part, which in a sealed state is an age file.

use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::atomic_file::TEMP_PREFIX;
use crate::state::id::random_hex;
use crate::state::keys::{Keyring, decrypt, encrypt};
use crate::state::store::{ListedFile, Store, run_concurrently};
use crate::state::{Digest, Error, Lineage, ReaderKey, Result};

pub const OBJECTS: &str = "rec";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ObjectKind {
    Head,
    Keyring,
    Roles,
    Records,
    Outputs,
    Policies,
    Lease,
    Transaction,
    LogPage,
    Plan,
    /// A local file of changes that the store did not accept; see `rescue`.
    Unsaved,
}

/// What is wrong with an object. The message follows the object's name.
#[derive(Clone, Copy, Debug, thiserror::Error)]
pub enum ObjectFault {
    #[error("is missing")]
    Missing,
    #[error("was altered")]
    Altered,
    #[error("is cut short")]
    Truncated,
    #[error("is unreadable")]
    Unreadable,
    #[error("is of another kind")]
    OtherKind,
    #[error("belongs to another state")]
    OtherLineage,
    #[error("is encrypted to a key that the state does not have")]
    UnknownKey,
    #[error("does not decrypt")]
    Undecryptable,
    #[error("does not yield the data key")]
    NoDataKey,
    #[error("does not fit those before")]
    BadDelta,
    #[error("holds another record's values")]
    OtherRecord,
}

#[derive(Serialize, Deserialize)]
struct FirstLine<C> {
    kind: String,
    lineage: Lineage,
    /// Makes every write a distinct object. An object that is no longer referenced can therefore
    /// never be referenced again, and is safe to delete.
    nonce: String,
    /// The data key of the secret part.
    #[serde(skip_serializing_if = "Option::is_none")]
    key: Option<ReaderKey>,
    clear: C,
}

/// Repeats the kind and the lineage inside the ciphertext, so that a secret part cannot be moved to
/// another kind of object or to another state.
#[derive(Serialize, Deserialize)]
struct SecretEnvelope<S> {
    kind: String,
    lineage: Lineage,
    secret: S,
}

/// An object whose first line has been read.
pub struct ParsedObject<'a, C> {
    pub clear: C,
    pub key: Option<ReaderKey>,
    /// The secret part, still encrypted if `key` is set.
    pub rest: &'a [u8],
    kind: ObjectKind,
}

/// Encodes and decodes the objects of one state, encrypting them if it is sealed.
#[derive(Clone)]
pub struct ObjectCodec {
    pub lineage: Lineage,
    /// The data key that new objects are encrypted to. `None` in an unsealed state.
    pub key: Option<ReaderKey>,
    /// `None` in an unsealed state, and for a run without a key, which cannot read secret parts.
    pub keyring: Option<Arc<Keyring>>,
}

impl ObjectKind {
    pub fn name(self) -> &'static str {
        match self {
            ObjectKind::Head => "head",
            ObjectKind::Keyring => "keyring",
            ObjectKind::Roles => "roles",
            ObjectKind::Records => "records",
            ObjectKind::Outputs => "outputs",
            ObjectKind::Policies => "policies",
            ObjectKind::Lease => "lease",
            ObjectKind::Transaction => "transaction",
            ObjectKind::LogPage => "log",
            ObjectKind::Plan => "plan",
            ObjectKind::Unsaved => "unsaved",
        }
    }

    pub fn damaged(self, object: Digest, fault: ObjectFault) -> Error {
        Error::Damaged {
            object,
            kind: self,
            fault,
        }
    }
}

pub fn object_key(name: impl std::fmt::Display) -> String {
    format!("{OBJECTS}/{name}")
}

/// Lists the objects, and the temporary files that crashes left behind. Other files in the folder
/// do not belong to the state, and must not be deleted.
pub async fn list_objects(store: &dyn Store) -> Result<Vec<ListedFile>> {
    let mut listed = store.list(OBJECTS).await?;
    listed.retain(|file| file.name.parse::<Digest>().is_ok() || file.name.starts_with(TEMP_PREFIX));
    Ok(listed)
}

pub async fn has_objects(store: &dyn Store) -> Result<bool> {
    let listed = store.list(OBJECTS).await?;
    Ok(listed.iter().any(|it| it.name.parse::<Digest>().is_ok()))
}

pub async fn delete_objects(store: &dyn Store, objects: &[ListedFile]) -> Result<()> {
    let keys: Vec<_> = objects.iter().map(|it| object_key(&it.name)).collect();
    run_concurrently(keys.iter().map(|key| store.delete(key))).await?;
    Ok(())
}

/// Reads the object with this hash. Fails if it is missing or does not match the hash.
pub async fn fetch(store: &dyn Store, id: Digest, kind: ObjectKind) -> Result<Vec<u8>> {
    match store.get(&object_key(id)).await? {
        Some(bytes) if Digest::of(&bytes) == id => Ok(bytes),
        Some(_) => Err(kind.damaged(id, ObjectFault::Altered)),
        None => Err(kind.damaged(id, ObjectFault::Missing)),
    }
}

impl ObjectCodec {
    /// The codec that this state has once it is unsealed.
    pub fn without_keys(&self) -> ObjectCodec {
        ObjectCodec::unsealed(self.lineage.clone())
    }

    pub fn unsealed(lineage: Lineage) -> ObjectCodec {
        ObjectCodec {
            lineage,
            key: None,
            keyring: None,
        }
    }

    /// An object with no secret part, or with one that the caller appends.
    pub fn encode_clear(&self, kind: ObjectKind, clear: &impl Serialize) -> Result<Vec<u8>> {
        self.first_line(kind, None, clear)
    }

    pub fn encode(
        &self,
        kind: ObjectKind,
        clear: &impl Serialize,
        secret: &impl Serialize,
    ) -> Result<Vec<u8>> {
        let mut plain = serde_json::to_vec(&SecretEnvelope {
            kind: kind.name().into(),
            lineage: self.lineage.clone(),
            secret,
        })?;
        plain.push(b'\n');
        let mut bytes = self.first_line(kind, self.key.clone(), clear)?;
        bytes.extend(match &self.key {
            Some(key) => encrypt([key], &plain)?,
            None => plain,
        });
        Ok(bytes)
    }

    fn first_line(
        &self,
        kind: ObjectKind,
        key: Option<ReaderKey>,
        clear: &impl Serialize,
    ) -> Result<Vec<u8>> {
        let mut line = serde_json::to_vec(&FirstLine {
            kind: kind.name().into(),
            lineage: self.lineage.clone(),
            nonce: random_hex::<8>(),
            key,
            clear,
        })?;
        line.push(b'\n');
        Ok(line)
    }

    /// Parses an object's first line.
    pub fn parse<'a, C: DeserializeOwned>(
        &self,
        kind: ObjectKind,
        bytes: &'a [u8],
    ) -> Result<ParsedObject<'a, C>, ObjectFault> {
        let end = bytes.iter().position(|&byte| byte == b'\n');
        let (line, rest) = bytes.split_at(end.ok_or(ObjectFault::Truncated)? + 1);
        let line: FirstLine<C> =
            serde_json::from_slice(line).map_err(|_| ObjectFault::Unreadable)?;
        self.check_label(kind, &line.kind, &line.lineage)?;
        Ok(ParsedObject {
            clear: line.clear,
            key: line.key,
            rest,
            kind,
        })
    }

    /// Decrypts and parses the secret part. `None` if it is encrypted and this run has no key.
    pub fn secret<C, S: DeserializeOwned>(
        &self,
        object: &ParsedObject<C>,
    ) -> Result<Option<S>, ObjectFault> {
        let decrypted;
        let plain = match (&object.key, &self.keyring) {
            (None, _) => object.rest,
            (Some(_), None) => return Ok(None),
            (Some(key), Some(keyring)) => {
                let secret = keyring.secret(key);
                let secret = secret.ok_or(ObjectFault::UnknownKey)?;
                decrypted = decrypt(secret, object.rest).ok_or(ObjectFault::Undecryptable)?;
                &decrypted
            }
        };
        // A parser's message would quote the secret.
        let part: SecretEnvelope<S> =
            serde_json::from_slice(plain).map_err(|_| ObjectFault::Unreadable)?;
        self.check_label(object.kind, &part.kind, &part.lineage)?;
        Ok(Some(part.secret))
    }

    fn check_label(
        &self,
        kind: ObjectKind,
        label: &str,
        lineage: &Lineage,
    ) -> Result<(), ObjectFault> {
        if label != kind.name() {
            return Err(ObjectFault::OtherKind);
        }
        (*lineage == self.lineage)
            .then_some(())
            .ok_or(ObjectFault::OtherLineage)
    }

    pub async fn load_clear<C: DeserializeOwned>(
        &self,
        store: &dyn Store,
        kind: ObjectKind,
        id: Digest,
    ) -> Result<C> {
        let bytes = fetch(store, id, kind).await?;
        let object = self.parse(kind, &bytes);
        Ok(object.map_err(|fault| kind.damaged(id, fault))?.clear)
    }

    pub async fn load<C: DeserializeOwned, S: DeserializeOwned>(
        &self,
        store: &dyn Store,
        kind: ObjectKind,
        id: Digest,
    ) -> Result<(C, Option<S>)> {
        self.decode(kind, id, &fetch(store, id, kind).await?)
    }

    pub fn decode<C: DeserializeOwned, S: DeserializeOwned>(
        &self,
        kind: ObjectKind,
        id: Digest,
        bytes: &[u8],
    ) -> Result<(C, Option<S>)> {
        let damaged = |fault| kind.damaged(id, fault);
        let object = self.parse(kind, bytes).map_err(damaged)?;
        let secret = self.secret(&object).map_err(damaged)?;
        Ok((object.clear, secret))
    }
}
