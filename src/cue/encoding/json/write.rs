//! JSON laid out as cue lays it out.

use std::fmt::Write;

use base64::prelude::{BASE64_STANDARD, Engine};

use crate::Data;
use crate::encoding::{SENSITIVE, UNKNOWN};
use crate::syntax::descend;

/// Writes JSON with no final newline. An unknown or sensitive value becomes a string that says so.
pub fn write(data: &Data, pretty: bool) -> String {
    let mut writer = Writer::new(pretty);
    writer.value(data);
    writer.out
}

pub struct Writer {
    pub out: String,
    pretty: bool,
    depth: usize,
}

impl Writer {
    pub const LIST: [char; 2] = ['[', ']'];
    pub const STRUCT: [char; 2] = ['{', '}'];

    pub fn new(pretty: bool) -> Writer {
        Writer {
            out: String::new(),
            pretty,
            depth: 0,
        }
    }

    /// An empty writer for text that will be appended to this one's.
    pub fn continuation(&self) -> Writer {
        Writer {
            out: String::new(),
            ..*self
        }
    }

    pub fn value(&mut self, data: &Data) {
        match data {
            Data::Null => self.out.push_str("null"),
            Data::Bool(value) => self.out.push_str(if *value { "true" } else { "false" }),
            Data::Number(number) => _ = write!(self.out, "{number}"),
            Data::String(text) => self.string(text),
            Data::Bytes(bytes) => self.string(&BASE64_STANDARD.encode(bytes)),
            Data::List(elements) => self.enclose(Self::LIST, |writer| {
                for (index, element) in elements.iter().enumerate() {
                    writer.begin_member(index, None);
                    writer.value(element);
                }
            }),
            Data::Struct(fields) => self.enclose(Self::STRUCT, |writer| {
                for (index, (name, value)) in fields.iter().enumerate() {
                    writer.begin_member(index, Some(name));
                    writer.value(value);
                }
            }),
            Data::Unknown(_) => self.string(UNKNOWN),
            Data::Sensitive(_) => self.string(SENSITIVE),
        }
    }

    pub fn enclose<T>(
        &mut self,
        [open, close]: [char; 2],
        members: impl FnOnce(&mut Self) -> T,
    ) -> T {
        self.out.push(open);
        let start = self.out.len();
        self.depth += 1;
        let result = descend(|| members(self));
        self.depth -= 1;
        if self.out.len() > start {
            self.new_line();
        }
        self.out.push(close);
        result
    }

    pub fn begin_member(&mut self, index: usize, name: Option<&str>) {
        if index > 0 {
            self.out.push(',');
        }
        self.new_line();
        if let Some(name) = name {
            self.string(name);
            self.out.push_str(if self.pretty { ": " } else { ":" });
        }
    }

    fn new_line(&mut self) {
        if self.pretty {
            self.out.push('\n');
            self.out.extend(std::iter::repeat_n("    ", self.depth));
        }
    }

    fn string(&mut self, text: &str) {
        if text
            .bytes()
            .all(|byte| matches!(byte, b' '..=b'~') && !matches!(byte, b'"' | b'\\'))
        {
            return self.out.extend(["\"", text, "\""]);
        }
        let mut quoted = serde_json::Value::from(text).to_string();
        if !text.is_ascii() {
            // JavaScript takes either of these characters for a line break.
            quoted = quoted
                .replace('\u{2028}', r"\u2028")
                .replace('\u{2029}', r"\u2029");
        }
        self.out.push_str(&quoted);
    }
}
