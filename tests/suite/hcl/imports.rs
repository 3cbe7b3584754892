//! A module that stays HCL, in a root that is written in CUE.

use serde_json::{Value, json};

use super::tofu::REQUIRED;
use crate::engine::judged::sealed;
use crate::providers::fixture::Fixture;
use crate::support::{Scratch, need};

const KEYS: &str = r#"resource "local_file" "key" {
  filename        = "key.pem"
  content         = "secret\n"
  file_permission = var.file_permission
}
"#;

/// The module `./keys`, called on line 13 with this input, under a pin on line 9.
fn pinned(input: &str) -> Option<Scratch> {
    let root = Scratch::with_providers(&["local"])?;
    root.write("keys/main.tf", KEYS);
    root.write(
        "keys/variables.tf",
        "variable \"file_permission\" {\n  default = \"0600\"\n}\n",
    );
    let main = format!(
        r#"package main

import (
	"pravo.dev/modules/keys"
	"pravo.dev/providers/hashicorp/local"
)

$modules: keys: source: "./keys"
$files: local.#Provider & {{#Resource: local_file: file_permission: "0600"}}

module: k: keys.#Module & {{
	providers: "local": $files
	input: {input}
}}
"#
    );
    root.write("main.cue", main).run("init").succeeds();
    Some(root)
}

/// A root that calls a module with this text. `more` is CUE, which may constrain `$t` or `module.m`.
fn calling(module: &str, more: &str) -> Fixture {
    with_module(Fixture::new(more), module)
}

fn with_module(root: Fixture, module: &str) -> Fixture {
    root.write("m/versions.tf", REQUIRED)
        .write("m/main.tf", module);
    let call = "package main\n\nimport \"pravo.dev/modules/m\"\n\n$modules: \"m\": source: \"./m\"\nmodule: \"m\": m.#Module & {providers: test: $t}\n";
    root.write("call.cue", call).run("init").succeeds();
    root
}

#[track_caller]
fn change(root: &Scratch, address: &str) -> Value {
    let plan = root.run("plan --json").succeeds().json();
    let mut changes = plan["changes"].as_array().unwrap().iter();
    changes.find(|it| it["addr"] == address).unwrap().clone()
}

#[test]
fn a_pin_refuses_what_the_caller_passes_and_shows_the_pin_the_call_and_the_hcl() {
    let mut root = need!(pinned(r#"file_permission: "0644""#));
    let ran = root
        .run("plan")
        .exits(6)
        .says(r#"conflicting values "0600" and "0644""#);
    ran.says("./main.cue:9:")
        .says("./main.cue:13:")
        .says("./keys/main.tf:4:21")
        .never_says("modules/keys");
    root.set("PRAVO_DIAGNOSTICS", "rich");
    root.run("plan")
        .exits(6)
        .says("the pin")
        .says("file_permission = var.file_permission");
}

#[test]
fn a_pin_supplies_what_the_module_leaves_null() {
    let root = need!(pinned("file_permission: null"));
    assert_eq!(
        change(&root, "module.k.local_file.key")["after"]["file_permission"],
        "0600"
    );
}

#[test]
fn a_misspelt_input_is_refused() {
    let root = need!(pinned(r#"file_permision: "0600""#));
    root.run("plan")
        .exits(6)
        .says("input.file_permision: field not allowed");
}

#[test]
fn an_edit_shows_in_the_next_plan_and_makes_a_saved_one_stale() {
    let root = need!(pinned("{}"));
    root.run("plan --out saved").succeeds();
    root.write("keys/main.tf", KEYS.replace("key.pem", "other.pem"));
    assert_eq!(
        change(&root, "module.k.local_file.key")["after"]["filename"],
        "other.pem"
    );
    root.run("apply saved").exits(3).says("keys/main.tf");
}

#[test]
fn a_null_escapes_no_pin_and_meets_none_that_is_optional() {
    let module = "resource \"test_object\" \"a\" {\n  name = \"a\"\n  value = null\n  tags = null\n  rule {\n    port = 1\n    note = null\n  }\n}\n";
    let pinned = |pin: &str| calling(module, &format!("$t: #Resource: test_object: {pin}"));
    let after = |pin| change(&pinned(pin), "module.m.test_object.a")["after"].clone();
    let optional = after(r#"{value?: "x", tags?: owner: "y"}"#);
    assert_eq!(
        (&optional["value"], &optional["tags"]),
        (&Value::Null, &Value::Null)
    );
    assert_eq!(after(r#"tags: owner: "y""#)["tags"], json!({"owner": "y"}));
    assert_eq!(after(r#"rule: [...{note: "n"}]"#)["rule"][0]["note"], "n");
    pinned("value!: string")
        .run("plan")
        .exits(6)
        .says("value: field is required");
    pinned("rule: [...{port: >1}]")
        .run("plan")
        .exits(6)
        .says("./m/main.tf:6:12");
}

#[test]
fn a_pin_holds_for_a_value_that_is_known_only_at_the_apply() {
    let module = "resource \"test_object\" \"a\" { name = \"a\" }\nresource \"test_object\" \"b\" {\n  name = \"b\"\n  value = try(upper(test_object.a.id), \"a\")\n}\n";
    let root = calling(module, r#"$t: #Resource: test_object: value?: =~"^[a-z]""#);
    root.run("apply --auto-approve")
        .exits(6)
        .says("./m/main.tf:4:11");
    assert!(root.path("cloud/a.json").exists() && !root.path("cloud/b.json").exists());
}

#[test]
fn a_variable_is_converted_and_validated_before_anything_uses_it() {
    let module = r#"variable "port" {
  type = number
  validation {
    condition     = var.port > 1024
    error_message = "Port ${var.port} is reserved."
  }
}
resource "test_object" "a" { name = try("port-${var.port}", "none") }
"#;
    let refused = |more: &str| {
        calling(module, more)
            .run("plan")
            .exits(6)
            .says("./m/main.tf:1:1")
    };
    refused("").says("is given no value");
    refused(r#"module: m: input: port: "http""#)
        .says("a number is required")
        .says("./main.cue:11:");
    refused(r#"module: m: input: port: "80""#)
        .says("Port 80 is reserved")
        .says("./main.cue:11:");

    let root = calling(
        module,
        "first: #Object & {name: \"first\"}\nmodule: m: input: port: first.revision",
    );
    root.run("apply --auto-approve")
        .exits(6)
        .says("Port 1 is reserved");
    assert!(!root.path("cloud/none.json").exists() && !root.path("cloud/port-1.json").exists());
}

#[test]
fn a_secret_stays_one_through_functions_and_their_errors() {
    let module = r#"variable "settings" {}
resource "test_object" "a" {
  name  = var.settings.name
  value = base64encode(var.settings.token)
  tags  = merge({ plain = "shown" }, { hidden = var.settings.token })
}
"#;
    let input =
        "module: m: input: settings: {name: \"a\", token: \"hunter2-hunter2\" @pravo(sensitive)}";
    let root = calling(module, input);
    let plan = root.run("plan").succeeds().says("shown");
    plan.never_says("hunter2")
        .never_says("aHVudGVyMi1odW50ZXIy");
    root.write("m/main.tf", module.replace("base64encode", "tonumber"));
    root.run("plan")
        .exits(6)
        .says("./m/main.tf:4:11")
        .never_says("hunter2");
}

#[test]
fn references_name_the_instance_that_a_value_comes_from() {
    let module = r#"resource "test_object" "source" {
  count = 2
  name  = "source-${count.index}"
}
locals {
  ids = merge({ fixed = "x" }, { for index, it in test_object.source : "n${index}" => it.id })
}
resource "test_object" "reader" {
  name   = length(test_object.source) > 0 ? "constant" : test_object.source[0].id
  value  = element(test_object.source[*].id, 1)
  secret = lookup(local.ids, "fixed")
  tags   = { from = upper(local.ids["n0"]) }
}
"#;
    let expected = json!({"value": ["module.m.test_object.source[1]"], "tags": ["module.m.test_object.source[0]"]});
    assert_eq!(
        change(&calling(module, ""), "module.m.test_object.reader")["references"],
        expected
    );
}

#[test]
fn times_and_random_values_are_made_once_by_the_apply() {
    let module = r#"locals { shared = uuid() }
resource "test_object" "a" {
  count = 2
  name  = "a${count.index}"
  value = uuid()
  tags  = { shared = local.shared, applied = timestamp(), planned = plantimestamp() }
}
"#;
    let root = calling(module, "");
    let plan = root.run("plan --out saved --json").succeeds().json();
    let planned = &plan["changes"][0]["after"];
    assert_eq!(planned["tags"]["applied"], json!({"$unknown": true}));
    assert_eq!(planned["tags"]["planned"], plan["created"]);
    std::thread::sleep(std::time::Duration::from_millis(1100));
    root.run("apply saved").succeeds();
    let [a, b] = ["a0", "a1"]
        .map(|it| serde_json::from_str::<Value>(&root.read(&format!("cloud/{it}.json"))).unwrap());
    assert_eq!(a["tags"], b["tags"]);
    assert_ne!(a["value"], b["value"]);
    assert_eq!(a["tags"]["planned"], plan["created"]);
    assert!(a["tags"]["applied"].as_str() > plan["created"].as_str());
}

#[test]
fn a_null_meets_a_pin_as_an_attribute_that_is_left_out_does() {
    for settings in ["{ number = 1 }", "{ number = 1, zone = null }"] {
        let module = format!(
            "resource \"test_object\" \"a\" {{\n  name = \"a\"\n  settings = {settings}\n}}\n"
        );
        let root = calling(
            &module,
            r#"$t: #Resource: test_object: settings?: zone?: "z""#,
        );
        assert_eq!(
            change(&root, "module.m.test_object.a")["after"]["settings"]["zone"],
            "z"
        );
    }
    let root = need!(pinned("file_permission: null"));
    root.write(
        "main.cue",
        root.read("main.cue")
            .replace("file_permission: \"0600", "file_permission?: \"0600"),
    );
    assert_eq!(
        change(&root, "module.k.local_file.key")["after"]["file_permission"],
        "0600"
    );
}

#[test]
fn an_ephemeral_variable_reaches_only_what_is_not_recorded() {
    let module = r#"variable "password" {
  ephemeral = true
  default   = "hunter2-hunter2"
}
locals { both = merge({ password = var.password }, { user = "ada" }) }
resource "test_object" "a" {
  name     = "user-${local.both.user}"
  password = local.both.password
}
"#;
    let root = calling(module, "");
    root.run("apply --auto-approve").succeeds();
    root.write(
        "m/main.tf",
        module.replace("password = local", "value = local"),
    );
    root.run("plan")
        .exits(1)
        .says("ephemeral.var.password")
        .never_says("hunter2");
}

#[test]
fn a_module_may_stop_using_a_provider_that_it_is_given() {
    let root = calling("output \"none\" { value = 1 }", "");
    root.run("plan").succeeds();
}

#[test]
fn hand_written_cue_has_the_functions() {
    let root = Fixture::new("");
    let cue = r#"package main

import "pravo.dev/hcl"

_zones: {b: 1}
a: #Object & {name: hcl.try(_zones.a, "a"), value: hcl.cidrsubnet("10.0.0.0/16", 8, _zones.b), tags: hcl.merge({x: "1"}, {x: "2"})}
"#;
    root.write("functions.cue", cue);
    let after = change(&root, "a")["after"].clone();
    assert_eq!(
        [&after["name"], &after["value"], &after["tags"]["x"]],
        ["a", "10.0.1.0/24", "2"]
    );
    root.write("functions.cue", cue.replace("hcl.merge", "hcl.marge"));
    root.run("plan").exits(6).says("has no function marge");
}

#[test]
fn a_policy_judges_what_a_module_makes() {
    let policy = r#"short: pravo.#Policy & {rule: changes: [...{after: name: =~"^.{1,3}$"}]}"#;
    let named = |name| format!("resource \"test_object\" \"a\" {{ name = \"{name}\" }}\n");
    let root = with_module(sealed(""), &named("ok"));
    root.declare(policy).run("apply --auto-approve").succeeds();
    root.write(
        "m/main.tf",
        root.read("m/main.tf").replace("\"ok\"", "\"too long\""),
    );
    root.run("plan").exits(5).says("module.m.test_object.a");
}
