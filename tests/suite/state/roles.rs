//! A role counts only once an admin has signed it, in a new state and in one of format 1.

use super::estate::{APPLY, Estate, READERS, Store};
use crate::support::{Ran, need};

const TEAM: [&str; 3] = ["ada role:admin", "wes role:writer", "rae role:reader"];
const HEAD: &str = "pravo.state/meta.json";
const INIT: &str = "protect init --encrypt --yes --allow-local";

/// Sealed now, with a policy in force that the root no longer declares.
fn new_state() -> Option<Estate> {
    let estate = Estate::bare(Store::Directory)?;
    estate.seal(&TEAM);
    estate.declare_policy("rule: summary: destroy: 0");
    estate.run(APPLY).succeeds();
    estate.write("policy.cue", "package main\n");
    Some(estate)
}

/// The same, but sealed in format 1 and without stored roles.
fn old_state() -> Option<Estate> {
    let estate = Estate::bare(Store::Directory)?;
    estate.restore_state("unsigned-roles-1");
    for name in ["ada", "wes", "rae"] {
        let identity = estate.path("config/id").join(name);
        std::fs::copy(identity, estate.home().join(name)).unwrap();
    }
    estate.write("main.cue", "package main\n");
    Some(estate)
}

/// On a machine that has never seen the state.
fn afresh(estate: &Estate, name: &str, arguments: &str) -> Ran {
    let machine = estate.home().join(format!("machine-of-{name}"));
    std::fs::remove_dir_all(machine).ok();
    estate.run_as(name, arguments)
}

fn roles(estate: &Estate) -> String {
    let status = afresh(estate, "rae", "protect status").succeeds().stdout;
    let line = status.lines().find_map(|line| line.strip_prefix("Roles"));
    line.unwrap().trim().into()
}

fn no_edit_of_the_file_raises_a_writer(estate: &Estate) {
    let honest = estate.read(READERS);
    let [ada, wes, rae, eve] = ["ada", "wes", "rae", "eve"].map(|name| estate.line(name));
    let raised = honest.replace("role:writer", "role:admin");
    let other_pin = format!("roles-genesis {}\n", "ab".repeat(32));
    let files = [
        raised.clone(),
        format!("{ada}\n{wes}\n{rae}\n"),
        format!("{ada} role:admin\n{wes} role:admin\n{rae}\n{other_pin}"),
        format!("{ada}\n{wes} role:admin\n{rae}\n"),
        format!("{raised}{eve} role:admin\n"),
        format!("{wes} role:admin\n"),
    ];
    estate.run("state pull older").succeeds();
    estate.run_as("wes", "state unlock --stale").succeeds();
    estate.run_as("wes", APPLY).exits(5);
    let commands = [
        APPLY,
        INIT,
        "protect roles",
        "protect rewrap --yes",
        "protect rewrap --yes --recovery 2/2",
        "protect unseal --yes",
        "protect gc",
        "state push older --force",
    ];
    let before = estate.status();
    for file in &files {
        estate.write(READERS, file);
        let names = if file.contains(&eve) {
            &["wes", "eve"][..]
        } else {
            &["wes"]
        };
        for (name, command) in names.iter().flat_map(|name| commands.map(|it| (name, it))) {
            let ran = afresh(estate, name, command);
            let is_sealed = command == INIT && ran.code == Some(1);
            assert!(is_sealed || matches!(ran.code, Some(5 | 7)), "{file}{ran}");
        }
    }
    estate
        .write(READERS, &honest)
        .write("mine/readers.txt", raised);
    let mut elsewhere = estate.command(APPLY);
    elsewhere.env("PRAVO_IDENTITY", estate.home().join("wes"));
    (Ran::of(elsewhere.env("PRAVO_ACCESS_DIR", "mine")).exits(5)).says("wes is a writer");

    let after = estate.status();
    for key in ["state", "readers", "roles", "recovery"] {
        assert_eq!(after[key], before[key], "{key}");
    }
    estate.run(APPLY).succeeds().says("- guard");
}

#[test]
fn init_signs_the_roles_so_that_no_edit_of_the_file_raises_a_writer() {
    no_edit_of_the_file_raises_a_writer(&need!(new_state()));
}

#[test]
fn in_a_state_of_format_1_the_roles_in_the_seal_count() {
    no_edit_of_the_file_raises_a_writer(&need!(old_state()));
}

#[test]
fn the_next_write_by_an_admin_stores_them_and_raises_nobody() {
    let estate = need!(old_state());
    let team = "ada (admin), wes (writer), rae (reader)";
    estate.run_as("wes", APPLY).exits(5);
    assert_eq!(roles(&estate), format!("{team}; not stored"));

    let raised = estate.read(READERS).replace("role:writer", "role:admin");
    estate.write(READERS, &raised);
    (estate.run(APPLY).succeeds()).says("are not the stored ones (wes)");
    assert_eq!(roles(&estate), format!("{team}; stored as version 1"));
    assert_eq!(estate.log()[1]["summary"], "roles stored as version 1");
    assert_eq!(estate.read(READERS), raised);

    estate.run("protect roles").succeeds().says("version 2");
    estate.run_as("wes", "protect gc").succeeds();
}

#[test]
fn a_state_that_a_writer_sealed_anew_is_refused() {
    let estate = need!(new_state());
    let honest = estate.read(READERS);
    estate.write(READERS, honest.replace("role:writer", "role:admin"));
    estate.remove("pravo.state");
    afresh(&estate, "wes", INIT).succeeds();
    estate.write(READERS, honest);
    estate.run("state list").exits(7);
    for command in ["state list", "protect accept-rollback", "protect roles"] {
        (afresh(&estate, "rae", command).exits(7)).says("signed by wes, and by no admin");
    }
}

#[test]
fn a_state_with_a_damaged_object_still_knows_who_may_overwrite_it() {
    let estate = need!(new_state());
    estate.write("own/notes.txt", "");
    let output = "package main\nimport \"pravo.dev/pravo\"\no: pravo.#Output & {value: 1}\n";
    estate.write("own/main.cue", output);
    estate.run_as("wes", &format!("-C own {APPLY}")).succeeds();
    for register in estate.files_holding(r#""kind":"policies""#) {
        std::fs::remove_file(register).unwrap();
    }
    let head = estate.read(HEAD);
    (estate.run_as("wes", "-C own state pull ../pravo.state --force"))
        .exits(5)
        .says("wes is a writer");
    assert_eq!(estate.read(HEAD), head);
}

#[test]
fn a_rewrap_signs_the_roles_of_newcomers_and_promotes_nobody() {
    for estate in [need!(new_state()), need!(old_state())] {
        estate.list(&[TEAM[0], "wes role:admin", TEAM[2], "job role:writer"]);
        (estate.run("protect rewrap --yes").succeeds()).says("add the reader job, as a writer");
        let signed = "ada (admin), wes (writer), rae (reader), job (writer); stored";
        assert!(roles(&estate).starts_with(signed), "{}", roles(&estate));
    }
}

#[test]
fn the_admin_who_sealed_may_leave_or_step_down() {
    let estate = need!(Estate::bare(Store::Directory));
    estate.seal(&["ada role:admin", "bob role:admin", "rae"]);
    estate.run_as("bob", "state list").succeeds();
    estate.list(&["bob role:admin", "rae"]);
    estate.run_as("bob", "protect rewrap --yes").succeeds();
    assert_eq!(
        roles(&estate),
        "bob (admin), rae (reader); stored as version 2"
    );

    estate.list(&["bob role:writer", "rae role:admin"]);
    estate.run_as("bob", "protect roles").succeeds();
    assert_eq!(
        roles(&estate),
        "bob (writer), rae (admin); stored as version 3"
    );
}

#[test]
fn roots_that_share_the_file_need_no_change_to_it() {
    let estate = need!(old_state());
    let file = estate.read(READERS);
    estate.write(".git/HEAD", "").write("new/notes.txt", "");
    estate.write("old/main.cue", "package main\n");
    estate.copy("pravo.state", "old/pravo.state");
    estate.run(&format!("-C new {INIT}")).succeeds();
    estate.run(APPLY).succeeds();
    assert_eq!(estate.read(READERS), file);
    for (root, stored) in [
        (".", "as version 1"),
        ("new", "as version 1"),
        ("old", "not stored"),
    ] {
        let status = afresh(&estate, "wes", &format!("-C {root} protect status"));
        status.succeeds().says(stored).never_says("Warning");
    }
}
