//! The ways in which a registry, or the setting that names it, can be unusable.

use std::path::PathBuf;
use std::sync::Arc;

use docker_credential::CredentialRetrievalError;
use oci_client::errors::OciDistributionError;
use pravo_cue::{Diagnostic, Diagnostics};
use reqwest::StatusCode;

use super::MAX_TAG_PAGES;
use crate::providers::root_cause;

#[derive(Debug, thiserror::Error)]
pub enum RegistryError {
    /// Without its URL, which may hold a signature.
    #[error("{}", root_cause(.0))]
    Transport(reqwest::Error),
    #[error("{}", root_cause(.0))]
    Client(Box<OciDistributionError>),
    #[error(transparent)]
    Url(url::ParseError),
    #[error("it does not answer")]
    LoginTimeout,
    #[error("the upload takes too long")]
    UploadTimeout,
    #[error("access is denied")]
    Denied,
    #[error("{status}: {advice}")]
    Unauthorized {
        status: StatusCode,
        advice: Arc<LoginAdvice>,
    },
    #[error("it answers {0}")]
    Status(StatusCode),
    #[error("its token cannot stand in a header")]
    BadToken,
    #[error("it redirects away from https")]
    InsecureRedirect,
    #[error("there are too many redirects")]
    TooManyRedirects,
    #[error("its answer is larger than the limit of {limit_mib} MiB")]
    TooLarge { limit_mib: u64 },
    #[error("its answer is not what the protocol says")]
    Malformed,
    #[error("its list of tags is malformed")]
    MalformedTags,
    #[error("it has more than {MAX_TAG_PAGES} pages of tags")]
    TooManyTags,
    #[error("the tag {tag} is not a CUE module")]
    NotAModule { tag: String },
    #[error("what it sent for {tag} has not the digest {digest}")]
    WrongDigest { tag: String, digest: String },
}

/// Why a registry may have refused a login. Each `place` is a file or a variable.
#[derive(Debug, thiserror::Error)]
pub enum LoginAdvice {
    #[error("there are no credentials; run \"docker login {host}\"")]
    NoCredentials { host: String },
    #[error("the token in {} was not accepted; run \"cue login\" again", .0.display())]
    TokenRefused(PathBuf),
    #[error("the credentials from {place} were not accepted")]
    CredentialsRefused { place: String },
    #[error(transparent)]
    Unreadable(#[from] Diagnostic),
    #[error("{} is not valid JSON", .0.display())]
    MalformedLogins(PathBuf),
    #[error("{place} is not a JSON object")]
    MalformedConfig { place: String },
    #[error("{place} gave no credentials: {cause}")]
    UnusableEntry {
        place: String,
        cause: CredentialRetrievalError,
    },
    #[error(
        "{place} has an identity token, which pravo cannot use; log in with a name and a password"
    )]
    IdentityToken { place: String },
    #[error("{program} gave no credentials; run \"docker login {host}\"")]
    HelperFailed { program: String, host: String },
}

/// What is wrong with `CUE_REGISTRY`. A registry is not quoted, since someone may have put a
/// password in it. The empty `prefix` stands for all other modules.
#[derive(Debug, thiserror::Error)]
pub enum RoutesError {
    #[error(transparent)]
    Cue(#[from] Diagnostics),
    #[error(transparent)]
    Shape(#[from] serde_json::Error),
    #[error("a prefix is not a module path, like example.com/lib")]
    BadPrefix,
    #[error("the registry for {} {problem}", modules_below(.prefix))]
    BadRoute {
        prefix: String,
        problem: RouteProblem,
    },
    #[error("there are two registries for {}", modules_below(.prefix))]
    Duplicate { prefix: String },
    #[error("{host} is both secure and insecure")]
    MixedSecurity { host: String },
}

#[derive(Debug, thiserror::Error)]
pub enum RouteProblem {
    #[error("is not of the form HOST[:PORT][/PREFIX][+insecure|+secure], or none")]
    Malformed,
    #[error("has a prefixForTags that no tag can start with")]
    BadTagPrefix,
    #[error("has stripPrefix, which needs the pathEncoding \"path\"")]
    StripsHashedPath,
    #[error("needs a repository after its host, for stripPrefix or its pathEncoding")]
    NoRepository,
}

fn modules_below(prefix: &str) -> &str {
    match prefix {
        "" => "all other modules",
        prefix => prefix,
    }
}
