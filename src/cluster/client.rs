//! Assembles kube's client from its parts, since the ready-made one takes no custom certificate
//! verifier.
//!
//! The client never retries, since that would hide a failure for minutes.

use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use http::{HeaderValue, Uri};
use hyper_rustls::{FixedServerNameResolver, HttpsConnector, HttpsConnectorBuilder};
use hyper_util::client::legacy;
use hyper_util::client::legacy::connect::proxy::Tunnel;
use hyper_util::client::legacy::connect::{Connect, HttpConnector};
use hyper_util::rt::{TokioExecutor, TokioTimer};
use kube::client::{Body, ConfigExt};
use kube::{Client, Config};
use percent_encoding::percent_decode_str;
use rustls::ClientConfig;
use rustls::pki_types::ServerName;
use tower::{BoxError, ServiceBuilder};

use super::RequestError;
use super::trust::CertificateVerifier;

pub(super) fn client(config: &Config) -> Result<Client, RequestError> {
    let tls = Tls::new(config)?;
    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    tcp.set_connect_timeout(config.connect_timeout);
    match &config.proxy_url {
        None => authenticated(config, tls.over(tcp)),
        Some(proxy) => authenticated(config, tls.over(tunnel(proxy, tls.over(tcp))?)),
    }
}

struct Tls {
    settings: ClientConfig,
    name: Option<ServerName<'static>>,
}

impl Tls {
    fn new(config: &Config) -> Result<Tls, RequestError> {
        let mut settings = config.rustls_client_config()?;
        if let Some(verifier) = CertificateVerifier::new(config, settings.crypto_provider().clone())
        {
            (settings.dangerous()).set_certificate_verifier(Arc::new(verifier));
        }
        let name = config.tls_server_name.clone().map(ServerName::try_from);
        let name = (name.transpose()).map_err(|_| RequestError::BadServerName)?;
        Ok(Tls { settings, name })
    }

    /// Wraps a connector in TLS. A connection to an `http` URL stays plain.
    fn over<C>(&self, connector: C) -> HttpsConnector<C> {
        let builder = HttpsConnectorBuilder::new().with_tls_config(self.settings.clone());
        let mut builder = builder.https_or_http();
        if let Some(name) = self.name.clone() {
            builder = builder.with_server_name_resolver(FixedServerNameResolver::new(name));
        }
        builder.enable_http1().wrap_connector(connector)
    }
}

/// Tunnels through an HTTP proxy. Its URL may hold a password, so no error quotes it.
fn tunnel<C>(proxy: &Uri, connector: C) -> Result<Tunnel<C>, RequestError> {
    if !matches!(proxy.scheme_str(), Some("http" | "https")) {
        return Err(RequestError::BadProxy);
    }
    let tunnel = Tunnel::new(proxy.clone(), connector);
    let Some((user, _)) = (proxy.authority()).and_then(|it| it.as_str().rsplit_once('@')) else {
        return Ok(tunnel);
    };
    let user = BASE64_STANDARD.encode(Vec::from_iter(percent_decode_str(user)));
    let header =
        HeaderValue::try_from(format!("Basic {user}")).map_err(|_| RequestError::BadProxy)?;
    Ok(tunnel.with_auth(header))
}

fn authenticated(
    config: &Config,
    connector: impl Connect + Clone + Send + Sync + 'static,
) -> Result<Client, RequestError> {
    let mut pool = legacy::Client::builder(TokioExecutor::new());
    let service = ServiceBuilder::new()
        .layer(config.base_uri_layer())
        .option_layer(config.auth_layer()?)
        .layer(config.extra_headers_layer()?)
        .map_err(BoxError::from)
        .service(
            pool.pool_timer(TokioTimer::new())
                .build::<_, Body>(connector),
        );
    Ok(Client::new(service, &config.default_namespace))
}
