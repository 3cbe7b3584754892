//! The guards of an apply are the same however its plan came to be approved.

use super::{answering, applied, changes_made, last_transaction, plan, recorded, seal};
use crate::providers::fixture::Fixture;
use crate::support::Ran;

/// Each way to have the root applied, given more flags for the apply.
const WAYS: [fn(&Fixture, &str) -> Ran; 4] = [
    |root, flags| answering(root, &format!("apply {flags}"), "yes"),
    |root, flags| root.run(&format!("apply --auto-approve {flags}")),
    |root, flags| {
        root.run("plan --out p").succeeds();
        root.run(&format!("apply p {flags}"))
    },
    |root, flags| {
        let id = plan(root, "--store")["stored"]["id"].take();
        root.run(&format!("apply {} {flags}", id.as_str().unwrap()))
    },
];

fn protected(name: &str) -> String {
    format!(r#"a: #Object & {{name: "{name}", $lifecycle: prevent_destroy: true}}"#)
}

#[test]
fn prevent_destroy_refuses_the_plan_while_it_is_declared() {
    let root = applied(&protected("a"));
    root.run("destroy --auto-approve")
        .exits(1)
        .says("destroy refused: $lifecycle.prevent_destroy is set on a;");
    root.declare(&protected("b"))
        .run("plan")
        .exits(1)
        .says("a: replacement requires destroying the resource");
}

#[test]
fn a_remembered_prevent_destroy_yields_only_to_its_name() {
    for way in WAYS {
        let root = applied(&protected("a"));
        root.declare("")
            .run("plan")
            .succeeds()
            .says("Warning: a had $lifecycle.prevent_destroy");
        way(&root, "").exits(1).says("--allow-destroy a");
        assert_eq!(changes_made(&root), "");
        way(&root, "--allow-destroy a").succeeds();
        assert_eq!(changes_made(&root), "delete a");
    }
}

#[test]
fn nobody_is_asked_to_approve_what_a_policy_refuses() {
    let mut root = applied("");
    seal(&mut root, &["ada"]);
    let policy = r#"none: pravo.#Policy & {rule: changes: [...{action: "no-op"}]}"#;
    root.declare(policy).run("apply --auto-approve").succeeds();
    root.declare(&format!(r#"{policy}, a: #Object & {{name: "a"}}"#));
    answering(&root, "apply", "yes")
        .exits(5)
        .never_says("Do you want");
    assert_eq!(last_transaction(&root)["status"], "rejected");
    assert_eq!(changes_made(&root), "");
}

#[test]
fn a_destroy_is_not_complete_while_an_address_is_unsettled() {
    let root = applied(r#"a: #Object & {name: "a"}"#);
    root.declare(r#"a: #Object & {name: "a"}, b: #Object & {name: "b"}"#);
    root.fault("b", "crash-after")
        .run("apply --auto-approve")
        .exits(1);
    let refusal = "the destroy is not complete: an earlier apply may have created b";
    root.run("destroy --auto-approve")
        .exits(5)
        .says(refusal)
        .never_says("Destroy complete");
    assert_eq!(recorded(&root), "");
    root.run("plan --destroy --out p").succeeds();
    root.run("apply p").exits(5).says(refusal);
    root.fault("b", "").run("import b b").succeeds();
    root.run("destroy --auto-approve").succeeds();
    assert_eq!(root.object("b"), None);
}
