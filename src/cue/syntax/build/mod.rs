//! The grammar's actions. They build the nodes, and reject what the grammar accepts only because it
//! is loose.

mod decl;
mod expr;

use std::cell::RefCell;
use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::ast::{Expr, ExprKind, File, Gap, Ident, Spacing};
use super::token::Token;
use super::{MAX_NESTING, SyntaxError, error_at, too_deep};
use crate::{Source, Span};

pub use decl::FieldHead;

pub enum Parsed {
    File(File),
    Expr(Expr),
}

pub struct Builder<'s> {
    source: &'s Arc<Source>,
    /// Interns names, numbers and plain strings, most of which occur many times.
    interned: RefCell<FxHashSet<Arc<str>>>,
}

impl Builder<'_> {
    pub fn new(source: &Arc<Source>) -> Builder<'_> {
        let interned = RefCell::default();
        Builder { source, interned }
    }

    fn intern(&self, text: &str) -> Arc<str> {
        let mut interned = self.interned.borrow_mut();
        interned.get(text).cloned().unwrap_or_else(|| {
            let new = Arc::<str>::from(text);
            interned.insert(new.clone());
            new
        })
    }

    fn text(&self, span: Span) -> &str {
        &self.source.text()[span.range()]
    }

    fn error_at(&self, span: Span, message: impl Into<String>) -> SyntaxError {
        error_at(self.source, span, message)
    }

    /// Every node with children is made here, so no tree is too deep to walk or drop.
    fn node(&self, kind: ExprKind, span: Span, gap: Gap) -> Result<Expr, SyntaxError> {
        let node = Expr::new(kind, span);
        if node.height > MAX_NESTING {
            return Err(too_deep(self.source, span));
        }
        Ok(Expr { gap, ..node })
    }

    /// A name that is being declared.
    fn declared(&self, token: &Token) -> Result<Ident, SyntaxError> {
        let (name, span) = (self.text(token.span), token.span);
        if matches!(name, "null" | "true" | "false") {
            return Err(self.error_at(span, format!("{name} cannot be redefined")));
        }
        self.unreserved(name, span)?;
        let name = name.into();
        Ok(Ident { name, span })
    }

    /// A name that `let`, `for`, `package` or `import` declares.
    pub fn binding(&self, token: &Token) -> Result<Ident, SyntaxError> {
        match self.text(token.span) {
            word @ ("for" | "in" | "if" | "let") => {
                Err(self.error_at(token.span, format!("expected a name, found '{word}'")))
            }
            _ => self.declared(token),
        }
    }

    fn unreserved(&self, name: &str, span: Span) -> Result<(), SyntaxError> {
        if name.starts_with("__") {
            return Err(self.error_at(span, "identifiers starting with '__' are reserved"));
        }
        Ok(())
    }
}

impl Gap {
    /// Moves the comments of `other`, a gap for which the tree has no place, to the front of this
    /// one, so that none is lost.
    pub(super) fn prepend(&mut self, mut other: Gap) {
        if let Some(first) = other.comments.first_mut() {
            first.spacing = first.spacing.max(Spacing::Line);
            let own = std::mem::take(&mut self.comments);
            self.comments = other.comments.into_iter().chain(own).collect();
            self.spacing = self.spacing.max(Spacing::Line);
        }
    }

    /// Removes the first comment, if it trails the previous token on its line.
    fn take_trailing_comment(&mut self) -> Option<Box<str>> {
        if self.comments.first()?.spacing >= Spacing::Line {
            return None;
        }
        let mut comments = std::mem::take(&mut self.comments).into_iter();
        let trailing = comments.next();
        self.comments = comments.collect();
        trailing.map(|comment| comment.text)
    }
}
