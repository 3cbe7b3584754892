//! `pravo mod publish`.

use serde_json::{Value, json};

use super::{MODULE_FILE, Registry, deps, module_file};
use crate::support::{Ran, Scratch, need, program};

const LIB: &str = "package lib\nversion: \"mine\"\n";

/// The files that each tool would send must be the same.
#[track_caller]
fn files(registry: &Registry, module: &Scratch, directory: &str) -> Value {
    let mut cue = module.program(&registry.cue);
    cue.current_dir(module.path(directory))
        .args(["mod", "publish", "--json", "v0.1.0"]);
    let ours = module.run(&format!("-C {directory} mod publish -n --json v0.1.0"));
    let ours = ours.succeeds().json()["files"].take();
    assert_eq!(ours, Ran::of(&mut cue).succeeds().json()["files"]);
    ours
}

#[test]
fn cue_reads_what_pravo_published() {
    let registry = need!(Registry::start());
    let library = registry.module("x.test/lib", "");
    library
        .write("lib.cue", LIB)
        .write("data/é b.json", "{}")
        .write(".git/HEAD", "");
    library
        .write("nested/cue.mod/module.cue", "")
        .write("nested/a.cue", "");
    std::os::unix::fs::symlink("lib.cue", library.path("link.txt")).unwrap();
    assert_eq!(
        files(&registry, &library, "."),
        json!([MODULE_FILE, "data/é b.json", "lib.cue"])
    );
    let app = registry.user_of_lib(&[]);
    registry.cue(&app, "mod tidy").exits(1);

    library
        .run("mod publish v0.1.0")
        .succeeds()
        .says("/x.test/lib:v0.1.0");
    registry.cue(&app, "mod tidy").succeeds();
    assert_eq!(
        registry.cue(&app, "export").succeeds().json()["out"],
        "mine"
    );

    library.run("mod publish v0.1.0").succeeds();
    library.write("more.cue", "package lib\n");
    library
        .run("mod publish v0.1.0")
        .exits(1)
        .says("is published already");
}

#[test]
fn states_and_plans_are_not_published() {
    let registry = need!(Registry::start());
    let root = registry.module("x.test/app", "");
    let main = "package main\nimport \"pravo.dev/pravo\"\nout: pravo.#Output & {value: 1}\n";
    root.write("main.cue", main)
        .write("old/terraform.tfstate", "{}")
        .write("old/next", format!("PK\x03\x04{:26}tfplan", ""))
        .write(
            "old/next.json",
            r#"{"format_version":"1.2","terraform_version":"1.11.5"}"#,
        );
    for command in [
        "init",
        "plan --out next",
        "apply --auto-approve",
        "state pull copy",
        "id new --name job --ci --out job",
    ] {
        root.run(command).succeeds();
    }
    let ran = root
        .run("mod publish v0.1.0 --json")
        .succeeds()
        .says("Left out pravo.state");
    assert_eq!(ran.json()["files"], json!([MODULE_FILE, "main.cue"]));
}

#[test]
fn a_git_source_is_what_is_committed() {
    let (registry, git) = (need!(Registry::start()), need!(program("git")));
    let repository = registry.module("x.test/outer", "");
    let file = module_file("x.test/lib", "").replace("self", "git");
    repository
        .write("lib/cue.mod/module.cue", file)
        .write("lib/lib.cue", LIB);
    repository
        .write("LICENSE", "")
        .write(".gitignore", "*.env")
        .write("lib/a.env", "");
    for command in [
        "init",
        "add .",
        "-c user.name=a -c user.email=a@x.test commit -m a",
    ] {
        Ran::of(repository.program(&git).args(command.split(' '))).succeeds();
    }
    assert_eq!(
        files(&registry, &repository, "lib"),
        json!(["LICENSE", MODULE_FILE, "lib.cue"])
    );
    repository.run("-C lib mod publish v0.1.0").succeeds();
    registry
        .cue(&registry.user_of_lib(&["x.test/lib@v0.1.0"]), "export")
        .succeeds()
        .says("mine");
    repository.write("lib/new.cue", "package lib\n");
    repository
        .run("-C lib mod publish v0.2.0")
        .exits(1)
        .says("not committed (?? lib/new.cue)");
}

#[test]
fn what_cue_could_not_use_is_not_published() {
    let registry = need!(Registry::start());
    registry.publish_lib(&["v0.1.0"]);
    let refused = |name: &str, text: &str, version: &str, cause: &str| {
        let module = registry.module("x.test/app", "");
        module.write("a.cue", "package a\n").write(name, text);
        module
            .run(&format!("mod publish {version}"))
            .exits(1)
            .says(cause);
    };
    refused("b", "", "v1.0.0", "not of the major version");
    refused("b", "", "0.1.0", "not a full version");
    refused("A.CUE", "", "v0.1.0", "collide");
    refused(
        "a:b",
        "",
        "v0.1.0",
        "not a name that a module's file may have",
    );
    refused(
        "b.cue",
        "package a\nimport \"x.test/lib\"\nb: lib\n",
        "v0.1.0",
        "not tidy",
    );
    let unused = module_file("x.test/app", &deps(&["x.test/lib@v0.1.0"]));
    refused(
        MODULE_FILE,
        &unused,
        "v0.1.0",
        "nothing imports x.test/lib@v0.1.0",
    );
    let sourceless = "module: \"x.test/app\"\nlanguage: version: \"v0.14.0\"\n";
    refused(MODULE_FILE, sourceless, "v0.1.0", "which files to send");
}
