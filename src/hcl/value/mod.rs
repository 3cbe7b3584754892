//! HCL's values. They say more than CUE's: a list, a set and a tuple differ, and so do a map and
//! an object, and a null or an unknown has a type.

use std::collections::BTreeMap;
use std::sync::Arc;

use pravo_cue::number::Number;

pub use crate::model::Type;

pub type Elements = Arc<[Value]>;
pub type Entries = Arc<BTreeMap<Arc<str>, Value>>;

/// Cheap to clone.
#[derive(Clone)]
pub struct Value {
    pub content: Content,
    pub marks: Marks,
}

/// A collection has the type of its elements beside them.
#[derive(Clone)]
pub enum Content {
    Null(Arc<Type>),
    Unknown {
        ty: Arc<Type>,
        may_be_null: bool,
    },
    Bool(bool),
    /// A whole number is an int, and a fraction has no trailing zero.
    Number(Number),
    /// In Unicode normal form C.
    String(Arc<str>),
    List(Arc<Type>, Elements),
    /// In OpenTofu's order, with each known element once.
    Set(Arc<Type>, Elements),
    Tuple(Elements),
    Map(Arc<Type>, Entries),
    Object(Entries),
}

/// What travels with a value, and has no part in comparing it. A conversion keeps it.
#[derive(Clone, Copy, Default)]
pub struct Marks {
    /// It covers all that is inside the value.
    pub sensitive: bool,
    /// Where the evaluator read it. A value that is passed on keeps this, and a new one has none.
    pub origin: Option<u32>,
}

/// Why an operation has no value. The text may quote its operands, so it is as sensitive as they are.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Invalid(String),
    /// The value is too large to make, which says nothing of what it would be. `try` does not catch this.
    #[error("{0}")]
    Limit(String),
}

impl From<Content> for Value {
    fn from(content: Content) -> Value {
        let marks = Marks::default();
        Value { content, marks }
    }
}
