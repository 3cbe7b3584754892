//! Names and values that are awkward to print.

use super::estate::APPLY;
use crate::support::{Ran, Scratch, need};

fn root(body: &str) -> Option<Scratch> {
    let scratch = Scratch::with_providers(&["null"])?;
    let head = "package main\nimport none \"pravo.dev/providers/hashicorp/null:null_\"\n\
                $none: none.#Provider\n#Thing: $none.#Resource.null_resource\n";
    scratch.write("main.cue", format!("{head}{body}\n"));
    scratch.run("init").succeeds();
    Some(scratch)
}

#[test]
fn a_very_long_key_or_note_widens_no_column() {
    let long = "k".repeat(70_000);
    let triggers = format!(r#"{{{long}: "x", b: "y", cc: "z"}}"#);
    let scratch = need!(root(&format!("a: #Thing & {{triggers: {triggers}}}")));
    let aligned = r#"b:  "y""#;
    let store = format!("plan --store --reason {long}");
    scratch.run(&store).succeeds().says(aligned);
    scratch.run("plan list").succeeds().says(&long);
    scratch.run(APPLY).succeeds();
    scratch.run("state show a").succeeds().says(aligned);
}

#[test]
fn a_name_sends_no_control_character_and_forges_no_line() {
    let name = r#""x\u001b\u009b\u200f&#27;\nforged""#;
    let body = format!("{name}: #Thing & {{triggers: {name}: {name}}}");
    let mut scratch = need!(root(&body));
    scratch.set("USER", "kim\u{1b}\nforged");
    scratch.set("PRAVO_REASON", "why\r\u{1b}\nforged");
    let is_harmless = |ran: Ran| {
        let ran = ran.succeeds().says("forged").never_says("\nforged");
        let steers = |c: char| c == '\u{200f}' || c.is_control() && !"\n\t".contains(c);
        assert!(!ran.stdout.contains(steers), "{ran}");
    };
    let stored = scratch.run("plan --store --json").succeeds().json();
    let show = format!("plan show {}", stored["stored"]["id"].as_str().unwrap());
    for command in ["plan list", &show, APPLY, "state list", "state log"] {
        is_harmless(scratch.run(command));
    }
    is_harmless(scratch.run(&format!("state show {name}")));
    is_harmless(scratch.run(&format!("why {name}")));
    (scratch.run("state graph --dot")).says(r#""\"x\\u001b\\u009b\\u200f&amp;#27;\\nforged\"";"#);
}

#[test]
fn an_output_whose_name_needs_quotes_has_them_once() {
    let scratch = Scratch::new();
    let output = r#""site-name": pravo.#Output & {value: "shop"}"#;
    scratch.write(
        "main.cue",
        format!("package main\nimport \"pravo.dev/pravo\"\n{output}\n"),
    );
    scratch.run(APPLY).succeeds();
    assert_eq!(scratch.run("output").stdout, "\"site-name\": \"shop\"\n");
    for name in ["site-name", "\"site-name\""] {
        assert_eq!(scratch.run(&format!("output --raw {name}")).stdout, "shop");
    }
}

#[test]
fn a_closed_pipe_changes_no_exit_code() {
    let scratch = need!(root("a: #Thing"));
    for (command, code) in [
        ("plan --detailed-exitcode", 2),
        (APPLY, 0),
        ("plan --detailed-exitcode --json", 0),
        ("state show a", 0),
        ("state show b --json", 1),
        ("state graph --dot", 0),
        ("state log", 0),
        ("protect status", 0),
        ("destroy --auto-approve --json", 0),
    ] {
        let (_, closed) = std::io::pipe().unwrap();
        let mut pravo = scratch.command(command);
        pravo.stdout(closed.try_clone().unwrap()).stderr(closed);
        assert_eq!(pravo.status().unwrap().code(), Some(code), "{command}");
    }
}
