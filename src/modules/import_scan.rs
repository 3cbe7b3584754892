//! Follows every import of a module, to learn which other modules it needs.

use std::collections::{BTreeSet, HashSet};
use std::path::Path;
use std::sync::Arc;

use pravo_cue::Diagnostics;
use pravo_cue::load::{
    Importer, Loader, ModuleVersion, PackageLocation, ParsedFile, Requirements, Tags,
};
use pravo_cue::load::{cue_files, read_source};
use pravo_cue::syntax::ast::DeclKind;
use walkdir::{DirEntry, WalkDir};

use super::MainModule;
use super::error::Result;

/// pravo itself provides the packages below this.
pub const PRAVO_DOMAIN: &str = "pravo.dev";

#[derive(Default)]
pub struct ImportScan {
    /// The module versions that hold an imported package.
    pub used_versions: BTreeSet<ModuleVersion>,
    /// The import paths that no module provides.
    pub missing: BTreeSet<String>,
    /// Other errors. They are collected and not returned, since other versions may resolve them.
    pub errors: Vec<Diagnostics>,
}

impl ImportScan {
    pub fn of(module: &MainModule, requirements: &Requirements) -> Result<ImportScan> {
        let loader = crate::files::loader(&module.directory, &Tags::default())?.skimming();
        let loader = loader.with_modules(Arc::new(module.store.clone()));
        let mut loader = loader.requiring(requirements.clone());
        let (mut scan, mut seen) = (ImportScan::default(), HashSet::new());
        let mut waiting = scan.own_imports(&module.directory)?;
        while let Some(path) = waiting.pop() {
            // Only the standard library has paths that do not begin with a domain.
            let domain = path.split(['/', '@', ':']).next().unwrap_or_default();
            if domain.contains('.') && domain != PRAVO_DOMAIN && seen.insert(path.clone()) {
                match scan.follow(&path, &mut loader) {
                    Ok(files) => waiting.extend(files.iter().flat_map(imports)),
                    Err(fault) => scan.errors.push(fault),
                }
            }
        }
        Ok(scan)
    }

    /// Notes which module provides an import, and returns the package's files to be scanned in
    /// turn.
    fn follow(
        &mut self,
        path: &str,
        loader: &mut Loader,
    ) -> std::result::Result<Vec<ParsedFile>, Diagnostics> {
        match loader.locate_import(path)? {
            None if loader.has_ambiguous_major(path) => {}
            None => {
                self.missing.insert(path.to_owned());
                return Ok(Vec::new());
            }
            // A package of this module may have no files without some tag. That is no error, and
            // `own_imports` has scanned those files already.
            Some(PackageLocation::Own(_)) => {
                return Ok(loader.import(path).map_or(Vec::new(), |it| it.files));
            }
            Some(PackageLocation::Dependency(version, _)) => {
                self.used_versions.insert(version);
            }
            Some(PackageLocation::Vendored(_)) => {}
        }
        Ok(loader.import(path)?.files)
    }

    /// The imports of every file of the module, whatever its package or its `@if`.
    fn own_imports(&mut self, top: &Path) -> Result<Vec<Arc<str>>> {
        let belongs = |entry: &DirEntry| {
            let name = entry.file_name().to_string_lossy();
            let is_apart = || {
                name.starts_with(['.', '_'])
                    || name == "cue.mod"
                    || entry.path().join("cue.mod").exists()
            };
            entry.depth() == 0 || (entry.file_type().is_dir() && !is_apart())
        };
        let mut paths = Vec::new();
        for folder in WalkDir::new(top)
            .sort_by_file_name()
            .into_iter()
            .filter_entry(belongs)
        {
            for file in cue_files(folder.map_err(std::io::Error::from)?.path())? {
                let name = Path::new(".").join(file.strip_prefix(top).unwrap_or(&file));
                let source = read_source(&file, &name.to_string_lossy());
                match source.map_err(Diagnostics::from).and_then(ParsedFile::skim) {
                    Ok(file) if is_ignored(&file) => {}
                    Ok(file) => paths.extend(imports(&file)),
                    Err(fault) => self.errors.push(fault),
                }
            }
        }
        Ok(paths)
    }
}

fn imports(file: &ParsedFile) -> impl Iterator<Item = Arc<str>> {
    file.ast.imports().map(|import| import.path.clone())
}

fn is_ignored(file: &ParsedFile) -> bool {
    let mut leading = file.ast.decls.iter().map_while(|decl| match &decl.kind {
        DeclKind::Attribute(attribute) => Some(&*attribute.name),
        _ => None,
    });
    leading.any(|name| name == "ignore")
}
