//! How a value was made, which is all that another evaluator needs in order to make it again.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::load::{Importer, PackageFiles};
use crate::{Class, Data, Diagnostic, Diagnostics, Path, Program};

/// How often a value looked up in one unification may be an operand of the next. Dropping a recipe
/// recurses this deep.
const MAX_DEPTH: usize = 200;

pub enum Recipe {
    Package(Package),
    Data(Data),
    Unified {
        parts: Vec<UnifyOperand>,
        depth: usize,
    },
    /// The value could not be made, and every use of it reports this error.
    Failed(Diagnostic),
}

/// An operand of a unification: the value at `path` in the value that `recipe` makes.
#[derive(Clone)]
pub struct UnifyOperand {
    pub recipe: Arc<Recipe>,
    pub path: Path,
}

/// A compiled package. Its code cannot be moved into another program, so its syntax trees are kept
/// for compiling it again.
pub struct Package {
    pub program: Program,
    pub files: PackageFiles,
    imports: FxHashMap<String, PackageFiles>,
}

impl Recipe {
    /// The unification of two operands. Nested unifications are flattened, so that a long series of
    /// them is not a deep tree.
    pub fn unified(operands: [UnifyOperand; 2]) -> Recipe {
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
                Recipe::Failed(Diagnostic::new(Class::Limit, message))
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
            &mut FnImporter(|path: &str| {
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

    /// An importer that replays the imports of the first compilation, even if the files have
    /// changed.
    pub fn importer(&self) -> impl Importer {
        FnImporter(|path: &str| {
            self.imports
                .get(path)
                .cloned()
                .ok_or_else(|| not_found(path))
        })
    }
}

/// An [`Importer`] made from a closure.
pub struct FnImporter<F>(pub F);

impl<F: FnMut(&str) -> Result<PackageFiles, Diagnostics>> Importer for FnImporter<F> {
    fn import(&mut self, path: &str) -> Result<PackageFiles, Diagnostics> {
        self.0(path)
    }
}

pub fn not_found(import_path: &str) -> Diagnostics {
    let message = format!("cannot find package {import_path:?}: only a loaded value has a module");
    Diagnostic::new(Class::Source, message).into()
}
