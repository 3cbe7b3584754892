//! Finds the files and declarations that a program's values were written in.

use std::borrow::Cow;
use std::collections::HashMap;
use std::rc::Rc;

use pravo_cue::load::{Importer, PackageFiles, ParsedFile};
use pravo_cue::{Binder, Diagnostics, Evaluator, Path, Position, Value, stdlib};
use rustc_hash::FxHashMap;

use crate::hcl;

/// The main package, and those it imports once they are asked for.
pub struct PackageSources<'a> {
    packages: Vec<Cow<'a, PackageFiles>>,
    /// By the import path as written.
    imported: HashMap<String, usize>,
    importer: &'a mut dyn Importer,
    binders: HashMap<FileId, Rc<FxHashMap<u32, Binder>>>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct FileId {
    pub package: usize,
    pub file: usize,
}

/// A value, by its path in one of the packages.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct ValuePath {
    pub package: usize,
    pub path: Path,
}

pub const MAIN: usize = 0;

pub fn is_standard(import_path: &str) -> bool {
    let path = import_path.split(':').next().unwrap_or(import_path);
    path == "struct" || stdlib::package(path).is_some()
}

/// A provider's package is parsed only as far as it is used, so there is no tree to copy.
pub fn is_provider(import_path: &str) -> bool {
    import_path.starts_with("pravo.dev/providers/")
}

impl<'a> PackageSources<'a> {
    pub fn new(main: &'a PackageFiles, importer: &'a mut dyn Importer) -> PackageSources<'a> {
        PackageSources {
            packages: vec![Cow::Borrowed(main)],
            imported: HashMap::new(),
            importer,
            binders: HashMap::new(),
        }
    }

    pub fn package(&self, package: usize) -> &PackageFiles {
        &self.packages[package]
    }

    pub fn file(&self, id: FileId) -> &ParsedFile {
        &self.packages[id.package].files[id.file]
    }

    pub fn file_mut(&mut self, id: FileId) -> &mut ParsedFile {
        &mut self.packages[id.package].to_mut().files[id.file]
    }

    /// What the compiler made of each name in a file, by its offset.
    pub fn binders(&mut self, ev: &Evaluator, id: FileId) -> Rc<FxHashMap<u32, Binder>> {
        let source = &self.packages[id.package].files[id.file].source;
        let resolve = || ev.program().binders(source).into();
        self.binders.entry(id).or_insert_with(resolve).clone()
    }

    pub fn open(&mut self, import_path: &str) -> Result<usize, Diagnostics> {
        if let Some(&known) = self.imported.get(import_path) {
            return Ok(known);
        }
        let package = self.importer.import(import_path)?;
        let same = |known: &Cow<PackageFiles>| known.import_path == package.import_path;
        let index = self.packages.iter().position(same).unwrap_or_else(|| {
            self.packages.push(Cow::Owned(package));
            self.packages.len() - 1
        });
        self.imported.insert(import_path.to_owned(), index);
        Ok(index)
    }

    /// Finds the file of a position. It searches the imports too, but never a provider's package,
    /// which declares no rule.
    pub fn file_of(&mut self, position: &Position) -> Result<Option<FileId>, Diagnostics> {
        let mut package = 0;
        while let Some(files) = self.packages.get(package).map(|known| &known.files) {
            let holds = |file: &ParsedFile| file.source.name() == position.source.name();
            if let Some(file) = files.iter().position(holds) {
                return Ok(Some(FileId { package, file }));
            }
            let imports = files.iter().flat_map(|file| file.ast.imports());
            let paths: Vec<_> = imports.map(|import| import.path.clone()).collect();
            for path in paths {
                // HCL packages hold no rule, nor anything that a rule can use.
                let is_hcl = &*path == hcl::IMPORT_PATH || path.starts_with(hcl::MODULE_PREFIX);
                if !is_standard(&path) && !is_provider(&path) && !is_hcl {
                    self.open(&path)?;
                }
            }
            package += 1;
        }
        Ok(None)
    }

    pub fn value(&self, ev: &mut Evaluator, target: &ValuePath) -> Option<Value> {
        let top = match target.package {
            MAIN => ev.root(),
            other => ev.package(&self.packages[other].import_path)?,
        };
        (target.path.0.iter()).try_fold(top, |value, selector| {
            // Another package's hidden field cannot be looked up by its selector, so the fields are
            // searched.
            ev.get(value, selector).or_else(|| {
                let mut fields = ev.fields(value).into_iter();
                Some(fields.find(|field| field.selector == *selector)?.value)
            })
        })
    }
}

/// Imports the packages from memory, with any edits that were made to them.
impl Importer for PackageSources<'_> {
    fn import(&mut self, import_path: &str) -> Result<PackageFiles, Diagnostics> {
        let package = self.open(import_path)?;
        Ok(self.package(package).clone())
    }

    fn extension(&self) -> Option<std::sync::Arc<dyn pravo_cue::Extension>> {
        self.importer.extension()
    }
}

impl ValuePath {
    pub fn top(package: usize) -> ValuePath {
        let path = Path::default();
        ValuePath { package, path }
    }

    pub fn parent(&self) -> Option<ValuePath> {
        let mut parent = self.clone();
        parent.path.0.pop().map(|_| parent)
    }

    pub fn join(&self, selectors: &[pravo_cue::Selector]) -> ValuePath {
        let mut child = self.clone();
        child.path.0.extend_from_slice(selectors);
        child
    }
}
