//! Detects from a file's content which kind of input it is.

use std::collections::HashMap;
use std::sync::Arc;

use pravo_cue::encoding::{json, yaml};
use pravo_cue::{Diagnostic, Source, load};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use super::{
    InputError, InputKind, ReadOptions, json_documents, kubernetes, native, not_an_input, tofu,
    unusable,
};
use crate::policy::document::Document;

/// The top-level keys that tell the forms apart.
#[derive(Deserialize)]
struct DetectionKeys<'a> {
    #[serde(borrow)]
    format: Option<&'a RawValue>,
    format_version: Option<&'a RawValue>,
    kind: Option<&'a RawValue>,
}

pub fn recognise(
    source: &Arc<Source>,
    options: &ReadOptions,
) -> Result<(InputKind, Document), InputError> {
    let (name, text) = (source.name(), source.text().trim_start());
    let objects = if !text.starts_with('{') || text.starts_with("{{") {
        let documents = yaml::documents(source).map_err(|error| blame_template(source, error));
        kubernetes::read(name, documents?, options)
    } else if let Some(plan) = read_plan(source, options)? {
        return Ok(plan);
    } else {
        let documents = braced_documents(source).map_err(InputError::from);
        let read = documents.and_then(|all| kubernetes::read(name, all, options));
        read.or_else(|error| refuse_lookalike(source).and(Err(error)))
    };
    // A plan with other text before or after it must not be passed over as some other file.
    let is_json = load::has_extension(name, "json") && text.contains('{');
    if is_json && matches!(objects, Err(InputError::NotAnInput { .. })) {
        json::read(source)?;
    }
    objects
}

/// Extends a YAML error to say that the file looks like an unrendered template, if it has an
/// unquoted `{{`. The braces may just be in a block of text, so the original message is kept too.
fn blame_template(source: &Source, mut error: Diagnostic) -> Diagnostic {
    let is_action = |line: &str| {
        let before = line.split_once("{{").map(|(before, _)| before);
        before.is_some_and(|before| !before.contains(['"', '\'', '#']))
    };
    if let Some(index) = source.text().lines().position(is_action) {
        error.message = format!(
            "the {{{{ at line {} looks like a template, which must be rendered first, as by \"helm template\" ({})",
            index + 1,
            error.message
        );
    }
    error
}

/// Returns `None` if the text is not a plan. Plans are large, so they are never read into values
/// whole.
fn read_plan(
    source: &Arc<Source>,
    options: &ReadOptions,
) -> Result<Option<(InputKind, Document)>, InputError> {
    // pravo and OpenTofu both write the key that identifies their format first, which saves a pass
    // over the text.
    let first_key = source.text().split('"').nth(1);
    let source = &match first_key {
        Some("format") => without_refusal(source),
        _ => source.clone(),
    };
    let expected = match first_key {
        Some("format") => native::read(source, options)
            .ok()
            .map(|plan| (InputKind::Pravo, plan)),
        Some("format_version") => tofu::read(source, options)
            .ok()
            .map(|plan| (InputKind::Tofu, plan)),
        _ => None,
    };
    if expected.is_some() {
        return Ok(expected);
    }
    let outline = match serde_json::from_str::<DetectionKeys>(source.text()) {
        Ok(outline) => outline,
        Err(error) if error.is_eof() => {
            let why = format!("the JSON is cut off at line {}", error.line());
            return Err(unusable(source.name(), why));
        }
        Err(_) => return Ok(None),
    };
    let plan = match outline {
        DetectionKeys { kind: Some(_), .. } => return Ok(None),
        _ if outline.format_version.is_some() => {
            tofu::read(source, options).map(|it| (InputKind::Tofu, it))
        }
        _ if outline.format.is_some() => {
            native::read(source, options).map(|it| (InputKind::Pravo, it))
        }
        _ => return Ok(None),
    };
    plan.map(Some).map_err(|error| match error {
        InputError::Unrecognised { name, why } if !is_meant_as_plan(source) => {
            InputError::NotAnInput { name, why }
        }
        other => other,
    })
}

/// Removes the line of error that `pravo plan --json` prints after a plan that its own policies
/// refuse.
fn without_refusal(source: &Arc<Source>) -> Arc<Source> {
    let text = source.text().trim_end();
    match memchr::memrchr(b'\n', text.as_bytes()).map(|at| text.split_at(at + 1)) {
        Some((plan, last)) if last.starts_with(r#"{"code":5,"kind":"error","#) => {
            Source::new(source.name(), plan)
        }
        _ => source.clone(),
    }
}

/// Whether the file has other keys of a plan, since unrelated files have a `format` or a
/// `format_version` too. The latter alone is what `tofu show -json` prints if it is given no plan
/// and finds no state.
fn is_meant_as_plan(source: &Source) -> bool {
    let keys =
        serde_json::from_str::<HashMap<String, IgnoredAny>>(source.text()).unwrap_or_default();
    let own = [
        "changes",
        "terraform_version",
        "planned_values",
        "resource_changes",
    ];
    own.iter().any(|key| keys.contains_key(*key))
        || keys.len() == 1 && keys.contains_key("format_version")
}

/// Text that starts with a brace is JSON, unless it only reads as a manifest in YAML.
pub fn braced_documents(source: &Arc<Source>) -> Result<Vec<yaml::Document>, Diagnostic> {
    let has_kind = |all: &Vec<yaml::Document>| all.iter().any(|one| one.data.get("kind").is_some());
    let is_named = |extension: &&str| load::has_extension(source.name(), extension);
    match json_documents::read(source) {
        Ok(all) => Ok(all),
        Err(error) if is_named(&"json") => Err(error),
        Err(error) => match yaml::documents(source) {
            Err(own) if ["yaml", "yml"].iter().any(is_named) => Err(blame_template(source, own)),
            read => read.ok().filter(has_kind).ok_or(error),
        },
    }
}

/// Gives a specific error for the files most often mistaken for an OpenTofu plan: a state, and the
/// log of a run with `-json`.
fn refuse_lookalike(source: &Source) -> Result<(), InputError> {
    #[derive(Deserialize)]
    struct LookalikeKeys {
        kind: Option<IgnoredAny>,
        lineage: Option<IgnoredAny>,
        #[serde(rename = "@module")]
        logger: Option<IgnoredAny>,
    }
    let mut values = serde_json::Deserializer::from_str(source.text()).into_iter();
    let advice = "save a plan with \"tofu plan -out FILE\", and judge \"tofu show -json FILE\"";
    match values.next() {
        Some(Ok(LookalikeKeys { kind: Some(_), .. })) => Ok(()),
        Some(Ok(LookalikeKeys {
            lineage: Some(_), ..
        })) => Err(not_an_input(
            source.name(),
            &format!("it is a state; {advice}"),
        )),
        Some(Ok(LookalikeKeys {
            logger: Some(_), ..
        })) => Err(unusable(
            source.name(),
            format!("it is the log of a run with -json; {advice}"),
        )),
        _ => Ok(()),
    }
}
