//! TOML as the input and output of `pravo cue`.

use super::{compact, evaluate, export, refused};
use crate::support::Scratch;

#[test]
fn fields_come_in_the_order_of_their_first_mention() {
    let text = "z.late = 1\n[a.b]\nx = 1.50\n[c]\n[a]\nday = 2024-02-29\n";
    for text in [
        text.to_owned(),
        format!("\u{feff}{}", text.replace('\n', "\r\n")),
    ] {
        assert_eq!(
            compact(export("a.toml", text)),
            r#"{"z": {"late": 1},"a": {"b": {"x": 1.50},"day": "2024-02-29"},"c": {}}"#
        );
    }
}

#[test]
fn an_error_points_into_the_file() {
    let root = Scratch::new();
    root.write("schema.cue", "db: port: <1024\n")
        .write("settings", "[db]\nport = 5432\n");
    root.run("cue vet schema.cue toml: settings")
        .exits(1)
        .says("./settings:2:8");
    refused(export("a.toml", "a = 1\na = 2\n"))
        .says("invalid TOML")
        .says("a.toml:2:1");
    refused(export("a.toml", "a = -inf\n")).says("no infinity");
}

#[test]
fn depth_and_size_are_limited() {
    let lists = format!("a = {}{}", "[".repeat(100_000), "]".repeat(100_000));
    refused(export("a.toml", lists)).says("nested");
    let keys = format!("{}a = ", "a.".repeat(70));
    let tables = format!(
        "{keys}{}1{}",
        format!("{{{keys}").repeat(70),
        "}".repeat(70)
    );
    refused(export("a.toml", tables)).says("nested");
    let headers = r#"toml.Marshal({(strings.Repeat("k", 1M)): [for _ in strings.Split(strings.Repeat("x", 99), "") {}]})"#;
    refused(evaluate("encoding/toml", headers)).says("bytes");
}

#[test]
fn output_goes_to_a_file_in_the_format_of_its_name() {
    let root = Scratch::new();
    root.write("a.cue", "b: c: [1, 2.0]\na: \"x\"\nnone: null\n");
    let text = "a = 'x'\n\n[b]\nc = [1, 2.0]\n";
    assert_eq!(
        root.run("cue export a.cue --out toml").succeeds().stdout,
        text
    );
    for (flags, name) in [
        ("-o x.toml", "x.toml"),
        ("-o toml:y", "y"),
        ("--out toml -o z.json", "z.json"),
    ] {
        assert_eq!(
            root.run(&format!("cue export a.cue {flags}"))
                .succeeds()
                .stdout,
            ""
        );
        assert_eq!(root.read(name), text);
    }
    root.run("cue export a.cue -o x.conf")
        .exits(1)
        .says("add --out");
}

#[test]
fn a_file_is_replaced_only_on_request_and_only_by_a_whole_result() {
    let root = Scratch::new();
    root.write("a.cue", "good: n: 1\nbad: list: [null]\n")
        .write("x.toml", "old");
    root.run("cue export a.cue -e good -o x.toml")
        .exits(1)
        .says("--force");
    root.run("cue export a.cue -fo x.toml")
        .exits(1)
        .says("bad.list holds one");
    assert_eq!(root.read("x.toml"), "old");
    root.run("cue export a.cue -e good -fo x.toml").succeeds();
    assert_eq!(root.read("x.toml"), "n = 1\n");
}
