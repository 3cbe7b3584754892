//! The syntax tree, which the compiler reads and the formatter prints.
//!
//! A tree prints without its source: each node carries the [`Gap`] before its
//! first token. Where nodes begin together, as `a` and `a.b: 1` would, the
//! outermost holds the gap. A tree built by hand can leave every gap at its default.
//!
//! The tree of a large file sets the peak memory of a run, so rarely used parts of a node are
//! boxed.

use std::sync::Arc;

use thin_vec::ThinVec;

use crate::Span;

/// What separates a token or a comment from whatever came before it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Spacing {
    /// Left to the formatter, which gives a declaration a line of its own.
    #[default]
    Free,
    Adjacent,
    Space,
    Line,
    BlankLine,
}

#[derive(Clone, Debug)]
pub struct Comment {
    pub spacing: Spacing,
    /// With its `//`, without its line break.
    pub text: Box<str>,
}

/// The comments before a token, then the spacing between the last of them and the token.
#[derive(Clone, Debug, Default)]
pub struct Gap {
    pub comments: ThinVec<Comment>,
    pub spacing: Spacing,
}

#[derive(Clone, Debug, Default)]
pub struct File {
    /// In source order: attributes and the package clause, then imports, then the rest.
    pub decls: Vec<Decl>,
    /// Before the end of the file.
    pub end: Gap,
}

/// A member of a file, a struct or a list. A list holds only embeddings, which are its
/// plain elements, comprehensions, and an ellipsis in last place.
#[derive(Clone, Debug)]
pub struct Decl {
    pub kind: DeclKind,
    pub span: Span,
    pub gap: Gap,
    /// The trailing comment on its last line.
    pub trailing_comment: Option<Box<str>>,
}

#[derive(Clone, Debug)]
pub enum DeclKind {
    Package(Ident),
    Imports(Imports),
    Field(Box<Field>),
    Embedding(Expr),
    Let(Box<Let>),
    Comprehension(Box<Comprehension>),
    /// `...`, or in a list also `...T`.
    Ellipsis(Option<Expr>),
    Attribute(Attribute),
}

#[derive(Clone, Debug)]
pub struct Imports {
    pub specs: Vec<Import>,
    /// Before the closing parenthesis, if there are parentheses.
    pub close: Option<Gap>,
}

#[derive(Clone, Debug)]
pub struct Import {
    pub name: Option<Ident>,
    /// As written, with any `:package`.
    pub path: Arc<str>,
    pub span: Span,
    pub gap: Gap,
    pub trailing_comment: Option<Box<str>>,
}

#[derive(Clone, Debug)]
pub struct Field {
    /// The `X` of `X=label: value`.
    pub alias: Option<Ident>,
    pub label: Label,
    pub presence: Presence,
    /// In `a: b: 1`, the value of `a` is a struct without braces.
    pub value: Expr,
    pub attributes: ThinVec<Attribute>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Presence {
    Regular,
    Optional,
    Required,
}

impl Presence {
    /// The presence of a field that is declared both ways: regular wins over required, and required
    /// over optional.
    pub fn unify(self, other: Presence) -> Presence {
        match (self, other) {
            (Presence::Optional, _) | (_, Presence::Regular) => other,
            _ => self,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Label {
    pub kind: LabelKind,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum LabelKind {
    /// `a`, `#A`, `_a`, or a keyword such as `if` or `null`.
    Ident(Arc<str>),
    /// `"a"`: always a regular field.
    String(Text),
    /// `(x)` or `"\(x)"`: an [`ExprKind::Paren`] or an [`ExprKind::Interpolation`].
    Dynamic(Box<Expr>),
    /// `[filter]` or `[alias=filter]`.
    Pattern {
        alias: Option<Ident>,
        filter: Box<Expr>,
    },
}

#[derive(Clone, Debug)]
pub struct Ident {
    pub name: Arc<str>,
    pub span: Span,
}

/// `@name(body)`.
#[derive(Clone, Debug)]
pub struct Attribute {
    pub name: Arc<str>,
    pub body: Arc<str>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Let {
    pub name: Ident,
    pub value: Expr,
}

#[derive(Clone, Debug)]
pub struct Comprehension {
    /// Never empty, and the first is a `for` or an `if`.
    pub clauses: Vec<Clause>,
    /// An [`ExprKind::Struct`].
    pub body: Expr,
}

#[derive(Clone, Debug)]
pub struct Clause {
    pub kind: ClauseKind,
    pub span: Span,
    pub gap: Gap,
}

#[derive(Clone, Debug)]
pub enum ClauseKind {
    For {
        key: Option<Ident>,
        value: Ident,
        source: Expr,
    },
    If(Expr),
    Let(Let),
}

#[derive(Debug)]
pub struct Expr {
    pub kind: ExprKind,
    pub span: Span,
    pub gap: Gap,
    /// Levels of nesting when it was made, which the parser bounds.
    pub(super) height: u32,
}

#[derive(Clone, Debug)]
pub enum ExprKind {
    /// A reference, also `_` and the predeclared names such as `int`.
    Ident(Arc<str>),
    Bottom,
    Null,
    Bool(bool),
    /// As written, and never signed.
    Number(Arc<str>),
    String(Text),
    Bytes(Fragment),
    Interpolation(Box<Interpolation>),
    Struct(Block),
    List(Block),
    /// With the gap before `)`.
    Paren(Box<Expr>, Gap),
    /// `X=value`. It also parses as a list's element, but means something only as a field's value.
    Alias(Ident, Box<Expr>),
    /// `a.b` or `a."b"`. The label is an identifier or a string, and the gap is before it.
    Selector(Box<Expr>, Box<Label>, Gap),
    Index(Box<Expr>, Box<Expr>),
    Slice(Box<Expr>, Option<Box<Expr>>, Option<Box<Expr>>),
    /// With the gap before `)`.
    Call(Box<Expr>, Vec<Expr>, Gap),
    Unary(UnaryOp, Box<Expr>),
    /// One or more operations of the same precedence, to apply from left to right.
    /// `a | b | c` is one node, so a long chain is not a deep tree.
    Binary(Box<Expr>, Vec<Operation>),
    /// Text that was skipped, which the compiler reads from the expression's span.
    Deferred,
}

/// The members of a struct or a list.
#[derive(Clone, Debug, Default)]
pub struct Block {
    pub decls: Vec<Decl>,
    /// Before the closing bracket.
    pub close: Gap,
    /// The inner struct of `a: b: 1`, which holds exactly one field.
    pub braceless: bool,
}

/// A string literal.
#[derive(Clone, Debug)]
pub struct Text {
    pub value: Arc<str>,
    /// The source text, where plainly quoting the value would not give it.
    pub raw: Option<Box<str>>,
}

/// A bytes literal, or the part of a literal that lies between interpolations.
#[derive(Clone, Debug)]
pub struct Fragment {
    /// Valid UTF-8 if the literal is a string.
    pub value: Box<[u8]>,
    /// The source text, with its delimiters: `'a'`, `"a\(`, `)b"`.
    pub raw: Box<str>,
}

#[derive(Clone, Debug)]
pub struct Interpolation {
    pub is_bytes: bool,
    pub head: Fragment,
    pub parts: Vec<(Expr, Fragment)>,
}

#[derive(Clone, Debug)]
pub struct Operation {
    pub op: BinaryOp,
    pub operand: Expr,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UnaryOp {
    Plus,
    Minus,
    Not,
    /// `*`
    Default,
    Equal,
    NotEqual,
    Less,
    LessEqual,
    Greater,
    GreaterEqual,
    Match,
    NotMatch,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BinaryOp {
    /// `|`
    Disjoin,
    /// `&`
    Unify,
    Or,
    And,
    Equal,
    NotEqual,
    Less,
    LessEqual,
    Greater,
    GreaterEqual,
    Match,
    NotMatch,
    Add,
    Subtract,
    Multiply,
    Divide,
    /// The old infix spellings of `div`, `mod`, `quo` and `rem`.
    IntDivide,
    Modulo,
    Quotient,
    Remainder,
}

impl File {
    pub fn package(&self) -> Option<&Ident> {
        self.decls.iter().find_map(|decl| match &decl.kind {
            DeclKind::Package(name) => Some(name),
            _ => None,
        })
    }

    pub fn imports(&self) -> impl Iterator<Item = &Import> {
        self.decls.iter().flat_map(|decl| match &decl.kind {
            DeclKind::Imports(imports) => imports.specs.as_slice(),
            _ => &[],
        })
    }
}

impl Decl {
    pub fn new(kind: DeclKind, span: Span) -> Decl {
        Decl {
            kind,
            span,
            gap: Gap::default(),
            trailing_comment: None,
        }
    }

    /// A regular field whose label lies at `span`.
    pub fn field(label: LabelKind, span: Span, value: Expr) -> Decl {
        let field = Field {
            alias: None,
            label: Label { kind: label, span },
            presence: Presence::Regular,
            value,
            attributes: ThinVec::new(),
        };
        Decl::new(DeclKind::Field(Box::new(field)), span)
    }
}

impl Label {
    /// The name of a label that is not computed.
    pub fn name(&self) -> Option<&Arc<str>> {
        match &self.kind {
            LabelKind::Ident(name) | LabelKind::String(Text { value: name, .. }) => Some(name),
            LabelKind::Dynamic(_) | LabelKind::Pattern { .. } => None,
        }
    }
}

impl Text {
    pub fn new(value: impl Into<Arc<str>>) -> Text {
        Text {
            value: value.into(),
            raw: None,
        }
    }
}

impl Expr {
    pub fn new(kind: ExprKind, span: Span) -> Expr {
        let mut height = 0;
        kind.each_child(&mut |child| height = height.max(child.height));
        Expr {
            kind,
            span,
            gap: Gap::default(),
            height: height + 1,
        }
    }
}

impl Clone for Expr {
    fn clone(&self) -> Expr {
        Expr {
            kind: super::descend(|| self.kind.clone()),
            span: self.span,
            gap: self.gap.clone(),
            height: self.height,
        }
    }
}

impl UnaryOp {
    pub fn symbol(self) -> &'static str {
        match self {
            UnaryOp::Plus => "+",
            UnaryOp::Minus => "-",
            UnaryOp::Not => "!",
            UnaryOp::Default => "*",
            UnaryOp::Equal => "==",
            UnaryOp::NotEqual => "!=",
            UnaryOp::Less => "<",
            UnaryOp::LessEqual => "<=",
            UnaryOp::Greater => ">",
            UnaryOp::GreaterEqual => ">=",
            UnaryOp::Match => "=~",
            UnaryOp::NotMatch => "!~",
        }
    }
}

impl BinaryOp {
    pub fn symbol(self) -> &'static str {
        match self {
            BinaryOp::Disjoin => "|",
            BinaryOp::Unify => "&",
            BinaryOp::Or => "||",
            BinaryOp::And => "&&",
            BinaryOp::Equal => "==",
            BinaryOp::NotEqual => "!=",
            BinaryOp::Less => "<",
            BinaryOp::LessEqual => "<=",
            BinaryOp::Greater => ">",
            BinaryOp::GreaterEqual => ">=",
            BinaryOp::Match => "=~",
            BinaryOp::NotMatch => "!~",
            BinaryOp::Add => "+",
            BinaryOp::Subtract => "-",
            BinaryOp::Multiply => "*",
            BinaryOp::Divide => "/",
            BinaryOp::IntDivide => "div",
            BinaryOp::Modulo => "mod",
            BinaryOp::Quotient => "quo",
            BinaryOp::Remainder => "rem",
        }
    }

    /// From 1 for `|` to 7 for `*` and `/`.
    pub fn precedence(self) -> u8 {
        match self {
            BinaryOp::Disjoin => 1,
            BinaryOp::Unify => 2,
            BinaryOp::Or => 3,
            BinaryOp::And => 4,
            BinaryOp::Add | BinaryOp::Subtract => 6,
            BinaryOp::Multiply | BinaryOp::Divide => 7,
            BinaryOp::IntDivide | BinaryOp::Modulo | BinaryOp::Quotient | BinaryOp::Remainder => 7,
            _ => 5,
        }
    }
}

impl Attribute {
    /// The comma-separated arguments, trimmed.
    pub fn words(&self) -> impl Iterator<Item = &str> {
        self.body.split(',').map(str::trim)
    }

    pub fn marks_sensitive(&self) -> bool {
        let is_mark = |word| matches!(word, "sensitive" | "write_only");
        &*self.name == "pravo" && self.words().any(is_mark)
    }
}
