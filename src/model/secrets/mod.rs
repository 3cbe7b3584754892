//! Collects the secrets of a run, and finds and masks copies of them in other text and values.
//!
//! A mark of sensitivity follows a value through CUE, but not through a provider, a file or a
//! person. A provider quotes a token in an error, makes an id of a password's hash, or reads back
//! what another resource wrote; a person pastes a key into `--reason`. So such text is searched.
//!
//! Not every value of a sensitive attribute is worth hiding everywhere. A parameter store takes
//! `"us-east-1"` as a sensitive value, and a plan without its regions and ARNs cannot be reviewed.
//! So a secret is either *declared* (the root marks it, or a provider generated it) or merely
//! *seen*. Messages are masked for both. Values are masked for the declared secrets, and for the
//! seen ones of their own object.

mod decoding;
mod index;
mod maps;

use std::ops::Range;
use std::sync::Arc;

use parking_lot::Mutex;
use pravo_cue::Data;
use pravo_cue::syntax::descend;

use super::{AttrPath, AttrStep, Value};
use index::{MIN_SUBSTRING_BYTES, SecretIndex};
use maps::SecretMaps;

/// The text that replaces a secret.
pub const SENSITIVE: &str = "(sensitive)";

/// A shorter secret, such as `1` or `tcp`, equals too many ordinary values to mark any of them.
const MIN_COPY_LENGTH: usize = 4;

/// A growing set of secrets. Clones share it.
#[derive(Clone, Default)]
pub struct Secrets {
    declared: Arc<Mutex<SecretIndex>>,
    seen: Arc<Mutex<SecretIndex>>,
    maps: Arc<Mutex<SecretMaps>>,
}

/// Adding secrets.
impl Secrets {
    /// The secrets at these paths of one value.
    pub fn of(value: &Value, sensitive: &[AttrPath]) -> Secrets {
        let secrets = Secrets::default();
        secrets.add_seen(value, sensitive);
        secrets
    }

    pub fn add_seen_text(&self, text: Arc<str>) {
        self.seen.lock().insert(text);
    }

    pub fn add_declared_text(&self, text: Arc<str>) {
        self.declared.lock().insert(text);
    }

    pub fn add_seen(&self, value: &Value, sensitive: &[AttrPath]) {
        insert_at(&self.seen, value, sensitive);
        self.add_maps(value, sensitive);
    }

    pub fn add_declared(&self, value: &Value, sensitive: &[AttrPath]) {
        insert_at(&self.declared, value, sensitive);
        self.add_maps(value, sensitive);
    }

    /// Notes the maps at these paths, so that where a copy of one is masked, its keys are too.
    pub fn add_maps(&self, value: &Value, sensitive: &[AttrPath]) {
        self.maps.lock().add(value, sensitive);
    }

    /// Adds the parts of `data` that are marked sensitive, as seen secrets.
    pub fn add_seen_from_data(&self, data: &Data) {
        insert_marked(&mut self.seen.lock(), data, false);
    }

    /// The declared secrets alone.
    pub fn declared(&self) -> Secrets {
        Secrets {
            declared: self.declared.clone(),
            seen: Arc::default(),
            maps: self.maps.clone(),
        }
    }

    /// The declared secrets, and the seen ones that do not look like an ordinary word or a region.
    pub fn distinctive(&self) -> Secrets {
        let (distinctive, seen) = (self.declared(), self.seen.lock());
        let texts = seen.texts().filter(|text| !is_ordinary(text));
        texts.for_each(|text| distinctive.add_seen_text(text.clone()));
        distinctive
    }
}

/// Finding copies.
impl Secrets {
    pub fn is_empty(&self) -> bool {
        self.declared.lock().is_empty() && self.seen.lock().is_empty()
    }

    /// Whether a value with this text gives a secret away.
    pub fn occur_in(&self, text: &str) -> bool {
        !self.find(text, MIN_COPY_LENGTH).is_empty()
    }

    /// Whether some part of a value, or some key in it, gives a secret away.
    pub fn occur_within(&self, value: &Value) -> bool {
        let mut found = Vec::new();
        let mut inside = AttrPath(vec![AttrStep::Index(0)]);
        collect_copies(self, value, &mut inside, &[], &mut found);
        !found.is_empty()
    }

    /// Adds to `sensitive` each place in these versions of one object that holds a copy of a
    /// declared secret, or of a distinctive one of the object itself.
    pub fn mark_copies(&self, versions: &[&Value], sensitive: &mut Vec<AttrPath>) {
        let own = self.declared();
        (versions.iter()).for_each(|version| own.add_seen(version, sensitive));
        own.distinctive().mark_all_copies(versions, sensitive);
    }

    /// Like `mark_copies`, but for every secret, declared or seen.
    pub fn mark_all_copies(&self, versions: &[&Value], sensitive: &mut Vec<AttrPath>) {
        if self.is_empty() {
            return;
        }
        sensitive.sort();
        let mut found = Vec::new();
        for version in versions {
            collect_copies(
                self,
                version,
                &mut AttrPath::default(),
                sensitive,
                &mut found,
            );
        }
        let maps = self.maps.lock();
        (found.iter_mut()).for_each(|path| maps.widen_to_copy(path, versions));
        sensitive.extend(found);
        let types = sensitive
            .iter()
            .filter_map(|it| maps::type_naming(it, versions));
        sensitive.extend(Vec::from_iter(types));
        // A path that leads into a secret may spell one of its keys.
        AttrPath::keep_outermost(sensitive);
    }

    /// Masks every secret in a message, however short.
    pub fn mask(&self, text: &str) -> String {
        masked(text, self.find(text, 1))
    }

    /// Masks text that a person wrote: every secret, and every unusual word that occurs inside one.
    /// A token that has been rotated may be known only as a part of the file that it was written
    /// into.
    pub fn mask_quotations(&self, text: &str) -> String {
        let mut spans = self.find(text, 1);
        let (declared, seen) = (self.declared.lock(), self.seen.lock());
        let mut start = 0;
        for piece in text.split_inclusive(ends_word) {
            let word = piece
                .trim_end_matches(ends_word)
                .trim_end_matches(['.', '!', '?']);
            let mut secrets = declared.texts().chain(seen.texts());
            if word.len() >= MIN_SUBSTRING_BYTES
                && !is_ordinary(word)
                && secrets.any(|it| it.contains(word))
            {
                spans.push(start..start + word.len());
            }
            start += piece.len();
        }
        masked(text, spans)
    }

    /// Masks what [`Secrets::occur_in`] would find, in text that is made of values.
    pub fn mask_copies(&self, text: &str) -> String {
        self.mask_copies_beside(text, "")
    }

    /// Like `mask_copies`, but leaves what also occurs in `public`, a text that is shown anyway.
    /// Masking that would only reveal that it is a secret.
    pub fn mask_copies_beside(&self, text: &str, public: &str) -> String {
        let mut spans = self.find(text, MIN_COPY_LENGTH);
        spans.retain(|span| !(text.get(span.clone())).is_some_and(|copy| public.contains(copy)));
        masked(text, spans)
    }

    /// As `mask`, and also without any fragment of one of `sent`: a provider may quote one line of
    /// a key, or one folder of a path.
    pub fn mask_with_fragments(&self, text: &str, sent: &Secrets) -> String {
        let mut spans = self.find(text, 1);
        for index in [&sent.declared, &sent.seen] {
            spans.extend(index.lock().fragments_in(text));
        }
        masked(text, spans)
    }

    fn find(&self, text: &str, shortest: usize) -> Vec<Range<usize>> {
        let (mut declared, mut seen) = (self.declared.lock(), self.seen.lock());
        if declared.is_empty() && seen.is_empty() {
            return Vec::new();
        }
        let patterns = [declared.patterns(), seen.patterns()];
        decoding::search(text.as_bytes(), &|bytes, is_decoded| {
            // Decoded text is often noise, in which a short secret could occur by chance.
            let shortest = if is_decoded {
                MIN_COPY_LENGTH
            } else {
                shortest
            };
            let found = patterns.iter().flat_map(|it| it.find(bytes, shortest));
            found.collect()
        })
    }
}

/// Whether a text looks like `production` or `us-east-1`, rather than like `hunter2`.
fn is_ordinary(text: &str) -> bool {
    const MAX_LENGTH: usize = 14;
    let is_word = |part: &str| match part.as_bytes() {
        [first, rest @ ..] => {
            first.is_ascii_alphanumeric() && rest.iter().all(u8::is_ascii_lowercase)
        }
        [] => false,
    };
    text.len() <= MAX_LENGTH && text.split('-').all(is_word)
}

fn ends_word(character: char) -> bool {
    character.is_whitespace() || ",;:=()[]{}<>\"'`".contains(character)
}

fn insert_at(index: &Mutex<SecretIndex>, value: &Value, paths: &[AttrPath]) {
    let mut pending: Vec<_> = paths.iter().filter_map(|path| value.at(path)).collect();
    let mut index = index.lock();
    while let Some(value) = pending.pop() {
        match value {
            Value::String(text) => index.insert(text.clone()),
            Value::Number(number) => index.insert(number.to_string().into()),
            _ => pending.extend(value.children().map(|(_, child)| child)),
        }
    }
}

fn insert_marked(index: &mut SecretIndex, data: &Data, is_secret: bool) {
    descend(|| match data {
        Data::Sensitive(inner) => insert_marked(index, inner, true),
        Data::List(items) => (items.iter()).for_each(|it| insert_marked(index, it, is_secret)),
        Data::Struct(fields) => {
            (fields.iter()).for_each(|(_, it)| insert_marked(index, it, is_secret));
        }
        Data::String(text) if is_secret => index.insert(text.clone()),
        Data::Number(number) if is_secret => index.insert(number.to_string().into()),
        _ => {}
    });
}

/// Adds to `found` the paths in `value` that hold a copy of a secret. The paths in `marked`, which
/// must be sorted, are skipped.
fn collect_copies(
    secrets: &Secrets,
    value: &Value,
    at: &mut AttrPath,
    marked: &[AttrPath],
    found: &mut Vec<AttrPath>,
) {
    if marked.binary_search(at).is_ok() {
        return;
    }
    let is_copy = match value {
        Value::String(text) => secrets.occur_in(text),
        Value::Number(number) => secrets.occur_in(&number.to_string()),
        // The outermost keys are the names of attributes, which a schema gives.
        Value::Map(entries) if !at.is_empty() => entries.keys().any(|key| secrets.occur_in(key)),
        _ => false,
    };
    if is_copy {
        return found.push(at.clone());
    }
    for (step, child) in value.children() {
        at.0.push(step);
        descend(|| collect_copies(secrets, child, at, marked, found));
        at.0.pop();
    }
}

fn masked(text: &str, mut spans: Vec<Range<usize>>) -> String {
    spans.sort_unstable_by_key(|span| span.start);
    let (mut masked, mut copied) = (String::new(), None);
    for span in spans {
        let start = text.floor_char_boundary(span.start);
        if copied.is_none_or(|copied| start > copied) {
            masked.extend([&text[copied.unwrap_or(0)..start], SENSITIVE]);
        }
        copied = copied.max(Some(text.ceil_char_boundary(span.end)));
    }
    masked + &text[copied.unwrap_or(0)..]
}

/// Whether `path` is one of the sensitive paths, or lies inside one.
pub fn is_sensitive(path: &AttrPath, sensitive: &[AttrPath]) -> bool {
    sensitive.iter().any(|secret| path.starts_with(secret))
}

impl Value {
    /// The value with `{"$sensitive": true}` at each of these paths, for JSON output.
    pub fn redacted(&self, sensitive: &[AttrPath]) -> Value {
        self.replaced(sensitive, &Value::map([("$sensitive", Value::Bool(true))]))
    }

    /// The value with `mask` at each of these paths. A null or an unknown has nothing to hide.
    pub fn replaced(&self, sensitive: &[AttrPath], mask: &Value) -> Value {
        let mut value = self.clone();
        for path in sensitive {
            match value.at_mut(path) {
                None | Some(Value::Null | Value::Unknown) => {}
                Some(secret) => *secret = mask.clone(),
            }
        }
        value
    }
}
