//! Finds the literals of a file that could be secrets, so that its lines can be shown with them redacted.

use std::ops::Range;
use std::sync::Arc;

use super::literal::Quoting;
use super::scanner::Scanner;
use super::token::{Kind, Literal};
use crate::{Source, Span};

/// A shorter number is too easily guessed to be a secret.
const MIN_SECRET_DIGITS: usize = 4;

/// The ranges, up to the offset `until`, of the text in strings that are values and not labels, and
/// of long numbers other than the limits of bounds. Everything after a scanning error
/// may be in a string, and so counts as one.
pub fn possible_secrets(source: &Arc<Source>, until: usize) -> Vec<Range<usize>> {
    let text = source.text();
    let (start, end) = (0, text.len() as u32);
    let mut scanner = Scanner::new(source, Span { start, end }, &[]);
    let (mut contents, mut open) = (Vec::new(), Vec::new());
    let (mut last, mut scanned) = (Kind::StartOfFile, 0);
    while scanned <= until && last != Kind::End {
        let token = match scanner.token() {
            Ok(token) => token,
            Err(fault) => {
                // A single character at fault is punctuation, such as an extra bracket, so it is
                // not counted.
                let marked = fault.marks.first().map(|mark| mark.position.span.range());
                let single_char = marked.filter(|range| text[range.clone()].chars().count() <= 1);
                contents.push(single_char.map_or(scanned, |range| range.end)..text.len());
                break;
            }
        };
        let Range { start, end } = token.span.range();
        let (opens, closes) = match token.kind {
            Kind::String => (true, true),
            Kind::StringHead => (true, false),
            Kind::StringMiddle => (false, false),
            Kind::StringTail => (false, true),
            other => {
                let is_bound = matches!(last, Kind::UnaryOrBinary(_))
                    && text[..start].trim_end().ends_with(['<', '>', '=']);
                if other == Kind::Literal(Literal::Number)
                    && end - start >= MIN_SECRET_DIGITS
                    && !is_bound
                {
                    contents.push(start..end);
                }
                let ends_label = matches!(other, Kind::Colon | Kind::Question | Kind::Bang);
                contents.pop_if(|_| ends_label && last == Kind::String);
                (last, scanned) = (other, end);
                continue;
            }
        };
        open.extend(opens.then(|| Quoting::of(&text[start..])));
        if let Some(&quoting) = open.last() {
            let before = if opens { quoting.width() } else { ")".len() };
            let after = match closes {
                true => quoting.width(),
                false => r"\(".len() + quoting.hashes,
            };
            contents.push(start + before..end - after);
        }
        open.pop_if(|_| closes);
        (last, scanned) = (token.kind, end);
    }
    contents
}
