//! JUnit XML: a suite for each input, and a case for each finding or for a policy that holds.

use std::collections::HashMap;
use std::io::{self, Write};

use indexmap::IndexSet;

use super::{EntryVerdict, Report, ReportEntry, UNMATCHED};
use crate::model::text::one_line;

impl Report {
    pub fn write_junit(&self, out: &mut dyn Write) -> io::Result<()> {
        let mut found = HashMap::<_, Vec<_>>::new();
        for entry in &self.findings {
            found
                .entry((&entry.input, &entry.policy))
                .or_default()
                .push(entry);
        }
        let cases_of = |input| {
            let found = &found;
            self.policies.iter().flat_map(move |(policy, _)| {
                let entries = found.get(&(input, policy));
                let cases = entries.into_iter().flatten().map(|&entry| Some(entry));
                (cases.chain(entries.is_none().then_some(None))).map(move |entry| (policy, entry))
            })
        };
        // An input that was given twice must not seem to pass the second time.
        let inputs = IndexSet::<_>::from_iter(&self.inputs);
        let total = Counts::of(inputs.iter().copied().flat_map(cases_of));
        writeln!(out, r#"<?xml version="1.0" encoding="UTF-8"?>"#)?;
        writeln!(out, r#"<testsuites name="pravo" {total}>"#)?;
        for input in inputs {
            let (name, counts) = (escape(input), Counts::of(cases_of(input)));
            writeln!(out, r#"  <testsuite name="{name}" {counts}>"#)?;
            let mut names = HashMap::new();
            for (policy, entry) in cases_of(input) {
                let name = case_name(policy, entry, &mut names);
                let is_unmatched = self.unmatched.contains(policy);
                out.write_all(case(input, &name, entry, is_unmatched).as_bytes())?;
            }
            writeln!(out, "  </testsuite>")?;
        }
        writeln!(out, "</testsuites>")
    }
}

/// GitLab shows only the first case of a name, so repeats are numbered.
fn case_name(
    policy: &str,
    entry: Option<&ReportEntry>,
    used: &mut HashMap<String, usize>,
) -> String {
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

fn case(input: &str, name: &str, entry: Option<&ReportEntry>, is_unmatched: bool) -> String {
    let (class, name) = (escape(input), escape(name));
    let Some(entry) = entry else {
        let end = match is_unmatched {
            true => &format!("><system-out>{UNMATCHED}</system-out></testcase>"),
            false => "/>",
        };
        return format!("    <testcase classname=\"{class}\" name=\"{name}\"{end}\n");
    };
    let place = entry.location();
    let (file, line) = (escape(&place.file), place.line);
    let message = escape(&entry.described());
    // Readers take `[[ATTACHMENT|path]]` in a case's output for a file to fetch.
    let details = entry.to_text().replace("[[ATTACHMENT|", r"[\[ATTACHMENT|");
    let details = details.lines().map(|line| escape(line.trim()));
    let details = details.collect::<Vec<_>>().join("\n");
    let body = match entry.verdict {
        EntryVerdict::Waived => format!("<skipped message=\"{message}\"/>"),
        _ if !entry.refuses() => format!("<system-out>{details}</system-out>"),
        EntryVerdict::Violated => {
            format!("<failure type=\"violated\" message=\"{message}\">{details}</failure>")
        }
        EntryVerdict::Undecided => {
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
    fn of<'a>(cases: impl Iterator<Item = (&'a String, Option<&'a ReportEntry>)>) -> Counts {
        let mut counts = Counts::default();
        for (_, entry) in cases {
            counts.tests += 1;
            counts.failures += usize::from(entry.is_some_and(ReportEntry::refuses));
            counts.skipped +=
                usize::from(entry.is_some_and(|it| it.verdict == EntryVerdict::Waived));
        }
        counts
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
