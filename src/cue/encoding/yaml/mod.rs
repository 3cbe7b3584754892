//! YAML.

mod read;
mod scalar;
mod write;

pub(crate) use read::parser;
pub use read::{Document, documents, read};
pub use write::{write, write_stream};
