//! Prints the results of `pravo policy test`, as text or JSON.

use std::collections::HashSet;

use serde_json::json;

use super::Arguments;
use crate::cli::{CommandResult, Context, Exit, Failure, Text, Tone, counted};
use crate::policy::{PolicyTest, TestResult, TestVerdict};

/// Prints the results. The exit code is 5 if a plan or a case failed, or `--coverage` found a gap.
pub fn print_results(
    tests: &[PolicyTest],
    arguments: &Arguments,
    context: &Context,
) -> CommandResult {
    let results = tests.iter().flat_map(|test| &test.results);
    let failed = results.filter(|result| !result.ok).map(|it| &it.input);
    let failed = failed.collect::<HashSet<_>>().len();
    // A refused plan fails the test, so coverage can demand a refusal only of `--cases`.
    let never_refused = |test: &PolicyTest| arguments.cases.is_some() && test.never_refused();
    let has_gap = |test: &&PolicyTest| never_refused(test) || !test.never_true().is_empty();
    let uncovered = (tests.iter().filter(|_| arguments.coverage))
        .filter(has_gap)
        .count();
    if context.json() {
        let described = tests.iter().map(|test| {
            let mut described = json!(test);
            if arguments.coverage {
                described["never_true"] = test.never_true().into();
                described["never_refused"] = never_refused(test).into();
            }
            described
        });
        let policies: Vec<_> = described.collect();
        context.out_json(&json!({"policies": policies, "failed": failed}));
        return Ok(if failed + uncovered == 0 {
            Exit::Success
        } else {
            Exit::Refused
        });
    }
    for (number, test) in tests.iter().enumerate() {
        let gap = if number == 0 { "" } else { "\n" };
        let heading = format!("{gap}Policy {} ({})", test.name, test.origin);
        context.out(Text::toned(Tone::Strong, heading));
        if let Some(description) = &test.description {
            context.out(format!("  {description}"));
        }
        (test.results.iter()).for_each(|result| context.out(describe(result)));
        context.out(format!("  {}", tally(test, arguments.cases.is_some())));
        for position in test.never_true().iter().filter(|_| arguments.coverage) {
            context.out(Text::toned(
                Tone::Caution,
                format!("  guard never true: {position}"),
            ));
        }
        if arguments.coverage && never_refused(test) {
            context.out(Text::toned(Tone::Caution, "  no case made it refuse"));
        }
    }
    let message = match arguments.cases {
        _ if failed + uncovered == 0 => return Ok(Exit::Success),
        _ if failed == 0 => format!("coverage is incomplete for {}", counted(uncovered, "rule")),
        Some(_) => format!("{} failed", counted(failed, "case")),
        None => format!("{} would be refused", counted(failed, "plan")),
    };
    Err(Failure::new(Exit::Refused, message))
}

fn describe(result: &TestResult) -> Text {
    let (tone, mark) = match (result.verdict, result.ok) {
        (TestVerdict::NotJudged, _) => (Tone::Faint, "–"),
        (TestVerdict::Warned, true) => (Tone::Caution, "!"),
        (_, true) => (Tone::Good, "✓"),
        (_, false) => (Tone::Bad, "✗"),
    };
    let must_fail = result.status == "fail";
    let words = match result.verdict {
        TestVerdict::Holds | TestVerdict::Warned if must_fail => "holds, and should be refused",
        TestVerdict::Refused if must_fail => "is refused",
        TestVerdict::Holds => "holds",
        TestVerdict::Warned => "passes with findings",
        TestVerdict::Refused | TestVerdict::Abandoned => "would be refused",
        TestVerdict::NotJudged => result.reason.as_deref().unwrap_or_default(),
    };
    let mut text = Text::from("  ").with(tone, mark);
    text.push(
        Tone::Plain,
        format!(" {}  {}  {words}", result.input, result.status),
    );
    for finding in &result.findings {
        let separator = if finding.place.is_empty() { "" } else { ": " };
        text.push(
            Tone::Plain,
            format!("\n      {}{separator}{}", finding.place, finding.message),
        );
        if let Some(addr) = &finding.addr {
            text.push(Tone::Faint, format!("\n      change {addr}"));
        }
    }
    text
}

fn tally(test: &PolicyTest, of_cases: bool) -> String {
    let judged = test
        .results
        .iter()
        .filter(|it| it.verdict != TestVerdict::NotJudged);
    let having = |predicate: fn(&&TestResult) -> bool| judged.clone().filter(predicate).count();
    match (of_cases, judged.clone().count()) {
        (true, 0) => "No cases.".to_owned(),
        (true, all) => format!("{} of {all} cases pass.", having(|it| it.ok)),
        (false, 0) => "No plan was judged; store one with plan --store, or give --plan.".to_owned(),
        (false, all) => format!(
            "{} of {all} judged plans hold.",
            having(|it| it.verdict == TestVerdict::Holds)
        ),
    }
}
