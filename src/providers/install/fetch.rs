//! HTTP for registries and mirrors.

use std::io::Write;
use std::path::Path;
use std::time::Duration;

use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderValue, LOCATION};
use reqwest::{Client, Response, StatusCode, redirect};
use secrecy::ExposeSecret;
use serde::de::DeserializeOwned;
use url::{Host, Position, Url};

use super::error::Problem;
use super::retry::{Failure, root_cause, with_retries};
use super::{Download, Origins, Subject};

pub const USER_AGENT: &str = concat!("pravo/", env!("CARGO_PKG_VERSION"));
pub const CONNECT_PATIENCE: Duration = Duration::from_secs(15);
const READ_PATIENCE: Duration = Duration::from_secs(60);
const MOST_REDIRECTS: usize = 10;
const LARGEST_DOCUMENT: u64 = 32 << 20;
const LARGEST_ARCHIVE: u64 = 4 << 30;

/// Makes the requests for one provider or module, and repeats those whose failure may pass.
pub struct Http<'a> {
    client: Client,
    pub(super) origins: &'a Origins,
    subject: Subject,
}

/// An answer of an API.
pub struct Page {
    pub body: Vec<u8>,
    pub headers: HeaderMap,
    /// The address that it came from, which its links are relative to.
    pub origin: Url,
}

impl<'a> Http<'a> {
    pub(super) fn new(origins: &'a Origins, subject: Subject) -> Result<Http<'a>, Problem> {
        let configured = Duration::from_secs(origins.config.timeout_seconds.unwrap_or(0).into());
        Ok(Http {
            client: http_client(configured)?,
            origins,
            subject,
        })
    }

    /// Asks an API with the token of `host`. `None` if there is no such page.
    pub async fn page(&self, url: &Url, host: &str) -> Result<Option<Page>, Problem> {
        let credentials = &self.origins.config.credentials;
        let bearer = self.bearer(host)?;
        let attempt = || async {
            let (response, origin) = self.get(url, bearer.as_ref()).await?;
            match response.status() {
                StatusCode::NOT_FOUND => Ok(None),
                status @ (StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN) => {
                    let advice = match &bearer {
                        None => credentials.advice(host),
                        Some(_) if origin.origin() != url.origin() => {
                            format!("the token for {host} does not follow a redirect to it")
                        }
                        Some(_) => format!("the token for {host} was not accepted"),
                    };
                    Err(Problem::request(&origin, format!("{status}; {advice}")).into())
                }
                _ => Ok(Some(Page {
                    headers: response.headers().clone(),
                    body: document(response).await?,
                    origin,
                })),
            }
        };
        let retries = self.origins.config.request_retries;
        self.retrying(retries, attempt).await
    }

    /// The document of a page, and the address that it came from.
    pub async fn json<T: DeserializeOwned>(
        &self,
        url: &Url,
        host: &str,
    ) -> Result<Option<(T, Url)>, Problem> {
        let page = self.page(url, host).await?;
        page.map(|page| Ok((page.json()?, page.origin))).transpose()
    }

    fn bearer(&self, host: &str) -> Result<Option<HeaderValue>, Problem> {
        let Some(token) = self.origins.config.credentials.token(host)? else {
            return Ok(None);
        };
        let header = HeaderValue::try_from(format!("Bearer {}", token.expose_secret()));
        let mut header = header.map_err(|_| Problem::BadToken(host.to_owned()))?;
        header.set_sensitive(true);
        Ok(Some(header))
    }

    pub async fn bytes(&self, url: &Url) -> Result<Vec<u8>, Problem> {
        let attempt = || async { document(self.get(url, None).await?.0).await };
        let retries = self.origins.config.request_retries;
        self.retrying(retries, attempt).await
    }

    /// Each attempt writes `file` from its start.
    pub async fn download(
        &self,
        url: &Url,
        file: &Path,
        retries: Option<u32>,
        token_of: Option<&str>,
    ) -> Result<(), Problem> {
        let bearer = token_of.map_or(Ok(None), |host| self.bearer(host))?;
        let attempt = || async {
            let (response, _) = self.get(url, bearer.as_ref()).await?;
            let mut file = fs_err::File::create(file).map_err(Problem::from)?;
            let progress = |bytes, total| self.report(Download::Advanced { bytes, total });
            copy(response, &mut file, LARGEST_ARCHIVE, progress).await
        };
        let retries = retries.or(self.origins.config.download_retries);
        let outcome = self.retrying(retries, attempt).await;
        self.report(Download::Ended);
        outcome
    }

    pub fn report(&self, news: Download<'_>) {
        (self.origins.observer)(&self.subject, news);
    }

    async fn retrying<T, F: Future<Output = Result<T, Failure>>>(
        &self,
        retries: Option<u32>,
        attempt: impl FnMut() -> F,
    ) -> Result<T, Problem> {
        let notify = |problem: &Problem, wait: Duration| {
            let warning = format!("{problem}; trying again in {:.1}s", wait.as_secs_f32());
            self.report(Download::Warning(&warning));
        };
        with_retries(retries, notify, attempt).await
    }

    /// The answer after any redirects, and its address.
    ///
    /// They are followed here because the client drops a token only for the step that changes
    /// host. It would send it again if that host redirected to itself.
    async fn get(
        &self,
        first: &Url,
        bearer: Option<&HeaderValue>,
    ) -> Result<(Response, Url), Failure> {
        let mut url = first.clone();
        for _ in 0..=MOST_REDIRECTS {
            if !is_secure(&url) {
                let cause = "only https is allowed, or http to this machine";
                return Err(Problem::request(&url, cause).into());
            }
            let mut request = self.client.get(url.clone());
            if let Some(bearer) = bearer.filter(|_| url.origin() == first.origin()) {
                request = request.header(AUTHORIZATION, bearer);
            }
            let response = request.send().await;
            let response = response.map_err(|cause| Failure::of_transport(&url, cause))?;
            match response.headers().get(LOCATION) {
                Some(next) if response.status().is_redirection() => {
                    url = link(&url, &String::from_utf8_lossy(next.as_bytes()))?;
                }
                _ => return Ok((response, url)),
            }
        }
        Err(Problem::request(first, "too many redirects").into())
    }
}

impl Page {
    pub fn json<T: DeserializeOwned>(&self) -> Result<T, Problem> {
        serde_json::from_slice(&self.body).map_err(|cause| {
            let cause = format!("the answer is not what the protocol says: {cause}");
            Problem::request(&self.origin, cause)
        })
    }
}

/// Follows no redirect, and waits at least as long as `patience`.
pub fn http_client(patience: Duration) -> std::io::Result<Client> {
    // This fails only if a provider is installed already.
    #[expect(
        deprecated,
        reason = "ring lacks post-quantum key exchange, but builds anywhere"
    )]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let client = Client::builder()
        .user_agent(USER_AGENT)
        .connect_timeout(CONNECT_PATIENCE.max(patience))
        .read_timeout(READ_PATIENCE.max(patience))
        .redirect(redirect::Policy::none())
        .build();
    client.map_err(|cause| std::io::Error::other(root_cause(&cause)))
}

pub fn link(base: &Url, reference: &str) -> Result<Url, Problem> {
    base.join(reference)
        .map_err(|cause| Problem::request(base, format!("it holds a bad link: {cause}")))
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

async fn document(response: Response) -> Result<Vec<u8>, Failure> {
    let mut body = Vec::new();
    copy(response, &mut body, LARGEST_DOCUMENT, |_, _| {}).await?;
    Ok(body)
}

/// Copies the body of a success. `progress` is given the bytes so far and the total.
async fn copy(
    mut response: Response,
    sink: &mut impl Write,
    limit: u64,
    progress: impl Fn(u64, Option<u64>),
) -> Result<(), Failure> {
    if !response.status().is_success() {
        return Err(Failure::of_status(&response));
    }
    let (url, total, mut bytes) = (response.url().clone(), response.content_length(), 0);
    let broken = |cause| Failure::of_transport(&url, cause);
    while let Some(chunk) = response.chunk().await.map_err(broken)? {
        bytes += chunk.len() as u64;
        if bytes.max(total.unwrap_or_default()) > limit {
            let cause = format!("it is larger than the limit of {} MiB", limit >> 20);
            return Err(Problem::request(&url, cause).into());
        }
        sink.write_all(&chunk).map_err(Problem::from)?;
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
