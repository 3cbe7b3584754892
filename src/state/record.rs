//! What the state knows of one resource or data source.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Digest, TxnId};
use crate::model::{Address, AttrPath, Dynamics, Mode, References, Secrets, Value};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub address: Address,
    pub version: Version,
    pub created: Timestamp,
    pub updated: Timestamp,
    /// The last transaction that wrote it.
    pub transaction: TxnId,
    pub resource: Resource,
}

impl Record {
    /// For a deposed object, the address whose replacement left it behind.
    pub fn deposed_from(&self) -> Option<Address> {
        self.address
            .parent()
            .filter(|_| self.resource.facts.deposed)
    }
}

/// Differs whenever a plan made against the record may no longer hold.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Version {
    /// The transaction that created the record.
    pub generation: TxnId,
    pub revision: u64,
}

/// The part of a record that its writer decides.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Resource {
    pub facts: Facts,
    pub values: Values,
}

/// What is readable without a key.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Facts {
    pub mode: Mode,
    #[serde(rename = "type")]
    pub type_name: String,
    pub provider_source: String,
    pub provider_key: String,
    /// Where the provider instance that made it was declared. Older and imported records have
    /// only the key, which holds the address if the provider had several instances.
    #[serde(default, skip_serializing_if = "is_default")]
    pub provider_address: Option<Address>,
    /// The instance whose `$from` already named that address. It succeeds an earlier holder of the
    /// address, and so has no claim on this record.
    #[serde(default, skip_serializing_if = "is_default")]
    pub provider_claimant: Option<Address>,
    /// Likewise, where a `$from` already led from the record's own address.
    #[serde(default, skip_serializing_if = "is_default")]
    pub claimants: Vec<Address>,
    pub provider_version: String,
    pub schema_version: u64,
    #[serde(default, skip_serializing_if = "is_default")]
    pub tainted: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub deposed: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub dependencies: Vec<Address>,
    /// Records of earlier releases and from a tfstate do not say.
    #[serde(
        default = "References::unknown",
        skip_serializing_if = "References::is_unknown"
    )]
    pub references: References,
    #[serde(default, skip_serializing_if = "is_default")]
    pub lifecycle: Lifecycle,
    #[serde(default, skip_serializing_if = "is_default")]
    pub mark: Option<Mark>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub read_at: Option<Timestamp>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Lifecycle {
    pub create_before_destroy: bool,
    pub prevent_destroy: bool,
    /// Where the object would be destroyed, it is forgotten instead.
    #[serde(skip_serializing_if = "is_default")]
    pub skip_destroy: bool,
    pub ignore_changes: Vec<String>,
    pub refresh: Option<String>,
}

/// Why the next plan must read the object. A mark says what was once seen, never what is so.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Mark {
    Drifted,
    Gone,
    /// An apply died while it held the record.
    Unfinished,
}

/// What a sealed state encrypts.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Values {
    pub attributes: Value,
    #[serde(skip_serializing_if = "is_default")]
    pub sensitive: Vec<AttrPath>,
    /// Those that a tfstate gave the object at this address. OpenTofu also marks nulls, and values
    /// inside a sensitive one, and takes any other marks for a change.
    #[serde(skip_serializing_if = "is_default")]
    pub imported_sensitive: Vec<AttrPath>,
    /// The type that each dynamic value had when its provider gave it.
    #[serde(skip_serializing_if = "is_default")]
    pub types: Dynamics,
    #[serde(with = "base64_text", skip_serializing_if = "is_default")]
    pub private: Vec<u8>,
    #[serde(skip_serializing_if = "is_default")]
    pub identity: Option<Value>,
    #[serde(skip_serializing_if = "is_default")]
    pub identity_version: u64,
    pub config_digest: String,
    pub provider_config_digest: String,
    #[serde(skip_serializing_if = "is_default")]
    pub verified: Option<Verification>,
}

/// A provider's word that an object needed no change, and all that the word rested on.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Verification {
    pub at: Timestamp,
    pub config_digest: String,
    pub provider_version: String,
    pub provider_config_digest: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub ignore_changes: Vec<String>,
    /// For each attribute that named files, a digest of their content.
    #[serde(default, skip_serializing_if = "is_default")]
    pub files: BTreeMap<String, Digest>,
    /// Those of the objects that it depended on.
    #[serde(default, skip_serializing_if = "is_default")]
    pub generations: BTreeSet<TxnId>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Output {
    pub value: Value,
    pub sensitive: bool,
    /// The type that OpenTofu gave an output of this name, as JSON. A value does not show whether it
    /// is a list, a set or a tuple, and OpenTofu takes another type for a change.
    #[serde(default, skip_serializing_if = "is_default")]
    pub declared_type: Option<String>,
}

pub type Outputs = BTreeMap<String, Output>;

impl fmt::Debug for Values {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Values").finish_non_exhaustive()
    }
}

impl fmt::Debug for Output {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Output").finish_non_exhaustive()
    }
}

pub(super) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

pub(super) mod base64_text {
    use base64::Engine;
    use base64::prelude::BASE64_STANDARD;
    use serde::{Deserialize, Deserializer, Serializer, de};

    pub fn serialize<S: Serializer>(bytes: &[u8], serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&BASE64_STANDARD.encode(bytes))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<u8>, D::Error> {
        let text = String::deserialize(deserializer)?;
        BASE64_STANDARD.decode(text).map_err(de::Error::custom)
    }
}

impl Output {
    /// Whether it is marked, or holds a copy of a secret that was declared after it was recorded.
    pub fn holds_secret(&self, secrets: &Secrets) -> bool {
        self.sensitive || secrets.declared().occur_within(&self.value)
    }
}
