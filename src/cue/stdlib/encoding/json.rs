//! `encoding/json`, except `Validate`, which needs unevaluated values.

use serde::de::IgnoredAny;

use super::{read, writable, write_each};
use crate::Data;
use crate::encoding::json;
use crate::stdlib::Constants;
use crate::stdlib::function::{CallResult, failure, functions};
use crate::stdlib::size::{at_most_mib, check_bytes};

const MAX_MIB: usize = 16;

pub const CONSTANTS: Constants = &[];

functions! {
    Marshal(value: &Data) -> String = json::write(writable(value)?, false);
    MarshalStream(values: &[Data]) -> String =
        write_each(values, |value| json::write(value, false) + "\n")?.concat();
    Unmarshal(text: &[u8]) -> Data = document(text)?;
    UnmarshalStream(text: &[u8]) -> Vec<Data> = read(at_most_mib(MAX_MIB, text)?, json::read_stream)?;

    Valid(text: &[u8]) -> bool = valid(text).is_ok();
    Compact(text: &[u8]) -> String = tokens(valid(text)?).collect();
    Indent(text: &[u8], prefix: &str, step: &str) -> String = indent(valid(text)?, prefix, step)?;
    HTMLEscape(text: &[u8]) -> String = escape_html(&String::from_utf8_lossy(text));
}

pub fn document(text: &[u8]) -> CallResult<Data> {
    read(at_most_mib(MAX_MIB, text)?, json::read)
}

fn valid(text: &[u8]) -> CallResult<&str> {
    let text = str::from_utf8(text).map_err(failure)?;
    serde_json::from_str::<IgnoredAny>(text).map_err(failure)?;
    Ok(text)
}

/// The tokens of valid JSON: each string as it is written, and each other character except white
/// space.
fn tokens(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        text = text.trim_ascii_start();
        let mut length = 1;
        if text.starts_with('"') {
            while text.as_bytes()[length] != b'"' {
                length += 1 + usize::from(text.as_bytes()[length] == b'\\');
            }
            length += 1;
        }
        let token;
        (token, text) = text.split_at_checked(length)?;
        Some(token)
    })
}

fn indent(text: &str, prefix: &str, step: &str) -> CallResult<String> {
    let (mut out, mut depth, mut previous) = (String::new(), 0, "");
    for token in tokens(text) {
        let (opened, closes) = (matches!(previous, "[" | "{"), matches!(token, "]" | "}"));
        depth = depth + usize::from(opened) - usize::from(closes);
        if opened != closes || previous == "," {
            check_bytes(out.len() + depth * step.len())?;
            out.extend(["\n", prefix, &step.repeat(depth)]);
        }
        out.push_str(if token == ":" { ": " } else { token });
        previous = token;
    }
    Ok(out + &text[text.trim_ascii_end().len()..])
}

fn escape_html(text: &str) -> String {
    let escape = |text: String, c: char| text.replace(c, &format!("\\u{:04x}", u32::from(c)));
    "<>&\u{2028}\u{2029}".chars().fold(text.to_owned(), escape)
}
