//! Runs the cases of `tests/conformance`, whose README describes them.

use std::collections::BTreeMap;
use std::fs;
use std::sync::LazyLock;

use regex::Regex;

use super::{cases, conformance_folder, exported, normalized};
use crate::support::{Ran, Scratch};

const MARKER: &str = "// == cue export ==\n";

fn topics() -> Vec<String> {
    let entries = fs::read_dir(conformance_folder())
        .unwrap()
        .map(Result::unwrap);
    let folders = entries.filter(|entry| entry.path().is_dir());
    let names = folders.map(|entry| entry.file_name().into_string().unwrap());
    names.filter(|name| name != "format").collect()
}

fn table(name: &str) -> String {
    fs::read_to_string(conformance_folder().join(name)).unwrap()
}

/// Lines of `TOPIC/NAME: reason`, with the error that pravo gives instead, if a line states one.
fn known_differences() -> BTreeMap<String, Option<Failure>> {
    let entry = |line: &str| {
        let (name, reason) = line.split_once(": ").expect("a name and a reason");
        let stated = reason
            .strip_suffix(']')
            .and_then(|rest| rest.rsplit_once('['));
        let instead = stated.map(|(_, error)| match error.split_once(" at ") {
            Some((kind, path)) => Failure::new(kind, Some(path)),
            None => Failure::new(error, None),
        });
        (name.to_owned(), instead)
    };
    table("known-differences.txt").lines().map(entry).collect()
}

#[derive(Debug, PartialEq)]
struct Failure {
    kind: String,
    path: Option<String>,
}

impl Failure {
    fn new(kind: &str, path: Option<&str>) -> Failure {
        let (kind, path) = (kind.to_owned(), path.map(str::to_owned));
        Failure { kind, path }
    }

    /// Reads the first line of an error, of either program. `None` if the table does not know it.
    fn of(line: &str, input: &str) -> Option<Failure> {
        static KINDS: LazyLock<String> = LazyLock::new(|| table("error-kinds.txt"));
        static PATH: LazyLock<Regex> = LazyLock::new(|| {
            let label = r#"(?:[^ ".:]+|"(?:[^"\\]|\\.)*")"#;
            Regex::new(&format!(r"^(?:({label}(?:\.{label})*): )?(.*)")).unwrap()
        });
        let parts = PATH.captures(line)?;
        let rows = KINDS.lines().filter(|row| !row.starts_with('#'));
        let mut rows = rows.filter_map(|row| row.split_once(' '));
        let row = rows.find(|(_, phrase)| parts[2].contains(phrase.trim()));
        let kind = row
            .map(|(kind, _)| kind)
            .or(input.contains("error(").then_some("raised"))?;
        let path = parts.get(1).filter(|_| kind != "syntax");
        Some(Failure::new(kind, path.map(|path| path.as_str())))
    }

    fn is_reported(&self, ran: &Ran, input: &str) -> bool {
        let lines = ran.stderr.lines().filter(|line| !line.starts_with(' '));
        let mut reported =
            lines.filter_map(|line| Failure::of(line.trim_start_matches("Error: "), input));
        exported(ran).is_none()
            && reported.any(|error| {
                error.kind == self.kind && (self.path.is_none() || error.path == self.path)
            })
    }
}

/// Runs the text of a case, and says whether pravo does what is recorded there, and what it did.
fn agrees(scratch: &Scratch, text: &str) -> Result<(bool, Ran), &'static str> {
    let (input, recorded) = text.split_once(MARKER).ok_or("has no result")?;
    let ran = Ran::with_input(&mut scratch.command("cue export -"), input);
    let recorded_as = |prefix| recorded.lines().find_map(|line| line.strip_prefix(prefix));
    let Some(message) = recorded_as("// error: ") else {
        let json: String = recorded.lines().map(|line| &line[2..]).collect();
        let expected = normalized(serde_json::from_str(&json).unwrap());
        return Ok((exported(&ran) == Some(expected), ran));
    };
    let kind = recorded_as("// kind: ").ok_or("has no kind")?;
    let expected = Failure::new(kind, recorded_as("// path: "));
    match Failure::of(message, input).as_ref() == Some(&expected) {
        true => Ok((expected.is_reported(&ran, input), ran)),
        false => Err("has a kind or a path that its message does not give"),
    }
}

#[test]
fn an_error_of_another_kind_or_at_another_path_is_a_difference() {
    let scratch = Scratch::new();
    let recorded = "// error: a.b: field not allowed:\n// kind: closed\n// path: a.b\n";
    for (input, expected) in [
        ("a: close({}) & {b: 1}", true),
        ("a: close({}) & {c: 1}", false),
        ("a: b: close({}) & {b: 1}", false),
        ("a: b: 1 & 2", false),
        ("a: b: {", false),
        ("a: b: 1", false),
    ] {
        let (agreed, ran) = agrees(&scratch, &format!("{input}\n{MARKER}{recorded}")).unwrap();
        assert_eq!(agreed, expected, "{input}\n{ran}");
    }
}

#[test]
fn every_case_gives_what_cue_gives() {
    let scratch = Scratch::new();
    let mut known = known_differences();
    let mut faults = Vec::new();
    for topic in topics() {
        for case in cases(&topic) {
            let name = format!("{topic}/{}", case.file_stem().unwrap().display());
            let text = fs::read_to_string(&case).unwrap();
            let (agreed, ran) = agrees(&scratch, &text)
                .unwrap_or_else(|cause| panic!("{name} {cause}; run scripts/conformance"));
            match (agreed, known.remove(&name)) {
                (true, Some(_)) => faults.push(format!("{name} agrees now; take it off the list")),
                (false, None) => faults.push(format!("{name}\n{text}{ran}")),
                (false, Some(Some(instead))) if !instead.is_reported(&ran, &text) => {
                    faults.push(format!("{name} is listed as {instead:?}\n{ran}"));
                }
                _ => {}
            }
        }
    }
    faults.extend(
        known
            .keys()
            .map(|name| format!("{name} is listed, but is no case")),
    );
    assert!(
        faults.is_empty(),
        "{}\n{} faults",
        faults.join("\n"),
        faults.len()
    );
}
