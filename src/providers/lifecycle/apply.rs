//! Applies a change through a provider, and works out what to record when that fails.
//!
//! An apply can fail and still have made something. So it never returns a bare error: it always
//! says what is now known to exist.

use super::call_context::CallContext;
use super::{Object, PlannedChange, Provider};
use crate::model::{Action, Mode, Value};
use crate::providers::plugin::Rpc;
use crate::providers::rules::{
    ValueWithTypes, incompatibility, without_unknowns, without_write_only,
};
use crate::providers::wire::messages::{ApplyRequest, ApplyResponse};
use crate::providers::{Diagnostic, Error, MarkedValue};

pub struct ApplyResult {
    pub outcome: ApplyOutcome,
    pub error: Option<Error>,
    pub warnings: Vec<Diagnostic>,
}

/// What is known about the object after an apply, and so what the state must record.
pub enum ApplyOutcome {
    /// Record this, even if there is an error too.
    Saved(Object),
    /// A create failed after making something. Record it, to be replaced.
    Tainted(Object),
    /// The object was deleted.
    Gone,
    /// The change failed, and the record stays as it was.
    Unchanged,
    /// The provider did not say what it did. The record stays, and an object may exist that is not
    /// recorded.
    Unknown,
}

impl Provider {
    /// Creates or updates as planned. This is not cancel-safe: dropping the future loses track of a
    /// real object.
    pub async fn apply(&self, planned: &PlannedChange) -> ApplyResult {
        let change = &planned.change;
        let mut context = match self.call_context(Mode::Managed, &change.request.type_name) {
            Ok(context) => context,
            Err(error) => return ApplyResult::refused(error),
        };
        let expected = MarkedValue {
            value: planned.after.clone(),
            sensitive: planned.sensitive.clone(),
        };
        if let Some(prior) = &change.prior {
            if planned.action == Action::NoOp {
                let sensitive = expected.sensitive;
                return context.applied(
                    ApplyOutcome::Saved(Object {
                        sensitive,
                        ..prior.clone()
                    }),
                    None,
                );
            }
            context.register_secrets(&prior.value, &prior.sensitive);
        }
        context.register_secrets(&change.config.value, &change.config.sensitive);
        let (mut outcome, error) = send(&mut context, change.request.clone(), &expected).await;
        if let ApplyOutcome::Saved(object) = &mut outcome {
            // A failed update may leave an old secret where the plan had none, so inherit the prior
            // marks.
            let (prior, config) = (change.prior.as_ref(), &change.config.value);
            object.sensitive = context.marks_after(prior, config, object.marked());
        }
        let outcome = match outcome {
            ApplyOutcome::Saved(object) if error.is_some() && change.prior.is_none() => {
                ApplyOutcome::Tainted(object)
            }
            outcome => outcome,
        };
        context.applied(outcome, error)
    }

    /// Deletes an object. This is not cancel-safe: dropping the future loses track of a real
    /// object.
    pub async fn destroy(&self, type_name: &str, prior: &Object) -> ApplyResult {
        let mut context = match self.call_context(Mode::Managed, type_name) {
            Ok(context) => context,
            Err(error) => return ApplyResult::refused(error),
        };
        context.register_secrets(&prior.value, &prior.sensitive);
        let request = ApplyRequest {
            type_name: type_name.to_owned(),
            prior: context.encode_state(Some(prior)),
            planned: context.encode(&Value::Null),
            config: context.encode(&Value::Null),
            private: prior.private.clone(),
            meta: context.meta(),
            identity: context.encode_identity(prior),
        };
        // If the delete fails, the remaining object keeps its sensitive paths.
        let expected = MarkedValue {
            value: Value::Null,
            sensitive: prior.sensitive.clone(),
        };
        let (outcome, error) = send(&mut context, request, &expected).await;
        context.applied(outcome, error)
    }
}

async fn send(
    context: &mut CallContext,
    request: ApplyRequest,
    expected: &MarkedValue,
) -> (ApplyOutcome, Option<Error>) {
    let was_dead = context.provider.plugin.has_exited();
    let response: ApplyResponse = match context.call(Rpc::Apply, request).await {
        Ok(response) => response,
        Err(error) if was_dead => return (ApplyOutcome::Unchanged, Some(error)),
        Err(error) => return (ApplyOutcome::Unknown, Some(error)),
    };
    let decoded = context.decode(response.state.as_ref());
    let verdict = context.take_diagnostics(response.diagnostics);
    let made = match (decoded, &verdict) {
        (Ok(made), _) if made.value.as_map().is_some() => made,
        (Ok(made), Err(_)) if made.value.is_null() => {
            return (ApplyOutcome::Unchanged, verdict.err());
        }
        (Ok(made), Ok(())) if made.value.is_null() && expected.value.is_null() => {
            return (ApplyOutcome::Gone, None);
        }
        (unusable, _) => {
            let silent =
                || context.protocol_violation(Diagnostic::new("it reported success but no object"));
            let error = verdict.err().or(unusable.err()).unwrap_or_else(silent);
            return (ApplyOutcome::Unknown, Some(error));
        }
    };

    let identity = context.decode_identity(response.identity);
    let verdict = verdict
        .and_then(|()| check(context, &expected.value, &made, response.legacy_type_system))
        .and_then(|()| identity.clone().map(drop));
    let storable = without_write_only(context.block(), &without_unknowns(&made.value));
    let storable = made.with_value(storable, context.schema.ty());
    let object = Object {
        private: response.private,
        identity: identity.unwrap_or_default(),
        ..context.object(storable, expected)
    };
    (ApplyOutcome::Saved(object), verdict.err())
}

/// Checks that the provider's result is known and agrees with its plan.
fn check(
    context: &CallContext,
    planned: &Value,
    actual: &ValueWithTypes,
    legacy: bool,
) -> Result<(), Error> {
    if planned.is_null() {
        return Err(context.protocol_violation(Diagnostic::new(
            "it reported a delete but returned the object",
        )));
    }
    context.require_known(&actual.value)?;
    context.require_no_write_only(&actual.value)?;
    match incompatibility(&context.type_of(actual), planned, &actual.value) {
        // Providers built on the legacy SDK are allowed to deviate from their plans.
        Some(path) if !legacy => {
            Err(context.protocol_violation(Diagnostic::at(path, "the result contradicts its plan")))
        }
        _ => Ok(()),
    }
}

impl ApplyResult {
    fn refused(error: Error) -> ApplyResult {
        ApplyResult {
            outcome: ApplyOutcome::Unchanged,
            error: Some(error),
            warnings: Vec::new(),
        }
    }
}

impl CallContext {
    fn applied(self, outcome: ApplyOutcome, error: Option<Error>) -> ApplyResult {
        let warnings = self.warnings;
        ApplyResult {
            outcome,
            error,
            warnings,
        }
    }
}
