//! Reads and writes YAML as [`Data`](crate::Data).

mod fields;
mod read;
mod scalar;
mod stream;
mod write;

pub use read::{Document, parser};
pub use stream::{documents, read};
pub use write::{write, write_stream};
