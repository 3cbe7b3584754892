//! Kinds, apiVersions and fields of Kubernetes.

use serde_json::json;

use super::{expect_names, rule};
use crate::policy::kit::package;
use crate::support::{Cluster, Scratch, need};

const POD: &str = "apiVersion: v1
kind: Pod
metadata: {name: web}
spec: {containers: [{name: app, image: app, securityContext: {privileged: true}}]}
";

const WIDGETS: &str = "apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.shop.test}
spec:
  group: shop.test
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            properties:
              size: {type: integer}
              port: {x-kubernetes-int-or-string: true}
              extra: {type: object, x-kubernetes-preserve-unknown-fields: true}
";

const ON_WIDGETS: [(&str, &str); 6] = [
    (
        r#"if type == "Widget" {after: spec: colour?: "red"}"#,
        r#"Widget has no attribute "colour""#,
    ),
    (
        r#"if type == "Widget" if after.spec.size == "big" {error("no")}"#,
        "size is a number",
    ),
    (
        r#"if type == "Widgte" {error("no")}"#,
        r#"did you mean "Widget""#,
    ),
    (
        r#"if type == "Widget" {after: {spec: size?: 1, metadata: labels?: a?: "b"}}"#,
        "",
    ),
    (
        r#"if type == "Widget" {after: spec: extra?: anything?: 1}"#,
        "",
    ),
    (
        r#"if type == "Widget" if after.spec.port == "http" {error("no")}"#,
        "",
    ),
];

fn with_pod() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("pod.yaml", POD);
    scratch
}

#[test]
fn a_kind_or_an_api_version_that_does_not_exist_is_refused() {
    let pod = r#"did you mean "Pod""#;
    expect_names(
        &with_pod(),
        "pod.yaml",
        &[
            (r#"if type == "pod" {error("no")}"#, pod),
            (r#"if type == "Pods" {error("no")}"#, pod),
            (r#"if type == "v1/Pod" {error("no")}"#, pod),
            (r#"if after.kind == "pod" {error("no")}"#, pod),
            (
                r#"if type == "Statefulset" {error("no")}"#,
                r#""StatefulSet""#,
            ),
            (
                r#"if type =~ "^(Pod|Deploymnet)$" {error("no")}"#,
                r#""Deployment""#,
            ),
            (
                r#"if list.Contains(["Pod", "DeamonSet"], type) {error("no")}"#,
                r#""DaemonSet""#,
            ),
            (
                r#"if after.apiVersion == "apps/v2" {error("no")}"#,
                r#"did you mean "apps/v1""#,
            ),
            (
                r#"if after.apiVersion == "app/v1" {error("no")}"#,
                r#"did you mean "apps/v1""#,
            ),
            (
                r#"if after.apiVersion == "networking/v1" {error("no")}"#,
                "no apiVersion",
            ),
            (
                r#"if type == "Deployment" && after.apiVersion == "v1" {error("no")}"#,
                r#""apps/v1""#,
            ),
            (r#"if group == "core" {error("no")}"#, r#"did you mean """#),
            (
                r#"if group == "networking" {error("no")}"#,
                r#""networking.k8s.io""#,
            ),
            (
                r#"if version == "apps/v1" {error("no")}"#,
                r#"did you mean "v1""#,
            ),
            (r#"if type == "Rollout" {after: spec: anything?: 1}"#, ""),
            (
                r#"if type == "Route" || type == "Rule" || type == "CronTab" {error("no")}"#,
                "",
            ),
            (
                r#"if type == "Endpoint" && group == "shop.test" {error("no")}"#,
                "",
            ),
            (r#"if after.apiVersion == "shop.test/v7" {error("no")}"#, ""),
            (
                r#"if type == "Ingress" && after.apiVersion == "extensions/v1beta1" {error("old")}"#,
                "",
            ),
            (
                r#"if type == "azurerm_linux_app" && after.kind == "service" {error("no")}"#,
                "",
            ),
        ],
    );
}

#[test]
fn a_field_that_a_kind_lacks_is_refused() {
    let context = r#"did you mean "securityContext""#;
    expect_names(
        &with_pod(),
        "pod.yaml",
        &[
            (
                r#"if type == "Pod" {after: spec: containers: [...{securityContxt?: privileged?: false}]}"#,
                context,
            ),
            (
                r#"if type == "Pod" {after: sepc: hostNetwork?: false}"#,
                r#"did you mean "spec""#,
            ),
            (
                r#"if type == "Pod" {after: spec: securityContext?: privileged?: false}"#,
                r#""privileged""#,
            ),
            (
                r#"if type == "Pod" {after: spec: template: spec: hostNetwork?: false}"#,
                r#""template""#,
            ),
            (
                r#"if type == "Deployment" {after: spec: hostNetwork?: false}"#,
                r#""hostNetwork""#,
            ),
            (
                r#"if type == "Pod" if after.spec.containers.image != _|_ {error("no")}"#,
                "is a list",
            ),
            (
                r#"if after.kind == "Pod" {after: spec: privileged?: false}"#,
                r#""privileged""#,
            ),
            (
                r#"if type =~ "^(Pod)$" {after: spec: privileged?: false}"#,
                r#""privileged""#,
            ),
            (
                r#"{type: "Pod", after: spec: privileged?: false} | {type: !="Pod"}"#,
                r#""privileged""#,
            ),
            (
                r#"if type == "Pod" && group == "" {after: spec: privileged?: false}"#,
                r#""privileged""#,
            ),
            (
                r#"if type == "Rollout" {after: metadata: lables?: a?: "b"}"#,
                r#"did you mean "labels""#,
            ),
            (
                r#"after: spec: hostNetwrk?: false"#,
                r#"did you mean "hostNetwork""#,
            ),
            (
                r#"if type == "Pod" for c in list.Concat([after.spec.containers, after.spec.initContainers])
            if c.privileged != _|_ {error("no")}"#,
                r#""privileged""#,
            ),
            (
                r#"for c in (policies.#Containers & {#type: type, #object: after}).#all
            if c.securityContxt.privileged != _|_ {error("no")}"#,
                context,
            ),
            (
                r#"if type == "Pod" || type == "Deployment" {after: spec: replicas?: 1}"#,
                "",
            ),
            (
                r#"if type == "Pod" {after: metadata: labels?: anything?: "x"}"#,
                "",
            ),
            (r#"after: spec: template?: spec: hostNetwork?: false"#, ""),
            (r#"after: spec: somethingCustom?: false"#, ""),
            (
                r#"if type == "Service" && group == "serving.knative.dev" {after: spec: template?: _}"#,
                "",
            ),
            (
                r#"if type == "Ingress" && version == "v1beta1" {after: spec: backend?: _|_}"#,
                "",
            ),
            (
                r#"if type == "Pod" for c in [after.spec, after.spec.containers[0]]
            if c.image != _|_ {error("no")}"#,
                "",
            ),
        ],
    );
}

#[test]
fn a_value_that_a_field_cannot_have_is_refused() {
    expect_names(
        &with_pod(),
        "pod.yaml",
        &[
            (
                r#"if type == "Pod" if after.spec.securityContext.runAsUser == "0" {error("no")}"#,
                "is a number",
            ),
            (
                r#"if after.spec.hostNetwork == "true" {error("no")}"#,
                "is a bool",
            ),
            (
                r#"if type == "Pod" if after.metadata.labels.tier == 1 {error("no")}"#,
                "is a string",
            ),
            (
                r#"if type == "Deployment" if after.spec.replicas > "3" {error("no")}"#,
                "is a number",
            ),
            // A constraint of another type refuses every value, so it cannot pass by accident.
            (r#"if type == "Pod" {after: spec: hostPID?: "false"}"#, ""),
            (
                r#"if type == "Service" if after.spec.type == "Nodeport" {error("no")}"#,
                r#""NodePort""#,
            ),
            (
                r#"if type == "Service" if list.Contains(["NodePort", "nodeport"], after.spec.type) {error("no")}"#,
                "",
            ),
            (
                r#"if type == "Service" if after.spec.type == "NodePort" {error("no")}"#,
                "",
            ),
            (
                r#"if type == "Service" {after: spec: ports: [...{targetPort: 80 | "http"}]}"#,
                "",
            ),
            (
                r#"if type == "Pod" {after: spec: containers: [...{resources: limits: cpu: 1}]}"#,
                "",
            ),
        ],
    );
}

#[test]
fn a_default_or_a_helper_does_not_hide_a_slip() {
    let containers =
        r#"if type == "Pod" for c in (policies.#Containers & {#type: type, #object: after}).#all"#;
    expect_names(
        &with_pod(),
        "pod.yaml",
        &[
            (
                r#"if type == "Pod" for v in *after.spec.volumes | [] if v.hostpath != _|_ {error("no")}"#,
                r#""hostPath""#,
            ),
            (
                r#"if type == "Pod" for v in *after.spec.volumes | [] if v.disk != _|_ {error("no")}"#,
                r#""disk""#,
            ),
            (
                r#"let own = *after.spec | {}, if type == "Pod" if own.hostNetwrk != _|_ {error("no")}"#,
                r#""hostNetwork""#,
            ),
            (
                r#"if type == "Service" if (*after.spec.type | "ClusterIP") == "Nodeport" {error("no")}"#,
                r#""NodePort""#,
            ),
            (
                r#"if type == "Pod" if (*after.spec.hostPID | false) == "true" {error("no")}"#,
                "is a bool",
            ),
            (
                &format!(r#"{containers} if c.privileged != _|_ {{error("no")}}"#),
                "inside securityContext",
            ),
            (
                &format!(r#"{containers} if c.hostPort != _|_ {{error("no")}}"#),
                "inside ports",
            ),
            (
                r#"if type == "Pod" for v in *after.spec.volumes | [] if v.hostPath != _|_ {error("no")}"#,
                "",
            ),
            (
                r#"if type == "Pod" if (*after.spec.hostPID | "unset") == "unset" {error("no")}"#,
                "",
            ),
        ],
    );
}

#[test]
fn a_match_is_a_guard_on_the_kind() {
    let matching = |groups: &str, kinds: &str, body: &str| {
        let entry = format!("{{apiGroups: [{groups}], kinds: [{kinds}]}}");
        format!(
            "policies.#Matching & {{#match: kinds: [{entry}], #matches: bool, if #matches {{{body}}}}}"
        )
    };
    let (core, pod, both) = (r#""""#, r#""Pod""#, r#""Pod", "Deployment""#);
    let replicas = "after: spec: replicas?: <5";
    let scratch = with_pod();
    expect_names(
        &scratch,
        "pod.yaml",
        &[
            (
                &matching(core, pod, "after: hostPID?: false"),
                "inside spec",
            ),
            (
                &matching(core, pod, "after: spec: privileged?: false"),
                r#""privileged""#,
            ),
            (
                &matching(core, r#""Service""#, r#"after: spec: type?: !="Nodeport""#),
                r#""NodePort""#,
            ),
            (
                &matching("", r#""Deployment""#, "after: spec: containers?: []"),
                r#""containers""#,
            ),
            (
                &matching(core, both, replicas),
                r#"Deployment is not in the group "", did you mean "apps""#,
            ),
            (
                r#"if group == "" && type == "Deployment" {error("no")}"#,
                "not in the group",
            ),
            (&matching(r#""", "apps""#, both, replicas), ""),
            (
                &matching(r#""extensions""#, r#""Ingress""#, "after: spec: rules?: []"),
                "",
            ),
            (&matching(r#""*""#, r#""*""#, "after: spec: custom?: 1"), ""),
            (
                &matching("", r#""Pod", "Rollout""#, "after: spec: custom?: 1"),
                "",
            ),
            (
                &matching(
                    r#""serving.knative.dev""#,
                    r#""Service""#,
                    "after: spec: template?: _",
                ),
                "",
            ),
        ],
    );
    scratch.write("rule.cue", rule(&matching("", r#""Deployment""#, replicas)));
    scratch
        .run("check -p rule.cue pod.yaml")
        .succeeds()
        .says("Nothing matched");
}

#[test]
fn every_rule_of_the_pack_loads_under_a_match_on_any_kind() {
    let scratch = with_pod();
    let rules = [
        "#RequiredTags",
        "#NoLatestTag",
        "#RequiredProbes",
        "#UniqueIngressHosts",
        r#"#PodSecurity & {#level: "restricted"}"#,
        r#"#AllowedRegistries & {#hosts: ["a.test"]}"#,
        r#"#ContainerLimits & {#cpu: "1", #memory: "1Gi"}"#,
        "#ReplicaLimits & {#max: 3}",
    ];
    for kind in ["Pod", "Deployment", "CronJob", "Service", "ConfigMap"] {
        let policies = rules.iter().zip(0..).map(|(rule, number)| {
            let narrowed = format!("{{#match: kinds: [{{kinds: [{kind:?}]}}]}}");
            format!("p{number}: pravo.#Policy & {{level: \"warn\", rule: policies.{rule} & {narrowed}}}\n")
        });
        scratch.write("rules.cue", package(&policies.collect::<String>()));
        scratch.run("check -p rules.cue pod.yaml").succeeds();
    }
}

#[test]
fn any_test_of_the_group_may_pick_a_custom_kind() {
    let tests = [
        r#"group != """#,
        r#"group =~ "knative""#,
        r#"strings.HasPrefix(after.apiVersion, "serving.knative.dev/")"#,
    ];
    let bodies = tests
        .map(|test| format!(r#"if type == "Service" && {test} {{after: spec: template?: _}}"#));
    expect_names(
        &with_pod(),
        "pod.yaml",
        &bodies.each_ref().map(|body| (body.as_str(), "")),
    );
}

#[test]
fn a_definition_among_the_inputs_or_the_schemas_adds_its_kind() {
    let scratch = with_pod();
    scratch.write("crds/widgets.yaml", WIDGETS);
    for arguments in ["pod.yaml crds", "--schema crds pod.yaml"] {
        expect_names(&scratch, arguments, &ON_WIDGETS);
    }
    expect_names(
        &scratch,
        "pod.yaml",
        &ON_WIDGETS.map(|(body, _)| (body, "")),
    );
    let refused = scratch.run("check -p rule.cue --schema pod.yaml pod.yaml");
    refused.exits(1).says("pod.yaml: it is not the output of");
}

#[test]
fn an_object_of_another_group_shows_the_fields_of_its_kind() {
    let scratch = Scratch::new();
    let service = json!({"apiVersion": "serving.knative.dev/v1", "kind": "Service", "spec": {"template": {}}});
    scratch.write("service.json", service.to_string());
    expect_names(
        &scratch,
        "service.json",
        &[(r#"if type == "Service" {after: spec: template?: _}"#, "")],
    );
}

#[test]
fn every_command_that_loads_rules_checks_the_names() {
    let scratch = with_pod();
    scratch.write("rule.cue", rule("after: spec: hostNetwrk?: false"));
    scratch.write("cases/rule/pass/pod.yaml", POD);
    for command in [
        "policy test rule.cue --cases cases",
        "webhook -p rule.cue --listen 127.0.0.1:0 --tls-cert none --tls-key none",
    ] {
        scratch
            .run(command)
            .exits(6)
            .says(r#"did you mean "hostNetwork""#);
    }
}

#[test]
#[ignore = "slow: starts a Kubernetes API server"]
fn a_clusters_own_openapi_gives_its_custom_kinds() {
    let cluster = need!(Cluster::start());
    cluster.submit("apply", WIDGETS).succeeds();
    cluster.until("get --raw /openapi/v2", "test.shop.v1.Widget");
    let scratch = with_pod();
    scratch.write(
        "openapi.json",
        cluster.kubectl("get --raw /openapi/v2").succeeds().stdout,
    );
    expect_names(&scratch, "--schema openapi.json pod.yaml", &ON_WIDGETS);
}
