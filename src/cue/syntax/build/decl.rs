//! Declarations, labels and clauses.

use std::mem::take;

use super::Builder;
use crate::Span;
use crate::syntax::ast::*;
use crate::syntax::token::Token;
use crate::syntax::{SyntaxError, hints};

/// A field up to its colon.
pub struct FieldHead {
    alias: Option<Ident>,
    label: Label,
    presence: Presence,
    span: Span,
    gap: Gap,
}

fn decl(kind: DeclKind, span: Span, gap: Gap) -> Decl {
    Decl {
        gap,
        ..Decl::new(kind, span)
    }
}

/// Moves to each member the trailing comment of its line, which the lexer gave to the next token.
pub(super) fn attach_trailing_comments(decls: &mut [Decl], close: &mut Gap) {
    let mut following = close;
    for decl in decls.iter_mut().rev() {
        decl.trailing_comment = following.take_trailing_comment();
        following = &mut decl.gap;
    }
}

impl Builder<'_> {
    pub fn file(&self, mut decls: Vec<Decl>, end: Token) -> File {
        let mut end = end.gap;
        attach_trailing_comments(&mut decls, &mut end);
        File { decls, end }
    }

    pub fn package(&self, keyword: Token, name: Token) -> Result<Decl, SyntaxError> {
        let name = self.binding(&name)?;
        if name.name.contains('#') {
            return Err(self.error_at(name.span, format!("invalid package name {}", name.name)));
        }
        let span = keyword.span.to(name.span);
        Ok(decl(DeclKind::Package(name), span, keyword.gap))
    }

    pub fn imports(&self, keyword: Token, mut specs: Vec<Import>, close: Option<Token>) -> Decl {
        let last = specs.last().map_or(keyword.span, |spec| spec.span);
        let span = keyword
            .span
            .to(close.as_ref().map_or(last, |close| close.span));
        let mut close = close.map(|close| close.gap);
        if let Some(mut following) = close.as_mut() {
            for spec in specs.iter_mut().rev() {
                spec.trailing_comment = following.take_trailing_comment();
                following = &mut spec.gap;
            }
        }
        decl(
            DeclKind::Imports(Imports { specs, close }),
            span,
            keyword.gap,
        )
    }

    pub fn import(&self, name: Option<Token>, path: Token) -> Result<Import, SyntaxError> {
        let written = self.text(path.span);
        let is_allowed = |c: char| c.is_alphanumeric() || "-._~/:@+".contains(c);
        let unquoted = written
            .strip_prefix('"')
            .and_then(|rest| rest.strip_suffix('"'))
            .filter(|path| !path.is_empty() && path.chars().all(is_allowed))
            .ok_or_else(|| self.error_at(path.span, format!("invalid import path {written}")))?;
        let ident = name.as_ref().map(|name| self.binding(name)).transpose()?;
        if let Some(ident) = ident.as_ref().filter(|ident| ident.name.contains('#')) {
            return Err(self.error_at(ident.span, "cannot import a package as a definition"));
        }
        let end = path.span;
        let first = name.unwrap_or(path);
        Ok(Import {
            name: ident,
            path: unquoted.into(),
            span: first.span.to(end),
            gap: first.gap,
            trailing_comment: None,
        })
    }

    pub fn field_head(&self, mut expr: Expr, presence: Presence) -> Result<FieldHead, SyntaxError> {
        let (span, mut gap) = (expr.span, take(&mut expr.gap));
        let (alias, mut expr) = split_alias(expr);
        gap.prepend(take(&mut expr.gap));
        let label = self.label(expr, &mut gap)?;
        Ok(FieldHead {
            alias,
            label,
            presence,
            span,
            gap,
        })
    }

    /// Comments inside a pattern's brackets move to `before`.
    fn label(&self, expr: Expr, before: &mut Gap) -> Result<Label, SyntaxError> {
        let span = expr.span;
        let kind = match expr.kind {
            ExprKind::Ident(name) => {
                self.unreserved(&name, span)?;
                LabelKind::Ident(name)
            }
            ExprKind::Null | ExprKind::Bool(_) => LabelKind::Ident(self.text(span).into()),
            ExprKind::String(text) => LabelKind::String(text),
            ExprKind::Bytes(bytes) => LabelKind::String(Text {
                value: String::from_utf8_lossy(&bytes.value).into(),
                raw: Some(bytes.raw),
            }),
            ExprKind::Paren(..) | ExprKind::Interpolation(_) => LabelKind::Dynamic(Box::new(expr)),
            ExprKind::List(list) => {
                let Ok(
                    [
                        Decl {
                            kind: DeclKind::Embedding(filter),
                            gap,
                            trailing_comment,
                            ..
                        },
                    ],
                ) = <[Decl; 1]>::try_from(list.decls)
                else {
                    return Err(self.error_at(span, "a pattern must hold exactly one expression"));
                };
                let spacing = Spacing::Line;
                let comments = trailing_comment
                    .map(|text| Comment { spacing, text })
                    .into_iter()
                    .collect();
                for inner in [list.close, Gap { comments, spacing }, gap] {
                    before.prepend(inner);
                }
                let (alias, filter) = split_alias(filter);
                let filter = Box::new(filter);
                LabelKind::Pattern { alias, filter }
            }
            _ => {
                let error = self.error_at(span, "expected a label before ':'");
                return Err(Box::new(error.with_hint(hints::for_label(&expr))));
            }
        };
        Ok(Label { kind, span })
    }

    /// `a: b: value`, where the attributes belong to the last label.
    pub fn field(
        &self,
        mut field_heads: Vec<FieldHead>,
        mut value: Expr,
        attributes: Vec<Token>,
    ) -> Result<Decl, SyntaxError> {
        let end = attributes.last().map_or(value.span, |last| last.span);
        let mut attributes = attributes.iter().map(|each| self.attribute(each)).collect();
        loop {
            let field_head = field_heads.pop().expect("the grammar demands a label");
            let span = field_head.span.to(end);
            let field = DeclKind::Field(Box::new(Field {
                alias: field_head.alias,
                label: field_head.label,
                presence: field_head.presence,
                value,
                attributes: take(&mut attributes),
            }));
            if field_heads.is_empty() {
                return Ok(decl(field, span, field_head.gap));
            }
            let inner = ExprKind::Struct(Block {
                decls: vec![Decl::new(field, span)],
                close: Gap::default(),
                braceless: true,
            });
            value = self.node(inner, span, field_head.gap)?;
        }
    }

    pub fn embedding(&self, expr: Expr) -> Result<Decl, SyntaxError> {
        if let ExprKind::Alias(Ident { name, .. }, _) = &expr.kind {
            let error = self.error_at(expr.span, "expected ':' after a label, found '='");
            let hint = format!("write `{name}: value` for a field, or `let {name} = value`");
            return Err(Box::new(error.with_hint(hint)));
        }
        Ok(self.element(expr))
    }

    pub fn element(&self, mut expr: Expr) -> Decl {
        let (span, gap) = (expr.span, take(&mut expr.gap));
        decl(DeclKind::Embedding(expr), span, gap)
    }

    pub fn ellipsis(&self, dots: Token, element: Option<Expr>) -> Decl {
        let span = dots
            .span
            .to(element.as_ref().map_or(dots.span, |expr| expr.span));
        decl(DeclKind::Ellipsis(element), span, dots.gap)
    }

    pub fn attribute_decl(&self, token: Token) -> Decl {
        decl(
            DeclKind::Attribute(self.attribute(&token)),
            token.span,
            token.gap,
        )
    }

    fn attribute(&self, token: &Token) -> Attribute {
        let text = self.text(token.span);
        let (name, body) = text[1..text.len() - 1].split_once('(').unwrap_or_default();
        Attribute {
            name: name.into(),
            body: body.replace('\r', "").into(),
            span: token.span,
        }
    }

    pub fn let_decl(&self, (keyword, binding): (Token, Let)) -> Decl {
        let span = keyword.span.to(binding.value.span);
        decl(DeclKind::Let(Box::new(binding)), span, keyword.gap)
    }

    pub fn comprehension(&self, mut clauses: Vec<Clause>, body: Expr) -> Decl {
        let (span, gap) = (clauses[0].span.to(body.span), take(&mut clauses[0].gap));
        let comprehension = Box::new(Comprehension { clauses, body });
        decl(DeclKind::Comprehension(comprehension), span, gap)
    }

    pub fn for_clause(
        &self,
        mut keyword: Token,
        first: Token,
        second: Option<Token>,
        source: Expr,
    ) -> Result<Clause, SyntaxError> {
        let (key, value) = match second {
            Some(second) => (Some(self.binding(&first)?), second),
            None => (None, first),
        };
        let span = keyword.span.to(source.span);
        let kind = ClauseKind::For {
            key,
            value: self.binding(&value)?,
            source,
        };
        keyword.gap.prepend(value.gap);
        let gap = keyword.gap;
        Ok(Clause { kind, span, gap })
    }

    pub fn if_clause(&self, keyword: Token, condition: Expr) -> Clause {
        Clause {
            span: keyword.span.to(condition.span),
            kind: ClauseKind::If(condition),
            gap: keyword.gap,
        }
    }

    pub fn let_clause(&self, (keyword, binding): (Token, Let)) -> Clause {
        Clause {
            span: keyword.span.to(binding.value.span),
            kind: ClauseKind::Let(binding),
            gap: keyword.gap,
        }
    }
}

fn split_alias(expr: Expr) -> (Option<Ident>, Expr) {
    match expr.kind {
        ExprKind::Alias(name, value) => (Some(name), *value),
        _ => (None, expr),
    }
}
