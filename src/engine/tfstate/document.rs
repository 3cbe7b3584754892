//! The JSON of an OpenTofu or Terraform state, format 4.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value as Json;

use super::TfstateError;
use crate::model::{AttrPath, AttrStep, Mode, Value};
use crate::state::{self, Outputs};

const FORMAT: u64 = 4;

#[derive(Deserialize)]
pub struct Document {
    #[serde(default)]
    pub lineage: String,
    #[serde(default)]
    pub serial: u64,
    pub resources: Vec<Resource>,
    #[serde(default)]
    pub outputs: BTreeMap<String, Output>,
}

#[derive(Deserialize)]
pub struct Resource {
    #[serde(default)]
    pub module: String,
    pub mode: Mode,
    #[serde(rename = "type")]
    pub type_name: String,
    pub name: String,
    pub provider: Option<String>,
    pub instances: Vec<Instance>,
}

#[derive(Deserialize)]
pub struct Instance {
    pub index_key: Option<AttrStep>,
    /// The instance's own provider. OpenTofu sets this instead of the resource's when the provider
    /// block has `for_each`.
    pub provider: Option<String>,
    pub status: Option<String>,
    pub deposed: Option<String>,
    #[serde(default)]
    pub schema_version: u64,
    pub attributes: Option<Value>,
    #[serde(default)]
    sensitive_attributes: Vec<Vec<PathStep>>,
    #[serde(default)]
    pub private: String,
    pub identity: Option<Value>,
    #[serde(default)]
    pub identity_schema_version: u64,
    /// The names of resources, without instance keys.
    #[serde(default)]
    pub dependencies: Vec<String>,
    #[serde(default)]
    pub create_before_destroy: bool,
    #[serde(default)]
    pub skip_destroy: bool,
}

#[derive(Deserialize)]
pub struct Output {
    value: Value,
    #[serde(rename = "type")]
    ty: Option<Json>,
    #[serde(default)]
    sensitive: bool,
}

#[derive(Deserialize)]
struct PathStep {
    /// An attribute's name, or a key as `{"value": K, "type": T}`.
    value: Json,
}

/// Enough to tell what kind of file this is.
#[derive(Deserialize)]
struct Header {
    version: Option<u64>,
    encrypted_data: Option<serde::de::IgnoredAny>,
}

impl Document {
    pub fn parse(text: &str) -> Result<Document, TfstateError> {
        let header: Header = serde_json::from_str(text).map_err(malformed)?;
        match header.version {
            _ if header.encrypted_data.is_some() => Err(TfstateError::Encrypted),
            Some(FORMAT) => serde_json::from_str(text).map_err(malformed),
            Some(other) => Err(TfstateError::Format(other)),
            None => Err(TfstateError::NotAState),
        }
    }
}

/// The outputs in the text of a state, by their names.
pub fn outputs(text: &str) -> Result<Outputs, TfstateError> {
    let outputs = Document::parse(text)?.outputs.into_iter();
    Ok(outputs.map(|(name, it)| (name, it.into())).collect())
}

impl From<Output> for state::Output {
    fn from(output: Output) -> state::Output {
        state::Output {
            value: output.value,
            sensitive: output.sensitive,
            declared_type: output.ty.map(|ty| ty.to_string()),
        }
    }
}

/// A JSON error without the value that serde quotes in it, which may be a secret. It holds text
/// because serde offers no more than that, and the original error would show the value in `Debug`.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct RedactedJsonError(String);

fn malformed(error: serde_json::Error) -> TfstateError {
    let cause = error.to_string();
    TfstateError::Malformed(RedactedJsonError(match cause.rsplit_once(", expected ") {
        Some((_, expected)) => format!("expected {expected}"),
        None => cause,
    }))
}

impl Instance {
    /// The instance's sensitive paths. One that leads into a set marks the whole set, whose
    /// elements have no key.
    pub fn sensitive_paths(&self) -> Vec<AttrPath> {
        let step = |step: &PathStep| {
            AttrStep::deserialize(step.value.get("value").unwrap_or(&step.value)).ok()
        };
        let paths = self.sensitive_attributes.iter();
        let paths = paths.map(|steps| AttrPath(steps.iter().map_while(step).collect()));
        let both = paths.flat_map(|path| self.through_wrapper(&path).into_iter().chain([path]));
        both.collect()
    }

    /// The same path with a `value` step added, if it enters a dynamically typed value. A tfstate
    /// wraps such a value as `{type, value}`, and the record keeps that form until a provider has
    /// seen it.
    fn through_wrapper(&self, path: &AttrPath) -> Option<AttrPath> {
        let attributes = self.attributes.as_ref()?;
        (1..path.0.len()).find_map(|depth| {
            let (outer, inner) = path.0.split_at(depth);
            let outer = AttrPath(outer.to_vec());
            let keys = attributes.at(&outer)?.as_map()?.keys();
            let deeper = AttrPath([&outer.child("value").0, inner].concat());
            (keys.map(|key| &**key).eq(["type", "value"]) && attributes.holds(&deeper))
                .then_some(deeper)
        })
    }
}
