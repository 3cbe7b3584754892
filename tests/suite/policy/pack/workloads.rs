//! Limits, quantities, probes and replicas.

use serde_json::{Value, json};

use super::*;
use crate::policy::kit::Verdict::Undecided;

fn limits() -> Vec<Case> {
    let limits = |cpu: Value, memory: Value| {
        pod(json!({"name": "c", "resources": {"limits": {"cpu": cpu, "memory": memory}}}))
    };
    let cpu = |cpu: &str| limits(cpu.into(), "1Gi".into());
    let in_blocks = |limits| blocks(json!({"container": [{"resources": [{"limits": limits}]}]}));
    let cases = [
        (limits("500m".into(), "1024Mi".into()), Holds),
        (limits(0.5.into(), 1_073_741_824.into()), Holds),
        (limits(".25".into(), "1e9".into()), Holds),
        (updating(cpu("1m"), cpu("2m"), "resize"), Holds),
        (in_blocks(json!({"cpu": "1m", "memory": "1Mi"})), Holds),
        (cpu("501m"), Violated),
        (limits(1.into(), "1Gi".into()), Violated),
        (limits("1m".into(), "1.1G".into()), Violated),
        (limits("1m".into(), "1E".into()), Violated),
        (cpu("0.50000000000000000001"), Violated),
        (cpu("0"), Violated),
        (cpu("-1"), Violated),
        (cpu("half"), Violated),
        (limits(Value::Null, "1Gi".into()), Violated),
        (pod(json!({"name": "c", "resources": {}})), Violated),
        (pod(json!({"name": "c"})), Violated),
        (updating(cpu("1m"), cpu("64"), "resize"), Violated),
        (in_blocks(json!({"cpu": "1m"})), Violated),
        (in_blocks(unknown()), Undecided),
    ];
    under(
        r#"#ContainerLimits & {#cpu: "500m", #memory: "1Gi"}"#,
        cases,
    )
}

fn one_limit() -> Vec<Case> {
    let tables = [("cpu", "memory"), ("memory", "cpu")].map(|(judged, other)| {
        let limited = |limits| pod(json!({"name": "c", "resources": {"limits": limits}}));
        let cases = [
            (limited(json!({judged: "2"})), Holds),
            (limited(json!({judged: "2", other: "1E"})), Holds),
            (limited(json!({judged: "3", other: "1"})), Violated),
            (limited(json!({other: "1"})), Violated),
        ];
        under(&format!(r#"#ContainerLimits & {{#{judged}: "2"}}"#), cases)
    });
    tables.concat()
}

fn probes() -> Vec<Case> {
    let good = || pod(good_container());
    let probed = |probe| with(good(), "spec/containers/0/livenessProbe", probe);
    let bare = || pod(json!({"name": "c"}));
    let in_blocks = |probe: Value| {
        blocks(json!({"container": [{"readiness_probe": probe, "liveness_probe": probe}]}))
    };
    let by_default = [
        (good(), Holds),
        (
            with(good(), "spec/initContainers", json!([{"name": "i"}])),
            Holds,
        ),
        (updating(bare(), bare(), ""), Holds),
        (
            in_blocks(json!([{"exec": [], "http_get": [{"port": "80"}]}])),
            Holds,
        ),
        (bare(), Violated),
        (review("CREATE", bare()), Violated),
        (deployment(json!({"name": "c"})), Violated),
        (probed(Value::Null), Violated),
        (probed(json!({"periodSeconds": 5})), Violated),
        (in_blocks(json!([])), Violated),
        (in_blocks(unknown()), Undecided),
    ];
    let startup = r#"#RequiredProbes & {#probes: ["startupProbe"]}"#;
    let by_default = under("#RequiredProbes", by_default);
    [by_default, under(startup, [(good(), Violated)])].concat()
}

fn replicas() -> Vec<Case> {
    let sized = |count: Value| kubernetes("apps/v1", "StatefulSet", json!({"replicas": count}));
    let unsized_ = || deployment(good_container());
    let scale = |spec| {
        let scale = |spec| kubernetes("autoscaling/v1", "Scale", spec);
        updating(scale(json!({"replicas": 2})), scale(spec), "scale")
    };
    let in_blocks = |count: Value| {
        provided(
            "kubernetes_deployment_v1",
            json!({"spec": [{"replicas": count}]}),
        )
    };
    let two_to_five = [
        (sized(2.into()), Holds),
        (sized(5.into()), Holds),
        (scale(json!({"replicas": 5})), Holds),
        (in_blocks("3".into()), Holds),
        (pod(good_container()), Holds),
        (sized(1.into()), Violated),
        (sized(6.into()), Violated),
        (unsized_(), Violated),
        (scale(json!({"replicas": 6})), Violated),
        (scale(json!({})), Violated),
        (
            kubernetes("acme.test/v1", "Rollout", json!({"replicas": 9})),
            Violated,
        ),
        (manifest(sized(6.into())), Violated),
        (manifest(unsized_()), Violated),
        (in_blocks("6".into()), Violated),
        (in_blocks(unknown()), Undecided),
    ];
    let just_one = [(unsized_(), Holds), (scale(json!({})), Violated)];
    let narrowed = r#"#ReplicaLimits & {#max: 5, #match: {
        kinds: [{apiGroups: ["apps"], kinds: ["Deployment"]}], labelSelector: matchLabels: a: "b"
    }}"#;
    let scaled = [
        (scale(json!({"replicas": 6})), Violated),
        (scale(json!({})), Holds),
        (sized(6.into()), Holds),
    ];
    let tables = [
        under("#ReplicaLimits & {#min: 2, #max: 5}", two_to_five),
        under("#ReplicaLimits & {#min: 1, #max: 1}", just_one),
        under(narrowed, scaled),
    ];
    tables.concat()
}

pub fn cases() -> Vec<Case> {
    [limits(), one_limit(), probes(), replicas()].concat()
}

#[test]
fn verdicts() {
    expect_together(cases());
}

#[test]
fn quantities_compare_exactly() {
    let rule = each(
        "after: _
        let a = (policies.#Quantity & {#text: after.a}).#value
        let b = (policies.#Quantity & {#text: after.b}).#value
        if (a < b) != after.less || (a == b) == after.less {error(\"wrong\")}",
    );
    let pairs = [
        (json!("0.1"), json!("100m"), false),
        (json!(0.3), json!("300000u"), false),
        (json!("+1."), json!("1e0"), false),
        (json!("1.5Gi"), json!("1536Mi"), false),
        (json!("12E-1"), json!("001.20"), false),
        (json!("1E"), json!("1e18"), false),
        (json!("0.1n"), json!("1n"), false),
        (json!("-0.1n"), json!("-1n"), false),
        (json!("1Ei"), json!("1152921504606846976"), false),
        (json!("1Ei"), json!("1152921504606846977"), true),
        (json!("1G"), json!("1Gi"), true),
        (json!("-2"), json!("-1"), true),
        (json!(0), json!("1e-30"), true),
    ];
    let input = |(a, b, less)| creating(json!({"a": a, "b": b, "less": less}));
    expect_together(pairs.map(|pair| (rule.clone(), input(pair), Holds)).into());
    let malformed = ["1e3Ki", "1K", "1 Gi", "", ".", "1mi"];
    let input = |text: &str| input((text.into(), "1Ei".into(), true));
    expect_together(
        malformed
            .map(|text| (rule.clone(), input(text), Violated))
            .into(),
    );
}
