//! What a plan reads, and its explanations.

use serde_json::json;

use super::{actions, answering, applied, apply, changes_made, last_transaction, plan};
use super::{recorded, state_files, tamper, while_missing};
use crate::providers::fixture::Fixture;

pub fn three(value: &str) -> String {
    format!(
        r#"
        base:  #Object & {{name: "base", value: "v1"}}
        user:  #Object & {{name: "user", value: "{value} \(base.id)"}}
        other: #Object & {{name: "other"}}"#
    )
}

#[test]
fn a_plan_that_reaches_nothing_starts_no_provider_and_writes_nothing() {
    let root = applied(&three("a"));
    let before = last_transaction(&root);
    root.run("plan")
        .succeeds()
        .says("Graph: planned 0 · skipped 3 · not read 3\n");
    root.run("plan -refresh=false")
        .says("Nothing was read from the infrastructure.\nGraph: planned 0 · skipped 3\n");
    assert_eq!(root.calls(""), [""; 0]);
    assert_eq!(last_transaction(&root), before);
    let entry = &plan(&root, "--include-skipped")["changes"][2];
    let bare = json!({"addr": "other", "mode": "managed", "type": "test_object", "name": "other",
        "action": "no-op", "skipped": true});
    assert_eq!(*entry, bare);
}

#[test]
fn an_edit_refreshes_the_node_and_what_it_reads() {
    let root = applied(&three("a"));
    root.declare(&three("b"))
        .run("plan")
        .says("user: Refreshing state... [id=user]")
        .says("Graph: planned 1 · skipped 2 · refreshed 2 · not read 1\n");
    assert_eq!(root.calls("read"), ["read user", "read base"]);
}

#[test]
fn drift_in_an_input_is_followed_to_its_other_readers() {
    let body = |value| {
        format!(
            r#"
        root:    #Object & {{name: "root", value: "v1"}}
        base:    #Object & {{name: "base", value: "v1", $depends_on: [root]}}
        sibling: #Object & {{name: "sibling", value: "\(base.revision)"}}
        user:    #Object & {{name: "user", value: "{value} \(base.id)"}}"#
        )
    };
    let root = applied(&body("a"));
    tamper(&root, "base", "edited");
    tamper(&root, "root", "edited");
    let planned = plan(root.declare(&body("b")), "");
    assert_eq!(
        actions(&planned),
        "update root, update base, update sibling, update user"
    );
    assert_eq!(planned["stats"]["drifted"], 2);
    assert_eq!(root.calls("read").len(), 4);
    apply(&root);
    assert_eq!(
        actions(&plan(&root, "--refresh")),
        "no-op root, no-op base, no-op sibling, no-op user"
    );
}

#[test]
fn ages_decide_what_is_read() {
    let root = applied(
        r#"
        $settings: refresh: "1h"
        calm:  #Object & {name: "calm"}
        eager: #Object & {name: "eager", $lifecycle: refresh: "always"}
        never: #Object & {name: "never", $lifecycle: refresh: "never"}"#,
    );
    for flags in ["", "--refresh=expired", "--full"] {
        let stats = plan(&root, flags)["stats"].take();
        assert_eq!(
            [&stats["refreshed"], &stats["fresh"], &stats["not_read"]],
            [1, 2, 0]
        );
    }
    assert_eq!(plan(&root, "--refresh")["stats"]["refreshed"], 3);
    root.write("cloud/calls.log", "");
    root.run("drift --due")
        .succeeds()
        .says("No drift. 1 resources refreshed; 0 pending");
    assert_eq!(root.calls("read"), ["read eager"]);
}

#[test]
fn a_plan_an_explanation_and_a_declined_apply_leave_the_state_alone() {
    let body = |value| three(value) + r#", d: $t.#Data.test_object & {id: "other"}"#;
    let root = applied(&three("a"));
    apply(root.declare(&body("a")));
    let before = state_files(&root);
    tamper(&root, "base", "edited");
    tamper(&root, "other", "edited");
    root.declare(&body("b"));
    for command in [
        "plan",
        "plan --refresh --out p",
        "plan --destroy",
        "why user",
    ] {
        root.run(command).succeeds();
    }
    answering(&root, "apply --refresh", "no")
        .exits(1)
        .says("apply cancelled");
    assert_eq!(state_files(&root), before);
    root.run("plan --refresh --store").succeeds();
    let mut after = state_files(&root);
    after.retain(|path, _| !path.starts_with(root.path("pravo.state/plans")));
    assert_eq!(after, before);
}

#[test]
fn what_a_plan_read_is_recorded_by_its_apply() {
    let root = applied(r#"a: #Object & {name: "a", $lifecycle: ignore_changes: ["value"]}"#);
    tamper(&root, "a", "edited");
    root.run("plan --refresh --out p --detailed-exitcode")
        .succeeds();
    root.run("state show a").never_says("edited");
    root.run("apply p").succeeds();
    root.run("state show a").says("edited");
}

#[test]
fn a_saved_plan_that_missed_an_object_neither_forgets_nor_duplicates_it() {
    let root = applied(r#"a: #Object & {name: "a"}"#);
    while_missing(&root, "a", || {
        root.run("plan --refresh --out p").says("1 to add")
    });
    root.run("apply p")
        .exits(3)
        .says("the plan found its object gone, but it exists");
    assert_eq!(actions(&plan(&root, "")), "no-op a");
    while_missing(&root, "a", || {
        root.declare("").run("plan --out p").succeeds()
    });
    root.run("apply p").succeeds();
    assert_eq!(changes_made(&root), "delete a");
}

#[test]
fn dependencies_and_lifecycle_are_rewritten_without_a_provider() {
    let root = applied(r#"a: #Object & {name: "a"}, b: #Object & {name: "b"}"#);
    apply(root.declare(r#"a: #Object & {name: "a", $depends_on: [b]}, b: #Object & {name: "b"}"#));
    assert_eq!(root.calls(""), [""; 0]);
    root.run("state graph").says("a -> b");
}

#[test]
fn why_names_the_cause_and_what_it_reaches() {
    let root = applied(&three("a"));
    let before = last_transaction(&root);
    root.declare(&three("a").replace("v1", "v2"));
    root.run("why base other")
        .succeeds()
        .says("base: update\n  - the specification changed since the last apply\n")
        .says("  reaches: user\nother: no-op\n  - skipped: nothing the provider saw has changed")
        .says("  - not read: the plan did not reach it; the record is ");
    let answers = root.run("why --json --refresh false base,nobody").json();
    assert_eq!(answers[0]["dependents"], json!(["user"]));
    assert_eq!(answers[1]["found"], false);
    assert_eq!(last_transaction(&root), before);
}

#[test]
fn a_new_schema_is_recorded_by_the_apply_and_not_by_the_plan() {
    let root = crate::providers::fixture::Fixture::new("");
    root.install("--schema-0");
    apply(root.declare(r#"a: #Object & {name: "a", label: "x"}"#));
    root.declare("").install("");
    root.declare(r#"a: #Object & {name: "a", value: "x"}"#);
    assert_eq!(actions(&plan(&root, "")), "no-op a");
    root.run("state show a").says("schema version 0");
    apply(&root);
    root.run("state show a").says("schema version 1");
    assert_eq!(actions(&plan(&root, "")), "");
}

#[test]
fn nodes_named_after_an_ignored_attribute_follow_the_object() {
    let named = [
        r#""for-\(a.value)": #Object & {name: "for-\(a.value)"}"#,
        r#"if a.value == "x" {"for-x": #Object & {name: "for-x"}}
        if a.value == "y" {"for-y": #Object & {name: "for-y"}}"#,
        r#"x: {if a.value == "x" {it: #Object & {name: "for-x"}}}
        y: {if a.value == "y" {it: #Object & {name: "for-y"}}}"#,
        r#"via: #Object & {name: "via", value: a.value}
        g: {for v in [via.value] {(v): #Object & {name: "for-\(v)"}}}"#,
    ];
    for named in named {
        let root = applied(&format!(
            r#"a: #Object & {{name: "a", value: "x", $lifecycle: ignore_changes: ["value"]}}
            {named}"#
        ));
        tamper(&root, "a", "y");
        root.run("plan --refresh --out next.plan")
            .succeeds()
            .says("1 to add");
        root.run("apply next.plan").succeeds();
        assert!(root.object("for-y").is_some() && root.object("for-x").is_none());
        root.run("plan --detailed-exitcode").succeeds();
        root.run("destroy --auto-approve").succeeds();
        assert_eq!(root.object("for-y"), None);
    }
}

#[test]
fn nodes_named_after_a_value_that_the_provider_altered_follow_the_object() {
    let root = Fixture::new(
        r#"a: #Object & {name: "a", value: "x"}
        "after \(a.value)": #Object & {name: "b"}"#,
    );
    root.fault("a", "legacy-contradict");
    root.run("apply --auto-approve")
        .exits(3)
        .says("not declared now");
    apply(&root).says("1 added");
    assert_eq!(recorded(&root), r#"a, "after not what was planned""#);
    root.run("plan --detailed-exitcode").succeeds();
}

#[test]
fn a_node_appears_in_an_empty_place_when_the_object_calls_for_it() {
    let root = applied(
        r#"a: #Object & {name: "a", value: "x", $lifecycle: ignore_changes: ["value"]}
        g: {if a.value == "y" {b: #Object & {name: "b"}}}"#,
    );
    tamper(&root, "a", "y");
    root.run("plan --refresh --out p").succeeds();
    root.run("apply p").succeeds().says("1 added");
    root.run("plan --detailed-exitcode").succeeds();
    assert_eq!(recorded(&root), "a, g.b");
}
