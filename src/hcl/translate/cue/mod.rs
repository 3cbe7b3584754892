//! The CUE tree that the translator builds. Each node records the position of the HCL that it came
//! from.

mod comments;
mod print;

use std::collections::BTreeSet;

use pravo_cue::format::quote;
use pravo_cue::syntax::descend;
use pravo_cue::{Position, is_plain_label};

pub use comments::Comments;
pub use print::print;

const KEYWORDS: [&str; 12] = [
    "null",
    "true",
    "false",
    "package",
    "import",
    "for",
    "in",
    "if",
    "let",
    "try",
    "else",
    "otherwise",
];

#[derive(Clone)]
pub struct Expr {
    pub kind: Kind,
    pub origin: Option<Position>,
}

#[derive(Clone)]
pub enum Kind {
    /// CUE text that is printed verbatim. It must refer to no name.
    Literal(String),
    Name(String),
    /// With the selector as it is written.
    Select(Box<Expr>, String),
    Index(Box<Expr>, Box<Expr>),
    Call(Box<Expr>, Vec<Expr>),
    Unary(&'static str, Box<Expr>),
    Binary(Box<Expr>, &'static str, Box<Expr>),
    String(Vec<StringPiece>),
    List(Vec<Decl>),
    Struct(Vec<Decl>),
    /// A struct that is always printed with one declaration on each line.
    Lines(Vec<Decl>),
    /// A struct of one field, written without braces.
    Field(Box<Decl>),
}

#[derive(Clone)]
pub enum StringPiece {
    Text(String),
    Value(Expr),
}

#[derive(Clone)]
pub struct Decl {
    pub kind: DeclKind,
    pub origin: Option<Position>,
    /// The lines of comment above it, each with its `//`. An empty one is a blank line.
    pub above: Vec<String>,
    pub beside: Option<String>,
}

#[derive(Clone)]
pub enum DeclKind {
    /// A label, a value, and the text of the attributes, each after a space.
    Field(Label, Expr, String),
    /// An element of a list, or what a struct embeds.
    Value(Expr),
    Comprehension(Vec<Clause>, Expr),
    /// Prints nothing, and exists only to carry comments.
    CommentsOnly,
}

#[derive(Clone)]
pub enum Label {
    /// A name that nothing refers to, and its `?`, `!` or empty suffix. It is quoted wherever it
    /// would shadow a name that is in use.
    Data(String, &'static str),
    /// A label that is printed verbatim, so that references can bind to it.
    Bound(String),
    Computed(Expr),
}

#[derive(Clone)]
pub enum Clause {
    For(Option<String>, String, Expr),
    If(Expr),
}

pub fn is_identifier(name: &str) -> bool {
    is_plain_label(name) && !KEYWORDS.contains(&name)
}

/// A name as a label or a selector.
pub fn label(name: &str) -> String {
    if is_identifier(name) {
        name.to_owned()
    } else {
        quote(name)
    }
}

/// An identifier derived from `name`, for which `is_taken` is false.
pub fn identifier(name: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let mut identifier = name.replace(|c: char| !c.is_alphanumeric(), "_");
    if !identifier.starts_with(char::is_alphabetic) {
        identifier.insert(0, 'x');
    }
    while !is_identifier(&identifier) || is_taken(&identifier) {
        identifier.push('_');
    }
    identifier
}

/// A call of a function of `pravo.dev/hcl`.
pub fn hcl(function: &str, arguments: impl IntoIterator<Item = Expr>) -> Expr {
    let callee = Expr::name("hcl").member(function);
    Kind::Call(callee.into(), arguments.into_iter().collect()).into()
}

impl From<Kind> for Expr {
    fn from(kind: Kind) -> Expr {
        Expr { kind, origin: None }
    }
}

impl From<DeclKind> for Decl {
    fn from(kind: DeclKind) -> Decl {
        Decl {
            kind,
            origin: None,
            above: Vec::new(),
            beside: None,
        }
    }
}

impl Expr {
    pub fn literal(text: impl ToString) -> Expr {
        Kind::Literal(text.to_string()).into()
    }

    pub fn string(text: &str) -> Expr {
        Expr::literal(quote(text))
    }

    pub fn name(name: &str) -> Expr {
        Kind::Name(name.to_owned()).into()
    }

    pub fn list(elements: impl IntoIterator<Item = Expr>) -> Expr {
        Kind::List(elements.into_iter().map(Decl::value).collect()).into()
    }

    pub fn structure(decls: impl IntoIterator<Item = Decl>) -> Expr {
        Kind::Struct(decls.into_iter().collect()).into()
    }

    /// The regular field of this name.
    pub fn select(self, name: &str) -> Expr {
        self.member(&label(name))
    }

    /// Selects with `selector` printed verbatim, as a definition needs.
    pub fn member(self, selector: &str) -> Expr {
        Kind::Select(self.into(), selector.to_owned()).into()
    }

    pub fn index(self, key: Expr) -> Expr {
        Kind::Index(self.into(), key.into()).into()
    }

    pub fn binary(self, operator: &'static str, right: Expr) -> Expr {
        Kind::Binary(self.into(), operator, right.into()).into()
    }

    pub fn at(self, origin: &Position) -> Expr {
        Expr {
            origin: Some(origin.clone()),
            ..self
        }
    }

    /// Adds the names that it refers to, or declares for itself.
    fn mentions<'a>(&'a self, names: &mut BTreeSet<&'a str>) {
        descend(|| match &self.kind {
            Kind::Literal(_) => {}
            Kind::Name(name) => drop(names.insert(name)),
            Kind::Select(inner, _) | Kind::Unary(_, inner) => inner.mentions(names),
            Kind::Index(left, right) | Kind::Binary(left, _, right) => {
                left.mentions(names);
                right.mentions(names);
            }
            Kind::Call(callee, arguments) => {
                (arguments.iter().chain([&**callee])).for_each(|it| it.mentions(names));
            }
            Kind::String(pieces) => {
                for piece in pieces {
                    if let StringPiece::Value(value) = piece {
                        value.mentions(names);
                    }
                }
            }
            Kind::List(decls) | Kind::Struct(decls) | Kind::Lines(decls) => {
                names.append(&mut mentioned(decls))
            }
            Kind::Field(decl) => names.append(&mut mentioned(std::slice::from_ref(decl))),
        })
    }
}

/// The names that some declarations refer to.
pub fn mentioned(decls: &[Decl]) -> BTreeSet<&str> {
    let mut names = BTreeSet::new();
    for decl in decls {
        match &decl.kind {
            DeclKind::Field(label, value, _) => {
                if let Label::Computed(label) = label {
                    label.mentions(&mut names);
                }
                value.mentions(&mut names);
            }
            DeclKind::Value(value) => value.mentions(&mut names),
            DeclKind::Comprehension(clauses, body) => {
                for Clause::For(_, _, expr) | Clause::If(expr) in clauses {
                    expr.mentions(&mut names);
                }
                body.mentions(&mut names);
            }
            DeclKind::CommentsOnly => {}
        }
    }
    names
}

impl Decl {
    pub fn field(name: &str, value: Expr) -> Decl {
        Decl::labelled(Label::Data(name.to_owned(), ""), value)
    }

    pub fn bound(label: &str, value: Expr) -> Decl {
        Decl::labelled(Label::Bound(label.to_owned()), value)
    }

    pub fn labelled(label: Label, value: Expr) -> Decl {
        DeclKind::Field(label, value, String::new()).into()
    }

    pub fn value(value: Expr) -> Decl {
        Decl {
            origin: value.origin.clone(),
            ..DeclKind::Value(value).into()
        }
    }

    pub fn comprehension(clauses: Vec<Clause>, body: Expr) -> Decl {
        DeclKind::Comprehension(clauses, body).into()
    }

    pub fn comment(text: &str) -> Decl {
        Decl::from(DeclKind::CommentsOnly).with_comment(text)
    }

    /// Wraps this declaration in a struct, without braces if it is a field.
    pub fn into_struct(self) -> Expr {
        match self.kind {
            DeclKind::Field(..) => Kind::Field(self.into()).into(),
            _ => Expr::structure([self]),
        }
    }

    /// Nests this declaration in the field `top`, which references can bind to.
    pub fn within(self, top: &str) -> Decl {
        Decl::bound(top, self.into_struct())
    }

    pub fn at(self, origin: &Position) -> Decl {
        Decl {
            origin: Some(origin.clone()),
            ..self
        }
    }

    pub fn with_attribute(mut self, attribute: Option<&str>) -> Decl {
        if let (DeclKind::Field(_, _, attributes), Some(attribute)) = (&mut self.kind, attribute) {
            attributes.extend([" ", attribute]);
        }
        self
    }

    /// Adds `text` as a comment above the declaration.
    pub fn with_comment(mut self, text: &str) -> Decl {
        self.above.extend(text.trim().lines().map(comments::line));
        self
    }
}
