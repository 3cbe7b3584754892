//! Policies in plans and applies.

use super::{apply, changes_made, last_transaction, recorded, seal};
use crate::providers::fixture::Fixture;

pub const NO_DESTROY: &str = r#"
    keep: pravo.#Policy & {rule: changes: [...{
        addr: string, destroys: bool
        if destroys {error("\(addr) must stay")}
    }]}"#;

/// A sealed root in which `policy` is in force.
pub fn ruled_by(policy: &str, people: &[&str]) -> Fixture {
    let mut root = Fixture::new("");
    seal(&mut root, people);
    root.write(
        "policy.cue",
        format!("package main\nimport \"pravo.dev/pravo\"\n{policy}"),
    );
    let count = policy.matches("#Policy").count();
    apply(&root).says(&format!(
        "Policies: +{count} new, ~0 changed, -0 removed.\nApply complete!"
    ));
    root
}

#[test]
fn a_policy_needs_a_sealed_state() {
    Fixture::new(NO_DESTROY)
        .run("plan")
        .exits(5)
        .says("the state must be sealed");
}

#[test]
fn a_rule_still_judges_the_plan_that_removes_it() {
    let root = ruled_by(NO_DESTROY, &["ada"]);
    apply(root.declare(r#"a: #Object & {name: "a"}"#)).never_says("satisfied");
    root.declare("").write("policy.cue", "package main\n");
    root.run("plan --out p")
        .exits(5)
        .says("  - keep (version 1)")
        .says("changes.0: a must stay:");
    assert!(!root.path("p").exists());
    for command in ["apply --auto-approve", "destroy --auto-approve"] {
        root.run(command)
            .exits(5)
            .says("Error: the plan violates the policy keep@1 (sha256:");
        assert_eq!(last_transaction(&root)["status"], "rejected");
    }
    assert_eq!(changes_made(&root), "create a");
}

#[test]
fn a_saved_plan_meets_the_policies_of_the_day_it_is_applied_and_meets_them_whole() {
    let mut root = Fixture::new(r#"a: #Object & {name: "a"}"#);
    seal(&mut root, &["ada"]);
    apply(&root);
    let next = r#"b: #Object & {name: "b"}"#;
    root.declare(next).run("plan --out p").succeeds();
    apply(root.declare(&format!("a: #Object & {{name: \"a\"}}\n{NO_DESTROY}")));
    root.declare(next)
        .run("show p")
        .succeeds()
        .says("Warning: the plan violates the policy keep@1");
    root.run("apply p --only b").exits(5);
    assert_eq!(recorded(&root), "a");
}

#[test]
fn a_plan_that_edits_a_policy_is_stale_once_another_has() {
    let root = ruled_by(NO_DESTROY, &["ada"]);
    root.write(
        "policy.cue",
        root.read("policy.cue") + "\nkeep: level: \"warn\"",
    );
    root.run("plan --out p --detailed-exitcode")
        .exits(2)
        .says("  ~ keep (version 1, sha256:");
    apply(&root);
    root.run("apply p")
        .exits(3)
        .says("the policy keep changed since the plan was made");
    apply(root.declare(r#"a: #Object & {name: "a"}"#));
    apply(root.declare(""))
        .says("Warning: ")
        .says("a must stay");
}

#[test]
fn an_unknown_input_is_judged_again_just_before_the_provider_acts() {
    let root = ruled_by(
        r#"names: pravo.#Policy & {
            on_unknown: "recheck"
            rule: changes: [...{after: value: null | =~"^good"}]
        }"#,
        &["ada"],
    );
    let body = |source| {
        format!(
            r#"
        a: #Object & {{name: "{source}"}}
        b: #Object & {{name: "b", value: a.id}}
        c: #Object & {{name: "c", $depends_on: [b]}}"#
        )
    };
    root.declare(&body("bad"))
        .run("plan")
        .succeeds()
        .says("1 change waiting");
    root.run("apply --auto-approve")
        .exits(5)
        .says(r#"changes.1: after.value is "bad""#);
    assert_eq!(changes_made(&root), "create bad");
    assert_eq!(recorded(&root), "a");
    apply(root.declare(&body("good")));

    // A replacement that destroys first would be judged too late.
    root.declare(&body("good2")).run("plan").succeeds();
    root.run("plan --replace b")
        .exits(5)
        .says("known only after apply");
}

#[test]
fn a_rule_that_joins_resources_sees_those_that_the_plan_skips() {
    let root = ruled_by(
        r#"backed_up: pravo.#Policy & {rule: {
            resources: [...{addr: string, dependencies: [...string], values: _}]
            for disk in resources if disk.values.name == "disk" {
                let users = [for r in resources for d in r.dependencies if d == disk.addr {r}]
                if len(users) == 0 {error("\(disk.addr) has no backup")}
            }
        }}"#,
        &["ada"],
    );
    let disk = r#"disk: #Object & {name: "disk"}"#;
    root.declare(disk)
        .run("plan")
        .exits(5)
        .says("disk has no backup");
    apply(root.declare(&format!(
        r#"{disk}, backup: #Object & {{name: "backup", value: disk.id}}"#
    )));
    root.declare(disk)
        .run("plan")
        .exits(5)
        .says("disk has no backup");
}

#[test]
fn verify_needs_the_very_plan_that_was_signed() {
    let root = ruled_by(NO_DESTROY, &["ada"]);
    root.declare(r#"a: #Object & {name: "a"}"#);
    root.run("plan --out p")
        .succeeds()
        .says("Policies: 1 satisfied.");
    root.run("plan --out twin").succeeds();
    root.run("apply p").succeeds();
    let id = last_transaction(&root)["id"].as_str().unwrap().to_owned();
    let verified = root
        .run(&format!("state verify {id} --plan p"))
        .succeeds()
        .says("keep@1");
    assert!(verified.stdout.ends_with("\nVerified.\n"));
    root.run(&format!("state verify {id} --plan twin"))
        .exits(7)
        .never_says("Verified.");
    root.run(&format!("state verify {id}"))
        .exits(1)
        .says("--plan FILE");
}
