//! Names that do not exist are refused with no flag given, and those that may exist are not.

mod kubernetes;
mod tofu;

use super::kit::*;
use crate::support::Scratch;

fn rule(body: &str) -> String {
    let keys =
        "addr: string, mode: string, type: string, action: string, writes: bool, destroys: bool";
    let optional = r#"group: *"" | string, version: *"" | string, before: _, after: _"#;
    each(&format!("{keys}\n{optional}\n{body}"))
}

/// Each body is exit 6 with its text, or loads if that is empty. One failure shows all wrong answers.
#[track_caller]
fn expect_names(scratch: &Scratch, arguments: &str, cases: &[(&str, &str)]) {
    let mut wrong = String::new();
    for (body, message) in cases {
        scratch.write("rule.cue", rule(body));
        let report = scratch
            .run(&format!("check -p rule.cue --json {arguments}"))
            .json();
        let is_right = match report["message"].as_str() {
            None => message.is_empty(),
            Some(said) => !message.is_empty() && report["code"] == 6 && said.contains(message),
        };
        if !is_right {
            wrong += &format!("\n{body}\nshould say {message:?}: {report}\n");
        }
    }
    assert!(wrong.is_empty(), "{wrong}");
}

#[test]
fn a_side_that_the_guard_rules_out_is_refused() {
    let scratch = Scratch::new();
    scratch.write(
        "plan.json",
        creating(serde_json::json!({"size": 1})).to_string(),
    );
    let (no_before, no_after) = ("create, which has no before", "delete, which has no after");
    expect_names(
        &scratch,
        "plan.json",
        &[
            (r#"if action == "create" {before: size?: 1}"#, no_before),
            (r#"if action == "delete" {after: size?: 1}"#, no_after),
            (r#"if destroys && !writes {after: size?: 1}"#, no_after),
            (
                r#"if destroys if action != "replace" {after: size?: 1}"#,
                no_after,
            ),
            (
                r#"if writes && action !~ "^(update|replace)$" {before: size?: 1}"#,
                no_before,
            ),
            (
                r#"let isNew = action == "create", if isNew {before: size?: 1}"#,
                no_before,
            ),
            (
                r#"if before.size != _|_ && action == "create" {error("no")}"#,
                no_before,
            ),
            (
                r#"if list.Contains(["create", "read"], action) {before: size?: 1}"#,
                "create or read",
            ),
            (
                r#"{action: "create", before: size?: 1} | {action: !="create"}"#,
                no_before,
            ),
            (
                r#"if action == "move" {after: size?: 1}"#,
                "move, which has no after",
            ),
            (r#"if destroys {after: size?: 1}"#, ""),
            (r#"if writes {before: size?: 1}"#, ""),
            (r#"if action != "create" {before: size?: 1}"#, ""),
            (
                r#"if action == "create" || type == "thing" {before: size?: 1}"#,
                "",
            ),
            (r#"if action == "create" {before: _, after: size: 1}"#, ""),
            (
                r#"if !(action == "create" && type == "thing") {before: size?: 1}"#,
                "",
            ),
            (
                r#"for a in ["create", "update"] if action == a {before: size?: 1}"#,
                "",
            ),
            (
                r#"let old = before.size != _|_, if action == "create" if old {}, if writes if old {error("no")}"#,
                "",
            ),
        ],
    );
}
