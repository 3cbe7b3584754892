//! A package of functions that the host carries out, on values of the host's own type system.
//!
//! Such a value says more than CUE's does: that a list is a set, or that a null stands for a
//! string. It travels beside its data, through references, fields and loops, for as long as
//! nothing else adds to that data. So the next function gets what the last one gave.

use std::any::Any;
use std::cmp::Ordering;
use std::sync::Arc;

use crate::number::Number;
use crate::{Call, Data, Failure, Path, Position};

pub type HostValue = Arc<dyn Typed>;

/// The evaluator's number for the place where a value was made.
pub type OriginId = u32;

pub trait Extension: Send + Sync {
    fn import_path(&self) -> &'static str;

    fn names(&self) -> Vec<&'static str>;

    fn function(&self, name: &str) -> Option<HostFunction>;

    /// An argument is evaluated only when `call` is asked for it.
    fn call(&self, function: u16, call: &mut Call<'_>) -> Result<HostValue, Failure>;

    /// What [`Call::approximate`] gives for a call that has failed.
    fn approximate(&self, function: u16, call: &mut Call<'_>) -> HostValue;

    /// The host's value for one that the evaluator has read.
    fn assemble(&self, parts: Parts, is_sensitive: bool, origin: Option<OriginId>) -> HostValue;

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
    Plain(u16),
    /// It takes a struct literal, and is that literal with `marker: true` added. The value of each
    /// attribute goes through `adapter`, which also gets the attribute's name.
    Block {
        adapter: u16,
        marker: &'static str,
    },
}

pub enum Parts {
    /// It may be unknown.
    Scalar(Data),
    /// The start of a string whose rest is unknown.
    Prefix(String),
    List(Vec<HostValue>),
    Struct(Vec<(Arc<str>, HostValue)>),
    /// A value that keeps any origin that it has.
    Whole(HostValue),
}

pub trait Typed: Any + Send + Sync {
    fn data(&self) -> Data;

    fn field(&self, name: &str) -> Option<HostValue>;

    fn element(&self, index: usize) -> Option<HostValue>;

    fn origin(&self) -> Option<OriginId>;

    /// A loop over a set binds each element as its key too.
    fn is_set(&self) -> bool;

    /// It is a null that leaves its field to whatever else declares it, and else overrules the
    /// field's type.
    fn is_unset(&self) -> bool;

    /// What it gives in an interpolation, where that is not what its data gives.
    fn text(&self) -> Option<String>;

    /// What an unknown string is sure to start with.
    fn prefix(&self) -> &str;

    /// What `test` says of its order beside `other`, if it is an unknown number and that is sure.
    fn compare(&self, other: &Number, test: &dyn Fn(Ordering) -> bool) -> Option<bool>;
}
