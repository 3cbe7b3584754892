//! Serves modules from the cache, verified against the hashes in the lock files.
//!
//! Several roots may share a module, each with a lock file of its own. So every lock file from a
//! directory up to the module's top applies, and a module must match each one that names it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use pravo_cue::load::{MODULE_FILE, ModuleStore, ModuleVersion, find_module, read_source};
use pravo_cue::{Diagnostics, Source};

use super::cache::CacheEntry;
use super::error::{ModuleError, Result};
use crate::providers::{LOCK_FILE, LockFile, hash_of_folder};

/// What to do with a module version that no lock file names.
#[derive(Clone, Copy, PartialEq)]
pub enum UnlockedVersions {
    Refuse,
    /// Refuse it if the lock files name other modules, since they are then out of date.
    RefuseIfOthersLocked,
    Accept,
}

#[derive(Clone)]
pub struct VerifiedStore {
    directory: PathBuf,
    unlocked: UnlockedVersions,
}

impl VerifiedStore {
    pub fn new(directory: &Path, unlocked: UnlockedVersions) -> VerifiedStore {
        VerifiedStore {
            directory: directory.to_owned(),
            unlocked,
        }
    }

    /// Downloads these versions, and makes them the modules of the lock file in `directory`.
    pub fn lock(&self, directory: &Path, versions: &[ModuleVersion]) -> Result<()> {
        let hashed = (versions.iter()).map(|it| Ok((it.clone(), self.fetch(it)?.1)));
        let modules = hashed.collect::<Result<_>>()?;
        let lock = LockFile::read(directory)?;
        if lock.modules != modules {
            LockFile { modules, ..lock }.write(directory)?;
        }
        Ok(())
    }

    /// The directories whose lock files apply, nearest first.
    pub fn locked_directories(&self) -> Result<Vec<PathBuf>> {
        let own = fs_err::canonicalize(&self.directory)?;
        let top = find_module(&own).unwrap_or_else(|| own.clone());
        let upwards = own.ancestors().take_while(|it| it.starts_with(&top));
        let locked = upwards.filter(|it| it.join(LOCK_FILE).exists());
        Ok(locked.map(Path::to_owned).collect())
    }

    /// The module's directory and its hash. The files are hashed each time, since anyone may have
    /// changed the cache.
    fn fetch(&self, module: &ModuleVersion) -> Result<(PathBuf, String)> {
        let (mut pins, mut locks_any) = (Vec::new(), false);
        for directory in self.locked_directories()? {
            let mut locked = LockFile::read(&directory)?.modules;
            locks_any |= !locked.is_empty();
            let hash = locked.remove(module);
            pins.extend(hash.map(|hash| (directory.join(LOCK_FILE), hash)));
        }
        let must_be_locked = match self.unlocked {
            UnlockedVersions::Refuse => true,
            UnlockedVersions::RefuseIfOthersLocked => locks_any,
            UnlockedVersions::Accept => false,
        };
        if pins.is_empty() && must_be_locked {
            return Err(ModuleError::NotLocked(module.clone()));
        }
        CacheEntry::of(module)?.directory(|folder, copy| {
            let found = hash_of_folder(folder)?;
            match pins.iter().find(|(_, locked)| *locked != found).cloned() {
                None => Ok(found),
                Some((lock, locked)) => Err(ModuleError::Mismatch {
                    module: module.to_string(),
                    lock,
                    locked,
                    copy: copy.clone(),
                    found,
                }),
            }
        })
    }
}

impl ModuleStore for VerifiedStore {
    fn directory(&self, module: &ModuleVersion) -> std::result::Result<PathBuf, Diagnostics> {
        Ok(self.fetch(module)?.0)
    }

    /// The module file is not verified: it can only lead to other versions, and those must be
    /// locked themselves.
    fn module_file(&self, module: &ModuleVersion) -> std::result::Result<Arc<Source>, Diagnostics> {
        let file = CacheEntry::of(module)?.module_file()?;
        Ok(read_source(&file, &format!("{module}/{MODULE_FILE}"))?)
    }
}
