//! What the studio makes of a draft.

use serde_json::{Value, json};

use super::server::Server;
use super::{applied, declare};
use crate::support::{Scratch, need};

const POD: &str = "apiVersion: v1\nkind: Pod\nmetadata: {name: web}\n";

fn without_state() -> (Scratch, Server) {
    let scratch = Scratch::new();
    let server = Server::start(scratch.write("main.cue", "package main\n"), "");
    (scratch, server)
}

fn standing<'a>(trial: &'a Value, target: &str) -> &'a str {
    let standing = trial["results"][target]["judged"]["standing"].as_str();
    standing.unwrap_or_else(|| panic!("{target} was not judged: {trial}"))
}

#[test]
fn its_verdicts_are_those_of_the_command_line() {
    let old = r#"old: #File & {filename: "old", file_permission: "0600"}"#;
    let scratch = need!(applied(old));
    declare(&scratch, r#"new: #File & {filename: "new"}"#);
    scratch.run("plan --out next.plan").succeeds();
    let server = Server::start(&scratch, "");
    let written = |body| format!("changes: [...{{writes: bool, if writes {{after: {body}}}}}]");
    for (rule, of_plan, of_state) in [
        (written(r#"content: "x""#), "holds", "holds"),
        (written(r#"file_permission: "0600""#), "violated", "holds"),
        (written(r#"file_permission: "0777""#), "holds", "violated"),
        (written(r#"id: !="""#), "undecided", "holds"),
        (
            r#"resources: [...{name: "old"}]"#.into(),
            "violated",
            "holds",
        ),
    ] {
        let trial = server.judge(&rule, &["state", "file:next.plan"]);
        assert_eq!(standing(&trial, "file:next.plan"), of_plan, "{rule}");
        assert_eq!(standing(&trial, "state"), of_state, "{rule}");
        scratch.write("../draft.cue", &rule);
        let tested = scratch.run("policy test ../draft.cue --plan next.plan");
        tested.exits(if of_plan == "holds" { 0 } else { 5 });
    }
}

#[test]
fn what_an_apply_would_do_follows_the_terms() {
    let scratch = need!(applied(""));
    let fields = r#"
        pet: $dice.#Resource.random_pet & {}
        note: #File & {filename: "note", content: pet.id}
    "#;
    declare(&scratch, fields);
    scratch.run("plan --out next.plan").succeeds();
    let server = Server::start(&scratch, "");
    let text = r#"changes: [...{name: string, if name == "note" {after: content: !=""}}]"#;
    let waiver = json!({"addr": "note", "until": "never", "reason": "for now"});
    for (terms, expected) in [
        (json!({}), "refused"),
        (json!({"on_unknown": "warn"}), "warned"),
        (json!({"on_unknown": "recheck"}), "rechecked"),
        (json!({"level": "dryrun"}), "counted"),
        (json!({"waivers": [waiver]}), "passes"),
    ] {
        let draft = json!({"text": text, "terms": terms, "targets": ["file:next.plan"]});
        let trial = server
            .ask("POST /api/studio/judge", draft.to_string())
            .json();
        let verdict = &trial["results"]["file:next.plan"]["judged"];
        assert_eq!(verdict["consequence"], expected, "{terms}: {trial}");
    }
}

#[test]
fn a_fault_has_its_place_and_nothing_is_judged() {
    let scratch = need!(applied(r#"a: #File & {filename: "a"}"#));
    let server = Server::start(&scratch, "");
    for (guard, culprit, words) in [
        (r#"action == "destroy""#, r#""destroy""#, "delete"),
        (r#"type == "local_fil""#, r#""local_fil""#, "local_file"),
        ("absent", "absent", "not found"),
    ] {
        let rule = format!(
            "// Größe\nchanges: [...{{\naction: string, type: string\nif {guard} {{error(\"no\")}}\n}}]"
        );
        let trial = server.judge(&rule, &["state"]);
        let fault = &trial["faults"][0];
        assert!(fault.to_string().contains(words), "{trial}");
        let at = |end: &str| fault["place"][end].as_u64().unwrap() as usize;
        assert_eq!(&rule[at("from")..at("to")], culprit, "{trial}");
        assert_eq!((at("line"), &trial["results"]), (4, &json!({})));
    }
}

#[test]
fn a_runaway_rule_meets_a_limit_and_the_next_one_is_judged() {
    let (_scratch, server) = without_state();
    let pod = server.drop_file("pod.yaml", POD);
    for (package, runaway) in [
        ("strings", "strings.Repeat(name, 1000000000)"),
        ("list", "list.Range(0, len(name)*1e12, 1)"),
    ] {
        let body = format!("name: string, if name == \"web\" {{_x: {runaway}}}");
        let rule = format!("import {package:?}\nchanges: [...{{{body}}}]");
        let trial = server.judge(&rule, &[&pod]);
        assert_eq!(standing(&trial, &pod), "abandoned");
        let message = &trial["results"][&pod]["judged"]["findings"][0]["message"];
        assert!(message.as_str().unwrap().contains("limit"), "{trial}");
    }
    let deep = format!("changes: {}{}", "[".repeat(10_000), "]".repeat(10_000));
    assert!(server.judge(&deep, &[&pod])["faults"][0].is_object());
    let trial = server.judge("summary: add: <=1", &[&pod]);
    assert_eq!(standing(&trial, &pod), "holds");
}

#[test]
fn a_rule_may_have_32_kib() {
    let (_scratch, server) = without_state();
    let judge = |length: usize| {
        let text = format!("{:length$}", "summary: add: <=1");
        let draft = json!({"text": text, "targets": []});
        server.ask("POST /api/studio/judge", draft.to_string())
    };
    assert_eq!(judge(32 << 10).json()["faults"], json!([]));
    let refused = judge((32 << 10) + 1);
    assert_eq!(refused.status, 413);
    assert!(refused.body.contains("32 KiB"), "{}", refused.body);
    assert_eq!(server.ask("POST /api/studio/judge", "{").status, 400);
}

#[test]
fn a_dropped_file_stays_until_it_is_removed_or_replaced() {
    let (_scratch, server) = without_state();
    let keys = Vec::from_iter((1..=50).map(|n| server.drop_file(&format!("{n}.yaml"), POD)));
    let refused = server.ask("POST /api/studio/plan?name=1.yaml", "a list of chores");
    assert_eq!(refused.status, 422);
    assert!(refused.body.contains("1.yaml"), "{}", refused.body);
    let refused = server.ask("POST /api/studio/plan?name=51.yaml", POD);
    assert_eq!(refused.status, 413);
    assert!(refused.body.contains("50 files"), "{}", refused.body);

    let newer = server.drop_file("50.yaml", POD.replace("web", "db"));
    let removal = json!({"key": keys[1]}).to_string();
    server.ask("POST /api/studio/remove", removal).json();
    assert_eq!(server.get("plans").as_array().unwrap().len(), 49);
    let rule = r#"changes: [...{name: "web"}]"#;
    let trial = server.judge(rule, &[&keys[0], &keys[1], &keys[49], &newer]);
    assert_eq!(standing(&trial, &keys[0]), "holds");
    assert_eq!(standing(&trial, &newer), "violated");
    for gone in [&keys[1], &keys[49]] {
        assert!(trial["results"][gone]["not_judged"].is_string());
    }
}

#[test]
fn a_plan_file_that_was_saved_again_on_windows_is_still_found() {
    let scratch = need!(applied(""));
    declare(&scratch, r#"a: #File & {filename: "a"}"#);
    scratch.run("plan --out next.plan").succeeds();
    let printed = scratch.run("plan --json").succeeds().stdout;
    for (name, text) in [("saved", scratch.read("next.plan")), ("printed", printed)] {
        let text = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        let wide = Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes));
        scratch.write(&format!("plans/{name}-8"), text);
        scratch.write(&format!("plans/{name}-16"), wide);
    }
    let server = Server::start(&scratch, "");
    for name in ["saved-8", "saved-16", "printed-8", "printed-16"] {
        let key = format!("file:plans/{name}");
        let trial = server.judge("summary: add: 0", &[&key]);
        assert_eq!(standing(&trial, &key), "violated");
    }
}
