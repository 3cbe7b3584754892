//! HCL, the language of OpenTofu. It is translated to CUE, and so has no evaluator of its own.
//!
//! `syntax` parses HCL and `translate` writes the CUE. That CUE calls `runtime`, the package
//! `pravo.dev/hcl`, which is built on HCL's type system in `value` and OpenTofu's `functions`.
//! `packages` translates the `modules` that a root imports, from the `sources` that `init` has
//! fetched.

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
    ENVIRONMENT_PREFIX, VariableFlag, is_input, with_ephemeral, with_unknown_variables,
    without_ephemeral, without_preconditions,
};
