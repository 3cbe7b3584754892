//! `@embed`. Each value is the one that cue gives.

use std::os::unix::fs::symlink;

use crate::support::{Ran, Scratch};

const HEAD: &str = "@extern(embed)\n\npackage p\n\n";

fn module() -> Scratch {
    let scratch = Scratch::new();
    (scratch.as_module())
        .write(
            "ports.json",
            r##"{"web": 80, "db": {"z": 1, "a": 1.50}, "#d": 2}"##,
        )
        .write("zones.yml", "west: [a, 2]\neast: null\n")
        .write("app.toml", "name = 'x'\n[limits]\ncpu = 2\n")
        .write("motd.txt", "\u{feff}hé \\(x) \"\"\"\r\n")
        .write("logo.png", b"\xff\x00\n")
        .write("empty.yaml", "# nothing\n")
        .write("a,b.json", "7")
        .write("hosts/b.json", "2")
        .write("hosts/a.json", "1")
        .write("hosts/.draft.json", "3")
        .write("hosts/old.json/c.json", "4")
        .write("hosts-2/a.json", "5");
    scratch
}

fn export(scratch: &Scratch, body: &str) -> Ran {
    scratch.write("p.cue", format!("{HEAD}{body}\n"));
    scratch.run("cue export")
}

#[test]
fn files_are_read_by_their_extension_or_type_with_fields_in_order() {
    let scratch = module();
    for (field, expected) in [
        (
            "_ @embed(file=ports.json)",
            r##"{"web":80,"db":{"z":1,"a":1.50},"#d":2}"##,
        ),
        (
            r#"_ @embed(file="zones.yml")"#,
            r#"{"west":["a",2],"east":null}"#,
        ),
        (
            "_ @embed(file=app.toml)",
            r#"{"name":"x","limits":{"cpu":2}}"#,
        ),
        ("string @embed(file=motd.txt)", r#""hé \\(x) \"\"\"\r\n""#),
        ("bytes @embed(file=logo.png, type=binary)", r#""/wAK""#),
        ("_ @embed(file=hosts/a.json, type=text)", r#""1""#),
        ("_ @embed(file=empty.yaml)", "null"),
        ("{n: *1 | int} @embed(file=empty.yaml)", r#"{"n":1}"#),
        (r#"*1 | int @embed(file="a,b.json")"#, "7"),
        ("{@embed(file=hosts/a.json), _}", "1"),
        (
            "X={cpu: X.limits.cpu} @embed(file=app.toml)",
            r#"{"cpu":2,"name":"x","limits":{"cpu":2}}"#,
        ),
        (
            "[for n in [1] {b: _ @embed(file=hosts/b.json)}]",
            r#"[{"b":2}]"#,
        ),
        (
            r#"_ @embed(glob="hosts/*.json")"#,
            r#"{"hosts/a.json":1,"hosts/b.json":2}"#,
        ),
        (
            r#"_ @embed(glob="hosts/.*.json")"#,
            r#"{"hosts/.draft.json":3}"#,
        ),
        (
            r#"_ @embed(glob="*/[a].json")"#,
            r#"{"hosts/a.json":1,"hosts-2/a.json":5}"#,
        ),
        (
            r#"_ @embed(glob="hosts/a*", type=text)"#,
            r#"{"hosts/a.json":"1"}"#,
        ),
        (r#"_ @embed(glob="none/*.json", allowEmptyGlob)"#, "{}"),
    ] {
        let exported = export(&scratch, &format!("a: {field}")).succeeds().json();
        assert_eq!(exported["a"].to_string(), expected, "{field}");
    }
}

#[test]
fn a_faulty_attribute_is_refused_at_its_place() {
    let scratch = module();
    (scratch.write("inner/cue.mod/module.cue", ""))
        .write("inner/x.json", "1")
        .write("two.yaml", "a: 1\n---\na: 2\n")
        .write("latin.txt", b"caf\xe9")
        .write("broken.json", "{\n  \"a\": }");
    for (arguments, message) in [
        ("", "needs file= or glob="),
        ("file=a.json, glob=b.json", "cannot have both"),
        (
            "file=ports.json, allowEmptyGlob",
            "allowEmptyGlob needs glob=",
        ),
        (r#"file="../root/ports.json""#, "parent directory"),
        (r#"glob="hosts/../*.json""#, "parent directory"),
        (r#"file="/ports.json""#, "only relative paths"),
        (r#"file="./ports.json""#, r#"use "ports.json""#),
        ("file=missing.json", "cannot read ./missing.json"),
        ("file=hosts, type=text", "not a regular file"),
        ("file=logo.png", "how to read logo.png"),
        ("file=p.cue", "how to read p.cue"),
        (
            "file=ports.json, type=jsonschema",
            r#""jsonschema" is not supported"#,
        ),
        ("file=two.yaml", "more than one document"),
        ("file=latin.txt", "not valid UTF-8"),
        ("file=broken.json", "./broken.json:2:8: invalid JSON"),
        ("file=inner/x.json", "in a different module"),
        (r#"glob="*/x.json""#, "in a different module"),
        (r#"glob="**/a.json""#, "'**' is not supported"),
        (r#"glob="hosts/*""#, "needs type="),
        (r#"glob="none/*.json""#, "no matches"),
    ] {
        let ran = export(&scratch, &format!("_a: _ @embed({arguments})"));
        ran.exits(1).says(message).says("./p.cue:5:7");
    }
    for (body, message) in [
        ("@embed(file=ports.json)", "belongs to no field"),
        ("[string]: _ @embed(file=ports.json)", "needs a fixed name"),
        (
            "a: _ @embed(file=app.toml) @embed(file=app.toml)",
            "only one",
        ),
        ("#A: _ @embed(file=app.toml)\na: #A & {b: 1}", "not allowed"),
    ] {
        export(&scratch, body).exits(1).says(message);
    }
}

#[test]
fn only_a_package_of_a_module_that_asks_for_it_embeds() {
    let scratch = module();
    let field = "a: *0 | int @embed(file=hosts/a.json)\n";
    scratch.write("p.cue", format!("package p\n{field}"));
    assert_eq!(scratch.run("cue export").json()["a"], 0);
    for (head, message) in [
        (
            "@extern(wasm)\npackage p\n",
            "@extern(wasm) is not supported",
        ),
        ("package p\n@extern(embed)\n", "before the package clause"),
        ("@extern(embed)\n", "needs a package clause"),
        (HEAD, "not in a module"),
    ] {
        scratch.write("p.cue", format!("{head}{field}"));
        scratch.run("cue export p.cue").exits(1).says(message);
    }
    scratch.run("cue fmt --check p.cue").never_says("@extern");
    std::fs::remove_dir_all(scratch.path("cue.mod")).unwrap();
    scratch.run("cue export").exits(1).says("not in a module");
}

#[test]
fn each_file_embeds_from_its_own_directory() {
    let scratch = module();
    for (folder, package) in [("lib", "lib"), ("cue.mod/pkg/other.test/far", "far")] {
        let text = format!("@extern(embed)\npackage {package}\nv: _ @embed(file=v.txt)\n");
        scratch.write(&format!("{folder}/l.cue"), text);
        scratch.write(&format!("{folder}/v.txt"), package);
    }
    let imports = "import (\"example.test/m/lib\", \"other.test/far\")\na: [lib.v, far.v]";
    export(
        &scratch,
        &format!("{imports}\nb: _ @embed(file=hosts/b.json)"),
    )
    .succeeds();
    scratch.write("below/q.cue", "package p\nc: b + 1\n");
    let exported = scratch.run("cue export ./below").succeeds().json();
    assert_eq!(
        exported,
        serde_json::json!({"a": ["lib", "far"], "b": 2, "c": 3})
    );
}

#[test]
fn a_link_is_followed_only_within_the_module() {
    let scratch = module();
    std::fs::write(scratch.home().join("key.txt"), "not for the module").unwrap();
    scratch
        .write("inner/cue.mod/module.cue", "")
        .write("inner/x.txt", "");
    for (target, link) in [
        (scratch.home().join("key.txt"), "out.txt"),
        (scratch.home(), "away"),
        (scratch.path("inner/x.txt"), "nested.txt"),
        (scratch.path("hosts/a.json"), "near.txt"),
    ] {
        symlink(target, scratch.path(link)).unwrap();
    }
    assert_eq!(
        export(&scratch, "a: _ @embed(file=near.txt)").json()["a"],
        "1"
    );
    for (arguments, message) in [
        ("file=out.txt", "a link leads out of the module"),
        ("file=away/key.txt", "a link leads out of the module"),
        (r#"glob="aw*/*.txt""#, "a link leads out of the module"),
        ("file=nested.txt", "in a different module"),
    ] {
        let ran = export(&scratch, &format!("a: _ @embed({arguments})"));
        ran.exits(1).says(message).never_says("not for the module");
    }

    let far = "cue.mod/pkg/other.test/far";
    let text = "@extern(embed)\npackage far\nv: _ @embed(file=v.txt)\n";
    scratch.write(&format!("{far}/l.cue"), text);
    symlink(
        scratch.path("motd.txt"),
        scratch.path(format!("{far}/v.txt")),
    )
    .unwrap();
    let ran = export(&scratch, "import \"other.test/far\"\na: far.v");
    ran.exits(1).says("a link leads out of the module");
}

#[test]
fn links_in_a_circle_end_at_a_limit() {
    let scratch = Scratch::new();
    for number in 0..20 {
        symlink(".", scratch.as_module().path(number.to_string())).unwrap();
    }
    let ran = export(&scratch, r#"a: _ @embed(glob="*/*/*/*/*/*/*/*/*.json")"#);
    ran.exits(1).says("matches more than 100000 names");
}
