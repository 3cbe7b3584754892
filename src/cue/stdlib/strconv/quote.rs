//! Quoting writes Go's literals, and unquoting reads CUE's, as in cue.

use std::fmt::Write;
use std::sync::LazyLock;

use regex::Regex;

use super::invalid_syntax;
use crate::Source;
use crate::stdlib::function::CallResult;
use crate::stdlib::size::at_most_mib;
use crate::syntax::{self, ast::ExprKind};

/// The size limit for `Unquote`, which parses its text as CUE before it knows that it is a literal.
const MAX_MIB: usize = 4;

pub fn rune(code: i64) -> Option<char> {
    char::from_u32(code.try_into().ok()?)
}

pub fn is_ascii(c: char) -> bool {
    matches!(c, ' '..='~')
}

pub fn is_graphic(c: char) -> bool {
    static GRAPHIC: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"[\pL\pM\pN\pP\pS\p{Zs}]").expect("a valid pattern"));
    is_ascii(c) || (!c.is_ascii() && GRAPHIC.is_match(c.encode_utf8(&mut [0; 4])))
}

pub fn is_print(c: char) -> bool {
    c == ' ' || (is_graphic(c) && !c.is_whitespace())
}

pub fn string(s: &str, is_plain: fn(char) -> bool) -> String {
    quoted(s.chars(), '"', is_plain)
}

pub fn character(code: i64, is_plain: fn(char) -> bool) -> String {
    let c = rune(code).unwrap_or(char::REPLACEMENT_CHARACTER);
    quoted([c], '\'', is_plain)
}

fn quoted(text: impl IntoIterator<Item = char>, quote: char, is_plain: fn(char) -> bool) -> String {
    let mut out = String::from(quote);
    for c in text {
        let _ = match u32::from(c) {
            _ if c == quote || c == '\\' => write!(out, "\\{c}"),
            _ if is_plain(c) => out.write_char(c),
            code @ 7..=13 => write!(out, "\\{}", char::from(b"abtnvfr"[code as usize - 7])),
            code @ ..=0x7f => write!(out, "\\x{code:02x}"),
            code @ ..=0xffff => write!(out, "\\u{code:04x}"),
            code => write!(out, "\\U{code:08x}"),
        };
    }
    out.push(quote);
    out
}

pub fn unquote(s: &str) -> CallResult<String> {
    let source = Source::new("", at_most_mib(MAX_MIB, s)?);
    let literal = syntax::parse_expression(&source).ok();
    let literal = literal.filter(|literal| literal.span.range() == (0..s.len()));
    match literal.map(|literal| literal.kind) {
        Some(ExprKind::String(text)) => Ok(text.value.to_string()),
        Some(ExprKind::Bytes(bytes)) => Ok(String::from_utf8_lossy(&bytes.value).into_owned()),
        _ => Err(invalid_syntax(s)),
    }
}
