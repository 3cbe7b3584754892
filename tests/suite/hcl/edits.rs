//! Edits to a module after its root was migrated, each planned by pravo and by OpenTofu.

use super::tofu::Estate;
use crate::support::{Ran, need};

const ROOT: &str = r#"variable "step" { default = 0 }
module "m" {
  source = "./m"
  step   = var.step
}
output "o" { value = module.m }
"#;

fn write_module(root: &Estate, body: &str) {
    root.write("m/main.tf", format!("variable \"step\" {{}}\n{body}"));
}

/// A root that OpenTofu has applied at step 0, and that pravo has taken over.
fn migrated(body: &str) -> Option<Estate> {
    let root = Estate::with_providers(&["local"])?;
    root.write("main.tf", ROOT);
    write_module(&root, body);
    root.tofu_init("");
    root.tofu_apply("");
    root.run("migrate").succeeds();
    Some(root)
}

/// pravo's plan of step 1, once OpenTofu's has ended in the same way.
fn plan(root: &Estate, exit: i32) -> Ran {
    root.tofu("plan -detailed-exitcode -var step=1").exits(exit);
    root.run("plan --detailed-exitcode --var step=1")
        .exits(exit)
}

#[test]
fn a_value_that_becomes_sensitive_is_a_change_to_an_imported_record() {
    let body =
        "resource \"local_file\" \"a\" {\n  filename = \"a\"\n  content = \"the-content\"\n}\n";
    let root = need!(migrated(body));
    write_module(
        &root,
        &body.replace("\"the-content\"", "sensitive(\"the-content\")"),
    );
    plan(&root, 2).says("sensitive attributes");
    root.run("apply --auto-approve").succeeds();
    write_module(&root, "");
    root.run("plan")
        .succeeds()
        .says("1 to destroy")
        .never_says("the-content");
}

#[test]
fn an_ignored_key_of_a_dynamic_attribute_may_come_and_go() {
    let resource = |name: &str, value: &str| {
        format!(
            "resource \"terraform_data\" \"{name}\" {{\n  triggers_replace = {value}\n  lifecycle {{ ignore_changes = [triggers_replace[\"c\"]] }}\n}}\n"
        )
    };
    let body = [
        resource(
            "comes",
            r#"var.step == 0 ? { a = "1" } : { a = "1", c = "n" }"#,
        ),
        resource(
            "goes",
            r#"var.step == 1 ? { a = "1" } : { a = "1", c = "n" }"#,
        ),
        resource(
            "object",
            r#"merge({ a = 1 }, var.step == 0 ? {} : { c = "n" })"#,
        ),
    ];
    plan(&need!(migrated(&body.concat())), 0);
}

#[test]
fn a_data_source_is_read_after_the_destroys_of_what_it_depends_on() {
    let root = need!(migrated(
        r#"resource "local_file" "f" {
  count    = 2 - var.step
  filename = "d/${count.index}"
  content  = "x"
}
data "local_command" "list" {
  command    = "ls"
  arguments  = ["d"]
  depends_on = [local_file.f]
}
output "files" { value = data.local_command.list.stdout }
"#
    ));
    plan(&root, 2).says("will be read");
    root.run("apply --auto-approve --var step=1").succeeds();
    assert_eq!(root.outputs()["o"]["files"], "0\n");
    root.run("plan --detailed-exitcode --var step=1").succeeds();
}

#[test]
fn a_data_source_that_leaves_is_no_change() {
    let root = need!(migrated(
        "data \"local_file\" \"d\" {\n  count = 1 - var.step\n  filename = \"main.tf\"\n}\n"
    ));
    plan(&root, 0).says("No changes.");
    root.run("apply --var step=1")
        .succeeds()
        .never_says("1 destroyed");
    root.run("state list").succeeds().never_says("local_file");
}

#[test]
fn a_count_may_rest_on_what_is_known_of_an_unknown() {
    let conditions = [
        "length(jsonencode({ arn = local.id })) > 0",
        "length(local.policy) != 0",
        "0 < local.size",
        "local.policy != \"\"",
        "format(\"arn:%s\", local.id) != \"\"",
        "startswith(\"arn:${local.id}\", \"arn:\")",
        "length(\"arn:${local.id}\") >= 3",
        "length(toset([local.id, \"a\"])) > 0",
        "(local.id == \"\" ? 1 : 2) > 0",
        "length(local.id == \"\" ? tolist([\"a\"]) : tolist([\"a\", \"b\"])) < 3",
    ];
    let counted = |conditions: &[&str]| {
        let each = conditions.iter().enumerate().map(|(n, it)| {
            format!("resource \"terraform_data\" \"c{n}\" {{ count = {it} ? 1 : 0 }}\n")
        });
        let known = r#"resource "terraform_data" "later" {}
locals {
  id     = terraform_data.later.id
  policy = jsonencode({ arn = local.id })
  size   = length(local.policy)
}
"#;
        known.to_owned() + &String::from_iter(each)
    };
    let root = need!(migrated("resource \"terraform_data\" \"first\" {}\n"));
    write_module(&root, &counted(&conditions));
    plan(&root, 2).says(&format!("{} to add", conditions.len() + 1));
    for open in [
        "local.size > 1",
        "local.policy != \"{}\"",
        "startswith(\"a:${local.id}\", \"a:b\")",
    ] {
        write_module(&root, &counted(&[open]));
        root.tofu("plan").exits(1);
        root.run("plan").exits(6).says("known only after apply");
    }
}

#[test]
fn the_precondition_of_an_output_does_not_stop_a_destroy() {
    let root = need!(migrated(
        r#"resource "terraform_data" "a" {}
output "x" {
  value = 1
  precondition {
    condition     = var.step == 0
    error_message = "Not at this step."
  }
}
"#
    ));
    root.run("plan --var step=1")
        .exits(6)
        .says("Not at this step");
    root.tofu("plan -destroy -var step=1").succeeds();
    root.run("plan --destroy --out saved --var step=1")
        .succeeds();
    root.run("apply saved").succeeds().says("1 destroyed");
}

#[test]
fn a_precondition_speaks_before_the_expression_that_it_guards() {
    let root = need!(migrated(
        r#"resource "terraform_data" "a" {
  input = tolist(["a"])[var.step]
  lifecycle {
    precondition {
      condition     = var.step < 1
      error_message = "There is only one."
    }
  }
}
"#
    ));
    root.tofu("plan -var step=1")
        .exits(1)
        .says("There is only one.");
    root.run("plan --var step=1")
        .exits(6)
        .says("There is only one.");
}
