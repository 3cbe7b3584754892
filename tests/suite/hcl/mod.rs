//! HCL modules, imported into a root.

mod expressions;
mod provider_functions;
mod sources;
