//! The `encoding/...` packages, and the size checks that they share.

pub mod base64;
pub mod csv;
pub mod hex;
pub mod json;
pub mod toml;
pub mod yaml;

use std::sync::Arc;

use super::CallError;
use super::function::{CallResult, failure};
use super::size::{check_bytes, footprint};
use crate::{Class, Data, Diagnostic, Source};

/// Runs one of the file readers of `crate::encoding` on an argument.
fn read<T>(text: &[u8], reader: fn(&Arc<Source>) -> Result<T, Diagnostic>) -> CallResult<T> {
    let text = str::from_utf8(text).map_err(failure)?;
    reader(&Source::new("", text)).map_err(|error| {
        let mut message = error.message;
        if let Some(mark) = error.marks.first() {
            let (line, column) = mark.position.line_and_column();
            message += &format!(" (line {line}, column {column})");
        }
        match error.class {
            Class::Limit => CallError::Limit(message),
            _ => CallError::Failed(message),
        }
    })
}

/// Requires `data` to be small enough to write as text.
fn writable(data: &Data) -> CallResult<&Data> {
    check_bytes(footprint(data)).map(|()| data)
}

/// Writes each element of a list.
fn write_each(list: &[Data], write: impl Fn(&Data) -> String) -> CallResult<Vec<String>> {
    writable(&Data::List(list.into()))?;
    Ok(list.iter().map(write).collect())
}
