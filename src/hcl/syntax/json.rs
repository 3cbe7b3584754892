//! HCL's JSON syntax.
//!
//! JSON does not distinguish a block from an attribute, nor a template from a name. For OpenTofu's
//! own settings, the tables here decide. Anything that a provider defines is read as an attribute,
//! and its schema later turns it into a block if need be.

use std::sync::Arc;

use pravo_cue::syntax::ast::{self, DeclKind, ExprKind};
use pravo_cue::syntax::{descend, documents};
use pravo_cue::{Diagnostics, Position, Source, Span};

use super::native::Lowering;
use super::{Attribute, Block, Body, Expr, File, Kind, source_error};

pub const JSON_SUFFIX: &str = ".json";

/// The name under which an object holds a comment.
pub const JSON_COMMENT: &str = "//";

/// How a JSON string is interpreted in a given setting.
#[derive(Clone, Copy, PartialEq)]
enum StringSyntax {
    Literal,
    Template,
    Expression,
}

struct Reader<'a> {
    source: &'a Arc<Source>,
}

type ParseResult<T> = Result<T, Diagnostics>;

pub fn parse_file(source: &Arc<Source>) -> ParseResult<File> {
    let body = Reader { source }.body("", &document(source)?)?;
    Ok(File {
        source: source.clone(),
        body,
    })
}

/// The attributes of a `.tfvars.json` file.
pub fn parse_json_values(source: &Arc<Source>) -> ParseResult<Vec<Attribute>> {
    Ok(Reader { source }
        .body("values", &document(source)?)?
        .attributes)
}

fn document(source: &Arc<Source>) -> ParseResult<ast::Expr> {
    let [only] = <[_; 1]>::try_from(documents::from_json(source)?).map_err(|_| {
        source_error(
            "the file must hold one JSON object",
            &Reader { source }.place(Span::default()),
        )
    })?;
    Ok(only)
}

/// How many labels a nested block has, if `name` is one of OpenTofu's within a block of this kind.
fn labels_of(within: &str, name: &str) -> Option<usize> {
    Some(match (within, name) {
        ("" | "check", "resource" | "data" | "ephemeral") => 2,
        ("", "variable" | "output" | "module" | "provider" | "check") => 1,
        ("terraform", "backend" | "provider_meta") | ("resource" | "removed", "provisioner") => 1,
        ("resource" | "data" | "ephemeral" | "provider" | "content", "dynamic") => 1,
        ("", _) | ("terraform", "required_providers" | "cloud" | "encryption") => 0,
        ("resource" | "data" | "ephemeral" | "module" | "removed", "lifecycle") => 0,
        ("resource" | "removed", "connection") | ("dynamic", "content") => 0,
        ("lifecycle" | "output", "precondition" | "postcondition") => 0,
        ("variable", "validation") | ("check", "assert") => 0,
        _ => return None,
    })
}

fn string_syntax(within: &str, name: &str) -> StringSyntax {
    match (within, name) {
        ("variable", "type") | ("module", "providers") | ("dynamic", "iterator") => {
            StringSyntax::Expression
        }
        ("resource" | "data" | "ephemeral" | "module" | "output", "depends_on") => {
            StringSyntax::Expression
        }
        ("resource" | "data" | "ephemeral" | "import", "provider") => StringSyntax::Expression,
        ("lifecycle", "ignore_changes" | "replace_triggered_by") => StringSyntax::Expression,
        ("moved" | "removed" | "import", "from" | "to") => StringSyntax::Expression,
        ("values" | "variable" | "required_providers", _) | ("output", "description") => {
            StringSyntax::Literal
        }
        _ => StringSyntax::Template,
    }
}

fn fields(object: &ast::Expr) -> Option<impl Iterator<Item = (&str, &ast::Field, Span)>> {
    let ExprKind::Struct(block) = &object.kind else {
        return None;
    };
    Some(block.decls.iter().filter_map(|decl| match &decl.kind {
        DeclKind::Field(field) => Some((&**field.label.name()?, &**field, decl.span)),
        _ => None,
    }))
}

fn elements(list: &ast::Expr) -> Option<impl Iterator<Item = &ast::Expr>> {
    let ExprKind::List(block) = &list.kind else {
        return None;
    };
    Some(block.decls.iter().filter_map(|decl| match &decl.kind {
        DeclKind::Embedding(element) => Some(element),
        _ => None,
    }))
}

/// Whether a value has a `dynamic` block in it, and so must be a block itself.
fn has_dynamic(value: &ast::Expr) -> bool {
    let is_dynamic = |value| {
        has_field(value, &|_, block| {
            has_field(block, &|name, _| name == "for_each")
        })
    };
    has_field(value, &|name, inner| {
        name == "dynamic" && is_dynamic(inner) || descend(|| has_dynamic(inner))
    })
}

/// Whether an object, or one in a list, has such a field.
fn has_field<'a>(value: &'a ast::Expr, test: &dyn Fn(&str, &'a ast::Expr) -> bool) -> bool {
    let objects = elements(value).into_iter().flatten().chain([value]);
    objects
        .filter_map(fields)
        .flatten()
        .any(|(name, field, _)| test(name, &field.value))
}

impl Reader<'_> {
    fn place(&self, span: Span) -> Position {
        Position {
            source: self.source.clone(),
            span,
        }
    }

    fn no_object(&self, value: &ast::Expr) -> Diagnostics {
        source_error("a JSON object is required here", &self.place(value.span)).into()
    }

    fn body(&self, kind: &str, object: &ast::Expr) -> ParseResult<Body> {
        let mut body = Body::default();
        for (name, field, span) in fields(object).ok_or_else(|| self.no_object(object))? {
            let takes_blocks = labels_of(kind, "dynamic").is_some() && !kind.is_empty();
            match labels_of(kind, name) {
                _ if name == JSON_COMMENT => {}
                Some(count) => {
                    self.blocks((name, name), Vec::new(), count, &field.value, &mut body)?
                }
                None if takes_blocks && has_dynamic(&field.value) => {
                    self.blocks((name, "content"), Vec::new(), 0, &field.value, &mut body)?;
                }
                None => body.attributes.push(Attribute {
                    name: name.to_owned(),
                    value: self.value(&field.value, string_syntax(kind, name))?,
                    at: self.place(span),
                }),
            }
        }
        Ok(body)
    }

    /// Reads the blocks of one kind into `into`. `kinds` has their kind, and the kind by whose
    /// rules their bodies are read. `left` is how many labels are still to be read.
    fn blocks(
        &self,
        kinds: (&str, &str),
        labels: Vec<String>,
        left: usize,
        value: &ast::Expr,
        into: &mut Body,
    ) -> ParseResult<()> {
        if let Some(mut each) = elements(value) {
            return each
                .try_for_each(|it| descend(|| self.blocks(kinds, labels.clone(), left, it, into)));
        }
        if left > 0 {
            return fields(value)
                .ok_or_else(|| self.no_object(value))?
                .try_for_each(|(label, field, _)| {
                    let labels = [&labels[..], &[label.to_owned()]].concat();
                    self.blocks(kinds, labels, left - 1, &field.value, into)
                });
        }
        if !matches!(value.kind, ExprKind::Null) {
            let body = descend(|| self.body(kinds.1, value))?;
            into.blocks.push(Block {
                kind: kinds.0.to_owned(),
                labels,
                body,
                at: self.place(value.span),
            });
        }
        Ok(())
    }

    fn value(&self, value: &ast::Expr, strings: StringSyntax) -> ParseResult<Expr> {
        let at = self.place(value.span);
        let inner = |it| descend(|| self.value(it, strings));
        let kind = if let Some(fields) = fields(value) {
            let entries = fields.map(|(name, field, _)| {
                Ok((
                    self.string(name, self.place(field.label.span), strings)?,
                    inner(&field.value)?,
                ))
            });
            Kind::Object(entries.collect::<ParseResult<_>>()?)
        } else if let Some(elements) = elements(value) {
            Kind::Tuple(elements.map(inner).collect::<ParseResult<_>>()?)
        } else {
            match &value.kind {
                ExprKind::String(text) => return self.string(&text.value, at, strings),
                ExprKind::Null => Kind::Null,
                ExprKind::Bool(flag) => Kind::Bool(*flag),
                _ => Kind::Number(self.source.text()[value.span.range()].to_owned()),
            }
        };
        Ok(Expr { kind, at })
    }

    fn string(&self, text: &str, at: Position, strings: StringSyntax) -> ParseResult<Expr> {
        match strings {
            StringSyntax::Literal => Ok(Expr::text(text, &at)),
            StringSyntax::Template => Lowering::new(text, at, false).whole_template(false),
            StringSyntax::Expression => super::parse_expression(text, &at),
        }
    }
}
