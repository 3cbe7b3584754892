//! Turns other tools' files into the judged document. The form is told from the content.

mod kubernetes;
mod marks;
mod native;
mod split;
mod tofu;

use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use jiff::Timestamp;
use pravo_cue::encoding::{json, yaml};
use pravo_cue::load;
use pravo_cue::{Diagnostic, Source, Span};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

pub use kubernetes::Review;
pub use tofu::TerraformFiles;

use crate::files::LARGEST_PLAN_MIB;
use crate::model::text::one_line;
use crate::policy::document::Document;
use crate::policy::files::{files_under, shown};

/// A saved plan of OpenTofu or Terraform is a zip archive.
const ZIP_MAGIC: &[u8] = b"PK\x03\x04";

#[derive(Debug, thiserror::Error)]
pub enum InputError {
    #[error("cannot read {name}: {cause}")]
    Unreadable { name: String, cause: String },
    #[error("{0}")]
    Syntax(#[from] Diagnostic),
    #[error("{0} is a binary plan file; judge the output of \"tofu show -json {0}\"")]
    BinaryPlan(String),
    #[error(
        "{name} is not an OpenTofu, Terraform or pravo plan, a Kubernetes manifest or an AdmissionReview: {why}"
    )]
    Unrecognised { name: String, why: String },
    #[error("{name}: {why}")]
    Unusable { name: String, why: String },
    #[error("no input found in {0}: it has no .json, .yaml or .yml file")]
    NoInput(String),
}

pub struct Reading {
    pub now: Timestamp,
    /// Whether unchanged resources are judged too.
    pub audit: bool,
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
    /// With the line of each object.
    Manifest(Vec<u32>),
    Admission(Review),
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
        let text = source.text().trim_start();
        let (form, document) = if !text.starts_with('{') {
            kubernetes::read(&name, yaml::documents(&source)?, &source, reading)?
        } else if let Some(plan) = read_plan(&source, reading)? {
            plan
        } else {
            let documents = json_documents(&source).map_err(InputError::from);
            let read = documents.and_then(|all| kubernetes::read(&name, all, &source, reading));
            read.or_else(|error| refuse_lookalike(&source).and(Err(error)))?
        };
        Ok(Input {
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
    Ok(match outline {
        Outline { kind: Some(_), .. } => None,
        _ if outline.format_version.is_some() => Some((Form::Tofu, tofu::read(source, reading)?)),
        _ if outline.format.is_some() => Some((Form::Pravo, native::read(source, reading)?)),
        _ => None,
    })
}

/// Text that starts with a brace is JSON, unless it only reads as a manifest in YAML.
fn json_documents(source: &Arc<Source>) -> Result<Vec<yaml::Document>, Diagnostic> {
    let text = source.text();
    let line = source
        .line_and_column((text.len() - text.trim_start().len()) as u32)
        .0;
    let has_kind = |all: &Vec<yaml::Document>| all.iter().any(|one| one.data.get("kind").is_some());
    match json::read(source) {
        Ok(data) => Ok(vec![yaml::Document { line, data }]),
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

/// The file itself, or the inputs in a directory at any depth, sorted.
pub fn find_inputs(path: &Path) -> Result<Vec<PathBuf>, InputError> {
    let files = files_under(path, Some(&["json", "yaml", "yml"]));
    match files.map_err(|cause| unreadable(&shown(path), cause))? {
        files if files.is_empty() => Err(InputError::NoInput(shown(path))),
        files => Ok(files),
    }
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

fn unusable(name: &str, why: impl Into<String>) -> InputError {
    InputError::Unusable {
        name: name.to_owned(),
        why: one_line(&why.into()),
    }
}
