//! Detects fields whose `@embed` gave them no value. Such a field stays as open as its type, so a
//! list of forbidden things would be empty and forbid nothing.

use pravo_cue::load::{PackageFiles, is_embedded, is_unprocessed_embed};
use pravo_cue::syntax::ast::{Attribute, DeclKind, Expr, ExprKind, Field};
use pravo_cue::{Class, Diagnostic, Diagnostics, Position, Source, Span, syntax};

use super::{layout, scope};

pub const INACTIVE_EMBED: &str = "@embed has no effect unless its file starts with @extern(embed)";
pub const BLANK_EMBED: &str =
    "this field embeds a YAML file that holds no value; write [] or {} in it";

/// The `@embed` of a field, if its file lacks `@extern(embed)`.
pub fn inactive_embed(field: &Field) -> Option<Span> {
    let mut attributes = (field.attributes.iter()).chain(loose_attributes(&field.value));
    attributes
        .find(|it| is_unprocessed_embed(it))
        .map(|it| it.span)
}

pub fn is_blank(field: &Field) -> bool {
    is_embedded(field) && scope::any_within(&field.value, &mut is_blank_file)
}

/// Prepares a package for evaluating what rules refer to. An `@embed` without `@extern(embed)` is
/// always an error. A blank file may be intended, so it fails only the values that read it.
pub fn require_filled(package: &mut PackageFiles) -> Result<(), Diagnostics> {
    let failure = syntax::parse_expression(&Source::new("", format!("error({BLANK_EMBED:?})")))?;
    for file in package.files.iter_mut() {
        if !file.source.text().contains("@embed") {
            continue;
        }
        let mut idle = None;
        let decls = std::mem::take(&mut file.ast.decls);
        let mut whole = layout::node(ExprKind::Struct(layout::block(decls)));
        scope::each_decl(&mut whole, &mut |decl| {
            let DeclKind::Field(field) = decl else { return };
            idle = idle.or(inactive_embed(field));
            if is_blank(field) {
                field.value = failure.clone();
                relocate(&mut field.value, field.label.span);
            }
        });
        if let ExprKind::Struct(block) = whole.kind {
            file.ast.decls = block.decls;
        }
        if let Some(span) = idle {
            let source = file.source.clone();
            let error = Diagnostic::new(Class::Source, INACTIVE_EMBED);
            return Err(error.at(Position { source, span }, "here").into());
        }
    }
    Ok(())
}

fn relocate(expr: &mut Expr, span: Span) {
    expr.span = span;
    expr.kind.each_child_mut(&mut |child| relocate(child, span));
}

/// YAML with no document is embedded as `*null | _`. That `_` has the span of the attribute, which
/// is longer than that of a `_` which somebody wrote.
fn is_blank_file(expr: &Expr) -> bool {
    scope::ident(expr) == Some("_") && expr.span.range().len() > 1
}

/// The attributes inside a struct value, as in `a: {@embed(…)}`.
fn loose_attributes(value: &Expr) -> impl Iterator<Item = &Attribute> {
    let decls = match &value.kind {
        ExprKind::Struct(block) => &block.decls[..],
        _ => &[],
    };
    decls.iter().filter_map(|decl| match &decl.kind {
        DeclKind::Attribute(attribute) => Some(attribute),
        _ => None,
    })
}
