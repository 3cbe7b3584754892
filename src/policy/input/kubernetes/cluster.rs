//! The objects of a running cluster, and the writes that admission requests would make to them.

use std::sync::Arc;

use jiff::Timestamp;
use pravo_cue::{Data, Kind};

use super::{ObjectIdentity, at, string_at};
use crate::model::Action;
use crate::policy::document::{Document, KeyValues, UNKNOWN};
use crate::policy::input::{Input, InputKind};

const TEXT: Data = Data::Unknown(Kind::STRING);

/// Identifies an object in a cluster. A part that the object lacks is empty.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct ObjectKey {
    pub kind: String,
    pub group: String,
    namespace: String,
    name: String,
}

/// An entry of `resources`, with its key. Cheap to clone.
#[derive(Clone)]
pub struct ClusterObject(Arc<(ObjectKey, Data)>);

/// Objects sorted by key. A clone is cheap, and is not affected by later edits.
#[derive(Clone, Default)]
pub struct ClusterObjects(Arc<Vec<ClusterObject>>);

/// What a request does to one stored object.
#[derive(Clone)]
pub struct ObjectWrite {
    pub key: ObjectKey,
    pub(super) version: String,
    /// The `resourceVersion` that the write replaces. A creation has none.
    pub base_revision: Option<String>,
    /// False if the object stays as it is, in which case no watch will report the write.
    pub has_effect: bool,
    pub(super) edit: ObjectEdit,
}

#[derive(Clone)]
pub(super) enum ObjectEdit {
    Put(Data),
    Remove,
    /// With the new `spec.replicas`.
    Scale(Data),
}

/// Each state that the watched objects may be in, or why that is not known.
pub type ClusterStates = Result<Vec<ClusterObjects>, Box<dyn std::error::Error>>;

/// What the webhook knows of the cluster as it judges one request.
#[derive(Clone)]
pub struct ClusterView {
    /// Whether the request writes an object of a watched kind.
    pub is_written: bool,
    pub states: Arc<dyn Fn() -> ClusterStates + Send + Sync>,
}

/// Whether one `resourceVersion` is surely older than another of the same kind.
pub fn is_older_revision(one: &str, other: &str) -> bool {
    matches!((one.parse::<u128>(), other.parse()), (Ok(one), Ok(other)) if one < other)
}

impl<'a> ObjectIdentity<'a> {
    fn any([group, version, kind]: [&'a str; 3]) -> ObjectIdentity<'a> {
        ObjectIdentity {
            group,
            version,
            kind,
            namespace: "",
            name: "",
        }
    }

    pub(super) fn key(&self) -> ObjectKey {
        ObjectKey {
            kind: self.kind.to_owned(),
            group: self.group.to_owned(),
            namespace: self.namespace.to_owned(),
            name: self.name.to_owned(),
        }
    }
}

impl ObjectKey {
    fn identity<'a>(&'a self, version: &'a str) -> ObjectIdentity<'a> {
        ObjectIdentity {
            group: &self.group,
            version,
            kind: &self.kind,
            namespace: &self.namespace,
            name: &self.name,
        }
    }

    pub fn addr(&self) -> String {
        self.identity("").addr()
    }
}

impl ClusterObject {
    pub fn new(manifest: &Data) -> ClusterObject {
        ClusterObject::known_as(&ObjectIdentity::of(manifest), manifest)
    }

    fn known_as(identity: &ObjectIdentity, manifest: &Data) -> ClusterObject {
        let entry = identity.resource(&without_metadata(manifest, &[]));
        ClusterObject(Arc::new((identity.key(), entry)))
    }

    pub fn key(&self) -> &ObjectKey {
        &self.0.0
    }

    fn values(&self) -> &Data {
        self.0.1.get("values").unwrap_or(&Data::Null)
    }

    pub fn revision(&self) -> &str {
        string_at(self.values(), &["metadata", "resourceVersion"]).unwrap_or_default()
    }
}

impl ClusterObjects {
    pub fn as_slice(&self) -> &[ClusterObject] {
        &self.0
    }

    fn find(&self, key: &ObjectKey) -> Result<usize, usize> {
        self.0.binary_search_by(|object| object.key().cmp(key))
    }

    pub fn get(&self, key: &ObjectKey) -> Option<&ClusterObject> {
        self.find(key).ok().map(|index| &self.0[index])
    }

    pub fn insert(&mut self, object: ClusterObject) {
        match self.find(object.key()) {
            Ok(index) => Arc::make_mut(&mut self.0)[index] = object,
            Err(index) => Arc::make_mut(&mut self.0).insert(index, object),
        }
    }

    pub fn remove(&mut self, key: &ObjectKey) {
        if let Ok(index) = self.find(key) {
            Arc::make_mut(&mut self.0).remove(index);
        }
    }

    /// The list `resources`.
    pub(in crate::policy) fn to_data(&self) -> Data {
        self.0.iter().map(|object| object.0.1.clone()).collect()
    }
}

impl FromIterator<ClusterObject> for ClusterObjects {
    fn from_iter<All: IntoIterator<Item = ClusterObject>>(all: All) -> ClusterObjects {
        let mut all = Vec::from_iter(all);
        all.sort_by(|a, b| a.key().cmp(b.key()));
        ClusterObjects(all.into())
    }
}

impl ObjectWrite {
    pub fn apply(&self, objects: &mut ClusterObjects) {
        match &self.edit {
            ObjectEdit::Put(manifest) => {
                let identity = self.key.identity(&self.version);
                objects.insert(ClusterObject::known_as(&identity, manifest));
            }
            ObjectEdit::Remove => objects.remove(&self.key),
            ObjectEdit::Scale(replicas) => {
                if let Some(old) = objects.get(&self.key).map(ClusterObject::values) {
                    let spec = with(old.get("spec").unwrap_or(&Data::Null), "replicas", replicas);
                    objects.insert(ClusterObject::new(&with(old, "spec", &spec)));
                }
            }
        }
    }

    pub(in crate::policy) fn removes(&self) -> bool {
        matches!(self.edit, ObjectEdit::Remove)
    }

    /// Whether one is a retry of the other. Each attempt to create an object gets a new uid.
    pub fn is_retry_of(&self, other: &ObjectWrite) -> bool {
        let comparable = |manifest| without_metadata(manifest, &["uid", "creationTimestamp"]);
        (&self.key, &self.base_revision) == (&other.key, &other.base_revision)
            && match (&self.edit, &other.edit) {
                (ObjectEdit::Put(one), ObjectEdit::Put(other)) => {
                    comparable(one) == comparable(other)
                }
                (ObjectEdit::Scale(one), ObjectEdit::Scale(other)) => one == other,
                (ObjectEdit::Remove, ObjectEdit::Remove) => true,
                _ => false,
            }
    }
}

impl Input {
    /// Builds an audit: each of `audited` is an update to its present values, and `all` is
    /// `resources`.
    pub fn of_cluster(audited: &ClusterObjects, all: ClusterObjects, now: Timestamp) -> Input {
        let changes = audited.0.iter().map(|object| {
            let sides = ["before", "after"].map(|side| (side, object.values().clone()));
            let mut change =
                ObjectIdentity::of(object.values()).change(Action::Update, sides.into(), vec![]);
            change.flags.audit = true;
            change
        });
        let document = Document::new(now, changes.collect(), KeyValues::new());
        Input {
            name: "cluster".to_owned(),
            kind: InputKind::Pravo,
            document: document.with_resources_from(move || Ok(all.to_data())),
        }
    }
}

impl Document {
    /// The document for an audit of an arbitrary object of this group, version and kind. All else
    /// about the object is unknown.
    pub(in crate::policy) fn of_any_audit(kind: [&str; 3]) -> Option<Data> {
        let sides = ["before", "after", "sensitive"].map(|side| (side, UNKNOWN));
        let mut change =
            ObjectIdentity::any(kind).change(Action::Update, sides.into(), KeyValues::new());
        change.flags.audit = true;
        let resources = ("resources", Data::Unknown(Kind::LIST));
        let head = [("now", TEXT), ("created", TEXT), resources];
        let document = Document::new(Timestamp::UNIX_EPOCH, Vec::new(), head.into());
        let entry = unnamed(change.to_data().ok()?);
        document.to_data_with_changes(&[entry], false).ok()
    }

    /// This document, with one unknown object of each of these kinds added to `resources`.
    pub(in crate::policy) fn with_any_of(&self, kinds: &[[&str; 3]]) -> Document {
        let known = self.resources().and_then(Result::ok);
        let known = known.iter().flat_map(Data::as_list).flatten().cloned();
        let any = |kind: &[&str; 3]| unnamed(ObjectIdentity::any(*kind).resource(&UNKNOWN));
        let all = Data::from_iter(known.chain(kinds.iter().map(any)));
        self.clone().with_resources_from(|| Ok(all))
    }
}

fn unnamed(entry: Data) -> Data {
    let keys = ["addr", "name", "namespace"].into_iter();
    keys.fold(entry, |entry, key| with(&entry, key, &TEXT))
}

/// Removes these keys from `metadata`, and also `managedFields`, which is often most of an object.
pub(super) fn without_metadata(manifest: &Data, keys: &[&str]) -> Data {
    match at(manifest, &["metadata"]) {
        Some(metadata @ Data::Struct(_)) => {
            let metadata = without(metadata, |key| {
                key == "managedFields" || keys.contains(&key)
            });
            with(manifest, "metadata", &metadata)
        }
        _ => manifest.clone(),
    }
}

pub(super) fn without(whole: &Data, is_dropped: impl Fn(&str) -> bool) -> Data {
    let fields = whole.as_struct().unwrap_or_default().iter();
    (fields.filter(|(key, _)| !is_dropped(key)).cloned()).collect()
}

pub(super) fn with(whole: &Data, key: &str, value: &Data) -> Data {
    let mut fields = whole.as_struct().unwrap_or_default().to_vec();
    match fields.iter_mut().find(|(name, _)| **name == *key) {
        Some((_, old)) => *old = value.clone(),
        None => fields.push((key.into(), value.clone())),
    }
    Data::Struct(fields.into())
}
