//! HCL, the language of OpenTofu. It is translated to CUE, and so has no evaluator of its own.
//!
//! `syntax` reads it and `translate` writes the CUE. That calls `runtime`, the package
//! `pravo.dev/hcl`, which has HCL's `value`s and OpenTofu's `functions`. `packages` translates the
//! `modules` that a root imports, from the `sources` that `init` has fetched.

mod functions;
mod inputs;
pub mod migration;
mod modules;
mod packages;
mod runtime;
pub mod sources;
mod syntax;
mod tags;
mod translate;
mod value;

pub use modules::{Locate, MODULE_PREFIX};
pub use packages::Packages;
pub use runtime::{IMPORT_PATH, declared_type, type_of};
pub use syntax::scan;
pub use tags::{
    ENVIRONMENT_PREFIX, Given, is_input, with_ephemeral, with_unknown_variables, without_ephemeral,
    without_preconditions,
};
