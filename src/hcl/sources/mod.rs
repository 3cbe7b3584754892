//! Where HCL modules come from: their addresses, fetching and locking them, and finding them again.
//!
//! A *package* is what is fetched as a whole: a commit, an archive, or a version in a registry.
//! A module is one directory of it. Packages are kept in `.pravo/sources` of the root.

mod address;
mod error;
mod fetcher;
mod git;
mod manifest;
mod origin;
mod registry;
mod store;
mod tofu_root;

pub use address::ModuleSource;
pub use error::SourceError;
pub use fetcher::{Fetched, Fetcher};
pub use store::Store;
