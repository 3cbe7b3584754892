//! Kubernetes manifests and AdmissionReviews.

use std::sync::Arc;

use jiff::Timestamp;
use pravo_cue::encoding::yaml;
use pravo_cue::{Data, Source};
use saphyr_parser::{Event, Parser};

use super::{Form, InputError, Reading, marks, unusable};
use crate::model::{AttrPath, Mode, Step};
use crate::policy::document::{self, Change, Document, Flags, Keys, UNKNOWN, text, unless_empty};

const REVIEW_KIND: &str = "AdmissionReview";
const REVIEW_VERSIONS: [&str; 2] = ["admission.k8s.io/v1", "admission.k8s.io/v1beta1"];

/// `kubectl apply` keeps a copy of the whole object here, a Secret's data included.
const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

/// What the response must repeat.
#[derive(Clone)]
pub struct Review {
    pub api_version: String,
    pub uid: String,
}

struct Object {
    kind: Arc<str>,
    data: Data,
    line: u32,
}

pub fn read(
    name: &str,
    mut documents: Vec<yaml::Document>,
    source: &Source,
    reading: Reading,
) -> Result<(Form, Document), InputError> {
    documents.retain(|document| document.data != Data::Null);
    match &documents[..] {
        [] => return Err(unrecognised(name, "it is empty".to_owned())),
        [only] if is_review(&only.data) => return read_review(name, &only.data, reading.now),
        _ => {}
    }
    let item_lines = std::cell::LazyCell::new(|| item_lines(source.text()));
    let mut objects = Vec::new();
    for yaml::Document { line, data } in documents {
        let lines = match data.get("items") {
            Some(_) => &item_lines[item_lines.partition_point(|&item| item < line)..],
            None => &[],
        };
        collect(data, line, lines, &mut objects).map_err(|why| unrecognised(name, why))?;
    }
    let (mut changes, mut resources) = (Vec::new(), Vec::new());
    for Object { kind, data, .. } in &objects {
        let namespace = string_at(data, &["metadata", "namespace"]);
        let sides = vec![("after", data.clone())];
        let change = change(kind, namespace, name_of(data), "create", sides, Keys::new());
        let values = with_secret_values(data.clone(), &secrets(kind, data));
        let names = [&*change.addr, kind, &change.name];
        resources.push(document::resource_entry(
            names,
            Data::List([].into()),
            values,
        ));
        changes.push(change);
    }
    let document = Document::new(reading.now, changes, Keys::new());
    let document = document.with_resources_from(|| Ok(Data::from_iter(resources)));
    let lines = objects.iter().map(|object| object.line);
    Ok((Form::Manifest(lines.collect()), document))
}

/// Adds an object, or those of a list. kubectl takes anything with `items` for a list, whatever
/// its kind, and gives an item without a kind the list's own, less `List`.
fn collect(data: Data, line: u32, lines: &[u32], found: &mut Vec<Object>) -> Result<(), String> {
    let (Some(version), Some(kind)) = (
        string_at(&data, &["apiVersion"]),
        string_at(&data, &["kind"]),
    ) else {
        return Err(format!(
            "the document at line {line} lacks apiVersion or kind"
        ));
    };
    if is_review(&data) {
        return Err("an AdmissionReview must be alone in its file".to_owned());
    }
    let items = data.get("items").and_then(Data::as_list);
    let item_kind = kind.strip_suffix("List").unwrap_or(kind);
    let is_list = item_kind != kind;
    if kind == "List" && items.is_none() && data.get("items") != Some(&Data::Null) {
        return Err(format!("the List at line {line} has no items"));
    }
    if kind != "List" && (items.is_none() || !is_list) {
        let (kind, data) = (kind.into(), data.clone());
        found.push(Object { kind, data, line });
    }
    for (index, item) in items.unwrap_or_default().iter().enumerate() {
        let line = lines.get(index).copied().unwrap_or(line);
        let item = match item.as_struct() {
            _ if item.get("kind").is_some() => item.clone(),
            Some(fields) => {
                let own = fields
                    .iter()
                    .filter(|(key, _)| &**key != "apiVersion")
                    .cloned();
                let implied = [("apiVersion", version), ("kind", item_kind)];
                own.chain(implied.map(|(key, value)| (key.into(), value.into())))
                    .collect()
            }
            None if is_list => item.clone(),
            None => continue,
        };
        collect(item, line, &[], found)?;
    }
    Ok(())
}

/// The line of each element of every document's `items`, in order.
fn item_lines(text: &str) -> Vec<u32> {
    let (mut lines, mut depth, mut in_items) = (Vec::new(), 0, false);
    for (event, span) in Parser::new_from_str(text).map_while(Result::ok) {
        match event {
            Event::Scalar(key, ..) if depth == 1 => in_items = key == "items",
            Event::MappingStart(..) | Event::SequenceStart(..) => {
                lines.extend((in_items && depth == 2).then_some(span.start.line() as u32));
                depth += 1;
            }
            Event::MappingEnd | Event::SequenceEnd => depth -= 1,
            _ => {}
        }
    }
    lines
}

/// Either key is enough: taken for a manifest, a review would hide its object from the rules.
fn is_review(data: &Data) -> bool {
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
    let object_name = object_name.unwrap_or_default();
    let change = change(
        kind,
        namespace,
        object_name,
        action,
        sides,
        vec![("request", asked)],
    );
    let actor = text("actor", string_at(request, &["userInfo", "username"]));
    let review = Review {
        api_version: version.to_owned(),
        uid: uid.to_owned(),
    };
    let document = Document::new(now, vec![change], Keys::from_iter(actor));
    Ok((Form::Admission(review), document))
}

fn change(
    kind: &str,
    namespace: Option<&str>,
    name: &str,
    action: &'static str,
    sides: Keys,
    mut keys: Keys,
) -> Change {
    let mut sensitive: Vec<_> = sides
        .iter()
        .flat_map(|(_, side)| secrets(kind, side))
        .collect();
    sensitive.sort();
    sensitive.dedup();
    let hide = |(key, side)| (key, with_secret_values(side, &sensitive));
    keys.extend(sides.into_iter().map(hide));
    keys.extend(unless_empty("sensitive", document::paths(&sensitive)));
    let addr = match namespace {
        Some(namespace) => format!("{kind}/{namespace}/{name}"),
        None => format!("{kind}/{name}"),
    };
    Change {
        addr: addr.into(),
        mode: Mode::Managed,
        type_name: kind.into(),
        name: name.into(),
        action,
        flags: Flags::default(),
        previous: None,
        details: Arc::new(move || Ok(keys.clone())),
    }
}

fn secrets(kind: &str, object: &Data) -> Vec<AttrPath> {
    let places: [&[&str]; 3] = [
        &["data"],
        &["stringData"],
        &["metadata", "annotations", LAST_APPLIED],
    ];
    let present =
        (places.into_iter()).filter(|path| kind == "Secret" && at(object, path).is_some());
    let path = |keys: &[&str]| AttrPath(keys.iter().copied().map(Step::from).collect());
    present.map(path).collect()
}

/// The keys of a Secret's data are no secret, and a finding needs them to say what is wrong.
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

fn unrecognised(name: &str, why: String) -> InputError {
    let name = name.to_owned();
    InputError::Unrecognised { name, why }
}
