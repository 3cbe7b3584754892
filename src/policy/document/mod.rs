//! The document that rules judge, whichever gate it came through.

mod change;
mod describing;
mod masking;
mod moves;
mod references;
mod viewing;

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, LazyLock, OnceLock};

use jiff::Timestamp;
use pravo_cue::encoding::json::{Reader, Selection};
use pravo_cue::{Data, Diagnostic, Kind};

pub(super) use change::{Change, Details, Flags, judged_as};
pub(super) use describing::{Notes, OutputChanges, Preface, sides_among};
pub(super) use masking::Mask;
pub(super) use moves::{Previous, fold_moves};
use references::UNKNOWN_NAMES;
pub(super) use references::{REFERENCES, references, shown_to};

use crate::model::plan::{self, Plan, Stats};
use crate::model::{AttrPath, References, Secrets, Step, Value};
use crate::policy::rule::List;

pub(super) type Keys = Vec<(&'static str, Data)>;

/// `resources` is large and few rules name it, so it is made on first demand.
type Resources =
    LazyLock<Result<Data, Diagnostic>, Box<dyn FnOnce() -> Result<Data, Diagnostic> + Send>>;

/// Says why a fact of the configuration is unknown, given the address that it is about.
type Untold = Arc<dyn Fn(Option<&str>) -> String + Send + Sync>;

/// Cheap to clone.
#[derive(Clone)]
pub struct Document {
    pub(super) now: Timestamp,
    /// The top-level keys, but for `changes` and `resources`.
    head: Arc<Keys>,
    pub(super) changes: Arc<[Change]>,
    resources: Option<Arc<Resources>>,
    by_addr: Arc<OnceLock<HashMap<Arc<str>, usize>>>,
    /// Those of its changes. Only a finding needs them.
    secrets: Arc<OnceLock<Secrets>>,
    /// It was read from JSON in which secrets were withheld, and has unknowns in their place.
    pub(super) lacks_secrets: bool,
    /// It changes an output or a record in a way that no entry of `changes` shows.
    pub(super) has_unlisted_changes: bool,
    /// Each change has every top-level attribute of its type, if only as a null or an unknown.
    pub(super) shows_all_attributes: bool,
    /// Set if the input may leave out facts of its configuration, which no apply will tell.
    pub(super) untold: Option<Untold>,
    pub(super) preface: Arc<Preface>,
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

    fn entry(&self, values: Data) -> Data {
        let names = [&self.addr, &self.type_name, &self.name].map(String::as_str);
        let dependencies = ("dependencies", strings(&self.dependencies));
        let references = (REFERENCES, self.references.to_data());
        resource_entry(names, vec![dependencies, references, ("values", values)])
    }
}

impl Document {
    /// `given` holds the top-level keys that the input has; the others get their defaults.
    pub(super) fn new(now: Timestamp, changes: Vec<Change>, given: Keys) -> Document {
        let time = Data::from(whole_seconds(now));
        let mut head = vec![
            ("format", 1.into()),
            ("created", time.clone()),
            ("now", time),
            ("summary", summary(&changes)),
            ("outputs", Data::from_iter(Keys::new())),
            ("modules", Data::List([].into())),
            ("destroy", false.into()),
        ];
        overlay(&mut head, given);
        Document {
            now,
            head: head.into(),
            changes: changes.into(),
            resources: None,
            by_addr: Arc::default(),
            secrets: Arc::default(),
            lacks_secrets: false,
            has_unlisted_changes: false,
            shows_all_attributes: false,
            untold: None,
            preface: Arc::default(),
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
        head.extend(texts("providers", &plan.providers));
        head.extend(texts("provider_sources", &plan.provider_sources));
        head.extend(text("actor", plan.actor.as_deref()));
        head.extend(text("reason", plan.reason.as_deref()));
        head.extend(text("git_revision", plan.git_revision.as_deref()));
        let ran = plan.changes.iter().filter(|change| !change.skipped);
        Document {
            has_unlisted_changes: plan.stats.rewritten > 0 || !plan.changed_outputs.is_empty(),
            ..Document::new(now, fold_moves(ran.map(Change::planned).collect()), head)
        }
    }

    /// Each record as an update to its present values.
    pub fn of_records(records: Vec<Resource>, now: Timestamp) -> Document {
        let audited = |record| Change::audited(record, Resource::marked_values);
        let changes = records.iter().cloned().map(audited).collect();
        Document::new(now, changes, Keys::new()).with_resources(records)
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
        self.resources = Some(Arc::new(Resources::new(Box::new(make))));
        self
    }

    pub(super) fn has_resources(&self) -> bool {
        self.resources.is_some()
    }

    pub(super) fn resources(&self) -> Option<Result<Data, Diagnostic>> {
        (self.resources.as_deref()).map(|made| LazyLock::force(made).clone())
    }

    pub fn len(&self) -> usize {
        self.changes.len()
    }

    /// Whether the plan leaves every resource, data source and output as it is. No gate judges such
    /// a plan, so no rule can stand in the way of its own removal.
    pub fn has_nothing_to_judge(&self) -> bool {
        !self.has_unlisted_changes && !self.changes.iter().any(Change::has_effect)
    }

    /// The last entry at an address.
    pub(super) fn index_of(&self, addr: &str) -> Option<usize> {
        let index = self.by_addr.get_or_init(|| {
            let addresses = self.changes.iter().map(|change| change.addr.clone());
            addresses.zip(0..).collect()
        });
        index.get(addr).copied()
    }

    /// `wanted` is of the whole document.
    pub(super) fn entries(
        &self,
        indices: &[usize],
        wanted: &Selection,
    ) -> Result<Vec<Data>, Diagnostic> {
        let (mut reader, nothing) = (Reader::default(), Selection::default());
        let wanted = wanted.of(List::Changes.key()).and_then(Selection::of_any);
        let read =
            |&index: &usize| self.changes[index].read(&mut reader, wanted.unwrap_or(&nothing));
        indices.iter().map(read).collect()
    }

    /// The document as a rule sees it, with these entries in `changes`.
    pub(super) fn around(&self, entries: &[Data], resources: bool) -> Result<Data, Diagnostic> {
        Ok(self.with_lists(entries, self.resources_if(resources)?))
    }

    /// The same with only these entries of one list, and none of the other.
    pub(super) fn part(
        &self,
        list: List,
        indices: &[usize],
        resources: bool,
        wanted: &Selection,
    ) -> Result<Data, Diagnostic> {
        let of = |other| if list == other { indices } else { &[] };
        let pick = |all: Data| {
            let all = all.as_list().unwrap_or_default();
            Data::from_iter(of(List::Resources).iter().map(|&index| all[index].clone()))
        };
        let resources = self.resources_if(resources)?.map(pick);
        Ok(self.with_lists(&self.entries(of(List::Changes), wanted)?, resources))
    }

    fn resources_if(&self, wanted: bool) -> Result<Option<Data>, Diagnostic> {
        wanted.then(|| self.resources()).flatten().transpose()
    }

    fn with_lists(&self, changes: &[Data], resources: Option<Data>) -> Data {
        let mut keys = Keys::clone(&self.head);
        keys.push(("changes", Data::List(changes.into())));
        keys.extend(resources.map(|resources| ("resources", resources)));
        keys.into_iter().collect()
    }
}

pub(super) const UNKNOWN: Data = Data::Unknown(Kind::ANY);

pub(super) fn among(keys: &[(&'static str, Data)], wanted: &Selection) -> Keys {
    let kept = keys.iter().filter(|(key, _)| wanted.of(key).is_some());
    kept.cloned().collect()
}

pub(super) fn overlay(keys: &mut Keys, others: Keys) {
    for (key, value) in others {
        match keys.iter_mut().find(|(known, _)| *known == key) {
            Some((_, old)) => *old = value,
            None => keys.push((key, value)),
        }
    }
}

/// `names` are its address, type and name. `given` has its `values`, and any other keys.
pub(super) fn resource_entry([addr, type_name, name]: [&str; 3], given: Keys) -> Data {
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

pub(super) fn text(key: &'static str, value: Option<&str>) -> Option<(&'static str, Data)> {
    let value = value.filter(|value| !value.is_empty())?;
    Some((key, value.into()))
}

/// A key for strings by name, unless there are none.
pub(super) fn texts(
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
    let step = |step: &Step| match step {
        Step::Key(key) => Data::String(key.clone()),
        Step::Index(index) => count(*index),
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

/// As a plan's own summary does, it counts the data sources that are deleted.
fn summary(changes: &[Change]) -> Data {
    let real = (changes.iter()).filter(|change| !change.flags.audit && !change.flags.only_imported);
    let number = |counts: &dyn Fn(&Change) -> bool| real.clone().filter(|c| counts(c)).count();
    summary_of([
        number(&|change| change.writes() && change.action != "update"),
        number(&|change| change.writes() && change.action == "update"),
        number(&|change| change.destroys() || change.action == "delete"),
        number(&|change| change.action == "read"),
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

/// Of one length always, so that times compare as strings.
fn whole_seconds(time: Timestamp) -> String {
    time.strftime("%Y-%m-%dT%H:%M:%SZ").to_string()
}
