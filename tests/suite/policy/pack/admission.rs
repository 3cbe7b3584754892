//! `#PodSecurity` beside the Pod Security admission of a real kube-apiserver. `POD_SEED` gives
//! other Pods.

use std::collections::{BTreeMap, BTreeSet};

use regex::Regex;
use serde_json::{Value, json};

use super::*;
use crate::policy::kubernetes::{Answer, ApiServer};
use crate::support::eventually;

const PODS: usize = 1000;

/// How the API server names each control, and how the pack does.
const CONTROLS: [(&str, &str); 16] = [
    ("hostProcess", "HostProcess"),
    ("host namespaces", "Host Namespaces"),
    ("privileged", "Privileged Containers"),
    ("(non-default|unrestricted) capabilities", "Capabilities"),
    ("hostPath volumes", "HostPath Volumes"),
    ("hostPort", "Host Ports"),
    ("probe or lifecycle host", "Host Probes / Lifecycle Hooks"),
    ("forbidden AppArmor profiles?", "AppArmor"),
    ("seLinuxOptions", "SELinux"),
    ("procMount", "/proc Mount Type"),
    ("seccompProfile", "Seccomp"),
    ("forbidden sysctls", "Sysctls"),
    ("restricted volume types?", "Volume Types"),
    ("allowPrivilegeEscalation != false", "Privilege Escalation"),
    ("runAsNonRoot != true", "Running as Non-root"),
    ("runAsUser=0", "Running as Non-root user"),
];

type Controls = BTreeSet<String>;

fn server() -> Option<ApiServer> {
    let server = ApiServer::start()?;
    for level in ["baseline", "restricted"] {
        let labels = json!({"pod-security.kubernetes.io/enforce": level});
        let namespace = json!({"metadata": {"name": level, "labels": labels}});
        let made = server.request("POST /api/v1/namespaces", &namespace);
        assert_eq!(made.status, 201, "{}", made.body);
        let line = format!("POST /api/v1/namespaces/{level}/serviceaccounts");
        server.request(&line, &json!({"metadata": {"name": "default"}}));
    }
    Some(server)
}

/// The controls that the server found broken, or `None` if the Pod is not valid.
fn broken(names: &[(Regex, &str)], answer: &Answer) -> Option<Controls> {
    let message = answer.body["message"].as_str().unwrap_or_default();
    match answer.status {
        201 => return Some(Controls::new()),
        422 => return None,
        _ => assert!(message.contains("violates PodSecurity"), "{}", answer.body),
    }
    let found = names.iter().filter(|(theirs, _)| theirs.is_match(message));
    let controls = Controls::from_iter(found.map(|(_, ours)| ours.to_string()));
    assert!(!controls.is_empty(), "{message}");
    Some(controls)
}

/// The controls that the pack finds broken, by the Pod's name.
fn judged(level: &str, pods: &[Value]) -> BTreeMap<String, Controls> {
    let rule = rule(&format!("#PodSecurity & {{#level: {level:?}}}"));
    let form = Regex::new(r"^Pod/(\w+): .* \(\w+: ([^()]+)\)$").unwrap();
    let mut found = BTreeMap::<_, Controls>::new();
    for finding in findings(&rule, &list(pods.to_vec())) {
        let parts = form.captures(finding["message"].as_str().unwrap());
        let (_, [pod, control]) = parts.unwrap_or_else(|| panic!("{finding}")).extract();
        // At this level the server counts a hostPath among the types of volume.
        let is_type = level == "restricted" && control == "HostPath Volumes";
        let control = if is_type { "Volume Types" } else { control };
        found.entry(pod.into()).or_default().insert(control.into());
    }
    found
}

#[test]
#[ignore = "slow"]
fn seeded_pods_break_the_same_controls_at_both_levels() {
    let server = need!(server());
    let seed = std::env::var("POD_SEED").map_or(17, |seed| seed.parse().unwrap());
    let name = |(theirs, ours)| {
        (
            Regex::new(&format!(r#"(": |\), ){theirs} \("#)).unwrap(),
            ours,
        )
    };
    let names = CONTROLS.map(name);
    let ask = |level: &str, pod: &Value| {
        let line = format!("POST /api/v1/namespaces/{level}/pods?dryRun=All");
        broken(&names, &server.request(&line, pod))
    };
    let answers = pods::pods(seed).filter_map(|pod| {
        let both = [ask("baseline", &pod)?, ask("restricted", &pod)?];
        Some((pod, both))
    });
    let (pods, answers): (Vec<_>, Vec<_>) = answers.take(PODS).unzip();

    let mut reached = Controls::new();
    for (index, level) in ["baseline", "restricted"].into_iter().enumerate() {
        let mut ours = judged(level, &pods);
        let refused = ours.len();
        for (pod, theirs) in pods.iter().zip(&answers) {
            let ours = ours.remove(pod["metadata"]["name"].as_str().unwrap());
            assert_eq!(ours.unwrap_or_default(), theirs[index], "{level}: {pod}");
            reached.extend(theirs[index].iter().cloned());
        }
        println!("{level}: {refused} of {PODS} refused");
        assert!((PODS / 10..PODS * 9 / 10).contains(&refused), "{refused}");
    }
    assert_eq!(reached, CONTROLS.map(|(_, ours)| ours.to_owned()).into());
}

#[test]
#[ignore = "slow"]
fn the_same_updates_of_a_pod_from_before_the_rule_are_refused() {
    let server = need!(server());
    let old = pod(json!({"name": "c", "image": "a:1", "securityContext": {"privileged": true}}));
    let old = with(old, "metadata/namespace", "baseline".into());
    let enforce = |level: &str| {
        let labels = json!({"metadata": {"labels": {"pod-security.kubernetes.io/enforce": level}}});
        server.request("PATCH /api/v1/namespaces/baseline", &labels);
    };
    let pods = "/api/v1/namespaces/baseline/pods";
    let answers = |line: &str, body: &Value, status| {
        eventually(|| match server.request(line, body) {
            answer if answer.status == status => Ok(answer.body),
            answer => Err(answer.body.to_string()),
        })
    };
    enforce("privileged");
    let stored = answers(&format!("POST {pods}"), &old, 201);
    enforce("baseline");
    answers(&format!("POST {pods}?dryRun=All"), &old, 403);

    let debug = json!([{"name": "debug", "image": "a:1"}]);
    let mut refused = 0;
    for (subresource, key, value) in [
        ("", "metadata/labels/a", json!("b")),
        ("", "spec/activeDeadlineSeconds", json!(60)),
        ("", "spec/containers/0/image", json!("a:2")),
        ("ephemeralcontainers", "spec/ephemeralContainers", debug),
    ] {
        let new = with(stored.clone(), key, value);
        let path = format!("{pods}/web/{subresource}");
        let line = format!("PUT {}?dryRun=All", path.trim_end_matches('/'));
        let answer = server.request(&line, &new);
        assert!([200, 403].contains(&answer.status), "{}", answer.body);
        refused += usize::from(answer.status == 403);
        let verdict = if answer.status == 200 {
            Holds
        } else {
            Violated
        };
        let review = updating(stored.clone(), new, subresource);
        expect(under(
            r#"#PodSecurity & {#level: "baseline"}"#,
            [(review, verdict)],
        ));
    }
    assert_eq!(refused, 2);
}
