//! Upgrades a record to a provider's current schema, or moves it to another type.
//!
//! Only the provider knows the schema that a record was written under. So it gets the record as it
//! was stored, whatever the present schema says of those attributes.

use std::cmp::Ordering;

use super::call_context::CallContext;
use super::{Object, Provider};
use crate::model::{DeclaredTypes, DynamicEncoding, Mode, Type, Value};
use crate::providers::plugin::Rpc;
use crate::providers::rules::{TypeRetention, TypeSource, prune};
use crate::providers::wire::json;
use crate::providers::wire::messages::{
    MoveRequest, MoveResponse, RawState, StateResponse, UpgradeIdentityResponse, UpgradeRequest,
};
use crate::providers::{Diagnostic, Error, ProviderResult};

impl Provider {
    /// A record under the provider's present schema. Every record passes through here, or
    /// through [`Provider::move_from`], before any other call takes it.
    pub async fn upgrade(&self, type_name: &str, stored: &Object) -> ProviderResult<Object> {
        let mut context = self.call_context(Mode::Managed, type_name)?;
        let (recorded, present) = (stored.schema_version, context.schema.version);
        let mut forms = stored_forms(&mut context, stored);
        match recorded.cmp(&present) {
            Ordering::Less => {}
            // Providers drop attributes without a new version, and refuse a state that has them.
            Ordering::Equal => forms = forms.map(|form| prune(form, context.schema.ty())),
            Ordering::Greater => return Err(too_new("schema", recorded, present)),
        }
        let mut upgraded = upgrade_state(&mut context, stored, &forms.likely).await;
        if let Some(other) = forms.fallback_after(&upgraded) {
            upgraded = upgrade_state(&mut context, stored, other)
                .await
                .or(upgraded);
        }
        let upgraded = upgraded?;
        let object = Object {
            private: stored.private.clone(),
            identity: upgrade_identity(&mut context, stored).await?,
            ..upgraded
        };
        context.finish(self.recover_types(type_name, stored, object).await?)
    }

    /// Converts a record of another type, or another provider, into one of `type_name`.
    pub async fn move_from(
        &self,
        old_source: &str,
        old_type: &str,
        stored: &Object,
        type_name: &str,
    ) -> ProviderResult<Object> {
        let mut context = self.call_context(Mode::Managed, type_name)?;
        if !self.schemas.capabilities().moves_state {
            let provider = &self.plugin.name;
            let summary =
                format!("provider {provider} cannot turn a {old_type} into a {type_name}");
            return Err(Diagnostic::new(summary).into());
        }
        let request = |form: &Value| MoveRequest {
            source_provider: old_source.to_owned(),
            source_type: old_type.to_owned(),
            version: stored.schema_version,
            raw: raw(form),
            target_type: type_name.to_owned(),
            private: stored.private.clone(),
            identity: stored.identity.as_ref().and_then(raw),
            identity_version: stored.identity_version,
        };
        let forms = stored_forms(&mut context, stored);
        let mut moved = move_state(&mut context, stored, request(&forms.likely)).await;
        if let Some(other) = forms.fallback_after(&moved) {
            moved = (move_state(&mut context, stored, request(other)).await).or(moved);
        }
        context.finish(self.recover_types(type_name, stored, moved?).await?)
    }

    /// Recovers the types of dynamic values for a record that was stored without them.
    ///
    /// Such a record is sent with guessed types. An upgrade only echoes those, and some providers,
    /// such as the one for Kubernetes, cannot plan from them. A read returns the true types. Only
    /// the types are taken from that read, so that a later refresh still finds any drift.
    async fn recover_types(
        &self,
        type_name: &str,
        stored: &Object,
        mut object: Object,
    ) -> Result<Object, Error> {
        let is_plain = |ty: &Type| matches!(ty, Type::String | Type::Number | Type::Bool);
        let guessed = object.dynamic_types.types().entries();
        if stored.dynamic_types != DynamicEncoding::Bare
            || guessed.iter().all(|(_, ty)| is_plain(ty))
        {
            return Ok(object);
        }
        let mut found = None;
        if self.is_fully_configured() {
            // Errors are ignored: a caller that needs the object reads it again, and reports them.
            let answer = self.read(type_name, &object).await;
            found = answer.ok().and_then(|reply| reply.value);
        }
        let schema = self.schemas.get(Mode::Managed, type_name)?;
        // Guesses are never recorded, so the next run tries again.
        object.dynamic_types = found.map_or(DynamicEncoding::Bare, |found| {
            let origin = found.type_source(schema.ty());
            DynamicEncoding::Declared(origin.retype(
                &object.value,
                schema.ty(),
                TypeRetention::Fitting,
            ))
        });
        Ok(object)
    }
}

/// The JSON to send for a stored object. If a record does not say where its dynamic values are,
/// there are two candidates: wrapped wherever the current schema is dynamic, or exactly as stored.
struct StateEncodings {
    likely: Value,
    other: Option<Value>,
}

impl StateEncodings {
    fn map(self, change: impl Fn(&Value) -> Value) -> StateEncodings {
        let (likely, other) = (change(&self.likely), self.other.as_ref().map(change));
        StateEncodings { likely, other }
    }

    /// The other encoding, if the provider has rejected the likely one and the two differ.
    fn fallback_after(&self, attempt: &Result<Object, Error>) -> Option<&Value> {
        let is_refused = matches!(attempt, Err(Error::Rejected(_)));
        (self.other.as_ref()).filter(|other| is_refused && **other != self.likely)
    }
}

fn stored_forms(context: &mut CallContext, stored: &Object) -> StateEncodings {
    context.register_secrets(&stored.value, &stored.sensitive);
    let (value, ty) = (&stored.value, context.schema.ty());
    let guess = || {
        let nothing = TypeSource::new(&Value::Null, ty, DeclaredTypes::none());
        json::wrap(value, &nothing.retype(value, ty, TypeRetention::Unchanged))
    };
    let (likely, other) = match &stored.dynamic_types {
        DynamicEncoding::Declared(types) => (json::wrap(value, types), None),
        DynamicEncoding::Bare => (guess(), Some(value.clone())),
        // The record says that it is wrapped, but holds no wrapper. An earlier release left
        // imported records like that after a failed destroy, so keep a guess as the fallback.
        DynamicEncoding::Wrapped if json::unwrap(value, ty).value == *value => {
            (value.clone(), Some(guess()))
        }
        DynamicEncoding::Wrapped => (value.clone(), None),
    };
    StateEncodings { likely, other }
}

async fn upgrade_state(
    context: &mut CallContext,
    stored: &Object,
    form: &Value,
) -> Result<Object, Error> {
    let request = UpgradeRequest {
        type_name: context.type_name.clone(),
        version: stored.schema_version,
        raw: raw(form),
    };
    let response: StateResponse = context.call(Rpc::Upgrade, request).await?;
    context.take_diagnostics(response.diagnostics)?;
    let upgraded = context.decode_existing(response.state.as_ref(), &stored.marked())?;
    upgraded.ok_or_else(|| null_state_error(context))
}

async fn move_state(
    context: &mut CallContext,
    stored: &Object,
    request: MoveRequest,
) -> Result<Object, Error> {
    let response: MoveResponse = context.call(Rpc::Move, request).await?;
    context.take_diagnostics(response.diagnostics)?;
    let moved = context.decode_existing(response.state.as_ref(), &stored.marked())?;
    Ok(Object {
        private: response.private,
        identity: context.decode_identity(response.identity)?,
        ..moved.ok_or_else(|| null_state_error(context))?
    })
}

async fn upgrade_identity(
    context: &mut CallContext,
    stored: &Object,
) -> Result<Option<Value>, Error> {
    let (Some(identity), Some(schema)) = (&stored.identity, &context.schema.identity) else {
        return Ok(None);
    };
    let (recorded, present) = (stored.identity_version, schema.version);
    if recorded == present {
        return Ok(Some(identity.clone()));
    } else if recorded > present {
        return Err(too_new("identity", recorded, present));
    }
    let request = UpgradeRequest {
        type_name: context.type_name.clone(),
        version: recorded,
        raw: raw(identity),
    };
    let response: UpgradeIdentityResponse = context.call(Rpc::UpgradeIdentity, request).await?;
    context.take_diagnostics(response.diagnostics)?;
    context.decode_identity(response.identity)
}

fn raw(stored: &Value) -> Option<RawState> {
    let json = json::encode(stored);
    Some(RawState { json })
}

fn too_new(what: &str, recorded: i64, present: i64) -> Error {
    Error::from(Diagnostic::new(format!(
        "the record has {what} version {recorded}, and this provider knows only up to {present}; \
         select the newer provider that wrote it"
    )))
}

fn null_state_error(context: &CallContext) -> Error {
    context.protocol_violation(Diagnostic::new("it turned the record into null"))
}
