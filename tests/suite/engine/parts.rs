//! `--only` with no saved plan.

use serde_json::json;

use super::{actions, applied, apply, changes_made, plan, recorded};
use crate::providers::fixture::Fixture;

#[test]
fn a_part_is_the_named_nodes_and_what_they_depend_on() {
    let root = applied(r#"removed: #Object & {name: "removed"}, stale: #Output & {value: 1}"#);
    root.declare(
        r#"
        base: #Object & {name: "base"}
        web: {one: #Object & {name: "one", value: base.id}, two: #Object & {name: "two"}}
        user: #Object & {name: "user", value: web.one.id}
        elsewhere: pravo.#RemoteOutputs & {state: path: "nowhere"}
        inside: #Output & {value: web.one.id}
        outside: #Output & {value: user.id}"#,
    );
    assert_eq!(
        actions(&plan(&root, "--only web.one")),
        "create base, create web.one"
    );
    root.run("plan --only web --out p").succeeds();
    root.run("apply p").succeeds();
    assert_eq!(recorded(&root), "base, removed, web.one, web.two");
    assert_eq!(
        root.run("output --json").json(),
        json!({"inside": "one", "stale": 1})
    );
    root.run("plan --only web")
        .succeeds()
        .says("Only a part of the root was planned.");
    root.run("plan --only wbe")
        .exits(1)
        .says("wbe is not a resource of this root");
}

#[test]
fn the_advice_for_nodes_made_from_an_unknown_can_be_followed() {
    let root = Fixture::new(
        r#"a: #Object & {name: "a"}
        for id in [a.id] {late: (id): #Object & {name: "after \(id)"}}"#,
    );
    root.run("plan").exits(6).says(r#""pravo apply --only a""#);
    root.run("plan --only late").exits(6);
    root.run("apply --auto-approve --only a").succeeds();
    root.run("apply --auto-approve --only late").succeeds();
    assert_eq!(recorded(&root), "a, late.a");
    apply(&root).says("No changes.");
}

#[test]
fn a_part_deletes_what_it_names_once_nothing_depends_on_that() {
    let root = applied(
        r#"a: #Object & {name: "a"}, b: #Object & {name: "b", value: a.id}, c: #Object & {name: "c"}"#,
    );
    root.declare("")
        .run("plan --only a")
        .exits(1)
        .says("it also needs b");
    root.run("apply --auto-approve --only a,b").succeeds();
    assert_eq!(changes_made(&root), "delete b, delete a");
}

#[test]
fn a_part_makes_its_own_moves_and_no_others() {
    let root = applied(r#"a: #Object & {name: "a"}, b: #Object & {name: "b"}"#);
    root.declare(r#"x: #Object & {name: "a", $from: "a"}, y: #Object & {name: "b", $from: "b"}"#);
    root.run("apply --auto-approve --only x").succeeds();
    assert_eq!(recorded(&root), "b, x");
    root.run("apply --auto-approve --only b").succeeds();
    assert_eq!(
        (recorded(&root), changes_made(&root)),
        ("x, y".into(), "".into())
    );
}

#[test]
fn a_data_source_that_cannot_be_read_yet_holds_up_neither_a_part_nor_a_destroy() {
    let root = Fixture::new(
        r#"a: #Object & {name: "a", value: "x"}
        other: #Object & {name: "other"}
        after_a: $t.#Data.test_object & {id: "a", $depends_on: [a]}
        for v in [after_a.value] {made: (v): #Object & {name: "made"}}
        lost: $t.#Data.test_object & {id: "lost"}
        for v in [lost.value] {never: (v): #Object & {name: "never"}}"#,
    );
    root.run("apply --auto-approve --only other")
        .succeeds()
        .says("nodes may be missing, as this failed: lost")
        .never_says("after_a");
    root.run("apply --auto-approve --only a").succeeds();
    root.run("plan --only lost").exits(1);
    root.run("destroy --auto-approve").succeeds();
    assert_eq!(recorded(&root), "");
}
