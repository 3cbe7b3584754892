//! Manifests: a YAML stream, JSON, or a `List`.

use pravo_cue::encoding::yaml;
use pravo_cue::{Data, Source};
use saphyr_parser::{Event, Parser};

use super::review::{is_review, read_review};
use super::{Identity, string_at};
use crate::policy::document::{Document, Keys};
use crate::policy::input::{Form, InputError, Reading};

struct Object {
    data: Data,
    line: u32,
}

pub fn read(
    name: &str,
    mut documents: Vec<yaml::Document>,
    source: &Source,
    reading: &Reading,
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
    for Object { data, .. } in &objects {
        let identity = Identity::of(data);
        changes.push(identity.change("create", vec![("after", data.clone())], Keys::new()));
        resources.push(identity.resource(data));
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
        let data = data.clone();
        found.push(Object { data, line });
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

fn unrecognised(name: &str, why: String) -> InputError {
    let name = name.to_owned();
    InputError::Unrecognised { name, why }
}
