//! `--watch`, on a real kube-apiserver. Reviews go straight to the webhook, so that a test decides
//! what is stored and when the watch hears of it.

use serde_json::{Value, json};

use super::kit::*;
use super::relay::Relay;
use super::server::Server;
use crate::policy::kit::{each, object, review, with_imports};
use crate::policy::kubernetes::ApiServer;
use crate::support::{Cluster, Scratch, eventually, issue_certificate, need};

const STALE: &str = r#"watch_stale{kind="Ingress.networking.k8s.io"}"#;

fn behind_a_relay(cluster: &Cluster, flags: &str) -> (Scratch, Relay, Server) {
    let (scratch, relay) = (Scratch::new(), Relay::to(&cluster.url));
    write_kubeconfig(&scratch, cluster, &relay.url, Cluster::TOKEN);
    let server = Server::watching(scratch.write("rules/r.cue", UNIQUE_HOSTS), flags);
    (scratch, relay, server)
}

#[test]
#[ignore = "slow"]
fn what_was_admitted_counts_before_the_watch_reports_it() {
    let cluster = need!(ApiServer::start());
    let old = cluster.create(INGRESSES, &ingress("old", "old"));
    let (_scratch, relay, server) = behind_a_relay(&cluster, "--watch Ingress --stale-after 1h");
    relay.hold(true);

    let server = &server;
    let admitted = std::thread::scope(|scope| {
        let racer = |name| move || server.refusal(&review("CREATE", ingress(name, "shop")));
        let racers = ["a", "b", "c", "d", "e", "f"].map(|name| (name, scope.spawn(racer(name))));
        let refusals = racers.map(|(name, racer)| (name, racer.join().unwrap()));
        Vec::from_iter(refusals.into_iter().filter(|(_, why)| why.is_empty()))
    });
    let [(winner, _)] = admitted[..] else {
        panic!("{admitted:?}")
    };
    server.admits(&review("CREATE", ingress(winner, "shop")));
    server.admits(&dry_run("CREATE", ingress("tried", "free")));
    server.admits(&dry_run("CREATE", ingress("other", "free")));

    // Either update may be the one that is stored, or neither.
    for host in ["left", "right"] {
        let mut update = review("UPDATE", old.clone());
        update["request"]["object"]["spec"] = ingress("old", host)["spec"].take();
        server.admits(&update);
    }
    for host in ["old", "left", "right"] {
        server.refuses(&dry_run("CREATE", ingress("new", host)), "default/old");
    }
    server.await_page("/metrics", "pravo_webhook_pending_writes 3");

    cluster.create(INGRESSES, &ingress(winner, "shop"));
    let patch = json!({"spec": ingress("old", "left")["spec"]});
    cluster.request(&format!("PATCH {INGRESSES}/old"), &patch);
    relay.hold(false);
    server.await_page("/metrics", "pravo_webhook_pending_writes 0");
    for host in ["old", "right"] {
        server.admits(&dry_run("CREATE", ingress("new", host)));
    }
    for host in ["shop", "left"] {
        server.refuses(&dry_run("CREATE", ingress("new", host)), "belongs to");
    }
}

#[test]
#[ignore = "slow"]
fn a_write_that_is_never_stored_is_forgotten() {
    let cluster = need!(ApiServer::start());
    let scratch = administering(&cluster);
    let server = Server::watching(
        scratch.write("rules/r.cue", UNIQUE_HOSTS),
        "--watch Ingress",
    );
    for attempt in 0..8 {
        server.admits(&review("CREATE", ingress("lost", &format!("h{attempt}"))));
    }
    server.refuses(&review("CREATE", ingress("lost", "h8")), "not stored yet");
    let rival = dry_run("CREATE", ingress("rival", "h3"));
    server.refuses(&rival, "default/lost");
    server.await_page("/metrics", "pravo_webhook_pending_writes 0");
    // That took longer than a copy stays fresh, with no event in between.
    server.admits(&rival);
}

#[test]
#[ignore = "slow"]
fn a_connection_that_hangs_refuses_only_what_needs_the_copy() {
    let cluster = need!(ApiServer::start());
    let (_scratch, relay, server) = behind_a_relay(&cluster, "--watch Ingress --stale-after 6s");
    relay.hold(true);
    cluster.create(INGRESSES, &ingress("unseen", "shop"));
    server.await_page("/metrics", &format!("{STALE} 1"));
    server.await_log("did not answer in time");
    let second = dry_run("CREATE", ingress("second", "shop"));
    server.refuses(&second, "copy of Ingress.networking.k8s.io is stale");
    server.admits(&review("CREATE", object("Pod", "web")));
    assert_eq!(server.request("GET /readyz", b"").0, 200);

    relay.hold(false);
    eventually(|| match server.refusal(&second) {
        why if why.contains("belongs to Ingress/default/unseen") => Ok(()),
        why => Err(why),
    });
}

#[test]
#[ignore = "slow"]
fn it_is_not_ready_without_permission_and_goes_stale_when_that_is_withdrawn() {
    let cluster = need!(ApiServer::start());
    let scratch = as_the_example(&cluster);
    let withdraw = || {
        (cluster.kubectl("delete clusterrolebinding pravo-webhook")).succeeds();
        let account = "--as=system:serviceaccount:pravo:pravo-webhook";
        cluster.until(&format!("get ingresses -A {account}"), "Forbidden");
    };
    withdraw();
    let flags = "--kubeconfig kubeconfig --watch Ingress --stale-after 6s";
    let server = Server::start_with(scratch.write("rules/r.cue", UNIQUE_HOSTS), flags);
    let request = dry_run("CREATE", ingress("a", "shop"));
    server.await_page("/readyz", "forbidden");
    assert_eq!(server.request("GET /readyz", b"").0, 503);
    assert_eq!(server.request("GET /healthz", b"").0, 200);
    server.refuses(&request, "not listed yet");

    cluster.submit("apply", example("rbac.yaml")).succeeds();
    server.await_page("/readyz", "ok\n");
    eventually(|| match server.refusal(&request) {
        why if why.is_empty() => Ok(()),
        why => Err(why),
    });

    withdraw();
    server.await_page("/metrics", &format!("{STALE} 1"));
    server.refuses(&request, "forbidden");
}

#[test]
#[ignore = "slow"]
fn a_request_answers_for_its_own_faults_however_the_rule_is_written() {
    let cluster = need!(ApiServer::start());
    let hosts = ["two", "two", "three", "three", "three", "one"];
    for (name, host) in ["a", "b", "c", "d", "e", "f"].into_iter().zip(hosts) {
        cluster.create(INGRESSES, &ingress(name, host));
    }
    let pairs = r#"for r in resources if r.type == "Ingress" for x in r.values.spec.rules"#;
    let owners = format!("resources: [...]\n_owners: {{{pairs} {{(x.host): (r.name): true}}}}\n");
    let rules = [
        UNIQUE_HOSTS.to_owned(),
        "policies.#UniqueIngressHosts".to_owned(),
        format!("resources: [...]\n_owner: {{{pairs} {{(x.host): r.addr}}}}"),
        owners.clone() + r#"for all in _owners if len(all) > 1 {error("a host is shared")}"#,
        owners.clone()
            + r#"for host, all in _owners if len(all) > 1 {
                error("\(host): \(strings.Join([for name, _ in all {name}], " "))")
            }"#,
        owners
            + r#"resources: [...{
                values: _
                for x in values.spec.rules if len(_owners[x.host]) > 1 {error("\(x.host) is shared")}
            }]"#,
    ];
    let cases = [
        ("CREATE", "new", "free", true),
        ("CREATE", "new", "one", false),
        ("CREATE", "new", "two", false),
        ("CREATE", "0", "three", false),
        ("UPDATE", "f", "one", true),
        ("UPDATE", "f", "three", false),
        ("UPDATE", "e", "three", false),
        ("UPDATE", "e", "two", false),
        ("UPDATE", "c", "free", true),
        ("DELETE", "a", "two", true),
        ("DELETE", "c", "three", true),
        ("DELETE", "f", "one", true),
    ];
    let scratch = administering(&cluster);
    for rule in rules {
        scratch.write("rules/r.cue", with_imports(&rule));
        let server = Server::watching(&scratch, "--watch Ingress");
        for case @ (operation, name, host, is_admitted) in cases {
            let why = server.refusal(&dry_run(operation, ingress(name, host)));
            assert_eq!(why.is_empty(), is_admitted, "{case:?}: {why}\n{rule}");
        }
        server.admits(&review("CREATE", object("Pod", "web")));
    }

    // A limit that is passed already, and a rule that fails whatever the cluster holds.
    for (rule, may_delete) in [
        (r#"if len(resources) > 4 {error("full")}"#, true),
        ("_count: len(resources) & <=4", true),
        (
            r#"now: string, if len(resources) >= 0 && now > "2" {error("frozen")}"#,
            false,
        ),
    ] {
        scratch.write("rules/r.cue", format!("resources: [...]\n{rule}"));
        let server = Server::watching(&scratch, "--watch Ingress");
        server.refuses(&dry_run("CREATE", ingress("new", "free")), "[r]");
        let why = server.refusal(&dry_run("DELETE", ingress("f", "one")));
        assert_eq!(why.is_empty(), may_delete, "{why}\n{rule}");
    }

    // The old fault stops this rule's guard, which must not count as a pass.
    let stopped = format!(
        r#"resources: [...]
        _owner: {{{pairs} {{(x.host): r.name}}}}
        changes: [...{{type: string, name: string, if type == "Pod" if _owner[name+".test"] != "f" {{error("no")}}}}]"#
    );
    let server = Server::watching(scratch.write("rules/r.cue", stopped), "--watch Ingress");
    server.refuses(&review("CREATE", object("Pod", "two")), "_owner");
}

#[test]
#[ignore = "slow"]
fn a_request_is_refused_for_what_it_does_to_other_objects() {
    let cluster = need!(ApiServer::start());
    let settings = |name| json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name, "namespace": "default"}});
    for name in ["used", "spare"] {
        cluster.create("/api/v1/namespaces/default/configmaps", &settings(name));
    }
    for name in ["used", "orphan"] {
        cluster.create(INGRESSES, &ingress(name, name));
    }
    let rule = r#"resources: [...]
        _has: {for r in resources if r.type == "ConfigMap" {(r.name): true}}
        resources: [...{type: string, name: string, if type == "Ingress" && _has[name] == _|_ {error("no settings")}}]"#;
    let scratch = administering(&cluster);
    let flags = "--watch Ingress --watch ConfigMap";
    let server = Server::watching(scratch.write("rules/r.cue", rule), flags);
    server.admits(&dry_run("DELETE", settings("spare")));
    assert_eq!(
        server.refusal(&dry_run("DELETE", settings("used"))),
        "[r] Ingress/default/used: no settings"
    );

    drop(server);
    let counted = r#"resources: [...]
        _has: {for r in resources if r.type == "ConfigMap" {(r.name): true}}
        _orphans: len([for r in resources if r.type == "Ingress" && _has[r.name] == _|_ {r.name}]) & <1"#;
    let server = Server::watching(scratch.write("rules/r.cue", counted), flags);
    server.admits(&dry_run("DELETE", settings("spare")));
    server.refuses(&dry_run("DELETE", settings("used")), "_orphans");
}

#[test]
#[ignore = "slow"]
fn resources_are_the_watched_objects_as_the_request_leaves_them() {
    let cluster = need!(ApiServer::start());
    define(&cluster, "Deployment", json!({"type": "object"}));
    let custom =
        json!({"apiVersion": "acme.test/v2", "kind": "Deployment", "metadata": {"name": "own"}});
    cluster.create("/apis/acme.test/v2/deployments", &custom);
    (cluster.kubectl("create deployment web --image=web --replicas=2")).succeeds();
    (cluster.kubectl("create secret generic key --from-literal=k=hunter2hunter2")).succeeds();

    let rule = r#"resources: [...]
        changes: [...{error(json.Marshal([for r in resources if r.values.data == _|_ {r}]))}]
        changes: [...{name: string, if name == "peek" for r in resources if r.values.data != _|_ {error("has \(r.values.data.k)")}}]"#;
    let scratch = administering(&cluster);
    scratch.write("rules/r.cue", with_imports(rule));
    let flags = "--watch Deployment.apps --watch Deployment.acme.test --watch Secret";
    let server = Server::watching(&scratch, flags);
    let seen = |request: &Value| -> Vec<Value> {
        let why = server.refusal(request);
        serde_json::from_str(&why[why.find("[{").unwrap()..]).unwrap()
    };
    let replicas = |request: &Value| {
        let said = |it: &Value| format!("{} {}", it["name"], it["values"]["spec"]["replicas"]);
        let all = Vec::from_iter(seen(request).iter().map(said));
        all.join(", ").replace('"', "")
    };

    let [own, web] = &seen(&review("CREATE", object("Pod", "p")))[..] else {
        panic!("not two")
    };
    let names = |it: &Value| json!([it["addr"], it["group"], it["version"], it["values"]["kind"]]);
    assert_eq!(
        names(own),
        json!(["Deployment/own", "acme.test", "v2", "Deployment"])
    );
    assert_eq!(
        names(web),
        json!(["Deployment/default/web", "apps", "v1", "Deployment"])
    );
    assert_eq!(web["values"]["metadata"].get("managedFields"), None);
    let peeked = server.refusal(&review("CREATE", object("Pod", "peek")));
    assert!(
        peeked.contains("(sensitive)") && !peeked.contains("aHVudGVy"),
        "{peeked}"
    );

    let mut web = web["values"].clone();
    assert_eq!(replicas(&review("DELETE", web.clone())), "own null");
    web["spec"]["replicas"] = 3.into();
    assert_eq!(replicas(&review("UPDATE", web.clone())), "own null, web 3");
    web["metadata"]["name"] = "www".into();
    assert_eq!(replicas(&review("CREATE", web)), "own null, web 2, www 3");

    let path = "GET /apis/apps/v1/namespaces/default/deployments/web/scale";
    let mut scale = review("UPDATE", cluster.request(path, &Value::Null).body);
    scale["request"]["subResource"] = "scale".into();
    scale["request"]["resource"] = json!({"group": "apps", "resource": "deployments"});
    scale["request"]["object"]["spec"]["replicas"] = 7.into();
    assert_eq!(replicas(&scale), "own null, web 7");
    scale["request"]["resource"]["group"] = "acme.test".into();
    assert_eq!(replicas(&scale), "own null, web 2");

    issue_certificate(&scratch);
    scratch.write("hosts.cue", UNIQUE_HOSTS);
    let command = "webhook -p hosts.cue --listen 127.0.0.1:0 --tls-cert tls.crt --tls-key tls.key";
    for (flags, code, text) in [
        (
            "--watch Deployment",
            1,
            "say Deployment.acme.test or Deployment.apps",
        ),
        ("--watch Ingres", 1, "did you mean Ingress?"),
        ("--watch ingresses", 1, "did you mean Ingress?"),
        ("--watch Scale", 1, "no kind Scale"),
        ("--watch Ingress --context none", 1, "no context \"none\""),
        (
            "--watch Ingress --context elsewhere",
            1,
            "cluster of context",
        ),
        ("--watch Event.core", 6, "needs --watch Ingress"),
    ] {
        let ran = scratch.run(&format!("{command} --kubeconfig kubeconfig {flags}"));
        ran.exits(code).says(text);
    }
}

#[test]
#[ignore = "slow"]
fn names_are_checked_against_the_custom_kinds_of_the_cluster() {
    let cluster = need!(ApiServer::start());
    let spec = json!({"type": "object", "properties": {"size": {"type": "integer"}}});
    define(
        &cluster,
        "Widget",
        json!({"type": "object", "properties": {"spec": spec}}),
    );
    let rule = |field| {
        each(&format!(
            r#"type: string, if type == "Widget" {{after: spec: {field}?: <3}}"#
        ))
    };
    let scratch = administering(&cluster);
    let server = Server::watching(scratch.write("rules/r.cue", rule("size")), "--watch Widget");
    let audit = "policy audit --cluster --kubeconfig kubeconfig -p rules";
    scratch.run(audit).succeeds();

    scratch.write("rules/r.cue", rule("sise"));
    let log = server.await_log("cannot reload the rules");
    assert!(log.contains("size"), "{log}");
    scratch.run(audit).exits(6).says("size");
}

/// Defines a kind of `acme.test/v2` that has no namespace.
fn define(cluster: &ApiServer, kind: &str, schema: Value) {
    let plural = kind.to_lowercase() + "s";
    let definition = json!({
        "metadata": {"name": format!("{plural}.acme.test")},
        "spec": {
            "group": "acme.test",
            "scope": "Cluster",
            "names": {"kind": kind, "plural": plural},
            "versions": [{"name": "v2", "served": true, "storage": true, "schema": {"openAPIV3Schema": schema}}],
        },
    });
    let definitions = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";
    cluster.create(definitions, &definition);
    cluster.until("get --raw /apis", "acme.test");
    cluster.until("get --raw /apis/acme.test/v2", &plural);
    cluster.until("get --raw /openapi/v3/apis/acme.test/v2", &plural);
}
