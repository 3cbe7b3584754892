//! The webhook behind a real kube-apiserver and etcd.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::kit::*;
use super::server::Server;
use crate::policy::kit::package;
use crate::policy::kubernetes::ApiServer;
use crate::support::{Scratch, need};

#[test]
#[ignore = "slow"]
fn kubectl_is_refused_warned_and_let_through() {
    let cluster = need!(ApiServer::start());
    let scratch = Scratch::new();
    let webhook = Server::start(scratch.write("rules/r.cue", super::levels()));

    let registration = json!({
        "apiVersion": "admissionregistration.k8s.io/v1",
        "kind": "ValidatingWebhookConfiguration",
        "metadata": {"name": "levels"},
        "webhooks": [{
            "name": "pravo.example.com",
            "admissionReviewVersions": ["v1"],
            "sideEffects": "None",
            "clientConfig": {
                "url": format!("https://{}/validate", webhook.address),
                "caBundle": BASE64_STANDARD.encode(scratch.read("tls.crt")),
            },
            "rules": [{"apiGroups": ["apps"], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["deployments"]}],
        }],
    });
    let line = "POST /apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations";
    let answer = cluster.request(line, &registration);
    assert_eq!(answer.status, 201, "{}", answer.body);
    cluster.until(
        "create deployment deny --image=web --dry-run=server",
        "denied the request",
    );

    let create = |name: &str| cluster.kubectl(&format!("create deployment {name} --image=web"));
    create("deny")
        .exits(1)
        .says("denied the request: [deny] Deployment/default/deny: the name");
    create("warn")
        .succeeds()
        .says("Warning: [warn] Deployment/default/warn: the name");
    create("dryrun").succeeds().never_says("Warning");
    webhook.await_log("dryrun [dryrun] Deployment/default/dryrun");
    cluster
        .kubectl("get deployments -o name")
        .says("/warn")
        .says("/dryrun")
        .never_says("/deny");
}

/// Registers the webhook as the example does, but at its address on loopback.
fn register_the_example(cluster: &ApiServer, scratch: &Scratch, webhook: &Server) {
    let (bundle, address) = (
        BASE64_STANDARD.encode(scratch.read("tls.crt")),
        &webhook.address,
    );
    let registration = example("registration.yaml");
    (cluster.submit("create --dry-run=server", &registration))
        .succeeds()
        .never_says("Warning");
    let registration = registration.replace(
        "service: {namespace: pravo, name: pravo-webhook, path: /validate}",
        &format!("{{url: 'https://{address}/validate', caBundle: {bundle}}}"),
    );
    cluster.submit("create", registration).succeeds();
}

fn pod_spec(cpu: &str) -> Value {
    let amounts = json!({"cpu": cpu, "memory": "64Mi"});
    let resources = json!({"limits": amounts, "requests": amounts});
    json!({"containers": [{"name": "web", "image": "web", "resources": resources}]})
}

const PODS: &str = "/api/v1/namespaces/default/pods";

const RULES: &str = r#"limits: pravo.#Policy & {rule: policies.#ContainerLimits & {#cpu: "2", #memory: "1Gi"}}
replicas: pravo.#Policy & {rule: policies.#ReplicaLimits & {#max: 5}}
hosts: pravo.#Policy & {rule: policies.#UniqueIngressHosts}
"#;

#[test]
#[ignore = "slow"]
fn the_example_refuses_a_taken_host_a_resize_and_a_scale() {
    let cluster = need!(ApiServer::start());
    let scratch = as_the_example(&cluster);
    cluster.kubectl("create serviceaccount default").succeeds();
    let metadata = json!({"name": "old", "finalizers": ["acme.test/keep"]});
    cluster.create(PODS, &json!({"metadata": metadata, "spec": pod_spec("8")}));
    scratch.write("rules/r.cue", package(RULES));
    let webhook = Server::watching(&scratch, "--watch Ingress");
    register_the_example(&cluster, &scratch, &webhook);
    cluster.until(
        "run probe --image=web --dry-run=server",
        "denied the request",
    );
    let ask = |line: &str, body: &Value, refusal: Option<&str>| {
        let answer = cluster.request(line, body);
        let message = answer.body["message"].as_str().unwrap_or_default();
        let is_right = match refusal {
            Some(why) => answer.status == 403 && message.contains(why),
            None => answer.status < 300,
        };
        assert!(is_right, "{line}: {}", answer.body);
    };

    // Each request follows the last at once, when the watch may not have reported that yet.
    let create = format!("POST {INGRESSES}");
    cluster.create(INGRESSES, &ingress("i0", "shop"));
    for round in 0..20 {
        let next = ingress(&format!("i{}", round + 1), "shop");
        ask(&create, &next, Some("shop.test"));
        ask(&format!("DELETE {INGRESSES}/i{round}"), &Value::Null, None);
        ask(&create, &next, None);
    }

    cluster.create(
        PODS,
        &json!({"metadata": {"name": "web"}, "spec": pod_spec("1")}),
    );
    let resize = format!("PATCH {PODS}/web/resize");
    ask(
        &resize,
        &json!({"spec": pod_spec("64")}),
        Some("is 64, above 2"),
    );
    ask(&resize, &json!({"spec": pod_spec("2")}), None);

    let labels = json!({"app": "web"});
    let template = json!({"metadata": {"labels": labels}, "spec": pod_spec("1")});
    for (base, plural, selector) in [
        (
            "/apis/apps/v1",
            "deployments",
            json!({"matchLabels": labels}),
        ),
        (
            "/apis/apps/v1",
            "replicasets",
            json!({"matchLabels": labels}),
        ),
        (
            "/apis/apps/v1",
            "statefulsets",
            json!({"matchLabels": labels}),
        ),
        ("/api/v1", "replicationcontrollers", labels.clone()),
    ] {
        let spec = json!({"replicas": 1, "selector": selector, "template": template});
        let path = format!("{base}/namespaces/default/{plural}");
        cluster.create(&path, &json!({"metadata": {"name": "web"}, "spec": spec}));
        let scale = |count| cluster.kubectl(&format!("scale {plural}/web --replicas={count}"));
        scale(50).exits(1).says("denied the request: [replicas]");
        scale(5).succeeds();
    }

    let old = format!("PATCH {PODS}/old");
    ask(&format!("DELETE {PODS}/old"), &Value::Null, None);
    let relabelled = json!({"metadata": {"finalizers": null, "labels": labels}});
    ask(&old, &relabelled, Some("is 8, above 2"));
    ask(&old, &json!({"metadata": {"finalizers": null}}), None);
    cluster.kubectl("get pod old").exits(1).says("NotFound");
}
