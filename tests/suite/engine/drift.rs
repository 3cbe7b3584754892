//! `pravo drift`: what it reports, and the little that it records.

use super::refresh::three;
use super::{actions, applied, apply, changes_made, plan, tamper, while_missing};
use crate::providers::fixture::Fixture;

#[test]
fn drift_has_every_plan_look_until_an_apply_puts_it_right() {
    let root = applied(&three("a"));
    root.run("drift")
        .succeeds()
        .says("No drift. 3 resources refreshed; 0 pending changes");
    tamper(&root, "base", "edited");
    std::fs::remove_file(root.path("cloud/other.json")).unwrap();
    root.run("drift")
        .exits(2)
        .says("Drift. 2 of 3 resources changed outside pravo:")
        .says(r#""v1" -> "edited""#)
        .says("other (test_object) no longer exists");
    root.run("state show base").never_says("edited");
    let again = root.run("drift --json").exits(2).json();
    assert_eq!(again["drifted"][1]["gone"], true);
    // An apply that reads nothing neither acts on a mark nor clears it.
    root.run("apply --auto-approve --refresh=false")
        .succeeds()
        .says("No changes.");
    assert_eq!(actions(&plan(&root, "")), "update base, create other");
    apply(&root);
    assert_eq!(changes_made(&root).len(), "update base, create other".len());
    root.run("drift").succeeds();
}

#[test]
fn a_read_that_missed_an_object_is_not_taken_for_a_fact() {
    let settings = r#"$settings: refresh: "6h""#;
    for flags in ["", "--refresh=false"] {
        let root = applied(&format!(r#"{settings}, a: #Object & {{name: "a"}}"#));
        while_missing(&root, "a", || root.run("drift").exits(2));
        assert_eq!(actions(&plan(&root, flags)), "no-op a");
        root.declare(settings)
            .run(&format!("apply --auto-approve {flags}"))
            .succeeds();
        assert_eq!(changes_made(&root), "delete a");
    }
}

#[test]
fn a_limit_reads_the_longest_unread_first() {
    let root = applied(&three("a"));
    for _ in 0..3 {
        root.run("drift --due --limit 1").succeeds();
    }
    let mut read = root.calls("read");
    read.sort();
    assert_eq!(read, ["read base", "read other", "read user"]);
}

fn raise_revision(root: &Fixture, id: &str) {
    let mut object = root.object(id).unwrap();
    object["revision"] = 7.into();
    root.write(&format!("cloud/{id}.json"), object.to_string());
}

#[test]
fn a_change_that_no_apply_would_act_on_is_no_drift() {
    let root = applied(&three("a"));
    raise_revision(&root, "base");
    root.run("drift").succeeds().says("No drift.");
    assert_eq!(actions(&plan(&root, "")), "");
}

#[test]
fn a_computed_value_has_drifted_if_something_reads_it() {
    for reader in [
        r#"#Object & {name: "b", value: "\(a.revision)"}"#,
        "#Output & {value: a.revision}",
    ] {
        let root = applied(&format!(r#"a: #Object & {{name: "a"}}, b: {reader}"#));
        raise_revision(&root, "a");
        root.run("drift")
            .exits(2)
            .says("a (test_object) has changed");
        root.run("plan --detailed-exitcode").exits(2);
    }
}

#[test]
fn what_is_verified_on_a_branch_holds_only_for_that_branch() {
    let main = r#"a: #Object & {name: "a", value: "main"}"#;
    let ignoring = format!(r#"{main}, a: $lifecycle: ignore_changes: ["value"]"#);
    for (branch, listed) in [(main.replace("main", "branch"), ""), (ignoring, "no-op a")] {
        let root = applied(main);
        tamper(&root, "a", "branch");
        root.declare(&branch).run("drift").succeeds();
        let planned = plan(&root, "");
        assert_eq!(actions(&planned), listed);
        assert_eq!(planned["stats"]["skipped"], 1);
        assert_eq!(actions(&plan(root.declare(main), "")), "update a");
    }
}

#[test]
fn an_older_plan_does_not_clear_a_mark() {
    let root = applied(r#"a: #Object & {name: "a"}, b: #Object & {name: "b"}"#);
    root.declare(r#"a: #Object & {name: "a", $depends_on: [b]}, b: #Object & {name: "b"}"#);
    root.run("plan --refresh --out p").succeeds();
    tamper(&root, "a", "edited");
    tamper(&root, "b", "edited");
    root.run("drift").exits(2);
    root.run("apply p").succeeds();
    assert_eq!(actions(&plan(&root, "")), "update a, update b");
}
