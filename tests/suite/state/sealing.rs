use super::estate::{APPLY, Estate, READERS, SECRET, Store, files_in};
use crate::support::need;

super::on_both_stores!(
    sealing_leaves_no_value_in_the_clear_and_unsealing_loses_none,
    readers_come_and_go,
    three_of_five_shares_open_a_state_whose_keys_are_lost,
);

const OUTPUT: &str =
    "package main\nimport \"pravo.dev/pravo\"\ntext: pravo.#Output & {value: a.content}\n";

/// Oldest first.
fn summaries_of_protect(estate: &Estate, reader: &str) -> Vec<String> {
    let log = estate.run_as(reader, "state log --json").succeeds().json();
    let text = |entry: &serde_json::Value, key: &str| entry[key].as_str().unwrap().to_owned();
    (log.as_array().unwrap().iter().rev())
        .filter(|entry| text(entry, "command").starts_with("pravo protect"))
        .map(|entry| text(entry, "summary"))
        .collect()
}

fn sealing_leaves_no_value_in_the_clear_and_unsealing_loses_none(store: Store) {
    let estate = need!(Estate::of(store, &["a", "b"]));
    estate.write("output.cue", OUTPUT);
    estate.write(
        "tag.cue",
        "package main\n_token: *\"\" | string @tag(token)\n",
    );
    assert_eq!(estate.status()["state"], "none");
    estate.run(&format!("{APPLY} -t token={SECRET}")).succeeds();
    estate.declare(&["a", "b", "c"]);
    estate.run("plan --store").succeeds();
    assert_eq!(estate.status()["state"], "off");
    assert!(estate.files_holding(SECRET).len() >= 4);
    let record = estate.run("state show a --json").succeeds().json();

    estate.list(&["ada"]);
    estate.run(APPLY).exits(5).says("the state is not sealed");
    estate
        .run("protect init --encrypt --allow-local")
        .exits(1)
        .says("--yes");
    estate.seal(&["ada"]);
    assert_eq!(
        estate.files_holding(SECRET),
        [""; 0].map(std::path::PathBuf::from)
    );
    assert_eq!(estate.run("state show a --json").succeeds().json(), record);
    estate.run(APPLY).succeeds().says("1 added");
    assert!(estate.files_holding(SECRET).is_empty());
    let log = estate.log();
    assert_eq!(log[0]["signature"]["signer"], "ada");
    assert_eq!(log[1]["summary"], "sealed to ada");
    assert_eq!(log[2]["signature"]["status"], "unsigned");
    assert_eq!(
        log[2]["command"],
        format!("pravo {APPLY} -t token={SECRET}")
    );

    estate.line("eve");
    estate
        .run_as("eve", "state list")
        .succeeds()
        .says("a\nb\nc\n");
    estate
        .run_as("eve", "state log")
        .succeeds()
        .says("-t <sealed:")
        .never_says(SECRET);
    for command in ["state show a", "output", "state rm a", "plan"] {
        estate
            .run_as("eve", command)
            .exits(5)
            .says("eve is not a reader");
    }

    estate.run("protect unseal --yes --remove-files").succeeds();
    assert!(!estate.path(READERS).exists());
    assert_eq!(estate.log()[0]["summary"], "unsealed");
    assert_eq!(
        estate
            .run_as("nobody", "state show a --json")
            .succeeds()
            .json(),
        record
    );
    estate.run("output --raw text").succeeds().says(SECRET);
    estate.run("plan --detailed-exitcode").succeeds();
}

fn readers_come_and_go(store: Store) {
    let estate = need!(Estate::of(store, &["a"]));
    estate.seal(&["ada"]);
    estate.run(APPLY).succeeds();
    let packs = estate.files_holding(r#""kind":"records""#);

    estate.list(&["ada", "bob"]);
    estate.run("state mv a b").exits(5).says("(bob added)");
    estate.run("state list").succeeds().says("Warning: ");
    estate.run_as("bob", "protect rewrap --yes").exits(5);
    let added = estate.run("protect rewrap --yes --json").succeeds().json();
    assert_eq!(
        (&added["added"][0], &added["new_data_key"]),
        (&"bob".into(), &false.into())
    );
    assert_eq!(estate.files_holding(r#""kind":"records""#), packs);
    estate.run_as("bob", "state mv a b").succeeds();

    // Bob signed the newest head, which counts for nothing once he has left the file.
    estate.list(&["ada"]);
    estate
        .run("state list")
        .exits(7)
        .says("bob, who is no longer in the readers file");
    estate.run("protect rewrap").exits(1).says("--yes");
    let removed = estate.run("protect rewrap --yes --json").succeeds().json();
    assert_eq!(removed["new_data_key"], true);
    estate.run_as("bob", "state show b").exits(5);
    assert_eq!(estate.log()[1]["signature"]["status"], "key_not_in_file");

    assert_eq!(
        estate.run("protect gc --json").succeeds().json()["data_keys"],
        0
    );
    estate.run("protect rewrap --all --yes").succeeds();
    assert_eq!(
        estate.run("protect gc --json").succeeds().json()["data_keys"],
        2
    );
    estate.run("state show b --json").succeeds().says(SECRET);
    assert_eq!(estate.status()["signatures"]["verified"], 6);
    assert_eq!(
        summaries_of_protect(&estate, "ada"),
        [
            "sealed to ada",
            "rewrapped, bob added",
            "rewrapped, bob removed, new data key",
            "rewrapped, new data key",
            "unused data keys dropped: 2"
        ]
    );
}

fn three_of_five_shares_open_a_state_whose_keys_are_lost(store: Store) {
    let estate = need!(Estate::of(store, &["a"]));
    estate.seal(&["ada role:admin"]);
    estate.run("protect roles").succeeds();
    estate.run(APPLY).succeeds();
    estate.run("protect rewrap --recovery 3/5 --yes").succeeds();
    let pin = estate.read(READERS).lines().last().unwrap().to_owned();
    std::fs::remove_file(estate.home().join("ada")).unwrap();

    estate.list(&["zoe role:admin"]);
    estate.run_as("zoe", "state show a").exits(7);
    let recover = |numbers: &[u8]| {
        let shares = numbers
            .iter()
            .map(|n| format!(" --share recovery-shares/share-{n}-of-5.txt"));
        estate.run_as(
            "zoe",
            &format!("protect recover --yes{}", String::from_iter(shares)),
        )
    };
    recover(&[1, 4]).exits(5).says("too few shares");
    recover(&[1, 4, 4]).exits(5).says("too few shares");
    let third = "recovery-shares/share-3-of-5.txt";
    estate.write(third, estate.read(third).replace(" 03", " 04"));
    recover(&[1, 3, 4])
        .exits(5)
        .says("share-3-of-5.txt is damaged");

    recover(&[5, 2, 4])
        .succeeds()
        .says("The state is sealed to zoe.");
    estate
        .run_as("zoe", "state show a --json")
        .succeeds()
        .says(SECRET);
    estate.run_as("zoe", "state mv a b").succeeds();
    let readers = estate.read(READERS);
    assert!(
        readers.contains("roles-genesis") && !readers.contains(&pin),
        "{readers}"
    );
    estate.run("state list").succeeds().says("b");
    assert_eq!(
        summaries_of_protect(&estate, "zoe")[1..],
        [
            "rewrapped, recovery key changed",
            "recovered with shares, zoe added, ada removed, new data key"
        ]
    );
}

#[test]
fn the_recovery_key_changes_only_when_asked() {
    let estate = need!(Estate::bare(Store::Directory));
    estate.list(&["ada"]);
    let seal = "protect init --encrypt --yes";
    estate.run(seal).exits(1).says("--allow-local");
    estate
        .run(&format!("{seal} --allow-local --recovery 1/3"))
        .exits(1)
        .says("2 <= K");
    estate
        .run(&format!("{seal} --allow-local --recovery 2/3"))
        .succeeds();
    assert_eq!(estate.read("recovery-shares/.gitignore"), "*\n");
    estate.copy("recovery-shares", "old");

    let replaced = estate
        .run("protect rewrap --recovery 2/2 --yes --json")
        .succeeds()
        .json();
    assert_eq!(replaced["new_data_key"], true);
    assert_eq!(files_in(&estate.path("recovery-shares")).len(), 1 + 2 + 3);
    (estate.run("protect unseal --yes --share old/share-1-of-3.txt old/share-2-of-3.txt"))
        .exits(5)
        .says("another recovery key");

    estate.remove(".pravo/access/recovery.txt");
    estate
        .run("state rm x")
        .exits(5)
        .says("recovery.txt disagrees");
    estate
        .run("protect rewrap --yes")
        .exits(5)
        .says("--remove-recovery");
    estate
        .run("protect rewrap --yes --remove-recovery")
        .succeeds();
    assert!(estate.status()["recovery"].is_null());
}

#[test]
fn shares_unseal_a_state_without_any_identity() {
    let estate = need!(Estate::of(Store::Directory, &["a"]));
    estate.seal(&["ada"]);
    estate.run(APPLY).succeeds();
    estate.run("protect rewrap --recovery 2/2 --yes").succeeds();
    let shares = "recovery-shares/share-1-of-2.txt recovery-shares/share-2-of-2.txt";
    let unseal = format!("protect unseal --yes --remove-files --share {shares}");
    estate.run_as("nobody", &unseal).succeeds();
    estate
        .run_as("nobody", "state show a --json")
        .succeeds()
        .says(SECRET);
    estate
        .run("state list")
        .exits(7)
        .says("this machine knew it sealed");
}

#[test]
fn collection_deletes_only_what_an_earlier_run_marked_and_keeps_the_skip_links() {
    let estate = need!(Estate::of(Store::Directory, &["a"]));
    estate.seal(&["ada", "bob"]);
    estate.run_as("bob", "state list").succeeds();
    estate.run(APPLY).succeeds();
    for _ in 0..7 {
        estate.run("state mv a b").succeeds();
        estate.run("state mv b a").succeeds();
    }
    let collect = |flags: &str| {
        estate
            .run(&format!("protect gc --json {flags}"))
            .succeeds()
            .json()
    };
    let first = collect("--older-than 0s");
    assert_eq!(first["deleted"], 0);
    assert!(first["marked"].as_u64() > Some(5));

    let year = jiff::Timestamp::now().strftime("\"%Y-").to_string();
    let marks = estate.read("pravo.state/gc.json").replace(&year, "\"2001-");
    estate.write("pravo.state/gc.json", marks);
    assert_eq!(collect("")["deleted"], 0);
    assert_eq!(
        collect("--older-than 0s --dry-run")["deleted"],
        first["marked"]
    );
    assert_eq!(collect("--older-than 0s")["deleted"], first["marked"]);
    assert_eq!(collect("--older-than 0s")["marked"], 0);
    estate.run_as("bob", "protect status").succeeds();
}

#[test]
fn files_that_share_the_place_of_a_state_are_left_alone() {
    let estate = need!(Estate::of(Store::Directory, &["a"]));
    estate.run(APPLY).succeeds();
    let files = [
        "plans/meta.json",
        "plans/floor.plan",
        "rec/meta.json",
        "policy/travel.json",
    ];
    for file in files {
        estate.write(&format!("pravo.state/{file}"), "mine");
    }
    estate.write("pravo.state/rec/.tmpAb12Cd", SECRET);
    estate.run("plan list").succeeds().says("No stored plans.");
    estate.seal(&["ada"]);
    estate.run("protect rewrap --all --yes").succeeds();
    estate.run("state pull copy").succeeds();
    assert!(estate.files_holding(SECRET).is_empty());
    for file in files {
        assert_eq!(estate.read(&format!("pravo.state/{file}")), "mine");
        assert!(!estate.path("copy").join(file).exists(), "{file}");
    }
}

#[test]
fn policies_whose_names_are_too_long_for_a_file_have_copies() {
    let estate = need!(Estate::bare(Store::Directory));
    estate.seal(&["ada"]);
    let stem = "правило".repeat(30);
    let policies = ["a", "b"]
        .map(|end| format!("\"{stem}{end}\": pravo.#Policy & {{rule: summary: destroy: 0}}\n"));
    let head = "package main\nimport \"pravo.dev/pravo\"\n";
    estate.write("policy.cue", head.to_owned() + &policies.concat());
    estate.run(APPLY).succeeds();
    estate.run("protect rewrap --all --yes").succeeds();
    assert_eq!(files_in(&estate.path("pravo.state/policy")).len(), 2);
}

#[test]
fn one_command_makes_an_identity_and_seals_to_it() {
    const READERS: &str = ".pravo/access/readers.txt";
    let mut scratch = crate::support::Scratch::new();
    scratch.set("USER", "ada");
    scratch.write("main.cue", "package main\n");
    let seal = "protect init --encrypt --me --allow-local";
    let unconfirmed = scratch.run(seal).exits(1).says("--yes");
    unconfirmed.says("Identity ada created");
    assert!(!scratch.path(READERS).exists());

    let other = scratch.run("id new --ci --name job --out job --json");
    let other = format!("{}\n", other.succeeds().json()["line"].as_str().unwrap());
    scratch.write(READERS, &other);
    let seal = format!("{seal} --yes");
    scratch.run(&seal).exits(1).says("lists other readers");
    assert_eq!(scratch.read(READERS), other);

    fs_err::remove_file(scratch.path(READERS)).unwrap();
    scratch.run(&seal).succeeds().says("sealed to ada.");
    scratch.run(&seal).exits(1).says("sealed already");
    let status = scratch.run("protect status --json").succeeds().json();
    assert_eq!(status["state"], "sealed");
}

#[test]
fn pinning_the_roles_keeps_every_other_line_of_the_readers_file() {
    let estate = need!(Estate::of(Store::Directory, &["a"]));
    let readers = ["ada", "roles-genesis-bot"];
    estate.seal(&readers);
    estate.run("protect roles").succeeds();
    let file = estate.read(".pravo/access/readers.txt");
    assert!(readers.iter().all(|name| file.contains(&estate.line(name))));
    assert!(file.contains("roles-genesis "));
}
