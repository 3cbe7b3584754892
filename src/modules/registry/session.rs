//! Requests to one repository of a registry.
//!
//! `oci_client` logs in and uploads. It would read a manifest or a list of tags of any length, and
//! leaves redirects to a client that may pass credentials on, so downloads are made here.

use std::collections::HashMap;
use std::io::Write;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use oci_client::client::{ClientConfig, ClientProtocol};
use oci_client::errors::OciDistributionError;
use oci_client::manifest::{OCI_IMAGE_MEDIA_TYPE, OciImageManifest};
use oci_client::secrets::RegistryAuth;
use oci_client::token_cache::RegistryTokenType;
use oci_client::{Reference, RegistryOperation};
use parking_lot::Mutex;
use reqwest::header::{ACCEPT, AUTHORIZATION, HeaderMap, HeaderValue, LOCATION};
use reqwest::{Response, StatusCode};
use tokio::time::timeout;
use url::Url;

use super::error::RegistryError;
use super::login::Login;
use super::routes::Repository;
use crate::modules::error::{ModuleError, Result};
use crate::providers::{CONNECT_TIMEOUT, USER_AGENT, http_client};

const LOGIN_TIMEOUT: Duration = Duration::from_secs(60);
const UPLOAD_TIMEOUT: Duration = Duration::from_secs(30 * 60);
const MAX_REDIRECTS: usize = 10;
const MAX_ERROR_BYTES: usize = 64 << 10;

/// What the sessions with one host share, so that a credential helper is asked once.
struct Host {
    oci: oci_client::Client,
    http: reqwest::Client,
    login: Login,
}

/// Access to one repository, with the authorization that the registry granted for it.
pub struct Session<'a> {
    pub location: &'a Repository,
    host: Arc<Host>,
    authorization: Option<HeaderValue>,
}

impl Host {
    fn at(location: &Repository) -> Result<Arc<Host>> {
        static HOSTS: LazyLock<Mutex<HashMap<String, Arc<Host>>>> = LazyLock::new(Mutex::default);
        let mut hosts = HOSTS.lock();
        if let Some(host) = hosts.get(&location.host) {
            return Ok(host.clone());
        }
        let http = http_client(Duration::ZERO)?;
        let oci = oci_client::Client::try_from(ClientConfig {
            protocol: match location.is_insecure {
                true => ClientProtocol::Http,
                false => ClientProtocol::Https,
            },
            connect_timeout: Some(CONNECT_TIMEOUT),
            use_monolithic_push: true,
            user_agent: USER_AGENT,
            ..ClientConfig::default()
        });
        let oci = oci.map_err(|cause| location.error(RegistryError::Client(cause.into())))?;
        let login = Login::for_host(&location.host);
        let host = Arc::new(Host { oci, http, login });
        hosts.insert(location.host.clone(), host.clone());
        Ok(host)
    }
}

impl Repository {
    pub fn error(&self, cause: RegistryError) -> ModuleError {
        ModuleError::Registry {
            place: format!("{}/{}", self.host, self.repository),
            cause,
        }
    }

    fn reference(&self, tag: &str) -> Reference {
        Reference::with_tag(self.host.clone(), self.repository.clone(), tag.to_owned())
    }
}

impl<'a> Session<'a> {
    /// `None` if there is no such repository for this user to read.
    pub async fn open(
        location: &'a Repository,
        operation: RegistryOperation,
    ) -> Result<Option<Session<'a>>> {
        let host = Host::at(location)?;
        let mut session = Session {
            location,
            host: host.clone(),
            authorization: None,
        };
        let (reference, auth) = (location.reference(""), &host.login.auth);
        let answer = timeout(LOGIN_TIMEOUT, host.oci.auth(&reference, auth, operation)).await;
        let header = match (
            answer.map_err(|_| location.error(RegistryError::LoginTimeout))?,
            auth,
        ) {
            (Err(OciDistributionError::AuthenticationFailure(body)), _)
                if operation == RegistryOperation::Pull
                    && has_error_code(body.as_bytes(), "DENIED") =>
            {
                return Ok(None);
            }
            (Err(cause), _) => return Err(session.client_error(cause)),
            (Ok(Some(token)), _) => format!("Bearer {token}"),
            // A registry may demand basic authentication only once a repository is named, so the
            // credentials are sent without a challenge.
            (Ok(None), RegistryAuth::Basic(user, password)) => {
                let basic = RegistryTokenType::Basic(user.clone(), password.clone());
                host.oci.tokens.insert(&reference, operation, basic).await;
                format!(
                    "Basic {}",
                    BASE64_STANDARD.encode(format!("{user}:{password}"))
                )
            }
            (Ok(None), _) => return Ok(Some(session)),
        };
        let header = HeaderValue::try_from(header);
        let mut header = header.map_err(|_| location.error(RegistryError::BadToken))?;
        header.set_sensitive(true);
        session.authorization = Some(header);
        Ok(Some(session))
    }

    /// The URL of a path in the repository, such as `tags/list`.
    pub fn url(&self, below: &str) -> Result<Url> {
        let Repository {
            repository,
            is_insecure,
            ..
        } = self.location;
        let scheme = if *is_insecure { "http" } else { "https" };
        let reference = self.location.reference("");
        let url = format!(
            "{scheme}://{}/v2/{repository}/{below}",
            reference.resolve_registry()
        );
        Url::parse(&url).map_err(|cause| self.location.error(RegistryError::Url(cause)))
    }

    /// Copies a response's body to `sink`, and returns its headers. `None` if it is not found or
    /// forbidden, which some registries do not tell apart.
    pub async fn get(
        &self,
        url: Url,
        limit_mib: u64,
        sink: &mut impl Write,
    ) -> Result<Option<HeaderMap>> {
        let mut response = self.send_with_redirects(url).await?;
        match response.status() {
            StatusCode::OK => {}
            StatusCode::NOT_FOUND | StatusCode::FORBIDDEN => return Ok(None),
            StatusCode::BAD_REQUEST if is_invalid_name(&mut response).await => return Ok(None),
            status => return Err(self.status_error(status)),
        }
        let (declared, mut bytes) = (response.content_length().unwrap_or(0), 0);
        loop {
            if declared.max(bytes) > limit_mib << 20 {
                return Err(self.location.error(RegistryError::TooLarge { limit_mib }));
            }
            let Some(chunk) = response
                .chunk()
                .await
                .map_err(|it| self.transport_error(it))?
            else {
                return Ok(Some(response.headers().clone()));
            };
            bytes += chunk.len() as u64;
            sink.write_all(&chunk)?;
        }
    }

    /// Sends a GET and follows its redirects. Credentials go to the registry alone, and never to a
    /// host that it redirects to.
    async fn send_with_redirects(&self, mut url: Url) -> Result<Response> {
        let own = self.url("")?.origin();
        for _ in 0..=MAX_REDIRECTS {
            if url.scheme() != "https" && !self.location.is_insecure {
                return Err(self.location.error(RegistryError::InsecureRedirect));
            }
            let accepted = format!("{OCI_IMAGE_MEDIA_TYPE}, */*");
            let mut request = self.host.http.get(url.clone()).header(ACCEPT, accepted);
            if let Some(header) = self.authorization.as_ref().filter(|_| url.origin() == own) {
                request = request.header(AUTHORIZATION, header);
            }
            let response = request
                .send()
                .await
                .map_err(|it| self.transport_error(it))?;
            let next = (response.headers().get(LOCATION))
                .filter(|_| response.status().is_redirection())
                .and_then(|next| url.join(next.to_str().ok()?).ok());
            match next {
                Some(next) => url = next,
                None => return Ok(response),
            }
        }
        Err(self.location.error(RegistryError::TooManyRedirects))
    }

    /// Sends blobs, each with its digest, and then the manifest that makes them a version.
    pub async fn put(
        &self,
        blobs: Vec<(String, Vec<u8>)>,
        manifest: OciImageManifest,
        tag: &str,
    ) -> Result<()> {
        let (oci, reference) = (&self.host.oci, self.location.reference(tag));
        let upload = async {
            for (digest, bytes) in blobs {
                let size = Some(bytes.len() as u64);
                let stream = futures::stream::iter([Ok(bytes.into())]);
                oci.push_blob_stream(&reference, stream, &digest, size)
                    .await?;
            }
            oci.push_manifest(&reference, &manifest.into()).await
        };
        let outcome = timeout(UPLOAD_TIMEOUT, upload).await;
        let outcome = outcome.map_err(|_| self.location.error(RegistryError::UploadTimeout))?;
        outcome.map(drop).map_err(|cause| self.client_error(cause))
    }

    fn status_error(&self, status: StatusCode) -> ModuleError {
        self.location.error(match status {
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => RegistryError::Unauthorized {
                status,
                advice: self.host.login.advice.clone(),
            },
            _ => RegistryError::Status(status),
        })
    }

    fn transport_error(&self, cause: reqwest::Error) -> ModuleError {
        (self.location).error(RegistryError::Transport(cause.without_url()))
    }

    /// Converts an error of `oci_client`. Its own messages quote the server, which may quote the
    /// credentials.
    fn client_error(&self, error: OciDistributionError) -> ModuleError {
        use OciDistributionError::{
            AuthenticationFailure, RequestError, ServerError, UnauthorizedError,
        };
        match error {
            RequestError(cause) => self.transport_error(cause),
            ServerError { code, .. } if let Ok(status) = StatusCode::from_u16(code) => {
                self.status_error(status)
            }
            AuthenticationFailure(_) | UnauthorizedError { .. } => {
                self.status_error(StatusCode::UNAUTHORIZED)
            }
            _ => self.location.error(RegistryError::Malformed),
        }
    }
}

/// Whether a 400 says `NAME_INVALID`, which some registries answer where others answer 404.
async fn is_invalid_name(response: &mut Response) -> bool {
    let mut body = Vec::new();
    while body.len() < MAX_ERROR_BYTES
        && let Ok(Some(chunk)) = response.chunk().await
    {
        body.extend(chunk);
    }
    has_error_code(&body, "NAME_INVALID")
}

/// Whether a body is the protocol's list of errors, and one of them has this code.
fn has_error_code(body: &[u8], code: &str) -> bool {
    let body: serde_json::Value = serde_json::from_slice(body).unwrap_or_default();
    let mut errors = body["errors"].as_array().into_iter().flatten();
    errors.any(|error| error["code"] == code)
}

#[cfg(test)]
mod tests {
    use super::has_error_code;

    #[test]
    fn only_the_code_of_an_error_counts() {
        let is_denied = |body: &str| has_error_code(body.as_bytes(), "DENIED");
        assert!(is_denied(
            r#"{"errors": [{"code": "X"}, {"code": "DENIED"}]}"#
        ));
        assert!(!is_denied(
            r#"{"errors": [{"code": "X", "message": "DENIED"}]}"#
        ));
        assert!(!is_denied("<h1>ACCESS DENIED</h1>"));
    }
}
