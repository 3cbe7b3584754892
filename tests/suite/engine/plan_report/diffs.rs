//! What a terminal shows of a change, and what it folds away.

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use serde_json::{Value, json};

use super::assert_in_order;
use crate::engine::{applied, apply};
use crate::hcl::tofu::Estate;
use crate::support::{Scratch, need};

/// The lines between the braces of the one block that changing `extra` gives.
fn diff(old: &str, new: &str, flags: &str) -> String {
    let body = |extra| format!(r#"a: #Object & {{name: "a", secret: "hunter2", extra: {extra}}}"#);
    let root = applied(&body(old));
    let ran = root.declare(&body(new)).run(&format!("plan {flags}"));
    let printed = ran.succeeds().never_says("hunter2").stdout;
    let (start, end) = (
        printed.find("  ~     extra:"),
        printed.find("  ~     revision: "),
    );
    let lines = printed[start.unwrap()..end.unwrap()].lines();
    lines
        .filter(|it| !it.starts_with("        id:") && !it.starts_with("        name:"))
        .map(|it| it.to_owned() + "\n")
        .collect()
}

#[test]
fn a_replacement_has_its_causes_and_a_count_of_what_stays() {
    let body =
        |name| format!(r#"web: id: #Object & {{name: "{name}", value: "w", secret: "{name}!"}}"#);
    let root = applied(&body("old"));
    root.declare(&body("new")).run("plan").says(
        r#"
pravo will perform the following actions:

  # web.id (test_object) must be replaced
  # (its configuration changed)
  # (name cannot change in place)
-/+ web: id: {
  ~     id:       "old" -> (known after apply)
  ~     name:     "old" -> "new" # forces replacement
  ~     revision: 1 -> (known after apply)
  ~     secret:   (sensitive)
        # 2 unchanged attributes
    }

Plan: 1 to add, 0 to change, 1 to destroy.
Graph: planned 1 · refreshed 1
"#,
    );
    let all = root.run("plan -v").never_says("unchanged attribute");
    all.says("        rule:     []\n  ~     secret:   (sensitive)\n        value:    \"w\"\n");
}

#[test]
fn nested_values_show_only_their_own_changes() {
    let shown = diff(
        r#"{hosts: ["a", "c", "d"], "max-size": 1, gone: true, same: [1, 2]}"#,
        r#"{hosts: ["a", "b", "c", "d"], "max-size": 2, same: [1, 2]}"#,
        "",
    );
    let expected = r#"  ~     extra:    {
  -         gone:       true
  ~         hosts:      [
                "a"
  +             "b"
                # 2 unchanged elements
            ]
  ~         "max-size": 1 -> 2
            # 1 unchanged attribute
        }
"#;
    assert_eq!(shown, expected);
}

#[test]
fn an_element_is_known_by_its_name_when_another_comes_before_it() {
    let shown = diff(
        r#"[{name: "web", image: "web:1", port: 80}]"#,
        r#"[{name: "proxy", image: "proxy:1"}, {name: "web", image: "web:2", port: 80}]"#,
        "",
    );
    let expected = r#"  ~     extra:    [
  +         {
  +             image: "proxy:1"
  +             name:  "proxy"
            }
  ~         {
  ~             image: "web:1" -> "web:2"
                name:  "web"
                # 1 unchanged attribute
            }
        ]
"#;
    assert_eq!(shown, expected);
}

#[test]
fn rules_without_names_are_paired_by_likeness_and_keep_their_ports() {
    let rule = |port, from, more| {
        format!(r#"{{port: {port}, protocol: "tcp", from: ["{from}"], self: false{more}}}"#)
    };
    let [inside, all] = ["10.0.0.0/16", "0.0.0.0/0"];
    let old = [rule(443, all, r#", note: """#), rule(22, inside, "")];
    let new = [rule(8, "::/0", ""), rule(443, all, ""), rule(22, all, "")];
    let shown = diff(
        &format!("[{}]", old.join(",")),
        &format!("[{}]", new.join(",")),
        "",
    );
    assert!(
        shown
            .lines()
            .all(|it| !it.contains("port") || !it.contains("->")),
        "{shown}"
    );
    assert_in_order(
        &shown,
        &[
            "port:     8",
            r#""10.0.0.0/16" -> "0.0.0.0/0""#,
            "port:     22\n",
            "# 1 unchanged",
        ],
    );
}

#[test]
fn a_block_that_occurs_once_takes_two_lines_and_a_denial_stays_one() {
    let policy = |action| format!(r#"[{{Effect: "Deny", Action: "{action}", Resource: "*"}}]"#);
    let expected = r#"  ~     extra:    [{
  ~         Action: "iam:*" -> "iam:Get*"
            Effect: "Deny"
            # 1 unchanged attribute
        }]
"#;
    assert_eq!(diff(&policy("iam:*"), &policy("iam:Get*"), ""), expected);
}

#[test]
fn long_text_is_compared_by_line_and_cannot_steer_the_terminal() {
    let text = |last| format!(r#""1\n2\n3\n4\n5\n6\n7\n8\n{last}""#);
    let expected = r#"  ~     extra:    """
            # 5 unchanged lines
            6
            7
            8
  -         end
  +         \u001b[2K
        """
"#;
    assert_eq!(diff(&text("end"), &text(r"\u001b[2K"), ""), expected);
    assert!(diff(&text("a"), &text("b"), "-v").contains("            1\n            2\n"));
}

#[test]
fn a_change_that_cannot_be_seen_is_named() {
    for (old, new, expected) in [
        (
            r#""a\nb\n""#,
            r#""a\r\nb\n""#,
            "  -         a # LF\n  +         a # CRLF\n",
        ),
        (
            r#""a\nb\n""#,
            r#""a\nb""#,
            "  -         b\n  +         b # no newline at the end\n",
        ),
        (
            r#""a\nb\n""#,
            r#""a \nb\n""#,
            "  -         a\n  +         a  # trailing space\n",
        ),
        (r#""a\nb""#, r#""a\u200b\nb""#, r"  +         a\u200b"),
        (r#""a\n""#, r#""a\r\n""#, r#""a\n" -> "a\r\n""#),
    ] {
        let shown = diff(old, new, "");
        assert!(shown.contains(expected), "{shown}");
    }
}

#[test]
fn json_in_a_string_is_compared_by_member() {
    let expected = r#"  ~     extra:    json.Marshal({
  ~         Action: "s3:Get" -> "*"
  +         Sid:    null
            # 1 unchanged attribute
        })
"#;
    let policy = |rest| format!(r##"#"{{"Effect":"Allow",{rest}}}"#"##);
    let old = policy(r#""Action":"s3:Get""#);
    assert_eq!(
        diff(&old, &policy(r#""Action":"*","Sid":null"#), ""),
        expected
    );
    assert!(diff(&old, &policy(r#" "Action":"s3:Get""#), "").contains(r#"", \"Action"#));
}

#[test]
fn an_output_shows_the_part_of_it_that_changes() {
    let body =
        |n| format!(r#"o: #Output & {{value: {{a: 1, b: {n}}}}}, n: #Output & {{value: {n}}}"#);
    let root = applied(&body(1));
    let printed = root.declare(&body(2)).run("plan").stdout;
    assert_in_order(
        &printed,
        &[
            "n: 1 → 2\n",
            "o: {\n",
            "b: 1 -> 2\n",
            "# 1 unchanged attribute\n",
        ],
    );
}

/// An image that is bumped in a deployment, in its JSON, and in its YAML.
#[test]
#[ignore = "slow: runs OpenTofu"]
fn an_update_of_one_attribute_takes_no_more_lines_than_in_opentofu() {
    let main = |bumped: &str| {
        let object = |name: &str, argument: &str| {
            let argument = argument.replace(
                "VALUE",
                if name == bumped {
                    "local.v2"
                } else {
                    "local.v1"
                },
            );
            format!(
                "resource \"test_object\" \"{name}\" {{\n  name = \"{name}\"\n  \
                 tags = {{ team = \"a\", tier = \"b\" }}\n  {argument}\n}}\n"
            )
        };
        let locals = [1, 2].map(|version| {
            let env =
                Vec::from_iter((0..12).map(|n| json!({"name": format!("V{n}"), "value": "x"})));
            let web =
                json!({"name": "web", "image": format!("web:{version}"), "env": env, "tty": false});
            let pod =
                json!({"containers": [web, {"name": "proxy", "image": "proxy:1"}], "dns": "x"});
            let spec = json!({"replicas": 2, "template": {"labels": {"app": "web"}, "spec": pod}});
            format!(
                "locals {{\n  v{version} = {}\n}}\n",
                json!({"kind": "Deployment", "spec": spec})
            )
        });
        let objects = [
            object("plain", "extra = VALUE"),
            object("json", "value = jsonencode(VALUE)"),
            object("yaml", "value = yamlencode(VALUE)"),
            object(
                "short",
                "value = VALUE.spec.template.spec.containers[0].image",
            ),
        ];
        locals.concat() + &objects.concat()
    };
    let estate = need!(Estate::new(&main("")));
    estate.tofu_apply("");
    let ours = need!(Estate::new(""));
    ours.write("module/main.tf", main(""))
        .write("module/versions.tf", estate.read("versions.tf"));
    ours.write("main.tf", "module \"m\" {\n  source = \"./module\"\n}\n");
    ours.run("migrate").succeeds();
    apply(&ours);
    for name in ["plain", "json", "yaml", "short"] {
        estate.write("main.tf", main(name));
        ours.write("module/main.tf", main(name));
        let theirs = estate
            .tofu("plan -no-color")
            .succeeds()
            .says("1 to change")
            .stdout;
        let printed = ours
            .run("plan")
            .succeeds()
            .says("1 to change")
            .says("web:2")
            .stdout;
        let [ours, theirs] = [&printed, &theirs].map(|it| it.lines().count());
        assert!(
            ours <= theirs,
            "{name}: {ours} lines, and OpenTofu has {theirs}:\n{printed}"
        );
    }
}

fn values() -> impl Strategy<Value = Value> {
    let texts = [
        "",
        "a",
        "a\nb\n",
        "a\r\nb\n",
        "a\nb",
        "[1]",
        "[ 1]",
        r#"{"a":null}"#,
        "{}",
    ];
    let leaf = prop_oneof![
        (0..3).prop_map(Value::from),
        any::<bool>().prop_map(Value::from),
        proptest::sample::select(texts.to_vec()).prop_map(Value::from),
    ];
    leaf.prop_recursive(3, 12, 4, |inner| {
        let key = proptest::sample::select(vec!["name", "a", "b"]).prop_map(String::from);
        prop_oneof![
            proptest::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
            proptest::collection::btree_map(key, inner, 0..3).prop_map(|it| json!(it)),
        ]
    })
}

/// Makes an edit somewhere inside a value. `path` chooses the way down.
fn edited(mut value: Value, path: &[usize], part: Value) -> Value {
    let mut at = &mut value;
    for step in path {
        let count = at
            .as_array()
            .map(Vec::len)
            .or(at.as_object().map(|it| it.len()));
        let Some(count @ 1..) = count else { break };
        at = match at {
            Value::Array(elements) => &mut elements[step % count],
            other => other
                .as_object_mut()
                .unwrap()
                .values_mut()
                .nth(step % count)
                .unwrap(),
        };
    }
    *at = part;
    value
}

#[test]
fn a_value_has_a_marked_line_exactly_if_it_changes() {
    let edit = (
        values(),
        proptest::collection::vec(0..4usize, 0..4),
        values(),
    );
    let mut runner = proptest::test_runner::TestRunner::deterministic();
    let scratch = Scratch::new();
    scratch.write(
        "rules.cue",
        "import \"pravo.dev/pravo\"\nany: pravo.#Policy & {rule: summary: destroy: 0}",
    );
    for _ in 0..6 {
        let pairs = Vec::from_iter((0..60).map(|_| {
            let (old, path, part) = edit.new_tree(&mut runner).unwrap().current();
            (old.clone(), edited(old, &path, part))
        }));
        let changes = pairs.iter().enumerate().map(|(n, (old, new))| {
            let change = json!({"actions": ["update"], "before": {"x": old}, "after": {"x": new}});
            json!({"address": format!("a.n{n}"), "mode": "managed", "type": "a", "name": "n", "change": change})
        });
        let plan = json!({"format_version": "1.2", "resource_changes": Vec::from_iter(changes)});
        let ran = scratch
            .write("plan.json", plan.to_string())
            .run("check -p rules.cue plan.json --markdown");
        let page = ran.succeeds().stdout;
        let diffs = Vec::from_iter(page.split("```diff\n").skip(1));
        assert_eq!(diffs.len(), pairs.len());
        for (diff, (old, new)) in diffs.iter().zip(&pairs) {
            // A line that opens a struct, a list or a text only says that something in it changes.
            let is_opening = |line: &str| line.starts_with('!') && !line.contains(" -> ");
            let mut lines = diff.lines().filter(|line| !is_opening(line));
            let is_marked = lines.any(|line| line.starts_with(['+', '-', '!']));
            assert_eq!(is_marked, old != new, "{old} to {new}:\n{diff}");
        }
    }
}

#[test]
fn a_malformed_plan_of_opentofu_is_refused_with_the_place() {
    let scratch = Scratch::new();
    let plan = r#"{"format_version": "1.2", "resource_changes": [{"address": 7}]}"#;
    scratch.write("plan.json", plan);
    let refused = scratch.run("show plan.json").exits(1);
    refused.says("expected a string at line 1 column");
}
