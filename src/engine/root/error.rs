//! The errors of loading and evaluating a root.

use pravo_cue::{Class, Diagnostic, Diagnostics, Position};

use crate::policy::RuleError;

#[derive(Debug, thiserror::Error)]
pub enum RootError {
    #[error("loading the root:\n{0}")]
    Loading(Diagnostics),
    #[error("evaluating the root:\n{0}")]
    Evaluating(Diagnostics),
    /// Valid CUE that breaks a rule of pravo.
    #[error("{}", messages(.0))]
    Invalid(Diagnostics),
    /// A node or a provider that lacks a value, or that its schema does not allow.
    #[error("{0}")]
    Misconfigured(Diagnostics),
    /// A valid root that this run cannot use: a variable is unset, or a value is used where it may
    /// not be.
    #[error("{}", messages(.0))]
    Unusable(Diagnostics),
    #[error(transparent)]
    Rule(#[from] RuleError),
}

impl RootError {
    pub(super) fn invalid(message: impl Into<String>, at: Option<Position>) -> RootError {
        RootError::Invalid(fault(message, at).into())
    }

    pub(super) fn misconfigured(message: impl Into<String>, at: Option<Position>) -> RootError {
        RootError::Misconfigured(fault(message, at).into())
    }

    pub(super) fn unusable(message: impl Into<String>, at: Option<Position>) -> RootError {
        RootError::Unusable(fault(message, at).into())
    }

    pub(super) fn evaluating(errors: impl Into<Diagnostics>) -> RootError {
        RootError::Evaluating(errors.into())
    }
}

/// A diagnostic with an optional position. The message must name the address itself, since the
/// position is only used to show the source.
pub(super) fn fault(message: impl Into<String>, at: Option<Position>) -> Diagnostic {
    let fault = Diagnostic::new(Class::Conflict, message);
    at.into_iter().fold(fault, |fault, at| fault.at(at, "here"))
}

/// Fails with all of `faults`, if there are any.
pub(super) fn refuse_any(faults: Vec<Diagnostic>) -> Result<(), RootError> {
    if faults.is_empty() {
        Ok(())
    } else {
        Err(RootError::Invalid(Diagnostics(faults)))
    }
}

fn messages(faults: &Diagnostics) -> String {
    let messages: Vec<_> = faults.0.iter().map(|fault| &*fault.message).collect();
    messages.join("\n")
}

/// Joins items with commas, abbreviating a long list.
pub(super) fn listed<T: ToString>(items: impl IntoIterator<Item = T>) -> String {
    const MAX_LISTED: usize = 20;
    let mut items = items.into_iter();
    let named: Vec<_> = items
        .by_ref()
        .take(MAX_LISTED)
        .map(|i| i.to_string())
        .collect();
    match items.count() {
        0 => named.join(", "),
        more => format!("{} and {more} more", named.join(", ")),
    }
}
