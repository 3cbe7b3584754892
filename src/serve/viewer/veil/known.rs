//! Finds copies of secrets, in time that does not grow with their number.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use aho_corasick::{AhoCorasick, AhoCorasickKind, BuildError};
use base64::prelude::{BASE64_STANDARD_NO_PAD, Engine};
use percent_encoding::percent_decode_str;

use crate::engine::run::values::SENSITIVE;

/// A shorter secret occurs inside ordinary words by chance, so only an equal text counts.
const DISTINCTIVE_LENGTH: usize = 6;

pub struct Known {
    long: AhoCorasick,
    short: HashSet<Box<str>>,
}

impl Known {
    pub fn new(secrets: &BTreeSet<Arc<str>>) -> Result<Known, BuildError> {
        let texts = (secrets.iter().map(|secret| secret.trim())).filter(|text| !text.is_empty());
        let (long, short): (Vec<_>, Vec<_>) =
            texts.partition(|text| text.len() >= DISTINCTIVE_LENGTH);
        // A copy inside a JSON document or a message is escaped.
        let escaped = long.iter().filter_map(|&text| {
            let quoted = serde_json::Value::from(text).to_string();
            (quoted.len() > text.len() + 2).then(|| quoted[1..quoted.len() - 1].to_owned())
        });
        let escaped: Vec<_> = escaped.collect();
        let long = long.into_iter().chain(escaped.iter().map(String::as_str));
        // The default for a few secrets is a DFA, which takes hundreds of bytes for each of theirs.
        let compact = Some(AhoCorasickKind::ContiguousNFA);
        Ok(Known {
            long: AhoCorasick::builder().kind(compact).build(long)?,
            short: short.into_iter().map(Into::into).collect(),
        })
    }

    pub fn occurs_in(&self, text: &str) -> bool {
        self.short.contains(text.trim())
            || self.long.is_match(text)
            || decoded(text).is_some_and(|plain| self.long.is_match(&plain))
    }

    pub fn scrub(&self, text: String) -> String {
        let found = self.long.find_overlapping_iter(&text);
        let mut spans: Vec<_> = found.map(|found| (found.start(), found.end())).collect();
        if spans.is_empty() {
            return text;
        }
        spans.sort_unstable();
        let (mut scrubbed, mut copied) = (String::new(), 0);
        for (start, end) in spans {
            if start >= copied {
                scrubbed += &text[copied..start];
                scrubbed += SENSITIVE;
            }
            copied = copied.max(end);
        }
        scrubbed + &text[copied..]
    }
}

/// A password is escaped in a URL, and a start-up script is often given in base64.
fn decoded(text: &str) -> Option<Vec<u8>> {
    if text.contains('%') {
        return Some(percent_decode_str(text).collect());
    }
    let digits = String::from_iter(text.lines().map(str::trim));
    let digits = digits.trim_end_matches('=');
    BASE64_STANDARD_NO_PAD.decode(digits).ok()
}
