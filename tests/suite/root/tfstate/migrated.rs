//! The import with which `pravo migrate` ends.

use super::export::{NULL, applied_shapes};
use super::{beside_tofu, tofu};
use crate::support::{Scratch, need};

const KEPT: &str = "pravo's state stays as it is";

fn apply_with_tofu(root: &Scratch, names: &[&str]) {
    let resources = names
        .iter()
        .map(|name| format!("resource \"null_resource\" \"{name}\" {{}}\n"));
    root.write("main.tf", format!("{NULL}{}", String::from_iter(resources)));
    tofu(root, "init").succeeds();
    tofu(root, "apply -auto-approve").succeeds();
}

#[test]
fn a_second_migration_follows_opentofu_only_while_pravo_has_changed_nothing() {
    let root = need!(beside_tofu(&["null"]));
    let records = || root.run("state query resources --json").succeeds().stdout;
    apply_with_tofu(&root, &["a", "b"]);
    root.write("first.json", root.read("terraform.tfstate"));
    root.run("migrate").succeeds().says("Imported 2 records");
    root.run("migrate").succeeds().says(KEPT);

    apply_with_tofu(&root, &["a", "c"]);
    root.run("migrate --force")
        .succeeds()
        .says("Imported 2 records");
    assert_eq!(
        root.run("state list").stdout,
        "null_resource.a\nnull_resource.c\n"
    );
    root.run("migrate --state first.json")
        .exits(1)
        .says("from the later serial");
    root.write(
        "other.json",
        root.read("terraform.tfstate")
            .replace("\"lineage\":\"", "\"lineage\":\"x"),
    );
    root.run("migrate --state other.json")
        .exits(1)
        .says("another lineage");

    root.run("apply --auto-approve --replace null_resource.a")
        .succeeds();
    let applied = records();
    root.run("migrate").succeeds().says(KEPT);
    apply_with_tofu(&root, &["a", "c", "d"]);
    root.run("migrate --force")
        .exits(1)
        .says("pravo has changed its own state too");
    assert_eq!(records(), applied);
}

#[test]
fn records_belong_to_the_instances_of_their_provider_blocks() {
    let root = need!(applied_shapes());
    root.run("migrate").succeeds().says("No changes.");
    for (address, instance) in [
        ("null_resource.counted[0]", "west"),
        (
            "null_resource.regional.\"us.east\"",
            "$null_by_region.\"us.east\"",
        ),
        ("module.own.null_resource.one", "module.own.$null_inner"),
        ("module.keyed.blue.null_resource.one", "$null"),
    ] {
        let record = root
            .run(&format!("state show {address} --json"))
            .succeeds()
            .json();
        let key = record["provider_key"].as_str().unwrap();
        assert!(key.ends_with(instance), "{address}: {key}");
    }

    // The outputs keep their types as they grow.
    let grown = root.read("main.tf").replace("count    = 2", "count = 3");
    root.write("main.tf", grown);
    root.run("migrate --force").exits(2).says(KEPT);
    root.run("apply --auto-approve --replace random_password.db")
        .succeeds()
        .says("null_resource.counted[2]");
    root.run("state export-tfstate back.tfstate")
        .succeeds()
        .never_says("Warning");
    tofu(&root, "state push back.tfstate").succeeds();
    tofu(&root, "plan -detailed-exitcode").succeeds();
}

/// To destroy it through the remaining instance would look for it in another place, and forget it.
#[test]
fn a_record_whose_provider_block_is_gone_waits_for_it() {
    let root = need!(beside_tofu(&["tls"]));
    let head = NULL.replace("null", "tls")
        + "resource \"tls_private_key\" \"a\" { algorithm = \"ED25519\" }\n";
    let west =
        "resource \"tls_private_key\" \"b\" {\n algorithm = \"ED25519\"\n provider = tls.west\n}\n";
    let block = "provider \"tls\" { alias = \"west\" }\n";
    root.write("main.tf", format!("{head}{block}{west}"));
    tofu(&root, "init").succeeds();
    tofu(&root, "apply -auto-approve").succeeds();

    root.write(
        "main.tf",
        format!("{head}{}", block.replace("west", "north_west")),
    );
    root.run("migrate").exits(2).says("$tls_west");
    root.run("apply --auto-approve").exits(1).says("$tls_west");
    root.write("main.tf", format!("{head}{block}"));
    root.run("migrate --force").exits(2).never_says("Warning");
    root.run("apply --auto-approve")
        .succeeds()
        .says("1 destroyed");
}
