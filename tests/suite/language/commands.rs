//! The inputs and flags of `cue export`, `eval` and `vet`.

use serde_json::json;

use crate::support::{Ran, Scratch};

const SCHEMA: &str = "#Service: {\n\tname: string\n\tport: *80 | int & <65536\n}\n";

fn module() -> Scratch {
    let root = Scratch::new();
    root.write(
        "cue.mod/module.cue",
        "module: \"example.test/m\"\nlanguage: version: \"v0.14.0\"\n",
    )
    .write(
        "main.cue",
        "package m\nimport \"example.test/m/lib\"\nport: lib.base + offset\n",
    )
    .write("offset.cue", "package m\noffset: 1\n")
    .write("lib/lib.cue", "package lib\nbase: 8000\n");
    root
}

#[test]
fn a_package_is_named_by_its_directory_or_its_import_path() {
    let root = module();
    assert_eq!(
        root.run("cue export").json(),
        json!({"port": 8001, "offset": 1})
    );
    for name in ["./lib", "./lib:lib", "example.test/m/lib"] {
        assert_eq!(
            root.run(&format!("cue export {name}")).json(),
            json!({"base": 8000})
        );
    }
}

#[test]
fn vet_reaches_every_package_of_a_tree() {
    let root = module();
    root.write("loose/no-package.cue", "a: int\n");
    root.run("cue vet ./...").succeeds();
    root.run("cue vet ./loose").exits(1);
    root.write("x/x.cue", "package x\na: 1 & 2\n")
        .write("y/y.cue", "package y\nb: 1 & 2\n");
    root.run("cue vet ./...")
        .exits(1)
        .says("./x/x.cue:2:4")
        .says("./y/y.cue:2:4");
}

#[test]
fn cue_json_and_yaml_merge() {
    let root = Scratch::new();
    root.write("a.cue", "n: int\nsum: n + m\nm: int\n")
        .write("b.json", r##"{"n": 1, "_quoted": -1.50, "#too": null}"##)
        .write("c.yaml", "m: 2\n---\nlist: [-3, no]\n");
    let expected =
        r##"{"n": 1, "m": 2, "sum": 3, "_quoted": -1.50, "#too": null, "list": [-3, "no"]}"##;
    let expected: serde_json::Value = serde_json::from_str(expected).unwrap();
    assert_eq!(root.run("cue export a.cue b.json c.yaml").json(), expected);
    assert_eq!(
        root.run("cue export c.yaml -e list[0]").succeeds().stdout,
        "-3\n"
    );
}

#[test]
fn stdin_is_cue_unless_a_language_is_stated() {
    let root = Scratch::new();
    assert_eq!(
        Ran::with_input(&mut root.command("cue export -"), "a: 1 + 1").json(),
        json!({"a": 2})
    );
    let yaml = Ran::with_input(&mut root.command("cue export yaml: -"), "a: 1 + 1");
    assert_eq!(yaml.json(), json!({"a": "1 + 1"}));
}

#[test]
fn each_output_format() {
    let root = Scratch::new();
    root.write("a.cue", "name: \"web\"\nports: [80]\n");
    let printed = |flags: &str| {
        root.run(&format!("cue export a.cue {flags}"))
            .succeeds()
            .stdout
    };
    assert_eq!(
        printed(""),
        "{\n    \"name\": \"web\",\n    \"ports\": [\n        80\n    ]\n}\n"
    );
    assert_eq!(printed("--out yaml"), "name: web\nports:\n  - 80\n");
    assert_eq!(printed("--out yaml -e name -e ports[0]"), "web\n---\n80\n");
    assert_eq!(printed("--out text -e name"), "web\n");
    assert_eq!(
        printed("--out cue -e name -e ports[0]"),
        "// name\n\"web\"\n// ports[0]\n80\n"
    );
    root.run("cue export a.cue --out text")
        .exits(1)
        .says("needs a string");
}

#[test]
fn nothing_is_printed_if_any_part_fails() {
    let root = Scratch::new();
    root.write("a.cue", "a: 1\nb: int\n");
    assert_eq!(root.run("cue export a.cue -e a -e b").exits(1).stdout, "");
}

#[test]
fn tags_give_values() {
    let root = Scratch::new();
    root.write(
        "a.cue",
        "n: int @tag(n,type=int)\nos: string @tag(os,var=os)\n",
    );
    assert_eq!(
        root.run("cue export a.cue -t n=3 -t os=plan9").json(),
        json!({"n": 3, "os": "plan9"})
    );
    assert!(root.run("cue export a.cue -t n=3 -T").json()["os"].is_string());
    root.run("cue export a.cue -t n=3").exits(1).says("os");
}

#[test]
fn eval_shows_what_is_open_and_c_refuses_it() {
    let root = Scratch::new();
    root.write("a.cue", "a: int\nb?: 1\n_c: 2\n");
    assert_eq!(root.run("cue eval a.cue").succeeds().stdout, "a: int\n");
    root.run("cue eval a.cue -O")
        .succeeds()
        .says("b?: 1")
        .never_says("_c");
    root.run("cue eval a.cue -H")
        .succeeds()
        .says("_c: 2")
        .never_says("b?");
    root.run("cue eval a.cue -c")
        .exits(1)
        .says("a: incomplete value int");
    root.run("cue vet a.cue")
        .exits(1)
        .says("a: incomplete value int");
    root.run("cue vet a.cue -c=false").succeeds();
}

#[test]
fn vet_points_into_every_document_that_fails() {
    let root = Scratch::new();
    root.write("schema.cue", SCHEMA)
        .write("good.json", r#"{"name": "a"}"#)
        .write("bad.json", "{\n  \"name\": 7\n}")
        .write(
            "stream.yaml",
            "name: é\n---\nname: b\nport: 70000\n---\nname: c\nprot: 1\n",
        );
    root.run("cue vet schema.cue good.json -d #Service")
        .succeeds();
    root.run("cue vet schema.cue good.json bad.json stream.yaml -d #Service")
        .exits(1)
        .says("./bad.json:2:11")
        .says("./stream.yaml:4:7")
        .says("./stream.yaml:7:1")
        .never_says("good.json");
}

#[test]
fn vet_keeps_documents_apart() {
    let root = Scratch::new();
    root.write("schema.cue", "n: int\n")
        .write("lines.jsonl", "{\"n\": 1}\n{\"n\": 2}\n")
        .write("empty.yaml", "");
    root.run("cue vet schema.cue lines.jsonl").succeeds();
    root.run("cue vet schema.cue empty.yaml").exits(1);
    root.run("cue export schema.cue lines.jsonl")
        .exits(1)
        .says("conflicting values");
}

#[test]
fn a_schema_fills_in_each_document() {
    let root = Scratch::new();
    root.write("schema.cue", SCHEMA)
        .write("s.yaml", "name: a\n---\nname: b\nport: 1\n");
    let printed =
        |flags: &str| root.run(&format!("cue export schema.cue s.yaml -d #Service {flags}"));
    assert_eq!(
        printed("--out yaml").stdout,
        "name: a\nport: 80\n---\nname: b\nport: 1\n"
    );
    assert_eq!(printed("-e port").stdout, "80\n1\n");
    printed("-e port+1").exits(1).says("must be a path");
}

#[test]
fn a_check_of_nothing_does_not_pass() {
    let root = Scratch::new();
    root.write("schema.cue", SCHEMA)
        .write("a.json", "{}")
        .write("empty.json", "")
        .write("notes.txt", "");
    root.run("cue vet a.json").exits(1).says("no CUE to check");
    root.run("cue vet schema.cue -d #Service")
        .exits(1)
        .says("needs a JSON, YAML or TOML document");
    root.run("cue vet schema.cue a.json -d #Servce")
        .exits(1)
        .says("#Servce");
    root.run("cue vet schema.cue empty.json")
        .exits(1)
        .says("empty.json");
    root.run("cue vet schema.cue notes.txt")
        .exits(1)
        .says("cannot tell what notes.txt holds");
    root.run("cue vet schema.cue missing.json")
        .exits(1)
        .says("cannot read ./missing.json");
}

#[test]
fn the_last_document_of_a_long_stream_is_checked_like_the_first() {
    let root = Scratch::new();
    let document = format!("{{\"l\": [{}1]}}\n", "1, ".repeat(999));
    root.write("schema.cue", "l: [...int]\n");
    root.write("lines.jsonl", document.repeat(120) + "{\"l\": [true]}\n");
    root.run("cue vet schema.cue lines.jsonl")
        .exits(1)
        .says("./lines.jsonl:121:8");
}

#[test]
fn an_attribute_of_pravo_does_not_change_plain_cue() {
    let root = Scratch::new();
    root.write("a.cue", "a: [{b: \"x\" @pravo(sensitive)}]\n");
    assert_eq!(
        root.run("cue export a.cue").json(),
        json!({"a": [{"b": "x"}]})
    );
    assert_eq!(
        root.run("cue eval a.cue").stdout,
        "a: [{\n    b: \"x\"\n}]\n"
    );
}

#[test]
fn a_reference_to_another_file_follows_the_package_into_a_unification() {
    let root = module();
    root.write("lib/lib.cue", "package lib\nbase: *8000 | int\n")
        .write(
            "lib/next.cue",
            "package lib\nnext: base + 1\nlast: <=base\n",
        )
        .write(
            "main.cue",
            "package m\nimport \"example.test/m/lib\"\nx: lib & {base: 1, last: 0}\n",
        )
        .write("data.json", r#"{"base": 5, "last": 7}"#);
    assert_eq!(root.run("cue export -e x.next").json(), json!(2));
    root.run("cue vet ./lib data.json").exits(1).says("last");
}

#[test]
fn the_files_of_a_package_widen_an_embedding_together_and_data_does_not() {
    let root = Scratch::new();
    root.write("a.cue", "package p\n#A: {a?: int}\n#A\n")
        .write("b.cue", "package p\nb: 1\n")
        .write("data.json", r#"{"c": 1}"#);
    assert_eq!(root.run("cue export").json(), json!({"b": 1}));
    for command in ["vet", "export"] {
        root.run(&format!("cue {command} a.cue b.cue data.json"))
            .exits(1)
            .says("c: field not allowed");
    }
}

#[test]
fn an_expression_sees_every_field_and_hides_no_conflict() {
    let root = Scratch::new();
    root.write(
        "a.cue",
        "package p\n#A: {a: 1}\n#A\nif true {b: 2}\n\"c\": 3\n",
    )
    .write("bad.cue", "package p\nd: 1 & 2\n");
    assert_eq!(root.run("cue export a.cue -e a+b+c").json(), json!(6));
    root.run("cue export -e a")
        .exits(1)
        .says("d: conflicting values");
}

#[test]
fn a_loop_meets_the_fields_of_data_first_and_then_of_files_by_name() {
    let root = Scratch::new();
    root.write("a.cue", "m: a: 1\nl: [for k, _ in m {k}]\n")
        .write("z.cue", "m: z: 1\n")
        .write("d.yaml", "m: {y: 1}\n");
    let ran = root.run("cue export z.cue a.cue d.yaml -e l");
    assert_eq!(ran.json(), json!(["y", "a", "z"]));
}
