//! `@embed`, which unifies a field with the content of files.
//!
//! ```cue
//! @extern(embed)
//!
//! package site
//!
//! page:  string @embed(file="index.html", type=text)
//! hosts: _      @embed(glob="hosts/*.yaml")
//! ```
//!
//! The content is written into the tree as a literal, so nothing after the loader reads a file.
//! All of the literal has the attribute's position. An error therefore never points into an
//! embedded file, whose lines may be secret.

mod disk;
mod encoding;
mod request;

use std::path::Path;
use std::sync::Arc;

pub(super) use disk::{EmbedDirectory, EmbeddedFiles};
use request::{EmbedRequest, Files};

use super::arguments::Arguments;
use super::file::MAX_FILE_MIB;
use super::{ParsedFile, load_error, unify};
use crate::syntax::ast::{
    Attribute, Block, Decl, DeclKind, Expr, ExprKind, Field, LabelKind, Text,
};
use crate::syntax::{self, documents};
use crate::{Class, Diagnostic, Diagnostics, Position, Source, Span};

/// How many values one CUE file may embed. Each takes some hundreds of bytes.
const MAX_VALUES: usize = 2_000_000;

/// Whether the loader has unified this field with the files that its `@embed` names.
pub fn is_embedded(field: &Field) -> bool {
    field.attributes.iter().any(|it| &*it.name == FILLED)
}

/// What an `@embed` is renamed to once its files are embedded. No source can spell this name.
const FILLED: &str = "embed (filled)";

/// Whether an attribute is an `@embed` that had no effect, since its file lacks `@extern(embed)`.
pub fn is_unprocessed_embed(attribute: &Attribute) -> bool {
    &*attribute.name == "embed"
}

/// Removes the attribute that a processed `@embed` left on a field, so that it prints as plain CUE.
pub fn remove_embed_marker(field: &mut Field) {
    field.attributes.retain(|it| &*it.name != FILLED);
}

fn is_extern(decl: &Decl) -> bool {
    matches!(&decl.kind, DeclKind::Attribute(attribute) if &*attribute.name == "extern")
}

/// The file's `@extern(embed)`, if it has one.
pub(super) fn find_extern(file: &ParsedFile) -> Result<Option<Position>, Diagnostic> {
    let decls = &file.ast.decls;
    let is_preamble = |decl: &&Decl| matches!(decl.kind, DeclKind::Attribute(_));
    let preamble = decls.iter().take_while(is_preamble).count();
    let mut found = None;
    for (index, decl) in decls.iter().enumerate().filter(|(_, decl)| is_extern(decl)) {
        let DeclKind::Attribute(attribute) = &decl.kind else {
            continue;
        };
        let position = file.position(attribute.span);
        let fault = match Arguments::of(attribute).first() {
            _ if index >= preamble && file.ast.package().is_none() => continue,
            _ if index >= preamble => "@extern must come before the package clause".to_owned(),
            _ if found.is_some() => "a file may have only one @extern".to_owned(),
            "embed" => {
                found = Some(position);
                continue;
            }
            other => format!("@extern({other}) is not supported; only @extern(embed) is"),
        };
        return Err(load_error(fault).at(position, "here"));
    }
    Ok(found)
}

/// Processes every `@embed` of a file, and drops its `@extern`, which the compiler would reject.
pub(super) fn fill(
    file: &mut ParsedFile,
    folder: &EmbedDirectory,
    disk: &mut EmbeddedFiles,
) -> Result<(), Diagnostics> {
    file.ast.decls.retain(|decl| !is_extern(decl));
    let mut embedder = Embedder {
        source: &file.source,
        folder,
        disk,
        values: 0,
        bytes: 0,
        errors: Vec::new(),
    };
    let mut unattached = Vec::new();
    embedder.block(&mut file.ast.decls, &mut unattached);
    for attribute in unattached {
        embedder.refuse(load_error("it belongs to no field"), &attribute);
    }
    match embedder.errors.is_empty() {
        true => Ok(()),
        false => Err(Diagnostics(embedder.errors)),
    }
}

struct Embedder<'a> {
    source: &'a Arc<Source>,
    folder: &'a EmbedDirectory,
    disk: &'a mut EmbeddedFiles,
    /// How many values have been embedded so far. A file that is embedded twice counts twice, since
    /// it is held twice.
    values: usize,
    bytes: u64,
    errors: Vec<Diagnostic>,
}

/// Whether an attribute is `@embed`, or its older spelling `@extern(file=…)`, which cue also
/// accepts.
fn asks_to_embed(attribute: &Attribute) -> bool {
    matches!(&*attribute.name, "embed" | "extern")
}

impl Embedder<'_> {
    /// Processes the members of a struct or a list. An `@embed` that is a declaration of its own
    /// belongs to the nearest field around it, so it is moved to `unattached` for that field to
    /// take.
    fn block(&mut self, decls: &mut Vec<Decl>, unattached: &mut Vec<Attribute>) {
        decls.retain_mut(|decl| {
            let mut inner = Vec::new();
            (decl.kind).each_child_mut(&mut |child| self.expression(child, &mut inner));
            match &mut decl.kind {
                DeclKind::Field(field) => self.field(field, inner),
                DeclKind::Attribute(attribute) if asks_to_embed(attribute) => {
                    unattached.push(attribute.clone());
                    return false;
                }
                _ => unattached.append(&mut inner),
            }
            true
        });
    }

    fn expression(&mut self, expr: &mut Expr, unattached: &mut Vec<Attribute>) {
        syntax::descend(|| match &mut expr.kind {
            ExprKind::Struct(block) | ExprKind::List(block) => {
                self.block(&mut block.decls, unattached)
            }
            other => other.each_child_mut(&mut |child| self.expression(child, unattached)),
        });
    }

    fn field(&mut self, field: &mut Field, mut requests: Vec<Attribute>) {
        requests.extend(
            field
                .attributes
                .iter()
                .filter(|it| asks_to_embed(it))
                .cloned(),
        );
        let attribute = match &requests[..] {
            [] => return,
            _ if self
                .errors
                .last()
                .is_some_and(|it| it.class == Class::Limit) =>
            {
                return;
            }
            [only] if field.label.name().is_some() => only,
            [only] => return self.refuse(load_error("its field needs a fixed name"), only),
            [_, second, ..] => return self.refuse(load_error("a field may have only one"), second),
        };
        let gap = std::mem::take(&mut field.value.gap);
        match self.content(attribute) {
            // A field that is only `_` is replaced, since code that inspects the tree understands
            // `[1, 2]` better than `_ & [1, 2]`.
            Ok(content) if matches!(&field.value.kind, ExprKind::Ident(name) if &**name == "_") => {
                field.value = Expr::new(content.kind, field.value.span);
            }
            Ok(content) => unify(&mut field.value, content),
            Err(error) => return self.refuse(error, attribute),
        }
        field.value.gap = gap;
        field.attributes.retain(|it| !asks_to_embed(it));
        field.attributes.push(Attribute {
            name: FILLED.into(),
            ..attribute.clone()
        });
    }

    fn content(&mut self, attribute: &Attribute) -> Result<Expr, Diagnostic> {
        let EmbedRequest { files, kind } = EmbedRequest::of(attribute)?;
        let kind = kind.as_deref();
        let (pattern, may_be_empty) = match files {
            Files::One(name) => return self.literal(&name, kind, attribute.span),
            Files::Glob {
                pattern,
                may_be_empty,
            } => (pattern, may_be_empty),
        };
        let matches = self.disk.glob(self.folder, &pattern)?;
        if matches.is_empty() && !may_be_empty {
            let error = load_error(format!("no matches for glob pattern {pattern:?}"));
            return Err(error.with_hint("add allowEmptyGlob if there need be none"));
        }
        let mut fields = Vec::new();
        let folder = self.folder;
        for name in matches.iter().filter(|name| !folder.has_directory(name)) {
            let label = LabelKind::String(Text::new(name.as_str()));
            fields.push(Decl::field(
                label,
                attribute.span,
                self.literal(name, kind, attribute.span)?,
            ));
        }
        let block = Block {
            decls: fields,
            ..Default::default()
        };
        Ok(Expr::new(ExprKind::Struct(block), attribute.span))
    }

    fn literal(&mut self, name: &str, kind: Option<&str>, span: Span) -> Result<Expr, Diagnostic> {
        let past =
            |limit| Diagnostic::new(Class::Limit, format!("this file embeds more than {limit}"));
        let encoding = encoding::of(name, kind)?;
        let (bytes, shown) = self.disk.read(self.folder, Path::new(name))?;
        self.bytes += bytes.len() as u64;
        if self.bytes > MAX_FILE_MIB << 20 {
            return Err(past(format!("{MAX_FILE_MIB} MiB")));
        }
        let Some(data) = encoding.decode(&bytes, &shown)? else {
            return Ok(documents::empty_yaml(span));
        };
        self.values += encoding::count(&data);
        if self.values > MAX_VALUES {
            return Err(past(format!("{MAX_VALUES} values")));
        }
        Ok(documents::literal(&data, span))
    }

    fn refuse(&mut self, mut error: Diagnostic, attribute: &Attribute) {
        let (source, span) = (self.source.clone(), attribute.span);
        error.message.insert_str(0, "@embed: ");
        (self.errors).push(error.at(Position { source, span }, "here"));
    }
}
