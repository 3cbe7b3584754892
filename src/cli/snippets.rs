//! Draws CUE errors with their source lines and hints.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use miette::{GraphicalReportHandler, GraphicalTheme, LabeledSpan, SourceCode};
use pravo_cue::load::has_extension;
use pravo_cue::{Diagnostic, Diagnostics, SnippetOptions, Snippets, Source, syntax};

use super::escape_controls;
use crate::hcl;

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

/// Only a root's files hold its secrets. A stored rule is public.
fn possible_secrets(source: &Arc<Source>, until: usize) -> Vec<Range<usize>> {
    match has_extension(source.name(), "cue") {
        true => syntax::possible_secrets(source, until),
        false if source.is_foreign() => hcl::scan(&source.text()[..until]).strings,
        false => Vec::new(),
    }
}

/// One error as miette draws it.
#[derive(Debug)]
struct Snippet {
    message: String,
    hint: Option<String>,
    lines: Snippets,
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
            lines: Snippets::new(SnippetOptions {
                possible_secrets,
                escape: escape_controls,
            }),
        };
        let mut marks: Vec<_> = meant.marks.iter().take(MAX_MARKS).collect();
        // The user's own files come before schemas and libraries.
        marks.sort_by_key(|mark| {
            let file = mark.position.source.name();
            (file.contains("cue.mod/"), file, mark.position.span)
        });
        for mark in marks {
            snippet.lines.add(meant, &mark.position, &mark.role);
        }
        (!snippet.lines.labels().is_empty() || snippet.hint.is_some()).then_some(snippet)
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
        Some(&self.lines)
    }

    fn labels(&self) -> Option<Box<dyn Iterator<Item = LabeledSpan> + '_>> {
        Some(Box::new(self.lines.labels().iter().cloned()))
    }
}
