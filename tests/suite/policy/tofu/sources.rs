//! Credentials in a module's source, `removed` blocks, and what only `--source` can tell.

use serde_json::{Value, json};

use super::configuration::top_level;
use super::root::Root;
use crate::policy::kit::*;
use crate::support::{Scratch, need};

#[test]
fn no_rule_and_no_report_has_the_credentials_of_a_module() {
    // `!` stands for the secret, and then for what a rule sees in its place.
    let cases = [
        (
            "git::https://ci:!@git.test/m.git?ref=v1",
            "git::https://!@git.test/m.git?ref=v1",
        ),
        ("https://!@git.test/a@b.zip", "https://!@git.test/a@b.zip"),
        (
            "hg::http://me@mail.test:!@hg.test/m",
            "hg::http://!@hg.test/m",
        ),
        ("git::ssh://git:!@git.test/m", "git::ssh://!@git.test/m"),
        (
            "git@git.test:m.git?sshkey=!==&depth=1",
            "git@git.test:m.git?sshkey=!&depth=1",
        ),
        (
            "git::ssh://git@git.test/m//a?ref=v1",
            "git::ssh://git@git.test/m//a?ref=v1",
        ),
        (
            "s3::https://s3.test/b/m.zip?aws_access_key_id=!&aws_access_key_secret=a/!",
            "s3::https://s3.test/b/m.zip?aws_access_key_id=!&aws_access_key_secret=!",
        ),
        (
            "https://files.test/m?archive=zip&X-Amz-Signature=!&!",
            "https://files.test/m?archive=zip&X-Amz-Signature=!&!",
        ),
    ];
    let (scratch, secret) = (Scratch::new(), "k8Jq2mVx7Lp0RtZw");
    let call = |(at, (source, _)): (usize, &(&str, &str))| {
        (
            format!("m{at}"),
            json!({"source": source.replace('!', secret)}),
        )
    };
    let calls = Value::from_iter(cases.iter().enumerate().map(call));
    let plan = json!({
        "format_version": "1.2",
        "resource_changes": [super::entry("t.a", &["create"])],
        "configuration": {"root_module": {"module_calls": calls}},
    });
    scratch.write("plan.json", plan.to_string());
    let modules = top_level("modules", &scratch);
    for (at, (_, seen)) in cases.iter().enumerate() {
        assert_eq!(modules[at]["source"], seen.replace('!', "(sensitive)"));
    }
    scratch.write("r.cue", r#"modules: [...{source: "./a"}]"#);
    for format in ["text", "json", "sarif", "junit", "github"] {
        scratch
            .run(&format!("check -p r.cue --format {format} plan.json"))
            .exits(5)
            .says("git.test/m.git")
            .never_says(secret);
    }
}

#[test]
fn the_source_shows_the_provisioners_of_removed_blocks() {
    let root = need!(Root::new());
    let declared = |name: &str| format!("resource \"terraform_data\" \"{name}\" {{ count = 1 }}\n");
    let removed = |from: &str| {
        format!(
            "removed {{\nfrom = {from}\nlifecycle {{ destroy = true }}\n\
             provisioner \"local-exec\" {{\nwhen = destroy\ncommand = \"echo ran\"\n}}\n}}\n"
        )
    };
    let call = "module \"m\" {\nsource = \"./m\"\nfor_each = toset([\"k\"])\n}\n";
    let scratch = &root.scratch;
    scratch.write("main.tf", ["a", "ab", "json"].map(declared).concat() + call);
    scratch.write("m/main.tf", ["a", "inner", "outer"].map(declared).concat());
    root.tofu("init");
    root.tofu("apply -auto-approve");

    let above = ["terraform_data.a", "module.m.terraform_data.outer"];
    let block = json!({
        "from": "terraform_data.json",
        "lifecycle": {"destroy": true},
        "provisioner": [{"local-exec": {"when": "destroy", "command": "echo ran"}}],
    });
    scratch.write("main.tf", above.map(removed).concat() + call);
    scratch.write("more.tf.json", json!({"removed": block}).to_string());
    scratch.write("m/main.tf", removed("terraform_data.inner"));
    root.plan("");
    let rule = "rule: pravo.#Policy & {rule: policies.#NoProvisioners}";
    scratch.write("rules/r.cue", package(rule));
    let check = |flags: &str| scratch.run(&format!("check -p rules --json {flags} plan.json"));
    let report = check("--source .").exits(5).json();
    assert_eq!(column(&report, "verdict"), ["violated"; 4]);

    check("").exits(0);
    scratch.write("other/main.tf", declared("other"));
    let other = check("--source other").exits(5).json();
    assert_eq!(column(&other, "verdict"), ["undecided"; 6]);

    let applied = root.tofu("apply -no-color binary.plan").stdout;
    let ran = applied
        .lines()
        .filter_map(|it| it.strip_suffix(" (local-exec): ran"));
    let (mut ran, mut found) = (Vec::from_iter(ran), column(&report, "addr"));
    ran.sort();
    found.sort();
    assert_eq!(found, ran);
}

#[test]
fn an_unknown_reference_names_its_resource_and_what_would_tell_it() {
    let root = need!(Root::new());
    let main = r#"
        resource "terraform_data" "b" { for_each = toset(["x", "y"]) }
        resource "terraform_data" "a" { input = terraform_data.b[regex("x", "xy")].id }"#;
    root.scratch
        .write("main.tf", main)
        .write("other/main.tf", "resource \"terraform_data\" \"c\" {}")
        .write("json/main.tf.json", "{}");
    root.plan("");
    let join = r#"resources: [...]
        _read: {for r in resources if r.name == "a" for at in r.references.input {(at): true}}
        resources: [...{addr: string, name: string, if name == "b" && _read[addr] == _|_ {error("unread")}}]"#;
    root.scratch.write("r.cue", join);
    for (flags, hint) in [
        ("", "hint give --source"),
        (
            "--source other",
            "the root module under --source does not match the plan",
        ),
        ("--source json", "has a JSON file"),
        ("--source .", "could not be followed"),
    ] {
        root.scratch
            .run(&format!("check -p r.cue {flags} plan.json"))
            .exits(5)
            .says("references.input.0 of terraform_data.a is not in the plan")
            .says(hint)
            .never_says("after apply");
    }
}

#[test]
fn a_resource_lists_its_unknown_attributes_for_a_rule_that_names_them() {
    let mut entry = super::entry("t.a", &["create"]);
    entry["change"]["after"] = json!({"name": "a", "tags": {}});
    entry["change"]["after_unknown"] = json!({"id": true, "key": true, "tags": {"id": true}});
    entry["change"]["after_sensitive"] = json!({"key": true});
    let plan = json!({"format_version": "1.2", "resource_changes": [entry]});
    let closed = "#R: {addr: _, type: _, name: _, dependencies: _, values: _}\nresources: [...#R]";
    expect([
        (
            r#"resources: [...{unknown: ["id", "key"]}]"#.to_owned(),
            plan.clone(),
            Verdict::Holds,
        ),
        (
            "resources: [...{unknown: []}]".to_owned(),
            plan.clone(),
            Verdict::Violated,
        ),
        (closed.to_owned(), plan, Verdict::Holds),
    ]);
}
