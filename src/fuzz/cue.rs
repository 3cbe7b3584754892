//! Fuzzes the CUE parser and formatter, and the JSON and YAML readers and writers.

use std::path::Path;
use std::sync::Arc;

use pravo_cue::encoding::{json, yaml};
use pravo_cue::load::{Loader, Tags, decode};
use pravo_cue::{Data, Diagnostics, Evaluator, Program, Source, format, syntax};
use rand::Rng;
use regex::Regex;

use super::mutate::{self, pick};
use super::{FuzzRng, run_round, samples};

#[rustfmt::skip]
const CUE_WORDS: &[&str] = &[
    "\n", "\n\n", " // note\n", "\n// note\n", " ", ",", ":", "?", "!", "=", ".", "...", "(", ")",
    "[", "]", "{", "}", "{}", "[]", " & ", " | ", "*", "-", "+", "/", "<", ">=", "!=", "==", "=~",
    " && ", " || ", "_", "_|_", "null", "int", "string", "for ", " in ", "if ", "let ", "close(",
    "\"\"\"\n", "'''\n", "#\"", "\"#", "\\(", "\\u00e9", "\\x", " @a(b)", "1Ki", "0x", "1.", "X=",
    "[string]: ", "a: ", "#A: ", " & _", " | *1", " & {}", " | _|_",
];

#[rustfmt::skip]
const YAML_WORDS: &[&str] = &[
    "\n", "  ", "- ", ": ", "? ", ",", "[", "]", "{", "}", "&a ", "*a", "<<: ", "|\n", ">-\n",
    "|+\n", "---\n", "...\n", "!!int ", "!!binary ", "! ", " # note", "~", "yes", "0644", "1_0",
    ".5", "1:30", "2001-01-01", "%YAML 1.2\n", "\\u00e9", "\\ud800",
];

pub(super) fn mutated_yaml(rng: &mut FuzzRng, samples: &[String]) -> Vec<u8> {
    mutated(rng, samples, YAML_WORDS)
}

fn mutated(rng: &mut FuzzRng, samples: &[String], vocabulary: &[&str]) -> Vec<u8> {
    let (sample, donor) = (pick(rng, samples), pick(rng, samples));
    match rng.gen_ratio(1, 6) {
        true => mutate::bytes(rng, sample.as_bytes()),
        false => mutate::words(rng, sample, donor, vocabulary),
    }
}

#[test]
fn cue_means_the_same_once_formatted() {
    let mut programs = samples("tests/conformance", "cue");
    for program in &mut programs {
        let result = program.find("\n// == cue export");
        program.truncate(result.unwrap_or(program.len()));
    }
    programs.retain(|program| program.len() < 2000);
    let make = |rng: &mut FuzzRng| mutated(rng, &programs, CUE_WORDS);
    // As in cue, `1.` is formatted as `1.0`, which an interpolation spells differently.
    let bare_point = Regex::new(r"\b\d[\d_]*\.(\D|$)").unwrap();
    run_round(1500, make, |input| {
        let Ok(text) = decode(input) else {
            return false;
        };
        let source = Source::new("a.cue", text);
        let Some(file) = check_diagnostics(syntax::parse(&source)) else {
            return false;
        };
        let formatted = Source::new("a.cue", format::file(&file));
        assert!(syntax::parse(&formatted).is_ok(), "formatting breaks it");
        let comments = |source: &Source| source.text().matches("//").count();
        assert!(
            comments(&source) == comments(&formatted),
            "a comment is lost"
        );
        let is_respelt = bare_point.is_match(source.text());
        let data = check_diagnostics(export(source));
        let is_same = data == export(formatted).ok();
        assert!(is_same || is_respelt, "formatting changes it");
        data.iter().for_each(assert_round_trips);
        true
    });
}

#[test]
fn data_means_the_same_once_written() {
    let files = [samples("examples", "yaml"), samples("examples", "json")].concat();
    let make = |rng: &mut FuzzRng| mutated_yaml(rng, &files);
    run_round(800, make, |input| {
        let Ok(text) = decode(input) else {
            return false;
        };
        let source = Source::new("a", text);
        let as_json = check_diagnostics(json::read(&source).map_err(Into::into));
        if let Some(data) = &as_json {
            let peer: serde_json::Value = source.text().parse().unwrap();
            let again = json::read(&Source::new("a", peer.to_string()));
            assert!(again.ok().as_ref() == Some(data), "serde_json disagrees");
            assert!(
                syntax::documents::from_json(&source).is_ok(),
                "it is not CUE"
            );
        }
        let as_yaml = check_diagnostics(yaml::read(&source).map_err(Into::into));
        assert_eq!(
            syntax::documents::from_yaml(&source).is_ok(),
            as_yaml.is_some()
        );
        let documents = Vec::from_iter(as_json.into_iter().chain(as_yaml.into_iter().flatten()));
        documents.iter().for_each(assert_round_trips);
        !documents.is_empty()
    });
}

fn export(source: Arc<Source>) -> Result<Data, Diagnostics> {
    let mut loader = Loader::new(Path::new("."), &Tags::default())?;
    let package = loader.files(vec![source])?;
    let mut evaluator = Evaluator::new(Program::compile(&package, &mut loader)?);
    let root = evaluator.root();
    evaluator.export(root)
}

/// Asserts that an error has a message and points at text that exists, and then discards it.
fn check_diagnostics<T>(result: Result<T, Diagnostics>) -> Option<T> {
    if let Err(errors) = &result {
        assert!(!errors.to_string().is_empty(), "an error says nothing");
        for mark in errors.0.iter().flat_map(|error| &error.marks) {
            let marked = mark.position.source.text().get(mark.position.span.range());
            assert!(marked.is_some(), "an error points outside its file");
        }
    }
    result.ok()
}

fn assert_round_trips(data: &Data) {
    // JSON has no type for bytes, so the first round trip may change a value. Later ones must not.
    let Ok(plain) = json::read(&Source::new("a", json::write(data, false))) else {
        let depth = json::write(data, false).matches(['[', '{']).count();
        return assert!(depth > 127, "the JSON that is written does not read");
    };
    let as_json = json::read(&Source::new("a", json::write(&plain, true)));
    assert!(as_json.ok().as_ref() == Some(&plain), "JSON changes it");
    let written = Source::new("a", yaml::write(&plain));
    let for_kubernetes = yaml::documents(&written).map(|mut all| vec![all.remove(0).data]);
    for read in [yaml::read(&written), for_kubernetes] {
        assert!(
            read.is_ok_and(|read| read == [plain.clone()]),
            "YAML changes it"
        );
    }
}
