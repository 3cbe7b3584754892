//! `state export-tfstate`, judged by OpenTofu.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{beside_tofu, is_private, null_resource, tofu};
use crate::support::{Ran, Scratch, need};

pub const NULL: &str = r#"terraform {
  required_providers {
    null = { source = "registry.terraform.io/hashicorp/null" }
  }
}
"#;
const PLAN: &str = "plan -detailed-exitcode -no-color";

pub fn applied_shapes() -> Option<Scratch> {
    let root = beside_tofu(&["null", "random"])?;
    root.write("main.tf", include_str!("shapes.tf"));
    let part = "resource \"null_resource\" \"one\" {}\nresource \"null_resource\" \"many\" { for_each = toset([\"x\"]) }";
    root.write("part/main.tf", format!("{NULL}{part}"));
    let own = "provider \"null\" { alias = \"inner\" }\nresource \"null_resource\" \"one\" { provider = null.inner }";
    root.write("own/main.tf", format!("{NULL}{own}"));
    tofu(&root, "init").succeeds();
    tofu(&root, "apply -auto-approve").succeeds();
    Some(root)
}

fn state(root: &Scratch, name: &str) -> Value {
    serde_json::from_str(&root.read(name)).unwrap()
}

/// Each instance with all that is said of it, in no order that a writer chose.
fn instances(state: &Value) -> BTreeMap<String, Value> {
    let mut all = BTreeMap::new();
    for resource in state["resources"].as_array().unwrap() {
        for instance in resource["instances"].as_array().unwrap() {
            let place = ["module", "mode", "type", "name", "provider"].map(|key| &resource[key]);
            let name = json!([place, instance["index_key"], instance["deposed"]]);
            let mut instance = instance.clone();
            let marks = instance["sensitive_attributes"].as_array_mut().unwrap();
            marks.sort_by_key(Value::to_string);
            all.insert(name.to_string(), instance);
        }
    }
    all
}

#[test]
fn what_was_imported_comes_back_as_it_was() {
    let root = need!(applied_shapes());
    root.run("state import-tfstate terraform.tfstate")
        .succeeds();
    let export = "state export-tfstate back.tfstate";
    root.run(export)
        .succeeds()
        .never_says("Warning")
        .never_says("a-secret-token");
    assert!(is_private(&root, "back.tfstate"));
    root.run(export).exits(1).says("pass --force");

    let (old, new) = (
        state(&root, "terraform.tfstate"),
        state(&root, "back.tfstate"),
    );
    assert_eq!(instances(&new), instances(&old));
    assert_eq!(new["outputs"], old["outputs"]);
    tofu(&root, "state push back.tfstate").succeeds();
    tofu(&root, PLAN).succeeds();

    // What OpenTofu has done since is not overwritten.
    tofu(&root, "apply -auto-approve -replace=random_password.db").succeeds();
    tofu(&root, "state push back.tfstate")
        .exits(1)
        .says("serial");
}

#[test]
fn what_pravo_has_applied_needs_no_change() {
    let root = need!(applied_shapes());
    root.run("state import-tfstate terraform.tfstate --write main.cue")
        .succeeds();
    let replace = "--replace random_password.db --replace null_resource.counted[1] --replace terraform_data.any";
    // The starter has the ids of the outputs as references, so these follow.
    root.run(&format!("apply --auto-approve {replace}"))
        .succeeds();
    let old = state(&root, "terraform.tfstate");

    let mut shell = root.program("sh");
    shell.args(["-c", r#""$0" state export-tfstate > terraform.tfstate"#]);
    Ran::of(shell.arg(env!("CARGO_BIN_EXE_pravo"))).succeeds();
    assert!(is_private(&root, "terraform.tfstate"));
    let new = state(&root, "terraform.tfstate");
    assert_ne!(new["outputs"]["list"], old["outputs"]["list"]);
    assert!(instances(&new).keys().eq(instances(&old).keys()));
    tofu(&root, PLAN).succeeds();
    tofu(&root, &format!("{PLAN} -refresh=false")).succeeds();
}

#[test]
fn a_root_written_by_hand_gets_addresses_that_hcl_can_declare() {
    let root = need!(beside_tofu(&["null"]));
    root.write(
        "main.cue",
        r#"package main
        import "pravo.dev/pravo"
        import n "pravo.dev/providers/hashicorp/null:null_"
        $east: n.#Provider
        $west: n.#Provider
        null_resource: web_cert: $east.#Resource.null_resource
        web: cert: $east.#Resource.null_resource
        zones: [$east.#Resource.null_resource, $west.#Resource.null_resource]
        "1st site": $west.#Resource.null_resource & {triggers: cert: web.cert.id}
        ids: site: pravo.#Output & {value: [web.cert.id]}
        nothing: pravo.#Output & {value: null}"#,
    );
    let declared = r#"
        provider "null" { alias = "east" }
        provider "null" { alias = "west" }
        resource "null_resource" "web_cert" { provider = null.east }
        resource "null_resource" "web_cert_2" { provider = null.east }
        resource "null_resource" "zones" {
          count = 1
        }
        resource "null_resource" "zones_2" {
          count = 2
        }
        resource "null_resource" "_1st_site" { triggers = { cert = null_resource.web_cert_2.id } }
        output "ids_site" { value = [null_resource.web_cert_2.id] }"#;
    root.write("main.tf", format!("{NULL}{declared}"));
    tofu(&root, "init").succeeds();
    root.run("init").succeeds();
    root.run("state export-tfstate").exits(1).says("no state");
    root.run("apply --auto-approve").succeeds();
    root.run("state export-tfstate --withhold-sensitive")
        .exits(1)
        .says("name a file");

    let exported = root
        .run("state export-tfstate terraform.tfstate --json")
        .succeeds();
    let renamed = [
        ("\"1st site\"", "null_resource._1st_site"),
        ("web.cert", "null_resource.web_cert_2"),
        ("zones[0]", "null_resource.zones[0]"),
        ("zones[1]", "null_resource.zones_2[1]"),
        ("ids.site", "output.ids_site"),
    ];
    let renamed = renamed.map(|(from, to)| json!({"from": from, "to": to}));
    assert_eq!(exported.json()["renamed"], json!(renamed));
    exported.says("HCL cannot write web.cert, so it is exported as null_resource.web_cert_2");
    let site = &state(&root, "terraform.tfstate")["resources"][0];
    assert_eq!(
        site["provider"],
        r#"provider["registry.terraform.io/hashicorp/null"].west"#
    );
    assert_eq!(
        site["instances"][0]["dependencies"],
        json!(["null_resource.web_cert_2"])
    );
    // Only the instance that the second count has beside the record is new.
    let planned = tofu(&root, PLAN).exits(2).never_says("Changes to Outputs");
    planned
        .says("zones_2[0] will be created")
        .says("1 to add, 0 to change, 0 to destroy");
}

#[test]
fn unfinished_work_goes_back_and_a_part_is_no_successor_of_the_whole() {
    let root = need!(beside_tofu(&[]));
    let object = |id: &str, more: Value| {
        let mut instance = json!({
            "schema_version": 0, "attributes": {"id": id, "triggers": null}, "sensitive_attributes": [],
        });
        instance
            .as_object_mut()
            .unwrap()
            .extend(more.as_object().unwrap().clone());
        instance
    };
    let identity =
        json!({"identity": {"id": "3"}, "identity_schema_version": 2, "skip_destroy": true});
    let mut resources = [
        null_resource(
            "",
            "a",
            "",
            json!([
                object("1", json!({"status": "tainted"})),
                object("2", json!({"deposed": "00ab12cd"}))
            ]),
        ),
        null_resource("", "b", "", json!([object("3", identity)])),
    ];
    for resource in &mut resources {
        resource.as_object_mut().unwrap().remove("module");
        resource["provider"] = json!(r#"provider["registry.terraform.io/hashicorp/null"]"#);
    }
    let old = json!({"version": 4, "lineage": "whole", "serial": 7, "resources": resources});
    root.write("terraform.tfstate", old.to_string());
    let declared = "resource \"null_resource\" \"a\" {}\nresource \"null_resource\" \"b\" {}";
    root.write("main.tf", format!("{NULL}{declared}"));
    tofu(&root, "init").succeeds();

    root.run("state import-tfstate terraform.tfstate --only null_resource.b")
        .succeeds();
    root.run("state export-tfstate part.tfstate").succeeds();
    tofu(&root, "state push part.tfstate")
        .exits(1)
        .says("unrelated state");

    root.run("state import-tfstate terraform.tfstate --force")
        .succeeds();
    let new = root.run("state export-tfstate").succeeds().json();
    assert_eq!(instances(&new), instances(&old));
    root.write("back.tfstate", new.to_string());
    tofu(&root, "state push back.tfstate").succeeds();
    let planned = tofu(&root, PLAN).exits(2).says("is tainted");
    planned
        .says("deposed object 00ab12cd")
        .says("1 to add, 0 to change, 2 to destroy");
}

#[test]
fn an_address_that_can_be_read_in_two_ways_is_pointed_out() {
    let root = Scratch::new();
    let instance = json!([{"attributes": {"id": "1"}}]);
    let resource = null_resource("module.m[\"null_resource\"]", "x", "", instance);
    root.write(
        "t.tfstate",
        json!({"version": 4, "resources": [resource]}).to_string(),
    );
    root.run("state import-tfstate t.tfstate").succeeds();
    root.run("state export-tfstate back.tfstate").succeeds().says(
        r#"module.m.null_resource.null_resource["x"] may be meant as module.m["null_resource"].null_resource.x"#,
    );
}
