//! What every command is given: the global flags, the environment and the terminal.

mod output;
mod prompts;

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use clap::ValueEnum;

use super::arguments::GlobalFlags;
use super::{CommandResult, Failure};
use crate::model::Secrets;
use crate::state::AwsEnvironment;

const DEFAULT_PARALLELISM: usize = 10;
const MAX_PARALLELISM: usize = 256;

/// How much is logged. `-v` is `Info`; `-vv` is `Debug`, which adds the providers' logs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, ValueEnum)]
pub enum Level {
    Error,
    Warn,
    Info,
    Debug,
    Trace,
}

/// A command's access to its flags, its environment and the terminal. It is cheap to clone.
#[derive(Clone)]
pub struct Context {
    flags: GlobalFlags,
    variables: Arc<BTreeMap<String, String>>,
    secrets: Secrets,
    aws: Arc<OnceLock<AwsEnvironment>>,
    started_in: Arc<Path>,
    /// Why stdout stopped taking output. The command still runs to its end:
    /// an apply must record what it did even if nobody is reading.
    stdout_error: Arc<OnceLock<io::Error>>,
    /// Set when stdout is reserved for one Markdown page. The flag tells whether that was printed.
    markdown: Arc<OnceLock<AtomicBool>>,
}

impl Context {
    pub(super) fn new(flags: GlobalFlags) -> Context {
        let variables = std::env::vars_os()
            .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
            .collect();
        Context {
            flags,
            variables: Arc::new(variables),
            secrets: Secrets::default(),
            aws: Arc::default(),
            started_in: std::env::current_dir().unwrap_or_default().into(),
            stdout_error: Arc::default(),
            markdown: Arc::default(),
        }
    }

    /// Changes to the `--chdir` directory, and refuses invalid values of `PRAVO_LOG` and
    /// `PRAVO_DIAGNOSTICS`, which would otherwise be silently ignored.
    pub(super) fn enter(&self) -> Result<(), Failure> {
        if let Some(level) = self.variable("PRAVO_LOG")
            && Level::from_str(level, true).is_err()
        {
            return Err(Failure::error(format!(
                "PRAVO_LOG is {level:?}; it takes trace, debug, info, warn or error"
            )));
        }
        if let Some(form) = self.variable("PRAVO_DIAGNOSTICS")
            && !matches!(form, "rich" | "plain")
        {
            return Err(Failure::error(format!(
                "PRAVO_DIAGNOSTICS is {form:?}; it takes rich or plain"
            )));
        }
        let directory = self.directory_as_given();
        std::env::set_current_dir(directory).map_err(|error| {
            Failure::error(format!("cannot enter {}: {error}", directory.display()))
        })
    }

    /// The root's directory. `--chdir` has been followed already.
    pub fn directory(&self) -> &Path {
        Path::new(".")
    }

    /// The working directory before `--chdir`.
    pub fn started_in(&self) -> &Path {
        &self.started_in
    }

    pub(super) fn directory_as_given(&self) -> &Path {
        self.flags.chdir.as_deref().unwrap_or(self.directory())
    }

    pub fn json(&self) -> bool {
        self.flags.json
    }

    /// The secrets that the command has come across so far.
    pub fn secrets(&self) -> &Secrets {
        &self.secrets
    }

    /// The AWS environment. It is made once, so that all the states that a command opens share
    /// their logins.
    pub fn aws(&self, make: impl FnOnce() -> AwsEnvironment) -> &AwsEnvironment {
        self.aws.get_or_init(make)
    }

    /// Whether secrets are redacted in output that describes a run or a root.
    pub fn withholds_secrets(&self) -> bool {
        self.withholds_unless_requested(false)
    }

    /// Whether secrets are redacted. `--withhold-sensitive` decides if it is given. Otherwise they
    /// are, unless `is_requested`: the user asked for this very value, by name or as data.
    pub fn withholds_unless_requested(&self, is_requested: bool) -> bool {
        self.flags.withhold_sensitive.unwrap_or(!is_requested)
    }

    pub fn identity(&self) -> Option<&str> {
        self.flags.identity.as_deref()
    }

    pub fn actor(&self) -> Option<&str> {
        let flag = self.flags.actor.as_deref();
        flag.or(self.variable("PRAVO_ACTOR"))
    }

    pub fn reason(&self) -> Option<&str> {
        let flag = self.flags.reason.as_deref();
        flag.or(self.variable("PRAVO_REASON"))
    }

    pub fn variables(&self) -> &BTreeMap<String, String> {
        &self.variables
    }

    /// An environment variable, unless it is unset or empty.
    pub fn variable(&self, name: &str) -> Option<&str> {
        let value = self.variables.get(name)?;
        (!value.is_empty()).then_some(value)
    }

    pub fn user_home(&self) -> Option<PathBuf> {
        std::env::home_dir()
    }

    /// Where providers, schemas and the remembered heads of states are kept.
    pub fn home(&self) -> Result<PathBuf, Failure> {
        self.variable("PRAVO_HOME")
            .map(PathBuf::from)
            .or_else(|| Some(self.user_home()?.join(".pravo")))
            .ok_or_else(|| Failure::error("there is no home directory; set PRAVO_HOME"))
    }

    pub fn parallelism(&self) -> Result<usize, Failure> {
        let Some(text) = self.variable("PRAVO_PARALLELISM") else {
            return Ok(DEFAULT_PARALLELISM);
        };
        let number = text.parse().ok();
        number
            .filter(|number| (1..=MAX_PARALLELISM).contains(number))
            .ok_or_else(|| {
                Failure::error(format!(
                    "PRAVO_PARALLELISM is {text:?}; it takes a number from 1 to {MAX_PARALLELISM}"
                ))
            })
    }

    pub fn level(&self) -> Level {
        match self.flags.verbose {
            0 => self
                .variable("PRAVO_LOG")
                .and_then(|level| Level::from_str(level, true).ok())
                .unwrap_or(Level::Warn),
            1 => Level::Info,
            2 => Level::Debug,
            _ => Level::Trace,
        }
    }

    /// Runs a command's asynchronous work. The future stays on this thread, so
    /// it may hold an evaluator; workers keep connections and leases alive meanwhile.
    pub fn block_on(&self, work: impl Future<Output = CommandResult>) -> CommandResult {
        // This fails only if a rustls crypto provider is installed already.
        #[expect(
            deprecated,
            reason = "ring lacks post-quantum key exchange, but builds anywhere"
        )]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let runtime = tokio::runtime::Builder::new_multi_thread()
            .worker_threads(2)
            .enable_all()
            .build()?;
        let outcome = runtime.block_on(work);
        // An unanswered prompt would block a full shutdown for ever.
        runtime.shutdown_timeout(Duration::from_secs(1));
        outcome
    }
}
