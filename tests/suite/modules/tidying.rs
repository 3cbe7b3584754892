//! `pravo mod tidy` and `pravo mod get`, which must write what cue writes.

use super::{MODULE_FILE, Registry, deps, out};
use crate::support::{Scratch, need};

/// Gives the module file that both tools make of the present one.
#[track_caller]
fn as_cue(registry: &Registry, module: &Scratch, command: &str) -> String {
    let before = module.read(MODULE_FILE);
    registry.cue(module, command).succeeds();
    let theirs = module.read(MODULE_FILE);
    module.write(MODULE_FILE, before).run(command).succeeds();
    assert_eq!(module.read(MODULE_FILE), theirs, "{command}");
    theirs
}

/// `left` and `right` need different versions of `lib`, and neither needs the latest.
fn diamond() -> Option<Registry> {
    let registry = Registry::start()?;
    registry.publish_lib(&["v0.1.0", "v0.2.0", "v0.10.0", "v0.11.0-rc.1", "v1.0.0"]);
    for (name, needs) in [
        ("left", "x.test/lib@v0.1.0"),
        ("right", "x.test/lib@v0.2.0"),
    ] {
        let text = format!("package {name}\nimport \"x.test/lib@v0\"\nsees: lib.version\n");
        registry.publish(
            &format!("x.test/{name}@v0.1.0"),
            &[needs],
            &[("a.cue", &text)],
        );
    }
    Some(registry)
}

const BOTH: &str = "package main\nimport (\n\"strings\"\n\"x.test/left\"\n\"x.test/right@v0\"\n)\nout: strings.Join([left.sees, right.sees], \" \")\n";

#[test]
fn tidy_selects_the_least_version_that_satisfies_a_diamond() {
    let registry = need!(diamond());
    let app = registry.module("x.test/app", &deps(&["x.test/lib@v1.0.0"]));
    app.write("main.cue", BOTH);
    app.write(
        "ignored.cue",
        "@ignore()\npackage main\nimport \"x.test/none\"\n",
    );
    app.write("_apart/a.cue", "package a\nimport \"x.test/none\"\n");
    app.run("mod tidy --check").exits(1).says("not tidy");
    assert!(!as_cue(&registry, &app, "mod tidy").contains("v1.0.0"));
    assert_eq!(out(&app), "v0.2.0 v0.2.0");
    app.run("mod tidy --check").succeeds();

    app.write(
        "more/a_test.cue",
        "@if(never)\npackage more\nimport \"x.test/lib@v1\"\na: lib\n",
    );
    assert!(as_cue(&registry, &app, "mod tidy").contains("v1.0.0"));

    let before = app.read(MODULE_FILE);
    app.write(
        "lost.cue",
        "package main\nimport \"x.test/lost/deep\"\nl: deep\n",
    );
    app.run("mod tidy")
        .exits(1)
        .says("provides the package \"x.test/lost/deep\"");
    assert_eq!(app.read(MODULE_FILE), before);
}

#[test]
fn get_moves_a_module_as_far_as_the_others_allow() {
    let registry = need!(diamond());
    let app = registry.module("x.test/app@v3", "");
    app.write("main.cue", BOTH);
    as_cue(&registry, &app, "mod get x.test/left x.test/right@latest");
    for (query, selected) in [
        ("v0", "v0.10.0"),
        ("v0.2", "v0.2.0"),
        ("v0.11", "v0.11.0-rc.1"),
        ("v0.2.0", "v0.2.0"),
        ("latest", "v0.2.0"),
    ] {
        as_cue(&registry, &app, &format!("mod get x.test/lib@{query}"));
        assert_eq!(out(&app), format!("{selected} {selected}"));
    }
    let before = app.read(MODULE_FILE);
    for (query, cause) in [
        ("x.test/lib@v0.1.0", "v0.2.0 is required too"),
        ("x.test/lib@v0.3.0", "is not at"),
        ("x.test/lib@v7", "no version matches"),
        ("x.test/lib@newest", "no version to ask for"),
        ("x.test/app@v3.0.0", "it is this module"),
        ("lib", "not a module path"),
    ] {
        app.run(&format!("mod get {query}")).exits(1).says(cause);
        assert_eq!(app.read(MODULE_FILE), before);
    }
}

#[test]
fn the_rest_of_the_module_file_is_written_as_cue_writes_it() {
    let registry = need!(Registry::start());
    let custom = r##"custom: "z.test": {
        zed: 1, "a-b": "é\t<\\ \"", long_name: true, none: null, half: 1.5, "#d": 2, "_h": {}
        list: [1, 2], empty: [], text: "a \"b\"\n\n\tc", deep: {b: 1, aa: [{x: 1, yyy: 2}, {z: [[1]]}]}
    }"##;
    let app = registry.module("x.test/app", custom);
    as_cue(&registry, &app, "mod tidy");
    assert!(!app.path("pravo.lock.cue").exists());

    let unknown = app.read(MODULE_FILE) + "owner: \"ada\"\n";
    app.write(MODULE_FILE, &unknown)
        .run("mod tidy")
        .exits(1)
        .says("owner is not allowed");
    assert_eq!(app.read(MODULE_FILE), unknown);
}
