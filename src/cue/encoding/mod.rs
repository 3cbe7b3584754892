//! JSON, YAML and TOML as [`Data`], with exact numbers and fields in their written order.

pub mod json;
pub mod toml;
pub mod yaml;

use std::sync::Arc;

use super::number::NumberError;
use super::{Class, Data, Diagnostic, Position, Source, Span};

/// How deep lists and structs may nest. It is `serde_json`'s own limit.
pub const MAX_DEPTH: usize = 127;
/// How many values are held at once. Small ones take fifty times the memory of their text.
pub const MAX_VALUES: usize = 10_000_000;

/// What the writers show in place of a value that they cannot or must not write.
const UNKNOWN: &str = "(known after apply)";
const SENSITIVE: &str = "(sensitive)";

/// A fault whose place is yet to be attached. It quotes no value, since a value may be a secret.
struct Fault {
    class: Class,
    message: String,
}

impl Fault {
    fn invalid(message: impl Into<String>) -> Fault {
        let (class, message) = (Class::Source, message.into());
        Fault { class, message }
    }

    fn limit(message: impl Into<String>) -> Fault {
        let (class, message) = (Class::Limit, message.into());
        Fault { class, message }
    }

    fn too_deep() -> Fault {
        Fault::limit(format!("nested more than {MAX_DEPTH} levels deep"))
    }

    fn too_many() -> Fault {
        Fault::limit(format!("it has more than {MAX_VALUES} values"))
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

impl From<NumberError> for Fault {
    fn from(error: NumberError) -> Fault {
        if error.is_limit() {
            Fault::limit(error.to_string())
        } else {
            Fault::invalid(error.to_string())
        }
    }
}

/// Readers disagree on which of two values for one key counts, so a rule could be shown one value
/// and a cluster the other. A key may repeat only if its value does.
fn check_repeat(name: &str, first: &Data, second: &Data) -> Result<(), Fault> {
    if first == second {
        return Ok(());
    }
    let message = format!("key {name:?} is given twice, with different values");
    Err(Fault::invalid(message))
}

/// The offset of a line, counted from 1.
fn line_start(text: &str, line: usize) -> usize {
    let before = text.split_inclusive('\n').take(line.saturating_sub(1));
    before.map(str::len).sum()
}
