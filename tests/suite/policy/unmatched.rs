//! A report names the policies whose guards matched nothing.

use serde_json::json;

use super::kit::*;
use crate::support::Scratch;

fn with_rules(rules: &[(&str, &str)]) -> Scratch {
    let scratch = Scratch::new();
    for (name, body) in rules {
        let keys = "type: string, writes: bool, destroys: bool, after: _";
        scratch.write(
            &format!("rules/{name}.cue"),
            each(&format!("{keys}\n{body}")),
        );
    }
    let mut pod = object("Pod", "web");
    pod["spec"] = json!({"hostNetwork": false});
    scratch.write("pod.json", pod.to_string());
    scratch
}

#[test]
fn a_guard_that_picks_nothing_is_told_from_one_that_finds_no_fault() {
    let scratch = with_rules(&[
        ("a_kind", r#"if type == "Widget" {after: size: 1}"#),
        (
            "a_nested",
            r#"if writes {if type == "Widget" {after: size: 1}}"#,
        ),
        (
            "a_own_kind",
            r#"if after.kind == "Widget" {after: size: 1}"#,
        ),
        (
            "a_opaque",
            r#"if type == "Widget" {after: matchN(1, [{size: 1}])}"#,
        ),
        ("a_destroys", r#"if destroys {error("no")}"#),
        (
            "b_holds",
            r#"if type == "Pod" {after: spec: hostNetwork: false}"#,
        ),
        (
            "b_default",
            r#"if (*after.spec.hostPID | false) {error("no")}"#,
        ),
        (
            "b_no_fault",
            r#"if type == "Pod" && after.spec.hostNetwork {error("no")}"#,
        ),
        (
            "b_opaque",
            r#"if type == "Pod" {after: matchN(1, [{kind: "Pod", ...}])}"#,
        ),
        ("b_no_guard", r#"after: kind: string"#),
    ]);
    let report = scratch
        .run("check -p rules pod.json --json")
        .succeeds()
        .json();
    assert_eq!(
        report["unmatched"],
        json!(["a_destroys", "a_kind", "a_nested", "a_opaque", "a_own_kind"])
    );
}

#[test]
fn every_format_names_a_policy_that_matched_in_no_input() {
    let scratch = with_rules(&[("widgets", r#"if type == "Widget" {after: kind: string}"#)]);
    scratch.write("widget.json", object("Widget", "w").to_string());
    for format in ["text", "github", "junit", "sarif"] {
        let run = |inputs| scratch.run(&format!("check -p rules --format {format} {inputs}"));
        run("pod.json")
            .succeeds()
            .says("Nothing matched the guards of ");
        for inputs in ["pod.json widget.json", "widget.json pod.json"] {
            run(inputs).succeeds().never_says("Nothing matched");
        }
    }
}
