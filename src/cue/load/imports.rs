//! Which files an import path leads to.

use super::clauses::of_package;
use super::module::Import;
use super::{Importer, Loader, PackageFiles, ParsedFile, refusal};
use crate::Diagnostics;

impl Importer for Loader {
    fn import(&mut self, written: &str) -> Result<PackageFiles, Diagnostics> {
        let missing = |cause: &str| refusal(format!("cannot find package {written:?}{cause}"));
        let import = Import::parse(written)
            .ok_or_else(|| refusal(format!("invalid import path {written:?}")))?;
        let mut found = Vec::new();
        if let Some(source) = self.provided.get(import.path) {
            found.push(ParsedFile::parse(source.clone())?);
        } else if let Some(module) = &self.module {
            let outside = module.outside_directories(&import);
            if let Some(own) = module.own_directory(&import).filter(|own| own.is_dir()) {
                found = self.package_with_parents(&own, import.package)?;
                if found.is_empty() {
                    found = self.library_files(&own)?;
                    found = self.included(found)?;
                }
            } else {
                for directory in outside {
                    let files = self.library_files(&directory)?;
                    found.extend(self.included(files)?);
                }
            }
        } else {
            return Err(missing(": no cue.mod encloses this directory").into());
        }
        let other = found.iter().find_map(ParsedFile::package_name);
        let cause = other.map(|other| {
            let path = import.path;
            format!(": its files are package {other}, which is imported as \"{path}:{other}\"")
        });
        let files = of_package(found, import.package);
        if files.is_empty() {
            return Err(missing(&cause.unwrap_or_default()).into());
        }
        self.package(import.canonical(), import.package.to_owned(), files)
    }
}
