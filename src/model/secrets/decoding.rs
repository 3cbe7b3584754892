//! Searches for secrets through common encodings. A password may be escaped in JSON or in a URL,
//! and the start-up script around it may be in base64.
//!
//! The text is decoded, rather than each secret encoded, because encoders disagree on what to
//! escape.

use std::ops::Range;

use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};

/// How many encodings may be nested.
const MAX_ENCODING_DEPTH: usize = 3;
/// A shorter run of base64 is too short to hold a secret that would be reported.
const MIN_BASE64_LENGTH: usize = 6;

pub const LENIENT_BASE64: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::STANDARD,
    GeneralPurposeConfig::new()
        .with_decode_allow_trailing_bits(true)
        .with_decode_padding_mode(DecodePaddingMode::RequireNone),
);

/// Searches bytes without decoding them. The flag says whether they are the result of decoding.
type Find<'a> = &'a dyn Fn(&[u8], bool) -> Vec<Range<usize>>;

/// Reads an escape at the start of a text: appends what it stands for, and gives its length.
type Escape = fn(&[u8], &mut Vec<u8>) -> Option<usize>;

/// The parts of `text` in which `find` finds something, under any encoding.
pub fn search(text: &[u8], find: Find) -> Vec<Range<usize>> {
    search_at(0, text, find)
}

fn search_at(depth: usize, text: &[u8], find: Find) -> Vec<Range<usize>> {
    let mut found = find(text, depth > 0);
    if depth == MAX_ENCODING_DEPTH {
        return found;
    }
    let escapes: [(u8, Escape); 2] = [(b'\\', backslash_escape), (b'%', percent_escape)];
    for (_, escape) in escapes.iter().filter(|(sign, _)| text.contains(sign)) {
        if let Some(plain) = Unescaped::new(text, *escape) {
            let within = search_at(depth + 1, &plain.bytes, find).into_iter();
            found
                .extend(within.map(|span| {
                    plain.original_offset(span.start)..plain.original_offset(span.end)
                }));
        }
    }
    let holds_something = |run: &Range<usize>| {
        base64_readings(&text[run.clone()]).any(|plain| {
            // Most decodings are binary noise, which is searched but not decoded further.
            let depth = if is_mostly_ascii(&plain) {
                depth + 1
            } else {
                MAX_ENCODING_DEPTH
            };
            !search_at(depth, &plain, find).is_empty()
        })
    };
    found.extend(base64_runs(text).filter(holds_something));
    found
}

struct Unescaped {
    bytes: Vec<u8>,
    /// For each escape, the offset of its end in `bytes` and in the original text.
    ends: Vec<(usize, usize)>,
}

impl Unescaped {
    /// `None` if the text has no escape.
    fn new(text: &[u8], escape: Escape) -> Option<Unescaped> {
        let (mut bytes, mut ends, mut at) = (Vec::with_capacity(text.len()), Vec::new(), 0);
        while let Some(&byte) = text.get(at) {
            if let Some(length) = escape(&text[at..], &mut bytes) {
                at += length;
                ends.push((bytes.len(), at));
            } else {
                bytes.push(byte);
                at += 1;
            }
        }
        (!ends.is_empty()).then_some(Unescaped { bytes, ends })
    }

    fn original_offset(&self, at: usize) -> usize {
        let passed = self.ends.partition_point(|&(end, _)| end <= at);
        let (here, there) = self.ends[..passed].last().copied().unwrap_or_default();
        there + (at - here)
    }
}

fn percent_escape(text: &[u8], plain: &mut Vec<u8>) -> Option<usize> {
    plain.extend(hex_digits::<1>(text.strip_prefix(b"%")?)?);
    Some(3)
}

/// Reads the backslash escapes of JSON, CUE and Go.
fn backslash_escape(text: &[u8], plain: &mut Vec<u8>) -> Option<usize> {
    let (letter, digits) = text.strip_prefix(b"\\")?.split_first()?;
    let (byte, length) = match letter {
        b'u' => return unicode_escape(text, plain),
        b'x' => (hex_digits::<1>(digits)?[0], 4),
        b'n' => (b'\n', 2),
        b'r' => (b'\r', 2),
        b't' => (b'\t', 2),
        sign if sign.is_ascii_punctuation() => (*sign, 2),
        _ => return None,
    };
    plain.push(byte);
    Some(length)
}

/// One `\uXXXX`, or the two of a surrogate pair.
fn unicode_escape(text: &[u8], plain: &mut Vec<u8>) -> Option<usize> {
    const LENGTH: usize = 6;
    let unit = |escape: &[u8]| hex_digits(escape.strip_prefix(b"\\u")?).map(u16::from_be_bytes);
    let units = text.chunks(LENGTH).map_while(unit);
    let character = char::decode_utf16(units).next()?.ok()?;
    plain.extend(character.encode_utf8(&mut [0; 4]).as_bytes());
    Some(LENGTH * character.len_utf16())
}

fn hex_digits<const BYTES: usize>(text: &[u8]) -> Option<[u8; BYTES]> {
    let mut bytes = [0; BYTES];
    hex::decode_to_slice(text.get(..2 * BYTES)?, &mut bytes).ok()?;
    Some(bytes)
}

/// The stretches that could be base64, of either alphabet. Long ones may be broken into lines.
fn base64_runs(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    const MIN_WRAPPED_LINE_LENGTH: usize = 60;
    let is_digit = |byte: &&u8| byte.is_ascii_alphanumeric() || b"+/-_".contains(byte);
    let count = |from: usize, test: fn(&&u8) -> bool| text[from..].iter().take_while(test).count();
    let mut end = 0;
    let runs = std::iter::from_fn(move || {
        let start = end + text[end..].iter().position(|byte| is_digit(&byte))?;
        let mut line = start;
        loop {
            end = line + count(line, is_digit);
            let next = end + count(end, |byte| byte.is_ascii_whitespace());
            let is_broken =
                end - line >= MIN_WRAPPED_LINE_LENGTH && text[end..next].contains(&b'\n');
            if !is_broken || text.get(next).filter(is_digit).is_none() {
                return Some(start..end);
            }
            line = next;
        }
    });
    runs.filter(|run| run.len() >= MIN_BASE64_LENGTH)
}

/// Decodes a run at each of the four alignments, because the base64 may begin anywhere in it, as
/// after the `/` of a path.
fn base64_readings(run: &[u8]) -> impl Iterator<Item = Vec<u8>> {
    let digits = run.iter().filter_map(|&byte| match byte {
        b'-' => Some(b'+'),
        b'_' => Some(b'/'),
        _ => (!byte.is_ascii_whitespace()).then_some(byte),
    });
    let digits: Vec<u8> = digits.collect();
    (0..4).filter_map(move |skipped| {
        let digits = digits.get(skipped..)?;
        // One digit alone is less than a byte.
        let whole = digits.len() - usize::from(digits.len() % 4 == 1);
        LENIENT_BASE64.decode(&digits[..whole]).ok()
    })
}

fn is_mostly_ascii(bytes: &[u8]) -> bool {
    bytes.iter().filter(|byte| !byte.is_ascii()).count() <= bytes.len() / 3
}
