//! Reads a Kubernetes cluster, and never writes to one.
//!
//! The `kube` crate finds the credentials and sends the requests. The answers are read here,
//! straight into the values that rules see.

mod access;
mod audit;
mod client;
mod discovery;
mod schemas;
mod trust;
mod watch;

use std::error::Error;
use std::sync::Arc;
use std::time::Duration;

use pravo_cue::encoding::json;
use pravo_cue::{Data, Source};
use url::form_urlencoded;

pub use access::Access;
pub use audit::Scope;
pub use discovery::{Discovery, Kind};
pub use watch::Event;

use crate::model::text::one_line;
use crate::policy::Object;

/// An API server gives up on a request after as long.
const PATIENCE: Duration = Duration::from_secs(60);
const PAGE: &str = "500";

#[derive(Debug, thiserror::Error)]
pub enum ClusterError {
    #[error("cannot use the kubeconfig: {0}")]
    Kubeconfig(String),
    #[error("no cluster found: give --kubeconfig or set KUBECONFIG, or run in a Pod")]
    NoCluster,
    #[error("cannot use the Pod's service account: {0}")]
    Account(kube::config::InClusterError),
    #[error("cannot {action}: {fault}")]
    Request { action: String, fault: Fault },
    #[error("the cluster has no kind {name} that can be listed{hint}")]
    NoSuchKind { name: String, hint: String },
    #[error("the cluster has several kinds named {name}; say {}", .choices.join(" or "))]
    Ambiguous { name: String, choices: Vec<String> },
    #[error("{0} can be listed, but not watched")]
    Unwatchable(String),
    #[error("no object of any kind that the cluster has could fail these rules in an audit")]
    NothingToAudit,
}

/// Why a request failed. None of these quotes an object or a credential.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Fault {
    #[error("{message} ({code})")]
    Status { code: u16, message: String },
    #[error("{0}")]
    Connection(String),
    #[error("the API server did not answer in time")]
    Silence,
    #[error("the answer is not one of a Kubernetes API server")]
    Malformed,
}

/// Cheap to clone.
#[derive(Clone)]
pub struct Cluster(kube::Client);

/// Every object of a kind at one moment.
pub struct Listing {
    pub objects: Vec<Object>,
    /// The `resourceVersion` of that moment.
    pub revision: String,
}

impl Cluster {
    pub async fn list(&self, kind: &Kind) -> Result<Listing, ClusterError> {
        let pages = async {
            let (mut objects, mut token) = (Vec::new(), String::new());
            loop {
                let path = kind.path(&[("limit", PAGE), ("continue", &token)]);
                let page = self.get(&path).await?;
                let items = match page.get("items") {
                    Some(Data::Null) => &[],
                    items => items.and_then(Data::as_list).ok_or(Fault::Malformed)?,
                };
                objects.extend(items.iter().map(|item| kind.object(item)));
                token = metadata(&page, "continue").to_owned();
                if token.is_empty() {
                    let revision = metadata(&page, "resourceVersion").to_owned();
                    return Ok(Listing { objects, revision });
                }
            }
        };
        (pages.await).map_err(|fault: Fault| fault.during(format!("list {kind}")))
    }

    async fn get(&self, path: &str) -> Result<Data, Fault> {
        let text = within(PATIENCE, async {
            Ok(self.0.request_text(request(path)?).await?)
        });
        let text = text.await?;
        tokio::task::block_in_place(|| parse(text))
    }
}

fn request(path: &str) -> Result<http::Request<Vec<u8>>, Fault> {
    let request = http::Request::get(path).header("Accept", "application/json");
    request.body(Vec::new()).map_err(|_| Fault::Malformed)
}

fn query(pairs: &[(&str, &str)]) -> String {
    let given = pairs.iter().filter(|(_, value)| !value.is_empty());
    let mut query = form_urlencoded::Serializer::new(String::new());
    query.extend_pairs(given).finish()
}

async fn within<T>(
    patience: Duration,
    work: impl Future<Output = Result<T, Fault>>,
) -> Result<T, Fault> {
    (tokio::time::timeout(patience, work).await).unwrap_or(Err(Fault::Silence))
}

fn parse(text: String) -> Result<Data, Fault> {
    let source: Arc<Source> = Source::new("the API server's answer", text);
    json::read(&source).map_err(|_| Fault::Malformed)
}

/// Empty if it is absent.
fn text<'a>(data: &'a Data, key: &str) -> &'a str {
    data.get(key).and_then(Data::as_str).unwrap_or_default()
}

fn metadata<'a>(object: &'a Data, key: &str) -> &'a str {
    object.get("metadata").map_or("", |it| text(it, key))
}

impl Fault {
    fn during(self, action: String) -> ClusterError {
        let fault = self;
        ClusterError::Request { action, fault }
    }

    /// The outer errors only name the layers that the last one passed through.
    fn connection(error: &(dyn Error + 'static)) -> Fault {
        let mut last = error;
        for cause in std::iter::successors(Some(error), |&error| error.source()) {
            if let Some(error) = cause.downcast_ref() {
                return Fault::Connection(access::without_credentials(error));
            }
            last = cause;
        }
        Fault::Connection(one_line(&last.to_string()))
    }
}

impl From<kube::Error> for Fault {
    fn from(error: kube::Error) -> Fault {
        match error {
            kube::Error::Api(status) => Fault::Status {
                code: status.code,
                message: one_line(&status.message),
            },
            other => Fault::connection(&other),
        }
    }
}
