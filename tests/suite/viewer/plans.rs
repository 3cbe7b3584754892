//! A plan as a diff.

use serde_json::{Value, json};

use super::server::Server;
use super::{applied, declare};
use crate::support::{Scratch, need};

/// Each as `PATH: BEFORE > AFTER`.
fn changed_rows(server: &Server, change: &Value) -> Vec<String> {
    let plan = json!({"format_version": "1.2", "terraform_version": "1.11.5", "resource_changes": [
        {"address": "a_b.c", "mode": "managed", "type": "a_b", "name": "c", "change": change},
    ]});
    let key = server.drop_file("plan.json", plan.to_string());
    let answer = server.get(&format!("change?key={key}"));
    let said = |it: &Value| (it["text"].as_str().or(it["kind"].as_str()).unwrap_or("-")).to_owned();
    let rows = answer["rows"].as_array().unwrap().iter();
    let changed = rows.filter(|row| row["mark"] != "same").map(|row| {
        let path = row["path"].as_str().unwrap();
        format!("{path}: {} > {}", said(&row["before"]), said(&row["after"]))
    });
    changed.collect()
}

#[test]
fn a_move_is_shown_and_judged_and_an_unchanged_resource_is_not() {
    let scratch = Scratch::new();
    let server = Server::start(scratch.write("main.cue", "package main\n"), "");
    for previous in [json!(null), json!("a_b.old")] {
        let plan = json!({"format_version": "1.2", "resource_changes": [{
            "address": "a_b.c", "previous_address": previous, "mode": "managed", "type": "a_b",
            "name": "c", "change": {"actions": ["no-op"], "before": {}, "after": {}},
        }]});
        let key = server.drop_file("plan.json", plan.to_string());
        let [plan, change] = ["plan", "change"].map(|it| server.get(&format!("{it}?key={key}")));
        assert_eq!(plan["nothing_to_judge"], previous.is_null());
        let moved = previous.as_str().map(|from| format!("moved from {from}"));
        assert_eq!(change["explanation"], json!(Vec::from_iter(moved)));
    }
}

#[test]
fn a_diff_has_a_row_for_what_changes_and_no_other() {
    let scratch = Scratch::new();
    let server = Server::start(scratch.write("main.cue", "package main\n"), "");
    let cases: [(Value, Value, &[&str]); 8] = [
        (json!(null), json!({"a": 1}), &["x.a: - > 1"]),
        (json!({}), json!({"a": 1}), &["x.a: - > 1"]),
        (json!({"a": 1}), json!(null), &["x.a: 1 > -"]),
        (json!(null), json!([]), &["x: null > []"]),
        (json!("a"), json!(["a"]), &["x: a > -", "x[0]: - > a"]),
        (json!([2, 3, 4]), json!([1, 2, 3, 4]), &["x[0]: - > 1"]),
        (json!([1, 2, 3, 4]), json!([1, 3, 4]), &["x[1]: 2 > -"]),
        (
            json!([{"a": 1, "b": 1}]),
            json!([{"a": 1, "b": 2}]),
            &["x[0].b: 1 > 2"],
        ),
    ];
    for (before, after, expected) in cases {
        let change = json!({"actions": ["update"], "before": {"x": before}, "after": {"x": after}});
        assert_eq!(changed_rows(&server, &change), expected, "{change}");
    }
    let recomputed = json!({
        "actions": ["update"], "before": {"x": {"a": 1}}, "after": {}, "after_unknown": {"x": true},
    });
    assert_eq!(changed_rows(&server, &recomputed), ["x.a: 1 > unknown"]);
}

#[test]
fn an_edit_to_a_policy_is_shown_against_the_version_that_the_plan_was_made_from() {
    let scratch = need!(applied("small: #Policy & {rule: summary: add: <5}"));
    declare(
        &scratch,
        r#"small: #Policy & {level: "warn", rule: summary: add: <4}"#,
    );
    scratch.run("plan --out next.plan").succeeds();
    scratch.run("apply next.plan").succeeds();
    let plan = Server::start(&scratch, "").get("plan?key=file:next.plan");
    let edit = &plan["policy_edits"][0];
    let levels = ["old_terms", "terms"].map(|key| edit[key]["level"].clone());
    assert_eq!(levels, ["deny", "warn"]);
    let lines = edit["diff"].as_array().unwrap().iter();
    let signs = String::from_iter(lines.map(|line| line["sign"].as_str().unwrap()));
    assert_eq!(signs, " -+ ", "{edit}");
}

#[test]
fn a_file_that_an_embedded_glob_gains_makes_a_plan_stale() {
    let scratch = Scratch::new();
    let root = r#"@extern(embed)
        package main
        import "pravo.dev/pravo"
        _hosts: _ @embed(glob="hosts/*.json")
        count: pravo.#Output & {value: len(_hosts)}"#;
    (scratch.as_module().write("main.cue", root)).write("hosts/a.json", "1");
    scratch.run("plan --out next.plan").succeeds();
    let server = Server::start(&scratch, "");
    assert_ne!(server.get("plans")[0]["status"], "stale");
    scratch.write("hosts/b.json", "2");
    assert_eq!(server.get("plans")[0]["status"], "stale");
}
