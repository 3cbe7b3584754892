//! Syntactic walks over the names in a CUE tree. Resolving a name is left to the compiler.

use std::collections::HashSet;
use std::sync::Arc;

use pravo_cue::Span;
use pravo_cue::syntax::ast::{
    BinaryOp, ClauseKind, Decl, DeclKind, Expr, ExprKind, Field, Ident, LabelKind, UnaryOp,
};
use pravo_cue::syntax::descend;

/// Functions that apply an argument as a constraint, where the others take its value.
const UNIFYING: [&str; 8] = [
    "close",
    "and",
    "or",
    "matchN",
    "matchIf",
    "MatchN",
    "Validate",
    "ValidatePartial",
];

/// How the value of an expression is used.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Usage {
    /// It is unified, so its optional fields and patterns count.
    Constraint,
    /// Only its value is read.
    Operand,
}

pub fn is_definition(name: &str) -> bool {
    name.starts_with('#') || name.starts_with("_#")
}

/// Whether a label written without quotes is a definition or hidden.
pub fn is_special(name: &str) -> bool {
    name.starts_with(['#', '_'])
}

/// The names that a declaration makes visible to its whole block.
pub fn bound_by(decl: &Decl) -> impl Iterator<Item = &Arc<str>> {
    let names = match &decl.kind {
        DeclKind::Let(binding) => [Some(&binding.name.name), None],
        DeclKind::Field(field) => match &field.label.kind {
            LabelKind::Ident(name) => [Some(name), name_of(&field.alias)],
            LabelKind::Pattern { .. } => [None, None],
            _ => [None, name_of(&field.alias)],
        },
        _ => [None, None],
    };
    names.into_iter().flatten()
}

/// The names that a field makes visible to its value alone.
fn bound_in_value(field: &Field) -> impl Iterator<Item = &Arc<str>> {
    let names = match &field.label.kind {
        LabelKind::Pattern { alias, .. } => [name_of(alias), name_of(&field.alias)],
        _ => [None, None],
    };
    names.into_iter().flatten()
}

fn bound_by_clause(clause: &ClauseKind) -> impl Iterator<Item = &Arc<str>> {
    let names = match clause {
        ClauseKind::For { key, value, .. } => [name_of(key), Some(&value.name)],
        ClauseKind::Let(binding) => [Some(&binding.name.name), None],
        ClauseKind::If(_) => [None, None],
    };
    names.into_iter().flatten()
}

fn name_of(ident: &Option<Ident>) -> Option<&Arc<str>> {
    ident.as_ref().map(|ident| &ident.name)
}

/// The names that a declaration binds for its own parts.
pub fn bound_within(decl: &Decl) -> Vec<&Arc<str>> {
    match &decl.kind {
        DeclKind::Field(field) => bound_in_value(field).collect(),
        DeclKind::Comprehension(comprehension) => (comprehension.clauses.iter())
            .flat_map(|clause| bound_by_clause(&clause.kind))
            .collect(),
        _ => Vec::new(),
    }
}

/// Whether `test` holds for the expression or any inside it.
pub fn any_within(expr: &Expr, test: &mut dyn FnMut(&Expr) -> bool) -> bool {
    let mut found = test(expr);
    descend(|| (expr.kind).each_child(&mut |child| found = found || any_within(child, test)));
    found
}

pub fn mentions(expr: &Expr, name: &str) -> bool {
    any_within(expr, &mut |inner| ident(inner) == Some(name))
}

pub fn ident(expr: &Expr) -> Option<&str> {
    match &expr.kind {
        ExprKind::Ident(name) => Some(name),
        _ => None,
    }
}

/// The value of the first of these declarations that is a field of this name.
pub fn value_of<'a>(decls: &'a [Decl], name: &str) -> Option<&'a Expr> {
    decls.iter().find_map(|decl| match &decl.kind {
        DeclKind::Field(field) if &**field.label.name()? == name => Some(&field.value),
        _ => None,
    })
}

/// The last name of a call's function: `Contains` in `list.Contains`.
pub fn function_name(function: &Expr) -> Option<&str> {
    match &function.kind {
        ExprKind::Selector(_, label, _) => label.name().map(|name| &**name),
        _ => ident(function),
    }
}

/// Adds every name that is bound anywhere in the expression.
pub fn collect_bound(expr: &Expr, names: &mut HashSet<Arc<str>>) {
    any_within(expr, &mut |inner| {
        match &inner.kind {
            ExprKind::Alias(alias, _) => names.extend([alias.name.clone()]),
            ExprKind::Struct(block) | ExprKind::List(block) => {
                for decl in &block.decls {
                    names.extend(bound_by(decl).chain(bound_within(decl)).cloned());
                }
            }
            _ => {}
        }
        false
    });
}

/// Visits every declaration within an expression, outermost first.
pub fn each_decl(expr: &mut Expr, visit: &mut dyn FnMut(&mut DeclKind)) {
    if let ExprKind::Struct(block) | ExprKind::List(block) = &mut expr.kind {
        block
            .decls
            .iter_mut()
            .for_each(|decl| visit(&mut decl.kind));
    }
    descend(|| (expr.kind).each_child_mut(&mut |child| each_decl(child, visit)));
}

/// Visits every identifier once, whether it binds, refers or selects.
pub fn each_name(expr: &mut Expr, visit: &mut dyn FnMut(&mut Arc<str>)) {
    match &mut expr.kind {
        ExprKind::Ident(name) | ExprKind::Alias(Ident { name, .. }, _) => visit(name),
        ExprKind::Selector(_, label, _) => {
            if let LabelKind::Ident(name) = &mut label.kind {
                visit(name);
            }
        }
        ExprKind::Struct(block) | ExprKind::List(block) => {
            for decl in &mut block.decls {
                each_binder(&mut decl.kind, visit);
            }
        }
        _ => {}
    }
    descend(|| (expr.kind).each_child_mut(&mut |child| each_name(child, visit)));
}

fn each_binder(decl: &mut DeclKind, visit: &mut dyn FnMut(&mut Arc<str>)) {
    let mut idents = Vec::new();
    match decl {
        DeclKind::Let(binding) => idents.push(&mut binding.name),
        DeclKind::Field(field) => {
            idents.extend(&mut field.alias);
            match &mut field.label.kind {
                LabelKind::Ident(name) => visit(name),
                LabelKind::Pattern { alias, .. } => idents.extend(alias),
                _ => {}
            }
        }
        DeclKind::Comprehension(comprehension) => {
            for clause in &mut comprehension.clauses {
                match &mut clause.kind {
                    ClauseKind::For { key, value, .. } => {
                        idents.extend(key.iter_mut().chain([value]))
                    }
                    ClauseKind::Let(binding) => idents.push(&mut binding.name),
                    ClauseKind::If(_) => {}
                }
            }
        }
        _ => {}
    }
    idents.into_iter().for_each(|ident| visit(&mut ident.name));
}

/// The name that a chain of selectors starts from.
pub fn head(mut expr: &Expr) -> Option<&Arc<str>> {
    loop {
        match &expr.kind {
            ExprKind::Selector(base, ..) => expr = base,
            ExprKind::Ident(name) => return Some(name),
            _ => return None,
        }
    }
}

/// Visits each longest chain `a.b.c` that starts at a name.
pub fn each_chain(expr: &mut Expr, usage: Usage, visit: &mut dyn FnMut(&mut Expr, Usage)) {
    if head(expr).is_some() {
        return visit(expr, usage);
    }
    descend(|| match &mut expr.kind {
        ExprKind::Struct(block) | ExprKind::List(block) => {
            for decl in &mut block.decls {
                let DeclKind::Comprehension(comprehension) = &mut decl.kind else {
                    (decl.kind).each_child_mut(&mut |child| each_chain(child, usage, visit));
                    continue;
                };
                for clause in &mut comprehension.clauses {
                    match &mut clause.kind {
                        ClauseKind::For { source: expr, .. } | ClauseKind::If(expr) => {
                            each_chain(expr, Usage::Operand, visit);
                        }
                        ClauseKind::Let(binding) => each_chain(&mut binding.value, usage, visit),
                    }
                }
                each_chain(&mut comprehension.body, usage, visit);
            }
        }
        kind => {
            let usage = usage_within(kind, usage);
            kind.each_child_mut(&mut |child| each_chain(child, usage, visit));
        }
    });
}

fn usage_within(kind: &ExprKind, usage: Usage) -> Usage {
    match kind {
        ExprKind::Paren(..) | ExprKind::Selector(..) | ExprKind::Index(..) => usage,
        ExprKind::Unary(UnaryOp::Default, _) | ExprKind::Alias(..) => usage,
        ExprKind::Binary(_, rest) => match rest.first().map(|operation| operation.op) {
            Some(BinaryOp::Unify | BinaryOp::Disjoin) => usage,
            _ => Usage::Operand,
        },
        ExprKind::Call(function, ..) => match function_name(function) {
            Some(name) if UNIFYING.contains(&name) => Usage::Constraint,
            _ => Usage::Operand,
        },
        _ => Usage::Operand,
    }
}

/// Finds the innermost field whose value holds this span, and gives its declaration's span too.
pub fn find_field(mut decls: &[Decl], span: Span) -> Option<(&Field, Span)> {
    let mut found = None;
    while let Some(decl) = decls.iter().find(|decl| encloses(decl.span, span)) {
        if let DeclKind::Field(field) = &decl.kind
            && encloses(field.value.span, span)
        {
            found = Some((&**field, decl.span));
        }
        let mut children = Vec::new();
        decl.kind.each_child(&mut |child| children.push(child));
        decls = &[];
        while let Some(child) = std::mem::take(&mut children)
            .into_iter()
            .find(|child| encloses(child.span, span))
        {
            match &child.kind {
                ExprKind::Struct(block) | ExprKind::List(block) => decls = &block.decls,
                kind => kind.each_child(&mut |inner| children.push(inner)),
            }
        }
    }
    found
}

pub fn encloses(outer: Span, inner: Span) -> bool {
    outer.start <= inner.start && inner.end <= outer.end
}
