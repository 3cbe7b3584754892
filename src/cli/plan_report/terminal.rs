//! Renders a plan or a drift report as coloured text for a terminal.

use super::rows::{DiffRow, inline, rows};
use super::{DiffOptions, totals};
use crate::cli::{Failure, Text, Tone, counted, escape_newlines, listed};
use crate::engine::plan_report::{
    Approvals, Coverage, DiffKind, DiffNode, DriftReport, Operation, PlanReport, PolicyEdit,
    PolicyOutcome, ReportEntry, Review,
};
use crate::engine::run::PolicyEffect;

/// Says who made a saved plan, and what prevents it from being applied.
pub fn heading(report: &PlanReport) -> Text {
    let origin = &report.origin;
    let mut text = Text::toned(
        Tone::Strong,
        escape_newlines(origin.name.as_deref().unwrap_or("")),
    );
    if let Some(applicability) = &report.applicability {
        text.push(
            Tone::Strong,
            format!(" ({})", applicability.status.as_str()),
        );
    }
    let mut fact = |tone, label: &str, value: Option<String>| {
        if let Some(value) = value.filter(|value| !value.is_empty()) {
            text.push(tone, format!("\n  {label}: {}", escape_newlines(&value)));
        }
    };
    let by = origin.actor.iter().map(|actor| format!("by {actor}"));
    let at = origin.created.map(|time| format!("at {time}"));
    fact(
        Tone::Plain,
        "made",
        Some(Vec::from_iter(by.chain(at)).join(" ")),
    );
    fact(Tone::Plain, "reason", origin.reason.clone());
    fact(Tone::Plain, "revision", origin.git_revision.clone());
    fact(Tone::Plain, "tags", Some(listed(&origin.tags)));
    fact(
        Tone::Plain,
        "stored",
        origin.stored_by.as_ref().map(|it| format!("by {it}")),
    );
    fact(
        Tone::Plain,
        "expires",
        origin.expires.map(|time| time.to_string()),
    );
    fact(Tone::Plain, "approved", Some(listed(report.approved_by())));
    for reason in report.applicability.iter().flat_map(|it| &it.reasons) {
        fact(Tone::Bad, "stale", Some(reason.to_string()));
    }
    for warning in report.all_warnings() {
        fact(Tone::Caution, "warning", Some(warning));
    }
    text
}

/// Renders a plan from its first change to its outputs, with no newline at the end.
pub fn plan(report: &PlanReport, options: DiffOptions) -> Result<Text, Failure> {
    let mut text = Text::from("\n");
    if report.has_actions() {
        text.push(Tone::Plain, "pravo will perform the following actions:\n\n");
    }
    for edit in &report.policy_edits {
        policy_edit(&mut text, edit, options);
    }
    // Entries that change only a record come first, since that is the order of an apply.
    let (records, objects): (Vec<_>, Vec<_>) =
        (report.entries.iter()).partition(|entry| entry.operation == Operation::Keep);
    for entry in records.into_iter().chain(objects) {
        block(&mut text, entry, options)?;
    }
    verdicts(&mut text, &report.review);
    if report.has_actions() {
        text.push(Tone::Strong, format!("Plan: {}.", totals(report)));
        for hint in &report.hints {
            text = text.with(Tone::Note, "\nHint: ").plain(hint);
        }
        policy_versions(&mut text, &report.policy_edits);
    } else if !report.outputs.is_empty() {
        text.push(Tone::Strong, "Only outputs change.");
    } else {
        let conclusion = report.coverage.as_ref().map_or("", |it| &it.conclusion);
        text = text.with(Tone::Good, "No changes. ").plain(conclusion);
    }
    let coverage = report.coverage.as_ref();
    if let Some(Coverage { counts, .. }) = coverage.filter(|it| !it.counts.is_empty()) {
        text.push(Tone::Faint, format!("\nGraph: {}", counts.join(" · ")));
    }
    outputs(&mut text, report, options);
    Ok(text)
}

/// The last lines of a plan: the count of the verdicts, and the approvals.
pub fn conclusion(review: &Review) -> impl Iterator<Item = Text> {
    let summary = review.summary().map(Text::from);
    summary
        .into_iter()
        .chain(review.approvals.iter().map(approvals))
}

fn approvals(approvals: &Approvals) -> Text {
    let tone = if approvals.is_met {
        Tone::Good
    } else {
        Tone::Caution
    };
    let mut text =
        Text::toned(tone, format!("Approvals: {}. ", approvals.count)).plain(&approvals.demand);
    for (name, not_counted) in &approvals.given {
        let status = match not_counted {
            Some(why) => format!("does not count: {why}"),
            None => "counts".to_owned(),
        };
        text.push(
            Tone::Plain,
            format!("\n  {} {status}", escape_newlines(name)),
        );
    }
    text
}

pub fn drift(report: &DriftReport, options: DiffOptions) -> Result<Text, Failure> {
    let (drifted, refreshed) = (report.drifted.len(), report.refreshed);
    let pending = format!("{} pending changes in the configuration.", report.pending);
    if drifted == 0 {
        let text = Text::toned(Tone::Good, "No drift. ");
        return Ok(text.plain(format!("{refreshed} resources refreshed; {pending}")));
    }
    let mut text = Text::toned(Tone::Caution, "Drift. ").plain(format!(
        "{drifted} of {refreshed} resources changed outside pravo:\n\n"
    ));
    for drifted in &report.drifted {
        let entry = &drifted.entry;
        let header = format!("{} ({}) {}", entry.addr, entry.type_name, drifted.predicate);
        comment(&mut text, Tone::Strong, &header);
        if entry.operation == Operation::Update {
            object(&mut text, entry, options)?;
        }
        text.push(Tone::Plain, "\n");
    }
    Ok(text.plain(format!(
        "{pending} Run \"pravo plan\" to see what an apply would do."
    )))
}

pub fn policy_counts(effects: impl Iterator<Item = PolicyEffect> + Clone) -> String {
    let all = [
        PolicyEffect::New,
        PolicyEffect::Changed,
        PolicyEffect::Removed,
    ];
    let [new, changed, removed] = all.map(|one| effects.clone().filter(|it| *it == one).count());
    format!("Policies: +{new} new, ~{changed} changed, -{removed} removed.")
}

fn comment(text: &mut Text, tone: Tone, words: &str) {
    text.push(tone, format!("  # {}", escape_newlines(words)));
    text.push(Tone::Plain, "\n");
}

fn policy_edit(text: &mut Text, edit: &PolicyEdit, options: DiffOptions) {
    let header = format!("the policy {} {}", edit.name, edit.predicate());
    comment(text, Tone::Strong, &header);
    if edit.effect == PolicyEffect::Changed || options.shows_unchanged {
        draw(text, &rows(&edit.diff(), options.shows_unchanged));
    }
    text.push(Tone::Plain, "\n");
}

fn policy_versions(text: &mut Text, edits: &[PolicyEdit]) {
    if !edits.is_empty() {
        let counts = policy_counts(edits.iter().map(|edit| edit.effect));
        text.push(Tone::Strong, format!("\n{counts}"));
    }
    for edit in edits {
        let (name, version, digest) = (&edit.name, edit.version, edit.digest.short());
        let (tone, line) = match edit.effect {
            PolicyEffect::New => (Tone::Good, format!("+ {name} (sha256:{digest})")),
            PolicyEffect::Changed => (
                Tone::Caution,
                format!("~ {name} (version {version}, sha256:{digest})"),
            ),
            PolicyEffect::Removed => (Tone::Bad, format!("- {name} (version {version})")),
        };
        text.push(tone, format!("\n  {line}"));
    }
}

/// The phrase, the diff marker and the colour of an operation.
fn wording(operation: Operation) -> (&'static str, &'static str, Tone) {
    match operation {
        Operation::Create => ("will be created", "  +", Tone::Good),
        Operation::Update => ("will be updated in-place", "  ~", Tone::Caution),
        Operation::Replace => ("must be replaced", "-/+", Tone::Bad),
        Operation::ReplaceCreatingFirst => (
            "must be replaced, and the new object will be created first",
            "+/-",
            Tone::Bad,
        ),
        Operation::ReplaceForgetting => (
            "must be replaced, and the old object will be forgotten but not destroyed",
            "./+",
            Tone::Caution,
        ),
        Operation::Destroy => ("will be destroyed", "  -", Tone::Bad),
        Operation::Forget => ("will be forgotten but not destroyed", "  .", Tone::Caution),
        Operation::Read => ("will be read during the apply", " <=", Tone::Note),
        Operation::Keep => ("matches the specification", "", Tone::Plain),
    }
}

fn headers(entry: &ReportEntry) -> Vec<String> {
    let (addr, is_unchanged) = (&entry.addr, entry.operation == Operation::Keep);
    let (predicate, ..) = wording(entry.operation);
    let mut headers = Vec::new();
    if let Some(from) = &entry.moved_from {
        let note = if is_unchanged {
            " (record renamed; no change to the object)"
        } else {
            ""
        };
        headers.push(format!("{from} will be moved to {addr}{note}"));
    }
    match &entry.imported_from {
        Some(target) => {
            let predicate = predicate.trim_end_matches(" in-place");
            headers.push(format!(
                "{addr} will be imported from {target} and {predicate}"
            ));
        }
        None if is_unchanged => {}
        None => headers.push(format!("{addr} ({}) {predicate}", entry.type_name)),
    }
    if !entry.rewrites.is_empty() {
        let what = listed(&entry.rewrites);
        headers.push(format!(
            "{addr} will be recorded anew ({what}; no change to the object)"
        ));
    }
    if let Some((last, transaction)) = headers.last_mut().zip(entry.applied_in.as_ref()) {
        *last += &format!(" (already applied in txn {transaction})");
    }
    headers
}

/// Writes one entry of a plan: its comment lines, and then its diff if the object changes.
fn block(text: &mut Text, entry: &ReportEntry, options: DiffOptions) -> Result<(), Failure> {
    for header in headers(entry) {
        comment(text, Tone::Strong, &header);
    }
    for cause in entry.causes.iter().filter(|_| !entry.has_obvious_cause) {
        comment(text, Tone::Plain, &format!("({cause})"));
    }
    if let Some(protection) = entry.protection() {
        comment(text, Tone::Bad, &format!("({protection})"));
    }
    if entry.operation != Operation::Keep {
        object(text, entry, options)?;
    }
    text.push(Tone::Plain, "\n");
    Ok(())
}

fn object(text: &mut Text, entry: &ReportEntry, options: DiffOptions) -> Result<(), Failure> {
    let (_, marker, tone) = wording(entry.operation);
    text.push(tone, marker);
    text.push(Tone::Plain, format!(" {}: {{\n", entry.labels.join(": ")));
    let attributes = entry.diff(options.secrecy).map_err(Failure::error)?;
    draw(text, &rows(&attributes, options.shows_unchanged));
    text.push(Tone::Plain, "    }\n");
    Ok(())
}

fn draw(text: &mut Text, rows: &[DiffRow]) {
    for row in rows {
        draw_row(text, row);
        text.push(Tone::Plain, "\n");
    }
}

fn draw_row(text: &mut Text, row: &DiffRow) {
    let (tone, margin) = match row.mark {
        DiffKind::Same => (Tone::Plain, ' '),
        DiffKind::Added => (Tone::Good, '+'),
        DiffKind::Removed => (Tone::Bad, '-'),
        DiffKind::Changed => (Tone::Caution, '~'),
    };
    let is_blank = row.text.is_empty() && row.note.is_none();
    let indent = if is_blank { 0 } else { 5 + 4 * row.depth };
    text.push(tone, format!("  {margin}{:indent$}{}", "", row.text));
    match (&row.note, row.mark) {
        (Some(note), DiffKind::Same) => text.push(Tone::Faint, format!("# {note}")),
        (Some(note), _) => text.push(Tone::Bad, format!(" # {note}")),
        (None, _) => {}
    }
}

/// Writes a line for each verdict. The policies that are simply satisfied share one line.
fn verdicts(text: &mut Text, review: &Review) {
    let (satisfied, others): (Vec<_>, Vec<_>) =
        (review.verdicts.iter()).partition(|it| it.outcome == PolicyOutcome::Satisfied);
    for verdict in others {
        let tone = match verdict.outcome {
            PolicyOutcome::Refused => Tone::Bad,
            _ => Tone::Caution,
        };
        text.push(
            tone,
            format!("Policy {}: {}\n", verdict.policy, verdict.outcome_summary()),
        );
    }
    if !satisfied.is_empty() {
        let names = listed(satisfied.iter().map(|it| &it.policy));
        text.push(Tone::Plain, format!("Satisfied: {names}\n"));
    }
}

fn outputs(text: &mut Text, report: &PlanReport, options: DiffOptions) {
    if !report.outputs.is_empty() {
        text.push(Tone::Strong, "\nOutputs:");
    }
    for output in &report.outputs {
        let nodes = output.diff_of(|value| value, options.secrecy);
        if let Some(line) = output_on_one_line(&nodes) {
            text.push(
                Tone::Plain,
                format!("\n  {}: {line}", escape_newlines(&output.name)),
            );
            text.push(
                Tone::Caution,
                if output.is_disclosed {
                    " # no longer sensitive"
                } else {
                    ""
                },
            );
            continue;
        }
        for row in rows(&nodes, options.shows_unchanged) {
            text.push(Tone::Plain, "\n");
            draw_row(text, &row);
        }
    }
    let unchanged = report.coverage.as_ref().map(|it| it.unchanged_outputs);
    if let Some(count @ 1..) = unchanged {
        text.push(
            Tone::Plain,
            format!("\nOutputs: {} unchanged.", counted(count, "output")),
        );
    }
}

fn output_on_one_line(nodes: &[DiffNode]) -> Option<String> {
    let [node] = nodes else { return None };
    let [old, new] = inline(node)?;
    let old = old.map(|old| old + " → ").unwrap_or_default();
    Some(old + new.as_deref().unwrap_or("(removed)"))
}
