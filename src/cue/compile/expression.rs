//! Compiles expressions other than structs and lists.

use super::scope::{Binding, Names, Referent};
use super::{Compiler, library};
use crate::ir::{Arm, Expr, ExprId, Label, Target};
use crate::number::Number;
use crate::syntax::ast::{self, BinaryOp, ExprKind, LabelKind, Operation, UnaryOp};
use crate::syntax::descend;
use crate::{Data, Kind, Span};

impl Compiler<'_> {
    pub(super) fn expression(&mut self, expr: &ast::Expr) -> ExprId {
        if let ExprKind::Paren(inner, _) = &expr.kind {
            return descend(|| self.expression(inner));
        }
        let compiled = descend(|| self.bare_expression(expr));
        self.node(compiled, expr.span)
    }

    /// Compiles the body of a comprehension. `{x}`, the usual body in a list, compiles to just `x`,
    /// which saves a struct.
    pub(super) fn comprehension_body(&mut self, body: &ast::Expr) -> ExprId {
        let Some(only) = sole_embedding(body) else {
            return self.expression(body);
        };
        let compiled = self.expression(only);
        if self.code.expr(compiled).is_reference() {
            self.code.braced.insert(compiled);
        }
        compiled
    }

    /// Compiles the value of a field, which is the only expression that may have an alias.
    pub(super) fn field_value(&mut self, value: &ast::Expr) -> ExprId {
        let ExprKind::Alias(alias, inner) = &value.kind else {
            return self.expression(value);
        };
        let binding = Binding::alias(Target::Value, alias.span);
        let names = Names::from_iter([(alias.name.clone(), binding)]);
        let inner = self.scoped(names, true, |c| c.field_value(inner));
        self.node(Expr::Aliased(inner), value.span)
    }

    /// Compiles an expression without adding a node for it.
    fn bare_expression(&mut self, expr: &ast::Expr) -> Expr {
        let span = expr.span;
        match &expr.kind {
            ExprKind::Ident(name) => self.reference(name, span),
            ExprKind::Bottom => Expr::Bottom,
            ExprKind::Null => self.constant(Data::Null),
            ExprKind::Bool(value) => self.constant(Data::Bool(*value)),
            ExprKind::Number(text) => match Number::parse_literal(text) {
                Ok(number) => self.constant(number.into()),
                Err(error) => self.report_error(span, error.to_string()),
            },
            ExprKind::String(text) => self.constant(Data::String(text.value.clone())),
            ExprKind::Bytes(bytes) => self.constant(Data::Bytes(bytes.value.clone().into())),
            ExprKind::Interpolation(interpolation) => self.interpolation(interpolation, span),
            ExprKind::Struct(block) => self.struct_literal(&block.decls),
            ExprKind::List(block) => self.list_literal(&block.decls),
            ExprKind::Paren(inner, _) => self.bare_expression(inner),
            ExprKind::Alias(..) => self.report_error(span, "an alias is not allowed here"),
            ExprKind::Selector(base, label, _) => self.selector(base, label),
            ExprKind::Index(base, index) => {
                Expr::Index(self.expression(base), self.expression(index))
            }
            ExprKind::Slice(base, low, high) => Expr::Slice(
                self.expression(base),
                low.as_ref().map(|low| self.expression(low)),
                high.as_ref().map(|high| self.expression(high)),
            ),
            ExprKind::Call(callee, arguments, _) => {
                if let Some(call) = self.host_call(callee, arguments) {
                    return call;
                }
                let callee = self.expression(callee);
                let arguments: Vec<_> = arguments.iter().map(|a| self.expression(a)).collect();
                Expr::Call(callee, self.code.operands.extend(arguments))
            }
            ExprKind::Unary(op, operand) => self.unary(*op, operand, span),
            ExprKind::Binary(first, rest) => self.chain(first, rest),
            ExprKind::Deferred => self.plain_data(span).unwrap_or_else(|| {
                self.skipped_text = true;
                Expr::Deferred(self.code.contexts.push(self.context.clone()))
            }),
        }
    }

    /// The label of a field or a selector, if it is a name or a string and so needs no evaluation.
    pub(super) fn static_label(&mut self, label: &ast::Label) -> Option<Label> {
        match &label.kind {
            LabelKind::Ident(name) => {
                if &**name == "_" {
                    self.report_error(label.span, "cannot use _ as label");
                }
                Some(self.labels.identifier(name, self.context.package))
            }
            LabelKind::String(text) => Some(self.labels.regular(&text.value)),
            LabelKind::Dynamic(_) | LabelKind::Pattern { .. } => None,
        }
    }

    fn selector(&mut self, base: &ast::Expr, label: &ast::Label) -> Expr {
        if let (ExprKind::Ident(name), Some(member)) = (&base.kind, label.name())
            && let Some((Referent::Library(path), _)) = self.look_up(name, base.span)
        {
            return self.library_member(path, member, label.span);
        }
        let earlier = self.errors.len();
        let (written, base) = (&base.kind, self.expression(base));
        if let (ExprKind::Ident(name), Some(member), [error]) =
            (written, label.name(), &mut self.errors[earlier..])
            && let Some(path) = library::likely_import(name, member)
        {
            error.hint = Some(format!("add `import {path:?}` at the top of the file"));
        }
        match self.static_label(label) {
            Some(label) => Expr::Select(base, label),
            None => self.report_error(label.span, "a selector must be a name or a string"),
        }
    }

    fn interpolation(&mut self, interpolation: &ast::Interpolation, span: Span) -> Expr {
        let mut parts = Vec::new();
        let expressions = interpolation.parts.iter().map(|(e, text)| (Some(e), text));
        for (expr, text) in [(None, &interpolation.head)].into_iter().chain(expressions) {
            parts.extend(expr.map(|expr| self.expression(expr)));
            if !text.value.is_empty() {
                let text = self.constant(match interpolation.is_bytes {
                    true => Data::Bytes(text.value.clone().into()),
                    false => Data::String(String::from_utf8_lossy(&text.value).into()),
                });
                parts.push(self.node(text, span));
            }
        }
        let kind = match interpolation.is_bytes {
            true => Kind::BYTES,
            false => Kind::STRING,
        };
        Expr::Interpolation(kind, self.code.operands.extend(parts))
    }

    fn unary(&mut self, op: UnaryOp, operand: &ast::Expr, span: Span) -> Expr {
        let operand = self.expression(operand);
        let comparison = match op {
            UnaryOp::Default => {
                return self.report_error(span, "preference mark not allowed at this position");
            }
            UnaryOp::Plus | UnaryOp::Minus | UnaryOp::Not => {
                if let (UnaryOp::Minus, Expr::Constant(id)) = (op, self.code.expr(operand))
                    && let Data::Number(number) = &self.code.constants[id]
                {
                    return self.constant(number.neg().into());
                }
                self.require_concrete(operand, op.symbol());
                return Expr::Unary(op, operand);
            }
            UnaryOp::Equal => BinaryOp::Equal,
            UnaryOp::NotEqual => BinaryOp::NotEqual,
            UnaryOp::Less => BinaryOp::Less,
            UnaryOp::LessEqual => BinaryOp::LessEqual,
            UnaryOp::Greater => BinaryOp::Greater,
            UnaryOp::GreaterEqual => BinaryOp::GreaterEqual,
            UnaryOp::Match => BinaryOp::Match,
            UnaryOp::NotMatch => BinaryOp::NotMatch,
        };
        Expr::Bound(comparison, operand)
    }

    /// Refuses an operand that no unification could ever make concrete.
    fn require_concrete(&mut self, operand: ExprId, symbol: &str) {
        if let Expr::Type(_) | Expr::Bound(..) = self.code.expr(operand) {
            let text = self.code.text(operand);
            let message = format!("invalid operand {text} ('{symbol}' requires concrete value)");
            self.report_error(self.code.nodes[operand].span, message);
        }
    }

    fn chain(&mut self, first: &ast::Expr, rest: &[Operation]) -> Expr {
        let operands = std::iter::once(first).chain(rest.iter().map(|next| &next.operand));
        match rest.first().map(|next| next.op) {
            Some(BinaryOp::Disjoin) => {
                let arms: Vec<_> = operands.map(|operand| self.arm(operand)).collect();
                Expr::Disjunction(self.code.arms.extend(arms))
            }
            Some(BinaryOp::Unify) => {
                let parts: Vec<_> = operands.map(|operand| self.expression(operand)).collect();
                Expr::Conjunction(self.code.operands.extend(parts))
            }
            _ => {
                let mut left = self.expression(first);
                for next in rest {
                    let right = self.expression(&next.operand);
                    let operation = self.binary(next.op, left, right);
                    left = self.node(operation, first.span.to(next.operand.span));
                }
                self.code.expr(left)
            }
        }
    }

    fn arm(&mut self, operand: &ast::Expr) -> Arm {
        let (value, is_default) = match &operand.kind {
            ExprKind::Unary(UnaryOp::Default, marked) => (&**marked, true),
            _ => (operand, false),
        };
        let value = self.expression(value);
        Arm { value, is_default }
    }

    fn binary(&mut self, op: BinaryOp, left: ExprId, right: ExprId) -> Expr {
        if matches!(op, BinaryOp::Equal | BinaryOp::NotEqual) {
            let expected = op == BinaryOp::Equal;
            for (operand, other) in [(left, right), (right, left)] {
                if let Expr::Bottom = self.code.expr(other) {
                    self.require_concrete(operand, op.symbol());
                    return Expr::Fails { operand, expected };
                }
            }
        }
        self.require_concrete(left, op.symbol());
        self.require_concrete(right, op.symbol());
        Expr::Binary(op, left, right)
    }
}

/// The `x` of `{x}`. It is `None` for `{_}`, whose braces affect closedness.
fn sole_embedding(expr: &ast::Expr) -> Option<&ast::Expr> {
    let ExprKind::Struct(block) = &expr.kind else {
        return None;
    };
    match block.decls.as_slice() {
        [
            ast::Decl {
                kind: ast::DeclKind::Embedding(only),
                ..
            },
        ] if !matches!(&only.kind, ExprKind::Ident(name) if &**name == "_") => Some(only),
        _ => None,
    }
}
