//! The layer below [`Cue`](crate::Cue), for a host that drives evaluation itself.
//!
//! Most programs need none of it, and it changes more freely than the crate's root does.
//!
//! | To do this | Start at |
//! |---|---|
//! | Read or rewrite source text | [`syntax`], [`mod@format`] |
//! | Decide where packages come from | [`load::Importer`], [`Program::compile`] |
//! | Evaluate with unknown or sensitive values, and track what each value read | [`Evaluator`] |
//! | Add a package of functions with a type system of their own | [`Extension`] |
//! | Judge a document by a rule, where an absent field is a failure | [`Judging`], [`residual`] |
//!
//! A [`Value`] is a place in the [`Evaluator`] that gave it, and means nothing to another.

pub use crate::compile::Program;
pub use crate::data::Data;
pub use crate::diagnostic::{Diagnostics, nearest};
pub use crate::eval::{
    Call, Counters, Evaluator, Failure, Guard, GuardRun, Judging, REDACTED, Referents,
    RenderOptions, Value, View,
};
pub use crate::extension::{Extension, HostFunction, HostValue, OriginId, Parts, Typed};
pub use crate::ir::{Binder, NATIVES};
pub use crate::path::is_plain_label;
pub use crate::syntax::ast::Presence;
#[doc(inline)]
pub use crate::{encoding, format, load, number, parallel, residual, stdlib, syntax};
