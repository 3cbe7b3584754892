//! Plans of OpenTofu. `estate/` holds a configuration and the plan that OpenTofu made for it.

mod configuration;
mod formats;
mod random;
mod references;
mod root;
mod sources;

use serde_json::{Value, json};

use super::kit::*;
use crate::support::{Ran, Scratch, need, program, provider};

const ESTATE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/suite/policy/estate");

/// A throwaway `random_password` in the plan.
const PASSWORD: &str = "fDVww4h1TTON3ibK";

const MODES: &str = r#"changes: [...{
	type:   string
	writes: bool
	if writes && type == "local_file" {
		after: file_permission: "0600"
	}
}]
"#;

fn on_estate(rule: &str, flags: &str) -> Ran {
    let scratch = Scratch::new();
    let rule = scratch.write("modes.cue", rule).path("modes.cue");
    let mut command = scratch.command(&format!("check plan.json {flags} -p"));
    Ran::of(command.arg(rule).current_dir(ESTATE)).never_says(PASSWORD)
}

#[test]
fn a_wrong_mode_is_violated_and_an_unknown_one_undecided() {
    let report = on_estate(MODES, "--json --source .").exits(5).json();
    assert_eq!(
        column(&report, "addr"),
        ["local_file.banner", "local_file.report"]
    );
    assert_eq!(column(&report, "verdict"), ["violated", "undecided"]);
    assert_eq!(column(&report, "path"), ["after.file_permission"; 2]);
    let banner = &report["findings"][0];
    assert_eq!(banner["source"], json!({"file": "main.tf", "line": 72}));
    assert_eq!(
        (&banner["rule"]["line"], &banner["rule"]["column"]),
        (&json!(5), &json!(27))
    );
    assert_eq!(
        report["summary"],
        json!({"inputs": 1, "changes": 18, "policies": 1, "violated": 1, "undecided": 1, "waived": 0})
    );
}

#[test]
fn an_audit_judges_unchanged_resources_and_counts_only_real_changes() {
    let report = on_estate(MODES, "--json --audit").exits(5).json();
    assert_eq!(
        column(&report, "addr"),
        [
            "local_file.banner",
            "local_file.legacy",
            "local_file.report"
        ]
    );
    let counts = "summary: {add: 0 | 6, change: 0 | 1, destroy: 0 | 3, read: 0 | 2}";
    on_estate(counts, "--audit").exits(0);
    on_estate("summary: change: 0", "--audit").exits(5);
}

#[test]
fn a_delete_and_both_orders_of_replacement_destroy() {
    let report = on_estate(NO_DESTROY, "--json --source .").exits(5).json();
    assert_eq!(
        column(&report, "addr"),
        [
            "local_file.shard[2]",
            "null_resource.release",
            r#"module.web.local_file.listener["http"]"#
        ]
    );
    assert_eq!(
        report["findings"][2]["source"],
        json!({"file": "modules/service/main.tf", "line": 20})
    );
}

#[test]
fn the_password_is_judged_and_never_shown() {
    let rules = [
        each(r#"after: {result?: "x", content?: =~"^[a-z]"}"#),
        each(r#"writes: bool, before: _, audit: bool, if audit {error(json.Marshal(before))}"#),
        "outputs: [string]: int".to_owned(),
        "resources: [...{values: [string]: int}]".to_owned(),
    ];
    for rule in rules {
        on_estate(&rule, "--audit --json")
            .exits(5)
            .says("(sensitive)");
    }
    on_estate(&format!("outputs: db_password?: {PASSWORD:?}"), "").exits(0);
}

fn entry(address: &str, actions: &[&str]) -> Value {
    json!({
        "address": address, "mode": "managed", "type": "t", "name": "n",
        "change": {"actions": actions, "before": {}, "after": {}},
    })
}

fn scratch_with(entries: Vec<Value>, root_module: Value) -> Scratch {
    let plan = json!({"format_version": "1.2", "resource_changes": entries, "configuration": {"root_module": root_module}});
    let scratch = Scratch::new();
    scratch.write("plan.json", plan.to_string());
    scratch
}

#[test]
fn actions_take_the_document_s_names() {
    let mut moved = entry("t.moved", &["no-op"]);
    moved["previous_address"] = "t.old".into();
    let lists: [&[&str]; 5] = [
        &["no-op"],
        &["forget"],
        &["create", "forget"],
        &["forget", "create"],
        &["update"],
    ];
    let entries = lists.iter().map(|actions| entry("t.a", actions));
    let scratch = scratch_with(entries.chain([moved]).collect(), json!({}));
    assert_eq!(
        seen("action", &scratch, "plan.json"),
        ["no-op", "forget", "create", "create", "update", "move"]
    );
    assert_eq!(
        json!(seen("before", &scratch, "plan.json")),
        json!([null, null, null, null, {}, null])
    );
    assert_eq!(
        seen("audit", &scratch, "plan.json --audit"),
        [true, false, false, false, false, true]
    );

    let scratch = scratch_with(vec![entry("t.a", &["delete", "update"])], json!({}));
    scratch
        .write("r.cue", NO_DESTROY)
        .run("check -p r.cue plan.json")
        .exits(1)
        .says("unknown actions");
    scratch.write(
        "none.json",
        r#"{"format_version": "1.2", "planned_values": {}}"#,
    );
    scratch
        .write("r.cue", r#"actor: "ci""#)
        .run("check -p r.cue none.json")
        .exits(0)
        .says("0 changes");
}

#[test]
fn an_object_that_is_gone_already_is_neither_a_resource_nor_audited() {
    let mut gone = entry("t.a", &["no-op"]);
    gone["deposed"] = "00000001".into();
    gone["change"] = json!({"actions": ["no-op"], "before": null, "after": null});
    let scratch = scratch_with(vec![entry("t.a", &["no-op"]), gone], json!({}));
    assert_eq!(seen("audit", &scratch, "plan.json --audit"), [true, false]);
    let rule = "resources: [...]\nif len(resources) > 1 {error(\"twice\")}";
    (scratch.write("r.cue", rule).run("check -p r.cue plan.json")).exits(0);
}

#[test]
fn a_plan_marked_incomplete_does_not_stand_for_every_resource() {
    let entries = [entry("t.a", &["create"])];
    let few = "resources: [...]\nif len(resources) > 1 {error(\"too many\")}";
    for (complete, joining, auditing) in [(true, 0, 0), (false, 6, 1)] {
        let plan =
            json!({"format_version": "1.2", "resource_changes": entries, "complete": complete});
        check(NO_DESTROY, &plan, "").exits(0);
        check(few, &plan, "").exits(joining);
        check(NO_DESTROY, &plan, "--audit").exits(auditing);
    }
}

#[test]
fn tofu_s_destroy_plan_is_told_from_other_plans_that_only_delete() {
    let tofu = need!(program("tofu"));
    let scratch = Scratch::new();
    scratch.write("r.cue", "destroy: false").write(
        "main.tf",
        r#"variable "n" { default = 1 }
        resource "terraform_data" "a" { count = var.n }"#,
    );
    let run =
        |arguments: &str| Ran::of(scratch.program(&tofu).args(arguments.split(' '))).succeeds();
    run("apply -auto-approve");
    for (flag, code) in [("-destroy", 5), ("-var=n=0", 0), ("-var=n=1", 0)] {
        run(&format!("plan -out=binary.plan {flag}"));
        scratch.write("plan.json", run("show -json binary.plan").stdout);
        scratch.run("check -p r.cue plan.json").exits(code);
    }
}

#[test]
fn tofu_s_moves_imports_forgets_and_outputs_are_judged() {
    let tofu = need!(program("tofu"));
    let scratch = Scratch::new();
    let run =
        |arguments: &str| Ran::of(scratch.program(&tofu).args(arguments.split(' '))).succeeds();
    let resource =
        |name: &str, body: &str| format!("resource \"terraform_data\" \"{name}\" {{ {body} }}\n");
    let db = resource("db", "count = 1");
    scratch.write("main.tf", &db);
    run("apply -auto-approve");
    let plan = |source: &str| {
        scratch.write("main.tf", source);
        run("plan -out=binary.plan");
        scratch.write("plan.json", run("show -json binary.plan").stdout);
    };
    let judge = |rule: &str| {
        scratch.write("r.cue", rule);
        scratch.run("check -p r.cue --source . --json plan.json")
    };

    let moved = "moved {\nfrom = terraform_data.db[0]\nto = terraform_data.tmp\n}\n";
    let removed = "removed { from = terraform_data.db }\n";
    let output = format!("{db}output \"o\" {{ value = 1 }}");
    let renamed = resource("tmp", "") + moved;
    for (source, code) in [(&*db, 0), (&renamed, 5), (removed, 5), (&output, 5)] {
        plan(source);
        judge(r#"now: <"2000""#).exits(code);
    }

    plan(&(resource("tmp", "triggers_replace = 1") + moved));
    let kept = r#"name: string, destroys: bool, if destroys && name == "db" {error("kept")}"#;
    let report = judge(&each(kept)).exits(5).json();
    assert_eq!(column(&report, "addr"), ["terraform_data.db[0]"]);
    assert_eq!(report["findings"][0]["source"]["line"], 1);
    assert_eq!(
        seen("previous_addr", &scratch, "plan.json"),
        ["terraform_data.db[0]"]
    );

    let import = "import {\nto = terraform_data.found\nid = \"x\"\n}\n";
    plan(&(db.clone() + &resource("found", "") + import));
    let id_is = |id: &str| each(&format!("writes: bool, if writes {{after: id: {id:?}}}"));
    judge(&id_is("x")).exits(0);
    judge(&id_is("y")).exits(5);
    judge("summary: {add: 0, change: 0}").exits(0);
}

#[test]
fn deleting_a_deposed_object_destroys_but_makes_no_destroy_plan() {
    let mut deposed = entry("t.a", &["delete"]);
    deposed["deposed"] = "00000001".into();
    let scratch = scratch_with(vec![deposed], json!({"resources": [{"address": "t.a"}]}));
    assert_eq!(seen("destroys", &scratch, "plan.json"), [true]);
    scratch.write("r.cue", "destroy: false");
    scratch.run("check -p r.cue plan.json").exits(0);
}

#[test]
fn unknowns_are_put_back_at_every_depth() {
    let mut entry = entry("t.a", &["create"]);
    entry["change"]["after"] = json!({"rules": [{"port": 1}, null], "tags": {}});
    entry["change"]["after_unknown"] =
        json!({"rules": [{"cidr": true}, true], "tags": {"owner": true}, "known": false});
    let plan = json!({"format_version": "1.2", "resource_changes": [entry]});
    let rule =
        each(r#"after: {rules: [{port: 1, cidr: "x"}, "x"], tags: [string]: "x", known?: 1}"#);
    let report = check(&rule, &plan, "--json").exits(5).json();
    assert_eq!(
        column(&report, "path"),
        ["after.rules.0.cidr", "after.rules.1", "after.tags.owner"]
    );
    assert_eq!(column(&report, "verdict"), ["undecided"; 3]);
}

#[test]
fn a_plan_and_a_schema_from_tofu_itself() {
    let tofu = need!(program("tofu"));
    let provider = need!(provider("local"));
    let scratch = Scratch::new();
    scratch.write(
        "main.tf",
        r#"terraform {
          required_providers {
            local = { source = "registry.terraform.io/hashicorp/local" }
          }
        }
        resource "local_file" "open" {
          filename = "open.txt"
          content  = "x"
        }"#,
    );
    let run =
        |arguments: &str| Ran::of(scratch.program(&tofu).args(arguments.split(' '))).succeeds();
    let plugins = provider.ancestors().nth(3).unwrap();
    run(&format!("init -plugin-dir={}", plugins.display()));
    run("plan -out=binary.plan");
    scratch.write(
        "plan.json",
        run("show -json binary.plan").json().to_string(),
    );
    scratch.write(
        "schema.json",
        run("providers schema -json").json().to_string(),
    );
    scratch.write("modes.cue", MODES).write(
        "typo.cue",
        MODES.replace("file_permission", "file_permissions?"),
    );
    let check = |arguments: &str| {
        scratch.run(&format!(
            "check --schema schema.json --source . {arguments}"
        ))
    };
    check("-p modes.cue plan.json")
        .exits(5)
        .says("local_file.open")
        .says("main.tf:6");
    check("-p typo.cue plan.json")
        .exits(6)
        .says(r#"did you mean "file_permission""#);
    check("-p modes.cue binary.plan")
        .exits(1)
        .says("tofu show -json");
}

#[test]
fn opa_names_the_same_changes() {
    let opa = need!(program("opa"));
    let python = need!(program("python3"));
    let workload = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/workloads");
    let scratch = Scratch::new();
    let generate = format!("{workload}/generate");
    let arguments = [&generate, "plan", "2000", ".", "--bad", "50"];
    Ran::of(scratch.program(python).args(arguments)).succeeds();
    let rego = format!("{workload}/rules.rego");
    let theirs = Ran::of(scratch.program(opa).args([
        "eval",
        "-d",
        &rego,
        "-i",
        "plan.json",
        "data.main.deny",
    ]))
    .succeeds()
    .json();
    let theirs = theirs["result"][0]["expressions"][0]["value"]
        .as_array()
        .unwrap()
        .iter();
    let mut theirs: Vec<_> = theirs
        .map(|line| line.as_str().unwrap().split(':').next().unwrap())
        .collect();
    let report = scratch
        .run_args(&[
            "check",
            "-p",
            &format!("{workload}/rules.cue"),
            "plan.json",
            "--json",
        ])
        .exits(5)
        .json();
    let mut ours = column(&report, "addr");
    theirs.sort();
    ours.sort();
    assert_eq!(ours.len(), 50);
    assert_eq!(ours, theirs);
}

#[test]
fn a_deferred_read_is_judged_by_its_configuration() {
    let mut read = entry("data.t.a", &["read"]);
    read["mode"] = "data".into();
    read["change"]["after"] = json!({"filename": "secret.txt"});
    read["change"]["after_unknown"] = json!({"content": true});
    let scratch = scratch_with(vec![read], json!({}));
    for (after, code, counts) in [
        (r#"filename: =~"txt""#, 0, "0 violated, 0 undecided"),
        (r#"filename: !~"secret""#, 5, "1 violated, 0 undecided"),
        (r#"content: !~"secret""#, 5, "0 violated, 1 undecided"),
    ] {
        scratch.write("rule.cue", each(&format!("after: {after}")));
        let ran = scratch.run("check plan.json -p rule.cue");
        ran.exits(code).says(counts);
    }
}
