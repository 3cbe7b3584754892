//! Choosing a version of a provider, getting it onto the disk, and checking that it is the same
//! package as last time.

mod archive;
mod cli_config;
mod disk;
mod error;
mod fetch;
mod hash;
mod installer;
mod lock;
mod mirror;
mod obtain;
mod package;
mod registry;
mod remote;
mod retry;
mod route;
mod signature;
mod staging;
mod tofu_root;
mod version;

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use url::Url;

pub use self::archive::{unpack, unpack_any};
use self::cli_config::CliConfig;
pub use self::cli_config::{Environment, host_name};
pub use self::error::{InstallError, InstallProblem, RequestError};
pub use self::fetch::{CONNECT_TIMEOUT, Http, USER_AGENT, http_client, link};
pub use self::hash::{of_folder as hash_of_folder, of_sums as hash_of_sums, sha256, stamp};
pub use self::installer::{Installer, in_parallel};
pub use self::lock::{FILE_NAME as LOCK_FILE, LockFile, SourcePin};
pub use self::package::{Package, Platform, UNRELEASED};
pub use self::remote::{RemoteApi, Service};
pub use self::retry::root_cause;
pub use self::staging::Staging;
pub use self::tofu_root::{LOCK_FILE as TOFU_LOCK_FILE, tofu_locked};
pub use self::version::{Constraint, UnmetConstraint, of_module as module_version};

/// The settings that say where providers come from and where they are stored.
pub struct InstallSettings {
    /// Downloads and caches go below this folder.
    home: PathBuf,
    /// A network mirror, which then stands in for every registry.
    mirror: Option<Url>,
    /// The address at which to ask for a host, where that is not `https://HOST/`.
    registries: BTreeMap<String, Url>,
    config: CliConfig,
    observer: DownloadObserver,
}

pub type DownloadObserver = Arc<dyn Fn(&DownloadTarget, DownloadEvent<'_>) + Send + Sync>;

/// The provider or module that is being downloaded.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct DownloadTarget {
    pub kind: DownloadKind,
    pub name: String,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum DownloadKind {
    Provider,
    Module,
}

impl fmt::Display for DownloadKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            DownloadKind::Provider => "provider",
            DownloadKind::Module => "module",
        })
    }
}

/// A report on a download, for a progress display.
pub enum DownloadEvent<'a> {
    Progress { bytes: u64, total: Option<u64> },
    Ended,
    Warning(&'a str),
}

impl InstallSettings {
    /// Adds what OpenTofu's CLI configuration says to pravo's own settings.
    pub fn new(
        home: PathBuf,
        mirror: Option<Url>,
        registries: BTreeMap<String, Url>,
        environment: &Environment<'_>,
        observer: DownloadObserver,
    ) -> InstallSettings {
        InstallSettings {
            config: CliConfig::load(environment, mirror.as_ref()),
            home,
            mirror,
            registries,
            observer,
        }
    }
}
