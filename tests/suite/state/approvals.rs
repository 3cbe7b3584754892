//! Roles, and what takes a second key.

use super::estate::{APPLY, Estate, READERS, Store};
use crate::support::need;

super::on_both_stores!(a_rule_stops_a_writer_until_a_second_key_approves);

const TWO_PEOPLE: &str = "rule: approvals: min: 1";

fn team(store: Store) -> Option<Estate> {
    let estate = Estate::of(store, &[])?;
    estate.seal(&[
        "ada role:admin",
        "bob role:writer",
        "cyd role:writer",
        "rae",
    ]);
    (estate.run("protect roles").succeeds()).says("already stored, as version 1.");
    Some(estate)
}

fn store_plan(estate: &Estate, name: &str) -> String {
    let planned = estate.run_as(name, "plan --store --json").succeeds().json();
    planned["stored"]["id"].as_str().unwrap().into()
}

fn a_rule_stops_a_writer_until_a_second_key_approves(store: Store) {
    let estate = need!(team(store));
    estate.declare_policy(TWO_PEOPLE);
    estate.run_as("bob", APPLY).succeeds();
    estate.declare(&["a"]);
    estate
        .run_as("bob", APPLY)
        .exits(5)
        .says("approvals belong to a stored plan");

    let id = store_plan(&estate, "bob");
    let (approve, apply) = (format!("plan approve {id}"), format!("apply {id}"));
    estate.run_as("bob", &approve).succeeds();
    estate
        .run_as("rae", &approve)
        .exits(5)
        .says("rae is a reader");
    estate.run_as("bob", &apply).exits(5).says(&format!(
        "the plan {id} needs 1 approval by a writer or an admin (guard@1) and has 0. The key that \
         stored the plan does not count."
    ));
    assert!(!estate.path("out/a").exists());
    assert_eq!(estate.log()[0]["status"], "rejected");

    estate.run_as("cyd", &approve).succeeds();
    estate.run_as("bob", &apply).succeeds();
    let applied = &estate.log()[0];
    assert_eq!(applied["approvers"], serde_json::json!(["bob", "cyd"]));
    let verify = format!("state verify {}", applied["id"].as_str().unwrap());
    estate.run_as("rae", &verify).succeeds().says("Verified.");
}

#[test]
fn an_approval_counts_by_the_role_at_the_apply() {
    let estate = need!(team(Store::Directory));
    estate.declare_policy(TWO_PEOPLE);
    estate.run(APPLY).succeeds();
    estate.declare(&["a"]);
    let id = store_plan(&estate, "rae");
    estate
        .run_as("cyd", &format!("plan approve {id}"))
        .succeeds();
    estate.list(&["ada role:admin", "bob role:writer", "cyd", "rae"]);
    estate.run("protect roles").succeeds().says("version 2");
    estate
        .run_as("bob", &format!("apply {id}"))
        .exits(5)
        .says("and has 0");
    estate.run(&format!("apply {id}")).succeeds();
}

#[test]
fn a_writer_alone_can_neither_remove_edit_nor_waive_a_policy() {
    let estate = need!(team(Store::Directory));
    let rule = "rule: summary: add: 0";
    estate.declare_policy(rule);
    estate.run_as("bob", APPLY).succeeds();

    estate.remove("policy.cue");
    estate
        .run_as("bob", APPLY)
        .exits(5)
        .says("removing the policy guard takes an admin");
    let waiver = r#"waivers: [{addr: "*", until: "never", reason: "hurry"}]"#;
    for edit in [
        format!("{rule}\n{waiver}"),
        format!("{rule}\nlevel: \"warn\""),
        "rule: summary: add: <9".into(),
    ] {
        estate.declare_policy(&edit);
        estate
            .run_as("bob", APPLY)
            .exits(5)
            .says("by an admin (a change to guard@1)");
    }
    let id = store_plan(&estate, "bob");
    estate
        .run_as("cyd", &format!("plan approve {id}"))
        .succeeds();
    estate.run_as("bob", &format!("apply {id}")).exits(5);
    estate.run(&format!("plan approve {id}")).succeeds();
    estate.run_as("bob", &format!("apply {id}")).succeeds();
    assert!(
        estate
            .path("pravo.state/policy/guard@00000002.json")
            .exists()
    );
}

#[test]
fn a_writer_cannot_push_a_copy_from_before_a_policy() {
    let estate = need!(team(Store::Directory));
    estate.run_as("bob", "state pull before").succeeds();
    estate.declare_policy(TWO_PEOPLE);
    estate.run(APPLY).succeeds();
    let (push, head) = (
        "state push before --force",
        estate.read("pravo.state/meta.json"),
    );
    estate
        .run_as("bob", push)
        .exits(5)
        .says("overwriting pravo.state takes an admin");
    estate.write(
        "other/main.cue",
        "package main\n$settings: state: path: \"../before\"\n",
    );
    estate
        .run_as("bob", "-C other state pull ../pravo.state --force")
        .exits(5);
    assert_eq!(estate.read("pravo.state/meta.json"), head);
    estate.run(push).succeeds().says("accept-rollback");

    estate.write("pravo.state/meta.json", "damaged");
    estate.run_as("bob", push).exits(5);
    estate.run(push).succeeds();
}

#[test]
fn editing_the_file_raises_nobody_once_the_roles_are_stored() {
    let estate = need!(team(Store::Directory));
    estate.declare(&["a"]);
    estate.run(APPLY).succeeds();
    let head = estate.read("pravo.state/meta.json");
    estate.run_as("rae", "plan --refresh=all").succeeds();
    assert_eq!(estate.read("pravo.state/meta.json"), head);

    let raised = [
        "ada role:admin",
        "bob role:admin",
        "cyd role:writer",
        "rae role:admin",
    ];
    for is_pinned in [true, false] {
        if !is_pinned {
            estate.remove(READERS);
        }
        estate.list(&raised);
        estate
            .run_as("rae", "state rm a")
            .exits(5)
            .says("rae is a reader");
        for command in ["roles", "rewrap --all", "gc", "unseal"] {
            let refused = estate.run_as("bob", &format!("protect {command} --yes"));
            refused.exits(5).says("bob is a writer");
        }
    }
}
