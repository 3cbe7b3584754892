//! Reads an AdmissionReview into a document with one change.

use std::sync::Arc;

use jiff::Timestamp;
use pravo_cue::Data;

use super::cluster::{ClusterView, ObjectEdit, ObjectWrite, with, without, without_metadata};
use super::{ObjectIdentity, at, name_of, string_at};
use crate::model::Action;
use crate::policy::document::{Document, KeyValues, UNKNOWN, text_key};
use crate::policy::input::{InputError, InputKind, unusable};

const REVIEW_KIND: &str = "AdmissionReview";
const REVIEW_VERSIONS: [&str; 2] = ["admission.k8s.io/v1", "admission.k8s.io/v1beta1"];

/// The built-in kinds that have the subresource `scale`, with their groups and plurals. A custom
/// kind may keep its replicas anywhere.
const SCALED: [[&str; 3]; 4] = [
    ["Deployment", "apps", "deployments"],
    ["ReplicaSet", "apps", "replicasets"],
    ["StatefulSet", "apps", "statefulsets"],
    ["ReplicationController", "", "replicationcontrollers"],
];

/// The parts of an AdmissionReview that are not in the document, such as those that the response
/// must repeat.
#[derive(Clone)]
pub struct AdmissionRequest {
    pub api_version: String,
    /// Empty if the review has none, as one that was written by hand may not.
    pub uid: String,
    pub is_dry_run: bool,
    pub write: Option<Arc<ObjectWrite>>,
    /// The request removes finalizers from an object that is being deleted, and changes nothing
    /// else.
    pub(in crate::policy) only_removes_finalizers: bool,
    /// Where `resources` comes from.
    pub cluster: Option<ClusterView>,
}

/// Either `kind` or `apiVersion` is enough, because a review that was mistaken for a manifest would
/// hide its object from the rules.
pub fn is_review(data: &Data) -> bool {
    string_at(data, &["kind"]) == Some(REVIEW_KIND)
        || string_at(data, &["apiVersion"]).is_some_and(|v| REVIEW_VERSIONS.contains(&v))
}

pub fn read_review(
    name: &str,
    review: &Data,
    now: Timestamp,
) -> Result<(InputKind, Document), InputError> {
    let version = string_at(review, &["apiVersion"]).filter(|v| REVIEW_VERSIONS.contains(v));
    let Some(version) = version.filter(|_| string_at(review, &["kind"]) == Some(REVIEW_KIND))
    else {
        let why = "it is not an AdmissionReview of admission.k8s.io/v1 or v1beta1";
        return Err(unusable(name, why));
    };
    let lacks = |what: &str| unusable(name, format!("the AdmissionReview has no {what}"));
    let request = review.get("request").ok_or_else(|| lacks("request"))?;
    let required = |path: &[&str]| {
        string_at(request, path).ok_or_else(|| lacks(&format!("request.{}", path.join("."))))
    };
    let [old, new] =
        ["oldObject", "object"].map(|key| request.get(key).filter(|o| o.as_struct().is_some()));
    // A review that was written by hand may give the kind and namespace only in its object.
    let own = ObjectIdentity::of(new.or(old).unwrap_or(&Data::Null));
    let kind = match own.kind {
        "" => required(&["kind", "kind"])?,
        own => string_at(request, &["kind", "kind"]).unwrap_or(own),
    };
    // An API server before 1.15 does not send the object that is deleted.
    let before = ("before", old.cloned().unwrap_or(UNKNOWN));
    let after = new.map(|object| ("after", object.clone()));
    let written = || after.clone().ok_or_else(|| lacks("request.object"));
    let (action, sides) = match required(&["operation"])? {
        "CREATE" => (Action::Create, vec![written()?]),
        "UPDATE" => (Action::Update, vec![before, written()?]),
        "DELETE" => (Action::Delete, vec![before]),
        "CONNECT" => (Action::Call, KeyValues::from_iter(after)),
        other => {
            return Err(unusable(
                name,
                format!("the operation {other:?} is unknown"),
            ));
        }
    };
    let groups = request
        .get("userInfo")
        .and_then(|user| user.get("groups")?.as_list());
    let subresource = string_at(request, &["subResource"]).unwrap_or_default();
    let is_dry_run = request.get("dryRun") == Some(&true.into());
    let asked = Data::from_iter([
        ("groups", Data::List(groups.unwrap_or_default().into())),
        ("subresource", subresource.into()),
        ("dry_run", is_dry_run.into()),
    ]);
    let object_name = string_at(request, &["name"]).or(new.or(old).map(name_of));
    // In a request about a Namespace object, `namespace` is that object's own name.
    let namespace = string_at(request, &["namespace"]).or(Some(own.namespace));
    let namespace = namespace.filter(|_| kind != "Namespace");
    let identity = ObjectIdentity {
        group: string_at(request, &["kind", "group"]).unwrap_or(own.group),
        version: string_at(request, &["kind", "version"]).unwrap_or(own.version),
        kind,
        namespace: namespace.unwrap_or_default(),
        name: object_name.unwrap_or_default(),
    };
    let change = identity.change(action, sides, vec![("request", asked)]);
    let actor = text_key("actor", string_at(request, &["userInfo", "username"]));
    let review = AdmissionRequest {
        api_version: version.to_owned(),
        uid: string_at(request, &["uid"]).unwrap_or_default().to_owned(),
        is_dry_run,
        write: write_of(request, identity, action, [old, new]).map(Arc::new),
        only_removes_finalizers: action == Action::Update
            && old.zip(new).is_some_and(only_finalizes),
        cluster: None,
    };
    let document = Document::new(now, vec![change], KeyValues::from_iter(actor));
    Ok((InputKind::Admission(review), document))
}

/// The write that a request makes to a stored object. A subresource such as `status` carries the
/// whole object. Others carry a kind of their own, such as `Eviction`, which is not stored and so
/// is never watched.
fn write_of(
    request: &Data,
    mut identity: ObjectIdentity,
    action: Action,
    [old, new]: [Option<&Data>; 2],
) -> Option<ObjectWrite> {
    let resource = |key| string_at(request, &["resource", key]).unwrap_or_default();
    let is_addressed = |[_, names @ ..]: &[&str; 3]| *names == ["group", "resource"].map(resource);
    let scaled = (SCALED.into_iter().find(is_addressed)).filter(|_| identity.kind == "Scale");
    let comparable = |side: Option<&Data>| side.map(|it| without_metadata(it, &[]));
    let edit = match (action, new, scaled) {
        (Action::Delete, ..) => ObjectEdit::Remove,
        (Action::Call, ..) | (_, None, _) => return None,
        (_, Some(new), Some([kind, group, _])) => {
            (identity.kind, identity.group) = (kind, group);
            // A Scale object omits `replicas` when it is zero.
            ObjectEdit::Scale(at(new, &["spec", "replicas"]).cloned().unwrap_or(0.into()))
        }
        (_, Some(new), None) => ObjectEdit::Put(new.clone()),
    };
    let revision = old.and_then(|old| string_at(old, &["metadata", "resourceVersion"]));
    Some(ObjectWrite {
        key: identity.key(),
        version: identity.version.to_owned(),
        base_revision: (action != Action::Create).then(|| revision.unwrap_or_default().to_owned()),
        has_effect: action != Action::Update || comparable(old) != comparable(new),
        edit,
    })
}

fn only_finalizes((old, new): (&Data, &Data)) -> bool {
    if string_at(old, &["metadata", "deletionTimestamp"]).is_none() {
        return false;
    }
    let [(had, old), (has, new)] = [old, new].map(split_finalizers);
    has.len() < had.len() && has.iter().all(|it| had.contains(it)) && old == new
}

/// The finalizers, and the rest that a client can change. A Namespace has some in its `spec` too.
fn split_finalizers(object: &Data) -> (Vec<&Data>, Data) {
    let of = |part| at(object, &[part, "finalizers"]).and_then(Data::as_list);
    let mut finalizers = Vec::from_iter(of("metadata").unwrap_or_default());
    let mut rest = without_metadata(object, &["finalizers", "resourceVersion", "generation"]);
    if string_at(object, &["kind"]) == Some("Namespace") {
        finalizers.extend(of("spec").unwrap_or_default());
        let spec = object.get("spec").unwrap_or(&Data::Null);
        rest = with(&rest, "spec", &without(spec, |key| key == "finalizers"));
    }
    (finalizers, rest)
}
