//! Builds a Markdown comment that stays within GitHub's size limit, and says what it has left out.

use super::text::{clipped, fence};
use crate::cli::counted;
use crate::cli::plan_report::rows::DiffRow;
use crate::engine::plan_report::DiffKind;

/// GitHub takes 65,536 characters. Lists stop at this many bytes, which leaves room for the
/// headings and notes after them, and for a line that a workflow adds.
const LISTS_END: usize = 60_000;
/// The size limits of one diff and of one line of it, in bytes.
const MAX_DIFF_BYTES: usize = 16_000;
const MAX_LINE_BYTES: usize = 4_000;

#[derive(Default)]
pub struct MarkdownPage(String);

impl MarkdownPage {
    /// Appends a paragraph without checking the size limit, so the caller must bound its length.
    pub fn paragraph(&mut self, text: &str) {
        self.0 += text;
        self.0 += "\n\n";
    }

    /// Appends `opening` and as many of `items` as fit into `budget` bytes. `describe_rest` words
    /// the count of those left out. Items after the first that does not fit are never computed.
    pub fn list(
        &mut self,
        opening: &str,
        mut items: impl ExactSizeIterator<Item = String>,
        budget: usize,
        describe_rest: impl Fn(usize) -> String,
    ) {
        let (total, end) = (items.len(), LISTS_END.min(self.0.len() + budget));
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
            self.paragraph(&format!("*{}*", describe_rest(total - shown)));
        }
    }

    pub fn bytes_left(&self) -> usize {
        LISTS_END.saturating_sub(self.0.len())
    }

    pub fn finish(self) -> String {
        self.0.trim_end().to_owned() + "\n"
    }
}

/// A diff that opens on a click. `summary` is HTML.
pub fn folded_diff(summary: &str, rows: &[DiffRow]) -> String {
    let lines = rows.iter().map(|row| {
        // GitHub colours a line by its first character.
        let margin = match row.mark {
            DiffKind::Same if row.note.is_some() => '#',
            DiffKind::Same => ' ',
            DiffKind::Added => '+',
            DiffKind::Removed => '-',
            DiffKind::Changed => '!',
        };
        let note = match &row.note {
            Some(note) if row.mark == DiffKind::Same => note.clone(),
            Some(note) => format!(" # {note}"),
            None => String::new(),
        };
        let text = clipped(&row.text.replace('\t', "    "), MAX_LINE_BYTES);
        format!("{margin} {}{text}{note}", "  ".repeat(row.depth))
    });
    let block = code_block("diff", lines);
    format!("<details><summary>{summary}</summary>\n\n{block}\n</details>\n")
}

/// A fenced code block, cut short at [`MAX_DIFF_BYTES`]. The lines must have been through
/// [`clipped`].
pub fn code_block(language: &str, mut lines: impl ExactSizeIterator<Item = String>) -> String {
    let mut body = String::new();
    while body.len() < MAX_DIFF_BYTES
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
