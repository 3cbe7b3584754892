//! An importer that adds `pravo.dev/hcl` and HCL modules to the packages on the disk.
//!
//! ```cue
//! import "pravo.dev/modules/vpc"
//!
//! $modules: vpc: {source: "terraform-aws-modules/vpc/aws", version: "~> 6.0"}
//! ```
//!
//! `$modules` is read from the syntax, since nothing can be evaluated before its imports are there.
//! A module is translated at each load, so an edit to it shows at once.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use pravo_cue::load::{Importer, Loader, PackageFiles, ParsedFile, Tags};
use pravo_cue::syntax::ast::{Decl, DeclKind, Expr, ExprKind, Field};
use pravo_cue::{Class, Diagnostic, Diagnostics, Extension, Position, Source, nearest};

use super::inputs;
use super::modules::{Locate, MODULE_PREFIX, Module, Modules};
use super::runtime::Runtime;
use super::sources::Store;
use super::syntax::source_error;
use super::tags::UNCHECKED_FLAG;
use super::translate::{MODULES, ModuleCall, REQUIREMENTS};
use crate::model::ProviderSource;

/// The importer of a root: CUE packages from the disk, HCL modules, and `pravo.dev/hcl`.
pub struct Packages<'a> {
    pub loader: Loader,
    pub runtime: Runtime,
    directory: PathBuf,
    declared: BTreeMap<String, ModuleDeclaration>,
    modules: Modules<'a>,
    /// The provider version constraints of the CUE packages. An HCL module's are in its interface.
    requirements: Vec<(ProviderSource, String)>,
}

/// An entry of `$modules`.
struct ModuleDeclaration {
    source: Option<String>,
    version: Option<String>,
    /// The directory of the file that has the entry, from which a local source starts.
    directory: PathBuf,
    at: Position,
}

pub fn to_diagnostics(cause: &dyn std::error::Error) -> Diagnostics {
    Diagnostic::new(Class::Source, cause.to_string()).into()
}

/// The fields among some declarations, with their names.
pub fn fields(decls: &[Decl]) -> impl Iterator<Item = (&str, &Field)> {
    decls.iter().filter_map(|decl| match &decl.kind {
        DeclKind::Field(field) => Some((&**field.label.name()?, &**field)),
        _ => None,
    })
}

/// The declarations of a struct or list literal. Any other expression has none.
pub fn members(value: &Expr) -> &[Decl] {
    match &value.kind {
        ExprKind::Struct(block) | ExprKind::List(block) => &block.decls,
        _ => &[],
    }
}

/// The fields of a file's top-level struct of this name.
pub fn fields_of<'f>(
    file: &'f ParsedFile,
    top: &'f str,
) -> impl Iterator<Item = (&'f str, &'f Field)> {
    let tops = fields(&file.ast.decls).filter(move |(name, _)| *name == top);
    tops.flat_map(|(_, field)| fields(members(&field.value)))
}

fn text(value: &Expr, file: &ParsedFile) -> Result<String, Diagnostic> {
    let at = Position {
        source: file.source.clone(),
        span: value.span,
    };
    match &value.kind {
        ExprKind::String(text) => Ok(text.value.to_string()),
        _ => Err(source_error(
            "this is read before anything is evaluated, so it must be a plain string",
            &at,
        )),
    }
}

/// Prefixes a file's module imports with `scope`, since each package has its own names for modules.
fn scope_imports(file: &mut ParsedFile, scope: &str) {
    for decl in &mut file.ast.decls {
        let DeclKind::Imports(imports) = &mut decl.kind else {
            continue;
        };
        for import in &mut imports.specs {
            if let Some(name) = import.path.strip_prefix(MODULE_PREFIX) {
                import.path = format!("{MODULE_PREFIX}{scope}{name}").into();
            }
        }
    }
}

impl Packages<'static> {
    /// The importer for the root in `directory`, using the modules that `init` has fetched for it.
    pub fn installed(loader: Loader, directory: &Path) -> Packages<'static> {
        let (root, mut store) = (directory.to_owned(), None);
        let locate: Locate = Box::new(move |source| match &store {
            Some(opened) => Store::locate(opened, source),
            None => store.insert(Store::open(&root)?).locate(source),
        });
        Packages::new(loader, directory, locate)
    }
}

impl<'a> Packages<'a> {
    pub fn new(loader: Loader, directory: &Path, locate: Locate<'a>) -> Packages<'a> {
        Packages {
            loader,
            runtime: Runtime::new(directory),
            directory: directory.to_owned(),
            declared: BTreeMap::new(),
            modules: Modules::new(locate),
            requirements: Vec::new(),
        }
    }

    /// Loads the root's package, with the values of its variables. Removes from `tags` the
    /// environment variables that the root does not declare.
    pub fn root(&mut self, tags: &mut Tags) -> Result<PackageFiles, Diagnostics> {
        if tags.variables.contains_key(UNCHECKED_FLAG) {
            self.runtime.disable_preconditions();
        }
        let mut main = self.loader.root()?;
        self.declare(&main, "")?;
        let values = inputs::file(&main, tags, &self.directory, &mut self.loader)?;
        main.files.extend(values);
        Ok(main)
    }

    /// Records a package's `$modules`, with `scope` before their names, and its provider version
    /// constraints.
    pub fn declare(&mut self, package: &PackageFiles, scope: &str) -> Result<(), Diagnostics> {
        for file in &package.files {
            for (name, entry) in fields_of(file, MODULES) {
                self.declare_module(&format!("{scope}{name}"), entry, file)?;
            }
            for (source, wanted) in fields_of(file, REQUIREMENTS) {
                let source: ProviderSource =
                    source.parse().map_err(|error| to_diagnostics(&error))?;
                for decl in members(&wanted.value) {
                    if let DeclKind::Embedding(constraint) = &decl.kind {
                        self.requirements
                            .push((source.clone(), text(constraint, file)?));
                    }
                }
            }
        }
        Ok(())
    }

    fn declare_module(
        &mut self,
        name: &str,
        entry: &Field,
        file: &ParsedFile,
    ) -> Result<(), Diagnostic> {
        let place = |span| Position {
            source: file.source.clone(),
            span,
        };
        let directory = self
            .loader
            .path_of(file)
            .and_then(Path::parent)
            .unwrap_or(&self.directory)
            .to_owned();
        let declared = self
            .declared
            .entry(name.to_owned())
            .or_insert_with(|| ModuleDeclaration {
                source: None,
                version: None,
                directory,
                at: place(entry.label.span.to(entry.value.span)),
            });
        for (key, field) in fields(members(&entry.value)) {
            let (at, new) = (place(field.label.span), text(&field.value, file)?);
            let known = match key {
                "source" => &mut declared.source,
                "version" => &mut declared.version,
                _ => {
                    return Err(source_error(
                        "a module has a source and a version, and nothing else",
                        &at,
                    ));
                }
            };
            if known.replace(new.clone()).is_some_and(|old| old != new) {
                let message = format!("two modules are called {name}; give one another name");
                return Err(source_error(message, &at).at(declared.at.clone(), "the other"));
            }
        }
        Ok(())
    }

    fn module(&mut self, path: &str, name: &str) -> Result<Arc<Module>, Diagnostics> {
        if let Some(known) = self.modules.by_import_path.get(path) {
            return Ok(known.clone());
        }
        let Some(ModuleDeclaration {
            source: Some(source),
            version,
            directory,
            at,
        }) = self.declared.get(name)
        else {
            let hint = match nearest(name, self.declared.keys().map(String::as_str)) {
                Some(meant) => format!("did you mean {meant}?"),
                None => format!("add {MODULES}: {name}: source: \"...\""),
            };
            return Err(
                Diagnostic::new(Class::Source, format!("the module {name} has no source"))
                    .with_hint(hint)
                    .into(),
            );
        };
        let call = ModuleCall {
            name,
            source: source.clone(),
            version: version.clone(),
            at,
        };
        self.modules
            .called(&call, directory, path, &mut self.loader)
    }

    /// The files of the modules that have been imported, by their packages' paths.
    pub fn translations(&self) -> impl Iterator<Item = (&str, &[Arc<Source>])> {
        self.modules
            .by_import_path
            .iter()
            .map(|(path, module)| (&**path, &module.files[..]))
    }

    /// The provider version constraints of everything that has been imported.
    pub fn requirements(&self) -> impl Iterator<Item = &(ProviderSource, String)> {
        let modules = self.modules.by_import_path.values();
        self.requirements
            .iter()
            .chain(modules.flat_map(|it| &it.interface.requirements))
    }
}

impl Importer for Packages<'_> {
    fn import(&mut self, path: &str) -> Result<PackageFiles, Diagnostics> {
        if path == super::IMPORT_PATH {
            let message = format!(
                "a rule cannot use {path:?}, since its verdict must not hang on files or on the time"
            );
            return Err(Diagnostic::new(Class::Source, message).into());
        }
        let Some(name) = path.strip_prefix(MODULE_PREFIX) else {
            let mut package = self.loader.import(path)?;
            let scope = format!("{}/", package.import_path.replace([':', '@'], "/"));
            self.declare(&package, &scope)?;
            package
                .files
                .iter_mut()
                .for_each(|file| scope_imports(file, &scope));
            return Ok(package);
        };
        let module = self.module(path, name)?;
        let files = module.files.iter().map(|it| ParsedFile::parse(it.clone()));
        Ok(PackageFiles {
            import_path: module.import_path.clone(),
            name: name.rsplit('/').next().unwrap_or(name).to_owned(),
            files: files.collect::<Result<_, _>>()?,
        })
    }

    fn extension(&self) -> Option<Arc<dyn Extension>> {
        self.runtime.extension()
    }
}
