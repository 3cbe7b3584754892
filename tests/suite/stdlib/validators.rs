//! Validators on values that are wrong, unknown or sensitive.

use serde_json::json;

use super::{evaluate, refused};
use crate::support::{Ran, Scratch};

const SECRET: &str = "hunter2";

/// Judges one change by a template for it.
fn judge(package: &str, template: &str) -> Ran {
    let unknown = json!({"$unknown": true});
    let after = json!({
        "later": unknown,
        "limits": {"cpu": 1},
        "ports": [80, unknown],
        "twice": [80, unknown, 80],
        "password": SECRET,
        "document": json!({SECRET: SECRET}).to_string(),
    });
    let change = json!({
        "addr": "a", "mode": "managed", "type": "thing", "name": "a", "action": "create",
        "after": after, "sensitive": [["password"], ["document"]],
    });
    let scratch = Scratch::new();
    let plan = json!({"format": 1, "changes": [change]});
    scratch.write("plan.json", plan.to_string());
    let rule = format!("{}changes: [...{{{template}}}]", super::import(package));
    scratch.write("rule.cue", rule);
    scratch.run("check -p rule.cue plan.json --json")
}

/// The numbers of findings that are violated and undecided.
#[track_caller]
fn counts(ran: &Ran) -> [u64; 2] {
    let report = ran.json();
    ["violated", "undecided"].map(|key| report["summary"][key].as_u64().expect(&ran.stdout))
}

#[test]
fn an_unknown_decides_nothing() {
    for (package, template) in [
        ("list", "after: ports: list.UniqueItems"),
        ("list", "after: ports: list.Contains(443)"),
        (
            "text/template",
            r#"after: _, _text: "a" & template.Execute("{{.}}", after.ports)"#,
        ),
        (
            "encoding/toml",
            r#"after: _, _text: "a" & toml.Marshal({p: after.ports})"#,
        ),
        (
            "crypto/ed25519",
            "after: _, _ok: true & ed25519.Valid('k'*32, after.later, 's')",
        ),
        ("list", "after: ports: list.MatchN(0, 22)"),
        ("", "after: limits: matchN(0, [if after.later {{cpu: 1}}])"),
        (
            "strings",
            r#"after: _, _name: "a" & strings.MinRunes(len(after.later))"#,
        ),
        (
            "struct",
            "after: _, _tags: {if after.later {a: 1}} & struct.MinFields(1)",
        ),
    ] {
        assert_eq!(counts(&judge(package, template)), [0, 1], "{template}");
    }
}

#[test]
fn what_is_known_may_decide_despite_an_unknown() {
    for (template, expected) in [
        ("after: twice: list.UniqueItems", [1, 0]),
        ("after: ports: list.MatchN(>2, int)", [1, 0]),
        ("after: ports: list.Contains(80)", [0, 0]),
        ("after: ports: list.MinItems(2)", [0, 0]),
    ] {
        assert_eq!(counts(&judge("list", template)), expected, "{template}");
    }
}

#[test]
fn no_reason_quotes_a_secret() {
    for (package, template) in [
        ("", r#"after: password: matchN(1, ["a"])"#),
        ("", r#"after: password: matchIf(_, =~"^a", _)"#),
        ("time", "after: password: time.Time"),
        ("net", r#"after: _, _ip: "::" & net.InCIDR(after.password)"#),
        ("encoding/json", "after: document: json.Validate(close({}))"),
        (
            "encoding/yaml",
            "after: document: yaml.Validate({[_]: int})",
        ),
    ] {
        let ran = judge(package, template)
            .exits(5)
            .says("(sensitive)")
            .never_says(SECRET);
        assert_eq!(counts(&ran), [1, 0], "{template}");
    }
}

#[test]
fn no_call_gives_a_secret_away_in_its_result_or_its_error() {
    for (package, call) in [
        (
            "text/template",
            r#"template.Execute("{{.password}}", {password: after.password})"#,
        ),
        (
            "text/template",
            r#"template.Execute("{{\(after.password)}}", 1)"#,
        ),
        (
            "text/template",
            r#"template.Execute("{{template `\(after.password)`}}", 1)"#,
        ),
        ("encoding/toml", "toml.Marshal({p: after.password})"),
        ("encoding/toml", "toml.Marshal({(after.password): [null]})"),
        ("encoding/toml", "toml.Unmarshal(after.document)"),
        ("crypto/ed25519", "ed25519.Valid(after.password, 'm', 's')"),
    ] {
        let ran = judge(
            package,
            &format!("after: _, _result: (\"\" | true) & {call}"),
        );
        assert_eq!(counts(&ran.exits(5).never_says(SECRET)), [1, 0], "{call}");
    }
}

#[test]
fn a_failure_names_the_validator_and_the_reason() {
    for (package, value, reason) in [
        (
            "list",
            "[1] & list.MinItems(2)",
            "list.MinItems(2)): its length is 1",
        ),
        (
            "list",
            "[1, 2, 1] & list.UniqueItems",
            "elements 0 and 2 are equal",
        ),
        (
            "time",
            r#""1d" & time.Duration"#,
            "time.Duration()): invalid duration",
        ),
        (
            "",
            "{a: 1} & matchN(1, [{a: 2}])",
            "0 matched, expected 1; the first fails with a:",
        ),
        (
            "encoding/yaml",
            r#""a: [1]" & yaml.Validate({a: [2]})"#,
            "yaml.Validate): a.0: conflicting",
        ),
    ] {
        refused(evaluate(package, &format!("x: {value}")))
            .says("x: invalid value")
            .says(reason);
    }
}
