//! Learning what exists: upgrading a record, moving it to another type, reading and importing.

use std::cmp::Ordering;

use super::exchange::{CAPABILITIES, Exchange};
use super::{Object, Provider};
use crate::model::{AttrPath, Mode, Type, Value};
use crate::providers::plugin::Rpc;
use crate::providers::rules::{conform, prune};
use crate::providers::wire::messages::{
    Identity, ImportRequest, ImportResponse, MoveRequest, MoveResponse, RawState, ReadRequest,
    ReadResponse, StateResponse, UpgradeIdentityResponse, UpgradeRequest,
};
use crate::providers::{Answer, Diagnostic, Dynamics, Error, Marked, wire};

impl Provider {
    /// A record under the provider's present schema. Every record passes through here, or
    /// through [`Provider::move_from`], before any other call takes it.
    pub async fn upgrade(&self, type_name: &str, stored: &Object) -> Answer<Object> {
        let mut exchange = self.about(Mode::Managed, type_name)?;
        exchange.guard(&stored.value, &stored.sensitive);
        let (recorded, present) = (stored.schema_version, exchange.schema.version);
        let value = match recorded.cmp(&present) {
            Ordering::Less => stored.value.clone(),
            Ordering::Equal => prune(&stored.value, exchange.schema.ty()),
            Ordering::Greater => return Err(too_new("schema", recorded, present)),
        };
        let request = UpgradeRequest {
            type_name: type_name.to_owned(),
            version: recorded,
            raw: raw(&value, exchange.schema.ty(), stored.dynamics),
        };
        let response: StateResponse = exchange.call(Rpc::Upgrade, request).await?;
        exchange.accept(response.diagnostics)?;
        let upgraded = exchange.existing(response.state.as_ref(), &stored.marked())?;
        let object = Object {
            private: stored.private.clone(),
            identity: upgrade_identity(&mut exchange, stored).await?,
            ..upgraded.ok_or_else(|| lost(&exchange))?
        };
        exchange.finish(object)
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
        exchange.guard(&stored.value, &stored.sensitive);
        let request = MoveRequest {
            source_provider: old_source.to_owned(),
            source_type: old_type.to_owned(),
            version: stored.schema_version,
            raw: raw(&stored.value, exchange.schema.ty(), stored.dynamics),
            target_type: type_name.to_owned(),
            private: stored.private.clone(),
            identity: stored.identity.as_ref().and_then(raw_identity),
            identity_version: stored.identity_version,
        };
        let response: MoveResponse = exchange.call(Rpc::Move, request).await?;
        exchange.accept(response.diagnostics)?;
        let moved = exchange.existing(response.state.as_ref(), &stored.marked())?;
        let object = Object {
            private: response.private,
            identity: exchange.decode_identity(response.identity)?,
            ..moved.ok_or_else(|| lost(&exchange))?
        };
        exchange.finish(object)
    }

    /// The object as it is now; `None` if it is gone.
    pub async fn read(&self, type_name: &str, prior: &Object) -> Answer<Option<Object>> {
        let mut exchange = self.about(Mode::Managed, type_name)?;
        let found = read(&mut exchange, prior).await?;
        exchange.finish(found)
    }

    /// Finds an existing object by its id, a string, or by its identity, a map.
    pub async fn import(&self, type_name: &str, target: &Value) -> Answer<Object> {
        let mut exchange = self.about(Mode::Managed, type_name)?;
        let request = ImportRequest {
            type_name: type_name.to_owned(),
            id: target.as_str().unwrap_or_default().to_owned(),
            capabilities: CAPABILITIES,
            identity: import_identity(&exchange, target).map_err(|why| why.within("$import"))?,
        };
        let response: ImportResponse = exchange.call(Rpc::Import, request).await?;
        exchange.accept(response.diagnostics)?;
        exchange.refuse_deferral(response.deferred)?;

        let refusal = |why: &str| {
            let summary = format!("cannot import {}: {why}", serde_json::json!(target));
            Error::from(Diagnostic::at(AttrPath(vec!["$import".into()]), summary))
        };
        let missing = || refusal(&format!("the provider finds no such {type_name}"));
        let imported = match <[_; 1]>::try_from(response.objects) {
            Ok([imported]) => imported,
            Err(objects) if objects.is_empty() => return Err(missing()),
            Err(_) => return Err(refusal("it names more than one object")),
        };
        let sketch = exchange.existing(imported.state.as_ref(), &Marked::default())?;
        let sketch = Object {
            private: imported.private,
            identity: exchange.decode_identity(imported.identity)?,
            ..sketch.ok_or_else(missing)?
        };
        let object = read(&mut exchange, &sketch).await?.ok_or_else(missing)?;
        exchange.finish(object)
    }
}

async fn read(exchange: &mut Exchange, prior: &Object) -> Result<Option<Object>, Error> {
    exchange.guard(&prior.value, &prior.sensitive);
    let request = ReadRequest {
        type_name: exchange.type_name.clone(),
        state: exchange.encode(&prior.value),
        private: prior.private.clone(),
        meta: exchange.meta(),
        capabilities: CAPABILITIES,
        identity: exchange.encode_identity(prior),
    };
    let response: ReadResponse = exchange.call(Rpc::Read, request).await?;
    exchange.accept(response.diagnostics)?;
    exchange.refuse_deferral(response.deferred)?;
    let Some(found) = exchange.existing(response.state.as_ref(), &prior.marked())? else {
        return Ok(None);
    };
    Ok(Some(Object {
        private: response.private,
        identity: exchange.decode_identity(response.identity)?,
        ..found
    }))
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
        raw: raw_identity(identity),
    };
    let response: UpgradeIdentityResponse = exchange.call(Rpc::UpgradeIdentity, request).await?;
    exchange.accept(response.diagnostics)?;
    exchange.decode_identity(response.identity)
}

fn import_identity(exchange: &Exchange, target: &Value) -> Result<Option<Identity>, Diagnostic> {
    match (target, exchange.identity_type()) {
        _ if !target.is_known() => Err(Diagnostic::new(
            "what to import must be known when planning",
        )),
        (Value::String(id), _) if id.is_empty() => Err(Diagnostic::new("the id is empty")),
        (Value::String(_), _) => Ok(None),
        (_, None) => Err(Diagnostic::new(
            "this type has no identity; give its id as a string",
        )),
        (_, Some(ty)) => Ok(Some(Identity {
            data: wire::encode(&conform(target, &ty)?, &ty),
        })),
    }
}

fn raw(value: &Value, ty: &Type, held: Dynamics) -> Option<RawState> {
    let json = wire::json::encode(value, ty, held);
    Some(RawState { json })
}

/// An identity has no dynamic values, so it is written as it stands.
fn raw_identity(identity: &Value) -> Option<RawState> {
    let json = serde_json::json!(identity).to_string().into_bytes();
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
