//! A provider is asked to validate a configuration again only if its answer could be new.

use std::fs;

use super::apply;
use crate::providers::fixture::Fixture;

fn counting(body: &str) -> Fixture {
    let root = Fixture::new(body);
    root.write("cloud/validations", "");
    root
}

/// How often the provider has validated and planned the object of this name.
fn calls(root: &Fixture, name: &str) -> (usize, usize) {
    let log = fs::read_to_string(root.path("cloud/validations")).unwrap();
    let validations = log.lines().filter(|line| *line == name).count();
    (validations, root.calls(&format!("plan {name}")).len())
}

#[test]
fn a_configuration_is_validated_again_only_if_it_held_an_unknown() {
    let root = counting(r#"a: #Object & {name: "a"}, b: #Object & {name: "b", value: a.id}"#);
    apply(&root);
    assert_eq!([calls(&root, "a"), calls(&root, "b")], [(1, 2), (2, 2)]);
}

#[test]
fn a_configuration_that_drew_a_warning_is_validated_again() {
    let root = counting(r#"a: #Object & {name: "a"}"#);
    root.fault("a", "warn name");
    apply(&root);
    assert_eq!(calls(&root, "a"), (2, 2));
}

#[test]
fn the_apply_of_a_saved_plan_validates_anew() {
    let root = counting(r#"a: #Object & {name: "a"}"#);
    root.run("plan --out p").succeeds();
    root.fault("a", "reject name");
    root.run("apply p").exits(1).says("Bad value");
    assert_eq!(root.calls("create"), [""; 0]);
}
