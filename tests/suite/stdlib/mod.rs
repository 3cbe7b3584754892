//! Numbers, data files and the standard library, where they go beyond cue or differ from it.
//! Agreement with cue is in `tests/conformance/stdlib`.

mod data_files;
mod differences;
mod laws;
mod limits;
mod rendering;
mod templates;
mod toml;
mod validators;

use crate::support::{Ran, Scratch};

/// Exports one file.
fn export(name: &str, content: impl AsRef<[u8]>) -> Ran {
    Scratch::new()
        .write(name, content)
        .run_capped(&format!("cue export {name}"))
}

fn import(package: &str) -> String {
    match package {
        "" => String::new(),
        _ => format!("import {package:?}\n"),
    }
}

/// Exports an expression that uses one package, or none. It may make its arguments with two more.
fn evaluate(package: &str, expression: &str) -> Ran {
    let helpers = [("strings", "strings.Repeat("), ("math/bits", "bits.Lsh(")].into_iter();
    let helpers = helpers.filter(|(path, call)| *path != package && expression.contains(call));
    let imports: String = helpers
        .map(|(path, _)| path)
        .chain([package])
        .map(import)
        .collect();
    export("main.cue", format!("{imports}{expression}\n"))
}

/// The output without its layout, so that the order of keys and the spelling of numbers count.
#[track_caller]
fn compact(ran: Ran) -> String {
    ran.succeeds().stdout.lines().map(str::trim_start).collect()
}

/// A refusal with a message, as opposed to a crash.
#[track_caller]
fn refused(ran: Ran) -> Ran {
    assert!(
        matches!(ran.code, Some(1 | 6)),
        "exit {:?}: {}",
        ran.code,
        ran.stderr
    );
    ran
}
