//! Modules, providers and provisioners.

use serde_json::{Value, json};

use super::*;

fn calling(source: &str) -> Value {
    let inner = json!({"inner": {"source": source, "module": {}}});
    let calls = json!({"outer": {"source": "acme/outer/aws", "module": {"module_calls": inner}}});
    with(
        tofu_plan(&["create"]),
        "configuration/root_module/module_calls",
        calls,
    )
}

fn modules() -> Vec<Case> {
    let sources = [
        ("acme/vpc/aws", Holds),
        ("acme/vpc/aws//modules/subnets", Holds),
        ("registry.opentofu.org/acme/vpc/aws", Holds),
        ("git::https://git.test/platform/vpc.git?ref=v1", Holds),
        (
            "git::https://git.test/platform/vpc.git?ref=release%2F1",
            Holds,
        ),
        ("https://files.test/vpc.zip", Holds),
        ("git::https://ci:token@git.test/platform/vpc.git", Holds),
        ("https://files.test/vpc.zip?signature=a", Holds),
        ("https://other.test#@files.test/vpc.zip", Violated),
        ("https://other.test?@files.test/vpc.zip", Violated),
        ("https://other.test/@files.test/vpc.zip", Violated),
        ("./modules/vpc", Holds),
        ("../vpc", Holds),
        ("acme-2/vpc/aws", Violated),
        ("acme.test/team/vpc/aws", Violated),
        ("other.test/acme/vpc/aws", Violated),
        ("git::https://git.test/platform-2/vpc.git", Violated),
        ("git::https://gitxtest/platform/vpc.git", Violated),
        ("git::https://git.test/platform/../other/vpc.git", Violated),
        (
            "git::https://git.test/platform/%2E%2e/other/vpc.git",
            Violated,
        ),
        (
            "git::https://other.test/git::https://git.test/platform/a",
            Violated,
        ),
        ("https://files.test.other.test/vpc.zip", Violated),
        ("https://files.test@other.test/vpc.zip", Violated),
        ("https://files.test:1@other.test/vpc.zip", Violated),
        ("/opt/vpc", Violated),
    ];
    let allowed = r#"#AllowedModules & {#sources: [
        "acme", "git::https://git.test/platform/", "https://files.test"]}"#;
    let remote = r#"#AllowedModules & {#sources: ["registry.opentofu.org/acme"], #local: false}"#;
    let case = |(source, verdict)| (calling(source), verdict);
    let local = [("acme/vpc/aws", Holds), ("./vpc", Violated)];
    [
        under(allowed, sources.map(case)),
        under(remote, local.map(case)),
        under(
            r#"#AllowedModules & {#sources: ["acme", "git::https://acme@git.test/acme"]}"#,
            [("git::https://acme@git.test/acme/vpc", Holds)].map(case),
        ),
    ]
    .concat()
}

fn providers() -> Vec<Case> {
    let tofu = |source: &str| {
        let plan = tofu_plan(&["create"]).to_string();
        let plan = plan.replace("registry.opentofu.org/hashicorp/aws", source);
        serde_json::from_str(&plan).unwrap()
    };
    let by_name = || with(creating(json!({})), "providers/aws", "6.0.0".into());
    let own = |source: &str| with(by_name(), "provider_sources/aws", source.into());
    let sources = [
        ("registry.opentofu.org/hashicorp/aws", Holds),
        ("registry.terraform.io/hashicorp/aws", Holds),
        ("registry.opentofu.org/datadog/datadog", Holds),
        ("reg.test/any/thing", Holds),
        ("terraform.io/builtin/terraform", Holds),
        ("registry.opentofu.org/hashicorp/awscc", Violated),
        ("registry.opentofu.org/other/aws", Violated),
        ("other.test/hashicorp/aws", Violated),
        ("reg.test.other.test/any/thing", Violated),
    ];
    let both = |(source, verdict)| [(tofu(source), verdict), (own(source), verdict)];
    let cases = sources.into_iter().flat_map(both);
    let allowed = r#"#AllowedProviders & {#providers: ["hashicorp/aws", "DataDog", "reg.test"]}"#;
    under(allowed, cases.chain([(by_name(), Violated)]))
}

fn provisioners() -> Vec<Case> {
    let provisioned = |action| {
        let key = "configuration/root_module/resources/0/provisioners";
        with(tofu_plan(&[action]), key, json!([{"type": "local-exec"}]))
    };
    let cases = [
        (tofu_plan(&["create"]), Holds),
        (provisioned("no-op"), Holds),
        (provisioned("create"), Violated),
        (provisioned("delete"), Violated),
    ];
    under("#NoProvisioners", cases)
}

pub fn cases() -> Vec<Case> {
    [modules(), providers(), provisioners()].concat()
}

#[test]
fn verdicts() {
    expect_together(cases());
}

#[test]
fn a_root_s_providers_are_judged_by_their_sources() {
    let scratch = need!(sealed(r#"a: #File & {filename: "a.txt"}"#));
    let plan = scratch.run("plan --json").succeeds().json();
    let allowed = |names| rule(&format!("#AllowedProviders & {{#providers: {names}}}"));
    check(&allowed(r#"["hashicorp"]"#), &plan, "").exits(0);
    check(
        &allowed(r#"["hashicorp/local", "acme/random", "random"]"#),
        &plan,
        "",
    )
    .exits(5)
    .says("the provider registry.opentofu.org/hashicorp/random is not under");
}
