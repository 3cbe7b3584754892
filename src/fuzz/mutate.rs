//! Mutates inputs at three levels. Most changed bytes stop a parser at once; changed words and
//! changed nodes of JSON get past it, to the code that trusts its result.

use std::sync::LazyLock;

use rand::Rng;
use rand::seq::SliceRandom;
use regex::Regex;
use serde_json::{Value, json};

use super::FuzzRng;

#[rustfmt::skip]
pub const ODD_TEXTS: &[&str] = &[
    "", " ", "\n", "\r", "\t", "\0", "\u{1b}[2J", "\u{7f}", "\u{85}", "\u{9b}", "\u{2028}",
    "\u{202e}", "\u{feff}", "\u{ffff}", "é", "e\u{301}", "日本", "😀", "\"", "'", "\\", "%0A",
    "\n::error::", "<a>&", "]]>", "{0}", "[a](b)", ".", "..", "[", "[\"", "[0]", "module.", "/",
];

#[rustfmt::skip]
pub const ODD_NUMBERS: &[&str] = &[
    "0", "-1", "-0.0", "0.1", "1e-7", "255", "4294967296", "9223372036854775807",
    "-9223372036854775808", "18446744073709551615", "18446744073709551616", "1e400", "1e-400",
    "1e99999999999", "1e-9223372036854775808",
];

pub fn pick<'a, T>(rng: &mut FuzzRng, choices: &'a [T]) -> &'a T {
    choices.choose(rng).unwrap()
}

pub fn bytes(rng: &mut FuzzRng, original: &[u8]) -> Vec<u8> {
    let mut bytes = original.to_vec();
    for _ in 0..rng.gen_range(1..=3) {
        let at = rng.gen_range(0..=bytes.len());
        let piece = at..bytes.len().min(at + rng.gen_range(1..=16));
        match rng.gen_range(0..7) {
            0 | 1 if at < bytes.len() => bytes[at] ^= 1 << rng.gen_range(0..8),
            2 => bytes.truncate(at),
            3 => drop(bytes.drain(piece)),
            4 => {
                let copies = bytes[piece].repeat(*pick(rng, &[1, 2, 200]));
                bytes.splice(at..at, copies);
            }
            5 => drop(bytes.splice(at..at, pick(rng, ODD_TEXTS).bytes())),
            _ => bytes.insert(at, rng.r#gen()),
        }
    }
    bytes
}

/// Changes whole words and punctuation, to others from `donor` (another sample) or `vocabulary`.
pub fn words(rng: &mut FuzzRng, original: &str, donor: &str, vocabulary: &[&str]) -> Vec<u8> {
    static WORD: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?s)[0-9A-Za-z_#$+/]+| +|.").unwrap());
    let split = |text| Vec::from_iter(WORD.find_iter(text).map(|word| word.as_str()));
    let (mut words, donor) = (split(original), split(donor));
    for _ in 0..rng.gen_range(1..=3) {
        let at = rng.gen_range(0..=words.len());
        let next = at..words.len().min(at + 1);
        match rng.gen_range(0..8) {
            0 => drop(words.drain(next)),
            1 => words.insert(at, *pick(rng, ODD_TEXTS)),
            2 => drop(words.splice(next, [*pick(rng, vocabulary)])),
            3 => {
                let from = rng.gen_range(0..=donor.len());
                let phrase = donor[from..].iter().take(rng.gen_range(1..12));
                words.splice(next, phrase.copied());
            }
            4 | 5 => {
                let is_value = |word: &str| word.starts_with(char::is_alphanumeric);
                let values = Vec::from_iter(words.iter().copied().filter(|word| is_value(word)));
                if let Some(word) = words[at..].iter_mut().find(|word| is_value(word)) {
                    let choices = *pick(rng, &[&values, ODD_NUMBERS]);
                    *word = *pick(rng, choices);
                }
            }
            _ => words.insert(at, *pick(rng, vocabulary)),
        }
    }
    words.concat().into()
}

/// Changes a few nodes. The result is still JSON.
pub fn json(rng: &mut FuzzRng, original: &Value) -> Value {
    let mut document = original.clone();
    for _ in 0..rng.gen_range(1..=3) {
        let other_node = any_node(rng, &mut document).clone();
        let node = any_node(rng, &mut document);
        match (rng.gen_range(0..6), node) {
            (0..3, Value::String(text)) => *text = string(rng, text),
            (0..3, Value::Bool(flag)) => *flag ^= true,
            (0..4, node @ Value::Number(_)) => *node = pick(rng, ODD_NUMBERS).parse().unwrap(),
            (0, Value::Array(items)) => drop(items.pop()),
            (1, Value::Array(items)) => items.extend(items.clone()),
            (2, Value::Array(items)) => items.push(other_node),
            (0..3, Value::Object(fields)) if !fields.is_empty() => {
                let keys = Vec::from_iter(fields.keys().cloned());
                let key = pick(rng, &keys);
                let value = fields.shift_remove(key).unwrap();
                if rng.r#gen() {
                    fields.insert(string(rng, key), value);
                }
            }
            (4, node) => *node = other_node,
            (_, node) => {
                let others = [
                    json!(null),
                    json!(true),
                    json!([]),
                    json!({}),
                    json!([node]),
                ];
                *node = pick(rng, &others).clone();
            }
        }
    }
    document
}

/// Mutates a string. If it holds a JSON object, as a signed text does, that object is mutated.
fn string(rng: &mut FuzzRng, text: &str) -> String {
    if let Ok(inner @ Value::Object(_)) = text.parse() {
        return json(rng, &inner).to_string();
    }
    let (start, end) = text.split_at(text.floor_char_boundary(rng.gen_range(0..=text.len())));
    let odd = *pick(rng, ODD_TEXTS);
    pick(rng, &[[start, odd, end], [start, odd, ""], ["", odd, ""]]).concat()
}

fn any_node<'a>(rng: &mut FuzzRng, value: &'a mut Value) -> &'a mut Value {
    let count = match &*value {
        Value::Array(items) => items.len(),
        Value::Object(fields) => fields.len(),
        _ => 0,
    };
    if count == 0 || rng.gen_ratio(1, 8) {
        return value;
    }
    let index = rng.gen_range(0..count);
    let child = match value {
        Value::Object(fields) => fields.values_mut().nth(index).unwrap(),
        list => &mut list[index],
    };
    any_node(rng, child)
}
