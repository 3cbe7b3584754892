//! Text to tokens, with the comments and line breaks before each.
//!
//! In `"a\(f(")"))b"` the first `)` is text, the second closes a call and the
//! third resumes the string. No regular expression can tell them apart, so the
//! scanner keeps a stack of what is open, and reads strings by hand.

use std::sync::Arc;

use logos::Logos;
use thin_vec::ThinVec;

use super::ast::{BinaryOp, Comment, Gap, Spacing};
use super::literal::Quoting;
use super::token::{Kind, Literal, Token};
use super::{
    MAX_NESTING, MAX_TOKENS, SyntaxError, error_at, experiments, hints, plain, too_deep, too_long,
};
use crate::{Position, Source, Span};

/// A bracket or an interpolation that is not yet closed.
struct OpenDelimiter {
    span: Span,
    closer: Kind,
    /// The string that resumes when this closes.
    string: Option<Quoting>,
}

pub struct Scanner<'s> {
    source: &'s Arc<Source>,
    /// The source's text, up to where scanning ends.
    text: &'s str,
    at: usize,
    open: Vec<OpenDelimiter>,
    /// The spans of expressions to skip, in reverse order.
    skipped: Vec<Span>,
    /// Whether it passes over plain data.
    skims: bool,
    previous: Kind,
    /// The tokens so far. A skipped member of plain data counts as two: a value and a comma.
    tokens: usize,
}

impl<'s> Scanner<'s> {
    /// `range` and `skipped` must lie on character boundaries of the source.
    pub fn new(source: &'s Arc<Source>, range: Span, skipped: &[Span]) -> Scanner<'s> {
        let text = &source.text()[..range.end as usize];
        let mut skipped = skipped.to_vec();
        skipped.sort_unstable_by(|a, b| b.cmp(a));
        let at = match range.start {
            0 => text.len() - text.strip_prefix('\u{feff}').unwrap_or(text).len(),
            start => start as usize,
        };
        Scanner {
            source,
            text,
            at,
            open: Vec::new(),
            skipped,
            skims: false,
            previous: Kind::StartOfFile,
            tokens: 0,
        }
    }

    pub fn skimming(self) -> Scanner<'s> {
        Scanner {
            skims: true,
            ..self
        }
    }

    pub fn token(&mut self) -> Result<Token, SyntaxError> {
        let gap = self.gap()?;
        let start = self.at;
        let kind = match self.end_of_skipped() {
            Some(end) => {
                self.at = end;
                Kind::Literal(Literal::Deferred)
            }
            None => self.kind()?,
        };
        self.previous = kind;
        let span = self.since(start);
        self.tokens += 1;
        if self.tokens > MAX_TOKENS {
            return Err(too_long(self.source, span));
        }
        Ok(Token { kind, span, gap })
    }

    fn end_of_skipped(&mut self) -> Option<usize> {
        if let Some(span) = self.skipped.pop_if(|span| span.start as usize == self.at) {
            return Some(span.end as usize);
        }
        let is_value = matches!(self.previous, Kind::Colon | Kind::Binary(BinaryOp::Unify));
        let opens = self.skims && is_value && self.text[self.at..].starts_with(['{', '[']);
        let mut members = plain::Count::default();
        let ((), end) = opens.then(|| plain::read(self.text, self.at, &mut members))??;
        self.tokens += 2 * members.0;
        Some(end)
    }

    fn gap(&mut self) -> Result<Gap, SyntaxError> {
        let mut comments = ThinVec::new();
        let mut spacing = Spacing::Adjacent;
        loop {
            match &self.text.as_bytes()[self.at..] {
                // A bare carriage return is an error. If it counted as a space, a comment could
                // hide text that an editor shows on the next line.
                [b'\r', next, ..] if !matches!(next, b'\n' | b'\r') => {
                    let message = "a line ends in a bare carriage return; save with LF or CRLF";
                    return Err(self.error_at(self.at, message));
                }
                [b' ' | b'\t' | b'\r', ..] => spacing = spacing.max(Spacing::Space),
                [b'\n', ..] if spacing >= Spacing::Line => spacing = Spacing::BlankLine,
                [b'\n', ..] => spacing = Spacing::Line,
                [b'/', b'/', ..] => {
                    let rest = &self.text[self.at..];
                    let line = &rest[..rest.find(['\n', '\r']).unwrap_or(rest.len())];
                    let text = line.into();
                    comments.push(Comment { spacing, text });
                    spacing = Spacing::Adjacent;
                    self.at += line.len();
                    continue;
                }
                _ => break,
            }
            self.at += 1;
        }
        Ok(Gap { comments, spacing })
    }

    fn kind(&mut self) -> Result<Kind, SyntaxError> {
        let start = self.at;
        let kind = self.lexeme()?;
        match kind {
            Kind::OpenParen => self.enter(start, Kind::CloseParen, None)?,
            Kind::OpenBracket => self.enter(start, Kind::CloseBracket, None)?,
            Kind::OpenBrace => self.enter(start, Kind::CloseBrace, None)?,
            Kind::CloseParen | Kind::CloseBracket | Kind::CloseBrace | Kind::End => {
                if let Some(quoting) = self.leave(start, kind)? {
                    return self.string(start, quoting, Kind::StringMiddle, Kind::StringTail);
                }
            }
            Kind::String => {
                let quoting = self.opening_quote(start)?;
                return self.string(start, quoting, Kind::StringHead, Kind::String);
            }
            Kind::Attribute => self.attribute(start)?,
            _ => {}
        }
        Ok(kind)
    }

    fn lexeme(&mut self) -> Result<Kind, SyntaxError> {
        let start = self.at;
        let mut lexer = Kind::lexer(&self.text[start..]);
        let Some(result) = lexer.next() else {
            return Ok(Kind::End);
        };
        let text = lexer.slice();
        self.at += text.len();
        match result {
            Ok(Kind::MalformedNumber) => {
                let error = self.error_at(start, format!("invalid number {text}"));
                Err(Box::new(error.with_hint(hints::for_number(text))))
            }
            Ok(Kind::Name) if !text.is_ascii() => {
                let foreign = |c: char| !c.is_ascii() && !c.is_alphanumeric();
                match text.find(foreign) {
                    Some(offset) => Err(self.illegal_character(start + offset)),
                    None => Ok(Kind::Name),
                }
            }
            Ok(kind) => Ok(kind),
            Err(()) if text == "~" && self.previous.ends_operand() => {
                let message = experiments::unsupported_feature("an alias after '~'", "aliasv2");
                Err(self.error_at(start, message))
            }
            Err(()) => Err(self.illegal_character(start)),
        }
    }

    fn enter(
        &mut self,
        start: usize,
        closer: Kind,
        string: Option<Quoting>,
    ) -> Result<(), SyntaxError> {
        let span = self.since(start);
        if self.open.len() >= MAX_NESTING as usize {
            return Err(too_deep(self.source, span));
        }
        self.open.push(OpenDelimiter {
            span,
            closer,
            string,
        });
        Ok(())
    }

    /// Closes the innermost bracket, and gives the string that it had interrupted.
    fn leave(&mut self, start: usize, closer: Kind) -> Result<Option<Quoting>, SyntaxError> {
        let found = || match closer {
            Kind::End => "end of file".to_owned(),
            _ => format!("'{}'", &self.text[start..self.at]),
        };
        match self.open.pop() {
            Some(open) if open.closer == closer => Ok(open.string),
            None if closer == Kind::End => Ok(None),
            None => Err(self.error_at(start, format!("unexpected {}: nothing is open", found()))),
            Some(open) => {
                let expected = match open.closer {
                    Kind::CloseBrace => '}',
                    Kind::CloseBracket => ']',
                    _ => ')',
                };
                let error =
                    self.error_at(start, format!("expected '{expected}', found {}", found()));
                let opener = Position {
                    source: self.source.clone(),
                    span: open.span,
                };
                Err(Box::new(error.at(opener, "opened here")))
            }
        }
    }

    fn opening_quote(&mut self, start: usize) -> Result<Quoting, SyntaxError> {
        let quoting = Quoting::of(&self.text[start..]);
        self.at = start + quoting.width();
        let rest = &self.text[self.at..];
        if quoting.multiline && !rest.starts_with('\n') && !rest.starts_with("\r\n") {
            return Err(self.error_at(start, "expected a newline after a multiline quote"));
        }
        Ok(quoting)
    }

    /// Reads a string up to its next interpolation or past its closing quote. It returns
    /// `interrupted` in the first case, and `finished` in the second.
    fn string(
        &mut self,
        start: usize,
        quoting: Quoting,
        interrupted: Kind,
        finished: Kind,
    ) -> Result<Kind, SyntaxError> {
        let mut within_line = false;
        loop {
            let rest = &self.text.as_bytes()[self.at..];
            match rest.first() {
                None => break,
                Some(b'\n') if !quoting.multiline => break,
                Some(b'\0') => return Err(self.illegal_character(self.at)),
                Some(b'\\') if quoting.escapes(rest) => {
                    self.at += 1 + quoting.hashes;
                    match self.text.as_bytes().get(self.at) {
                        Some(b'(') => {
                            self.at += 1;
                            self.enter(self.at - 1, Kind::CloseParen, Some(quoting))?;
                            return Ok(interrupted);
                        }
                        Some(b'\\' | b'"' | b'\'') => self.at += 1,
                        _ => {}
                    }
                }
                Some(b'"' | b'\'') if quoting.closes(rest) => {
                    let before = self.text[..self.at].trim_end_matches([' ', '\t']);
                    if !quoting.multiline || before.ends_with('\n') {
                        self.at += quoting.width();
                        return Ok(finished);
                    }
                    within_line = true;
                    self.at += 1;
                }
                Some(_) => self.at += 1,
            }
        }
        let message = match within_line {
            true => "string literal not terminated; a closing quote must be alone on its line",
            false => "string literal not terminated",
        };
        Err(self.error_at(start, message))
    }

    /// An attribute's body is any tokens whose brackets balance.
    fn attribute(&mut self, start: usize) -> Result<(), SyntaxError> {
        let mut kind = self.lexeme()?;
        if kind == Kind::Name {
            kind = self.lexeme()?;
        }
        if kind != Kind::OpenParen {
            return Err(self.error_at(start, "invalid attribute: expected '('"));
        }
        let outside = self.open.len();
        self.enter(self.at - 1, Kind::CloseParen, None)?;
        while self.open.len() > outside {
            self.gap()?;
            let inner = self.at;
            match self.text.as_bytes().get(inner) {
                // These mean nothing in an expression, but an attribute may hold them.
                Some(b'@' | b';' | b'~' | b'0'..=b'9') => self.at += 1,
                _ if self.kind()? == Kind::StringHead => {
                    return Err(self.error_at(inner, "interpolation not allowed in attribute"));
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn illegal_character(&mut self, at: usize) -> SyntaxError {
        let character = self.text[at..].chars().next().unwrap_or_default();
        self.at = at + character.len_utf8();
        let code = u32::from(character);
        self.error_at(at, format!("illegal character U+{code:04X} {character:?}"))
    }

    fn since(&self, start: usize) -> Span {
        Span {
            start: start as u32,
            end: self.at as u32,
        }
    }

    fn error_at(&self, start: usize, message: impl Into<String>) -> SyntaxError {
        error_at(self.source, self.since(start), message)
    }
}
