//! Describes a document to a reviewer, with details that rules do not see and with secrets masked.

use std::sync::{Arc, OnceLock};

use jiff::Timestamp;
use pravo_cue::encoding::json::{Reader, Selection};
use pravo_cue::{Data, Diagnostic};

use super::{Document, KeyValues};
use crate::model::{Action, Mode, SENSITIVE, Secrets, Value};

/// Each output that changes, by name, with its value before and after.
pub type OutputChanges = Vec<(String, [Option<Data>; 2])>;

type ReadOutputs = Box<dyn Fn() -> Result<OutputChanges, Diagnostic> + Send + Sync>;

/// What an input says about its plan as a whole. Rules do not see it.
#[derive(Default)]
pub(in crate::policy) struct PlanMetadata {
    created: Option<Timestamp>,
    read_outputs: Option<ReadOutputs>,
    failed_checks: Vec<String>,
    /// The values of the plan's sensitive variables and outputs.
    declared_secrets: Arc<Secrets>,
    /// The secrets in the changes that are unusual enough not to occur in an ordinary value by
    /// chance.
    distinctive_secrets: OnceLock<Secrets>,
}

/// What an input says about a change that rules do not see.
#[derive(Clone, Default, PartialEq)]
pub struct ChangeNotes {
    /// The replacement creates the new object before it destroys the old one.
    pub creates_first: bool,
    /// It is a create that forgets the old object.
    pub forgets: bool,
    pub action_reason: Option<String>,
    /// The id or identity of the imported object.
    pub import: Option<Value>,
    /// The key of the deposed object, if the change is about one.
    pub deposed: Option<String>,
}

/// A change without its values.
pub struct ChangeDescription {
    pub addr: String,
    pub mode: Mode,
    pub type_name: String,
    /// The action in the plan, not the one that rules see. It is `no-op` for an import that changes
    /// nothing, a data source that is read again, and an audited resource.
    pub action: Action,
    pub previous_addr: Option<String>,
    pub imported: bool,
    pub reasons: Vec<String>,
    pub warnings: Vec<String>,
    /// The attributes that force a replacement.
    pub forcing: Vec<String>,
    pub notes: ChangeNotes,
}

impl PlanMetadata {
    pub fn new(
        created: Option<&str>,
        declared_secrets: Arc<Secrets>,
        failed_checks: Vec<String>,
        read_outputs: impl Fn() -> Result<OutputChanges, Diagnostic> + Send + Sync + 'static,
    ) -> Arc<PlanMetadata> {
        Arc::new(PlanMetadata {
            created: created.and_then(|time| time.parse().ok()),
            read_outputs: Some(Box::new(read_outputs)),
            failed_checks,
            declared_secrets,
            distinctive_secrets: OnceLock::new(),
        })
    }
}

impl Document {
    /// The indices of the changes that have an effect.
    pub fn effective_changes(&self) -> impl Iterator<Item = usize> {
        (0..self.len()).filter(|&index| self.changes[index].has_effect())
    }

    pub fn describe(&self, index: usize) -> Result<Option<ChangeDescription>, Diagnostic> {
        const LISTS: [&str; 3] = ["reasons", "warnings", "requires_replace"];
        let Some(change) = self.changes.get(index) else {
            return Ok(None);
        };
        let mut wanted = Selection::default();
        for key in LISTS {
            wanted.add(&[Some(key.into())], Selection::All);
        }
        let keys = change.details.read(&mut Reader::default(), &wanted)?;
        let [reasons, warnings, forcing] = LISTS.map(|wanted| {
            let lists = keys.iter().filter(|(key, _)| *key == wanted);
            let texts = lists.flat_map(|(_, list)| list.as_list()).flatten();
            Vec::from_iter(texts.filter_map(Data::as_str).map(str::to_owned))
        });
        let mut notes = change.details.notes();
        // The id of some objects, such as a generated password, is itself a secret.
        if (notes.import.as_ref()).is_some_and(|it| self.holds_copy(|of| of.occur_within(it))) {
            notes.import = Some(SENSITIVE.into());
        }
        let flags = change.flags;
        Ok(Some(ChangeDescription {
            addr: change.addr.to_string(),
            mode: change.mode,
            type_name: change.type_name.to_string(),
            action: match flags.only_imported || flags.reread || flags.audit {
                true => Action::NoOp,
                false => change.action,
            },
            previous_addr: change.previous.as_ref().map(|it| it.addr.to_string()),
            imported: flags.imported,
            reasons,
            warnings,
            forcing,
            notes,
        }))
    }

    /// `before` and `after`, in which the copies of the document's secrets are marked too.
    pub fn sides(&self, index: usize) -> Result<[Option<Data>; 2], Diagnostic> {
        let keys = (self.changes.get(index)).map_or(Ok(Vec::new()), |it| it.details.keys())?;
        Ok(before_and_after(&keys).map(|side| Some(self.with_copies_marked(&side?))))
    }

    pub fn output_changes(&self) -> Result<OutputChanges, Diagnostic> {
        let read = self.metadata.read_outputs.as_ref();
        let mut changes = read.map_or(Ok(Vec::new()), |read| read())?;
        for side in changes.iter_mut().flat_map(|(_, sides)| sides).flatten() {
            *side = self.with_copies_marked(side);
        }
        Ok(changes)
    }

    pub fn failed_checks(&self) -> Vec<String> {
        let masked = |text| {
            self.secrets()
                .mask_copies(&self.metadata.declared_secrets.mask_copies(text))
        };
        Vec::from_iter(self.metadata.failed_checks.iter().map(|text| masked(text)))
    }

    /// The value of a top-level key, if it is a string.
    pub fn top_level_text(&self, wanted: &str) -> Option<&str> {
        let (_, value) = self.top_level.iter().find(|(key, _)| *key == wanted)?;
        value.as_str()
    }

    /// When the plan was made, if its file says.
    pub fn stated_time(&self) -> Option<Timestamp> {
        self.metadata.created
    }

    /// Whether `is_found` holds for the distinctive secrets or for the declared ones.
    fn holds_copy(&self, is_found: impl Fn(&Secrets) -> bool) -> bool {
        let distinctive =
            (self.metadata.distinctive_secrets).get_or_init(|| self.secrets().distinctive());
        is_found(distinctive) || is_found(&self.metadata.declared_secrets)
    }

    fn with_copies_marked(&self, value: &Data) -> Data {
        let is_copy = |text: &str| self.holds_copy(|secrets| secrets.occur_in(text));
        let marked = || Data::Sensitive(value.clone().into());
        match value {
            Data::String(text) if is_copy(text) => marked(),
            Data::Struct(fields) if fields.iter().any(|(key, _)| is_copy(key)) => marked(),
            Data::Struct(fields) => {
                let fields = fields.iter();
                let fields =
                    fields.map(|(key, field)| (key.clone(), self.with_copies_marked(field)));
                fields.collect()
            }
            Data::List(elements) => (elements.iter())
                .map(|element| self.with_copies_marked(element))
                .collect(),
            _ => value.clone(),
        }
    }
}

/// Picks `before` and `after` out of a change's keys.
pub fn before_and_after(keys: &KeyValues) -> [Option<Data>; 2] {
    ["before", "after"].map(|wanted| Some(keys.iter().find(|it| it.0 == wanted)?.1.clone()))
}
