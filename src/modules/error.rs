//! What can go wrong with modules.

use std::path::PathBuf;
use std::{fmt, io};

use pravo_cue::load::{InvalidModule, MODULE_FILE, ModuleVersion};
use pravo_cue::{Class, Diagnostic, Diagnostics};

use super::archive::ArchiveError;
use super::registry::{RegistryError, RoutesError};
use crate::git::GitError;
use crate::providers::LOCK_FILE;

pub type Result<T> = std::result::Result<T, ModuleError>;

/// No variant holds a credential, or text from a server or a credential helper, which could repeat
/// one.
#[derive(Debug, thiserror::Error)]
pub enum ModuleError {
    #[error(transparent)]
    Cue(#[from] Diagnostics),
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error(transparent)]
    Name(#[from] InvalidModule),
    #[error("no {MODULE_FILE} encloses this directory; \"pravo init\" makes one")]
    NoModule,
    #[error("there is no home directory for the cache of modules; set CUE_CACHE_DIR")]
    NoCache,
    #[error("CUE_REGISTRY is not valid: {0}")]
    Configuration(&'static RoutesError),
    #[error("CUE_REGISTRY names no registry for {0}")]
    NoRegistry(String),
    #[error("registry {place}: {cause}")]
    Registry { place: String, cause: RegistryError },
    #[error("module {module} is not at {place}, or you may not read it there")]
    NotFound { module: String, place: String },
    #[error("module {module}: {copy} is refused: {cause}")]
    Content {
        module: String,
        copy: ModuleCopy,
        cause: ArchiveError,
    },
    #[error(
        "module {0} is not in {LOCK_FILE}; run \"pravo init\" in a root, or else \"pravo mod tidy\""
    )]
    NotLocked(ModuleVersion),
    #[error(
        "module {module} does not match {}: the hash there is {locked}, and {copy} has {found}",
        lock.display()
    )]
    Mismatch {
        module: String,
        lock: PathBuf,
        locked: String,
        copy: ModuleCopy,
        found: String,
    },
    #[error("cannot find a module that provides the package {0:?}")]
    NoModuleForPackage(String),
    #[error("no version matches {0}")]
    NoVersion(String),
    #[error("{0:?} is no version to ask for; use latest, v1, v1.2 or v1.2.3")]
    BadQuery(String),
    #[error("cannot get {0}: it is this module")]
    IsMainModule(ModuleVersion),
    #[error("cannot get {wanted}: {needed} is required too, by another module or another argument")]
    LaterVersionRequired { wanted: String, needed: String },
    #[error("more than {0} modules are needed")]
    TooMany(usize),
    #[error("the module is not tidy: {0}; run \"pravo mod tidy\"")]
    NotTidy(#[from] TidyError),
    #[error("cannot publish: {0}")]
    Unpublishable(#[from] PublishError),
}

/// Which copy of a module was read.
#[derive(Clone, Debug)]
pub enum ModuleCopy {
    Downloaded,
    Cached(PathBuf),
}

#[derive(Debug, thiserror::Error)]
pub enum TidyError {
    #[error("no module in deps provides {0:?}")]
    MissingPackage(String),
    #[error("deps lacks {0}")]
    Unlisted(ModuleVersion),
    #[error("nothing imports {0}")]
    Unused(ModuleVersion),
}

#[derive(Debug, thiserror::Error)]
pub enum PublishError {
    #[error("{version} is not of the major version that {MODULE_FILE} gives the module, @v{major}")]
    WrongMajor { version: String, major: u64 },
    #[error(
        "{MODULE_FILE} must say which files to send: source: kind: \"git\" for those that are \
         committed, or source: kind: \"self\" for all"
    )]
    NoSourceKind,
    #[error("git {arguments}: {cause}")]
    Git { arguments: String, cause: GitError },
    /// With the first line of `git status`.
    #[error("git has changes that are not committed ({0})")]
    Uncommitted(String),
    #[error(transparent)]
    Archive(ArchiveError),
    #[error("{0} is published already, with another zip; choose a new version")]
    AlreadyPublished(ModuleVersion),
}

impl fmt::Display for ModuleCopy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            ModuleCopy::Downloaded => f.write_str("the registry's copy"),
            ModuleCopy::Cached(path) => {
                write!(
                    f,
                    "the cached copy {}, which you may delete,",
                    path.display()
                )
            }
        }
    }
}

impl From<Diagnostic> for ModuleError {
    fn from(error: Diagnostic) -> ModuleError {
        ModuleError::Cue(error.into())
    }
}

impl From<ModuleError> for Diagnostics {
    fn from(error: ModuleError) -> Diagnostics {
        match error {
            ModuleError::Cue(errors) => errors,
            other => Diagnostic::new(Class::Source, other.to_string()).into(),
        }
    }
}
