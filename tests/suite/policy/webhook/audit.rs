//! `pravo policy audit --cluster`.

use serde_json::json;

use super::kit::*;
use crate::policy::kit::{column, each, with_imports};
use crate::policy::kubernetes::ApiServer;
use crate::support::{Scratch, need};

const AUDIT: &str = "policy audit --cluster --kubeconfig kubeconfig";

#[test]
#[ignore = "slow"]
fn it_judges_every_page_of_the_kinds_that_rules_concern() {
    let cluster = need!(ApiServer::start());
    for index in 0..520 {
        let host = if index == 519 { 0 } else { index };
        cluster.create(
            INGRESSES,
            &ingress(&format!("i{index:03}"), &format!("h{host}")),
        );
    }
    (cluster.kubectl("create secret generic odd --from-literal=k=hunter2hunter2")).succeeds();
    (cluster.kubectl("create configmap odd")).succeeds();

    // This account may list Ingresses alone.
    let scratch = as_the_example(&cluster);
    let table = r#"resources: [...]
        _owners: {for r in resources if r.type == "Ingress" for x in r.values.spec.rules {(x.host): (r.addr): true}}
        changes: [...{
            addr: string, type: string, audit: bool, after: _
            if audit && type == "Ingress" for x in after.spec.rules if len(_owners[x.host]) > 1 {error("shared")}
        }]"#;
    let odd = each("name: !=_data.name");
    scratch.write("hosts.cue", table).write("odd.cue", &odd);
    let ran = scratch
        .run(&format!("{AUDIT} -p hosts.cue --json"))
        .exits(5);
    assert_eq!(ran.json()["summary"]["changes"], 520);
    assert_eq!(
        column(&ran.json(), "addr"),
        ["Ingress/default/i000", "Ingress/default/i519"]
    );
    scratch.write("pack.cue", with_imports("policies.#UniqueIngressHosts"));
    (scratch.run(&format!("{AUDIT} -p pack.cue")))
        .exits(5)
        .says("2 violated");
    scratch.write("baseline.json", &ran.stdout);
    let again = format!("{AUDIT} -p hosts.cue --baseline baseline.json");
    scratch.run(&again).succeeds().says("2 waived");
    cluster.create(INGRESSES, &ingress("new", "h7"));
    scratch.run(&again).exits(5).says("2 violated");

    let by_name = format!("{AUDIT} -p odd.cue --data name=name.json --json");
    scratch.write("name.json", r#""odd""#);
    scratch.run(&by_name).exits(1).says("forbidden");
    scratch.run(&format!("{by_name} --kind Ingress")).succeeds();

    let scratch = administering(&cluster);
    scratch.write("odd.cue", odd).write("name.json", r#""odd""#);
    assert_eq!(
        column(&scratch.run(&by_name).exits(5).json(), "addr"),
        ["ConfigMap/default/odd", "Secret/default/odd"]
    );
    let audit = |rule: &str| (scratch.write("r.cue", rule)).run(&format!("{AUDIT} -p r.cue"));
    audit(&each(
        r#"type: string, if type == "Secret" {after: data: k: "x"}"#,
    ))
    .exits(5)
    .says("(sensitive)")
    .never_says("aHVudGVy");
    audit(r#"resources: [...{type: string, name: string, if type != "Secret" {name: !="odd"}}]"#)
        .exits(5)
        .says("ConfigMap/default/odd");
    let same_name = r#"resources: [...]
        _hosts: [for r in resources if r.type == "Ingress" {r.values.spec}]
        changes: [...{
            type: string, name: string
            if type == "Secret" for r in resources if r.type != type && r.name == name {error("also \(r.addr)")}
        }]"#;
    audit(same_name).exits(5).says("also ConfigMap/default/odd");
    audit(&each(r#"type: string, if type == "Widget" {error("no")}"#))
        .exits(1)
        .says("no object of any kind");
}

#[test]
fn a_cluster_that_cannot_be_found_is_an_error_that_quotes_no_credential() {
    let scratch = Scratch::new();
    scratch.write("r.cue", each(r#"name: !="odd""#));
    let usual = "policy audit --cluster -p r.cue";
    scratch.run(usual).exits(1).says("no cluster found");
    let run = || scratch.run(&format!("{AUDIT} -p r.cue")).exits(1);
    run().says("kubeconfig");
    scratch.write("kubeconfig", "users:\n- user: {token: hunter2\n  name: [");
    run().says("malformed at line").never_says("hunter2");
    scratch.write("kubeconfig", "users: hunter2");
    run().says("malformed").never_says("hunter2");

    // It is never asked, since there is no credential to ask with.
    let server = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let plugin = json!({
        "apiVersion": "client.authentication.k8s.io/v1",
        "command": "sh",
        "args": ["-c", "echo hunter2; echo log in first >&2; exit 3"],
        "interactiveMode": "Never",
    });
    let config = json!({
        "current-context": "c",
        "clusters": [{"name": "c", "cluster": {"server": format!("https://{}", server.local_addr().unwrap()), "insecure-skip-tls-verify": true}}],
        "users": [{"name": "c", "user": {"exec": plugin}}],
        "contexts": [{"name": "c", "context": {"cluster": "c", "user": "c"}}],
    });
    scratch.write("kubeconfig", config.to_string());
    run().says("log in first").never_says("hunter2");

    for flags in [
        "--cluster",
        "-p r.cue",
        "--kind Pod",
        "--data a=b",
        "--context c",
    ] {
        let ran = scratch.run(&format!("policy audit {flags}"));
        ran.exits(1).says("required arguments");
    }
}
