//! What a provider offers besides managed objects: data sources, ephemeral resources, functions.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use tokio::sync::oneshot;
use tokio::task::JoinHandle;

use super::exchange::{CAPABILITIES, Exchange};
use super::{Object, Provider};
use crate::model::{AttrPath, DeclaredTypes, Function, Mode, Step, Value};
use crate::providers::plugin::Rpc;
use crate::providers::rules::conform;
use crate::providers::wire::messages::{
    CallRequest, CallResponse, DynamicValue, LeaseRequest, OpenResponse, ReadDataRequest,
    ReadDataResponse, RenewResponse, Timestamp, Verdict,
};
use crate::providers::{
    Answer, Diagnostic, Error, Marked, RemoteOutputs, RemoteState, Reply, built_in, wire,
};

/// A provider that keeps naming a time in the past must not be asked in a tight loop.
const SHORTEST_LEASE: Duration = Duration::from_millis(100);

/// An open ephemeral resource. It is renewed in the background until it is closed or dropped.
pub struct Opened {
    pub result: Marked,
    release: oneshot::Sender<()>,
    keeper: JoinHandle<Answer<()>>,
}

impl Provider {
    /// The configuration must be wholly known.
    pub async fn read_data(&self, type_name: &str, config: &Marked) -> Answer<Object> {
        let mut exchange = self.about(Mode::Data, type_name)?;
        let config = exchange.validate(Mode::Data, config).await?;
        let request = ReadDataRequest {
            type_name: type_name.to_owned(),
            config: exchange.encode(&config.value),
            meta: exchange.meta(),
            capabilities: CAPABILITIES,
        };
        let response: ReadDataResponse = exchange.call(Rpc::ReadData, request).await?;
        exchange.accept(response.diagnostics)?;
        exchange.refuse_deferral(response.deferred)?;
        let object = exchange.existing(response.state.as_ref(), &config)?;
        let object = object.ok_or_else(|| no_result(&exchange))?;
        exchange.finish(object)
    }

    /// Reads the built-in provider's data source. It knows nothing of states, so `read` fetches one.
    pub async fn read_remote_state(
        &self,
        config: &Marked,
        read: impl AsyncFnOnce(&RemoteState) -> Result<RemoteOutputs, String>,
    ) -> Answer<Object> {
        let mut exchange = self.about(Mode::Data, built_in::REMOTE_STATE)?;
        let mut config = exchange.validate(Mode::Data, config).await?;
        let wanted = RemoteState::of(&config.value);
        let found = read(&wanted).await;
        let found = found.map_err(|cause| exchange.mask(Diagnostic::new(cause)))?;
        let result = found.into_result(&mut config)?;
        let object = exchange.object(result, &config);
        exchange.guard(&object.value, &object.sensitive);
        exchange.finish(object)
    }

    /// The configuration must be wholly known.
    pub async fn open(&self, type_name: &str, config: &Marked) -> Answer<Opened> {
        let mut exchange = self.about(Mode::Ephemeral, type_name)?;
        let config = exchange.validate(Mode::Ephemeral, config).await?;
        let request = exchange.config_request(&config.value);
        let response: OpenResponse = exchange.call(Rpc::Open, request).await?;
        exchange.accept(response.diagnostics)?;
        exchange.refuse_deferral(response.deferred)?;
        let result = exchange.existing(response.result.as_ref(), &config);
        let result = result.and_then(|object| object.ok_or_else(|| no_result(&exchange)));

        let warnings = std::mem::take(&mut exchange.warnings);
        let (release, released) = oneshot::channel();
        let keeper = tokio::spawn(keep(
            exchange,
            response.private,
            response.renew_at,
            released,
        ));
        match result {
            Ok(object) => {
                let result = object.marked();
                let value = Opened {
                    result,
                    release,
                    keeper,
                };
                Ok(Reply { value, warnings })
            }
            Err(error) => {
                drop(release);
                let _ = keeper.await;
                Err(error)
            }
        }
    }

    /// Also reports a renewal that failed.
    pub async fn close(&self, opened: Opened) -> Answer<()> {
        drop(opened.release);
        opened.keeper.await.map_err(|cause| Error::Unanswered {
            provider: self.plugin.name.clone(),
            call: "CloseEphemeralResource",
            cause: cause.to_string(),
        })?
    }

    /// `args` is a list. The result is unknown if an argument is and the function cannot take
    /// that, and sensitive if any argument is.
    pub async fn call(&self, name: &str, args: &Marked) -> Result<Marked, Error> {
        let function = self.schemas.function(name)?;
        let mut exchange = Exchange::new(self, name, Arc::default());
        exchange.guard(&args.value, &args.sensitive);
        let in_args = |problem: Diagnostic| Error::from(exchange.mask(problem).within("args"));

        let value = match arguments(&function, &args.value).map_err(in_args)? {
            None => Value::Unknown,
            Some(arguments) => {
                let name = name.to_owned();
                let response: CallResponse = exchange
                    .call(Rpc::Call, CallRequest { name, arguments })
                    .await?;
                if let Some(error) = response.error {
                    let index = error.argument.and_then(|index| usize::try_from(index).ok());
                    let path = AttrPath(index.map(Step::Index).into_iter().collect());
                    return Err(in_args(Diagnostic::at(path, error.text)));
                }
                let value = exchange
                    .decode_as(response.result.as_ref(), &function.result)?
                    .value;
                if args.value.is_known() {
                    exchange.require_known(&value)?;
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
        Ok(Marked { value, sensitive })
    }
}

/// `None` if the call has to wait for an unknown.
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
async fn keep(
    mut exchange: Exchange,
    private: Vec<u8>,
    mut renew_at: Option<Timestamp>,
    mut released: oneshot::Receiver<()>,
) -> Answer<()> {
    let type_name = exchange.type_name.clone();
    let mut lease = LeaseRequest { type_name, private };
    let mut renewed = Ok(());
    loop {
        let wait = renew_at.take().map(time_until);
        tokio::select! {
            _ = &mut released => break,
            () = tokio::time::sleep(wait.unwrap_or_default()), if wait.is_some() => {}
        }
        let response = exchange.call(Rpc::Renew, lease.clone()).await;
        renewed = response.and_then(|response: RenewResponse| {
            exchange.accept(response.diagnostics)?;
            (lease.private, renew_at) = (response.private, response.renew_at);
            Ok(())
        });
    }
    let closed = exchange.call(Rpc::Close, lease).await;
    renewed.and(closed.and_then(|verdict: Verdict| exchange.accept(verdict.diagnostics)))?;
    exchange.finish(())
}

fn time_until(moment: Timestamp) -> Duration {
    let since_epoch = Duration::from_secs(moment.seconds.try_into().unwrap_or_default())
        .saturating_add(Duration::from_nanos(
            moment.nanos.try_into().unwrap_or_default(),
        ));
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    since_epoch.saturating_sub(now).max(SHORTEST_LEASE)
}

fn no_result(exchange: &Exchange) -> Error {
    exchange.fault(Diagnostic::new("it returned neither a result nor an error"))
}
