//! CUE modules by version: their registries, cue's cache, and their hashes in the lock file.
//!
//! `pravo_cue` decides which version an import means. This folder gets that version's files.

mod archive;
mod cache;
mod environment;
mod error;
mod get;
mod git;
mod import_scan;
mod main_module;
mod publish;
mod registry;
mod store;
mod tidy;

use std::path::Path;
use std::sync::Arc;

use pravo_cue::Diagnostics;
use pravo_cue::load::{Loader, Tags};

pub use environment::configure;
pub use error::ModuleError;
pub use main_module::{MainModule, install};
pub use publish::Release;
pub use store::UnlockedVersions;
use store::VerifiedStore;

/// A loader that downloads the modules which it needs, and verifies them against the lock files.
pub fn loader(
    directory: &Path,
    tags: &Tags,
    unlocked: UnlockedVersions,
) -> Result<Loader, Diagnostics> {
    let store = VerifiedStore::new(directory, unlocked);
    Ok(crate::files::loader(directory, tags)?.with_modules(Arc::new(store)))
}
