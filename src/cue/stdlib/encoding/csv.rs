//! `encoding/csv`, by RFC 4180.

use std::sync::LazyLock;

use csv::{ReaderBuilder, Terminator};
use regex::Regex;

use super::write_each;
use crate::Data;
use crate::encoding::json;
use crate::stdlib::Constants;
use crate::stdlib::function::{CallResult, Param, failure, functions};
use crate::stdlib::size::{at_most_mib, check_elements};

const MAX_MIB: usize = 16;

pub const CONSTANTS: Constants = &[];

functions! {
    Encode(rows: &Data) -> String = encode(rows)?;
    Decode(text: &[u8]) -> Vec<Vec<String>> =
        decode(&String::from_utf8_lossy(at_most_mib(MAX_MIB, text)?))?;
}

fn encode(rows: &Data) -> CallResult<String> {
    let rows = Vec::<&[Data]>::convert(super::writable(rows)?)?;
    let line = |row| Ok(write_each(row, cell)?.join(",") + "\n");
    rows.into_iter().map(line).collect()
}

/// Quotes a cell as cue does. The `csv` crate's writer quotes a different set of cells.
fn cell(value: &Data) -> String {
    let text = value
        .as_str()
        .map_or_else(|| json::write(value, false), str::to_owned);
    if text.contains([',', '"', '\r', '\n'])
        || text.starts_with(char::is_whitespace)
        || text == r"\."
    {
        return format!("\"{}\"", text.replace('"', "\"\""));
    }
    text
}

fn decode(text: &str) -> CallResult<Vec<Vec<String>>> {
    let text = text
        .strip_suffix('\r')
        .unwrap_or(text)
        .replace("\r\n", "\n");
    check_quotes(&text)?;
    let mut builder = ReaderBuilder::new();
    builder
        .has_headers(false)
        .terminator(Terminator::Any(b'\n'));
    let mut rows = Vec::new();
    for record in builder.from_reader(text.as_bytes()).records() {
        let record = record.map_err(failure)?;
        check_elements((rows.len() + 1) * record.len())?;
        rows.push(record.iter().map(str::to_owned).collect());
    }
    Ok(rows)
}

/// Rejects a stray or missing quote. The `csv` crate would accept it, and could read all the
/// remaining text as one cell.
fn check_quotes(text: &str) -> CallResult<()> {
    static WELL_QUOTED: LazyLock<Regex> = LazyLock::new(|| {
        let cell = r#"("([^"]|"")*"|[^",\n]*)"#;
        Regex::new(&format!(r"^({cell}([,\n]|$))*")).expect("a valid pattern")
    });
    let sound = WELL_QUOTED.find(text).map_or(0, |prefix| prefix.end());
    if sound < text.len() {
        let line = text[..sound].matches('\n').count() + 1;
        return Err(failure(format!("stray or missing quote on line {line}")));
    }
    Ok(())
}
