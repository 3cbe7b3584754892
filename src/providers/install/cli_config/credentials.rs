//! The token for a host: from its variable, else its `credentials` block, else the helper.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use parking_lot::Mutex;
use secrecy::SecretString;

use super::syntax::{ConfigError, ConfigNode, FileLine};
use super::{Environment, host_name};
use crate::providers::install::error::{HelperError, InstallProblem, TokenAdvice};
use crate::providers::install::{Platform, version};
use crate::providers::plugin::hide_variables;

/// The tokens for registries and mirrors. Every host is normalized by [`host_name`].
#[derive(Default)]
pub struct Credentials {
    variables: BTreeMap<String, SecretString>,
    /// A block without a token is kept as `None`, because it stops the helper from being asked.
    blocks: BTreeMap<String, Option<SecretString>>,
    helper: Option<Helper>,
}

/// A program that prints `{"token": ..}` when it is run with `get HOST`.
struct Helper {
    name: String,
    place: FileLine,
    /// `None` if it is not installed. As in OpenTofu, requests that need no token then still work.
    program: Option<PathBuf>,
    arguments: Vec<String>,
    /// The tokens by host. The lock is held while the helper runs, so that it prompts only once.
    answers: Mutex<BTreeMap<String, Option<SecretString>>>,
}

impl Credentials {
    /// In the name of `TF_TOKEN_<host>`, `_` stands for a dot and `__` for a hyphen.
    pub(super) fn from_variables(environment: &Environment<'_>) -> Credentials {
        let variables = environment.variables.keys().filter_map(|name| {
            let host = name.strip_prefix("TF_TOKEN_")?;
            let host = host_name(&host.replace("__", "-").replace('_', "."))?;
            Some((host, environment.variable(name)?.into()))
        });
        Credentials {
            variables: variables.collect(),
            ..Credentials::default()
        }
    }

    /// Gives `host`, which has a port, the `TF_TOKEN_` variable of the same name without the port,
    /// unless it has a variable of its own.
    pub(super) fn extend_to_port(&mut self, host: &str) {
        let without_port = host.rsplit_once(':');
        if let Some(token) = without_port.and_then(|(name, _)| self.variables.get(name).cloned()) {
            self.variables.entry(host.to_owned()).or_insert(token);
        }
    }

    pub(super) fn read_block(
        &mut self,
        host: String,
        block: &ConfigNode,
    ) -> Result<(), ConfigError> {
        let token = block.get("token")?.map(ConfigNode::text).transpose()?;
        let token = token.filter(|token| !token.is_empty());
        self.blocks.insert(host, token.map(SecretString::from));
        Ok(())
    }

    pub(super) fn read_helper(
        &mut self,
        name: &str,
        block: &ConfigNode,
        environment: &Environment<'_>,
    ) -> Result<(), ConfigError> {
        if let Some(other) = self.helper.as_ref().filter(|other| other.name != name) {
            let one = format!("one credentials_helper, but {} has another", other.place);
            return Err(block.place.expected(one));
        }
        let arguments = block.elements("args")?.into_iter();
        let arguments = arguments.map(|argument| argument.text().map(str::to_owned));
        self.helper = Some(Helper {
            name: name.to_owned(),
            place: block.place.clone(),
            program: find_helper(name, environment),
            arguments: arguments.collect::<Result<_, _>>()?,
            answers: Mutex::default(),
        });
        Ok(())
    }

    pub fn token(&self, host: &str) -> Result<Option<SecretString>, InstallProblem> {
        match (
            self.variables.get(host),
            self.blocks.get(host),
            &self.helper,
        ) {
            (Some(token), ..) => Ok(Some(token.clone())),
            (_, Some(token), _) => Ok(token.clone()),
            (.., Some(helper)) => helper.token(host),
            _ => Ok(None),
        }
    }

    /// What to do when `host` denies a request that had no token.
    pub fn advice(&self, host: String) -> TokenAdvice {
        match &self.helper {
            Some(helper) if helper.program.is_none() => TokenAdvice::NoHelper {
                name: helper.name.clone(),
                place: helper.place.clone(),
            },
            _ => TokenAdvice::Missing { host },
        }
    }
}

impl Helper {
    fn token(&self, host: &str) -> Result<Option<SecretString>, InstallProblem> {
        let Some(program) = &self.program else {
            return Ok(None);
        };
        let mut answers = self.answers.lock();
        if let Some(token) = answers.get(host) {
            return Ok(token.clone());
        }
        let token = self
            .ask(program, host)
            .map_err(|cause| InstallProblem::Helper {
                program: program.clone(),
                host: host.to_owned(),
                cause,
            })?;
        answers.insert(host.to_owned(), token.clone());
        Ok(token)
    }

    fn ask(&self, program: &Path, host: &str) -> Result<Option<SecretString>, HelperError> {
        #[derive(serde::Deserialize)]
        struct Answer {
            token: Option<String>,
        }

        let mut command = Command::new(program);
        command.args(&self.arguments).args(["get", host]);
        hide_variables(&mut command);
        let output = command.stdin(Stdio::null()).output();
        let output = output.map_err(HelperError::Spawn)?;
        if !output.status.success() {
            return Err(HelperError::Failed(output.status));
        }
        let answer: Answer =
            serde_json::from_slice(&output.stdout).map_err(|_| HelperError::Malformed)?;
        Ok(answer.token.map(SecretString::from))
    }
}

/// The newest of the files `terraform-credentials-NAME[_vVERSION]`.
fn find_helper(name: &str, environment: &Environment<'_>) -> Option<PathBuf> {
    let stem = format!("terraform-credentials-{name}");
    let folders = (environment.plugin_folders())
        .flat_map(|folder| [folder.join(Platform::current().to_string()), folder]);
    let entries = folders.flat_map(fs_err::read_dir).flatten().flatten();
    let versions = entries.filter_map(|entry| {
        let version = match entry.file_name().to_str()?.strip_prefix(&stem)? {
            "" => None,
            rest => version::parse(rest.strip_prefix("_v")?.split('_').next()?),
        };
        Some((version, entry.path()))
    });
    let (_, program) = versions.filter(|(_, path)| path.is_file()).max()?;
    Some(program)
}
