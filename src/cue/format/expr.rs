//! Formats expressions.

use super::literal::{number, quote, reindent};
use super::printer::{Break, Printer};
use crate::syntax::ast::*;
use crate::syntax::descend;

/// How many operators and argument lists enclose an expression. Arithmetic has
/// spaces only outside them all, which shows the grouping: `a + b*c`, `f(a+b, c)`.
type Depth = usize;

/// At this indentation and deeper, cue does not reindent the lines of a multiline string.
const TOO_DEEP_TO_MOVE: usize = 6;

impl Printer {
    /// Writes an expression without the gap before it, which the caller has handled.
    pub fn expression(&mut self, expr: &Expr) {
        self.nested(expr, 0);
    }

    /// Writes an expression with the comments and line breaks before it.
    pub fn operand(&mut self, expr: &Expr) {
        self.gap(&expr.gap);
        self.expression(expr);
    }

    /// Writes an expression just inside a bracket, where a space is kept if the author wrote one.
    fn enclosed(&mut self, expr: &Expr, depth: Depth) {
        self.loose_gap(&expr.gap);
        self.nested(expr, depth);
    }

    fn loose_gap(&mut self, gap: &Gap) {
        self.gap(gap);
        self.keep_space(gap);
    }

    fn keep_space(&mut self, gap: &Gap) {
        if gap.spacing == Spacing::Space {
            self.request(Break::Space);
        }
    }

    fn nested(&mut self, expr: &Expr, depth: Depth) {
        descend(|| self.expression_kind(expr, depth));
    }

    fn expression_kind(&mut self, expr: &Expr, depth: Depth) {
        match &expr.kind {
            ExprKind::Ident(name) => self.write(name),
            ExprKind::Bottom => self.write("_|_"),
            ExprKind::Null => self.write("null"),
            ExprKind::Bool(value) => self.write(if *value { "true" } else { "false" }),
            ExprKind::Number(written) => self.write(&number(written)),
            ExprKind::String(Text { raw: None, value }) => self.write(&quote(value)),
            ExprKind::String(Text { raw: Some(raw), .. })
            | ExprKind::Bytes(Fragment { raw, .. }) => match self.indent() {
                TOO_DEEP_TO_MOVE.. if self.follows_cue() => self.write(raw),
                indent => self.write(&reindent(raw, indent + 1)),
            },
            ExprKind::Interpolation(text) => {
                self.write(&text.head.raw);
                for (part, fragment) in &text.parts {
                    self.enclosed(part, depth + 1);
                    self.keep_space(&part.gap);
                    self.write(&fragment.raw);
                }
            }
            ExprKind::Struct(block) => self.structure(block, &mut None),
            ExprKind::List(block) => self.list(block),
            ExprKind::Paren(inner, _)
                if matches!(inner.kind, ExprKind::Paren(..))
                    && inner.gap.spacing < Spacing::Line =>
            {
                self.nested(inner, depth);
            }
            ExprKind::Paren(inner, close) => {
                self.write("(");
                self.enclosed(inner, depth.saturating_sub(1));
                self.loose_gap(close);
                self.write(")");
            }
            ExprKind::Alias(alias, value) => {
                self.alias(alias, value);
                self.operand(value);
            }
            ExprKind::Selector(base, label, gap) => {
                self.nested(base, depth);
                if matches!(base.kind, ExprKind::Number(_)) {
                    self.request(Break::Space);
                }
                self.write(".");
                self.indented(|printer| {
                    printer.gap(gap);
                    printer.label(label);
                });
            }
            ExprKind::Index(base, index) => {
                self.expression(base);
                self.write("[");
                self.enclosed(index, depth + 1);
                if expr.span.end > index.span.end + 1 && index.gap.spacing != Spacing::Free {
                    self.request(Break::Space);
                }
                self.write("]");
            }
            ExprKind::Slice(base, low, high) => {
                self.expression(base);
                self.slice(low.as_deref(), high.as_deref(), depth);
            }
            ExprKind::Call(function, arguments, close) => {
                let depth = depth + usize::from(arguments.len() > 1);
                self.nested(function, depth);
                self.arguments(arguments, close, depth);
            }
            ExprKind::Unary(op, operand) => {
                self.write(op.symbol());
                if would_fuse(op.symbol(), operand) {
                    self.request(Break::Space);
                }
                if !operand.gap.comments.is_empty() {
                    self.gap(&operand.gap);
                }
                self.nested(operand, depth);
            }
            ExprKind::Binary(first, rest) => self.chain(first, rest, depth),
            ExprKind::Deferred => self.write("_"),
        }
    }

    /// Writes `alias=`, keeping any spaces that the source has around the `=`.
    pub fn alias(&mut self, alias: &Ident, value: &Expr) {
        self.write(&alias.name);
        let between = value.span.start.saturating_sub(alias.span.end);
        match value.gap.spacing {
            Spacing::Adjacent if between > 1 => self.write(" ="),
            Spacing::Space if between > 2 => self.write(" ="),
            _ => self.write("="),
        }
        self.keep_space(&value.gap);
    }

    fn slice(&mut self, low: Option<&Expr>, high: Option<&Expr>, depth: Depth) {
        let is_binary = |bound: &Expr| matches!(bound.kind, ExprKind::Binary(..));
        self.write("[");
        if let Some(low) = low {
            self.enclosed(low, depth + 1);
        }
        match low.zip(high) {
            Some((low, high)) if depth == 0 && (is_binary(low) || is_binary(high)) => {
                self.spaced(":")
            }
            _ => self.write(":"),
        }
        if let Some(high) = high {
            self.enclosed(high, depth + 1);
        }
        self.write("]");
    }

    fn arguments(&mut self, arguments: &[Expr], close: &Gap, depth: Depth) {
        self.write("(");
        for (index, argument) in arguments.iter().enumerate() {
            if index > 0 {
                self.write(",");
                self.request(Break::Space);
            }
            self.enclosed(argument, depth);
        }
        if !arguments.is_empty() && close.spacing >= Spacing::Line {
            self.write(",");
        }
        self.gap(close);
        self.write(")");
    }

    fn chain(&mut self, first: &Expr, rest: &[Operation], depth: Depth) {
        self.nested(first, depth + 1);
        for Operation { op, operand, .. } in rest {
            let symbol = op.symbol();
            let is_arithmetic = matches!(symbol, "+" | "-" | "*" | "/");
            if is_arithmetic && depth > 0 && !would_fuse(symbol, operand) {
                self.write(symbol);
            } else {
                self.spaced(symbol);
            }
            self.gap(&operand.gap);
            self.end_columns();
            self.nested(operand, depth + 1);
        }
    }
}

/// Whether the operator and the start of its operand would read as another token.
fn would_fuse(symbol: &str, operand: &Expr) -> bool {
    match &operand.kind {
        ExprKind::Binary(first, _) => would_fuse(symbol, first),
        ExprKind::Unary(next, _) => matches!(
            (symbol, &next.symbol()[..1]),
            ("+", "+") | ("-" | "<", "-") | ("/", "*") | ("<" | ">" | "!", "=")
        ),
        _ => false,
    }
}
