//! Why an input cannot be used.

use pravo_cue::encoding::line_start;
use pravo_cue::{Diagnostic, Source};

use crate::model::text::one_line;

#[derive(Debug, thiserror::Error)]
pub enum InputError {
    #[error("cannot read {name}: {cause}")]
    Unreadable { name: String, cause: String },
    #[error("{0}")]
    Syntax(#[from] Diagnostic),
    /// A file that was found in a directory, and may never have been meant as an input.
    #[error("{0}\nIf the file is no input, leave it out with --ignore.")]
    DiscoveredSyntax(Diagnostic),
    #[error("{0} is a binary plan file; judge the output of \"tofu show -json {0}\"")]
    BinaryPlan(String),
    #[error(
        "{name} is not an OpenTofu, Terraform or pravo plan, a Kubernetes manifest or an AdmissionReview: {why}"
    )]
    Unrecognised { name: String, why: String },
    #[error("{name}: {why}")]
    Unusable { name: String, why: String },
    /// The file does not resemble an input at all, so the search of a directory skips it.
    #[error(
        "{name} is not an OpenTofu, Terraform or pravo plan, a Kubernetes manifest or an AdmissionReview: {why}"
    )]
    NotAnInput { name: String, why: String },
    #[error("no input found in {0}: {1}")]
    NoInput(String, String),
    #[error("cannot ignore {0:?}: {why}", why = .1.kind())]
    Pattern(String, globset::Error),
}

/// Where JSON is not of the form that was expected. It keeps only what serde expected, since the
/// rest of serde's message may quote a value, which may be a secret.
pub struct JsonError {
    fault: String,
    offset: usize,
}

impl JsonError {
    /// `error` is from parsing `part`, a slice of `whole`.
    pub fn new(error: &serde_json::Error, whole: &str, part: &str) -> JsonError {
        let message = error.to_string();
        let message = message
            .rsplit_once(" at line ")
            .map_or(&*message, |it| it.0);
        let fault = match message.rsplit_once(", expected ") {
            Some((_, expected)) => format!("expected {}", json_term(expected)),
            None => message.to_owned(),
        };
        let start = part.as_ptr().addr() - whole.as_ptr().addr();
        let offset = start + JsonError::offset_of(error, part).saturating_sub(1);
        JsonError { fault, offset }
    }

    /// How many bytes of `text` the parser had taken when it failed.
    pub fn offset_of(error: &serde_json::Error, text: &str) -> usize {
        line_start(text, error.line()) + error.column()
    }
}

/// JSON's word for what serde calls by the name of a Rust type.
fn json_term(expected: &str) -> &str {
    match expected {
        "a sequence" => "a list",
        "a map" => "an object",
        "u32" | "u64" | "usize" => "a whole number",
        _ if expected.starts_with("struct ") => "an object",
        _ => expected,
    }
}

pub(super) fn malformed(source: &Source, what: &str, error: &JsonError) -> InputError {
    let (fault, (line, column)) = (&error.fault, source.line_and_column(error.offset as u32));
    InputError::Unrecognised {
        name: source.name().to_owned(),
        why: format!("it looks like {what}, but: {fault} at line {line} column {column}"),
    }
}

pub(super) fn unreadable(name: &str, cause: impl ToString) -> InputError {
    InputError::Unreadable {
        name: name.to_owned(),
        cause: cause.to_string(),
    }
}

pub(super) fn not_an_input(name: &str, why: &str) -> InputError {
    InputError::NotAnInput {
        name: name.to_owned(),
        why: why.to_owned(),
    }
}

pub(super) fn unusable(name: &str, why: impl Into<String>) -> InputError {
    InputError::Unusable {
        name: name.to_owned(),
        why: one_line(&why.into()),
    }
}

/// Where JSON is not what was expected. The parser's own message is left out, since the wrong file
/// may be a plan, and it would quote a value.
pub fn describe_json_error(error: &serde_json::Error) -> String {
    let fault = if error.is_eof() {
        "is cut off"
    } else {
        "differs"
    };
    format!("it {fault} at {}:{}", error.line(), error.column())
}
