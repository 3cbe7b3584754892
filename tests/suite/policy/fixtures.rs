//! `pravo policy test --cases`.

use serde_json::json;

use super::kit::*;
use crate::support::Scratch;

fn with_cases() -> Scratch {
    let scratch = Scratch::new();
    let policy = r#"tiers: pravo.#Policy & {
	level: "warn"
	rule: changes: [...{
		after: tier: string
		writes: bool
		if writes if after.tier == "t0" {error("retired")}
		if writes if after.tier == "t9" {error("unheard of")}
	}]
}"#;
    scratch.write("policy.cue", package(policy));
    scratch.write(
        "cases/tiers/pass/new.json",
        creating(json!({"tier": "t1"})).to_string(),
    );
    scratch.write(
        "cases/tiers/fail/old.yaml",
        "apiVersion: v1\nkind: Cache\ntier: t0\n",
    );
    scratch
}

#[test]
fn cases_test_the_rule_whatever_its_level_and_need_no_state() {
    let scratch = with_cases();
    let ran = scratch.run("policy test --cases cases --coverage").exits(5);
    assert_eq!(
        ran.stdout,
        "Policy tiers (the specification)
  ✓ cases/tiers/pass/new.json  pass  holds
  ✓ cases/tiers/fail/old.yaml  fail  is refused
      changes.0: retired
      change Cache/
  2 of 2 cases pass.
  guard never true: policy.cue:9:16
"
    );
    assert!(!scratch.path("pravo.state").exists());
}

#[test]
fn coverage_needs_every_guard_to_hold_and_a_case_that_is_refused() {
    let scratch = with_cases();
    let test = "policy test --cases cases --coverage";
    scratch.run("policy test --cases cases").exits(0);
    scratch
        .run(test)
        .exits(5)
        .says("coverage is incomplete for 1 rule");
    scratch.write(
        "cases/tiers/fail/odd.json",
        creating(json!({"tier": "t9"})).to_string(),
    );
    scratch.run(test).exits(0);

    let lax = "lax: pravo.#Policy & {rule: changes: [...{after: tier?: string}]}";
    scratch.write("lax.cue", package(lax));
    scratch
        .run(test)
        .exits(5)
        .says("No cases.\n  no case made it refuse");
    scratch.write("cases/lax/pass/a.json", creating(json!({})).to_string());
    let report = scratch.run(&format!("{test} --json")).exits(5).json();
    assert_eq!(report["policies"][0]["never_refused"], true);
    assert_eq!(report["policies"][1]["never_refused"], false);
}

#[test]
fn tags_reach_the_rule_files_that_declare_them() {
    let scratch = with_cases();
    let rule = each("after: tier: \"\\(_tier)\"") + "_tier: *\"t0\" | string @tag(tier)\n";
    scratch.write("drafts/tiers.cue", rule);
    let test = "policy test drafts/tiers.cue --cases cases";
    scratch.run(test).exits(5);
    scratch
        .run(&format!("{test} -t tier=t1 -t of_the_root=1"))
        .exits(0);
}

#[test]
fn a_case_on_the_wrong_side_fails() {
    for (file, tier, words) in [
        ("pass/x.json", "t0", "would be refused"),
        ("fail/x.json", "t1", "should be refused"),
    ] {
        let scratch = with_cases();
        scratch.write(
            &format!("cases/tiers/{file}"),
            creating(json!({"tier": tier})).to_string(),
        );
        scratch
            .run("policy test tiers --cases cases")
            .exits(5)
            .says(words)
            .says("Error: 1 case failed");
        assert_eq!(
            scratch
                .run("policy test --cases cases --json")
                .exits(5)
                .json()["failed"],
            1
        );
    }
}

#[test]
fn a_case_that_would_never_run_or_cannot_be_read_is_an_error() {
    for (file, code, message) in [
        ("cases/teirs/fail/x.json", 6, "no policy has its name"),
        ("cases/tiers/fails/x.json", 1, "belongs in pass/ or fail/"),
        ("cases/tiers/fail/x.txt", 1, "is not an OpenTofu"),
    ] {
        with_cases()
            .write(file, "{}")
            .run("policy test --cases cases")
            .exits(code)
            .says(message);
    }
    with_cases()
        .write("none/README", "")
        .run("policy test --cases none")
        .exits(1)
        .says("no case found");
}
