//! The rules on images, and with them the search for containers.

use serde_json::{Value, json};

use super::*;
use crate::policy::kit::Verdict::Undecided;

const ALLOWED: &str =
    r#"#AllowedRegistries & {#hosts: ["reg.test", "ghcr.io/acme/", "docker.io/library"]}"#;

fn image(image: &str) -> Value {
    pod(json!({"name": "c", "image": image}))
}

fn mounting(reference: &str) -> Value {
    let volumes = json!([{"name": "v", "image": {"reference": reference}}]);
    with(image("reg.test/web:1"), "spec/volumes", volumes)
}

fn custom(spec: Value) -> Value {
    kubernetes("batch.acme.test/v1", "Batch", spec)
}

fn nested(depth: usize, inner: Value) -> Value {
    (0..depth).fold(inner, |inner, _| json!({"a": inner}))
}

fn registries() -> Vec<Case> {
    let debug = json!([{"name": "debug", "image": "other.test/sh"}]);
    let debugged = with(image("reg.test/web"), "spec/ephemeralContainers", debug);
    let in_blocks = |image: Value| blocks(json!({"container": [{"image": image}]}));
    let cases = [
        (image("reg.test/web:1"), Holds),
        (image("ghcr.io/acme/web"), Holds),
        (image("nginx:1.27"), Holds),
        (mounting("reg.test/data"), Holds),
        (object("Service", "web"), Holds),
        (creating(json!({"spec": unknown()})), Holds),
        (in_blocks("reg.test/web".into()), Holds),
        (image("someone/nginx"), Violated),
        (image("reg.test.other.test/web"), Violated),
        (image("regxtest.test/web"), Violated),
        (image("reg.test:5000/web"), Violated),
        (image("other.test/reg.test/web"), Violated),
        (image("ghcr.io/acme-two/web"), Violated),
        (pod(json!({"name": "c"})), Violated),
        (mounting("other.test/data"), Violated),
        (debugged, Violated),
        (manifest(image("other.test/web")), Violated),
        (in_blocks("other.test/web".into()), Violated),
        (in_blocks(unknown()), Undecided),
        (blocks(json!({"container": unknown()})), Undecided),
        (manifest(unknown()), Undecided),
        (manifest(with(image("a"), "spec", unknown())), Undecided),
        (manifest(custom(json!({"a": [unknown()]}))), Undecided),
    ];
    under(ALLOWED, cases)
}

fn places() -> Vec<Case> {
    let both = [("reg.test/web", Holds), ("other.test/web", Violated)];
    let cases = both.into_iter().flat_map(|(image, verdict)| {
        let container = json!({"name": "c", "image": image});
        let spec = json!({"containers": [container]});
        let template = json!({"template": {"spec": spec}});
        let inputs = [
            kubernetes(
                "batch/v1",
                "CronJob",
                json!({"jobTemplate": {"spec": template}}),
            ),
            with(object("PodTemplate", "web"), "template/spec", spec.clone()),
            custom(json!({"tasks": [{"size": 1}, template], "none": null, "words": ["a", [1]]})),
            custom(json!({"roles": {"worker": [[{"initContainers": [container]}]]}})),
            custom(json!({"a": {"ephemeralContainers": [container]}})),
            custom(json!({"steps": [{"name": "wait"}, container]})),
            custom(json!({"templates": [{"container": container}]})),
            custom(nested(25, spec.clone())),
            with(custom(json!({})), "containers", json!([container])),
            kubernetes("sparkoperator.k8s.io/v1", "Spark", json!({"driver": spec})),
            manifest(custom(json!({"tasks": [template]}))),
        ];
        inputs.map(|input| (input, verdict))
    });
    let foreign = json!({"containers": [{"name": "c", "image": "other.test/web"}]});
    let others = [
        (with(custom(json!({})), "status", foreign), Holds),
        (
            custom(json!({"containers": ["logs", {"name": "patch"}]})),
            Holds,
        ),
        (custom(nested(40, json!({}))), Violated),
    ];
    under(ALLOWED, cases.chain(others))
}

fn tags() -> Vec<Case> {
    let digest = format!("@sha256:{}", "0a".repeat(32));
    let cases = [
        (image("nginx:1.27"), Holds),
        (image("reg.test:5000/web:1"), Holds),
        (image("web:latest-1"), Holds),
        (image("latest:1"), Holds),
        (image(&format!("web{digest}")), Holds),
        (image(&format!("web:latest{digest}")), Holds),
        (image("nginx"), Violated),
        (image("nginx:"), Violated),
        (image("nginx:latest"), Violated),
        (image("nginx@sha256:0a"), Violated),
        (image("reg.test:5000/web"), Violated),
        (image("reg.test:5000/web:latest"), Violated),
        (pod(json!({"name": "c"})), Violated),
        (mounting("reg.test/data"), Violated),
        (
            blocks(json!({"container": [{"image": unknown()}]})),
            Undecided,
        ),
    ];
    under("#NoLatestTag", cases)
}

/// Rules that refuse every bare name, with these exemptions.
fn exempting(globs: &str) -> [String; 3] {
    [
        r#"#AllowedRegistries & {#hosts: ["reg.test"]}"#,
        "#NoLatestTag",
        r#"#ContainerLimits & {#memory: "1Gi"}"#,
    ]
    .map(|rule| format!("{rule} & {{#exemptImages: [{globs}]}}"))
}

fn exemptions() -> Vec<Case> {
    let nameless = || pod(json!({"name": "c"}));
    let beside = json!({"name": "d", "image": "web"});
    let some = [
        (image("a.b"), Holds),
        (image("mesh/"), Holds),
        (image("mesh/proxy:latest"), Holds),
        (image("aXb"), Violated),
        (image("a.bc"), Violated),
        (image("my-mesh/proxy"), Violated),
        (nameless(), Violated),
        (
            with(image("a.b"), "spec/initContainers", json!([beside])),
            Violated,
        ),
        (
            blocks(json!({"container": [{"image": unknown()}]})),
            Undecided,
        ),
    ];
    let all = [(image("web"), Holds), (nameless(), Violated)];
    let some = exempting(r#""a.b", "mesh/*""#).map(|rule| under(&rule, some.clone()));
    let all = exempting(r#""*""#).map(|rule| under(&rule, all.clone()));
    [some, all].concat().concat()
}

#[test]
fn flat_checks_confirm_good_and_exempt_images() {
    let rules = exempting(r#""mesh/*""#);
    let rules = policies(rules.iter().map(String::as_str));
    let exempt = json!({"name": "c", "image": "mesh/proxy"});
    for container in [good_container(), exempt] {
        let ran = check(&rules, &deployment(container), "-v").exits(0);
        ran.says("evaluated 0 changes and 0 resources");
    }
}

pub fn cases() -> Vec<Case> {
    [registries(), places(), tags(), exemptions()].concat()
}

#[test]
fn verdicts() {
    expect_together(cases());
}

#[test]
fn flat_checks_confirm_a_custom_resource() {
    let spec = json!({"size": 1, "tasks": [{"containers": [good_container()]}], "steps": [{}]});
    let ran = check(&rule(ALLOWED), &custom(spec), "-v").exits(0);
    ran.says("evaluated 0 changes");
}
