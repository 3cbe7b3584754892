//! What `check` and the webhook both make of a review.

use serde_json::{Value, json};

use super::server::Server;
use crate::policy::kit::*;
use crate::support::Scratch;

/// Takes the finalizer `a` from a privileged Pod that is being deleted.
fn finalizing() -> Value {
    let mut pod = object("Pod", "web");
    pod["spec"] = json!({"hostPID": true});
    pod["metadata"]["deletionTimestamp"] = "2027-01-01T00:00:00Z".into();
    pod["metadata"]["finalizers"] = json!(["a", "b"]);
    let mut request = review("UPDATE", pod);
    let metadata = &mut request["request"]["object"]["metadata"];
    metadata["finalizers"] = json!(["b"]);
    metadata["managedFields"] = json!([{"manager": "controller"}]);
    request
}

#[track_caller]
fn expect_at_both_gates(rule: &str, cases: &[(&Value, bool)]) {
    let scratch = Scratch::new();
    let server = Server::start(scratch.write("rules/r.cue", rule));
    for &(request, is_admitted) in cases {
        let why = server.refusal(request);
        assert_eq!(why.is_empty(), is_admitted, "{rule}{request}\n{why}");
        check(rule, request, "").exits(if is_admitted { 0 } else { 5 });
    }
}

#[test]
fn only_the_bare_removal_of_a_finalizer_is_let_through() {
    let with = |pointer: &str, value: Value| {
        let mut request = finalizing();
        *request["request"].pointer_mut(pointer).unwrap() = value;
        request
    };
    let mut alive = with("/object/metadata/deletionTimestamp", Value::Null);
    alive["request"]["oldObject"]["metadata"]["deletionTimestamp"] = Value::Null;
    let finalizers = |all| with("/object/metadata/finalizers", all);
    expect_at_both_gates(
        &each("after: spec: hostPID: false"),
        &[
            (&finalizing(), true),
            (&finalizers(Value::Null), true),
            (&finalizers(json!(["a", "b"])), false),
            (&finalizers(json!(["c"])), false),
            (
                &with("/object/spec", json!({"hostPID": true, "hostIPC": true})),
                false,
            ),
            (&alive, false),
        ],
    );
}

#[test]
fn a_rule_about_finalizers_or_about_who_asks_still_refuses() {
    let guarded = |guard: &str| {
        let template =
            format!("name: string, before: _, after: _, request: _\nif {guard} {{error(\"no\")}}");
        each(&template) + "actor: string\n"
    };
    for (guard, is_admitted) in [
        (r#"name == "web""#, true),
        (r#"actor != "root" && after.spec.hostPID"#, true),
        (r#"request.subresource == "" && after.spec.hostPID"#, true),
        (r#"!list.Contains(after.metadata.finalizers, "b")"#, true),
        (r#"!list.Contains(after.metadata.finalizers, "a")"#, false),
        (
            "len(after.metadata.finalizers) < len(before.metadata.finalizers)",
            false,
        ),
        (r#"actor == "ada""#, false),
        (r#"list.Contains(request.groups, "ops")"#, false),
    ] {
        expect_at_both_gates(&guarded(guard), &[(&finalizing(), is_admitted)]);
    }
}

#[test]
fn a_review_in_a_file_needs_no_uid_group_or_version() {
    let mut deployment = object("Deployment", "web");
    deployment["apiVersion"] = "apps/v1".into();
    let scratch = Scratch::new();
    let server = Server::start(scratch.write("rules/r.cue", NO_DESTROY));
    for operation in ["CREATE", "DELETE"] {
        let mut request = review(operation, deployment.clone());
        request["request"].as_object_mut().unwrap().remove("uid");
        scratch.write("review.json", request.to_string());
        assert_eq!(seen("group", &scratch, "review.json"), ["apps"]);
        assert_eq!(seen("version", &scratch, "review.json"), ["v1"]);
        let (status, why) = server.request("POST /validate", request.to_string().as_bytes());
        assert!(status == 400 && why.contains("uid"), "{status} {why}");
    }
    assert_eq!(server.request("GET /readyz", b"").0, 200);
}
