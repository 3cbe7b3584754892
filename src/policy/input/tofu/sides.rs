//! The two *sides* of a change, `before` and `after`. They stay in the plan's text until they are
//! wanted.

use std::sync::Arc;

use pravo_cue::encoding::json::{Reader, Selection};
use pravo_cue::{Data, Diagnostic, Source, Span};
use serde_json::value::RawValue;

use super::json::Delta;
use super::secrets::SecretFinder;
use crate::model::{Action, AttrPath};
use crate::policy::document::{self, KeyValues};
use crate::policy::input::{marks, span_of};

/// Where the values and their marks are in the text.
#[derive(Clone)]
pub struct Sides {
    source: Arc<Source>,
    before: Option<Span>,
    after: Option<Span>,
    /// The trees of marks that have a `true`. Most have none, and so need no reading.
    unknown: Option<Span>,
    sensitive: [Option<Span>; 2],
    /// `after_sensitive`, whatever it holds.
    shape: Option<Span>,
    /// Set if the plan's marks may miss some secrets.
    pub secret_finder: Option<Arc<SecretFinder>>,
}

impl Sides {
    pub fn of(delta: &Delta, source: &Arc<Source>) -> Sides {
        let span = |value: Option<&RawValue>| value.map(|value| span_of(value, source));
        let marked = |marks: Option<&RawValue>| span(marks.filter(|it| it.get().contains("true")));
        Sides {
            source: source.clone(),
            before: span(delta.before),
            after: span(delta.after),
            unknown: marked(delta.after_unknown),
            sensitive: [delta.before_sensitive, delta.after_sensitive].map(marked),
            shape: span(delta.after_sensitive),
            secret_finder: None,
        }
    }

    pub fn has_unknowns(&self) -> bool {
        self.unknown.is_some()
    }

    pub fn may_hold_secret(&self) -> bool {
        self.secret_finder.is_some() || self.sensitive != [None; 2]
    }

    /// `before`, `after` and `sensitive`, as far as a change with this action has them.
    pub fn keys(
        &self,
        action: Action,
        reader: &mut Reader,
        wanted: &Selection,
    ) -> Result<KeyValues, Diagnostic> {
        let (has_before, has_after) = (action.has_before(), action.has_after());
        let mut keys = KeyValues::new();
        if has_before || has_after {
            let secrets = self.secrets(reader)?;
            if let Some(wanted) = wanted.of("before").filter(|_| has_before) {
                let before = self.value(self.before, reader, wanted)?;
                keys.push(("before", marks::with_secrets(before, &secrets)));
            }
            if let Some(wanted) = wanted.of("after").filter(|_| has_after) {
                keys.push(("after", self.after(&secrets, reader, wanted)?));
            }
            keys.extend((!secrets.is_empty()).then(|| ("sensitive", document::paths(&secrets))));
        }
        Ok(keys)
    }

    /// The planned values with no sensitive marks. They are for comparing, and must never be shown.
    pub fn revealed_after(&self, reader: &mut Reader, wanted: &Selection) -> Option<Data> {
        self.after(&[], reader, wanted).ok()
    }

    /// The tree `after_sensitive`, which reveals the shape of unknowns: it has `[]` or `{}` for an
    /// unknown collection and nothing for a scalar.
    pub fn shape_after(&self, reader: &mut Reader) -> Option<Data> {
        reader.read(&self.source, self.shape?, &Selection::All).ok()
    }

    fn value(
        &self,
        span: Option<Span>,
        reader: &mut Reader,
        wanted: &Selection,
    ) -> Result<Data, Diagnostic> {
        span.map_or(Ok(Data::Null), |span| {
            reader.read(&self.source, span, wanted)
        })
    }

    /// The sensitive paths of both sides. What is secret on one side is treated so on the other.
    fn secrets(&self, reader: &mut Reader) -> Result<Vec<AttrPath>, Diagnostic> {
        let mut paths = Vec::new();
        for span in self.sensitive {
            let marks = self.value(span, reader, &Selection::All)?;
            paths.extend(marks::marked_paths(&marks));
        }
        if let Some(unmarked) = &self.secret_finder {
            for side in [self.before, self.after] {
                paths.extend(unmarked.paths(&self.value(side, reader, &Selection::All)?));
            }
        }
        paths.sort();
        paths.dedup();
        Ok(paths)
    }

    fn after(
        &self,
        secrets: &[AttrPath],
        reader: &mut Reader,
        wanted: &Selection,
    ) -> Result<Data, Diagnostic> {
        let unknown = self.value(self.unknown, reader, &Selection::All)?;
        let after = marks::with_unknowns(self.value(self.after, reader, wanted)?, &unknown, wanted);
        Ok(marks::with_secrets(after, secrets))
    }

    pub fn whole_after(&self, reader: &mut Reader) -> Result<Data, Diagnostic> {
        self.after(&self.secrets(reader)?, reader, &Selection::All)
    }
}
