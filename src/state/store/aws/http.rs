//! Sends the AWS SDK's requests with the same HTTP library and CA bundle as the bucket's requests.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use aws_smithy_runtime_api::box_error::BoxError;
use aws_smithy_runtime_api::client::http::{
    HttpConnector, HttpConnectorFuture, HttpConnectorSettings, SharedHttpClient,
    SharedHttpConnector, http_client_fn,
};
use aws_smithy_runtime_api::client::orchestrator::{HttpRequest, HttpResponse};
use aws_smithy_runtime_api::client::result::ConnectorError;
use aws_smithy_types::body::SdkBody;
use object_store::ClientOptions;
use reqwest::{Certificate, StatusCode, redirect};
use url::{Url, form_urlencoded};

use super::AwsError;
use super::error::root_cause;
use crate::model::Secrets;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
const READ_TIMEOUT: Duration = Duration::from_secs(20);
const SECRET_HEADERS: [&str; 4] = [
    "authorization",
    "x-amz-security-token",
    "x-amz-sso_bearer_token",
    "x-aws-ec2-metadata-token",
];

/// The certificates of a CA bundle, in PEM. They take the place of the system's.
#[derive(Clone, Debug)]
pub struct CaBundle(Option<Arc<[u8]>>);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ProxyMode {
    /// Through the proxy that the environment names, if any.
    Internet,
    /// Without a proxy, to a local agent. A proxy would see the credentials, or fetch its own.
    Direct,
}

#[derive(Clone, Debug)]
struct Connector {
    ca_bundle: CaBundle,
    proxy_mode: ProxyMode,
    timeouts: HttpConnectorSettings,
}

impl CaBundle {
    pub fn read(bundle: Option<&Path>) -> Result<CaBundle, AwsError> {
        let Some(path) = bundle else {
            return Ok(CaBundle(None));
        };
        let pem = fs_err::read(path)?;
        match Certificate::from_pem_bundle(&pem) {
            Ok(certificates) if !certificates.is_empty() => Ok(CaBundle(Some(pem.into()))),
            _ => Err(AwsError::MalformedFile {
                path: path.into(),
                cause: "a CA bundle must hold certificates in PEM".into(),
            }),
        }
    }

    pub fn apply_to(&self, options: ClientOptions) -> Result<ClientOptions, AwsError> {
        let Some(pem) = &self.0 else {
            return Ok(options);
        };
        let certificates = object_store::Certificate::from_pem_bundle(pem)?.into_iter();
        let options = options.with_no_system_certificates(true);
        Ok(certificates.fold(options, ClientOptions::with_root_certificate))
    }

    pub fn sdk_client(&self, proxy_mode: ProxyMode) -> SharedHttpClient {
        let ca_bundle = self.clone();
        http_client_fn(move |timeouts, _| {
            SharedHttpConnector::new(Connector {
                ca_bundle: ca_bundle.clone(),
                proxy_mode,
                timeouts: timeouts.clone(),
            })
        })
    }
}

impl Connector {
    /// Builds a client for each request, since a login makes few and they go to different hosts.
    fn client(&self) -> reqwest::Result<reqwest::Client> {
        let mut builder = reqwest::Client::builder()
            .redirect(redirect::Policy::none())
            .connect_timeout(self.timeouts.connect_timeout().unwrap_or(CONNECT_TIMEOUT))
            .read_timeout(self.timeouts.read_timeout().unwrap_or(READ_TIMEOUT));
        if let Some(pem) = &self.ca_bundle.0 {
            builder = builder.tls_certs_only(Certificate::from_pem_bundle(pem)?);
        }
        if self.proxy_mode == ProxyMode::Direct {
            builder = builder.no_proxy();
        }
        builder.build()
    }

    async fn send(&self, request: HttpRequest) -> Result<HttpResponse, BoxError> {
        let secrets = secrets_in(&request);
        let request = request.try_into_http1x()?;
        let request = request.map(|body| body.bytes().unwrap_or_default().to_vec());
        let answer = self.client()?.execute(request.try_into()?).await?;
        let (mut status, headers) = (answer.status(), answer.headers().clone());
        // A busy agent answers 429, and the SDK tries again only after a 5xx.
        if self.proxy_mode == ProxyMode::Direct && status == StatusCode::TOO_MANY_REQUESTS {
            status = StatusCode::SERVICE_UNAVAILABLE;
        }
        let mut body = answer.text().await?;
        // A refusal becomes an error's text, and may quote the request.
        if !status.is_success() {
            body = secrets.mask(&body);
        }
        let mut response = HttpResponse::new(status.into(), SdkBody::from(body));
        *response.headers_mut() = headers.try_into()?;
        response.headers_mut().remove("content-length");
        Ok(response)
    }
}

impl HttpConnector for Connector {
    fn call(&self, request: HttpRequest) -> HttpConnectorFuture {
        let connector = self.clone();
        HttpConnectorFuture::new(async move {
            let origin = parse_url(request.uri()).map(|url| url.origin().ascii_serialization());
            connector.send(request).await.map_err(|error| {
                let server = origin.as_deref().unwrap_or("the endpoint");
                ConnectorError::io(format!("cannot reach {server}: {}", root_cause(&*error)).into())
            })
        })
    }
}

fn secrets_in(request: &HttpRequest) -> Secrets {
    let headers = (SECRET_HEADERS.iter()).filter_map(|&name| request.headers().get(name));
    let form = form_urlencoded::parse(request.body().bytes().unwrap_or_default());
    let tokens = form.filter(|(name, _)| name == "WebIdentityToken");
    let secrets = Secrets::default();
    let texts = headers
        .map(Arc::from)
        .chain(tokens.map(|(_, token)| token.into()));
    texts.for_each(|text| secrets.add_seen_text(text));
    secrets
}

/// Parses an HTTP or HTTPS URL. One with a password is refused, since a message could show it.
pub fn parse_url(text: &str) -> Option<Url> {
    let url = Url::parse(text).ok()?;
    (matches!(url.scheme(), "http" | "https") && url.password().is_none()).then_some(url)
}

/// Refuses text that cannot go into an HTTP header, on which the request signer would panic.
pub fn require_printable(text: &str, name: impl FnOnce() -> String) -> Result<(), AwsError> {
    match text.chars().all(|c| c.is_ascii_graphic()) {
        true => Ok(()),
        false => Err(AwsError::StrayCharacter(name())),
    }
}
