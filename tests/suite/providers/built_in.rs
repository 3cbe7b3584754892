//! `terraform_data` and the built-in provider's functions, beside OpenTofu's.

use serde_json::{Value, json};

use crate::support::{Ran, Scratch, need, program};

const HEAD: &str = r#"package main

import (
	"pravo.dev/pravo"
	"pravo.dev/providers/terraform.io/builtin/terraform"
)

#Output:    pravo.#Output
$terraform: terraform.#Provider
#Data:      $terraform.#Resource.terraform_data
#State:     $terraform.#Data.terraform_remote_state
"#;

/// An initialised root that has `#Data` and `#State`.
pub fn root(body: &str) -> Scratch {
    let root = Scratch::new();
    declare(&root, body);
    root.run("init").succeeds();
    root
}

pub fn declare(root: &Scratch, body: &str) {
    root.write("main.cue", format!("{HEAD}{body}\n"));
}

#[track_caller]
pub fn apply(root: &Scratch) -> Ran {
    root.run("apply --auto-approve").succeeds()
}

/// Runs OpenTofu in a directory of the root. Use it in `need!`.
#[track_caller]
pub fn tofu(root: &Scratch, directory: &str, arguments: &str) -> Option<Ran> {
    let mut tofu = root.program(program("tofu")?);
    tofu.current_dir(root.path(directory));
    Some(Ran::of(tofu.args(arguments.split_whitespace())).succeeds())
}

fn changes(root: &Scratch) -> Vec<Value> {
    let plan = root.run("plan --json").succeeds().json();
    let mut changes = plan["changes"].as_array().unwrap().clone();
    changes.retain(|change| change["action"] != "no-op");
    changes
}

fn output(root: &Scratch, name: &str) -> Value {
    root.run(&format!("output --json {name}")).succeeds().json()
}

#[test]
fn it_needs_no_download_and_no_lock() {
    let root = root("a: #Data & {input: 1}\nid: #Output & {value: a.id}");
    assert!(!root.path("pravo.lock.cue").exists());
    apply(&root);
    let id = regex::Regex::new("^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$").unwrap();
    assert!(id.is_match(output(&root, "id").as_str().unwrap()));
    root.run("providers lock").succeeds();
    (root.run("schema terraform_data").succeeds()).says("triggers_replace");
    assert!(!root.path("pravo.lock.cue").exists());

    root.write("main.cue", "package main\n");
    apply(&root);
    assert_eq!(root.run("state list").succeeds().stdout, "");
}

#[test]
fn each_edit_is_planned_as_opentofu_plans_it() {
    let root = root("");
    let steps = [
        json!({}),
        json!({"input": "one"}),
        json!({"input": "one"}),
        json!({"input": {"list": [1, "two", null], "flag": true}}),
        json!({"input": {"list": ["two", 1, null], "flag": true}}),
        json!({"input": {"list": ["two", 1, null], "flag": true, "none": null}}),
        json!({"input": {"list": ["two", 1, null], "flag": true}}),
        json!({"input": 1, "triggers_replace": [1]}),
        json!({"input": "1", "triggers_replace": [1]}),
        json!({"triggers_replace": [1]}),
        json!({"triggers_replace": ["1"]}),
        json!({"input": []}),
    ];
    for step in steps {
        // `b` has unknown arguments whenever `a` changes.
        let b = json!({"input": "${terraform_data.a.output}", "triggers_replace": ["${terraform_data.a.id}"]});
        let configuration = json!({"resource": {"terraform_data": {"a": step, "b": b}}});
        root.write("tofu/main.tf.json", configuration.to_string());
        need!(tofu(&root, "tofu", "plan -out=plan"));
        let theirs = need!(tofu(&root, "tofu", "show -json plan")).json();
        need!(tofu(&root, "tofu", "apply plan"));
        let theirs = theirs["resource_changes"].as_array().unwrap().iter();
        let theirs = theirs.filter_map(|it| {
            let change = &it["change"];
            let action = match &change["actions"].as_array().unwrap()[..] {
                [only] if only == "no-op" => return None,
                [only] => only.clone(),
                _ => json!("replace"),
            };
            let is_unknown = ["id", "output"].map(|name| change["after_unknown"][name] == true);
            Some(json!([it["name"], action, is_unknown]))
        });

        let b = "b: #Data & {input: a.output, triggers_replace: [a.id]}";
        declare(
            &root,
            &format!("a: #Data & {step}\n{b}\nout: #Output & {{value: [b.output]}}"),
        );
        let ours = changes(&root).into_iter().map(|it| {
            let is_unknown =
                ["id", "output"].map(|name| it["after"][name] == json!({"$unknown": true}));
            json!([it["addr"], it["action"], is_unknown])
        });
        assert_eq!(Vec::from_iter(ours), Vec::from_iter(theirs), "{step}");
        apply(&root);
        assert_eq!(output(&root, "out"), json!([step["input"]]));
    }
}

#[test]
fn a_set_that_opentofu_recorded_is_no_change_in_any_order() {
    let root = root("");
    let set = r#"toset([{n = 10}, {n = 9}, {n = 2}])"#;
    let text = format!(
        "resource \"terraform_data\" \"a\" {{\n input = {set}\n triggers_replace = {set}\n}}\n"
    );
    root.write("tofu/main.tf", text);
    need!(tofu(&root, "tofu", "apply -auto-approve"));
    root.run("state import-tfstate tofu/terraform.tfstate")
        .succeeds();
    let with = |set: &str| {
        declare(
            &root,
            &format!("terraform_data: a: #Data & {{input: {set}, triggers_replace: {set}}}"),
        );
        changes(&root)
    };
    assert_eq!(with("[{n: 9}, {n: 10}, {n: 2}]"), [] as [Value; 0]);
    assert_eq!(
        with("[{n: 9}, {n: 10}, {n: 2}, {n: 2}]")[0]["action"],
        "replace"
    );
    assert_eq!(with("[{n: 9}, {n: 10}]")[0]["action"], "replace");
}

#[test]
fn the_output_is_as_sensitive_as_the_input() {
    // A number this short would not be found as a copy of a secret.
    let root = root(
        r#"a: #Data & {input: {shown: "plain", pin: 73 @pravo(sensitive)}}
        b: #Data & {input: a.output.pin}"#,
    );
    apply(&root);
    let marks = |name| root.run(&format!("state show {name} --json")).json()["sensitive"].take();
    assert_eq!(marks("a"), json!([["input", "pin"], ["output", "pin"]]));
    assert_eq!(marks("b"), json!([["input"], ["output"]]));
}

#[test]
fn it_is_imported_by_any_id() {
    let root =
        root("a: #Data & {$import: \"given\", input: 5}\nout: #Output & {value: [a.id, a.output]}");
    apply(&root);
    assert_eq!(output(&root, "out"), json!(["given", 5]));
}

#[test]
fn it_takes_over_a_null_resource() {
    let root = need!(Scratch::with_providers(&["null"]));
    let null = r#"package main
        import "pravo.dev/providers/hashicorp/null:null_"
        $null: null_.#Provider
        "#;
    let old = r#"old: $null.#Resource.null_resource & {triggers: k: "v"}"#;
    root.write("null.cue", format!("{null}{old}\n"));
    declare(&root, "id: #Output & {value: old.id}");
    root.run("init").succeeds();
    apply(&root);
    let id = output(&root, "id");

    root.write("null.cue", null);
    declare(
        &root,
        r#"$moved: old: "new"
        new: #Data & {triggers_replace: k: "v"}
        id: #Output & {value: new.id}"#,
    );
    apply(&root);
    assert_eq!(output(&root, "id"), id);
    assert_eq!(root.run("state list").succeeds().stdout, "new\n");
}

#[test]
fn values_are_encoded_as_opentofu_encodes_them() {
    let value = json!({
        "a": [1, -2.5, 1e30, 1e-9, null, true, [], {}],
        "a-b": "${x} %{y} $${z} $ \n\r\t\"\\ é \u{1} \u{a0} \u{e0001} 😀",
        "größe": {"1": 1, "b c": 2, "for": {"for": 1}, "q\u{301}": 3, "zzz": 4, "": 5},
        "lists": [[{"a": 1, "bb": [{"c": 1}, 2, {"d": {"e": 1}}]}], {}],
        "mixed": [{"a": "}]"}, [{"b": 1}], [[{"c": 1}]], {"d": 1}],
        "x": 1,
        "yyy": {},
    });
    let root = root("");
    root.write("tofu/value.json", value.to_string());
    for name in ["encode_expr", "encode_tfvars"] {
        let provider = json!({"terraform": {"source": "terraform.io/builtin/terraform"}});
        let call = format!("${{provider::terraform::{name}(jsondecode(file(\"value.json\")))}}");
        let configuration = json!({"terraform": {"required_providers": provider}, "output": {"text": {"value": call}}});
        root.write("tofu/main.tf.json", configuration.to_string());
        need!(tofu(&root, "tofu", "apply -auto-approve"));
        let call = format!("call: $terraform.#Function.{name} & {{args: [{value}]}}");
        declare(
            &root,
            &format!("{call}\ntext: #Output & {{value: call.result}}"),
        );
        apply(&root);
        assert_eq!(
            output(&root, "text"),
            need!(tofu(&root, "tofu", "output -json text")).json()
        );
    }
    for (argument, cause) in [
        ("[1]", "expected an object"),
        ("{\"a b\": 1}", "name a variable"),
    ] {
        declare(
            &root,
            &format!("call: $terraform.#Function.encode_tfvars & {{args: [{argument}]}}"),
        );
        root.run("plan").exits(1).says(cause);
    }
}
