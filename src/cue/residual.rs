//! What is left of a rule once everything that does not depend on the document is evaluated.
//!
//! Definitions are expanded, loops over constants are unrolled, and no call of `and` or name is
//! left: a value of the document is a [`Slot`], or a member of one. [`Program::reduce`] makes the
//! residual, and never fails, since whatever it does not understand becomes `Opaque`.
//!
//! [`Program::reduce`]: crate::Program::reduce

use std::sync::Arc;

pub use crate::eval::{arithmetic, compare};
pub use crate::ir::{Builtin, Native};
use crate::syntax::ast::{BinaryOp, Presence};
use crate::{Data, Kind, Span};

/// The number of a variable. An inner one has a higher number than those around it.
pub type Slot = usize;

pub struct Residual {
    /// What the whole document must satisfy.
    pub document: Constraint,
    /// The values of lets and fields, which several terms may use.
    pub shared: Vec<SharedTerm>,
    /// How many variables there are.
    pub slots: usize,
    /// The lists of entries that some reference in the rule names, even in an opaque part.
    pub named_lists: Vec<String>,
    /// A guard that is always false, or a loop over nothing, has hidden a part of the rule.
    pub has_dead_code: bool,
    /// Some constant is only a default, which a constraint on it might overrule.
    pub has_defaults: bool,
}

pub struct SharedTerm {
    pub term: Term,
    /// The innermost of the variables that it depends on.
    pub slot: Option<Slot>,
}

/// What one value must satisfy. The checks can name that value as `subject`.
pub struct Constraint {
    pub subject: Slot,
    pub checks: Vec<Check>,
}

/// One condition on the subject of a constraint.
pub enum Check {
    Kind(Kind),
    /// A literal such as `{#unit: "s", if x {…}}`, which CUE also lets be a scalar. Its meaning is
    /// clear only if the subject is a struct.
    Struct,
    Equals(Term),
    Bound(BinaryOp, Term),
    /// A validator, with its arguments after the first, which is the subject.
    Validator(Builtin, Vec<Term>),
    Field(FieldCheck),
    Pattern {
        filter: Constraint,
        value: Constraint,
    },
    Closed(ClosedKeys),
    List {
        elements: Vec<Constraint>,
        rest: Option<Constraint>,
    },
    /// Checks that apply under a guard, or in each round of a loop.
    When(Clause, Vec<Check>),
    /// The arms of a disjunction.
    Any(Vec<Vec<Check>>),
    /// The schemas of `matchN` and its like, each of which may hold or not.
    Matches(Vec<Vec<Check>>),
    /// A hidden field or a definition, by name. It must have a value, and the same one in every
    /// check with that name.
    Helper(Arc<str>, Term),
    /// A failure: `error()` with its message, or `_|_`.
    Error(Option<Term>),
    /// A part of the rule that was not understood.
    Opaque,
}

pub struct FieldCheck {
    pub key: Term,
    pub presence: Presence,
    pub value: Constraint,
    pub when_absent: WhenAbsent,
}

/// What a judgement makes of a field that the document does not have.
pub enum WhenAbsent {
    /// It is a failure.
    Refused,
    /// It is optional, so it stays absent.
    Allowed,
    /// An entry may lack it, whatever the rule says.
    OmittedFromEntry,
    /// The rule's defaults stand in for it, with their value if that is a constant.
    Defaulted(Option<Data>),
    /// It cannot be told without the evaluator.
    Unsure,
}

/// The keys that a closed literal allows by itself. What embeds it may allow more.
pub struct ClosedKeys {
    pub keys: Vec<Arc<str>>,
    pub filters: Vec<Constraint>,
    /// The literal is embedded, so it may also close the structs that are written beside it.
    pub is_embedded: bool,
}

pub enum Clause {
    If(Term),
    For {
        key: Slot,
        value: Slot,
        source: Term,
    },
}

/// An expression that is read as a value.
pub struct Term {
    pub form: TermKind,
    pub span: Span,
}

pub enum TermKind {
    Constant(Data),
    Variable(Slot),
    /// An index into [`Residual::shared`].
    Shared(usize),
    /// `base[key]` or `base.key`, with the default that the rule declares for it.
    Select {
        base: Box<Term>,
        key: Box<Term>,
        default: Option<Data>,
    },
    /// `operand != _|_`.
    Exists(Box<Term>),
    Not(Box<Term>),
    Binary(BinaryOp, Box<[Term; 2]>),
    /// The parts of an interpolated string.
    Interpolation(Vec<Term>),
    Call(Builtin, Vec<Term>),
    List(Vec<Member>),
    Struct(Vec<Member>),
    /// A value that is unified with constraints.
    Constrained(Box<Term>, Constraint),
    /// A disjunction, with its arms.
    Choice(Vec<Term>),
    /// An expression that was not understood, with those of its parts that were.
    Opaque(Vec<Term>),
}

/// A part of a list or a struct that the rule builds.
pub enum Member {
    Element(Term),
    Field(Term, Term),
    /// A hidden field or another declaration that is not data, but must have a value.
    Hidden(Term),
    When(Clause, Vec<Member>),
}

impl WhenAbsent {
    pub fn default(&self) -> Option<&Data> {
        match self {
            WhenAbsent::Defaulted(value) => value.as_ref(),
            _ => None,
        }
    }
}

impl Term {
    pub fn constant(&self) -> Option<&Data> {
        match &self.form {
            TermKind::Constant(data) => Some(data),
            _ => None,
        }
    }
}
