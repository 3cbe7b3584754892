//! Authenticates the viewer's requests, and refuses those from other origins.
//!
//! Listening on loopback keeps other machines out, and the token keeps out other users of this one.
//! That leaves web pages in the user's own browser. The `Host` check stops a page whose name was
//! rebound to 127.0.0.1. The `Origin` check stops a page on another local port, for which the
//! browser does send the cookie.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::{HeaderValue, Method, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Redirect, Response};
use parking_lot::Mutex;
use url::form_urlencoded;

use super::{Result, ViewerError};
use crate::state::Digest;

const HEADERS: [(&str, &str); 6] = [
    (
        "content-security-policy",
        // Browsers set style attributes of their own when text is typed over a selection.
        "default-src 'none'; script-src 'self'; style-src 'self'; style-src-attr 'unsafe-inline'; \
         img-src 'self'; font-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; \
         frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'",
    ),
    ("cache-control", "no-store"),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("referrer-policy", "same-origin"),
    ("x-content-type-options", "nosniff"),
];

pub struct RequestGuard {
    pub port: u16,
    pub token: String,
    /// The digest of the single-use code that may be traded for the token, until it has been.
    code: Mutex<Option<Digest>>,
}

/// The middleware that checks every request, and adds the security headers to every response.
pub async fn admit(
    State(guard): State<Arc<RequestGuard>>,
    request: Request,
    next: Next,
) -> Response {
    let mut response = match guard.intercept(&request) {
        Some(response) => response,
        None => next.run(request).await,
    };
    for (name, value) in HEADERS {
        (response.headers_mut()).insert(name, HeaderValue::from_static(value));
    }
    response
}

impl RequestGuard {
    pub fn new(port: u16) -> Result<RequestGuard> {
        let (token, code) = (random_token()?, Mutex::default());
        Ok(RequestGuard { port, token, code })
    }

    pub fn issue_code(&self) -> Result<String> {
        let code = random_token()?;
        *self.code.lock() = Some(Digest::of(code.as_bytes()));
        Ok(code)
    }

    fn redeem(&self, code: &str) -> bool {
        let given = Digest::of(code.as_bytes());
        self.code
            .lock()
            .take_if(|issued| *issued == given)
            .is_some()
    }

    /// The response to a request that must not reach its handler: a refusal, or the redirect of a
    /// sign-in.
    fn intercept(&self, request: &Request) -> Option<Response> {
        let path = request.uri().path();
        let is_api = path.starts_with("/api/");
        let Some(host) = header_text(request, "host").filter(|host| self.is_own_host(host)) else {
            let why = "the viewer answers only as 127.0.0.1 or localhost, on its own port";
            return Some((StatusCode::MISDIRECTED_REQUEST, why).into_response());
        };
        if is_cross_origin(request, host, is_api) {
            let why = "the viewer answers only its own page";
            return Some((StatusCode::FORBIDDEN, why).into_response());
        }
        let takes_post = path.starts_with("/api/studio/");
        let method = request.method();
        if !(method == Method::GET
            || method == Method::HEAD
            || method == Method::POST && takes_post)
        {
            let allowed = if takes_post {
                "GET,HEAD,POST"
            } else {
                "GET,HEAD"
            };
            let allowed = [(header::ALLOW, allowed)];
            let why = "the viewer changes nothing";
            return Some((StatusCode::METHOD_NOT_ALLOWED, allowed, why).into_response());
        }
        if is_api && !self.has_token(request) {
            return Some(no_token());
        }
        self.sign_in(request, request.uri().query().filter(|_| path == "/")?)
    }

    fn is_own_host(&self, host: &str) -> bool {
        let (name, port) = host.split_once(':').unwrap_or((host, "80"));
        (name == "127.0.0.1" || name.eq_ignore_ascii_case("localhost"))
            && port.parse() == Ok(self.port)
    }

    /// Browsers share cookies between ports, so each viewer names its own.
    fn cookie_prefix(&self) -> String {
        format!("pravo_serve_{}=", self.port)
    }

    fn has_token(&self, request: &Request) -> bool {
        let prefix = self.cookie_prefix();
        let cookies = header_text(request, "cookie")
            .unwrap_or_default()
            .split(';');
        let cookies = cookies.filter_map(|cookie| cookie.trim().strip_prefix(&prefix));
        let bearer = header_text(request, "authorization").and_then(|value| value.split_once(' '));
        let bearer = bearer.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
        (cookies.chain(bearer.map(|(_, token)| token))).any(|given| self.is_token(given))
    }

    /// Compares digests, so that the time taken says nothing about the token.
    fn is_token(&self, given: &str) -> bool {
        Digest::of(given.as_bytes()) == Digest::of(self.token.as_bytes())
    }

    /// Trades `?token=` or `?code=` for a cookie, and takes it out of the address bar.
    fn sign_in(&self, request: &Request, query: &str) -> Option<Response> {
        let (credentials, others): (Vec<_>, Vec<_>) = form_urlencoded::parse(query.as_bytes())
            .partition(|(name, _)| name == "token" || name == "code");
        let is_admitted = match credentials.first()? {
            (name, token) if name == "token" => self.is_token(token),
            // A browser may return to its start URL after the code is spent, so its cookie counts
            // too.
            (_, code) => self.redeem(code) || self.has_token(request),
        };
        if !is_admitted {
            return Some(no_token());
        }
        let mut rest = form_urlencoded::Serializer::for_suffix("/?".to_owned(), 2);
        let rest = rest.extend_pairs(others).finish();
        let (prefix, token) = (self.cookie_prefix(), &self.token);
        let cookie = format!("{prefix}{token}; Path=/; HttpOnly; SameSite=Strict");
        let onward = Redirect::to(rest.trim_end_matches('?'));
        Some(([(header::SET_COOKIE, cookie)], onward).into_response())
    }
}

fn random_token() -> Result<String> {
    let mut random = [0; 16];
    getrandom::fill(&mut random).map_err(ViewerError::Token)?;
    Ok(hex::encode(random))
}

fn no_token() -> Response {
    let why = "this needs the token of this run; open the address that \"pravo serve\" printed";
    let challenge = [(header::WWW_AUTHENTICATE, "Bearer")];
    (StatusCode::UNAUTHORIZED, challenge, why).into_response()
}

/// Whether a request comes from another origin. A link from elsewhere is let through to the page,
/// which holds no data, but never to the API.
fn is_cross_origin(request: &Request, host: &str, is_api: bool) -> bool {
    let origin = request.headers().get(header::ORIGIN);
    let site = header_text(request, "sec-fetch-site");
    let is_link = !is_api && header_text(request, "sec-fetch-mode") == Some("navigate");
    origin.is_some_and(|origin| *origin != format!("http://{host}"))
        || !is_link && site.is_some_and(|site| !matches!(site, "same-origin" | "none"))
}

/// A header as UTF-8. ASCII is not required, since another local server's cookie may hold any text.
fn header_text<'a>(request: &'a Request, name: &str) -> Option<&'a str> {
    str::from_utf8(request.headers().get(name)?.as_bytes()).ok()
}
