//! The arguments of an attribute, as in `@embed(file="a,b.json", allowEmptyGlob)`.

use crate::syntax::ast::{Attribute, ExprKind};
use crate::{Source, syntax};

pub struct Arguments<'a> {
    /// Never empty. The key of an argument without `=` is empty.
    pairs: Vec<(&'a str, String)>,
}

impl<'a> Arguments<'a> {
    pub fn of(attribute: &'a Attribute) -> Arguments<'a> {
        let (mut pairs, mut rest) = (Vec::new(), Some(&*attribute.body));
        while let Some(text) = rest {
            let (argument, more) = split_at(text, ',');
            pairs.push(match split_at(argument, '=') {
                (key, Some(value)) => (key.trim(), unquoted(value)),
                (value, None) => ("", unquoted(value)),
            });
            rest = more;
        }
        Arguments { pairs }
    }

    /// The first argument, or an empty string if that has a key.
    pub fn first(&self) -> &str {
        match &self.pairs[0] {
            ("", value) => value,
            _ => "",
        }
    }

    /// Of two values for one key, the first counts.
    pub fn get(&self, key: &str) -> Option<&str> {
        let pair = self.pairs.iter().find(|pair| pair.0 == key)?;
        Some(&pair.1)
    }

    pub fn has_flag(&self, flag: &str) -> bool {
        (self.pairs.iter()).any(|(key, value)| key.is_empty() && value == flag)
    }
}

/// Splits at the first separator that is outside quotes and brackets.
fn split_at(text: &str, separator: char) -> (&str, Option<&str>) {
    let (mut depth, mut quote) = (0_usize, None);
    let mut characters = text.char_indices();
    while let Some((at, character)) = characters.next() {
        match (quote, character) {
            (Some((_, false)), '\\') => drop(characters.next()),
            (Some((opening, _)), _) if opening == character => quote = None,
            (Some(_), _) => {}
            (None, '"' | '\'') => quote = Some((character, text[..at].ends_with('#'))),
            (None, '(' | '[' | '{') => depth += 1,
            (None, ')' | ']' | '}') => depth = depth.saturating_sub(1),
            (None, _) if character == separator && depth == 0 => {
                return (&text[..at], Some(&text[at + 1..]));
            }
            (None, _) => {}
        }
    }
    (text, None)
}

fn unquoted(text: &str) -> String {
    let text = text.trim();
    let parse = || syntax::parse_expression(&Source::new("attribute", text)).ok();
    let literal = text.starts_with(['"', '\'', '#']).then(parse).flatten();
    match literal.map(|literal| literal.kind) {
        Some(ExprKind::String(string)) => string.value.to_string(),
        Some(ExprKind::Bytes(bytes)) => String::from_utf8_lossy(&bytes.value).into_owned(),
        _ => text.to_owned(),
    }
}
