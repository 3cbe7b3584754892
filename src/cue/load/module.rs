//! Modules, and where an import path leads from one.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::import_path::Import;
use super::{Loader, MODULE_FILE, ModuleFile, ModuleStore, ModuleVersion, Requirements};
use super::{cue_files, load_error};
use crate::Diagnostics;

/// The folders of `cue.mod` whose files together make up a vendored package.
const VENDOR_FOLDERS: [&str; 3] = ["gen", "pkg", "usr"];

/// The main module. Its `deps` resolve every import, including the imports of its dependencies.
pub struct Module {
    pub directory: PathBuf,
    /// The module's path, without a major version. A module with no path cannot import its own
    /// directories.
    pub path: Option<String>,
    pub requirements: Requirements,
    pub store: Option<Arc<dyn ModuleStore>>,
    /// The store's answer for each dependency. A failure may be slow, so it is cached too.
    opened: BTreeMap<ModuleVersion, Result<PathBuf, Diagnostics>>,
}

/// Where the files of a package are.
#[derive(Clone, Debug)]
pub enum PackageLocation {
    /// A directory of the main module.
    Own(PathBuf),
    /// Directories below `cue.mod/gen`, `pkg` and `usr`.
    Vendored(Vec<PathBuf>),
    /// A directory of a module that `deps` leads to.
    Dependency(ModuleVersion, PathBuf),
}

/// The nearest directory, from this one upwards, that holds `cue.mod`.
pub fn find_module(directory: &Path) -> Option<PathBuf> {
    let directory = directory.canonicalize().ok()?;
    let mut upwards = directory.ancestors();
    upwards
        .find(|candidate| candidate.join("cue.mod").is_dir())
        .map(Path::to_owned)
}

impl Module {
    /// The module that holds a directory.
    pub fn around(directory: &Path, loader: &mut Loader) -> Result<Option<Module>, Diagnostics> {
        let Some(directory) = find_module(directory) else {
            return Ok(None);
        };
        let file = directory.join(MODULE_FILE);
        let file = (file.exists()).then(|| ModuleFile::read(loader.parse(&file)?));
        let file = file.transpose()?.map(|file| (file.path, file.requirements));
        let (path, requirements) = file.unwrap_or_default();
        Ok(Some(Module {
            directory,
            path,
            requirements,
            store: None,
            opened: BTreeMap::new(),
        }))
    }

    /// Finds the one location that has the package. The versions in `deps` are tried first, and
    /// then those that they require in turn.
    pub fn locate(&mut self, import: &Import) -> Result<Option<PackageLocation>, Diagnostics> {
        let modules = import.modules(&self.requirements);
        let mut origins = self.within(&modules, None)?;
        let copied = VENDOR_FOLDERS.map(|it| self.directory.join("cue.mod").join(it));
        let copied = copied.iter().map(|folder| folder.join(import.path));
        let copied: Vec<_> = copied.filter(|it| has_cue_files(it)).collect();
        origins.extend((!copied.is_empty()).then_some(PackageLocation::Vendored(copied)));
        if origins.is_empty()
            && (modules.iter()).any(|&(path, major, _)| !self.requirements.is_own(path, major))
            && let Some(store) = &self.store
        {
            let selection = self.requirements.selection(&**store)?;
            origins = self.within(&modules, Some(&selection))?;
        }
        if origins.len() > 1 {
            let places: Vec<_> = origins.iter().map(|it| self.describe(it)).collect();
            let (path, places) = (import.path, places.join(" and in "));
            return Err(load_error(format!("ambiguous import: {path:?} is in {places}")).into());
        }
        Ok(origins.pop())
    }

    /// Those of [`Import::modules`] that have the package.
    fn within(
        &mut self,
        modules: &[(&str, u64, &str)],
        selection: Option<&Requirements>,
    ) -> Result<Vec<PackageLocation>, Diagnostics> {
        let mut origins = Vec::new();
        for &(path, major, below) in modules {
            let versions = selection.unwrap_or(&self.requirements);
            if versions.is_own(path, major) {
                origins.extend(package_directory(&self.directory, below).map(PackageLocation::Own));
            } else if let Some(version) = versions.version_of(path, major).cloned() {
                let directory = package_directory(&self.open(&version)?, below);
                origins.extend(directory.map(|it| PackageLocation::Dependency(version, it)));
            }
        }
        Ok(origins)
    }

    fn open(&mut self, version: &ModuleVersion) -> Result<PathBuf, Diagnostics> {
        let no_store = || load_error(format!("cannot load {version}: there is no module store"));
        let store = self.store.as_ref().ok_or_else(no_store)?;
        let entry = self.opened.entry(version.clone());
        entry.or_insert_with(|| store.directory(version)).clone()
    }

    fn describe(&self, origin: &PackageLocation) -> String {
        match origin {
            PackageLocation::Own(_) => "this module".to_owned(),
            PackageLocation::Dependency(version, _) => version.to_string(),
            PackageLocation::Vendored(directories) => {
                let below = (directories.iter()).flat_map(|it| it.strip_prefix(&self.directory));
                let shown: Vec<_> = below.map(|it| it.to_string_lossy()).collect();
                shown.join(", ")
            }
        }
    }

    fn dependency_around(&self, path: &Path) -> Option<(&ModuleVersion, &PathBuf)> {
        self.opened.iter().find_map(|(version, top)| {
            let top = top.as_ref().ok().filter(|top| path.starts_with(top))?;
            Some((version, top))
        })
    }

    /// The directory of the module that a path lies in: a dependency's, or else this one's.
    pub fn top_of(&self, path: &Path) -> PathBuf {
        let dependency = self.dependency_around(path);
        dependency.map_or(&self.directory, |(_, top)| top).clone()
    }

    /// The name for messages of a dependency's file, which does not depend on where the store keeps
    /// it.
    pub fn name_in_dependency(&self, file: &Path) -> Option<String> {
        let (version, top) = self.dependency_around(file)?;
        Some(format!(
            "{version}/{}",
            file.strip_prefix(top).ok()?.display()
        ))
    }

    /// The path under which a directory of this module is imported.
    pub fn path_of(&self, directory: &Path) -> Option<String> {
        let below = directory.strip_prefix(&self.directory).ok()?;
        let steps = below.iter().map(|step| step.to_string_lossy());
        Some(steps.fold(self.path.clone()?, |path, step| format!("{path}/{step}")))
    }
}

/// The directory `below` in the module at `top`. `None` if it has no CUE files, or lies in a nested
/// module.
fn package_directory(top: &Path, below: &str) -> Option<PathBuf> {
    let mut directory = top.to_owned();
    for step in below.split('/').filter(|step| !step.is_empty()) {
        directory.push(step);
        if directory.join(MODULE_FILE).exists() {
            return None;
        }
    }
    has_cue_files(&directory).then_some(directory)
}

/// Also true for a directory that cannot be listed, so that reading it reports why.
fn has_cue_files(directory: &Path) -> bool {
    directory.is_dir() && !cue_files(directory).is_ok_and(|files| files.is_empty())
}
