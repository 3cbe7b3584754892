//! The errors of installing a provider or fetching a module.

use std::fmt::Display;
use std::io;
use std::path::PathBuf;
use std::process::ExitStatus;
use std::time::Duration;

use pravo_cue::Diagnostics;
use reqwest::StatusCode;
use url::Url;

use super::Platform;
use super::archive::UnpackError;
use super::cli_config::{ConfigError, FileLine};
use super::fetch::authority;
use super::lock::FILE_NAME;
use super::retry::{MAX_RETRY_AFTER, root_cause};
use super::signature::SignatureError;
use super::version::UnmetConstraint;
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
    Io(#[from] io::Error),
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
    #[error(
        "no version {}is built for {platform} with plugin protocol 5 or 6{}",
        .unmet.wanted(),
        .unmet.hint()
    )]
    NoVersion {
        unmet: UnmetConstraint,
        platform: Platform,
    },
    /// Has one entry for each place that was searched.
    #[error("{}", Vec::from_iter(.0.iter().map(Absence::to_string)).join(",\nand "))]
    NotFound(Vec<Absence>),
    #[error("cannot get {address}: {cause}")]
    Request {
        address: String,
        cause: RequestError,
    },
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
        cause: HelperError,
    },
    #[error("the token for {0} holds a line break or another control character")]
    BadToken(String),
    #[error("the download of {file} is refused: {cause}. Nothing was installed")]
    Untrusted { file: String, cause: TrustError },
    #[error("cannot unpack its archive: {0}")]
    Archive(#[from] UnpackError),
    #[error(transparent)]
    Io(#[from] io::Error),
}

#[derive(Debug, thiserror::Error)]
#[error("{place} does not have {what}")]
pub struct Absence {
    place: String,
    what: String,
}

#[derive(Debug, thiserror::Error)]
pub enum RequestError {
    /// The error's URL is removed, since it may hold a secret.
    #[error("{}", root_cause(.0))]
    Transport(reqwest::Error),
    #[error("{0}")]
    Status(StatusCode),
    #[error("{status}; {advice}")]
    Unauthorized {
        status: StatusCode,
        advice: TokenAdvice,
    },
    #[error(
        "{status}; the server asks for a wait of {} seconds, and the limit is {}",
        .wait.as_secs(),
        MAX_RETRY_AFTER.as_secs()
    )]
    WaitTooLong { status: StatusCode, wait: Duration },
    #[error("only https is allowed, or http to this machine")]
    Insecure,
    #[error("too many redirects")]
    TooManyRedirects,
    #[error("it is larger than the limit of {limit_mib} MiB")]
    TooLarge { limit_mib: u64 },
    #[error("it holds a bad link: {0}")]
    BadLink(url::ParseError),
    #[error("the answer is not what the protocol says: {0}")]
    Malformed(serde_json::Error),
    #[error("the answer does not say where the module is")]
    NoLocation,
}

/// Why a host may have denied a request.
#[derive(Debug, thiserror::Error)]
pub enum TokenAdvice {
    #[error(
        "a token for {host} goes in TF_TOKEN_<host>, or in a credentials block of OpenTofu's CLI configuration"
    )]
    Missing { host: String },
    #[error("terraform-credentials-{name}, which {place} names, is not installed")]
    NoHelper { name: String, place: FileLine },
    #[error("the token for {host} does not follow a redirect to it")]
    Redirected { host: String },
    #[error("the token for {host} was not accepted")]
    Refused { host: String },
}

/// Why a credentials helper failed. Its output may hold a token, so none of that is kept.
#[derive(Debug, thiserror::Error)]
pub enum HelperError {
    #[error(transparent)]
    Spawn(io::Error),
    #[error("it ended with {0}; run it yourself to see why")]
    Failed(ExitStatus),
    #[error("it did not print a JSON object like {{\"token\": \"...\"}}")]
    Malformed,
}

#[derive(Debug, thiserror::Error)]
pub enum TrustError {
    #[error("the registry gives no signature or no signing key")]
    Unsigned,
    #[error(transparent)]
    Signature(SignatureError),
    #[error("its checksum is not the one on the signed list")]
    NotOnSignedList,
    #[error("its checksum is not the published one")]
    NotPublished,
}

impl InstallProblem {
    pub fn for_provider(self, provider: &ProviderSource) -> InstallError {
        InstallError::Provider {
            provider: provider.clone(),
            problem: Box::new(self),
        }
    }

    pub(super) fn not_found(place: impl Display, what: &str) -> InstallProblem {
        InstallProblem::NotFound(vec![Absence {
            place: place.to_string(),
            what: what.to_owned(),
        }])
    }

    /// An error for a failed request. It omits the URL's password and query, which may be secret.
    pub fn request(url: &Url, cause: RequestError) -> InstallProblem {
        InstallProblem::Request {
            address: format!("{}://{}{}", url.scheme(), authority(url), url.path()),
            cause,
        }
    }
}
