//! Reads a stream of documents, and a long one on all cores.

use std::ops::Range;
use std::sync::Arc;

use super::read::{Dialect, Document, Reader};
use crate::encoding::ReadError;
use crate::parallel::in_parallel;
use crate::{Data, Diagnostic, Source};

/// The least text that one core takes at a time.
const PART_BYTES: usize = 128 << 10;

/// Reads a stream as cue does: `yes` and `off` are strings.
pub fn read(source: &Arc<Source>) -> Result<Vec<Data>, Diagnostic> {
    let documents = read_stream(source, Dialect::Cue)?;
    Ok(documents.into_iter().map(|each| each.data).collect())
}

/// Reads a stream as kubectl does: `yes` and `off` are booleans, and a tag such as `!Ref` is passed
/// over. An empty document is null.
pub fn documents(source: &Arc<Source>) -> Result<Vec<Document>, Diagnostic> {
    // kubectl takes these characters for line breaks and other readers do not. One in a comment
    // could start a field that only kubectl sees.
    let text = Some(source.text()).filter(|text| !text.is_ascii());
    if let Some(at) = text.and_then(|text| text.find(['\u{85}', '\u{2028}', '\u{2029}'])) {
        let why =
            r"a Unicode line separator, on which readers disagree; in quotes, write \N, \L or \P";
        return Err(ReadError::invalid(why).at("YAML", source, at));
    }
    read_stream(source, Dialect::Kubectl)
}

/// Reads a stream in parts, or else as a whole. A part may fail although the stream is valid: it
/// may use an earlier anchor, end in a directive, or exceed its share of a limit. So an error is
/// reported only from reading the whole.
fn read_stream(source: &Arc<Source>, dialect: Dialect) -> Result<Vec<Document>, Diagnostic> {
    let whole = || Reader::new(source, 0..source.text().len(), dialect).read();
    read_in_parts(source, dialect).map_or_else(|| Ok(whole()?.documents), Ok)
}

fn read_in_parts(source: &Arc<Source>, dialect: Dialect) -> Option<Vec<Document>> {
    let parts = Some(parts(source.text())).filter(|parts| parts.len() > 1)?;
    let read = |part: usize, (): &mut ()| Reader::new(source, parts[part].clone(), dialect).read();
    let (mut documents, mut lines_before) = (Vec::new(), 0);
    for part in in_parallel(parts.len(), false, read) {
        let part = part.ok()?;
        for mut document in part.documents {
            document.line += lines_before;
            (document.item_lines.iter_mut()).for_each(|line| *line += lines_before);
            documents.push(document);
        }
        lines_before += part.lines;
    }
    Some(documents)
}

/// Divides the text before lines that start with `---` and a blank. Such a line starts a document
/// wherever it stands, even within a block of text.
fn parts(text: &str) -> Vec<Range<usize>> {
    let next_document = |&start: &usize| {
        let from = text.ceil_char_boundary(start + PART_BYTES);
        let mut starts = text[from..]
            .match_indices("\n---")
            .map(|it| from + it.0 + 1);
        starts.find(|&at| text[at + "---".len()..].starts_with([' ', '\t', '\r', '\n']))
    };
    let starts = std::iter::successors(Some(0), next_document);
    let bounds = Vec::from_iter(starts.chain([text.len()]));
    bounds.windows(2).map(|pair| pair[0]..pair[1]).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// Documents whose reading depends on what follows them or comes before them.
    const DOCUMENTS: [&str; 12] = [
        "a: 1\n",
        "",
        "# nothing\n",
        "text: |+\n  kept\n\n\n",
        "|\nflush\n---not a marker\n",
        "items:\n- {a: 1}\n-\n  b: 2\r\n",
        "a: 1\rb: 2\r\n",
        "a: &x [1]\nb: *x\n",
        "c: *x\n",
        "a: 1\n...\n%TAG !! tag:example.com,2000:\n",
        "a: !!str 1\n",
        "a: 'open\n",
    ];

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 64,
            rng_seed: proptest::test_runner::RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn parts_read_as_the_whole_does(
            picked in prop::collection::vec(prop::sample::select(&DOCUMENTS[..]), 1..4),
            marker in prop::sample::select(&["---\n", "---\r\n", "--- # note\n"][..]),
        ) {
            let filler = format!("#{}\n", "x".repeat(PART_BYTES));
            let long = picked.iter().map(|it| format!("{marker}{filler}{it}"));
            let source = Source::new("s.yaml", long.collect::<String>() + marker + "last: 1\n");
            prop_assert_eq!(parts(source.text()).len(), picked.len() + 1);
            let plain = |all: Vec<Document>| {
                Vec::from_iter(all.into_iter().map(|it| (it.line, it.data, it.item_lines)))
            };
            let whole = Reader::new(&source, 0..source.text().len(), Dialect::Kubectl).read();
            let whole = whole.ok().map(|it| plain(it.documents));
            match read_in_parts(&source, Dialect::Kubectl) {
                Some(documents) => prop_assert_eq!(Some(plain(documents)), whole),
                None => prop_assert!(whole.is_none() || picked.iter().any(|it| it.contains(['*', '%']))),
            }
        }
    }
}
