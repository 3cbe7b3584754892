//! Reads and writes JSON as [`Data`](crate::Data), with exact numbers.

mod numerals;
mod read;
mod selection;
mod write;

pub use read::{Reader, read, read_stream};
pub use selection::Selection;
pub use write::{Writer, write};
