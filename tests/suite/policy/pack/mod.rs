//! The rules of `pravo.dev/policies`. Each module has a table of cases, and this one holds all the
//! rules to what they have in common.

mod admission;
mod images;
mod ingresses;
mod keeping;
mod matching;
mod pod_security;
mod pods;
mod sources;
mod workloads;

use regex::Regex;
use serde_json::{Value, json};

use super::applies::sealed;
use super::kit::Verdict::{Holds, Violated};
use super::kit::*;
use crate::support::{Scratch, need};

/// The text of a rule, an input, and what the one makes of the other.
type Case = (String, Value, Verdict);

/// The pack's definitions that are no rules.
const HELPERS: [&str; 4] = ["#Containers", "#Match", "#Matching", "#Quantity"];

/// Every rule, with parameters that a good Deployment, a bucket and a file all meet.
const RULES: [&str; 15] = [
    "#RequiredTags",
    r#"#KeepTypes & {#types: ["local_file"]}"#,
    r#"#KeepAddresses & {#addresses: ["kept*"]}"#,
    keeping::ALWAYS_OPEN,
    keeping::PAST_FREEZE,
    r#"#AllowedModules & {#sources: ["acme"]}"#,
    r#"#AllowedProviders & {#providers: ["hashicorp"]}"#,
    "#NoProvisioners",
    r#"#AllowedRegistries & {#hosts: ["reg.test"]}"#,
    "#NoLatestTag",
    r#"#ContainerLimits & {#cpu: "1", #memory: "1Gi"}"#,
    "#RequiredProbes",
    "#ReplicaLimits & {#max: 5}",
    "#UniqueIngressHosts",
    r#"#PodSecurity & {#level: "restricted"}"#,
];

fn rule(text: &str) -> String {
    with_imports(&format!("policies.{text}\n"))
}

fn under(text: &str, cases: impl IntoIterator<Item = (Value, Verdict)>) -> Vec<Case> {
    let case = |(input, verdict)| (rule(text), input, verdict);
    cases.into_iter().map(case).collect()
}

/// Like `expect`, with one run for all the neighbours that share a rule. So it is not for rules on
/// `resources`, which spans the manifests of a run.
#[track_caller]
fn expect_together(cases: Vec<Case>) {
    let mut wrong = String::new();
    for cases in cases.chunk_by(|one, other| one.0 == other.0) {
        let scratch = Scratch::new();
        scratch.write("rule.cue", &cases[0].0);
        let names = Vec::from_iter((0..cases.len()).map(|n| format!("{n}.json")));
        for (name, (_, input, _)) in names.iter().zip(cases) {
            scratch.write(name, input.to_string());
        }
        let ran = scratch.run(&format!("check -p rule.cue --json {}", names.join(" ")));
        let report = ran.json();
        assert_eq!(report["summary"]["inputs"], cases.len(), "{ran}");
        for (name, (rule, input, expected)) in names.iter().zip(cases) {
            let all = report["findings"].as_array().unwrap().iter();
            let own = Vec::from_iter(all.filter(|it| it["input"] == **name));
            let verdict = match own.iter().any(|it| it["verdict"] == "violated") {
                true => Violated,
                false if own.is_empty() => Holds,
                false => Verdict::Undecided,
            };
            if verdict != *expected {
                wrong += &format!("\n{rule}on {input}\nshould be {expected:?}: {own:?}\n");
            }
        }
    }
    assert!(wrong.is_empty(), "{wrong}");
}

/// Each of these as a policy of one package.
fn policies<'a>(rules: impl IntoIterator<Item = &'a str>) -> String {
    let policy = |(n, text)| format!("p{n}: pravo.#Policy & {{rule: policies.{text}}}\n");
    package(&String::from_iter(
        rules.into_iter().enumerate().map(policy),
    ))
}

fn with(mut value: Value, pointer: &str, member: Value) -> Value {
    let step = |at: &'_ mut Value, key: &str| match key.parse::<usize>() {
        Ok(index) => at[index].take(),
        Err(_) => at[key].take(),
    };
    let (key, rest) = pointer.split_once('/').unwrap_or((pointer, ""));
    let inner = match rest {
        "" => member,
        rest => with(step(&mut value, key), rest, member),
    };
    match key.parse::<usize>() {
        Ok(index) => value[index] = inner,
        Err(_) => value[key] = inner,
    }
    value
}

fn kubernetes(api_version: &str, kind: &str, spec: Value) -> Value {
    let object = with(object(kind, "web"), "spec", spec);
    with(object, "apiVersion", api_version.into())
}

fn pod(container: Value) -> Value {
    kubernetes("v1", "Pod", json!({"containers": [container]}))
}

fn list(items: impl IntoIterator<Item = Value>) -> Value {
    json!({"apiVersion": "v1", "kind": "List", "items": Value::from_iter(items)})
}

fn good_container() -> Value {
    json!({
        "name": "c",
        "image": "reg.test/web:1",
        "resources": {"limits": {"cpu": "500m", "memory": "1Gi"}},
        "readinessProbe": {"httpGet": {"port": 80}},
        "livenessProbe": {"tcpSocket": {"port": 80}},
        "securityContext": {
            "runAsNonRoot": true,
            "allowPrivilegeEscalation": false,
            "capabilities": {"drop": ["ALL"]},
            "seccompProfile": {"type": "RuntimeDefault"},
        },
    })
}

fn deployment(container: Value) -> Value {
    let spec = json!({"template": {"spec": {"containers": [container]}}});
    let object = kubernetes("apps/v1", "Deployment", spec);
    with(object, "metadata/labels/owner", "web".into())
}

/// A change of the kubernetes provider.
fn provided(type_name: &str, after: Value) -> Value {
    with(creating(after), "changes/0/type", type_name.into())
}

fn manifest(object: Value) -> Value {
    provided("kubernetes_manifest", json!({"manifest": object}))
}

/// A Deployment as the kubernetes provider spells it.
fn blocks(pod_spec: Value) -> Value {
    let after = json!({"spec": [{"template": [{"spec": [pod_spec]}]}]});
    provided("kubernetes_deployment_v1", after)
}

/// An update of `old` to `new`, as the API server asks about it.
fn updating(old: Value, new: Value, subresource: &str) -> Value {
    let review = with(review("UPDATE", new), "request/oldObject", old);
    with(review, "request/subResource", subresource.into())
}

/// The plan of OpenTofu for one bucket.
fn tofu_plan(actions: &[&str]) -> Value {
    let values = json!({"bucket": "logs", "tags": {"owner": "web"}});
    let side = |absent_in| (actions != [absent_in]).then_some(&values);
    let names = json!({
        "address": "aws_s3_bucket.logs", "mode": "managed", "type": "aws_s3_bucket", "name": "logs",
    });
    let source = "registry.opentofu.org/hashicorp/aws";
    let entry = with(names.clone(), "provider_name", source.into());
    let change = json!({"actions": actions, "before": side("create"), "after": side("delete")});
    json!({
        "format_version": "1.2",
        "planned_values": {"root_module": {"resources": [with(entry.clone(), "values", values.clone())]}},
        "resource_changes": [with(entry, "change", change)],
        "configuration": {
            "provider_config": {"aws": {"name": "aws", "full_name": source}},
            "root_module": {"resources": [with(names, "provider_config_key", "aws".into())]},
        },
    })
}

#[test]
fn every_rule_has_cases_that_pass_and_cases_that_fail() {
    let scratch = Scratch::new();
    scratch.write("main.cue", policies(["#RequiredTags"]));
    scratch.run("init").succeeds();
    let text = scratch.read("cue.mod/gen/pravo.dev/policies/policies_gen.cue");
    let definition = Regex::new(r"(?m)^#\w+").unwrap();
    let names = definition.find_iter(&text).map(|found| found.as_str());
    let names = Vec::from_iter(names.filter(|name| !HELPERS.contains(name)));
    assert_eq!(names.len(), RULES.len(), "{names:?}");
    let tables = [
        images::cases(),
        ingresses::cases(),
        keeping::cases(),
        pod_security::cases(),
        sources::cases(),
        workloads::cases(),
    ];
    for name in names {
        assert!(RULES.iter().any(|text| text.starts_with(name)), "{name}");
        for wanted in [Holds, Violated] {
            let is_it = |(text, _, verdict): &Case| text.contains(name) && *verdict == wanted;
            assert!(tables.iter().flatten().any(is_it), "{name}: {wanted:?}");
        }
    }
}

#[test]
fn flat_checks_confirm_good_inputs_of_every_kind_under_every_rule() {
    let narrowed = r#"#NoLatestTag & {#match: {
        kinds: [{apiGroups: ["apps"], kinds: ["Deployment"]}], scope: "Namespaced", name: "w*"
        namespaces: ["shop"], excludedNamespaces: ["kube-*"], labelSelector: matchLabels: owner: "web"
        namespaceSelector: matchExpressions: [{key: "free", operator: "DoesNotExist"}]
    }}"#;
    let rules = policies(RULES.into_iter().chain([narrowed]));
    let labelled = |it| with(it, "metadata/labels/owner", "web".into());
    let ingress = json!({"rules": [{"host": "shop.test"}]});
    let manifests = list([
        deployment(good_container()),
        labelled(object("Namespace", "shop")),
        labelled(kubernetes("networking.k8s.io/v1", "Ingress", ingress)),
    ]);
    for input in [manifests, tofu_plan(&["create"]), tofu_plan(&["delete"])] {
        let ran = check(&rules, &input, "-v").exits(0);
        ran.says("evaluated 0 changes and 0 resources");
    }
}

#[test]
fn every_rule_works_as_a_stored_policy() {
    let file = r#"kept: #File & {filename: "kept.txt"}"#;
    let scratch = need!(sealed(file));
    scratch.write("policy.cue", policies(RULES));
    let applied = scratch.run("apply --auto-approve").succeeds();
    applied.says(&format!("p{}", RULES.len() - 1));
    let root = scratch.read("main.cue");
    let more = r#"other: #File & {filename: "other.txt"}"#;
    scratch.write("main.cue", format!("{root}\n{more}\n"));
    scratch.run("apply --auto-approve").succeeds();

    let renamed = root.replace("kept: #File & {", "moved: #File & {$from: \"kept\", ");
    scratch.write("main.cue", format!("{renamed}\n{more}\n"));
    let refused = scratch.run("plan").exits(5);
    refused.says("kept: move of a kept address is not allowed");
}

#[test]
fn a_parameter_that_is_missing_misspelt_or_impossible_is_refused() {
    for (text, message) in [
        ("#KeepTypes", "#types: this parameter needs a value"),
        ("#KeepTypes & {#types: []}", "#types"),
        (
            r#"#RequiredTags & {#key: ["team"]}"#,
            "#key: no such parameter",
        ),
        (
            r#"#ContainerLimits & {#cpu: "1", #memory: "1GB"}"#,
            "#memory",
        ),
        (r#"#ChangeWindow & {#days: ["Mon"]}"#, "#days"),
        (
            r#"#Freeze & {#from: "2028-01-03T00:00:00Z", #until: "2027-12-20T00:00:00Z"}"#,
            "#until",
        ),
        (
            r#"#Freeze & {#from: "2027-12-20", #until: "2028-01-03T00:00:00Z"}"#,
            "#from",
        ),
        ("#ContainerLimits", "#memory: this parameter needs a value"),
        (r#"#ContainerLimits & {#memory: "1GB"}"#, "#memory"),
        (
            r#"#NoLatestTag & {#exemptImages: ["*/web"]}"#,
            "#exemptImages",
        ),
        ("#KeepType", "#KeepType"),
        ("#PodSecurity", "#level: this parameter needs a value"),
        (r#"#PodSecurity & {#level: "strict"}"#, "#level"),
        ("#ReplicaLimits & {#min: 3, #max: 2}", "#max"),
        (r#"#ContainerLimits & {#cpu: "-1", #memory: "1Gi"}"#, "#cpu"),
        (r#"#RequiredProbes & {#probes: ["readiness"]}"#, "#probes"),
        (r#"#AllowedModules & {#sources: ["acme/*"]}"#, "#sources"),
        (r#"#NoLatestTag & {#match: namespace: ["a"]}"#, "namespace"),
        (
            r#"#NoLatestTag & {#match: namespaces: ["a*b"]}"#,
            "namespaces",
        ),
        (
            r#"#NoLatestTag & {#match: labelSelector: matchExpressions: [{key: "a", operator: "In"}]}"#,
            "#match",
        ),
        (
            r#"#AllowedProviders & {#providers: ["a"], #match: {}}"#,
            "#match: no such parameter",
        ),
    ] {
        check(&rule(text), &creating(json!({})), "")
            .exits(6)
            .says(message);
    }
}
