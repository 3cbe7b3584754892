//! From files on disk to the packages that the compiler reads.

mod arguments;
mod clauses;
mod conditions;
mod embed;
mod file;
mod generated;
mod import_path;
mod imports;
mod loader;
mod module;
mod module_file;
mod requirements;
mod standalone;
mod tags;
mod version;

use std::sync::Arc;

pub use embed::{is_embedded, is_unprocessed_embed, remove_embed_marker};
pub use file::{cue_files, decode, file_order, has_extension, into_text};
pub use file::{read_bytes, read_file, read_source, read_stream};
pub use import_path::Import;
pub use loader::Loader;
pub use module::{PackageLocation, find_module};
pub use module_file::{MODULE_FILE, ModuleFile};
pub use requirements::{ModuleStore, Requirements};
pub use tags::Tags;
pub use version::{InvalidModule, ModuleVersion, check_module_path};

use super::syntax::{self, ast};
use super::{Class, Diagnostic, Diagnostics, Extension, Position, Source, Span};

#[derive(Clone, Debug)]
pub struct PackageFiles {
    /// The same for every way of importing this package.
    pub import_path: String,
    /// Empty if the files have no package clause.
    pub name: String,
    pub files: Vec<ParsedFile>,
}

#[derive(Clone, Debug)]
pub struct ParsedFile {
    pub source: Arc<Source>,
    pub ast: ast::File,
}

/// Finds the packages that are not in the standard library.
pub trait Importer {
    /// The path is as written, with any `:package`.
    fn import(&mut self, import_path: &str) -> Result<PackageFiles, Diagnostics>;

    /// The package of functions that the host carries out, if it has one.
    fn extension(&self) -> Option<Arc<dyn Extension>> {
        None
    }
}

impl ParsedFile {
    pub fn parse(source: Arc<Source>) -> Result<ParsedFile, Diagnostics> {
        let ast = syntax::parse(&source)?;
        Ok(ParsedFile { source, ast })
    }

    /// Parses a file that will only be compiled. Plain data is skipped, and appears in the tree as
    /// `Deferred` expressions.
    pub fn skim(source: Arc<Source>) -> Result<ParsedFile, Diagnostics> {
        let ast = syntax::skim(&source)?;
        Ok(ParsedFile { source, ast })
    }

    fn package_name(&self) -> Option<&str> {
        let name = &*self.ast.package()?.name;
        (name != "_").then_some(name)
    }

    fn position(&self, span: Span) -> Position {
        let source = self.source.clone();
        Position { source, span }
    }
}

/// Unifies a field's value with what the loader supplies. An alias stays outermost.
fn unify(value: &mut ast::Expr, operand: ast::Expr) {
    use ast::{BinaryOp, Expr, ExprKind, Operation};
    if let ExprKind::Alias(_, inner) = &mut value.kind {
        return unify(inner, operand);
    }
    let (op, span) = (BinaryOp::Unify, value.span);
    let written = std::mem::replace(value, Expr::new(ExprKind::Bottom, span));
    let written = Expr::new(ExprKind::Paren(Box::new(written), Default::default()), span);
    let operations = vec![Operation { op, operand }];
    *value = Expr::new(ExprKind::Binary(Box::new(written), operations), span);
}

/// An error in loading, with no position yet.
fn load_error(message: impl Into<String>) -> Diagnostic {
    Diagnostic::new(Class::Source, message)
}
