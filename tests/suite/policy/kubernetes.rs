//! A real kube-apiserver, for tests that ask it more often than kubectl could start.

use std::ops::Deref;

use reqwest::{Certificate, Client};
use serde_json::Value;
use tokio::runtime::{Builder, Runtime};

use crate::support::Cluster;

/// A [`Cluster`], whose `kubectl`, `submit` and `until` it has too, and one connection to it.
pub struct ApiServer {
    cluster: Cluster,
    client: Client,
    runtime: Runtime,
}

pub struct Answer {
    pub status: u16,
    pub body: Value,
}

impl ApiServer {
    /// Use it in `need!`.
    pub fn start() -> Option<ApiServer> {
        let cluster = Cluster::start()?;
        #[expect(deprecated, reason = "the product uses ring too")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let trusted = Certificate::from_pem(cluster.certificate().as_bytes()).unwrap();
        let client = Client::builder().no_proxy().tls_certs_only([trusted]);
        Some(ApiServer {
            cluster,
            client: client.build().unwrap(),
            runtime: Builder::new_current_thread().enable_all().build().unwrap(),
        })
    }

    /// Asks as an administrator. `line` is like `POST /api/v1/namespaces?dryRun=All`. A null
    /// body is not sent, and that of a `PATCH` is a strategic merge patch.
    pub fn request(&self, line: &str, body: &Value) -> Answer {
        let (method, path) = line.split_once(' ').unwrap();
        let url = format!("{}{path}", self.cluster.url);
        let mut request = self.client.request(method.parse().unwrap(), url);
        if method == "PATCH" {
            request = request.header("Content-Type", "application/strategic-merge-patch+json");
        }
        if !body.is_null() {
            request = request.json(body);
        }
        self.runtime.block_on(async {
            let response = request.bearer_auth(Cluster::TOKEN).send().await.unwrap();
            Answer {
                status: response.status().as_u16(),
                body: response.json().await.unwrap(),
            }
        })
    }
}

impl Deref for ApiServer {
    type Target = Cluster;

    fn deref(&self) -> &Cluster {
        &self.cluster
    }
}
