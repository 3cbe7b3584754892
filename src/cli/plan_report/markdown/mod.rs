//! Renders a plan, a check or a drift report as a Markdown comment for a pull request. What matters
//! most comes first, and the diffs are folded.

mod page;
mod text;

use self::page::{MarkdownPage, code_block, folded_diff};
use self::text::{clipped, code, html_code, prose, table_row};
use super::rows::rows;
use super::{DiffOptions, totals};
use crate::cli::{counted, listed};
use crate::engine::plan_report::{
    Approvals, DriftReport, Operation, PlanMetadata, PlanReport, PolicyEdit, PolicyOutcome,
    ReportEntry, Review,
};
use crate::policy::Report;

/// How many bytes of the comment one list of notes, the findings and the table of changes may take.
const NOTES_BUDGET: usize = 3_000;
const FINDINGS_BUDGET: usize = 12_000;
const TABLE_BUDGET: usize = 28_000;

/// Renders a plan. `commands` are the command lines that a reviewer may run next.
pub fn plan(report: &PlanReport, commands: &[String], options: DiffOptions) -> String {
    let mut page = MarkdownPage::default();
    page.paragraph(&format!("### {}", title(report)));
    origin(&mut page, report);
    verdict_alert(&mut page, &report.review);
    alerts(&mut page, report);
    policy_edits(&mut page, report);
    if let Some(summary) = report.review.summary() {
        verdicts(&mut page, &report.review, &summary);
    }
    changes(&mut page, report, options);
    let lines = commands
        .iter()
        .map(|command| clipped(command, NOTES_BUDGET));
    let block = (!commands.is_empty()).then(|| code_block("sh", lines));
    page.list(
        "",
        block.into_iter(),
        2 * NOTES_BUDGET,
        overflow_note("command"),
    );
    plan_diffs(&mut page, report, options);
    page.finish()
}

/// Renders the report of a check, followed by the changes of `plans`, the inputs that are plans.
pub fn check(report: &Report, plans: &[PlanReport], options: DiffOptions) -> String {
    let (mut page, review) = (MarkdownPage::default(), Review::of_report(report));
    let outcome = match review.outcome() {
        PolicyOutcome::Refused => "refused",
        PolicyOutcome::Satisfied => "passed",
        _ => "passed, with findings",
    };
    page.paragraph(&format!("### Check: {outcome}"));
    verdict_alert(&mut page, &review);
    let conclusion = Vec::from_iter(report.conclusion().lines().map(prose));
    verdicts(&mut page, &review, &conclusion.join(" "));
    for (index, plan) in plans.iter().enumerate() {
        if page.bytes_left() < 4 * NOTES_BUDGET {
            let left = counted(plans.len() - index, "more plan");
            page.paragraph(&format!("*There is no room for the changes of {left}.*"));
            break;
        }
        page.paragraph(&format!("### {}", title(plan)));
        origin(&mut page, plan);
        alerts(&mut page, plan);
        changes(&mut page, plan, options);
        plan_diffs(&mut page, plan, options);
    }
    page.finish()
}

pub fn drift(report: &DriftReport, options: DiffOptions) -> String {
    let (mut page, all) = (MarkdownPage::default(), &report.drifted);
    let read = counted(report.refreshed, "resource");
    page.paragraph(&match all.len() {
        0 => format!("### No drift in {read}"),
        count => format!("### Drift: {count} of {read} changed outside pravo"),
    });
    if report.pending > 0 {
        let pending = counted(report.pending, "other resource");
        page.paragraph(&format!(
            "An apply would also change {pending}, as the root asks."
        ));
    }
    let table = all.iter().map(|it| {
        let finding = emphasised(it.predicate, it.entry.operation.destroys());
        table_row(&[code(&it.entry.addr), code(&it.entry.type_name), finding])
    });
    let heading = "| Resource | Type | Finding |\n|---|---|---|\n";
    page.list(heading, table, TABLE_BUDGET, overflow_note("resource"));
    let changed = all
        .iter()
        .filter(|it| it.entry.operation == Operation::Update);
    diffs(
        &mut page,
        &Vec::from_iter(changed.map(|it| (it.predicate, &it.entry))),
        options,
    );
    page.finish()
}

/// Renders an error, so that a comment which a workflow keeps updating never goes on showing an
/// earlier plan.
pub fn failure(message: &str) -> String {
    let lines = Vec::from_iter(message.lines().map(|line| clipped(line, NOTES_BUDGET)));
    format!(
        "### pravo failed\n\n{}",
        code_block("text", lines.into_iter())
    )
}

fn title(report: &PlanReport) -> String {
    match (report.has_actions(), report.outputs.is_empty()) {
        (true, _) => format!("Plan: {}", totals(report)),
        (false, false) => "Plan: only outputs change".into(),
        (false, true) => "Plan: no changes".into(),
    }
}

/// Returns a function that says how many items of a list did not fit.
fn overflow_note(noun: &'static str) -> impl Fn(usize) -> String {
    move |count| {
        format!(
            "There is no room for {}.",
            counted(count, &format!("more {noun}"))
        )
    }
}

fn emphasised(words: &str, is_severe: bool) -> String {
    match is_severe {
        true => format!("**{words}**"),
        false => words.to_owned(),
    }
}

/// Writes the plan's metadata: its name and status, who made it and why, and who approved it.
fn origin(page: &mut MarkdownPage, report: &PlanReport) {
    let PlanMetadata {
        name,
        actor,
        created,
        reason,
        git_revision,
        tags,
        stored_by,
        expires,
        ..
    } = &report.origin;
    let time = |time: &jiff::Timestamp| time.strftime("%Y-%m-%d %H:%M UTC").to_string();
    let several = |all: &[String]| (!all.is_empty()).then(|| code(&listed(all)));
    let facts = [
        ("", name.as_deref().map(code)),
        (
            "",
            report
                .applicability
                .as_ref()
                .map(|it| format!("**{}**", it.status.as_str())),
        ),
        ("made by ", actor.as_deref().map(code)),
        ("", created.as_ref().map(time)),
        ("revision ", git_revision.as_deref().map(code)),
        ("tags ", several(tags)),
        (
            "stored by ",
            stored_by
                .as_deref()
                .filter(|it| Some(*it) != actor.as_deref())
                .map(code),
        ),
        ("expires ", expires.as_ref().map(time)),
        ("approved by ", several(report.approved_by())),
    ];
    let facts = (facts.into_iter()).filter_map(|(label, fact)| Some(label.to_owned() + &fact?));
    page.paragraph(&Vec::from_iter(facts).join(" · "));
    if let Some(reason) = reason {
        page.paragraph(&format!("Reason: {}", prose(reason)));
    }
}

fn verdict_alert(page: &mut MarkdownPage, review: &Review) {
    let refusing = review
        .verdicts
        .iter()
        .filter(|it| it.outcome == PolicyOutcome::Refused);
    let refusing = listed(refusing.map(|verdict| &verdict.policy));
    if !refusing.is_empty() {
        page.paragraph(&format!(
            "> [!CAUTION]\n> **Refused** by {}.",
            code(&refusing)
        ));
    }
    for approvals in &review.approvals {
        approval_alert(page, approvals);
    }
}

fn approval_alert(page: &mut MarkdownPage, approvals: &Approvals) {
    let kind = if approvals.is_met {
        "NOTE"
    } else {
        "IMPORTANT"
    };
    let (count, demand) = (&approvals.count, prose(&approvals.demand));
    let opening = format!("> [!{kind}]\n> **Approvals: {count}.** {demand}");
    if approvals.given.is_empty() {
        return page.paragraph(&opening);
    }
    let given = approvals
        .given
        .iter()
        .map(|(name, not_counted)| match not_counted {
            Some(why) => format!("> - {} does not count: {why}\n", code(name)),
            None => format!("> - {} counts\n", code(name)),
        });
    page.list(
        &(opening + "\n"),
        given,
        2 * NOTES_BUDGET,
        overflow_note("approval"),
    );
}

fn alerts(page: &mut MarkdownPage, report: &PlanReport) {
    let item = |text: &String| format!("> - {}\n", prose(text));
    let stale = report
        .applicability
        .as_ref()
        .map_or(&[][..], |it| &it.reasons);
    let opening = "> [!CAUTION]\n> **This plan is stale.**\n";
    page.list(
        opening,
        stale.iter().map(|reason| item(&reason.to_string())),
        NOTES_BUDGET,
        overflow_note("reason"),
    );
    let warnings = report.all_warnings();
    page.list(
        "> [!WARNING]\n",
        warnings.iter().map(item),
        NOTES_BUDGET,
        overflow_note("warning"),
    );
    page.list(
        "> [!TIP]\n",
        report.hints.iter().map(item),
        NOTES_BUDGET,
        overflow_note("hint"),
    );
}

/// Orders the policy edits as removals, changes, additions. A new policy can only refuse more, so
/// it is the first to be cut when space runs out.
fn edits_by_severity(report: &PlanReport) -> Vec<&PolicyEdit> {
    let mut edits = Vec::from_iter(&report.policy_edits);
    edits.sort_by_key(|edit| (edit.after.is_some(), edit.before.is_none()));
    edits
}

fn policy_edits(page: &mut MarkdownPage, report: &PlanReport) {
    let edits = edits_by_severity(report).into_iter();
    let lines = edits.map(|it| format!("- {} {}\n", code(&it.name), prose(&it.predicate())));
    page.list(
        "**Changes to policies**\n\n",
        lines,
        2 * NOTES_BUDGET,
        overflow_note("change"),
    );
}

/// Writes the verdicts and their findings, the most severe first. `summary` is already Markdown.
fn verdicts(page: &mut MarkdownPage, review: &Review, summary: &str) {
    page.paragraph(summary);
    let mut verdicts = Vec::from_iter(&review.verdicts);
    verdicts.sort_by_key(|verdict| std::cmp::Reverse(verdict.outcome));
    let (satisfied, others): (Vec<_>, Vec<_>) =
        (verdicts.into_iter()).partition(|verdict| verdict.outcome == PolicyOutcome::Satisfied);
    let table = others.iter().map(|verdict| {
        let summary = emphasised(
            &verdict.outcome_summary(),
            verdict.outcome >= PolicyOutcome::AwaitsApprovals,
        );
        let why = verdict.description.as_deref().map(prose);
        table_row(&[code(&verdict.policy), summary, why.unwrap_or_default()])
    });
    let heading = "| Policy | Verdict | Description |\n|---|---|---|\n";
    page.list(heading, table, 2 * NOTES_BUDGET, overflow_note("verdict"));
    let findings = (others.iter()).flat_map(|it| it.findings.iter().map(move |one| (it, one)));
    let mut findings = Vec::from_iter(findings);
    findings.sort_by_key(|(_, finding)| std::cmp::Reverse(finding.outcome));
    let findings = findings.iter().map(|(verdict, finding)| {
        let place = (finding.place.as_deref()).map(|place| format!(" at {}", code(place)));
        let (policy, statement) = (code(&verdict.policy), code(&finding.statement));
        let outcome = emphasised(
            finding.outcome.as_str(),
            finding.outcome == PolicyOutcome::Refused,
        );
        format!(
            "- {policy} {outcome}: {statement}{}\n",
            place.unwrap_or_default()
        )
    });
    page.list("", findings, FINDINGS_BUDGET, overflow_note("finding"));
    let names = (satisfied.iter().enumerate()).map(|(place, it)| {
        code(&it.policy)
            + if place + 1 < satisfied.len() {
                ", "
            } else {
                "\n"
            }
    });
    page.list("Satisfied: ", names, NOTES_BUDGET, |count| {
        format!("and {count} more.")
    });
}

fn changes(page: &mut MarkdownPage, report: &PlanReport, options: DiffOptions) {
    if !report.outputs.is_empty() {
        let outputs = report.outputs.iter();
        let nodes = outputs.flat_map(|output| output.diff_of(|value| value, options.secrecy));
        let names = listed(report.outputs.iter().map(|output| &output.name));
        let summary = format!("<b>Outputs that change:</b> {}", html_code(&names));
        let diff = folded_diff(
            &summary,
            &rows(&Vec::from_iter(nodes), options.shows_unchanged),
        );
        let overflow_note = |_| {
            format!(
                "There is no room for the outputs that change: {}.",
                code(&names)
            )
        };
        page.list("", [diff].into_iter(), FINDINGS_BUDGET / 2, overflow_note);
    }
    let entries = report.most_severe_first();
    let table = entries.iter().map(|entry| {
        let action = emphasised(entry.action(), entry.operation.destroys());
        let protection = entry.protection().map(|_| "**protected**".to_owned());
        let explanation = Some(entry.explanation().join("; ")).filter(|it| !it.is_empty());
        let why = protection
            .into_iter()
            .chain(explanation.as_deref().map(prose));
        let why = Vec::from_iter(why).join("; ");
        table_row(&[action, code(&entry.addr), code(&entry.type_name), why])
    });
    let heading = "| Action | Resource | Type | Why |\n|---|---|---|---|\n";
    page.list(heading, table, TABLE_BUDGET, |count| {
        let left = &entries[entries.len() - count..];
        let destroys = left.iter().filter(|it| it.operation.destroys()).count();
        let changes = counted(count, "more change");
        format!("There is no room for {changes}, of which {destroys} destroy or replace.")
    });
    let is_empty = !report.has_actions() && report.outputs.is_empty();
    if let Some(coverage) = report.coverage.as_ref().filter(|_| is_empty) {
        page.paragraph(&coverage.conclusion);
    }
}

fn plan_diffs(page: &mut MarkdownPage, report: &PlanReport, options: DiffOptions) {
    let edits = edits_by_severity(report).into_iter().map(|edit| {
        let summary = format!("the policy {}", html_code(&edit.name));
        folded_diff(&summary, &rows(&edit.diff(), options.shows_unchanged))
    });
    page.list("", edits, page.bytes_left() / 2, overflow_note("diff"));
    let entries = report.most_severe_first().into_iter();
    let changed = entries.filter(|entry| entry.operation != Operation::Keep);
    diffs(
        page,
        &Vec::from_iter(changed.map(|it| (it.action(), it))),
        options,
    );
}

/// Writes a folded diff for each entry. The string beside an entry is its caption.
fn diffs(page: &mut MarkdownPage, entries: &[(&str, &ReportEntry)], options: DiffOptions) {
    let diffs = entries.iter().map(|(words, entry)| {
        let summary = format!("{} {words}", html_code(&entry.addr));
        match entry.diff(options.secrecy) {
            Ok(attributes) => folded_diff(&summary, &rows(&attributes, options.shows_unchanged)),
            Err(error) => format!("\n{}: {}\n\n", code(&entry.addr), code(&error.to_string())),
        }
    });
    page.list("", diffs, page.bytes_left(), overflow_note("diff"));
}
