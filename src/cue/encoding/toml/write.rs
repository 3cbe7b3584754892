//! Writes TOML in cue's layout: keys in byte order, plain values before tables, and a header for
//! every table. TOML has no null, so a null field is left out.

use std::fmt::Write;

use crate::Data;
use crate::encoding::{SENSITIVE, UNKNOWN};
use crate::number::{Native, Number};
use crate::syntax::descend;

#[derive(Debug, thiserror::Error)]
pub enum WriteError {
    /// A null that cannot be left out, with the dotted keys that lead to it.
    #[error("TOML has no null, but {} holds one", if .0.is_empty() { "the value" } else { .0 })]
    Null(String),
    #[error("the TOML would have more than {0} bytes")]
    TooLarge(usize),
}

type WriteResult = Result<(), WriteError>;

/// Writes TOML of at most `limit` bytes. Every header repeats the keys above it, so the text can be
/// far larger than the data.
pub fn write(data: &Data, limit: usize) -> Result<String, WriteError> {
    let mut writer = Writer {
        out: String::new(),
        path: String::new(),
        limit,
    };
    match is_section(data) {
        true => writer.section(data)?,
        false => writer.inline(data)?,
    }
    Ok(writer.out)
}

struct Writer {
    out: String,
    /// The dotted keys of the value that is being written.
    path: String,
    limit: usize,
}

impl Writer {
    /// A table, or each of a list of tables, under its header.
    fn section(&mut self, data: &Data) -> WriteResult {
        let Data::List(tables) = data else {
            if !self.path.is_empty() {
                let _ = writeln!(self.out, "[{}]", self.path);
            }
            return self.table(data);
        };
        for (index, table) in tables.iter().enumerate() {
            let blank_line = if index > 0 { "\n" } else { "" };
            let _ = writeln!(self.out, "{blank_line}[[{}]]", self.path);
            self.table(table)?;
        }
        Ok(())
    }

    fn table(&mut self, table: &Data) -> WriteResult {
        self.check_size()?;
        let (sections, plain): (Vec<_>, Vec<_>) =
            entries(table).partition(|(_, value)| is_section(value));
        for (name, value) in &plain {
            self.pair(name, value)?;
            self.out.push('\n');
        }
        for (index, (name, value)) in sections.into_iter().enumerate() {
            if index > 0 || !plain.is_empty() {
                self.out.push('\n');
            }
            self.under(name, |writer| writer.section(value))?;
        }
        Ok(())
    }

    fn pair(&mut self, name: &str, value: &Data) -> WriteResult {
        key(name, &mut self.out);
        self.out.push_str(" = ");
        self.under(name, |writer| writer.inline(value))
    }

    fn under(&mut self, name: &str, body: impl FnOnce(&mut Writer) -> WriteResult) -> WriteResult {
        let outer = self.path.len();
        if outer > 0 {
            self.path.push('.');
        }
        key(name, &mut self.path);
        descend(|| body(self))?;
        self.path.truncate(outer);
        Ok(())
    }

    fn inline(&mut self, data: &Data) -> WriteResult {
        match data {
            Data::Null => return Err(WriteError::Null(self.path.clone())),
            Data::Bool(value) => self.out.push_str(if *value { "true" } else { "false" }),
            Data::Number(value) => number(value, &mut self.out),
            Data::String(text) => string(text, &mut self.out),
            Data::Bytes(bytes) => _ = write!(self.out, "{bytes:?}"),
            Data::Unknown(_) => string(UNKNOWN, &mut self.out),
            Data::Sensitive(_) => string(SENSITIVE, &mut self.out),
            Data::List(elements) => {
                self.enclosed(['[', ']'], elements.iter(), |writer, each| {
                    descend(|| writer.inline(each))
                })?
            }
            Data::Struct(_) => {
                self.enclosed(['{', '}'], entries(data), |writer, (name, value)| {
                    writer.pair(name, value)
                })?;
            }
        }
        self.check_size()
    }

    fn enclosed<T>(
        &mut self,
        [open, close]: [char; 2],
        members: impl Iterator<Item = T>,
        write: impl Fn(&mut Writer, T) -> WriteResult,
    ) -> WriteResult {
        self.out.push(open);
        for (index, member) in members.enumerate() {
            if index > 0 {
                self.out.push_str(", ");
            }
            write(self, member)?;
        }
        self.out.push(close);
        Ok(())
    }

    fn check_size(&self) -> WriteResult {
        match self.out.len() > self.limit {
            true => Err(WriteError::TooLarge(self.limit)),
            false => Ok(()),
        }
    }
}

fn is_section(data: &Data) -> bool {
    let is_table = |data: &Data| matches!(data, Data::Struct(_));
    match data {
        Data::List(elements) => !elements.is_empty() && elements.iter().all(is_table),
        other => is_table(other),
    }
}

fn entries(table: &Data) -> impl Iterator<Item = (&str, &Data)> {
    let fields = table.as_struct().unwrap_or_default().iter();
    let mut entries: Vec<_> = fields.map(|(name, value)| (&**name, value)).collect();
    entries.retain(|(_, value)| !matches!(value, Data::Null));
    entries.sort_unstable_by_key(|(name, _)| *name);
    entries.into_iter()
}

/// A number that 64 bits cannot hold becomes a string.
fn number(value: &Number, out: &mut String) {
    let _ = match value.to_native() {
        Native::Int(int) => write!(out, "{int}"),
        Native::Float(float) if float.fract() == 0.0 => write!(out, "{float:.1}"),
        Native::Float(float) => write!(out, "{float}"),
        Native::OutOfRange(text) => write!(out, "'{text}'"),
    };
}

fn key(name: &str, out: &mut String) {
    let is_bare = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_');
    match !name.is_empty() && name.bytes().all(is_bare) {
        true => out.push_str(name),
        false => string(name, out),
    }
}

/// Writes a string, between single quotes wherever TOML allows that.
fn string(text: &str, out: &mut String) {
    if !text.contains(|c: char| c == '\'' || c != '\t' && c.is_ascii_control()) {
        out.extend(["'", text, "'"]);
        return;
    }
    out.push('"');
    for character in text.chars() {
        match character {
            '"' | '\\' => out.extend(['\\', character]),
            '\x08' => out.push_str("\\b"),
            '\t' => out.push_str("\\t"),
            '\n' => out.push_str("\\n"),
            '\x0c' => out.push_str("\\f"),
            '\r' => out.push_str("\\r"),
            '\0'..='\x1f' | '\x7f' => _ = write!(out, "\\u{:04X}", u32::from(character)),
            _ => out.push(character),
        }
    }
    out.push('"');
}
