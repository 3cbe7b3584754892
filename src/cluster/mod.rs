//! Reads a Kubernetes cluster, and never writes to one.
//!
//! The `kube` crate finds the credentials and sends the requests. The answers are read here,
//! straight into the values that rules see.

mod access;
mod audit;
mod client;
mod discovery;
mod error;
mod schemas;
mod trust;
mod watch;

use std::sync::Arc;
use std::time::Duration;

use pravo_cue::encoding::json;
use pravo_cue::{Data, Source};
use url::form_urlencoded;

pub use access::ClusterAccess;
pub use audit::AuditScope;
pub use discovery::{Discovery, Kind};
use error::{Action, RequestError};
pub use error::{ClusterError, FailedRequest};
pub use watch::WatchEvent;

use crate::policy::ClusterObject;

/// The same as the API server's own timeout for a request.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(60);
const PAGE_SIZE: &str = "500";

/// A client for one cluster. It is cheap to clone.
#[derive(Clone)]
pub struct Cluster(kube::Client);

/// Every object of a kind at one moment.
pub struct Listing {
    pub objects: Vec<ClusterObject>,
    /// The `resourceVersion` of that moment.
    pub revision: String,
}

impl Cluster {
    pub async fn list(&self, kind: &Kind) -> Result<Listing, FailedRequest> {
        let pages = async {
            let (mut objects, mut token) = (Vec::new(), String::new());
            loop {
                let path = kind.path(&[("limit", PAGE_SIZE), ("continue", &token)]);
                let page = self.get(&path).await?;
                let items = match page.get("items") {
                    Some(Data::Null) => &[],
                    items => items
                        .and_then(Data::as_list)
                        .ok_or(RequestError::Malformed)?,
                };
                objects.extend(items.iter().map(|item| kind.object(item)));
                token = metadata(&page, "continue").to_owned();
                if token.is_empty() {
                    let revision = metadata(&page, "resourceVersion").to_owned();
                    return Ok(Listing { objects, revision });
                }
            }
        };
        (pages.await).map_err(|fault: RequestError| fault.during(Action::List(kind.clone())))
    }

    async fn get(&self, path: &str) -> Result<Data, RequestError> {
        let text = with_timeout(REQUEST_TIMEOUT, async {
            Ok(self.0.request_text(request(path)?).await?)
        });
        let text = text.await?;
        tokio::task::block_in_place(|| parse(text))
    }
}

fn request(path: &str) -> Result<http::Request<Vec<u8>>, RequestError> {
    let request = http::Request::get(path).header("Accept", "application/json");
    request
        .body(Vec::new())
        .map_err(|_| RequestError::Malformed)
}

fn query(pairs: &[(&str, &str)]) -> String {
    let given = pairs.iter().filter(|(_, value)| !value.is_empty());
    let mut query = form_urlencoded::Serializer::new(String::new());
    query.extend_pairs(given).finish()
}

async fn with_timeout<T>(
    timeout: Duration,
    work: impl Future<Output = Result<T, RequestError>>,
) -> Result<T, RequestError> {
    (tokio::time::timeout(timeout, work).await).unwrap_or(Err(RequestError::Timeout))
}

fn parse(text: String) -> Result<Data, RequestError> {
    let source: Arc<Source> = Source::new("the API server's answer", text);
    json::read(&source).map_err(|_| RequestError::Malformed)
}

/// A string field of `data`, or the empty string if it is absent.
fn string_field<'a>(data: &'a Data, key: &str) -> &'a str {
    data.get(key).and_then(Data::as_str).unwrap_or_default()
}

fn metadata<'a>(object: &'a Data, key: &str) -> &'a str {
    object
        .get("metadata")
        .map_or("", |it| string_field(it, key))
}
