//! Lets the host add a package of functions that work on values of its own type system.
//!
//! Such a value says more than CUE's does: that a list is a set, or that a null has the type
//! string. It travels beside its data, through references, fields and loops, for as long as nothing
//! else is unified with that data. So the next function gets what the last one gave.

use std::any::Any;
use std::cmp::Ordering;
use std::sync::Arc;

use crate::number::Number;
use crate::{CallFailure, Data, HostCall, Path, Position};

pub type HostValue = Arc<dyn TypedValue>;

/// The evaluator's number for the place where a value was made.
pub type OriginId = u32;

/// A package of functions that the host implements.
pub trait Extension: Send + Sync {
    fn import_path(&self) -> &'static str;

    /// The names of its functions.
    fn names(&self) -> Vec<&'static str>;

    fn function(&self, name: &str) -> Option<HostFunction>;

    /// Calls the function with this number. An argument is evaluated only when the function asks
    /// `call` for it.
    fn call(&self, function: u16, call: &mut HostCall<'_>) -> Result<HostValue, CallFailure>;

    /// What [`HostCall::approximate`] gives for a call that has failed.
    fn approximate(&self, function: u16, call: &mut HostCall<'_>) -> HostValue;

    /// The host's value for one that the evaluator has read.
    fn assemble(
        &self,
        parts: HostValueParts,
        is_sensitive: bool,
        origin: Option<OriginId>,
    ) -> HostValue;

    /// The host's value for a node's result, or for one attribute of it. `schema` is where
    /// generated code declares the node's type.
    fn type_result(
        &self,
        node: &Path,
        schema: &Position,
        attribute: Option<&str>,
        result: &Data,
        origin: Option<OriginId>,
    ) -> Option<HostValue>;
}

#[derive(Clone, Copy)]
pub enum HostFunction {
    /// An ordinary function, by its number.
    Plain(u16),
    /// It takes a struct literal, and is that literal with `marker: true` added. The value of each
    /// attribute goes through `adapter`, which also gets the attribute's name.
    Block { adapter: u16, marker: &'static str },
}

/// What the evaluator has read of a value, for [`Extension::assemble`].
pub enum HostValueParts {
    /// A scalar, or an unknown.
    Scalar(Data),
    /// The start of a string whose rest is unknown.
    Prefix(String),
    List(Vec<HostValue>),
    Struct(Vec<(Arc<str>, HostValue)>),
    /// A value that is already the host's. It keeps any origin that it has.
    Whole(HostValue),
}

/// A value of the host's type system.
pub trait TypedValue: Any + Send + Sync {
    /// The value as plain CUE data.
    fn data(&self) -> Data;

    fn field(&self, name: &str) -> Option<HostValue>;

    fn element(&self, index: usize) -> Option<HostValue>;

    fn origin(&self) -> Option<OriginId>;

    /// A loop over a set binds each element as its key too.
    fn is_set(&self) -> bool;

    /// Whether it is a null that means "not set". Other declarations may then set its field, and if
    /// none does, the field is null whatever its type.
    fn is_unset(&self) -> bool;

    /// Its text in an interpolation, if that differs from the text of its data.
    fn text(&self) -> Option<String>;

    /// What an unknown string is sure to start with.
    fn prefix(&self) -> &str;

    /// For an unknown number: the result of `test` on how it compares with `other`, if that is
    /// certain.
    fn compare(&self, other: &Number, test: &dyn Fn(Ordering) -> bool) -> Option<bool>;
}
