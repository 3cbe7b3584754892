//! The format: what later releases and stock tools must be able to read.

use super::estate::{APPLY, Estate, SECRET, Store};
use crate::support::{Ran, Scratch, need, program};

/// A copy of a state that an earlier release wrote. See the README beside it.
fn fixture(name: &str) -> Scratch {
    let mut scratch = Scratch::new();
    scratch.restore_state(name);
    scratch.set("PRAVO_CONFIG_DIR", "config");
    scratch.set("USER", "bob");
    scratch
}

fn holds_what_was_written(scratch: &Scratch) {
    assert_eq!(scratch.run("state list").succeeds().stdout, "key\nnote\n");
    let note = scratch.run("state show note --json").succeeds().json();
    assert_eq!(note["attributes"]["content"], "made by version 1");
    assert_eq!(note["dependencies"][0], "key");
    scratch
        .run("state show key")
        .succeeds()
        .says("(sensitive)")
        .never_says("hunter2");
    scratch
        .run("output --raw password")
        .succeeds()
        .says("hunter2");
    assert_eq!(
        scratch.run("protect status --json").succeeds().json()["unsettled"][0],
        "nap"
    );
}

#[test]
fn an_unsealed_state_of_format_1_opens_and_takes_changes() {
    let scratch = fixture("unsealed-1");
    scratch.run("state unlock nap --force").succeeds();
    holds_what_was_written(&scratch);
    scratch.run("state mv note memo").succeeds();
    assert_eq!(
        scratch.run("state log --json").json()[2]["status"],
        "interrupted"
    );
}

#[test]
fn a_sealed_state_of_format_1_opens_and_takes_changes() {
    let scratch = fixture("sealed-1");
    holds_what_was_written(&scratch);
    let status = scratch
        .run("protect status --json --identity ada")
        .succeeds()
        .json();
    assert_eq!(
        (&status["you"]["role"], &status["roles"]),
        (&"admin".into(), &1.into())
    );
    let log = scratch.run("state log --json").succeeds().json();
    assert_eq!(log.as_array().unwrap().len(), 37);
    assert_eq!(log[0]["approvers"][0], "ada");
    let verify = format!("state verify {}", log[0]["id"].as_str().unwrap());
    scratch
        .run(&verify)
        .succeeds()
        .says("guard@1")
        .says("Verified.");

    scratch.run("state mv note memo").succeeds();
    scratch
        .run("protect unseal --yes --share shares/share-1-of-2.txt shares/share-2-of-2.txt")
        .succeeds();
}

/// The last apply of each did what its rule forbids, and the rule was not shown that.
#[test]
fn a_transaction_is_verified_by_what_its_policies_were_shown() {
    for (name, finding) in [("moved-2", "db is kept"), ("deferred-2", "secret.txt")] {
        let mut scratch = fixture(name);
        scratch.set("PRAVO_IDENTITY", "ada.id");
        let log = scratch.run("state log --json").succeeds().json();
        let id = log[0]["id"].as_str().unwrap();
        let verified = scratch.run(&format!("state verify {id} --plan next.plan"));
        verified.succeeds().says("Policies: 1 satisfied.");
        let today = scratch.run("policy test --in-force --plan next.plan");
        today.exits(5).says(finding);
    }
}

/// Edits apply to a record's JSON, so a change in how a record is written could break them.
#[test]
fn the_edits_of_format_2_give_what_was_written() {
    let scratch = fixture("layered-2");
    let long = "é".repeat(1500);
    let text = format!("{long} last {long}");
    assert_eq!(scratch.run("output --raw text").succeeds().stdout, text);
    scratch.run("state mv moved again").succeeds();
    let record = scratch.run("state show again --json").succeeds().json();
    assert_eq!(record["attributes"]["content"], text);
}

#[test]
fn stock_tools_open_a_state_by_the_documented_steps() {
    let mut folders = Vec::new();
    for tool in ["age", "ssh-keygen", "jq"] {
        folders.push(need!(program(tool)).parent().unwrap().to_owned());
    }
    folders.extend(std::env::split_paths(&std::env::var_os("PATH").unwrap()));
    let estate = need!(Estate::of(Store::Directory, &["a"]));
    estate.seal(&["ada", "bob"]);
    estate.run(APPLY).succeeds();
    // Large enough for each later version to be stored as edits.
    let long = "é".repeat(2000);
    for (name, ending) in [("long", "first"), ("moved", "last")] {
        let body = format!(r#"filename: "out/long", content: "{long} {ending} {long}""#);
        let resource = format!("package main\n{name}: $files.#Resource.local_file & {{{body}}}\n");
        estate.write("long.cue", resource).run(APPLY).succeeds();
        if name == "long" {
            estate.run("state mv long moved").succeeds();
        }
    }

    let page = include_str!("../../../docs/state-format.md");
    let (_, section) = page
        .split_once("## Opening a state with stock tools")
        .unwrap();
    let blocks = section.split("```sh\n").skip(1);
    let script: String = blocks
        .filter_map(|block| block.split("```").next())
        .collect();
    let follow = || {
        let mut shell = estate.program("sh");
        shell.env("PATH", std::env::join_paths(&folders).unwrap());
        Ran::of(
            shell
                .env("IDENTITY", estate.home().join("bob"))
                .args(["-ec", &script]),
        )
    };
    follow()
        .succeeds()
        .says("signature for ada")
        .says(&format!("{SECRET} of a"))
        .says(&format!("{long} last {long}"))
        .never_says("first");

    let head = estate.read("pravo.state/meta.json");
    estate.write("pravo.state/meta.json", head.replacen("bob", "eve", 1));
    assert_ne!(follow().never_says(SECRET).code, Some(0));
}

#[test]
fn a_later_format_is_refused_untouched() {
    let scratch = Scratch::new();
    let head = r#"{"format": "pravo-state", "version": 3, "root": []}"#;
    scratch.write("pravo.state/meta.json", head);
    for command in [
        "state list",
        "state unlock --stale",
        "protect gc",
        "protect accept-rollback",
    ] {
        scratch
            .run(command)
            .exits(1)
            .says("format pravo-state version 3");
    }
    assert_eq!(scratch.read("pravo.state/meta.json"), head);
    assert_eq!(scratch.path("pravo.state").read_dir().unwrap().count(), 1);
}
