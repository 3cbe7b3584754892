//! The errors of installing a provider or fetching a module.

use std::fmt::Display;
use std::path::PathBuf;

use pravo_cue::Diagnostics;
use url::Url;

use super::Platform;
use super::cli_config::{ConfigError, FileLine};
use super::fetch::authority;
use super::lock::FILE_NAME;
use crate::model::ProviderSource;

#[derive(Debug, thiserror::Error)]
pub enum InstallError {
    #[error("provider {}: {problem}", .provider.short())]
    Provider {
        provider: ProviderSource,
        problem: Box<InstallProblem>,
    },
    #[error(
        "{FILE_NAME} is damaged; repair it, or run \"pravo init --upgrade\" to write it afresh:\n{0}"
    )]
    Lock(Diagnostics),
    #[error(transparent)]
    Io(#[from] std::io::Error),
}

/// What went wrong, without saying for which provider or module.
#[derive(Debug, thiserror::Error)]
pub enum InstallProblem {
    #[error(
        "$version {0:?} is not a version constraint; write one like \"1.2.3\", \"~> 1.2\" or \">= 1.2, < 2.0\""
    )]
    Constraint(String),
    #[error("it is not in {FILE_NAME}; run \"pravo init\"")]
    NotLocked,
    #[error(
        "{FILE_NAME} has v{locked}, which does not meet $version {constraint:?}; run \"pravo init\""
    )]
    LockConflictsWithConstraint { locked: String, constraint: String },
    #[error("{} holds no executable named terraform-provider-{name}", .folder.display())]
    NoExecutable { folder: PathBuf, name: String },
    #[error("$path {} does not exist", .0.display())]
    NoPath(PathBuf),
    #[error(
        "{origin} does not match the checksums that {FILE_NAME} has for v{version} on {platform}; \
         it has {found}. Nothing was installed. If you trust this package, run \"pravo init --upgrade\""
    )]
    Mismatch {
        origin: String,
        version: String,
        platform: Platform,
        found: String,
    },
    #[error("no version {wanted}is built for {platform} with plugin protocol 5 or 6{newest}")]
    NoVersion {
        wanted: String,
        platform: Platform,
        newest: String,
    },
    /// One sentence for each place that was asked.
    #[error("{}", .0.join(",\nand "))]
    NotFound(Vec<String>),
    #[error("cannot get {address}: {cause}")]
    Request { address: String, cause: String },
    #[error("{0}. Nothing is installed while OpenTofu's CLI configuration cannot be used")]
    Config(#[from] ConfigError),
    #[error("no method of the provider_installation block at {0} includes it")]
    NoMethod(FileLine),
    #[error(
        "pravo cannot install from the oci_mirror at {0}; exclude the provider from it and list \
         another method, or set PRAVO_PROVIDER_MIRROR"
    )]
    OciMirror(FileLine),
    #[error(
        "pravo does not follow the dev_overrides entry at {0}; set the provider's $path to run \
         that build, or remove the entry"
    )]
    DevOverride(FileLine),
    #[error("the credentials helper {} failed to get {host}: {cause}", .program.display())]
    Helper {
        program: PathBuf,
        host: String,
        cause: String,
    },
    #[error("the token for {0} holds a line break or another control character")]
    BadToken(String),
    #[error("the download of {file} is refused: {cause}. Nothing was installed")]
    Untrusted { file: String, cause: String },
    #[error("cannot unpack its archive: {0}")]
    Archive(String),
    #[error(transparent)]
    Io(#[from] std::io::Error),
}

impl InstallProblem {
    pub fn for_provider(self, provider: &ProviderSource) -> InstallError {
        InstallError::Provider {
            provider: provider.clone(),
            problem: Box::new(self),
        }
    }

    pub(super) fn not_found(place: impl Display, what: &str) -> InstallProblem {
        InstallProblem::NotFound(vec![format!("{place} does not have {what}")])
    }

    /// An error for a failed request. It omits the URL's password and query, which may be secret.
    pub fn request(url: &Url, cause: impl ToString) -> InstallProblem {
        InstallProblem::Request {
            address: format!("{}://{}{}", url.scheme(), authority(url), url.path()),
            cause: cause.to_string(),
        }
    }
}
