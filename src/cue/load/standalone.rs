//! Files of settings that are written in CUE, and belong to no package.

use super::{Importer, PackageFiles, ParsedFile, load_error};
use crate::{Data, Diagnostics, Evaluator, Program};

struct NoImports;

impl Importer for NoImports {
    fn import(&mut self, path: &str) -> Result<PackageFiles, Diagnostics> {
        Err(load_error(format!("this file cannot import {path:?}")).into())
    }
}

impl ParsedFile {
    /// The value of this file alone, which must be concrete.
    pub fn into_data(self) -> Result<Data, Diagnostics> {
        let package = PackageFiles {
            import_path: String::new(),
            name: String::new(),
            files: vec![self],
        };
        let mut evaluator = Evaluator::new(Program::compile(&package, &mut NoImports)?);
        let root = evaluator.root();
        evaluator.export(root)
    }
}
