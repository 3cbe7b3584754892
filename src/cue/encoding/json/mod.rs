//! JSON.

mod numerals;
mod read;
mod write;

pub use read::{read, read_range, read_stream};
pub use write::{Writer, write};
