//! The source lines behind CUE errors, drawn by miette.
//!
//! miette gives a diagnostic one source, while a conflict may have its constraint in one file and
//! its value in another. So the marked lines of all files are concatenated into one text, and each
//! remembers its real file and line number.

mod excerpt;

use std::fmt;
use std::ops::Range;

use miette::{
    GraphicalReportHandler, GraphicalTheme, LabeledSpan, MietteError, MietteSpanContents,
    SourceCode, SourceSpan, SpanContents,
};
use pravo_cue::{Diagnostic, Diagnostics, Mark};

use super::escape_controls;
use crate::model::SENSITIVE;
use excerpt::Excerpt;

const MAX_CAUSES: usize = 3;
const MAX_DRAWN: usize = 12;
const MAX_MARKS: usize = 6;

/// Keeps the first few alternatives of each failed disjunction.
pub fn abridge(errors: &Diagnostics) -> Diagnostics {
    Diagnostics(errors.0.iter().map(abridge_causes).collect())
}

fn abridge_causes(error: &Diagnostic) -> Diagnostic {
    let kept = error.causes.iter().take(MAX_CAUSES);
    let mut causes: Vec<_> = kept.map(abridge_causes).collect();
    if error.causes.len() > MAX_CAUSES {
        let left_out = error.causes.len() - MAX_CAUSES;
        let message = format!("... and {left_out} more");
        causes.push(Diagnostic::new(error.class, message));
    }
    Diagnostic {
        causes,
        ..error.clone()
    }
}

pub fn render(errors: &Diagnostics, colour: bool) -> String {
    let theme = if colour {
        GraphicalTheme::unicode()
    } else {
        GraphicalTheme::unicode_nocolor()
    };
    let handler = GraphicalReportHandler::new_themed(theme)
        .with_width(100)
        .with_break_words(false);
    let mut rendered = String::new();
    for snippet in errors.0.iter().filter_map(Snippet::of).take(MAX_DRAWN) {
        rendered.push('\n');
        // The plain message was printed in full, so a snippet that cannot be drawn is no loss.
        let _ = handler.render_report(&mut rendered, &snippet);
    }
    rendered
}

/// Renders the hints alone, for output without source lines. If there are several errors, each hint
/// names its position.
pub fn hints(errors: &Diagnostics) -> String {
    let lines = errors.0.iter().filter_map(|error| {
        let hint = hint_of(error)?;
        Some(match error.marks.first().filter(|_| errors.0.len() > 1) {
            Some(mark) => format!("  help for {}: {hint}", mark.position),
            None => format!("  help: {hint}"),
        })
    });
    let lines = lines.take(MAX_DRAWN);
    lines.map(|line| escape_controls(&line) + "\n").collect()
}

fn hint_of(error: &Diagnostic) -> Option<&str> {
    std::iter::successors(Some(error), |e| e.causes.first()).find_map(|e| e.hint.as_deref())
}

/// One error as miette draws it. `text` is its marked lines, concatenated.
#[derive(Debug, Default)]
struct Snippet {
    message: String,
    hint: Option<String>,
    text: String,
    lines: Vec<SnippetLine>,
    labels: Vec<LabeledSpan>,
}

/// Where one line of a snippet's text really comes from.
#[derive(Debug)]
struct SnippetLine {
    file: String,
    number: usize,
    within_text: Range<usize>,
}

impl Snippet {
    /// For a failed disjunction the first alternative is drawn, as the one most likely meant.
    /// `None` if there is neither a line nor a hint to show.
    fn of(error: &Diagnostic) -> Option<Snippet> {
        let chain: Vec<_> = std::iter::successors(Some(error), |e| e.causes.first()).collect();
        let meant = chain
            .iter()
            .rfind(|e| !e.marks.is_empty())
            .unwrap_or(&error);
        let mut snippet = Snippet {
            message: escape_controls(&if meant.path.0.is_empty() {
                meant.message.clone()
            } else {
                format!("{}: {}", meant.path, meant.message)
            }),
            hint: hint_of(error).map(escape_controls),
            ..Snippet::default()
        };
        // The lines behind a redacted message may spell the secret out.
        if !meant.message.contains(SENSITIVE) {
            let mut marks: Vec<_> = meant.marks.iter().take(MAX_MARKS).collect();
            // The user's own files come before schemas and libraries.
            marks.sort_by_key(|mark| {
                let file = mark.position.source.name();
                (file.contains("cue.mod/"), file, mark.position.span)
            });
            marks.into_iter().for_each(|mark| snippet.add(mark));
        }
        (!snippet.labels.is_empty() || snippet.hint.is_some()).then_some(snippet)
    }

    fn add(&mut self, mark: &Mark) {
        let Some(Excerpt { text, marked }) = Excerpt::of(&mark.position, &self.message) else {
            return;
        };
        let file = escape_controls(mark.position.source.name());
        let number = mark.position.line_and_column().0 as usize;
        let is_new = |last: &SnippetLine| last.file != file || last.number != number;
        if self.lines.last().is_none_or(is_new) {
            let start = self.text.len();
            // The space gives an error at the end of a line something to point at.
            self.text.extend([&text, " \n"]);
            let within_text = start..self.text.len();
            self.lines.push(SnippetLine {
                file,
                number,
                within_text,
            });
        }
        let line_start = self.text.len() - text.len() - " \n".len();
        let role = (!mark.role.is_empty()).then(|| escape_controls(&mark.role));
        let label = LabeledSpan::new(role, line_start + marked.start, marked.len());
        self.labels.push(label);
    }
}

impl SourceCode for Snippet {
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
        if top.file != bottom.file || bottom.number - top.number != last - first {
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

impl fmt::Display for Snippet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Snippet {}

impl miette::Diagnostic for Snippet {
    fn help(&self) -> Option<Box<dyn fmt::Display + '_>> {
        Some(Box::new(self.hint.as_ref()?))
    }

    fn source_code(&self) -> Option<&dyn SourceCode> {
        Some(self)
    }

    fn labels(&self) -> Option<Box<dyn Iterator<Item = LabeledSpan> + '_>> {
        Some(Box::new(self.labels.iter().cloned()))
    }
}
