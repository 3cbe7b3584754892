//! Each folder in `roots` is run by OpenTofu and, translated, by pravo. A new case needs no Rust
//! but its name.

use super::tofu::Estate;
use crate::support::need;

/// pravo must make what OpenTofu makes, adopt what OpenTofu has made, and hand it back.
fn agrees(name: &str) {
    let [theirs, ours] = [(); 2].map(|()| Estate::with_providers(&[]));
    let (theirs, ours) = (need!(theirs), need!(ours));
    theirs.copy(name);
    theirs.tofu_apply("");

    ours.copy(name);
    ours.run("migrate").succeeds().never_says("errors");
    ours.run("fmt --check .").succeeds();
    ours.run("apply --auto-approve").succeeds();
    assert!(!theirs.objects().is_empty());
    assert_eq!(ours.objects(), theirs.objects());
    assert_eq!(ours.outputs(), theirs.tofu_outputs());
    ours.run("plan --refresh --detailed-exitcode").succeeds();

    theirs.run("migrate").succeeds().says("No changes.");
    for root in [&ours, &theirs] {
        root.run("state export-tfstate --force terraform.tfstate")
            .succeeds();
        root.tofu_init("");
        root.tofu("plan -detailed-exitcode").succeeds();
    }
}

#[test]
fn variables_have_their_types_defaults_and_files() {
    agrees("variables");
}

#[test]
fn blocks_repeat_and_convert() {
    agrees("blocks");
}

#[test]
fn modules_nest_and_take_providers() {
    agrees("modules");
}

#[test]
fn json_tofu_and_override_files_are_read() {
    agrees("files");
}

#[test]
fn blocks_nest_six_deep() {
    agrees("framework");
}

#[test]
fn an_estate_of_real_providers_migrates_with_its_state() {
    let root = need!(Estate::with_providers(&["local", "null", "random", "time"]));
    root.copy("estate");
    root.tofu_apply("");
    let (main, state) = (root.read("main.tf"), root.read("terraform.tfstate"));
    root.run("migrate")
        .succeeds()
        .says("Imported 13 records")
        .says("No changes.");
    assert_eq!(root.outputs(), root.tofu_outputs());
    assert_eq!(
        (root.read("main.tf"), root.read("terraform.tfstate")),
        (main, state)
    );
    root.run("migrate").succeeds().says("imported before");
}
