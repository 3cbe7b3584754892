//! Explains why a policy held for one change or did not: each guard, with the values that decided
//! it.

use std::fmt::{self, Write};

use pravo_cue::encoding::json::Selection;
use pravo_cue::{Data, Diagnostic, Guard, Path, Selector};
use serde::Serialize;

use super::{EntryVerdict, Location, ReportEntry};
use crate::model::text::one_line;
use crate::policy::document::{Change, Document, Mask};
use crate::policy::input::Input;
use crate::policy::rule::{EntryList, JUDGING, Policy};

#[derive(Serialize)]
pub struct Explanation {
    input: String,
    addr: String,
    policy: String,
    description: Option<String>,
    verdict: ChangeVerdict,
    guards: Vec<GuardTrace>,
}

/// The most severe verdict among the findings about a change. With none, the policy holds.
#[derive(Clone, Copy, Serialize)]
#[serde(into = "&'static str")]
struct ChangeVerdict(Option<EntryVerdict>);

impl From<ChangeVerdict> for &'static str {
    fn from(verdict: ChangeVerdict) -> &'static str {
        verdict.0.map_or("holds", EntryVerdict::as_str)
    }
}

/// One guard of a rule, and each time that it was evaluated.
#[derive(Serialize)]
struct GuardTrace {
    guard: String,
    rule: Location,
    /// Empty if the guard was not reached.
    runs: Vec<GuardRun>,
    omitted: usize,
}

#[derive(Serialize)]
struct GuardRun {
    at: Vec<String>,
    result: &'static str,
    values: Vec<String>,
}

impl Explanation {
    /// Gives one explanation for each address of a change, so two if it is moved. `findings` are
    /// those of this input.
    pub(super) fn for_addresses(
        input: &Input,
        addresses: &[&str],
        policy: &Policy,
        findings: &[ReportEntry],
    ) -> Result<Vec<Explanation>, Diagnostic> {
        // A finding with no address concerns every change, including this one.
        let is_own = |entry: &&ReportEntry| {
            entry.policy == policy.name
                && (entry.addr.as_deref()).is_none_or(|it| addresses.contains(&it))
        };
        let has = |verdict| (findings.iter().filter(is_own)).any(|it| it.verdict == verdict);
        let by_severity = [
            EntryVerdict::Violated,
            EntryVerdict::Undecided,
            EntryVerdict::Waived,
        ];
        let verdict = ChangeVerdict(by_severity.into_iter().find(|&it| has(it)));
        let before = || {
            let renamed = input.document.with_previous_references();
            renamed.with_changes(
                renamed
                    .changes
                    .iter()
                    .map(Change::at_previous_addr)
                    .collect(),
            )
        };
        let documents = [input.document.clone()]
            .into_iter()
            .chain(std::iter::once_with(before));
        let explain = |(&addr, document): (&&str, Document)| {
            Ok(Explanation {
                input: input.name.clone(),
                addr: addr.to_owned(),
                policy: policy.name.clone(),
                description: policy.description.clone(),
                verdict,
                guards: GuardTrace::all(&document, addr, policy)?,
            })
        };
        addresses.iter().zip(documents).map(explain).collect()
    }
}

impl GuardTrace {
    fn all(
        document: &Document,
        addr: &str,
        policy: &Policy,
    ) -> Result<Vec<GuardTrace>, Diagnostic> {
        let is_needed = |&index: &usize| {
            !policy.rule.reads.is_local() || *document.changes[index].addr == *addr
        };
        let needed = Vec::from_iter((0..document.len()).filter(is_needed));
        let changes = document.read_changes(&needed, &Selection::All)?;
        let data = document.to_data_with_changes(&changes, policy.reads_resources())?;
        let (paths, entries): (Vec<_>, Vec<_>) = entries_at(&data, addr).unzip();
        let masks: Vec<_> = entries
            .into_iter()
            .map(|it| document.mask(Some(it)))
            .collect();
        let guards = policy.rule.program.trace(&data, &JUDGING, &paths);
        Ok(Vec::from_iter(
            guards
                .into_iter()
                .map(|it| GuardTrace::new(it, policy, &masks)),
        ))
    }

    fn new(guard: Guard, policy: &Policy, masks: &[Mask]) -> GuardTrace {
        let mask = |text: String| masks.iter().fold(text, |text, mask| mask.mask_text(&text));
        let runs = guard.runs.into_iter().map(|run| GuardRun {
            at: run.places.into_iter().map(mask).collect(),
            result: run.result,
            values: run.inputs.into_iter().map(mask).collect(),
        });
        GuardTrace {
            runs: runs.collect(),
            guard: mask(guard.text),
            rule: Location::in_rule(&policy.source_position(guard.position)),
            omitted: guard.omitted,
        }
    }
}

/// The entries at `addr`. There may be several: a deposed object shares its instance's address, and
/// `resources` may have it too.
fn entries_at<'a>(document: &'a Data, addr: &str) -> impl Iterator<Item = (Path, &'a Data)> {
    let entries = [EntryList::Changes, EntryList::Resources]
        .into_iter()
        .flat_map(|list| {
            let entries = document.get(list.key()).and_then(Data::as_list);
            let path = move |at| {
                Path(vec![
                    Selector::Field(list.key().into()),
                    Selector::Index(at),
                ])
            };
            (0..).map(path).zip(entries.unwrap_or_default())
        });
    entries.filter(move |(_, entry)| entry.get("addr").and_then(Data::as_str) == Some(addr))
}

impl fmt::Display for Explanation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut line = |text: String| f.write_str(&one_line(&text)).and(f.write_char('\n'));
        let (policy, addr, input) = (&self.policy, &self.addr, &self.input);
        line(format!(
            "Policy {policy} on {addr} in {input}: {}",
            <&str>::from(self.verdict)
        ))?;
        if let Some(description) = &self.description {
            line(format!("  why {description}"))?;
        }
        for trace in &self.guards {
            line(format!("  if {}  ({})", trace.guard, trace.rule))?;
            for run in &trace.runs {
                let part = |lead: &str, items: &[String]| match items {
                    [] => String::new(),
                    items => format!("{lead}{}", items.join(", ")),
                };
                let (at, values) = (part(" at ", &run.at), part(": ", &run.values));
                line(format!("      {}{at}{values}", run.result))?;
            }
            match (trace.runs.len(), trace.omitted) {
                (0, _) => line("      not reached".to_owned())?,
                (_, 0) => {}
                (_, more) => line(format!("      and {more} more"))?,
            }
        }
        Ok(())
    }
}
