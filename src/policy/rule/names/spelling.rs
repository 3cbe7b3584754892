//! Decides whether one name is a typo for another.
//!
//! A name that is known to be wrong gets the nearest right one as a `guess`. A name that may exist
//! in a schema that was not given is refused only if it `resembles` a known one, which is a much
//! stricter test.

use pravo_cue::nearest;

/// Terms from other tools, each with the document's name for the same thing.
const SYNONYMS: [(&str, &str); 11] = [
    ("destroy", "delete"),
    ("remove", "delete"),
    ("add", "create"),
    ("change", "update"),
    ("modify", "update"),
    ("recreate", "replace"),
    ("connect", "call"),
    ("resource", "managed"),
    ("address", "addr"),
    ("resource_changes", "changes"),
    ("object", "after"),
];

/// A word this long is unlikely to be one letter away from another real word.
const LONG_WORD: usize = 6;

/// The nearest of `names`, if any is near.
pub fn guess<'n>(wrong: &str, names: impl Iterator<Item = &'n str>) -> Option<String> {
    let names: Vec<_> = names.collect();
    let synonym = SYNONYMS
        .iter()
        .find(|(other, ours)| other.eq_ignore_ascii_case(wrong) && names.contains(ours));
    let found = synonym.map(|(_, ours)| *ours);
    found.or_else(|| nearest(wrong, names)).map(str::to_owned)
}

pub fn did_you_mean(guess: Option<String>) -> String {
    guess.map_or_else(String::new, |guess| format!(", did you mean {guess:?}"))
}

/// Whether two names differ only in case and separators, or by one typo. A plural is no typo, since
/// `tag` and `tags` may both exist.
pub fn resembles(wrong: &str, right: &str) -> bool {
    let (wrong, right) = (letters(wrong), letters(right));
    wrong == right
        || match typo_between(&wrong, &right) {
            Some(Typo::Swap) => wrong.len() > 2,
            Some(Typo::Extra | Typo::Substitution) => wrong.len().max(right.len()) >= LONG_WORD,
            Some(Typo::Ending) | None => false,
        }
}

/// Like `resembles`, but also true if one name is the plural of the other.
pub fn resembles_or_is_plural(wrong: &str, right: &str) -> bool {
    resembles(wrong, right) || is_plural(wrong, right) || is_plural(right, wrong)
}

pub fn is_plural(many: &str, one: &str) -> bool {
    if !many.ends_with(['s', 'S']) || many.len().abs_diff(one.len()) > 3 {
        return false;
    }
    let (many, one) = (letters(many), letters(one));
    let stem = one.strip_suffix(b"y").map(|stem| (stem, "ies"));
    let mut forms = [(&one[..], "s"), (&one[..], "es")].into_iter().chain(stem);
    forms.any(|(stem, ending)| many.strip_prefix(stem) == Some(ending.as_bytes()))
}

/// A stricter `resembles` for providers' types, many of which differ in one short word, as
/// `aws_ecs_cluster` and `aws_eks_cluster` do.
pub fn resembles_type(wrong: &str, right: &str) -> bool {
    if wrong.len().abs_diff(right.len()) > 2 {
        return false;
    }
    let [own, other] = [wrong, right].map(|name| Vec::from_iter(name.split('_').map(letters)));
    let mut differing = own.iter().zip(&other).filter(|(a, b)| a != b);
    let is_typo = |a: &[u8], b: &[u8]| match typo_between(a, b) {
        Some(Typo::Swap | Typo::Extra) => a.len().max(b.len()) > 3,
        Some(Typo::Substitution) => a.len() >= LONG_WORD,
        Some(Typo::Ending) | None => false,
    };
    letters(wrong) == letters(right)
        || own.len() == other.len()
            && matches!((differing.next(), differing.next()), (Some((a, b)), None) if is_typo(a, b))
}

fn letters(name: &str) -> Vec<u8> {
    let kept = name.bytes().filter(|byte| !b"_-. ".contains(byte));
    kept.map(|byte| byte.to_ascii_lowercase()).collect()
}

enum Typo {
    /// Two adjacent letters are swapped.
    Swap,
    /// One name has an extra letter.
    Extra,
    /// The extra letter is at the end and makes another word: `route`, `routes` and `router`.
    Ending,
    /// One letter replaces another.
    Substitution,
}

/// The single typo that turns `a` into `b`. An added or replaced digit is not one: `ipv4` is not
/// meant as `ipv6`.
fn typo_between(a: &[u8], b: &[u8]) -> Option<Typo> {
    let (short, long) = if a.len() <= b.len() { (a, b) } else { (b, a) };
    let same = short.iter().zip(long).take_while(|(a, b)| a == b).count();
    let is_letter = |byte: &u8| !byte.is_ascii_digit();
    Some(match (&short[same..], &long[same..]) {
        ([], [b's' | b'r' | b'd']) => Typo::Ending,
        (rest, [extra, more @ ..]) if rest == more && is_letter(extra) => Typo::Extra,
        ([a, b, rest @ ..], [c, d, more @ ..]) if (a, b, rest) == (d, c, more) => Typo::Swap,
        ([a, rest @ ..], [b, more @ ..]) if rest == more && is_letter(a) && is_letter(b) => {
            Typo::Substitution
        }
        _ => return None,
    })
}
