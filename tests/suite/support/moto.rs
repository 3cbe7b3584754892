//! moto, which stands in for AWS on loopback.

use std::io::Write;
use std::net::{TcpListener, TcpStream};
use std::path::Path;

use super::{Process, Scratch, eventually};

pub struct Moto {
    _server: Process,
    pub url: String,
}

impl Moto {
    pub fn start(program: &Path, scratch: &Scratch) -> Moto {
        let address = TcpListener::bind("127.0.0.1:0")
            .unwrap()
            .local_addr()
            .unwrap();
        let mut command = scratch.program(program);
        command.args(["-H", "127.0.0.1", "-p", &address.port().to_string()]);
        let _server = Process::start(&mut command, scratch.home().join("moto.log"));
        eventually(|| TcpStream::connect(address).map_err(|error| format!("moto: {error}")));
        let url = format!("http://{address}");
        Moto { _server, url }
    }

    pub fn create_bucket(&self, name: &str) {
        let host = self.url.trim_start_matches("http://");
        let mut stream = TcpStream::connect(host).unwrap();
        write!(
            stream,
            "PUT /{name} HTTP/1.0\r\nHost: {host}\r\nContent-Length: 0\r\n\r\n"
        )
        .unwrap();
        let answer = std::io::read_to_string(stream).unwrap();
        assert!(answer.contains(" 200 "), "{answer}");
    }
}
