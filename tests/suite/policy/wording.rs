//! A finding gives the policy's description, the path, the value found and what was wanted.

use serde_json::json;

use super::kit::*;
use crate::support::Scratch;

/// A template, and after `=>` its one finding.
const CASES: &str = r#"
after: type: "x" => after.type is "m5"; wanted: "x"
after: type: int => after.type is "m5"; wanted: an int
after: type: <5 => after.type is "m5"; wanted: <5
after: tags: "x" => after.tags is a struct; wanted: "x"
after: size: >1 & <10 => after.size is 20; wanted: <10
after: type: =~"^t" => after.type is "m5"; wanted: =~"^t"
after: type: strings.HasPrefix("t") => after.type is "m5"; wanted: strings.HasPrefix("t")
after: type: "a" | "b" => after.type is "m5"; allowed: "a", "b"
after: type: or(["a", "b"]) => after.type is "m5"; allowed: "a", "b"
#T: "a" | "b", after: type: #T | "c" | =~"^z" => after.type is "m5"; allowed: "a", "b", "c", =~"^z"
after: type: ("m5" | "b") & =~"^t" => after.type is "m5"; wanted: =~"^t"
after: size: or(list.Range(0, 14, 1)) => after.size is 20; allowed: 0, 1, 2, 3, 4, 5, 6, 7 and 6 more
after: tags: {a: "p", q: 1} | {a: "r"} => after.tags.a is "y"; allowed: "p", "r"
after: tags: {a: "p"} | {c: int} => after.tags fits no alternative: (1) after.tags.c is absent; wanted: an int, (2) after.tags.a is "y"; wanted: "p"
after: none: true => after.none is absent; wanted: true
after: none!: "a" | "b" => after.none is absent; allowed: "a", "b"
after: _, if after.tags.c == 1 {error("no")} => after.tags.c is absent, and the rule reads it
after: tags: close({a: _, c?: _}) => after.tags.b is ""; that key is not allowed; allowed keys: a, c
after: _, #Tags: {a: _}, _copy: {#Tags} & after.tags => _copy.b is given; that key is not allowed; allowed keys: a
after: all: [_] => after.all is a list of 2; wanted: a list of 1
after: all: [_, _, _, ...] => after.all is a list of 2; wanted: a list of at least 3
after: all: list.MaxItems(1) => after.all is a list; wanted: list.MaxItems(1) (its length is 2)
after: doc: json.Validate({a: <3}) => after.doc is "{\"a\":5}"; wanted: json.Validate({a: <3}) (a is 5; wanted: <3)
after: _, _ok: true & (after.size < after.all[1]) => _ok is false; wanted: true (after.size < after.all[1], where after.size is 20, after.all[1] is 7)
after: _, _n: len(after.all) & <2 => _n is 2; wanted: <2 (len(after.all), where after.all is a list of 2)
after: pin: "a" | "b" => after.pin is (sensitive); allowed: "a", "b"
after: type: after.pin => after.type is (sensitive); wanted: (sensitive)
after: _, _ok: true & (after.pin == "a") => _ok is (sensitive); wanted: true (after.pin == "a", where after.pin is (sensitive))
after: copy: "a" => after.copy is "(sensitive)…; wanted: "a"
"#;

#[test]
fn each_kind_of_finding_says_what_is_there_and_what_is_wanted() {
    let secret = "Zq8".repeat(100);
    let mut plan = creating(json!({
        "type": "m5", "size": 20, "tags": {"a": "y", "b": ""}, "all": [1, 7],
        "doc": r#"{"a":5}"#, "pin": secret, "copy": secret,
    }));
    plan["changes"][0]["sensitive"] = json!([["pin"]]);
    let mut wrong = String::new();
    for (template, expected) in CASES
        .trim()
        .lines()
        .map(|it| it.split_once(" => ").unwrap())
    {
        let report = check(&each(template), &plan, "--json").exits(5).json();
        let messages = column(&report, "message");
        if messages != [expected] {
            wrong += &format!("\n{template}\n{}\n", messages.join("\n"));
        }
    }
    assert!(wrong.is_empty(), "{wrong}");
}

#[test]
fn every_format_has_the_description_and_the_statement() {
    let scratch = Scratch::new();
    let policy = r#"p: pravo.#Policy & {
        description: "Pods are\nsmall."
        rule: changes: [...{after: size: 1 | 2}]
    }"#;
    let mut pod = object("Pod", "web");
    pod["size"] = 3.into();
    scratch.write("r.cue", package(policy));
    scratch.write("in.json", review("CREATE", pod).to_string());
    for format in ["text", "json", "sarif", "junit", "github", "admission"] {
        let ran = scratch.run(&format!("check -p r.cue in.json --format {format}"));
        let ran = ran.exits(5).says("Pods are small.");
        ran.says("after.size is 3; allowed: 1, 2")
            .never_says("after.size: ");
    }
}

#[test]
fn a_refusal_takes_the_description_from_the_root() {
    let mut scratch = crate::support::need!(Scratch::with_providers(&["local"]));
    let declare = |scratch: &Scratch, description: &str, resource: &str| {
        let policy = format!(
            r#"p: pravo.#Policy & {{description: "{description}", rule: changes: [...{{after: content: "a" | "b"}}]}}"#
        );
        let root =
            "package rules\nimport \"pravo.dev/providers/hashicorp/local\"\n$f: local.#Provider";
        scratch.write("policy.cue", package(&policy));
        scratch.write("main.cue", format!("{root}\n{resource}\n"));
    };
    declare(&scratch, "At first.", "");
    scratch.run("init").succeeds();
    let made = scratch
        .run("id new --ci --name ada --out ada.id")
        .succeeds();
    scratch.write(
        ".pravo/access/readers.txt",
        made.stdout.lines().last().unwrap().trim(),
    );
    scratch.set("PRAVO_IDENTITY", scratch.path("ada.id"));
    scratch
        .run("protect init --encrypt --yes --allow-local")
        .succeeds();
    scratch.run("apply --auto-approve").succeeds();
    declare(
        &scratch,
        "Edited.",
        r#"f: $f.#Resource.local_file & {filename: "f", content: "c"}"#,
    );
    let ran = scratch.run("plan").exits(5).says("the policy p@1");
    ran.says("changes.0: after.content is \"c\"; allowed: \"a\", \"b\":\n    p:")
        .says("\nwhy: Edited.");
}
