//! The value of a string or bytes literal.

use std::sync::Arc;

use super::{SyntaxError, error_at};
use crate::{Source, Span};

/// How a literal is delimited: `"`, `'''`, `##"` and so on.
#[derive(Clone, Copy)]
pub struct Quoting {
    pub quote: u8,
    pub hashes: usize,
    pub multiline: bool,
}

impl Quoting {
    /// `literal` starts with an opening delimiter.
    pub fn of(literal: &str) -> Quoting {
        let quoted = literal.trim_start_matches('#');
        Quoting {
            quote: if quoted.starts_with('\'') {
                b'\''
            } else {
                b'"'
            },
            hashes: literal.len() - quoted.len(),
            multiline: quoted.starts_with("\"\"\"") || quoted.starts_with("'''"),
        }
    }

    pub fn is_bytes(self) -> bool {
        self.quote == b'\''
    }

    /// The length of either delimiter.
    pub fn width(self) -> usize {
        self.hashes + if self.multiline { 3 } else { 1 }
    }

    /// Whether `text` starts with a backslash and this literal's hashes.
    pub fn escapes(self, text: &[u8]) -> bool {
        matches!(text, [b'\\', rest @ ..] if repeats(rest, b'#', self.hashes))
    }

    /// Whether `text` starts with the closing delimiter.
    pub fn closes(self, text: &[u8]) -> bool {
        let quotes = self.width() - self.hashes;
        repeats(text, self.quote, quotes) && repeats(&text[quotes..], b'#', self.hashes)
    }
}

fn repeats(text: &[u8], byte: u8, count: usize) -> bool {
    text.get(..count)
        .is_some_and(|run| run.iter().all(|&each| each == byte))
}

/// Reads the pieces of one literal. They share the indentation of its last line,
/// so none can be read before the literal has ended.
pub struct Decoder<'s> {
    source: &'s Arc<Source>,
    whole: Span,
    pub quoting: Quoting,
    indent: &'s [u8],
}

impl<'s> Decoder<'s> {
    pub fn new(source: &'s Arc<Source>, whole: Span) -> Decoder<'s> {
        let text = &source.text()[whole.range()];
        let quoting = Quoting::of(text);
        let mut indent = "";
        if quoting.multiline {
            let inner = &text[..text.len() - quoting.width()];
            indent = inner.rsplit('\n').next().unwrap_or_default();
        }
        Decoder {
            source,
            whole,
            quoting,
            indent: indent.as_bytes(),
        }
    }

    /// `piece` includes its delimiters.
    pub fn decode(&self, piece: Span) -> Result<Vec<u8>, SyntaxError> {
        let (is_first, is_last) = (piece.start == self.whole.start, piece.end == self.whole.end);
        let Quoting {
            hashes, multiline, ..
        } = self.quoting;
        let mut at = piece.start as usize + if is_first { self.quoting.width() } else { 1 };
        let end = piece.end as usize
            - if is_last {
                self.quoting.width()
            } else {
                hashes + 2
            };
        let text = &self.source.text().as_bytes()[..end];

        let mut value = Vec::with_capacity(end - at);
        let mut keeps_line_break = !is_first;
        while let Some(&byte) = text.get(at) {
            match byte {
                b'\r' if multiline => at += 1,
                b'\r' => return Err(self.error_at(at, at + 1, "carriage return in a string")),
                b'\n' => {
                    at = self.past_indent(text, at + 1)?;
                    if keeps_line_break && !(is_last && at == end) {
                        value.push(b'\n');
                    }
                    keeps_line_break = true;
                }
                b'\\' if self.quoting.escapes(&text[at..]) => match &text[at + 1 + hashes..] {
                    [b'\n', ..] | [b'\r', b'\n', ..] => {
                        keeps_line_break = false;
                        at += 1 + hashes;
                    }
                    _ => at = self.escape(text, at, &mut value)?,
                },
                _ => {
                    value.push(byte);
                    at += 1;
                }
            }
        }
        Ok(value)
    }

    fn past_indent(&self, text: &[u8], at: usize) -> Result<usize, SyntaxError> {
        match &text[at..] {
            line if line.starts_with(self.indent) => Ok(at + self.indent.len()),
            [b'\n', ..] | [b'\r', b'\n', ..] => Ok(at),
            _ => {
                let message =
                    "a line of a multiline string must be indented like its closing quote";
                Err(self.error_at(at, at, message))
            }
        }
    }

    /// Appends what the escape at `start` stands for, and gives its end.
    fn escape(&self, text: &[u8], start: usize, value: &mut Vec<u8>) -> Result<usize, SyntaxError> {
        let at = start + 1 + self.quoting.hashes;
        let invalid = |message| self.error_at(start, at, message);
        let (byte, length) = match text.get(at).copied().unwrap_or_default() {
            b'a' => (0x07, 1),
            b'b' => (0x08, 1),
            b'f' => (0x0c, 1),
            b'n' => (b'\n', 1),
            b'r' => (b'\r', 1),
            b't' => (b'\t', 1),
            b'v' => (0x0b, 1),
            same if same == b'/' || same == b'\\' || same == self.quoting.quote => (same, 1),
            b'x' | b'0'..=b'7' if !self.quoting.is_bytes() => {
                return Err(invalid(
                    "a byte escape is allowed only between single quotes",
                ));
            }
            first @ (b'x' | b'0'..=b'7') => {
                let code = match first {
                    b'x' => digits(text, at + 1, 2, 16),
                    _ => digits(text, at, 3, 8),
                };
                let byte = code.and_then(|code| u8::try_from(code).ok());
                (byte.ok_or_else(|| invalid("invalid byte escape"))?, 3)
            }
            b'u' | b'U' => {
                let (character, end) = self
                    .character(text, start)
                    .ok_or_else(|| invalid("the escape is not a Unicode code point"))?;
                value.extend(character.encode_utf8(&mut [0; 4]).bytes());
                return Ok(end);
            }
            _ => return Err(invalid("unknown escape sequence")),
        };
        value.push(byte);
        Ok(at + length)
    }

    /// One `\u` or `\U` escape, or two that are a surrogate pair, as JSON writes them.
    fn character(&self, text: &[u8], start: usize) -> Option<(char, usize)> {
        let unit = |start: usize| {
            let at = start + 1 + self.quoting.hashes;
            let length = match text
                .get(at)
                .filter(|_| self.quoting.escapes(&text[start..]))?
            {
                b'u' => 4,
                b'U' => 8,
                _ => return None,
            };
            Some((digits(text, at + 1, length, 16)?, at + 1 + length))
        };
        let (high, end) = unit(start)?;
        if let Some(character) = char::from_u32(high) {
            return Some((character, end));
        }
        let (low, end) = unit(end)?;
        let pair = [u16::try_from(high).ok()?, u16::try_from(low).ok()?];
        Some((char::decode_utf16(pair).next()?.ok()?, end))
    }

    fn error_at(&self, start: usize, end: usize, message: &str) -> SyntaxError {
        let (start, end) = (start as u32, end as u32);
        error_at(self.source, Span { start, end }, message)
    }
}

fn digits(text: &[u8], at: usize, count: usize, radix: u32) -> Option<u32> {
    text.get(at..at + count)?
        .iter()
        .try_fold(0, |code, &digit| {
            Some(code * radix + char::from(digit).to_digit(radix)?)
        })
}
