//! The crate's public API: [`Cue`], a value that needs no context.
//!
//! ```cue
//! #Server: {port: *80 | int, url: "http://:\(port)"}   // one text
//! port: 8080                                           // another
//! ```
//!
//! Unifying these must evaluate `url` anew, so both need one evaluator. But an evaluator frees
//! nothing, and a schema that shared one with all the data ever checked against it would grow
//! without end. So a [`Cue`] is only a `recipe`, which says how it was made. Each compiled or
//! unified value has a `session` of its own, which follows the recipe on first demand, serves the
//! values looked up in it, and is freed with the last of them.

mod decode;
mod encode;
mod error;
mod input;
mod output;
mod path;
mod recipe;
mod session;
#[cfg(test)]
mod tests;
mod value;

pub use error::{Error, Result};
pub use input::LoadOptions;
pub use output::format_source;
pub use value::Cue;
