//! Applies cannot each pass a rule on `resources` and together break it.

use super::policies::{NO_DESTROY, ruled_by};
use super::{Background, apply, plan, recorded, seal};
use crate::providers::fixture::Fixture;

const AT_MOST_ONE: &str =
    "few: pravo.#Policy & {rule: {resources: [...], _count: len(resources) & <=1}}";

const A: &str = r#"a: #Object & {name: "a"}"#;
const B: &str = r#"b: #Object & {name: "b"}"#;

/// An apply that is in the middle of creating `a`, until the fault is lifted.
fn creating_a(root: &Fixture) -> Background {
    root.declare(A).fault("a", "wait");
    let holder = Background::start(root, "apply --auto-approve");
    root.await_call("create a");
    holder
}

#[test]
fn every_kind_of_apply_waits_its_turn_and_is_then_judged() {
    let root = ruled_by(AT_MOST_ONE, &["ada"]);
    let stored = plan(root.declare(B), "--store")["stored"]["id"].take();
    root.run("plan --out p").succeeds();
    let holder = creating_a(&root);
    root.declare(B);
    let ways = [
        "--auto-approve --only b",
        "p",
        "p --only b",
        stored.as_str().unwrap(),
    ];
    for way in ways {
        let ran = root.run(&format!("apply {way}"));
        ran.exits(4).says("which a policy reads");
    }
    root.run("state locks").succeeds().says("*  shared");
    root.fault("a", "");
    holder.wait().succeeds();
    for way in ways {
        root.run(&format!("apply {way}")).exits(5);
    }
    assert_eq!(recorded(&root), "a");
}

#[test]
fn an_apply_that_began_before_the_rule_holds_up_those_that_it_judges() {
    let mut root = Fixture::new("");
    seal(&mut root, &["ada"]);
    let holder = creating_a(&root);
    apply(root.declare(AT_MOST_ONE));
    root.declare(&format!("{AT_MOST_ONE}, {B}"));
    root.run("apply --auto-approve").exits(4);
    root.fault("a", "");
    holder.wait().succeeds();
    root.run("apply --auto-approve --only b").exits(5);
}

#[test]
fn other_rules_leave_applies_side_by_side() {
    let root = ruled_by(NO_DESTROY, &["ada"]);
    let holder = creating_a(&root);
    apply(root.declare(B));
    root.fault("a", "");
    holder.wait().succeeds();
    assert_eq!(recorded(&root), "a, b");
}

#[test]
fn a_stage_cannot_count_on_the_rest_of_its_plan() {
    let root = ruled_by(AT_MOST_ONE, &["ada"]);
    apply(root.declare(A));
    root.declare(B).run("plan --out p").succeeds();
    root.run("apply p --only b").exits(5).says("few@1");
    assert_eq!(recorded(&root), "a");
    root.run("apply p --only a").succeeds();
    root.run("apply p").succeeds();
    assert_eq!(recorded(&root), "b");
}
