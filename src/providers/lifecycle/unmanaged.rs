//! What a provider offers besides managed objects: data sources, ephemeral resources, functions.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use tokio::sync::oneshot;
use tokio::task::JoinHandle;

use super::call_context::{CAPABILITIES, CallContext};
use super::{Object, Provider};
use crate::model::{AttrPath, AttrStep, DeclaredTypes, Function, Mode, Value};
use crate::providers::plugin::Rpc;
use crate::providers::rules::conform;
use crate::providers::wire::messages::{
    CallRequest, CallResponse, DynamicValue, LeaseRequest, OpenResponse, ReadDataRequest,
    ReadDataResponse, RenewResponse, Timestamp, Verdict,
};
use crate::providers::{
    Diagnostic, Error, MarkedValue, ProviderResult, RemoteOutputs, RemoteState, WithWarnings,
    built_in, wire,
};

/// The minimum wait between renewals, in case a provider keeps naming a time in the past.
const MIN_RENEWAL_INTERVAL: Duration = Duration::from_millis(100);

/// An open ephemeral resource. It is renewed in the background until it is closed or dropped.
pub struct OpenEphemeral {
    pub result: MarkedValue,
    /// Dropping this tells the renewal task to close the resource.
    release: oneshot::Sender<()>,
    renewal_task: JoinHandle<ProviderResult<()>>,
}

impl Provider {
    /// Reads a data source. The configuration must be wholly known.
    pub async fn read_data(&self, type_name: &str, config: &MarkedValue) -> ProviderResult<Object> {
        let mut context = self.call_context(Mode::Data, type_name)?;
        let config = context.validate(Mode::Data, config).await?;
        let request = ReadDataRequest {
            type_name: type_name.to_owned(),
            config: context.encode(&config.value),
            meta: context.meta(),
            capabilities: CAPABILITIES,
        };
        let response: ReadDataResponse = context.call(Rpc::ReadData, request).await?;
        context.take_diagnostics(response.diagnostics)?;
        context.refuse_deferral(response.deferred)?;
        let object = context.decode_existing(response.state.as_ref(), &config)?;
        let object = object.ok_or_else(|| no_result(&context))?;
        context.finish(object)
    }

    /// Reads `terraform_remote_state`. This module knows nothing of states, so `read` fetches one.
    pub async fn read_remote_state<E: std::error::Error>(
        &self,
        config: &MarkedValue,
        read: impl AsyncFnOnce(&RemoteState) -> Result<RemoteOutputs, E>,
    ) -> ProviderResult<Object> {
        let mut context = self.call_context(Mode::Data, built_in::REMOTE_STATE)?;
        let mut config = context.validate(Mode::Data, config).await?;
        let wanted = RemoteState::of(&config.value);
        let found = read(&wanted).await;
        let found = found.map_err(|cause| context.mask(Diagnostic::new(cause.to_string())))?;
        let result = found.into_result(&mut config)?;
        let object = context.object(result, &config);
        context.register_secrets(&object.value, &object.sensitive);
        context.finish(object)
    }

    /// Opens an ephemeral resource. The configuration must be wholly known.
    pub async fn open(
        &self,
        type_name: &str,
        config: &MarkedValue,
    ) -> ProviderResult<OpenEphemeral> {
        let mut context = self.call_context(Mode::Ephemeral, type_name)?;
        let config = context.validate(Mode::Ephemeral, config).await?;
        let request = context.config_request(&config.value);
        let response: OpenResponse = context.call(Rpc::Open, request).await?;
        context.take_diagnostics(response.diagnostics)?;
        context.refuse_deferral(response.deferred)?;
        let result = context.decode_existing(response.result.as_ref(), &config);
        let result = result.and_then(|object| object.ok_or_else(|| no_result(&context)));

        let warnings = std::mem::take(&mut context.warnings);
        let (release, released) = oneshot::channel();
        let renewal_task = tokio::spawn(renew_until_released(
            context,
            response.private,
            response.renew_at,
            released,
        ));
        match result {
            Ok(object) => {
                let result = object.marked();
                let value = OpenEphemeral {
                    result,
                    release,
                    renewal_task,
                };
                Ok(WithWarnings { value, warnings })
            }
            Err(error) => {
                drop(release);
                let _ = renewal_task.await;
                Err(error)
            }
        }
    }

    /// Closes an ephemeral resource. Also reports a renewal that failed.
    pub async fn close(&self, opened: OpenEphemeral) -> ProviderResult<()> {
        drop(opened.release);
        opened
            .renewal_task
            .await
            .map_err(|cause| Error::Unanswered {
                provider: self.plugin.name.clone(),
                call: "CloseEphemeralResource",
                cause: cause.to_string(),
            })?
    }

    /// Calls a function with the list `args`. The result is unknown if an argument is unknown and
    /// the function does not accept that. It is sensitive if any argument is.
    pub async fn call(&self, name: &str, args: &MarkedValue) -> Result<MarkedValue, Error> {
        let function = self.schemas.function(name)?;
        let mut context = CallContext::new(self, name, Arc::default());
        context.register_secrets(&args.value, &args.sensitive);
        let in_args = |problem: Diagnostic| Error::from(context.mask(problem).within("args"));

        let value = match arguments(&function, &args.value).map_err(in_args)? {
            None => Value::Unknown,
            Some(arguments) => {
                let name = name.to_owned();
                let response: CallResponse = context
                    .call(Rpc::Call, CallRequest { name, arguments })
                    .await?;
                if let Some(error) = response.error {
                    let index = error.argument.and_then(|index| usize::try_from(index).ok());
                    let path = AttrPath(index.map(AttrStep::Index).into_iter().collect());
                    return Err(in_args(Diagnostic::at(path, error.text)));
                }
                let value = context
                    .decode_as(response.result.as_ref(), &function.result)?
                    .value;
                if args.value.is_known() {
                    context.require_known(&value)?;
                }
                value
            }
        };
        let sensitive = args
            .sensitive
            .iter()
            .take(1)
            .map(|_| AttrPath::default())
            .collect();
        Ok(MarkedValue { value, sensitive })
    }
}

/// Checks and encodes a function's arguments. `None` if the call has to wait for an unknown.
fn arguments(function: &Function, args: &Value) -> Result<Option<Vec<DynamicValue>>, Diagnostic> {
    if *args == Value::Unknown {
        return Ok(None);
    }
    let (given, fixed) = (
        args.as_list().unwrap_or_default(),
        function.parameters.len(),
    );
    if given.len() < fixed || (given.len() > fixed && function.variadic.is_none()) {
        let least = if function.variadic.is_some() {
            "at least "
        } else {
            ""
        };
        let count = given.len();
        return Err(Diagnostic::new(format!(
            "the function takes {least}{fixed} arguments, not {count}"
        )));
    }
    let parameters = function
        .parameters
        .iter()
        .chain(function.variadic.iter().cycle());
    let mut encoded = Vec::new();
    for (index, (argument, parameter)) in given.iter().zip(parameters).enumerate() {
        if argument.is_null() && !parameter.allow_null {
            return Err(
                Diagnostic::new(format!("{} cannot be null", parameter.name)).within(index),
            );
        }
        if !(argument.is_known() || parameter.allow_unknown) {
            return Ok(None);
        }
        let argument = conform(argument, &parameter.ty).map_err(|why| why.within(index))?;
        encoded.extend(wire::encode(
            &argument,
            &parameter.ty,
            DeclaredTypes::none(),
        ));
    }
    Ok(Some(encoded))
}

/// Renews an ephemeral resource until `released` fires, then closes it whatever happened.
async fn renew_until_released(
    mut context: CallContext,
    private: Vec<u8>,
    mut renew_at: Option<Timestamp>,
    mut released: oneshot::Receiver<()>,
) -> ProviderResult<()> {
    let type_name = context.type_name.clone();
    let mut lease = LeaseRequest { type_name, private };
    let mut renewed = Ok(());
    loop {
        let wait = renew_at.take().map(time_until);
        tokio::select! {
            _ = &mut released => break,
            () = tokio::time::sleep(wait.unwrap_or_default()), if wait.is_some() => {}
        }
        let response = context.call(Rpc::Renew, lease.clone()).await;
        renewed = response.and_then(|response: RenewResponse| {
            context.take_diagnostics(response.diagnostics)?;
            (lease.private, renew_at) = (response.private, response.renew_at);
            Ok(())
        });
    }
    let closed = context.call(Rpc::Close, lease).await;
    renewed
        .and(closed.and_then(|verdict: Verdict| context.take_diagnostics(verdict.diagnostics)))?;
    context.finish(())
}

fn time_until(moment: Timestamp) -> Duration {
    let since_epoch = Duration::from_secs(moment.seconds.try_into().unwrap_or_default())
        .saturating_add(Duration::from_nanos(
            moment.nanos.try_into().unwrap_or_default(),
        ));
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    since_epoch.saturating_sub(now).max(MIN_RENEWAL_INTERVAL)
}

fn no_result(context: &CallContext) -> Error {
    context.protocol_violation(Diagnostic::new("it returned neither a result nor an error"))
}
