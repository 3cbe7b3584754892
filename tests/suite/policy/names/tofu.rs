//! Types and attributes of providers, from their schemas on the disk or from the plan alone.

use std::fs;

use serde_json::json;

use super::{expect_names, rule};
use crate::policy::kit::*;
use crate::support::{Ran, Scratch, need, program, provider};

const MAIN: &str = r#"
terraform {
  required_providers {
    local = { source = "registry.terraform.io/hashicorp/local" }
  }
}
resource "local_file" "note" {
  filename = "note.txt"
  content  = "hello"
}
resource "terraform_data" "job" {
  input = { tags = { owner = "ada" } }
}
"#;

/// Only a schema tells that these are wrong.
const BY_SCHEMA: [(&str, &str); 2] = [
    (
        r#"if type == "local_folder" {error("no")}"#,
        r#"no provider in use has the type "local_folder""#,
    ),
    (
        r#"if type == "local_sensitive_file" {after: mode?: "0600"}"#,
        r#"no attribute "mode""#,
    ),
];

/// A root that OpenTofu has initialised in `root/`, with its plan.
fn planned() -> Option<Scratch> {
    let (tofu, mut scratch) = (program("tofu")?, Scratch::with_providers(&["local"])?);
    let plugins = format!(
        "-plugin-dir={}",
        provider("local")?.ancestors().nth(3)?.display()
    );
    scratch.set("TF_PLUGIN_CACHE_DIR", "");
    scratch.write("root/main.tf", MAIN);
    let run = |arguments: &[&str]| {
        Ran::of(scratch.program(&tofu).arg("-chdir=root").args(arguments)).succeeds()
    };
    run(&["init", &plugins]);
    run(&["plan", "-out=saved"]);
    let plan = run(&["show", "-json", "saved"]).stdout;
    scratch
        .write("root/plan.json", &plan)
        .write("alone.json", &plan);
    Some(scratch)
}

#[test]
fn the_plan_itself_shows_the_attributes_of_its_types() {
    expect_names(
        &need!(planned()),
        "alone.json",
        &[
            (
                r#"if type == "terrafrom_data" {error("no")}"#,
                r#"did you mean "terraform_data""#,
            ),
            (
                r#"if type == "local_files" {error("no")}"#,
                r#"did you mean "local_file""#,
            ),
            (
                r#"if type == "local-file" {error("no")}"#,
                r#"did you mean "local_file""#,
            ),
            (
                r#"if type == "terraform_data" {after: inptu?: "x"}"#,
                r#"did you mean "input""#,
            ),
            (
                r#"if type == "local_file" {after: mode?: "0600"}"#,
                r#"no attribute "mode""#,
            ),
            (
                r#"after: file_permision?: "0600""#,
                r#"did you mean "file_permission""#,
            ),
            (
                r#"if type == "local_file" {after: {source?: null, content_md5?: _}}"#,
                "",
            ),
            (
                r#"if type == "terraform_data" {after: input: tags: Owner?: string}"#,
                "",
            ),
            (
                r#"if type == "terraform_data" if after.input == 5 {error("no")}"#,
                "",
            ),
            (
                r#"if type == "local_file" && mode == "data" {after: unseen?: 1}"#,
                "",
            ),
            (
                r#"if type == "local_files" && mode == "data" {error("no")}"#,
                "",
            ),
            (r#"if type == "aws_s3_bucket" {after: anything?: 1}"#, ""),
            (r#"after: tags?: owner: string"#, ""),
            (
                r#"if type == "local_file" {references?: contents?: []}"#,
                r#"did you mean "content""#,
            ),
            (
                r#"provisioners?: [...!="local_exec"]"#,
                r#"did you mean "local-exec""#,
            ),
            (
                r#"if type == "data.local_file" {error("no")}"#,
                r#"mode == "data""#,
            ),
            (BY_SCHEMA[0].0, ""),
            (BY_SCHEMA[1].0, ""),
        ],
    );
}

#[test]
fn types_that_only_look_alike_are_told_apart() {
    let scratch = Scratch::new();
    let typed = |name: &str| {
        let mut change = change(name, "create", json!({"encrypted": true}));
        change["type"] = name.into();
        change
    };
    let types = [
        "aws_ecs_cluster",
        "google_compute_route",
        "azurerm_mysql_server",
        "aws_lb",
    ];
    scratch.write("plan.json", plan(types.map(typed)).to_string());
    expect_names(
        &scratch,
        "plan.json",
        &[
            (r#"if type == "aws_eks_cluster" {error("no")}"#, ""),
            (r#"if type == "google_compute_router" {error("no")}"#, ""),
            (r#"if type == "azurerm_mssql_server" {error("no")}"#, ""),
            (
                r#"if type == "aws_elb" || type == "aws_lb_listener" {error("no")}"#,
                "",
            ),
            // A plan that was written by hand need not have every attribute.
            (r#"if type == "aws_lb" {after: internal?: true}"#, ""),
            (
                r#"if type == "aws_lb" {after: encrpyted?: true}"#,
                r#"did you mean "encrypted""#,
            ),
            (
                r#"if type == "aws_lb" if after.encrypted == "false" {error("no")}"#,
                "is a bool",
            ),
            (
                r#"if type == "aws_ecs_clustr" {error("no")}"#,
                r#"did you mean "aws_ecs_cluster""#,
            ),
        ],
    );
}

#[test]
fn the_schemas_of_installed_providers_are_used() {
    let mut scratch = need!(planned());
    expect_names(&scratch, "root/plan.json", &BY_SCHEMA);
    expect_names(&scratch, "--source root alone.json", &BY_SCHEMA);

    fs::remove_dir_all(scratch.path("root/.terraform")).unwrap();
    expect_names(
        &scratch,
        "root/plan.json",
        &BY_SCHEMA.map(|(body, _)| (body, "")),
    );
    scratch.set("TF_PLUGIN_CACHE_DIR", scratch.plugins());
    expect_names(&scratch, "root", &BY_SCHEMA);
}

#[test]
fn a_provider_that_came_with_the_inputs_is_not_started() {
    let (scratch, git) = (need!(planned()), need!(program("git")));
    scratch.write("rule.cue", rule(BY_SCHEMA[0].0));
    scratch.run("check -p rule.cue root").succeeds();
    Ran::of(scratch.program(&git).args(["init", "."])).succeeds();
    scratch.run("check -p rule.cue root/plan.json").exits(6);
    Ran::of(scratch.program(&git).args(["add", "root/.terraform"])).succeeds();
    scratch.run("check -p rule.cue root/plan.json").succeeds();
}
