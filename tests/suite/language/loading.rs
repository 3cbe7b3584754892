//! Which files make up a package, and where tags go. Each answer is the one that cue gives.

use serde_json::Value;

use crate::support::Scratch;

/// Each file is `NAME` and its text, with ` | ` for a line break.
fn module(files: &[(&str, &str)]) -> Scratch {
    let scratch = Scratch::new();
    for (name, text) in files {
        scratch.write(name, text.replace(" | ", "\n"));
    }
    scratch.as_module();
    scratch
}

#[track_caller]
fn exports(scratch: &Scratch, arguments: &str, expected: &str) {
    let printed = scratch
        .run(&format!("cue export {arguments}"))
        .succeeds()
        .stdout;
    let values = serde_json::Deserializer::from_str(&printed).into_iter::<Value>();
    let values = String::from_iter(values.map(|value| value.unwrap().to_string()));
    assert_eq!(values, expected, "{arguments}");
}

#[test]
fn naming_a_file_does_not_bring_it_into_a_package() {
    let scratch = module(&[
        ("a.cue", "package p | a: 1"),
        ("b_test.cue", "package p | b: 1"),
        ("c_tool.cue", "package p | c: 1"),
        ("d.cue", "@ignore() | package p | d: 1"),
        ("e.cue", "@if(live) | package p | e: 1"),
    ]);
    let all = "a.cue b_test.cue c_tool.cue d.cue e.cue";
    exports(&scratch, all, r#"{"a":1}"#);
    exports(&scratch, &format!("{all} -t live"), r#"{"a":1,"e":1}"#);
    for arguments in ["b_test.cue", "d.cue", ". e.cue"] {
        let ran = scratch.run(&format!("cue export {arguments}"));
        ran.exits(1).says("build constraints exclude all of");
    }
}

#[test]
fn a_test_file_declares_its_package_and_uses_its_tags() {
    let scratch = module(&[
        ("a.cue", "package p | a: 1"),
        ("s/b_test.cue", "package p | b: 1"),
        ("s/c_test.cue", "@if(slow) | package p | c: 1"),
    ]);
    exports(&scratch, "./s -t slow", r#"{"a":1}"#);
    scratch.write("z_test.cue", "package q\n");
    scratch.run("cue export").exits(1).says("is package q");
}

#[test]
fn a_pattern_passes_over_what_is_no_package_of_this_module() {
    let scratch = module(&[
        ("a.cue", "package top | a: 1"),
        ("testdata/b.cue", "package p | b: 1"),
        ("inner/cue.mod/module.cue", ""),
        ("inner/c.cue", "package p | c: 1"),
        ("ignored/d.cue", "@ignore() | package p | d: 1"),
        ("live/e.cue", "@if(live) | package p | e: 1"),
    ]);
    exports(&scratch, "./...", r#"{"a":1}"#);
    exports(&scratch, "./... -t live", r#"{"a":1}{"e":1}"#);
}

#[test]
fn a_tag_needs_a_use_in_only_one_of_the_inputs() {
    let scratch = module(&[
        ("a/a.cue", "package a | a: 1"),
        ("b/b.cue", "package b | b: string @tag(env)"),
        ("more.cue", "m: string @tag(env)"),
    ]);
    exports(&scratch, "./... -t env=x", r#"{"a":1}{"b":"x"}"#);
    exports(&scratch, "./a more.cue -t env=x", r#"{"a":1,"m":"x"}"#);
    exports(&scratch, "example.test/m/b -t env=x", r#"{"b":"x"}"#);
    for arguments in ["./...", "./a ./b", "./b"] {
        let ran = scratch.run(&format!("cue export {arguments} -t env=x -t evn=y"));
        ran.exits(1).says("no tag for \"evn\"");
    }
}

#[test]
fn tags_are_off_in_a_package_from_elsewhere() {
    let scratch = module(&[
        (
            "a.cue",
            "@if(live) | package p | import \"other.test/far\" | a: far",
        ),
        (
            "cue.mod/pkg/other.test/far/a.cue",
            "@if(!live) | package far | off: 1",
        ),
        (
            "cue.mod/pkg/other.test/far/b.cue",
            "@if(live) | package far | on: 1",
        ),
    ]);
    exports(&scratch, "-t live", r#"{"a":{"off":1}}"#);
}

#[test]
fn a_tag_s_variable_is_looked_up_only_when_it_is_needed() {
    let scratch = Scratch::new();
    scratch.write("a.cue", "v: *\"0\" | string @tag(v, var=chartVersion)\n");
    exports(&scratch, "a.cue", r#"{"v":"0"}"#);
    exports(&scratch, "a.cue -T -t v=1", r#"{"v":"1"}"#);
    let ran = scratch.run("cue export a.cue -T");
    ran.exits(1).says("tag variable \"chartVersion\" not found");
}

#[test]
fn a_tag_s_arguments_are_read_as_cue_reads_them() {
    let scratch = Scratch::new();
    scratch.write(
        "a.cue",
        "n: _ @tag(n,type=int,type=string)\ns: _ @tag(s,short=\"a,b|c\")\n",
    );
    exports(&scratch, "a.cue -t n=0x10 -t c", r#"{"n":16,"s":"c"}"#);
    let ran = scratch.run("cue export a.cue -t n=1.5 -t c");
    ran.exits(1).says("its value is no int");
    for (field, message) in [
        ("a: 1 @tag(1a)", "invalid identifier"),
        ("(\"a\"): 1 @tag(a)", "not allowed"),
    ] {
        scratch
            .write("a.cue", field)
            .run("cue export a.cue")
            .exits(1)
            .says(message);
    }
}
