//! Asks a provider to plan a change, and checks the plan that it returns.

use std::borrow::Cow;
use std::sync::Arc;

use super::call_context::{CAPABILITIES, CallContext};
use super::{Object, Provider};
use crate::model::{Action, AttrPath, DeclaredTypes, Mode, Schema, Type, Value};
use crate::providers::plugin::Rpc;
use crate::providers::rules::{
    DesiredState, IgnoredChanges, ValueWithTypes, incompatibility, plan_violation,
    replacement_paths,
};
use crate::providers::wire::messages::{self, ApplyRequest, PlanResponse};
use crate::providers::{Diagnostic, Error, MarkedValue, ProviderResult};

pub struct PlanRequest<'a> {
    pub type_name: &'a str,
    /// `None` if there is no object yet.
    pub prior: Option<&'a Object>,
    pub config: &'a MarkedValue,
    /// The types that are known for parts of `config`, such as its unknowns.
    pub part_types: &'a [(AttrPath, Type)],
    pub ignore_changes: &'a [String],
    /// For `--replace`, and for a tainted object.
    pub force_replace: bool,
}

#[derive(Clone)]
pub struct PlannedChange {
    /// Create, update, replace or no-op.
    pub action: Action,
    pub after: Value,
    pub sensitive: Vec<AttrPath>,
    pub requires_replace: Vec<AttrPath>,
    pub(super) change: Arc<ApplyInput>,
}

impl PlannedChange {
    pub fn types(&self) -> &DeclaredTypes {
        &self.change.types
    }

    /// The type of the planned value, with what the provider declared for its dynamic parts.
    pub fn ty<'a>(&'a self, schema: &'a Schema) -> Cow<'a, Type> {
        self.change.types.resolve(&self.after, schema.ty())
    }
}

/// What [`Provider::apply`] needs. The request keeps the planned value as the provider encoded it,
/// since a [`Value`] loses details of dynamic types and unknowns.
pub(super) struct ApplyInput {
    pub request: ApplyRequest,
    pub prior: Option<Object>,
    pub config: MarkedValue,
    /// The declared types of the planned value.
    types: DeclaredTypes,
}

/// One response to `PlanResourceChange`, after it has been checked.
struct CheckedPlan {
    after: ValueWithTypes,
    requires_replace: Vec<AttrPath>,
    request: ApplyRequest,
}

impl Provider {
    pub async fn plan(&self, request: &PlanRequest<'_>) -> ProviderResult<PlannedChange> {
        let mut context = self.call_context(Mode::Managed, request.type_name)?;
        let schema = context.schema.clone();
        let ignored = IgnoredChanges::new(&schema.block, schema.ty(), request.ignore_changes)?;
        let config = context.validate(Mode::Managed, request.config).await?;
        let mut desired = DesiredState {
            config: &config.value,
            part_types: request.part_types.to_vec(),
            ignored,
        };

        // A tainted object may be too incomplete for the provider to plan from.
        let mut prior = request.prior.filter(|_| !request.force_replace);
        let private = prior.map(|prior| prior.private.clone()).unwrap_or_default();
        let warned = context.warnings.len();
        let mut attempt = checked_plan(&mut context, prior, &desired, private.clone()).await;
        if matches!(attempt, Err(Error::Rejected(_))) && desired.guess_unknowns(schema.ty()) {
            context.warnings.truncate(warned);
            attempt = (checked_plan(&mut context, prior, &desired, private).await).or(attempt);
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
            // The first plan described an update. The replacement is planned as a create, which
            // takes nothing from the old object, not even ignored attributes. Its warnings would be
            // duplicates.
            let warnings = std::mem::take(&mut context.warnings);
            prior = None;
            let private = draft.request.private;
            draft = self::checked_plan(&mut context, None, &desired, private).await?;
            context.warnings = warnings;
        }

        let after = MarkedValue {
            value: draft.after.value.clone(),
            sensitive: context.marks(&config, &draft.after),
        };
        let requires_replace = requires_replace.into_iter();
        let planned = PlannedChange {
            action,
            sensitive: context.marks_after(prior, &config.value, after),
            after: draft.after.value,
            requires_replace: requires_replace
                .map(|path| context.mask_path(path))
                .collect(),
            change: Arc::new(ApplyInput {
                request: draft.request,
                prior: prior.cloned(),
                config,
                types: draft.after.types,
            }),
        };
        context.finish(planned)
    }

    /// Plans again just before applying, when the configuration is wholly known, and requires
    /// the result to be what was approved. For the new half of a replacement the prior is `None`.
    pub async fn replan(
        &self,
        request: &PlanRequest<'_>,
        saved_action: Action,
        saved_after: &Value,
    ) -> ProviderResult<PlannedChange> {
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

    /// Lets a provider warn of a delete or refuse it, if it plans deletes. Returns the private data
    /// for [`Provider::destroy`].
    pub async fn plan_destroy(&self, type_name: &str, prior: &Object) -> ProviderResult<Vec<u8>> {
        let mut context = self.call_context(Mode::Managed, type_name)?;
        let private = prior.private.clone();
        if !self.schemas.capabilities().plans_destroy {
            return context.finish(private);
        }
        let nothing = ValueWithTypes::default();
        let (_, response) =
            request_plan(&mut context, Some(prior), &nothing, &nothing, private).await?;
        if !context.decode(response.planned.as_ref())?.value.is_null() {
            return Err(
                context.protocol_violation(Diagnostic::new("it planned to keep a deleted object"))
            );
        }
        context.finish(response.private)
    }
}

/// Asks the provider for one plan, and checks it against the protocol's rules.
async fn checked_plan(
    context: &mut CallContext,
    prior: Option<&Object>,
    desired: &DesiredState<'_>,
    private: Vec<u8>,
) -> Result<CheckedPlan, Error> {
    let before = prior.map_or(&Value::Null, |prior| &prior.value);
    let types = prior.map_or(DeclaredTypes::none(), |prior| prior.dynamic_types.types());
    let (effective, proposed) = desired.config_and_proposal(&context.schema, before, types);
    let (request, response) = request_plan(context, prior, &effective, &proposed, private).await?;
    let mut encoded = response.planned;
    let mut after = context.decode(encoded.as_ref())?;
    if after.value.as_map().is_none() {
        return Err(context.protocol_violation(Diagnostic::new("it planned no object")));
    }
    context.require_no_write_only(&after.value)?;

    if response.legacy_type_system {
        // The legacy SDK is exempt from the rules, and may plan changes to ignored attributes.
        let restored = desired.ignored.in_plan(before, &after.value);
        if restored != after.value {
            after = after.with_value(restored, context.schema.ty());
            encoded = context.encode_typed(&after.value, &after.types);
        }
    } else if let Some(violation) =
        plan_violation(context.block(), before, &effective.value, &after.value)
    {
        return Err(context.protocol_violation(violation));
    }

    let claimed = response
        .requires_replace
        .into_iter()
        .filter(|_| prior.is_some());
    let requires_replace = replacement_paths(
        context.block(),
        before,
        &after.value,
        claimed.map(Into::into),
    )
    .map_err(|problem| context.protocol_violation(problem))?;
    let request = ApplyRequest {
        planned: encoded,
        private: response.private,
        identity: response.identity,
        ..request
    };
    Ok(CheckedPlan {
        after,
        requires_replace,
        request,
    })
}

/// Calls `PlanResourceChange`. Also returns the part of an apply request that does not depend on
/// the response.
async fn request_plan(
    context: &mut CallContext,
    prior: Option<&Object>,
    config: &ValueWithTypes,
    proposed: &ValueWithTypes,
    private: Vec<u8>,
) -> Result<(ApplyRequest, PlanResponse), Error> {
    if let Some(prior) = prior {
        context.register_secrets(&prior.value, &prior.sensitive);
    }
    let apply = ApplyRequest {
        type_name: context.type_name.clone(),
        prior: context.encode_state(prior),
        config: context.encode_typed(&config.value, &config.types),
        meta: context.meta(),
        ..ApplyRequest::default()
    };
    let request = messages::PlanRequest {
        type_name: apply.type_name.clone(),
        prior: apply.prior.clone(),
        proposed: context.encode_typed(&proposed.value, &proposed.types),
        config: apply.config.clone(),
        private,
        meta: apply.meta.clone(),
        capabilities: CAPABILITIES,
        identity: prior.and_then(|prior| context.encode_identity(prior)),
    };
    let mut response: PlanResponse = context.call(Rpc::Plan, request).await?;
    context.take_diagnostics(std::mem::take(&mut response.diagnostics))?;
    context.refuse_deferral(response.deferred.take())?;
    Ok((apply, response))
}
