//! HCL's files as trees in which every part knows its place, whichever syntax it was written in.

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
    /// As it is written.
    Number(String),
    /// It gives a string. A template that is one interpolation is that expression instead.
    Template(Vec<Part>),
    Tuple(Vec<Expr>),
    Object(Vec<(Expr, Expr)>),
    Name(String),
    Traversal(Box<Expr>, Vec<Step>),
    Call(Call),
    Unary(UnaryOperator, Box<Expr>),
    Binary(BinaryOperator, Box<[Expr; 2]>),
    Conditional(Box<[Expr; 3]>),
    For(Box<For>),
}

#[derive(Clone)]
pub enum Step {
    Attribute(String),
    Index(Expr),
    /// With the steps that each element takes.
    Splat(Vec<Step>),
}

#[derive(Clone)]
pub struct Call {
    /// With its namespaces before it.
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

#[derive(Clone)]
pub enum Part {
    Text(String),
    Value(Expr),
    If(Expr, Vec<Part>, Vec<Part>),
    For(Loop, Vec<Part>),
}

pub fn refusal(message: impl Into<String>, at: &Position) -> Diagnostic {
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
        Some(block) => Err(refusal(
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
    /// The name that it has in a schema, where a `dynamic` block has that of its label.
    pub fn name(&self) -> &str {
        match (&*self.kind, &self.labels[..]) {
            ("dynamic", [label]) => label,
            (kind, _) => kind,
        }
    }
}

impl Expr {
    pub fn text(text: &str, at: &Position) -> Expr {
        let kind = Kind::Template(vec![Part::Text(text.to_owned())]);
        Expr {
            kind,
            at: at.clone(),
        }
    }

    /// The string that it spells out.
    pub fn as_text(&self) -> Option<&str> {
        match &self.kind {
            Kind::Template(parts) => match &parts[..] {
                [] => Some(""),
                [Part::Text(text)] => Some(text),
                _ => None,
            },
            _ => None,
        }
    }

    /// The name that it starts from, and the steps after that.
    pub fn as_reference(&self) -> Option<(&str, &[Step])> {
        let (start, steps) = match &self.kind {
            Kind::Traversal(start, steps) => (&**start, &steps[..]),
            _ => (self, &[][..]),
        };
        match &start.kind {
            Kind::Name(name) => Some((name, steps)),
            // Where a name is wanted the keyword is one, as in `provider = null.west`.
            Kind::Null => Some(("null", steps)),
            _ => None,
        }
    }
}

impl Step {
    /// The name of `.NAME` or `["NAME"]`.
    pub fn name(&self) -> Option<&str> {
        match self {
            Step::Attribute(name) => Some(name),
            Step::Index(key) => key.as_text(),
            Step::Splat(_) => None,
        }
    }
}
