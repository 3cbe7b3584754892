//! `regexp`. The `Find` functions fail when nothing matches.

use std::collections::BTreeMap;

use regex::Captures;

use super::function::{CallResult, Fields, at_most, failure, functions};
use super::size::{
    MAX_BYTES, MAX_PATTERN_MIB, at_most_mib, check_bytes, check_elements, check_size,
};
use super::{Constants, Pattern, compile_regex};

pub const CONSTANTS: Constants = &[];

functions! {
    #[Search] Valid(pattern: &str) -> bool = compile_regex(pattern).map(|_| true)?;
    #[Search] Match(pattern: &str, s: &str) -> bool = compile_regex(pattern)?.is_match(s);
    QuoteMeta(s: &str) -> String = quote_meta(s);

    #[Search] Find(pattern: &str, s: &str) -> &str = find(pattern, s, 1, whole)?.remove(0);
    #[Search] FindAll(pattern: &str, s: &str, n: i64) -> Vec<&str> = find(pattern, s, n, whole)?;
    #[Search] FindSubmatch(pattern: &str, s: &str) -> Vec<&str> = find(pattern, s, 1, groups)?.remove(0);
    #[Search] FindAllSubmatch(pattern: &str, s: &str, n: i64) -> Vec<Vec<&str>> =
        find(pattern, s, n, groups)?;
    #[Search] FindNamedSubmatch(pattern: &str, s: &str) -> Fields = find(pattern, s, 1, named)?.remove(0);
    #[Search] FindAllNamedSubmatch(pattern: &str, s: &str, n: i64) -> Vec<Fields> =
        find(pattern, s, n, named)?;

    #[Search] ReplaceAll(pattern: &str, s: &str, template: &str) -> String =
        replace_all(pattern, s, template)?;
    #[Search] ReplaceAllLiteral(pattern: &str, s: &str, text: &str) -> String =
        replace(pattern, s, &[Piece::Text(text)])?;
}

fn quote_meta(s: &str) -> String {
    let escape = |c| r"\.+*?()|[]{}^$".contains(c).then_some('\\');
    s.chars()
        .flat_map(|c| escape(c).into_iter().chain([c]))
        .collect()
}

/// From one to `n` matches.
fn find<'a, T>(
    pattern: &str,
    s: &'a str,
    n: i64,
    extract: fn(&Pattern, &Captures<'a>) -> T,
) -> CallResult<Vec<T>> {
    let pattern = compile_regex(pattern)?;
    let (mut found, mut bytes) = (Vec::new(), 0);
    for captures in pattern.regex.captures_iter(s).take(at_most(n)) {
        check_elements(found.len() * captures.len())?;
        // Groups may nest, so together they can be many times as long as the text.
        bytes += captures
            .iter()
            .flatten()
            .map(|group| group.len())
            .sum::<usize>();
        check_bytes(bytes)?;
        found.push(extract(&pattern, &captures));
    }
    if found.is_empty() {
        return Err(failure("no match"));
    }
    Ok(found)
}

fn whole<'a>(_: &Pattern, captures: &Captures<'a>) -> &'a str {
    captures.get_match().as_str()
}

fn groups<'a>(_: &Pattern, captures: &Captures<'a>) -> Vec<&'a str> {
    let groups = captures.iter();
    groups
        .map(|group| group.map_or("", |group| group.as_str()))
        .collect()
}

fn named(pattern: &Pattern, captures: &Captures) -> Fields {
    let all = pattern
        .names
        .iter()
        .zip(groups(pattern, captures).split_off(1));
    let mut fields: BTreeMap<_, _> = all
        .map(|(name, text)| (name.as_str(), text.into()))
        .collect();
    fields.remove("");
    Fields::from_iter(fields)
}

enum Piece<'a> {
    Text(&'a str),
    Group(&'a str),
}

/// `$1`, `$name` and `${name}` stand for groups, and `$$` for a dollar, as does any other `$`.
fn pieces(template: &str) -> Vec<Piece<'_>> {
    let (mut pieces, mut rest) = (Vec::new(), template);
    while let Some((text, after)) = rest.split_once('$') {
        pieces.push(Piece::Text(text));
        let (piece, after) = match group_name(after) {
            Some((name, after)) => (Piece::Group(name), after),
            None => (Piece::Text("$"), after.strip_prefix('$').unwrap_or(after)),
        };
        pieces.push(piece);
        rest = after;
    }
    pieces.push(Piece::Text(rest));
    pieces
}

fn group_name(text: &str) -> Option<(&str, &str)> {
    let (inside, close) = text
        .strip_prefix('{')
        .map_or((text, ""), |rest| (rest, "}"));
    let after = inside.trim_start_matches(|c: char| c.is_alphanumeric() || c == '_');
    let name = &inside[..inside.len() - after.len()];
    Some((name, after.strip_prefix(close)?)).filter(|_| !name.is_empty())
}

fn group<'a>(pattern: &Pattern, captures: &Captures<'a>, name: &str) -> Option<&'a str> {
    let found = match name.parse() {
        Ok(index) if name == "0" || !name.starts_with('0') => captures.get(index),
        _ => (1..)
            .zip(&pattern.names)
            .find_map(|(index, known)| captures.get(index).filter(|_| known == name)),
    };
    found.map(|group| group.as_str())
}

pub fn replace_all(pattern: &str, s: &str, template: &str) -> CallResult<String> {
    replace(pattern, s, &pieces(at_most_mib(MAX_PATTERN_MIB, template)?))
}

fn replace(pattern: &str, s: &str, pieces: &[Piece]) -> CallResult<String> {
    let pattern = compile_regex(pattern)?;
    let (mut out, mut copied) = (String::new(), 0);
    for (count, captures) in (1..).zip(pattern.regex.captures_iter(s)) {
        // An empty group takes time but adds no bytes, so the number of pieces is limited too.
        check_size(count * pieces.len(), MAX_BYTES, "pieces")?;
        out.push_str(&s[copied..captures.get_match().start()]);
        copied = captures.get_match().end();
        for piece in pieces {
            out.push_str(match piece {
                Piece::Text(text) => text,
                Piece::Group(name) => group(&pattern, &captures, name).unwrap_or_default(),
            });
            check_bytes(out.len())?;
        }
    }
    Ok(out + &s[copied..])
}
