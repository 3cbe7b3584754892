//! Reads and imports existing objects.

use super::call_context::{CAPABILITIES, CallContext};
use super::{Object, Provider};
use crate::model::{AttrPath, DeclaredTypes, Mode, Value};
use crate::providers::plugin::Rpc;
use crate::providers::rules::conform;
use crate::providers::wire::messages::{
    Identity, ImportRequest, ImportResponse, ReadRequest, ReadResponse,
};
use crate::providers::{Diagnostic, Error, MarkedValue, ProviderResult, wire};

impl Provider {
    /// The object as it is now; `None` if it is gone.
    pub async fn read(&self, type_name: &str, prior: &Object) -> ProviderResult<Option<Object>> {
        let mut context = self.call_context(Mode::Managed, type_name)?;
        let found = read(&mut context, prior).await?;
        context.finish(found)
    }

    /// Finds an existing object by its id, a string, or by its identity, a map.
    pub async fn import(&self, type_name: &str, target: &Value) -> ProviderResult<Object> {
        let mut context = self.call_context(Mode::Managed, type_name)?;
        let request = ImportRequest {
            type_name: type_name.to_owned(),
            id: target.as_str().unwrap_or_default().to_owned(),
            capabilities: CAPABILITIES,
            identity: import_identity(&context, target).map_err(|why| why.within("$import"))?,
        };
        let response: ImportResponse = context.call(Rpc::Import, request).await?;
        context.take_diagnostics(response.diagnostics)?;
        context.refuse_deferral(response.deferred)?;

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
        let stub = context.decode_existing(imported.state.as_ref(), &MarkedValue::default())?;
        let stub = Object {
            private: imported.private,
            identity: context.decode_identity(imported.identity)?,
            ..stub.ok_or_else(missing)?
        };
        let object = read(&mut context, &stub).await?.ok_or_else(missing)?;
        context.finish(object)
    }
}

async fn read(context: &mut CallContext, prior: &Object) -> Result<Option<Object>, Error> {
    context.register_secrets(&prior.value, &prior.sensitive);
    let request = ReadRequest {
        type_name: context.type_name.clone(),
        state: context.encode_state(Some(prior)),
        private: prior.private.clone(),
        meta: context.meta(),
        capabilities: CAPABILITIES,
        identity: context.encode_identity(prior),
    };
    let response: ReadResponse = context.call(Rpc::Read, request).await?;
    context.take_diagnostics(response.diagnostics)?;
    context.refuse_deferral(response.deferred)?;
    let Some(found) = context.decode_existing(response.state.as_ref(), &prior.marked())? else {
        return Ok(None);
    };
    Ok(Some(Object {
        private: response.private,
        identity: context.decode_identity(response.identity)?,
        ..found
    }))
}

fn import_identity(context: &CallContext, target: &Value) -> Result<Option<Identity>, Diagnostic> {
    match (target, context.identity_type()) {
        _ if !target.is_known() => Err(Diagnostic::new(
            "what to import must be known when planning",
        )),
        (Value::String(id), _) if id.is_empty() => Err(Diagnostic::new("the id is empty")),
        (Value::String(_), _) => Ok(None),
        (_, None) => Err(Diagnostic::new(
            "this type has no identity; give its id as a string",
        )),
        (_, Some(ty)) => Ok(Some(Identity {
            data: wire::encode(&conform(target, &ty)?, &ty, DeclaredTypes::none()),
        })),
    }
}
