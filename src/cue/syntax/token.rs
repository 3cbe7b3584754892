//! The tokens, and the part of reading them that needs no context.

use logos::Logos;

use super::ast::{BinaryOp, Gap, UnaryOp};
use crate::Span;

#[derive(Clone, Debug)]
pub struct Token {
    pub kind: Kind,
    pub span: Span,
    pub gap: Gap,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Literal {
    Number,
    Bottom,
    Deferred,
}

/// A symbol such as `-`, with its meanings as a unary and as a binary operator.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Operator(pub UnaryOp, pub BinaryOp);

#[derive(Logos, Clone, Copy, Debug, PartialEq, Eq)]
#[logos(subpattern letter = r"[A-Za-z_$\u{80}-\u{10FFFF}]")]
#[logos(subpattern digits = r"[0-9](_?[0-9])*")]
#[logos(subpattern scale = r"[KMGTP]i?|[eE][+-]?[0-9](_?[0-9])*")]
pub enum Kind {
    /// Takes any character past ASCII; the scanner refuses those that are not letters.
    #[regex(r"(_?#)?(?&letter)((?&letter)|[0-9])*|_?#")]
    Name,
    #[regex(r"0|[1-9](_?[0-9])*|(?&digits)(?&scale)", |_| Literal::Number, priority = 9)]
    #[regex(r"((?&digits)\.(?&digits)?|\.(?&digits))(?&scale)?", |_| Literal::Number)]
    #[regex(r"0[xX](_?[0-9a-fA-F])+|0o(_?[0-7])+|0b(_?[01])+", |_| Literal::Number, priority = 9)]
    #[token("_|_", |_| Literal::Bottom)]
    Literal(Literal),
    #[regex(r"[0-9][0-9A-Za-z_]*", priority = 1)]
    MalformedNumber,
    /// Only the opening is matched here, for strings and for attributes.
    #[regex(r##"#*["']"##)]
    String,
    #[token("@")]
    Attribute,

    #[token("|", |_| BinaryOp::Disjoin)]
    #[token("&", |_| BinaryOp::Unify)]
    #[token("||", |_| BinaryOp::Or)]
    #[token("&&", |_| BinaryOp::And)]
    #[token("/", |_| BinaryOp::Divide)]
    Binary(BinaryOp),
    #[token("+", |_| Operator(UnaryOp::Plus, BinaryOp::Add))]
    #[token("-", |_| Operator(UnaryOp::Minus, BinaryOp::Subtract))]
    #[token("*", |_| Operator(UnaryOp::Default, BinaryOp::Multiply))]
    #[token("==", |_| Operator(UnaryOp::Equal, BinaryOp::Equal))]
    #[token("!=", |_| Operator(UnaryOp::NotEqual, BinaryOp::NotEqual))]
    #[token("<", |_| Operator(UnaryOp::Less, BinaryOp::Less))]
    #[token("<=", |_| Operator(UnaryOp::LessEqual, BinaryOp::LessEqual))]
    #[token(">", |_| Operator(UnaryOp::Greater, BinaryOp::Greater))]
    #[token(">=", |_| Operator(UnaryOp::GreaterEqual, BinaryOp::GreaterEqual))]
    #[token("=~", |_| Operator(UnaryOp::Match, BinaryOp::Match))]
    #[token("!~", |_| Operator(UnaryOp::NotMatch, BinaryOp::NotMatch))]
    UnaryOrBinary(Operator),

    #[token("(")]
    OpenParen,
    #[token(")")]
    CloseParen,
    #[token("[")]
    OpenBracket,
    #[token("]")]
    CloseBracket,
    #[token("{")]
    OpenBrace,
    #[token("}")]
    CloseBrace,
    #[token(",")]
    Comma,
    #[token(":")]
    Colon,
    #[token(".")]
    Dot,
    #[token("...")]
    Ellipsis,
    #[token("=")]
    Bind,
    #[token("?")]
    Question,
    #[token("!")]
    Bang,

    // The rest depend on context.
    /// `"a\(`
    StringHead,
    /// `)b\(`
    StringMiddle,
    /// `)c"`
    StringTail,
    Package,
    Import,
    For,
    In,
    If,
    Let,
    /// A comma that a line break stands for.
    Newline,
    StartOfFile,
    StartOfExpression,
    End,
}

impl Kind {
    pub fn ends_operand(self) -> bool {
        matches!(
            self,
            Kind::Name
                | Kind::Literal(_)
                | Kind::String
                | Kind::StringTail
                | Kind::CloseParen
                | Kind::CloseBracket
                | Kind::CloseBrace
        )
    }
}
