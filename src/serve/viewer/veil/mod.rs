//! Decides which values the page may not have.
//!
//! The command line hides what is marked sensitive. A page is shown to colleagues and ends up in
//! screenshots, so it also goes without what a provider forgot to mark. Such a value becomes
//! `Data::Sensitive` before anything is judged. The root's and the state's rules still see it, and
//! the evaluator keeps it out of their messages. A draft does not see it at all: `blind` says why.

mod blind;
mod names;

use std::sync::Arc;

use jiff::Timestamp;
use pravo_cue::Data;

use super::Result;
use super::schemas::KnownTypes;
use crate::model::{AttrPath, Block, Mode, NestedBlock, SENSITIVE, Secrets};
use crate::policy::{self, Document};
use crate::state::{Record, Snapshot};
pub use blind::{Sight, blinded, is_withheld};
pub use names::is_secret_name;

#[derive(Clone)]
pub struct Veil {
    types: Arc<KnownTypes>,
    /// Those of the root, of the state, and of a plan. Each lives as long as its holder.
    known: Vec<Secrets>,
}

/// Whether values can be held to a schema.
#[derive(Clone, Copy, PartialEq)]
pub enum Origin {
    /// This root's providers made them, so what their schemas do not describe is withheld.
    Providers,
    /// Another tool's file.
    Foreign,
}

/// What is known about a value beforehand.
#[derive(Clone, Copy)]
enum Guide<'a> {
    Free,
    Block(&'a Block),
    /// Its elements are such blocks.
    Each(&'a Block),
    Secret,
    /// The schema lacks it, so nothing says that it is no secret.
    Stranger,
}

impl<'a> Guide<'a> {
    fn of_nested(nested: &'a NestedBlock) -> Guide<'a> {
        match nested.is_single() {
            true => Guide::Block(&nested.block),
            false => Guide::Each(&nested.block),
        }
    }

    fn element(self) -> Guide<'a> {
        match self {
            Guide::Each(block) => Guide::Block(block),
            other => other,
        }
    }

    fn field(self, name: &str) -> Guide<'a> {
        let Guide::Block(block) = self else {
            return self.element();
        };
        match (block.attributes.get(name), block.nested(name)) {
            (Some(attribute), _) if attribute.sensitive || attribute.write_only => Guide::Secret,
            (_, Some(nested)) => Guide::of_nested(nested),
            (Some(_), None) => Guide::Free,
            (None, None) => Guide::Stranger,
        }
    }
}

impl Veil {
    pub fn of_state(types: Arc<KnownTypes>, snapshot: &Snapshot, of_root: &Secrets) -> Veil {
        let known = vec![of_root.clone()];
        let (veil, secrets) = (Veil { types, known }, Secrets::default());
        for record in snapshot.records() {
            veil.guided(owner(record), Origin::Providers, |guide| {
                learn(&attributes(record), guide, &secrets);
            });
        }
        learn(&outputs(snapshot), Guide::Free, &secrets);
        veil.knowing(secrets)
    }

    /// This veil, which then also knows the secrets of a plan.
    pub fn with_secrets_of(&self, document: &Document, origin: Origin) -> Result<Veil> {
        let secrets = Secrets::default();
        document.with_values(|owner, values| {
            self.guided(owner, origin, |guide| learn(values, guide, &secrets));
            Data::Null
        })?;
        Ok(self.clone().knowing(secrets))
    }

    fn knowing(mut self, secrets: Secrets) -> Veil {
        self.known.push(secrets);
        self
    }

    pub fn cover_document(&self, document: &Document, origin: Origin) -> Result<Document> {
        Ok(document.with_values(|owner, values| self.cover_values(owner, origin, values))?)
    }

    /// `owner` is the mode and the type of the resource that has them.
    pub fn cover_values(&self, owner: Option<(Mode, &str)>, origin: Origin, values: &Data) -> Data {
        self.guided(owner, origin, |guide| self.cover(values, guide))
    }

    /// Every managed record as an update to its present values.
    pub fn cover_audit(&self, records: Vec<policy::Resource>) -> Document {
        Document::of_edited_records(records, Timestamp::now(), |owner, values| {
            self.cover_values(owner, Origin::Providers, values)
        })
    }

    pub fn cover_record(&self, record: &Record) -> Data {
        self.guided(owner(record), Origin::Providers, |guide| {
            self.cover(&attributes(record), guide)
        })
    }

    pub fn cover_outputs(&self, snapshot: &Snapshot) -> Data {
        self.cover_loose(&outputs(snapshot))
    }

    /// For values that no schema describes.
    pub fn cover_loose(&self, values: &Data) -> Data {
        self.cover(values, Guide::Free)
    }

    /// Prose, with each known secret taken out.
    pub fn scrub(&self, text: &str) -> String {
        (self.known.iter()).fold(text.to_owned(), |text, known| known.mask_copies(&text))
    }

    /// An error that was worded without the veil. Its lines read `PATH: MESSAGE`, and may quote the
    /// value at that path.
    pub fn scrub_error(&self, text: &str) -> String {
        let text = self.scrub(text);
        let lines = text.lines().map(|line| match line.split_once(": ") {
            Some((path, message)) if message.contains('"') && names::leads_to_secret(path) => {
                format!("{path}: {SENSITIVE}")
            }
            _ => line.to_owned(),
        });
        Vec::from_iter(lines).join("\n")
    }

    fn guided<T>(
        &self,
        owner: Option<(Mode, &str)>,
        origin: Origin,
        work: impl FnOnce(Guide) -> T,
    ) -> T {
        let Some((mode, type_name)) = owner.filter(|_| origin == Origin::Providers) else {
            return work(Guide::Free);
        };
        match self.types.get(mode, type_name) {
            Some(schema) => work(Guide::Block(&schema.block)),
            None => work(Guide::Block(&Block::default())),
        }
    }

    fn is_telling(&self, text: &str) -> bool {
        self.known.iter().any(|known| known.occur_in(text))
    }

    fn cover(&self, value: &Data, guide: Guide) -> Data {
        let withheld = || Data::Sensitive(value.clone().into());
        match (value, guide) {
            (Data::Null | Data::Unknown(_) | Data::Sensitive(_), _) => value.clone(),
            (_, Guide::Secret | Guide::Stranger) => withheld(),
            (Data::String(text), _) if self.is_telling(text) => withheld(),
            (Data::List(elements), _) => {
                let elements = elements.iter();
                elements.map(|it| self.cover(it, guide.element())).collect()
            }
            (Data::Struct(fields), Guide::Free | Guide::Each(_))
                if fields.iter().any(|(key, _)| self.is_telling(key)) =>
            {
                withheld()
            }
            (Data::Struct(fields), _) => {
                let fields = fields.iter().map(|(key, field)| {
                    let guide = match names::suggests_secret(key, field, value) {
                        true => Guide::Secret,
                        false => guide.field(key),
                    };
                    (key.clone(), self.cover(field, guide))
                });
                fields.collect()
            }
            _ => value.clone(),
        }
    }
}

/// Collects the texts that must not show anywhere else either.
fn learn(value: &Data, guide: Guide, secrets: &Secrets) {
    match (value, guide) {
        (Data::Sensitive(inner), _) => learn(inner, Guide::Secret, secrets),
        (Data::String(text), Guide::Secret) => secrets.see_text(text.clone()),
        (Data::List(elements), _) => {
            (elements.iter()).for_each(|element| learn(element, guide.element(), secrets));
        }
        (Data::Struct(fields), _) => {
            for (key, field) in fields.iter() {
                // A block that is only named like a secret is mostly ordinary words.
                let is_secret =
                    field.as_str().is_some() && names::suggests_secret(key, field, value);
                let guide = if is_secret {
                    Guide::Secret
                } else {
                    guide.field(key)
                };
                learn(field, guide, secrets);
            }
        }
        _ => {}
    }
}

fn owner(record: &Record) -> Option<(Mode, &str)> {
    let facts = &record.resource.facts;
    Some((facts.mode, &facts.type_name))
}

fn attributes(record: &Record) -> Data {
    let values = &record.resource.values;
    values.attributes.to_data(&values.sensitive)
}

fn outputs(snapshot: &Snapshot) -> Data {
    let outputs = snapshot.outputs().iter().map(|(name, output)| {
        let whole = Vec::from_iter(output.sensitive.then(AttrPath::default));
        (name.as_str(), output.value.to_data(&whole))
    });
    outputs.collect()
}
