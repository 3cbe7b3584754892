//! The canonical layout of a stored rule, and helpers that build syntax nodes.

use std::collections::HashSet;
use std::sync::Arc;

use pravo_cue::syntax::ast::{
    BinaryOp, Block, Decl, DeclKind, Expr, ExprKind, Fragment, Gap, Interpolation, LabelKind,
    Spacing, Text, UnaryOp,
};
use pravo_cue::syntax::descend;
use pravo_cue::{Data, Span, format};

use super::scope;

pub fn node(kind: ExprKind) -> Expr {
    Expr::new(kind, Span::default())
}

pub fn block(decls: Vec<Decl>) -> Block {
    Block {
        decls,
        ..Block::default()
    }
}

/// A file's members as one struct.
pub fn whole(decls: &[Decl]) -> Expr {
    node(ExprKind::Struct(block(decls.to_vec())))
}

/// Writes data as a CUE literal. Returns `None` if it holds an unknown or a secret.
pub fn literal(data: &Data) -> Option<Expr> {
    let nowhere = Span::default();
    let kind = match data {
        Data::Null => ExprKind::Null,
        Data::Bool(value) => ExprKind::Bool(*value),
        Data::Number(number) => match number.to_literal() {
            text if text.starts_with('-') => {
                let magnitude = node(ExprKind::Number(text[1..].into()));
                ExprKind::Unary(UnaryOp::Minus, Box::new(magnitude))
            }
            text => ExprKind::Number(text.into()),
        },
        Data::String(text) => ExprKind::String(Text::new(text.clone())),
        Data::Bytes(bytes) => ExprKind::Bytes(Fragment {
            value: bytes[..].into(),
            raw: format::quote_bytes(bytes).into(),
        }),
        Data::List(elements) => {
            let element = |data| {
                let mut decl = Decl::new(DeclKind::Embedding(descend(|| literal(data))?), nowhere);
                decl.gap.spacing = Spacing::Space;
                Some(decl)
            };
            ExprKind::List(block(elements.iter().map(element).collect::<Option<_>>()?))
        }
        Data::Struct(fields) => {
            let entry = |(name, data): &(Arc<str>, Data)| {
                let label = LabelKind::String(Text::new(name.clone()));
                Some(Decl::field(label, nowhere, descend(|| literal(data))?))
            };
            ExprKind::Struct(block(fields.iter().map(entry).collect::<Option<_>>()?))
        }
        Data::Unknown(_) | Data::Sensitive(_) => return None,
    };
    Some(node(kind))
}

/// Gives every struct braces and a line for each member, and drops types that a bound implies.
/// `depth` is the number of structs around the expression.
pub fn normalise(expr: &mut Expr, mut depth: usize, bound_names: &HashSet<Arc<str>>) {
    match &mut expr.kind {
        // Its parts stay as they are, since a line cannot break inside a string.
        ExprKind::Interpolation(text) => return reindent(text, depth),
        ExprKind::Struct(block) => {
            depth += 1;
            block.braceless = false;
            for decl in &mut block.decls {
                start_line(&mut decl.gap);
            }
            if !block.decls.is_empty() {
                start_line(&mut block.close);
            }
        }
        ExprKind::Binary(..) => drop_implied_type(expr, bound_names),
        _ => {}
    }
    descend(|| (expr.kind).each_child_mut(&mut |child| normalise(child, depth, bound_names)));
}

/// Indents a multi-line interpolation to `depth`, since the formatter leaves its lines where the
/// author's file had them.
fn reindent(text: &mut Interpolation, depth: usize) {
    let last = text.parts.last().map_or("", |(_, fragment)| &fragment.raw);
    let Some((_, closing)) = last.rsplit_once('\n') else {
        return;
    };
    let old = format!("\n{}", closing.trim_end_matches(['"', '\'', '#']));
    let new = format!("\n{}", "\t".repeat(depth));
    let rest = text.parts.iter_mut().map(|(_, fragment)| fragment);
    for fragment in rest.chain([&mut text.head]) {
        fragment.raw = fragment.raw.replace('\r', "").replace(&old, &new).into();
    }
}

fn start_line(gap: &mut Gap) {
    gap.spacing = gap.spacing.max(Spacing::Line);
}

/// Sets a declaration off from the one before it.
pub fn start_paragraph(decl: &mut Decl) {
    match decl.gap.comments.first_mut() {
        Some(comment) => comment.spacing = Spacing::BlankLine,
        None => decl.gap.spacing = Spacing::BlankLine,
    }
}

fn drop_implied_type(expr: &mut Expr, bound_names: &HashSet<Arc<str>>) {
    let ExprKind::Binary(first, rest) = &mut expr.kind else {
        return;
    };
    if rest.iter().any(|operation| operation.op != BinaryOp::Unify) {
        return;
    }
    let mut operands = std::iter::once(&**first).chain(rest.iter().map(|next| &next.operand));
    let Some(implied) = operands.find_map(type_implied_by) else {
        return;
    };
    let is_implied = |operand: &Expr| {
        scope::ident(operand) == Some(implied)
            && !bound_names.contains(implied)
            && operand.gap.comments.is_empty()
    };
    rest.retain(|operation| !is_implied(&operation.operand));
    if is_implied(first) && !rest.is_empty() && rest[0].operand.gap.comments.is_empty() {
        let gap = std::mem::take(&mut first.gap);
        **first = rest.remove(0).operand;
        first.gap = gap;
    }
    if rest.is_empty() {
        expr.span = first.span;
        expr.kind = std::mem::replace(&mut first.kind, ExprKind::Null);
    }
}

fn type_implied_by(expr: &Expr) -> Option<&'static str> {
    let ExprKind::Unary(op, operand) = &expr.kind else {
        return None;
    };
    match (op, &operand.kind) {
        (UnaryOp::Plus | UnaryOp::Minus | UnaryOp::Not | UnaryOp::Default, _) => None,
        (_, ExprKind::String(_)) => Some("string"),
        (_, ExprKind::Number(_)) => Some("number"),
        _ => None,
    }
}
