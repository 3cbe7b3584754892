//! A bucket on moto, behind a proxy that counts requests and can be told to misbehave.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex, OnceLock};

use super::estate::wait_until;
use crate::support::program;

const ERROR_DOCUMENT: &str = "<Error><Code>Trouble</Code><Message>Try later.</Message>\
                              <CanonicalRequest>x-amz-security-token:t0ken</CanonicalRequest></Error>";

/// What becomes of one request.
#[derive(Clone, Copy, PartialEq)]
pub enum Fate {
    Served,
    /// Answered with this status, and not passed on.
    Status(u16),
    /// Passed on, but the connection closes before the answer.
    AnswerLost,
    /// Passed on, but answered with a 500, so that the client sends it again.
    DoneButFailed,
    /// A listing comes two keys at a time.
    Paged,
    HungUp,
    Stalled,
    ConditionsIgnored,
}

/// Given a request's method and path, as in `PUT /bucket/edge/meta.json`.
type Rule = Box<dyn FnMut(&str) -> Fate + Send>;

#[derive(Clone)]
pub struct Bucket {
    pub name: String,
    pub endpoint: String,
    proxy: Arc<Proxy>,
}

struct Proxy {
    moto: SocketAddr,
    rule: Mutex<Rule>,
    requests: Mutex<Vec<String>>,
    /// moto takes no lock between checking a condition and writing, as S3 does.
    one_at_a_time: Mutex<()>,
}

impl Bucket {
    pub fn new() -> Option<Bucket> {
        let proxy = Arc::new(Proxy {
            moto: moto()?,
            rule: Mutex::new(Box::new(|_| Fate::Served)),
            requests: Mutex::default(),
            one_at_a_time: Mutex::default(),
        });
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap();
        let name = format!("state-{}", address.port());
        let create = format!("PUT /{name} HTTP/1.1\r\nhost: {address}\r\ncontent-length: 0\r\n");
        assert!(proxy.forward(&create, b"").starts_with(b"HTTP/1.1 200"));
        let serving = proxy.clone();
        std::thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let proxy = serving.clone();
                std::thread::spawn(move || proxy.serve(client));
            }
        });
        let endpoint = format!("http://{address}");
        Some(Bucket {
            name,
            endpoint,
            proxy,
        })
    }

    pub fn enable_versioning(&self) {
        let body = "<VersioningConfiguration><Status>Enabled</Status></VersioningConfiguration>";
        let (name, host, length) = (&self.name, self.proxy.moto, body.len());
        let head = format!(
            "PUT /{name}?versioning HTTP/1.1\r\nhost: {host}\r\ncontent-length: {length}\r\n"
        );
        let answer = self.proxy.forward(&head, body.as_bytes());
        assert!(answer.starts_with(b"HTTP/1.1 200"));
    }

    /// Sends a request to the server behind the proxy, and returns the whole answer.
    pub fn forward(&self, head: &str, body: &[u8]) -> Vec<u8> {
        self.proxy.forward(head, body)
    }

    pub fn decide(&self, rule: impl FnMut(&str) -> Fate + Send + 'static) {
        *self.proxy.rule.lock().unwrap() = Box::new(rule);
    }

    pub fn heal(&self) {
        self.decide(|_| Fate::Served);
    }

    /// Those since the last call.
    pub fn requests(&self) -> Vec<String> {
        std::mem::take(&mut self.proxy.requests.lock().unwrap())
    }
}

impl Proxy {
    fn serve(&self, mut client: TcpStream) -> Option<()> {
        let mut reader = BufReader::new(&client);
        let (mut head, mut body) = read_request(&mut reader)?;
        let request = head.first()?.trim_end_matches(" HTTP/1.1").to_owned();
        let fate = self.rule.lock().unwrap()(&request);
        self.requests.lock().unwrap().push(request);
        head.retain(|line| !(fate == Fate::ConditionsIgnored && line.starts_with("if-")));
        let head = head.join("\r\n") + "\r\n";
        let answer = match fate {
            Fate::Served | Fate::ConditionsIgnored => self.forward(&head, &body),
            Fate::Paged => self.forward(&head.replacen('?', "?max-keys=2&", 1), &body),
            Fate::Status(status) => trouble(status),
            Fate::DoneButFailed => {
                self.forward(&head, &body);
                trouble(500)
            }
            Fate::AnswerLost => {
                self.forward(&head, &body);
                return None;
            }
            Fate::HungUp => return None,
            Fate::Stalled => return reader.read_to_end(&mut body).ok().map(drop),
        };
        client.write_all(&answer).ok()
    }

    fn forward(&self, head: &str, body: &[u8]) -> Vec<u8> {
        let _turn = self.one_at_a_time.lock().unwrap();
        let mut moto = TcpStream::connect(self.moto).unwrap();
        let request = [head.as_bytes(), b"connection: close\r\n\r\n", body].concat();
        moto.write_all(&request).unwrap();
        let mut answer = Vec::new();
        moto.read_to_end(&mut answer).ok();
        answer
    }
}

/// The lines of its head, and its body.
pub fn read_request(reader: &mut impl BufRead) -> Option<(Vec<String>, Vec<u8>)> {
    let lines = reader.lines().map_while(Result::ok);
    let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
    let mut body = vec![0; header(&head, "content-length").map_or(0, |it| it.parse().unwrap())];
    reader.read_exact(&mut body).ok()?;
    Some((head, body))
}

pub fn header<'a>(head: &'a [String], name: &str) -> Option<&'a str> {
    let mut headers = head.iter().filter_map(|line| line.split_once(": "));
    headers.find_map(|(key, value)| key.eq_ignore_ascii_case(name).then_some(value))
}

fn trouble(status: u16) -> Vec<u8> {
    format!("HTTP/1.1 {status} Trouble\r\nconnection: close\r\n\r\n{ERROR_DOCUMENT}").into()
}

/// One server for all tests. It ends when this process closes the pipe to its shell.
fn moto() -> Option<SocketAddr> {
    static SERVER: OnceLock<(SocketAddr, Child)> = OnceLock::new();
    let program = program("moto_server")?;
    let (address, _) = SERVER.get_or_init(|| {
        let address = TcpListener::bind("127.0.0.1:0")
            .unwrap()
            .local_addr()
            .unwrap();
        let mut shell = Command::new("sh");
        shell.args(["-c", r#""$0" -H 127.0.0.1 -p "$1" & read -r _; kill $!"#]);
        shell.arg(program).arg(address.port().to_string());
        shell.env("AWS_EC2_METADATA_DISABLED", "true");
        shell
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        let server = (address, shell.spawn().unwrap());
        wait_until("moto listens", || TcpStream::connect(address).is_ok());
        server
    });
    Some(*address)
}
