//! `@if(...)` and `@ignore()` before a package clause, which leave a file out.

use std::collections::BTreeSet;

use super::{ParsedFile, load_error};
use crate::syntax::ast::{BinaryOp, DeclKind, Expr, ExprKind, UnaryOp};
use crate::{Diagnostic, Source, syntax};

/// The names that were given with `-t` without a value. They turn on `@if` conditions and the
/// shorthands of `@tag`.
pub struct BareTags {
    given: BTreeSet<String>,
    /// The names that no file has asked about. One that is left at the end is reported as an error.
    unused: BTreeSet<String>,
}

impl BareTags {
    pub fn new(tags: &[String]) -> BareTags {
        let bare = tags.iter().filter(|tag| !tag.contains('='));
        let given: BTreeSet<_> = bare.cloned().collect();
        let unused = given.clone();
        BareTags { given, unused }
    }

    pub fn is_on(&mut self, name: &str) -> bool {
        self.unused.remove(name);
        self.given.contains(name)
    }

    pub fn first_unused(&self) -> Option<&String> {
        self.unused.first()
    }

    /// Whether the file's `@if` and `@ignore` attributes let it into its package.
    pub fn include(&mut self, file: &ParsedFile) -> Result<bool, Diagnostic> {
        let leading = file.ast.decls.iter().map_while(|decl| match &decl.kind {
            DeclKind::Attribute(attribute) => Some(attribute),
            _ => None,
        });
        let mut included = None;
        for attribute in leading {
            let refuse = |message| load_error(message).at(file.position(attribute.span), "here");
            match &*attribute.name {
                "ignore" => return Ok(false),
                "if" if included.is_some() => return Err(refuse("multiple @if attributes")),
                "if" => {
                    let parsed = syntax::parse_expression(&Source::new("@if", &*attribute.body));
                    let holds = parsed.ok().and_then(|condition| self.holds(&condition));
                    included =
                        Some(holds.ok_or_else(|| {
                            refuse("@if takes tag names, joined by &&, || and !")
                        })?);
                }
                _ => {}
            }
        }
        Ok(included.unwrap_or(true))
    }

    /// Evaluates a condition, or gives `None` if it is malformed. It does not short-circuit, so
    /// that every name counts as used.
    fn holds(&mut self, condition: &Expr) -> Option<bool> {
        syntax::descend(|| match &condition.kind {
            ExprKind::Ident(name) => Some(self.is_on(name)),
            ExprKind::Paren(inner, _) => self.holds(inner),
            ExprKind::Unary(UnaryOp::Not, inner) => Some(!self.holds(inner)?),
            ExprKind::Binary(first, rest) => {
                let first = self.holds(first)?;
                rest.iter().try_fold(first, |left, operation| {
                    let right = self.holds(&operation.operand)?;
                    match operation.op {
                        BinaryOp::And => Some(left && right),
                        BinaryOp::Or => Some(left || right),
                        _ => None,
                    }
                })
            }
            _ => None,
        })
    }
}
