//! Text for a terminal.
//!
//! Values, provider messages and file names come from outside, and an escape sequence in one could
//! hide a line of a plan. So colour is kept beside the text, never in it, and control characters
//! are escaped when the text is rendered.

use std::fmt::{self, Write};

use anstyle::{AnsiColor, Style};
use unicode_width::UnicodeWidthStr;

use crate::model::text::is_unsafe;

const MAX_COLUMN_WIDTH: usize = 120;

/// What a piece of text means, which decides its colour.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tone {
    Plain,
    Strong,
    Faint,
    /// Created, passed, done.
    Good,
    /// Changed, or a warning.
    Caution,
    /// Destroyed, refused, failed.
    Bad,
    /// Read, or a hint.
    Note,
}

/// Terminal text, as a sequence of pieces that each have a tone.
#[derive(Clone, Debug, Default)]
pub struct Text(Vec<(Tone, String)>);

impl Tone {
    fn style(self) -> Style {
        match self {
            Tone::Plain => Style::new(),
            Tone::Strong => Style::new().bold(),
            Tone::Faint => Style::new().dimmed(),
            Tone::Good => AnsiColor::Green.on_default(),
            Tone::Caution => AnsiColor::Yellow.on_default(),
            Tone::Bad => AnsiColor::Red.on_default(),
            Tone::Note => AnsiColor::Cyan.on_default(),
        }
    }
}

impl Text {
    pub fn toned(tone: Tone, text: impl fmt::Display) -> Text {
        Text::default().with(tone, text)
    }

    pub fn with(mut self, tone: Tone, text: impl fmt::Display) -> Text {
        self.push(tone, text);
        self
    }

    pub fn plain(self, text: impl fmt::Display) -> Text {
        self.with(Tone::Plain, text)
    }

    pub fn push(&mut self, tone: Tone, text: impl fmt::Display) {
        self.0.push((tone, text.to_string()));
    }

    pub fn render(&self, colour: bool) -> String {
        let mut rendered = String::new();
        for (tone, text) in &self.0 {
            let style = if colour { tone.style() } else { Style::new() };
            // Writing to a string cannot fail.
            let _ = write!(rendered, "{style}{}{style:#}", EscapedControls(text));
        }
        rendered
    }
}

impl From<String> for Text {
    fn from(text: String) -> Text {
        Text(vec![(Tone::Plain, text)])
    }
}

impl From<&str> for Text {
    fn from(text: &str) -> Text {
        text.to_owned().into()
    }
}

/// `1 record`, `2 records`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// `a, b, c`.
pub fn listed<T: ToString>(items: impl IntoIterator<Item = T>) -> String {
    let items: Vec<_> = items.into_iter().map(|item| item.to_string()).collect();
    items.join(", ")
}

/// Escapes control characters other than newline and tab, for output that is not printed as a
/// [`Text`].
pub fn escape_controls(text: &str) -> String {
    EscapedControls(text).to_string()
}

/// Escapes newlines, so that text from outside cannot imitate a line of pravo's output.
pub fn escape_newlines(text: &str) -> String {
    text.replace('\n', "\\n")
}

/// The cells of a column, padded to one width. A very wide one sticks out instead.
pub fn aligned(cells: impl IntoIterator<Item = String>) -> Vec<String> {
    let mut cells = Vec::from_iter(cells);
    let widths = cells.iter().map(|cell| cell.width());
    let widest = widths
        .filter(|&width| width <= MAX_COLUMN_WIDTH)
        .max()
        .unwrap_or(0);
    for cell in &mut cells {
        let padding = widest.saturating_sub(cell.width());
        cell.extend(std::iter::repeat_n(' ', padding));
    }
    cells
}

struct EscapedControls<'a>(&'a str);

impl fmt::Display for EscapedControls<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut written = 0;
        for (at, character) in self.0.char_indices() {
            if is_unsafe(character) && !matches!(character, '\n' | '\t') {
                write!(f, "{}\\u{:04x}", &self.0[written..at], character as u32)?;
                written = at + character.len_utf8();
            }
        }
        f.write_str(&self.0[written..])
    }
}
