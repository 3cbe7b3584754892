//! JUnit XML: a suite for each input, and a case for each finding or for a policy that holds.

use std::collections::HashMap;

use indexmap::IndexSet;

use super::{Entry, Report, Standing};
use crate::model::text::one_line;

impl Report {
    pub fn to_junit(&self) -> String {
        let mut found = HashMap::<_, Vec<_>>::new();
        for entry in &self.findings {
            found
                .entry((&entry.input, &entry.policy))
                .or_default()
                .push(entry);
        }
        let (mut suites, mut total) = (String::new(), Counts::default());
        // An input that was given twice must not seem to pass the second time.
        for input in IndexSet::<_>::from_iter(&self.inputs) {
            let mut names = HashMap::new();
            let (mut cases, mut counts) = (String::new(), Counts::default());
            for policy in &self.policies {
                let entries = found.remove(&(input, policy)).unwrap_or_default();
                let entries = entries.iter().copied().map(Some);
                for entry in entries.clone().chain((entries.len() == 0).then_some(None)) {
                    let name = case_name(policy, entry, &mut names);
                    cases.push_str(&case(input, &name, entry));
                    counts.add(entry);
                    total.add(entry);
                }
            }
            let name = escape(input);
            suites += &format!("  <testsuite name=\"{name}\" {counts}>\n{cases}  </testsuite>\n");
        }
        let head = r#"<?xml version="1.0" encoding="UTF-8"?>"#;
        format!("{head}\n<testsuites name=\"pravo\" {total}>\n{suites}</testsuites>")
    }
}

/// GitLab shows only the first case of a name, so repeats are numbered.
fn case_name(policy: &str, entry: Option<&Entry>, used: &mut HashMap<String, usize>) -> String {
    let subject = entry
        .into_iter()
        .flat_map(|it| [&it.addr, &it.path])
        .flatten();
    let name = subject.fold(policy.to_owned(), |name, part| name + " " + part);
    let count = used.entry(name.clone()).or_default();
    *count += 1;
    match *count {
        1 => name,
        count => format!("{name} ({count})"),
    }
}

fn case(input: &str, name: &str, entry: Option<&Entry>) -> String {
    let (class, name) = (escape(input), escape(name));
    let Some(entry) = entry else {
        return format!("    <testcase classname=\"{class}\" name=\"{name}\"/>\n");
    };
    let place = entry.place();
    let (file, line) = (escape(&place.file), place.line);
    let message = escape(&entry.statement());
    // Readers take `[[ATTACHMENT|path]]` in a case's output for a file to fetch.
    let details = entry.to_text().replace("[[ATTACHMENT|", r"[\[ATTACHMENT|");
    let details = details.lines().map(|line| escape(line.trim()));
    let details = details.collect::<Vec<_>>().join("\n");
    let body = match entry.verdict {
        Standing::Waived => format!("<skipped message=\"{message}\"/>"),
        _ if !entry.refuses() => format!("<system-out>{details}</system-out>"),
        Standing::Violated => {
            format!("<failure type=\"violated\" message=\"{message}\">{details}</failure>")
        }
        Standing::Undecided => {
            format!("<failure type=\"undecided\" message=\"{message}\">{details}</failure>")
        }
    };
    let attributes = format!(r#"classname="{class}" name="{name}" file="{file}" line="{line}""#);
    format!("    <testcase {attributes}>\n      {body}\n    </testcase>\n")
}

/// XML has no way to write most control characters.
fn escape(text: &str) -> String {
    quick_xml::escape::escape(one_line(text)).into_owned()
}

#[derive(Default)]
struct Counts {
    tests: usize,
    failures: usize,
    skipped: usize,
}

impl Counts {
    fn add(&mut self, entry: Option<&Entry>) {
        self.tests += 1;
        self.failures += usize::from(entry.is_some_and(Entry::refuses));
        self.skipped += usize::from(entry.is_some_and(|entry| entry.verdict == Standing::Waived));
    }
}

impl std::fmt::Display for Counts {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Counts {
            tests,
            failures,
            skipped,
        } = self;
        write!(
            f,
            r#"tests="{tests}" failures="{failures}" errors="0" skipped="{skipped}""#
        )
    }
}
