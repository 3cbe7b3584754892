//! *Plain data*: structs and lists that hold only literals, spelled in the everyday way.
//!
//! ```cue
//! service: api: {tier: "web", env: LOG: "debug", ports: [80, 443]}
//! ```
//!
//! Large files are mostly plain data, and its tree would be forty times the size of its text. So
//! the scanner can skip it, and the compiler then reads it from the text. This reader reports no
//! errors: at anything else, valid or not, it gives up, and the parser takes over.

use smallvec::SmallVec;

use crate::Span;

/// The deepest nesting that is read. When the reader gives up, the scanner tries again at each
/// inner bracket, so this also bounds how often the same text is read.
const MAX_DEPTH: u32 = 16;
/// A number up to this length is within every limit, so compiling it cannot fail.
const MAX_NUMBER_LEN: usize = 32;

pub enum Atom<'a> {
    Null,
    Bool(bool),
    Number { is_negative: bool, digits: &'a str },
    String(&'a str),
}

/// Receives the parts of plain data, innermost first, and builds a value of each.
pub trait Sink<'a> {
    type Value;
    type Member;

    fn atom(&mut self, atom: Atom<'a>, span: Span) -> Self::Value;
    /// The name is that of a regular field.
    fn field(&mut self, name: &'a str, label: Span, value: Self::Value) -> Self::Member;
    fn element(&mut self, value: Self::Value) -> Self::Member;
    fn structure(&mut self, fields: &[Self::Member], span: Span) -> Self::Value;
    fn list(&mut self, elements: &[Self::Member], span: Span) -> Self::Value;
}

/// Only counts the members of structs and lists.
#[derive(Default)]
pub struct Count(pub usize);

impl Sink<'_> for Count {
    type Value = ();
    type Member = ();

    fn atom(&mut self, _: Atom, _: Span) {}
    fn field(&mut self, _: &str, _: Span, (): ()) {
        self.0 += 1;
    }
    fn element(&mut self, (): ()) {
        self.0 += 1;
    }
    fn structure(&mut self, _: &[()], _: Span) {}
    fn list(&mut self, _: &[()], _: Span) {}
}

/// The value that starts at `start`, and where it ends.
pub fn read<'a, S: Sink<'a>>(
    text: &'a str,
    start: usize,
    sink: &mut S,
) -> Option<(S::Value, usize)> {
    let mut reader = Reader {
        text,
        at: start,
        sink,
    };
    Some((reader.value(0)?, reader.at))
}

struct Reader<'a, 's, S> {
    text: &'a str,
    at: usize,
    sink: &'s mut S,
}

impl<'a, S: Sink<'a>> Reader<'a, '_, S> {
    fn value(&mut self, depth: u32) -> Option<S::Value> {
        let start = self.at;
        if self.eat(b'{') {
            let fields = self.members(b'}', |reader| reader.field(depth + 1), depth)?;
            return Some(self.sink.structure(&fields, self.since(start)));
        }
        if self.eat(b'[') {
            let element = |reader: &mut Self| {
                let value = reader.value(depth + 1)?;
                Some(reader.sink.element(value))
            };
            let elements = self.members(b']', element, depth)?;
            return Some(self.sink.list(&elements, self.since(start)));
        }
        let atom = match self.peek()? {
            b'"' => Atom::String(self.string()?),
            b'-' | b'0'..=b'9' => self.number()?,
            _ => match self.name()? {
                "null" => Atom::Null,
                "true" => Atom::Bool(true),
                "false" => Atom::Bool(false),
                _ => return None,
            },
        };
        Some(self.sink.atom(atom, self.since(start)))
    }

    /// Reads the members up to `closer`. Anything that would continue a member, as in `1e3` or `"a"
    /// + b`, is not a separator, and makes the reader give up.
    fn members(
        &mut self,
        closer: u8,
        member: impl Fn(&mut Self) -> Option<S::Member>,
        depth: u32,
    ) -> Option<SmallVec<[S::Member; 8]>> {
        let mut members = SmallVec::new();
        let mut is_separated = depth < MAX_DEPTH;
        self.skip_blanks();
        while !self.eat(closer) {
            members.push(is_separated.then(|| member(self))??);
            let ends_line = self.skip_blanks();
            is_separated = ends_line || self.eat(b',');
            self.skip_blanks();
        }
        Some(members)
    }

    fn field(&mut self, depth: u32) -> Option<S::Member> {
        let (name, label) = self.label().filter(|_| depth <= MAX_DEPTH)?;
        self.take_while(|byte| matches!(byte, b' ' | b'\t'));
        let start = self.at;
        let has_no_braces = self.label().is_some();
        self.at = start;
        let value = match has_no_braces {
            true => {
                let only = self.field(depth + 1)?;
                self.sink.structure(&[only], self.since(start))
            }
            false => self.value(depth)?,
        };
        Some(self.sink.field(name, label, value))
    }

    /// Reads a label and its colon.
    fn label(&mut self) -> Option<(&'a str, Span)> {
        let start = self.at;
        let name = match self.peek()? {
            b'"' => self.string()?,
            _ => self.name()?,
        };
        let span = self.since(start);
        self.eat(b':').then_some((name, span))
    }

    fn name(&mut self) -> Option<&'a str> {
        self.peek().filter(u8::is_ascii_alphabetic)?;
        Some(self.take_while(|byte| byte.is_ascii_alphanumeric() || byte == b'_'))
    }

    fn string(&mut self) -> Option<&'a str> {
        self.at += 1;
        let content =
            self.take_while(|byte| matches!(byte, b' ' | b'!' | b'#'..=b'[' | b']'..=b'~'));
        self.eat(b'"').then_some(content)
    }

    fn number(&mut self) -> Option<Atom<'a>> {
        let is_negative = self.eat(b'-');
        let start = self.at;
        let whole = self.take_while(|byte| byte.is_ascii_digit());
        let is_well_formed = (whole == "0" || !whole.is_empty() && !whole.starts_with('0'))
            && !(self.eat(b'.') && self.take_while(|byte| byte.is_ascii_digit()).is_empty());
        let digits = &self.text[start..self.at];
        (is_well_formed && digits.len() <= MAX_NUMBER_LEN).then_some(Atom::Number {
            is_negative,
            digits,
        })
    }

    /// Passes over space and comments, and says whether a line ended.
    fn skip_blanks(&mut self) -> bool {
        let mut ends_line = false;
        loop {
            match self.text.as_bytes()[self.at..] {
                [b' ' | b'\t', ..] | [b'\r', b'\n', ..] => self.at += 1,
                [b'\n', ..] => (self.at, ends_line) = (self.at + 1, true),
                [b'/', b'/', ..] => _ = self.take_while(|byte| !matches!(byte, b'\n' | b'\r')),
                _ => return ends_line,
            }
        }
    }

    fn peek(&self) -> Option<u8> {
        self.text.as_bytes().get(self.at).copied()
    }

    fn eat(&mut self, wanted: u8) -> bool {
        let is_there = self.peek() == Some(wanted);
        self.at += usize::from(is_there);
        is_there
    }

    /// `wanted` must give the same answer for all non-ASCII bytes, so that no character is split.
    fn take_while(&mut self, wanted: impl Fn(u8) -> bool) -> &'a str {
        let rest = &self.text[self.at..];
        let length = rest.bytes().take_while(|&byte| wanted(byte)).count();
        self.at += length;
        &rest[..length]
    }

    fn since(&self, start: usize) -> Span {
        Span {
            start: start as u32,
            end: self.at as u32,
        }
    }
}
