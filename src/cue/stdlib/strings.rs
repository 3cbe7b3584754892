//! `strings`. Offsets count bytes, and a rune is a code point.

use super::Constants;
use super::function::{Bytes, CallResult, at_most, failure, functions};
use super::size::{check_bytes, check_elements, collect_bounded};

pub const CONSTANTS: Constants = &[];

functions! {
    Compare(a: &str, b: &str) -> i64 = a.cmp(b) as i64;
    Contains(s: &str, part: &str) -> bool = s.contains(part);
    ContainsAny(s: &str, runes: &str) -> bool = s.contains(any_of(runes));
    HasPrefix(s: &str, prefix: &str) -> bool = s.starts_with(prefix);
    HasSuffix(s: &str, suffix: &str) -> bool = s.ends_with(suffix);
    MinRunes(s: &str, min: i64) -> bool = s.chars().count() as i64 >= min;
    MaxRunes(s: &str, max: i64) -> bool = s.chars().count() as i64 <= max;

    Count(s: &str, part: &str) -> usize = s.matches(part).count();
    Index(s: &str, part: &str) -> i64 = offset(s.find(part));
    IndexAny(s: &str, runes: &str) -> i64 = offset(s.find(any_of(runes)));
    LastIndex(s: &str, part: &str) -> i64 = offset(s.rfind(part));
    LastIndexAny(s: &str, runes: &str) -> i64 = offset(s.rfind(any_of(runes)));

    ByteAt(s: &[u8], index: usize) -> u8 = in_range(s.get(index).copied())?;
    ByteSlice(s: &[u8], start: usize, end: usize) -> Bytes =
        Bytes(in_range(s.get(start..end))?.to_vec());
    Runes(s: &str) -> Vec<i64> = collect_bounded(s.chars().map(|c| c as i64))?;
    SliceRunes(s: &str, start: usize, end: usize) -> &str = in_range(slice_runes(s, start, end))?;

    Fields(s: &str) -> Vec<&str> = collect_bounded(s.split_whitespace())?;
    Split(s: &str, separator: &str) -> Vec<&str> = split(s, separator, -1, false)?;
    SplitN(s: &str, separator: &str, n: i64) -> Vec<&str> = split(s, separator, n, false)?;
    SplitAfter(s: &str, separator: &str) -> Vec<&str> = split(s, separator, -1, true)?;
    SplitAfterN(s: &str, separator: &str, n: i64) -> Vec<&str> = split(s, separator, n, true)?;

    Join(parts: Vec<&str>, separator: &str) -> String = join(&parts, separator)?;
    Repeat(s: &str, count: usize) -> String = repeat(s, count)?;
    Replace(s: &str, old: &str, new: &str, n: i64) -> String = replace(s, old, new, n)?;

    ToLower(s: &str) -> String = s.chars().map(lower).collect();
    ToUpper(s: &str) -> String = s.chars().map(upper).collect();
    ToTitle(s: &str) -> String = map_initials(s, title);
    ToCamel(s: &str) -> String = map_initials(s, lower);

    Trim(s: &str, runes: &str) -> &str = s.trim_matches(any_of(runes));
    TrimLeft(s: &str, runes: &str) -> &str = s.trim_start_matches(any_of(runes));
    TrimRight(s: &str, runes: &str) -> &str = s.trim_end_matches(any_of(runes));
    TrimPrefix(s: &str, prefix: &str) -> &str = s.strip_prefix(prefix).unwrap_or(s);
    TrimSuffix(s: &str, suffix: &str) -> &str = s.strip_suffix(suffix).unwrap_or(s);
    TrimSpace(s: &str) -> &str = s.trim();
}

fn any_of(runes: &str) -> impl Fn(char) -> bool {
    let mut sorted: Vec<char> = runes.chars().collect();
    sorted.sort_unstable();
    move |c| sorted.binary_search(&c).is_ok()
}

fn offset(found: Option<usize>) -> i64 {
    found.map_or(-1, |at| at as i64)
}

fn in_range<T>(found: Option<T>) -> CallResult<T> {
    found.ok_or_else(|| failure("index out of range"))
}

fn slice_runes(s: &str, start: usize, end: usize) -> Option<&str> {
    let boundary = |rune| s.match_indices("").nth(rune).map(|(at, _)| at);
    s.get(boundary(start)?..boundary(end)?)
}

/// At most `n` parts, the last holding the rest. An empty separator splits between runes.
fn split<'a>(s: &'a str, separator: &str, n: i64, keep: bool) -> CallResult<Vec<&'a str>> {
    if n == 0 || (s.is_empty() && separator.is_empty()) {
        return Ok(Vec::new());
    }
    let cuts = s.match_indices(separator).map(|(at, _)| at);
    let cuts = cuts.filter(|&at| !separator.is_empty() || (at != 0 && at != s.len()));
    let (mut parts, mut start) = (Vec::new(), 0);
    for at in cuts.take(at_most(n) - 1) {
        check_elements(parts.len())?;
        let next = at + separator.len();
        parts.push(&s[start..if keep { next } else { at }]);
        start = next;
    }
    parts.push(&s[start..]);
    Ok(parts)
}

fn join(parts: &[&str], separator: &str) -> CallResult<String> {
    let with_separators = parts.iter().map(|part| part.len() + separator.len());
    check_bytes(
        with_separators
            .sum::<usize>()
            .saturating_sub(separator.len()),
    )?;
    Ok(parts.join(separator))
}

fn repeat(s: &str, count: usize) -> CallResult<String> {
    check_bytes(s.len().saturating_mul(count))?;
    Ok(s.repeat(count))
}

fn replace(s: &str, old: &str, new: &str, n: i64) -> CallResult<String> {
    let count = s.matches(old).take(at_most(n)).count();
    check_bytes(s.len() - count * old.len() + count * new.len())?;
    Ok(s.replacen(old, new, count))
}

fn map_initials(s: &str, map: fn(char) -> char) -> String {
    let before = std::iter::once(' ').chain(s.chars());
    let mapped = before.zip(s.chars());
    mapped
        .map(|(before, c)| if before.is_whitespace() { map(c) } else { c })
        .collect()
}

// As in Go, case conversion maps one rune to one rune, so `ß` has no upper case. Rust's own
// mappings may give several.

fn lower(c: char) -> char {
    c.to_lowercase().next().unwrap_or(c)
}

fn upper(c: char) -> char {
    let shifted = |by| char::from_u32(c as u32 + by).unwrap_or(c);
    let mut mapped = c.to_uppercase();
    match c {
        _ if mapped.len() == 1 => mapped.next().unwrap_or(c),
        'ᾀ'..='ᾇ' | 'ᾐ'..='ᾗ' | 'ᾠ'..='ᾧ' => shifted(8),
        'ᾳ' | 'ῃ' | 'ῳ' => shifted(9),
        _ => c,
    }
}

fn title(c: char) -> char {
    match c {
        'Ǆ'..='ǆ' => 'ǅ',
        'Ǉ'..='ǉ' => 'ǈ',
        'Ǌ'..='ǌ' => 'ǋ',
        'Ǳ'..='ǳ' => 'ǲ',
        'ა'..='ჿ' => c,
        _ => upper(c),
    }
}
