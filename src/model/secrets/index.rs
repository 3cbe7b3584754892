//! A set of secrets that may grow between searches, and whose size does not slow a search down.

use std::collections::BTreeSet;
use std::ops::{Bound, Range};
use std::sync::Arc;

use base64::Engine;
use md5::Md5;
use num_bigint::BigUint;
use rustc_hash::{FxHashMap, FxHashSet};
use sha1::Sha1;
use sha2::{Digest, Sha256, Sha512};

use super::decoding::LENIENT_BASE64;

/// A shorter secret occurs inside ordinary words by chance, so it matches only as a whole word.
pub const MIN_SUBSTRING_BYTES: usize = 6;
/// A longer secret is sought in pieces, which bounds the cost of a near miss.
const MAX_PATTERN_BYTES: usize = 1024;
/// An encoded key is also sought as a decimal number, unless that has fewer digits than this and so
/// would match ids and times.
const MIN_NUMBER_DIGITS: usize = 16;
/// Any run of this many bytes of a secret counts as a fragment of it.
const FRAGMENT: usize = 8;
/// A line of a secret that is shorter than `FRAGMENT` is a fragment too, down to this length.
const MIN_FRAGMENT_LENGTH: usize = 4;

#[derive(Default)]
pub struct SecretIndex {
    texts: FxHashSet<Arc<str>>,
    /// Texts that are not in `patterns` yet. They are added lazily, since most secrets are never
    /// searched for.
    pending: Vec<Arc<str>>,
    patterns: Patterns,
}

/// The byte strings to search for: each secret, and the forms derived from it.
#[derive(Default)]
pub struct Patterns {
    short: FxHashSet<Box<[u8]>>,
    long: BTreeSet<Box<[u8]>>,
    /// The first bytes of each long pattern, which rule out most positions with one lookup.
    prefixes: FxHashSet<[u8; MIN_SUBSTRING_BYTES]>,
}

impl SecretIndex {
    pub fn insert(&mut self, text: Arc<str>) {
        if !text.trim().is_empty() && self.texts.insert(text.clone()) {
            self.pending.push(text);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.texts.is_empty()
    }

    pub fn texts(&self) -> impl Iterator<Item = &Arc<str>> {
        self.texts.iter()
    }

    pub fn patterns(&mut self) -> &Patterns {
        for text in self.pending.drain(..) {
            self.patterns.add_forms(&text);
        }
        &self.patterns
    }

    /// Where `text` has a fragment of any secret. Unlike `Patterns::find`, this scans every secret.
    pub fn fragments_in(&self, text: &str) -> Vec<Range<usize>> {
        let mut places: FxHashMap<&[u8], Vec<usize>> = FxHashMap::default();
        for (at, fragment) in text.as_bytes().windows(FRAGMENT).enumerate() {
            places.entry(fragment).or_default().push(at);
        }
        let mut found = Vec::new();
        for secret in &self.texts {
            let fragments = secret.as_bytes().windows(FRAGMENT);
            let starts = fragments.filter_map(|it| places.remove(it)).flatten();
            found.extend(starts.map(|at| at..at + FRAGMENT));
            let lines = secret.lines().map(str::trim);
            for line in lines.filter(|line| (MIN_FRAGMENT_LENGTH..FRAGMENT).contains(&line.len())) {
                found.extend(text.match_indices(line).map(|(at, _)| at..at + line.len()));
            }
        }
        found
    }
}

impl Patterns {
    /// Adds a secret, and those forms of it that decoding the searched text would not reveal.
    fn add_forms(&mut self, secret: &str) {
        let trimmed = secret.trim();
        self.add(trimmed.as_bytes());
        // The secret may itself be encoded, as a key or the data of a Kubernetes Secret is.
        let decoded = hex::decode(trimmed)
            .ok()
            .or_else(|| LENIENT_BASE64.decode(trimmed.trim_end_matches('=')).ok());
        // An unsalted hash gives the secret away too, since anyone can test guesses against it.
        let contents = decoded.as_deref().filter(|bytes| !bytes.is_empty());
        for bytes in contents.into_iter().chain([secret.as_bytes()]) {
            self.add_bytes(&Md5::digest(bytes));
            self.add_bytes(&Sha1::digest(bytes));
            self.add_bytes(&Sha256::digest(bytes));
            self.add_bytes(&Sha512::digest(bytes));
        }
        if trimmed.len() <= MAX_PATTERN_BYTES {
            self.add(trimmed.replace(' ', "+").as_bytes());
            for bytes in decoded
                .iter()
                .map(|it| it.trim_ascii())
                .chain([trimmed.as_bytes()])
            {
                if bytes.len() >= MIN_SUBSTRING_BYTES {
                    self.add_bytes(bytes);
                }
            }
            let number = decoded.map(|bytes| BigUint::from_bytes_be(&bytes).to_string());
            if let Some(number) = number.filter(|digits| digits.len() >= MIN_NUMBER_DIGITS) {
                self.add(number.as_bytes());
            }
        }
    }

    /// Adds the raw bytes, which match inside decoded base64, and their hex form.
    fn add_bytes(&mut self, bytes: &[u8]) {
        self.add(bytes);
        self.add(hex::encode(bytes).as_bytes());
    }

    fn add(&mut self, form: &[u8]) {
        if form.len() < MIN_SUBSTRING_BYTES {
            self.short.insert(form.into());
            return;
        }
        let last = &form[form.len().saturating_sub(MAX_PATTERN_BYTES)..];
        for piece in form.chunks_exact(MAX_PATTERN_BYTES).chain([last]) {
            self.prefixes
                .extend(piece.first_chunk::<MIN_SUBSTRING_BYTES>());
            self.long.insert(piece.into());
        }
    }

    /// Where patterns occur in `text`. Short ones of fewer than `shortest` bytes are ignored.
    pub fn find(&self, text: &[u8], shortest: usize) -> Vec<Range<usize>> {
        let mut found: Vec<Range<usize>> = Vec::new();
        if self.long.is_empty() {
            return found;
        }
        let splits_word = |at: usize| {
            let around = at.checked_sub(1).and_then(|before| text.get(before..=at));
            around.is_some_and(|pair| pair.iter().all(u8::is_ascii_alphanumeric))
        };
        for start in 0..text.len() {
            let rest = &text[start..];
            let word = || {
                let may_begin = !self.short.is_empty() && !splits_word(start);
                let lengths = (shortest..MIN_SUBSTRING_BYTES)
                    .rev()
                    .take_while(|_| may_begin);
                (lengths.filter(|&length| length <= rest.len() && !splits_word(start + length)))
                    .find(|&length| self.short.contains(&rest[..length]))
            };
            let Some(length) = self.longest_at_start_of(rest).or_else(word) else {
                continue;
            };
            match found.last_mut() {
                Some(last) if last.end >= start => last.end = last.end.max(start + length),
                _ => found.push(start..start + length),
            }
        }
        found
    }

    /// The length of the longest pattern that `text` starts with. A text sorts after all its
    /// prefixes, so the nearest pattern before it is tried. If that is not a prefix, no prefix can
    /// be longer than what the two have in common, and the search repeats with that.
    fn longest_at_start_of(&self, text: &[u8]) -> Option<usize> {
        self.prefixes
            .get(text.first_chunk::<MIN_SUBSTRING_BYTES>()?)?;
        let mut text = &text[..text.len().min(MAX_PATTERN_BYTES)];
        while text.len() >= MIN_SUBSTRING_BYTES {
            let up_to = (Bound::Unbounded, Bound::Included(text));
            let nearest = self.long.range::<[u8], _>(up_to).next_back()?;
            if text.starts_with(nearest) {
                return Some(nearest.len());
            }
            let common = text.iter().zip(nearest).take_while(|(a, b)| a == b);
            text = &text[..common.count()];
        }
        None
    }
}
