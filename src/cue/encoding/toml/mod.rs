//! TOML.

mod read;
mod write;

pub use read::read;
pub use write::{WriteError, write};
