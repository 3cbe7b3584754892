//! What CUE means, through `pravo cue`.

mod beside_cue;
mod commands;
mod conformance;
mod cost;
mod documents;
mod embedding;
mod laws;
mod loading;
mod programs;

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::support::Ran;

fn conformance_folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/conformance")
}

/// The inputs of one topic of `tests/conformance`.
pub fn cases(topic: &str) -> Vec<PathBuf> {
    let entries = fs::read_dir(conformance_folder().join(topic)).unwrap();
    let mut cases: Vec<PathBuf> = entries.map(|entry| entry.unwrap().path()).collect();
    cases.retain(|path| path.extension().is_some_and(|extension| extension == "cue"));
    cases.sort();
    cases
}

/// What an export printed, in a form that can be compared, or `None` if it refused.
#[track_caller]
fn exported(ran: &Ran) -> Option<Value> {
    match ran.code {
        Some(0) => Some(normalized(ran.json())),
        Some(1) if !ran.stderr.is_empty() => None,
        _ => panic!("neither a value nor an error: {ran}"),
    }
}

/// `1.0` equals `1.00` but not `1`. Objects already compare in any order.
fn normalized(value: Value) -> Value {
    match value {
        Value::Number(number) if number.as_str().contains(['.', 'e', 'E']) => {
            let decimal: bigdecimal::BigDecimal = number.as_str().parse().unwrap();
            let (digits, scale) = decimal.normalized().into_bigint_and_exponent();
            Value::Number(format!("{digits}e{}", -scale).parse().unwrap())
        }
        Value::Array(elements) => elements.into_iter().map(normalized).collect(),
        Value::Object(fields) => fields
            .into_iter()
            .map(|(name, value)| (name, normalized(value)))
            .collect(),
        other => other,
    }
}
