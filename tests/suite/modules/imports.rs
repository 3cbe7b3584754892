//! Where an import leads, and the cache that cue shares.

use std::fs;
use std::process::Stdio;

use serde_json::json;

use super::{MODULE_FILE, Registry, deps, empty_cache, module_file, out};
use crate::support::{Ran, Scratch, need};

#[test]
fn a_dependency_loads_as_in_cue() {
    let registry = need!(Registry::start());
    registry.publish_lib(&["v1.0.0", "v2.1.0"]);
    let files = [
        ("top.cue", "package sub\nabove: 1\n"),
        (
            "sub/a.cue",
            "package sub\nimport \"x.test/lib@v1\"\nimport \"x.test/mid/own\"\nlibrary: lib.version\nn: own.n\n",
        ),
        ("sub/prod.cue", "@if(prod)\npackage sub\ntagged: true\n"),
        ("sub/a_test.cue", "package sub\ntested: true\n"),
        ("own/a.cue", "package own\nn: 2\n"),
    ];
    registry.publish("x.test/mid@v0.1.0", &["x.test/lib@v1.0.0"], &files);
    // `lib@v1` is not listed, and is found through `mid`.
    let app = registry.module(
        "x.test/app",
        &deps(&["x.test/mid@v0.1.0", "x.test/lib@v2.1.0"]),
    );
    app.write("cue.mod/pkg/y.test/old/a.cue", "package old\nn: 3\n");
    app.write("prod.cue", "@if(prod)\npackage main\nprod: true\n");
    let imports = "\"x.test/mid/sub\"\n\"x.test/lib\"\nsame \"x.test/lib@v2:lib\"\n\"y.test/old\"";
    let body = "out: [sub.above, sub.library, sub.n, len(sub), lib.version, same.version, old.n]";
    app.write(
        "main.cue",
        format!("package main\nimport (\n{imports}\n)\n{body}\n"),
    );
    let ours = app.run("cue export -t prod").succeeds().json();
    assert_eq!(
        ours["out"],
        json!([1, "v1.0.0", 2, 3, "v2.1.0", "v2.1.0", 3])
    );
    assert_eq!(ours, registry.cue(&app, "export -t prod").succeeds().json());
    app.run("cue vet").succeeds();
    app.run("cue eval x.test/lib").succeeds().says("v2.1.0");
    app.run("init").succeeds().says("x.test/lib@v1.0.0");
    app.run("validate").succeeds();
}

#[test]
fn an_import_must_lead_to_one_place() {
    let registry = need!(Registry::start());
    registry.publish_lib(&["v1.0.0", "v2.0.0"]);
    let app = registry.user_of_lib(&["x.test/lib@v1.0.0", "x.test/lib@v2.0.0"]);
    app.run("cue export")
        .exits(1)
        .says("several major versions of x.test/lib");
    registry.cue(&app, "export").exits(1);
    let chosen = app.read(MODULE_FILE) + "deps: \"x.test/lib@v1\": default: true\n";
    assert_eq!(out(app.write(MODULE_FILE, chosen)), "v1.0.0");

    app.write(
        "cue.mod/usr/x.test/lib/a.cue",
        "package lib\nversion: \"copied\"\n",
    );
    let places = "is in x.test/lib@v1.0.0 and in cue.mod/usr/x.test/lib";
    app.run("cue export")
        .exits(1)
        .says("ambiguous import")
        .says(places);
    registry
        .cue(&app, "export")
        .exits(1)
        .says("ambiguous import");
}

#[test]
fn each_tool_works_offline_from_what_the_other_cached() {
    let registry = need!(Registry::start());
    registry.publish_lib(&["v0.1.0-RC.1"]);
    let mut app = registry.user_of_lib(&["x.test/lib@v0.1.0-RC.1"]);
    app.run("mod tidy").succeeds();
    app.set("CUE_REGISTRY", "none");
    registry.cue(&app, "export").succeeds().says("v0.1.0-RC.1");

    empty_cache(&app);
    app.run("cue export")
        .exits(1)
        .says("names no registry for x.test/lib@v0.1.0-RC.1");
    app.set("CUE_REGISTRY", &registry.host);
    registry.cue(&app, "export").succeeds();
    app.set("CUE_REGISTRY", "none");
    assert_eq!(out(&app), "v0.1.0-RC.1");

    // What a cue leaves that is killed while it unpacks.
    let cache = app.cue_cache().join("mod");
    let partial = cache.join("download/x.test/lib/@v/v0.1.0-!r!c.1.partial");
    fs::write(&partial, "").unwrap();
    Ran::of(app.program("chmod").args(["-R", "u+w"]).arg(&cache)).succeeds();
    fs::remove_file(cache.join("extract/x.test/lib@v0.1.0-!r!c.1/lib.cue")).unwrap();
    assert_eq!(out(&app), "v0.1.0-RC.1");
    assert!(!partial.exists());
}

#[test]
fn many_processes_fill_one_cache() {
    let registry = need!(Registry::start());
    let names: Vec<_> = (0..60)
        .map(|n| {
            (
                format!("f{n}.cue"),
                format!("package lib\nversion: f{n}: 1\n"),
            )
        })
        .collect();
    let files: Vec<_> = names
        .iter()
        .map(|(name, text)| (&**name, &**text))
        .collect();
    registry.publish("x.test/lib@v0.1.0", &[], &files);
    let app = registry.user_of_lib(&["x.test/lib@v0.1.0"]);
    let start = |n| {
        let mut command = if n % 2 == 0 {
            app.command("cue")
        } else {
            app.program(&registry.cue)
        };
        command
            .arg("export")
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        (command.spawn().unwrap(), command)
    };
    for (child, command) in (0..6).map(start).collect::<Vec<_>>() {
        let ran = Ran::from_output(&command, child.wait_with_output().unwrap());
        assert_eq!(ran.succeeds().json()["out"].as_object().unwrap().len(), 60);
    }
}

#[test]
fn a_faulty_module_file_is_named() {
    let app = Scratch::new();
    app.write("main.cue", "package main\n");
    for (more, cause) in [
        (
            r#"deps: "x.test/lib@v1": v: "v2.0.0""#,
            "of another major version",
        ),
        (r#"deps: "x.test/lib@v1": v: "v1.0""#, "not a full version"),
        (r#"deps: "x.test/lib@v1": {}"#, "it needs a version"),
        (
            r#"deps: "x.test/../../lib@v1": v: "v1.0.0""#,
            "not a module path",
        ),
        (
            r#"deps: "x.test/app@v0": v: "v0.1.0""#,
            "cannot depend on itself",
        ),
        (
            r#"deps: "x.test/app@v1": {v: "v1.0.0", default: true}"#,
            "more than one default",
        ),
        ("deps: []", "must be a struct"),
    ] {
        app.write(MODULE_FILE, module_file("x.test/app", more));
        app.run("cue export").exits(1).says(MODULE_FILE).says(cause);
    }
}
