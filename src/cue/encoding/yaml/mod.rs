//! YAML.

mod read;
mod scalar;
mod write;

pub use read::{Document, documents, read};
pub use write::{write, write_stream};
