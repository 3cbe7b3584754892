//! `pravo migrate`: what it writes, what it refuses, and where a root's variables come from.

use serde_json::json;

use super::tofu::{Estate, REQUIRED};
use crate::support::{Ran, need};

const OBJECT: &str = "resource \"test_object\" \"a\" {\n  name = \"a\"\n}\n";

#[test]
fn the_root_reads_as_its_hcl_did_with_every_comment() {
    let root = need!(Estate::new(
        r#"# The first line.

provider "test" {
  host = "h" # Of the provider.
}

/* A block
   of two lines. */
resource "test_object" "a" {
  // Above count.
  count = 2

  # Above a name.
  name = "a-${count.index}" # Beside a name.
  tags = merge(
    # In a call.
    { url = "http://x/#not-a-comment" },
    {
      # In an object.
      k = 1
    },
  )
  # At the end.
}
# The last line.
"#
    ));
    root.run("migrate").succeeds();
    let expected = r#"package main

import "pravo.dev/hcl"

// A block
//   of two lines.
test_object: a: [for count_index in hcl.count(2) {
	$test.#Resource.test_object & hcl.block({
		// Above count.

		// Above a name.
		name: "a-\(count_index)" // Beside a name.
		// In a call.
		tags: hcl.merge(
			{url: "http://x/#not-a-comment"},
			{
				// In an object.
				k: 1
			},
			)
		// At the end.
	})
}]
// The last line.
"#;
    assert_eq!(root.read("main.cue"), expected);
    let providers = root.read("providers.cue");
    assert!(
        providers.contains("// The first line.") && providers.contains("\"h\" // Of the provider."),
        "{providers}"
    );
}

#[test]
fn all_that_has_no_translation_is_named_and_nothing_is_written() {
    let root = need!(Estate::new(
        r#"resource "test_object" "a" {
  name = uper(var.missing)
  provisioner "local-exec" {
    command = "true"
  }
  lifecycle {
    invented = true
  }
}
locals {
  a = local.b
  b = local.a
}
"#
    ));
    let ran = root
        .run("migrate")
        .exits(6)
        .says("runs no provisioners")
        .says("./main.tf:3:3");
    let ran = ran
        .says("did you mean upper?")
        .says("var.missing is not declared")
        .says("./main.tf:2:15");
    ran.says("./main.tf:7:5").says("depends on itself");
    assert!(!root.path("main.cue").exists());
    root.write(
        "main.tf",
        "resource \"test_object\" \"a\" {\n  name = \n}\n",
    );
    root.run("migrate").exits(6).says("./main.tf:2:");
    root.write("main.tf", OBJECT.replace("name =", "name\u{a0}="));
    root.run("migrate")
        .exits(6)
        .says("./main.tf:2:")
        .says("U+00A0");
}

#[test]
fn a_root_that_differs_from_its_state_is_not_proved() {
    let root = need!(Estate::new(OBJECT));
    root.tofu_apply("");
    root.write("main.tf", OBJECT.replace("\"a\"\n", "\"a\"\n  value = 1\n"));
    root.run("migrate")
        .exits(2)
        .says("will be updated")
        .never_says("stop applying");
    root.write("main.tf", OBJECT);
    root.run("migrate")
        .exits(1)
        .says("main.cue")
        .says("--force");
    let report = root.run("migrate --force --json").succeeds().json();
    assert_eq!(report["proved"], true);
}

#[test]
fn prevent_destroy_guards_a_record_from_its_import_on() {
    let root = need!(Estate::new(
        "variable \"n\" { default = 1 }\nresource \"test_object\" \"a\" {\n  count = var.n\n  name = \"a\"\n  lifecycle {\n    prevent_destroy = true\n  }\n}\n"
    ));
    root.tofu_apply("");
    root.run("migrate").succeeds().says("Imported 1 record and");
    root.run("apply --auto-approve --var n=0")
        .exits(1)
        .says("--allow-destroy");
    root.run("plan --detailed-exitcode").succeeds();
}

#[test]
fn a_saved_plan_does_not_keep_an_ephemeral_variable() {
    let mut root = need!(Estate::new(
        r#"variable "name" {}
variable "password" { ephemeral = true }
resource "test_object" "a" {
  name     = var.name
  password = var.password
}
"#
    ));
    root.set("TF_VAR_password", "from-the-environment");
    root.run("migrate --var name=a").succeeds();
    root.run("plan --out saved --var password=from-a-flag --var name=a")
        .succeeds();
    let saved = root.read("saved");
    assert!(!saved.contains("from-the-environment") && !saved.contains("from-a-flag"));
    let without = |arguments| Ran::of(root.command(arguments).env_remove("TF_VAR_password"));
    without("show saved").succeeds().says("test_object.a");
    without("apply saved").exits(1).says("--var password=VALUE");
    without("apply saved --var password=x --var name=b")
        .exits(1)
        .says("was not made with these");
    without("apply saved --var name=a --var password=a-later-one").succeeds();
    root.run("plan --detailed-exitcode --var name=a").succeeds();
}

#[test]
fn a_malformed_value_of_a_sensitive_variable_is_not_quoted() {
    let variable = |name, is_secret| {
        format!(
            "variable \"{name}\" {{\ntype = map(string)\ndefault = {{}}\nsensitive = {is_secret}\n}}\n"
        )
    };
    let root = need!(Estate::new(
        &(variable("secret", true) + &variable("open", false))
    ));
    root.run("migrate").succeeds();
    for value in ["{a=hunter2}", "{a=hunter2(1)}", "{a=\"x${hunter2}\"}"] {
        root.run(&format!("plan --var secret={value}"))
            .exits(6)
            .says("the sensitive variable secret is not a constant")
            .never_says("hunter2");
        root.run(&format!("plan --var open={value}"))
            .exits(6)
            .says("hunter2");
    }
}

#[test]
fn keys_may_differ_only_in_case_and_a_source_may_come_from_locals() {
    let root = need!(Estate::new(
        r#"locals {
  folder = "modules"
  base   = "./${local.folder}"
}
module "m" {
  source   = "${local.base}/m"
  for_each = toset(["web", "Web"])
  name     = each.key
}
"#
    ));
    let module = OBJECT.replace("= \"a\"", "= var.name");
    root.write(
        "modules/m/main.tf",
        format!("{REQUIRED}variable \"name\" {{}}\n{module}"),
    );
    root.tofu_apply("");
    root.run("migrate").succeeds().says("Imported 2 records");
    root.run("destroy --auto-approve")
        .succeeds()
        .says("2 destroyed");
}

#[test]
fn a_state_that_cannot_be_read_is_asked_for() {
    let root = need!(Estate::new(OBJECT));
    root.tofu_apply("");
    std::fs::rename(root.path("terraform.tfstate"), root.path("pulled")).unwrap();
    root.write("backend.tf", "terraform {\n  backend \"gcs\" {}\n}\n");
    root.run("migrate")
        .exits(1)
        .says("gcs")
        .says("--state FILE");
    root.run("migrate --state missing")
        .exits(1)
        .says("no state in missing");
    root.run("migrate --state pulled")
        .succeeds()
        .says("No changes.");
}

#[test]
fn variables_come_from_where_opentofu_takes_them() {
    let names = ["a", "b", "c", "d", "e"];
    let declared =
        names.map(|it| format!("variable \"{it}\" {{}}\noutput \"{it}\" {{ value = var.{it} }}\n"));
    let list = "variable \"list\" { type = list(number) }\noutput \"list\" { value = var.list }\n";
    let mut root = need!(Estate::new(&(declared.concat() + list)));
    for name in names {
        root.set(&format!("TF_VAR_{name}"), "[environment]");
    }
    root.set("TF_VAR_list", "[1, \"2\"]");
    root.set("TF_VAR_of_another_root", "not-recorded");
    root.write(
        "terraform.tfvars",
        "\u{feff}b = \"file\"\r\nc = \"file\"\r\nother = 1\r\n",
    );
    root.write("z.auto.tfvars", "c = \"auto\"\nd = \"auto\"\n");
    root.write("given.tfvars", "d = \"given\"\ne = \"given\"\n");
    let flags = "-var d=flag -var-file=given.tfvars -var e=flag";
    root.tofu_apply(flags);
    root.run(&format!("migrate {flags}"))
        .succeeds()
        .says("No changes.");

    root.set("TF_VAR_a", "planned");
    root.run(&format!("plan --out saved {flags}")).succeeds();
    assert!(!root.read("saved").contains("not-recorded"));
    root.set("TF_VAR_a", "applied");
    root.run("apply saved --var e=late")
        .exits(1)
        .says("carries the values");
    root.run("apply saved").succeeds();
    let expected = json!({"a": "planned", "b": "file", "c": "auto", "d": "given", "e": "flag", "list": [1, 2]});
    assert_eq!(root.outputs(), expected);
    root.run("plan --var nope=1")
        .exits(6)
        .says("no variable nope");
}

#[test]
fn a_sensitive_variable_shows_nowhere() {
    let main = "variable \"token\" {\n  type = string\n  sensitive = true\n}\nresource \"test_object\" \"a\" {\n  name = \"a\"\n  value = \"x${var.token}\"\n}\n";
    let mut root = need!(Estate::new(main));
    root.set("PRAVO_DIAGNOSTICS", "rich");
    root.run("migrate").succeeds().never_says("errors");
    root.run("validate").succeeds();
    root.run("plan")
        .exits(6)
        .says("var.token: the variable has no default");
    root.run("apply --auto-approve --var token=s3c")
        .succeeds()
        .never_says("s3c");
    root.run("state log -v")
        .succeeds()
        .says("--var token=")
        .never_says("s3c");
    root.write("terraform.tfvars", "token = [\"hunter2-hunter2\"]\n");
    root.run("plan")
        .exits(6)
        .says("terraform.tfvars")
        .never_says("hunter2");
}

#[test]
fn each_workspace_has_a_state_of_its_own() {
    let root = need!(Estate::new(
        "resource \"test_object\" \"a\" {\n  name = terraform.workspace\n}\n"
    ));
    root.tofu_apply("");
    root.tofu("workspace new staging").succeeds();
    root.tofu_apply("");
    root.run("migrate")
        .succeeds()
        .says("pravo apply -t workspace=staging");
    root.run("migrate -t workspace=default")
        .succeeds()
        .says("No changes.");
    for workspace in ["default", "staging"] {
        root.run(&format!(
            "plan --detailed-exitcode -t workspace={workspace}"
        ))
        .succeeds();
    }
    root.run("plan").exits(6).says("workspace");
}

#[test]
fn moves_imports_and_removals_are_carried_out() {
    let object = |name: &str| OBJECT.replace("\"a\"", &format!("\"{name}\""));
    let root = need!(Estate::new(
        &["old", "gone", "kept", "adopted"].map(object).concat()
    ));
    root.tofu_apply("");
    root.tofu("state rm test_object.adopted").succeeds();
    root.write(
        "main.tf",
        r#"resource "test_object" "new" {
  for_each = toset(["old", "adopted"])
  name     = each.key
}
moved {
  from = test_object.old
  to   = test_object.new["old"]
}
import {
  for_each = ["adopted"]
  to       = test_object.new[each.value]
  id       = each.value
}
removed {
  from = test_object.kept
}
removed {
  from = test_object.gone
  lifecycle {
    destroy = true
  }
}
"#,
    );
    root.run("migrate").exits(2);
    root.run("apply --auto-approve")
        .succeeds()
        .says("0 added, 0 changed, 1 destroyed");
    assert_eq!(
        Vec::from_iter(root.objects().into_keys()),
        ["adopted.json", "kept.json", "old.json"]
    );
    assert_eq!(
        root.run("state list").stdout,
        "test_object.new.adopted\ntest_object.new.old\n"
    );
}

#[test]
fn a_data_source_waits_for_what_its_depends_on_stands_for() {
    let data = |name: &str, entry: &str| {
        format!("data \"test_object\" \"{name}\" {{\n  id = \"a\"\n  depends_on = [{entry}]\n}}\n")
    };
    let main = [
        OBJECT,
        "locals { through = test_object.a.id }\n",
        &data("local", "local.through"),
        &data("quoted", "\"test_object.a\""),
    ];
    let root = need!(Estate::new(&main.concat()));
    root.run("migrate").succeeds();
    root.run("apply --auto-approve").succeeds();
}

#[test]
fn keys_and_paths_are_as_the_hcl_spells_them() {
    let root = need!(Estate::new(
        r#"module "m" { source = "../root/m" }
locals {
  written = { "$from" = "a", "$kind" = "resource" }
  decoded = jsondecode("{\"$depends_on\": 1}")
}
output "all" { value = [module.m.path, local.written, local.decoded] }
"#
    ));
    root.write("m/main.tf", "output \"path\" { value = path.module }\n");
    root.tofu_apply("");
    root.run("migrate").succeeds().says("No changes.");
    root.write("more.cue", "package main\nlocal: wrong: {a: 1}.b\n");
    root.run("plan").exits(6).says("./more.cue:2:");
}

#[test]
fn a_module_becomes_cue_for_good_and_no_address_changes() {
    let root = need!(Estate::with_providers(&[]));
    root.copy("modules");
    root.tofu_apply("");
    root.run("migrate").succeeds();
    root.run("migrate --module service")
        .succeeds()
        .says("service/main.cue");
    std::fs::remove_file(root.path("service/main.tf")).unwrap();
    let main = root
        .read("main.cue")
        .replace("pravo.dev/modules/service", "pravo.local/root/service");
    root.write("main.cue", main).run("init").succeeds();
    root.run("plan --full --detailed-exitcode").succeeds();
}

#[test]
fn a_module_s_constraint_on_a_provider_counts() {
    let root = need!(Estate::new("module \"m\" {\n  source = \"./m\"\n}\n"));
    let wanting = |version: &str| {
        REQUIRED.replace("test\" }", &format!("test\", version = \"{version}\" }}"))
    };
    root.write("versions.tf", wanting("< 3"))
        .write("m/main.tf", wanting(">= 1") + OBJECT);
    root.run("migrate").succeeds();
    assert!(root.read("pravo.lock.cue").contains("\"< 3, >= 1\""));
    root.write("m/main.tf", wanting(">= 2") + OBJECT);
    root.run("init").exits(1).says("acme/test");
}
