//! Plans and applies as programs read them.

use serde_json::{Value, json};

use super::{applied, plan};
use crate::providers::fixture::Fixture;

#[test]
fn a_secret_in_a_list_stays_hidden_when_it_moves() {
    let body = |list| {
        format!(
            r#"
        s: #Object & {{name: "s", secret: "hunter2"}}
        a: #Object & {{name: "a", extra: {list}}}"#
        )
    };
    let root = applied(&body(r#"[s.secret, "x"]"#));
    root.declare(&body(r#"["y", "x", "z", s.secret]"#));
    root.run("plan")
        .succeeds()
        .says(r#""z""#)
        .never_says("hunter2");
    root.run("plan --json --withhold-sensitive")
        .succeeds()
        .never_says("hunter2");
}

#[test]
fn the_document_has_its_keys_in_order() {
    let root = Fixture::new(r#"a: #Object & {name: "<a>", secret: "s", password: "p"}"#);
    let planned = plan(
        &root,
        "--actor kim --reason launch --withhold-sensitive=false",
    );
    let keys = |object: &Value| {
        object
            .as_object()
            .unwrap()
            .keys()
            .cloned()
            .collect::<Vec<_>>()
            .join(" ")
    };
    assert_eq!(
        keys(&planned),
        "format created actor reason summary stats changes outputs providers provider_sources"
    );
    let change = &planned["changes"][0];
    assert_eq!(
        keys(change),
        "addr mode type name action provider reasons after sensitive"
    );
    assert_eq!(
        [&change["after"]["secret"], &change["after"]["password"]],
        [&json!("s"), &Value::Null]
    );
    let withheld = plan(&root, "")["changes"][0]["after"].take();
    assert_eq!(
        [&withheld["secret"], &withheld["password"]],
        [&json!({"$sensitive": true}), &Value::Null]
    );
}

#[test]
fn an_apply_in_json_is_one_event_a_line() {
    let root = Fixture::new(r#"a: #Object & {name: "a"}, o: #Output & {value: a.id}"#);
    let events = |code| -> Vec<Value> {
        let ran = root.run("apply --auto-approve --json").exits(code);
        ran.stdout
            .lines()
            .map(|line| serde_json::from_str(line).unwrap())
            .collect()
    };
    let outline = |events: &[Value]| {
        let word = |event: &Value, key: &str| event[key].as_str().unwrap_or("-").to_owned();
        let words = events
            .iter()
            .map(|e| word(e, "kind") + " " + &word(e, "phase"));
        words.collect::<Vec<_>>().join(", ")
    };
    root.fault("a", "error");
    assert_eq!(
        outline(&events(1)),
        "plan done, lock done, create start, create error, error -"
    );
    root.fault("a", "");
    let events = events(0);
    assert_eq!(
        outline(&events),
        "plan done, lock done, create start, create done, apply done"
    );
    assert_eq!(events[0]["plan"]["summary"]["add"], 1);
    assert_eq!([&events[3]["id"], &events[4]["outputs"]["o"]], ["a", "a"]);
    assert_eq!(events[4]["txn"], events[1]["txn"]);
}

#[test]
fn the_log_has_the_part_of_a_long_value_that_changed() {
    let pad = "é".repeat(50_000);
    let body = |word| format!(r#"a: #Object & {{name: "a", value: "{pad} {word} {pad}"}}"#);
    let root = applied(&body("old"));
    super::apply(root.declare(&body("new")));
    let logged = super::last_transaction(&root)["changes"][0]["diff"].take();
    let diff = logged.as_str().unwrap();
    assert!(
        diff.contains("é old é") && diff.contains("é new é"),
        "{diff}"
    );
    assert!(diff.len() < 2000, "{diff}");
}
