//! Roots that embed files: staleness, secrets, and the policies that are stored from them.

use super::{actions, apply, plan, seal};
use crate::providers::fixture::Fixture;

fn embedding(body: &str, fields: &str) -> Fixture {
    let root = Fixture::new(body);
    root.write(
        "files.cue",
        format!("@extern(embed)\n\npackage main\n\n{fields}\n"),
    );
    root
}

#[test]
fn an_embedded_file_is_part_of_the_root_for_a_saved_plan() {
    let root = embedding(
        r#"a: #Object & {name: "a", value: _note}"#,
        r#"_note: _ @embed(file=note.txt)
        _logo: _ @embed(file=logo.png, type=binary)
        _hosts: _ @embed(glob="hosts/*.json", allowEmptyGlob)"#,
    );
    root.write("note.txt", "one").write("logo.png", b"\xff\x00");
    let goes_stale = |edit: &dyn Fn(), reason: &str| {
        root.run("plan --out p").succeeds();
        edit();
        root.run("apply p").exits(3).says(reason);
    };
    goes_stale(&|| _ = root.write("note.txt", "two"), "(note.txt changed)");
    goes_stale(
        &|| _ = root.write("logo.png", b"\xfe\x00"),
        "(logo.png changed)",
    );
    goes_stale(
        &|| _ = root.write("hosts/a.json", "1"),
        "(hosts/a.json added)",
    );
    let remove = || std::fs::remove_file(root.path("hosts/a.json")).unwrap();
    goes_stale(&remove, "(hosts/a.json removed)");

    root.run("plan --out p").succeeds();
    root.write("hosts/README", "no match")
        .write("note.txt", "two");
    root.run("apply p").succeeds();
    assert_eq!(actions(&plan(&root, "")), "");
    root.write("note.txt", "three");
    assert_eq!(actions(&plan(&root, "")), "update a");
}

#[test]
fn a_sensitive_field_keeps_its_file_out_of_every_message() {
    const SECRET: &str = "tr0ub4dor-and-3";
    let root = embedding(
        r#"a: #Object & {name: "a", value: login.password}"#,
        "login: {password: string, port: int} @embed(file=login.yaml) @pravo(sensitive)",
    );
    for (text, code) in [
        (format!("{{password: {SECRET}, port: 1}}"), 0),
        (format!("{{password: {SECRET}, port: x}}"), 6),
        (format!("{{password: a, port: {SECRET}}}"), 6),
        (format!("{{password: {SECRET}, port: [}}"), 6),
        (format!("{{password: *{SECRET}, port: 1}}"), 6),
        (format!("{{password: !{SECRET} a, port: 1}}"), 6),
        (format!("{{password: !!int {SECRET}, port: 1}}"), 6),
        (format!("{{password: {SECRET}, password: b}}"), 6),
    ] {
        root.write("login.yaml", &text);
        root.run("validate").exits(code);
        for command in ["validate", "plan", "plan --json", "eval", "graph"] {
            root.run(command).never_says(SECRET);
        }
    }
    root.write("login.yaml", format!("{{password: {SECRET}, port: 1}}"));
    apply(&root).never_says(SECRET);
    root.run("state show a").succeeds().never_says(SECRET);
    assert_eq!(root.object("a").unwrap()["value"], SECRET);
}

#[test]
fn a_secret_file_that_does_not_parse_is_not_quoted() {
    for (name, text) in [
        ("key.json", r#"{"k": hunter2}"#),
        ("key.json", r#"{"k": "hunter2\x"}"#),
        ("key.toml", "k = hunter2"),
        ("key.toml", "k = \"hunter2"),
        ("key.yaml", "k: \"hunter2\\q\""),
    ] {
        let root = embedding("", &format!("_k: _ @embed(file={name}) @pravo(sensitive)"));
        let ran = root.write(name, text).run("validate").exits(6);
        ran.says(&format!("./{name}:1:")).never_says("hunter2");
    }
}

#[test]
fn a_stored_policy_carries_what_it_embedded_and_imported() {
    let mut root = embedding(
        "",
        r#"import ("pravo.dev/pravo", "other.test/shared")
        _banned: [...string] @embed(file=banned.json)
        names: pravo.#Policy & {rule: shared.#Ban & {#names: _banned}}"#,
    );
    let shared = |message: &str| {
        format!(
            r#"package shared
            import "list"
            #Ban: {{
                #names: [...string]
                changes: [...{{addr: string, if list.Contains(#names, addr) {{error("{message}")}}}}]
            }}"#
        )
    };
    let library = "cue.mod/pkg/other.test/shared/s.cue";
    root.write(library, shared("banned"))
        .write("banned.json", r#"["a"]"#);
    seal(&mut root, &["ada"]);
    apply(&root);
    root.run("plan").succeeds().says("No changes");

    // The version in force judges, whatever the files say now.
    root.write("banned.json", r#"["b"]"#);
    root.run("plan").succeeds().says("~ names (version 1");
    root.declare(r#"a: #Object & {name: "a"}"#);
    root.run("plan").exits(5).says("names@1");
    root.declare("");
    apply(&root);
    root.write(library, shared("forbidden"));
    root.run("plan").succeeds().says("~ names (version 2");
    apply(&root);

    for file in [library, "banned.json", "files.cue"] {
        std::fs::remove_file(root.path(file)).unwrap();
    }
    root.declare(r#"b: #Object & {name: "b"}"#);
    root.run("plan").exits(5).says("names@3").says("forbidden");
}
