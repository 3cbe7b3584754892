//! An account, for a terminal.

use super::rows::{Row, inline, rows};
use super::{Detail, totals};
use crate::cli::{Failure, Text, Tone, counted, listed, on_one_line};
use crate::engine::account::{
    Account, Approvals, Coverage, DriftAccount, Entry, Mark, Node, Operation, PolicyEdit, Review,
    Ruling,
};
use crate::engine::run::PolicyEffect;

/// Who made a saved plan, and what stands in the way of its apply.
pub fn heading(account: &Account) -> Text {
    let origin = &account.origin;
    let mut text = Text::toned(
        Tone::Strong,
        on_one_line(origin.name.as_deref().unwrap_or("")),
    );
    if let Some(standing) = &account.standing {
        text.push(Tone::Strong, format!(" ({})", standing.status.as_str()));
    }
    let mut fact = |tone, label: &str, value: Option<String>| {
        if let Some(value) = value.filter(|value| !value.is_empty()) {
            text.push(tone, format!("\n  {label}: {}", on_one_line(&value)));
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
    fact(Tone::Plain, "approved", Some(listed(account.approved_by())));
    for reason in account.standing.iter().flat_map(|it| &it.reasons) {
        fact(Tone::Bad, "stale", Some(reason.clone()));
    }
    for warning in account.all_warnings() {
        fact(Tone::Caution, "warning", Some(warning));
    }
    text
}

/// From the first change to the outputs, with no newline at the end.
pub fn plan(account: &Account, detail: Detail) -> Result<Text, Failure> {
    let mut text = Text::from("\n");
    if account.has_actions() {
        text.push(Tone::Plain, "pravo will perform the following actions:\n\n");
    }
    for edit in &account.policy_edits {
        policy_edit(&mut text, edit, detail);
    }
    // An apply makes the changes to records alone first.
    let (records, objects): (Vec<_>, Vec<_>) =
        (account.entries.iter()).partition(|entry| entry.operation == Operation::Keep);
    for entry in records.into_iter().chain(objects) {
        block(&mut text, entry, detail)?;
    }
    verdicts(&mut text, &account.review);
    if account.has_actions() {
        text.push(Tone::Strong, format!("Plan: {}.", totals(account)));
        for hint in &account.hints {
            text = text.with(Tone::Note, "\nHint: ").plain(hint);
        }
        policy_versions(&mut text, &account.policy_edits);
    } else if !account.outputs.is_empty() {
        text.push(Tone::Strong, "Only outputs change.");
    } else {
        let conclusion = account.coverage.as_ref().map_or("", |it| &it.conclusion);
        text = text.with(Tone::Good, "No changes. ").plain(conclusion);
    }
    let coverage = account.coverage.as_ref();
    if let Some(Coverage { counts, .. }) = coverage.filter(|it| !it.counts.is_empty()) {
        text.push(Tone::Faint, format!("\nGraph: {}", counts.join(" · ")));
    }
    outputs(&mut text, account, detail);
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
    for (name, discount) in &approvals.given {
        let standing = match discount {
            Some(why) => format!("does not count: {why}"),
            None => "counts".to_owned(),
        };
        text.push(Tone::Plain, format!("\n  {} {standing}", on_one_line(name)));
    }
    text
}

pub fn drift(account: &DriftAccount, detail: Detail) -> Result<Text, Failure> {
    let (drifted, refreshed) = (account.drifted.len(), account.refreshed);
    let pending = format!(
        "{} pending changes from the specification.",
        account.pending
    );
    if drifted == 0 {
        let text = Text::toned(Tone::Good, "No drift. ");
        return Ok(text.plain(format!("{refreshed} resources refreshed; {pending}")));
    }
    let mut text = Text::toned(Tone::Caution, "Drift. ").plain(format!(
        "{drifted} of {refreshed} resources changed outside pravo:\n\n"
    ));
    for drifted in &account.drifted {
        let entry = &drifted.entry;
        let header = format!("{} ({}) {}", entry.addr, entry.type_name, drifted.predicate);
        comment(&mut text, Tone::Strong, &header);
        if entry.operation == Operation::Update {
            object(&mut text, entry, detail)?;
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
    text.push(tone, format!("  # {}", on_one_line(words)));
    text.push(Tone::Plain, "\n");
}

fn policy_edit(text: &mut Text, edit: &PolicyEdit, detail: Detail) {
    let header = format!("the policy {} {}", edit.name, edit.predicate());
    comment(text, Tone::Strong, &header);
    if edit.effect == PolicyEffect::Changed || detail.unfolds {
        draw(text, &rows(&edit.diff(), detail.unfolds));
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

/// What is said of an entry, and its marker.
fn words(operation: Operation) -> (&'static str, &'static str, Tone) {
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

fn headers(entry: &Entry) -> Vec<String> {
    let (addr, stays) = (&entry.addr, entry.operation == Operation::Keep);
    let (predicate, ..) = words(entry.operation);
    let mut headers = Vec::new();
    if let Some(from) = &entry.moved_from {
        let gloss = if stays {
            " (record renamed; no change to the object)"
        } else {
            ""
        };
        headers.push(format!("{from} will be moved to {addr}{gloss}"));
    }
    match &entry.imported_from {
        Some(target) => {
            let predicate = predicate.trim_end_matches(" in-place");
            headers.push(format!(
                "{addr} will be imported from {target} and {predicate}"
            ));
        }
        None if stays => {}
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

fn block(text: &mut Text, entry: &Entry, detail: Detail) -> Result<(), Failure> {
    for header in headers(entry) {
        comment(text, Tone::Strong, &header);
    }
    for cause in entry.causes.iter().filter(|_| !entry.is_self_evident) {
        comment(text, Tone::Plain, &format!("({cause})"));
    }
    if let Some(protection) = entry.protection() {
        comment(text, Tone::Bad, &format!("({protection})"));
    }
    if entry.operation != Operation::Keep {
        object(text, entry, detail)?;
    }
    text.push(Tone::Plain, "\n");
    Ok(())
}

fn object(text: &mut Text, entry: &Entry, detail: Detail) -> Result<(), Failure> {
    let (_, marker, tone) = words(entry.operation);
    text.push(tone, marker);
    text.push(Tone::Plain, format!(" {}: {{\n", entry.labels.join(": ")));
    let attributes = entry.diff(detail.secrecy).map_err(Failure::error)?;
    draw(text, &rows(&attributes, detail.unfolds));
    text.push(Tone::Plain, "    }\n");
    Ok(())
}

fn draw(text: &mut Text, rows: &[Row]) {
    for row in rows {
        draw_row(text, row);
        text.push(Tone::Plain, "\n");
    }
}

fn draw_row(text: &mut Text, row: &Row) {
    let (tone, margin) = match row.mark {
        Mark::Same => (Tone::Plain, ' '),
        Mark::Added => (Tone::Good, '+'),
        Mark::Removed => (Tone::Bad, '-'),
        Mark::Changed => (Tone::Caution, '~'),
    };
    let is_blank = row.text.is_empty() && row.note.is_none();
    let indent = if is_blank { 0 } else { 5 + 4 * row.depth };
    text.push(tone, format!("  {margin}{:indent$}{}", "", row.text));
    match (&row.note, row.mark) {
        (Some(note), Mark::Same) => text.push(Tone::Faint, format!("# {note}")),
        (Some(note), _) => text.push(Tone::Bad, format!(" # {note}")),
        (None, _) => {}
    }
}

/// The policies that are simply satisfied share a line.
fn verdicts(text: &mut Text, review: &Review) {
    let (satisfied, others): (Vec<_>, Vec<_>) =
        (review.verdicts.iter()).partition(|it| it.ruling == Ruling::Satisfied);
    for verdict in others {
        let tone = match verdict.ruling {
            Ruling::Refused => Tone::Bad,
            _ => Tone::Caution,
        };
        text.push(
            tone,
            format!("Policy {}: {}\n", verdict.policy, verdict.gist()),
        );
    }
    if !satisfied.is_empty() {
        let names = listed(satisfied.iter().map(|it| &it.policy));
        text.push(Tone::Plain, format!("Satisfied: {names}\n"));
    }
}

fn outputs(text: &mut Text, account: &Account, detail: Detail) {
    if !account.outputs.is_empty() {
        text.push(Tone::Strong, "\nOutputs:");
    }
    for output in &account.outputs {
        let nodes = output.diff_of(|value| value, detail.secrecy);
        if let Some(line) = output_on_one_line(&nodes) {
            text.push(
                Tone::Plain,
                format!("\n  {}: {line}", on_one_line(&output.name)),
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
        for row in rows(&nodes, detail.unfolds) {
            text.push(Tone::Plain, "\n");
            draw_row(text, &row);
        }
    }
    let unchanged = account.coverage.as_ref().map(|it| it.unchanged_outputs);
    if let Some(count @ 1..) = unchanged {
        text.push(
            Tone::Plain,
            format!("\nOutputs: {} unchanged.", counted(count, "output")),
        );
    }
}

fn output_on_one_line(nodes: &[Node]) -> Option<String> {
    let [node] = nodes else { return None };
    let [old, new] = inline(node)?;
    let old = old.map(|old| old + " → ").unwrap_or_default();
    Some(old + new.as_deref().unwrap_or("(removed)"))
}
