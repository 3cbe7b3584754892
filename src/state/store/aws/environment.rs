//! The `AWS_*` variables and other facts about the process that an AWS login depends on.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;

use super::cache::CredentialsCache;
use crate::state::S3Location;

/// Older names that OpenTofu still reads, each beside the one that replaced it.
const ALIASES: [(&str, &str); 4] = [
    ("AWS_ACCESS_KEY", "AWS_ACCESS_KEY_ID"),
    ("AWS_SECRET_KEY", "AWS_SECRET_ACCESS_KEY"),
    ("AWS_S3_ENDPOINT", "AWS_ENDPOINT_URL_S3"),
    ("AWS_STS_ENDPOINT", "AWS_ENDPOINT_URL_STS"),
];
/// Variables in which `~` and `$HOME` are expanded here, because container and job definitions pass
/// them on unexpanded.
const PATHS: [&str; 3] = [
    "AWS_CONFIG_FILE",
    "AWS_SHARED_CREDENTIALS_FILE",
    "AWS_CA_BUNDLE",
];

/// Clones share the cached results of `credential_process` commands.
#[derive(Clone, Default)]
pub struct AwsEnvironment {
    /// The `AWS_*` variables that are not empty.
    pub(super) variables: BTreeMap<String, String>,
    pub(super) user_home: Option<PathBuf>,
    /// The variables to remove from the environment of a `credential_process`.
    pub hidden_variables: Vec<&'static str>,
    /// Whether a `credential_process` can ask a person.
    pub has_terminal: bool,
    processes: Arc<Mutex<HashMap<String, Arc<CredentialsCache>>>>,
}

impl AwsEnvironment {
    pub fn new(all: &BTreeMap<String, String>, user_home: Option<PathBuf>) -> AwsEnvironment {
        let mut variables = all.clone();
        variables.retain(|name, value| name.starts_with("AWS_") && !value.is_empty());
        for (old, new) in ALIASES {
            if let Some(value) = variables.remove(old) {
                variables.entry(new.into()).or_insert(value);
            }
        }
        for (_, path) in (variables.iter_mut()).filter(|(name, _)| PATHS.contains(&name.as_str())) {
            let home = || user_home.as_ref()?.to_str();
            let value_of = |name: &str| all.get(name);
            *path = shellexpand::full_with_context_no_errors(path, home, value_of).into_owned();
        }
        AwsEnvironment {
            variables,
            user_home,
            ..AwsEnvironment::default()
        }
    }

    pub(super) fn variable(&self, name: &str) -> Option<&str> {
        self.variables.get(name).map(String::as_str)
    }

    /// The endpoint as far as it can be told without reading a profile.
    pub(in crate::state) fn endpoint<'a>(&'a self, location: &'a S3Location) -> Option<&'a str> {
        (location.endpoint.as_deref())
            .or(self.variable("AWS_ENDPOINT_URL_S3"))
            .or(self.variable("AWS_ENDPOINT_URL"))
    }

    /// The cache for one `credential_process` command. All states share it, because each run of the
    /// command may prompt the user.
    pub(super) fn process_cache(&self, command: &str) -> Arc<CredentialsCache> {
        let mut caches = self.processes.lock();
        caches.entry(command.into()).or_default().clone()
    }
}
