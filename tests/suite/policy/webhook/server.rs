//! A running webhook, and a client that trusts its certificate alone.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::path::PathBuf;

use rustls::pki_types::CertificateDer;
use rustls::{ClientConfig, ClientConnection, RootCertStore, StreamOwned};
use serde_json::Value;

use crate::support::{Process, Scratch, eventually, issue_certificate};

type Stream = StreamOwned<ClientConnection, TcpStream>;

pub struct Server {
    pub process: Process,
    pub address: String,
    pub trusted: CertificateDer<'static>,
    log: PathBuf,
}

impl Server {
    /// Serves the scratch root's `rules/`.
    pub fn start(scratch: &Scratch) -> Server {
        Server::start_with(scratch, "")
    }

    pub fn start_with(scratch: &Scratch, flags: &str) -> Server {
        let trusted = issue_certificate(scratch);
        let arguments = format!(
            "webhook -p rules --listen 127.0.0.1:0 --tls-cert tls.crt --tls-key tls.key {flags}"
        );
        let log = scratch.path("webhook.log");
        let process = Process::start(&mut scratch.command(&arguments), log.clone());
        let mut server = Server {
            process,
            address: String::new(),
            trusted,
            log,
        };
        let log = server.await_log("\n");
        let address = log
            .lines()
            .next()
            .unwrap()
            .split_once("listening on https://");
        server.address = address.unwrap_or_else(|| panic!("{log}")).1.to_owned();
        server
    }

    /// The log, once it has this text.
    #[track_caller]
    pub fn await_log(&self, text: &str) -> String {
        eventually(|| match std::fs::read_to_string(&self.log).unwrap() {
            log if log.contains(text) => Ok(log),
            log => Err(format!("{text:?} was never logged:\n{log}")),
        })
    }

    /// Waits until the page at this path has this text.
    #[track_caller]
    pub fn await_page(&self, path: &str, text: &str) {
        eventually(|| match self.request(&format!("GET {path}"), b"").1 {
            page if page.contains(text) => Ok(()),
            page => Err(format!("{path} never had {text:?}:\n{page}")),
        });
    }

    pub fn terminate(&self) {
        let process = rustix::process::Pid::from_child(&self.process.0);
        rustix::process::kill_process(process, rustix::process::Signal::TERM).unwrap();
    }

    /// Sends the head of a request, and waits until the server asks for the body.
    pub fn begin(&self, line: &str, length: usize) -> Stream {
        let mut roots = RootCertStore::empty();
        roots.add(self.trusted.clone()).unwrap();
        #[expect(
            deprecated,
            reason = "ring lacks post-quantum key exchange, but builds anywhere"
        )]
        let config =
            ClientConfig::builder_with_provider(rustls::crypto::ring::default_provider().into());
        let config = config.with_safe_default_protocol_versions().unwrap();
        let config = config.with_root_certificates(roots).with_no_client_auth();
        let connection = ClientConnection::new(config.into(), "127.0.0.1".try_into().unwrap());
        let mut stream = Stream::new(
            connection.unwrap(),
            TcpStream::connect(&self.address).unwrap(),
        );
        let head = "Host: test\r\nConnection: close\r\nExpect: 100-continue";
        write!(
            stream,
            "{line} HTTP/1.1\r\n{head}\r\nContent-Length: {length}\r\n\r\n"
        )
        .unwrap();
        if length > 0 {
            let mut invitation = *b"HTTP/1.1 100 Continue\r\n\r\n";
            stream.read_exact(&mut invitation).unwrap();
        }
        stream
    }

    pub fn request(&self, line: &str, body: &[u8]) -> (u16, String) {
        let mut stream = self.begin(line, body.len());
        stream.write_all(body).unwrap();
        finish(stream)
    }

    #[track_caller]
    pub fn validate(&self, review: &Value) -> Value {
        let (status, body) =
            self.request("POST /validate?timeout=10s", review.to_string().as_bytes());
        assert_eq!(status, 200, "{body}");
        serde_json::from_str(&body).unwrap()
    }
}

/// The status and the body of the response.
pub fn finish(mut stream: Stream) -> (u16, String) {
    let mut response = String::new();
    stream.read_to_string(&mut response).unwrap();
    let (head, body) = response.split_once("\r\n\r\n").unwrap();
    (
        head.split(' ').nth(1).unwrap().parse().unwrap(),
        body.to_owned(),
    )
}
