//! Tags, what is kept, and when things may change.

use serde_json::{Value, json};

use super::*;
use crate::policy::kit::Verdict::Undecided;

pub const ALWAYS_OPEN: &str = r#"#ChangeWindow & {#from: 0, #until: 24, #days: [
    "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"]}"#;
pub const PAST_FREEZE: &str =
    r#"#Freeze & {#from: "2001-01-01T00:00:00Z", #until: "2002-01-01T00:00:00Z"}"#;

fn one(addr: &str, action: &str) -> Value {
    plan([change(addr, action, json!({}))])
}

fn moved(from: &str, to: &str, action: &str) -> Value {
    with(one(to, action), "changes/0/previous_addr", from.into())
}

fn tags() -> Vec<Case> {
    let owned = json!({"owner": "web"});
    let labelled = with(object("Pod", "web"), "metadata/labels", owned.clone());
    let scale = object("Scale", "web");
    let cases = [
        (creating(json!({"tags": owned})), Holds),
        (creating(json!({"labels": owned})), Holds),
        (creating(json!({"tags": null, "tags_all": owned})), Holds),
        (
            creating(json!({"tags": unknown(), "tags_all": {"owner": "web", "id": unknown()}})),
            Holds,
        ),
        // A provider's `ignore_tags` keeps a resource's own tag out of `tags_all`.
        (creating(json!({"tags": owned, "tags_all": {}})), Violated),
        (
            creating(json!({"tags": owned, "tags_all": unknown()})),
            Undecided,
        ),
        (creating(json!({"size": 1})), Holds),
        (plan([change("a", "delete", json!({"tags": null}))]), Holds),
        (labelled, Holds),
        (object("Pod", "web"), Violated),
        (creating(json!({"tags": null})), Violated),
        (creating(json!({"tags": {}, "labels": owned})), Violated),
        (creating(json!({"tags": {"owner": ""}})), Violated),
        (creating(json!({"tags": {"owner": null}})), Violated),
        (creating(json!({"tags": unknown()})), Undecided),
        (creating(json!({"tags": {"owner": unknown()}})), Undecided),
        (updating(scale.clone(), scale, "scale"), Holds),
    ];
    under("#RequiredTags", cases)
}

fn kept() -> Vec<Case> {
    let types = [
        (one("a", "delete"), Violated),
        (one("a", "replace"), Violated),
        (one("a", "update"), Holds),
        (tofu_plan(&["delete"]), Holds),
    ];
    let from = |addr: &str| {
        let key = "resource_changes/0/previous_address";
        with(tofu_plan(&["no-op"]), key, addr.into())
    };
    let addresses = [
        (one("db", "delete"), Violated),
        (one("db", "replace"), Violated),
        (one("db.replica", "delete"), Violated),
        (one("db[0]", "delete"), Violated),
        (moved("db", "store", "move"), Violated),
        (moved("db", "store", "update"), Violated),
        (tofu_plan(&["delete"]), Violated),
        (tofu_plan(&["create", "delete"]), Violated),
        (tofu_plan(&["forget"]), Violated),
        (from(r#"aws_s3_bucket.old["a"]"#), Violated),
        (review("DELETE", object("Secret", "tls")), Violated),
        (one("db", "update"), Holds),
        (one("db2", "delete"), Holds),
        (one("old_db", "delete"), Holds),
        (one("aws_s3_bucket_policy.a", "delete"), Holds),
        (moved("store", "db", "move"), Holds),
        (from("module.old.aws_s3_bucket.logs"), Holds),
        (review("DELETE", object("Secret", "tls.old")), Holds),
    ];
    let keep = r#"#KeepAddresses & {#addresses: ["db", "aws_s3_bucket.*", "Secret/*/tls"]}"#;
    let types = under(r#"#KeepTypes & {#types: ["thing"]}"#, types);
    [types, under(keep, addresses)].concat()
}

fn times() -> Vec<Case> {
    let freeze = PAST_FREEZE.replace("2002", "9002");
    let while_closed = || {
        let read = with(one("a", "no-op"), "changes/0/mode", "data".into());
        [
            (one("a", "create"), Violated),
            (one("a", "delete"), Violated),
            (moved("a", "b", "move"), Violated),
            (tofu_plan(&["forget"]), Violated),
            (tofu_plan(&["no-op"]), Holds),
            (read, Holds),
            (review("CONNECT", object("PodExecOptions", "web")), Holds),
        ]
    };
    let tables = [
        under("#ChangeWindow & {#days: []}", while_closed()),
        under(&freeze, while_closed()),
        under(ALWAYS_OPEN, [(moved("a", "b", "move"), Holds)]),
        under(PAST_FREEZE, [(moved("a", "b", "move"), Holds)]),
    ];
    tables.concat()
}

pub fn cases() -> Vec<Case> {
    [tags(), kept(), times()].concat()
}

#[test]
fn verdicts() {
    expect_together(cases());
}

#[test]
fn a_finding_names_the_missing_tag() {
    let two = rule(r#"#RequiredTags & {#keys: ["owner", "team"]}"#);
    check(&two, &creating(json!({"tags": {"owner": "web"}})), "")
        .exits(5)
        .says("a: the tag team is missing or empty");
}

#[test]
fn change_window_and_freeze() {
    let input = creating(json!({}));
    let at = |rule: &str, time: &str| check(rule, &input, &format!("--at {time}"));
    let window = rule("#ChangeWindow");
    at(&window, "2027-03-01T08:00:00Z").exits(0);
    at(&window, "2027-03-05T16:59:59.9Z").exits(0);
    at(&window, "2027-03-01T08:59:00+01:00")
        .exits(5)
        .says("a: create outside the change window, Monday 07:59 UTC");
    at(&window, "2027-03-05T17:00:00Z").exits(5);
    at(&window, "2027-03-06T12:00:00Z")
        .exits(5)
        .says("Saturday 12:00 UTC");
    at(
        &rule(r#"#ChangeWindow & {#days: ["Saturday"], #until: 13}"#),
        "2027-03-06T12:00:00Z",
    )
    .exits(0);

    let freeze =
        rule(r#"#Freeze & {#from: "2027-12-20T00:00:00Z", #until: "2028-01-03T00:00:00Z"}"#);
    at(&freeze, "2027-12-19T23:59:59Z").exits(0);
    at(&freeze, "2027-12-20T00:00:00Z")
        .exits(5)
        .says("a: create during the freeze from 2027-12-20T00:00:00Z to 2028-01-03T00:00:00Z");
    at(&freeze, "2028-01-03T00:00:00Z").exits(0);

    let unchanged = json!({"format_version": "1.2", "resource_changes": [{
        "address": "a.b", "mode": "managed", "type": "a", "name": "b",
        "change": {"actions": ["no-op"], "before": {}, "after": {}},
    }]});
    for rule in [window, freeze] {
        check(&rule, &unchanged, "--audit --at 2027-12-25T03:00:00Z").exits(0);
    }
}
