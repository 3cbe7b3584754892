//! Files of settings that are written in CUE, and belong to no package.

use super::{Importer, PackageFiles, ParsedFile, load_error};
use crate::{Data, Diagnostics, Evaluator, Program};

/// An importer for programs that may use only the standard library.
struct NoImports;

impl Importer for NoImports {
    fn import(&mut self, path: &str) -> Result<PackageFiles, Diagnostics> {
        Err(load_error(format!("this file cannot import {path:?}")).into())
    }
}

impl ParsedFile {
    /// Compiles this file as a package of its own, which may import only the standard library.
    pub(crate) fn compile_alone(self) -> Result<Program, Diagnostics> {
        let package = PackageFiles {
            import_path: String::new(),
            name: String::new(),
            files: vec![self],
        };
        Program::compile(&package, &mut NoImports)
    }

    /// The value of this file alone, which must be concrete.
    pub fn into_data(self) -> Result<Data, Diagnostics> {
        let mut evaluator = Evaluator::new(self.compile_alone()?);
        let root = evaluator.root();
        evaluator.export(root)
    }
}
