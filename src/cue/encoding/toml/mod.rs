//! Reads and writes TOML as [`Data`](crate::Data).

mod read;
mod write;

pub use read::read;
pub use write::{WriteError, write};
