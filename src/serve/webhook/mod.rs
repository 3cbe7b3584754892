//! A validating admission webhook for Kubernetes. It keeps no state, and it fails closed.

mod metrics;
mod reload;
mod routes;

use std::io;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::{Arc, RwLock};
use std::time::Duration;

use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use hyper_util::server::conn::auto;
use hyper_util::server::graceful::{GracefulShutdown, Watcher};
use hyper_util::service::TowerToHyperService;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio::time::timeout;
use tokio_rustls::TlsAcceptor;

use crate::policy::{CheckError, Library, Policy};
use metrics::Metrics;
use reload::Reloader;

/// How long a client may take over a handshake, a head or a body. An API server gives up sooner.
const PATIENCE: Duration = Duration::from_secs(30);

pub struct Settings {
    pub rules: Vec<PathBuf>,
    pub library: Library,
    pub certificate: PathBuf,
    pub key: PathBuf,
}

#[derive(Debug, thiserror::Error)]
pub enum WebhookError {
    #[error(transparent)]
    Rules(#[from] CheckError),
    #[error("cannot use {path} for TLS: {cause}")]
    Tls { path: String, cause: String },
    #[error("cannot listen on {address}: {cause}")]
    Listen { address: String, cause: io::Error },
}

/// Takes one line of the log.
pub type Log = Box<dyn Fn(&str) + Send + Sync>;

pub struct Webhook {
    listener: TcpListener,
    reloader: Reloader,
    shared: Arc<Shared>,
}

struct Shared {
    policies: Latest<Arc<[Policy]>>,
    tls: Latest<TlsAcceptor>,
    /// Judging is bound by the processors, and each judgement in progress holds memory.
    judges: Arc<Semaphore>,
    metrics: Metrics,
    log: Log,
}

/// A value that is replaced whole, so a request never sees half a reload.
struct Latest<T>(RwLock<T>);

impl<T: Clone> Latest<T> {
    fn get(&self) -> T {
        self.0.read().unwrap_or_else(|e| e.into_inner()).clone()
    }

    fn set(&self, value: T) {
        *self.0.write().unwrap_or_else(|e| e.into_inner()) = value;
    }
}

impl Webhook {
    /// Loads the rules and the certificate, then listens. `:8443` means every IPv4 interface.
    pub async fn bind(
        address: &str,
        settings: Settings,
        log: Log,
    ) -> Result<Webhook, WebhookError> {
        let mut reloader = Reloader::new(settings);
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let shared = Shared {
            policies: Latest(reloader.policies()?.into()),
            tls: Latest(reloader.tls()?.into()),
            judges: Semaphore::new(2 * cores).into(),
            metrics: Metrics::default(),
            log,
        };
        let host = if address.starts_with(':') {
            "0.0.0.0"
        } else {
            ""
        };
        let listener = TcpListener::bind(format!("{host}{address}")).await;
        let listener = listener.map_err(|cause| WebhookError::Listen {
            address: address.to_owned(),
            cause,
        })?;
        Ok(Webhook {
            listener,
            reloader,
            shared: shared.into(),
        })
    }

    pub fn address(&self) -> io::Result<SocketAddr> {
        self.listener.local_addr()
    }

    /// Serves until `stop`, then finishes the requests in flight.
    pub async fn serve(self, stop: impl Future<Output = ()>) {
        let reloading = tokio::spawn(self.reloader.watch(self.shared.clone()));
        let router = routes::router(self.shared.clone());
        let connections = GracefulShutdown::new();
        let mut stop = std::pin::pin!(stop);
        loop {
            let accepted = tokio::select! {
                accepted = self.listener.accept() => accepted,
                () = &mut stop => break,
            };
            match accepted {
                Ok((stream, _)) => {
                    let tls = self.shared.tls.get();
                    tokio::spawn(converse(stream, tls, router.clone(), connections.watcher()));
                }
                Err(error) => {
                    // Most likely there are no descriptors left, until a connection ends.
                    (self.shared.log)(&format!("cannot accept a connection: {error}"));
                    tokio::time::sleep(Duration::from_millis(100)).await;
                }
            }
        }
        drop(self.listener);
        reloading.abort();
        (self.shared.log)("stopping");
        let _ = timeout(PATIENCE, connections.shutdown()).await;
    }
}

/// A client that breaks off is no error of ours.
async fn converse(stream: TcpStream, tls: TlsAcceptor, router: axum::Router, watcher: Watcher) {
    let _ = stream.set_nodelay(true);
    let Ok(Ok(stream)) = timeout(PATIENCE, tls.accept(stream)).await else {
        return;
    };
    let mut http = auto::Builder::new(TokioExecutor::new()).http1_only();
    // Longer than an API server keeps an idle connection, so that it is the one to hang up.
    (http.http1().timer(TokioTimer::new())).header_read_timeout(4 * PATIENCE);
    let service = TowerToHyperService::new(router);
    let connection = http.serve_connection(TokioIo::new(stream), service);
    let _ = watcher.watch(connection).await;
}
