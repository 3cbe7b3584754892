//! The threat table. Forged signatures are in `src/state/tests`, since pravo will not make them.

use std::fs;

use serde_json::Value;

use super::estate::{APPLY, Estate, READERS, Store, files_in};
use crate::support::need;

const HEAD: &str = "pravo.state/meta.json";

/// A state with every kind of file, and in `older` the same state one apply earlier.
fn eventful() -> Option<Estate> {
    let estate = Estate::of(Store::Directory, &["a", "b"])?;
    let output = "import \"pravo.dev/pravo\"\ntext: pravo.#Output & {value: a.content + ";
    estate.write("output.cue", format!("package main\n{output}\"1\"}}\n"));
    estate.seal(&["ada role:admin", "bob role:writer"]);
    estate.run("protect roles").succeeds();
    estate.declare_policy("rule: summary: destroy: 0");
    estate.run(APPLY).succeeds();
    estate.copy("pravo.state", "older");

    estate.write("output.cue", format!("package main\n{output}\"2\"}}\n"));
    estate.declare(&["a", "b", "c"]);
    estate.declare_policy("rule: summary: destroy: <2");
    estate.run(APPLY).succeeds();
    estate.declare(&["a", "b", "c", "d"]);
    let stored = estate.run("plan --store --json").succeeds().json();
    let id = stored["stored"]["id"].as_str().unwrap();
    estate
        .run_as("bob", &format!("plan approve {id}"))
        .succeeds();
    Some(estate)
}

#[test]
fn damage_to_any_file_is_refused_or_changes_nothing() {
    let estate = need!(eventful());
    let commands = [
        "state show c --json",
        "output --json",
        "state log --json",
        "protect status",
    ];
    let look = || commands.map(|command| estate.run(command));
    let expected = look().map(|ran| ran.succeeds().stdout);
    let state = estate.path("pravo.state");
    let mut files = files_in(&state);
    files.retain(|file| file.metadata().unwrap().len() > 0);
    assert!(files.len() > 15);

    let mut refusals = 0;
    for (file, neighbour) in files.iter().zip(files.iter().cycle().skip(1)) {
        let whole = fs::read(file).unwrap();
        let mut flipped = whole.clone();
        flipped[whole.len() / 2] ^= 1;
        // An object has no older version under its own name, so it gets another's content.
        let older = estate
            .path("older")
            .join(file.strip_prefix(&state).unwrap());
        let older = fs::read(older).ok().filter(|older| *older != whole);
        let swapped = older.unwrap_or_else(|| fs::read(neighbour).unwrap());
        let cut = whole[..whole.len() / 2].to_vec();
        for damage in [Some(flipped), Some(cut), None, Some(swapped)] {
            match damage {
                Some(bytes) => fs::write(file, bytes).unwrap(),
                None => fs::remove_file(file).unwrap(),
            }
            let seen = look();
            for (ran, expected) in seen.iter().zip(&expected) {
                let is_unchanged = ran.code == Some(0) && ran.stdout == *expected;
                assert!(is_unchanged || ran.code == Some(7), "{file:?}: {ran}");
            }
            let is_refused = seen.iter().any(|ran| ran.code == Some(7));
            assert_eq!(
                seen[3].code == Some(7),
                is_refused,
                "status missed {file:?}"
            );
            refusals += usize::from(is_refused);
        }
        fs::write(file, whole).unwrap();
    }
    // The head, keyring, roles and outputs, two policy registers, three transactions, and the packs.
    let file: Value = serde_json::from_str(&estate.read(HEAD)).unwrap();
    let head: Value = serde_json::from_str(file["head"]["text"].as_str().unwrap()).unwrap();
    assert_eq!(refusals, 4 * (9 + head["packs"].as_array().unwrap().len()));
}

#[test]
fn a_damaged_stored_plan_or_approval_is_not_applied_and_copies_are_repaired() {
    let estate = need!(eventful());
    let files = files_in(&estate.path("pravo.state/plans"));
    let id = files[1].file_stem().unwrap().to_str().unwrap();
    for file in &files {
        let whole = fs::read(file).unwrap();
        for at in [whole.len() / 8, whole.len() - 100] {
            let mut flipped = whole.clone();
            flipped[at] ^= 1;
            fs::write(file, flipped).unwrap();
            estate.run(&format!("apply {id}")).exits(7);
        }
        fs::write(file, whole).unwrap();
    }
    let copies = [1, 2].map(|seq| format!("pravo.state/policy/guard@0000000{seq}.json"));
    let expected = copies.each_ref().map(|copy| estate.read(copy));
    estate.remove(&copies[0]);
    estate
        .write(&copies[1], "{}")
        .run(&format!("apply {id}"))
        .succeeds();
    assert_eq!(copies.map(|copy| estate.read(&copy)), expected);
}

#[test]
fn an_edited_or_stripped_head_is_refused_on_a_new_machine_too() {
    let estate = need!(Estate::bare(Store::Directory));
    estate.seal(&["ada", "bob"]);
    let genuine: Value = serde_json::from_str(&estate.read(HEAD)).unwrap();
    let text: Value = serde_json::from_str(genuine["head"]["text"].as_str().unwrap()).unwrap();
    let forge = |field: &str, value: Value, is_signed: bool| {
        let (mut file, mut text) = (genuine.clone(), text.clone());
        text[field] = value;
        file["head"]["text"] = text.to_string().into();
        if !is_signed {
            file["head"]["signature"] = Value::Null;
        }
        estate.write(HEAD, file.to_string());
    };
    forge("number", 99.into(), true);
    estate
        .run_as("bob", "state list")
        .exits(7)
        .says("does not match its signature");
    forge("number", 99.into(), false);
    estate
        .run_as("bob", "state list")
        .exits(7)
        .says("is not signed");
    forge("seal", Value::Null, true);
    estate
        .run_as("bob", "state list")
        .exits(7)
        .says("lost its seal");

    forge("seal", Value::Null, false);
    estate
        .run_as("bob", "state unlock --stale")
        .exits(5)
        .says("the state is not sealed");
    estate.remove(READERS);
    estate
        .run("state unlock --stale")
        .exits(7)
        .says("this machine knew it sealed");
}

#[test]
fn a_state_sealed_by_a_stranger_is_refused() {
    let estate = need!(Estate::bare(Store::Directory));
    estate.list(&["ada", "eve"]);
    estate
        .run_as("eve", "protect init --encrypt --yes --allow-local")
        .succeeds();
    estate.list(&["ada"]);
    for command in [
        "state list",
        "protect rewrap --yes",
        "protect accept-rollback",
    ] {
        estate
            .run(command)
            .exits(7)
            .says("is not in the readers file");
    }
}

super::on_both_stores!(a_rollback_is_refused_by_a_machine_that_has_seen_better);

fn a_rollback_is_refused_by_a_machine_that_has_seen_better(store: Store) {
    let estate = need!(Estate::of(store, &["a"]));
    estate.seal(&["ada", "bob", "cyd"]);
    estate.run(APPLY).succeeds();
    estate.run("state pull backup").succeeds();
    estate.run("state mv a b").succeeds();
    estate.run_as("bob", "state list").succeeds();
    estate
        .run("state push backup")
        .exits(1)
        .says("changes that the source lacks");
    estate.run("state push backup --force").succeeds();

    estate
        .run("state list")
        .exits(7)
        .says("rolled back")
        .says("accept-rollback");
    // A new machine cannot tell, and by writing it hides the numbers.
    estate.run_as("cyd", "state mv a c").succeeds();
    estate.run_as("cyd", "state mv c d").succeeds();
    estate.run("state list").exits(7).says("does not descend");
    estate.run("protect accept-rollback").succeeds();
    assert_eq!(estate.addresses(), ["d"]);
    estate.run_as("bob", "state list").exits(7);
}

#[test]
fn a_state_that_vanished_is_not_taken_for_a_new_one() {
    let estate = need!(Estate::bare(Store::Directory));
    estate.seal(&["ada", "bob"]);
    estate.remove(HEAD);
    estate
        .run_as("bob", "state list")
        .exits(7)
        .says("objects but no meta.json");
    estate.run_as("bob", "protect accept-rollback").succeeds();
    estate.run_as("bob", "state list").succeeds();

    estate.remove("pravo.state");
    estate
        .run("state list")
        .exits(7)
        .says("meta.json is missing");
    estate
        .run_as("bob", "protect init --encrypt --yes --allow-local")
        .succeeds();
    estate.run("state list").exits(7).says("another state");
    estate.run("protect accept-rollback").succeeds();
    estate.run("state list").succeeds();
}
