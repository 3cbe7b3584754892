//! `pravo state log`. `src/state/tests/log.rs` counts what it reads.

use std::process::Stdio;

use serde_json::{Value, json};

use super::estate::{APPLY, Estate, Store};
use crate::support::{Ran, Scratch, need};

/// Oldest first.
fn policy_changes(log: &Value) -> Vec<String> {
    let entries = log.as_array().unwrap().iter().rev();
    let changes = entries.flat_map(|entry| entry["policy_changes"].as_array().unwrap());
    let words = changes.map(|it| format!("{} {}@{}", it["action"], it["name"], it["version"]));
    words.map(|text| text.replace('"', "")).collect()
}

fn eventful() -> Option<Estate> {
    let estate = Estate::bare(Store::Directory)?;
    estate.seal(&["ada"]);
    for limit in [Some(1), Some(2), None, Some(3)] {
        match limit {
            Some(limit) => estate.declare_policy(&format!("rule: summary: destroy: <{limit}")),
            None => drop(estate.write("policy.cue", "package main\n")),
        }
        estate.run(APPLY).succeeds();
    }
    Some(estate)
}

#[test]
fn it_says_which_policies_were_added_changed_or_removed() {
    let estate = need!(eventful());
    let changes = [
        "added guard@1",
        "changed guard@2",
        "removed guard@3",
        "added guard@4",
    ];
    assert_eq!(policy_changes(&estate.log()), changes);
    let text = estate.run("state log").succeeds().stdout;
    let lines = text.lines().rev().filter(|line| line.contains(" policy "));
    let lines = lines.map(|line| line.trim().replace(" policy", ""));
    assert_eq!(Vec::from_iter(lines), changes);
}

#[test]
fn it_finds_those_of_format_1_in_the_stored_versions() {
    let mut scratch = Scratch::new();
    scratch.restore_state("unsigned-roles-1");
    scratch.set("PRAVO_IDENTITY", "config/id/ada");
    scratch
        .write("main.cue", "package main\n")
        .run(APPLY)
        .succeeds();
    let log = scratch.run("state log --json").succeeds().json();
    let changes = [
        "added guard@1",
        "added freeze@1",
        "changed guard@2",
        "removed freeze@2",
        "changed guard@3",
        "added freeze@3",
        "removed freeze@4",
        "removed guard@4",
    ];
    assert_eq!(policy_changes(&log), changes);
    assert_eq!(log[2]["signature"]["signer"], "wes");
    let added = json!([{"name": "freeze", "action": "added", "version": 3}]);
    assert_eq!(log[2]["policy_changes"], added);
}

#[test]
fn it_prints_as_it_reads_and_stops_at_the_limit_or_a_closed_pipe() {
    let estate = need!(eventful());
    let all = estate.log();
    for limit in [0, 2, 5, 9] {
        let listed = estate.run(&format!("state log --json --limit {limit}"));
        assert_eq!(
            listed.succeeds().json(),
            json!(all.as_array().unwrap()[..limit.min(5)])
        );
    }

    // With a page of the log damaged, whatever reads that far fails.
    for _ in 0..32 {
        estate.run("protect rewrap").succeeds();
    }
    std::fs::remove_file(&estate.files_holding(r#""kind":"log""#)[0]).unwrap();
    let printed = estate.run("state log --json").exits(7).stdout;
    let (array, error) = printed.trim_end().rsplit_once('\n').unwrap();
    assert_eq!(serde_json::from_str::<Vec<Value>>(array).unwrap().len(), 5);
    assert!(error.contains(r#""kind":"error""#), "{error}");
    estate.run("state log --limit 3").succeeds();

    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut command = estate.command("state log");
    command.stdout(writer).stderr(Stdio::piped());
    assert_eq!(Ran::of(&mut command).succeeds().stderr, "");
}
