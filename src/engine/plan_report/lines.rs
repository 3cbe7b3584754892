//! Compares two versions of a text, line by line.

use std::hash::Hash;
use std::time::{Duration, Instant};

use pravo_cue::format::is_invisible;
use similar::{Algorithm, DiffOp};

use super::DiffKind;

const LINES_OF_CONTEXT: usize = 3;
/// After this long, the diff algorithm settles for a result that is correct but may not be the
/// shortest.
const TIMEOUT: Duration = Duration::from_millis(500);

pub struct Line {
    pub mark: DiffKind,
    /// The line without its ending, and with invisible characters escaped.
    pub text: String,
    /// Names what is invisible in a changed line: its ending, or trailing white space.
    pub remark: Option<String>,
    /// Whether the line is unchanged and far from any change, so that a renderer may hide it.
    pub is_folded: bool,
}

/// Splits two sequences into ranges that are equal and ranges that differ.
pub(super) fn align<T: Ord + Hash>(old: &[T], new: &[T]) -> Vec<DiffOp> {
    let deadline = Some(Instant::now() + TIMEOUT);
    similar::capture_diff_slices_deadline(Algorithm::Myers, old, new, deadline)
}

pub fn compare_lines(old: &str, new: &str) -> Vec<Line> {
    let is_edit = !old.is_empty() && !new.is_empty();
    let shows_lf = is_edit && (old.contains("\r\n") || new.contains("\r\n"));
    let shows_missing_newline = is_edit && old.ends_with('\n') != new.ends_with('\n');
    let line = |mark, whole: &str, is_folded| {
        let (text, ending) = match (whole.strip_suffix("\r\n"), whole.strip_suffix('\n')) {
            (Some(text), _) => (text, Some("CRLF")),
            (None, Some(text)) => (text, shows_lf.then_some("LF")),
            (None, None) => (
                whole,
                shows_missing_newline.then_some("no newline at the end"),
            ),
        };
        let space = (is_edit && text.ends_with(char::is_whitespace)).then_some("trailing space");
        let remarks = Vec::from_iter(space.into_iter().chain(ending));
        Line {
            mark,
            text: escape_invisible(text),
            remark: (mark != DiffKind::Same && !remarks.is_empty()).then(|| remarks.join(", ")),
            is_folded,
        }
    };
    let [old, new] = [old, new].map(|text| Vec::from_iter(text.split_inclusive('\n')));
    let (spans, mut lines) = (align(&old, &new), Vec::new());
    for (place, span) in spans.iter().enumerate() {
        let (before, after) = (&old[span.old_range()], &new[span.new_range()]);
        if let DiffOp::Equal { len, .. } = *span {
            let context = |is_near_change: bool| LINES_OF_CONTEXT * usize::from(is_near_change);
            let far = context(place > 0)..len.saturating_sub(context(place + 1 < spans.len()));
            let is_folded = |at| far.len() > LINES_OF_CONTEXT && far.contains(&at);
            lines.extend((0..len).map(|at| line(DiffKind::Same, before[at], is_folded(at))));
        } else {
            lines.extend(before.iter().map(|it| line(DiffKind::Removed, it, false)));
            lines.extend(after.iter().map(|it| line(DiffKind::Added, it, false)));
        }
    }
    lines
}

fn escape_invisible(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        match !character.is_ascii() && is_invisible(character) {
            true => shown += &format!("\\u{:04x}", u32::from(character)),
            false => shown.push(character),
        }
    }
    shown
}
