//! Preconditions, postconditions and checks.

use super::{actions, applied, apply, changes_made, plan, recorded, tamper};
use crate::providers::fixture::Fixture;

fn pre(condition: &str) -> String {
    format!(r#"$lifecycle: precondition: [{{condition: {condition}, error_message: "not yet"}}]"#)
}

fn post(condition: &str) -> String {
    let message = r#""its id is \(self.id)""#;
    format!(
        "$lifecycle: postcondition: [{{self: _, condition: {condition}, error_message: {message}}}]"
    )
}

#[test]
fn a_false_condition_stops_the_plan_at_any_kind_of_node() {
    let root = applied(r#"a: #Object & {name: "a", value: "x"}"#);
    let after = r#"$lifecycle: postcondition: [{self: _, condition: self.name == "other", error_message: self.name}]"#;
    for node in [
        r#"#Object & {name: "n", "#,
        r#"$t.#Data.test_object & {id: "a", "#,
        r#"$t.#Ephemeral.test_lease & {name: "n", "#,
    ] {
        let declare = |conditions: &str| {
            root.write("cloud/calls.log", "");
            root.declare(&format!(
                r#"a: #Object & {{name: "a", value: "x"}}, n: {node}{conditions}}}"#
            ))
        };
        declare(&pre(r#"a.value == "y""#))
            .run("plan")
            .exits(1)
            .says("n: a precondition failed: not yet\n    ./main.cue:11:");
        assert!(
            ["plan n", "look up", "open"]
                .iter()
                .all(|call| root.calls(call).is_empty())
        );
        declare(&pre(r#"a.value == "x""#)).run("plan").succeeds();
        declare(&pre(r#""yes""#))
            .run("plan")
            .exits(6)
            .says("must be true or false");
        let (after, message) = match node {
            _ if node.contains("Data") => (post(r#"self.value == "y""#), "its id is a"),
            _ if node.contains("Ephemeral") => {
                (after.into(), "its message holds a sensitive value")
            }
            _ => (after.into(), "n"),
        };
        declare(&after)
            .run("plan")
            .exits(1)
            .says(&format!("n: a postcondition failed: {message}"));
        root.run("validate").succeeds();
        root.run("eval --json").succeeds();
    }
}

#[test]
fn an_unknown_precondition_waits_for_the_apply() {
    let body = |id| {
        let condition = pre(&format!("a.id == {id:?}"));
        format!(r#"b: #Object & {{name: "b", {condition}}}, a: #Object & {{name: "a"}}"#)
    };
    let root = Fixture::new(&body("other"));
    assert_eq!(actions(&plan(&root, "")), "create b, create a");
    root.run("apply --auto-approve")
        .exits(1)
        .says("b: a precondition failed");
    assert_eq!(changes_made(&root), "create a");
    apply(root.declare(&body("a")));
    // It is asked of a resource that stays as it is, too.
    root.declare(&body("a").replace(r#"name: "a""#, r#"name: "z""#));
    root.run("apply --auto-approve")
        .exits(1)
        .says("b: a precondition failed");
}

#[test]
fn a_failed_postcondition_keeps_its_object_and_holds_up_its_dependents() {
    let root = Fixture::new(&format!(
        r#"a: #Object & {{name: "a", $lifecycle: ignore_changes: ["value"], {}}}
        b: #Object & {{name: "b", value: a.id}}"#,
        post(r#"self.revision == 0 || self.value == "ready""#)
    ));
    root.run("plan --out p").succeeds();
    for command in ["apply p", "apply p", "plan"] {
        root.run(command)
            .exits(1)
            .says("a: a postcondition failed: its id is a");
        assert_eq!(
            (recorded(&root), changes_made(&root)),
            ("a".into(), "create a".into())
        );
    }
    root.run("drift").says("a postcondition failed").succeeds();
    // The record would be skipped, and is read before the plan fails on it.
    tamper(&root, "a", "ready");
    apply(&root);
    assert_eq!(actions(&plan(&root, "")), "");
    root.run("destroy --auto-approve").succeeds();
}

#[test]
fn a_postcondition_waits_for_what_it_reads_behind_self() {
    let root = Fixture::new(&format!(
        r#"a: #Object & {{name: "a", {}}}, z: #Object & {{name: "z"}}"#,
        post(r#"[if self.id == "a" {z.id == "z"}, false][0]"#)
    ));
    assert_eq!(plan(&root, "")["changes"][0]["dependencies"][0], "z");
    apply(&root);
}

#[test]
fn a_condition_may_read_secrets_and_never_shows_them() {
    let root = Fixture::new(
        r#"
        lease: $t.#Ephemeral.test_lease & {name: "l"}
        a: #Object & {name: "a", secret: "hunter2-hunter2", $lifecycle: {
            precondition: [{condition: lease.token != "", error_message: "no token"}]
            postcondition: [{self: _, condition: self.id == "", error_message: "\(len(self.secret)) letters"}]
        }}"#,
    );
    root.run("apply --auto-approve")
        .exits(1)
        .says("is not shown")
        .never_says("15 letters");
}

#[test]
fn a_check_only_warns() {
    let body = |condition: &str| {
        format!(
            r#"a: #Object & {{name: "a", $lifecycle: ignore_changes: ["value"]}}
            c: pravo.#Check & {{assert: [{{condition: {condition}, error_message: "a is \(a.id)"}}]}}"#
        )
    };
    let root = Fixture::new(&body(r#"a.id == "b""#));
    root.run("plan").succeeds().never_says("a check");
    apply(&root).says("c: a check failed: a is a");
    root.run("plan --detailed-exitcode")
        .succeeds()
        .says("c: a check failed: a is a");
    root.declare(&body("a.id + 1 == 2"))
        .run("plan")
        .succeeds()
        .says("c: a check cannot be made");
    tamper(&root, "a", "mended");
    root.declare(&body(r#"a.value == "mended""#))
        .run("plan")
        .succeeds()
        .never_says("a check");
    root.declare("c: pravo.#Check & {assert: [{conditon: true}]}")
        .run("plan")
        .exits(6);
}

#[test]
fn an_optional_data_source_may_fail_and_is_no_change() {
    let lookup = r#"
        d: $t.#Data.test_object & {id: "a", $lifecycle: optional: true, $depends_on: [all]}
        c: pravo.#Check & {assert: [{condition: d.value == "y", error_message: "it is \(d.value)"}]}"#;
    let root = Fixture::new(&format!("all: [], {lookup}"));
    root.run("plan --detailed-exitcode")
        .succeeds()
        .says("d.id: Not found")
        .never_says("a check");
    root.declare(&format!(
        r#"all: [#Object & {{name: "a", value: "x"}}], {lookup}"#
    ));
    root.run("plan --out p")
        .succeeds()
        .never_says("Not found")
        .never_says("a check");
    root.run("apply p")
        .succeeds()
        .says("c: a check failed: it is x");
    assert_eq!(recorded(&root), "all[0]");
    root.run("plan --detailed-exitcode")
        .succeeds()
        .says("it is x");
}
