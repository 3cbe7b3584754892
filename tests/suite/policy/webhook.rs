//! `pravo webhook`, on loopback.

mod access;
mod audit;
mod cluster;
mod kit;
mod relay;
mod reviews;
mod server;
mod watch;

use std::io::Write;

use serde_json::json;

use super::kit::*;
use crate::support::{Scratch, issue_certificate};
use server::Server;

fn levels() -> String {
    let policy = |level| {
        format!(
            r#"{level}: pravo.#Policy & {{
                level: "{level}"
                rule: changes: [...{{name: string, if name =~ "{level}" {{error("the name\nhas {level}")}}}}]
            }}
            "#
        )
    };
    package(&["deny", "warn", "dryrun"].map(policy).concat())
}

fn naming(name: &str) -> serde_json::Value {
    review("CREATE", object("Pod", name))
}

#[test]
fn each_level_has_its_place_in_the_response() {
    let scratch = Scratch::new();
    let server = Server::start(scratch.write("rules/r.cue", levels()));
    assert_eq!(
        server.validate(&naming("fine")),
        json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": {"uid": "u-1", "allowed": true}})
    );
    let mut all = naming("deny-warn-dryrun");
    all["apiVersion"] = "admission.k8s.io/v1beta1".into();
    let answer = server.validate(&all);
    let said = |level| format!("[{level}] Pod/shop/deny-warn-dryrun: the name\\nhas {level}");
    assert_eq!(answer["apiVersion"], all["apiVersion"]);
    assert_eq!(
        answer["response"],
        json!({
            "uid": "u-1",
            "allowed": false,
            "status": {"code": 403, "reason": "Forbidden", "message": said("deny")},
            "warnings": [said("warn")],
            "auditAnnotations": {"dryrun": said("dryrun")},
        })
    );
    server.await_log(&said("dryrun"));

    assert_eq!(server.request("GET /healthz", b"").0, 200);
    let (_, metrics) = server.request("GET /metrics", b"");
    for line in [
        r#"pravo_webhook_requests_total{result="allowed"} 1"#,
        r#"pravo_webhook_requests_total{result="denied"} 1"#,
        r#"pravo_webhook_requests_total{result="rejected"} 0"#,
        r#"pravo_webhook_findings_total{effect="dryrun",policy="dryrun"} 1"#,
        r#"pravo_webhook_request_duration_seconds_bucket{le="+Inf"} 2"#,
        "pravo_webhook_request_duration_seconds_count 2",
        "pravo_webhook_policies 3",
    ] {
        assert!(
            metrics.lines().any(|have| have == line),
            "{line} is not in {metrics}"
        );
    }
}

#[test]
fn it_fails_closed() {
    let scratch = Scratch::new();
    let greedy =
        each(r#"name: string, if name == "greedy" {_x: strings.Repeat(name, 1000000000)}"#);
    let server = Server::start(scratch.write("rules/r.cue", greedy));
    let response = &server.validate(&naming("greedy"))["response"];
    assert_eq!(response["allowed"], false);
    assert!(
        response["status"]["message"]
            .as_str()
            .unwrap()
            .contains("limit"),
        "{response}"
    );
    for body in [
        "",
        "{",
        "[]",
        &object("Pod", "web").to_string(),
        &creating(json!({})).to_string(),
    ] {
        assert_eq!(
            server.request("POST /validate", body.as_bytes()).0,
            400,
            "{body}"
        );
    }
    let mut padded = naming("fine").to_string().into_bytes();
    padded.resize(8 << 20, b' ');
    assert_eq!(server.request("POST /validate", &padded).0, 200);
    padded.push(b' ');
    assert_eq!(server.request("POST /validate", &padded).0, 413);
    assert_eq!(server.request("GET /validate", b"").0, 405);
}

#[test]
fn edits_and_certificates_are_picked_up_and_a_broken_edit_is_not() {
    let scratch = Scratch::new();
    let banning = |name: &str| each(&format!("name: !={name:?}"));
    let mut server = Server::start(scratch.write("rules/r.cue", banning("a")));
    let allowed = |server: &Server| {
        ["a", "b"].map(|name| server.validate(&naming(name))["response"]["allowed"] == true)
    };
    assert_eq!(allowed(&server), [false, true]);

    scratch.write("rules/r.cue", banning("b"));
    server.await_log("reloaded the rules");
    assert_eq!(allowed(&server), [true, false]);

    scratch.write("rules/r.cue", "changes: [");
    server.await_log("cannot reload the rules");
    assert_eq!(allowed(&server), [true, false]);

    server.trusted = issue_certificate(&scratch);
    server.await_log("reloaded the certificate");
    assert_eq!(allowed(&server), [true, false]);
}

#[test]
fn sigterm_lets_a_request_in_flight_finish() {
    let scratch = Scratch::new();
    let mut server = Server::start(scratch.write("rules/r.cue", levels()));
    let body = naming("deny").to_string();
    let mut stream = server.begin("POST /validate", body.len());
    server.terminate();
    server.await_log("stopping");
    stream.write_all(body.as_bytes()).unwrap();
    let (status, answer) = server::finish(stream);
    assert!(
        status == 200 && answer.contains(r#""allowed":false"#),
        "{answer}"
    );
    assert_eq!(server.process.0.wait().unwrap().code(), Some(0));
}

#[test]
fn it_does_not_start_with_what_it_cannot_serve() {
    let scratch = Scratch::new();
    issue_certificate(&scratch);
    scratch
        .write("good.cue", NO_DESTROY)
        .write("joins.cue", r#"resources: [...{type: "Pod"}]"#);
    let start = |rest: &str| {
        scratch.run(&format!(
            "webhook --listen 127.0.0.1:0 --tls-cert tls.crt {rest}"
        ))
    };
    start("--tls-key tls.key -p joins.cue")
        .exits(6)
        .says("names resources");
    start("--tls-key tls.key -p missing").exits(6);
    start("--tls-key good.cue -p good.cue")
        .exits(1)
        .says("cannot use good.cue for TLS");
    scratch.write("old.key", scratch.read("tls.key"));
    issue_certificate(&scratch);
    start("--tls-key old.key -p good.cue")
        .exits(1)
        .says("cannot use old.key for TLS");
}

#[test]
fn an_edit_of_what_a_rule_embeds_or_imports_is_picked_up() {
    let scratch = Scratch::new();
    let library = |name: &str| format!("package names\n#Allowed: !={name:?}\n");
    let rule = |import: &str| {
        format!(
            r#"@extern(embed)
            import names "example.test/m/{import}:names"
            _banned: _ @embed(glob="banned/*.json")
            changes: [...{{name: names.#Allowed, for _, one in _banned {{name: !=one}}}}]"#
        )
    };
    scratch.as_module().write("names/n.cue", library("a"));
    scratch.write("rules/banned/1.json", r#""b""#);
    let server = Server::start(scratch.write("rules/r.cue", rule("names")));
    let comes_to_refuse = |expected: &str| {
        crate::support::eventually(|| {
            let refused = ["a", "b", "c", "d", "e", "f"]
                .into_iter()
                .filter(|name| server.validate(&naming(name))["response"]["allowed"] == false);
            let refused = String::from_iter(refused);
            (refused == expected).then_some(()).ok_or(refused)
        });
    };
    comes_to_refuse("ab");
    scratch.write("rules/banned/1.json", r#""c""#);
    comes_to_refuse("ac");
    scratch.write("rules/banned/2.json", r#""d""#);
    comes_to_refuse("acd");
    scratch.write("names/n.cue", library("e"));
    comes_to_refuse("cde");

    scratch.write("rules/r.cue", rule("later"));
    server.await_log("cannot reload the rules");
    scratch.write("later/n.cue", library("f"));
    comes_to_refuse("cdf");
}
