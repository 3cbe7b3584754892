//! The module that a command works on.

use std::path::{Path, PathBuf};

use pravo_cue::load::{MODULE_FILE, ModuleFile, ModuleVersion, ParsedFile, Requirements};
use pravo_cue::load::{find_module, read_source};

use super::error::{ModuleError, Result};
use super::store::{Store, Unlocked};
use super::survey::Survey;
use crate::providers::{Lock, write_if_changed};

pub struct MainModule {
    pub(super) directory: PathBuf,
    pub(super) file: ModuleFile,
    pub(super) store: Store,
}

impl MainModule {
    /// The module that encloses a directory. Its file must be one that cue accepts.
    pub fn around(directory: &Path) -> Result<MainModule> {
        let module = MainModule::unchecked(directory)?.ok_or(ModuleError::NoModule)?;
        module.file.check()?;
        Ok(module)
    }

    fn unchecked(directory: &Path) -> Result<Option<MainModule>> {
        let Some(top) = find_module(directory).filter(|it| it.join(MODULE_FILE).exists()) else {
            return Ok(None);
        };
        let source = read_source(&top.join(MODULE_FILE), MODULE_FILE)?;
        Ok(Some(MainModule {
            file: ModuleFile::read(ParsedFile::parse(source)?)?,
            directory: top,
            store: Store::new(directory, Unlocked::Accept),
        }))
    }

    pub fn requirements(&self) -> &Requirements {
        &self.file.requirements
    }

    /// Makes these the `deps`, and locks them in each lock file that counts, or else beside `cue.mod`.
    /// The module file is written last, so that a failed download changes nothing.
    pub fn require(&self, requirements: &Requirements) -> Result<()> {
        let text = self.file.text_with(requirements)?;
        let mut directories = self.store.locked_directories()?;
        if directories.is_empty() {
            directories.push(self.directory.clone());
        }
        let versions = self.needed(requirements);
        for directory in directories {
            self.store.lock(&directory, &versions)?;
        }
        write_if_changed(&self.directory.join(MODULE_FILE), &text)?;
        Ok(())
    }

    /// The listed versions, and those that imports reach through them in a module that is not tidy.
    fn needed(&self, requirements: &Requirements) -> Vec<ModuleVersion> {
        let mut versions: Vec<_> = requirements.listed().cloned().collect();
        // A file that does not load is for `validate` to report.
        if let Ok(survey) = Survey::of(self, requirements) {
            versions.extend(survey.providers);
        }
        versions.sort();
        versions.dedup();
        versions
    }
}

/// Downloads the modules of a root, and locks them in its lock file. With `afresh`, a lock file
/// that cannot be read is replaced.
pub fn install(root: &Path, afresh: bool) -> Result<Vec<ModuleVersion>> {
    let Some(module) = MainModule::unchecked(root)? else {
        return Ok(Vec::new());
    };
    let lock = Lock::read(root);
    let has_none = module.requirements().listed().next().is_none();
    if has_none && !lock.as_ref().is_ok_and(|lock| !lock.modules.is_empty()) {
        return Ok(Vec::new());
    }
    if afresh && lock.is_err() {
        Lock::default().write(root)?;
    }
    let versions = module.needed(module.requirements());
    module.store.lock(root, &versions)?;
    Ok(versions)
}
