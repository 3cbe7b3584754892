//! Finds where a policy is written, to show its source, and checks where a new one can be added.

use std::collections::HashSet;
use std::sync::Arc;

use pravo_cue::load::ParsedFile;
use pravo_cue::syntax::ast::{Decl, DeclKind, Expr, ExprKind, LabelKind};
use pravo_cue::syntax::descend;
use pravo_cue::{Position, View};

use super::specification::Specification;
use super::{Root, RootError};
use crate::model::Address;

pub struct Declaration {
    pub description: Option<String>,
    /// The position of each field that contributes to the value, label included. Fields with its
    /// own name come before patterns and definitions, and within each kind the longest is first.
    pub parts: Vec<Position>,
}

/// An existing field that prevents a new one from being added.
pub struct Obstacle {
    pub address: Address,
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
        let name = address.name();
        fields.sort_by_key(|&(source, decl)| {
            let is_own = matches!(&decl.kind, DeclKind::Field(field)
                if field.label.name().is_some_and(|label| **label == *name));
            let length = std::cmp::Reverse(decl.span.range().len());
            (!is_own, length, source.name(), decl.span)
        });
        fields.dedup_by_key(|(source, decl)| (source.name(), decl.span));
        let parts = fields.into_iter().map(|(source, decl)| Position {
            source: source.clone(),
            span: decl.span,
        });
        let parts = parts.collect();
        Some(Declaration { description, parts })
    }

    /// The field that prevents a new one at `address`: one that is there already, or an ancestor
    /// that is not a plain struct.
    pub fn obstacle(&mut self, address: &Address) -> Option<Obstacle> {
        let specification = &mut self.specification;
        let mut lineage = Vec::from_iter(address.self_and_ancestors());
        lineage.sort_by_key(|address| address.steps().len());
        lineage.into_iter().find_map(|step| {
            let value = specification.at(&step).ok()?;
            let is_group = matches!(specification.cue.view(value), View::Struct)
                && specification.marker(value).is_none();
            (step == *address || !is_group).then(|| Obstacle {
                position: specification.position(value),
                address: step,
            })
        })
    }

    /// The root's package name. Empty if its files have no package clause.
    pub fn package_name(&self) -> &str {
        &self.specification.main.name
    }

    /// The top-level names, which each of the root's files can refer to.
    pub fn top_names(&self) -> HashSet<Arc<str>> {
        let files = self.specification.main.files.iter();
        let decls = files.flat_map(|file| &file.ast.decls);
        let names = decls.filter_map(|decl| match &decl.kind {
            DeclKind::Field(field) if matches!(field.label.kind, LabelKind::Ident(_)) => {
                field.label.name().cloned()
            }
            _ => None,
        });
        names.collect()
    }

    /// The root as it would load with one more file.
    pub fn with_file(&self, file: ParsedFile) -> Result<Root, RootError> {
        let Specification {
            directory,
            tags,
            functions,
            ..
        } = &self.specification;
        Root::checked(Specification::load_with(
            directory,
            tags,
            functions,
            Some(file),
        )?)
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
