//! `#UniqueIngressHosts`.

use serde_json::{Value, json};

use super::*;
use crate::policy::kit::Verdict::Undecided;

fn ingress(name: &str, hosts: &[&str]) -> Value {
    let rules = Value::from_iter(hosts.iter().map(|host| json!({"host": host})));
    let object = kubernetes("networking.k8s.io/v1", "Ingress", json!({"rules": rules}));
    with(object, "metadata/name", name.into())
}

/// A plan of OpenTofu with an Ingress for each action and host. A null host is not known yet.
fn planned(ingresses: &[(&str, Value)]) -> Value {
    let spec = |host: Value| json!({"spec": [{"rule": [{"host": host}]}]});
    let entries = ingresses.iter().enumerate().map(|(n, (action, host))| {
        let values = spec(host.clone());
        json!({
            "address": format!("kubernetes_ingress_v1.i{n}"), "mode": "managed",
            "type": "kubernetes_ingress_v1", "name": format!("i{n}"),
            "change": {
                "actions": [action],
                "before": (*action != "create").then_some(&values),
                "after": (*action != "delete").then_some(&values),
                "after_unknown": spec(host.is_null().into()),
            },
        })
    });
    json!({"format_version": "1.2", "resource_changes": Value::from_iter(entries)})
}

pub fn cases() -> Vec<Case> {
    let pair = |a, b| list([ingress("a", a), ingress("b", b)]);
    let old = || ("no-op", json!("a.test"));
    let new = |host: &str| ("create", json!(host));
    let elsewhere = with(
        ingress("a", &["a.test"]),
        "metadata/namespace",
        "other".into(),
    );
    let cases = [
        (pair(&["a.test", "a.test"], &["b.test"]), Holds),
        (pair(&[""], &[""]), Holds),
        (pair(&[], &[]), Holds),
        (planned(&[old(), old(), new("b.test")]), Holds),
        (
            planned(&[("delete", "a.test".into()), new("a.test")]),
            Holds,
        ),
        (pair(&["a.test"], &["b.test", "a.test"]), Violated),
        (list([ingress("a", &["a.test"]), elsewhere]), Violated),
        (planned(&[old(), new("a.test")]), Violated),
        (planned(&[old(), ("create", Value::Null)]), Undecided),
    ];
    under("#UniqueIngressHosts", cases)
}

#[test]
fn verdicts() {
    expect(cases());
}

#[test]
fn the_finding_is_at_the_ingress_that_is_written() {
    let input = planned(&[("no-op", "a.test".into()), ("create", "a.test".into())]);
    let found = findings(&rule("#UniqueIngressHosts"), &input);
    let [found] = &found[..] else {
        panic!("{found:?}");
    };
    assert_eq!(found["addr"], "kubernetes_ingress_v1.i1");
    let message = found["message"].as_str().unwrap();
    assert!(message.ends_with("the host a.test is also in kubernetes_ingress_v1.i0"));
}

#[test]
fn the_work_grows_no_faster_than_the_ingresses() {
    let [small, large] = [100, 1000].map(|size| {
        let all = (0..size).map(|n| ingress(&format!("i{n}"), &[&format!("h{n}.test")]));
        let ran = check(&rule("#UniqueIngressHosts"), &list(all), "-v").exits(0);
        let ran = ran.says("evaluated 0 changes");
        let mut words = ran.stderr.split(' ');
        words.find_map(|word| word.parse::<usize>().ok()).unwrap()
    });
    assert!(large <= small * 11, "{small} steps, then {large}");
}
