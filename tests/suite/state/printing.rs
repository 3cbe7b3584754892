//! Names and values that are awkward to print.

use super::estate::APPLY;
use crate::support::{Scratch, need};

fn root(body: &str) -> Option<Scratch> {
    let scratch = Scratch::with_providers(&["null"])?;
    let head = "package main\nimport none \"pravo.dev/providers/hashicorp/null\"\n\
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
