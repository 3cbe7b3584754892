//! The webhook behind a real kube-apiserver and etcd.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;

use super::server::Server;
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

    for manifest in ["server.yaml", "registration.yaml"] {
        let path = format!("{}/examples/webhook/{manifest}", env!("CARGO_MANIFEST_DIR"));
        cluster
            .submit("create", std::fs::read(path).unwrap())
            .succeeds()
            .never_says("Warning");
    }
}
