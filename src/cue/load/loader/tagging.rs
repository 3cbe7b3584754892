//! Which files the tags reach, and whether every tag found a use.

use std::collections::HashSet;
use std::sync::Arc;

use super::Loader;
use crate::load::conditions::BareTags;
use crate::load::{Importer, ParsedFile, load_error};
use crate::{Diagnostic, Diagnostics};

impl Loader {
    /// Shares the tags among several main packages, so that a package need not use all of them.
    /// Call [`Loader::require_tags_used`] after loading them all.
    pub fn sharing_tags(mut self) -> Loader {
        self.shares_tags = true;
        self
    }

    pub(super) fn apply_tags(&mut self, files: &mut [ParsedFile]) -> Result<(), Diagnostics> {
        (self.tags).inject(files, &mut self.bare_tags, &mut self.declared_tags)?;
        self.unvisited.extend(import_paths(files));
        match self.shares_tags {
            true => Ok(()),
            false => self.require_tags_used(),
        }
    }

    /// Refuses a tag that no main package has a use for. An `@if` of an imported package counts.
    pub fn require_tags_used(&mut self) -> Result<(), Diagnostics> {
        self.tags.require_declared(&self.declared_tags)?;
        let mut seen = HashSet::new();
        while let Some(unused) = self.bare_tags.first_unused() {
            let Some(path) = self.unvisited.pop() else {
                return Err(load_error(format!("tag {unused:?} not used in any file")).into());
            };
            // The compiler reports an import that fails.
            if seen.insert(path.clone())
                && let Ok(package) = self.import(&path)
            {
                self.unvisited.extend(import_paths(&package.files));
            }
        }
        Ok(())
    }

    pub(in crate::load) fn included(
        &mut self,
        files: Vec<ParsedFile>,
    ) -> Result<Vec<ParsedFile>, Diagnostic> {
        let mut included = Vec::new();
        for file in files {
            // Tags apply only to the main module. In any other module, `@if` sees none of them.
            let is_foreign = !self.tags.values.is_empty() && self.is_foreign(&file);
            let is_included = match is_foreign {
                true => BareTags::new(&[]).include(&file)?,
                false => self.bare_tags.include(&file)?,
            };
            included.extend(is_included.then_some(file));
        }
        Ok(included)
    }

    fn is_foreign(&self, file: &ParsedFile) -> bool {
        let (Some(module), Some(path)) = (&self.module, self.path_of(file)) else {
            return false;
        };
        let below = path.strip_prefix(&module.directory);
        below.map_or(true, |below| below.starts_with("cue.mod"))
    }
}

fn import_paths(files: &[ParsedFile]) -> impl Iterator<Item = Arc<str>> {
    let imports = files.iter().flat_map(|file| file.ast.imports());
    imports.map(|import| import.path.clone())
}
