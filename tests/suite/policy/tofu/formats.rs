//! Formats 0.1 and 0.2, in the shapes that Terraform 0.12 to 1.0 gave them.

use serde_json::{Value, json};

use super::configuration::top_level;
use super::root::Seen;
use crate::policy::kit::*;
use crate::support::Scratch;

const PASSWORD: &str = "k8Jq2mVx7Lp0RtZw";
const TOKEN: &str = "Zq93hTb1xWv64Mds";

fn created(address: &str, after: Value) -> Value {
    let mut entry = super::entry(address, &["create"]);
    entry["provider_name"] = "aws.east".into();
    entry["change"] = json!({"actions": ["create"], "before": null, "after": after, "after_unknown": {"id": true}});
    entry
}

fn old_plan() -> Value {
    let refers = |all: &[&str]| json!({"references": all});
    let block = |address: &str, expressions| json!({"address": address, "provider_config_key": "aws.east", "expressions": expressions});
    // Terraform 0.12.0 has no `after` if every attribute is unknown.
    let mut user = created("t.user", Value::Null);
    user["change"]["after_unknown"] = json!({"one": true, "some": true});
    let mut replaced = created(
        "t.db",
        json!({"password": PASSWORD, "digest": "d1g35t-0f-1t", "url": format!("db://{TOKEN}@x")}),
    );
    replaced["change"]["actions"] = json!(["delete", "create"]);
    replaced["change"]["before"] = json!({"password": "0ld-pa55w0rd"});
    let read = |index| json!({"address": "data.d.read", "mode": "data", "type": "d", "name": "read", "index": index, "provider_name": "aws", "values": {"n": index}});
    json!({
        "format_version": "0.1",
        "variables": {"password": {"value": PASSWORD}},
        "planned_values": {"outputs": {"token": {"sensitive": true, "value": TOKEN}}, "root_module": {}},
        "resource_changes": [created("t.a[0]", json!({})), created("t.a[1]", json!({})), user, replaced],
        "output_changes": {"token": {"actions": ["create"], "after": TOKEN, "after_unknown": false}},
        "prior_state": {"values": {"root_module": {"child_modules": [{"address": "module.m", "resources": [read(0), read(1)]}]}}},
        "configuration": {
            "provider_config": {"aws.east": {"name": "aws", "alias": "east", "version_constraint": "~> 2.0"}},
            "root_module": {
                "variables": {"password": {"sensitive": true}},
                "resources": [
                    {"address": "t.a", "provider_config_key": "aws.east", "count_expression": {"constant_value": 2}},
                    block("t.user", json!({"one": refers(&["t.a[1]"]), "some": refers(&["t.a[1]", "t.a"])})),
                    block("t.db", json!({"password": refers(&["var.password"]), "digest": refers(&["var.password"])})),
                ],
                "module_calls": {"m": {
                    "source": "acme/m/aws",
                    "version_constraint": "1.2.3",
                    "module": {"resources": [{"address": "data.d.read", "provider_config_key": "m:aws"}]},
                }},
            },
        },
    })
}

#[test]
fn a_plan_of_terraform_0_12_reads_like_a_new_one() {
    let scratch = Scratch::new();
    scratch.write("plan.json", old_plan().to_string());
    assert_eq!(
        seen("addr", &scratch, "plan.json")[4..],
        ["module.m.data.d.read[0]", "module.m.data.d.read[1]"]
    );
    assert_eq!(
        seen("provider", &scratch, "plan.json"),
        ["registry.terraform.io/hashicorp/aws"; 6]
    );
    assert_eq!(
        top_level("providers", &scratch),
        json!({"registry.terraform.io/hashicorp/aws": "~> 2.0"})
    );
    assert_eq!(
        top_level("modules", &scratch),
        json!([{"addr": "module.m", "source": "acme/m/aws", "version": "1.2.3"}])
    );
    let found = Seen::in_plan(&scratch, "");
    assert_eq!(found.of("t.user", "references.one"), ["t.a[1]"]);
    assert_eq!(found.of("t.user", "references.some"), ["?"]);
    expect([(
        each(r#"requires_replace?: [...!="engine"]"#),
        old_plan(),
        Verdict::Undecided,
    )]);
}

#[test]
fn secrets_are_found_by_the_sensitive_variables_and_outputs() {
    for rule in [
        each("{before?: [string]: int, after?: [string]: int}"),
        "outputs: [string]: int".to_owned(),
        "resources: [...{values: [string]: int}]".to_owned(),
    ] {
        let ran = check(&rule, &old_plan(), "--json")
            .exits(5)
            .says("(sensitive)");
        [PASSWORD, TOKEN, "d1g35t", "0ld-pa55w0rd"]
            .into_iter()
            .fold(ran, |ran, secret| ran.never_says(secret));
    }
}

#[test]
fn what_only_a_schema_calls_sensitive_is_told_by_its_name() {
    let after = json!({"master_password": "hunter-2-x", "auth": [{"api_key": "k3y-0f-4p1"}], "size": "large"});
    let plan = json!({"format_version": "0.1", "resource_changes": [created("t.db", after)]});
    let rule = each("after: {master_password: int, auth: [{api_key: int}], size: int}");
    let ran = check(&rule, &plan, "").exits(5).says(r#""large""#);
    ran.never_says("hunter").never_says("k3y");
}

#[test]
fn a_provider_whose_source_an_old_plan_does_not_tell_leaves_providers_unknown() {
    let mut plan = old_plan();
    plan["prior_state"] = Value::Null;
    for entry in plan["resource_changes"].as_array_mut().unwrap() {
        entry["provider_name"] = "example.test/acme/aws".into();
    }
    let scratch = Scratch::new();
    scratch.write("plan.json", plan.to_string());
    assert_eq!(
        top_level("providers", &scratch),
        json!({"example.test/acme/aws": "~> 2.0"})
    );
    plan["configuration"]["provider_config"]["idle"] = json!({"name": "idle"});
    scratch.write("plan.json", plan.to_string());
    assert_eq!(top_level("providers", &scratch), "(known after apply)");
}

#[test]
fn an_unknown_format_and_planned_resources_without_changes_are_refused() {
    for (format, code) in [
        ("0.1", 5),
        ("0.2", 5),
        ("1.9", 5),
        ("0.3", 1),
        ("2.0", 1),
        ("10.0", 1),
    ] {
        let mut plan = old_plan();
        plan["format_version"] = format.into();
        check(NO_DESTROY, &plan, "").exits(code);
    }
    let resources = json!([{"address": "module.m.t.a", "mode": "managed", "type": "t", "name": "a", "values": {}}]);
    let planned = json!({"root_module": {"child_modules": [{"address": "module.m", "resources": resources}]}});
    for changes in [Value::Null, json!([])] {
        let plan = json!({"format_version": "1.2", "planned_values": planned, "resource_changes": changes});
        check(NO_DESTROY, &plan, "")
            .exits(1)
            .says("no resource_changes");
    }
}
