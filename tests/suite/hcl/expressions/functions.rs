//! The functions as a hand-written root calls them, and what a comparison of values cannot show.

use regex::Regex;
use serde_json::{Value as Json, json};

use crate::support::{Ran, Scratch};

/// A root with the output `it`.
fn root(expression: &str) -> Scratch {
    let root = Scratch::new();
    let imports = "import (\n\t\"pravo.dev/hcl\"\n\t\"pravo.dev/pravo\"\n)";
    let output = format!("it: pravo.#Output & {{name: \"it\", value: {expression}}}");
    root.write(
        "main.cue",
        format!("package main\n\n{imports}\n\n{output}\n"),
    );
    root.run("init");
    root
}

fn plan(expression: &str) -> Ran {
    root(expression).run("plan --json")
}

fn planned(expression: &str) -> Json {
    plan(expression).succeeds().json()["outputs"]["it"].take()
}

#[test]
fn the_manual_lists_every_function_that_the_grammar_calls() {
    let manual = include_str!("../../../../docs/functions.md");
    let call = Regex::new(r"\b([a-z][a-z0-9_]+)\(").unwrap();
    let calls = call.captures_iter(include_str!("grammar.txt"));
    let missing = Vec::from_iter(calls.filter(|call| !manual.contains(&format!("`{}`", &call[1]))));
    assert!(missing.is_empty(), "{missing:?}");
}

#[test]
fn times_and_random_values_wait_for_the_apply() {
    let root = root(
        r#"[hcl.plantimestamp(), hcl.timestamp(), hcl.uuid(), hcl.uuid(), hcl.bcrypt("word", 4)]"#,
    );
    let planned = root.run("plan --json").succeeds().json()["outputs"]["it"].take();
    let time = Regex::new(r"^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ$").unwrap();
    assert!(time.is_match(planned[0].as_str().unwrap()));
    assert_eq!(
        planned.as_array().unwrap()[1..],
        vec![json!({"$unknown": true}); 4]
    );

    root.run("apply --auto-approve").succeeds();
    let applied = root.run("output --json").succeeds().json()["it"].take();
    let [planned_at, applied_at, first, second, hash]: [String; 5] =
        serde_json::from_value(applied).unwrap();
    assert!(time.is_match(&applied_at) && planned_at <= applied_at);
    assert_ne!(
        uuid::Uuid::parse_str(&first).unwrap(),
        uuid::Uuid::parse_str(&second).unwrap()
    );
    assert!(hash.starts_with("$2a$04$") && bcrypt::verify("word", &hash).unwrap());
}

#[test]
fn an_unknown_leaves_the_rest_of_a_result_known() {
    let unknown = json!({"$unknown": true});
    let merged = "hcl.merge({a: 1}, {b: hcl.uuid()})";
    let all = format!(
        r#"[{merged}, hcl.keys({merged}), hcl.lookup({merged}, "a"), hcl.jsonencode({merged})]"#
    );
    assert_eq!(
        planned(&all),
        json!([{"a": 1, "b": unknown}, ["a", "b"], 1, unknown])
    );
}

#[test]
fn an_error_names_the_function_and_the_argument_but_no_secret() {
    let wrong = r#""10.0.0.0/" + "99""#;
    let cause = r#"cidrsubnet: argument 1: "10.0.0.0/99" is not a CIDR prefix"#;
    plan(&format!("hcl.cidrsubnet({wrong}, 8, 1)"))
        .exits(6)
        .says(cause)
        .says("main.cue:8");
    let ran = plan(&format!("hcl.cidrsubnet(hcl.sensitive({wrong}), 8, 1)"));
    ran.exits(6).says("cidrsubnet").never_says("10.0.0.0/99");
}

#[test]
fn an_absurd_size_is_refused_and_try_does_not_catch_that() {
    let aliases = (1..12).map(|level| {
        format!(
            "a{level}: &a{level} [{}]\\n",
            format!("*a{}, ", level - 1).repeat(9)
        )
    });
    let aliases = format!(
        r#"hcl.yamldecode("a0: &a0 x\n{}")"#,
        String::from_iter(aliases)
    );
    let deep = format!(r#"hcl.jsondecode("{}")"#, "[".repeat(100_000));
    let braces = format!(r#"hcl.fileset(".", "{}")"#, "{a,b}".repeat(40));
    for (expression, cause) in [
        (r#"hcl.indent(1000000000000, "a\nb")"#, "67108864 bytes"),
        (r#"hcl.format("%999999999999d", 1)"#, "67108864 bytes"),
        (r#"hcl.format("%.999999999f", 1)"#, "10000 digits"),
        (r#"hcl.tonumber("1e999999999")"#, "10000 digits"),
        (r#"hcl.bcrypt("word", 31)"#, "at most 17"),
        (
            "hcl.setproduct(hcl.range(1000), hcl.range(1000), hcl.range(1000))",
            "1000000 elements",
        ),
        (&aliases, "10000000 values"),
        (&deep, "nested too deeply"),
        (&braces, "4096 patterns"),
    ] {
        let ran = plan(&format!(r#"hcl.try({expression}, "caught")"#));
        ran.says(cause).exits(6);
    }
}

#[test]
fn numbers_that_cannot_be_written_are_errors() {
    plan("hcl.divide(1, 0)").exits(6).says("division by zero");
    plan("hcl.log(0, 2)").exits(6).says("not a finite number");
}
