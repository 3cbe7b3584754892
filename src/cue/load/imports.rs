//! Which files an import path leads to.

use std::path::Path;
use std::sync::Arc;

use super::clauses::of_package;
use super::{Import, Importer, Loader, ModuleStore, PackageFiles, PackageLocation, ParsedFile};
use super::{Requirements, load_error};
use crate::{Diagnostic, Diagnostics};

impl Loader {
    /// Lets imports lead into the modules that `deps` names.
    pub fn with_modules(mut self, store: Arc<dyn ModuleStore>) -> Loader {
        if let Some(module) = &mut self.module {
            module.store = Some(store);
        }
        self
    }

    /// Loads as if the module file had these `deps`.
    pub fn requiring(mut self, requirements: Requirements) -> Loader {
        if let Some(module) = &mut self.module {
            module.requirements = requirements;
        }
        self
    }

    /// Where on disk the package of an import path is, if anywhere.
    pub fn locate_import(&mut self, written: &str) -> Result<Option<PackageLocation>, Diagnostics> {
        let import = parse(written)?;
        (self.module.as_mut()).map_or(Ok(None), |module| module.locate(&import))
    }

    /// Whether an import leads nowhere only because `deps` has several major versions for it.
    pub fn has_ambiguous_major(&self, written: &str) -> bool {
        let import = Import::parse(written).filter(|_| self.module.is_some());
        import.is_some_and(|import| !self.not_found_reason(&import).is_empty())
    }

    fn files_at(
        &mut self,
        origin: &PackageLocation,
        name: &str,
    ) -> Result<Vec<ParsedFile>, Diagnostics> {
        match origin {
            PackageLocation::Own(directory) | PackageLocation::Dependency(_, directory) => {
                self.package_or_others(directory, name)
            }
            PackageLocation::Vendored(directories) => {
                let mut found = Vec::new();
                for directory in directories {
                    let files = self.library_files(directory)?;
                    found.extend(self.included(files)?);
                }
                Ok(found)
            }
        }
    }

    /// The files of the package, or else those of the directory's other packages, so that the error
    /// can suggest one.
    fn package_or_others(
        &mut self,
        directory: &Path,
        name: &str,
    ) -> Result<Vec<ParsedFile>, Diagnostics> {
        let found = self.package_with_parents(directory, name)?;
        if !found.is_empty() {
            return Ok(found);
        }
        let others = self.library_files(directory)?;
        Ok(self.included(others)?)
    }

    /// The end of the message for a package that was not found: the reason, or nothing if none is
    /// known.
    fn not_found_reason(&self, import: &Import) -> String {
        let Some(module) = &self.module else {
            return ": no cue.mod encloses this directory".to_owned();
        };
        let requirements = &module.requirements;
        let mut listed = requirements.listed().map(|it| it.path());
        let undecided = listed.find(|path| {
            import.prefixes().any(|it| it == *path) && requirements.default_major(path).is_none()
        });
        match undecided.filter(|_| import.major.is_none()) {
            Some(path) => format!(
                ": deps has several major versions of {path}; add one to the import, or mark one as the default"
            ),
            None => String::new(),
        }
    }
}

impl Importer for Loader {
    fn import(&mut self, written: &str) -> Result<PackageFiles, Diagnostics> {
        let missing = |cause: &str| load_error(format!("cannot find package {written:?}{cause}"));
        let import = parse(written)?;
        // Two major versions of a dependency are two packages, so the version is a part of its
        // canonical path. Other packages have no version.
        let mut major = None;
        let found = match self.provided.get(import.path) {
            Some(source) => vec![ParsedFile::parse(source.clone())?],
            None => {
                let origin = self.locate_import(written)?;
                let origin = origin.ok_or_else(|| missing(&self.not_found_reason(&import)))?;
                if let PackageLocation::Dependency(version, _) = &origin {
                    major = Some(version.major());
                }
                self.files_at(&origin, import.package)?
            }
        };
        let other = found.iter().find_map(ParsedFile::package_name);
        let cause = other.map(|other| {
            let path = written.split(':').next().unwrap_or(written);
            format!(": its files are package {other}, which is imported as \"{path}:{other}\"")
        });
        let files = of_package(found, import.package);
        if files.is_empty() {
            return Err(missing(&cause.unwrap_or_default()).into());
        }
        let import = Import { major, ..import };
        self.package(import.canonical(), import.package.to_owned(), files)
    }
}

fn parse(written: &str) -> Result<Import<'_>, Diagnostic> {
    Import::parse(written).ok_or_else(|| {
        let cause = match written.contains('@') {
            true => ": only a major version, like @v1, may follow the path",
            false => "",
        };
        load_error(format!("invalid import path {written:?}{cause}"))
    })
}
