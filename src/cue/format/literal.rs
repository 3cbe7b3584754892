//! The spelling of strings and numbers.

use std::fmt::Write;

/// A string as a CUE literal on one line.
pub fn quote(text: &str) -> String {
    let mut quoted = String::from('"');
    escape(text, '"', &mut quoted);
    quoted + "\""
}

/// Bytes as a CUE literal on one line.
pub fn quote_bytes(bytes: &[u8]) -> String {
    let mut quoted = String::from('\'');
    for chunk in bytes.utf8_chunks() {
        escape(chunk.valid(), '\'', &mut quoted);
        for byte in chunk.invalid() {
            let _ = write!(quoted, "\\x{byte:02x}");
        }
    }
    quoted + "'"
}

fn escape(text: &str, quote: char, out: &mut String) {
    for character in text.chars() {
        let code = u32::from(character);
        let _ = match character {
            '\x07' => write!(out, "\\a"),
            '\x08' => write!(out, "\\b"),
            '\x0c' => write!(out, "\\f"),
            '\n' => write!(out, "\\n"),
            '\r' => write!(out, "\\r"),
            '\t' => write!(out, "\\t"),
            '\x0b' => write!(out, "\\v"),
            _ if character == quote || character == '\\' => write!(out, "\\{character}"),
            _ if quote == '\'' && character.is_ascii_control() => write!(out, "\\x{code:02x}"),
            _ if is_invisible(character) => write!(out, "\\u{code:04x}"),
            _ => out.write_char(character),
        };
    }
}

/// Whether a character is escaped for being invisible. The list is fixed, since stored text must
/// not change with the version of Unicode.
pub fn is_invisible(character: char) -> bool {
    matches!(
        character,
        '\0'..='\x1f'
            | '\x7f'..='\u{a0}'
            | '\u{ad}'
            | '\u{2000}'..='\u{200f}'
            | '\u{2028}'..='\u{202f}'
            | '\u{205f}'..='\u{206f}'
            | '\u{3000}'
            | '\u{e000}'..='\u{f8ff}'
            | '\u{feff}'
    )
}

/// Puts a digit on each side of a point, and the exponent in lower case.
pub fn number(written: &str) -> String {
    if written.starts_with("0x") || written.starts_with("0X") {
        return written.to_owned();
    }
    let written = written.replace('E', "e");
    let Some((whole, fraction)) = written.split_once('.') else {
        return written;
    };
    let padding = |has_digit| if has_digit { "" } else { "0" };
    let before = padding(!whole.is_empty());
    let after = padding(fraction.starts_with(|c: char| c.is_ascii_digit()));
    format!("{before}{whole}.{after}{fraction}")
}

/// Moves the lines of a multiline literal to `depth` tabs. Its value stays the same.
pub fn reindent(raw: &str, depth: usize) -> String {
    let Some(last_line) = raw.rfind('\n').map(|at| &raw[at..]) else {
        return raw.to_owned();
    };
    let old = last_line.trim_end_matches(['"', '\'', '#']);
    raw.replace(old, &format!("\n{}", "\t".repeat(depth)))
}
