//! Documents that cue takes for schemas, and would translate to CUE rather than read as data.

use url::Url;

use super::ast::{DeclKind, Expr, ExprKind};
use crate::Span;

/// The name of the schema language that a document is in, and the place that says so.
pub fn schema_language(document: &Expr) -> Option<(&'static str, Span)> {
    let info = |name| text(field(document, "info")?, name);
    if let Some((version, span)) = text(document, "openapi")
        && version.starts_with("3.")
        && info("title").and(info("version")).is_some()
    {
        return Some(("OpenAPI", span));
    }
    let (dialect, span) = text(document, "$schema")?;
    let dialect = Url::parse(dialect).ok()?;
    let is_standard =
        dialect.host_str() == Some("json-schema.org") && dialect.path().ends_with("/schema");
    is_standard.then_some(("JSON Schema", span))
}

fn field<'a>(parent: &'a Expr, name: &str) -> Option<&'a Expr> {
    let ExprKind::Struct(block) = &parent.kind else {
        return None;
    };
    block.decls.iter().find_map(|decl| match &decl.kind {
        DeclKind::Field(field) if &**field.label.name()? == name => Some(&field.value),
        _ => None,
    })
}

fn text<'a>(parent: &'a Expr, name: &str) -> Option<(&'a str, Span)> {
    let value = field(parent, name)?;
    match &value.kind {
        ExprKind::String(text) => Some((&text.value, value.span)),
        _ => None,
    }
}
