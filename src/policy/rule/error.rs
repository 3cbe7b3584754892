//! Why a rule cannot be used.

use pravo_cue::{Class, Diagnostic, Diagnostics, Evaluator, Path, Value};

#[derive(Debug, thiserror::Error)]
pub enum RuleError {
    /// The CUE around the rules does not load, or a declaration is wrong.
    #[error("{0}")]
    Declaration(Diagnostics),
    /// A file given with `--data` cannot be read.
    #[error(transparent)]
    Data(Diagnostic),
    #[error("policy {name}: {errors}")]
    Faulty { name: String, errors: Diagnostics },
    #[error(
        "policy {name} imports {path:?}; a policy that is given as a string is standalone and may import only the CUE standard library"
    )]
    Import { name: String, path: String },
    #[error(
        "policy {name} imports {path:?}; a policy is standalone, and cannot take along a provider's package"
    )]
    ProviderImport { name: String, path: String },
    #[error("policy {name} does not compile: {errors}")]
    Compile { name: String, errors: Diagnostics },
    #[error("policy {name} does not accept the document of an empty plan:\n{errors}")]
    EmptyPlan { name: String, errors: Diagnostics },
    #[error(
        "policy {0} would hold a secret of the root, and a stored rule can be read without a key"
    )]
    Secret(String),
    #[error("policy {name} constrains nothing, so every input would pass")]
    Vacuous { name: String },
    #[error(
        "policy {name} names resources, which {input} does not give; only complete OpenTofu plans, manifests and pravo's own plan and apply do"
    )]
    NeedsResources { name: String, input: String },
    #[error("no rule found in {path}: {why}")]
    NoRule { path: String, why: &'static str },
    #[error("the policy {name} is declared twice, in {first} and in {second}")]
    Duplicate {
        name: String,
        first: String,
        second: String,
    },
}

impl RuleError {
    /// The parts of the message that have source lines to show.
    pub fn diagnostics(&self) -> Option<&Diagnostics> {
        match self {
            RuleError::Declaration(errors)
            | RuleError::Faulty { errors, .. }
            | RuleError::Compile { errors, .. }
            | RuleError::EmptyPlan { errors, .. } => Some(errors),
            _ => None,
        }
    }
}

impl From<Diagnostics> for RuleError {
    fn from(errors: Diagnostics) -> RuleError {
        RuleError::Declaration(errors)
    }
}

impl From<Diagnostic> for RuleError {
    fn from(error: Diagnostic) -> RuleError {
        RuleError::Declaration(error.into())
    }
}

pub(super) fn error_at_path(path: &Path, message: impl Into<String>) -> Diagnostic {
    let mut error = Diagnostic::new(Class::Source, message);
    error.path = path.clone();
    error
}

/// Adds the position at which `value` is declared.
pub(super) fn with_declaration(error: Diagnostic, ev: &mut Evaluator, value: Value) -> Diagnostic {
    match ev.positions(value).pop() {
        Some(position) => error.at(position, "declared here"),
        None => error,
    }
}
