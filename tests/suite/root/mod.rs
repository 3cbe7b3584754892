//! Loading and reading a root, and the frame of the command line.

mod bad_input;
mod binding;
mod checks;
mod command_line;
mod declarations;
mod inspection;
mod packages;
mod settings;
mod tfstate;
mod values;

use crate::support::{Ran, Scratch};

/// A root with a small generated package of its own, which `validate` needs no provider for.
struct Offline(Scratch);

impl Offline {
    fn new() -> Offline {
        let scratch = Scratch::new();
        scratch.write("cue.mod/module.cue", "module: \"example.test/root\"\n");
        scratch.write(
            "cue.mod/gen/pravo.dev/providers/acme/dns/dns_gen.cue",
            include_str!("dns_gen.cue"),
        );
        Offline(scratch)
    }

    /// The body starts on line 5 of `main.cue`.
    fn validate(&self, body: &str) -> Ran {
        write_main(
            &self.0,
            &[
                ("pravo", "pravo.dev/pravo"),
                ("d", "pravo.dev/providers/acme/dns"),
            ],
            body,
        );
        self.0.run("validate")
    }
}

fn validate(body: &str) -> Ran {
    Offline::new().validate(body)
}

/// Writes `main.cue` with those of the imports that the body uses.
fn write_main(scratch: &Scratch, imports: &[(&str, &str)], body: &str) {
    let used = imports
        .iter()
        .filter(|(name, _)| body.contains(&format!("{name}.#")));
    let used: Vec<_> = used
        .map(|(name, path)| format!("{name} {path:?}"))
        .collect();
    scratch.write(
        "main.cue",
        format!("package main\n\nimport ({})\n\n{body}\n", used.join(", ")),
    );
}

/// An initialised root whose `$local` and `$random` are the real providers.
fn real_root() -> Option<Scratch> {
    let scratch = Scratch::with_providers(&["local", "random"])?;
    scratch.write(
        "providers.cue",
        r#"package main
        import ("pravo.dev/providers/hashicorp/local", "pravo.dev/providers/hashicorp/random")
        $local: local.#Provider
        $random: random.#Provider
        "#,
    );
    scratch.run("init").succeeds();
    Some(scratch)
}

fn declare(scratch: &Scratch, body: &str) {
    write_main(scratch, &[("pravo", "pravo.dev/pravo")], body);
}
