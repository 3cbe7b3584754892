//! The packages that `init` has fetched. Nothing here reaches the network.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use parking_lot::Mutex;

use super::address::{Package, find_subdirectory};
use super::error::{Cause, SourceError};
use super::{ModuleSource, manifest};
use crate::providers::download::SourcePin;
use crate::providers::{InstallError, LockFile};

const FOLDER: &str = ".pravo/sources";

pub struct Store {
    pub(super) folder: PathBuf,
    pub(super) pins: BTreeMap<String, SourcePin>,
    /// The names of the packages that have been found intact.
    verified: Mutex<HashSet<String>>,
}

impl Store {
    pub fn open(root: &Path) -> Result<Store, SourceError> {
        let lock = LockFile::read(root).map_err(InstallError::Lock)?;
        Ok(Store::of(root, lock))
    }

    pub(super) fn of(root: &Path, lock: LockFile) -> Store {
        Store {
            folder: root.join(FOLDER),
            pins: lock.sources,
            verified: Mutex::default(),
        }
    }

    /// The directory of a module, after checking its package against the lock file.
    pub fn locate(&self, source: &ModuleSource) -> Result<PathBuf, SourceError> {
        let locate = || {
            let (package, directory) = source.remote()?;
            let (name, pin) = self.pin(package).ok_or(Cause::NotLocked)?;
            module_in(&self.verified_folder(name, pin)?, pin, directory)
        };
        locate().map_err(|cause: Cause| cause.of(source))
    }

    pub(super) fn pin(&self, package: &Package) -> Option<(&str, &SourcePin)> {
        let source = package.origin.to_string();
        let mut pins = self.pins.iter().map(|(name, pin)| (&**name, pin));
        pins.find(|(_, pin)| {
            pin.source == source && pin.constraints == package.constraints && package.allows(pin)
        })
    }

    /// The folder of a package. Its files are checked against the pin's hash on first use.
    pub(super) fn verified_folder(&self, name: &str, pin: &SourcePin) -> Result<PathBuf, Cause> {
        let folder = self.folder.join(name);
        let mut verified = self.verified.lock();
        if !verified.contains(name) {
            manifest::verify(&folder, &pin.hash)?;
            verified.insert(name.to_owned());
        }
        Ok(folder)
    }
}

/// The directory of a module in a package. `directory` is relative to the pin's directory, which
/// the registry gave.
pub fn module_in(package: &Path, pin: &SourcePin, directory: &str) -> Result<PathBuf, Cause> {
    let parts = [pin.directory.as_deref().unwrap_or_default(), directory];
    find_subdirectory(package, parts.join("/").trim_matches('/'))
}
