//! The document that rules judge, whichever gate it came through.

mod masking;
mod viewing;

use std::collections::HashMap;
use std::sync::{Arc, LazyLock, OnceLock};

use jiff::Timestamp;
use pravo_cue::screen::{Fact, Reader, Store};
use pravo_cue::{Data, Diagnostic, Kind};
use smallvec::SmallVec;

pub(super) use masking::Mask;

use super::list::List;
use super::vet::PLAN;
use crate::model::plan::{self, Plan, Stats};
use crate::model::{AttrPath, Mode, Secrets, Step, Value};

pub(super) type Keys = Vec<(&'static str, Data)>;
pub(super) type Facts<'a> = SmallVec<[(&'a str, Fact<'a>); 16]>;

/// `resources` is large and few rules name it, so it is made on first demand.
type Resources =
    LazyLock<Result<Data, Diagnostic>, Box<dyn FnOnce() -> Result<Data, Diagnostic> + Send>>;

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
}

#[derive(Clone)]
pub(super) struct Change {
    pub addr: Arc<str>,
    pub mode: Mode,
    pub type_name: Arc<str>,
    pub name: Arc<str>,
    pub action: &'static str,
    pub flags: Flags,
    /// The keys that not every change has: `before`, `after`, `provider` and so on.
    pub details: Arc<dyn Details>,
}

/// Makes keys when they are wanted, so that a large plan is never held as values all at once.
pub(super) trait Details: Send + Sync {
    fn keys(&self) -> Result<Keys, Diagnostic>;

    /// Adds the same keys as facts, if they can be borrowed from a text that has no fault.
    fn lend<'a>(&'a self, _reader: &mut Reader<'a>, _facts: &mut Facts<'a>) -> Option<()> {
        None
    }

    /// False only if that is quicker to tell than to make the keys.
    fn may_hold_secret(&self) -> bool {
        true
    }
}

impl<F: Fn() -> Result<Keys, Diagnostic> + Send + Sync> Details for F {
    fn keys(&self) -> Result<Keys, Diagnostic> {
        self()
    }
}

#[derive(Clone, Copy, Default)]
pub(super) struct Flags {
    pub deferred: bool,
    pub refreshed: bool,
    pub drifted: bool,
    /// It stands for a resource that does not change.
    pub audit: bool,
}

/// A managed resource and its values.
#[derive(Clone)]
pub struct Resource {
    pub addr: String,
    pub type_name: String,
    pub name: String,
    pub dependencies: Vec<String>,
    pub values: Value,
    pub sensitive: Vec<AttrPath>,
}

impl Resource {
    fn marked_values(&self) -> Data {
        self.values.to_data(&self.sensitive)
    }

    fn entry(&self, values: Data) -> Data {
        let names = [&self.addr, &self.type_name, &self.name].map(String::as_str);
        resource_entry(names, strings(&self.dependencies), values)
    }
}

impl Document {
    /// `given` holds the top-level keys that the input has; the others get their defaults.
    pub(super) fn new(now: Timestamp, changes: Vec<Change>, given: Keys) -> Document {
        let time = Data::from(whole_seconds(now));
        let destroy = given.contains(&("destroy", true.into()));
        let mut head = vec![
            ("format", 1.into()),
            ("created", time.clone()),
            ("now", time),
            ("summary", summary(&changes, destroy)),
            ("outputs", Data::from_iter(Keys::new())),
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
        let versions = (plan.providers.iter()).map(|(name, v)| (name.clone(), v.as_str().into()));
        head.extend((!plan.providers.is_empty()).then(|| ("providers", versions.collect())));
        head.extend(text("actor", plan.actor.as_deref()));
        head.extend(text("reason", plan.reason.as_deref()));
        head.extend(text("git_revision", plan.git_revision.as_deref()));
        let ran = plan.changes.iter().filter(|change| !change.skipped);
        Document::new(now, ran.map(Change::planned).collect(), head)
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

    /// A plan with no changes. Its time, and the keys that a plan may lack, are unknown.
    pub(super) fn of_nothing() -> Document {
        let unknown = ["now", "providers", "actor", "reason", "git_revision"];
        let mut head: Keys = unknown.map(|key| (key, PLAN.unknown_at(key))).into();
        head.push(("stats", stats(&Stats::default())));
        Document::new(Timestamp::UNIX_EPOCH, Vec::new(), head).with_resources(Vec::new())
    }

    /// A plan with one change, of which nothing is known but its keys and their types.
    pub(super) fn of_any_change() -> Document {
        let details = PLAN.unknown_keys_of_change();
        let change = Change {
            addr: "".into(),
            mode: Mode::Managed,
            type_name: "".into(),
            name: "".into(),
            action: "create",
            flags: Flags::default(),
            details: Arc::new(move || Ok(details.clone())),
        };
        let mut document = Document::of_nothing();
        document.changes = [change].into();
        document
    }

    pub fn len(&self) -> usize {
        self.changes.len()
    }

    /// Whether a resource is created, updated, replaced or deleted.
    pub fn changes_resources(&self) -> bool {
        (self.changes.iter()).any(|change| change.writes() || change.destroys())
    }

    /// The last entry at an address: a move comes before the node's own entry.
    pub(super) fn index_of(&self, addr: &str) -> Option<usize> {
        let index = self.by_addr.get_or_init(|| {
            let addresses = self.changes.iter().map(|change| change.addr.clone());
            addresses.zip(0..).collect()
        });
        index.get(addr).copied()
    }

    pub(super) fn entries(&self, indices: &[usize]) -> Result<Vec<Data>, Diagnostic> {
        (indices.iter().map(|&index| self.changes[index].to_data())).collect()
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
    ) -> Result<Data, Diagnostic> {
        let of = |wanted| if list == wanted { indices } else { &[] };
        let pick = |all: Data| {
            let all = all.as_list().unwrap_or_default();
            Data::from_iter(of(List::Resources).iter().map(|&index| all[index].clone()))
        };
        let resources = self.resources_if(resources)?.map(pick);
        Ok(self.with_lists(&self.entries(of(List::Changes))?, resources))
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

    /// The top-level keys but for `changes` and `resources`, as the screen sees them.
    pub(super) fn lend_head<'a>(&'a self, store: &'a Store) -> Facts<'a> {
        lent(&self.head, store).collect()
    }
}

impl Change {
    fn planned(change: &plan::Change) -> Change {
        let whole = change.clone();
        let details = move || {
            let mut keys = Keys::new();
            for (key, side) in [("before", &whole.before), ("after", &whole.after)] {
                keys.extend(
                    side.as_ref()
                        .map(|side| (key, side.to_data(&whole.sensitive))),
                );
            }
            keys.extend(text("provider", whole.provider.as_deref()));
            if whole.action == crate::model::Action::Replace {
                keys.push(("requires_replace", strings(&whole.requires_replace)));
            }
            keys.extend(unless_empty("reasons", strings(&whole.reasons)));
            keys.extend(unless_empty("dependencies", strings(&whole.dependencies)));
            keys.extend(unless_empty("warnings", strings(&whole.warnings)));
            keys.extend(unless_empty("sensitive", paths(&whole.sensitive)));
            Ok(keys)
        };
        Change {
            addr: change.addr.to_string().into(),
            mode: change.mode,
            type_name: change.type_name.as_str().into(),
            name: change.name.as_str().into(),
            action: change.action.as_str(),
            flags: Flags {
                deferred: change.deferred,
                refreshed: change.refreshed,
                drifted: change.drifted,
                audit: false,
            },
            details: Arc::new(details),
        }
    }

    fn audited(
        record: Resource,
        values: impl Fn(&Resource) -> Data + Send + Sync + 'static,
    ) -> Change {
        Change {
            addr: record.addr.as_str().into(),
            mode: Mode::Managed,
            type_name: record.type_name.as_str().into(),
            name: record.name.as_str().into(),
            action: "update",
            flags: Flags {
                audit: true,
                ..Flags::default()
            },
            details: Arc::new(move || {
                let values = values(&record);
                let mut keys = vec![("before", values.clone()), ("after", values)];
                keys.extend(unless_empty("dependencies", strings(&record.dependencies)));
                keys.extend(unless_empty("sensitive", paths(&record.sensitive)));
                Ok(keys)
            }),
        }
    }

    pub fn writes(&self) -> bool {
        self.mode == Mode::Managed && matches!(self.action, "create" | "update" | "replace")
    }

    pub fn destroys(&self) -> bool {
        self.mode == Mode::Managed && matches!(self.action, "delete" | "replace")
    }

    /// The keys that every change has.
    fn outline(&self) -> [(&'static str, Fact<'_>); 11] {
        [
            ("addr", Fact::Text(&self.addr)),
            ("mode", Fact::Text(self.mode.as_str())),
            ("type", Fact::Text(&self.type_name)),
            ("name", Fact::Text(&self.name)),
            ("action", Fact::Text(self.action)),
            ("writes", Fact::Bool(self.writes())),
            ("destroys", Fact::Bool(self.destroys())),
            ("deferred", Fact::Bool(self.flags.deferred)),
            ("refreshed", Fact::Bool(self.flags.refreshed)),
            ("drifted", Fact::Bool(self.flags.drifted)),
            ("audit", Fact::Bool(self.flags.audit)),
        ]
    }

    pub fn to_data(&self) -> Result<Data, Diagnostic> {
        let mut keys = Keys::from(self.outline().map(|(key, fact)| (key, fact.to_data())));
        overlay(&mut keys, self.details.keys()?);
        Ok(keys.into_iter().collect())
    }

    pub fn to_fact<'a>(&'a self, reader: &mut Reader<'a>) -> Result<Fact<'a>, Diagnostic> {
        let (mut facts, store) = (Facts::from_slice(&self.outline()), reader.store());
        Ok(match self.details.lend(reader, &mut facts) {
            Some(()) => Fact::Struct(store.slice(&facts)),
            None => store.keep(self.to_data()?),
        })
    }
}

pub(super) fn lent<'a>(
    keys: &'a [(&'static str, Data)],
    store: &'a Store,
) -> impl Iterator<Item = (&'a str, Fact<'a>)> {
    keys.iter().map(|(key, data)| (*key, store.borrow(data)))
}

/// Whether a change with this action has a `before`, and whether it has an `after`.
pub(super) fn sides_of(action: &str, deferred: bool) -> (bool, bool) {
    match action {
        "create" => (false, true),
        "update" | "replace" => (true, true),
        "delete" => (true, false),
        "read" => (false, !deferred),
        _ => (false, false),
    }
}

pub(super) const UNKNOWN: Data = Data::Unknown(Kind::ANY);

pub(super) fn overlay(keys: &mut Keys, others: Keys) {
    for (key, value) in others {
        match keys.iter_mut().find(|(known, _)| *known == key) {
            Some((_, old)) => *old = value,
            None => keys.push((key, value)),
        }
    }
}

pub(super) fn resource_entry(names: [&str; 3], dependencies: Data, values: Data) -> Data {
    let names = ["addr", "type", "name"]
        .into_iter()
        .zip(names.map(Data::from));
    (names.chain([("dependencies", dependencies), ("values", values)])).collect()
}

pub(super) fn text(key: &'static str, value: Option<&str>) -> Option<(&'static str, Data)> {
    let value = value.filter(|value| !value.is_empty())?;
    Some((key, value.into()))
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

/// A destroy plan counts the data sources that it forgets.
fn summary(changes: &[Change], is_destroy_plan: bool) -> Data {
    let real = changes.iter().filter(|change| !change.flags.audit);
    let number = |counts: &dyn Fn(&Change) -> bool| real.clone().filter(|c| counts(c)).count();
    summary_of([
        number(&|change| change.writes() && change.action != "update"),
        number(&|change| change.writes() && change.action == "update"),
        number(&|change| change.destroys() || is_destroy_plan && change.action == "delete"),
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
