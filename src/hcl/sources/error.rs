//! The errors of locating and fetching a module.

use std::io;

use crate::git::GitError;
use crate::providers::download::{InstallProblem, UnmetConstraint};
use crate::providers::{InstallError, LOCK_FILE};

#[derive(Debug, thiserror::Error)]
pub enum SourceError {
    /// `module` is the source without its credentials.
    #[error("module {module}: {cause}")]
    Module { module: String, cause: Box<Cause> },
    #[error(transparent)]
    Lock(#[from] InstallError),
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// What went wrong with one module. [`Cause::of`] adds which module it was.
#[derive(Debug, thiserror::Error)]
pub enum Cause {
    #[error(transparent)]
    Address(#[from] AddressError),
    #[error("a local path is not fetched")]
    Local,
    #[error("it is not in {LOCK_FILE}; run \"pravo init\"")]
    NotLocked,
    #[error("it has not been fetched; run \"pravo init\"")]
    NotFetched,
    #[error(
        "{0} is not what {LOCK_FILE} has the checksum of; \"pravo init\" restores the module. \
         To change it, keep a copy of your own and name that by its path"
    )]
    Altered(String),
    #[error(
        "what was fetched does not match the checksum that {LOCK_FILE} has for it; it has {0}. \
         Nothing was installed. If you trust this package, run \"pravo init --upgrade\""
    )]
    Mismatch(String),
    #[error("no version {}is released{}", .0.wanted(), .0.hint())]
    NoVersion(UnmetConstraint),
    #[error("its package has no directory {0:?}")]
    NoDirectory(String),
    #[error("{0:?} matches more than one directory of its package")]
    ManyDirectories(String),
    #[error("its registry says that it is at {0}")]
    Location(Box<SourceError>),
    #[error("its registry says that it is in another registry")]
    InAnotherRegistry,
    #[error("git failed: {0}")]
    Git(GitError),
    #[error("its repository has no branch, tag or commit {0:?}")]
    NoReference(String),
    #[error(
        "OpenTofu has fetched both {0} and {1} for it, and pravo keeps one for each source and \
         version; say in each call which it is to be"
    )]
    TwoCopies(String, String),
    #[error("cannot tell which version OpenTofu has fetched, as {0} is damaged; run \"tofu init\"")]
    TofuManifest(String),
    #[error(transparent)]
    Download(#[from] InstallProblem),
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// What is wrong with a call's `source` or `version`. The source may hold credentials, and is not
/// quoted.
#[derive(Debug, thiserror::Error)]
pub enum AddressError {
    #[error(
        "pravo takes a module from a path that starts with ./ or ../, a registry \
         (NAMESPACE/NAME/SYSTEM), git, or a zip or tar.gz over https"
    )]
    Unsupported,
    #[error("it is not a URL: {0}")]
    Url(#[from] url::ParseError),
    #[error("its directory leads out of the package")]
    OutsidePackage,
    #[error("only a module from a registry takes a version")]
    VersionOfPath,
    #[error("only a module from a registry takes a version; in git, use ?ref=")]
    VersionOfUrl,
    #[error("{0:?} is not a version constraint; write one like \"1.2.3\" or \"~> 1.2\"")]
    Constraint(String),
    #[error("it is not the address of a repository")]
    NotARepository,
    #[error("git is reached by https, http, ssh, git or file")]
    GitScheme,
    #[error("pravo takes no sshkey; give the key to ssh-agent")]
    SshKey,
    #[error("a git source takes only the arguments ref and depth")]
    GitArgument,
    #[error("its ref is not the name of a branch, a tag or a commit")]
    BadRef,
    #[error("pravo takes no checksum in a source; the lock file keeps one")]
    Checksum,
    #[error(
        "it does not name a zip or a tar.gz; add ?archive=zip or ?archive=tar.gz if it is one, or \
         git:: in front if it is a repository"
    )]
    NotAnArchive,
}

impl Cause {
    pub fn of(self, module: impl ToString) -> SourceError {
        SourceError::Module {
            module: module.to_string(),
            cause: Box::new(self),
        }
    }
}
