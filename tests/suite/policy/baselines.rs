//! An entry of a baseline waives one finding.

use serde_json::{Value, json};

use super::kit::*;
use crate::support::Scratch;

const FOREIGN: &str =
    r#"after: _, for c in after.all if c.image !~ "^ok" {error("\(c.image) is foreign")}"#;
const PATTERN: &str = r#"after: all: [...{image: =~"^ok"}]"#;

/// The report on a change with containers of these images. `-` is one that has none.
fn report(rule: &str, images: &str, baseline: &Value, flags: &str) -> Value {
    let container = |image| match image {
        "-" => json!({}),
        image => json!({"image": image}),
    };
    let input = creating(json!({"all": Value::from_iter(images.split(' ').map(container))}));
    let scratch = Scratch::new();
    scratch
        .write("p.cue", rule)
        .write("in.json", input.to_string());
    scratch.write("known.json", baseline.to_string());
    let ran = scratch.run(&format!(
        "check -p p.cue in.json --json --baseline known.json {flags}"
    ));
    let report = ran.json();
    ran.exits(if report["summary"]["violated"] == 0 {
        0
    } else {
        5
    });
    report
}

fn left(rule: &str, images: &str, baseline: &Value) -> u64 {
    let report = report(rule, images, baseline, "");
    report["summary"]["violated"].as_u64().unwrap()
}

fn nothing() -> Value {
    json!({"findings": []})
}

#[test]
fn an_entry_follows_its_finding_through_a_list_and_waives_no_other() {
    for rule in [FOREIGN, PATTERN].map(each) {
        let first = report(&rule, "- a a b", &nothing(), "");
        let second = report(&rule, "- a a b", &first, "");
        for known in [&first, &second] {
            for (images, new) in [
                ("ok b a - a", 0),
                ("a", 0),
                ("a a a", 1),
                ("- c", 1),
                ("- - b b", 2),
            ] {
                assert_eq!(left(&rule, images, known), new, "{rule}{images}");
            }
        }
    }
}

#[test]
fn the_time_in_a_message_is_no_part_of_a_finding() {
    let window = package("p: pravo.#Policy & {rule: policies.#ChangeWindow}");
    let stamped = "now: string\n".to_owned() + &each(r#"error("at \(now)")"#);
    for rule in [window, stamped] {
        let known = report(&rule, "a", &nothing(), "--at 2027-03-06T03:00:00Z");
        let later = report(&rule, "a", &known, "--at 2027-03-07T21:17:05Z");
        assert_eq!(column(&later, "verdict"), ["waived"]);
    }
    // A date in the document is a value like any other.
    let known = report(&each(FOREIGN), "2020-01-01", &nothing(), "");
    assert_eq!(left(&each(FOREIGN), "2020-01-02", &known), 1);
}

#[test]
fn a_report_without_fingerprints_waives_what_it_lists_and_no_more() {
    let listing = |path: Value, verdict: &str, message: &str| json!({"findings": [{"policy": "p", "addr": "a", "path": path, "verdict": verdict, "message": message}]});
    let image = || json!("after.all.0.image");
    let (bound, listed) = (
        r#"invalid value "a" (out of bound =~"^ok")"#,
        r#"2 errors in empty disjunction: conflicting values "x" and "a"; conflicting values "y" and "a""#,
    );
    let enumeration = r#"after: all: [...{image: "x" | "y"}]"#;
    for (rule, known) in [
        (PATTERN, listing(image(), "violated", bound)),
        (
            PATTERN,
            listing(
                image(),
                "waived",
                &format!("{bound} (waived by the baseline)"),
            ),
        ),
        (
            PATTERN,
            listing(
                image(),
                "waived",
                &format!("{bound} (waived until never: (why))"),
            ),
        ),
        (enumeration, listing(image(), "violated", listed)),
        (FOREIGN, listing(Value::Null, "violated", "a is foreign")),
    ] {
        let counts = ["a", "b", "b a"].map(|images| left(&each(rule), images, &known));
        assert_eq!(counts, [0, 1, 1], "{known}");
    }
    // Such a report lists equal errors once, but equal conflicts each at its index.
    assert_eq!(
        left(
            &each(FOREIGN),
            "a a",
            &listing(Value::Null, "violated", "a is foreign")
        ),
        0
    );
    assert_eq!(
        left(&each(PATTERN), "a a", &listing(image(), "violated", bound)),
        1
    );
}

/// Within the cap on memory.
#[test]
fn one_change_may_have_very_many_findings() {
    const MANY: usize = 20_000;
    let all = (0..MANY).map(|n| json!({"image": format!("i{n}"), "key": format!("secret-{n}")}));
    let mut input = creating(json!({"all": Value::from_iter(all)}));
    input["changes"][0]["sensitive"] = json!([["all", 0, "key"]]);
    let scratch = Scratch::new();
    scratch.write("p.cue", each(&format!("{FOREIGN}\n{PATTERN}")));
    scratch.write("in.json", input.to_string());
    let ran = scratch
        .run_capped("check -p p.cue in.json --format sarif")
        .exits(5);
    assert_eq!(ran.stdout.matches("\"ruleId\"").count(), 2 * MANY);
}

/// The paths of the findings that a baseline made from `earlier` leaves in `later`.
fn new_paths(rule: &str, earlier: &Value, later: &Value) -> Vec<String> {
    let scratch = Scratch::new();
    scratch.write("p.cue", each(rule));
    scratch.write("earlier.json", earlier.to_string());
    scratch.write("later.json", later.to_string());
    let known = scratch.run("check -p p.cue earlier.json --json").json();
    scratch.write("known.json", known.to_string());
    let ran = scratch.run("check -p p.cue later.json --json --baseline known.json");
    let findings = ran.json()["findings"].as_array().unwrap().clone();
    let new = findings.iter().filter(|it| it["verdict"] != "waived");
    new.map(|it| it["path"].as_str().unwrap().into()).collect()
}

#[test]
fn an_element_that_has_a_name_is_told_by_it() {
    let rule = "after: all: [...{privileged: false}]";
    let with = |names: &[&str]| {
        let all = names
            .iter()
            .map(|name| json!({"name": name, "privileged": true}));
        creating(json!({"all": Value::from_iter(all)}))
    };
    for later in [with(&["new", "old"]), with(&["new"])] {
        assert_eq!(
            new_paths(rule, &with(&["old"]), &later),
            ["after.all.0.privileged"]
        );
    }
}

#[test]
fn each_fault_below_a_secret_key_is_a_finding() {
    let with = |keys: Value| {
        let mut plan = creating(json!({"vault": keys}));
        plan["changes"][0]["sensitive"] = json!([["vault"]]);
        plan
    };
    let (earlier, later) = (with(json!({"a": "x"})), with(json!({"a": "x", "b": "x"})));
    let new = new_paths(r#"after: vault: [string]: =~"^ENC""#, &earlier, &later);
    assert_eq!(new, [r#"after.vault."(sensitive)""#]);
}

#[test]
fn an_entry_for_an_unknown_in_resources_waives_it_as_a_release_wrote_it() {
    let scratch = Scratch::new();
    let change = json!({"actions": ["create"], "after": {}, "after_unknown": {"size": true}});
    let entry =
        json!({"address": "t.a", "mode": "managed", "type": "t", "name": "a", "change": change});
    scratch.write(
        "plan.json",
        json!({"format_version": "1.2", "resource_changes": [entry]}).to_string(),
    );
    scratch.write("p.cue", "resources: [...{values: size: 1}]");
    let message = "undecided: resources.0.values.size is known only after apply";
    let listed = json!({"policy": "p", "addr": "t.a", "path": "values.size", "message": message});
    scratch.write("known.json", json!({"findings": [listed]}).to_string());
    scratch
        .run("check -p p.cue plan.json")
        .exits(5)
        .says("values.size of t.a");
    scratch
        .run("check -p p.cue plan.json --baseline known.json")
        .succeeds();
}

#[test]
fn no_baseline_hides_a_rule_over_all_changes_that_could_not_be_evaluated() {
    let exit = |rule: &str, odd: &Value, size: u32| {
        let sizes = |size| {
            let sound = change("b", "create", json!({"size": size}));
            plan([change("a", "create", odd.clone()), sound]).to_string()
        };
        let scratch = Scratch::new();
        scratch.write("p.cue", with_imports(&format!("changes: [...]\n{rule}")));
        scratch.write("then.json", sizes(3));
        scratch.write("now.json", sizes(size));
        let known = scratch.run("check -p p.cue then.json --json").exits(5);
        scratch.write("known.json", known.stdout);
        scratch.run("check -p p.cue now.json --baseline known.json")
    };
    let sum = "_total: list.Sum([for c in changes {c.after.size}]) & <=10";
    let named = r#"_big: {for c in changes if c.after.size > 10 {(c.addr): error("big")}}"#;
    let count = "_count: len([for c in changes if c.after.size > 10 {c}]) & 0";
    let bounded = "_total: list.Sum([for c in changes {c.after.size & <5000}]) & <=10";
    let odd = [json!("x"), json!(null), unknown()].map(|size| json!({"size": size}));
    for rule in [sum, named, count, bounded] {
        for odd in odd.iter().chain([&json!({})]) {
            exit(rule, odd, 3000).exits(5);
        }
    }
    // A rule that was evaluated to its end has a finding like any other.
    for rule in [sum, named, count] {
        exit(rule, &json!({"size": 30}), 3).succeeds();
        exit(rule, &json!({"size": 30}), 3000).exits(5);
    }
}
