//! What a rule is shown of the resources and outputs that a part or a stage leaves alone.

use super::judged::{enforce, sealed};
use super::{apply, changes_made, last_transaction, plan};

const SECRET: &str = "hunter2hunter2";

/// `k` is replaced when its name changes.
fn beside_k(name: &str, rest: &str) -> String {
    format!("k: #Object & {{name: {name:?}}}\n{rest}")
}

const KEEP_PROD: &str = r#"outputs: env?: string
    if outputs.env != _|_ if outputs.env == "prod" {summary: destroy: 0}"#;

#[test]
fn a_part_is_judged_with_the_recorded_outputs() {
    let env = |value: &str| format!("env: #Output & {{value: {value:?}}}");
    for (rule, code) in [
        (KEEP_PROD, 5),
        (
            r#"if summary.add > 0 {outputs: env: "prod"}, summary: add: int"#,
            0,
        ),
    ] {
        let root = sealed(&beside_k("k1", &env("prod")));
        enforce(&root, rule);
        // The part does not write the new value.
        root.declare(&beside_k("k2", &env("dev")));
        let json = root.run("plan --only k --json").exits(code);
        assert!(code != 0 || json.json()["outputs"]["env"] == "prod");
        root.run("apply --auto-approve --only k").exits(code);
        root.run("output env").says("prod");
    }
}

#[test]
fn a_saved_part_meets_the_outputs_of_the_day_it_is_applied() {
    let body = |name, env: &str| beside_k(name, &format!("env: #Output & {{value: {env:?}}}"));
    for (later, code) in [("prod", 5), ("test", 0)] {
        let root = sealed(&body("k1", "dev"));
        enforce(&root, KEEP_PROD);
        root.declare(&body("k2", "dev"));
        root.run("plan --only k --out p").succeeds();
        apply(root.declare(&body("k1", later)));
        root.declare(&body("k2", "dev")).run("apply p").exits(code);
        assert_eq!(changes_made(&root).contains("k2"), code == 0);
        if code == 0 {
            let id = last_transaction(&root)["id"].take();
            apply(root.declare(&body("k2", "prod")));
            let verify = format!("state verify {} --plan p", id.as_str().unwrap());
            root.run(&verify).succeeds();
        }
    }
}

#[test]
fn dependencies_follow_a_move_into_records_outside_the_part() {
    let body = |name: &str, from: &str| {
        format!(
            r#"{name}: #Object & {{name: "a", {from}}}, b: #Object & {{name: "b", value: {name}.id}}"#
        )
    };
    let all_exist = r#"resources: [...]
        _exists: {for r in resources {(r.addr): true}}
        for r in resources for d in r.dependencies if _exists[d] == _|_ {error("dangling")}"#;
    let no_legacy = r#"resources: [...{dependencies: [...!~"^legacy"]}]"#;
    for (rule, code) in [(no_legacy, 5), (all_exist, 0)] {
        let root = sealed(&body("a", ""));
        enforce(&root, rule);
        root.declare(&body("legacy", r#"$from: "a""#));
        root.run("plan --only legacy").exits(code);
        root.run("apply --auto-approve --only legacy").exits(code);
    }
}

#[test]
fn a_new_secret_outside_a_part_or_a_stage_is_never_shown() {
    let body = |k: &str, mark: &str, a: &str, from: &str| {
        let rest = format!(
            r#"{a}: #Object & {{name: "a", {from}
                value: "{SECRET}" {mark}
            }}
            copy: #Object & {{name: "copy", value: "{SECRET}"}}
            derived: #Object & {{name: "derived", value: "\(len({a}.value) * 1001)"}}
            public: #Object & {{name: "public", value: "plain"}}
            reader: #Object & {{name: "reader", value: "of \(public.id)"}}
            direct: #Output & {{value: {a}.value}}
            length: #Output & {{value: derived.value}}
            open: #Output & {{value: "on \(public.id)"}}"#
        );
        beside_k(k, &rest)
    };
    for (a, from) in [("a", ""), ("renamed", r#"$from: "a""#)] {
        let root = sealed(&body("k1", "", "a", ""));
        let rule = r#"{resources: [...{values: value: null}], outputs: [string]: null}"#;
        let policy = format!(r#"guard: pravo.#Policy & {{level: "warn", rule: {rule}}}"#);
        let file = format!("package main\nimport \"pravo.dev/pravo\"\n{policy}");
        apply(root.write("policy.cue", file));
        root.declare(&body("k2", "@pravo(sensitive)", a, from));
        let json = plan(&root, "--only k").to_string();
        assert!(!json.contains(SECRET) && !json.contains("14014"), "{json}");
        for command in [
            "plan --only k --out part",
            "show part",
            "plan --out whole",
            "apply whole --only k",
        ] {
            let ran = root.run(command).succeeds();
            let ran = ran.never_says(SECRET).never_says("14014");
            ran.says("(sensitive)").says("of public").says("on public");
        }
    }
}

#[test]
fn an_output_that_is_or_has_become_sensitive_is_withheld_from_a_part() {
    let body = |name, old: bool, new: bool| {
        let output =
            |flag| format!("#Output & {{value: {SECRET:?} + \"{flag}\", sensitive: {flag}}}");
        let rest = format!(
            "old: {}, new: #Output & {{value: 14014, sensitive: {new}}}",
            output(old)
        );
        beside_k(name, &rest)
    };
    let root = sealed(&body("k1", true, false));
    let outputs = &plan(root.declare(&body("k2", false, true)), "--only k")["outputs"];
    let withheld = serde_json::json!({"$sensitive": true});
    assert_eq!([&outputs["old"], &outputs["new"]], [&withheld; 2]);
}
