//! Source files and places in them.

use std::fmt;
use std::sync::{Arc, OnceLock};

/// The text of one file, under the name that messages use for it.
pub struct Source {
    name: String,
    text: String,
    line_starts: OnceLock<Vec<u32>>,
    /// For a translation: spans of its text, each with the position that it was translated from.
    originals: Vec<(Span, Position)>,
    is_foreign: bool,
}

/// A range of bytes in one [`Source`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Span {
    pub start: u32,
    pub end: u32,
}

/// A span together with its file.
#[derive(Clone, Debug)]
pub struct Position {
    pub source: Arc<Source>,
    pub span: Span,
}

impl Source {
    pub fn new(name: impl Into<String>, text: impl Into<String>) -> Arc<Source> {
        Source::translated(name, text, Vec::new())
    }

    /// A text that a tool made from other files. Messages point at the places in those.
    pub fn translated(
        name: impl Into<String>,
        text: impl Into<String>,
        originals: Vec<(Span, Position)>,
    ) -> Arc<Source> {
        Arc::new(Source {
            name: name.into(),
            text: text.into(),
            originals,
            is_foreign: false,
            line_starts: OnceLock::new(),
        })
    }

    /// A copy under `name`, marked as program source in a language other than CUE.
    pub fn as_foreign(&self, name: &str) -> Arc<Source> {
        Arc::new(Source {
            name: name.to_owned(),
            text: self.text.clone(),
            line_starts: OnceLock::new(),
            originals: Vec::new(),
            is_foreign: true,
        })
    }

    pub fn is_foreign(&self) -> bool {
        self.is_foreign
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// Both count from 1, and the column counts bytes, as cue's does.
    pub fn line_and_column(&self, offset: u32) -> (u32, u32) {
        let starts = self.line_starts.get_or_init(|| {
            let breaks = self.text.match_indices('\n').map(|(at, _)| at as u32 + 1);
            std::iter::once(0).chain(breaks).collect()
        });
        let line = starts.partition_point(|&start| start <= offset);
        (line as u32, offset - starts[line - 1] + 1)
    }
}

/// The text may hold secrets, so only the name shows.
impl fmt::Debug for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Source").field(&self.name).finish()
    }
}

impl Span {
    pub fn to(self, last: Span) -> Span {
        Span {
            start: self.start,
            end: last.end,
        }
    }

    pub fn range(self) -> std::ops::Range<usize> {
        self.start as usize..self.end as usize
    }
}

impl Position {
    /// Maps a position in a translation back to its source, by the narrowest mapped span around it.
    /// Any other position is returned unchanged.
    pub fn original(self) -> Position {
        let Span { start, end } = self.span;
        let originals = self.source.originals.iter();
        let around = originals.filter(|(span, _)| span.start <= start && end <= span.end);
        match around.min_by_key(|(span, _)| span.end - span.start) {
            Some((_, original)) => original.clone(),
            None => self,
        }
    }

    pub fn line_and_column(&self) -> (u32, u32) {
        self.source.line_and_column(self.span.start)
    }
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (line, column) = self.line_and_column();
        write!(f, "{}:{line}:{column}", self.source.name)
    }
}
