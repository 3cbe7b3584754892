//! HCL modules, imported into a root.

mod provider_functions;
mod sources;
