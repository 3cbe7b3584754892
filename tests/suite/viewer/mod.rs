//! The server of `pravo serve`, over HTTP. `web/tests` drives its page in a browser.

mod copies;
mod guards;
mod log;
mod plans;
mod policies;
mod secrets;
pub mod server;
mod studio;

use crate::support::Scratch;

const HEAD: &str = r#"package main

import (
	"pravo.dev/pravo"
	loc "pravo.dev/providers/hashicorp/local"
	rnd "pravo.dev/providers/hashicorp/random"
)

$files:  loc.#Provider
$dice:   rnd.#Provider
#File:   $files.#Resource.local_file & {content: *"x" | string}
#Policy: pravo.#Policy
"#;

const READERS: &str = ".pravo/access/readers.txt";

/// Makes the identity `../NAME.id`, and returns its line of the readers file.
fn new_reader(scratch: &Scratch, name: &str) -> String {
    let made = scratch.run(&format!("id new --ci --name {name} --out ../{name}.id"));
    format!(
        "{}\n",
        made.succeeds().stdout.lines().last().unwrap().trim()
    )
}

fn declare(scratch: &Scratch, fields: &str) {
    scratch.write("main.cue", format!("{HEAD}{fields}\n"));
}

/// A root that is sealed to ada, with these fields applied.
fn applied(fields: &str) -> Option<Scratch> {
    let mut scratch = Scratch::with_providers(&["local", "random"])?;
    declare(&scratch, fields);
    scratch.run("init").succeeds();
    scratch.write(READERS, new_reader(&scratch, "ada"));
    scratch.set("PRAVO_IDENTITY", scratch.path("../ada.id"));
    (scratch.run("protect init --encrypt --yes --allow-local")).succeeds();
    scratch.run("apply --auto-approve").succeeds();
    Some(scratch)
}
