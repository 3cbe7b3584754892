//! HCL's JSON syntax.
//!
//! JSON does not tell a block from an attribute, nor a template from a name. For OpenTofu's own
//! settings the tables here do. What a provider defines is read as an attribute, which its schema
//! later makes a block of.

use std::sync::Arc;

use pravo_cue::syntax::ast::{self, DeclKind, ExprKind};
use pravo_cue::syntax::{descend, documents};
use pravo_cue::{Diagnostics, Position, Source, Span};

use super::native::Lowering;
use super::{Attribute, Block, Body, Expr, File, Kind, refusal};

pub const JSON_SUFFIX: &str = ".json";

/// The name under which an object holds a comment.
pub const JSON_COMMENT: &str = "//";

/// What a string means.
#[derive(Clone, Copy, PartialEq)]
enum Strings {
    Literal,
    Template,
    Expression,
}

struct Reader<'a> {
    source: &'a Arc<Source>,
}

type Read<T> = Result<T, Diagnostics>;

pub fn parse_file(source: &Arc<Source>) -> Read<File> {
    let body = Reader { source }.body("", &document(source)?)?;
    Ok(File {
        source: source.clone(),
        body,
    })
}

/// The attributes of a `.tfvars.json` file.
pub fn parse_json_values(source: &Arc<Source>) -> Read<Vec<Attribute>> {
    Ok(Reader { source }
        .body("values", &document(source)?)?
        .attributes)
}

fn document(source: &Arc<Source>) -> Read<ast::Expr> {
    let [only] = <[_; 1]>::try_from(documents::from_json(source)?).map_err(|_| {
        refusal(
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

fn strings_of(within: &str, name: &str) -> Strings {
    match (within, name) {
        ("variable", "type") | ("module", "providers") | ("dynamic", "iterator") => {
            Strings::Expression
        }
        ("resource" | "data" | "ephemeral" | "module" | "output", "depends_on") => {
            Strings::Expression
        }
        ("resource" | "data" | "ephemeral" | "import", "provider") => Strings::Expression,
        ("lifecycle", "ignore_changes" | "replace_triggered_by") => Strings::Expression,
        ("moved" | "removed" | "import", "from" | "to") => Strings::Expression,
        ("values" | "variable" | "required_providers", _) | ("output", "description") => {
            Strings::Literal
        }
        _ => Strings::Template,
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
        holds(value, &|_, block| {
            holds(block, &|name, _| name == "for_each")
        })
    };
    holds(value, &|name, inner| {
        name == "dynamic" && is_dynamic(inner) || descend(|| has_dynamic(inner))
    })
}

/// Whether an object, or one in a list, has such a field.
fn holds<'a>(value: &'a ast::Expr, test: &dyn Fn(&str, &'a ast::Expr) -> bool) -> bool {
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
        refusal("a JSON object is required here", &self.place(value.span)).into()
    }

    fn body(&self, kind: &str, object: &ast::Expr) -> Read<Body> {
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
                    value: self.value(&field.value, strings_of(kind, name))?,
                    at: self.place(span),
                }),
            }
        }
        Ok(body)
    }

    /// The blocks of one kind, whose bodies are read as those of another. `left` labels are to come.
    fn blocks(
        &self,
        kinds: (&str, &str),
        labels: Vec<String>,
        left: usize,
        value: &ast::Expr,
        into: &mut Body,
    ) -> Read<()> {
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

    fn value(&self, value: &ast::Expr, strings: Strings) -> Read<Expr> {
        let at = self.place(value.span);
        let inner = |it| descend(|| self.value(it, strings));
        let kind = if let Some(fields) = fields(value) {
            let entries = fields.map(|(name, field, _)| {
                Ok((
                    self.string(name, self.place(field.label.span), strings)?,
                    inner(&field.value)?,
                ))
            });
            Kind::Object(entries.collect::<Read<_>>()?)
        } else if let Some(elements) = elements(value) {
            Kind::Tuple(elements.map(inner).collect::<Read<_>>()?)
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

    fn string(&self, text: &str, at: Position, strings: Strings) -> Read<Expr> {
        match strings {
            Strings::Literal => Ok(Expr::text(text, &at)),
            Strings::Template => Lowering::new(text, at, false).whole_template(false),
            Strings::Expression => super::parse_expression(text, &at),
        }
    }
}
