//! Loads a root (the CUE package that declares the infrastructure), plans it and applies the plan.
//!
//! A *node* is a part of the root that a plan schedules: a resource, a data source, an ephemeral
//! resource, a function call or a `#RemoteOutputs`. An *object* is the real thing that a provider
//! manages, and a *record* is the state's entry for it.

pub mod catalog;
mod cycles;
pub mod install;
pub mod plan_report;
pub mod private_files;
pub mod query;
pub mod root;
pub mod run;
pub mod tfstate;
