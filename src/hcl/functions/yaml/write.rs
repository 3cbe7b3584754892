//! `yamlencode`. Every string and key is in double quotes, or is a literal block if it has several
//! lines. A quoted string that has passed column 80 is folded at its next space.

use crate::hcl::functions::call::{CallResult, check_bytes};
use crate::hcl::value::{Content, Value};

const WIDTH: usize = 80;
const INDENT: usize = 2;
/// In bytes. A longer key is written after `?`.
const MAX_SIMPLE_KEY_BYTES: usize = 128;

pub fn document(value: &Value) -> CallResult<String> {
    let mut writer = Writer::default();
    let indent = if value.as_str().is_some() { INDENT } else { 0 };
    writer.node(value, indent)?;
    writer.new_line(0);
    if value.as_str().is_none() && value.length().is_none() {
        writer.push("...\n");
    }
    Ok(writer.out)
}

fn is_break(c: char) -> bool {
    matches!(c, '\n' | '\r' | '\u{85}' | '\u{2028}' | '\u{2029}')
}

fn is_printable(c: char) -> bool {
    c != '\u{feff}' && matches!(c, '\n' | ' '..='~' | '\u{a0}'..='\u{fffd}')
}

#[derive(Default)]
struct Writer {
    out: String,
    column: usize,
}

impl Writer {
    fn push(&mut self, text: &str) {
        for c in text.chars() {
            self.out.push(c);
            self.column = if is_break(c) { 0 } else { self.column + 1 };
        }
    }

    fn new_line(&mut self, indent: usize) {
        self.push(if self.column > 0 { "\n" } else { "" });
        self.push(&" ".repeat(indent));
    }

    /// Writes a value at the current column. Its further lines are indented by `indent`.
    fn node(&mut self, value: &Value, indent: usize) -> CallResult<()> {
        match &value.content {
            Content::Null(_) | Content::Unknown { .. } => self.push("null"),
            Content::Bool(_) | Content::Number(_) => {
                self.push(&value.scalar_text().unwrap_or_default())
            }
            Content::String(text) => self.string(text, indent),
            Content::List(_, all) | Content::Set(_, all) | Content::Tuple(all) => {
                self.push(if all.is_empty() { "[]" } else { "" });
                for (index, element) in all.iter().enumerate() {
                    if index > 0 {
                        self.new_line(indent);
                    }
                    self.push("- ");
                    self.node(element, indent + INDENT)?;
                }
            }
            Content::Map(_, all) | Content::Object(all) => {
                self.push(if all.is_empty() { "{}" } else { "" });
                for (index, (key, value)) in all.iter().enumerate() {
                    if index > 0 {
                        self.new_line(indent);
                    }
                    self.entry(key, value, indent)?;
                }
            }
        }
        check_bytes(self.out.len())
    }

    fn entry(&mut self, key: &str, value: &Value, indent: usize) -> CallResult<()> {
        if key.len() > MAX_SIMPLE_KEY_BYTES || key.contains(is_break) {
            self.push("? ");
            self.string(key, indent + INDENT);
            self.new_line(indent);
            self.push(": ");
            return self.node(value, indent + INDENT);
        }
        self.quoted(key, None);
        self.push(":");
        let indent = if value.elements().is_some() {
            indent
        } else {
            indent + INDENT
        };
        match value.length() {
            Some(1..) => self.new_line(indent),
            _ => self.push(" "),
        }
        self.node(value, indent)
    }

    fn string(&mut self, text: &str, indent: usize) {
        let is_literal = text.contains('\n')
            && text.chars().all(is_printable)
            && !text.split(is_break).any(|line| line.ends_with(' '));
        if !is_literal {
            return self.quoted(text, Some(indent));
        }
        self.push("|");
        if text.starts_with(|c| c == ' ' || is_break(c)) {
            self.push(&INDENT.to_string());
        }
        self.push(match text.strip_suffix(is_break) {
            None => "-\n",
            Some(rest) if rest.is_empty() || rest.ends_with(is_break) => "+\n",
            Some(_) => "\n",
        });
        for line in text.split_inclusive(is_break) {
            if !line.starts_with(is_break) {
                self.new_line(indent);
            }
            self.push(line);
        }
    }

    /// Writes a string in double quotes. It is folded only if `indent` is given.
    fn quoted(&mut self, text: &str, indent: Option<usize>) {
        self.push("\"");
        for (at, c) in text.char_indices() {
            let (before, after) = (&text[..at], &text[at + c.len_utf8()..]);
            let may_fold =
                c == ' ' && !before.is_empty() && !before.ends_with(' ') && !after.is_empty();
            match indent {
                Some(indent) if may_fold && self.column > WIDTH => {
                    self.new_line(indent);
                    self.push(if after.starts_with(' ') { "\\" } else { "" });
                }
                _ => self.push(&escaped(c)),
            }
        }
        self.push("\"");
    }
}

fn escaped(c: char) -> String {
    let letter = match c {
        '"' | '\\' => c,
        '\0' => '0',
        '\x07'..='\r' => char::from(b"abtnvfr"[c as usize - 7]),
        '\x1b' => 'e',
        '\u{85}' => 'N',
        '\u{2028}' => 'L',
        '\u{2029}' => 'P',
        _ if is_printable(c) => return c.into(),
        ..='\u{ff}' => return format!("\\x{:02X}", u32::from(c)),
        ..='\u{ffff}' => return format!("\\u{:04X}", u32::from(c)),
        _ => return format!("\\U{:08X}", u32::from(c)),
    };
    format!("\\{letter}")
}
