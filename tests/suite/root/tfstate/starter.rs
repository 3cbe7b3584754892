//! What `--write` declares, held to what later applies then do to real objects.

use serde_json::{Value, json};

use super::{beside_tofu, tofu};
use crate::support::{Cluster, Moto, Scratch, need, program};

const IMPORT: &str = "state import-tfstate terraform.tfstate --write main.cue";
const APPLY: &str = "apply --auto-approve --refresh";

fn recorded(root: &Scratch, address: &str) -> Value {
    let query = format!("resources[{address:?}].attributes");
    root.run_args(&["state", "query", &query, "--json"])
        .succeeds()
        .json()
}

/// The statement of the starter that begins so.
fn statement(root: &Scratch, start: &str) -> String {
    let starter = root.read("main.cue");
    let mut statements = starter.split("\n\n");
    statements
        .find(|it| it.starts_with(start))
        .expect(&starter)
        .to_owned()
}

fn remove(root: &Scratch, start: &str) {
    root.write(
        "main.cue",
        root.read("main.cue").replace(&statement(root, start), ""),
    );
}

/// Imports again, as often as an order left to chance would take to show.
fn assert_repeatable(root: &Scratch, times: usize) {
    let first = root.read("main.cue");
    for _ in 0..times {
        root.run(&format!("{IMPORT} --force")).succeeds();
        assert_eq!(root.read("main.cue"), first);
    }
}

#[test]
#[ignore = "slow"]
fn an_aws_estate_keeps_its_meaning() {
    let mut root = need!(beside_tofu(&["aws", "random", "time"]));
    let moto = Moto::start(&need!(program("moto_server")), &root);
    root.set("AWS_ENDPOINT_URL", &moto.url);
    root.set("AWS_REGION", "us-east-1");
    root.set("AWS_ACCESS_KEY_ID", "test");
    root.set("AWS_SECRET_ACCESS_KEY", "test");
    root.write("estate.tf", include_str!("estate.tf"));
    // The second apply reads the rules into the group's record, and the policy into the role's.
    for command in ["init", "apply -auto-approve", "apply -auto-approve"] {
        tofu(&root, command).succeeds();
    }
    root.run(IMPORT)
        .succeeds()
        .says("No changes.")
        .never_says("Warning");
    assert_repeatable(&root, 1);

    let target_group = statement(&root, "aws_lb_target_group: dns");
    assert!(target_group.contains("\"UDP\"") && target_group.contains("health_check:"));
    assert!(statement(&root, "aws_security_group: web").contains("aws_vpc.main.id"));

    assert!(target_group.contains("\"dns\""), "{target_group}");
    // The key records this policy too, but has it from here.
    assert!(statement(&root, "aws_kms_key_policy: main").contains("kms:*"));
    assert!(!statement(&root, "aws_kms_key: main").contains("kms:*"));

    // What a resource of its own has granted stays revoked, also in the apply after the next.
    remove(&root, "aws_security_group_rule: port: ssh");
    remove(&root, "aws_iam_role_policy: read");
    root.run(APPLY)
        .succeeds()
        .says("0 added, 0 changed, 2 destroyed");
    root.run("plan --refresh --detailed-exitcode").succeeds();
    root.run(APPLY).succeeds();
    let rules = recorded(&root, "aws_security_group.web")["ingress"].take();
    let ports = rules.as_array().unwrap().iter().map(|it| &it["from_port"]);
    assert_eq!(Vec::from_iter(ports), [443]);
    assert_eq!(
        recorded(&root, "aws_iam_role.web")["inline_policy"],
        json!([])
    );

    let acl = recorded(&root, "aws_default_network_acl.main");
    assert_eq!(acl["ingress"][0]["cidr_block"], "10.1.0.0/16");
    assert_eq!(acl["egress"][0]["cidr_block"], "10.2.0.0/16");

    // A name that was made from a prefix would collide with that of the object that it replaces.
    let name = recorded(&root, "aws_iam_role.web")["name"].take();
    root.write(
        "more.cue",
        "package main\naws_iam_role: web: $lifecycle: create_before_destroy: true",
    );
    root.run(&format!("{APPLY} --replace aws_iam_role.web"))
        .succeeds();
    let new = recorded(&root, "aws_iam_role.web")["name"].take();
    assert!(
        new != name && new.as_str().unwrap().starts_with("web-"),
        "{new}"
    );
}

#[test]
fn a_rotation_goes_on_and_takes_its_password_along() {
    let root = need!(beside_tofu(&["random", "time"]));
    let configuration = json!({
        "terraform": {"required_providers": {
            "random": {"source": "registry.terraform.io/hashicorp/random"},
            "time": {"source": "registry.terraform.io/hashicorp/time"},
        }},
        "resource": {
            "time_rotating": {"monthly": {"rotation_days": 30}},
            "random_password": {"db": {
                "length": 20, "special": false,
                "keepers": {"until": "${time_rotating.monthly.rotation_rfc3339}"},
            }},
        },
    });
    root.write("main.tf.json", configuration.to_string());
    tofu(&root, "init").succeeds();
    tofu(&root, "apply -auto-approve").succeeds();
    // As it would be had it been applied some days ago.
    let mut state: Value = serde_json::from_str(&root.read("terraform.tfstate")).unwrap();
    let start = state["resources"][1]["instances"][0]["attributes"]["id"].take();
    let start: jiff::Timestamp = start.as_str().unwrap().parse().unwrap();
    let day = |days: i64| (start + jiff::SignedDuration::from_hours(24 * days)).to_string();
    let state = root.read("terraform.tfstate");
    root.write(
        "terraform.tfstate",
        state.replace(&day(0), &day(-3)).replace(&day(30), &day(27)),
    );

    root.run(IMPORT).succeeds().says("No changes.");
    // The provider has a default for it, so only a plan shows that it is needed.
    let password = statement(&root, "random_password: db");
    assert!(
        password.contains("special: false") && !password.contains("upper"),
        "{password}"
    );
    let before = recorded(&root, "random_password.db")["result"].take();
    root.run(&format!("{APPLY} --replace time_rotating.monthly"))
        .succeeds();
    assert_ne!(recorded(&root, "time_rotating.monthly")["rfc3339"], day(-3));
    assert_ne!(recorded(&root, "random_password.db")["result"], before);
}

/// The provider refuses some of the zeros that it records, and may blame another attribute for it.
#[test]
#[ignore = "slow"]
fn a_valid_attribute_beside_a_refused_one_is_kept() {
    let mut root = need!(beside_tofu(&["kubernetes"]));
    let cluster = need!(Cluster::start());
    cluster.admit(&mut root);
    cluster.until("get namespace default", "Active");
    root.write("workload.tf", include_str!("workload.tf"));
    for command in ["init", "apply -auto-approve", "apply -auto-approve"] {
        tofu(&root, command).succeeds();
    }
    root.run(IMPORT)
        .succeeds()
        .says("No changes.")
        .never_says("Warning");
    assert_eq!(root.read("main.cue").matches("\"UDP\"").count(), 2);
    assert!(statement(&root, "kubernetes_service_v1: dns").contains("name: "));
    assert_repeatable(&root, 3);

    root.run(APPLY).succeeds();
    root.run("state export-tfstate terraform.tfstate --force")
        .succeeds();
    tofu(&root, "plan -detailed-exitcode").succeeds();
}

#[test]
fn the_starter_uses_the_providers_that_the_root_configures() {
    let root = need!(Scratch::with_providers(&["null"]));
    let providers =
        "package estate\nimport n \"pravo.dev/providers/hashicorp/null:null_\"\n$own: n.#Provider";
    root.write("providers.cue", providers);
    let instance =
        json!([{"attributes": {"id": "1000001", "triggers": null}, "skip_destroy": true}]);
    let output = |value| json!({"value": value, "type": "string"});
    let state = json!({
        "version": 4,
        "resources": [super::null_resource("", "a", "", instance)],
        "outputs": {"null_resource": output("1000001"), "with-dash": output("x")},
    });
    root.write("terraform.tfstate", state.to_string());
    root.run(IMPORT).succeeds().says("No changes.");
    let resource = statement(&root, "null_resource: a");
    assert!(
        resource.contains("$own.#Resource") && resource.contains("destroy: false"),
        "{resource}"
    );
    root.run(APPLY).succeeds();
    assert_eq!(root.run("output --raw with-dash").succeeds().stdout, "x");
    assert_eq!(
        root.run("output --raw null_resource").succeeds().stdout,
        "1000001"
    );
}
