//! Reads the long lists of a large JSON document on all cores.
//!
//! Where an element starts cannot be told without reading all the text before it. So each core
//! searches its part of the text for something that opens like an element, and reads on from there.
//! Where those runs of elements join up into a whole list, the list is cut out of the text. What is
//! left is the *outline*, which is short enough to parse on one core.
//!
//! A list that merely looks like a wanted one, such as one inside an attribute's value, is cut out
//! too. That does no harm, since a caller asks for a list by its place in the outline, and reads
//! everything else from the original text.

use std::borrow::Cow;
use std::cell::Cell;
use std::ops::Range;
use std::sync::LazyLock;

use pravo_cue::parallel::in_parallel;
use regex::Regex;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::error::JsonError;

/// The least text that one core takes at a time. A document shorter than two parts is not cut.
const PART_BYTES: usize = 1 << 20;
const MAX_PARTS: usize = 64;

/// Stands for the elements of a list that was cut out. It has quotes, so that it cannot make valid
/// JSON of a string that held a list with its quotes unescaped.
const PLACEHOLDER: &str = r#"{"":0}"#;
const BLANKS: [char; 4] = [' ', '\t', '\n', '\r'];

/// A document with its long lists cut out. A `Run` holds what was kept of some consecutive
/// elements.
pub struct Outline<'a, Run> {
    original: &'a str,
    text: Cow<'a, str>,
    cuts: Vec<Cut<Run>>,
}

/// The elements of one list.
struct Cut<Run> {
    /// Where their placeholder ends in the outline.
    end: usize,
    /// Where the last of them ends in the original.
    original_end: usize,
    runs: Cell<Option<Vec<Run>>>,
}

/// The text from the start of an element on.
pub struct Element<'a> {
    text: &'a str,
    /// How far the last attempt to parse it got.
    length: usize,
}

/// Consecutive elements, as far as they were read.
struct Stretch<Run> {
    range: Range<usize>,
    /// Where the next element starts. `None` if the list ends here.
    next: Option<usize>,
    runs: Vec<Run>,
}

impl<'a> Element<'a> {
    pub fn parse<T: Deserialize<'a>>(&mut self) -> Option<T> {
        let mut stream = serde_json::Deserializer::from_str(self.text).into_iter();
        let parsed = stream.next()?;
        self.length = match &parsed {
            Ok(_) => stream.byte_offset(),
            Err(error) => JsonError::offset_of(error, self.text),
        };
        parsed.ok()
    }
}

impl<'a, Run: Default + Send> Outline<'a, Run> {
    /// `opening` matches the start of an element, from its `{` to at least the end of its first
    /// key. It is compiled only if the text is long enough to be cut. `read` adds an element to a
    /// run, or gives `None` to leave its list in the outline.
    pub fn new(
        original: &'a str,
        opening: &LazyLock<Regex>,
        read: impl Fn(&mut Element<'a>, &mut Run) -> Option<()> + Sync,
    ) -> Outline<'a, Run> {
        let parts = parts(original, opening);
        let stretches = in_parallel(parts.len(), false, |part, (): &mut ()| {
            read_part(original, parts[part].clone(), opening, &read)
        });
        let (mut text, mut cuts, mut copied) = (String::new(), Vec::new(), 0);
        for list in whole_lists(original, stretches.into_iter().flatten()) {
            text += &original[copied..list.range.start];
            text += PLACEHOLDER;
            copied = list.range.end;
            cuts.push(Cut {
                end: text.len(),
                original_end: copied,
                runs: Some(list.runs).into(),
            });
        }
        let text = match cuts.is_empty() {
            true => Cow::Borrowed(original),
            false => Cow::Owned(text + &original[copied..]),
        };
        Outline {
            original,
            text,
            cuts,
        }
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// Parses a part of the outline as it stands. `T` must keep as a [`RawValue`], or ignore, every
    /// member in which a list of objects can occur.
    pub fn skim<'o, T: Deserialize<'o>>(&'o self, part: &'o str) -> Result<T, JsonError> {
        // An error is reported from the original text, since positions in the outline would be
        // wrong.
        serde_json::from_str(part).or_else(|error| {
            let original = self.original_of(part);
            parse::<T>(self.original, original)?;
            Err(JsonError::new(&error, self.original, original))
        })
    }

    /// Parses the original of a part of the outline.
    pub fn read<T: Deserialize<'a>>(&self, part: &RawValue) -> Result<T, JsonError> {
        parse(self.original, self.original_of(part.get()))
    }

    /// Like [`Outline::read`], for a member that may be missing.
    pub fn read_optional<T: Deserialize<'a>>(
        &self,
        part: Option<&RawValue>,
    ) -> Result<Option<T>, JsonError> {
        part.map(|part| self.read(part)).transpose()
    }

    /// The runs of a list in the outline, if the list was cut out. They are given only once.
    pub fn take_runs(&self, list: &RawValue) -> Option<Vec<Run>> {
        let elements = list.get().strip_prefix('[')?.trim_start_matches(BLANKS);
        let end = self.offset_of(elements) + PLACEHOLDER.len();
        let index = self.cuts.binary_search_by_key(&end, |cut| cut.end).ok()?;
        self.cuts[index].runs.take()
    }

    /// How many lists were cut out.
    pub fn cuts(&self) -> usize {
        self.cuts.len()
    }

    fn offset_of(&self, part: &str) -> usize {
        part.as_ptr().addr() - self.text.as_ptr().addr()
    }

    fn original_of(&self, part: &str) -> &'a str {
        let moved = |offset: usize| {
            let earlier = &self.cuts[..self.cuts.partition_point(|cut| cut.end <= offset)];
            (earlier.last()).map_or(offset, |cut| cut.original_end + (offset - cut.end))
        };
        let start = self.offset_of(part);
        &self.original[moved(start)..moved(start + part.len())]
    }
}

fn parse<'a, T: Deserialize<'a>>(whole: &str, part: &'a str) -> Result<T, JsonError> {
    serde_json::from_str(part).map_err(|error| JsonError::new(&error, whole, part))
}

/// Divides the text at openings, so that none lies across two parts.
fn parts(text: &str, opening: &LazyLock<Regex>) -> Vec<Range<usize>> {
    let count = MAX_PARTS.min(text.len() / PART_BYTES);
    if count < 2 {
        return Vec::new();
    }
    let boundary = |part: usize| text.ceil_char_boundary(text.len() / count * part);
    let first_opening = |part| opening.find_at(&text[..boundary(part + 1)], boundary(part));
    let starts = (1..count).filter_map(first_opening).map(|it| it.start());
    let bounds = Vec::from_iter([0].into_iter().chain(starts).chain([text.len()]));
    bounds.windows(2).map(|pair| pair[0]..pair[1]).collect()
}

/// Reads the elements that start in a part. The search goes on from where the parser stopped, so
/// the time is linear whatever the text holds.
fn read_part<'a, Run: Default>(
    text: &'a str,
    part: Range<usize>,
    opening: &Regex,
    read: &impl Fn(&mut Element<'a>, &mut Run) -> Option<()>,
) -> Vec<Stretch<Run>> {
    let (mut stretches, mut at) = (Vec::new(), part.start);
    while at < part.end
        && let Some(found) = opening.find_at(&text[..part.end], text.ceil_char_boundary(at))
    {
        let (start, mut run) = (found.start(), Run::default());
        at = start;
        let ending = loop {
            let mut element = Element {
                text: &text[at..],
                length: 0,
            };
            let is_read = read(&mut element, &mut run).is_some();
            at += element.length.max(1);
            if !is_read {
                break None;
            }
            let after = past_blanks(text, at);
            match text.as_bytes().get(after) {
                Some(b']') => break Some(None),
                Some(b',') => at = past_blanks(text, after + 1),
                _ => break None,
            }
            if at >= part.end {
                break Some(Some(at));
            }
        };
        stretches.extend(ending.map(|next| Stretch {
            range: start..at,
            next,
            runs: vec![run],
        }));
    }
    stretches
}

/// Joins stretches that follow one another, and keeps those that reach from a `[` to its `]`.
fn whole_lists<Run>(
    text: &str,
    stretches: impl Iterator<Item = Stretch<Run>>,
) -> Vec<Stretch<Run>> {
    let mut lists = Vec::<Stretch<Run>>::new();
    for stretch in stretches {
        let start = stretch.range.start;
        match lists.last_mut() {
            // A part began inside an element, and found something like an element there.
            Some(list) if start < list.range.end => {}
            Some(list) if list.next == Some(start) => {
                (list.range.end, list.next) = (stretch.range.end, stretch.next);
                list.runs.extend(stretch.runs);
            }
            _ if text[..start].trim_end_matches(BLANKS).ends_with('[') => lists.push(stretch),
            _ => {}
        }
    }
    lists.retain(|list| list.next.is_none());
    lists
}

fn past_blanks(text: &str, at: usize) -> usize {
    text.len() - text[at..].trim_start_matches(BLANKS).len()
}
