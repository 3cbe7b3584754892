//! The formatter's output buffer, which handles line breaks, indentation and column alignment.
//!
//! ```cue
//! a:    [{        // opens three things, yet the next line moves in by one
//!     b: 1
//! }]
//! ```
//!
//! So an opening bracket does not indent by itself. It only *offers* a level of indentation, and a
//! line break takes the innermost offer if that is not taken yet. Columns work as elastic tab stops
//! do: a cell is as wide as the widest in the unbroken run of lines above and below it. Each tab of
//! indentation is an empty cell like any other.

use crate::syntax::ast::{Gap, Spacing};

const TAB_WIDTH: usize = 8;

/// What goes before the next text. Of several requests the greatest wins.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Break {
    #[default]
    None,
    Space,
    Cell,
    Line,
    /// A line break that no column runs across.
    Section,
    BlankLine,
}

/// Which layout to write. A change that follows cue more closely must not affect `Stable`.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Style {
    #[default]
    Cue,
    Stable,
}

#[derive(Default)]
struct Line {
    indent: usize,
    /// The finished cells after the indentation.
    cells: Vec<String>,
    rest: String,
    starts_section: bool,
    opens_struct: bool,
}

#[derive(Default)]
pub struct Printer {
    style: Style,
    done: Vec<Line>,
    line: Line,
    pending: Break,
    /// The offers of indentation, and whether each was taken.
    offers: Vec<bool>,
    indent: usize,
}

impl Printer {
    pub fn new(style: Style) -> Printer {
        Printer {
            style,
            ..Printer::default()
        }
    }

    pub fn follows_cue(&self) -> bool {
        self.style == Style::Cue
    }

    pub fn open_struct(&mut self) {
        self.write("{");
        self.line.opens_struct = true;
    }

    pub fn line_opens_struct(&self) -> bool {
        self.line.opens_struct
    }

    pub fn write(&mut self, text: &str) {
        self.flush_break();
        self.line.rest.push_str(text);
    }

    /// Writes a closing bracket. If it starts a line, it takes no offer of indentation.
    pub fn close(&mut self, bracket: &str) {
        self.offers.push(true);
        self.write(bracket);
        self.offers.pop();
    }

    pub fn request(&mut self, wanted: Break) {
        self.pending = self.pending.max(wanted);
    }

    pub fn spaced(&mut self, text: &str) {
        self.request(Break::Space);
        self.write(text);
        self.request(Break::Space);
    }

    /// Keeps columns from running on to the next line, if one is about to start.
    pub fn end_columns(&mut self) {
        if self.pending == Break::Line {
            self.pending = Break::Section;
        }
    }

    pub fn drop_blank_line(&mut self) {
        self.pending = self.pending.min(Break::Section);
    }

    pub fn at_line_start(&self) -> bool {
        self.pending >= Break::Line || self.is_blank()
    }

    pub fn line_number(&self) -> usize {
        self.done.len()
    }

    pub fn last_character(&self) -> Option<char> {
        self.line.rest.chars().next_back()
    }

    /// The indentation of the line that the next text goes on.
    pub fn indent(&mut self) -> usize {
        self.flush_break();
        self.indent
    }

    /// Lines that `body` starts go one level in.
    pub fn indented(&mut self, body: impl FnOnce(&mut Printer)) {
        self.flush_line_break();
        self.offers.push(false);
        body(self);
        if self.offers.pop() == Some(true) {
            self.indent = self.indent.saturating_sub(1);
        }
    }

    /// Like [`Printer::indented`] for a `body` that starts a line, but the offer stays on the stack.
    /// Each enclosing level then pops the offer of the one within it, which reproduces how cue
    /// indents closing brackets.
    pub fn indented_keeping_offer(&mut self, body: impl FnOnce(&mut Printer)) {
        self.offers.push(false);
        body(self);
        self.indent = self.indent.saturating_sub(1);
    }

    /// Writes the gap's comments and keeps its line breaks.
    pub fn gap(&mut self, gap: &Gap) {
        for comment in &gap.comments {
            self.keep_line_break(comment.spacing);
            self.comment(&comment.text);
        }
        self.keep_line_break(gap.spacing);
    }

    pub fn keep_line_break(&mut self, spacing: Spacing) {
        match spacing {
            Spacing::Line => self.request(Break::Line),
            Spacing::BlankLine => self.request(Break::BlankLine),
            Spacing::Free | Spacing::Adjacent | Spacing::Space => {}
        }
    }

    pub fn comment(&mut self, text: &str) {
        self.request(match self.last_character() {
            Some('{' | '[') => Break::None,
            Some('(') => Break::Space,
            _ => Break::Cell,
        });
        self.write(text);
        self.request(Break::Line);
    }

    fn is_blank(&self) -> bool {
        self.done.is_empty() && self.line.cells.is_empty() && self.line.rest.is_empty()
    }

    fn flush_line_break(&mut self) {
        if self.pending >= Break::Line {
            self.flush_break();
        }
    }

    /// Writes the pending break.
    fn flush_break(&mut self) {
        let pending = std::mem::take(&mut self.pending);
        match pending {
            _ if self.is_blank() => {}
            Break::None => {}
            Break::Space => self.line.rest.push(' '),
            Break::Cell => self.line.cells.push(std::mem::take(&mut self.line.rest)),
            Break::Line | Break::Section | Break::BlankLine => {
                if let Some(taken @ false) = self.offers.last_mut() {
                    *taken = true;
                    self.indent += 1;
                }
                self.done.push(std::mem::take(&mut self.line));
                if pending == Break::BlankLine {
                    self.done.push(Line::default());
                }
                self.line.indent = self.indent;
                self.line.starts_section = pending > Break::Line;
            }
        }
    }

    pub fn finish(mut self) -> String {
        self.done.push(self.line);
        let mut text = String::new();
        let mut widths: Vec<usize> = Vec::new();
        for (number, line) in self.done.iter().enumerate() {
            if number > 0 {
                text.push('\n');
            }
            widths.truncate(if line.starts_section {
                0
            } else {
                line.columns()
            });
            for column in widths.len()..line.columns() {
                widths.push(column_width(&self.done[number..], column));
            }
            let (indents, cells) = widths.split_at(line.indent);
            for width in indents {
                text.extend(std::iter::repeat_n('\t', width.div_ceil(TAB_WIDTH)));
            }
            for (cell, width) in line.cells.iter().zip(cells) {
                text.push_str(cell);
                text.extend(std::iter::repeat_n(' ', width - cell.chars().count()));
            }
            text.push_str(&line.rest);
        }
        text
    }
}

impl Line {
    fn columns(&self) -> usize {
        self.indent + self.cells.len()
    }
}

/// The width of a column that starts on the first of these lines, with its padding.
fn column_width(lines: &[Line], column: usize) -> usize {
    let below = lines[1..]
        .iter()
        .take_while(|line| column < line.columns() && !line.starts_section);
    let cells = lines[..1].iter().chain(below).filter_map(|line| {
        let cell = &line.cells[column.checked_sub(line.indent)?];
        Some(cell.chars().count())
    });
    cells.max().unwrap_or(0) + 1
}
