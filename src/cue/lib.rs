//! The CUE language: parse, compile, unify, format, export.

mod compile;
mod data;
mod diagnostic;
pub mod encoding;
mod eval;
pub mod format;
mod ir;
mod kind;
pub mod load;
pub mod number;
pub mod parallel;
mod path;
pub mod screen;
mod source;
pub mod stdlib;
pub mod syntax;
#[cfg(test)]
mod testing;

pub use compile::Program;
pub use data::Data;
pub use diagnostic::{Class, Diagnostic, Diagnostics, Mark, nearest};
pub use eval::{Counters, Evaluator, Judging, RenderOptions, Value, View};
pub use ir::NATIVES;
pub use kind::Kind;
pub use path::{Path, Selector, is_plain_label};
pub use source::{Position, Source, Span};
pub use syntax::ast::Presence;
