//! OpenTofu's states. `tofu.tfstate` was written by OpenTofu 1.11.5, and its password guards nothing.

mod export;
mod migrated;
mod remote;
mod starter;

use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::support::{Ran, Scratch, need, program, provider};

const SAMPLE: &str = include_str!("tofu.tfstate");
const PASSWORD: &str = "fDVww4h1TTON3ibK";
const ADDRESSES: &str = "\
data.local_file.motd
local_file.legacy
local_file.motd
local_file.notes
local_file.shard[0]
local_file.shard[1]
local_file.shard[2]
local_sensitive_file.db_env
module.web.local_file.listener.admin
module.web.local_file.listener.http
null_resource.release
random_password.db
time_offset.review
";

/// OpenTofu in the root, with the providers that are installed for the tests.
fn tofu(scratch: &Scratch, arguments: &str) -> Ran {
    let mut command = scratch.program(program("tofu").unwrap());
    command.env_remove("TF_PLUGIN_CACHE_DIR");
    command.args(arguments.split_whitespace());
    if arguments == "init" {
        let installed = provider("null").unwrap();
        command
            .arg("-plugin-dir")
            .arg(installed.ancestors().nth(3).unwrap());
    }
    Ran::of(&mut command)
}

/// A root in which [`tofu`] runs.
fn beside_tofu(providers: &[&str]) -> Option<Scratch> {
    program("tofu").and(provider("null"))?;
    Scratch::with_providers(providers)
}

fn is_private(scratch: &Scratch, name: &str) -> bool {
    scratch.path(name).metadata().unwrap().permissions().mode() & 0o777 == 0o600
}

/// A root that holds the sample, and the files that its resources stand for.
fn sample_estate() -> Option<Scratch> {
    let scratch = Scratch::with_providers(&["local", "null", "random", "time"])?;
    scratch.write("tofu.tfstate", SAMPLE);
    let sample: Value = serde_json::from_str(SAMPLE).unwrap();
    for resource in sample["resources"].as_array().unwrap() {
        for instance in resource["instances"].as_array().unwrap() {
            let attribute = |name: &str| instance["attributes"][name].as_str();
            if let (Some(name), Some(content)) = (attribute("filename"), attribute("content")) {
                scratch.write(name, content);
            }
        }
    }
    Some(scratch)
}

#[test]
fn every_resource_comes_in_with_no_provider_at_hand() {
    let scratch = Scratch::new();
    scratch.write("tofu.tfstate", SAMPLE);
    scratch
        .run("state import-tfstate tofu.tfstate")
        .succeeds()
        .says("Imported 13 records and 3 outputs.");
    assert_eq!(scratch.run("state list").succeeds().stdout, ADDRESSES);
    scratch
        .run("state graph")
        .succeeds()
        .says("local_sensitive_file.db_env -> random_password.db");
    scratch
        .run("state show random_password.db")
        .succeeds()
        .says("registry.opentofu.org/hashicorp/random")
        .says("schema version 3")
        .never_says(PASSWORD);
    scratch
        .run("output")
        .succeeds()
        .says("welcome")
        .never_says(PASSWORD);
    scratch
        .run("state import-tfstate tofu.tfstate")
        .exits(1)
        .says("pass --force");
    scratch
        .run("state import-tfstate tofu.tfstate --force")
        .succeeds();
}

#[test]
fn the_first_plan_of_the_starter_changes_nothing() {
    let scratch = need!(sample_estate());
    scratch
        .run("state import-tfstate tofu.tfstate --write main.cue")
        .succeeds()
        .says("No changes. A full plan of 12 resources matches the import.")
        .never_says("Warning");
    let written = scratch.read("main.cue") + &scratch.read("main_secrets.cue");
    assert!(
        written.contains(r#""DB_PASSWORD=\(random_password.db.result)\n""#),
        "{written}"
    );
    assert!(!written.contains(PASSWORD));
    assert!(is_private(&scratch, "main_secrets.cue"));
    assert_eq!(scratch.run("fmt").succeeds().stdout, "");
    scratch
        .run("plan --detailed-exitcode")
        .succeeds()
        .says("No changes.");
    scratch
        .run("apply --auto-approve")
        .succeeds()
        .says("0 added, 0 changed, 0 destroyed");
    assert_eq!(scratch.run("state list").stdout, ADDRESSES);
}

#[test]
fn the_keys_of_a_sensitive_map_stay_out_of_the_starter() {
    let root = need!(beside_tofu(&["null"]));
    root.write(
        "main.tf",
        r#"
        resource "terraform_data" "a" {}
        resource "terraform_data" "b" {
          triggers_replace = sensitive({ hunter2 = terraform_data.a.id, plain = "text" })
        }
        output "o" {
          value     = { hunter3 = [1, 2] }
          sensitive = true
        }
        "#,
    );
    tofu(&root, "init").succeeds();
    tofu(&root, "apply -auto-approve").succeeds();
    root.run("state import-tfstate terraform.tfstate --write main.cue")
        .succeeds()
        .says("No changes.")
        .never_says("hunter");
    let (public, secret) = (root.read("main.cue"), root.read("main_secrets.cue"));
    assert!(!public.contains("hunter"), "{public}");
    assert!(secret.contains("hunter2") && secret.contains("hunter3"));
    root.run("plan --detailed-exitcode").succeeds();
}

/// OpenTofu loses the mark of a value that passes through a provider.
#[test]
fn unmarked_copies_of_a_secret_stay_out_of_the_starter_and_of_reports() {
    let root = need!(beside_tofu(&["null"]));
    root.write(
        "main.tf",
        r#"
        resource "terraform_data" "a" { input = { c = sensitive({ hunterkey = "hunter2value" }) } }
        resource "terraform_data" "whole" { input = terraform_data.a.output }
        resource "terraform_data" "part" { input = "x=${terraform_data.a.output.c.hunterkey}" }
        resource "terraform_data" "plain" { input = "public text" }
        output "o" { value = terraform_data.part.output }
        "#,
    );
    tofu(&root, "init").succeeds();
    tofu(&root, "apply -auto-approve").succeeds();
    root.run("state import-tfstate terraform.tfstate --write main.cue")
        .succeeds()
        .never_says("hunter");
    let public = root.read("main.cue");
    assert!(
        !public.contains("hunter") && public.contains("public text"),
        "{public}"
    );
    root.run("plan")
        .succeeds()
        .never_says("hunter")
        .says("0 to add, 0 to change, 0 to destroy");
    for report in [
        "state show terraform_data.a",
        "state show terraform_data.whole",
        "plan --destroy",
        "output",
    ] {
        root.run(report).succeeds().never_says("hunter");
    }
}

#[test]
fn an_estate_moves_in_stages() {
    let scratch = need!(sample_estate());
    scratch
        .run("state import-tfstate tofu.tfstate --only module.we")
        .exits(1)
        .says("no resource at or below module.we");
    for (prefix, file) in [
        ("module.web", "web.cue"),
        ("local_file.shard,time_offset", "rest.cue"),
    ] {
        scratch
            .run(&format!(
                "state import-tfstate tofu.tfstate --only {prefix} --write {file}"
            ))
            .succeeds();
        scratch.run("init").succeeds();
        scratch.run("plan --detailed-exitcode").succeeds();
    }
    scratch
        .run("state import-tfstate tofu.tfstate --only null_resource --write web.cue")
        .exits(1)
        .says("it exists");
    assert_eq!(scratch.run("state list").stdout.lines().count(), 6);
}

fn null_resource(module: &str, name: &str, alias: &str, instances: Value) -> Value {
    json!({
        "module": module, "mode": "managed", "type": "null_resource", "name": name, "instances": instances,
        "provider": format!("provider[\"registry.opentofu.org/hashicorp/null\"]{alias}"),
    })
}

#[test]
fn awkward_addresses_and_unfinished_objects_are_kept() {
    let scratch = need!(Scratch::with_providers(&["null"]));
    let object = |id: &str| json!({"id": id, "triggers": null});
    let resources = [
        null_resource(
            "",
            "base",
            "",
            json!([
                {"attributes": object("1000001"), "private": "e30="},
                {"attributes": object("1000002"), "deposed": "00ab12cd"},
            ]),
        ),
        null_resource(
            "module.my-app[1].module.zone[\"eu.west\"]",
            "gap",
            ".west",
            json!([{
                "index_key": 2,
                "attributes": {"id": "1000003", "triggers": {"null_resource": "1000001", "key": "hunter2"}},
                "sensitive_attributes": [[{"type": "get_attr", "value": "triggers"}, {"type": "index", "value": {"value": "key", "type": "string"}}]],
                "dependencies": ["null_resource.base"],
            }]),
        ),
        null_resource(
            "",
            "half",
            "",
            json!([{"attributes": object("1000004"), "status": "tainted"}]),
        ),
    ];
    scratch.write(
        "t.tfstate",
        json!({"version": 4, "resources": resources}).to_string(),
    );
    scratch
        .run("state import-tfstate t.tfstate --write main.cue")
        .exits(2)
        .says("The root does not match what was imported.");
    let starter = scratch.read("main.cue");
    assert!(
        starter.contains("null_resource.base.id") && !starter.contains("hunter2"),
        "{starter}"
    );
    scratch.run("init").succeeds();
    let plan = scratch.run("plan --json").succeeds().json();
    let changes = plan["changes"].as_array().unwrap().iter();
    let actions: serde_json::Map<_, _> = changes
        .map(|c| (c["addr"].as_str().unwrap().to_owned(), c["action"].clone()))
        .collect();
    let expected = json!({
        "module.\"my-app\"[1].module.zone.\"eu.west\".null_resource.gap[2]": "no-op",
        "null_resource.base": "no-op",
        "null_resource.base.\"deposed 00ab12cd\"": "delete",
        "null_resource.half": "replace",
    });
    assert_eq!(Value::Object(actions), expected);
}

#[test]
fn other_files_are_refused_and_leave_no_state() {
    let scratch = Scratch::new();
    for (content, message) in [
        (&SAMPLE[..900], "it is not a state in JSON: EOF"),
        (r#"{"version": 3, "modules": []}"#, "it has format 3"),
        (r#"{"format_version": "1.2"}"#, "it is not a state"),
        (
            r#"{"encrypted_data": "AAAA"}"#,
            r#"it is encrypted, and only OpenTofu can open it; run "tofu state pull"#,
        ),
        (
            r#"{"version": 4, "resources": "hunter2"}"#,
            "expected a sequence",
        ),
    ] {
        scratch.write("t.tfstate", content);
        scratch
            .run("state import-tfstate t.tfstate")
            .exits(1)
            .says("cannot import t.tfstate: ")
            .says(message)
            .never_says("hunter2");
    }
    assert!(!scratch.path("pravo.state").exists());
}

/// `aws.tfstate` is what OpenTofu recorded of a small estate on moto.
#[test]
#[ignore = "slow"]
fn a_provider_that_cannot_be_configured_leaves_a_valid_draft() {
    let scratch = need!(Scratch::with_providers(&["aws"]));
    scratch.write("aws.tfstate", include_str!("aws.tfstate"));
    let imported = scratch.run("state import-tfstate aws.tfstate --write main.cue");
    let imported = imported.exits(1).says("main.cue is only a draft");
    imported.says("credential").never_says("Conflicting");
    let starter = scratch.read("main.cue");
    assert!(starter.contains("vpc_id: aws_vpc.main.id"), "{starter}");
    assert!(
        starter.contains("A draft") && !starter.contains("ingress"),
        "{starter}"
    );
    scratch
        .run("validate")
        .succeeds()
        .says("7 resources, 1 data sources");
}
