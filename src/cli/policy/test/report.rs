//! Prints the results of `pravo policy test`, as text or JSON.

use std::collections::HashSet;

use serde_json::json;

use super::Arguments;
use crate::cli::{CommandResult, Context, Exit, Failure, Text, Tone, counted};
use crate::policy::{PolicyTest, TestResult, TestVerdict};

/// Prints the results. The exit code is 5 if a plan or a case failed, or `--coverage` found a gap.
pub fn print_results(
    trials: &[PolicyTest],
    arguments: &Arguments,
    context: &Context,
) -> CommandResult {
    let attempts = trials.iter().flat_map(|trial| &trial.attempts);
    let failed = attempts.filter(|attempt| !attempt.ok).map(|a| &a.input);
    let failed = failed.collect::<HashSet<_>>().len();
    // A refused plan fails the test, so coverage can demand a refusal only of `--cases`.
    let never_refused = |trial: &PolicyTest| arguments.cases.is_some() && trial.never_refused();
    let has_gap = |trial: &&PolicyTest| never_refused(trial) || !trial.never_true().is_empty();
    let uncovered = (trials.iter().filter(|_| arguments.coverage))
        .filter(has_gap)
        .count();
    if context.json() {
        let described = trials.iter().map(|trial| {
            let mut described = json!(trial);
            if arguments.coverage {
                described["never_true"] = trial.never_true().into();
                described["never_refused"] = never_refused(trial).into();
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
    for (number, trial) in trials.iter().enumerate() {
        let gap = if number == 0 { "" } else { "\n" };
        let heading = format!("{gap}Policy {} ({})", trial.name, trial.origin);
        context.out(Text::toned(Tone::Strong, heading));
        if let Some(description) = &trial.description {
            context.out(format!("  {description}"));
        }
        (trial.attempts.iter()).for_each(|attempt| context.out(describe(attempt)));
        context.out(format!("  {}", tally(trial, arguments.cases.is_some())));
        for position in trial.never_true().iter().filter(|_| arguments.coverage) {
            context.out(Text::toned(
                Tone::Caution,
                format!("  guard never true: {position}"),
            ));
        }
        if arguments.coverage && never_refused(trial) {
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

fn describe(attempt: &TestResult) -> Text {
    let (tone, mark) = match (attempt.ending, attempt.ok) {
        (TestVerdict::NotJudged, _) => (Tone::Faint, "–"),
        (TestVerdict::Warned, true) => (Tone::Caution, "!"),
        (_, true) => (Tone::Good, "✓"),
        (_, false) => (Tone::Bad, "✗"),
    };
    let must_fail = attempt.status == "fail";
    let words = match attempt.ending {
        TestVerdict::Holds | TestVerdict::Warned if must_fail => "holds, and should be refused",
        TestVerdict::Refused if must_fail => "is refused",
        TestVerdict::Holds => "holds",
        TestVerdict::Warned => "passes with findings",
        TestVerdict::Refused | TestVerdict::Abandoned => "would be refused",
        TestVerdict::NotJudged => attempt.reason.as_deref().unwrap_or_default(),
    };
    let mut text = Text::from("  ").with(tone, mark);
    text.push(
        Tone::Plain,
        format!(" {}  {}  {words}", attempt.input, attempt.status),
    );
    for remark in &attempt.findings {
        let separator = if remark.place.is_empty() { "" } else { ": " };
        text.push(
            Tone::Plain,
            format!("\n      {}{separator}{}", remark.place, remark.message),
        );
        if let Some(addr) = &remark.addr {
            text.push(Tone::Faint, format!("\n      change {addr}"));
        }
    }
    text
}

fn tally(trial: &PolicyTest, of_cases: bool) -> String {
    let judged = trial
        .attempts
        .iter()
        .filter(|a| a.ending != TestVerdict::NotJudged);
    let having = |test: fn(&&TestResult) -> bool| judged.clone().filter(test).count();
    match (of_cases, judged.clone().count()) {
        (true, 0) => "No cases.".to_owned(),
        (true, all) => format!("{} of {all} cases pass.", having(|a| a.ok)),
        (false, 0) => "No plan was judged; store one with plan --store, or give --plan.".to_owned(),
        (false, all) => format!(
            "{} of {all} judged plans hold.",
            having(|a| a.ending == TestVerdict::Holds)
        ),
    }
}
