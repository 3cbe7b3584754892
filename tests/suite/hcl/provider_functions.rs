//! Functions that a module calls as `provider::NAME::FUNCTION`.

use serde_json::json;

use crate::providers::fixture::Fixture;
use crate::support::{Scratch, need};

/// Makes the root call a module that has the provider `p` and one output.
fn call(root: &Scratch, source: &str, value: &str) {
    let providers =
        format!("terraform {{\n required_providers {{\n p = {{ source = \"{source}\" }}\n }}\n}}");
    root.write(
        "m/main.tf",
        format!("{providers}\noutput \"value\" {{ value = {value} }}\n"),
    );
    root.write(
        "call.cue",
        r#"package main

import (
	"pravo.dev/pravo"
	"pravo.dev/modules/m"
)

$modules: m: source: "./m"
module: a: m.#Module
out: pravo.#Output & {value: module.a.output.value}
"#,
    );
}

#[track_caller]
fn applied(root: &Scratch) -> serde_json::Value {
    root.run("apply --auto-approve").succeeds();
    root.run("output --json out").succeeds().json()
}

#[test]
fn a_provider_at_a_path_is_asked_once_for_each_call() {
    let root = Fixture::new("");
    let value = r#"[for n in [1, 2, 1, 2] : provider::p::join("-", "a", n)]"#;
    call(&root, "acme/test", value);
    root.run("init").succeeds();
    root.write("cloud/calls.log", "");
    root.run("plan").succeeds();
    assert_eq!(root.calls(""), ["call join"; 2]);
    assert_eq!(applied(&root), json!(["a-1", "a-2", "a-1", "a-2"]));
}

#[test]
fn try_catches_a_refusal_and_not_a_provider_that_cannot_answer() {
    let root = Fixture::new("");
    call(
        &root,
        "acme/test",
        r#"try(provider::p::join("-", ""), "caught")"#,
    );
    root.run("init").succeeds();
    assert_eq!(applied(&root), "caught");
    root.write_provider("exit 3");
    let ran = root.run("plan").says("did not start");
    assert_ne!(ran.code, Some(0));
}

#[test]
fn a_provider_that_only_a_function_needs_is_installed_by_init() {
    let root = need!(Scratch::with_providers(&["time"]));
    let value = r#"provider::p::rfc3339_parse("2020-01-02T03:04:05Z").weekday_name"#;
    call(&root, "hashicorp/time", value);
    root.run("init").succeeds();
    assert_eq!(applied(&root), "Thursday");

    call(
        &root,
        "terraform.io/builtin/terraform",
        "provider::p::encode_expr([1])",
    );
    assert_eq!(applied(&root), "[1]");
}
