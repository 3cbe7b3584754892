//! The main module, which encloses the working directory: reads its requirements, and writes them
//! to its module file and the lock files.

use std::path::{Path, PathBuf};

use pravo_cue::load::{MODULE_FILE, ModuleFile, ModuleVersion, ParsedFile, Requirements};
use pravo_cue::load::{find_module, read_source};

use super::error::{ModuleError, Result};
use super::import_scan::ImportScan;
use super::store::{UnlockedVersions, VerifiedStore};
use crate::atomic_file::write_if_changed;
use crate::providers::LockFile;

pub struct MainModule {
    pub(super) directory: PathBuf,
    pub(super) file: ModuleFile,
    pub(super) store: VerifiedStore,
}

impl MainModule {
    /// The module that encloses a directory. Its file must be one that cue accepts.
    pub fn enclosing(directory: &Path) -> Result<MainModule> {
        let module = MainModule::unchecked(directory)?.ok_or(ModuleError::NoModule)?;
        module.file.check()?;
        Ok(module)
    }

    /// The module that encloses a directory, if any, without the check that cue would accept its
    /// file.
    fn unchecked(directory: &Path) -> Result<Option<MainModule>> {
        let Some(top) = find_module(directory).filter(|it| it.join(MODULE_FILE).exists()) else {
            return Ok(None);
        };
        let source = read_source(&top.join(MODULE_FILE), MODULE_FILE)?;
        Ok(Some(MainModule {
            file: ModuleFile::read(ParsedFile::parse(source)?)?,
            directory: top,
            store: VerifiedStore::new(directory, UnlockedVersions::Accept),
        }))
    }

    pub fn requirements(&self) -> &Requirements {
        &self.file.requirements
    }

    /// Writes `requirements` as the `deps`, and locks them in each lock file that applies, or else
    /// in a new one beside `cue.mod`. The module file is written last, so that a failed download
    /// changes nothing.
    pub fn write_requirements(&self, requirements: &Requirements) -> Result<()> {
        let text = self.file.text_with(requirements)?;
        let mut directories = self.store.locked_directories()?;
        if directories.is_empty() {
            directories.push(self.directory.clone());
        }
        let versions = self.versions_to_lock(requirements);
        for directory in directories {
            self.store.lock(&directory, &versions)?;
        }
        write_if_changed(&self.directory.join(MODULE_FILE), &text)?;
        Ok(())
    }

    /// The listed versions and, if the module is not tidy, the unlisted ones that its imports
    /// reach.
    fn versions_to_lock(&self, requirements: &Requirements) -> Vec<ModuleVersion> {
        let mut versions: Vec<_> = requirements.listed().cloned().collect();
        // A file that does not load is for `validate` to report.
        if let Ok(scan) = ImportScan::of(self, requirements) {
            versions.extend(scan.used_versions);
        }
        versions.sort();
        versions.dedup();
        versions
    }
}

/// Downloads the modules of a root, and locks them in its lock file. With `replace_damaged`, a lock file
/// that cannot be read is replaced.
pub fn install(root: &Path, replace_damaged: bool) -> Result<Vec<ModuleVersion>> {
    let Some(module) = MainModule::unchecked(root)? else {
        return Ok(Vec::new());
    };
    let lock = LockFile::read(root);
    let has_none = module.requirements().listed().next().is_none();
    if has_none && !lock.as_ref().is_ok_and(|lock| !lock.modules.is_empty()) {
        return Ok(Vec::new());
    }
    if replace_damaged && lock.is_err() {
        LockFile::default().write(root)?;
    }
    let versions = module.versions_to_lock(module.requirements());
    module.store.lock(root, &versions)?;
    Ok(versions)
}
