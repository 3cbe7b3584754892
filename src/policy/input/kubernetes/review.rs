//! An AdmissionReview.

use jiff::Timestamp;
use pravo_cue::Data;

use super::{Identity, name_of, string_at};
use crate::policy::document::{Document, Keys, UNKNOWN, text};
use crate::policy::input::{Form, InputError, unusable};

const REVIEW_KIND: &str = "AdmissionReview";
const REVIEW_VERSIONS: [&str; 2] = ["admission.k8s.io/v1", "admission.k8s.io/v1beta1"];

/// What the response must repeat.
#[derive(Clone)]
pub struct Review {
    pub api_version: String,
    pub uid: String,
}

/// Either key is enough: taken for a manifest, a review would hide its object from the rules.
pub fn is_review(data: &Data) -> bool {
    string_at(data, &["kind"]) == Some(REVIEW_KIND)
        || string_at(data, &["apiVersion"]).is_some_and(|v| REVIEW_VERSIONS.contains(&v))
}

pub fn read_review(
    name: &str,
    review: &Data,
    now: Timestamp,
) -> Result<(Form, Document), InputError> {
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
    let (uid, kind) = (required(&["uid"])?, required(&["kind", "kind"])?);
    let [old, new] =
        ["oldObject", "object"].map(|key| request.get(key).filter(|o| o.as_struct().is_some()));
    // An API server before 1.15 does not send the object that is deleted.
    let before = ("before", old.cloned().unwrap_or(UNKNOWN));
    let after = new.map(|object| ("after", object.clone()));
    let written = || after.clone().ok_or_else(|| lacks("request.object"));
    let (action, sides) = match required(&["operation"])? {
        "CREATE" => ("create", vec![written()?]),
        "UPDATE" => ("update", vec![before, written()?]),
        "DELETE" => ("delete", vec![before]),
        "CONNECT" => ("call", Keys::from_iter(after)),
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
    let asked = Data::from_iter([
        ("groups", Data::List(groups.unwrap_or_default().into())),
        ("subresource", subresource.into()),
        (
            "dry_run",
            (request.get("dryRun") == Some(&true.into())).into(),
        ),
    ]);
    let object_name = string_at(request, &["name"]).or(new.or(old).map(name_of));
    // A request about a namespace gives that namespace as its own.
    let namespace = string_at(request, &["namespace"]).filter(|_| kind != "Namespace");
    let identity = Identity {
        group: string_at(request, &["kind", "group"]).unwrap_or_default(),
        version: string_at(request, &["kind", "version"]).unwrap_or_default(),
        kind,
        namespace: namespace.unwrap_or_default(),
        name: object_name.unwrap_or_default(),
    };
    let change = identity.change(action, sides, vec![("request", asked)]);
    let actor = text("actor", string_at(request, &["userInfo", "username"]));
    let review = Review {
        api_version: version.to_owned(),
        uid: uid.to_owned(),
    };
    let document = Document::new(now, vec![change], Keys::from_iter(actor));
    Ok((Form::Admission(review), document))
}
