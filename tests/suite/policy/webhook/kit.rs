//! Objects, rules and credentials for the tests that have a cluster.

use serde_json::{Value, json};

use super::server::Server;
use crate::policy::kit::review;
use crate::policy::kubernetes::ApiServer;
use crate::support::{Cluster, Scratch};

pub const INGRESSES: &str = "/apis/networking.k8s.io/v1/namespaces/default/ingresses";

pub const UNIQUE_HOSTS: &str = r#"resources: [...]
changes: [...{
	addr:   string
	type:   string
	writes: bool
	after:  _
	if writes && type == "Ingress" for own in after.spec.rules
	for r in resources if r.type == "Ingress" && r.addr != addr
	for other in r.values.spec.rules if other.host == own.host {
		error("\(addr): \(own.host) belongs to \(r.addr)")
	}
}]
"#;

pub fn ingress(name: &str, host: &str) -> Value {
    json!({
        "apiVersion": "networking.k8s.io/v1",
        "kind": "Ingress",
        "metadata": {"name": name, "namespace": "default"},
        "spec": {"rules": [{"host": format!("{host}.test")}]},
    })
}

pub fn dry_run(operation: &str, object: Value) -> Value {
    let mut review = review(operation, object);
    review["request"]["dryRun"] = true.into();
    review
}

/// Writes the file `kubeconfig`, whose context `elsewhere` has no cluster.
pub fn write_kubeconfig(scratch: &Scratch, cluster: &Cluster, url: &str, token: &str) {
    let config = json!({
        "current-context": "test",
        "clusters": [{"name": "test", "cluster": {"server": url, "certificate-authority": "cluster.crt"}}],
        "users": [{"name": "test", "user": {"token": token}}],
        "contexts": [
            {"name": "test", "context": {"cluster": "test", "user": "test"}},
            {"name": "elsewhere", "context": {"cluster": "none", "user": "test"}},
        ],
    });
    scratch.write("cluster.crt", cluster.certificate());
    scratch.write("kubeconfig", config.to_string());
}

pub fn administering(cluster: &Cluster) -> Scratch {
    let scratch = Scratch::new();
    write_kubeconfig(&scratch, cluster, &cluster.url, Cluster::TOKEN);
    scratch
}

/// Creates the example's server and its RBAC, and gives the token of its service account.
pub fn as_the_example(cluster: &Cluster) -> Scratch {
    for manifest in ["server.yaml", "rbac.yaml"] {
        let created = cluster.submit("create", example(manifest));
        created.succeeds().never_says("Warning");
    }
    let account = "--as=system:serviceaccount:pravo:pravo-webhook";
    cluster.until(&format!("auth can-i watch ingresses -A {account}"), "yes");
    let token = cluster.kubectl("create token pravo-webhook -n pravo");
    let scratch = Scratch::new();
    write_kubeconfig(
        &scratch,
        cluster,
        &cluster.url,
        token.succeeds().stdout.trim(),
    );
    scratch
}

pub fn example(name: &str) -> String {
    let path = format!("{}/examples/webhook/{name}", env!("CARGO_MANIFEST_DIR"));
    std::fs::read_to_string(path).unwrap()
}

impl ApiServer {
    /// Returns the object as it is stored.
    #[track_caller]
    pub(super) fn create(&self, path: &str, object: &Value) -> Value {
        let answer = self.request(&format!("POST {path}"), object);
        assert_eq!(answer.status, 201, "{}", answer.body);
        answer.body
    }
}

impl Server {
    /// Returns once it is ready.
    pub fn watching(scratch: &Scratch, flags: &str) -> Server {
        let server = Server::start_with(scratch, &format!("--kubeconfig kubeconfig {flags}"));
        server.await_page("/readyz", "ok\n");
        server
    }

    /// Empty if it is admitted.
    pub fn refusal(&self, review: &Value) -> String {
        let response = &self.validate(review)["response"];
        let message = response["status"]["message"].as_str();
        assert_eq!(response["allowed"], message.is_none(), "{response}");
        message.unwrap_or_default().to_owned()
    }

    #[track_caller]
    pub fn admits(&self, review: &Value) {
        assert_eq!(self.refusal(review), "");
    }

    #[track_caller]
    pub fn refuses(&self, review: &Value, why: &str) {
        let refusal = self.refusal(review);
        assert!(refusal.contains(why), "{why:?} is not in {refusal:?}");
    }
}
