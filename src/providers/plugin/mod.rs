//! One plugin process and the gRPC calls to it. The built-in provider takes the same calls.

#[cfg(target_os = "linux")]
mod death_signal;
mod handshake;
mod process;
#[cfg(any(test, not(target_os = "linux")))]
mod watchdog;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use http::uri::PathAndQuery;
use prost::Message;
use tonic::client::Grpc;
use tonic::transport::Channel;
use tonic::{Code, Request, Response, Status};
use tonic_prost::ProstCodec;

pub use self::handshake::{StartError, hide_variables};
use self::process::{LogSink, Process};
use super::wire::messages::StdioData;
use super::{Error, built_in};
use crate::model::Secrets;

const EXIT_TIMEOUT: Duration = Duration::from_secs(2);
const MAX_MESSAGE_BYTES: usize = i32::MAX as usize;

/// Where and how providers run.
#[derive(Clone)]
pub struct LaunchOptions {
    pub directory: PathBuf,
    /// Takes each line that a provider logs. Without it, providers are asked to log less.
    pub log: Option<LogSink>,
    /// The run's secrets. Every secret that is sent to a provider is added to them.
    pub secrets: Secrets,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Protocol {
    Five,
    Six,
}

#[derive(Clone, Copy, Debug)]
pub enum Rpc {
    Schema,
    IdentitySchemas,
    ValidateProvider,
    Configure,
    ValidateResource,
    ValidateData,
    ValidateEphemeral,
    Upgrade,
    UpgradeIdentity,
    Read,
    Plan,
    Apply,
    Import,
    Move,
    ReadData,
    Open,
    Renew,
    Close,
    Call,
    Stop,
}

impl Rpc {
    fn name(self, protocol: Protocol) -> &'static str {
        let renamed = |five, six| {
            if protocol == Protocol::Five {
                five
            } else {
                six
            }
        };
        match self {
            Rpc::Schema => renamed("GetSchema", "GetProviderSchema"),
            Rpc::IdentitySchemas => "GetResourceIdentitySchemas",
            Rpc::ValidateProvider => renamed("PrepareProviderConfig", "ValidateProviderConfig"),
            Rpc::Configure => renamed("Configure", "ConfigureProvider"),
            Rpc::ValidateResource => {
                renamed("ValidateResourceTypeConfig", "ValidateResourceConfig")
            }
            Rpc::ValidateData => renamed("ValidateDataSourceConfig", "ValidateDataResourceConfig"),
            Rpc::ValidateEphemeral => "ValidateEphemeralResourceConfig",
            Rpc::Upgrade => "UpgradeResourceState",
            Rpc::UpgradeIdentity => "UpgradeResourceIdentity",
            Rpc::Read => "ReadResource",
            Rpc::Plan => "PlanResourceChange",
            Rpc::Apply => "ApplyResourceChange",
            Rpc::Import => "ImportResourceState",
            Rpc::Move => "MoveResourceState",
            Rpc::ReadData => "ReadDataSource",
            Rpc::Open => "OpenEphemeralResource",
            Rpc::Renew => "RenewEphemeralResource",
            Rpc::Close => "CloseEphemeralResource",
            Rpc::Call => "CallFunction",
            Rpc::Stop => renamed("Stop", "StopProvider"),
        }
    }
}

pub struct Plugin {
    /// The provider's name in messages.
    pub name: String,
    pub protocol: Protocol,
    /// `None` for the built-in provider.
    connection: Option<Connection>,
    /// The secrets to mask in log lines and crash reports, which may quote any fragment of them.
    pub secrets: Secrets,
}

struct Connection {
    process: Process,
    client: Grpc<Channel>,
}

impl Plugin {
    pub fn built_in(name: String, launch: &LaunchOptions) -> Plugin {
        Plugin {
            name,
            protocol: Protocol::Six,
            connection: None,
            secrets: launch.secrets.clone(),
        }
    }

    pub fn is_built_in(&self) -> bool {
        self.connection.is_none()
    }

    pub async fn start(
        name: String,
        executable: &Path,
        launch: &LaunchOptions,
    ) -> Result<Plugin, Error> {
        let secrets = launch.secrets.clone();
        let log = launch.log.clone().map(|log| -> LogSink {
            let (name, secrets) = (name.clone(), secrets.clone());
            Arc::new(move |line| {
                log(&format!(
                    "{name}: {}",
                    secrets.mask_with_fragments(line, &secrets)
                ))
            })
        });
        let connected = handshake::connect(&name, executable, launch, log.clone()).await;
        let (process, protocol, channel) = connected.map_err(|cause| Error::Start {
            provider: name.clone(),
            cause: cause.into(),
        })?;
        let client = Grpc::new(channel).max_decoding_message_size(MAX_MESSAGE_BYTES);
        tokio::spawn(drain_stdio(client.clone(), log));
        Ok(Plugin {
            name,
            protocol,
            connection: Some(Connection { process, client }),
            secrets,
        })
    }

    pub fn has_exited(&self) -> bool {
        (self.connection.as_ref()).is_some_and(|it| it.process.has_exited())
    }

    /// Makes one call to the provider. There is no timeout and no retry, since either could lose
    /// track of a real object.
    pub async fn call<R>(&self, rpc: Rpc, request: impl Message + 'static) -> Result<R, Error>
    where
        R: Message + Default + 'static,
    {
        let (package, call) = match self.protocol {
            Protocol::Five => ("tfplugin5", rpc.name(self.protocol)),
            Protocol::Six => ("tfplugin6", rpc.name(self.protocol)),
        };
        let Some(connection) = &self.connection else {
            let reply = built_in::handle(rpc, &request.encode_to_vec());
            let reply = reply.and_then(|bytes| Ok(R::decode(&*bytes)?));
            return reply.map_err(|cause| self.unanswered(call, &cause.to_string()));
        };
        match connection
            .unary(format!("/{package}.Provider/{call}"), request)
            .await
        {
            Ok(response) => Ok(response),
            Err(status) if status.code() != Code::Unimplemented => Err(self
                .diagnose_failure(&connection.process, call, &status)
                .await),
            // Providers that predate resource identities do not implement this call.
            Err(_) if matches!(rpc, Rpc::IdentitySchemas) => Ok(R::default()),
            Err(_) => Err(self.unanswered(call, "it does not implement that call")),
        }
    }

    /// Turns a failed call into an error. A broken connection is most often the first sign of a
    /// crash, so this waits briefly to see whether the process exits.
    async fn diagnose_failure(
        &self,
        process: &Process,
        call: &'static str,
        status: &Status,
    ) -> Error {
        let Some(exit) = process.exit_within(EXIT_TIMEOUT).await else {
            return self.unanswered(call, status.message());
        };
        let report = process.report().await;
        Error::Crashed {
            provider: self.name.clone(),
            status: exit,
            report: self.secrets.mask_with_fragments(&report, &self.secrets),
        }
    }

    fn unanswered(&self, call: &'static str, cause: &str) -> Error {
        Error::Unanswered {
            provider: self.name.clone(),
            call,
            cause: self.secrets.mask_with_fragments(cause, &self.secrets),
        }
    }

    pub async fn shutdown(&self) {
        let Some(connection) = &self.connection else {
            return;
        };
        // A plugin exits without answering this.
        let request = connection.unary::<()>("/plugin.GRPCController/Shutdown".into(), ());
        let ask = async {
            let _ = request.await;
            std::future::pending().await
        };
        tokio::select! {
            () = ask => {}
            _ = connection.process.exit_within(EXIT_TIMEOUT) => {}
        }
        self.kill();
    }

    pub fn kill(&self) {
        self.connection.iter().for_each(|it| it.process.kill());
    }
}

impl Connection {
    async fn unary<R>(&self, path: String, request: impl Message + 'static) -> Result<R, Status>
    where
        R: Message + Default + 'static,
    {
        let path =
            PathAndQuery::try_from(path).map_err(|error| Status::from_error(error.into()))?;
        let mut client = self.client.clone();
        client
            .ready()
            .await
            .map_err(|error| Status::from_error(error.into()))?;
        let response = client.unary(Request::new(request), path, ProstCodec::default());
        response.await.map(Response::into_inner)
    }
}

/// Reads and logs a plugin's output. After the handshake, what it prints goes to a gRPC stream, and
/// the plugin blocks unless that is read.
async fn drain_stdio(mut client: Grpc<Channel>, log: Option<LogSink>) -> Option<()> {
    client.ready().await.ok()?;
    let path = PathAndQuery::from_static("/plugin.GRPCStdio/StreamStdio");
    let codec = ProstCodec::<(), StdioData>::default();
    let response = client.server_streaming(Request::new(()), path, codec);
    let mut stream = response.await.ok()?.into_inner();
    loop {
        let printed = stream.message().await.ok()??;
        if let Some(log) = &log {
            log(String::from_utf8_lossy(&printed.data).trim_end());
        }
    }
}
