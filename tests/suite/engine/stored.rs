//! Plans that the state keeps, and approvals of them.

use super::policies::ruled_by;
use super::{act_as, applied, changes_made, last_transaction, recorded, tamper};
use crate::providers::fixture::Fixture;

const TWO: &str = r#"a: #Object & {name: "a"}, b: #Object & {name: "b"}"#;

#[track_caller]
fn store(root: &Fixture, flags: &str) -> String {
    let planned = root
        .run(&format!("plan --store --json {flags}"))
        .succeeds()
        .json();
    planned["stored"]["id"].as_str().unwrap().to_owned()
}

fn status(root: &Fixture, id: &str) -> String {
    let listed = root.run("plan list --all --json").succeeds().json();
    let mut plans = listed["plans"].as_array().unwrap().iter();
    let found = plans.find(|plan| plan["id"] == id);
    found
        .map_or("absent", |plan| plan["status"].as_str().unwrap())
        .to_owned()
}

#[test]
fn a_stored_plan_is_applied_in_stages_and_its_rival_goes_stale() {
    let root = applied("");
    root.run("plan --store")
        .succeeds()
        .says("it was not stored");
    let id = store(root.declare(TWO), "");
    root.run("plan --store --ttl 2h")
        .succeeds()
        .says("removed after 2 hours")
        .says(&format!("Warning: {id} changes some"));
    let rival = store(&root, "");
    assert_eq!(status(&root, &id), "pending");

    root.run(&format!("apply {} --only a", &id[..11]))
        .succeeds()
        .says(&format!("1 change remains in {id}"));
    assert_eq!(
        [status(&root, &id), status(&root, &rival)],
        ["partial", "partly-stale"]
    );
    root.run(&format!("apply {rival}")).exits(3);
    root.run(&format!("plan pull {id} p")).succeeds();
    root.run("show p")
        .says("(already applied in txn")
        .never_says("stale");
    root.run(&format!("apply {id}")).succeeds();
    assert_eq!(
        [status(&root, &id), status(&root, &rival)],
        ["applied", "stale"]
    );
    assert_eq!(changes_made(&root), "create a, create b");
    root.run("plan list")
        .says(&rival)
        .says("+2 ~0 -0")
        .never_says(&id);
    root.run("plan list --pending").says("No stored plans.");
    root.run("plan list --all --touching z")
        .says("No stored plans.");

    root.run("plan gc")
        .succeeds()
        .says("Removed 0 stored plans.");
    root.run("plan gc --older-than 0s --dry-run")
        .succeeds()
        .says("Would remove 3 stored plans.");
    root.run("plan gc --older-than 0s").succeeds();
    assert_eq!(status(&root, &id), "absent");
}

#[test]
fn the_unaffected_part_of_a_partly_stale_plan_can_be_applied() {
    let root = applied(TWO);
    let id = store(&root, "--replace a,b");
    root.run("apply --auto-approve --replace a").succeeds();
    root.write("cloud/calls.log", "");
    root.run(&format!("apply {id} --only a")).exits(3);
    root.run(&format!("apply {id} --only b")).succeeds();
    assert_eq!(changes_made(&root), "delete b, create b");
}

#[test]
fn an_expired_plan_is_not_applied() {
    let root = applied("");
    let id = store(root.declare(TWO), "--ttl 0s");
    assert_eq!(status(&root, &id), "expired");
    root.run(&format!("apply {id}")).exits(3).says("expired");
    root.run(&format!("plan pull {id} copy")).succeeds();
    root.run("apply copy").exits(3).says("expired");
}

#[test]
fn a_writer_waits_for_a_second_key_and_a_reader_may_only_propose() {
    let policy = "review: pravo.#Policy & {rule: approvals: min: 1}";
    let people = [
        "ada role:admin",
        "wes role:writer",
        "wyn role:writer",
        "rea role:reader",
    ];
    let mut root = ruled_by(policy, &people);
    root.declare(TWO);
    act_as(&mut root, "rea");
    let proposed = store(&root, "");
    root.run(&format!("plan approve {proposed}")).exits(5);
    root.run(&format!("apply {proposed}")).exits(5);

    act_as(&mut root, "wes");
    root.run("apply --auto-approve")
        .exits(5)
        .says("approvals belong to a stored plan");
    let id = store(&root, "");
    root.run(&format!("plan approve {id}")).succeeds();
    root.run(&format!("apply {id}"))
        .exits(5)
        .says("The key that stored the plan does not count.");
    assert_eq!(recorded(&root), "");

    act_as(&mut root, "wyn");
    root.run(&format!("plan approve {id}"))
        .succeeds()
        .says(&format!("Approved {id} as wyn."));
    root.run(&format!("plan show {id}"))
        .succeeds()
        .says("Approvals: 1 of 1.")
        .says("  wes does not count: this key stored the plan\n  wyn counts\n");
    act_as(&mut root, "wes");
    root.run(&format!("apply {id}")).succeeds();
    let transaction = last_transaction(&root);
    assert_eq!(transaction["plan"], id);
    root.run(&format!(
        "state verify {}",
        transaction["id"].as_str().unwrap()
    ))
    .succeeds()
    .says("Verified.");
    root.run("plan gc --older-than 0s").succeeds();
    assert_eq!(status(&root, &id), "applied");
}

#[test]
fn a_reader_carries_what_it_read_in_the_plan() {
    let mut root = applied(TWO);
    super::seal(&mut root, &["ada role:admin", "rea role:reader"]);
    tamper(&root, "a", "edited");
    act_as(&mut root, "rea");
    let id = store(&root, "--refresh");
    root.run("state show a").says("revision 1");
    act_as(&mut root, "ada");
    root.run(&format!("apply {id}"))
        .succeeds()
        .says("1 changed");
    assert!(root.object("a").unwrap()["value"].is_null());
}

#[test]
fn plans_stored_in_quick_succession_are_listed_newest_first() {
    let root = applied("");
    root.declare(TWO);
    let mut stored = Vec::from_iter((0..8).map(|_| store(&root, "")));
    stored.reverse();
    let listed = root.run("plan list --json").succeeds().json();
    let plans = listed["plans"].as_array().unwrap().iter();
    assert_eq!(
        Vec::from_iter(plans.map(|it| it["id"].as_str().unwrap())),
        stored
    );
}
