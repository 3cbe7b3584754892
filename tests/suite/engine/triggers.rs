//! `$lifecycle.replace_triggered_by`

use super::{actions, applied, apply, plan};
use crate::providers::fixture::Fixture;

fn body(a: &str, trigger: &str) -> String {
    format!(
        r#"g: a: #Object & {{{a}}}
        b: #Object & {{name: "b", $lifecycle: replace_triggered_by: [{trigger}]}}"#
    )
}

#[test]
fn a_resource_is_replaced_when_what_it_names_changes() {
    let (updated, replaced) = (r#"name: "a", value: "new""#, r#"name: "z", value: "old""#);
    for (trigger, edited, expected) in [
        ("g.a", updated, "update g.a, replace b"),
        ("g", replaced, "replace g.a, replace b"),
        ("g.a.value", updated, "update g.a, replace b"),
        ("g.a.value", replaced, "replace g.a"),
        ("g.a.id", updated, "update g.a"),
        ("g.a.id", replaced, "replace g.a, replace b"),
    ] {
        let root = applied(&body(r#"name: "a", value: "old""#, trigger));
        assert_eq!(
            actions(&plan(root.declare(&body(edited, trigger)), "")),
            expected,
            "{trigger}"
        );
        apply(&root);
        root.run("plan --detailed-exitcode").succeeds();
    }
}

#[test]
fn a_trigger_that_could_never_fire_is_refused() {
    let root = Fixture::new("");
    for trigger in [r#""g.a""#, "1", "d.value"] {
        let data = r#", d: $t.#Data.test_object & {id: "a"}"#;
        root.declare(&(body(r#"name: "a""#, trigger) + data))
            .run("validate")
            .exits(6)
            .says("b.$lifecycle.replace_triggered_by[0] refers to no resource");
    }
}

#[test]
fn instances_are_triggers_and_what_decides_them_is_none() {
    let body = |guard: &str, second: &str, trigger: &str| {
        format!(
            r#"guard: #Object & {{name: "guard", value: "{guard}"}}
            d: $t.#Data.test_object & {{id: "seed"}}
            g: [for v in ["v", "{second}"] if guard.name != "" && d.value != "" {{
                #Object & {{name: "g", value: v}}
            }}]
            b: #Object & {{name: "b", $lifecycle: replace_triggered_by: [{trigger}]}}"#
        )
    };
    for (trigger, fires) in [
        ("g", true),
        ("g[1]", true),
        ("g[1].value", true),
        ("g[0]", false),
    ] {
        let root = Fixture::new(&body("old", "old", trigger));
        root.write("cloud/seed.json", r#"{"id": "seed", "value": "x"}"#);
        apply(&root);
        let replaces = |body: String| actions(&plan(root.declare(&body), "")).contains("replace b");
        assert!(!replaces(body("new", "old", trigger)), "{trigger}");
        assert_eq!(replaces(body("old", "new", trigger)), fires, "{trigger}");
    }
}
