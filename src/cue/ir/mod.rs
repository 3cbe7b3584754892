//! Compiled code: immutable, shared between threads, and free of names.
//!
//! A reference says how many environments to go up and what to take there, so a struct literal can
//! be evaluated anew wherever it is used. Scope is lexical: `a: {x: 1}, a: {y: x}` does not
//! compile, because no literal around that `x` declares it.

mod arena;
mod builtin;
mod label;

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::{SmallVec, smallvec};

pub use arena::{Arena, Id, IdRange, PagedArena};
pub use builtin::{Builtin, NATIVES, Native};
pub use label::{Label, Labels};

use super::compile::Context;
use super::syntax::ast::{BinaryOp, Presence, UnaryOp};
use super::{Data, Extension, Kind, Position, Source, Span};

pub type ExprId = Id<Node>;
pub type PackageId = Id<Package>;
pub type SourceId = Id<Arc<Source>>;

#[derive(Clone, Default)]
pub struct Code {
    pub nodes: Arena<Node>,
    pub operands: Arena<ExprId>,
    pub constants: Arena<Data>,
    pub builtins: Arena<Builtin>,
    pub arms: Arena<Arm>,
    pub decls: Arena<Decl>,
    pub comprehensions: Arena<Comprehension>,
    pub clauses: Arena<Clause>,
    pub labels: Arena<Label>,
    pub contexts: Arena<Context>,
    pub sources: Arena<Arc<Source>>,
    /// The references `x` that were written as the body `{x}` of a comprehension, and compiled
    /// without the braces.
    pub braced: FxHashSet<ExprId>,
    /// For a struct literal whose last `let` follows its last field: the offset of that `let`,
    /// keyed by the field's value. It affects the order of fields.
    pub last_lets: FxHashMap<ExprId, u32>,
    /// What each name was resolved to, by its file and offset.
    pub uses: Vec<(SourceId, u32, Binder)>,
    /// The first is the main package.
    pub packages: Arena<Package>,
    /// The host's extension, if some file imports it.
    pub extension: Option<Arc<dyn Extension>>,
    /// The extension's function that the attributes of blocks go through, if there are any.
    pub adapter: Option<u16>,
}

/// Where a name is declared. A predeclared one has no binder.
#[derive(Clone, Copy)]
pub enum Binder {
    /// In the same file: the span of a field's whole declaration, or else of the name.
    Declaration(Span),
    Import(Span),
    /// At the top of another file of the package.
    Package,
}

#[derive(Clone)]
pub struct Package {
    pub import_path: String,
    /// One struct literal for each file.
    pub files: Vec<ExprId>,
    /// The names that an expression evaluated in the package can use.
    pub context: Option<Context>,
}

#[derive(Clone, Copy)]
pub struct Node {
    pub expr: Expr,
    pub source: SourceId,
    pub span: Span,
    /// If this is the value of a field, the span of that field's label.
    pub label: Option<Span>,
}

#[derive(Clone, Copy)]
pub enum Expr {
    Bottom,
    /// A basic type, or `_`.
    Type(Kind),
    Constant(Id<Data>),
    Struct(StructLiteral),
    List {
        elements: IdRange<Decl>,
        /// What `...` admits.
        rest: Option<ExprId>,
    },
    /// `X=value`: opens an environment that binds the value being built.
    Aliased(ExprId),
    Reference {
        up: u16,
        to: Target,
    },
    Package(PackageId),
    Builtin(Id<Builtin>),
    Select(ExprId, Label),
    Index(ExprId, ExprId),
    Slice(ExprId, Option<ExprId>, Option<ExprId>),
    Unary(UnaryOp, ExprId),
    Bound(BinaryOp, ExprId),
    Binary(BinaryOp, ExprId, ExprId),
    /// `operand == _|_` if `expected`, else `operand != _|_`.
    Fails {
        operand: ExprId,
        expected: bool,
    },
    Conjunction(IdRange<ExprId>),
    Disjunction(IdRange<Arm>),
    Interpolation(Kind, IdRange<ExprId>),
    Call(ExprId, IdRange<ExprId>),
    /// A call of the extension's function with this number.
    HostCall(u16, IdRange<ExprId>),
    /// Not parsed yet. Compiling it on first demand replaces this node.
    Deferred(Id<Context>),
}

/// What a reference takes from its environment.
#[derive(Clone, Copy)]
pub enum Target {
    Field(Label),
    /// The field whose label this expression computes.
    DynamicField(ExprId),
    /// The field that a pattern matched.
    MatchedField,
    Let(ExprId),
    /// The value of a `for` clause or of a value alias.
    Value,
    /// The key of a `for` clause, or the label that a pattern matched.
    Key,
}

#[derive(Clone, Copy)]
pub struct StructLiteral {
    pub decls: IdRange<Decl>,
    /// It has embeddings or comprehensions.
    pub embeds: bool,
    /// Its braces alone do not make the value a struct: `{5, #unit: "s"}` is 5. That is so if it
    /// `embeds`, and for the body of a comprehension.
    pub may_be_scalar: bool,
    /// It has a `...`.
    pub open: bool,
    pub site: Site,
}

/// Where a struct literal is written, as far as that bears on closedness and on the order of fields.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Site {
    Anywhere,
    /// It is a file of a package in which some file has an embedding or a comprehension at its top
    /// level.
    EmbeddingPackage,
    /// It is the body of a struct's comprehension, or the value of a static field of such a
    /// literal. The number is how many environments the comprehension is above the one that the
    /// literal opens.
    Yielded(u8),
}

#[derive(Clone, Copy)]
pub enum Decl {
    Field(Label, Field),
    DynamicField(ExprId, Field),
    Pattern {
        filter: ExprId,
        value: ExprId,
        /// The value has an environment of its own, for the matched label.
        binds: bool,
        sensitive: bool,
    },
    /// Also a plain element of a list.
    Embedding(ExprId),
    Comprehension(Id<Comprehension>),
}

#[derive(Clone, Copy)]
pub struct Field {
    pub value: ExprId,
    pub presence: Presence,
    pub sensitive: bool,
}

#[derive(Clone, Copy)]
pub struct Arm {
    pub value: ExprId,
    pub is_default: bool,
}

#[derive(Clone, Copy)]
pub struct Comprehension {
    pub clauses: IdRange<Clause>,
    pub body: ExprId,
    /// It has a `for` clause.
    pub loops: bool,
    /// The static labels of the fields that its body declares.
    pub static_labels: IdRange<Label>,
    /// Whether its body may also declare fields whose labels only evaluation can tell.
    pub has_dynamic_labels: bool,
}

#[derive(Clone, Copy)]
pub enum Clause {
    /// Opens an environment for each member of the source.
    For(ExprId),
    If(ExprId),
}

impl Code {
    pub fn expr(&self, id: ExprId) -> Expr {
        self.nodes[id].expr
    }

    pub fn constant(&self, id: ExprId) -> Option<&Data> {
        match self.expr(id) {
            Expr::Constant(constant) => Some(&self.constants[constant]),
            _ => None,
        }
    }

    pub fn position(&self, id: ExprId) -> Position {
        self.place(id, self.nodes[id].span)
    }

    /// The position of the label of the field that has this value, or else of the value itself.
    pub fn declaration(&self, id: ExprId) -> Position {
        let node = &self.nodes[id];
        self.place(id, node.label.unwrap_or(node.span))
    }

    fn place(&self, id: ExprId, span: Span) -> Position {
        let source = self.sources[self.nodes[id].source].clone();
        Position { source, span }.original()
    }

    pub fn text(&self, id: ExprId) -> &str {
        let node = &self.nodes[id];
        let text = self.sources[node.source].text();
        text.get(node.span.range()).unwrap_or_default()
    }

    /// Whether a reference names a definition anywhere along its path, which closes its value.
    pub fn goes_through_definition(&self, mut id: ExprId) -> bool {
        loop {
            id = match self.expr(id) {
                Expr::Select(_, label) if label.is_definition() => return true,
                Expr::Select(base, _) | Expr::Index(base, _) => base,
                Expr::Reference {
                    to: Target::Field(label),
                    ..
                } => return label.is_definition(),
                _ => return false,
            }
        }
    }

    /// The operands of `id` if it is a conjunction, at any depth and from left to right. Any other
    /// expression is its own only operand.
    pub fn conjoined(&self, id: ExprId) -> impl Iterator<Item = ExprId> {
        let mut left: SmallVec<[ExprId; 4]> = smallvec![id];
        std::iter::from_fn(move || {
            loop {
                let next = left.pop()?;
                match self.expr(next) {
                    Expr::Conjunction(parts) => {
                        left.extend(self.operands[parts].iter().rev().copied())
                    }
                    _ => return Some(next),
                }
            }
        })
    }

    /// The expression that a chain of selectors and indices starts from.
    pub fn path_start(&self, mut id: ExprId) -> ExprId {
        while let Expr::Select(base, _) | Expr::Index(base, _) = self.expr(id) {
            id = base;
        }
        id
    }
}

impl Expr {
    /// Whether it stands for a value that lives elsewhere.
    pub fn is_reference(self) -> bool {
        match self {
            Expr::Reference { to, .. } => !matches!(to, Target::Key),
            Expr::Select(..) | Expr::Index(..) | Expr::Package(_) => true,
            _ => false,
        }
    }
}
