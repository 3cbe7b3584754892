//! Infrastructure as code in CUE. `docs/architecture.md` maps the modules.

mod atomic_file;
pub mod cli;
mod cluster;
mod engine;
mod files;
#[cfg(test)]
mod fuzz;
mod git;
mod hcl;
mod model;
mod modules;
mod policy;
mod providers;
mod serve;
mod state;
