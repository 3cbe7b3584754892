//! Which provider instance a record belongs to.

use super::{actions, applied, apply, changes_made, plan, recorded, tamper, while_missing};
use crate::providers::fixture::Fixture;

/// An instance that differs from the others only in its secret.
fn account(name: &str) -> String {
    format!("{name}: test.#Provider & {{$path: \"provider\", token: \"of {name}\"}}\n")
}

fn object(instance: &str, name: &str) -> String {
    format!("a: {instance}.#Resource.test_object & {{name: \"{name}\"}}\n")
}

fn made_by_dev() -> Fixture {
    applied(&(account("dev") + &account("prod") + &object("dev", "a")))
}

const REFUSAL: &str =
    "a was made through the provider instance dev, which the root no longer declares";

#[test]
fn nothing_is_destroyed_once_its_instance_is_gone() {
    let root = made_by_dev();
    for body in [account("prod"), account("prod") + &object("prod", "other")] {
        root.declare(&body);
        for command in [
            "plan",
            "apply --auto-approve --refresh=false",
            "destroy --auto-approve",
        ] {
            root.run(command)
                .exits(1)
                .says(REFUSAL)
                .says(r#"add $from: "dev""#);
        }
    }
    root.declare(&account("prod"))
        .run("drift")
        .succeeds()
        .says(REFUSAL);
    assert_eq!(changes_made(&root), "");
    apply(root.declare(&(account("prod") + r#"prod: $from: "dev""#)));
    assert_eq!(changes_made(&root), "delete a");
}

#[test]
fn an_only_instance_is_told_from_its_replacement_and_found_among_new_ones() {
    let root = applied(r#"$t: host: "east", a: #Object & {name: "a"}"#);
    let alone = root.declare("").read("main.cue").replace("$t", "$other");
    root.write("main.cue", alone)
        .run("plan")
        .exits(1)
        .says("the provider instance $t,");
    apply(root.declare(&(account("dev") + r#"$t: host: "east""#)));
    assert!(
        root.calls("configure")
            .iter()
            .all(|call| call.contains("host=east"))
    );
    assert_eq!(changes_made(&root), "delete a");
}

#[test]
fn a_record_changes_hands_only_if_the_new_instance_finds_the_very_object() {
    let root = made_by_dev();
    root.declare(&(account("prod") + &object("prod", "a")));
    while_missing(&root, "a", || {
        root.run("plan --refresh=false").exits(1).says(REFUSAL)
    });
    apply(&root).says("a will be recorded anew (provider instance;");
    apply(root.declare(&account("prod")));
    assert_eq!(changes_made(&root), "delete a");
}

#[test]
fn an_object_that_its_new_instance_lacks_is_replaced_and_not_forgotten() {
    let root = made_by_dev();
    root.declare(&(account("dev") + &account("prod") + &object("prod", "a")));
    let planned = while_missing(&root, "a", || plan(&root, "--out p"));
    assert_eq!(actions(&planned), "replace a");
    tamper(&root, "a", "as both instances see it");
    assert_eq!(actions(&plan(&root, "")), "update a");
    root.fault("a", "unsteady-read");
    root.run("plan")
        .exits(1)
        .says("finds an object that differs from the record");
    root.fault("a", "");
    root.run("apply p").succeeds();
    assert_eq!(
        (changes_made(&root), recorded(&root)),
        ("delete a, create a".into(), "a".into())
    );
}

#[test]
fn an_instance_moves_with_its_group() {
    let group = |name: &str, rest: &str| format!("{name}: {{{rest}, {}}}", account("p"));
    let root = applied(&group("old", object("p", "a").trim()));
    let moved = format!(r#"$from: "old", {}"#, object("p", "other").trim());
    apply(root.declare(&group("new", &moved)));
    assert_eq!(changes_made(&root), "delete a, create other");
}

#[test]
fn a_record_that_names_no_instance_is_not_given_to_one_of_several() {
    let root = Fixture::new("");
    root.restore_state("plan-1");
    root.declare(&(account("dev") + r#"$t: host: "east""#));
    root.run("plan").exits(1).says(r#"add $from: "test""#);
    apply(root.declare(&(account("dev") + r#"$t: {host: "east", $from: "test"}"#)));
    assert_eq!(recorded(&root), "");
}

/// The hosts that were reached by an apply of this root, which only deletes.
fn hosts_that_delete(root: &Fixture, body: &str) -> Vec<String> {
    root.write("cloud/calls.log", "");
    apply(root.declare(body));
    assert!(changes_made(root).contains("delete "));
    let configured = root.calls("configure").into_iter();
    let host = |call: String| {
        call.split(' ')
            .find_map(|it| it.strip_prefix("host="))
            .map(Into::into)
    };
    let mut hosts: Vec<String> = configured.filter_map(host).collect();
    hosts.dedup();
    hosts
}

#[test]
fn a_successor_keeps_its_records_when_its_old_address_is_used_again() {
    let site = |name: &str, rest: &str| account(name) + &format!("{name}: {{{rest}}}\n");
    let root = applied(&(site("main", r#"host: "east""#) + &object("main", "a")));
    let both = site("old", r#"host: "east", $from: "main""#) + &site("main", r#"host: "west""#);
    assert_eq!(hosts_that_delete(&root, &both), ["east"]);
    apply(root.declare(&(both.clone() + &object("main", "b"))));
    assert_eq!(hosts_that_delete(&root, &both), ["west"]);
}

#[test]
fn two_instances_can_swap_their_addresses() {
    let hosts = |dev: &str, prod: &str| {
        account("dev") + &account("prod") + &format!("dev: host: {dev:?}, prod: host: {prod:?}\n")
    };
    let root = applied(&(hosts("east", "west") + &object("dev", "a")));
    let swapped = hosts("west", "east") + "dev: $from: \"prod\", prod: $from: \"dev\"\n";
    apply(root.declare(&(swapped.clone() + &object("prod", "a"))));
    assert_eq!(changes_made(&root), "");
    assert_eq!(hosts_that_delete(&root, &swapped), ["east"]);
}

#[test]
fn an_instance_that_is_renamed_to_a_vacated_address_does_not_inherit_its_records() {
    let site = |name: &str, host: &str| account(name) + &format!("{name}: host: {host:?}\n");
    let b = |instance: &str| object(instance, "b").replacen('a', "b", 1);
    let root =
        applied(&(site("dev", "east") + &site("prod", "west") + &object("dev", "a") + &b("prod")));
    let renamed = site("dev", "west") + &b("dev");
    for rest in ["", r#"dev: $from: "prod""#] {
        root.declare(&(renamed.clone() + rest))
            .run("apply --auto-approve")
            .exits(1)
            .says("a was made through the provider instance dev, which now has the settings that prod had");
    }
    apply(root.declare(&(renamed + &site("former", "east") + r#"former: $from: "dev""#)));
    assert_eq!(
        (changes_made(&root), recorded(&root)),
        ("delete a".into(), "b".into())
    );
}

#[test]
fn a_record_is_not_handed_an_object_that_another_one_stands_for() {
    let instances = account("dev") + &account("prod");
    let root = made_by_dev();
    let double = r#"b: prod.#Resource.test_object & {name: "a", $import: "a"}"#;
    apply(root.declare(&(instances.clone() + &object("dev", "a") + double)));
    root.declare(&(instances + &object("prod", "a")))
        .run("plan")
        .exits(1)
        .says("finds the object that b records");
}
