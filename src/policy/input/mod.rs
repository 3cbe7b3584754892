//! Reads plans, Kubernetes manifests, admission requests and plain data into the judged document.

mod data;
mod error;
mod json_documents;
mod kubernetes;
mod marks;
mod native;
mod outline;
mod recognise;
mod schemas;
mod search;
mod tofu;

use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use jiff::Timestamp;
use pravo_cue::encoding::json;
use pravo_cue::load;
use pravo_cue::{Data, Source, Span};
use serde_json::value::RawValue;

pub use error::{InputError, describe_json_error};
pub use kubernetes::{
    AdmissionRequest, ClusterObject, ClusterObjects, ClusterStates, ClusterView, ObjectKey,
    ObjectWrite, is_older_revision,
};
pub use search::{CandidateFile, InputSearch};
pub use tofu::TerraformFiles;

use crate::files::MAX_PLAN_MIB;
use crate::policy::document::{Document, KeyValues};
use crate::policy::files::display_path;
use error::{malformed, not_an_input, unreadable, unusable};
use recognise::{braced_documents, recognise};

/// A saved plan of OpenTofu or Terraform is a zip archive.
const ZIP_MAGIC: &[u8] = b"PK\x03\x04";

/// The options for reading inputs.
pub struct ReadOptions {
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

impl ReadOptions {
    pub fn at(now: Timestamp) -> ReadOptions {
        ReadOptions {
            now,
            audit: false,
            as_data: false,
            source: None,
            reads: json::Selection::All,
        }
    }
}

/// A file or a request, read into a document.
pub struct Input {
    pub name: String,
    pub kind: InputKind,
    pub document: Document,
}

/// The kind of an input, with what is needed to report on that kind.
pub enum InputKind {
    Pravo,
    Tofu,
    Manifest(ObjectLocations),
    Admission(AdmissionRequest),
    Data(ObjectLocations),
}

/// The file and line of each object.
pub type ObjectLocations = Vec<(Arc<str>, u32)>;

impl InputKind {
    /// The locations of the objects, for the inputs that hold single objects and not a plan.
    pub fn locations(&self) -> Option<&ObjectLocations> {
        match self {
            InputKind::Manifest(locations) | InputKind::Data(locations) => Some(locations),
            _ => None,
        }
    }
}

fn object_locations(name: &str, lines: impl Iterator<Item = u32>) -> ObjectLocations {
    let name = Arc::<str>::from(name);
    lines.map(|line| (name.clone(), line)).collect()
}

impl Input {
    pub fn from_file(path: &Path, options: &ReadOptions) -> Result<Input, InputError> {
        let name = display_path(path);
        let bytes = load::read_file(path, MAX_PLAN_MIB);
        Input::from_source(source_of(&name, bytes)?, options)
    }

    pub fn from_reader(
        name: String,
        reader: impl Read,
        options: &ReadOptions,
    ) -> Result<Input, InputError> {
        let bytes = load::read_bytes(reader, 0, MAX_PLAN_MIB);
        Input::from_source(source_of(&name, bytes)?, options)
    }

    fn from_source(source: Arc<Source>, options: &ReadOptions) -> Result<Input, InputError> {
        let name = source.name().to_owned();
        let (kind, document) = match options.as_data {
            true => data::read(&source, options)?,
            false => recognise(&source, options)?,
        };
        Ok(Input {
            name,
            kind,
            document,
        })
    }

    /// Joins files of single objects into one input, whose `resources` has all the objects.
    pub fn joined(mut inputs: Vec<Input>) -> Option<Input> {
        let [first, _, ..] = &inputs[..] else {
            return inputs.pop();
        };
        let all = inputs.iter().flat_map(|input| input.kind.locations());
        let changes = inputs
            .iter()
            .flat_map(|input| input.document.changes.iter());
        let document = Document::new(
            first.document.now,
            changes.cloned().collect(),
            KeyValues::new(),
        );
        let (name, locations) = ("all files".to_owned(), all.flatten().cloned().collect());
        let kind = match first.kind {
            InputKind::Data(_) => InputKind::Data(locations),
            _ => InputKind::Manifest(locations),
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
            kind,
            document,
        })
    }

    /// The body of a request to the webhook, which must be an AdmissionReview in JSON.
    pub fn from_request(body: &[u8], now: Timestamp) -> Result<Input, InputError> {
        let name = "the request".to_owned();
        let data = json::read(&source_of(&name, Ok(body.into()))?)?;
        let (kind, document) = kubernetes::read_review(&name, &data, now)?;
        Ok(Input {
            name,
            kind,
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

/// Where a slice of the source's text lies.
fn span_of(part: &RawValue, source: &Source) -> Span {
    let start = part.get().as_ptr().addr() - source.text().as_ptr().addr();
    Span {
        start: start as u32,
        end: (start + part.get().len()) as u32,
    }
}
