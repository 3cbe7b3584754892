//! Functions of strings. A character is what a reader sees as one: a grapheme cluster.

use pravo_cue::stdlib::{Pattern, compile_regex, go};
use regex::Captures;
use unicode_segmentation::UnicodeSegmentation;

use super::Function;
use super::call::*;
use crate::hcl::value::{Error, Type, Value, normalized};

/// Declares a function that returns a string.
pub const fn string_function(
    name: &'static str,
    parameters: &'static [Parameter],
    body: Body,
) -> Function {
    function(name, parameters, body).returning(string)
}

/// Declares a function of two strings that returns a bool.
const fn predicate(name: &'static str, body: Body) -> Function {
    function(name, &[STRING, STRING], body).returning(boolean)
}

const SEARCH: &[Parameter] = &[STRING.or_unknown(); 2];

pub const FUNCTIONS: &[Function] = &[
    string_function("chomp", &[STRING], |call| {
        text(call.text(0).trim_end_matches(['\r', '\n']))
    }),
    string_function("indent", &[NUMBER, STRING], indent),
    string_function("join", &[STRING, STRINGS], join).variadic(STRINGS),
    string_function("lower", &[STRING], |call| {
        text(String::from_iter(call.text(0).chars().map(lower)))
    }),
    string_function("upper", &[STRING], |call| {
        text(String::from_iter(call.text(0).chars().map(upper)))
    }),
    string_function("title", &[STRING], title),
    string_function("replace", &[STRING; 3], replace),
    string_function("strrev", &[STRING], |call| {
        text(String::from_iter(call.text(0).graphemes(true).rev()))
    }),
    string_function("substr", &[STRING, NUMBER, NUMBER], substring),
    string_function("trim", &[STRING; 2], |call| {
        text(call.text(0).trim_matches(|c| call.text(1).contains(c)))
    }),
    string_function("trimprefix", &[STRING; 2], |call| {
        text(
            call.text(0)
                .strip_prefix(call.text(1))
                .unwrap_or(call.text(0)),
        )
    }),
    string_function("trimsuffix", &[STRING; 2], |call| {
        text(
            call.text(0)
                .strip_suffix(call.text(1))
                .unwrap_or(call.text(0)),
        )
    }),
    string_function("trimspace", &[STRING], |call| text(call.text(0).trim())),
    function("startswith", &[STRING.or_unknown(), STRING], starts_with).returning(boolean),
    predicate("endswith", |call| {
        Ok(Value::bool(call.text(0).ends_with(call.text(1))))
    }),
    predicate("strcontains", |call| {
        Ok(Value::bool(call.text(0).contains(call.text(1))))
    })
    .nullable(),
    function("split", &[STRING; 2], split).returning(strings),
    function("regex", SEARCH, first_match),
    function("regexall", SEARCH, all_matches),
];

fn starts_with(call: &mut Call) -> CallResult {
    let (whole, wanted) = (call.value(0), call.text(1));
    let known = whole.as_str().unwrap_or(whole.prefix());
    Ok(match whole.is_known() || known.len() >= wanted.len() {
        true => Value::bool(known.starts_with(wanted)),
        false => Value::unknown(Type::Bool),
    })
}

fn lower(c: char) -> char {
    c.to_lowercase().next().unwrap_or(c)
}

/// Maps one character to one character, so `ß`, whose capital is two letters, is unchanged.
fn upper(c: char) -> char {
    let shifted = |by| char::from_u32(u32::from(c) + by).unwrap_or(c);
    let mut capital = c.to_uppercase();
    match c {
        _ if capital.len() == 1 => capital.next().unwrap_or(c),
        // Greek letters with an iota below.
        '\u{1f80}'..='\u{1f87}' | '\u{1f90}'..='\u{1f97}' | '\u{1fa0}'..='\u{1fa7}' => shifted(8),
        '\u{1fb3}' | '\u{1fc3}' | '\u{1ff3}' => shifted(9),
        _ => c,
    }
}

fn title(call: &mut Call) -> CallResult {
    let separates = |c: char| match c.is_ascii() {
        true => !c.is_ascii_alphanumeric() && c != '_',
        false => c.is_whitespace(),
    };
    let initial = |c| match c {
        // Digraphs have a third case, and Georgian has none at the start of a word.
        'Ǆ'..='ǆ' => 'ǅ',
        'Ǉ'..='ǉ' => 'ǈ',
        'Ǌ'..='ǌ' => 'ǋ',
        'Ǳ'..='ǳ' => 'ǲ',
        '\u{10d0}'..='\u{10ff}' => c,
        _ => upper(c),
    };
    let previous = [' '].into_iter().chain(call.text(0).chars());
    let pairs = previous.zip(call.text(0).chars());
    text(String::from_iter(pairs.map(|(before, c)| {
        if separates(before) { initial(c) } else { c }
    })))
}

fn indent(call: &mut Call) -> CallResult {
    let spaces = call.count(0)?;
    check_bytes(spaces)?;
    replace_text(call.text(1), "\n", &format!("\n{}", " ".repeat(spaces)))
}

fn join(call: &mut Call) -> CallResult {
    if !call.is_wholly_known() {
        return Ok(Value::unknown(Type::String));
    }
    let lists = (1..call.arguments.len()).map(|index| call.texts(index));
    let (parts, separator) = (
        lists.collect::<CallResult<Vec<_>>>()?.concat(),
        call.text(0),
    );
    check_bytes(parts.iter().map(|part| part.len() + separator.len()).sum())?;
    text(parts.join(separator))
}

fn replace(call: &mut Call) -> CallResult {
    let (within, old, new) = (call.text(0), call.text(1), call.text(2));
    match old.strip_prefix('/').and_then(|old| old.strip_suffix('/')) {
        Some(pattern) => text(go::replace_all(pattern, within, new)?),
        None => replace_text(within, old, new),
    }
}

fn replace_text(within: &str, old: &str, new: &str) -> CallResult {
    check_bytes(within.matches(old).count().saturating_mul(new.len()))?;
    text(within.replace(old, new))
}

fn split(call: &mut Call) -> CallResult {
    let (separator, whole) = (call.text(0), call.text(1));
    let parts = (whole.split(separator)).filter(|part| !separator.is_empty() || !part.is_empty());
    check_elements(parts.clone().count())?;
    Ok(list_of_strings(parts))
}

fn substring(call: &mut Call) -> CallResult {
    let (offset, length) = (call.int(1)?, call.int(2)?);
    let characters = call.text(0).graphemes(true);
    let skipped = match offset {
        0.. => offset,
        _ => (characters.clone().count() as i64 + offset).max(0),
    };
    // OpenTofu takes all the rest when a length of zero comes with a negative offset.
    let taken = match length < 0 || (length == 0 && offset < 0) {
        true => usize::MAX,
        false => length as usize,
    };
    text(String::from_iter(
        characters.skip(skipped as usize).take(taken),
    ))
}

/// A match is a string, a tuple of its groups, or an object of its named groups.
fn matched(pattern: &Pattern, captures: Option<&Captures>) -> CallResult {
    let group = |index| match captures.and_then(|captures| captures.get(index)) {
        Some(found) => Value::string(found.as_str()),
        None => Value::null(Type::String),
    };
    let names = &pattern.names;
    let groups = (1..=names.len()).map(group);
    match names.iter().filter(|name| name.is_empty()).count() {
        _ if names.is_empty() => Ok(group(0)),
        0 => Ok(Value::object(
            names
                .iter()
                .map(|name| normalized(name))
                .zip(groups)
                .collect(),
        )),
        unnamed if unnamed == names.len() => Ok(Value::tuple(groups)),
        _ => Err(Error::invalid(
            "the pattern has both named and unnamed groups",
        )),
    }
}

fn first_match(call: &mut Call) -> CallResult {
    let Some(source) = call.value(0).as_str() else {
        return Ok(Value::unknown(Type::Dynamic));
    };
    let pattern = compile_regex(source)?;
    if !call.is_known() {
        return Ok(Value::unknown(matched(&pattern, None)?.ty()));
    }
    let captures = pattern.regex.captures(call.text(1));
    let found = matched(&pattern, captures.as_ref())?;
    (captures.map(|_| found))
        .ok_or_else(|| Error::invalid("the pattern matches no part of the string"))
}

fn all_matches(call: &mut Call) -> CallResult {
    let Some(source) = call.value(0).as_str() else {
        return Ok(Value::unknown(Type::List(Type::Dynamic.into())));
    };
    let pattern = compile_regex(source)?;
    let element = matched(&pattern, None)?.ty();
    let (mut found, mut bytes) = (Vec::new(), 0);
    for captures in pattern.regex.captures_iter(call.text(1)) {
        bytes += captures
            .iter()
            .flatten()
            .map(|group| group.len())
            .sum::<usize>();
        check_bytes(bytes)?;
        check_elements(found.len() * captures.len())?;
        found.push(matched(&pattern, Some(&captures))?);
    }
    Ok(unknown_unless(Value::list(element, found), call.is_known()))
}
