//! Writes YAML as cue lays it out. Users store and compare the text, so it must match byte for
//! byte.

use std::fmt::Write;
use std::sync::LazyLock;

use base64::prelude::{BASE64_STANDARD, Engine};
use regex::Regex;

use super::scalar;
use crate::Data;
use crate::encoding::{SENSITIVE, UNKNOWN};
use crate::syntax::descend;

/// A longer key needs the `? key` form.
const MAX_SIMPLE_KEY: usize = 128;

/// One document, with a final newline. An unknown or sensitive value becomes a string that says so.
pub fn write(data: &Data) -> String {
    let mut writer = Writer::new(usize::MAX);
    writer.value(data, 0);
    writer.out
}

/// Documents with `---` between them, or `None` if they take more than `limit` bytes.
pub fn write_stream(documents: &[Data], limit: usize) -> Option<String> {
    let mut writer = Writer::new(limit);
    for (index, document) in documents.iter().enumerate() {
        if index > 0 {
            writer.line("---");
        }
        writer.value(document, 0);
    }
    Some(writer.out).filter(|text| text.len() <= limit)
}

struct Writer {
    out: String,
    /// Output past this length will be discarded, so indentation is no longer written.
    limit: usize,
}

impl Writer {
    fn new(limit: usize) -> Writer {
        let out = String::new();
        Writer { out, limit }
    }

    /// Starts where the output stands, indents later lines to `depth`, and ends the last line.
    fn value(&mut self, data: &Data, depth: usize) {
        descend(|| match data {
            Data::Null => self.line("null"),
            Data::Bool(value) => self.line(&value.to_string()),
            Data::Number(number) => {
                let text = number.to_string();
                let looks_whole = !number.is_int() && !text.contains(['.', 'E']);
                self.line(&(text + if looks_whole { "." } else { "" }));
            }
            Data::String(text) => self.string(text, depth),
            Data::Bytes(bytes) => {
                self.line(format!("!!binary {}", BASE64_STANDARD.encode(bytes)).trim_end());
            }
            Data::List(elements) if elements.is_empty() => self.line("[]"),
            Data::Struct(fields) if fields.is_empty() => self.line("{}"),
            Data::List(elements) => {
                for element in elements.iter() {
                    self.entry("- ", element, depth);
                }
            }
            Data::Struct(fields) => {
                for (name, value) in fields.iter() {
                    self.field(name, value, depth);
                }
            }
            Data::Unknown(_) => self.line(UNKNOWN),
            Data::Sensitive(_) => self.line(SENSITIVE),
        });
    }

    fn entry(&mut self, marker: &str, value: &Data, depth: usize) {
        self.indent(depth);
        self.out.push_str(marker);
        self.value(value, depth + 1);
    }

    fn field(&mut self, name: &str, value: &Data, depth: usize) {
        if name.len() > MAX_SIMPLE_KEY || name.contains('\n') {
            self.entry("? ", &name.into(), depth);
            return self.entry(": ", value, depth);
        }
        self.indent(depth);
        match name {
            "<<" => self.out.push_str("\"<<\""),
            _ => self.out.push_str(&quote_if_needed(name)),
        }
        let is_block = match value {
            Data::List(elements) => !elements.is_empty(),
            Data::Struct(fields) => !fields.is_empty(),
            _ => false,
        };
        self.out.push_str(if is_block { ":\n" } else { ": " });
        self.value(value, depth + 1);
    }

    fn string(&mut self, text: &str, depth: usize) {
        let fits_block = text
            .chars()
            .all(|c| is_printable(c) || c == '\n' || c == '\t')
            && !text.ends_with(' ')
            && !text.contains(" \n");
        if !text.contains('\n') || !fits_block {
            return self.line(&quote_if_needed(text));
        }
        let indentation = if text.starts_with([' ', '\n']) {
            "2"
        } else {
            ""
        };
        let chomping = match text.strip_suffix('\n') {
            None => "-",
            Some(rest) if rest.is_empty() || rest.ends_with('\n') => "+",
            Some(_) => "",
        };
        self.line(&format!("|{indentation}{chomping}"));
        for line in text.lines() {
            if !line.is_empty() {
                self.indent(depth.max(1));
            }
            self.line(line);
        }
    }

    fn indent(&mut self, depth: usize) {
        if self.out.ends_with('\n') && self.out.len() <= self.limit {
            self.out.extend(std::iter::repeat_n("  ", depth));
        }
    }

    fn line(&mut self, text: &str) {
        self.out.push_str(text);
        self.out.push('\n');
    }
}

fn quote_if_needed(text: &str) -> String {
    if !text.chars().all(is_printable) || could_be_misread(text) {
        double_quoted(text)
    } else if looks_like_syntax(text) {
        format!("'{}'", text.replace('\'', "''"))
    } else {
        text.to_owned()
    }
}

fn is_printable(c: char) -> bool {
    matches!(c, ' '..='~' | '\u{a0}'..='\u{fffd}')
        && !matches!(c, '\u{2028}' | '\u{2029}' | '\u{feff}')
}

/// Whether some YAML reader, old or new, takes it for a boolean, a number or a time.
fn could_be_misread(text: &str) -> bool {
    static NUMERIC: LazyLock<Regex> = LazyLock::new(|| {
        let time = "[-+0-9:. ]+[-:tT][-+0-9:. ]+[zZ]?";
        let sexagesimal = r"[-+]?[0-9][0-9_]*(:[0-5]?[0-9])+(\.[0-9_]*)?";
        let octal = "[-+]?0[0-9_]+";
        Regex::new(&format!("^({time}|{sexagesimal}|{octal})$")).expect("a valid pattern")
    });
    matches!(text, "t" | "T" | "f" | "F" | ".Nan")
        || scalar::yaml_1_1_boolean(text).is_some()
        || scalar::resolve(text).is_some()
        || (!text.starts_with(char::is_alphabetic) && NUMERIC.is_match(text))
}

fn looks_like_syntax(text: &str) -> bool {
    text.starts_with(|c| " #,[]{}&*!|>'\"%@`".contains(c))
        || matches!(text, "-" | "?")
        || ["- ", "? ", "---", "..."]
            .iter()
            .any(|start| text.starts_with(start))
        || text.ends_with([' ', ':'])
        || text.contains(": ")
        || text.contains(" #")
}

fn double_quoted(text: &str) -> String {
    const NAMED: &str = "\0\x07\x08\t\n\x0b\x0c\r\x1b\"\\\u{85}\u{2028}\u{2029}";
    const NAMES: &str = "0abtnvfre\"\\NLP";
    let mut out = String::from('"');
    for c in text.chars() {
        let named = NAMED.chars().zip(NAMES.chars()).find(|pair| pair.0 == c);
        let _ = match (named, u32::from(c)) {
            (Some((_, name)), _) => write!(out, "\\{name}"),
            _ if is_printable(c) => out.write_char(c),
            (_, code @ ..=0xff) => write!(out, "\\x{code:02X}"),
            (_, code @ ..=0xffff) => write!(out, "\\u{code:04X}"),
            (_, code) => write!(out, "\\U{code:08X}"),
        };
    }
    out + "\""
}
