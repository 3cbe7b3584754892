//! `pravo check --explain`.

use serde_json::{Value, json};

use super::kit::*;

fn input() -> Value {
    let after = json!({"size": 20, "id": unknown(), "pin": "hunter22", "copy": "hunter22", "all": Vec::from_iter(0..30)});
    let mut plan = plan([
        change("other", "delete", json!({})),
        change("web", "create", after),
    ]);
    plan["changes"][1]["sensitive"] = json!([["pin"]]);
    plan
}

#[test]
fn each_guard_is_shown_with_the_values_that_decided_it() {
    let rule = each(
        r#"writes: bool, after: _
if writes {
if after.size > 5 {after: size: <10}
if after.pin == "x" || after.copy == "x" {error("pin")}
if after.id == "x" {error("id")}
if after.none != _|_ {if after.none > 1 {error("none")}}
for n in after.all if n == 29 {error("last")}
}"#,
    );
    check(&rule, &input(), "--explain web")
        .exits(5)
        .says("Policy rule on web in input.json: violated\n  if writes  (rule.cue:3:4)\n      true: writes is true\n  if")
        .says("true: after.size is 20\n  if")
        .says("false: after.pin is (sensitive), after.copy is \"(sensitive)\"")
        .says("undecided: after.id is (known after apply)")
        .says("false: after.none is absent\n  if after.none > 1  (rule.cue:7:26)\n      not reached")
        .says("false at after.all.9: n is 9\n      true at after.all.29: n is 29\n      and 19 more")
        .never_says("hunter22");
    let report = check(&rule, &input(), "--explain other --json")
        .exits(5)
        .json();
    assert_eq!(report["explanations"][0]["verdict"], "holds");
    let runs = &report["explanations"][0]["guards"][0]["runs"];
    assert_eq!(
        *runs,
        json!([{"at": [], "result": "false", "values": ["writes is false"]}])
    );
}

#[test]
fn a_loop_over_the_changes_is_shown_at_the_one_that_is_asked_for() {
    let rule = r#"changes: [...], for c in changes if c.action == "update" {error("no")}"#;
    check(rule, &input(), "--explain web")
        .exits(0)
        .says(r#"false: c.action is "create""#)
        .never_says("delete");
}

#[test]
fn what_cannot_be_explained_is_an_error() {
    let said = |flags| check(NO_DESTROY, &input(), flags).exits(1);
    said("--explain wbe").says("no input has a change at wbe; did you mean web?");
    said("--explain web --format sarif").says("text or json");
}
