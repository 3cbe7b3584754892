//! Levels, waivers and baselines, and the forms of a report.

use serde_json::{Value, json};

use super::kit::*;
use crate::support::Scratch;

fn tiers(terms: &str) -> String {
    package(&format!(
        "tiers: pravo.#Policy & {{\n\trule: changes: [...{{after: tier: \"t1\"}}]\n{terms}\n}}\n"
    ))
}

fn with_tier(addr: &str, tier: Value) -> Value {
    change(addr, "create", json!({"tier": tier}))
}

#[test]
fn the_level_and_on_unknown_decide_what_refuses() {
    let (wrong, open) = (
        plan([with_tier("a", "t0".into())]),
        plan([with_tier("a", unknown())]),
    );
    for (terms, input, code, level) in [
        ("", &wrong, 5, "deny"),
        ("", &open, 5, "deny"),
        (r#"level: "warn""#, &wrong, 0, "warn"),
        (r#"level: "warn""#, &open, 0, "warn"),
        (r#"level: "dryrun""#, &wrong, 0, "dryrun"),
        (r#"on_unknown: "warn""#, &open, 0, "warn"),
        (r#"on_unknown: "warn""#, &wrong, 5, "deny"),
        (r#"on_unknown: "recheck""#, &open, 5, "deny"),
    ] {
        let report = check(&tiers(terms), input, "--json").exits(code).json();
        assert_eq!(column(&report, "level"), [level], "{terms}");
    }
}

#[test]
fn approvals_cannot_be_counted_without_an_apply() {
    let rule = "summary: add: int\nif summary.add > 1 {approvals: {min: 2, role: \"admin\"}}\n";
    let adding = |count: usize| plan((0..count).map(|n| with_tier(&format!("r{n}"), json!(1))));
    check(rule, &adding(1), "").exits(0);
    check(rule, &adding(2), "")
        .exits(5)
        .says("only pravo apply")
        .says("1 undecided");
}

#[test]
fn a_waiver_lifts_findings_at_its_addresses_until_it_expires() {
    let addresses = [
        "cache.old",
        "cache.older",
        "cacheXold",
        "Pod/sys/a",
        "Pod/shop/sys/",
        "a[1]",
    ];
    let mut changes = addresses.map(|addr| with_tier(addr, "t0".into()));
    changes[3]["after"]["tier"] = unknown();
    let rule = tiers(
        r#"waivers: [
            {addr: "cache.old", until: "2027-03-01T00:00:00Z", reason: "moving"},
            {addr: "Pod/sys/*", until: "never", reason: "system"},
            {addr: "*[*]", until: "2027-03-01T02:00:00+01:00", reason: "lists"},
        ]"#,
    );
    let at = |time: &str| {
        check(
            &rule,
            &plan(changes.clone()),
            &format!("--json --at {time}"),
        )
        .exits(5)
        .json()
    };
    let (before, after) = (at("2027-02-28T23:59:59Z"), at("2027-03-01T00:00:00Z"));
    assert_eq!(
        column(&before, "verdict"),
        [
            "waived", "violated", "violated", "waived", "violated", "waived"
        ]
    );
    assert!(column(&before, "message")[0].contains("moving"));
    assert_eq!(column(&after, "verdict")[0], "violated");
    assert!(column(&after, "message")[0].contains("expired at 2027-03-01T00:00:00Z"));
    assert_eq!(after["summary"]["waived"], 2);

    let whole_plan = package(
        r#"p: pravo.#Policy & {rule: summary: add: 0, waivers: [{addr: "*", until: "never", reason: "all"}]}"#,
    );
    check(&whole_plan, &creating(json!({})), "").exits(5);
}

/// The verdict on each finding, where the change `a` breaks a template and is waived.
fn with_a_waived(rule: &str) -> Vec<String> {
    let waiver = r#"{addr: "a", until: "never", reason: "known"}"#;
    let rule = package(&format!(
        "p: pravo.#Policy & {{rule: {{{rule}}}, waivers: [{waiver}]}}"
    ));
    let gone = change("gone", "delete", json!({"tier": "t1"}));
    let input = plan([with_tier("a", "t0".into()), gone]);
    let report = check(&rule, &input, "--json").exits(5).json();
    let pairs = column(&report, "addr")
        .into_iter()
        .zip(column(&report, "verdict"));
    pairs
        .map(|(addr, verdict)| format!("{addr} {verdict}"))
        .collect()
}

#[test]
fn a_waived_change_does_not_hide_what_else_its_rule_would_find() {
    let rule = r#"changes: [...{addr: string, if addr == "a" {error("not a")}}]
        for c in changes if c.action == "delete" {error("no deletes")}"#;
    assert_eq!(with_a_waived(rule), ["null violated", "a waived"]);

    // One fault, which both changes meet.
    let rule = r#"summary: _
        let share = 1 / (summary.destroy - 1)
        changes: [...{if share > 1 {error("too much")}}]"#;
    assert_eq!(with_a_waived(rule), ["a waived", "gone violated"]);
}

#[test]
fn a_finding_that_the_rest_of_its_rule_needs_cannot_be_waived() {
    let tiered = r#"[for c in changes if c.writes if c.after.tier != "" {c.addr}]"#;
    for rest in [
        format!("_count: len({tiered}) & <1"),
        format!("let tiered = {tiered}\nif tiered[0] != _|_ {{error(\"tiered\")}}"),
    ] {
        // The rest can read a value that is wrong, but not one that is absent.
        let rule = format!("changes: [...{{after: tier: \"t1\"}}]\n{rest}");
        assert_eq!(with_a_waived(&rule), ["null violated", "a waived"]);
        let rule = rule.replace("tier:", "grade:").replace(".tier", ".grade");
        assert_eq!(with_a_waived(&rule), ["a violated"]);
    }
}

#[test]
fn a_waived_change_does_not_lift_a_constraint_on_the_whole_list() {
    let with_tiers = |rest| format!("changes: [...{{after: tier: \"t1\"}}]\n{rest}");
    for rest in [
        "changes: list.MaxItems(1)",
        "changes: list.MatchN(<=1, {addr: string})",
        "changes: matchN(0, [[_, _]])",
        "matchN(0, [{changes: [_, _]}])",
    ] {
        assert_eq!(
            with_a_waived(&with_tiers(rest)),
            ["null violated", "a waived"],
            "{rest}"
        );
    }
}

#[test]
fn a_change_at_which_all_alternatives_for_its_list_fail_cannot_be_waived() {
    let tiers = r#"[...{after: tier: "t1"}]"#;
    let creations = r#"[...{after: tier: "t1", action: "create"}]"#;
    for rule in [
        format!("changes: *{tiers} | {creations}"),
        format!("{{changes: {tiers}}} | {{changes: {creations}}}"),
    ] {
        assert_eq!(with_a_waived(&rule), ["a violated"], "{rule}");
    }
}

#[test]
fn a_baseline_waives_only_what_it_lists() {
    let scratch = Scratch::new();
    scratch.write("r.cue", each("after: {tier: \"t1\", size?: <5}"));
    let old = with_tier("old", "t0".into());
    scratch.write("plan.json", plan([old.clone()]).to_string());
    let baseline = scratch
        .run("check -p r.cue plan.json --format json")
        .exits(5)
        .json();
    scratch.write("baseline.json", baseline.to_string());
    scratch
        .run("check -p r.cue plan.json --baseline baseline.json")
        .exits(0)
        .says("1 waived");

    let mut worse = old;
    worse["after"]["size"] = 9.into();
    scratch.write(
        "next.json",
        plan([with_tier("new", "t0".into()), worse]).to_string(),
    );
    let report = scratch
        .run("check -p r.cue next.json --baseline baseline.json --json")
        .exits(5)
        .json();
    let mut found: Vec<_> = (column(&report, "path").into_iter())
        .zip(column(&report, "verdict"))
        .collect();
    found[1..].sort();
    assert_eq!(
        found,
        [
            ("after.tier", "violated"),
            ("after.size", "violated"),
            ("after.tier", "waived")
        ]
    );
    scratch
        .run("check -p r.cue plan.json --baseline plan.json")
        .exits(1)
        .says("is not a report");
}

/// A refusal, a warning and a waived finding, the first with text that a report must escape.
fn mixed() -> Scratch {
    let rules = package(
        r#"#Named: changes: [...{after: _, if after.data.say != _|_ {error("says \(after.data.say)")}}]
a: pravo.#Policy & {rule: #Named}
b: pravo.#Policy & {rule: changes: [...{name: !="loud"}], level: "warn"}
c: pravo.#Policy & {rule: changes: [...{name: !="loud"}], waivers: [{addr: "*", until: "never", reason: "ok"}]}
d: pravo.#Policy & {rule: summary: destroy: 0}"#,
    );
    let mut loud = object("ConfigMap", "loud");
    loud["data"] = json!({"say": "<b>&\"100%\"\n::error::\u{1b}[0m"});
    let scratch = Scratch::new();
    scratch
        .write("r.cue", rules)
        .write("a,b c.yaml", format!("\n{loud}"));
    scratch.write("review/r.json", review("CREATE", loud).to_string());
    scratch
}

fn report(format: &str) -> crate::support::Ran {
    mixed()
        .run_args(&["check", "-p", "r.cue", "a,b c.yaml", "--format", format])
        .exits(5)
}

#[test]
fn text_names_the_resource_s_line_and_the_rule_s() {
    report("text").says(
        "a,b c.yaml\n  deny a: ConfigMap/shop/loud: says <b>&\"100%\"\\n::error::\\u{1b}[0m\n      at   a,b c.yaml:2\n      rule r.cue:3:59\n",
    )
    .says("\n\n1 input, 1 change, 4 policies: 2 violated, 0 undecided, 1 waived.\n");
}

#[test]
fn only_text_leaves_findings_out() {
    let many = plan((0..250).map(|n| with_tier(&format!("r{n}"), "t0".into())));
    check(&tiers(""), &many, "")
        .exits(5)
        .says("50 more left out")
        .says("250 violated")
        .never_says("r200");
    assert_eq!(findings(&tiers(""), &many).len(), 250);
}

#[test]
fn sarif_has_levels_and_locations_and_no_waived_finding() {
    let sarif = report("sarif").json();
    assert_eq!(sarif["version"], "2.1.0");
    assert_eq!(
        sarif["runs"][0]["tool"]["driver"]["rules"]
            .as_array()
            .unwrap()
            .len(),
        4
    );
    let results = sarif["runs"][0]["results"].as_array().unwrap();
    let levels: Vec<_> = results.iter().map(|result| &result["level"]).collect();
    assert_eq!(levels, ["error", "warning"]);
    assert_eq!(
        results[0]["locations"][0]["physicalLocation"],
        json!({"artifactLocation": {"uri": "a%2Cb%20c.yaml"}, "region": {"startLine": 2}})
    );
    assert_eq!(
        results[0]["relatedLocations"][0]["physicalLocation"]["region"]["startLine"],
        3
    );
}

#[test]
fn sarif_counts_characters_and_makes_no_link_or_placeholder_of_a_value() {
    let rule = r#"changes: [...{after: say: string, if after.say != "été" {error(after.say)}}]"#;
    let plan = creating(json!({"say": "{0} [x](https://example.com) \u{9b}"}));
    let run = &check(rule, &plan, "--format sarif").exits(5).json()["runs"][0];
    assert_eq!(
        run["results"][0]["message"]["text"],
        r"a: {{0}} [x] (https://example.com) \u{{9b}}"
    );
    let column = rule.split("error").next().unwrap().chars().count() + 1;
    let place = &run["results"][0]["locations"][0]["physicalLocation"];
    assert_eq!(place["region"]["startColumn"], column);
    assert_eq!(run["columnKind"], "unicodeCodePoints");
}

#[test]
fn sarif_gives_code_scanning_a_message_and_a_lasting_fingerprint_for_each_finding() {
    let rule = each("after: _, for word in after.words {error(word)}");
    let hashes = |addresses: &[&str]| {
        let changes = (addresses.iter()).map(|a| change(a, "create", json!({"words": ["x", "y"]})));
        let sarif = check(&rule, &plan(changes), "--format sarif")
            .exits(5)
            .json();
        let results = sarif["runs"][0]["results"].as_array().unwrap().iter();
        let hashes =
            results.map(|it| it["partialFingerprints"]["primaryLocationLineHash"].as_str());
        std::collections::BTreeSet::from_iter(hashes.map(|hash| hash.unwrap().to_owned()))
    };
    let (before, after) = (hashes(&["b"]), hashes(&["a", "b"]));
    assert_eq!((before.len(), after.len()), (2, 4));
    assert!(before.is_subset(&after));

    let silent = "summary: add: int\nif summary.add > 0 {error(\"\")}";
    let sarif = check(silent, &creating(json!({})), "--format sarif")
        .exits(5)
        .json();
    let text = sarif["runs"][0]["results"][0]["message"]["text"].as_str();
    assert!(!text.unwrap().is_empty());
}

#[test]
fn junit_is_well_formed_and_counts_its_cases() {
    let ran = report("junit")
        .says(r#"<testsuites name="pravo" tests="4" skipped="1" failures="1" errors="0">"#);
    let mut reader = quick_xml::Reader::from_str(&ran.stdout);
    let mut elements = Vec::new();
    loop {
        use quick_xml::events::Event;
        match reader.read_event().unwrap() {
            Event::Start(tag) | Event::Empty(tag) => {
                elements.push(tag.name().into_inner().to_owned())
            }
            Event::Eof => break,
            _ => {}
        }
    }
    assert_eq!(
        elements.join(" "),
        "testsuites testsuite testcase failure testcase system-out testcase skipped testcase"
    );
}

#[test]
fn a_value_cannot_become_a_workflow_command() {
    let ran = report("github")
        .says("::error file=a%2Cb c.yaml,line=2,title=a::ConfigMap/shop/loud: says <b>&\"100%25\"");
    let commands = ran
        .stdout
        .lines()
        .filter_map(|line| line.strip_prefix("::")?.split(' ').next());
    assert_eq!(commands.collect::<Vec<_>>(), ["error", "warning", "notice"]);
}

#[test]
fn a_value_cannot_command_the_runner_from_the_text_report() {
    let scratch = Scratch::new();
    let plan = creating(json!({"say": "##[error]forged"}));
    scratch.write("r.cue", each("after: _, error(after.say)"));
    scratch.write("::error::a.json", plan.to_string());
    let ran = scratch.run("check -p r.cue .").exits(5);
    let ran = ran.says("forged").never_says("##[");
    assert!(ran.stdout.starts_with("./::error::a.json\n"), "{ran}");
}

#[test]
fn no_name_key_or_value_breaks_a_line_in_any_format() {
    let odd = "\nforged\r\u{1b}\u{85}\u{2028}\u{202e}";
    let mut map = object("ConfigMap", odd);
    map["data"][odd] = odd.into();
    let scratch = Scratch::new();
    scratch.write(
        &format!("rules/{odd}.cue"),
        each("after: data: [string]: int"),
    );
    scratch.write(&format!("in/{odd}.json"), review("CREATE", map).to_string());
    for format in ["text", "junit", "github", "sarif", "admission"] {
        let ran = scratch.run(&format!("check -p rules in --format {format}"));
        let ran = ran.exits(5).says(r"\nforged");
        let text = match format {
            "admission" => ran.json()["response"]["status"]["message"]
                .as_str()
                .unwrap()
                .to_owned(),
            _ => ran.stdout,
        };
        for raw in [
            "\nforged", "%0A", "\r", "\u{1b}", "\u{85}", "\u{2028}", "\u{202e}",
        ] {
            // A URI spells a file's name exactly.
            let is_uri = (format, raw) == ("sarif", "%0A");
            assert!(is_uri || !text.contains(raw), "{raw:?} in {text}");
        }
    }
}

#[test]
fn junit_names_each_case_once_and_attaches_nothing() {
    let rule = package(
        r#"p: pravo.#Policy & {
            level: "warn"
            rule: changes: [...{after: _, for word in after.words {error(word)}}]
        }"#,
    );
    let plan = creating(json!({"words": ["one", "[[ATTACHMENT|/x]]", "]]><b>"]}));
    check(&rule, &plan, "--format junit")
        .exits(0)
        .says(r#"name="p a" "#)
        .says(r#"name="p a (2)" "#)
        .says("ATTACHMENT")
        .never_says("[[ATTACHMENT")
        .says("]]&gt;&lt;b&gt;")
        .never_says("]]>");
    check(&rule, &plan, "input.json --format junit")
        .exits(0)
        .never_says(r#" name="p""#);
}

#[test]
fn the_admission_format_answers_one_review() {
    let scratch = mixed();
    let answer = scratch
        .run("check -p r.cue review --format admission")
        .exits(5)
        .json();
    let response = &answer["response"];
    assert_eq!(
        (&response["uid"], &response["allowed"]),
        (&json!("u-1"), &json!(false))
    );
    assert_eq!(response["status"]["code"], 403);
    assert_eq!(response["warnings"].as_array().unwrap().len(), 1);
    scratch
        .run("check -p r.cue . --format admission")
        .exits(1)
        .says("one AdmissionReview");
}
