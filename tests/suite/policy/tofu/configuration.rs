//! Data sources that a plan has read, provisioners, modules and providers.

use serde_json::{Value, json};

use super::root::{Root, requiring};
use crate::policy::kit::*;
use crate::support::{Scratch, need, provider};

const SECRET: &str = "k8Jq2mVx7Lp0RtZw";

/// A top-level key, as a rule sees it in a plan that has changes.
#[track_caller]
pub fn top_level(key: &str, scratch: &Scratch) -> Value {
    let rule =
        format!("changes: [...], {key}?: _\nif len(changes) > 0 {{error(json.Marshal({key}))}}");
    let ran = scratch
        .write("r.cue", with_imports(&rule))
        .run("check -p r.cue --json plan.json");
    let report = ran.exits(5).json();
    let message = column(&report, "message")[0];
    serde_json::from_str(message).unwrap_or(message.into())
}

#[test]
fn each_data_source_is_one_read_and_reading_alone_is_not_judged() {
    let (root, local) = (need!(Root::new()), need!(provider("local")));
    let main = r#"
        variable "n" { default = 2 }
        resource "terraform_data" "a" { input = var.n }
        data "local_sensitive_file" "now" {
          count    = var.n
          filename = "secret.txt"
        }
        data "local_file" "later" {
          filename   = "main.tf"
          depends_on = [terraform_data.a]
        }
        check "c" {
          data "local_file" "checked" { filename = "main.tf" }
          assert {
            condition     = data.local_file.checked.content != ""
            error_message = "empty"
          }
        }"#;
    root.scratch
        .write("main.tf", requiring("local", "") + main)
        .write("secret.txt", SECRET);
    root.init(&local);
    let reads = || {
        let rule = r#"name: string, mode: string, action: string, deferred: bool
            if mode == "data" {error("\(action) \(name) \(deferred)")}"#;
        let mut all = Vec::from_iter(
            column(&root.judge(&each(rule)).json(), "message")
                .into_iter()
                .map(str::to_owned),
        );
        all.sort();
        all.join(", ")
    };
    root.plan("");
    assert_eq!(
        reads(),
        "read checked false, read later true, read now false, read now false"
    );
    assert_eq!(
        top_level("summary", &root.scratch),
        json!({"add": 1, "change": 0, "destroy": 0, "read": 4})
    );
    let content = |wanted: &str| {
        each(&format!(
            "name: string, if name == \"now\" {{after: content: {wanted}}}"
        ))
    };
    root.judge(&content(&format!("{SECRET:?}"))).exits(0);
    root.judge(&content("\"x\""))
        .exits(5)
        .says("(sensitive)")
        .never_says(SECRET);

    root.tofu("apply binary.plan");
    root.plan("");
    assert_eq!(reads(), "");
    root.plan("-var=n=1");
    assert_eq!(
        reads(),
        "read checked false, read later true, read now false"
    );

    let alone = "resource \"terraform_data\" \"a\" { input = 3 }";
    root.scratch
        .write("main.tf", requiring("local", "") + alone);
    root.plan("-target=terraform_data.a");
    assert_eq!(reads(), "");
}

#[test]
fn provisioners_modules_and_providers_are_those_of_the_configuration() {
    let (root, local) = (need!(Root::new()), need!(provider("local")));
    let main = r#"
        module "a" { source = "./a" }
        resource "terraform_data" "run" {
          provisioner "local-exec" { command = "true" }
          provisioner "file" {
            content     = "x"
            destination = "x"
          }
          connection { host = "127.0.0.1" }
        }
        resource "terraform_data" "still" {}"#;
    let call = "module \"b\" {\nsource = \"../b\"\ncount = 0\n}\n";
    root.scratch
        .write("main.tf", requiring("local", "< 99, >= 1.0") + main);
    root.scratch.write("a/main.tf", requiring("tls", "") + call);
    root.scratch.write(
        "b/main.tf",
        requiring("local", "!= 1.5.0, >= 1.0").replace("local =", "other ="),
    );
    root.init(&local);
    root.plan("");
    assert_eq!(
        json!(seen("provisioners", &root.scratch, "plan.json")),
        json!([["local-exec", "file"], null])
    );
    assert_eq!(
        top_level("modules", &root.scratch),
        json!([
            {"addr": "module.a", "source": "./a", "version": ""},
            {"addr": "module.a.module.b", "source": "../b", "version": ""},
        ])
    );
    let constraints = ">= 1.0.0, != 1.5.0, < 99.0.0";
    let locked = std::fs::read_to_string(root.scratch.path(".terraform.lock.hcl")).unwrap();
    assert!(locked.contains(constraints), "{locked}");
    assert_eq!(
        top_level("providers", &root.scratch),
        json!({
            "registry.terraform.io/hashicorp/local": constraints,
            "registry.terraform.io/hashicorp/tls": "",
            "terraform.io/builtin/terraform": "",
        })
    );
}

#[test]
fn a_plan_without_its_configuration_decides_no_rule_about_it() {
    let plan =
        json!({"format_version": "1.2", "resource_changes": [super::entry("t.a", &["create"])]});
    expect(
        [
            r#"modules: [...{source: =~"^git::"}]"#.to_owned(),
            r#"providers?: [string]: !="""#.to_owned(),
            each("provisioners?: []"),
            each("references?: bucket?: []"),
            each("dependencies?: []"),
            "resources: [...{references: bucket?: []}]".to_owned(),
        ]
        .map(|rule| (rule, plan.clone(), Verdict::Undecided)),
    );
}
