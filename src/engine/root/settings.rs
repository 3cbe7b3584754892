//! `$settings`: where the state is, and how often records are read again.

use std::path::Path;
use std::time::Duration;

use pravo_cue::load::Tags;
use pravo_cue::{Data, Value, View, nearest};

use super::age::{Age, AgeError};
use super::discovery::name_of;
use super::error::{fault, listed};
use super::kind::Marker;
use super::specification::Specification;
use super::{RootError, Variables};
use crate::files::cue_files;
use crate::providers::Functions;
use crate::state::{Location, S3Location};

pub const SETTINGS: &str = "$settings";
pub const DEFAULT_STATE: &str = "pravo.state";
const DEFAULT_VERIFY: Age = Age::Within(Duration::from_hours(48));
const BUCKET_KEYS: [&str; 5] = ["bucket", "prefix", "region", "endpoint", "path_style"];
/// The settings that say how to access a bucket. They do not affect which state is found there.
pub const LOGIN_KEYS: [&str; 5] = [
    "profile",
    "access_key",
    "secret_key",
    "assume_role",
    "kms_key_id",
];

#[derive(Clone, Debug)]
pub struct Settings {
    pub state: Location,
    pub refresh: Age,
    /// How long a verification lets plans skip a resource.
    pub verify: Age,
}

/// Loads only the settings, without checking the rest of the root, so that a state can be inspected
/// while its root has conflicts.
pub fn settings(
    directory: &Path,
    tags: &Tags,
    functions: &Functions,
    variables: &Variables,
) -> Result<Settings, RootError> {
    if cue_files(directory).is_ok_and(|files| files.is_empty()) {
        return Ok(Settings::default_in(directory));
    }
    Specification::load(directory, tags, functions)?.settings(variables)
}

impl Settings {
    fn default_in(directory: &Path) -> Settings {
        Settings {
            state: Location::Local(directory.join(DEFAULT_STATE)),
            refresh: Age::default(),
            verify: DEFAULT_VERIFY,
        }
    }
}

impl Specification {
    pub(super) fn settings_block(&mut self) -> Option<Value> {
        let root = self.cue.root();
        self.field(root, SETTINGS)
    }

    /// Checks the keys of `$settings` and what they read. The values are checked too, unless they
    /// depend on an environment variable.
    pub fn check_settings(&mut self) -> Result<(), RootError> {
        let Some(block) = self.settings_block() else {
            return Ok(());
        };
        let keys = ["state", "refresh", "verify"];
        self.check_keys(block, SETTINGS, &keys, "state and refresh")?;
        let mut is_settled = true;
        for address in self.reads(block) {
            let read = self.at(&address)?;
            let marker = self.marker(read);
            if let Some(marker) = marker.filter(|&marker| marker != Marker::Env) {
                let what = match marker {
                    Marker::SecretEnv => "a #SecretEnv",
                    other => other.noun(),
                };
                let message = format!(
                    "{SETTINGS} reads {address}, which is {what}; settings may read only tags and #Env values"
                );
                return Err(RootError::invalid(message, self.position(block)));
            }
            is_settled = false;
        }
        if is_settled {
            self.read_settings()?;
        }
        Ok(())
    }

    pub fn settings(&mut self, variables: &Variables) -> Result<Settings, RootError> {
        self.check_settings()?;
        let read = self.settings_block().map(|block| self.reads(block));
        let settings = match read.filter(|read| !read.is_empty()) {
            None => self.read_settings()?,
            // Fill the variables in a scratch evaluator. Some commands must leave them unset in the
            // root, but still need to find the state.
            Some(read) => self.with_scratch_evaluator(|specification| {
                specification.fill_variables(&read, variables)?;
                specification.read_settings()
            })?,
        };
        if let Location::Local(path) = &settings.state
            && path.is_file()
        {
            let message = format!(
                "the state {} is a file; it must be a directory",
                settings.state
            );
            return Err(RootError::unusable(message, None));
        }
        Ok(settings)
    }

    fn read_settings(&mut self) -> Result<Settings, RootError> {
        let mut settings = Settings::default_in(&self.directory);
        let Some(block) = self.settings_block() else {
            return Ok(settings);
        };
        if let Some(state) = self.field(block, "state") {
            settings.state = self.location(state, &format!("{SETTINGS}.state"), &[])?;
        }
        for (key, age) in [
            ("refresh", &mut settings.refresh),
            ("verify", &mut settings.verify),
        ] {
            if let Some(text) = self.text_setting(block, SETTINGS, key)? {
                *age = text.parse().map_err(|error: AgeError| {
                    RootError::invalid(format!("{SETTINGS}.{key}: {error}"), self.position(block))
                })?;
            }
        }
        Ok(settings)
    }

    /// Reads the `state` of a `#RemoteOutputs`, and the key of an OpenTofu state in its bucket.
    pub fn remote_location(
        &mut self,
        block: Value,
        name: &str,
    ) -> Result<(Location, Option<String>), RootError> {
        let location = self.location(block, name, &["key"])?;
        let key = self.nonempty_setting(block, name, "key")?;
        if key.is_some() && matches!(location, Location::Local(_)) {
            let message = format!("{name}.key needs a bucket; a file is named by path");
            return Err(RootError::invalid(message, self.position(block)));
        }
        Ok((location, key))
    }

    /// Reads a `#StateSettings`. `name` names it in messages, and `more` are further keys to allow.
    fn location(&mut self, block: Value, name: &str, more: &[&str]) -> Result<Location, RootError> {
        let keys = [&["backend", "path"][..], &BUCKET_KEYS, &LOGIN_KEYS, more].concat();
        self.check_keys(block, name, &keys, &listed(&keys))?;
        let at = self.position(block);
        let refuse = |message: String| Err(RootError::invalid(message, at.clone()));
        let s3_key = (BUCKET_KEYS.into_iter().chain(LOGIN_KEYS))
            .find(|key| self.field(block, key).is_some());
        let path_style = self.setting(block, name, "path_style", "true or false", Data::as_bool)?;
        let mut text = |key| self.text_setting(block, name, key);
        let (path, bucket) = (text("path")?, text("bucket")?);
        let implied = if bucket.is_some() { "s3" } else { "local" };
        let foreign = |key, owner, backend| {
            refuse(format!(
                "{name}.{key} is a key of the {owner} backend, but the backend is {backend}"
            ))
        };
        match (text("backend")?.as_deref().unwrap_or(implied), path, s3_key) {
            ("local", _, Some(key)) => foreign(key, "s3", "local"),
            ("local", Some(path), _) if path.is_empty() => refuse(format!("{name}.path is empty")),
            ("local", path, _) => {
                let path = path.as_deref().unwrap_or(DEFAULT_STATE);
                Ok(Location::Local(self.directory.join(path)))
            }
            ("s3", Some(_), _) => foreign("path", "local", "s3"),
            ("s3", None, _) => match bucket.filter(|bucket| !bucket.is_empty()) {
                None => refuse(format!("{name}.bucket is required by the s3 backend")),
                Some(bucket) => Ok(Location::S3(S3Location {
                    bucket,
                    prefix: text("prefix")?.unwrap_or_default(),
                    region: text("region")?,
                    endpoint: text("endpoint")?,
                    path_style,
                    profile: text("profile")?,
                    access_key: text("access_key")?,
                    secret_key: text("secret_key")?.map(Into::into),
                    kms_key_id: self.nonempty_setting(block, name, "kms_key_id")?,
                    assume_role: self.assume_role(block, name)?.map(Box::new),
                })),
            },
            _ => refuse(format!(r#"{name}.backend must be "local" or "s3""#)),
        }
    }

    pub(super) fn check_keys(
        &mut self,
        block: Value,
        name: &str,
        keys: &[&str],
        takes: &str,
    ) -> Result<(), RootError> {
        for (key, value) in self.members(block) {
            if !keys.contains(&&*key) {
                let message = format!("{name}.{key} is not a setting (the block takes {takes})");
                let mut fault = fault(message, self.position(value));
                let meant = nearest(&key, keys.iter().copied());
                fault.hint = meant.map(|meant| format!("did you mean {meant}?"));
                return Err(RootError::Invalid(fault.into()));
            }
        }
        let message = match self.cue.view(block) {
            View::Struct | View::Unknown => return Ok(()),
            View::Failed(error) => return Err(RootError::evaluating(error)),
            View::Scalar(_) | View::List => format!("{name} must be a struct"),
            View::Open(_) | View::Incomplete(_) => self.not_concrete(block, name),
        };
        Err(RootError::invalid(message, self.position(block)))
    }

    /// Reads a string and rejects `""`, so that an empty variable cannot switch the setting off.
    pub(super) fn nonempty_setting(
        &mut self,
        block: Value,
        name: &str,
        key: &str,
    ) -> Result<Option<String>, RootError> {
        self.setting(block, name, key, "a string that is not empty", |data| {
            data.as_str().filter(|it| !it.is_empty()).map(Into::into)
        })
    }

    pub(super) fn text_setting(
        &mut self,
        block: Value,
        name: &str,
        key: &str,
    ) -> Result<Option<String>, RootError> {
        self.setting(block, name, key, "a string", |data| {
            data.as_str().map(str::to_owned)
        })
    }

    pub(super) fn setting<T>(
        &mut self,
        block: Value,
        name: &str,
        key: &str,
        expected: &str,
        convert: impl Fn(&Data) -> Option<T>,
    ) -> Result<Option<T>, RootError> {
        let Some(value) = self.field(block, key) else {
            return Ok(None);
        };
        let name = format!("{name}.{key}");
        let message = match self.cue.view(value) {
            View::Scalar(data) if convert(&data).is_some() => return Ok(convert(&data)),
            View::Struct | View::List => match self.cue.reveal(value) {
                Ok(data) if convert(&data).is_some() => return Ok(convert(&data)),
                Ok(_) => format!("{name} must be {expected}"),
                Err(errors) => return Err(RootError::Evaluating(errors)),
            },
            View::Failed(error) => return Err(RootError::evaluating(error)),
            View::Scalar(_) => format!("{name} must be {expected}"),
            _ => self.not_concrete(value, &name),
        };
        Err(RootError::invalid(message, self.position(value)))
    }

    /// A message that says why the value called `name` is not concrete.
    pub fn not_concrete(&mut self, value: Value, name: &str) -> String {
        let cause = match self.cue.view(value) {
            View::Unknown => format!(
                "it reads {}, which is not known yet",
                listed(self.reads(value))
            ),
            View::Incomplete(error) => match self.cue.missing_dependency(value) {
                Some(field) if self.cue.at(&field).is_some() => format!(
                    "it depends on {}, which has no value (give it one, or pass -t if it is a tag)",
                    name_of(&field)
                ),
                _ => error.message,
            },
            _ => "give it a value, or pass -t if it is a tag".to_owned(),
        };
        format!("{name} is not concrete: {cause}")
    }
}
