//! Starting a plugin and connecting to it.
//!
//! The connection is plain HTTP/2, and whoever can connect can use the provider's credentials.
//! So the socket is made in a folder that only we can enter, and removed once we are connected.

use std::os::unix::fs::{FileTypeExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::time::Duration;

use hyper_util::rt::TokioIo;
use tokio::net::UnixStream;
use tokio::time::timeout;
use tonic::transport::{Channel, Endpoint};

use super::process::{LogSink, Process};
use super::{EXIT_TIMEOUT, LaunchOptions, Protocol};
use crate::providers::error::indented;

const MAGIC_COOKIE: &str = "d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2";
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(60);
/// The longest temporary folder that can hold the socket. A socket's path may have 103 bytes on
/// macOS and 107 on Linux, and our folder and the plugin's file take 30 of them.
const MAX_TEMP_DIR_BYTES: usize = 60;
const WINDOW_BYTES: u32 = 16 << 20;
/// Variables that are hidden from plugins. The first two would change the transport, and the others
/// unlock the state.
const HIDDEN_VARIABLES: [&str; 6] = [
    "PLUGIN_CLIENT_CERT",
    "PLUGIN_MULTIPLEX_GRPC",
    "PRAVO_IDENTITY",
    "PRAVO_IDENTITY_DIR",
    "PRAVO_IDENTITY_PASSPHRASE",
    "PRAVO_PASSPHRASE",
];

/// The variables that turn off logging in each part of the plugin SDK. With only `TF_LOG_SDK` off,
/// the other parts still build every log line before it is discarded.
const SDK_LOG_SWITCHES: [&str; 5] = [
    "TF_LOG_SDK",
    "TF_LOG_SDK_FRAMEWORK",
    "TF_LOG_SDK_HELPER_SCHEMA",
    "TF_LOG_SDK_MUX",
    "TF_LOG_SDK_PROTO",
];

/// Removes `HIDDEN_VARIABLES` from the environment of a program that pravo starts.
pub fn hide_variables(command: &mut std::process::Command) {
    for variable in HIDDEN_VARIABLES {
        command.env_remove(variable);
    }
}

#[derive(Debug, thiserror::Error)]
pub enum StartError {
    #[error("cannot run {}: {cause}", .executable.display())]
    Spawn {
        executable: PathBuf,
        cause: std::io::Error,
    },
    #[error("it ended before its handshake ({status}){}", indented(.report))]
    Ended { status: ExitStatus, report: String },
    #[error("it ended before its handshake (it closed its output){}", indented(.report))]
    ClosedOutput { report: String },
    #[error("it gave no handshake within {} s", HANDSHAKE_TIMEOUT.as_secs())]
    TimedOut,
    #[error("it is not a provider plugin; its first line was {0:?}")]
    NotAPlugin(String),
    #[error("it speaks plugin protocol {0}, and pravo speaks 5 and 6")]
    Protocol(String),
    #[error("it offers {rpc} on {network}, and pravo uses only gRPC on a Unix socket")]
    Transport { rpc: String, network: String },
    #[error("cannot connect to it: {0}")]
    Connect(#[from] tonic::transport::Error),
    #[error(transparent)]
    Io(#[from] std::io::Error),
}

pub async fn connect(
    name: &str,
    executable: &Path,
    launch: &LaunchOptions,
    log: Option<LogSink>,
) -> Result<(Process, Protocol, Channel), StartError> {
    let sockets = socket_folder()?;
    let mut command = Command::new(executable);
    command
        .current_dir(&launch.directory)
        .env("TF_PLUGIN_MAGIC_COOKIE", MAGIC_COOKIE)
        .env("PLUGIN_PROTOCOL_VERSIONS", "5,6")
        .env("PLUGIN_UNIX_SOCKET_DIR", sockets.path());
    hide_variables(&mut command);
    if log.is_none() {
        command.envs(log_switches(name).map(|switch| (switch, "off")));
    }
    let (process, handshake_line) =
        Process::spawn(command, log).map_err(|cause| StartError::Spawn {
            executable: executable.to_owned(),
            cause,
        })?;
    // A plugin has been sent nothing yet, but it can quote a secret from its environment.
    let mask = |text: &str| launch.secrets.mask_with_fragments(text, &launch.secrets);
    let handshake_line = timeout(HANDSHAKE_TIMEOUT, handshake_line).await;
    let Ok(handshake_line) = handshake_line.map_err(|_| StartError::TimedOut)? else {
        let status = process.exit_within(EXIT_TIMEOUT).await;
        let report = mask(&process.report().await);
        return Err(match status {
            Some(status) => StartError::Ended { status, report },
            None => StartError::ClosedOutput { report },
        });
    };
    let (protocol, socket) = parse(&handshake_line, mask)?;
    let channel = dial(socket.clone()).await?;
    // Old plugins put their socket elsewhere, so dropping our folder would not remove it.
    if fs_err::symlink_metadata(&socket).is_ok_and(|found| found.file_type().is_socket()) {
        fs_err::remove_file(socket)?;
    }
    Ok((process, protocol, channel))
}

/// The variables that turn off a provider's logging: its SDK's, and its own code's. By default it
/// traces each call, and each request that it makes to its cloud.
fn log_switches(name: &str) -> impl Iterator<Item = String> {
    let kind = name.rsplit('/').next().unwrap_or(name);
    let own = format!("TF_LOG_PROVIDER_{}", kind.replace('-', "_").to_uppercase());
    SDK_LOG_SWITCHES.map(String::from).into_iter().chain([own])
}

fn socket_folder() -> std::io::Result<tempfile::TempDir> {
    let usual = Some(tempfile::env::temp_dir())
        .filter(|folder| folder.is_absolute() && folder.as_os_str().len() <= MAX_TEMP_DIR_BYTES);
    tempfile::Builder::new()
        .prefix("pravo-")
        .permissions(PermissionsExt::from_mode(0o700))
        .tempdir_in(usual.unwrap_or_else(|| "/tmp".into()))
}

/// Parses the handshake line, such as `1|5|unix|/folder/plugin123|grpc|`.
fn parse(
    handshake_line: &str,
    mask: impl Fn(&str) -> String,
) -> Result<(Protocol, PathBuf), StartError> {
    let fields: Vec<&str> = handshake_line.split('|').collect();
    let ["1", version, network, address, rest @ ..] = &fields[..] else {
        return Err(StartError::NotAPlugin(
            mask(handshake_line).chars().take(80).collect(),
        ));
    };
    let protocol = match *version {
        "5" => Protocol::Five,
        "6" => Protocol::Six,
        other => return Err(StartError::Protocol(other.to_owned())),
    };
    match (*network, rest.first().copied().unwrap_or("netrpc")) {
        ("unix", "grpc") => Ok((protocol, address.into())),
        (network, rpc) => Err(StartError::Transport {
            rpc: rpc.to_owned(),
            network: network.to_owned(),
        }),
    }
}

async fn dial(socket: PathBuf) -> Result<Channel, tonic::transport::Error> {
    let connector = tower::service_fn(move |_| {
        let socket = socket.clone();
        async move { UnixStream::connect(socket).await.map(TokioIo::new) }
    });
    Endpoint::from_static("http://plugin")
        .initial_stream_window_size(WINDOW_BYTES)
        .initial_connection_window_size(WINDOW_BYTES)
        .connect_with_connector(connector)
        .await
}
