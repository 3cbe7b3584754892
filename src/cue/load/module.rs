//! Modules, and where an import path leads within one.

use std::path::{Path, PathBuf};

use super::{Loader, ParsedFile};
use crate::Diagnostics;
use crate::syntax::ast::{DeclKind, ExprKind};

/// The folders of `cue.mod` that together make up a package from elsewhere.
const OUTSIDE_FOLDERS: [&str; 3] = ["gen", "pkg", "usr"];

pub struct Module {
    pub directory: PathBuf,
    /// Without a major version. A module that has none cannot import its own directories.
    pub path: Option<String>,
}

/// An import path taken apart.
pub struct Import<'a> {
    /// Without a major version or a package name.
    pub path: &'a str,
    pub package: &'a str,
}

/// The nearest directory, from this one upwards, that holds `cue.mod`.
pub fn find_module(directory: &Path) -> Option<PathBuf> {
    let directory = directory.canonicalize().ok()?;
    let mut upwards = directory.ancestors();
    upwards
        .find(|candidate| candidate.join("cue.mod").is_dir())
        .map(Path::to_owned)
}

/// The `module` field of `cue.mod/module.cue`.
fn declared_path(file: &ParsedFile) -> Option<String> {
    file.ast.decls.iter().find_map(|decl| {
        let DeclKind::Field(field) = &decl.kind else {
            return None;
        };
        match &field.value.kind {
            ExprKind::String(path) if &**field.label.name()? == "module" => {
                Some(without_version(&path.value).to_owned())
            }
            _ => None,
        }
    })
}

fn without_version(path: &str) -> &str {
    path.split_once('@').map_or(path, |(path, _)| path)
}

impl Module {
    /// The module that holds a directory.
    pub fn around(directory: &Path, loader: &mut Loader) -> Result<Option<Module>, Diagnostics> {
        let Some(directory) = find_module(directory) else {
            return Ok(None);
        };
        let manifest = directory.join("cue.mod/module.cue");
        let manifest = manifest.exists().then(|| loader.parse(&manifest));
        let path = manifest.transpose()?.as_ref().and_then(declared_path);
        Ok(Some(Module { directory, path }))
    }

    /// The module's own directory for this path, if the path is below the module's.
    pub fn own_directory(&self, import: &Import) -> Option<PathBuf> {
        match import.path.strip_prefix(self.path.as_deref()?)? {
            "" => Some(self.directory.clone()),
            below => Some(self.directory.join(below.strip_prefix('/')?)),
        }
    }

    pub fn outside_directories(&self, import: &Import) -> Vec<PathBuf> {
        let within = |folder| {
            self.directory
                .join("cue.mod")
                .join(folder)
                .join(import.path)
        };
        let candidates = OUTSIDE_FOLDERS.into_iter().map(within);
        candidates.filter(|directory| directory.is_dir()).collect()
    }

    /// The path under which a directory of this module is imported.
    pub fn path_of(&self, directory: &Path) -> Option<String> {
        let below = directory.strip_prefix(&self.directory).ok()?;
        let steps = below.iter().map(|step| step.to_string_lossy());
        Some(steps.fold(self.path.clone()?, |path, step| format!("{path}/{step}")))
    }
}

impl<'a> Import<'a> {
    /// `None` for a path that could lead out of the module.
    pub fn parse(written: &'a str) -> Option<Import<'a>> {
        let (path, package) = match written.split_once(':') {
            Some((path, package)) => (without_version(path), Some(package)),
            None => (without_version(written), None),
        };
        let is_name = |step: &str| !matches!(step, "" | "." | "..") && !step.contains('\\');
        path.split('/').all(is_name).then(|| Import {
            path,
            package: package.unwrap_or(last_step(path)),
        })
    }

    /// The shortest way to write it.
    pub fn canonical(&self) -> String {
        if self.package.is_empty() || self.package == last_step(self.path) {
            self.path.to_owned()
        } else {
            format!("{}:{}", self.path, self.package)
        }
    }
}

fn last_step(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, last)| last)
}
