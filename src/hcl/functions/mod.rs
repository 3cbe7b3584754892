//! OpenTofu's built-in functions, written to give the same results. Each submodule has a table of
//! them, and `call` has the calling convention that they share.

mod call;
mod crypto;
mod csv;
mod deflate;
mod encoding;
mod files;
mod format;
mod json;
mod lists;
mod maps;
mod network;
mod numbers;
mod sets;
mod strings;
mod tfvars;
mod time;
mod values;
mod yaml;

use std::collections::HashMap;
use std::path::Path;
use std::sync::LazyLock;

use jiff::Timestamp;

use super::value::{Entries, Error, Type, Value};
use call::{Body, Parameter};

/// One built-in function: its signature and its body.
pub struct Function {
    pub name: &'static str,
    /// The type of its result, if that is the same for all arguments.
    pub returns: Option<fn() -> Type>,
    /// Whether the result is an argument, a part of one, or a collection of such parts. Only then
    /// does it keep its origin.
    pub selects: bool,
    parameters: &'static [Parameter],
    /// What further arguments must be, and how many of them there may be.
    rest: Option<(Parameter, usize)>,
    /// Whether an unknown result may turn out to be null. If not, it is marked as not null, as
    /// OpenTofu marks it.
    may_give_null: bool,
    body: Body,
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

pub fn all() -> impl Iterator<Item = &'static Function> {
    let groups = [
        crypto::FUNCTIONS,
        csv::FUNCTIONS,
        encoding::FUNCTIONS,
        files::FUNCTIONS,
        format::FUNCTIONS,
        json::FUNCTIONS,
        lists::FUNCTIONS,
        maps::FUNCTIONS,
        network::FUNCTIONS,
        numbers::FUNCTIONS,
        sets::FUNCTIONS,
        strings::FUNCTIONS,
        tfvars::FUNCTIONS,
        time::FUNCTIONS,
        values::FUNCTIONS,
        yaml::FUNCTIONS,
    ];
    groups.into_iter().flatten()
}

pub fn find(name: &str) -> Option<&'static Function> {
    static BY_NAME: LazyLock<HashMap<&str, &Function>> =
        LazyLock::new(|| all().map(|function| (function.name, function)).collect());
    BY_NAME.get(name).copied()
}
