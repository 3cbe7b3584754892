//! A moved change is held to a rule under both addresses.

use serde_json::{Value, json};

use super::kit::*;
use crate::support::Scratch;

fn moved(from: &str, to: &str, action: &str) -> Value {
    let mut moved = change(to, action, json!({"n": 1}));
    moved["previous_addr"] = from.into();
    moved
}

/// As pravo lists it.
fn renamed_and_replaced() -> Value {
    plan(["move", "replace"].map(|action| moved("old.db", "tmp", action)))
}

#[test]
fn a_finding_is_reported_once_however_the_rule_is_written() {
    for rule in [
        NO_DESTROY.to_owned(),
        each(r#"name: !="db""#),
        each(r#"addr: !="tmp""#),
        each("after: n: 2"),
        r#"changes: [...], for c in changes if c.destroys {error("\(c.addr) goes")}"#.into(),
        r#"changes: [...], for c in changes if c.name == "db" {error("kept")}"#.into(),
        "changes: [...], _count: len(changes) & 0".into(),
    ] {
        assert_eq!(findings(&rule, &renamed_and_replaced()).len(), 1, "{rule}");
    }
    let two =
        each(r#"addr: string, if addr == "tmp" {error("one")}, if addr != "tmp" {error("two")}"#);
    assert_eq!(findings(&two, &renamed_and_replaced()).len(), 2);
}

#[test]
fn waivers_must_cover_both_addresses() {
    for (addresses, code) in [
        (r#""tmp""#, 5),
        (r#""old.db""#, 5),
        (r#""tmp", "old.*""#, 0),
    ] {
        let policy = format!(
            r#"keep: pravo.#Policy & {{
                waivers: [for a in [{addresses}] {{addr: a, until: "never", reason: "why"}}]
                rule: {NO_DESTROY}
            }}"#
        );
        let report = check(&package(&policy), &renamed_and_replaced(), "--json");
        assert_eq!(column(&report.exits(code).json(), "addr").len(), 1);
    }
}

#[test]
fn a_baseline_for_the_new_address_does_not_lift_a_finding_under_the_old_one() {
    let scratch = Scratch::new();
    scratch.write("rule.cue", each("after: n: 2"));
    scratch.write("moved.json", renamed_and_replaced().to_string());
    let unmoved = plan([change("tmp", "replace", json!({"n": 1}))]);
    scratch.write("unmoved.json", unmoved.to_string());
    for (known, code) in [("unmoved.json", 5), ("moved.json", 0)] {
        let report = scratch.run(&format!("check -p rule.cue --json {known}"));
        scratch.write("baseline.json", report.exits(5).stdout);
        let ran = scratch.run("check -p rule.cue --baseline baseline.json moved.json");
        ran.exits(code);
    }
}

#[test]
fn only_the_moved_changes_are_judged_again() {
    let others = (0..500).map(|n| change(&format!("n{n}"), "update", json!({"n": 1})));
    let input = plan(others.chain([moved("db", "tmp", "update")]));
    let ran = check(&each("after: n: 2"), &input, "-v --json").exits(5);
    let report = ran.says("evaluated 502 changes").json();
    assert_eq!(column(&report, "addr")[499..], ["n499", "db"]);
}

#[test]
fn a_finding_under_the_previous_address_shows_no_copy_of_another_change_s_secret() {
    let mut holder = change("key", "create", json!({"n": "hunter2-hunter2"}));
    holder["sensitive"] = json!([["n"]]);
    let mut copy = moved("db", "tmp", "update");
    copy["after"]["n"] = "hunter2-hunter2".into();
    let rule = each(r#"addr: string, if addr == "db" {after: n: "x"}"#);
    let ran = check(&rule, &plan([holder, copy]), "");
    ran.exits(5).never_says("hunter2");
}

#[test]
fn a_moved_change_is_explained_under_both_addresses() {
    let rule = each(r#"name: string, if name == "db" {after: n: 2}"#);
    for addr in ["tmp", "old.db"] {
        check(&rule, &renamed_and_replaced(), &format!("--explain {addr}"))
            .exits(5)
            .says("on tmp in input.json: violated")
            .says(r#"false: name is "tmp""#)
            .says("on old.db in input.json: violated")
            .says(r#"true: name is "db""#);
    }
}
