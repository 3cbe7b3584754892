//! Manifests, AdmissionReviews, pravo's plans, and files that are none of them.

use serde_json::json;

use super::kit::*;
use crate::support::{Ran, Scratch};

const MANIFESTS: &str = "\
# Rendered by a chart.
---
apiVersion: v1
kind: Namespace
metadata: {name: shop}
---
---
apiVersion: v1
kind: List
items:
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web, namespace: shop}
  - {apiVersion: batch/v1, kind: Job, metadata: {generateName: migrate-}}
---
apiVersion: v1
kind: PodList
items:
  - metadata: {name: implied}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: carrier}
items:
  - {apiVersion: v1, kind: Pod, metadata: {name: carried}}
";

fn everything() -> String {
    each(r#"action: string, error(action)"#)
}

#[test]
fn every_object_of_a_manifest_is_a_create_at_its_line() {
    let scratch = Scratch::new();
    scratch.write("all.cue", everything());
    let utf16 = MANIFESTS.encode_utf16().flat_map(u16::to_le_bytes);
    for saved in [
        MANIFESTS.as_bytes().to_vec(),
        format!("\u{feff}{}", MANIFESTS.replace('\n', "\r\n")).into_bytes(),
        [0xff, 0xfe].into_iter().chain(utf16).collect(),
    ] {
        let report = scratch
            .write("k8s/app.yml", saved)
            .run("check -p all.cue k8s --json")
            .exits(5)
            .json();
        assert_eq!(
            column(&report, "addr"),
            [
                "Namespace/shop",
                "Deployment/shop/web",
                "Job/migrate-",
                "Pod/implied",
                "ConfigMap/carrier",
                "Pod/carried"
            ]
        );
        assert_eq!(column(&report, "message"), ["create"; 6]);
        let findings = report["findings"].as_array().unwrap();
        let lines: Vec<_> = findings.iter().map(|f| &f["source"]["line"]).collect();
        assert_eq!(lines, [3, 11, 14, 19, 21, 25]);
        assert_eq!(findings[0]["source"]["file"], "k8s/app.yml");
    }
    let piped = Ran::with_input(&mut scratch.command("check -p all.cue -"), MANIFESTS);
    piped
        .exits(5)
        .says("1 input, 6 changes, 1 policy: 6 violated");
}

/// kubectl applies the item as a Pod, and drops the object around it.
#[test]
fn an_item_without_a_kind_takes_that_of_the_object_around_it() {
    let mut pod = object("Pod", "outer");
    pod["items"] = json!([{"metadata": {"name": "inner"}, "spec": {"hostPID": true}}]);
    let rule = each(r#"type: string, if type == "Pod" {after: spec?: hostPID?: false}"#);
    let report = check(&rule, &pod, "--json").exits(5).json();
    assert_eq!(column(&report, "addr"), ["Pod/inner"]);
}

#[test]
fn an_object_cannot_call_its_own_value_unknown() {
    let mut pod = object("Pod", "web");
    pod["spec"] = unknown();
    let found = findings(&each("after: spec: safe: true"), &pod);
    assert_eq!(found[0]["verdict"], "violated");
}

#[test]
fn a_secret_s_data_is_judged_and_never_shown() {
    let mut secret = object("Secret", "db");
    secret["stringData"] = json!({"password": "tiger"});
    secret["data"] = json!({"token": "dGlnZXI="});
    secret["metadata"]["annotations"] =
        json!({"kubectl.kubernetes.io/last-applied-configuration": "tiger"});
    let rule = each(
        r#"after: stringData: password: "x", after: data: [string]: "x"
        after: metadata: annotations: [string]: "x""#,
    );
    for input in [secret.clone(), review("UPDATE", secret.clone())] {
        check(&rule, &input, "")
            .exits(5)
            .says("3 violated")
            .says("after.data.token is (sensitive)")
            .never_says("tiger")
            .never_says("dGlnZXI");
    }
    check(
        &each(r#"after: stringData: password: "tiger""#),
        &secret,
        "",
    )
    .exits(0);
}

#[test]
fn an_admission_review_is_one_change() {
    let scratch = Scratch::new();
    let operations = ["CREATE", "UPDATE", "DELETE", "CONNECT"];
    for (number, operation) in operations.iter().enumerate() {
        scratch.write(
            &format!("in/{number}.json"),
            review(operation, object("Pod", "web")).to_string(),
        );
    }
    assert_eq!(
        seen("action", &scratch, "in"),
        ["create", "update", "delete", "call"]
    );
    assert_eq!(seen("addr", &scratch, "in"), ["Pod/shop/web"; 4]);
    assert_eq!(seen("writes", &scratch, "in"), [true, true, false, false]);
    assert_eq!(
        json!(seen("before.kind", &scratch, "in")),
        json!([null, "Pod", "Pod", null])
    );
    assert_eq!(
        json!(seen("after.kind", &scratch, "in")),
        json!(["Pod", "Pod", null, "Pod"])
    );
    assert_eq!(
        seen("request", &scratch, "in/0.json"),
        [json!({"groups": ["ops"], "subresource": "", "dry_run": false})]
    );
    let create = review("CREATE", object("Pod", "web"));
    check("actor: \"ada\"", &create, "").exits(0);
    check("actor: \"bob\"", &create, "").exits(5);
    check(
        &with_imports("changes: [...pravo.#Change & {writes: true}]"),
        &create,
        "",
    )
    .exits(0);
}

#[test]
fn only_inputs_that_list_everything_have_resources() {
    let rule = r#"resources: [...{type: !="Pod"}]"#;
    let pod = object("Pod", "web");
    check(rule, &pod, "").exits(5).says("Pod/shop/web");
    check(rule, &object("Service", "web"), "").exits(0);
    check(rule, &review("CREATE", pod), "")
        .exits(6)
        .says("names resources");
    check(rule, &creating(json!({})), "")
        .exits(6)
        .says("names resources");
}

#[test]
fn one_rule_refuses_a_delete_at_every_gate() {
    let tofu = json!({"format_version": "1.2", "resource_changes": [{
        "address": "a.b", "mode": "managed", "type": "a", "name": "b",
        "change": {"actions": ["delete"], "before": {}},
    }]});
    for input in [
        plan([change("a", "delete", json!({}))]),
        tofu,
        review("DELETE", object("Pod", "web")),
    ] {
        check(NO_DESTROY, &input, "")
            .exits(5)
            .says("nothing may be destroyed");
    }
}

#[test]
fn nothing_unrecognised_passes() {
    let scratch = Scratch::new();
    scratch.write("r.cue", NO_DESTROY);
    let whole = plan([change("a", "delete", json!({}))]).to_string();
    let without = |side: &str| whole.replace(side, "other");
    let mut answer = review("CREATE", object("Pod", "web"));
    let no_object = answer.to_string().replace("\"object\"", "\"other\"");
    let odd_operation = answer.to_string().replace("CREATE", "PATCH");
    answer.as_object_mut().unwrap().remove("request");
    let deep = format!("{}{}", "[".repeat(500), "]".repeat(500));
    for (content, message) in [
        ("", "it is empty"),
        ("# only a comment\n---\n", "it is empty"),
        ("{}", "is not an OpenTofu"),
        ("[]", "is not an OpenTofu"),
        ("some prose", "is not an OpenTofu"),
        (
            r#"{"name": "app", "version": "1.0.0"}"#,
            "is not an OpenTofu",
        ),
        (
            r#"{"format_version": "1.0", "values": {}}"#,
            "no planned values",
        ),
        (
            r#"{"format_version": "2.0", "resource_changes": []}"#,
            "format 2.0",
        ),
        (
            r#"{"format_version": "1.2", "planned_values": {}, "errored": true}"#,
            "errored",
        ),
        (r#"{"format": 1}"#, "changes"),
        (r#"{"format": 2, "changes": []}"#, "format 2"),
        (
            r#"{"format": 1, "changes": [], "changes": []}"#,
            "duplicate",
        ),
        (&whole[..whole.len() - 9], "cut off"),
        (&format!("{whole}{whole}"), "input.json:1:"),
        (&whole.replace("delete", "destroy"), "expected one of"),
        (&without("before"), "has no before"),
        (&whole.replace("{}", &deep), "deep"),
        ("PK\x03\x04\x14\x00", "tofu show -json"),
        ("kind: Pod\n", "lacks apiVersion or kind"),
        ("apiVersion: v1\nkind: Pod\n---\nreplicas: 3\n", "line 4"),
        ("apiVersion: v1\nkind: [\n", "input.json:"),
        (&answer.to_string(), "has no request"),
        (&no_object, "has no request.object"),
        (&odd_operation, "PATCH"),
    ] {
        scratch
            .write("input.json", content)
            .run("check -p r.cue input.json")
            .exits(1)
            .says(message);
    }
    scratch.write("empty/notes.txt", "");
    scratch
        .run("check -p r.cue empty")
        .exits(1)
        .says("no input found");
    scratch
        .run("check -p r.cue missing.json")
        .exits(1)
        .says("missing.json");
}

#[test]
fn an_audit_of_a_pravo_plan_does_not_skip_what_it_cannot_see() {
    let unchanged = plan([change("a", "no-op", json!({}))]);
    check(NO_DESTROY, &unchanged, "").exits(0);
    check(NO_DESTROY, &unchanged, "--audit")
        .exits(1)
        .says("pravo policy audit");
}

#[test]
fn a_plan_that_its_own_policies_refused_can_be_checked() {
    let scratch = Scratch::new();
    let refusal = json!({"code": 5, "kind": "error", "message": "refused"});
    let plan = plan([change("a", "delete", json!({}))]);
    scratch.write("plan.json", format!("{plan:#}\n{refusal}\n"));
    scratch.write("rule.cue", NO_DESTROY);
    let ran = scratch.run("check -p rule.cue plan.json");
    ran.exits(5).says("1 violated");
}
