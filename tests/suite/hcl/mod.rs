//! HCL: modules that are imported into a root, and roots that are migrated.

mod aws;
mod edits;
mod expressions;
mod imports;
mod language;
mod migrate;
mod provider_functions;
mod sources;
pub mod tofu;
