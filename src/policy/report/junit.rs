//! JUnit XML: a suite for each input, and a case for each finding or for a policy that holds.
//!
//! XML has no way to write most control characters, and `quick_junit` drops them. So users' text
//! goes through `one_line` first, which spells them out.

use std::collections::HashMap;
use std::io::{self, Write};

use indexmap::IndexSet;
use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};

use super::{EntryVerdict, Report, ReportEntry, UNMATCHED};
use crate::model::text::one_line;

/// By input and policy.
type Findings<'a> = HashMap<(&'a str, &'a str), Vec<&'a ReportEntry>>;

impl Report {
    pub fn write_junit(&self, out: &mut dyn Write) -> io::Result<()> {
        let mut findings = Findings::new();
        for entry in &self.findings {
            let key = (&*entry.input, &*entry.policy);
            findings.entry(key).or_default().push(entry);
        }
        // An input that was given twice must not seem to pass the second time.
        let inputs = IndexSet::<_>::from_iter(&self.inputs);
        let mut report = quick_junit::Report::new("pravo");
        report.add_test_suites(inputs.iter().map(|input| self.suite(input, &findings)));
        report.serialize(out).map_err(io::Error::other)
    }

    fn suite(&self, input: &str, findings: &Findings<'_>) -> TestSuite {
        let mut suite = TestSuite::new(one_line(input));
        let mut names = CaseNames::default();
        for (policy, _) in &self.policies {
            let Some(entries) = findings.get(&(input, policy.as_str())) else {
                let mut case = TestCase::new(names.unique(policy), TestCaseStatus::success());
                case.system_out = self.unmatched.contains(policy).then(|| UNMATCHED.into());
                suite.add_test_case(case);
                continue;
            };
            for entry in entries {
                let subject = [&entry.addr, &entry.path].into_iter().flatten();
                let name = subject.fold(policy.clone(), |name, part| name + " " + part);
                suite.add_test_case(case_of(names.unique(&name), entry));
            }
        }
        for case in &mut suite.test_cases {
            case.classname = Some(suite.name.clone());
        }
        suite
    }
}

/// GitLab shows only the first case of a name, so repeats are numbered.
#[derive(Default)]
struct CaseNames(HashMap<String, usize>);

impl CaseNames {
    fn unique(&mut self, name: &str) -> String {
        let name = one_line(name);
        let count = self.0.entry(name.clone()).or_default();
        *count += 1;
        match *count {
            1 => name,
            count => format!("{name} ({count})"),
        }
    }
}

fn case_of(name: String, entry: &ReportEntry) -> TestCase {
    let failure = |kind| {
        let mut status = TestCaseStatus::non_success(NonSuccessKind::Failure);
        status.set_type(kind).set_description(details(entry));
        status
    };
    let (mut status, output) = match entry.verdict {
        EntryVerdict::Waived => (TestCaseStatus::skipped(), None),
        _ if !entry.refuses() => (TestCaseStatus::success(), Some(details(entry))),
        EntryVerdict::Violated => (failure("violated"), None),
        EntryVerdict::Undecided => (failure("undecided"), None),
    };
    status.set_message(one_line(&entry.described()));
    let mut case = TestCase::new(name, status);
    case.system_out = output.map(Into::into);
    let place = entry.location();
    case.extra.extend([
        ("file".into(), one_line(&place.file).into()),
        ("line".into(), place.line.to_string().into()),
    ]);
    case
}

fn details(entry: &ReportEntry) -> String {
    // Readers take `[[ATTACHMENT|path]]` in a case's output for a file to fetch.
    let text = entry.to_text().replace("[[ATTACHMENT|", r"[\[ATTACHMENT|");
    Vec::from_iter(text.lines().map(|line| one_line(line.trim()))).join("\n")
}
