//! A comment that stays within GitHub's limit, and says what it has left out.

use super::text::{clipped, fence};
use crate::cli::account::rows::Row;
use crate::cli::counted;
use crate::engine::account::Mark;

/// GitHub takes 65,536 characters. Lists stop at this many bytes, which leaves room for the
/// headings and notes after them, and for a line that a workflow adds.
const LISTS_END: usize = 60_000;
/// Of one diff, and of one line of it, in bytes.
const LONGEST_DIFF: usize = 16_000;
const LONGEST_LINE: usize = 4_000;

#[derive(Default)]
pub struct Page(String);

impl Page {
    /// A paragraph of a length that no input can raise much.
    pub fn paragraph(&mut self, text: &str) {
        self.0 += text;
        self.0 += "\n\n";
    }

    /// As many of `items` as fit into `share` bytes, after `opening`. `rest` words the count of the
    /// others. An item is made only if it may be used.
    pub fn list(
        &mut self,
        opening: &str,
        mut items: impl ExactSizeIterator<Item = String>,
        share: usize,
        rest: impl Fn(usize) -> String,
    ) {
        let (total, end) = (items.len(), LISTS_END.min(self.0.len() + share));
        let mut shown = 0;
        while let Some(item) = items.next()
            && self.0.len() + opening.len() + item.len() <= end
        {
            self.0 += if shown == 0 { opening } else { "" };
            self.0 += &item;
            shown += 1;
        }
        if shown > 0 {
            self.0 += "\n";
        }
        if shown < total {
            self.paragraph(&format!("*{}*", rest(total - shown)));
        }
    }

    pub fn room(&self) -> usize {
        LISTS_END.saturating_sub(self.0.len())
    }

    pub fn finish(self) -> String {
        self.0.trim_end().to_owned() + "\n"
    }
}

/// A diff that opens on a click. `summary` is HTML.
pub fn folded_diff(summary: &str, rows: &[Row]) -> String {
    let lines = rows.iter().map(|row| {
        // GitHub colours a line by its first character.
        let margin = match row.mark {
            Mark::Same if row.note.is_some() => '#',
            Mark::Same => ' ',
            Mark::Added => '+',
            Mark::Removed => '-',
            Mark::Changed => '!',
        };
        let note = match &row.note {
            Some(note) if row.mark == Mark::Same => note.clone(),
            Some(note) => format!(" # {note}"),
            None => String::new(),
        };
        let text = clipped(&row.text.replace('\t', "    "), LONGEST_LINE);
        format!("{margin} {}{text}{note}", "  ".repeat(row.depth))
    });
    let block = code_block("diff", lines);
    format!("<details><summary>{summary}</summary>\n\n{block}\n</details>\n")
}

/// The lines must have been through [`clipped`].
pub fn code_block(language: &str, mut lines: impl ExactSizeIterator<Item = String>) -> String {
    let mut body = String::new();
    while body.len() < LONGEST_DIFF
        && let Some(line) = lines.next()
    {
        body += &line;
        body += "\n";
    }
    let fence = fence(&body, 3);
    let cut = match lines.len() {
        0 => String::new(),
        left => format!(
            "\n**Cut short here, with {} to go.**\n",
            counted(left, "line")
        ),
    };
    format!("{fence}{language}\n{body}{fence}\n{cut}")
}
