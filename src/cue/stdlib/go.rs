//! Re-exports the functions that behave like those of Go's standard library, for a host whose own
//! functions must behave that way too.

pub use super::net::url::{escape_query, unescape};
pub use super::path::{matches_glob, system::Os};
pub use super::regexp::replace_all;
pub use super::strconv::quote::{is_print, string as quote};
pub use super::time::duration::parse as parse_duration;
