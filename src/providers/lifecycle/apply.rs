//! Making a change, and working out what to record when it goes wrong.
//!
//! An apply can fail and still have made something. So it never returns a bare error: it always
//! says what is now known to exist.

use super::exchange::Exchange;
use super::{Object, Planned, Provider};
use crate::model::{Action, Mode, Value};
use crate::providers::plugin::Rpc;
use crate::providers::rules::{Typed, incompatibility, without_unknowns, without_write_only};
use crate::providers::wire::messages::{ApplyRequest, ApplyResponse};
use crate::providers::{Diagnostic, Error, Marked};

pub struct Applied {
    pub outcome: Outcome,
    pub error: Option<Error>,
    pub warnings: Vec<Diagnostic>,
}

pub enum Outcome {
    /// Record this, even if there is an error too.
    Saved(Object),
    /// A create failed after making something. Record it, to be replaced.
    Tainted(Object),
    Gone,
    /// The change failed, and the record stays as it was.
    Unchanged,
    /// The provider did not say what it did. The record stays, and an object that no record
    /// knows may exist.
    Unknown,
}

impl Provider {
    /// Creates or updates as planned. Dropping the future loses track of a real object.
    pub async fn apply(&self, planned: &Planned) -> Applied {
        let change = &planned.change;
        let mut exchange = match self.about(Mode::Managed, &change.request.type_name) {
            Ok(exchange) => exchange,
            Err(error) => return Applied::refused(error),
        };
        let expected = Marked {
            value: planned.after.clone(),
            sensitive: planned.sensitive.clone(),
        };
        if let Some(prior) = &change.prior {
            if planned.action == Action::NoOp {
                let sensitive = expected.sensitive;
                return exchange.applied(
                    Outcome::Saved(Object {
                        sensitive,
                        ..prior.clone()
                    }),
                    None,
                );
            }
            exchange.guard(&prior.value, &prior.sensitive);
        }
        exchange.guard(&change.config.value, &change.config.sensitive);
        let (mut outcome, error) = send(&mut exchange, change.request.clone(), &expected).await;
        if let Outcome::Saved(object) = &mut outcome {
            // An update that fails may leave a secret where the plan had none.
            let (prior, config) = (change.prior.as_ref(), &change.config.value);
            object.sensitive = exchange.marks_after(prior, config, object.marked());
        }
        let outcome = match outcome {
            Outcome::Saved(object) if error.is_some() && change.prior.is_none() => {
                Outcome::Tainted(object)
            }
            outcome => outcome,
        };
        exchange.applied(outcome, error)
    }

    /// Dropping the future loses track of a real object.
    pub async fn destroy(&self, type_name: &str, prior: &Object) -> Applied {
        let mut exchange = match self.about(Mode::Managed, type_name) {
            Ok(exchange) => exchange,
            Err(error) => return Applied::refused(error),
        };
        exchange.guard(&prior.value, &prior.sensitive);
        let request = ApplyRequest {
            type_name: type_name.to_owned(),
            prior: exchange.encode_state(Some(prior)),
            planned: exchange.encode(&Value::Null),
            config: exchange.encode(&Value::Null),
            private: prior.private.clone(),
            meta: exchange.meta(),
            identity: exchange.encode_identity(prior),
        };
        // What a failed delete leaves has the secrets that the object had.
        let expected = Marked {
            value: Value::Null,
            sensitive: prior.sensitive.clone(),
        };
        let (outcome, error) = send(&mut exchange, request, &expected).await;
        exchange.applied(outcome, error)
    }
}

async fn send(
    exchange: &mut Exchange,
    request: ApplyRequest,
    expected: &Marked,
) -> (Outcome, Option<Error>) {
    let was_dead = exchange.provider.plugin.has_exited();
    let response: ApplyResponse = match exchange.call(Rpc::Apply, request).await {
        Ok(response) => response,
        Err(error) if was_dead => return (Outcome::Unchanged, Some(error)),
        Err(error) => return (Outcome::Unknown, Some(error)),
    };
    let decoded = exchange.decode(response.state.as_ref());
    let verdict = exchange.accept(response.diagnostics);
    let made = match (decoded, &verdict) {
        (Ok(made), _) if made.value.as_map().is_some() => made,
        (Ok(made), Err(_)) if made.value.is_null() => return (Outcome::Unchanged, verdict.err()),
        (Ok(made), Ok(())) if made.value.is_null() && expected.value.is_null() => {
            return (Outcome::Gone, None);
        }
        (unusable, _) => {
            let silent = || exchange.fault(Diagnostic::new("it reported success but no object"));
            let error = verdict.err().or(unusable.err()).unwrap_or_else(silent);
            return (Outcome::Unknown, Some(error));
        }
    };

    let identity = exchange.decode_identity(response.identity);
    let verdict = verdict
        .and_then(|()| {
            check(
                exchange,
                &expected.value,
                &made,
                response.legacy_type_system,
            )
        })
        .and_then(|()| identity.clone().map(drop));
    let storable = without_write_only(exchange.block(), &without_unknowns(&made.value));
    let storable = made.amended(storable, exchange.schema.ty());
    let object = Object {
        private: response.private,
        identity: identity.unwrap_or_default(),
        ..exchange.object(storable, expected)
    };
    (Outcome::Saved(object), verdict.err())
}

fn check(exchange: &Exchange, planned: &Value, actual: &Typed, legacy: bool) -> Result<(), Error> {
    if planned.is_null() {
        return Err(exchange.fault(Diagnostic::new(
            "it reported a delete but returned the object",
        )));
    }
    exchange.require_known(&actual.value)?;
    exchange.require_no_write_only(&actual.value)?;
    match incompatibility(&exchange.type_of(actual), planned, &actual.value) {
        // The old SDK cannot keep to its plans.
        Some(path) if !legacy => {
            Err(exchange.fault(Diagnostic::at(path, "the result contradicts its plan")))
        }
        _ => Ok(()),
    }
}

impl Applied {
    fn refused(error: Error) -> Applied {
        Applied {
            outcome: Outcome::Unchanged,
            error: Some(error),
            warnings: Vec::new(),
        }
    }
}

impl Exchange {
    fn applied(self, outcome: Outcome, error: Option<Error>) -> Applied {
        let warnings = self.warnings;
        Applied {
            outcome,
            error,
            warnings,
        }
    }
}
