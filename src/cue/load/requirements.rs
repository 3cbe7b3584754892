//! Which versions of other modules a module asks for, and which are then selected.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use super::version::with_major;
use super::{ModuleFile, ModuleVersion, ParsedFile};
use crate::{Diagnostics, Source};

/// Gives a [`Loader`](super::Loader) the modules that `deps` names. This crate downloads nothing.
pub trait ModuleStore: Send + Sync {
    /// The canonical path of the directory that holds this version's files.
    fn directory(&self, module: &ModuleVersion) -> Result<PathBuf, Diagnostics>;

    /// This version's `cue.mod/module.cue`, which may be cheaper to get than all its files.
    fn module_file(&self, module: &ModuleVersion) -> Result<Arc<Source>, Diagnostics>;
}

/// The `deps` of a module.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Requirements {
    /// The module whose requirements these are, like `example.com/app@v0`.
    own: String,
    /// By [`ModuleVersion::module`].
    listed: BTreeMap<String, ModuleVersion>,
    /// The major version that was chosen for a path, for imports that name none.
    pub defaults: BTreeMap<String, u64>,
}

impl Requirements {
    /// Empty requirements for the module of this path and major version.
    pub(super) fn of(path: &str, major: u64) -> Requirements {
        Requirements {
            own: with_major(path, major),
            listed: BTreeMap::new(),
            defaults: BTreeMap::from([(path.to_owned(), major)]),
        }
    }

    /// In the order of the module file.
    pub fn listed(&self) -> impl Iterator<Item = &ModuleVersion> {
        self.listed.values()
    }

    /// The listed version of one major version of a module.
    pub fn version_of(&self, path: &str, major: u64) -> Option<&ModuleVersion> {
        self.listed.get(&with_major(path, major))
    }

    /// Whether this is the module that has the requirements.
    pub fn is_own(&self, path: &str, major: u64) -> bool {
        self.own == with_major(path, major)
    }

    /// The major version that an import without one means: the default, or else the only one.
    pub fn default_major(&self, path: &str) -> Option<u64> {
        let mut majors = self.listed().filter(|it| it.path() == path);
        let only = majors.next().filter(|_| majors.next().is_none());
        (self.defaults.get(path).copied()).or(only.map(ModuleVersion::major))
    }

    /// Lists a version, unless a later one of its module is listed.
    pub fn add(&mut self, version: ModuleVersion) {
        let module = version.module();
        if module != self.own && self.listed.get(&module).is_none_or(|it| *it < version) {
            self.listed.insert(module, version);
        }
    }

    /// The same defaults with other versions. Of several for one module, the latest counts.
    pub fn with_only(&self, versions: impl IntoIterator<Item = ModuleVersion>) -> Requirements {
        let mut other = self.clone();
        other.listed.clear();
        versions.into_iter().for_each(|version| other.add(version));
        other
    }

    /// Minimal version selection: for each module, the latest version that anything asks for.
    ///
    /// A published module lists all that it needs, directly or not, so one level is enough.
    pub fn selection(&self, store: &dyn ModuleStore) -> Result<Requirements, Diagnostics> {
        let mut selected = self.clone();
        for version in self.listed() {
            let file = ModuleFile::read(ParsedFile::parse(store.module_file(version)?)?)?;
            (file.requirements.listed.into_values()).for_each(|needed| selected.add(needed));
        }
        Ok(selected)
    }
}
