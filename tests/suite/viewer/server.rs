//! A running viewer, and a client that sends exactly the headers that it is given.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::process::{Child, Stdio};

use serde_json::{Value, json};

use crate::support::Scratch;

pub struct Server {
    pub process: Child,
    pub port: u16,
    pub token: String,
    pub url: String,
}

pub struct Answer {
    pub status: u16,
    pub head: String,
    pub body: String,
}

impl Server {
    pub fn start(scratch: &Scratch, flags: &str) -> Server {
        Server::start_and_open(scratch, &format!("--no-open {flags}"))
    }

    /// The scratch must have a `BROWSER`.
    pub fn start_and_open(scratch: &Scratch, flags: &str) -> Server {
        let mut command = scratch.command(&format!("serve --json {flags}"));
        let mut process = command.stdout(Stdio::piped()).spawn().unwrap();
        let printed = serde_json::Deserializer::from_reader(process.stdout.as_mut().unwrap());
        let printed: Value = printed.into_iter().next().unwrap().unwrap();
        let text = |key: &str| printed[key].as_str().unwrap_or_else(|| panic!("{printed}"));
        Server {
            token: text("token").to_owned(),
            url: text("url").to_owned(),
            port: printed["port"].as_u64().unwrap().try_into().unwrap(),
            process,
        }
    }

    pub fn host(&self) -> String {
        format!("Host: 127.0.0.1:{}", self.port)
    }

    pub fn bearer(&self) -> String {
        format!("Authorization: Bearer {}", self.token)
    }

    pub fn send(&self, line: &str, headers: &[&str], body: &[u8]) -> Answer {
        let mut stream = TcpStream::connect(("127.0.0.1", self.port)).unwrap();
        let (headers, length) = (headers.join("\r\n"), body.len());
        let rest = format!("Connection: close\r\nContent-Length: {length}\r\n\r\n");
        let head = format!("{line} HTTP/1.1\r\n{headers}\r\n{rest}");
        stream.write_all(&[head.as_bytes(), body].concat()).unwrap();
        let mut response = String::new();
        stream.read_to_string(&mut response).unwrap();
        let (head, body) = response.split_once("\r\n\r\n").unwrap();
        Answer {
            status: head.split(' ').nth(1).unwrap().parse().unwrap(),
            head: head.to_owned(),
            body: body.to_owned(),
        }
    }

    /// As the page would.
    pub fn ask(&self, line: &str, body: impl AsRef<[u8]>) -> Answer {
        self.send(line, &[&self.host(), &self.bearer()], body.as_ref())
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> Value {
        self.ask(&format!("GET /api/{path}"), "").json()
    }

    #[track_caller]
    pub fn judge(&self, rule: &str, targets: &[&str]) -> Value {
        let draft = json!({"text": rule, "targets": targets});
        self.ask("POST /api/studio/judge", draft.to_string()).json()
    }

    /// Returns the file's key.
    #[track_caller]
    pub fn drop_file(&self, name: &str, content: impl AsRef<[u8]>) -> String {
        let answer = self.ask(&format!("POST /api/studio/plan?name={name}"), content);
        answer.json()["key"].as_str().unwrap().to_owned()
    }

    /// All that the page could show without a rule of its own.
    pub fn everything(&self) -> String {
        let each = |path: &str, key: &str| {
            let listed = self.get(path);
            let entries = listed.as_array().unwrap().iter();
            Vec::from_iter(entries.map(|entry| encoded(entry[key].as_str().unwrap())))
        };
        let lists = "overview policies resources outputs plans log studio/names";
        let mut paths = Vec::from_iter(lists.split(' ').map(String::from));
        for addr in each("resources", "addr") {
            paths.extend(["resource", "writer"].map(|it| format!("{it}?addr={addr}")));
        }
        for entry in self.get("log")["found"].as_array().unwrap() {
            let id = entry["id"].as_str().unwrap();
            paths.push(format!("transaction?id={id}"));
        }
        for key in each("plans", "key").iter().chain([&"state".to_owned()]) {
            paths.extend(["plan", "subjects", "document"].map(|it| format!("{it}?key={key}")));
            paths.extend(["links", "overlay"].map(|it| format!("{it}?key={key}")));
            let subjects = self.get(&format!("subjects?key={key}"));
            let indices = 0..subjects.as_array().unwrap().len();
            paths.extend(indices.map(|index| format!("change?key={key}&index={index}")));
        }
        let answers = paths.iter().map(|it| format!("{it}: {}\n", self.get(it)));
        answers.collect()
    }
}

fn encoded(text: &str) -> String {
    url::form_urlencoded::byte_serialize(text.as_bytes()).collect()
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

impl Answer {
    #[track_caller]
    pub fn json(&self) -> Value {
        assert_eq!(self.status, 200, "{}", self.body);
        serde_json::from_str(&self.body).unwrap()
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        (self.head.lines()).find_map(|line| line.strip_prefix(name)?.strip_prefix(": "))
    }
}
