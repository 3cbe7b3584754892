mod conversions;
mod values;

use crate::{Cue, Result};

fn cue(text: &str) -> Cue {
    text.parse().unwrap()
}

/// JSON on one line. No string in these tests has a space.
#[track_caller]
fn json(value: &Cue) -> String {
    value.to_json().unwrap().split_whitespace().collect()
}

/// `PATH: MESSAGE` for each diagnostic.
#[track_caller]
fn errors<T: std::fmt::Debug>(result: Result<T>) -> String {
    let error = result.unwrap_err();
    let lines = error
        .diagnostics()
        .iter()
        .map(|each| format!("{}: {}", each.path, each.message));
    Vec::from_iter(lines).join("\n")
}
