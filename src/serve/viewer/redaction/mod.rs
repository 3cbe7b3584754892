//! Decides which values are withheld from the page, and redacts them.
//!
//! The command line hides what is marked sensitive. A page is shown to colleagues and ends up in
//! screenshots, so it also hides what a provider forgot to mark. Such a value becomes
//! `Data::Sensitive` before anything is judged. The rules of the root and of the state still see
//! it, and the evaluator keeps it out of their messages. A draft does not see it at all: `drafts`
//! says why.

mod drafts;
mod names;

use std::sync::Arc;

use jiff::Timestamp;
use pravo_cue::Data;

use super::Result;
use super::schemas::KnownTypes;
use crate::model::{AttrPath, Block, Mode, NestedBlock, SENSITIVE, Secrets};
use crate::policy::{self, Document};
use crate::state::{Record, Snapshot};
pub use drafts::{SecretAccess, hide_secrets, is_withheld};
pub use names::is_secret_name;

/// Marks as sensitive whatever a schema, a field's name or a known secret says to withhold.
#[derive(Clone)]
pub struct Redactor {
    types: Arc<KnownTypes>,
    /// The secrets of the root, of the state and of a plan. They are separate sets, so that each is
    /// freed with what it came from.
    known: Vec<Secrets>,
}

/// Where values come from, which decides whether they are checked against a provider's schema.
#[derive(Clone, Copy, PartialEq)]
pub enum ValueSource {
    /// This root's providers made them, so what their schemas do not describe is withheld.
    Providers,
    /// Another tool's file.
    Foreign,
}

/// What a provider's schema says about the value being visited.
#[derive(Clone, Copy)]
enum SchemaHint<'a> {
    /// No schema describes its parts, so only their names and contents can show a secret.
    Unconstrained,
    Block(&'a Block),
    /// A list, set or map whose elements are such blocks.
    BlockCollection(&'a Block),
    Secret,
    /// The schema lacks this field, so it is withheld in case it is a secret.
    NotInSchema,
}

impl<'a> SchemaHint<'a> {
    fn of_nested(nested: &'a NestedBlock) -> SchemaHint<'a> {
        match nested.is_single() {
            true => SchemaHint::Block(&nested.block),
            false => SchemaHint::BlockCollection(&nested.block),
        }
    }

    fn element(self) -> SchemaHint<'a> {
        match self {
            SchemaHint::BlockCollection(block) => SchemaHint::Block(block),
            other => other,
        }
    }

    fn field(self, name: &str) -> SchemaHint<'a> {
        let SchemaHint::Block(block) = self else {
            return self.element();
        };
        match (block.attributes.get(name), block.nested(name)) {
            (Some(attribute), _) if attribute.sensitive || attribute.write_only => {
                SchemaHint::Secret
            }
            (_, Some(nested)) => SchemaHint::of_nested(nested),
            (Some(_), None) => SchemaHint::Unconstrained,
            (None, None) => SchemaHint::NotInSchema,
        }
    }
}

impl Redactor {
    /// A redactor that knows the root's secrets, and those in the state's records and outputs.
    pub fn of_state(types: Arc<KnownTypes>, snapshot: &Snapshot, of_root: &Secrets) -> Redactor {
        let known = vec![of_root.clone()];
        let (redactor, secrets) = (Redactor { types, known }, Secrets::default());
        for record in snapshot.records() {
            redactor.with_schema(owner(record), ValueSource::Providers, |hint| {
                collect_secrets(&attributes(record), hint, &secrets);
            });
        }
        collect_secrets(&outputs(snapshot), SchemaHint::Unconstrained, &secrets);
        redactor.with_secrets(secrets)
    }

    /// A copy of this redactor that also knows the secrets of a plan.
    pub fn with_secrets_of(&self, document: &Document, origin: ValueSource) -> Result<Redactor> {
        let secrets = Secrets::default();
        document.with_values(|owner, values| {
            self.with_schema(owner, origin, |hint| {
                collect_secrets(values, hint, &secrets)
            });
            Data::Null
        })?;
        Ok(self.clone().with_secrets(secrets))
    }

    fn with_secrets(mut self, secrets: Secrets) -> Redactor {
        self.known.push(secrets);
        self
    }

    pub fn redact_document(&self, document: &Document, origin: ValueSource) -> Result<Document> {
        Ok(document.with_values(|owner, values| self.redact_values(owner, origin, values))?)
    }

    /// Redacts values. `owner` is the mode and the type of the resource that has them.
    pub fn redact_values(
        &self,
        owner: Option<(Mode, &str)>,
        origin: ValueSource,
        values: &Data,
    ) -> Data {
        self.with_schema(owner, origin, |hint| self.redact(values, hint))
    }

    /// The redacted document of an audit: every managed record as an update to its present values.
    pub fn redacted_audit(&self, records: Vec<policy::Resource>) -> Document {
        Document::of_edited_records(records, Timestamp::now(), |owner, values| {
            self.redact_values(owner, ValueSource::Providers, values)
        })
    }

    pub fn redact_record(&self, record: &Record) -> Data {
        self.with_schema(owner(record), ValueSource::Providers, |hint| {
            self.redact(&attributes(record), hint)
        })
    }

    pub fn redact_outputs(&self, snapshot: &Snapshot) -> Data {
        self.redact_without_schema(&outputs(snapshot))
    }

    /// Redacts values that no schema describes.
    pub fn redact_without_schema(&self, values: &Data) -> Data {
        self.redact(values, SchemaHint::Unconstrained)
    }

    /// Masks each known secret in a text.
    pub fn redact_text(&self, text: &str) -> String {
        (self.known.iter()).fold(text.to_owned(), |text, known| known.mask_copies(&text))
    }

    /// Redacts an error that was worded from unredacted values. Its lines read `PATH: MESSAGE`, and
    /// a message that quotes a string is withheld if the path is named like a secret.
    pub fn redact_error(&self, text: &str) -> String {
        let text = self.redact_text(text);
        let lines = text.lines().map(|line| match line.split_once(": ") {
            Some((path, message)) if message.contains('"') && names::leads_to_secret(path) => {
                format!("{path}: {SENSITIVE}")
            }
            _ => line.to_owned(),
        });
        Vec::from_iter(lines).join("\n")
    }

    /// Calls `work` with the schema of a resource's type. An unknown type gets an empty schema, so
    /// that all its attributes are withheld.
    fn with_schema<T>(
        &self,
        owner: Option<(Mode, &str)>,
        origin: ValueSource,
        work: impl FnOnce(SchemaHint) -> T,
    ) -> T {
        let Some((mode, type_name)) = owner.filter(|_| origin == ValueSource::Providers) else {
            return work(SchemaHint::Unconstrained);
        };
        match self.types.get(mode, type_name) {
            Some(schema) => work(SchemaHint::Block(&schema.block)),
            None => work(SchemaHint::Block(&Block::default())),
        }
    }

    fn contains_secret(&self, text: &str) -> bool {
        self.known.iter().any(|known| known.occur_in(text))
    }

    fn redact(&self, value: &Data, hint: SchemaHint) -> Data {
        let withheld = || Data::Sensitive(value.clone().into());
        match (value, hint) {
            (Data::Null | Data::Unknown(_) | Data::Sensitive(_), _) => value.clone(),
            (_, SchemaHint::Secret | SchemaHint::NotInSchema) => withheld(),
            (Data::String(text), _) if self.contains_secret(text) => withheld(),
            (Data::List(elements), _) => {
                let elements = elements.iter();
                elements.map(|it| self.redact(it, hint.element())).collect()
            }
            (Data::Struct(fields), SchemaHint::Unconstrained | SchemaHint::BlockCollection(_))
                if fields.iter().any(|(key, _)| self.contains_secret(key)) =>
            {
                withheld()
            }
            (Data::Struct(fields), _) => {
                let fields = fields.iter().map(|(key, field)| {
                    let hint = match names::suggests_secret(key, field, value) {
                        true => SchemaHint::Secret,
                        false => hint.field(key),
                    };
                    (key.clone(), self.redact(field, hint))
                });
                fields.collect()
            }
            _ => value.clone(),
        }
    }
}

/// Adds the secret strings in a value to `secrets`, so that their copies are withheld too.
fn collect_secrets(value: &Data, hint: SchemaHint, secrets: &Secrets) {
    match (value, hint) {
        (Data::Sensitive(inner), _) => collect_secrets(inner, SchemaHint::Secret, secrets),
        (Data::String(text), SchemaHint::Secret) => secrets.add_seen_text(text.clone()),
        (Data::List(elements), _) => {
            (elements.iter()).for_each(|element| collect_secrets(element, hint.element(), secrets));
        }
        (Data::Struct(fields), _) => {
            for (key, field) in fields.iter() {
                // Only a string counts by its name. A block that is named like a secret holds
                // mostly ordinary words, which must not be masked everywhere.
                let is_secret =
                    field.as_str().is_some() && names::suggests_secret(key, field, value);
                let hint = if is_secret {
                    SchemaHint::Secret
                } else {
                    hint.field(key)
                };
                collect_secrets(field, hint, secrets);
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
