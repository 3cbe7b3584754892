//! Why an input cannot be used.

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

/// Reports malformed JSON with only what serde expected. The rest of its message may quote a value,
/// which may be a secret.
pub(super) fn malformed(source: &Source, what: &str, error: &serde_json::Error) -> InputError {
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
