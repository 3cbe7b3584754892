//! Compiles plain data (see [`plain`]) straight from its text, to the same code that its syntax
//! tree would give.

#[cfg(test)]
mod tests;

use std::sync::Arc;

use super::Compiler;
use crate::ir::{Decl, Expr, Field, Site, StructLiteral};
use crate::number::Number;
use crate::syntax::plain::{self, Atom, Sink};
use crate::{Data, Presence, Span};

impl Compiler<'_> {
    pub(super) fn plain_data(&mut self, span: Span) -> Option<Expr> {
        let source = self.code.sources[self.context.source].clone();
        let (text, start) = (&source.text()[..span.end as usize], span.start as usize);
        // If the text turns out not to be plain data, the code compiled so far stays in the arenas
        // unused.
        let ((expr, _), end) = plain::read(text, start, self)?;
        (end == text.len()).then_some(expr)
    }

    /// The constant for a string, which all uses of that string share.
    fn shared_string(&mut self, text: &str) -> Expr {
        self.strings.get(text).copied().unwrap_or_else(|| {
            let text = Arc::<str>::from(text);
            let constant = self.constant(Data::String(text.clone()));
            self.strings.insert(text, constant);
            constant
        })
    }
}

impl Sink<'_> for Compiler<'_> {
    type Value = (Expr, Span);
    type Member = Decl;

    fn atom(&mut self, atom: Atom, span: Span) -> (Expr, Span) {
        let expr = match atom {
            Atom::Null => self.constant(Data::Null),
            Atom::Bool(value) => self.constant(Data::Bool(value)),
            Atom::String(text) => self.shared_string(text),
            Atom::Number {
                is_negative,
                digits,
            } => match Number::parse_literal(digits) {
                Ok(number) if is_negative => self.constant(number.neg().into()),
                Ok(number) => self.constant(number.into()),
                Err(error) => self.report_error(span, error.to_string()),
            },
        };
        (expr, span)
    }

    fn field(&mut self, name: &str, label: Span, (expr, span): (Expr, Span)) -> Decl {
        let value = self.node(expr, span);
        self.code.nodes[value].label = Some(label);
        let field = Field {
            value,
            presence: Presence::Regular,
            sensitive: false,
        };
        Decl::Field(self.labels.regular_from_str(name), field)
    }

    fn element(&mut self, (expr, span): (Expr, Span)) -> Decl {
        Decl::Embedding(self.node(expr, span))
    }

    fn structure(&mut self, fields: &[Decl], span: Span) -> (Expr, Span) {
        let literal = StructLiteral {
            decls: self.code.decls.extend(fields.iter().copied()),
            embeds: false,
            may_be_scalar: false,
            open: false,
            site: Site::Anywhere,
        };
        (Expr::Struct(literal), span)
    }

    fn list(&mut self, elements: &[Decl], span: Span) -> (Expr, Span) {
        let elements = self.code.decls.extend(elements.iter().copied());
        let rest = None;
        (Expr::List { elements, rest }, span)
    }
}
