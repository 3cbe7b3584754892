//! Other content under a locked version is refused.

use std::fs;

use super::{MODULE_FILE, Registry, deps, empty_cache, module_file};
use crate::providers::fixture::Fixture;
use crate::support::{Ran, Scratch, need};

const LIB: &str = "x.test/lib@v0.1.0";
const LOCK: &str = "pravo.lock.cue";
const ROOT: &str = "package main\nimport (\n\"pravo.dev/pravo\"\n\"x.test/lib\"\n)\nout: pravo.#Output & {value: lib.version}\n";

fn root(registry: &Registry) -> Scratch {
    let root = registry.module("x.test/app", &deps(&[LIB]));
    root.write("main.cue", ROOT);
    root
}

fn put_in_cache(root: &Scratch, name: &str, text: &str) {
    let file = root.cue_cache().join("mod/extract").join(LIB).join(name);
    fs::remove_file(&file).ok();
    fs::write(file, text).unwrap();
}

#[test]
fn a_root_needs_its_modules_locked_and_then_downloads_them_itself() {
    let registry = need!(Registry::start());
    registry.publish_lib(&["v0.1.0", "v0.2.0"]);
    let root = root(&registry);
    root.run("plan")
        .exits(6)
        .says("x.test/lib@v0.1.0 is not in pravo.lock.cue");
    root.run("init").succeeds().says(LIB);
    assert!(
        root.read(LOCK)
            .contains("modules: \"x.test/lib@v0.1.0\": \"h1:")
    );
    empty_cache(&root);
    root.run("apply --auto-approve").succeeds().says("v0.1.0");

    root.run("mod get x.test/lib")
        .succeeds()
        .says("Moved x.test/lib@v0.1.0 to v0.2.0");
    assert!(!root.read(LOCK).contains(LIB));
    // The lock file beside cue.mod serves a root further down.
    root.write("prod/main.cue", ROOT)
        .run("-C prod plan")
        .succeeds()
        .says("v0.2.0");
}

#[test]
fn a_change_in_the_cache_is_refused_by_every_command() {
    let registry = need!(Registry::start());
    registry.publish_lib(&["v0.1.0"]);
    for name in ["lib.cue", "added.cue"] {
        let root = root(&registry);
        root.run("init").succeeds();
        root.run("plan --out next.plan").succeeds();
        let lock = root.read(LOCK);
        put_in_cache(&root, name, "package lib\nversion: *\"changed\" | string\n");
        for command in [
            "init",
            "init --upgrade",
            "validate",
            "eval",
            "plan",
            "apply --auto-approve",
            "apply next.plan",
            "state list",
            "policy test",
            "cue export",
            "mod tidy",
            "mod get x.test/lib",
        ] {
            let ran = root.run(command).says("x.test/lib@v0.1.0 does not match");
            assert_ne!(ran.code, Some(0), "{ran}");
            assert_eq!(root.read(LOCK), lock);
        }
    }
}

#[test]
fn other_content_from_a_registry_does_not_enter_the_cache() {
    let (first, second) = (need!(Registry::start()), need!(Registry::start()));
    first.publish_lib(&["v0.1.0"]);
    second.publish(
        LIB,
        &[],
        &[("lib.cue", "package lib\nversion: \"other\"\n")],
    );
    let mut root = root(&first);
    root.run("init").succeeds();
    root.run("plan --out next.plan").succeeds();
    empty_cache(&root);
    root.set("CUE_REGISTRY", &second.host);
    root.run("init")
        .exits(1)
        .says("the registry's copy has h1:");
    root.run("plan").exits(6).says("does not match");
    root.set("CUE_REGISTRY", &first.host);
    root.run("validate").succeeds();

    // A saved plan is stale even if the other content is then locked.
    let (lock, home) = (root.read(LOCK), root.home());
    fs::remove_file(root.path(LOCK)).unwrap();
    empty_cache(&root);
    root.set("CUE_REGISTRY", &second.host);
    root.run("init").succeeds();
    root.run("apply next.plan")
        .exits(3)
        .says("x.test/lib@v0.1.0/lib.cue changed");

    // Where the cache is does not matter to it.
    root.set("CUE_REGISTRY", &first.host);
    root.set("CUE_CACHE_DIR", home.join("elsewhere"));
    root.write(LOCK, lock).run("apply next.plan").succeeds();
}

#[test]
fn a_module_brings_its_providers_and_shares_the_lock_file_with_them() {
    let registry = need!(Registry::start());
    let library = registry.module("x.test/lib", "");
    let text = "package lib\nimport \"pravo.dev/providers/acme/test\"\n#Provider: test.#Provider\n";
    library
        .write("lib.cue", text)
        .run("mod publish v0.1.0")
        .succeeds();

    let root = Fixture::new("");
    let main = "package main\nimport \"x.test/lib\"\n$t: lib.#Provider & {$path: \"provider\"}\na: $t.#Resource.test_object & {name: \"a\"}\n";
    root.write("main.cue", main)
        .write(MODULE_FILE, module_file("x.test/app", ""));
    let provider = "providers: \"registry.opentofu.org/acme/old\": {\n\tversion: \"1.0.0\"\n\thashes: {\n\t}\n}\n";
    root.write(LOCK, provider);
    for command in ["mod tidy", "init", "apply --auto-approve"] {
        Ran::of(root.command(command).env("CUE_REGISTRY", &registry.host)).succeeds();
    }
    assert_eq!(root.calls("create"), ["create a"]);
    assert!(root.read(LOCK).contains(provider));
    root.run("init --upgrade").succeeds();
    assert!(root.read(LOCK).contains(LIB));
}

#[test]
fn rules_stay_locked_when_one_root_moves_a_module() {
    let registry = need!(Registry::start());
    registry.publish_lib(&["v0.1.0", "v0.2.0"]);
    let top = registry.module("x.test/app", &deps(&[LIB]));
    let rule = "package rules\nimport (\n\"pravo.dev/pravo\"\n\"x.test/lib\"\n)\n\
        p: pravo.#Policy & {rule: changes: [...{addr: !=lib.version}]}\n";
    top.write("dev/main.cue", ROOT).write("rules/r.cue", rule);
    top.write(
        "pod.yaml",
        "apiVersion: v1\nkind: Pod\nmetadata: {name: a}\n",
    );
    for command in ["mod tidy", "-C dev init", "-C dev mod get x.test/lib"] {
        top.run(command).succeeds();
    }
    assert!(top.read(LOCK).contains("x.test/lib@v0.2.0"));
    top.run("check -p rules pod.yaml").succeeds();

    top.write(MODULE_FILE, module_file("x.test/app", &deps(&[LIB])));
    top.run("check -p rules pod.yaml")
        .exits(6)
        .says("is not in pravo.lock.cue");
}
