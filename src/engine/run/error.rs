//! The errors that stop a plan or an apply.

use std::collections::HashSet;
use std::path::PathBuf;

use pravo_cue::{Diagnostic, Diagnostics};

use super::judge::Refusal;
use super::plan::MoveError;
use super::remote::TfstateReadError;
use super::saved::{PlanFormatError, StaleCause};
use crate::engine::root::{ConditionKind, RootError};
use crate::model::Address;
use crate::policy::RuleError;
use crate::providers::{self, InstallError};
use crate::state;

#[derive(Debug, thiserror::Error)]
pub enum RunError {
    #[error("the system gives no random bytes: {0}")]
    Entropy(getrandom::Error),
    #[error(transparent)]
    Root(#[from] RootError),
    #[error(transparent)]
    State(#[from] state::Error),
    #[error(transparent)]
    Install(#[from] InstallError),
    #[error(transparent)]
    Rule(#[from] RuleError),
    #[error(transparent)]
    Schemas(#[from] providers::Error),
    #[error(transparent)]
    Io(#[from] std::io::Error),

    /// A provider's errors, each with the node's address and its position in the root.
    #[error("{}", format_diagnostics(.0))]
    Provider(Diagnostics),
    /// The apply found something that differs from the plan.
    #[error("{}", format_diagnostics(.0))]
    Diverged(Diagnostics),
    /// Preconditions or postconditions that are false.
    #[error("{}", format_diagnostics(.0))]
    Condition(Diagnostics),
    #[error("{0}: a {kind} hangs on a value that is still unknown at apply time", kind = .1.name())]
    ConditionUnknown(Address, ConditionKind),
    #[error(transparent)]
    Violation(#[from] Refusal),
    #[error("{0} is not part of the plan that was judged")]
    NotJudged(Address),
    #[error(
        "the root declares policies, and a policy version is signed: \
         the state must be sealed (pravo protect init --encrypt)"
    )]
    PoliciesNeedSeal,
    #[error("the policy {0} has terms that this version of pravo cannot read: {1}")]
    UnreadableTerms(String, serde_json::Error),

    #[error("{0} is not a resource of this root")]
    NotDeclared(Address),
    #[error("{0}: its dependencies never became known, so it cannot be put in order")]
    Unordered(Address),
    #[error("{address}: {state} has no recorded outputs; apply that root first")]
    NoRemoteOutputs { address: Address, state: String },
    #[error("{address}: cannot read the OpenTofu state {state}: {cause}")]
    UnreadableTfstate {
        address: Address,
        state: String,
        cause: Box<TfstateReadError>,
    },
    #[error(
        "{address}: the record belongs to the provider {recorded}, but the root declares \
         {declared}; if one succeeds the other, add $from: \"{recorded}\" to the provider. \
         To replace the object with one of the other provider, declare that at another address"
    )]
    SourceChanged {
        address: Address,
        recorded: String,
        declared: String,
    },
    #[error(
        "{address}: the record is a {recorded}, but a {declared} is declared there; \
         declare it at another address, or forget the old object with \"pravo state rm\""
    )]
    KindChanged {
        address: Address,
        recorded: String,
        declared: String,
    },
    #[error(
        "{address} was made through the provider instance {instance}, which the root no longer \
         declares, and another one may reach another account. Declare {instance} again until the \
         object is destroyed; or add $from: {} to the instance that succeeds it; or forget the \
         object with \"pravo state rm\"", quoted(.instance)
    )]
    InstanceGone { address: Address, instance: String },
    #[error(
        "{0} was made through another provider instance, and the one that it has now finds an \
         object that differs from the record. If that is the same object, forget the record with \
         \"pravo state rm\" and import it again; if not, destroy the old one first"
    )]
    OtherObject(Address),
    #[error(
        "{address} was made through another provider instance, and the one that it has now finds \
         the object that {holder} records. To keep that object, move {holder} with $from; to \
         destroy the object of {address}, remove {address} in an apply of its own"
    )]
    HeldByOther { address: Address, holder: Address },
    #[error(
        "{address} was made through the provider instance {instance}, which now has the settings \
         that {other} had, and so may reach another account. Declare the former {instance} at a \
         new address, with $from: {}, until the object is destroyed; or, if the account is the \
         same, declare {other} again for one apply", quoted(.instance)
    )]
    InstanceReplaced {
        address: Address,
        instance: Address,
        other: Address,
    },
    #[error("{0}: the record names the provider {1:?}, which is not a source address")]
    UnreadableSource(Address, String),
    #[error("{0}: the configuration of its provider depends on values that are not known")]
    ProviderUnknown(Address),
    #[error("$from {from} -> {to}: {cause}")]
    Move {
        from: Address,
        to: Address,
        cause: Box<MoveError>,
    },

    #[error("output {0}: its value is still unknown after the apply")]
    OutputUnknown(String),
    #[error("{0}: $import depends on values known only after apply")]
    ImportUnknown(Address),
    #[error("{0} has a record already; to replace it, first run \"pravo state rm\"")]
    AlreadyRecorded(Address),

    #[error(
        "{0}: replacement requires destroying the resource, but $lifecycle.prevent_destroy is set"
    )]
    ReplacementPrevented(Address),
    #[error(
        "destroy refused: $lifecycle.prevent_destroy is set on {0}; \
         remove the setting from the specification to destroy the resource"
    )]
    DestroyPrevented(Address),
    #[error(
        "{0} had $lifecycle.prevent_destroy when it was last applied; \
         to destroy it, pass --allow-destroy {0}"
    )]
    DestroyNotAllowed(Address),
    #[error(
        "{0}: the provider did not say what became of the create, so an object may exist that \
         the state does not track. Adopt it with \"pravo import\", or repeat it with \
         --allow-create {0}"
    )]
    CreateOutcomeUnknown(Address),

    #[error(
        "the destroy is not complete: an earlier apply may have created {0} without recording it. \
         Look for the object. If it exists, adopt it with \"pravo import\" and destroy again; \
         if not, run \"pravo state unlock --allow-create {0}\""
    )]
    DestroyIncomplete(Address),
    #[error(
        "{old} must be destroyed before {new} is created, or it would take the new object with \
         it, but create_before_destroy keeps {old} until after {new} exists. If they are one \
         object of one type, add $from: {} to {new}; otherwise make the change in two applies", quoted(.old)
    )]
    ConflictsWithOldObject { old: Address, new: Address },
    #[error(
        "the object of {new} has gone with the old object of {old}, though the provider described \
         them as two; apply again to create it"
    )]
    DestroyedWithOldObject { old: Address, new: Address },
    #[error(
        "the changes to {} wait for each other, so no order makes them all; \
         make them in two applies", list(.0)
    )]
    Unorderable(Vec<Address>),

    #[error("{0} is not part of the saved plan")]
    NotInPlan(Address),
    #[error("the selection is not closed under dependencies; it also needs {}", list(.0))]
    IncompleteSelection(Vec<Address>),
    #[error("{} is not a plan that this version of pravo can read: {cause}", .file.display())]
    NotAPlan {
        file: PathBuf,
        cause: PlanFormatError,
    },
    #[error(
        "{} is not sealed, and the state is, so anyone could have written it; \
         run \"pravo plan\" again", .0.display()
    )]
    UnsealedPlan(PathBuf),
    #[error("{0} is {status}, so there is nothing to approve", status = .1.as_str())]
    NotOpen(state::PlanId, super::PlanStatus),
    #[error("the plan cannot be written down: {0}")]
    Unwritable(serde_json::Error),

    #[error("interrupted")]
    Interrupted,
    #[error("interrupted; changes that were still under way may have taken effect")]
    Abandoned,
    /// A step gave up because another one failed. Only the other's error is reported.
    #[error("stopped after another failure")]
    Halted,
    /// The errors of steps that ran concurrently, in the order in which they failed.
    #[error("{}", .0.iter().map(RunError::to_string).collect::<Vec<_>>().join("\n\n"))]
    Several(Vec<RunError>),
}

impl RunError {
    /// The error for a stale plan. It is the state's own error, so that callers handle all stale
    /// plans alike. The state knows nothing of roots, so it gets each cause as text.
    pub fn stale(causes: &[StaleCause]) -> RunError {
        let reasons = causes
            .iter()
            .map(|it| state::StaleReason::External(it.to_string()));
        state::Error::Stale(reasons.collect()).into()
    }

    /// Combines errors into one, dropping repeated messages. `Ok` if there are none.
    pub(super) fn gather(errors: impl IntoIterator<Item = RunError>) -> Result<(), RunError> {
        let flat = errors.into_iter().flat_map(|error| match error {
            RunError::Several(inner) => inner,
            single => vec![single],
        });
        let mut seen = HashSet::new();
        let mut errors: Vec<_> = flat.filter(|e| seen.insert(e.to_string())).collect();
        if errors.len() > 1 {
            errors.retain(|error| !matches!(error, RunError::Halted));
        }
        match errors.len() {
            0 => Ok(()),
            1 => Err(errors.remove(0)),
            _ => Err(RunError::Several(errors)),
        }
    }
}

/// Success if no condition has failed.
pub(super) fn require_none(failures: Vec<Diagnostic>) -> Result<(), RunError> {
    match failures.is_empty() {
        true => Ok(()),
        false => Err(RunError::Condition(Diagnostics(failures))),
    }
}

/// Formats diagnostics, each with its positions on the lines below. No colon is added after a
/// message, because a provider's message may end in any punctuation.
pub(super) fn format_diagnostics(Diagnostics(diagnostics): &Diagnostics) -> String {
    let lines = diagnostics.iter().flat_map(|diagnostic| {
        let places = diagnostic
            .marks
            .iter()
            .map(|mark| format!("    {}", mark.position));
        [diagnostic.message.clone()].into_iter().chain(places)
    });
    lines.collect::<Vec<_>>().join("\n")
}

pub(super) fn list(addresses: &[Address]) -> String {
    let names: Vec<_> = addresses.iter().map(Address::to_string).collect();
    names.join(", ")
}

/// An address as it is written in CUE.
pub(super) fn quoted(name: &impl ToString) -> serde_json::Value {
    name.to_string().into()
}
