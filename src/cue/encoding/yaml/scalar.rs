//! What an unquoted scalar means.

use std::sync::LazyLock;

use base64::prelude::{BASE64_STANDARD, Engine};
use regex::Regex;

use crate::encoding::ReadError;
use crate::number::Number;
use crate::{Data, Kind};

/// The message does not name the tag, which may be an unquoted password that begins with `!`.
pub const UNSUPPORTED_TAG: &str = "unsupported tag; put quotes around a value that begins with !";

/// The value of a plain scalar, or `None` for a string.
pub fn resolve(text: &str) -> Option<Result<Data, ReadError>> {
    Some(match text {
        "" | "~" | "null" | "Null" | "NULL" => Ok(Data::Null),
        "true" | "True" | "TRUE" => Ok(true.into()),
        "false" | "False" | "FALSE" => Ok(false.into()),
        _ if is_not_finite(text) => Err(ReadError::invalid("CUE has no infinity and no NaN")),
        _ => Number::parse_literal(&number_literal(text)?)
            .map(Data::Number)
            .map_err(ReadError::from),
    })
}

/// The words that are booleans in YAML 1.1 and strings in 1.2.
pub fn yaml_1_1_boolean(text: &str) -> Option<bool> {
    match text {
        "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" => Some(true),
        "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" => Some(false),
        _ => None,
    }
}

/// Reads digits with leading zeros as decimal. `089` cannot be octal, so kubectl takes it for 89.
pub fn padded_decimal(text: &str) -> Option<Result<Data, ReadError>> {
    let digits = text.strip_prefix('0')?.trim_start_matches('0');
    (digits.bytes().all(|byte| byte.is_ascii_digit())).then(|| resolve(digits))?
}

/// The value of a scalar with a tag of the core schema, such as `!!int`.
pub fn tagged(tag: &str, text: &str) -> Result<Data, ReadError> {
    let mismatch = || ReadError::invalid(format!("the value is not a valid !!{tag}"));
    let expected = match tag {
        "str" | "timestamp" => return Ok(text.into()),
        "binary" => {
            let joined: String = text.split_ascii_whitespace().collect();
            let bytes = BASE64_STANDARD.decode(joined).map_err(|_| mismatch())?;
            return Ok(Data::Bytes(bytes.into()));
        }
        "null" => Kind::NULL,
        "bool" => Kind::BOOL,
        "int" => Kind::INT,
        "float" => Kind::NUMBER,
        _ => return Err(ReadError::invalid(UNSUPPORTED_TAG)),
    };
    let value = resolve(text).ok_or_else(mismatch)??;
    Some(value)
        .filter(|value| value.kind().within(expected))
        .ok_or_else(mismatch)
}

fn is_not_finite(text: &str) -> bool {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    matches!(unsigned, ".inf" | ".Inf" | ".INF") || matches!(text, ".nan" | ".NaN" | ".NAN")
}

/// The same number in CUE's spelling. `0644` is octal, as file modes need, and `089` is a string.
fn number_literal(text: &str) -> Option<String> {
    static NUMBER: LazyLock<Regex> = LazyLock::new(|| {
        let integer = "0[xX][0-9a-fA-F]+|0[oO][0-7]+|0[bB][01]+";
        let decimal = r"(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?";
        Regex::new(&format!("^[-+]?({integer}|{decimal})$")).expect("a valid pattern")
    });
    if !text.starts_with(|c: char| c.is_ascii_digit() || "+-.".contains(c)) {
        return None;
    }
    let literal = text.replace('_', "").to_ascii_lowercase();
    let (sign, digits) = literal.split_at(usize::from(literal.starts_with(['+', '-'])));
    if digits.is_empty() || !digits.bytes().all(|c| c.is_ascii_digit()) {
        return NUMBER.is_match(&literal).then_some(literal);
    }
    match digits.strip_prefix('0') {
        None | Some("") => Some(literal),
        Some(octal) => (!octal.contains(['8', '9'])).then(|| format!("{sign}0o{octal}")),
    }
}
