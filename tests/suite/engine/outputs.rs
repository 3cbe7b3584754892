//! The names, nulls and preconditions of outputs.

use serde_json::{Value, json};

use super::{applied, apply};
use crate::providers::fixture::Fixture;

fn outputs(root: &Fixture) -> Value {
    root.run("output --json").succeeds().json()
}

#[test]
fn an_output_is_recorded_under_its_name() {
    let root = applied(r#"output: x: #Output & {name: "my-x", value: 1}, y: #Output & {value: 2}"#);
    assert_eq!(outputs(&root), json!({"my-x": 1, "y": 2}));
    for (fields, message) in [
        (r#"name: "y""#, "the outputs x and y are both named y"),
        (r#"name: """#, "its name is empty"),
        (r#"name: "n" @pravo(sensitive)"#, "cannot be sensitive"),
    ] {
        root.declare(&format!(
            "x: #Output & {{value: 1, {fields}}}, y: #Output & {{value: 2}}"
        ));
        for command in ["validate", "plan"] {
            root.run(command).exits(6).says(message);
        }
    }
}

#[test]
fn the_null_of_an_output_from_hcl_is_not_recorded() {
    let body = |name: &str, value: &str| {
        format!(
            r#"a: #Object & {{name: "{name}"}}
            late: #Output & {{$hcl: true, value: [if a.id == "a" {{1}}, null][0]}}
            early: #Output & {{$hcl: true, value: {value}}}
            plain: #Output & {{value: null}}"#
        )
    };
    let root = applied(&body("a", "2"));
    assert_eq!(
        outputs(&root),
        json!({"late": 1, "early": 2, "plain": null})
    );
    apply(root.declare(&body("b", "null"))).says("early: 2 → (removed)");
    assert_eq!(outputs(&root), json!({"plain": null}));
    root.run("plan --detailed-exitcode").succeeds();
}

#[test]
fn an_output_is_not_recorded_against_its_precondition() {
    let root = Fixture::new(
        r#"a: #Object & {name: "a"}
        x: #Output & {value: 1, $lifecycle: precondition: [{condition: a.id == "b", error_message: "no"}]}
        y: #Output & {value: a.id}"#,
    );
    root.run("plan").succeeds();
    for command in ["apply --auto-approve", "plan"] {
        root.run(command)
            .exits(1)
            .says("x: a precondition failed: no");
        assert_eq!(outputs(&root), json!({"y": "a"}));
    }
}
