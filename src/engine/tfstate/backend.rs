//! Converts the settings of an OpenTofu backend to the location of its state.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use jiff::SignedDuration;

use super::TfstateLocation;
use crate::model::Value;
use crate::providers::RemoteState;
use crate::state::{AssumeRole, S3Location};

pub const STATE_FILE: &str = "terraform.tfstate";
pub const WORKSPACES: &str = "terraform.tfstate.d";

/// Settings about writing, locking, retries and validation, which reading a state can ignore.
const IGNORED_KEYS: [&str; 16] = [
    "acl",
    "dynamodb_endpoint",
    "dynamodb_table",
    "encrypt",
    "iam_endpoint",
    "kms_key_id",
    "lock_tags",
    "max_retries",
    "retry_mode",
    "skip_credentials_validation",
    "skip_metadata_api_check",
    "skip_region_validation",
    "skip_requesting_account_id",
    "skip_s3_checksum",
    "state_tags",
    "use_lockfile",
];

/// Why a backend's settings cannot be used. No message quotes a setting's value, which may be a
/// secret.
#[derive(Debug, thiserror::Error)]
pub enum BackendError {
    #[error("{0} is required")]
    Missing(String),
    #[error("{0} must be {1}")]
    Mistyped(String, &'static str),
    #[error("{0} is not a setting that pravo can follow")]
    Unsupported(String),
    #[error("the name of a workspace may not be empty or hold a slash")]
    Workspace,
}

type Result<T> = std::result::Result<T, BackendError>;

/// A block of backend settings. Each is removed from `rest` when it is read.
struct BackendSettings {
    name: String,
    rest: BTreeMap<Arc<str>, Value>,
}

/// The location of the state that `wanted` names. A relative path starts from `directory`.
pub fn location_of(wanted: &RemoteState, directory: &Path) -> Result<TfstateLocation> {
    let workspace = wanted.workspace.as_deref();
    if workspace.is_some_and(|name| name.is_empty() || name.contains('/')) {
        return Err(BackendError::Workspace);
    }
    let mut settings = BackendSettings {
        name: "config".to_owned(),
        rest: wanted.config.clone(),
    };
    let place = match &*wanted.backend {
        "s3" => in_bucket(&mut settings, workspace)?,
        _ => on_disk(&mut settings, workspace, directory)?,
    };
    settings.finish().map(|()| place)
}

fn on_disk(
    settings: &mut BackendSettings,
    workspace: Option<&str>,
    directory: &Path,
) -> Result<TfstateLocation> {
    let (path, folder) = (settings.text("path")?, settings.text("workspace_dir")?);
    let folder = Path::new(folder.as_deref().unwrap_or(WORKSPACES));
    Ok(TfstateLocation::File(match workspace {
        None => directory.join(path.as_deref().unwrap_or(STATE_FILE)),
        Some(name) => directory.join(folder).join(name).join(STATE_FILE),
    }))
}

fn in_bucket(settings: &mut BackendSettings, workspace: Option<&str>) -> Result<TfstateLocation> {
    (settings.rest).retain(|key, _| !IGNORED_KEYS.contains(&&**key));
    let mut endpoints = settings.block("endpoints")?;
    (endpoints.rest).retain(|key, _| !matches!(&**key, "dynamodb" | "iam"));
    let assume_role = assume_role(settings)?.map(Box::new);
    if assume_role.is_none() {
        settings.rest.remove("sts_endpoint");
        endpoints.rest.remove("sts");
    }
    let path_style = settings.flag("use_path_style")?;
    let bucket = Box::new(S3Location {
        bucket: settings.required("bucket")?,
        region: settings.text("region")?,
        endpoint: endpoints.text("s3")?.or(settings.text("endpoint")?),
        path_style: path_style.or(settings.flag("force_path_style")?),
        profile: settings.text("profile")?,
        access_key: settings.text("access_key")?,
        secret_key: settings.text("secret_key")?.map(Into::into),
        assume_role,
        ..S3Location::default()
    });
    endpoints.finish()?;
    let key = settings.required("key")?;
    // An empty prefix means no prefix, while an absent one means the default, `env:`.
    let has_prefix = settings.rest.contains_key("workspace_key_prefix");
    let key = match (workspace, settings.text("workspace_key_prefix")?) {
        (None, _) => key,
        (Some(name), Some(prefix)) => format!("{prefix}/{name}/{key}"),
        (Some(name), None) if has_prefix => format!("{name}/{key}"),
        (Some(name), None) => format!("env:/{name}/{key}"),
    };
    Ok(TfstateLocation::S3 { bucket, key })
}

/// Reads the `assume_role` block, or else the older top-level settings such as `role_arn`.
fn assume_role(settings: &mut BackendSettings) -> Result<Option<AssumeRole>> {
    let mut block = settings.block("assume_role")?;
    let (own, prefix) = match (
        block.rest.is_empty(),
        settings.rest.contains_key("role_arn"),
    ) {
        (false, _) => (&mut block, ""),
        (true, true) => (settings, "assume_role_"),
        (true, false) => return Ok(None),
    };
    let key = |name: &str| format!("{prefix}{name}");
    let duration = own.take("duration", "a duration like \"1h\"", |value| {
        value
            .as_str()?
            .parse::<SignedDuration>()
            .ok()?
            .try_into()
            .ok()
    })?;
    let mut list = |name| {
        own.take(&key(name), "a list of strings", |value| {
            value.as_list()?.iter().map(text).collect()
        })
    };
    let (policy_arns, transitive) = (list("policy_arns")?, list("transitive_tag_keys")?);
    let tags = own.take(&key("tags"), "a struct of strings", |value| {
        let tags = value.as_map()?.iter();
        (tags.map(|(name, value)| Some((name.to_string(), text(value)?)))).collect()
    })?;
    let role = AssumeRole {
        role_arn: own.required("role_arn")?,
        session_name: own.text("session_name")?,
        external_id: own.text("external_id")?.map(Into::into),
        source_identity: own.text("source_identity")?,
        duration,
        policy: own.text(&key("policy"))?,
        policy_arns: policy_arns.unwrap_or_default(),
        tags: tags.unwrap_or_default(),
        transitive_tag_keys: transitive.unwrap_or_default(),
    };
    block.finish().map(|()| Some(role))
}

impl BackendSettings {
    fn take<T>(
        &mut self,
        key: &str,
        expected: &'static str,
        read: impl FnOnce(&Value) -> Option<T>,
    ) -> Result<Option<T>> {
        let value = self.rest.remove(key).filter(|value| !value.is_null());
        let mistyped = || BackendError::Mistyped(self.path(key), expected);
        (value.map(|value| read(&value).ok_or_else(mistyped))).transpose()
    }

    /// Reads a string setting. An empty string counts as absent.
    fn text(&mut self, key: &str) -> Result<Option<String>> {
        let text = self.take(key, "a string", text)?;
        Ok(text.filter(|text| !text.is_empty()))
    }

    fn required(&mut self, key: &str) -> Result<String> {
        (self.text(key)?).ok_or_else(|| BackendError::Missing(self.path(key)))
    }

    fn flag(&mut self, key: &str) -> Result<Option<bool>> {
        self.take(key, "a bool", |value| text(value)?.parse().ok())
    }

    fn block(&mut self, key: &str) -> Result<BackendSettings> {
        let rest = self.take(key, "a struct", |value| value.as_map().cloned())?;
        let mut rest = rest.unwrap_or_default();
        rest.retain(|_, value| !value.is_null());
        let name = self.path(key);
        Ok(BackendSettings { name, rest })
    }

    /// Fails if a setting was not read, since ignoring it could select another state or identity.
    fn finish(self) -> Result<()> {
        match self.rest.keys().next() {
            Some(key) => Err(BackendError::Unsupported(self.path(key))),
            None => Ok(()),
        }
    }

    fn path(&self, key: &str) -> String {
        format!("{}.{key}", self.name)
    }
}

/// HCL converts numbers and bools to strings where one is wanted.
fn text(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.to_string()),
        Value::Number(number) => Some(number.to_string()),
        Value::Bool(flag) => Some(flag.to_string()),
        _ => None,
    }
}
