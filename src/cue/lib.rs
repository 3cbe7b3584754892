#![doc = include_str!("README.md")]

mod api;
mod compile;
mod data;
mod diagnostic;
#[doc(hidden)]
pub mod encoding;
pub mod engine;
mod eval;
mod extension;
#[doc(hidden)]
pub mod format;
mod ir;
mod kind;
#[doc(hidden)]
pub mod load;
#[doc(hidden)]
pub mod number;
#[doc(hidden)]
pub mod parallel;
mod path;
#[doc(hidden)]
pub mod residual;
mod snippets;
mod source;
#[doc(hidden)]
pub mod stdlib;
#[doc(hidden)]
pub mod syntax;
#[cfg(test)]
mod testing;

pub use api::{Cue, Error, LoadOptions, Result, format_source};
pub use diagnostic::{Class, Diagnostic, Mark};
pub use kind::Kind;
pub use path::{Path, Selector};
pub use source::{Position, Source, Span};

// Short paths for a host. The documentation shows these in `engine` alone.
#[doc(hidden)]
pub use engine::*;
