//! Operands and operators.

use std::iter::Peekable;
use std::mem::take;
use std::vec::IntoIter;

use super::Builder;
use super::decl::attach_trailing_comments;
use crate::Span;
use crate::syntax::SyntaxError;
use crate::syntax::ast::*;
use crate::syntax::literal::Decoder;
use crate::syntax::token::{Kind, Literal, Operator, Token};

fn leaf(kind: ExprKind, token: Token) -> Expr {
    Expr {
        kind,
        span: token.span,
        gap: token.gap,
        height: 1,
    }
}

impl Builder<'_> {
    pub fn name(&self, token: Token) -> Expr {
        let kind = match self.text(token.span) {
            "null" => ExprKind::Null,
            "true" => ExprKind::Bool(true),
            "false" => ExprKind::Bool(false),
            name => ExprKind::Ident(self.intern(name)),
        };
        leaf(kind, token)
    }

    pub fn literal(&self, token: Token) -> Expr {
        let kind = match token.kind {
            Kind::Literal(Literal::Bottom) => ExprKind::Bottom,
            Kind::Literal(Literal::Deferred) => ExprKind::Deferred,
            _ => ExprKind::Number(self.intern(self.text(token.span))),
        };
        leaf(kind, token)
    }

    pub fn string(&self, token: Token) -> Result<Expr, SyntaxError> {
        let raw = self.text(token.span);
        let inner = &raw[1..raw.len() - 1];
        let is_plain = |byte| matches!(byte, b' '..=b'~') && byte != b'\\';
        if raw.starts_with('"') && inner.bytes().all(is_plain) {
            return Ok(leaf(ExprKind::String(Text::new(self.intern(inner))), token));
        }
        let decoder = Decoder::new(self.source, token.span);
        let fragment = self.fragment(&decoder, token.span)?;
        let kind = if decoder.quoting.is_bytes() {
            ExprKind::Bytes(fragment)
        } else {
            ExprKind::String(Text {
                value: String::from_utf8_lossy(&fragment.value).into(),
                raw: Some(fragment.raw),
            })
        };
        Ok(leaf(kind, token))
    }

    pub fn interpolation(
        &self,
        head: Token,
        middle: Vec<(Expr, Token)>,
        last: Expr,
        tail: Token,
    ) -> Result<Expr, SyntaxError> {
        let span = head.span.to(tail.span);
        let decoder = Decoder::new(self.source, span);
        let parts = middle.into_iter().chain([(last, tail)]);
        let interpolation = Interpolation {
            is_bytes: decoder.quoting.is_bytes(),
            head: self.fragment(&decoder, head.span)?,
            parts: parts
                .map(|(expr, piece)| Ok((expr, self.fragment(&decoder, piece.span)?)))
                .collect::<Result<_, SyntaxError>>()?,
        };
        self.node(
            ExprKind::Interpolation(Box::new(interpolation)),
            span,
            head.gap,
        )
    }

    fn fragment(&self, decoder: &Decoder, span: Span) -> Result<Fragment, SyntaxError> {
        Ok(Fragment {
            value: decoder.decode(span)?.into(),
            raw: self.text(span).replace('\r', "").into(),
        })
    }

    pub fn block(
        &self,
        kind: fn(Block) -> ExprKind,
        open: Token,
        mut decls: Vec<Decl>,
        mut close: Token,
    ) -> Result<Expr, SyntaxError> {
        attach_trailing_comments(&mut decls, &mut close.gap);
        decls.shrink_to_fit();
        let block = Block {
            decls,
            close: close.gap,
            braceless: false,
        };
        self.node(kind(block), open.span.to(close.span), open.gap)
    }

    pub fn paren(&self, open: Token, inner: Expr, close: Token) -> Result<Expr, SyntaxError> {
        let kind = ExprKind::Paren(Box::new(inner), close.gap);
        self.node(kind, open.span.to(close.span), open.gap)
    }

    pub fn alias(&self, name: Token, value: Expr) -> Result<Expr, SyntaxError> {
        let span = name.span.to(value.span);
        let kind = ExprKind::Alias(self.declared(&name)?, Box::new(value));
        self.node(kind, span, name.gap)
    }

    pub fn selector(&self, base: Expr, mut name: Token) -> Result<Expr, SyntaxError> {
        let (span, gap) = (name.span, take(&mut name.gap));
        let written = self.text(span);
        let is_simple = written.starts_with('"') && !written.contains('\n');
        let kind = match name.kind {
            Kind::Name => LabelKind::Ident(self.intern(written)),
            _ => match self.string(name)?.kind {
                ExprKind::String(text) if is_simple => LabelKind::String(text),
                _ => return Err(self.error_at(span, "expected a name or a plain string after '.'")),
            },
        };
        let label = Box::new(Label { kind, span });
        self.suffixed(base, span, |base| ExprKind::Selector(base, label, gap))
    }

    /// The tree cannot record a comma or a line break before the `]`. Such an index is treated as
    /// if it filled its brackets, and its comments move before the whole expression.
    pub fn index(
        &self,
        mut base: Expr,
        mut index: Expr,
        comma: Option<()>,
        close: Token,
    ) -> Result<Expr, SyntaxError> {
        if comma.is_some() {
            index.span.end = close.span.start;
            let mut inside = close.gap;
            inside.prepend(take(&mut index.gap));
            inside
                .comments
                .iter_mut()
                .for_each(|comment| comment.spacing = Spacing::Line);
            index.gap.spacing = Spacing::Adjacent;
            base.gap.prepend(inside);
        }
        self.suffixed(base, close.span, |base| {
            ExprKind::Index(base, Box::new(index))
        })
    }

    pub fn slice(
        &self,
        mut base: Expr,
        low: Option<Expr>,
        high: Option<Expr>,
        close: Token,
    ) -> Result<Expr, SyntaxError> {
        base.gap.prepend(close.gap);
        self.suffixed(base, close.span, |base| {
            ExprKind::Slice(base, low.map(Box::new), high.map(Box::new))
        })
    }

    pub fn call(
        &self,
        base: Expr,
        arguments: Vec<Expr>,
        close: Token,
    ) -> Result<Expr, SyntaxError> {
        self.suffixed(base, close.span, |base| {
            ExprKind::Call(base, arguments, close.gap)
        })
    }

    /// A node that begins with `base`, and so takes over its gap.
    fn suffixed(
        &self,
        mut base: Expr,
        end: Span,
        kind: impl FnOnce(Box<Expr>) -> ExprKind,
    ) -> Result<Expr, SyntaxError> {
        let (span, gap) = (base.span.to(end), take(&mut base.gap));
        self.node(kind(Box::new(base)), span, gap)
    }

    pub fn unary(&self, operator: Token, operand: Expr) -> Result<Expr, SyntaxError> {
        let op = match operator.kind {
            Kind::UnaryOrBinary(Operator(op, _)) => op,
            _ => UnaryOp::Not,
        };
        let span = operator.span.to(operand.span);
        self.node(ExprKind::Unary(op, Box::new(operand)), span, operator.gap)
    }

    pub fn operation(&self, operator: Token, mut operand: Expr) -> Operation {
        let (Kind::Binary(op) | Kind::UnaryOrBinary(Operator(_, op))) = operator.kind else {
            unreachable!("the grammar passes only binary operators")
        };
        operand.gap.prepend(operator.gap);
        Operation { op, operand }
    }

    /// Groups a run of operations by precedence.
    pub fn chain(&self, first: Expr, rest: Vec<Operation>) -> Result<Expr, SyntaxError> {
        self.bind_tighter(first, &mut rest.into_iter().peekable(), 0)
    }

    /// Consumes the operations that bind tighter than `floor`. It recurses once for each level of
    /// precedence.
    fn bind_tighter(
        &self,
        mut left: Expr,
        rest: &mut Peekable<IntoIter<Operation>>,
        floor: u8,
    ) -> Result<Expr, SyntaxError> {
        while let Some(level) = rest.peek().map(|next| next.op.precedence()) {
            if level <= floor {
                break;
            }
            let (mut operations, mut end) = (Vec::new(), left.span);
            while let Some(mut operation) = rest.next_if(|next| next.op.precedence() == level) {
                operation.operand = self.bind_tighter(operation.operand, rest, level)?;
                end = operation.operand.span;
                operations.push(operation);
            }
            left = self.suffixed(left, end, |first| ExprKind::Binary(first, operations))?;
        }
        Ok(left)
    }
}
