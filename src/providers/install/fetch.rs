//! HTTP for registries and mirrors.

use std::io::Write;
use std::path::Path;
use std::time::Duration;

use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderValue, LOCATION};
use reqwest::{Client, Response, StatusCode, redirect};
use secrecy::ExposeSecret;
use serde::de::DeserializeOwned;
use url::{Host, Position, Url};

use super::error::{InstallProblem, RequestError, TokenAdvice};
use super::retry::{FailedAttempt, root_cause, with_retries};
use super::{DownloadEvent, DownloadTarget, InstallSettings};

pub const USER_AGENT: &str = concat!("pravo/", env!("CARGO_PKG_VERSION"));
pub const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
const READ_TIMEOUT: Duration = Duration::from_secs(60);
const MAX_REDIRECTS: usize = 10;
const MAX_DOCUMENT_BYTES: u64 = 32 << 20;
const MAX_ARCHIVE_BYTES: u64 = 4 << 30;

/// Makes the requests for one provider or module, and retries transient failures.
pub struct Http<'a> {
    client: Client,
    pub(super) settings: &'a InstallSettings,
    subject: DownloadTarget,
}

/// A successful response of a registry's or a mirror's API.
pub struct ApiResponse {
    pub body: Vec<u8>,
    pub headers: HeaderMap,
    /// The address that it came from, which its links are relative to.
    pub origin: Url,
}

impl<'a> Http<'a> {
    pub(super) fn new(
        settings: &'a InstallSettings,
        subject: DownloadTarget,
    ) -> Result<Http<'a>, InstallProblem> {
        let configured = Duration::from_secs(settings.config.timeout_seconds.unwrap_or(0).into());
        Ok(Http {
            client: http_client(configured)?,
            settings,
            subject,
        })
    }

    /// Gets `url` with the token of `host`. `None` for a 404.
    pub async fn get_api(
        &self,
        url: &Url,
        host: &str,
    ) -> Result<Option<ApiResponse>, InstallProblem> {
        let credentials = &self.settings.config.credentials;
        let bearer = self.bearer(host)?;
        let attempt = || async {
            let (response, origin) = self.get(url, bearer.as_ref()).await?;
            match response.status() {
                StatusCode::NOT_FOUND => Ok(None),
                status @ (StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN) => {
                    let host = host.to_owned();
                    let advice = match &bearer {
                        None => credentials.advice(host),
                        Some(_) if origin.origin() != url.origin() => {
                            TokenAdvice::Redirected { host }
                        }
                        Some(_) => TokenAdvice::Refused { host },
                    };
                    let cause = RequestError::Unauthorized { status, advice };
                    Err(InstallProblem::request(&origin, cause).into())
                }
                _ => Ok(Some(ApiResponse {
                    headers: response.headers().clone(),
                    body: document(response).await?,
                    origin,
                })),
            }
        };
        let retries = self.settings.config.request_retries;
        self.retrying(retries, attempt).await
    }

    /// Gets and parses a JSON document. Also returns its address after any redirects.
    pub async fn json<T: DeserializeOwned>(
        &self,
        url: &Url,
        host: &str,
    ) -> Result<Option<(T, Url)>, InstallProblem> {
        let page = self.get_api(url, host).await?;
        page.map(|page| Ok((page.json()?, page.origin))).transpose()
    }

    fn bearer(&self, host: &str) -> Result<Option<HeaderValue>, InstallProblem> {
        let Some(token) = self.settings.config.credentials.token(host)? else {
            return Ok(None);
        };
        let header = HeaderValue::try_from(format!("Bearer {}", token.expose_secret()));
        let mut header = header.map_err(|_| InstallProblem::BadToken(host.to_owned()))?;
        header.set_sensitive(true);
        Ok(Some(header))
    }

    pub async fn bytes(&self, url: &Url) -> Result<Vec<u8>, InstallProblem> {
        let attempt = || async { document(self.get(url, None).await?.0).await };
        let retries = self.settings.config.request_retries;
        self.retrying(retries, attempt).await
    }

    /// Downloads `url` to `file`, with the token of the host `token_of`. A retry starts over.
    pub async fn download(
        &self,
        url: &Url,
        file: &Path,
        retries: Option<u32>,
        token_of: Option<&str>,
    ) -> Result<(), InstallProblem> {
        let bearer = token_of.map_or(Ok(None), |host| self.bearer(host))?;
        let attempt = || async {
            let (response, _) = self.get(url, bearer.as_ref()).await?;
            let mut file = fs_err::File::create(file).map_err(InstallProblem::from)?;
            let progress = |bytes, total| self.report(DownloadEvent::Progress { bytes, total });
            copy(response, &mut file, MAX_ARCHIVE_BYTES, progress).await
        };
        let retries = retries.or(self.settings.config.download_retries);
        let outcome = self.retrying(retries, attempt).await;
        self.report(DownloadEvent::Ended);
        outcome
    }

    pub fn report(&self, event: DownloadEvent<'_>) {
        (self.settings.observer)(&self.subject, event);
    }

    async fn retrying<T, F: Future<Output = Result<T, FailedAttempt>>>(
        &self,
        retries: Option<u32>,
        attempt: impl FnMut() -> F,
    ) -> Result<T, InstallProblem> {
        let notify = |problem: &InstallProblem, wait: Duration| {
            let warning = format!("{problem}; trying again in {:.1}s", wait.as_secs_f32());
            self.report(DownloadEvent::Warning(&warning));
        };
        with_retries(retries, notify, attempt).await
    }

    /// Gets a URL, and returns the response and the address after any redirects.
    ///
    /// Redirects are followed here because reqwest drops the token only for the hop that changes
    /// host. It would send the token again if the new host redirected to itself.
    async fn get(
        &self,
        first: &Url,
        bearer: Option<&HeaderValue>,
    ) -> Result<(Response, Url), FailedAttempt> {
        let mut url = first.clone();
        for _ in 0..=MAX_REDIRECTS {
            if !is_secure(&url) {
                return Err(InstallProblem::request(&url, RequestError::Insecure).into());
            }
            let mut request = self.client.get(url.clone());
            if let Some(bearer) = bearer.filter(|_| url.origin() == first.origin()) {
                request = request.header(AUTHORIZATION, bearer);
            }
            let response = request.send().await;
            let response = response.map_err(|cause| FailedAttempt::of_transport(&url, cause))?;
            match response.headers().get(LOCATION) {
                Some(next) if response.status().is_redirection() => {
                    url = link(&url, &String::from_utf8_lossy(next.as_bytes()))?;
                }
                _ => return Ok((response, url)),
            }
        }
        Err(InstallProblem::request(first, RequestError::TooManyRedirects).into())
    }
}

impl ApiResponse {
    pub fn json<T: DeserializeOwned>(&self) -> Result<T, InstallProblem> {
        serde_json::from_slice(&self.body)
            .map_err(|cause| InstallProblem::request(&self.origin, RequestError::Malformed(cause)))
    }
}

/// A client that follows no redirects, and whose timeouts are at least `min_timeout`.
pub fn http_client(min_timeout: Duration) -> std::io::Result<Client> {
    // This fails only if rustls already has a crypto provider.
    #[expect(
        deprecated,
        reason = "ring lacks post-quantum key exchange, but builds anywhere"
    )]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let client = Client::builder()
        .user_agent(USER_AGENT)
        .connect_timeout(CONNECT_TIMEOUT.max(min_timeout))
        .read_timeout(READ_TIMEOUT.max(min_timeout))
        .redirect(redirect::Policy::none())
        .build();
    client.map_err(|cause| std::io::Error::other(root_cause(&cause)))
}

/// Resolves a possibly relative link against `base`.
pub fn link(base: &Url, reference: &str) -> Result<Url, InstallProblem> {
    base.join(reference)
        .map_err(|cause| InstallProblem::request(base, RequestError::BadLink(cause)))
}

/// The same address with a final slash, so that links go below it and not beside it.
pub fn as_folder(mut url: Url) -> Url {
    url.set_path(&format!("{}/", url.path().trim_end_matches('/')));
    url
}

/// `HOST[:PORT]`, without a user or a password.
pub fn authority(url: &Url) -> &str {
    &url[Position::BeforeHost..Position::AfterPort]
}

async fn document(response: Response) -> Result<Vec<u8>, FailedAttempt> {
    let mut body = Vec::new();
    copy(response, &mut body, MAX_DOCUMENT_BYTES, |_, _| {}).await?;
    Ok(body)
}

/// Copies the body of a success. `progress` is given the bytes so far and the total.
async fn copy(
    mut response: Response,
    sink: &mut impl Write,
    limit: u64,
    progress: impl Fn(u64, Option<u64>),
) -> Result<(), FailedAttempt> {
    if !response.status().is_success() {
        return Err(FailedAttempt::of_status(&response));
    }
    let (url, total, mut bytes) = (response.url().clone(), response.content_length(), 0);
    let broken = |cause| FailedAttempt::of_transport(&url, cause);
    while let Some(chunk) = response.chunk().await.map_err(broken)? {
        bytes += chunk.len() as u64;
        if bytes.max(total.unwrap_or_default()) > limit {
            let cause = RequestError::TooLarge {
                limit_mib: limit >> 20,
            };
            return Err(InstallProblem::request(&url, cause).into());
        }
        sink.write_all(&chunk).map_err(InstallProblem::from)?;
        progress(bytes, total);
    }
    Ok(())
}

fn is_secure(url: &Url) -> bool {
    match (url.scheme(), url.host()) {
        ("https", _) | ("http", Some(Host::Domain("localhost"))) => true,
        ("http", Some(Host::Ipv4(address))) => address.is_loopback(),
        ("http", Some(Host::Ipv6(address))) => address.is_loopback(),
        _ => false,
    }
}
