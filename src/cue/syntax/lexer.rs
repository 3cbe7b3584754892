//! Inserts commas and recognizes keywords, so that CUE's tokens fit an LALR(1) grammar.
//!
//! ```cue
//! if: 1
//! if!: 1
//! if !a {}
//! x: for + 1
//! ```
//!
//! Only the third line has a keyword, and each line ends in an implicit comma. The lexer decides
//! both from the previous token and up to two that follow.

use std::collections::VecDeque;
use std::sync::Arc;

use super::ast::{BinaryOp, Gap, Spacing};
use super::scanner::Scanner;
use super::token::{Kind, Token};
use super::{SyntaxError, error_at, experiments};
use crate::{Source, Span};

/// How far into a file its top-level declarations have come.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Section {
    Start,
    AfterPackage,
    Imports,
    Body,
}

pub struct Lexer<'s> {
    source: &'s Arc<Source>,
    scanner: Scanner<'s>,
    ahead: VecDeque<Token>,
    previous: Kind,
    previous_end: u32,
    /// For each open bracket, whether it holds declarations or elements.
    holds_members: Vec<bool>,
    section: Section,
}

impl<'s> Lexer<'s> {
    /// `start` tells the parser what to read, and is the first token.
    pub fn new(source: &'s Arc<Source>, scanner: Scanner<'s>, start: Kind) -> Lexer<'s> {
        let first = Token {
            kind: start,
            span: Span::default(),
            gap: Gap::default(),
        };
        Lexer {
            source,
            scanner,
            ahead: VecDeque::from([first]),
            previous: start,
            previous_end: 0,
            holds_members: match start {
                Kind::StartOfFile => Vec::new(),
                _ => vec![false],
            },
            section: Section::Start,
        }
    }

    fn token(&mut self) -> Result<Token, SyntaxError> {
        let mut token = match self.ahead.pop_front() {
            Some(token) => token,
            None => self.scanner.token()?,
        };
        if self.can_end_line() && implies_comma(&token) {
            self.ahead.push_front(token);
            let end = self.previous_end;
            return Ok(Token {
                kind: Kind::Newline,
                span: Span { start: end, end },
                gap: Gap::default(),
            });
        }
        if token.kind == Kind::Name {
            token.kind = self.classify(token.span)?;
        }
        if self.holds_members.is_empty() && self.at_member_start() {
            self.section = match token.kind {
                Kind::StartOfFile => Section::Start,
                Kind::Attribute if self.section < Section::Imports => self.section,
                Kind::Package => Section::AfterPackage,
                Kind::Import => Section::Imports,
                _ => Section::Body,
            };
        }
        match token.kind {
            // An experiment is rejected here, before any of its syntax can cause a less helpful
            // error.
            Kind::Attribute if self.section == Section::Start && self.holds_members.is_empty() => {
                if let Some(name) = experiments::asked_for(&self.source.text()[token.span.range()])
                {
                    return Err(error_at(
                        self.source,
                        token.span,
                        experiments::unsupported(name),
                    ));
                }
            }
            Kind::OpenBrace => self.holds_members.push(true),
            Kind::OpenBracket => self.holds_members.push(!self.previous.ends_operand()),
            Kind::OpenParen | Kind::StringHead => self.holds_members.push(false),
            Kind::CloseBrace | Kind::CloseBracket | Kind::CloseParen | Kind::StringTail => {
                self.holds_members.pop();
            }
            // The tree has no place before a colon, so its comments go after it.
            Kind::Colon if !token.gap.comments.is_empty() => {
                self.peek(0)?;
                self.ahead[0].gap.prepend(std::mem::take(&mut token.gap));
            }
            _ => {}
        }
        Ok(token)
    }

    fn can_end_line(&self) -> bool {
        self.previous.ends_operand()
            || matches!(
                self.previous,
                Kind::Question
                    | Kind::Ellipsis
                    | Kind::Attribute
                    | Kind::Package
                    | Kind::Import
                    | Kind::For
                    | Kind::In
                    | Kind::If
                    | Kind::Let
            )
    }

    fn at_member_start(&self) -> bool {
        self.holds_members.last() != Some(&false)
            && matches!(
                self.previous,
                Kind::StartOfFile
                    | Kind::Comma
                    | Kind::Newline
                    | Kind::OpenBrace
                    | Kind::OpenBracket
            )
    }

    /// Whether the word is a keyword, an operator or just a name where it stands.
    fn classify(&mut self, span: Span) -> Result<Kind, SyntaxError> {
        let word = &self.source.text()[span.range()];
        if self.previous.ends_operand() {
            return Ok(match word {
                "for" => Kind::For,
                "in" => Kind::In,
                "if" => Kind::If,
                "let" => Kind::Let,
                "div" => Kind::Binary(BinaryOp::IntDivide),
                "mod" => Kind::Binary(BinaryOp::Modulo),
                "quo" => Kind::Binary(BinaryOp::Quotient),
                "rem" => Kind::Binary(BinaryOp::Remainder),
                _ => Kind::Name,
            });
        }
        if !self.at_member_start() {
            return Ok(Kind::Name);
        }
        let top_level = self.holds_members.is_empty();
        Ok(match word {
            "package" if top_level && self.section == Section::Start => Kind::Package,
            "import" if top_level && self.section < Section::Body => Kind::Import,
            "package" | "import" if matches!(self.peek(0)?, Kind::Name | Kind::String) => {
                let message = format!("{word} must come at the top of the file, before any field");
                return Err(error_at(self.source, span, message));
            }
            "for" if !self.ends_as_name()? => Kind::For,
            "if" if !self.ends_as_name()? => Kind::If,
            "let" if self.peek(0)? == Kind::Name => Kind::Let,
            _ => Kind::Name,
        })
    }

    /// Whether the next tokens show that `for` or `if` is a plain name here.
    fn ends_as_name(&mut self) -> Result<bool, SyntaxError> {
        Ok(match self.peek(0)? {
            Kind::Colon | Kind::Bind | Kind::Question | Kind::Comma | Kind::Newline | Kind::End => {
                true
            }
            Kind::Bang => self.peek(1)? == Kind::Colon,
            _ => false,
        })
    }

    /// The kind of a coming token, or `Newline` if it is on a later line.
    fn peek(&mut self, distance: usize) -> Result<Kind, SyntaxError> {
        while self.ahead.len() <= distance {
            self.ahead.push_back(self.scanner.token()?);
        }
        let token = &self.ahead[distance];
        Ok(if implies_comma(token) {
            Kind::Newline
        } else {
            token.kind
        })
    }
}

/// Whether a comma goes before this token, given that the one before may end a line.
fn implies_comma(token: &Token) -> bool {
    !token.gap.comments.is_empty()
        || token.gap.spacing >= Spacing::Line && !matches!(token.kind, Kind::Comma | Kind::Colon)
}

impl Iterator for Lexer<'_> {
    type Item = Result<(u32, Token, u32), SyntaxError>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.previous == Kind::End {
            return None;
        }
        Some(self.token().map(|token| {
            let Span { start, end } = token.span;
            (self.previous, self.previous_end) = (token.kind, end);
            (start, token, end)
        }))
    }
}
