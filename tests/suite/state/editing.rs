//! Looking at a state, editing it by hand, and moving it.

use std::io::Seek;
use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use super::estate::{APPLY, Estate, SECRET, Store, files_in};
use crate::support::{Ran, Scratch, need};

const CHAIN: &str = r#"package main
web: page: $files.#Resource.local_file & {filename: "out/page", content: a.id}
web: key: $files.#Resource.local_sensitive_file & {filename: "out/key", content: "hunter2 \(web.page.id)"}
"#;

super::on_both_stores!(records_are_shown_renamed_and_forgotten);

fn records_are_shown_renamed_and_forgotten(store: Store) {
    let estate = need!(Estate::of(store, &["a"]));
    estate.write("chain.cue", CHAIN).run(APPLY).succeeds();
    assert_eq!(estate.addresses(), ["a", "web.key", "web.page"]);
    (estate.run("state show web.key").succeeds())
        .says("// web.key (provider registry.opentofu.org/hashicorp/local v2.")
        .says("as local, schema version 0, revision 1)")
        .says("(sensitive)")
        .never_says("hunter2");
    estate.run("state show web.key --json").says("hunter2");
    assert_eq!(
        estate.run("state dependents a").stdout,
        "web.key\nweb.page\n"
    );

    estate
        .run(r#"state mv web "new-site""#)
        .succeeds()
        .says(r#"Moved web.key to "new-site".key"#);
    estate.run("state mv a b").succeeds();
    let edges = estate.run("state graph").stdout;
    assert_eq!(
        edges,
        "\"new-site\".key -> \"new-site\".page\n\"new-site\".page -> b\n"
    );
    estate
        .run("state graph --dot")
        .says(r#""\"new-site\".page" -> "b";"#);
    assert_eq!(estate.run("state show b --json").json()["revision"], 2);
    estate
        .run(r#"state mv b "new-site".key"#)
        .exits(1)
        .says("is already in the state");

    estate
        .run("state rm b a")
        .exits(1)
        .says("a is not in the state");
    estate
        .run("state rm b --reason tidying")
        .succeeds()
        .says("Removed b");
    assert!(estate.path("out/a").exists());
    let last = &estate.log()[0];
    assert_eq!(
        (&last["kind"], &last["reason"]),
        (&"edit".into(), &"tidying".into())
    );
    assert_eq!(last["changes"][0]["before_revision"], 2);
}

#[test]
fn a_long_log_keeps_its_order() {
    let estate = need!(Estate::of(Store::Directory, &["f0"]));
    estate.run(APPLY).succeeds();
    for n in 0..70 {
        estate.run(&format!("state mv f{n} f{}", n + 1)).succeeds();
    }
    estate.seal(&["ada"]);
    let log = estate.log();
    let commands = log
        .as_array()
        .unwrap()
        .iter()
        .rev()
        .skip(1)
        .map(|it| &it["command"]);
    let expected = (0..70).map(|n| format!("pravo state mv f{n} f{}", n + 1));
    let sealing = "pravo protect init --encrypt --yes --allow-local".to_owned();
    assert_eq!(
        Vec::from_iter(commands.map(|it| it.as_str().unwrap())),
        Vec::from_iter(expected.chain([sealing]))
    );
}

#[test]
fn reading_a_missing_state_creates_nothing() {
    let scratch = Scratch::new();
    for command in [
        "state list",
        "state log",
        "state locks",
        "state graph",
        "protect status",
        "protect gc",
    ] {
        scratch.run(command).succeeds();
    }
    scratch.run("state rm a").exits(1);
    assert_eq!(std::fs::read_dir(scratch.root()).unwrap().count(), 0);
    scratch
        .write("pravo.state", "{}")
        .run("state list")
        .exits(1)
        .says("it is a file");
}

#[test]
fn a_state_moves_from_a_directory_to_a_bucket_and_back() {
    let estate = need!(Estate::of(Store::S3, &["a"]));
    let settings = estate.read("state.cue");
    estate.remove("state.cue");
    estate.seal(&["ada"]);
    estate.declare_policy("rule: summary: destroy: 0");
    estate.run(APPLY).succeeds();
    for file in files_in(&estate.path("pravo.state")) {
        let mode = |path: &std::path::Path| path.metadata().unwrap().permissions().mode() & 0o777;
        assert_eq!(
            (mode(&file), mode(file.parent().unwrap())),
            (0o600, 0o700),
            "{file:?}"
        );
    }

    estate
        .write("state.cue", settings)
        .run("state push pravo.state")
        .succeeds();
    estate.run("state show a --json").succeeds().says(SECRET);
    estate.run("destroy --auto-approve").exits(5);
    estate.run("state mv a b").succeeds();
    estate.run("state pull pravo.state").succeeds();
    let log = estate.log();
    estate.remove("state.cue");
    assert_eq!((estate.addresses(), estate.log()), (vec!["b".into()], log));
}

#[test]
fn a_sealed_state_that_is_copied_over_its_clear_self_leaves_nothing_in_the_clear() {
    let estate = need!(Estate::of(Store::Directory, &["a"]));
    estate.run(APPLY).succeeds();
    estate.declare(&["a", "b"]);
    estate.run("plan --store").succeeds();
    estate.run("state pull copy").succeeds();
    estate.seal(&["ada"]);
    estate.run("state pull copy").succeeds();

    estate.copy("copy", "pravo.state");
    assert!(estate.files_holding(SECRET).is_empty());
    estate.run("plan list").succeeds().says("No stored plans.");
    assert_eq!(estate.status()["records"], 1);
}

#[test]
fn a_state_that_is_overwritten_takes_its_stored_plans_along() {
    let estate = need!(Estate::of(Store::Directory, &["a"]));
    estate.run(APPLY).succeeds();
    estate.copy("pravo.state", "first");
    estate.remove("pravo.state");
    estate.run("plan --store").succeeds();
    estate.run("state push first --force").succeeds();
    estate.run("plan list").succeeds().says("No stored plans.");
}

#[test]
fn an_endless_file_or_answer_is_not_read_to_its_end() {
    let estate = need!(Estate::of(Store::Directory, &["a"]));
    let created = std::fs::File::create(estate.path("huge")).unwrap();
    created.set_len(3 << 30).unwrap();
    (estate.run_capped("state restore huge").exits(1))
        .says("cannot read huge: it is larger than the limit of 1024 MiB");

    let mut answers = std::fs::File::open(estate.path("huge")).unwrap();
    let mut apply = estate.command("apply");
    Ran::of(apply.stdin(answers.try_clone().unwrap()))
        .exits(1)
        .says("apply cancelled");
    assert!(answers.stream_position().unwrap() < 1 << 20);
}

#[test]
fn a_comma_separates_addresses_unless_it_is_quoted() {
    let scratch = Scratch::new();
    let keys = ["a,b", "c", "d"];
    let instances = keys.map(|key| json!({"index_key": key, "attributes": {"id": key}}));
    let resource = json!({
        "mode": "managed", "type": "null_resource", "name": "n", "instances": instances,
        "provider": "provider[\"registry.opentofu.org/hashicorp/null\"]",
    });
    scratch.write(
        "t.tfstate",
        json!({"version": 4, "resources": [resource]}).to_string(),
    );
    let both = r#"null_resource.n."a,b",null_resource.n.c"#;
    let import = format!("state import-tfstate t.tfstate --only {both}");
    scratch.run(&import).succeeds().says("Imported 2 records");
    scratch.run(&format!("state rm {both}")).succeeds();
    assert_eq!(scratch.run("state list").succeeds().stdout, "");
}
