//! HCL, the language of OpenTofu: its values and functions, and its translation to CUE.

mod functions;
pub mod sources;
mod value;
