//! Roots that do not load, and what the user is shown.

use super::{Offline, validate};
use crate::support::Scratch;

#[test]
fn syntax_errors_of_all_files_come_with_their_places() {
    let scratch = Scratch::new();
    scratch
        .write("a.cue", "package p\n\na: {b: }\n")
        .write("b.cue", "package p\nc: \"open\n");
    let ran = scratch
        .run("validate")
        .exits(6)
        .says("    ./a.cue:3:")
        .says("    ./b.cue:2:");
    assert!(ran.stderr.starts_with("\nError: loading .:\n"), "{ran}");
    assert_eq!(ran.stdout, "");
}

#[test]
fn independent_conflicts_come_in_one_run() {
    validate("a: 1 & 2\nb: {c: \"x\" & int}")
        .exits(6)
        .says("\nError: evaluating .:\na: conflicting values")
        .says("b.c: conflicting values")
        .says("    ./main.cue:6:");
}

#[test]
fn a_missing_provider_package_says_what_to_run() {
    let scratch = Scratch::new();
    scratch.write(
        "main.cue",
        "import \"pravo.dev/providers/acme/dns\"\n$dns: dns.#Provider",
    );
    scratch
        .run("plan")
        .exits(6)
        .says(r#"cannot find package "pravo.dev/providers/acme/dns"; run "pravo init""#)
        .says("./main.cue:1:");
}

#[test]
fn files_that_cannot_be_read_are_named() {
    let scratch = Scratch::new();
    scratch
        .run("validate")
        .exits(6)
        .says("there are no .cue files");
    scratch.write("main.cue", b"name: \"caf\xe9\"");
    scratch
        .run("validate")
        .exits(6)
        .says("cannot read ./main.cue: the text is not valid UTF-8");
    std::fs::File::create(scratch.path("main.cue"))
        .unwrap()
        .set_len(1 << 30)
        .unwrap();
    scratch
        .run("validate")
        .exits(6)
        .says("larger than the limit of 256 MiB");
}

fn rich() -> Offline {
    let mut root = Offline::new();
    root.0.set("PRAVO_DIAGNOSTICS", "rich");
    root
}

#[test]
fn the_rich_form_shows_a_line_of_every_file_involved() {
    let root = rich();
    root.0.write("limits.cue", "package main\n\nsize: <10\n");
    root.validate("size: 12")
        .exits(6)
        .says("    ./limits.cue:3:")
        .says("3 │ size: <10")
        .says("5 │ size: 12");
}

#[test]
fn the_rich_form_suggests_what_was_meant() {
    let root = rich();
    root.validate("$dns: d.#Provider\na: $dns.#Resource.dns_zone & {domian: \"x\"}")
        .exits(6)
        .says("did you mean domain");
    root.validate("$dns: d.#Provider\na: $dns.#Resource.dns_zoen")
        .exits(6)
        .says("did you mean dns_zone");
}

#[test]
fn a_large_enum_does_not_fill_the_screen() {
    let values: Vec<_> = (0..1000).map(|n| format!("\"v{n}\"")).collect();
    let ran = rich()
        .validate(&format!(
            "#Size: {}\nsize: #Size & \"w\"",
            values.join(" |\n")
        ))
        .exits(6);
    assert!(ran.stderr.lines().count() < 50, "{ran}");
}

#[test]
fn no_form_of_an_error_shows_a_secret() {
    let body = "$dns: d.#Provider\na: $dns.#Resource.dns_zone & {domain: \"x\", key: \"hunter2\" & =~\"^[0-9]+$\"}";
    rich()
        .validate(body)
        .exits(6)
        .says("a.key")
        .never_says("hunter2");
}

#[test]
fn no_error_shows_a_secret_number_or_the_length_of_a_secret_list() {
    for (body, path) in [
        ("a: div(98765, 0) @pravo(sensitive)", "a: "),
        ("a: {pin: 98765 @pravo(sensitive), n: 1 & 2}", "a.n: "),
        (
            "a: pin: int @pravo(sensitive)\na: {pin: 98765, n: 1 & 2}",
            "a.n: ",
        ),
        ("a: {\npin: 98765, n: nosuch\n} @pravo(sensitive)", "nosuch"),
        ("a: [0, 0, 0] @pravo(sensitive)\na: [_]", "a: incompatible"),
        ("_a: [0, 0, 0] @pravo(sensitive)\nb: _a[4]", "b: index out"),
    ] {
        let ran = rich().validate(body).exits(6).says(path);
        (["98765", "0, 0, 0", "and 3", "length 3"].into_iter())
            .fold(ran, |ran, it| ran.never_says(it));
    }
}

#[test]
fn a_drawn_line_keeps_only_the_strings_that_the_message_quotes() {
    for (body, drawn) in [
        (
            r#"a: {"the key": "hunter2", port: "x" & int}"#,
            r#"a: {"the key": "…", port: "x" & int}"#,
        ),
        (
            r##"a: ["hunter2\("é" + "hunter2")hunter2", 'hunter2', #"a"hunter2"#, 1 & 2]"##,
            r##"a: ["…\("…" + "…")…", '…', #"…"#, 1 & 2]"##,
        ),
        ("a: \"\"\"\n\thunter2 \\(b) hunter2\n\t\"\"\"", r"│ …\(b)…"),
        (r#"a: {key: "hunter2", b: }"#, r#"a: {key: "…", b: }"#),
        (r#"a: {b: 1], key: "hunter2"}"#, "a: {b: 1]…"),
        (r#"key: "hunter2"#, "key:…"),
        (r#"key: "\(1)hunter2"#, r#"key: "\(1…"#),
    ] {
        let ran = rich().validate(body).exits(6);
        ran.says(drawn).never_says("hunter2");
    }
}

#[test]
fn a_secret_cannot_become_an_address() {
    let body = "$dns: d.#Provider\n_key: \"hunter2\" @pravo(sensitive)\nzones: (_key): $dns.#Resource.dns_zone & {domain: \"x\"}";
    validate(body)
        .exits(6)
        .says("sensitive")
        .never_says("hunter2");
}

#[test]
fn escape_sequences_in_a_root_never_reach_the_terminal() {
    rich()
        .validate("a: error(\"\\u001b[2Jgone\") // \u{1b}[8m")
        .exits(6)
        .says("\\u001b[2Jgone")
        .never_says("\u{1b}");
}
