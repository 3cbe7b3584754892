//! The terminal, Markdown and the viewer tell a reviewer the same.

use serde_json::{Value, json};

use super::{assert_in_order, rendered};
use crate::engine::policies::ruled_by;
use crate::engine::{act_as, applied, apply};
use crate::providers::fixture::Fixture;
use crate::support::Scratch;
use crate::viewer::server::Server;

fn stored(root: &Scratch, arguments: &[&str]) -> String {
    let ran = root.run_args(&[&["plan", "--store", "--json"], arguments].concat());
    ran.succeeds().json()["stored"]["id"]
        .as_str()
        .unwrap()
        .into()
}

/// What each of the three shows of a stored plan.
fn accounts(root: &Scratch, server: &Server, id: &str) -> [String; 3] {
    let show = |flags| {
        root.run(&format!("plan show {id} {flags}"))
            .succeeds()
            .stdout
    };
    // The page asks for the list first, which looks for a newer state.
    server.get("plans");
    let viewed = server.get(&format!("plan?key=stored:{id}")).to_string();
    [
        show(""),
        rendered(&show("--markdown")).text,
        viewed.replace("\\\"", "\""),
    ]
}

#[track_caller]
fn all_say(accounts: &[String], facts: &[&str]) {
    for (account, fact) in accounts
        .iter()
        .flat_map(|it| facts.iter().map(move |fact| (it, fact)))
    {
        assert!(account.contains(fact), "no {fact:?} in:\n{account}");
    }
}

#[test]
fn all_that_is_unusual_in_a_plan_is_told() {
    let rules = |level| {
        format!(
            r#"few: pravo.#Policy & {{level: "{level}", rule: summary: add: <9}}
            calm: pravo.#Policy & {{level: "warn", rule: summary: change: 0}}"#
        )
    };
    let root = ruled_by(&rules("deny"), &["ada"]);
    let head = "_stage: *\"dev\" | string @tag(stage)\n_key: *\"\" | string @tag(key)\n";
    apply(root.declare(&format!(
        r#"{head}
        db: #Object & {{name: "db", $lifecycle: prevent_destroy: true}}
        old: #Object & {{name: "moved", value: "1"}}
        lb: #Object & {{name: "lb1", $lifecycle: create_before_destroy: true}}
        o: #Output & {{value: "first"}}"#
    )));
    let mut stray = root.object("db").unwrap();
    (stray["id"], stray["name"]) = ("stray".into(), "stray".into());
    root.write("cloud/stray.json", stray.to_string());
    root.write(
        "policy.cue",
        format!(
            "package main\nimport \"pravo.dev/pravo\"\n{}",
            rules("dryrun")
        ),
    );
    root.declare(&format!(
        r#"{head}
        new: #Object & {{name: "moved", value: _stage, secret: _key, $from: "old"}}
        lb: #Object & {{name: "lb2", $lifecycle: create_before_destroy: true}}
        found: #Object & {{name: "stray", $import: "stray"}}
        o: #Output & {{value: "second"}}"#
    ));
    let id = stored(
        &root,
        &[
            "-t",
            "stage=prod",
            "-t",
            "key=hunter2",
            "--reason",
            "the big move",
        ],
    );
    let all = accounts(&root, &Server::start(&root, ""), &id);
    all_say(
        &all,
        &[
            "db is protected by prevent_destroy: the apply needs --allow-destroy db",
            "imported from id \"stray\"",
            "name cannot change in place",
            "will be edited, and go from the level deny to dryrun",
            "warns (1 finding)",
            "1 approval by an admin (a change to few@1)",
            "Policies: 1 satisfied, 1 warned.",
            "stage=prod",
            "key=(sensitive)",
            "the big move",
            "ada",
            "second",
        ],
    );
    all_say(&all[1..], &["moved from old", "replace, creating first"]);
    assert!(all.iter().all(|account| !account.contains("hunter2")));
    assert_in_order(
        &all[0],
        &[
            "the policy few will be edited",
            "level: \"deny\" -> \"dryrun\"",
            "found will be imported",
            "old will be moved to new\n  # new (test_object) will be updated in-place",
            "the new object will be created first",
        ],
    );
    assert_in_order(
        &all[1],
        &[
            "few will be edited",
            "destroy | db",
            "replace",
            "new | ",
            "found | ",
        ],
    );
}

#[test]
fn a_warning_and_the_end_of_a_protection_reach_the_reviewer() {
    let body = |is_guarded| {
        format!(
            r#"db: #Object & {{name: "db", $lifecycle: prevent_destroy: {is_guarded}}}
            web: #Object & {{name: "web", value: "{is_guarded}"}}
            o: #Output & {{value: "once secret", sensitive: {is_guarded}}}"#
        )
    };
    let root = applied(&body(true));
    let id = stored(root.declare(&body(false)).fault("web", "warn value"), &[]);
    all_say(
        &accounts(&root, &Server::start(&root, ""), &id),
        &[
            "$lifecycle.prevent_destroy: true -> false",
            "db will no longer be protected by prevent_destroy",
            "web.value: ",
            "the output o is no longer sensitive",
        ],
    );
}

#[test]
fn an_unsettled_address_is_told() {
    let root = Fixture::new(r#"a: #Object & {name: "a"}"#);
    root.fault("a", "crash")
        .run("apply --auto-approve")
        .exits(1);
    let id = stored(root.fault("a", ""), &[]);
    all_say(
        &accounts(&root, &Server::start(&root, ""), &id),
        &["a is unsettled"],
    );
}

#[test]
fn approvals_are_counted_as_the_apply_counts_them() {
    let people = [
        "ada role:admin",
        "bob role:writer",
        "cyd role:admin",
        "dee role:admin",
    ];
    let mut root = ruled_by(
        r#"two: pravo.#Policy & {rule: approvals: {min: 2, role: "admin"}}"#,
        &people,
    );
    root.declare(r#"a: #Object & {name: "a"}"#);
    root.run("plan")
        .says("Policies: 0 satisfied, 1 waiting for approvals.\nApprovals: 0 of 2.");
    let id = stored(&root, &[]);
    let server = Server::start(&root, "");
    let mut approve_as = |name| {
        act_as(&mut root, name);
        root.run(&format!("plan approve {id}")).succeeds();
        act_as(&mut root, "bob");
        (
            accounts(&root, &server, &id),
            root.run(&format!("apply {id}")),
        )
    };
    approve_as("ada").1.exits(5).says("and has 0");
    approve_as("bob").1.exits(5).says("and has 0");
    let (all, ran) = approve_as("cyd");
    all_say(
        &all,
        &[
            "1 of 2",
            "waits for approvals",
            "Policies: 0 satisfied",
            "this key stored the plan",
            "it must come from an admin",
        ],
    );
    ran.exits(5).says("and has 1");
    let (all, ran) = approve_as("dee");
    all_say(&all, &["2 of 2", "Policies: 1 satisfied."]);
    ran.succeeds();
    all_say(&accounts(&root, &server, &id), &["dee (admin)"]);
}

#[test]
fn a_stored_plan_is_stale_exactly_when_its_apply_says_so() {
    let body = |value| {
        format!(
            r#"size: pravo.#Env & {{name: "SIZE", default: "1"}}
            a: #Object & {{name: "a", value: "{value} \(size.value)"}}"#
        )
    };
    let mut root = applied(&body("one"));
    // Only the plan's own tags load this file.
    let extra = |value| format!("@if(extra)\npackage main\n_extra: {value}\n");
    root.declare(&body("two")).write("extra.cue", extra(1));
    let id = stored(&root, &["-t", "extra"]);
    let check = |root: &Scratch, server: &Server, reason: Option<&str>| {
        let status = if reason.is_some() { "stale" } else { "pending" };
        let listed: Value = root.run("plan list --json").succeeds().json();
        assert_eq!(
            [
                &listed["plans"][0]["status"],
                &server.get("plans")[0]["status"]
            ],
            [status; 2]
        );
        let all = accounts(root, server, &id);
        all_say(&all[..2], &[status]);
        all_say(&all, reason.as_slice());
        if let Some(reason) = reason {
            root.run(&format!("apply {id}")).exits(3).says(reason);
            root.run("plan list --pending").says("No stored plans.");
        }
    };
    let server = Server::start(&root, "");
    check(&root, &server, None);
    check(
        root.write("extra.cue", extra(22)),
        &server,
        Some("(extra.cue changed)"),
    );
    // The plan may be another branch's, so the state keeps it.
    root.run("plan gc --older-than 0s")
        .says("Removed 0 stored plans");
    root.write("extra.cue", "@if(extra)\npackage main\n_extra: missing");
    root.run("plan list --pending")
        .says(&id)
        .says("a root that loads");
    all_say(
        &[server.get(&format!("plan?key=stored:{id}")).to_string()],
        &["does not load here"],
    );
    check(root.write("extra.cue", extra(1)), &server, None);
    root.set("SIZE", "2");
    check(
        &root,
        &Server::start(&root, ""),
        Some("the environment variable SIZE changed"),
    );
    root.set("SIZE", "1");
    apply(&root);
    check(&root, &server, Some("a changed in state"));
}

#[test]
fn a_plan_of_opentofu_is_told_with_its_reasons() {
    let entry = |name: &str, actions: &[&str], more: Value, change: Value| {
        let mut entry = json!({
            "address": format!("a_b.{name}"), "mode": "managed", "type": "a_b", "name": name,
            "change": {"actions": actions, "before": {"n": 1}, "after": {"n": 1}},
        });
        (entry["change"].as_object_mut().unwrap()).extend(change.as_object().unwrap().clone());
        (entry.as_object_mut().unwrap()).extend(more.as_object().unwrap().clone());
        entry
    };
    let secret = json!({
        "before": null, "after": {"token": "tok-81f3c9", "copy": "x tok-81f3c9"},
        "after_sensitive": {"token": true},
    });
    let plan = json!({"format_version": "1.2", "timestamp": "2027-01-01T09:30:00Z", "resource_changes": [
        entry("made", &["create"], json!({}), secret),
        entry("same", &["no-op"], json!({}), json!({})),
        entry("first", &["create", "delete"], json!({"action_reason": "replace_because_tainted"}), json!({})),
        entry("gone", &["delete"], json!({"action_reason": "delete_because_each_key"}), json!({"after": null})),
        entry("found", &["no-op"], json!({}), json!({"importing": {"id": "i-123"}})),
        entry("new", &["no-op"], json!({"previous_address": "a_b.old"}), json!({})),
    ], "checks": [{"status": "fail", "instances": [
        {"address": {"to_display": "check.up"}, "status": "fail", "problems": [{"message": "it is down"}]},
    ]}], "output_changes": {"url": {"actions": ["update"], "before": "here", "after": "there"}}});
    let scratch = Scratch::new();
    scratch
        .write("main.cue", "package main\n")
        .write("plan.json", plan.to_string());
    scratch.write(
        "rules/r.cue",
        "import \"pravo.dev/pravo\"\nkeep: pravo.#Policy & {rule: summary: destroy: <2}",
    );
    let ran = scratch
        .run("check -p rules plan.json --markdown")
        .exits(5)
        .never_says("tok-81f3c9");
    let page = rendered(&ran.stdout).text;
    assert_in_order(
        &page,
        &[
            "Check: refused",
            "keep refuses: summary.destroy",
            "Plan: 2 to add, 0 to change, 2 to destroy, 1 to import, 1 to move",
            "2027-01-01 09:30",
            "destroy | a_b.gone",
            "a_b.first",
            "a_b.found",
            "a_b.new",
            "create | a_b.made",
        ],
    );
    assert!(!page.contains("a_b.same"));
    let server = Server::start(&scratch, "");
    let key = server.drop_file("plan.json", plan.to_string());
    let changes = (0..6).map(|index| server.get(&format!("change?key={key}&index={index}")));
    let viewed = json!([
        server.get(&format!("plan?key={key}")),
        Vec::from_iter(changes)
    ]);
    let shown = scratch
        .run("show plan.json")
        .succeeds()
        .never_says("tok-81f3c9");
    all_say(
        &[shown.stdout],
        &[
            "replace_because_tainted",
            "created first",
            "from id \"i-123\"",
            "a_b.old will be moved",
            "\"here\" → \"there\"",
        ],
    );
    all_say(
        &[page, viewed.to_string().replace("\\\"", "\"")],
        &[
            "replace_because_tainted",
            "delete_because_each_key",
            "check.up: a check failed: it is down",
            "replace, creating first",
            "imported from id \"i-123\"",
            "moved from a_b.old",
            "\"here\"",
            "\"there\"",
        ],
    );
}
