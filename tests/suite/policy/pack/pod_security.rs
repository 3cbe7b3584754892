//! `#PodSecurity` on what the API server cannot be asked about: templates, and other spellings.

use serde_json::{Value, json};

use super::*;
use crate::policy::kit::Verdict::Undecided;

const BASELINE: &str = r#"#PodSecurity & {#level: "baseline"}"#;
const RESTRICTED: &str = r#"#PodSecurity & {#level: "restricted"}"#;

fn privileged(value: Value) -> Value {
    with(good_container(), "securityContext/privileged", value)
}

fn baseline() -> Vec<Case> {
    let bad = || privileged(true.into());
    let template = json!({"template": {"spec": {"containers": [bad()]}}});
    let unconfined = json!({
        "metadata": {"annotations": {"container.apparmor.security.beta.kubernetes.io/c": "unconfined"}},
        "spec": {"containers": [good_container()]},
    });
    let unset = json!({"name": "c", "securityContext": null, "ports": null, "lifecycle": null});
    let (old, new) = (pod(bad()), pod(with(bad(), "image", "other".into())));
    let debugged = with(
        old.clone(),
        "spec/ephemeralContainers",
        json!([good_container()]),
    );
    let cases = [
        (pod(json!({"name": "c"})), Holds),
        (manifest(pod(unset)), Holds),
        (deployment(privileged(false.into())), Holds),
        (updating(old.clone(), old.clone(), ""), Holds),
        (review("DELETE", old.clone()), Holds),
        (
            manifest(pod(with(good_container(), "image", unknown()))),
            Holds,
        ),
        (deployment(bad()), Violated),
        (kubernetes("batch/v1", "Job", template.clone()), Violated),
        (
            kubernetes(
                "batch/v1",
                "CronJob",
                json!({"jobTemplate": {"spec": template}}),
            ),
            Violated,
        ),
        (
            kubernetes("acme.test/v1", "Batch", json!({"tasks": [template]})),
            Violated,
        ),
        (
            kubernetes("apps/v1", "DaemonSet", json!({"template": unconfined})),
            Violated,
        ),
        (
            kubernetes("acme.test/v1", "Batch", json!({"tasks": [unconfined]})),
            Violated,
        ),
        (updating(old.clone(), new, ""), Violated),
        (updating(old, debugged, "ephemeralcontainers"), Violated),
        (manifest(pod(privileged("true".into()))), Violated),
        (manifest(pod(privileged(unknown()))), Undecided),
        (
            manifest(pod(json!({"name": "c", "securityContext": unknown()}))),
            Undecided,
        ),
        (
            manifest(with(pod(good_container()), "spec/volumes", unknown())),
            Undecided,
        ),
    ];
    under(BASELINE, cases)
}

/// Each edit of a pod that meets both levels, in the kubernetes provider's spelling.
fn provider() -> Vec<Case> {
    let good = json!({
        "host_network": false,
        "security_context": [],
        "init_container": [],
        "volume": [{"name": "v", "empty_dir": [{}], "host_path": [], "nfs": []}],
        "container": [{
            "name": "c",
            "port": [{"container_port": 80, "host_port": null}],
            "security_context": [{
                "privileged": false,
                "allow_privilege_escalation": false,
                "run_as_non_root": true,
                "run_as_user": "1000",
                "capabilities": [{"add": null, "drop": ["ALL"]}],
                "se_linux_options": [],
                "seccomp_profile": [{"type": "RuntimeDefault"}],
            }],
        }],
    });
    let context = |key: &str| format!("container/0/security_context/0/{key}");
    let probe = json!([{"http_get": [{"host": "other.test"}]}]);
    let against_baseline = [
        ("host_network".into(), json!(true)),
        ("host_pid".into(), json!(true)),
        ("volume/0/host_path".into(), json!([{"path": "/"}])),
        (
            "security_context".into(),
            json!([{"sysctl": [{"name": "kernel.msgmax"}]}]),
        ),
        (
            "init_container".into(),
            json!([{"security_context": [{"privileged": true}]}]),
        ),
        ("container/0/port/0/host_port".into(), json!(80)),
        ("container/0/liveness_probe".into(), probe.clone()),
        ("container/0/lifecycle".into(), json!([{"pre_stop": probe}])),
        (context("capabilities/0/add"), json!(["SYS_ADMIN"])),
        (context("se_linux_options"), json!([{"type": "spc_t"}])),
        (context("seccomp_profile/0/type"), json!("Unconfined")),
    ];
    let against_restricted = [
        ("volume/0/nfs".into(), json!([{"path": "/"}])),
        (context("allow_privilege_escalation"), json!(true)),
        (context("run_as_non_root"), Value::Null),
        (context("run_as_user"), json!("0")),
        (context("capabilities"), json!([])),
        (context("seccomp_profile"), json!([])),
    ];
    let edited = |(key, value): (String, Value)| blocks(with(good.clone(), &key, value));
    let milder = against_restricted.map(edited);
    let others = [
        (blocks(good.clone()), Holds),
        (edited((context("run_as_user"), unknown())), Undecided),
    ];
    let tables = [
        under(BASELINE, against_baseline.map(|it| (edited(it), Violated))),
        under(BASELINE, milder.clone().map(|it| (it, Holds))),
        under(RESTRICTED, milder.map(|it| (it, Violated))),
        under(RESTRICTED, others),
    ];
    tables.concat()
}

pub fn cases() -> Vec<Case> {
    [baseline(), provider()].concat()
}

#[test]
fn verdicts() {
    expect_together(cases());
}

#[test]
fn a_finding_names_the_container_and_the_control() {
    let container = with(
        privileged(true.into()),
        "securityContext/runAsUser",
        0.into(),
    );
    check(&rule(RESTRICTED), &deployment(container), "")
        .exits(5)
        .says("the container c is privileged (baseline: Privileged Containers)")
        .says("the container c sets runAsUser to 0 (restricted: Running as Non-root user)")
        .says("2 violated");
}
