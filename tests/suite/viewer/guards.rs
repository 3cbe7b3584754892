//! Who may ask, from where, and that asking changes nothing.

use std::collections::BTreeMap;
use std::net::{TcpListener, TcpStream};
use std::path::PathBuf;

use rustix::process::{Pid, Signal, kill_process};

use super::server::Server;
use super::{applied, declare};
use crate::support::{Ran, Scratch, eventually, need};

fn empty_root() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("main.cue", "package main\n");
    scratch
}

#[test]
fn data_needs_the_token_of_this_run() {
    let scratch = empty_root();
    let [server, other] = [(); 2].map(|()| Server::start(&scratch, ""));
    assert_eq!(hex::decode(&server.token).unwrap().len(), 16);
    let (port, token) = (server.port, &server.token);
    assert_eq!(
        server.url,
        format!("http://127.0.0.1:{port}/?token={token}")
    );

    let status = |line, header: &str| server.send(line, &[&server.host(), header], b"").status;
    let cookie = format!("pravo_serve_{port}={token}");
    for (header, expected) in [
        ("Accept: */*".to_owned(), 401),
        ("Authorization: Bearer".to_owned(), 401),
        (other.bearer(), 401),
        (format!("Cookie: pravo_serve_{port}={}", other.token), 401),
        (format!("Cookie: pravo_serve_{port}="), 401),
        (server.bearer(), 200),
        (format!("Cookie: theirs=é; {cookie}"), 200),
    ] {
        assert_eq!(status("GET /api/log", &header), expected, "{header}");
    }
    assert_eq!(status("POST /api/studio/judge", "Accept: */*"), 401);
    assert_eq!(status("GET /api/nothing", "Accept: */*"), 401);

    let enter = |token| {
        let line = format!("GET /?token={token}&view=log");
        server.send(&line, &[&server.host()], b"")
    };
    let (entered, refused) = (enter(token), enter(&other.token));
    assert_eq!(entered.header("location"), Some("/?view=log"));
    assert_eq!(
        entered.header("set-cookie").unwrap(),
        format!("{cookie}; Path=/; HttpOnly; SameSite=Strict")
    );
    assert_eq!((refused.status, refused.header("set-cookie")), (401, None));
}

#[test]
fn the_opener_gets_a_code_that_works_once() {
    let mut scratch = empty_root();
    let script = "#!/bin/sh\necho \"$1\" > part && mv part opened\n";
    let mut install = scratch.program("sh");
    install.args(["-c", "cat > browser && chmod +x browser"]);
    Ran::with_input(&mut install, script).succeeds();
    let browser = scratch.path("browser");
    scratch.set("BROWSER", browser);
    let server = Server::start_and_open(&scratch, "");
    eventually(|| {
        std::fs::metadata(scratch.path("opened"))
            .map(drop)
            .map_err(|it| it.to_string())
    });
    let address = scratch.read("opened");
    assert!(!address.contains(&server.token), "{address}");
    let code = address.trim().split_once("/?code=").unwrap().1;

    let get = |path: &str, header: &str| {
        server.send(&format!("GET {path}"), &[&server.host(), header], b"")
    };
    let (entry, anyone) = (format!("/?code={code}"), "Accept: */*");
    let as_token = format!("Authorization: Bearer {code}");
    assert_eq!(get("/api/log", &as_token).status, 401);
    assert_eq!(get("/?code=0", anyone).status, 401);
    let first = get(&entry, anyone);
    let cookie = first
        .header("set-cookie")
        .unwrap()
        .split(';')
        .next()
        .unwrap();
    let cookie = format!("Cookie: {cookie}");
    assert_eq!(get("/api/log", &cookie).status, 200);
    let second = get(&entry, anyone);
    assert_eq!((second.status, second.header("set-cookie")), (401, None));
    assert_eq!(get(&entry, &cookie).header("location"), Some("/"));
}

#[test]
fn foreign_hosts_origins_and_methods_are_refused_despite_the_token() {
    let server = Server::start(&empty_root(), "");
    let port = server.port;
    for (host, expected) in [
        (format!("localhost:{port}"), 200),
        (format!("rebound.example:{port}"), 421),
        (format!("127.0.0.1.rebound.example:{port}"), 421),
        (format!("rebound.example@127.0.0.1:{port}"), 421),
        ("127.0.0.1".to_owned(), 421),
    ] {
        for line in ["GET /", "GET /api/log"] {
            let answer = server.send(line, &[&format!("Host: {host}"), &server.bearer()], b"");
            assert_eq!(answer.status, expected, "{line} as {host}");
        }
    }
    for (header, expected) in [
        (format!("Origin: http://127.0.0.1:{port}"), 200),
        ("Origin: http://127.0.0.1:1".to_owned(), 403),
        ("Origin: https://elsewhere.example".to_owned(), 403),
        ("Origin: null".to_owned(), 403),
        ("Sec-Fetch-Site: same-site".to_owned(), 403),
    ] {
        let headers: [&str; 3] = [&server.host(), &server.bearer(), &header];
        let answer = server.send("GET /api/log", &headers, b"");
        assert_eq!(answer.status, expected, "{header}");
    }
    for line in [
        "POST /",
        "POST /api/policies",
        "PUT /api/studio/plan",
        "DELETE /api/resource",
        "OPTIONS /api/log",
    ] {
        assert_eq!(server.ask(line, "").status, 405, "{line}");
    }
    assert_eq!(server.ask("HEAD /", "").status, 200);
}

/// Linux answers for all of 127.0.0.0/8, so a server that listened everywhere would be there too.
#[test]
#[cfg(target_os = "linux")]
fn it_listens_on_one_address() {
    let server = Server::start(&empty_root(), "");
    assert!(TcpStream::connect(("127.0.0.1", server.port)).is_ok());
    assert!(TcpStream::connect(("127.0.0.2", server.port)).is_err());
}

#[test]
fn it_says_why_it_cannot_start_and_stops_cleanly() {
    let scratch = empty_root();
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = taken.local_addr().unwrap().port();
    let ran = scratch.run(&format!("serve --no-open --port {port}"));
    ran.exits(1).says(&format!("listen on 127.0.0.1:{port}"));
    let ran = scratch.run("serve --no-open --plan absent.plan");
    ran.exits(1).says("absent.plan");

    let mut server = Server::start(&scratch, "");
    kill_process(Pid::from_child(&server.process), Signal::INT).unwrap();
    assert_eq!(server.process.wait().unwrap().code(), Some(0));
}

#[test]
fn a_request_can_name_no_file_but_a_plan_of_the_root() {
    let scratch = empty_root();
    let pod = "apiVersion: v1\nkind: Pod\nmetadata: {name: web}\n";
    scratch.write("pod.yaml", pod).write("../outside.plan", pod);
    let server = Server::start(&scratch, "");
    let outside = scratch.path("../outside.plan");
    for name in ["pod.yaml", "../outside.plan", outside.to_str().unwrap()] {
        let answer = server.ask(&format!("GET /api/document?key=file:{name}"), "");
        assert_eq!(answer.status, 404, "{name}: {}", answer.body);
    }
    let named = Server::start(&scratch, "--plan ../outside.plan");
    let subjects = named.get("subjects?key=file:../outside.plan");
    assert_eq!(subjects[0][1], "Pod");
}

fn files_around(scratch: &Scratch) -> BTreeMap<PathBuf, std::time::SystemTime> {
    let entries = walkdir::WalkDir::new(scratch.path("..")).into_iter();
    let stamped = entries.map(Result::unwrap).map(|entry| {
        let modified = entry.metadata().unwrap().modified().unwrap();
        (entry.into_path(), modified)
    });
    stamped.collect()
}

#[test]
fn looking_at_everything_writes_nothing_and_needs_no_provider() {
    let small = "small: #Policy & {rule: summary: add: <5}";
    let scratch = need!(applied(small));
    declare(
        &scratch,
        &format!("{small}\na: #File & {{filename: \"a\"}}"),
    );
    scratch.run("apply --auto-approve").succeeds();
    declare(&scratch, small);
    scratch.run("plan --out next.plan").succeeds();
    scratch.run("plan --store").succeeds();
    std::fs::remove_dir_all(scratch.plugins()).unwrap();

    let before = files_around(&scratch);
    let server = Server::start(&scratch, "");
    let key = server.drop_file("copy.plan", scratch.read("next.plan"));
    let trial = server.judge("summary: destroy: 0", &["state", &key]);
    assert_eq!(trial["results"][&key]["judged"]["standing"], "violated");
    assert!(server.everything().contains("directory_permission"));
    drop(server);
    assert_eq!(files_around(&scratch), before);
}
