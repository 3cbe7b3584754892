//! The error type of the public API.

use std::fmt;
use std::sync::OnceLock;

use miette::{LabeledSpan, SourceCode};

use crate::load::has_extension;
use crate::{Class, Diagnostic, Diagnostics, Path, Selector, SnippetOptions, Snippets, syntax};

const MAX_LABELS: usize = 24;

/// A result whose error is this crate's.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// One or more independent [`Diagnostic`]s.
///
/// It displays as `PATH: MESSAGE` and the positions involved. As a [`miette::Diagnostic`] it also
/// has the source lines from every file involved. A string in CUE or JSON could be a secret, so it
/// appears as `"…"` unless the message quotes it.
#[derive(Clone)]
pub struct Error {
    diagnostics: Diagnostics,
    /// Made only if the error is drawn, since that scans its files.
    snippets: OnceLock<Box<Snippets>>,
}

impl Error {
    /// Each has a class, a path, a message and positions. There is at least one.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.diagnostics.0
    }

    fn snippets(&self) -> &Snippets {
        (self.snippets).get_or_init(|| snippets_of(self.diagnostics()).into())
    }
}

fn snippets_of(errors: &[Diagnostic]) -> Snippets {
    let mut snippets = Snippets::new(SnippetOptions {
        // CUE's scanner finds the strings of JSON too. YAML and TOML are not masked, since a value
        // there usually has a line to itself, so a snippet seldom shows any other value.
        possible_secrets: |source, until| match ["yaml", "yml", "toml"]
            .iter()
            .any(|it| has_extension(source.name(), it))
        {
            true => Vec::new(),
            false => syntax::possible_secrets(source, until),
        },
        escape: str::to_owned,
    });
    // Of a failed disjunction, the first alternative is the one most likely meant.
    let chain = |error| std::iter::successors(Some(error), |e: &&Diagnostic| e.causes.first());
    let shown = errors.iter().flat_map(chain);
    let marks = shown.flat_map(|error| error.marks.iter().map(move |mark| (error, mark)));
    for (error, mark) in marks.take(MAX_LABELS) {
        let label = match errors.len() > 1 && !error.path.0.is_empty() {
            true => format!("{}: {}", error.path, mark.role),
            false => mark.role.clone(),
        };
        snippets.add(error, &mark.position, &label);
    }
    snippets
}

impl From<Diagnostics> for Error {
    fn from(diagnostics: Diagnostics) -> Error {
        Error {
            diagnostics,
            snippets: OnceLock::new(),
        }
    }
}

impl From<Diagnostic> for Error {
    fn from(diagnostic: Diagnostic) -> Error {
        Diagnostics::from(diagnostic).into()
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.diagnostics.fmt(f)
    }
}

/// The same as `Display`, since `unwrap` and `main` show this form to people.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {}

impl miette::Diagnostic for Error {
    fn help(&self) -> Option<Box<dyn fmt::Display + '_>> {
        let hints = Vec::from_iter(
            self.diagnostics()
                .iter()
                .filter_map(|each| each.hint.as_deref()),
        );
        (!hints.is_empty()).then(|| Box::new(hints.join("\n")) as _)
    }

    fn source_code(&self) -> Option<&dyn SourceCode> {
        Some(self.snippets())
    }

    fn labels(&self) -> Option<Box<dyn Iterator<Item = LabeledSpan> + '_>> {
        Some(Box::new(self.snippets().labels().iter().cloned()))
    }
}

/// A serde error, from encoding or decoding. Its path is built up as it propagates outwards.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct SerdeError {
    pub message: String,
    /// Whether the message may quote the value, and so must be withheld if that is sensitive.
    pub may_quote: bool,
    innermost_first: Vec<Selector>,
}

impl SerdeError {
    pub fn new(message: impl fmt::Display) -> SerdeError {
        SerdeError {
            message: message.to_string(),
            may_quote: true,
            innermost_first: Vec::new(),
        }
    }

    pub fn within(mut self, selector: Selector) -> SerdeError {
        self.innermost_first.push(selector);
        self
    }

    pub fn path(&self) -> Path {
        Path(self.innermost_first.iter().rev().cloned().collect())
    }
}

impl From<SerdeError> for Diagnostic {
    fn from(mismatch: SerdeError) -> Diagnostic {
        let path = mismatch.path();
        Diagnostic {
            path,
            ..Diagnostic::new(Class::Conflict, mismatch.message)
        }
    }
}

impl serde::ser::Error for SerdeError {
    fn custom<T: fmt::Display>(message: T) -> SerdeError {
        SerdeError::new(message)
    }
}

impl serde::de::Error for SerdeError {
    fn custom<T: fmt::Display>(message: T) -> SerdeError {
        SerdeError::new(message)
    }

    fn missing_field(name: &'static str) -> SerdeError {
        SerdeError {
            may_quote: false,
            ..SerdeError::new(format_args!("missing field `{name}`"))
        }
    }
}
