//! Syntax tree to canonical text, the same as `cue fmt` writes.
//!
//! The author's line breaks are kept, and everything within a line is decided here.

mod decl;
mod expr;
mod literal;
mod printer;

use super::syntax::ast::{Expr, File};
use printer::{Printer, Style};

pub use literal::{is_invisible, quote, quote_bytes};

/// Ends in a newline.
pub fn file(file: &File) -> String {
    Printer::new(Style::Cue).file(file) + "\n"
}

/// Leaves out the comments before the expression, and adds no newline.
pub fn expression(expr: &Expr) -> String {
    Printer::new(Style::Cue).lone_expression(expr)
}

/// A layout that never changes, for text that is hashed or signed. It is close to cue's, but does
/// not depend on how deeply the source had indented a multiline string.
pub mod stable {
    use super::{Expr, File, Printer, Style};

    /// Ends in a newline, unless the file is empty.
    pub fn file(file: &File) -> String {
        let text = Printer::new(Style::Stable).file(file);
        if text.is_empty() { text } else { text + "\n" }
    }

    pub fn expression(expr: &Expr) -> String {
        Printer::new(Style::Stable).lone_expression(expr)
    }
}

impl Printer {
    fn file(mut self, file: &File) -> String {
        self.declarations(&file.decls, &file.end);
        self.finish()
    }

    fn lone_expression(mut self, expr: &Expr) -> String {
        self.expression(expr);
        self.finish()
    }
}
