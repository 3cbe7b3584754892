//! Reads Kubernetes manifests: a YAML stream, JSON, or a `List`.

use pravo_cue::Data;
use pravo_cue::encoding::yaml;
use pravo_cue::parallel::map_in_parallel;

use super::review::{is_review, read_review};
use super::{ObjectIdentity, string_at};
use crate::model::Action;
use crate::policy::document::{Document, KeyValues};
use crate::policy::input::{InputError, InputKind, ReadOptions, not_an_input, object_locations};

/// The objects of this group configure kustomize, and never reach a cluster.
const KUSTOMIZE: &str = "kustomize.config.k8s.io";

struct ManifestObject {
    data: Data,
    line: u32,
}

#[derive(Debug, thiserror::Error)]
enum ManifestFault {
    #[error("the document at line {0} lacks apiVersion or kind")]
    LacksNames(u32),
    #[error("the List at line {0} has no items")]
    LacksItems(u32),
    #[error("an AdmissionReview must be alone in its file")]
    ReviewAmongOthers,
}

pub fn read(
    name: &str,
    mut documents: Vec<yaml::Document>,
    options: &ReadOptions,
) -> Result<(InputKind, Document), InputError> {
    documents.retain(|document| document.data != Data::Null);
    match &documents[..] {
        [] => return Err(not_an_input(name, "it is empty")),
        [only] if is_review(&only.data) => return read_review(name, &only.data, options.now),
        all @ [first, ..] if !all.iter().any(|it| is_meant_as_object(&it.data)) => {
            return Err(not_an_input(
                name,
                &ManifestFault::LacksNames(first.line).to_string(),
            ));
        }
        all if all
            .iter()
            .all(|it| ObjectIdentity::of(&it.data).group == KUSTOMIZE) =>
        {
            return Err(not_an_input(
                name,
                "it is a kustomization; judge what \"kustomize build\" prints",
            ));
        }
        _ => {}
    }
    let mut objects = Vec::new();
    for document in documents {
        collect(
            document.data,
            document.line,
            &document.item_lines,
            &mut objects,
        )
        .map_err(|fault| InputError::Unrecognised {
            name: name.to_owned(),
            why: fault.to_string(),
        })?;
    }
    let changes = map_in_parallel(&objects, |_, ManifestObject { data, .. }, (): &mut ()| {
        ObjectIdentity::of(data).change(
            Action::Create,
            vec![("after", data.clone())],
            KeyValues::new(),
        )
    });
    let document = Document::new(options.now, changes, KeyValues::new());
    let lines = objects.iter().map(|object| object.line);
    let kind = InputKind::Manifest(object_locations(name, lines));
    let document = document.with_resources_from(move || {
        let all = objects.iter().map(|object| &object.data);
        Ok(all
            .map(|data| ObjectIdentity::of(data).resource(data))
            .collect())
    });
    Ok((kind, document))
}

/// Adds an object, or those of a list. kubectl takes anything with `items` for a list, whatever
/// its kind, and gives an item without a kind the list's own, less `List`.
fn collect(
    data: Data,
    line: u32,
    lines: &[u32],
    found: &mut Vec<ManifestObject>,
) -> Result<(), ManifestFault> {
    let (Some(version), Some(kind)) = (
        string_at(&data, &["apiVersion"]),
        string_at(&data, &["kind"]),
    ) else {
        return Err(ManifestFault::LacksNames(line));
    };
    if is_review(&data) {
        return Err(ManifestFault::ReviewAmongOthers);
    }
    let items = data.get("items").and_then(Data::as_list);
    let item_kind = kind.strip_suffix("List").unwrap_or(kind);
    let is_list = item_kind != kind;
    if kind == "List" && items.is_none() && data.get("items") != Some(&Data::Null) {
        return Err(ManifestFault::LacksItems(line));
    }
    if kind != "List" && (items.is_none() || !is_list) {
        let data = data.clone();
        found.push(ManifestObject { data, line });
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

/// Whether a document is meant as a Kubernetes object. Other files, such as a Helm chart, may have
/// an `apiVersion` or a `kind`, but no other key of an object.
fn is_meant_as_object(data: &Data) -> bool {
    if let Some(elements) = data.as_list() {
        return elements.iter().any(is_meant_as_object);
    }
    let has = |key| data.get(key).is_some();
    has("apiVersion") && has("kind")
        || (has("apiVersion") || has("kind"))
            && ["metadata", "spec", "items", "request"]
                .into_iter()
                .any(has)
}
