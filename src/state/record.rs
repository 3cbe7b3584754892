//! Defines the record, which is what the state knows of one resource or data source, and outputs.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Digest, TxnId};
use crate::model::{Address, AttrPath, DynamicEncoding, Mode, References, Secrets, Value};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub address: Address,
    pub version: RecordVersion,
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

/// Changes whenever a plan that was made against the record may no longer be valid.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RecordVersion {
    /// The transaction that created the record.
    pub generation: TxnId,
    pub revision: u64,
}

/// The content of a record, which the caller supplies. The state adds the version and the times.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Resource {
    pub facts: Facts,
    pub values: Values,
}

/// The part of a record that is readable without a key.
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
    /// The provider instance whose `$from` already named `provider_address` when the record was
    /// made. Such a `$from` refers to an earlier instance at that address, so it must not take over
    /// this record.
    #[serde(default, skip_serializing_if = "is_default")]
    pub provider_claimant: Option<Address>,
    /// The resources whose `$from` already named this record's address when the record was made.
    /// They refer to an earlier record at that address, so they must not take over this one.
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
    /// Unknown for records that an earlier release wrote or that were imported from a tfstate.
    #[serde(
        default = "References::unknown",
        skip_serializing_if = "References::is_unknown"
    )]
    pub references: References,
    #[serde(default, skip_serializing_if = "is_default")]
    pub lifecycle: Lifecycle,
    #[serde(default, skip_serializing_if = "is_default")]
    pub mark: Option<RefreshMark>,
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

/// Why the next plan must read the object. It records a past observation, which may no longer hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum RefreshMark {
    Drifted,
    Gone,
    /// An apply died while it held the record.
    Unfinished,
}

/// The part of a record that a sealed state encrypts.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Values {
    pub attributes: Value,
    #[serde(skip_serializing_if = "is_default")]
    pub sensitive: Vec<AttrPath>,
    /// The sensitive paths that an imported tfstate had, kept for an export. OpenTofu also marks
    /// nulls and values inside a sensitive one, and would see any other set of paths as a change.
    #[serde(skip_serializing_if = "is_default")]
    pub imported_sensitive: Vec<AttrPath>,
    /// The type that each dynamic value had when its provider gave it.
    #[serde(skip_serializing_if = "is_default")]
    pub types: DynamicEncoding,
    /// The provider's opaque private data.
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

/// Records that a provider found no change to make, with the inputs of that result. A plan may skip
/// the resource while those inputs stay the same.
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
    /// The generations of the records that it depended on.
    #[serde(default, skip_serializing_if = "is_default")]
    pub generations: BTreeSet<TxnId>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Output {
    pub value: Value,
    pub sensitive: bool,
    /// The type that OpenTofu gave an output of this name, as JSON. A value does not show whether
    /// it is a list, a set or a tuple, and OpenTofu would see a different type as a change.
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
    /// Whether it is marked sensitive, or contains a secret that was declared after it was
    /// recorded.
    pub fn holds_secret(&self, secrets: &Secrets) -> bool {
        self.sensitive || secrets.declared().occur_within(&self.value)
    }
}
