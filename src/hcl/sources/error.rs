//! The errors of locating and fetching a module.

use std::io;

use crate::providers::download::InstallProblem;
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
    #[error("{0}")]
    Address(String),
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
    #[error("no version {wanted}is released{newest}")]
    NoVersion { wanted: String, newest: String },
    #[error("its package has no directory {0:?}")]
    NoDirectory(String),
    #[error("{0:?} matches more than one directory of its package")]
    ManyDirectories(String),
    #[error("its registry says that it is at {0}")]
    Location(Box<SourceError>),
    #[error("git failed: {0}")]
    Git(String),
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

impl Cause {
    pub fn of(self, module: impl ToString) -> SourceError {
        SourceError::Module {
            module: module.to_string(),
            cause: Box::new(self),
        }
    }
}
