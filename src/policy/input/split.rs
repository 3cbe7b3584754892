//! Reads the long list of a JSON document on all cores.
//!
//! Where an element starts cannot be told without reading all before it. So each reader but the
//! first starts at a guess, and its work counts only if an earlier one arrives at that very place.

use pravo_cue::parallel::in_parallel;
use serde::Deserialize;

/// The least text that one reader takes. A document shorter than two parts is not split.
const PART_BYTES: usize = 1 << 20;
const MAX_PARTS: usize = 16;

pub struct Split<T> {
    pub elements: Vec<T>,
    /// The document with no elements in that list.
    pub rest: String,
    /// The offset of the list in `rest`. The caller must check it, since a nested list may have the
    /// same key.
    pub list: usize,
}

/// Takes out the first list that follows `key`, and keeps what `convert` makes of its elements.
/// `None` if the text is short, or if anything is amiss, which reading it whole will then tell.
pub fn split<'a, Element: Deserialize<'a>, T: Send>(
    text: &'a str,
    key: &str,
    convert: impl Fn(Element, &mut Vec<T>) -> Option<()> + Sync,
) -> Option<Split<T>> {
    let parts = Some(MAX_PARTS.min(text.len() / PART_BYTES)).filter(|&parts| parts > 1)?;
    let key = format!("\"{key}\":");
    let list = past_blanks(text, text.find(&key)? + key.len());
    text[list..].starts_with('[').then_some(())?;
    let first = past_blanks(text, list + 1);
    // Elements start alike, up to the end of their first key.
    let opening = &text[first..=first + text[first..].find(':')?];
    let guess = |part| {
        let from = text.ceil_char_boundary(first + (text.len() - first) / parts * part);
        Some(from + text[from..].find(opening)?)
    };
    let starts = Vec::from_iter((0..parts).map_while(guess));

    let read = |part: usize, (): &mut ()| {
        let (mut at, mut elements) = (starts[part], Vec::new());
        loop {
            let mut stream = serde_json::Deserializer::from_str(&text[at..]).into_iter();
            convert(stream.next()?.ok()?, &mut elements)?;
            at = past_blanks(text, at + stream.byte_offset());
            match text.as_bytes().get(at)? {
                b',' => at = past_blanks(text, at + 1),
                b']' => return Some((elements, PartEnd::End(at))),
                _ => return None,
            }
            if let Ok(next) = starts.binary_search(&at) {
                return Some((elements, PartEnd::Part(next)));
            }
        }
    };
    let mut parts = in_parallel(starts.len(), false, read);
    let count = parts.iter().flatten().map(|(own, _)| own.len()).sum();
    let (mut elements, mut stop) = (Vec::with_capacity(count), PartEnd::Part(0));
    loop {
        match stop {
            PartEnd::Part(part) => {
                let own;
                (own, stop) = parts.get_mut(part)?.take()?;
                elements.extend(own);
            }
            PartEnd::End(end) => {
                let rest = [&text[..=list], &text[end..]].concat();
                return Some(Split {
                    elements,
                    rest,
                    list,
                });
            }
        }
    }
}

/// Where a reader stopped.
enum PartEnd {
    /// At the start of the part with this index.
    Part(usize),
    /// At the list's closing bracket.
    End(usize),
}

fn past_blanks(text: &str, at: usize) -> usize {
    text.len() - text[at..].trim_start_matches([' ', '\t', '\n', '\r']).len()
}
