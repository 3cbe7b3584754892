//! A provider for tests, speaking plugin protocol 6. `README.md` says how to drive it.

mod cloud;
mod dynamic;
mod framework;
mod journal;
#[path = "../../src/providers/wire/messages.rs"]
mod messages;
mod object;
mod provider;
mod schema;
mod value;

use std::convert::Infallible;
use std::path::PathBuf;
use std::{env, process};

use prost::Message;
use tokio::net::UnixListener;
use tokio::signal::unix::{SignalKind, signal};
use tokio_stream::wrappers::UnixListenerStream;
use tonic::body::Body;
use tonic::server::Grpc;
use tonic::transport::Server;
use tonic::{Request, Response, Status};
use tonic_prost::ProstCodec;
use tower::service_fn;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let folder =
        env::var_os("PLUGIN_UNIX_SOCKET_DIR").ok_or("this is a plugin; pravo starts it")?;
    // OpenTofu passes one folder to all the processes that it starts.
    let socket = PathBuf::from(folder).join(process::id().to_string());
    let connections = UnixListenerStream::new(UnixListener::bind(&socket)?);
    // Like every provider, it leaves Ctrl-C to the program that started it.
    let _ignored = signal(SignalKind::interrupt())?;
    println!("1|6|unix|{}|grpc|", socket.display());
    let service = service_fn(async |request| Ok::<_, Infallible>(route(request).await));
    Ok(Server::builder()
        .serve_with_incoming(service, connections)
        .await?)
}

async fn route(request: http::Request<Body>) -> http::Response<Body> {
    let path = request.uri().path().to_owned();
    match path.trim_start_matches("/tfplugin6.Provider/") {
        "GetProviderSchema" => answer(request, provider::schema).await,
        "GetResourceIdentitySchemas" => answer(request, provider::identity_schemas).await,
        "ValidateProviderConfig"
        | "ValidateDataResourceConfig"
        | "ValidateEphemeralResourceConfig" => answer(request, |()| ()).await,
        "ConfigureProvider" => answer(request, provider::configure).await,
        "ValidateResourceConfig" => answer(request, object::validate).await,
        "UpgradeResourceState" => answer(request, object::upgrade).await,
        "UpgradeResourceIdentity" => answer(request, object::upgrade_identity).await,
        "MoveResourceState" => answer(request, object::adopt).await,
        "ReadResource" => answer(request, object::read).await,
        "PlanResourceChange" => answer(request, object::plan).await,
        "ApplyResourceChange" => answer(request, journal::apply).await,
        "ImportResourceState" => answer(request, object::import).await,
        "ReadDataSource" => answer(request, provider::read_data).await,
        "OpenEphemeralResource" => answer(request, provider::open).await,
        "RenewEphemeralResource" => answer(request, provider::renew).await,
        "CloseEphemeralResource" => answer(request, provider::close).await,
        "CallFunction" => answer(request, provider::call).await,
        "StopProvider" => answer(request, provider::stop).await,
        "/plugin.GRPCController/Shutdown" => process::exit(0),
        _ => Status::unimplemented(path).into_http(),
    }
}

/// Handlers may block, so each call gets a thread.
async fn answer<Q, R>(request: http::Request<Body>, handler: fn(Q) -> R) -> http::Response<Body>
where
    Q: Message + Default + 'static,
    R: Message + 'static,
{
    let service = service_fn(move |request: Request<Q>| async move {
        let response = tokio::task::spawn_blocking(move || handler(request.into_inner())).await;
        response
            .map(Response::new)
            .map_err(|panic| Status::internal(panic.to_string()))
    });
    Grpc::new(ProstCodec::<R, Q>::default())
        .unary(service, request)
        .await
}
