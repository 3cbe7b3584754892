//! Policies in a sealed state, with real providers.

use serde_json::json;

use super::kit::*;
use crate::support::{Scratch, need};

const HEAD: &str = r#"package rules

import (
	loc "pravo.dev/providers/hashicorp/local"
	rnd "pravo.dev/providers/hashicorp/random"
)

$files: loc.#Provider
$dice:  rnd.#Provider
#File:  $files.#Resource.local_file & {content: *"x" | string}
"#;

const MODES: &str = r#"rule: changes: [...{
	type:   string
	writes: bool
	if writes && type == "local_file" {after: file_permission: "0600"}
}]"#;

fn file(name: &str, mode: &str) -> String {
    format!("{name}: #File & {{filename: \"{name}.txt\", file_permission: \"{mode}\"}}\n")
}

fn declare(scratch: &Scratch, resources: &str) {
    scratch.write("main.cue", format!("{HEAD}{resources}"));
}

fn put_in_force(scratch: &Scratch, policy: &str) {
    scratch.write(
        "policy.cue",
        package(&format!("modes: pravo.#Policy & {{\n{policy}\n}}\n")),
    );
    scratch.run("apply --auto-approve").succeeds();
}

pub fn sealed(resources: &str) -> Option<Scratch> {
    let mut scratch = Scratch::with_providers(&["local", "random"])?;
    declare(&scratch, resources);
    scratch.run("init").succeeds();
    let made = scratch
        .run("id new --ci --name ada --out ada.id")
        .succeeds();
    let reader = made.stdout.lines().last().unwrap().trim();
    scratch.write(".pravo/access/readers.txt", reader);
    scratch.set("PRAVO_IDENTITY", scratch.path("ada.id"));
    scratch
        .run("protect init --encrypt --yes --allow-local")
        .succeeds();
    Some(scratch)
}

#[test]
fn a_policy_is_rolled_out_level_by_level_and_each_step_is_a_version() {
    let scratch = need!(sealed(""));
    let steps = [
        (r#"level: "dryrun""#, 0, "Policies: 0 satisfied, 1 dry-run."),
        (
            r#"level: "warn""#,
            0,
            "Warning: the plan violates the policy modes@2",
        ),
        (
            r#"waivers: [{addr: "open*", until: "never", reason: "a kiosk"}]"#,
            0,
            "Policies: 1 satisfied, 1 waived.",
        ),
        (
            r#"waivers: [{addr: "open", until: "2020-01-01T00:00:00Z", reason: "gone"}]"#,
            5,
            "expired at 2020-01-01",
        ),
        ("", 5, "Error: the plan violates the policy modes@5"),
    ];
    for (terms, code, message) in steps {
        declare(&scratch, "");
        put_in_force(&scratch, &format!("{MODES}\n{terms}"));
        declare(&scratch, &file("open", "0644"));
        scratch.run("plan").exits(code).says(message);
    }
    // An edit counts only once it is in force.
    let waived = format!("modes: pravo.#Policy & {{\n{MODES}\n{}\n}}\n", steps[2].0);
    scratch
        .write("policy.cue", package(&waived))
        .run("apply --auto-approve")
        .exits(5);
    declare(&scratch, "");
    scratch.run("apply --auto-approve").succeeds();
    declare(&scratch, &file("open", "0644"));
    scratch
        .run("apply --auto-approve")
        .succeeds()
        .says("a kiosk");
    scratch
        .run("state log --json")
        .says("waived modes@6 open: a kiosk");
}

#[test]
fn a_value_cannot_add_a_line_to_a_refusal() {
    let scratch = need!(sealed(""));
    put_in_force(
        &scratch,
        "rule: changes: [...{after: _, error(after.content)}]",
    );
    declare(
        &scratch,
        &(file("a", "0600") + r#"a: content: "x\nforged""#),
    );
    let ran = scratch.run("plan").exits(5);
    assert!(ran.stderr.contains(r"changes.0: x\nforged"), "{ran}");
}

#[test]
fn a_recheck_happens_before_the_provider_acts() {
    let scratch = need!(sealed(""));
    let rolled = |name: &str, mode: u32| {
        let dice =
            format!("{name}_dice: $dice.#Resource.random_integer & {{min: {mode}, max: {mode}}}\n");
        dice + &file(name, &format!("0\\({name}_dice.result)"))
    };
    put_in_force(&scratch, MODES);
    declare(&scratch, &rolled("good", 600));
    scratch
        .run("plan")
        .exits(5)
        .says("after.file_permission is known only after apply")
        .says("change good");

    declare(&scratch, "");
    put_in_force(&scratch, &format!("{MODES}\non_unknown: \"recheck\""));
    declare(&scratch, &rolled("good", 600));
    scratch.run("plan").succeeds().says("1 change waiting");
    scratch.run("apply --auto-approve").succeeds();
    assert!(scratch.path("good.txt").exists());

    declare(&scratch, &(rolled("good", 600) + &rolled("bad", 644)));
    scratch
        .run("apply --auto-approve")
        .exits(5)
        .says("modes@2")
        .says("0644");
    assert!(!scratch.path("bad.txt").exists());
    assert_eq!(
        scratch.run("state list").stdout,
        "bad_dice\ngood\ngood_dice\n"
    );

    // The old file would be gone before the new mode is known.
    declare(&scratch, &rolled("good", 644));
    scratch.run("plan").exits(5).says("known only after apply");
}

#[test]
fn a_value_that_the_change_itself_computes_cannot_wait() {
    let scratch = need!(sealed(""));
    put_in_force(
        &scratch,
        "on_unknown: \"recheck\"\nrule: changes: [...{after: id: =~\"^a\"}]",
    );
    declare(&scratch, &file("new", "0600"));
    scratch
        .run("plan")
        .exits(5)
        .says("after.id is known only after apply");
}

#[test]
fn a_join_sees_resources_that_do_not_change() {
    let scratch = need!(sealed(&file("a", "0600")));
    let rule = r#"rule: {resources: [...], _names: [for r in resources {r.values.filename}] & list.UniqueItems()}"#;
    put_in_force(&scratch, rule);
    declare(&scratch, &(file("a", "0600") + &file("b", "0600")));
    scratch
        .run("plan")
        .succeeds()
        .says("Policies: 1 satisfied.");
    declare(
        &scratch,
        &(file("a", "0600") + &file("b", "0600").replace("b.txt", "a.txt")),
    );
    scratch.run("plan").exits(5);
}

#[test]
fn planning_refuses_a_new_rule_that_misspells_what_the_provider_has() {
    let scratch = need!(sealed(""));
    for (right, wrong) in [
        ("local_file", "local_flie"),
        ("file_permission", "file_permissions"),
    ] {
        let policy = format!("p: pravo.#Policy & {{{}}}", MODES.replace(right, wrong));
        scratch.write("policy.cue", package(&policy));
        scratch
            .run("plan")
            .exits(6)
            .says(&format!("did you mean {right:?}"));
    }
}

#[test]
fn one_file_refuses_a_delete_in_a_plan_and_in_its_json() {
    let scratch = need!(sealed(&file("a", "0600")));
    scratch.run("apply --auto-approve").succeeds();
    declare(&scratch, "");
    scratch.write("rules/keep.cue", NO_DESTROY);
    scratch.write(
        "plan.json",
        scratch.run("plan --json --out next.plan").succeeds().stdout,
    );
    scratch
        .run("check -p rules/keep.cue plan.json")
        .exits(5)
        .says("a: nothing may be destroyed");
    scratch
        .run("check -p rules/keep.cue next.plan")
        .exits(1)
        .says("pravo plan --json");
    let ran = scratch
        .run("policy test rules/keep.cue --plan next.plan")
        .exits(5);
    assert_eq!(
        ran.stdout,
        "Policy keep (rules/keep.cue)\n  ✗ next.plan  file  would be refused\n      \
         changes.0: a: nothing may be destroyed\n      change a\n  0 of 1 judged plans hold.\n"
    );
    ran.says("Error: 1 plan would be refused");
}

#[test]
fn a_rule_is_tried_on_stored_plans_and_audited_against_records() {
    let scratch = need!(sealed(&file("old", "0644")));
    scratch
        .run("policy audit")
        .exits(6)
        .says("no policy is in force");
    put_in_force(&scratch, &format!("{MODES}\nlevel: \"dryrun\""));
    for mode in ["0600", "0666"] {
        declare(&scratch, &(file("old", "0644") + &file("new", mode)));
        scratch.run("plan --store").succeeds();
    }
    scratch.write(
        "policy.cue",
        package(&format!("modes: pravo.#Policy & {{{MODES}}}")),
    );
    scratch
        .run("policy test")
        .exits(5)
        .says("Policy modes (the specification)")
        .says("1 of 2 judged plans hold.");
    scratch
        .run("policy test --in-force")
        .exits(0)
        .says("Policy modes@1 (in force)")
        .says("passes with findings");
    scratch
        .run("policy test mode")
        .exits(6)
        .says("did you mean modes?");

    let report = scratch.run("policy audit --format json").exits(0).json();
    assert_eq!(
        (column(&report, "addr"), column(&report, "level")),
        (vec!["old"], vec!["dryrun"])
    );
    let report = scratch
        .run("policy audit --declared --json")
        .exits(5)
        .json();
    assert_eq!(report["findings"][0]["rule"]["file"], "policy.cue");
    assert_eq!(report["summary"]["changes"], json!(1));
}
