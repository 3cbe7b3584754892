//! Prepares a line of source for an error snippet, with whatever could be a secret hidden.
//!
//! In `{password: "hunter2", port: "x"}` the error is in the port, and nothing says that its
//! neighbour is a secret: a file that does not parse has no values yet. An error message never
//! holds a secret, though. So a string or a long number is shown only if the message quotes it.

use std::ops::Range;

use super::SnippetOptions;
use crate::Position;

/// Minified JSON is one line, and drawing it would bury the error.
const MAX_LINE_BYTES: usize = 300;

pub struct Excerpt {
    pub text: String,
    /// Where the position lies in `text`.
    pub marked: Range<usize>,
}

impl Excerpt {
    /// The line on which `position` starts. `None` if it is too long to show.
    pub fn of(position: &Position, message: &str, options: SnippetOptions) -> Option<Excerpt> {
        let (source, span) = (&position.source, position.span.range());
        let text = source.text();
        let start = span.start + 1 - position.line_and_column().1 as usize;
        let end = start + text.get(start..)?.lines().next().map_or(0, str::len);
        if end - start > MAX_LINE_BYTES {
            return None;
        }
        let strings = (options.possible_secrets)(source, end);
        let on_line = (strings.into_iter()).map(|it| it.start.max(start)..it.end.min(end));
        let is_unquoted = |part: &Range<usize>| !message.contains(text[part.clone()].trim());
        let hidden = Vec::from_iter(on_line.filter(|part| !part.is_empty() && is_unquoted(part)));

        let shown_until = |offset: usize| {
            let offset = text.floor_char_boundary(offset.min(end));
            let (mut shown, mut at) = (String::new(), start);
            for part in hidden.iter().take_while(|part| part.start < offset) {
                shown.extend([&text[at..part.start], "…"]);
                at = part.end.min(offset);
            }
            (options.escape)(&(shown + &text[at..offset]))
        };
        Some(Excerpt {
            text: shown_until(end),
            marked: shown_until(span.start).len()..shown_until(span.end).len(),
        })
    }
}
