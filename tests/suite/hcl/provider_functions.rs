//! Functions that a module calls as `provider::NAME::FUNCTION`.

use serde_json::json;

use crate::providers::fixture::Fixture;
use crate::support::{Scratch, need};

/// Makes the root call a module that has one output, and gives it `$t` as its provider `p`.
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
module: a: m.#Module & {providers: p: $t}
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
fn released_providers_and_the_built_in_one_have_functions() {
    let root = need!(Scratch::with_providers(&["time"]));
    for (source, value, result) in [
        (
            "hashicorp/time",
            r#"rfc3339_parse("2020-01-02T03:04:05Z").weekday_name"#,
            "Thursday",
        ),
        ("terraform.io/builtin/terraform", "encode_expr([1])", "[1]"),
    ] {
        let import = format!("import p \"pravo.dev/providers/{source}\"");
        root.write(
            "main.cue",
            format!("package main\n{import}\n$t: p.#Provider\n"),
        );
        call(&root, source, &format!("provider::p::{value}"));
        root.run("init").succeeds();
        assert_eq!(applied(&root), result);
    }
}
