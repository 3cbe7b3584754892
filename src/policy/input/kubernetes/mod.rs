//! Kubernetes objects, as entries of the judged document.

mod cluster;
mod manifests;
mod review;

use std::sync::Arc;

use pravo_cue::Data;

pub use cluster::{
    ClusterObject, ClusterObjects, ClusterStates, ClusterView, ObjectKey, ObjectWrite,
    is_older_revision,
};
pub use manifests::read;
pub use review::{AdmissionRequest, read_review};

use super::marks;
use crate::model::{Action, AttrPath, AttrStep, Mode, api_version};
use crate::policy::document::{self, Change, ChangeFlags, KeyValues, unless_empty};

/// `kubectl apply` keeps a copy of the whole object here, a Secret's data included.
const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

/// What an object is and where it lives. A part that it lacks is empty.
struct ObjectIdentity<'a> {
    group: &'a str,
    version: &'a str,
    kind: &'a str,
    namespace: &'a str,
    name: &'a str,
}

impl<'a> ObjectIdentity<'a> {
    fn of(object: &'a Data) -> ObjectIdentity<'a> {
        let api_version = string_at(object, &["apiVersion"]).unwrap_or_default();
        let (group, version) = api_version::split(api_version);
        ObjectIdentity {
            group,
            version,
            kind: string_at(object, &["kind"]).unwrap_or_default(),
            namespace: string_at(object, &["metadata", "namespace"]).unwrap_or_default(),
            name: name_of(object),
        }
    }

    fn addr(&self) -> String {
        let ObjectIdentity { kind, name, .. } = self;
        match self.namespace {
            "" => format!("{kind}/{name}"),
            namespace => format!("{kind}/{namespace}/{name}"),
        }
    }

    fn keys(&self) -> KeyValues {
        vec![
            ("group", self.group.into()),
            ("version", self.version.into()),
            ("namespace", self.namespace.into()),
        ]
    }

    /// An entry of `changes`. `sides` are its `before` and `after`.
    fn change(&self, action: Action, sides: KeyValues, mut keys: KeyValues) -> Change {
        let sides = Vec::from_iter(sides.into_iter().map(|(key, it)| (key, without_nulls(it))));
        let sensitive = sides.iter().flat_map(|(_, side)| secrets(self.kind, side));
        let mut sensitive = Vec::from_iter(sensitive);
        sensitive.sort();
        sensitive.dedup();
        let hide = |(key, side)| (key, with_secret_values(side, &sensitive));
        keys.extend(self.keys());
        keys.extend(sides.into_iter().map(hide));
        keys.extend(unless_empty("sensitive", document::paths(&sensitive)));
        Change {
            addr: self.addr().into(),
            mode: Mode::Managed,
            type_name: self.kind.into(),
            name: self.name.into(),
            action,
            flags: ChangeFlags::default(),
            previous: None,
            details: Arc::new(move || Ok(keys.clone())),
        }
    }

    /// An entry of `resources`.
    fn resource(&self, object: &Data) -> Data {
        let mut keys = self.keys();
        let object = without_nulls(object.clone());
        let values = with_secret_values(object.clone(), &secrets(self.kind, &object));
        keys.push(("values", values));
        document::resource_entry([&self.addr(), self.kind, self.name], keys)
    }
}

/// Drops null fields, which the API server treats as absent.
fn without_nulls(data: Data) -> Data {
    fn has_null(data: &Data) -> bool {
        match data {
            Data::List(elements) => elements.iter().any(has_null),
            Data::Struct(fields) => fields
                .iter()
                .any(|(_, it)| *it == Data::Null || has_null(it)),
            _ => false,
        }
    }
    match &data {
        _ if !has_null(&data) => data,
        Data::List(elements) => elements.iter().cloned().map(without_nulls).collect(),
        Data::Struct(fields) => {
            let kept = fields.iter().filter(|(_, value)| *value != Data::Null);
            (kept.map(|(key, value)| (key.clone(), without_nulls(value.clone())))).collect()
        }
        _ => data,
    }
}

/// The sensitive paths of an object. Only a Secret has any.
fn secrets(kind: &str, object: &Data) -> Vec<AttrPath> {
    let places: [&[&str]; 3] = [
        &["data"],
        &["stringData"],
        &["metadata", "annotations", LAST_APPLIED],
    ];
    let present =
        (places.into_iter()).filter(|path| kind == "Secret" && at(object, path).is_some());
    let path = |keys: &[&str]| AttrPath(keys.iter().copied().map(AttrStep::from).collect());
    present.map(path).collect()
}

/// Marks the values at `paths` as sensitive. The keys of a Secret's data stay visible, since a
/// finding needs them to say what is wrong.
fn with_secret_values(object: Data, paths: &[AttrPath]) -> Data {
    marks::edit_at(object, paths, |value| match value.as_struct() {
        Some(fields) => (fields
            .iter()
            .map(|(key, it)| (key.clone(), marks::secret(it))))
        .collect(),
        None => marks::secret(value),
    })
}

fn name_of(object: &Data) -> &str {
    let name = |key| string_at(object, &["metadata", key]);
    name("name").or(name("generateName")).unwrap_or_default()
}

fn at<'a>(data: &'a Data, path: &[&str]) -> Option<&'a Data> {
    path.iter().try_fold(data, |data, key| data.get(key))
}

/// `None` for an empty string too.
fn string_at<'a>(data: &'a Data, path: &[&str]) -> Option<&'a str> {
    at(data, path)?.as_str().filter(|text| !text.is_empty())
}
