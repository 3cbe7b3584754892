//! Turns other tools' files into the judged document. The form is told from the content.

mod data;
mod kubernetes;
mod marks;
mod native;
mod schemas;
mod search;
mod split;
mod tofu;

use std::collections::HashMap;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use jiff::Timestamp;
use pravo_cue::encoding::{json, yaml};
use pravo_cue::load;
use pravo_cue::{Data, Diagnostic, Source, Span};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

pub use kubernetes::{ClusterView, Object, ObjectKey, Objects, Review, Write, precedes};
pub use search::{Candidate, Search};
pub use tofu::TerraformFiles;

use crate::files::LARGEST_PLAN_MIB;
use crate::model::text::one_line;
use crate::policy::document::{Document, Keys};
use crate::policy::files::shown;

/// A saved plan of OpenTofu or Terraform is a zip archive.
const ZIP_MAGIC: &[u8] = b"PK\x03\x04";

#[derive(Debug, thiserror::Error)]
pub enum InputError {
    #[error("cannot read {name}: {cause}")]
    Unreadable { name: String, cause: String },
    #[error("{0}")]
    Syntax(#[from] Diagnostic),
    /// A file that was found in a directory, and may never have been meant as an input.
    #[error("{0}\nIf the file is no input, leave it out with --ignore.")]
    FoundSyntax(Diagnostic),
    #[error("{0} is a binary plan file; judge the output of \"tofu show -json {0}\"")]
    BinaryPlan(String),
    #[error(
        "{name} is not an OpenTofu, Terraform or pravo plan, a Kubernetes manifest or an AdmissionReview: {why}"
    )]
    Unrecognised { name: String, why: String },
    #[error("{name}: {why}")]
    Unusable { name: String, why: String },
    /// It does not even try to be an input, so a search passes over it.
    #[error(
        "{name} is not an OpenTofu, Terraform or pravo plan, a Kubernetes manifest or an AdmissionReview: {why}"
    )]
    Foreign { name: String, why: String },
    #[error("no input found in {0}: {1}")]
    NoInput(String, String),
    #[error("cannot ignore {0:?}: {why}", why = .1.kind())]
    Pattern(String, globset::Error),
}

pub struct Reading {
    pub now: Timestamp,
    /// Whether unchanged resources are judged too.
    pub audit: bool,
    /// Whether a file is plain data, whatever form it has.
    pub as_data: bool,
    /// The configuration from which an OpenTofu plan was made.
    pub source: Option<Arc<TerraformFiles>>,
    /// What the rules read of the document. A reader may leave the rest unknown.
    pub reads: json::Selection,
}

impl Reading {
    pub fn at(now: Timestamp) -> Reading {
        Reading {
            now,
            audit: false,
            as_data: false,
            source: None,
            reads: json::Selection::All,
        }
    }
}

pub struct Input {
    pub name: String,
    pub form: Form,
    pub document: Document,
}

pub enum Form {
    Pravo,
    Tofu,
    Manifest(Origins),
    Admission(Review),
    Data(Origins),
}

/// The file and line of each object.
pub type Origins = Vec<(Arc<str>, u32)>;

impl Form {
    /// For the forms that hold single objects, and not a plan of them.
    pub fn origins(&self) -> Option<&Origins> {
        match self {
            Form::Manifest(origins) | Form::Data(origins) => Some(origins),
            _ => None,
        }
    }
}

fn origins(name: &str, lines: impl Iterator<Item = u32>) -> Origins {
    let name = Arc::<str>::from(name);
    lines.map(|line| (name.clone(), line)).collect()
}

/// The top-level keys that tell the forms apart.
#[derive(Deserialize)]
struct Outline<'a> {
    #[serde(borrow)]
    format: Option<&'a RawValue>,
    format_version: Option<&'a RawValue>,
    kind: Option<&'a RawValue>,
}

impl Input {
    pub fn from_file(path: &Path, reading: &Reading) -> Result<Input, InputError> {
        let name = shown(path);
        let bytes = load::read_file(path, LARGEST_PLAN_MIB);
        Input::from_source(source_of(&name, bytes)?, reading)
    }

    pub fn from_reader(
        name: String,
        reader: impl Read,
        reading: &Reading,
    ) -> Result<Input, InputError> {
        let bytes = load::read_bytes(reader, 0, LARGEST_PLAN_MIB);
        Input::from_source(source_of(&name, bytes)?, reading)
    }

    fn from_source(source: Arc<Source>, reading: &Reading) -> Result<Input, InputError> {
        let (name, source) = (source.name().to_owned(), without_refusal(source));
        let (form, document) = match reading.as_data {
            true => data::read(&source, reading)?,
            false => recognise(&source, reading)?,
        };
        Ok(Input {
            name,
            form,
            document,
        })
    }

    /// Files of single objects as one input, in which `resources` has all of them.
    pub fn joined(mut inputs: Vec<Input>) -> Option<Input> {
        let [first, _, ..] = &inputs[..] else {
            return inputs.pop();
        };
        let all = inputs.iter().flat_map(|input| input.form.origins());
        let changes = inputs.iter().flat_map(|input| &*input.document.changes);
        let document = Document::new(first.document.now, changes.cloned().collect(), Keys::new());
        let (name, origins) = ("all files".to_owned(), all.flatten().cloned().collect());
        let form = match first.form {
            Form::Data(_) => Form::Data(origins),
            _ => Form::Manifest(origins),
        };
        let document = document.with_resources_from(move || {
            let lists = inputs.iter().flat_map(|input| input.document.resources());
            let lists: Vec<_> = lists.collect::<Result<_, _>>()?;
            Ok(lists
                .iter()
                .flat_map(Data::as_list)
                .flatten()
                .cloned()
                .collect())
        });
        Some(Input {
            name,
            form,
            document,
        })
    }

    /// The body of a request to the webhook, which must be an AdmissionReview in JSON.
    pub fn from_request(body: &[u8], now: Timestamp) -> Result<Input, InputError> {
        let name = "the request".to_owned();
        let data = json::read(&source_of(&name, Ok(body.into()))?)?;
        let (form, document) = kubernetes::read_review(&name, &data, now)?;
        Ok(Input {
            name,
            form,
            document,
        })
    }
}

fn source_of(name: &str, bytes: std::io::Result<Vec<u8>>) -> Result<Arc<Source>, InputError> {
    let bytes = bytes.map_err(|cause| unreadable(name, cause))?;
    if bytes.starts_with(ZIP_MAGIC) {
        return Err(InputError::BinaryPlan(name.to_owned()));
    }
    let text = load::into_text(bytes).map_err(|cause| unreadable(name, cause))?;
    Ok(Source::new(name, text))
}

/// After a plan that its own policies refuse, `pravo plan --json` prints the error on one line.
fn without_refusal(source: Arc<Source>) -> Arc<Source> {
    match source.text().trim_end().rsplit_once('\n') {
        Some((plan, last)) if last.starts_with(r#"{"code":5,"kind":"error","#) => {
            Source::new(source.name(), plan)
        }
        _ => source,
    }
}

fn recognise(source: &Arc<Source>, reading: &Reading) -> Result<(Form, Document), InputError> {
    let (name, text) = (source.name(), source.text().trim_start());
    let objects = if !text.starts_with('{') {
        kubernetes::read(name, yaml::documents(source)?, reading)
    } else if let Some(plan) = read_plan(source, reading)? {
        return Ok(plan);
    } else {
        let documents = json_documents(source).map_err(InputError::from);
        let read = documents.and_then(|all| kubernetes::read(name, all, reading));
        read.or_else(|error| refuse_lookalike(source).and(Err(error)))
    };
    // A plan with other text before or after it must not be passed over as some other file.
    let is_json = load::has_extension(name, "json") && !text.is_empty();
    if is_json && matches!(objects, Err(InputError::Foreign { .. })) {
        json::read(source)?;
    }
    objects
}

/// `None` if the text is no plan. Plans are large, so they are never read into values whole.
fn read_plan(
    source: &Arc<Source>,
    reading: &Reading,
) -> Result<Option<(Form, Document)>, InputError> {
    // Both tools write the key that tells the form first, which spares a pass over the text.
    let first_key = source.text().split('"').nth(1);
    let expected = match first_key {
        Some("format") => native::read(source, reading)
            .ok()
            .map(|plan| (Form::Pravo, plan)),
        Some("format_version") => tofu::read(source, reading)
            .ok()
            .map(|plan| (Form::Tofu, plan)),
        _ => None,
    };
    if expected.is_some() {
        return Ok(expected);
    }
    let outline = match serde_json::from_str::<Outline>(source.text()) {
        Ok(outline) => outline,
        Err(error) if error.is_eof() => {
            let why = format!("the JSON is cut off at line {}", error.line());
            return Err(unusable(source.name(), why));
        }
        Err(_) => return Ok(None),
    };
    let plan = match outline {
        Outline { kind: Some(_), .. } => return Ok(None),
        _ if outline.format_version.is_some() => {
            tofu::read(source, reading).map(|it| (Form::Tofu, it))
        }
        _ if outline.format.is_some() => native::read(source, reading).map(|it| (Form::Pravo, it)),
        _ => return Ok(None),
    };
    plan.map(Some).map_err(|error| match error {
        InputError::Unrecognised { name, why } if !is_meant_as_plan(source) => {
            InputError::Foreign { name, why }
        }
        other => other,
    })
}

/// Other files have a `format` or a `format_version` too. The latter alone is what `tofu show -json`
/// prints if it is given no plan and finds no state.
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
fn json_documents(source: &Arc<Source>) -> Result<Vec<yaml::Document>, Diagnostic> {
    let text = source.text();
    let line = source
        .line_and_column((text.len() - text.trim_start().len()) as u32)
        .0;
    let has_kind = |all: &Vec<yaml::Document>| all.iter().any(|one| one.data.get("kind").is_some());
    let document = |data| yaml::Document {
        line,
        data,
        item_lines: Vec::new(),
    };
    match json::read_stream(source) {
        // JSON is YAML too, whose reader knows the lines of the items.
        Ok(all) if all.iter().any(|it| it.get("items").is_some()) => {
            let mut all = Vec::from_iter(all.into_iter().map(document));
            for (own, placed) in all
                .iter_mut()
                .zip(yaml::documents(source).into_iter().flatten())
            {
                own.item_lines = placed.item_lines;
            }
            Ok(all)
        }
        Ok(all) => Ok(all.into_iter().map(document).collect()),
        Err(error) if load::has_extension(source.name(), "json") => Err(error),
        Err(error) => yaml::documents(source).ok().filter(has_kind).ok_or(error),
    }
}

/// Names the files of OpenTofu that are most often mistaken for its plan.
fn refuse_lookalike(source: &Source) -> Result<(), InputError> {
    #[derive(Deserialize)]
    struct Telltales {
        kind: Option<IgnoredAny>,
        lineage: Option<IgnoredAny>,
        #[serde(rename = "@module")]
        logger: Option<IgnoredAny>,
    }
    let mut values = serde_json::Deserializer::from_str(source.text()).into_iter();
    let what = match values.next() {
        Some(Ok(Telltales { kind: Some(_), .. })) => return Ok(()),
        Some(Ok(Telltales {
            lineage: Some(_), ..
        })) => "a state",
        Some(Ok(Telltales {
            logger: Some(_), ..
        })) => "the log of a run with -json",
        _ => return Ok(()),
    };
    let advice = "save a plan with \"tofu plan -out FILE\", and judge \"tofu show -json FILE\"";
    Err(unusable(source.name(), format!("it is {what}; {advice}")))
}

/// Where a slice of the source's text lies.
fn span_of(part: &RawValue, source: &Source) -> Span {
    let start = part.get().as_ptr().addr() - source.text().as_ptr().addr();
    Span {
        start: start as u32,
        end: (start + part.get().len()) as u32,
    }
}

/// serde's own message may quote a value, which may be a secret.
fn malformed(source: &Source, what: &str, error: &serde_json::Error) -> InputError {
    let message = error.to_string();
    let fault = match message.rsplit_once(", expected ") {
        Some((_, expected)) => format!("expected {expected}"),
        None => message,
    };
    InputError::Unrecognised {
        name: source.name().to_owned(),
        why: format!("it looks like {what}, but: {fault}"),
    }
}

fn unreadable(name: &str, cause: impl ToString) -> InputError {
    InputError::Unreadable {
        name: name.to_owned(),
        cause: cause.to_string(),
    }
}

fn foreign(name: &str, why: &str) -> InputError {
    InputError::Foreign {
        name: name.to_owned(),
        why: why.to_owned(),
    }
}

fn unusable(name: &str, why: impl Into<String>) -> InputError {
    InputError::Unusable {
        name: name.to_owned(),
        why: one_line(&why.into()),
    }
}
