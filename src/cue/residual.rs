//! What is left of a rule once everything that does not depend on the document is evaluated.
//!
//! Definitions are expanded, loops over constants are unrolled, `and` is gone, and so are names:
//! a value of the document is a [`Slot`], or a member of one. [`Program::reduce`] makes it, and
//! never fails, since whatever it does not understand becomes `Opaque`.
//!
//! [`Program::reduce`]: crate::Program::reduce

use std::sync::Arc;

pub use crate::eval::{arithmetic, compare};
pub use crate::ir::{Builtin, Native};
use crate::syntax::ast::{BinaryOp, Presence};
use crate::{Data, Kind, Span};

/// A variable. An inner one has a higher number than those around it.
pub type Slot = usize;

pub struct Residual {
    pub document: Constraint,
    /// The values of lets and fields, which several terms may use.
    pub shared: Vec<Shared>,
    pub slots: usize,
    /// Those of the judged lists that some reference of the program names, understood or not.
    pub named_lists: Vec<String>,
    /// A guard that is always false, or a loop over nothing, has hidden a part of the rule.
    pub has_dead_code: bool,
    /// Some constant is only a default, which a constraint on it might overrule.
    pub has_defaults: bool,
}

pub struct Shared {
    pub term: Term,
    /// The innermost of the variables that it depends on.
    pub slot: Option<Slot>,
}

/// What one value must satisfy. The checks can name that value as `subject`.
pub struct Constraint {
    pub subject: Slot,
    pub checks: Vec<Check>,
}

pub enum Check {
    Kind(Kind),
    /// A literal such as `{#unit: "s", if x {…}}`, which is plain to see only on a struct.
    Struct,
    Equals(Term),
    Bound(BinaryOp, Term),
    /// With the arguments after the first.
    Validator(Builtin, Vec<Term>),
    Field(Field),
    Pattern {
        filter: Constraint,
        value: Constraint,
    },
    Closed(Closed),
    List {
        elements: Vec<Constraint>,
        rest: Option<Constraint>,
    },
    When(Clause, Vec<Check>),
    /// The arms of a disjunction.
    Any(Vec<Vec<Check>>),
    /// The schemas of `matchN` and its like, each of which may hold or not.
    Matches(Vec<Vec<Check>>),
    /// A hidden field or a definition, which must have a value: the same in every such check.
    Helper(Arc<str>, Term),
    /// With its message.
    Error(Option<Term>),
    Opaque,
}

pub struct Field {
    pub key: Term,
    pub presence: Presence,
    pub value: Constraint,
    pub when_absent: Absent,
}

/// What a judgement makes of a field that the document does not have.
pub enum Absent {
    Refused,
    /// It is optional, so it stays absent.
    Allowed,
    /// An entry may lack it, whatever the rule says.
    Lacked,
    /// The rule's defaults stand in for it.
    Defaulted(Option<Data>),
    Unsure,
}

/// The keys that a closed literal allows by itself. What embeds it may allow more.
pub struct Closed {
    pub keys: Vec<Arc<str>>,
    pub filters: Vec<Constraint>,
    /// It may then close the structs that are written beside it, too.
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

pub struct Term {
    pub form: Form,
    pub span: Span,
}

pub enum Form {
    Constant(Data),
    Variable(Slot),
    /// A place in [`Residual::shared`].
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
    /// Of a string.
    Interpolation(Vec<Term>),
    Call(Builtin, Vec<Term>),
    List(Vec<Member>),
    Struct(Vec<Member>),
    /// A value that is unified with constraints.
    Constrained(Box<Term>, Constraint),
    /// A disjunction, with its arms.
    Choice(Vec<Term>),
    /// With those of its parts that could be told.
    Opaque(Vec<Term>),
}

/// A part of a list or a struct that the rule builds.
pub enum Member {
    Element(Term),
    Field(Term, Term),
    /// It is not among the data, but must have a value.
    Hidden(Term),
    When(Clause, Vec<Member>),
}

impl Absent {
    pub fn default(&self) -> Option<&Data> {
        match self {
            Absent::Defaulted(value) => value.as_ref(),
            _ => None,
        }
    }
}

impl Term {
    pub fn constant(&self) -> Option<&Data> {
        match &self.form {
            Form::Constant(data) => Some(data),
            _ => None,
        }
    }
}
