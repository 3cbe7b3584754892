//! Escapes users' text so that GitHub shows it literally in Markdown.
//!
//! GitHub looks for mentions, references and links after it has processed backslash escapes, and
//! only code is safe from that. So whatever is not a plain word goes into a code span.

use crate::model::text::one_line;

/// The size limit of one name or one sentence, in bytes.
const MAX_TEXT_BYTES: usize = 500;

/// Escapes `text` onto one line, and cuts it short if it is longer than `longest` bytes.
pub fn clipped(text: &str, longest: usize) -> String {
    let line = one_line(text);
    let (kept, rest) = line.split_at(line.floor_char_boundary(longest));
    match rest.chars().count() {
        0 => line,
        left => format!("{kept}… ({left} more characters)"),
    }
}

/// A run of backticks that is longer than any in `text`.
pub fn fence(text: &str, shortest: usize) -> String {
    let longest = text.split(|it| it != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(shortest.max(longest + 1))
}

pub fn code(text: &str) -> String {
    code_span(&clipped(text, MAX_TEXT_BYTES))
}

fn code_span(text: &str) -> String {
    let fence = fence(text, 1);
    let needs_padding =
        text.is_empty() || text.starts_with(['`', ' ']) || text.ends_with(['`', ' ']);
    let pad = if needs_padding { " " } else { "" };
    format!("{fence}{pad}{text}{pad}{fence}")
}

/// Escapes a sentence that may hold users' text, by putting its non-plain words in code spans.
pub fn prose(text: &str) -> String {
    let text = clipped(text, MAX_TEXT_BYTES);
    let words = Vec::from_iter(text.split(' '));
    let runs = words.chunk_by(|a, b| is_plain(a) == is_plain(b));
    let runs = runs.map(|run| match is_plain(run[0]) {
        true => run.join(" "),
        false => span_within_punctuation(&run.join(" ")),
    });
    Vec::from_iter(runs).join(" ")
}

/// Puts `words` in a code span, leaving trailing punctuation and unpaired brackets outside it.
fn span_within_punctuation(words: &str) -> String {
    let core = words.trim_end_matches([',', ';', ':']);
    let core = core
        .strip_prefix('(')
        .filter(|it| !it.contains('('))
        .unwrap_or(core);
    let core = core
        .strip_suffix(')')
        .filter(|it| !it.contains('('))
        .unwrap_or(core);
    match words.split_once(core) {
        Some((before, after)) if !core.is_empty() => format!("{before}{}{after}", code_span(core)),
        _ => code_span(words),
    }
}

/// Whether Markdown and GitHub both leave a word alone, wherever it stands.
fn is_plain(word: &str) -> bool {
    let number = word.trim_end_matches([',', ';', ':']);
    let core = (word.trim_start_matches('(')).trim_end_matches([',', ';', ':', '.', ')', '?']);
    let is_letter = |it: char| it.is_alphabetic() || it == '\'';
    let is_word = |part: &str| !part.is_empty() && part.chars().all(is_letter);
    // GitHub may link seven or more digits as a commit hash.
    core.split('-').all(is_word)
        || (1..7).contains(&number.len()) && number.bytes().all(|it| it.is_ascii_digit())
}

/// Inline code for a `<summary>` element, where GitHub reads HTML but no Markdown.
pub fn html_code(text: &str) -> String {
    format!(
        "<code>{}</code>",
        quick_xml::escape::escape(clipped(text, MAX_TEXT_BYTES))
    )
}

/// A row of a table. A bar ends a cell even inside a code span, unless it is escaped.
pub fn table_row(cells: &[String]) -> String {
    let cells = Vec::from_iter(cells.iter().map(|cell| cell.replace('|', r"\|")));
    format!("| {} |\n", cells.join(" | "))
}
