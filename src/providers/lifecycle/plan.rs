//! Asking a provider what a change would do, and checking its answer.

use std::borrow::Cow;
use std::sync::Arc;

use super::exchange::{CAPABILITIES, Exchange};
use super::{Object, Provider};
use crate::model::{Action, AttrPath, DeclaredTypes, Mode, Schema, Type, Value};
use crate::providers::plugin::Rpc;
use crate::providers::rules::{
    Desired, Ignored, Typed, incompatibility, plan_violation, replacement_paths,
};
use crate::providers::wire::messages::{self, ApplyRequest, PlanResponse};
use crate::providers::{Answer, Diagnostic, Error, Marked};

pub struct PlanRequest<'a> {
    pub type_name: &'a str,
    /// `None` if there is no object yet.
    pub prior: Option<&'a Object>,
    pub config: &'a Marked,
    /// What is known of the types of its unknowns.
    pub part_types: &'a [(AttrPath, Type)],
    pub ignore_changes: &'a [String],
    /// For `--replace`, and for a tainted object.
    pub force_replace: bool,
}

#[derive(Clone)]
pub struct Planned {
    /// Create, update, replace or no-op.
    pub action: Action,
    pub after: Value,
    pub sensitive: Vec<AttrPath>,
    pub requires_replace: Vec<AttrPath>,
    pub(super) change: Arc<Change>,
}

impl Planned {
    pub fn types(&self) -> &DeclaredTypes {
        &self.change.types
    }

    /// The type of the planned value, with what the provider declared for its dynamic parts.
    pub fn ty<'a>(&'a self, schema: &'a Schema) -> Cow<'a, Type> {
        self.change.types.resolve(&self.after, schema.ty())
    }
}

/// What [`Provider::apply`] needs. The request holds the plan in the provider's own bytes,
/// which say more than a [`Value`] does about dynamic types and unknowns.
pub(super) struct Change {
    pub request: ApplyRequest,
    pub prior: Option<Object>,
    pub config: Marked,
    /// Those of the planned value.
    types: DeclaredTypes,
}

/// One checked answer of the provider.
struct Draft {
    after: Typed,
    requires_replace: Vec<AttrPath>,
    request: ApplyRequest,
}

impl Provider {
    pub async fn plan(&self, request: &PlanRequest<'_>) -> Answer<Planned> {
        let mut exchange = self.about(Mode::Managed, request.type_name)?;
        let schema = exchange.schema.clone();
        let ignored = Ignored::new(&schema.block, schema.ty(), request.ignore_changes)?;
        let config = exchange.validate(Mode::Managed, request.config).await?;
        let mut desired = Desired {
            config: &config.value,
            part_types: request.part_types.to_vec(),
            ignored,
        };

        // A tainted object may be too incomplete for the provider to plan from.
        let mut prior = request.prior.filter(|_| !request.force_replace);
        let private = prior.map(|prior| prior.private.clone()).unwrap_or_default();
        let warned = exchange.warnings.len();
        let mut attempt = draft(&mut exchange, prior, &desired, private.clone()).await;
        if matches!(attempt, Err(Error::Rejected(_))) && desired.guess_unknowns(schema.ty()) {
            exchange.warnings.truncate(warned);
            attempt = (draft(&mut exchange, prior, &desired, private).await).or(attempt);
        }
        let mut draft = attempt?;
        let requires_replace = std::mem::take(&mut draft.requires_replace);
        let action = match prior {
            None if request.prior.is_some() => Action::Replace,
            None => Action::Create,
            Some(_) if !requires_replace.is_empty() => Action::Replace,
            Some(prior) if prior.value == draft.after.value => Action::NoOp,
            Some(_) => Action::Update,
        };
        if !requires_replace.is_empty() {
            // The first answer described an update. What gets created owes nothing to the old
            // object, not even its ignored attributes. The warnings would only repeat.
            let warnings = std::mem::take(&mut exchange.warnings);
            prior = None;
            let private = draft.request.private;
            draft = self::draft(&mut exchange, None, &desired, private).await?;
            exchange.warnings = warnings;
        }

        let after = Marked {
            value: draft.after.value.clone(),
            sensitive: exchange.marks(&config, &draft.after),
        };
        let requires_replace = requires_replace.into_iter();
        let planned = Planned {
            action,
            sensitive: exchange.marks_after(prior, &config.value, after),
            after: draft.after.value,
            requires_replace: requires_replace
                .map(|path| exchange.mask_path(path))
                .collect(),
            change: Arc::new(Change {
                request: draft.request,
                prior: prior.cloned(),
                config,
                types: draft.after.types,
            }),
        };
        exchange.finish(planned)
    }

    /// Plans again just before applying, when the configuration is wholly known, and requires
    /// the result to be what was approved. For the new half of a replacement the prior is `None`.
    pub async fn replan(
        &self,
        request: &PlanRequest<'_>,
        saved_action: Action,
        saved_after: &Value,
    ) -> Answer<Planned> {
        let reply = self.plan(request).await?;
        let planned = &reply.value;
        let same_action = saved_action == planned.action
            || matches!(
                (saved_action, planned.action),
                (Action::Replace, Action::Create) | (Action::Update, Action::NoOp)
            );
        if !same_action {
            return Err(Error::Diverged(Diagnostic::new(format!(
                "the plan says {saved_action}, but the provider now plans {}; plan again",
                planned.action
            ))));
        }
        let schema = self.schemas.get(Mode::Managed, request.type_name)?;
        match incompatibility(&planned.ty(&schema), saved_after, &planned.after) {
            None => Ok(reply),
            Some(path) => {
                let secret = planned
                    .sensitive
                    .iter()
                    .find(|secret| path.starts_with(secret));
                Err(Error::Diverged(Diagnostic::at(
                    secret.cloned().unwrap_or(path),
                    "the provider now plans another value than the plan has; plan again",
                )))
            }
        }
    }

    /// Lets a provider that wants to warn of a delete, or refuse it, do so. Gives the private data
    /// for [`Provider::destroy`].
    pub async fn plan_destroy(&self, type_name: &str, prior: &Object) -> Answer<Vec<u8>> {
        let mut exchange = self.about(Mode::Managed, type_name)?;
        let private = prior.private.clone();
        if !self.schemas.abilities().plans_destroy {
            return exchange.finish(private);
        }
        let nothing = Typed::default();
        let (_, response) = ask(&mut exchange, Some(prior), &nothing, &nothing, private).await?;
        if !exchange.decode(response.planned.as_ref())?.value.is_null() {
            return Err(exchange.fault(Diagnostic::new("it planned to keep a deleted object")));
        }
        exchange.finish(response.private)
    }
}

async fn draft(
    exchange: &mut Exchange,
    prior: Option<&Object>,
    desired: &Desired<'_>,
    private: Vec<u8>,
) -> Result<Draft, Error> {
    let before = prior.map_or(&Value::Null, |prior| &prior.value);
    let types = prior.map_or(DeclaredTypes::none(), |prior| prior.dynamics.types());
    let (effective, proposed) = desired.against(&exchange.schema, before, types);
    let (request, response) = ask(exchange, prior, &effective, &proposed, private).await?;
    let mut encoded = response.planned;
    let mut after = exchange.decode(encoded.as_ref())?;
    if after.value.as_map().is_none() {
        return Err(exchange.fault(Diagnostic::new("it planned no object")));
    }
    exchange.require_no_write_only(&after.value)?;

    if response.legacy_type_system {
        // The old SDK cannot keep to the rules, and may undo what was ignored.
        let restored = desired.ignored.in_plan(before, &after.value);
        if restored != after.value {
            after = after.amended(restored, exchange.schema.ty());
            encoded = exchange.encode_typed(&after.value, &after.types);
        }
    } else if let Some(violation) =
        plan_violation(exchange.block(), before, &effective.value, &after.value)
    {
        return Err(exchange.fault(violation));
    }

    let claimed = response
        .requires_replace
        .into_iter()
        .filter(|_| prior.is_some());
    let requires_replace = replacement_paths(
        exchange.block(),
        before,
        &after.value,
        claimed.map(Into::into),
    )
    .map_err(|problem| exchange.fault(problem))?;
    let request = ApplyRequest {
        planned: encoded,
        private: response.private,
        identity: response.identity,
        ..request
    };
    Ok(Draft {
        after,
        requires_replace,
        request,
    })
}

/// Also returns the part of an apply request that does not depend on the answer.
async fn ask(
    exchange: &mut Exchange,
    prior: Option<&Object>,
    config: &Typed,
    proposed: &Typed,
    private: Vec<u8>,
) -> Result<(ApplyRequest, PlanResponse), Error> {
    if let Some(prior) = prior {
        exchange.guard(&prior.value, &prior.sensitive);
    }
    let apply = ApplyRequest {
        type_name: exchange.type_name.clone(),
        prior: exchange.encode_state(prior),
        config: exchange.encode_typed(&config.value, &config.types),
        meta: exchange.meta(),
        ..ApplyRequest::default()
    };
    let request = messages::PlanRequest {
        type_name: apply.type_name.clone(),
        prior: apply.prior.clone(),
        proposed: exchange.encode_typed(&proposed.value, &proposed.types),
        config: apply.config.clone(),
        private,
        meta: apply.meta.clone(),
        capabilities: CAPABILITIES,
        identity: prior.and_then(|prior| exchange.encode_identity(prior)),
    };
    let mut response: PlanResponse = exchange.call(Rpc::Plan, request).await?;
    exchange.accept(std::mem::take(&mut response.diagnostics))?;
    exchange.refuse_deferral(response.deferred.take())?;
    Ok((apply, response))
}
