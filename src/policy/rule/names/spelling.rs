//! Whether one name is a slip for another.
//!
//! A name that is known to be wrong gets the nearest right one as a `guess`. Where a name may well
//! exist unseen, it is refused only if it `resembles` another, which is a much closer likeness.

use pravo_cue::nearest;

/// The words of other tools, and what the document calls the same thing.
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

pub fn advice(guess: Option<String>) -> String {
    guess.map_or_else(String::new, |guess| format!(", did you mean {guess:?}"))
}

/// They differ in case and separators alone, or by one slip of the finger. A plural is no such
/// slip, since `tag` and `tags` may both exist.
pub fn resembles(wrong: &str, right: &str) -> bool {
    let (wrong, right) = (letters(wrong), letters(right));
    wrong == right
        || match slip(&wrong, &right) {
            Some(Slip::Swap) => wrong.len() > 2,
            Some(Slip::Extra | Slip::Other) => wrong.len().max(right.len()) >= LONG_WORD,
            Some(Slip::Ending) | None => false,
        }
}

/// The same, or one is the plural of the other.
pub fn resembles_or_counts(wrong: &str, right: &str) -> bool {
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

/// For providers' types, of which many differ in one short word, as `aws_ecs_cluster` and
/// `aws_eks_cluster` do.
pub fn resembles_type(wrong: &str, right: &str) -> bool {
    if wrong.len().abs_diff(right.len()) > 2 {
        return false;
    }
    let [own, other] = [wrong, right].map(|name| Vec::from_iter(name.split('_').map(letters)));
    let mut differing = own.iter().zip(&other).filter(|(a, b)| a != b);
    let is_slip = |a: &[u8], b: &[u8]| match slip(a, b) {
        Some(Slip::Swap | Slip::Extra) => a.len().max(b.len()) > 3,
        Some(Slip::Other) => a.len() >= LONG_WORD,
        Some(Slip::Ending) | None => false,
    };
    letters(wrong) == letters(right)
        || own.len() == other.len()
            && matches!((differing.next(), differing.next()), (Some((a, b)), None) if is_slip(a, b))
}

fn letters(name: &str) -> Vec<u8> {
    let kept = name.bytes().filter(|byte| !b"_-. ".contains(byte));
    kept.map(|byte| byte.to_ascii_lowercase()).collect()
}

enum Slip {
    /// Two neighbours have changed places.
    Swap,
    /// One has a letter more.
    Extra,
    /// The same, but it makes another word: `route`, `routes` and `router`.
    Ending,
    /// One letter stands for another.
    Other,
}

/// The one slip that turns `a` into `b`. A digit is never one: `ipv4` is not meant as `ipv6`.
fn slip(a: &[u8], b: &[u8]) -> Option<Slip> {
    let (short, long) = if a.len() <= b.len() { (a, b) } else { (b, a) };
    let same = short.iter().zip(long).take_while(|(a, b)| a == b).count();
    let is_letter = |byte: &u8| !byte.is_ascii_digit();
    Some(match (&short[same..], &long[same..]) {
        ([], [b's' | b'r' | b'd']) => Slip::Ending,
        (rest, [extra, more @ ..]) if rest == more && is_letter(extra) => Slip::Extra,
        ([a, b, rest @ ..], [c, d, more @ ..]) if (a, b, rest) == (d, c, more) => Slip::Swap,
        ([a, rest @ ..], [b, more @ ..]) if rest == more && is_letter(a) && is_letter(b) => {
            Slip::Other
        }
        _ => return None,
    })
}
