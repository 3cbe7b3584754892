//! `encoding/...`.

pub mod base64;
pub mod csv;
pub mod hex;
pub mod json;
pub mod toml;
pub mod yaml;

use std::sync::Arc;

use super::CallError;
use super::function::{Outcome, failure};
use super::size::{check_bytes, footprint};
use crate::{Class, Data, Diagnostic, Source};

/// Runs a reader of files on an argument.
fn read<T>(text: &[u8], reader: fn(&Arc<Source>) -> Result<T, Diagnostic>) -> Outcome<T> {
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

fn writable(data: &Data) -> Outcome<&Data> {
    check_bytes(footprint(data)).map(|()| data)
}

/// Writes each element of a list.
fn write_each(list: &[Data], write: impl Fn(&Data) -> String) -> Outcome<Vec<String>> {
    writable(&Data::List(list.into()))?;
    Ok(list.iter().map(write).collect())
}
