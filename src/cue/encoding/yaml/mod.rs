//! Reads and writes YAML as [`Data`](crate::Data).

mod read;
mod scalar;
mod write;

pub use read::{Document, documents, parser, read};
pub use write::{write, write_stream};
