//! Finds the comments and the string contents of an HCL text, whether or not it parses.

use std::ops::Range;

#[derive(Default)]
pub struct Scan {
    pub comments: Vec<Range<usize>>,
    /// The literal parts of strings and heredocs, without their quotes and interpolations.
    pub strings: Vec<Range<usize>>,
}

/// What the scanner is inside of.
#[derive(Clone, Copy)]
enum ScanState<'a> {
    Braces,
    Quotes,
    /// A heredoc, with its closing delimiter.
    Heredoc(&'a str),
}

pub fn scan(text: &str) -> Scan {
    let (mut scan, mut open, mut at) = (Scan::default(), Vec::new(), 0);
    while at < text.len() {
        at = match open.last() {
            None | Some(ScanState::Braces) => scan.code(text, at, &mut open),
            Some(&string) => scan.string(text, at, string, &mut open),
        };
    }
    scan
}

fn line_of(text: &str) -> &str {
    text.split(['\r', '\n']).next().unwrap_or_default()
}

impl Scan {
    /// Scans one comment, heredoc opening or character outside strings, and returns the offset
    /// after it.
    fn code<'a>(&mut self, text: &'a str, at: usize, open: &mut Vec<ScanState<'a>>) -> usize {
        let rest = &text[at..];
        let comment = match rest.strip_prefix("/*") {
            Some(inside) => Some(
                inside
                    .find("*/")
                    .map_or(rest.len(), |end| end + "/**/".len()),
            ),
            None => (rest.starts_with('#') || rest.starts_with("//")).then(|| line_of(rest).len()),
        };
        if let Some(length) = comment {
            self.comments.push(at..at + length);
            return at + length;
        }
        if let Some(opening) = rest.strip_prefix("<<").map(line_of) {
            open.push(ScanState::Heredoc(opening.trim_start_matches('-').trim()));
            return at + "<<".len() + opening.len();
        }
        let first = rest.chars().next().unwrap_or_default();
        match first {
            '"' => open.push(ScanState::Quotes),
            '{' => open.push(ScanState::Braces),
            '}' => drop(open.pop()),
            _ => {}
        }
        at + first.len_utf8()
    }

    /// Reads up to the end of a string or to its next interpolation, and gives the place after that.
    fn string<'a>(
        &mut self,
        text: &str,
        start: usize,
        string: ScanState,
        open: &mut Vec<ScanState<'a>>,
    ) -> usize {
        let (bytes, mut at) = (text.as_bytes(), start);
        let after = loop {
            match (&bytes[at.min(bytes.len())..], string) {
                ([], _) => break bytes.len(),
                ([b'$', b'$', b'{', ..] | [b'%', b'%', b'{', ..], _) => at += 3,
                ([b'\\', ..], ScanState::Quotes) => at += 2,
                ([b'$' | b'%', b'{', ..], _) => {
                    open.push(ScanState::Braces);
                    break at + 2;
                }
                ([b'"' | b'\n', ..], ScanState::Quotes) => {
                    open.pop();
                    break at + 1;
                }
                ([b'\n', ..], ScanState::Heredoc(end))
                    if line_of(&text[at + 1..]).trim() == end =>
                {
                    open.pop();
                    break at + 1;
                }
                _ => at += 1,
            }
        };
        self.strings.push(start..at.min(bytes.len()));
        after
    }
}
