//! `html`.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use super::Constants;
use super::function::functions;

/// The length of the longest legacy entity name that needs no semicolon, such as `middot`.
const MAX_BARE_NAME_LEN: usize = 6;

pub const CONSTANTS: Constants = &[];

functions! {
    Escape(text: &str) -> String = escape(text);
    Unescape(text: &str) -> String = unescape(text);
}

/// Escapes as a template does, except that NUL is kept.
fn escape(text: &str) -> String {
    let parts: Vec<_> = text.split('\0').map(gotmpl::html_escape).collect();
    parts.join("\0")
}

fn unescape(text: &str) -> String {
    let mut parts = text.split('&');
    let mut out = String::from(parts.next().unwrap_or_default());
    for part in parts {
        let (meant, rest) = (numbered(part).or_else(|| named(part))).unwrap_or(("&".into(), part));
        out.extend([&meant, rest]);
    }
    out
}

/// What the reference at the start of `text` stands for, and what follows it.
fn numbered(text: &str) -> Option<(String, &str)> {
    let (length, text) = (text.len(), text.strip_prefix('#')?);
    let (radix, text) = text
        .strip_prefix(['x', 'X'])
        .map_or((10, text), |hex| (16, hex));
    let rest = text.trim_start_matches(|c: char| c.is_digit(radix));
    let digits = &text[..text.len() - rest.len()];
    // As in cue, `&#9` is too short to be a reference.
    let rest =
        Some(rest.strip_prefix(';').unwrap_or(rest)).filter(|rest| length - rest.len() > 2)?;
    let meant = match u32::from_str_radix(digits, radix).unwrap_or(0) {
        0 => None,
        code @ 0x80..=0x9f => {
            let byte = [code as u8];
            let (text, _) = encoding_rs::WINDOWS_1252.decode_without_bom_handling(&byte);
            text.chars().next()
        }
        code => char::from_u32(code),
    };
    let meant = meant.unwrap_or(char::REPLACEMENT_CHARACTER);
    Some((meant.into(), rest))
}

fn named(text: &str) -> Option<(String, &str)> {
    static NAMES: LazyLock<FxHashMap<&str, &str>> = LazyLock::new(|| {
        // cue lacks the two entities that are shorter than the text that they stand for.
        let all =
            (entities::ENTITIES.iter()).filter(|each| each.characters.len() <= each.entity.len());
        all.map(|each| (&each.entity[1..], each.characters))
            .collect()
    });
    let letters = text.bytes().take_while(u8::is_ascii_alphanumeric).count();
    let bare = (1..=letters.min(MAX_BARE_NAME_LEN)).rev();
    [letters + 1].into_iter().chain(bare).find_map(|length| {
        let (name, rest) = text.split_at_checked(length)?;
        Some((NAMES.get(name)?.to_string(), rest))
    })
}
