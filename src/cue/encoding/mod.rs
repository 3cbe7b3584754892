//! JSON, YAML and TOML as [`Data`], with exact numbers and fields in their written order.

pub mod json;
mod keys;
pub mod toml;
pub mod yaml;

use std::sync::Arc;

pub use keys::KeyCache;

use super::number::NumberError;
use super::{Class, Data, Diagnostic, Position, Source, Span};

/// How deep lists and structs may nest. It is `serde_json`'s own limit.
pub const MAX_DEPTH: usize = 127;
/// The most values that a reader holds at once. In memory, a small value takes about fifty times
/// the size of its text.
pub const MAX_VALUES: usize = 10_000_000;

/// Up to this many keys, comparing every pair is quicker than hashing them.
const MAX_SCANNED_KEYS: usize = 16;

/// What the writers show in place of a value that they cannot or must not write.
const UNKNOWN: &str = "(known after apply)";
const SENSITIVE: &str = "(sensitive)";

/// A reading error that has no position yet. It quotes no value, since a value may be a secret.
struct ReadError {
    class: Class,
    message: String,
}

impl ReadError {
    fn invalid(message: impl Into<String>) -> ReadError {
        let (class, message) = (Class::Source, message.into());
        ReadError { class, message }
    }

    fn limit(message: impl Into<String>) -> ReadError {
        let (class, message) = (Class::Limit, message.into());
        ReadError { class, message }
    }

    fn too_deep() -> ReadError {
        ReadError::limit(format!("nested more than {MAX_DEPTH} levels deep"))
    }

    fn too_many() -> ReadError {
        ReadError::limit(format!("it has more than {MAX_VALUES} values"))
    }

    fn at(self, format: &str, source: &Arc<Source>, offset: usize) -> Diagnostic {
        let start = source.text().floor_char_boundary(offset);
        let end = source.text().ceil_char_boundary(start + 1) as u32;
        let start = start as u32;
        let position = Position {
            source: source.clone(),
            span: Span { start, end },
        };
        let message = match self.class {
            Class::Limit => format!("cannot read {format}: {}", self.message),
            _ => format!("invalid {format}: {}", self.message),
        };
        Diagnostic::new(self.class, message).at(position, "here")
    }
}

impl From<NumberError> for ReadError {
    fn from(error: NumberError) -> ReadError {
        if error.is_limit() {
            ReadError::limit(error.to_string())
        } else {
            ReadError::invalid(error.to_string())
        }
    }
}

/// Allows a key to repeat only with the same value. Parsers disagree on which of two values wins,
/// so otherwise a rule could check one value while a cluster uses the other.
fn check_duplicate_key(name: &str, first: &Data, second: &Data) -> Result<(), ReadError> {
    if first == second {
        return Ok(());
    }
    let message = format!("key {name:?} is given twice, with different values");
    Err(ReadError::invalid(message))
}

/// The offset of a line, counted from 1.
pub fn line_start(text: &str, line: usize) -> usize {
    let before = text.split_inclusive('\n').take(line.saturating_sub(1));
    before.map(str::len).sum()
}
