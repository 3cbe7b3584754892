//! `$lifecycle: destroy: false` and `$removed`.

use super::policies::ruled_by;
use super::{actions, applied, apply, changes_made, last_transaction, plan, recorded};

const KEPT: &str =
    r#"a: #Object & {name: "a", $lifecycle: {destroy: false, prevent_destroy: true}}"#;

#[test]
fn a_record_remembers_that_its_object_is_to_stay() {
    let root = applied(KEPT);
    let planned = plan(root.declare(""), "");
    assert_eq!(actions(&planned), "forget a");
    assert_eq!(planned["summary"]["forget"], 1);
    root.run("plan --out p")
        .says("# a (test_object) will be forgotten but not destroyed")
        .says("Plan: 0 to add, 0 to change, 0 to destroy, 1 to forget.");
    root.run("apply p")
        .succeeds()
        .says("0 destroyed, 1 forgotten");
    root.run("apply p").succeeds().says("nothing left to apply");
    assert_eq!(last_transaction(&root)["changes"][0]["action"], "forget");
    assert_eq!(
        (recorded(&root), root.calls("")),
        (String::new(), Vec::new())
    );
    assert!(root.object("a").is_some());
}

#[test]
fn a_replacement_leaves_the_old_object_and_keeps_its_record_until_the_new_one_exists() {
    let user = r#", b: #Object & {name: "b", $lifecycle: replace_triggered_by: [a]}"#;
    let root = applied(&format!("{KEPT}{user}"));
    root.declare(&(KEPT.replace(r#""a""#, r#""z""#) + user));
    let planned = plan(&root, "");
    assert_eq!(actions(&planned), "create a, replace b");
    assert_eq!(planned["changes"][0]["forgets"], true);
    root.fault("z", "error")
        .run("apply --auto-approve")
        .exits(1);
    assert_eq!(plan(&root, "")["changes"][0]["before"]["id"], "a");
    apply(root.fault("z", ""))
        .says("./+ a: {")
        .says("1 forgotten");
    assert!(root.object("a").is_some() && root.object("z").is_some());
    root.run("plan --detailed-exitcode").succeeds();
}

#[test]
fn a_destroy_forgets_last_what_configures_a_provider() {
    let user = r#"
        $u: test.#Provider & {$path: "provider", host: a.id}
        b: $u.#Resource.test_object & {name: "b"}"#;
    let root = applied(&format!(r#"a: #Object & {{name: "a"}}{user}"#));
    root.declare(&format!("{KEPT}{user}"))
        .fault("b", "delete-error");
    root.run("destroy --auto-approve").exits(1);
    assert_eq!(recorded(&root), "a, b");
    root.fault("b", "").run("destroy --auto-approve").succeeds();
    assert_eq!(recorded(&root), "");
    assert_eq!(changes_made(&root), "delete b, delete b");
}

#[test]
fn what_is_forgotten_holds_up_no_replacement_of_what_it_used() {
    let root = applied(r#"a: #Object & {name: "a"}, b: #Object & {name: "b", value: a.id}"#);
    apply(root.declare(r#"a: #Object & {name: "z"}, $removed: b: destroy: false"#));
    assert_eq!(changes_made(&root), "delete a, create z");
}

#[test]
fn removed_has_the_last_word_and_must_not_cover_a_resource() {
    let body =
        r#"g: {a: #Object & {name: "a", $lifecycle: destroy: false}, b: #Object & {name: "b"}}"#;
    let root = applied(body);
    root.declare(r#"$removed: {g: destroy: false, "g.a": destroy: true}"#);
    assert_eq!(actions(&plan(&root, "")), "delete g.a, forget g.b");
    for (meta, message) in [
        (
            "g: $removed: b: destroy: false",
            "$removed covers g.b, but it is still declared",
        ),
        (
            "$removed: c: destory: false",
            "$removed.c must be {destroy: false} or",
        ),
        (r#"$removed: "c-d": destroy: false"#, "is not an address"),
        (
            r#"n: #Object & {name: "n"}, if n.id != "" {$removed: c: destroy: false}"#,
            "known only after apply",
        ),
    ] {
        root.declare(&format!("{body}\n{meta}"))
            .run("plan")
            .exits(6)
            .says(message);
    }
}

#[test]
fn rules_see_a_forget_and_no_destroy() {
    let rule = r#"keep: pravo.#Policy & {rule: changes: [...{
        addr: string, action: string, destroys: bool
        if destroys {error("destroyed")}
        if action == "forget" && addr == "b" {error("b is forgotten")}
    }]}"#;
    let root = ruled_by(rule, &["ada"]);
    let b = r#"b: #Object & {name: "b", $lifecycle: destroy: false}"#;
    apply(root.declare(&format!("{KEPT}, {b}")));
    apply(root.declare(b)).says("1 forgotten");
    root.declare("")
        .run("apply --auto-approve")
        .exits(5)
        .says("b is forgotten");
}
