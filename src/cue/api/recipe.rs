//! How a value was made, which is all that another evaluator needs in order to make it again.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::load::{Importer, PackageFiles};
use crate::{Class, Data, Diagnostic, Diagnostics, Path, Program};

/// How often a part of one unification may go into the next. Freeing a recipe recurses this deep.
const MAX_DEPTH: usize = 200;

pub enum Recipe {
    Package(Package),
    Data(Data),
    Unified { parts: Vec<Part>, depth: usize },
    Refused(Diagnostic),
}

/// The value at a path.
#[derive(Clone)]
pub struct Part {
    pub recipe: Arc<Recipe>,
    pub path: Path,
}

/// Compiled code cannot be moved into another program, so the syntax trees are kept as well.
pub struct Package {
    pub program: Program,
    pub files: PackageFiles,
    imports: FxHashMap<String, PackageFiles>,
}

impl Recipe {
    /// It stays flat, so that a long series of unifications is no deep tree.
    pub fn unified(operands: [Part; 2]) -> Recipe {
        let mut parts = Vec::new();
        for operand in operands {
            match &*operand.recipe {
                Recipe::Unified { parts: own, .. } if operand.path.0.is_empty() => {
                    parts.extend_from_slice(own);
                }
                _ => parts.push(operand),
            }
        }
        let mut seen = FxHashSet::default();
        parts.retain(|part| seen.insert((Arc::as_ptr(&part.recipe), part.path.clone())));
        let depths = parts.iter().map(|part| match *part.recipe {
            Recipe::Unified { depth, .. } => depth,
            _ => 0,
        });
        match depths.max().unwrap_or(0) + 1 {
            depth @ ..=MAX_DEPTH => Recipe::Unified { parts, depth },
            _ => {
                let message = format!("unify and lookup alternate more than {MAX_DEPTH} times");
                Recipe::Refused(Diagnostic::new(Class::Limit, message))
            }
        }
    }
}

impl Package {
    pub fn compile(
        files: PackageFiles,
        importer: &mut dyn Importer,
    ) -> Result<Package, Diagnostics> {
        let mut imports = FxHashMap::default();
        let program = Program::compile(
            &files,
            &mut Importing(|path: &str| {
                let package = importer.import(path)?;
                imports.insert(path.to_owned(), package.clone());
                Ok(package)
            }),
        )?;
        Ok(Package {
            program,
            files,
            imports,
        })
    }

    /// Gives what was imported when it was compiled, whatever has become of the files since.
    pub fn importer(&self) -> impl Importer {
        Importing(|path: &str| {
            self.imports
                .get(path)
                .cloned()
                .ok_or_else(|| not_found(path))
        })
    }
}

pub struct Importing<F>(pub F);

impl<F: FnMut(&str) -> Result<PackageFiles, Diagnostics>> Importer for Importing<F> {
    fn import(&mut self, path: &str) -> Result<PackageFiles, Diagnostics> {
        self.0(path)
    }
}

pub fn not_found(import_path: &str) -> Diagnostics {
    let message = format!("cannot find package {import_path:?}: only a loaded value has a module");
    Diagnostic::new(Class::Source, message).into()
}
