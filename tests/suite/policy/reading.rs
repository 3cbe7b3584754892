//! A rule reads what the document holds, whether or not its constraints on that value hold.

use serde_json::json;

use super::kit::*;

/// Each case is a template, and its findings: the path of a conflict, or the words of an `error()`.
#[track_caller]
fn finds(cases: &[(&str, &[&str])]) {
    let after = json!({"size": 20, "tags": {"b": "", "a": "y"}, "all": [{"n": 1}, {"n": 7}], "x": unknown()});
    let mut wrong = String::new();
    for (template, expected) in cases {
        let found = findings(
            &each(&format!("after: _\n{template}")),
            &creating(after.clone()),
        );
        let said = found
            .iter()
            .map(|it| it["path"].as_str().or(it["message"].as_str()));
        let mut said: Vec<_> = said.flatten().collect();
        said.sort_unstable();
        if said != *expected || json!(found).to_string().contains("circular") {
            wrong += &format!("\n{template}\n{}\n", json!(found));
        }
    }
    assert!(wrong.is_empty(), "{wrong}");
}

#[test]
fn a_body_may_constrain_what_its_clause_read() {
    finds(&[
        (
            r#"if after.tags != _|_ {after: tags: a: "x"}"#,
            &["after.tags.a"],
        ),
        (
            r#"if after.tags != _|_ {after: tags: c: "x"}"#,
            &["after.tags.c"],
        ),
        (r#"if after.tags != _|_ {after: tags: a: "y"}"#, &[]),
        (r#"if after.none != _|_ {after: none: a: "x"}"#, &[]),
        ("if after.none == _|_ {after: none: _}", &["after.none"]),
        ("if after != _|_ {after: size: 1}", &["after.size"]),
        ("if after.size > 5 {after: size: <10}", &["after.size"]),
        ("if after.size > 5 {after: size: 1 | 2}", &["after.size"]),
        (
            r#"for k, v in (*after.tags | {}) {after: tags: (k): !=""}"#,
            &["after.tags.b"],
        ),
        (
            "if (after & {size: >5}) != _|_ {after: size: 1}",
            &["after.size"],
        ),
        (
            "after: n: *1 | int, for k, v in after {after: {size: 1} | {size: 2}}",
            &["after"],
        ),
        ("if after.size > 5 {after: string}", &["after"]),
        (
            "if after.size > 5 {after: {size: 1} | {size: 2}}",
            &["after"],
        ),
        ("after: {size: _, if size > 5 {size: <10}}", &["after.size"]),
        (
            r#"for k, v in after.tags {after: tags: (k): !=""}"#,
            &["after.tags.b"],
        ),
        (
            r#"for k, v in after.tags {after: tags: "\(k)2": v}"#,
            &["after.tags.a2", "after.tags.b2"],
        ),
        (
            "for k, v in after.tags {after: tags: c!: _}",
            &["after.tags.c"],
        ),
        (
            "if len(after.tags) == 2 {after: tags: close({a: _})}",
            &["after.tags.b"],
        ),
        (
            "if len(after.all) == 2 {after: all: [_, _, _]}",
            &["after.all"],
        ),
        (
            "for one in after.all if one.n > 5 {after: all: [...{n: <5}]}",
            &["after.all.1.n"],
        ),
        (
            "if after.all == [{n: 1}, {n: 7}] {after: all: list.MaxItems(1)}",
            &["after.all"],
        ),
        (
            r#"if json.Marshal(after.tags) != "" {after: tags: a: 1}"#,
            &["after.tags.a"],
        ),
        (
            "if (*after.size | 0) > 5 {after: size: <10}",
            &["after.size"],
        ),
        (
            r#"_tags: after.tags, if _tags != _|_ {after: tags: a: "x"}"#,
            &["after.tags.a"],
        ),
        (
            r#"for t in [after.tags] if t.a == "y" {after: tags: a: "x"}"#,
            &["after.tags.a"],
        ),
    ]);
}

#[test]
fn a_failed_constraint_hides_nothing_from_another_guard() {
    finds(&[
        (
            r#"after: tags: a: "x", if after.tags != _|_ {error("tagged")}"#,
            &["after.tags.a", "tagged"],
        ),
        (
            r#"after: size: <10, if after.size > 15 {error("big")}"#,
            &["after.size", "big"],
        ),
        (
            r#"after: [], if after.tags.a == "y" {error("y")}"#,
            &["after", "y"],
        ),
        (
            r#"after: tags: c: 1, if len(after.tags) == 2 {error("two")}"#,
            &["after.tags.c", "two"],
        ),
        (
            r#"after: {x: 1} | {x: 2}, if after.size > 15 {error("big")}"#,
            &["after.x", "big"],
        ),
        (
            r#"after: {size: 1, none: a?: 1}, if after.none == _|_ {error("none")}"#,
            &["after.size", "none"],
        ),
    ]);
}

#[test]
fn a_helper_that_undoes_its_own_guard_is_still_circular() {
    let rule = each("after: _, _seen: {}, if _seen.a == _|_ {_seen: a: 1}");
    check(&rule, &creating(json!({})), "").says("circular");
}

#[test]
fn a_clause_that_fails_hides_no_other_finding() {
    let lacks = |path: &str| format!("{path} is absent, and the rule reads it");
    let (none, other) = (lacks("after.none"), lacks("after.other"));
    finds(&[
        (
            r#"if after.none {}, if after.other {}, error("too")"#,
            &[&none, &other, "too"],
        ),
        (
            "after: {none: bool, size: 1}, if after.none {}",
            &["after.none", "after.size"],
        ),
        (
            r#"for k in ["none", "size"] if after[k] > 1 {error(k)}"#,
            &[&none, "size"],
        ),
        (
            "if after.size > 1 {after: n: *3 | int}, if after.n == 3 {after: size: 1}",
            &["after.size"],
        ),
    ]);
}

#[test]
fn defaults_and_values_that_the_rule_builds_are_its_own() {
    finds(&[
        (
            r#"after: n: *3 | int, if after.n == 3 {after: size: 1}"#,
            &["after.size"],
        ),
        (
            r#"after: o: n: *3 | int, if after.o != _|_ {after: o: m: 1}"#,
            &["after.o.m"],
        ),
        (
            r#"after: tags: c: *"" | string, if len(after.tags) == 3 {error("three")}"#,
            &["three"],
        ),
        (
            r#"after: all: [...{on: *true | bool, n: 1}], for one in after.all if one.on {error("on \(one.n)")}"#,
            &["after.all.1.n", "on 1", "on 7"],
        ),
        (
            r#"if (after & {size: 1}) == _|_ {error("other")}"#,
            &["other"],
        ),
        (r#"if (after.tags & {c: 1}) != _|_ {error("added")}"#, &[]),
    ]);
}
