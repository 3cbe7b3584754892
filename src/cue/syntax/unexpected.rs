//! The message for a token that the grammar cannot take.

use std::sync::Arc;

use super::token::{Kind, Token};
use super::{SyntaxError, error_at, experiments, hints};
use crate::Source;

/// `expected` holds the grammar's names for the tokens that could have come, in quotes.
pub fn explain(
    source: &Arc<Source>,
    start: Kind,
    token: &Token,
    expected: &[String],
) -> SyntaxError {
    let allows = |name| expected.iter().any(|each| each.trim_matches('"') == name);
    let text = &source.text()[token.span.range()];
    let before = source.text()[..token.span.start as usize].trim_end_matches([' ', '\t']);
    let experiment =
        experiments::message_for_token(before, token.kind, text).filter(|_| !allows("literal"));
    // A literal is described, not quoted: it may be a secret.
    let found = match token.kind {
        Kind::End => "end of file".to_owned(),
        Kind::Newline => "newline".to_owned(),
        Kind::String | Kind::StringHead => "a string".to_owned(),
        Kind::StringMiddle | Kind::StringTail => "')'".to_owned(),
        Kind::Attribute => "an attribute".to_owned(),
        _ => format!("'{text}'"),
    };
    let starts_member = token.kind.ends_operand() && !matches!(text, ")" | "]" | "}")
        || matches!(
            token.kind,
            Kind::OpenBrace | Kind::StringHead | Kind::For | Kind::If | Kind::Let
        );

    let message = if let Some(error) = experiment {
        error
    } else if allows("literal") {
        format!("expected a value, found {found}")
    } else if allows("]") && expected.len() == 1 {
        format!("missing ',' or ']' in a list, before {found}")
    } else if allows("{") {
        format!("expected '{{' to open the comprehension's body, found {found}")
    } else if allows(",") && !allows("in") && starts_member {
        format!("missing ',' before {found}")
    } else if expected.len() <= 3 && !allows("binary operator") {
        let names: Vec<String> = expected.iter().map(|name| describe(name)).collect();
        format!("expected {}, found {found}", names.join(" or "))
    } else {
        format!("unexpected {found}")
    };

    if let Some(hint) = hints::for_token(source, start, token) {
        return Box::new(error_at(source, token.span, message).with_hint(hint));
    }
    let hint = match token.kind {
        _ if source.text()[token.span.start as usize..].starts_with("/*") => {
            "a comment starts with // and runs to the end of the line"
        }
        Kind::Binary(_) if before.ends_with('\n') => {
            "put the operator at the end of the line before"
        }
        Kind::Question => "in place of `a ? b : c`, write `[if a {b}, c][0]`",
        Kind::Name if text == "else" => "write a second `if` with the opposite condition",
        Kind::If | Kind::For if allows("binary operator") => {
            "a comprehension goes inside { } or [ ]"
        }
        Kind::Bind => "a field is written `name: value`, and a comparison `a == b`",
        _ => return error_at(source, token.span, message),
    };
    Box::new(error_at(source, token.span, message).with_hint(hint))
}

fn describe(name: &str) -> String {
    match name.trim_matches('"') {
        "end" => "end of file".to_owned(),
        word @ ("name" | "string" | "newline") => format!("a {word}"),
        symbol => format!("'{symbol}'"),
    }
}
