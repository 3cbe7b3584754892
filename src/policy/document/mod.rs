//! The document that rules are evaluated against, like OPA's `input`.
//!
//! Every kind of input is converted to this one form: top-level keys such as `summary` and
//! `outputs`, a list of `changes`, and optionally a list of `resources`. The values in both lists
//! are built on demand, since a plan may be large and most rules read little of it.

mod change;
mod description;
mod masking;
mod moves;
mod references;
mod viewer;

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, LazyLock, OnceLock};

use jiff::Timestamp;
use pravo_cue::encoding::json::{Reader, Selection};
use pravo_cue::{Data, Diagnostic, Kind};

pub(super) use change::{Change, ChangeDetails, ChangeFlags, judged_as};
pub(super) use description::{ChangeNotes, OutputChanges, PlanMetadata, before_and_after};
pub(super) use masking::Mask;
pub(super) use moves::{PreviousAddress, fold_moves};
use references::UNKNOWN_NAMES;
pub(super) use references::{REFERENCES, references, visible_to};
pub use viewer::ChangeHeadline;

use crate::model::plan::{self, Plan, Stats};
use crate::model::{Action, AttrPath, AttrStep, References, Secrets, Value};
use crate::policy::rule::EntryList;

/// The fields of a struct in the document, in order.
pub(super) type KeyValues = Vec<(&'static str, Data)>;

/// `resources` is large and few rules name it, so it is made on first demand.
type LazyResources =
    LazyLock<Result<Data, Diagnostic>, Box<dyn FnOnce() -> Result<Data, Diagnostic> + Send>>;

/// Gives the hint that explains why a fact of the configuration, such as `references`, is unknown.
/// Its argument is the address that the fact is about, if there is one.
type UnknownHint = Arc<dyn Fn(Option<&str>) -> String + Send + Sync>;

/// One input, in the form that rules see. It is cheap to clone.
#[derive(Clone)]
pub struct Document {
    pub(super) now: Timestamp,
    /// The top-level keys other than `changes` and `resources`.
    top_level: Arc<KeyValues>,
    pub(super) changes: Arc<Vec<Change>>,
    resources: Option<Arc<LazyResources>>,
    /// The index in `changes` of each address, built on first use.
    by_addr: Arc<OnceLock<HashMap<Arc<str>, usize>>>,
    /// The secrets in all the changes. They are collected on first use, since only text that is
    /// shown needs them.
    secrets: Arc<OnceLock<Secrets>>,
    /// It was read from JSON in which secrets were withheld, and has unknowns in their place.
    pub(super) has_withheld_secrets: bool,
    /// It changes an output or a record in a way that no entry of `changes` shows.
    pub(super) has_unlisted_changes: bool,
    /// Each change has every top-level attribute of its type, if only as a null or an unknown.
    pub(super) shows_all_attributes: bool,
    /// Set if the input may omit facts about its configuration. Unlike unknown values, those do not
    /// become known at apply, so their findings need another message.
    pub(super) unknown_config_hint: Option<UnknownHint>,
    pub(super) metadata: Arc<PlanMetadata>,
}

/// A managed resource and its values.
#[derive(Clone)]
pub struct Resource {
    pub addr: String,
    pub type_name: String,
    pub name: String,
    pub dependencies: Vec<String>,
    pub references: References,
    pub values: Value,
    pub sensitive: Vec<AttrPath>,
}

impl Resource {
    fn marked_values(&self) -> Data {
        self.values.to_data(&self.sensitive)
    }

    /// Builds this resource's entry in `resources`.
    fn entry(&self, values: Data) -> Data {
        let names = [&self.addr, &self.type_name, &self.name].map(String::as_str);
        let dependencies = ("dependencies", strings(&self.dependencies));
        let references = (REFERENCES, self.references.to_data());
        resource_entry(names, vec![dependencies, references, ("values", values)])
    }
}

impl Document {
    /// `given` holds the top-level keys that the input has; the others get their defaults.
    pub(super) fn new(now: Timestamp, changes: Vec<Change>, given: KeyValues) -> Document {
        let time = Data::from(whole_seconds(now));
        let mut head = vec![
            ("format", 1.into()),
            ("created", time.clone()),
            ("now", time),
            ("summary", summary(&changes)),
            ("outputs", Data::from_iter(KeyValues::new())),
            ("modules", Data::List([].into())),
            ("destroy", false.into()),
        ];
        overlay(&mut head, given);
        Document {
            now,
            top_level: head.into(),
            changes: changes.into(),
            resources: None,
            by_addr: Arc::default(),
            secrets: Arc::default(),
            has_withheld_secrets: false,
            has_unlisted_changes: false,
            shows_all_attributes: false,
            unknown_config_hint: None,
            metadata: Arc::default(),
        }
    }

    pub fn of_plan(plan: &Plan, now: Timestamp) -> Document {
        let output = |(name, value): (&String, &Value)| {
            let secret = plan.sensitive_outputs.contains(name);
            let paths = Vec::from_iter(secret.then(AttrPath::default));
            (name.clone(), value.to_data(&paths))
        };
        let plan::Summary {
            add,
            change,
            destroy,
            read,
            ..
        } = plan.summary;
        let mut head = vec![
            ("created", plan.created.to_string().into()),
            ("summary", summary_of([add, change, destroy, read])),
            ("stats", stats(&plan.stats)),
            ("outputs", plan.outputs.iter().map(output).collect()),
            ("destroy", plan.destroy.into()),
        ];
        head.extend(text_map_key("providers", &plan.providers));
        head.extend(text_map_key("provider_sources", &plan.provider_sources));
        head.extend(text_key("actor", plan.actor.as_deref()));
        head.extend(text_key("reason", plan.reason.as_deref()));
        head.extend(text_key("git_revision", plan.git_revision.as_deref()));
        let ran = plan.changes.iter().filter(|change| !change.skipped);
        Document {
            has_unlisted_changes: plan.stats.rewritten > 0 || !plan.changed_outputs.is_empty(),
            ..Document::new(now, fold_moves(ran.map(Change::planned).collect()), head)
        }
    }

    /// Builds the document for an audit, in which each record is an update to its present values.
    pub fn of_records(records: Vec<Resource>, now: Timestamp) -> Document {
        let audited = |record| Change::audited(record, Resource::marked_values);
        let changes = records.iter().cloned().map(audited).collect();
        Document::new(now, changes, KeyValues::new()).with_resources(records)
    }

    pub fn with_resources(self, resources: Vec<Resource>) -> Document {
        self.with_resources_from(move || {
            let entries = resources.iter().map(|it| it.entry(it.marked_values()));
            Ok(entries.collect())
        })
    }

    pub(super) fn with_resources_from(
        mut self,
        make: impl FnOnce() -> Result<Data, Diagnostic> + Send + 'static,
    ) -> Document {
        self.resources = Some(Arc::new(LazyResources::new(Box::new(make))));
        self
    }

    pub(super) fn has_resources(&self) -> bool {
        self.resources.is_some()
    }

    pub(super) fn resources(&self) -> Option<Result<Data, Diagnostic>> {
        (self.resources.as_deref()).map(|lazy| LazyLock::force(lazy).clone())
    }

    pub fn len(&self) -> usize {
        self.changes.len()
    }

    /// Whether the plan leaves every resource, data source and output as it is. Such a plan is
    /// never judged, so a rule cannot block its own removal.
    pub fn has_nothing_to_judge(&self) -> bool {
        !self.has_unlisted_changes && !self.changes.iter().any(Change::has_effect)
    }

    /// The index of the last change at `addr`.
    pub(super) fn index_of(&self, addr: &str) -> Option<usize> {
        let index = self.by_addr.get_or_init(|| {
            let addresses = self.changes.iter().map(|change| change.addr.clone());
            addresses.zip(0..).collect()
        });
        index.get(addr).copied()
    }

    /// Reads the changes at `indices`. The paths in `wanted` start at the top of the document.
    pub(super) fn read_changes(
        &self,
        indices: &[usize],
        wanted: &Selection,
    ) -> Result<Vec<Data>, Diagnostic> {
        let (mut reader, nothing) = (Reader::default(), Selection::default());
        let wanted = wanted
            .of(EntryList::Changes.key())
            .and_then(Selection::of_any);
        let read =
            |&index: &usize| self.changes[index].read(&mut reader, wanted.unwrap_or(&nothing));
        indices.iter().map(read).collect()
    }

    /// The document as a rule sees it, with these entries in `changes`.
    pub(super) fn to_data_with_changes(
        &self,
        entries: &[Data],
        resources: bool,
    ) -> Result<Data, Diagnostic> {
        Ok(self.with_lists(entries, self.resources_if(resources)?))
    }

    /// The document as a rule sees it, with only the entries at `indices` in `list`, and with the
    /// other list empty.
    pub(super) fn to_data_with_entries(
        &self,
        list: EntryList,
        indices: &[usize],
        resources: bool,
        wanted: &Selection,
    ) -> Result<Data, Diagnostic> {
        let of = |other| if list == other { indices } else { &[] };
        let pick = |all: Data| {
            let all = all.as_list().unwrap_or_default();
            Data::from_iter(
                of(EntryList::Resources)
                    .iter()
                    .map(|&index| all[index].clone()),
            )
        };
        let resources = self.resources_if(resources)?.map(pick);
        Ok(self.with_lists(
            &self.read_changes(of(EntryList::Changes), wanted)?,
            resources,
        ))
    }

    fn resources_if(&self, wanted: bool) -> Result<Option<Data>, Diagnostic> {
        wanted.then(|| self.resources()).flatten().transpose()
    }

    fn with_lists(&self, changes: &[Data], resources: Option<Data>) -> Data {
        let mut keys = KeyValues::clone(&self.top_level);
        keys.push(("changes", Data::List(changes.into())));
        keys.extend(resources.map(|resources| ("resources", resources)));
        keys.into_iter().collect()
    }
}

pub(super) const UNKNOWN: Data = Data::Unknown(Kind::ANY);

/// Keeps the keys that `wanted` selects.
pub(super) fn selected_keys(keys: &[(&'static str, Data)], wanted: &Selection) -> KeyValues {
    let kept = keys.iter().filter(|(key, _)| wanted.of(key).is_some());
    kept.cloned().collect()
}

/// Sets each of `others` in `keys`, replacing any value that is already there.
pub(super) fn overlay(keys: &mut KeyValues, others: KeyValues) {
    for (key, value) in others {
        match keys.iter_mut().find(|(known, _)| *known == key) {
            Some((_, old)) => *old = value,
            None => keys.push((key, value)),
        }
    }
}

/// Builds an entry of `resources`. `given` has its `values`, and any keys that replace the
/// defaults.
pub(super) fn resource_entry([addr, type_name, name]: [&str; 3], given: KeyValues) -> Data {
    let mut keys = vec![
        ("addr", addr.into()),
        ("type", type_name.into()),
        ("name", name.into()),
        ("dependencies", Data::List([].into())),
        (REFERENCES, Data::Struct([].into())),
    ];
    let values = given.iter().filter(|(key, _)| *key == "values");
    let attributes = values.flat_map(|(_, it)| it.as_struct()).flatten();
    let unknown = attributes.filter(|(_, it)| matches!(it.unmarked(), Data::Unknown(_)));
    keys.push((
        UNKNOWN_NAMES,
        unknown
            .map(|(name, _)| Data::String(name.clone()))
            .collect(),
    ));
    overlay(&mut keys, given);
    keys.into_iter().collect()
}

/// A key with a string value, or `None` if the string is missing or empty.
pub(super) fn text_key(key: &'static str, value: Option<&str>) -> Option<(&'static str, Data)> {
    let value = value.filter(|value| !value.is_empty())?;
    Some((key, value.into()))
}

/// A key whose value is a map of strings, or `None` if the map is empty.
pub(super) fn text_map_key(
    key: &'static str,
    texts: &BTreeMap<String, String>,
) -> Option<(&'static str, Data)> {
    let fields = (texts.iter()).map(|(name, text)| (name.clone(), text.as_str().into()));
    (!texts.is_empty()).then(|| (key, fields.collect()))
}

pub(super) fn strings(items: &[impl ToString]) -> Data {
    (items.iter().map(|item| Data::from(item.to_string()))).collect()
}

pub(super) fn paths(paths: &[AttrPath]) -> Data {
    let step = |step: &AttrStep| match step {
        AttrStep::Key(key) => Data::String(key.clone()),
        AttrStep::Index(index) => count(*index),
    };
    let path = |path: &AttrPath| path.0.iter().map(step).collect::<Data>();
    paths.iter().map(path).collect()
}

pub(super) fn unless_empty(key: &'static str, list: Data) -> Option<(&'static str, Data)> {
    (list.as_list() != Some(&[])).then_some((key, list))
}

fn count(number: usize) -> Data {
    i64::try_from(number).unwrap_or(i64::MAX).into()
}

/// Computes `summary` from the changes. Like a plan's own summary, it counts a deleted data source
/// under `destroy`.
fn summary(changes: &[Change]) -> Data {
    let real = (changes.iter()).filter(|change| !change.flags.audit && !change.flags.only_imported);
    let number = |counts: &dyn Fn(&Change) -> bool| real.clone().filter(|c| counts(c)).count();
    summary_of([
        number(&|change| change.writes() && change.action != Action::Update),
        number(&|change| change.writes() && change.action == Action::Update),
        number(&|change| change.destroys() || change.action == Action::Delete),
        number(&|change| change.action == Action::Read),
    ])
}

fn summary_of(counts: [usize; 4]) -> Data {
    let keys = ["add", "change", "destroy", "read"];
    keys.into_iter().zip(counts.map(count)).collect()
}

pub(super) fn stats(stats: &Stats) -> Data {
    let counts = [
        ("total", stats.total),
        ("reached", stats.reached),
        ("skipped", stats.skipped),
        ("removed", stats.removed),
        ("refreshed", stats.refreshed),
        ("fresh", stats.fresh),
        ("not_read", stats.not_read),
        ("drifted", stats.drifted),
        ("opened", stats.opened),
        ("called", stats.called),
        ("imported", stats.imported),
        ("moved", stats.moved),
    ];
    let present = counts.into_iter().filter(|&entry| entry != ("removed", 0));
    present.map(|(key, number)| (key, count(number))).collect()
}

/// Formats a time at a fixed length, so that rules can compare times as strings.
fn whole_seconds(time: Timestamp) -> String {
    time.strftime("%Y-%m-%dT%H:%M:%SZ").to_string()
}
