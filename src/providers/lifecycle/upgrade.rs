//! Bringing a record to a provider's present schema, or to another type.
//!
//! Only the provider knows the schema that a record was written under. So it gets the record as it
//! was stored, whatever the present schema says of those attributes.

use std::cmp::Ordering;

use super::exchange::Exchange;
use super::{Object, Provider};
use crate::model::{DeclaredTypes, Dynamics, Mode, Type, Value};
use crate::providers::plugin::Rpc;
use crate::providers::rules::{Keep, Origin, prune};
use crate::providers::wire::json;
use crate::providers::wire::messages::{
    MoveRequest, MoveResponse, RawState, StateResponse, UpgradeIdentityResponse, UpgradeRequest,
};
use crate::providers::{Answer, Diagnostic, Error};

impl Provider {
    /// A record under the provider's present schema. Every record passes through here, or
    /// through [`Provider::move_from`], before any other call takes it.
    pub async fn upgrade(&self, type_name: &str, stored: &Object) -> Answer<Object> {
        let mut exchange = self.about(Mode::Managed, type_name)?;
        let (recorded, present) = (stored.schema_version, exchange.schema.version);
        let mut forms = stored_forms(&mut exchange, stored);
        match recorded.cmp(&present) {
            Ordering::Less => {}
            // Providers drop attributes without a new version, and refuse a state that has them.
            Ordering::Equal => forms = forms.map(|form| prune(form, exchange.schema.ty())),
            Ordering::Greater => return Err(too_new("schema", recorded, present)),
        }
        let mut upgraded = upgrade_state(&mut exchange, stored, &forms.likely).await;
        if let Some(other) = forms.after(&upgraded) {
            upgraded = upgrade_state(&mut exchange, stored, other)
                .await
                .or(upgraded);
        }
        let upgraded = upgraded?;
        let object = Object {
            private: stored.private.clone(),
            identity: upgrade_identity(&mut exchange, stored).await?,
            ..upgraded
        };
        exchange.finish(self.recover_types(type_name, stored, object).await?)
    }

    /// Converts a record of another type, or another provider, into one of `type_name`.
    pub async fn move_from(
        &self,
        old_source: &str,
        old_type: &str,
        stored: &Object,
        type_name: &str,
    ) -> Answer<Object> {
        let mut exchange = self.about(Mode::Managed, type_name)?;
        if !self.schemas.abilities().moves_state {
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
        let forms = stored_forms(&mut exchange, stored);
        let mut moved = move_state(&mut exchange, stored, request(&forms.likely)).await;
        if let Some(other) = forms.after(&moved) {
            moved = (move_state(&mut exchange, stored, request(other)).await).or(moved);
        }
        exchange.finish(self.recover_types(type_name, stored, moved?).await?)
    }

    /// A record without types was sent with guessed ones, which an upgrade only hands back, and
    /// which a provider such as that of Kubernetes cannot plan from. A read gives the true ones.
    /// Only those are taken from it, so that a later read still finds any drift.
    async fn recover_types(
        &self,
        type_name: &str,
        stored: &Object,
        mut object: Object,
    ) -> Result<Object, Error> {
        let is_plain = |ty: &Type| matches!(ty, Type::String | Type::Number | Type::Bool);
        let guessed = object.dynamics.types().entries();
        if stored.dynamics != Dynamics::Bare || guessed.iter().all(|(_, ty)| is_plain(ty)) {
            return Ok(object);
        }
        let mut found = None;
        if self.is_fully_configured() {
            // Whoever needs the object itself reads it too, and reports what goes wrong.
            let answer = self.read(type_name, &object).await;
            found = answer.ok().and_then(|reply| reply.value);
        }
        let schema = self.schemas.get(Mode::Managed, type_name)?;
        // Guesses are never recorded, so the next run tries again.
        object.dynamics = found.map_or(Dynamics::Bare, |found| {
            let origin = found.origin(schema.ty());
            Dynamics::Declared(origin.retype(&object.value, schema.ty(), Keep::Fitting))
        });
        Ok(object)
    }
}

/// The JSON of a stored object. A record that does not say where its dynamic values are has two
/// readings: they are where the present schema has them, or it has none that are not yet wrapped.
struct Forms {
    likely: Value,
    other: Option<Value>,
}

impl Forms {
    fn map(self, change: impl Fn(&Value) -> Value) -> Forms {
        let (likely, other) = (change(&self.likely), self.other.as_ref().map(change));
        Forms { likely, other }
    }

    /// What is left to try, if the provider has refused the likely form.
    fn after(&self, attempt: &Result<Object, Error>) -> Option<&Value> {
        let is_refused = matches!(attempt, Err(Error::Rejected(_)));
        (self.other.as_ref()).filter(|other| is_refused && **other != self.likely)
    }
}

fn stored_forms(exchange: &mut Exchange, stored: &Object) -> Forms {
    exchange.guard(&stored.value, &stored.sensitive);
    let (value, ty) = (&stored.value, exchange.schema.ty());
    let guess = || {
        let nothing = Origin::new(&Value::Null, ty, DeclaredTypes::none());
        json::wrap(value, &nothing.retype(value, ty, Keep::Unchanged))
    };
    let (likely, other) = match &stored.dynamics {
        Dynamics::Declared(types) => (json::wrap(value, types), None),
        Dynamics::Bare => (guess(), Some(value.clone())),
        // A failed destroy by an earlier release left an imported record with bare values.
        Dynamics::Wrapped if json::unwrap(value, ty).value == *value => {
            (value.clone(), Some(guess()))
        }
        Dynamics::Wrapped => (value.clone(), None),
    };
    Forms { likely, other }
}

async fn upgrade_state(
    exchange: &mut Exchange,
    stored: &Object,
    form: &Value,
) -> Result<Object, Error> {
    let request = UpgradeRequest {
        type_name: exchange.type_name.clone(),
        version: stored.schema_version,
        raw: raw(form),
    };
    let response: StateResponse = exchange.call(Rpc::Upgrade, request).await?;
    exchange.accept(response.diagnostics)?;
    let upgraded = exchange.existing(response.state.as_ref(), &stored.marked())?;
    upgraded.ok_or_else(|| lost(exchange))
}

async fn move_state(
    exchange: &mut Exchange,
    stored: &Object,
    request: MoveRequest,
) -> Result<Object, Error> {
    let response: MoveResponse = exchange.call(Rpc::Move, request).await?;
    exchange.accept(response.diagnostics)?;
    let moved = exchange.existing(response.state.as_ref(), &stored.marked())?;
    Ok(Object {
        private: response.private,
        identity: exchange.decode_identity(response.identity)?,
        ..moved.ok_or_else(|| lost(exchange))?
    })
}

async fn upgrade_identity(
    exchange: &mut Exchange,
    stored: &Object,
) -> Result<Option<Value>, Error> {
    let (Some(identity), Some(schema)) = (&stored.identity, &exchange.schema.identity) else {
        return Ok(None);
    };
    let (recorded, present) = (stored.identity_version, schema.version);
    if recorded == present {
        return Ok(Some(identity.clone()));
    } else if recorded > present {
        return Err(too_new("identity", recorded, present));
    }
    let request = UpgradeRequest {
        type_name: exchange.type_name.clone(),
        version: recorded,
        raw: raw(identity),
    };
    let response: UpgradeIdentityResponse = exchange.call(Rpc::UpgradeIdentity, request).await?;
    exchange.accept(response.diagnostics)?;
    exchange.decode_identity(response.identity)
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

fn lost(exchange: &Exchange) -> Error {
    exchange.fault(Diagnostic::new("it turned the record into null"))
}
