//! Loads a root, finds its nodes, plans and applies.

pub mod account;
pub mod catalog;
mod cycles;
pub mod install;
pub mod private;
pub mod query;
pub mod root;
pub mod run;
pub mod tfstate;
