//! OpenTofu's functions, each with OpenTofu's results.

use std::path::Path;

use jiff::Timestamp;

use super::value::{Entries, Error, Type, Value};

pub struct Function {
    pub name: &'static str,
    /// The type of its result, if that is the same for all arguments.
    pub returns: Option<fn() -> Type>,
    /// Its result is one of its arguments or a part of one, or a collection of such parts.
    pub selects: bool,
}

/// What a function may know of the run that calls it.
pub trait Context {
    /// The root's directory, from which relative paths start.
    fn directory(&self) -> &Path;
    /// When the plan was made. `None` outside a run.
    fn planned_at(&mut self) -> Option<Timestamp>;
    /// When the apply began. `None` until then.
    fn applied_at(&mut self) -> Option<Timestamp>;
    /// Random bytes that stay the same for this call throughout an apply. `None` until then.
    fn entropy(&mut self) -> Option<[u8; 32]>;
    /// The value of a template. `name` is for errors.
    fn render(&mut self, name: &str, template: &str, variables: &Entries) -> Result<Value, Error>;
}

impl Function {
    pub fn call(&self, arguments: &[Value], context: &mut dyn Context) -> Result<Value, Error> {
        let _ = (arguments, context);
        Err(Error::Invalid(format!("{} has no body", self.name)))
    }
}

pub fn all() -> impl Iterator<Item = &'static Function> {
    std::iter::empty()
}

pub fn find(name: &str) -> Option<&'static Function> {
    all().find(|function| function.name == name)
}
