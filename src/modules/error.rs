//! What can go wrong with modules.

use std::io;
use std::path::PathBuf;

use pravo_cue::load::{InvalidModule, MODULE_FILE, ModuleVersion};
use pravo_cue::{Class, Diagnostic, Diagnostics};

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
    Configuration(String),
    #[error("CUE_REGISTRY names no registry for {0}")]
    NoRegistry(String),
    #[error("registry {place}: {cause}")]
    Registry { place: String, cause: String },
    #[error("module {module} is not at {place}, or you may not read it there")]
    NotFound { module: String, place: String },
    #[error("module {module}: {cause}")]
    Content { module: String, cause: String },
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
        /// Which copy of the module was read.
        copy: String,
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
    NotTidy(String),
    #[error("cannot publish: {0}")]
    Unpublishable(String),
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
