//! A validating admission webhook for Kubernetes. It stores nothing, and it fails closed.

mod admission;
mod cache;
mod metrics;
mod reload;
mod routes;

use std::io;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use hyper_util::server::conn::auto;
use hyper_util::server::graceful::{GracefulShutdown, Watcher};
use hyper_util::service::TowerToHyperService;
use parking_lot::RwLock;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{Mutex, Semaphore};
use tokio::task::JoinSet;
use tokio::time::timeout;
use tokio_rustls::TlsAcceptor;

use crate::cluster::{Cluster, ClusterAccess, ClusterError};
use crate::policy::{Catalog, CheckError, Policy, RuleLoader};
use cache::WatchCache;
use metrics::Metrics;
use reload::{Reloader, TlsError};

/// How long a client may take over a handshake or a body. An API server gives up sooner. The
/// timeouts for request headers and for shutdown are derived from it.
const CLIENT_TIMEOUT: Duration = Duration::from_secs(30);

/// How many watch rounds fit into `--stale-after`. The cache is confirmed one round late, so this
/// leaves room for a round that hangs and its retry.
const ROUNDS_TO_STALE: u32 = 6;
const MAX_ROUND: Duration = Duration::from_secs(5);
/// The smallest `--stale-after`, which follows from a watch round lasting at least a second.
pub const MIN_STALE_AFTER: Duration = Duration::from_secs(ROUNDS_TO_STALE as u64);

/// Which kinds of which cluster the webhook watches, to give rules their objects as `resources`.
pub struct WatchSettings {
    pub kinds: Vec<String>,
    pub access: ClusterAccess,
    pub stale_after: Duration,
}

pub struct WebhookSettings {
    pub rules: Vec<PathBuf>,
    pub rule_loader: RuleLoader,
    pub catalog: Catalog,
    pub certificate: PathBuf,
    pub key: PathBuf,
}

#[derive(Debug, thiserror::Error)]
pub enum WebhookError {
    #[error(transparent)]
    Rules(#[from] CheckError),
    #[error("policy {0} names resources, which are the objects of the kinds given with --watch")]
    NoWatch(String),
    #[error("policy {policy} picks {kind} from resources, which needs --watch {kind}")]
    Unwatched { policy: String, kind: Arc<str> },
    #[error(transparent)]
    Cluster(#[from] ClusterError),
    #[error("cannot use {} for TLS: {cause}", .path.display())]
    Tls { path: PathBuf, cause: TlsError },
    #[error(transparent)]
    Metrics(#[from] prometheus::Error),
    #[error("cannot listen on {address}: {cause}")]
    Listen { address: String, cause: io::Error },
}

/// Takes one line of the log.
pub type Log = Box<dyn Fn(&str) + Send + Sync>;

pub struct Webhook {
    listener: TcpListener,
    reloader: Reloader,
    cluster: Option<Cluster>,
    shared: Arc<WebhookState>,
}

/// What the requests, the watches and the reloader share.
struct WebhookState {
    policies: Latest<Arc<[Policy]>>,
    tls: Latest<TlsAcceptor>,
    /// Bounds the judgements in progress, since each is CPU-bound and holds memory.
    judge_permits: Arc<Semaphore>,
    cache: Option<Arc<WatchCache>>,
    /// Held while a write of a watched object is judged.
    write_lock: Arc<Mutex<()>>,
    metrics: Metrics,
    log: Log,
}

/// A value that is replaced whole, so a request never sees half a reload.
struct Latest<T>(RwLock<T>);

impl<T: Clone> Latest<T> {
    fn get(&self) -> T {
        self.0.read().clone()
    }

    fn set(&self, value: T) {
        *self.0.write() = value;
    }
}

impl WatchSettings {
    async fn connect(
        self,
        catalog: &mut Catalog,
    ) -> Result<(Cluster, Arc<WatchCache>), ClusterError> {
        let cluster = self.access.connect().await?;
        let kinds = cluster.discover().await?.choose(&self.kinds)?;
        cluster.add_schemas(&kinds, catalog).await?;
        match kinds.iter().find(|kind| !kind.is_watchable) {
            Some(kind) => Err(ClusterError::Unwatchable(kind.clone())),
            None => Ok((cluster, WatchCache::new(kinds, self.stale_after).into())),
        }
    }
}

impl Webhook {
    /// Loads the rules and the certificate, then listens. `:8443` means every IPv4 interface.
    pub async fn bind(
        address: &str,
        mut settings: WebhookSettings,
        watching: Option<WatchSettings>,
        log: Log,
    ) -> Result<Webhook, WebhookError> {
        let (cluster, cache) = match watching {
            Some(watching) => Some(watching.connect(&mut settings.catalog).await?).unzip(),
            None => (None, None),
        };
        let kinds = cache.iter().flat_map(|cache| &cache.kinds);
        let mut reloader = Reloader::new(settings, kinds.map(|it| it.name.clone()).collect());
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let shared = WebhookState {
            policies: Latest(reloader.policies()?.into()),
            tls: Latest(reloader.tls()?.into()),
            judge_permits: Semaphore::new(2 * cores).into(),
            cache,
            write_lock: Arc::default(),
            metrics: Metrics::new()?,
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
            cluster,
            shared: shared.into(),
        })
    }

    pub fn address(&self) -> io::Result<SocketAddr> {
        self.listener.local_addr()
    }

    /// Spawns a watch for each kind. The watches end when the returned set is dropped.
    fn start_watches(&self) -> JoinSet<()> {
        let mut watches = JoinSet::new();
        let Some((cluster, cache)) = self.cluster.as_ref().zip(self.shared.cache.as_ref()) else {
            return watches;
        };
        let round = MAX_ROUND.min(cache.stale_after / ROUNDS_TO_STALE);
        for index in 0..cache.kinds.len() {
            let (cluster, cache, shared) = (cluster.clone(), cache.clone(), self.shared.clone());
            watches.spawn(async move {
                let record = |event| {
                    if let Some(line) = cache.record(index, event) {
                        (shared.log)(&line);
                    }
                };
                cluster.watch_kind(&cache.kinds[index], round, record).await;
            });
        }
        watches
    }

    /// Serves until `stop`, then finishes the requests in flight.
    pub async fn serve(self, stop: impl Future<Output = ()>) {
        let _watches = self.start_watches();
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
                    tokio::spawn(serve_connection(
                        stream,
                        tls,
                        router.clone(),
                        connections.watcher(),
                    ));
                }
                Err(error) => {
                    // Most likely the process is out of file descriptors until a connection ends.
                    (self.shared.log)(&format!("cannot accept a connection: {error}"));
                    tokio::time::sleep(Duration::from_millis(100)).await;
                }
            }
        }
        drop(self.listener);
        reloading.abort();
        (self.shared.log)("stopping");
        let _ = timeout(CLIENT_TIMEOUT, connections.shutdown()).await;
    }
}

/// Serves one TLS connection. Errors are ignored, since a client may break off at any time.
async fn serve_connection(
    stream: TcpStream,
    tls: TlsAcceptor,
    router: axum::Router,
    watcher: Watcher,
) {
    let _ = stream.set_nodelay(true);
    let Ok(Ok(stream)) = timeout(CLIENT_TIMEOUT, tls.accept(stream)).await else {
        return;
    };
    let mut http = auto::Builder::new(TokioExecutor::new()).http1_only();
    // Longer than an API server keeps an idle connection, so that it is the one to hang up.
    (http.http1().timer(TokioTimer::new())).header_read_timeout(4 * CLIENT_TIMEOUT);
    let service = TowerToHyperService::new(router);
    let connection = http.serve_connection(TokioIo::new(stream), service);
    let _ = watcher.watch(connection).await;
}
