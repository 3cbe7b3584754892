//! The constructors of [`Cue`]: from text, files, JSON, YAML and Rust values.

use std::path::Path;
use std::str::FromStr;
use std::sync::Arc;

use serde::Serialize;

use super::recipe::{FnImporter, Package, Recipe, not_found};
use super::{Cue, Error, Result, encode};
use crate::load::{Loader, PackageFiles, ParsedFile, Tags, read_source};
use crate::syntax::ast::{Decl, DeclKind, Expr, ExprKind, File};
use crate::syntax::documents;
use crate::{Class, Diagnostic, Source};

impl Cue {
    /// Compiles one text, which errors call `name`. It may import only the standard library.
    pub fn compile(name: &str, text: &str) -> Result<Cue> {
        compile_single_file(ParsedFile::parse(source(name, text))?)
    }

    /// Loads the package in a directory, or one `.cue` file, with the module that encloses it.
    ///
    /// Every file is read now. See [`LoadOptions`] to choose a package or to set tags.
    pub fn load(path: impl AsRef<Path>) -> Result<Cue> {
        LoadOptions::new().load(path)
    }

    /// Reads one JSON value, with every digit of its numbers. Errors point into the text.
    pub fn from_json(name: &str, text: &str) -> Result<Cue> {
        let source = source(name, text);
        only_document(&source, documents::from_json(&source)?)
    }

    /// Reads one YAML document. An empty text is null.
    pub fn from_yaml(name: &str, text: &str) -> Result<Cue> {
        let source = source(name, text);
        only_document(&source, documents::from_yaml(&source)?)
    }

    /// Reads the documents of a YAML stream, which has `---` between them.
    pub fn from_yaml_stream(name: &str, text: &str) -> Result<Vec<Cue>> {
        let source = source(name, text);
        let values = documents::from_yaml(&source)?.into_iter();
        values.map(|value| document(&source, value)).collect()
    }

    /// Makes a value of any Rust value.
    ///
    /// The shapes are those of `serde_json`: `None` and `()` are null, a variant is its name or a
    /// struct with that one field, and the key of a map becomes a string. But bytes stay bytes, and
    /// a float that is not finite is an error. For a CUE field such as `port?: int`, leave `None`
    /// out with `#[serde(skip_serializing_if = "Option::is_none")]`.
    pub fn encode<T: Serialize + ?Sized>(value: &T) -> Result<Cue> {
        Ok(Cue::new(Recipe::Data(encode::to_data(value)?)))
    }
}

/// [`Cue::compile`], for a text that has no name.
impl FromStr for Cue {
    type Err = Error;

    fn from_str(text: &str) -> Result<Cue> {
        Cue::compile("-", text)
    }
}

/// What the `cue` command takes as flags, for [`Cue::load`].
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct LoadOptions {
    package: Option<String>,
    tags: Tags,
}

impl LoadOptions {
    /// No tags, and the only package of the directory.
    pub fn new() -> LoadOptions {
        LoadOptions::default()
    }

    /// Chooses one package of a directory that has several.
    pub fn package(mut self, name: impl Into<String>) -> LoadOptions {
        self.package = Some(name.into());
        self
    }

    /// As `cue -t`: `NAME=VALUE` fills a `@tag(NAME)`, and a bare name turns on an `@if(NAME)`.
    pub fn tag(mut self, tag: impl Into<String>) -> LoadOptions {
        self.tags.values.push(tag.into());
        self
    }

    /// Loads as [`Cue::load`] does, with these options. Errors name files relative to the
    /// directory.
    pub fn load(&self, path: impl AsRef<Path>) -> Result<Cue> {
        let (path, wanted) = (path.as_ref(), self.package.as_deref());
        let (files, mut loader) = if path.is_file() {
            let directory = path.parent().filter(|parent| *parent != Path::new(""));
            let mut loader = Loader::new(directory.unwrap_or(Path::new(".")), &self.tags)?;
            let name = format!("./{}", path.file_name().unwrap_or_default().display());
            (loader.files(vec![read_source(path, &name)?])?, loader)
        } else {
            let mut loader = Loader::new(path, &self.tags)?;
            (loader.directory(path, wanted)?, loader)
        };
        if let Some(wanted) = wanted.filter(|&wanted| wanted != files.name) {
            let message = format!("{} does not declare package {wanted}", path.display());
            return Err(Diagnostic::new(Class::Source, message).into());
        }
        Ok(Cue::new(Recipe::Package(Package::compile(
            files,
            &mut loader,
        )?)))
    }
}

/// Makes a source without the byte order mark that `read_to_string` leaves in a text.
pub(super) fn source(name: &str, text: &str) -> Arc<Source> {
    Source::new(name, text.strip_prefix('\u{feff}').unwrap_or(text))
}

/// Compiles one file as a package. Texts with the same package clause, or with none, share their
/// hidden fields.
fn compile_single_file(file: ParsedFile) -> Result<Cue> {
    let clause = file.ast.package().map(|package| &*package.name);
    let (import_path, name) = match clause {
        None | Some("_") => ("_".to_owned(), String::new()),
        Some(name) => (format!("_:{name}"), name.to_owned()),
    };
    let files = PackageFiles {
        import_path,
        name,
        files: vec![file],
    };
    let package = Package::compile(files, &mut FnImporter(|path: &str| Err(not_found(path))))?;
    Ok(Cue::new(Recipe::Package(package)))
}

fn only_document(source: &Arc<Source>, values: Vec<Expr>) -> Result<Cue> {
    match <[Expr; 1]>::try_from(values) {
        Ok([value]) => document(source, value),
        Err(values) => {
            let message = format!(
                "{} holds {} documents, not one",
                source.name(),
                values.len()
            );
            Err(Diagnostic::new(Class::Source, message).into())
        }
    }
}

fn document(source: &Arc<Source>, mut value: Expr) -> Result<Cue> {
    let span = value.span;
    let decls = match &mut value.kind {
        ExprKind::Struct(block) => std::mem::take(&mut block.decls),
        _ => vec![Decl::new(DeclKind::Embedding(value), span)],
    };
    let ast = File {
        decls,
        ..File::default()
    };
    compile_single_file(ParsedFile {
        source: source.clone(),
        ast,
    })
}
