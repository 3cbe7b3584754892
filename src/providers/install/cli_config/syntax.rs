//! The syntax of OpenTofu's CLI configuration: the first version of HCL, or JSON.
//!
//! A parser of today's HCL will not do, because it refuses what these files usually hold:
//!
//! ```text
//! provider_installation { dev_overrides { "acme/cloud" = "/opt/build" } direct {} }
//! ```
//!
//! Both forms become one tree, in which `a "b" { .. }` is `a = { b = { .. } }`. Keys may repeat
//! and keep their order. The text holds tokens, so no error quotes it and nothing here is `Debug`.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use logos::{Lexer, Logos};

const MAX_DEPTH: usize = 32;

/// A file, and a line in it.
#[derive(Clone, Debug)]
pub struct FileLine {
    file: Arc<Path>,
    line: usize,
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum ConfigError {
    #[error("cannot read {}: {cause}", .path.display())]
    Unreadable { path: Arc<Path>, cause: String },
    #[error("{place}: expected {expected}")]
    Invalid { place: FileLine, expected: String },
}

impl FileLine {
    pub fn expected(&self, expected: impl ToString) -> ConfigError {
        ConfigError::Invalid {
            place: self.clone(),
            expected: expected.to_string(),
        }
    }
}

impl fmt::Display for FileLine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file.display(), self.line)
    }
}

pub struct ConfigNode {
    pub place: FileLine,
    value: Value,
}

enum Value {
    Text(String),
    /// A number or a bool, as it is written.
    Word(String),
    Null,
    List(Vec<ConfigNode>),
    Block(Vec<(String, ConfigNode)>),
}

impl ConfigNode {
    pub fn text(&self) -> Result<&str, ConfigError> {
        match &self.value {
            Value::Text(text) => Ok(text),
            _ => Err(self.place.expected("a string in double quotes")),
        }
    }

    pub fn count(&self) -> Result<u32, ConfigError> {
        let count = match &self.value {
            Value::Text(digits) | Value::Word(digits) => digits.parse().ok(),
            _ => None,
        };
        count.ok_or_else(|| self.place.expected("a whole number, 0 or more"))
    }

    pub fn is_block(&self) -> bool {
        matches!(self.value, Value::Block(_))
    }

    /// This node as a list of blocks. JSON writes several blocks of one type as a list.
    pub fn blocks(&self) -> &[ConfigNode] {
        match &self.value {
            Value::List(blocks) => blocks,
            _ => std::slice::from_ref(self),
        }
    }

    /// What is set in this block, or in this list of blocks.
    pub fn entries(&self) -> Result<Vec<(&str, &ConfigNode)>, ConfigError> {
        let mut all = Vec::new();
        for block in self.blocks() {
            let Value::Block(entries) = &block.value else {
                return Err(block.place.expected("a block in braces"));
            };
            all.extend(entries.iter().map(|(key, node)| (key.as_str(), node)));
        }
        all.retain(|(_, node)| !matches!(node.value, Value::Null));
        Ok(all)
    }

    /// Every value of the key `name`, which is matched case-insensitively.
    pub fn all(&self, name: &str) -> Result<Vec<&ConfigNode>, ConfigError> {
        let entries = self.entries()?.into_iter();
        let named = entries.filter(|(key, _)| key.eq_ignore_ascii_case(name));
        Ok(named.map(|(_, node)| node).collect())
    }

    /// The last value of a key.
    pub fn get(&self, name: &str) -> Result<Option<&ConfigNode>, ConfigError> {
        Ok(self.all(name)?.pop())
    }

    /// The elements of every list that a key is given.
    pub fn elements(&self, name: &str) -> Result<Vec<&ConfigNode>, ConfigError> {
        let mut all = Vec::new();
        for list in self.all(name)? {
            match &list.value {
                Value::List(elements) => all.extend(elements),
                _ => return Err(list.place.expected("a list in brackets")),
            }
        }
        Ok(all)
    }
}

/// The lexer's extra says whether the text is JSON.
#[derive(Logos, Clone, Copy, PartialEq)]
#[logos(extras = bool)]
#[logos(skip r"[ \t\r\n]+")]
enum Token {
    #[token("{")]
    OpenBrace,
    #[token("}")]
    CloseBrace,
    #[token("[")]
    OpenBracket,
    #[token("]")]
    CloseBracket,
    #[token(",")]
    Comma,
    #[token("=")]
    #[token(":")]
    Assign,
    #[token("\"", rest_of_string)]
    Quoted,
    #[regex(r"[A-Za-z0-9_.+-]+")]
    Word,
    /// Comments are tokens, because a logos skip pattern would use a stack frame for each of their
    /// characters.
    #[regex("#|//", rest_of_line)]
    #[token("/*", rest_of_comment)]
    Comment,
    End,
}

fn rest_of_line(lexer: &mut Lexer<'_, Token>) {
    let rest = lexer.remainder();
    lexer.bump(rest.find(['\r', '\n']).unwrap_or(rest.len()));
}

fn rest_of_comment(lexer: &mut Lexer<'_, Token>) -> bool {
    let length = lexer.remainder().find("*/");
    length.inspect(|length| lexer.bump(length + 2)).is_some()
}

/// In HCL, a quote between `${` and its `}` does not end the string.
fn rest_of_string(lexer: &mut Lexer<'_, Token>) -> bool {
    let mut bytes = lexer.remainder().bytes().enumerate();
    let (mut braces, mut previous) = (0usize, b'"');
    while let Some((index, byte)) = bytes.next() {
        match byte {
            b'"' if braces == 0 => {
                lexer.bump(index + 1);
                return true;
            }
            b'\n' if braces == 0 => break,
            b'\\' => drop(bytes.next()),
            b'{' if braces > 0 || (previous == b'$' && !lexer.extras) => braces += 1,
            b'}' => braces = braces.saturating_sub(1),
            _ => {}
        }
        previous = byte;
    }
    false
}

/// The file as one block.
pub fn parse(file: Arc<Path>, text: &str) -> Result<ConfigNode, ConfigError> {
    let mut parser = Parser {
        lexer: Token::lexer(text),
        token: Token::End,
        place: FileLine { file, line: 1 },
    };
    parser.advance()?;
    parser.lexer.extras = parser.token == Token::OpenBrace;
    let root = match parser.lexer.extras {
        true => parser.value(0)?,
        false => ConfigNode {
            place: parser.place.clone(),
            value: parser.entries(Token::End, 0)?,
        },
    };
    match parser.token {
        Token::End => Ok(root),
        _ => Err(parser.place.expected("the end of the file")),
    }
}

struct Parser<'a> {
    lexer: Lexer<'a, Token>,
    token: Token,
    /// Where `token` starts.
    place: FileLine,
}

impl Parser<'_> {
    fn advance(&mut self) -> Result<(), ConfigError> {
        let from = self.lexer.span().start;
        let next = self.lexer.find(|token| *token != Ok(Token::Comment));
        let passed = self.lexer.source().get(from..self.lexer.span().start);
        self.place.line += passed.unwrap_or_default().matches('\n').count();
        self.token = next.unwrap_or(Ok(Token::End)).map_err(|()| {
            self.place.expected(match self.lexer.slice() {
                "\"" => "the quote that closes this string",
                "/*" => "the */ that closes this comment",
                _ => "a name, a bracket, or a string in straight double quotes",
            })
        })?;
        Ok(())
    }

    fn accept(&mut self, token: Token) -> Result<bool, ConfigError> {
        let is_next = self.token == token;
        if is_next {
            self.advance()?;
        }
        Ok(is_next)
    }

    fn entries(&mut self, end: Token, depth: usize) -> Result<Value, ConfigError> {
        let mut entries = Vec::new();
        while !self.accept(end)? {
            entries.push(self.entry(depth)?);
            self.accept(Token::Comma)?;
        }
        Ok(Value::Block(entries))
    }

    fn entry(&mut self, depth: usize) -> Result<(String, ConfigNode), ConfigError> {
        let place = self.place.clone();
        self.check_depth(depth)?;
        let key = match self.token {
            Token::Word => self.lexer.slice().to_owned(),
            Token::Quoted => self.unquoted()?,
            Token::End => return Err(place.expected("a } before the end of the file")),
            _ => return Err(place.expected("the name of a setting or a block")),
        };
        self.advance()?;
        let value = match self.token {
            Token::Word | Token::Quoted => Value::Block(vec![self.entry(depth + 1)?]),
            Token::OpenBrace => self.value(depth + 1)?.value,
            Token::Assign => {
                self.advance()?;
                self.value(depth + 1)?.value
            }
            _ => return Err(place.expected("a value or a block after this name")),
        };
        Ok((key, ConfigNode { place, value }))
    }

    fn value(&mut self, depth: usize) -> Result<ConfigNode, ConfigError> {
        let place = self.place.clone();
        self.check_depth(depth)?;
        let value = if self.accept(Token::OpenBrace)? {
            self.entries(Token::CloseBrace, depth)?
        } else if self.accept(Token::OpenBracket)? {
            self.elements(depth)?
        } else {
            let scalar = match (self.token, self.lexer.slice()) {
                (Token::Quoted, _) => Value::Text(self.unquoted()?),
                (Token::Word, "null") => Value::Null,
                (Token::Word, word) => Value::Word(word.to_owned()),
                _ => return Err(place.expected("a value")),
            };
            self.advance()?;
            scalar
        };
        Ok(ConfigNode { place, value })
    }

    fn elements(&mut self, depth: usize) -> Result<Value, ConfigError> {
        let mut elements = Vec::new();
        while !self.accept(Token::CloseBracket)? {
            elements.push(self.value(depth + 1)?);
            if !self.accept(Token::Comma)? && self.token != Token::CloseBracket {
                return Err(self.place.expected("a comma or a ]"));
            }
        }
        Ok(Value::List(elements))
    }

    /// Both forms take JSON's escapes. A template is never evaluated, so it stays as written.
    fn unquoted(&self) -> Result<String, ConfigError> {
        let quoted = self.lexer.slice();
        let inner = &quoted[1..quoted.len() - 1];
        match serde_json::from_str(quoted) {
            Ok(text) => Ok(text),
            Err(_) if !inner.contains('\\') || inner.contains("${") => Ok(inner.to_owned()),
            Err(_) => Err((self.place).expected(r#"an escape such as \\, \" or \u00e9"#)),
        }
    }

    fn check_depth(&self, depth: usize) -> Result<(), ConfigError> {
        match depth {
            ..=MAX_DEPTH => Ok(()),
            _ => Err((self.place).expected(format!("at most {MAX_DEPTH} levels of nesting"))),
        }
    }
}
