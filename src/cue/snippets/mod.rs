//! The source lines behind errors, without secrets, in the form that miette draws.
//!
//! miette gives a diagnostic one source, while a conflict may have its constraint in one file and
//! its value in another. So the marked lines of all files are concatenated into one text, and each
//! remembers its real file and line number.

mod excerpt;

use std::ops::Range;
use std::sync::Arc;

use miette::{LabeledSpan, MietteError, MietteSpanContents, SourceCode, SourceSpan, SpanContents};

use crate::eval::REDACTED;
use crate::{Diagnostic, Position, Source};
use excerpt::Excerpt;

/// What a caller decides about the lines that are shown.
#[derive(Clone, Copy, Debug)]
pub struct SnippetOptions {
    /// The parts of a file, up to an offset, that could be secrets. They must be in order.
    pub possible_secrets: fn(&Arc<Source>, usize) -> Vec<Range<usize>>,
    /// Makes text from a file safe to display.
    pub escape: fn(&str) -> String,
}

/// Marked lines of any number of files.
#[derive(Clone, Debug)]
pub struct Snippets {
    options: SnippetOptions,
    text: String,
    lines: Vec<SnippetLine>,
    labels: Vec<LabeledSpan>,
}

/// Where one line of the text really comes from.
#[derive(Clone, Debug)]
struct SnippetLine {
    file: String,
    number: usize,
    within_text: Range<usize>,
}

impl Snippets {
    pub fn new(options: SnippetOptions) -> Snippets {
        Snippets {
            options,
            text: String::new(),
            lines: Vec::new(),
            labels: Vec::new(),
        }
    }

    pub fn labels(&self) -> &[LabeledSpan] {
        &self.labels
    }

    /// Labels one position of an error. Nothing is added for an error about a sensitive value, or
    /// one whose message a host has redacted, since its lines may hold the secret in any form.
    pub fn add(&mut self, error: &Diagnostic, position: &Position, label: &str) {
        if error.is_sensitive || error.message.contains(REDACTED) {
            return;
        }
        let Some(Excerpt { text, marked }) = Excerpt::of(position, &error.message, self.options)
        else {
            return;
        };
        let escape = self.options.escape;
        let file = escape(position.source.name());
        let number = position.line_and_column().0 as usize;
        // The space gives an error at the end of a line something to point at.
        let line = text + " \n";
        let is_same = |last: &SnippetLine| {
            last.file == file
                && last.number == number
                && self.text[last.within_text.clone()] == line
        };
        if !self.lines.last().is_some_and(is_same) {
            let start = self.text.len();
            self.text += &line;
            self.lines.push(SnippetLine {
                file,
                number,
                within_text: start..self.text.len(),
            });
        }
        let start = self.text.len() - line.len() + marked.start;
        let label = (!label.is_empty()).then(|| escape(label));
        self.labels
            .push(LabeledSpan::new(label, start, marked.len()));
    }
}

impl SourceCode for Snippets {
    /// miette draws two labels in one frame if it can read a span that covers both, so this fails
    /// unless the lines are consecutive in one file.
    fn read_span<'a>(
        &'a self,
        span: &SourceSpan,
        _lines_before: usize,
        _lines_after: usize,
    ) -> Result<Box<dyn SpanContents<'a> + 'a>, MietteError> {
        let holding = |offset: usize| {
            let holds = |line: &SnippetLine| line.within_text.contains(&offset);
            self.lines.iter().position(holds)
        };
        let first = holding(span.offset()).ok_or(MietteError::OutOfBounds)?;
        let last = holding(span.offset() + span.len()).ok_or(MietteError::OutOfBounds)?;
        let (top, bottom) = (&self.lines[first], &self.lines[last]);
        let is_next = |pair: &[SnippetLine]| {
            pair[0].file == pair[1].file && pair[0].number + 1 == pair[1].number
        };
        if !self.lines[first..=last].windows(2).all(is_next) {
            return Err(MietteError::OutOfBounds);
        }
        let range = top.within_text.start..bottom.within_text.end;
        Ok(Box::new(MietteSpanContents::new_named(
            top.file.clone(),
            &self.text.as_bytes()[range.clone()],
            range.into(),
            top.number - 1,
            span.offset() - top.within_text.start,
            last - first + 1,
        )))
    }
}
