//! Where a policy is written, for showing it as its author sees it.

use pravo_cue::Position;
use pravo_cue::syntax::ast::{Decl, DeclKind, Expr, ExprKind};
use pravo_cue::syntax::descend;

use super::Root;
use crate::model::Address;

pub struct Declaration {
    pub description: Option<String>,
    /// The whole field, label included.
    pub position: Option<Position>,
}

impl Root {
    pub fn declaration(&mut self, address: &Address) -> Option<Declaration> {
        let specification = &mut self.specification;
        let value = specification.at(address).ok()?;
        let description = specification.field(value, "description");
        let description = (description.filter(|&field| !specification.cue.is_sensitive(field)))
            .and_then(|_| specification.text(value, "description"));
        let positions = specification.cue.positions(value);
        let mut fields = Vec::new();
        for file in &specification.main.files {
            let here = (positions.iter()).filter(|at| at.source.name() == file.source.name());
            let around = here.filter_map(|at| field_around(&file.ast.decls, at.span.start));
            fields.extend(around.map(|decl| (&file.source, decl)));
        }
        // A pattern or a definition may have a part in it, too. Its own field comes first.
        let name = address.name();
        let best = fields.into_iter().max_by_key(|(_, decl)| {
            let is_own = matches!(&decl.kind, DeclKind::Field(field)
                if field.label.name().is_some_and(|label| **label == *name));
            (is_own, decl.span.range().len())
        });
        Some(Declaration {
            description,
            position: best.map(|(source, decl)| Position {
                source: source.clone(),
                span: decl.span,
            }),
        })
    }
}

/// The innermost field whose value has this offset in it.
fn field_around(decls: &[Decl], offset: u32) -> Option<&Decl> {
    let decl = (decls.iter()).find(|decl| decl.span.range().contains(&(offset as usize)))?;
    let DeclKind::Field(field) = &decl.kind else {
        let mut inner = None;
        (decl.kind).each_child(&mut |child| inner = inner.or_else(|| field_within(child, offset)));
        return inner;
    };
    (offset >= field.value.span.start).then(|| field_within(&field.value, offset).unwrap_or(decl))
}

fn field_within(expr: &Expr, offset: u32) -> Option<&Decl> {
    descend(|| {
        if let ExprKind::Struct(block) = &expr.kind {
            return field_around(&block.decls, offset);
        }
        let mut inner = None;
        (expr.kind).each_child(&mut |child| inner = inner.or_else(|| field_within(child, offset)));
        inner
    })
}
