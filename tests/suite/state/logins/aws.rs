//! STS, SSO, a container's agent and an instance's metadata on one port, in front of a bucket.
//!
//! An access key's id says how it was got: `deploy~base` is the role `deploy`, assumed by `base`.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};

use jiff::{SignedDuration, Timestamp};
use serde_json::json;

use crate::state::bucket::{Bucket, header, read_request};

/// In every secret key and token.
pub const HIDDEN: &str = "h1dden";
pub const WEB_TOKEN: &str = "h1dden-web";
pub const SSO_TOKEN: &str = "h1dden-sso";
pub const CONTAINER_TOKEN: &str = "h1dden-container";

pub struct Aws {
    pub url: String,
    server: Arc<Server>,
}

struct Server {
    bucket: Bucket,
    requests: Mutex<Vec<Request>>,
    /// Those of the next credentials, in seconds. The last one repeats.
    lives: Mutex<Vec<i64>>,
    is_busy: AtomicBool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Service {
    S3,
    Sts,
    Sso,
    Oidc,
    Container,
    Instance,
    Tunnel,
}

#[derive(Debug)]
pub struct Request {
    pub service: Service,
    pub method: String,
    pub path: String,
    pub is_proxied: bool,
    pub form: BTreeMap<String, String>,
    head: Vec<String>,
}

impl Aws {
    pub fn start(bucket: &Bucket, tls: Option<Arc<rustls::ServerConfig>>) -> Aws {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let scheme = if tls.is_some() { "https" } else { "http" };
        let url = format!("{scheme}://{}", listener.local_addr().unwrap());
        let server = Arc::new(Server {
            bucket: bucket.clone(),
            requests: Mutex::default(),
            lives: Mutex::new(vec![3600]),
            is_busy: AtomicBool::default(),
        });
        let serving = server.clone();
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (server, tls) = (serving.clone(), tls.clone());
                std::thread::spawn(move || match tls.map(rustls::ServerConnection::new) {
                    Some(tls) => server.serve(rustls::StreamOwned::new(tls.unwrap(), stream)),
                    None => server.serve(stream),
                });
            }
        });
        Aws { url, server }
    }

    pub fn grant(&self, lives: &[i64]) {
        *self.server.lives.lock().unwrap() = lives.into();
    }

    /// Answers the next request for credentials with 429.
    pub fn throttle(&self) {
        self.server.is_busy.store(true, Ordering::SeqCst);
    }

    pub fn requests(&self) -> MutexGuard<'_, Vec<Request>> {
        self.server.requests.lock().unwrap()
    }

    pub fn count(&self, service: Service) -> usize {
        let requests = self.requests();
        requests.iter().filter(|it| it.service == service).count()
    }

    /// Who has signed requests to the bucket. Forgets all requests.
    pub fn signers(&self) -> Vec<String> {
        let requests = std::mem::take(&mut *self.requests());
        let signed = requests.iter().filter(|it| it.service == Service::S3);
        Vec::from_iter(BTreeSet::from_iter(signed.map(|it| it.signer().into())))
    }
}

impl Request {
    fn new(head: Vec<String>, body: &[u8]) -> Option<Request> {
        let mut words = head.first()?.split(' ');
        let (method, target) = (words.next()?, words.next()?);
        let proxied = target.strip_prefix("http://");
        let path = proxied.map_or(target, |url| &url[url.find('/').unwrap()..]);
        let service = match (method, path) {
            ("CONNECT", _) => Service::Tunnel,
            ("POST", "/") => Service::Sts,
            ("POST", "/token") => Service::Oidc,
            (_, "/container") => Service::Container,
            _ if path.starts_with("/federation/") => Service::Sso,
            _ if path.starts_with("/latest/") => Service::Instance,
            _ => Service::S3,
        };
        Some(Request {
            service,
            method: method.into(),
            path: path.into(),
            is_proxied: proxied.is_some(),
            form: url::form_urlencoded::parse(body).into_owned().collect(),
            head,
        })
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        header(&self.head, name)
    }

    pub fn signer(&self) -> &str {
        let scope = (self.header("authorization")).and_then(|it| it.split_once("Credential="));
        scope.map_or("nobody", |(_, scope)| scope.split('/').next().unwrap())
    }
}

impl Server {
    fn serve(&self, stream: impl Read + Write) -> Option<()> {
        let mut reader = BufReader::new(stream);
        let (head, body) = read_request(&mut reader)?;
        let request = Request::new(head, &body)?;
        let answer = match request.service {
            Service::S3 => (self.bucket).forward(&(request.head.join("\r\n") + "\r\n"), &body),
            _ => {
                let (status, body) = match self.answer(&request) {
                    _ if self.is_busy.swap(false, Ordering::SeqCst) => (429, String::new()),
                    Some(body) => (200, body),
                    None => refusal(&request),
                };
                let head = format!(
                    "HTTP/1.1 {status} \r\nconnection: close\r\ncontent-length: {}\r\n\
                     x-aws-ec2-metadata-token-ttl-seconds: 21600\r\n\r\n",
                    body.len()
                );
                (head + &body).into()
            }
        };
        self.requests.lock().unwrap().push(request);
        reader.get_mut().write_all(&answer).ok()?;
        reader.get_mut().flush().ok()
    }

    fn answer(&self, request: &Request) -> Option<String> {
        let bears = |name, token| (request.header(name) == Some(token)).then_some(());
        let agent = |id| {
            let (token, expiry) = self.issue();
            let keys = json!({"Code": "Success", "AccessKeyId": id, "SecretAccessKey": HIDDEN,
                "Token": token, "Expiration": format!("{expiry:.0}")});
            Some(keys.to_string())
        };
        match (request.service, request.path.rsplit('/').next()?) {
            (Service::Sts, _) => self.assume_role(request),
            (Service::Sso, _) => {
                bears("x-amz-sso_bearer_token", SSO_TOKEN)?;
                let (token, expiry) = self.issue();
                let keys = json!({"accessKeyId": "sso", "secretAccessKey": HIDDEN,
                    "sessionToken": token, "expiration": expiry.as_millisecond()});
                Some(json!({"roleCredentials": keys}).to_string())
            }
            (Service::Oidc, _) => {
                Some(json!({"accessToken": SSO_TOKEN, "expiresIn": 3600}).to_string())
            }
            (Service::Container, _) => {
                bears("authorization", CONTAINER_TOKEN).and(agent("container"))
            }
            (Service::Instance, "role") => agent("instance"),
            (Service::Instance, "") => Some("role".into()),
            (Service::Instance, "token") => Some(HIDDEN.into()),
            _ => None,
        }
    }

    fn assume_role(&self, request: &Request) -> Option<String> {
        let caller = match request.form.get("WebIdentityToken") {
            Some(token) => (token == WEB_TOKEN).then_some("web")?,
            None => request.signer(),
        };
        let role = request.form.get("RoleArn")?.rsplit('/').next();
        let role = role.filter(|&role| role != "forbidden")?;
        let (action, (token, expiry)) = (&request.form["Action"], self.issue());
        Some(format!(
            "<{action}Response><{action}Result><Credentials>\
             <AccessKeyId>{role}~{caller}</AccessKeyId><SecretAccessKey>{HIDDEN}</SecretAccessKey>\
             <SessionToken>{token}</SessionToken><Expiration>{expiry:.3}</Expiration>\
             </Credentials></{action}Result></{action}Response>"
        ))
    }

    /// A session token, which ends in the life that it was given, and its expiry.
    fn issue(&self) -> (String, Timestamp) {
        let mut lives = self.lives.lock().unwrap();
        let life = match lives.len() {
            1 => lives[0],
            _ => lives.remove(0),
        };
        let expiry = Timestamp::now() + SignedDuration::from_secs(life);
        (format!("{HIDDEN}-{life}"), expiry)
    }
}

/// As AWS's do at times, it quotes the request.
fn refusal(request: &Request) -> (u16, String) {
    let web_token = request.form.get("WebIdentityToken").map(String::as_str);
    let quoted = (request.header("x-amz-security-token"))
        .or(request.header("x-amz-sso_bearer_token"))
        .or(web_token);
    let message = format!("Not with {}", quoted.unwrap_or("that"));
    if request.service == Service::Sso {
        let error = json!({"__type": "UnauthorizedException", "message": message});
        return (401, error.to_string());
    }
    let error = format!("<Code>AccessDenied</Code><Message>{message}</Message>");
    (
        403,
        format!("<ErrorResponse><Error>{error}</Error></ErrorResponse>"),
    )
}
