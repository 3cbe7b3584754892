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
//! | Judge a document by a rule, so that an absent field fails | [`JudgeOptions`], [`residual`] |
//!
//! A [`Value`] is a handle into the [`Evaluator`] that gave it, and means nothing to another.

pub use crate::compile::Program;
pub use crate::data::Data;
pub use crate::diagnostic::{Diagnostics, nearest};
pub use crate::eval::{
    CallFailure, Counters, Evaluator, Guard, GuardRun, HostCall, JudgeOptions, REDACTED, Referents,
    RenderOptions, Value, View,
};
pub use crate::extension::{
    Extension, HostFunction, HostValue, HostValueParts, OriginId, TypedValue,
};
pub use crate::ir::{Binder, NATIVES};
pub use crate::path::is_plain_label;
pub use crate::snippets::{SnippetOptions, Snippets};
pub use crate::syntax::ast::Presence;
#[doc(inline)]
pub use crate::{encoding, format, load, number, parallel, residual, stdlib, syntax};
