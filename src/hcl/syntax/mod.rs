//! The syntax tree of HCL, and the parsers for its native and JSON syntaxes. Both give the same
//! tree, in which every node has its source position.

mod json;
mod native;
mod overrides;
mod scan;
mod template;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use pravo_cue::{Class, Diagnostic, Diagnostics, Position, Source};

pub use hcl_edit::expr::{BinaryOperator, UnaryOperator};
pub use json::{JSON_COMMENT, JSON_SUFFIX, parse_json_values};
pub use native::{parse_expression, parse_template};
pub use scan::scan;

pub struct File {
    pub source: Arc<Source>,
    pub body: Body,
}

#[derive(Clone, Default)]
pub struct Body {
    pub attributes: Vec<Attribute>,
    pub blocks: Vec<Block>,
}

#[derive(Clone)]
pub struct Attribute {
    pub name: String,
    pub value: Expr,
    pub at: Position,
}

#[derive(Clone)]
pub struct Block {
    pub kind: String,
    pub labels: Vec<String>,
    pub body: Body,
    pub at: Position,
}

#[derive(Clone)]
pub struct Expr {
    pub kind: Kind,
    pub at: Position,
}

#[derive(Clone)]
pub enum Kind {
    Null,
    Bool(bool),
    /// The number's source text.
    Number(String),
    /// A string literal or a template. A template that is a single interpolation is parsed as that
    /// expression instead.
    Template(Vec<TemplatePart>),
    Tuple(Vec<Expr>),
    Object(Vec<(Expr, Expr)>),
    Name(String),
    Traversal(Box<Expr>, Vec<TraversalStep>),
    Call(Call),
    Unary(UnaryOperator, Box<Expr>),
    Binary(BinaryOperator, Box<[Expr; 2]>),
    Conditional(Box<[Expr; 3]>),
    For(Box<For>),
}

/// One step of a traversal: `.name`, `[key]` or a splat.
#[derive(Clone)]
pub enum TraversalStep {
    Attribute(String),
    Index(Expr),
    /// A splat, with the steps that it applies to each element.
    Splat(Vec<TraversalStep>),
}

#[derive(Clone)]
pub struct Call {
    /// The namespaces, then the function's own name.
    pub name: Vec<String>,
    pub arguments: Vec<Expr>,
    /// The last argument is followed by `...`.
    pub expands: bool,
}

/// `for KEY, VALUE in SOURCE`
#[derive(Clone)]
pub struct Loop {
    pub key: Option<String>,
    pub value: String,
    pub source: Expr,
}

#[derive(Clone)]
pub struct For {
    pub over: Loop,
    pub key: Option<Expr>,
    pub value: Expr,
    pub condition: Option<Expr>,
    pub is_grouped: bool,
}

/// One part of a template: text, an interpolation or a directive.
#[derive(Clone)]
pub enum TemplatePart {
    Text(String),
    Value(Expr),
    If(Expr, Vec<TemplatePart>, Vec<TemplatePart>),
    For(Loop, Vec<TemplatePart>),
}

/// An error in the source at `at`.
pub fn source_error(message: impl Into<String>, at: &Position) -> Diagnostic {
    Diagnostic::new(Class::Source, message).at(at.clone(), "here")
}

/// The files of a module in the order in which OpenTofu reads them. `X.tofu` hides `X.tf`.
pub fn module_files(directory: &Path) -> std::io::Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in fs_err::read_dir(directory)? {
        let path = entry?.path();
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let Some((stem, suffix)) = split_name(&name).filter(|_| !name.starts_with('.')) else {
            continue;
        };
        let preferred = directory.join(format!("{stem}{}", suffix.replace(".tf", ".tofu")));
        if !path.is_dir() && (preferred == path || !preferred.is_file()) {
            files.push(path);
        }
    }
    files.sort();
    Ok(files)
}

/// The stem and the suffix of a module's file.
pub fn split_name(name: &str) -> Option<(&str, &'static str)> {
    let mut suffixes = [".tf", ".tofu", ".tf.json", ".tofu.json"].into_iter();
    suffixes.find_map(|suffix| Some((name.strip_suffix(suffix)?, suffix)))
}

/// Parses a module's files. Its override files are merged into the others, and left out.
pub fn parse_module(sources: &[Arc<Source>]) -> Result<Vec<File>, Diagnostics> {
    let (mut files, mut errors) = (Vec::new(), Vec::new());
    for source in sources {
        let file = match source.name().ends_with(JSON_SUFFIX) {
            true => json::parse_file(source),
            false => native::parse_file(source),
        };
        match file {
            Ok(file) => files.push(file),
            Err(more) => errors.extend(more.0),
        }
    }
    if !errors.is_empty() {
        return Err(Diagnostics(errors));
    }
    overrides::merge(files)
}

/// The attributes of a `.tfvars` file.
pub fn parse_values(source: &Arc<Source>) -> Result<Vec<Attribute>, Diagnostics> {
    if source.name().ends_with(JSON_SUFFIX) {
        return parse_json_values(source);
    }
    let body = native::parse_file(source)?.body;
    match body.blocks.first() {
        Some(block) => Err(source_error(
            "a file of variables takes NAME = VALUE, and no block",
            &block.at,
        )
        .into()),
        None => Ok(body.attributes),
    }
}

impl Body {
    pub fn attribute(&self, name: &str) -> Option<&Attribute> {
        self.attributes.iter().find(|it| it.name == name)
    }

    pub fn value(&self, name: &str) -> Option<&Expr> {
        self.attribute(name).map(|it| &it.value)
    }

    pub fn blocks_of<'a>(&'a self, kind: &'a str) -> impl Iterator<Item = &'a Block> {
        self.blocks.iter().filter(move |it| it.kind == kind)
    }
}

impl Block {
    /// The block's name in a schema: its kind, or the label of a `dynamic` block.
    pub fn name(&self) -> &str {
        match (&*self.kind, &self.labels[..]) {
            ("dynamic", [label]) => label,
            (kind, _) => kind,
        }
    }
}

impl Expr {
    pub fn text(text: &str, at: &Position) -> Expr {
        let kind = Kind::Template(vec![TemplatePart::Text(text.to_owned())]);
        Expr {
            kind,
            at: at.clone(),
        }
    }

    /// The value of a string literal with no interpolations.
    pub fn as_text(&self) -> Option<&str> {
        match &self.kind {
            Kind::Template(parts) => match &parts[..] {
                [] => Some(""),
                [TemplatePart::Text(text)] => Some(text),
                _ => None,
            },
            _ => None,
        }
    }

    /// Splits a reference into the name that it starts with and the steps that follow.
    pub fn as_reference(&self) -> Option<(&str, &[TraversalStep])> {
        let (start, steps) = match &self.kind {
            Kind::Traversal(start, steps) => (&**start, &steps[..]),
            _ => (self, &[][..]),
        };
        match &start.kind {
            Kind::Name(name) => Some((name, steps)),
            // `null` can be a name here, as in `provider = null.west`.
            Kind::Null => Some(("null", steps)),
            _ => None,
        }
    }
}

impl TraversalStep {
    /// The name of `.NAME` or `["NAME"]`.
    pub fn name(&self) -> Option<&str> {
        match self {
            TraversalStep::Attribute(name) => Some(name),
            TraversalStep::Index(key) => key.as_text(),
            TraversalStep::Splat(_) => None,
        }
    }
}
