//! `#match`, on the pack's rules and on a user's own.

use serde_json::{Value, json};

use super::*;
use crate::policy::kit::Verdict::Undecided;

/// It refuses every change that it matches.
fn frozen(conditions: &str, cases: impl IntoIterator<Item = (Value, Verdict)>) -> Vec<Case> {
    let freeze = keeping::PAST_FREEZE.replace("2002", "9002");
    under(&format!("{freeze} & {{#match: {{{conditions}}}}}"), cases)
}

fn at(namespace: &str) -> Value {
    with(object("Pod", "web"), "metadata/namespace", namespace.into())
}

fn unplaced(kind: &str, name: &str) -> Value {
    with(object(kind, name), "metadata", json!({"name": name}))
}

fn labelled(object: Value, labels: Value) -> Value {
    with(object, "metadata/labels", labels)
}

#[test]
fn by_kind_name_and_scope() {
    let apps = || deployment(good_container());
    let kinds = [
        (apps(), Violated),
        (object("Service", "web"), Violated),
        (manifest(apps()), Violated),
        (blocks(json!({})), Violated),
        (with(apps(), "apiVersion", "acme.test/v1".into()), Holds),
        (object("Pod", "web"), Holds),
        (manifest(object("Pod", "web")), Holds),
        (tofu_plan(&["create"]), Holds),
    ];
    let groups = [(apps(), Violated), (object("Pod", "web"), Holds)];
    let names = [
        (object("Pod", "web-1"), Violated),
        (object("Pod", "a-web"), Holds),
    ];
    let scopes = |inside, outside| {
        [
            (at("shop"), inside),
            (unplaced("Pod", "web"), Violated),
            (unplaced("ClusterRole", "web"), outside),
            (review("CREATE", unplaced("Tenant", "web")), outside),
        ]
    };
    let two = r#"kinds: [{apiGroups: ["apps"], kinds: ["Deployment"]}, {kinds: ["Service"]}]"#;
    let types = r#"kinds: [{kinds: ["aws_s3_bucket"]}]"#;
    let tables = [
        frozen(two, kinds),
        frozen(types, [(tofu_plan(&["create"]), Violated)]),
        frozen(r#"kinds: [{apiGroups: ["apps"], kinds: ["*"]}]"#, groups),
        frozen(r#"name: "web*""#, names),
        frozen(r#"scope: "Namespaced""#, scopes(Violated, Holds)),
        frozen(r#"scope: "Cluster""#, scopes(Holds, Violated)),
    ];
    expect_together(tables.concat());
}

#[test]
fn by_namespace() {
    let in_blocks = |namespace: Value| {
        provided(
            "kubernetes_pod_v1",
            json!({"metadata": [{"namespace": namespace}]}),
        )
    };
    let cases = |listed, other| {
        [
            (at("shop"), listed),
            (at("kube-system"), listed),
            (at("team-dev"), listed),
            (review("DELETE", at("shop")), listed),
            (unplaced("Namespace", "shop"), listed),
            (manifest(at("shop")), listed),
            (in_blocks("shop".into()), listed),
            (at("shop-2"), other),
            (at("my-kube-system"), other),
            (unplaced("Namespace", "bank"), other),
            (in_blocks("bank".into()), other),
            (unplaced("Pod", "shop"), Violated),
            (tofu_plan(&["create"]), Violated),
            (in_blocks(unknown()), Undecided),
        ]
    };
    let names = r#"["shop", "kube-*", "*-dev"]"#;
    expect_together(frozen(
        &format!("namespaces: {names}"),
        cases(Violated, Holds),
    ));
    expect_together(frozen(
        &format!("excludedNamespaces: {names}"),
        cases(Holds, Violated),
    ));
    expect_together(frozen("excludedNamespaces: []", [(at("shop"), Violated)]));
}

#[test]
fn by_labels() {
    let pod = |labels| labelled(at("shop"), labels);
    let gold = || pod(json!({"tier": "gold"}));
    let cases = |[on_gold, on_tin, on_none]: [Verdict; 3]| {
        [
            (gold(), on_gold),
            (pod(json!({"tier": "tin"})), on_tin),
            (at("shop"), on_none),
        ]
    };
    let term = |operator: &str, values: &str| {
        format!(
            "labelSelector: matchExpressions: [{{key: \"tier\", operator: {operator:?}, {values}}}]"
        )
    };
    let (equal, values) = (
        r#"labelSelector: matchLabels: tier: "gold""#,
        r#"values: ["gold"]"#,
    );
    let edits = [
        (updating(gold(), at("shop"), ""), Violated),
        (review("DELETE", gold()), Violated),
        (manifest(pod(unknown())), Undecided),
    ];
    let tables = [
        frozen(equal, cases([Violated, Holds, Holds])),
        frozen(equal, edits),
        frozen(&term("In", values), cases([Violated, Holds, Holds])),
        frozen(&term("NotIn", values), cases([Holds, Violated, Violated])),
        frozen(&term("Exists", ""), cases([Violated, Violated, Holds])),
        frozen(&term("DoesNotExist", ""), cases([Holds, Holds, Violated])),
    ];
    expect_together(tables.concat());
}

#[test]
fn by_the_labels_of_the_namespace() {
    let home = |tier: &str| labelled(unplaced("Namespace", "shop"), json!({"tier": tier}));
    let gold = r#"kinds: [{kinds: ["Pod"]}], namespaceSelector: matchLabels: tier: "gold""#;
    let cases = [
        (list([home("gold"), at("shop")]), Violated),
        (list([home("tin"), at("shop")]), Holds),
        (list([unplaced("Namespace", "shop"), at("shop")]), Holds),
        (list([home("tin"), at("bank")]), Violated),
        (list([home("tin"), unplaced("Pod", "web")]), Violated),
    ];
    let named = r#"namespaceSelector: matchLabels: "kubernetes.io/metadata.name": "shop""#;
    let namespaces = [
        (home("tin"), Violated),
        (unplaced("Namespace", "bank"), Holds),
    ];
    expect([frozen(gold, cases), frozen(named, namespaces)].concat());
}

#[test]
fn a_rule_of_one_s_own_takes_a_match() {
    let own = with_imports(
        r#"changes: [...policies.#Matching & {
            #match: {kinds: [{kinds: ["Service"]}], excludedNamespaces: ["edge"]}
            #matches: bool
            if #matches {after: spec: type?: !="NodePort"}
        }]"#,
    );
    let service = |kind| kubernetes("v1", "Service", json!({"type": kind}));
    let at_edge = with(service("NodePort"), "metadata/namespace", "edge".into());
    let cases = [
        (service("NodePort"), Violated),
        (service("ClusterIP"), Holds),
        (at_edge, Holds),
    ];
    expect(cases.map(|(input, verdict)| (own.clone(), input, verdict)));
    check(&own, &service("ClusterIP"), "-v").says("evaluated 0 changes");
}
