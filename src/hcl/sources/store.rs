//! The packages that `init` has fetched. Nothing here reaches the network.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use super::address::{Package, descend};
use super::error::{Cause, SourceError};
use super::{ModuleSource, manifest};
use crate::providers::download::SourcePin;
use crate::providers::{InstallError, Lock, hold};

const FOLDER: &str = ".pravo/sources";

pub struct Store {
    pub(super) folder: PathBuf,
    pub(super) pins: BTreeMap<String, SourcePin>,
    /// The names of the packages that have been found intact.
    verified: Mutex<HashSet<String>>,
}

impl Store {
    pub fn open(root: &Path) -> Result<Store, SourceError> {
        let lock = Lock::read(root).map_err(InstallError::Lock)?;
        Ok(Store::of(root, lock))
    }

    pub(super) fn of(root: &Path, lock: Lock) -> Store {
        Store {
            folder: root.join(FOLDER),
            pins: lock.sources,
            verified: Mutex::default(),
        }
    }

    /// The directory of a module whose package is what the lock file says.
    pub fn locate(&self, source: &ModuleSource) -> Result<PathBuf, SourceError> {
        let locate = || {
            let (package, directory) = source.remote()?;
            let (name, pin) = self.pin(package).ok_or(Cause::NotLocked)?;
            module_in(&self.intact(name, pin)?, pin, directory)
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

    /// The folder of a package, once it has been checked.
    pub(super) fn intact(&self, name: &str, pin: &SourcePin) -> Result<PathBuf, Cause> {
        let folder = self.folder.join(name);
        let mut verified = hold(&self.verified);
        if !verified.contains(name) {
            manifest::verify(&folder, &pin.hash)?;
            verified.insert(name.to_owned());
        }
        Ok(folder)
    }
}

/// `directory` starts from where the registry says that the module is.
pub fn module_in(package: &Path, pin: &SourcePin, directory: &str) -> Result<PathBuf, Cause> {
    let parts = [pin.directory.as_deref().unwrap_or_default(), directory];
    descend(package, parts.join("/").trim_matches('/'))
}
