//! Providers' diagnostics, and the ways in which a call to a provider can fail.

use std::process::ExitStatus;
use std::sync::Arc;
use std::{fmt, io};

use super::plugin::StartError;
use super::wire::schema::SchemaError;
use crate::model::{AttrPath, Mode};

/// An error or a warning about a node or one of its attributes. It holds no sensitive value.
#[derive(Clone, Debug)]
pub struct Diagnostic {
    pub summary: String,
    pub detail: String,
    /// Empty when the node as a whole is meant.
    pub path: AttrPath,
}

/// A result, with the warnings that came with it.
pub struct WithWarnings<T> {
    pub value: T,
    pub warnings: Vec<Diagnostic>,
}

pub type ProviderResult<T> = Result<WithWarnings<T>, Error>;

/// Why a call to a provider failed. Each `provider` field is a short source, such as
/// `hashicorp/aws`.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// The provider returned errors, or the configuration does not fit its schema.
    #[error("{}", .0.iter().map(Diagnostic::to_string).collect::<Vec<_>>().join("\n"))]
    Rejected(Vec<Diagnostic>),
    /// The provider broke a rule of the protocol.
    #[error("{0}")]
    ProtocolViolation(Diagnostic),
    /// The plan that the apply made again, with every input known, differs from the saved plan.
    #[error("{0}")]
    Diverged(Diagnostic),
    #[error("provider {provider} did not start: {cause}")]
    Start {
        provider: String,
        cause: Arc<StartError>,
    },
    #[error("provider {provider} crashed ({status}){}", indented(.report))]
    Crashed {
        provider: String,
        status: ExitStatus,
        report: String,
    },
    #[error("provider {provider} did not answer {call}: {cause}")]
    Unanswered {
        provider: String,
        call: &'static str,
        /// The message from the provider or the transport, with secrets masked.
        cause: String,
    },
    #[error("provider {provider} has no {} {name:?}{}", .mode.noun(), suggestion(.nearest.as_deref()))]
    UnknownType {
        provider: String,
        mode: Mode,
        name: String,
        nearest: Option<String>,
    },
    #[error("the schema of provider {provider} is unusable: {cause}")]
    Schema {
        provider: String,
        cause: Arc<SchemaProblem>,
    },
}

#[derive(Debug, thiserror::Error)]
pub enum SchemaProblem {
    /// The provider answered with an error.
    #[error("{0}")]
    Refused(Diagnostic),
    #[error(transparent)]
    Malformed(#[from] SchemaError),
    #[error("its cached copy is damaged ({0}); delete the schemas folder of PRAVO_HOME")]
    DamagedCache(io::Error),
    #[error(transparent)]
    Io(#[from] io::Error),
}

impl Diagnostic {
    pub(super) fn at(path: AttrPath, summary: impl Into<String>) -> Diagnostic {
        Diagnostic {
            summary: summary.into(),
            detail: String::new(),
            path,
        }
    }

    pub(super) fn new(summary: impl Into<String>) -> Diagnostic {
        Diagnostic::at(AttrPath::default(), summary)
    }

    /// Prepends `step` to the path, as an error is returned out of a nested value.
    pub(super) fn within(mut self, step: impl Into<crate::model::AttrStep>) -> Diagnostic {
        self.path.0.insert(0, step.into());
        self
    }
}

impl Error {
    pub fn diagnostics(&self) -> Vec<Diagnostic> {
        match self {
            Error::Rejected(diagnostics) => diagnostics.clone(),
            Error::ProtocolViolation(diagnostic) | Error::Diverged(diagnostic) => {
                vec![diagnostic.clone()]
            }
            other => vec![Diagnostic::new(other.to_string())],
        }
    }
}

impl From<Diagnostic> for Error {
    fn from(diagnostic: Diagnostic) -> Error {
        Error::Rejected(vec![diagnostic])
    }
}

/// `PATH: SUMMARY`, with the detail indented below it.
impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.path.is_empty() {
            write!(f, "{}: ", self.path)?;
        }
        write!(f, "{}{}", self.summary, indented(&self.detail))
    }
}

pub(super) fn indented(text: &str) -> String {
    let lines = text.trim().lines().filter(|line| !line.trim().is_empty());
    lines.map(|line| format!("\n  {line}")).collect()
}

pub(super) fn suggestion(nearest: Option<&str>) -> String {
    nearest.map_or_else(String::new, |name| format!("; did you mean {name:?}?"))
}
