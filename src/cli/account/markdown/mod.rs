//! An account as a comment on a pull request: what matters most first, and the diffs folded.

mod page;
mod text;

use self::page::{Page, code_block, folded_diff};
use self::text::{clipped, code, html_code, prose, table_row};
use super::rows::rows;
use super::{Detail, totals};
use crate::cli::{counted, listed};
use crate::engine::account::{
    Account, Approvals, DriftAccount, Entry, Operation, Origin, PolicyEdit, Review, Ruling,
};
use crate::policy::Report;

/// What one list of notes, of findings, or the table of changes may take of a comment, in bytes.
const NOTES: usize = 3_000;
const FINDINGS: usize = 12_000;
const TABLE: usize = 28_000;

/// `commands` are what a reviewer may run next.
pub fn plan(account: &Account, commands: &[String], detail: Detail) -> String {
    let mut page = Page::default();
    page.paragraph(&format!("### {}", title(account)));
    origin(&mut page, account);
    verdict_alert(&mut page, &account.review);
    alerts(&mut page, account);
    policy_edits(&mut page, account);
    if let Some(summary) = account.review.summary() {
        verdicts(&mut page, &account.review, &summary);
    }
    changes(&mut page, account, detail);
    let lines = commands.iter().map(|command| clipped(command, NOTES));
    let block = (!commands.is_empty()).then(|| code_block("sh", lines));
    page.list("", block.into_iter(), 2 * NOTES, no_room("command"));
    plan_diffs(&mut page, account, detail);
    page.finish()
}

/// `plans` are the accounts of those inputs that are plans.
pub fn check(report: &Report, plans: &[Account], detail: Detail) -> String {
    let (mut page, review) = (Page::default(), Review::of_report(report));
    let outcome = match review.ruling() {
        Ruling::Refused => "refused",
        Ruling::Satisfied => "passed",
        _ => "passed, with findings",
    };
    page.paragraph(&format!("### Check: {outcome}"));
    verdict_alert(&mut page, &review);
    let conclusion = Vec::from_iter(report.conclusion().lines().map(prose));
    verdicts(&mut page, &review, &conclusion.join(" "));
    for (place, account) in plans.iter().enumerate() {
        if page.room() < 4 * NOTES {
            let left = counted(plans.len() - place, "more plan");
            page.paragraph(&format!("*There is no room for the changes of {left}.*"));
            break;
        }
        page.paragraph(&format!("### {}", title(account)));
        origin(&mut page, account);
        alerts(&mut page, account);
        changes(&mut page, account, detail);
        plan_diffs(&mut page, account, detail);
    }
    page.finish()
}

pub fn drift(account: &DriftAccount, detail: Detail) -> String {
    let (mut page, all) = (Page::default(), &account.drifted);
    let read = counted(account.refreshed, "resource");
    page.paragraph(&match all.len() {
        0 => format!("### No drift in {read}"),
        count => format!("### Drift: {count} of {read} changed outside pravo"),
    });
    if account.pending > 0 {
        let pending = counted(account.pending, "other resource");
        page.paragraph(&format!(
            "An apply would also change {pending}, as the root asks."
        ));
    }
    let table = all.iter().map(|it| {
        let finding = emphasised(it.predicate, it.entry.operation.destroys());
        table_row(&[code(&it.entry.addr), code(&it.entry.type_name), finding])
    });
    let heading = "| Resource | Type | Finding |\n|---|---|---|\n";
    page.list(heading, table, TABLE, no_room("resource"));
    let changed = all
        .iter()
        .filter(|it| it.entry.operation == Operation::Update);
    diffs(
        &mut page,
        &Vec::from_iter(changed.map(|it| (it.predicate, &it.entry))),
        detail,
    );
    page.finish()
}

/// So that a comment which is kept current never goes on showing an earlier plan.
pub fn failure(message: &str) -> String {
    let lines = Vec::from_iter(message.lines().map(|line| clipped(line, NOTES)));
    format!(
        "### pravo failed\n\n{}",
        code_block("text", lines.into_iter())
    )
}

fn title(account: &Account) -> String {
    match (account.has_actions(), account.outputs.is_empty()) {
        (true, _) => format!("Plan: {}", totals(account)),
        (false, false) => "Plan: only outputs change".into(),
        (false, true) => "Plan: no changes".into(),
    }
}

fn no_room(noun: &'static str) -> impl Fn(usize) -> String {
    move |count| {
        format!(
            "There is no room for {}.",
            counted(count, &format!("more {noun}"))
        )
    }
}

fn emphasised(words: &str, is_grave: bool) -> String {
    match is_grave {
        true => format!("**{words}**"),
        false => words.to_owned(),
    }
}

fn origin(page: &mut Page, account: &Account) {
    let Origin {
        name,
        actor,
        created,
        reason,
        git_revision,
        tags,
        stored_by,
        expires,
        ..
    } = &account.origin;
    let time = |time: &jiff::Timestamp| time.strftime("%Y-%m-%d %H:%M UTC").to_string();
    let several = |all: &[String]| (!all.is_empty()).then(|| code(&listed(all)));
    let facts = [
        ("", name.as_deref().map(code)),
        (
            "",
            account
                .standing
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
        ("approved by ", several(account.approved_by())),
    ];
    let facts = (facts.into_iter()).filter_map(|(label, fact)| Some(label.to_owned() + &fact?));
    page.paragraph(&Vec::from_iter(facts).join(" · "));
    if let Some(reason) = reason {
        page.paragraph(&format!("Reason: {}", prose(reason)));
    }
}

fn verdict_alert(page: &mut Page, review: &Review) {
    let refusing = review
        .verdicts
        .iter()
        .filter(|it| it.ruling == Ruling::Refused);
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

fn approval_alert(page: &mut Page, approvals: &Approvals) {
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
        .map(|(name, discount)| match discount {
            Some(why) => format!("> - {} does not count: {why}\n", code(name)),
            None => format!("> - {} counts\n", code(name)),
        });
    page.list(&(opening + "\n"), given, 2 * NOTES, no_room("approval"));
}

fn alerts(page: &mut Page, account: &Account) {
    let item = |text: &String| format!("> - {}\n", prose(text));
    let stale = account.standing.as_ref().map_or(&[][..], |it| &it.reasons);
    let opening = "> [!CAUTION]\n> **This plan is stale.**\n";
    page.list(opening, stale.iter().map(item), NOTES, no_room("reason"));
    let warnings = account.all_warnings();
    page.list(
        "> [!WARNING]\n",
        warnings.iter().map(item),
        NOTES,
        no_room("warning"),
    );
    page.list(
        "> [!TIP]\n",
        account.hints.iter().map(item),
        NOTES,
        no_room("hint"),
    );
}

/// A new policy can only refuse more, so it is the first to go for lack of room.
fn gravest_edits_first(account: &Account) -> Vec<&PolicyEdit> {
    let mut edits = Vec::from_iter(&account.policy_edits);
    edits.sort_by_key(|edit| (edit.after.is_some(), edit.before.is_none()));
    edits
}

fn policy_edits(page: &mut Page, account: &Account) {
    let edits = gravest_edits_first(account).into_iter();
    let said = edits.map(|it| format!("- {} {}\n", code(&it.name), prose(&it.predicate())));
    page.list(
        "**Changes to policies**\n\n",
        said,
        2 * NOTES,
        no_room("change"),
    );
}

/// `summary` is Markdown.
fn verdicts(page: &mut Page, review: &Review, summary: &str) {
    page.paragraph(summary);
    let mut verdicts = Vec::from_iter(&review.verdicts);
    verdicts.sort_by_key(|verdict| std::cmp::Reverse(verdict.ruling));
    let (satisfied, others): (Vec<_>, Vec<_>) =
        (verdicts.into_iter()).partition(|verdict| verdict.ruling == Ruling::Satisfied);
    let table = others.iter().map(|verdict| {
        let gist = emphasised(&verdict.gist(), verdict.ruling >= Ruling::AwaitsApprovals);
        let why = verdict.description.as_deref().map(prose);
        table_row(&[code(&verdict.policy), gist, why.unwrap_or_default()])
    });
    let heading = "| Policy | Verdict | Description |\n|---|---|---|\n";
    page.list(heading, table, 2 * NOTES, no_room("verdict"));
    let findings = (others.iter()).flat_map(|it| it.findings.iter().map(move |one| (it, one)));
    let mut findings = Vec::from_iter(findings);
    findings.sort_by_key(|(_, finding)| std::cmp::Reverse(finding.ruling));
    let findings = findings.iter().map(|(verdict, finding)| {
        let place = (finding.place.as_deref()).map(|place| format!(" at {}", code(place)));
        let (policy, statement) = (code(&verdict.policy), code(&finding.statement));
        let ruling = emphasised(finding.ruling.as_str(), finding.ruling == Ruling::Refused);
        format!(
            "- {policy} {ruling}: {statement}{}\n",
            place.unwrap_or_default()
        )
    });
    page.list("", findings, FINDINGS, no_room("finding"));
    let names = (satisfied.iter().enumerate()).map(|(place, it)| {
        code(&it.policy)
            + if place + 1 < satisfied.len() {
                ", "
            } else {
                "\n"
            }
    });
    page.list("Satisfied: ", names, NOTES, |count| {
        format!("and {count} more.")
    });
}

fn changes(page: &mut Page, account: &Account, detail: Detail) {
    if !account.outputs.is_empty() {
        let outputs = account.outputs.iter();
        let nodes = outputs.flat_map(|output| output.diff_of(|value| value, detail.secrecy));
        let names = listed(account.outputs.iter().map(|output| &output.name));
        let summary = format!("<b>Outputs that change:</b> {}", html_code(&names));
        let diff = folded_diff(&summary, &rows(&Vec::from_iter(nodes), detail.unfolds));
        let no_room = |_| {
            format!(
                "There is no room for the outputs that change: {}.",
                code(&names)
            )
        };
        page.list("", [diff].into_iter(), FINDINGS / 2, no_room);
    }
    let entries = account.gravest_first();
    let table = entries.iter().map(|entry| {
        let action = emphasised(entry.action(), entry.operation.destroys());
        let protection = entry.protection().map(|_| "**protected**".to_owned());
        let why =
            (protection.into_iter()).chain(entry.explanation().into_iter().map(|it| prose(&it)));
        let why = Vec::from_iter(why.take(8)).join("; ");
        table_row(&[action, code(&entry.addr), code(&entry.type_name), why])
    });
    let heading = "| Action | Resource | Type | Why |\n|---|---|---|---|\n";
    page.list(heading, table, TABLE, |count| {
        let left = &entries[entries.len() - count..];
        let destroys = left.iter().filter(|it| it.operation.destroys()).count();
        let changes = counted(count, "more change");
        format!("There is no room for {changes}, of which {destroys} destroy or replace.")
    });
    let is_empty = !account.has_actions() && account.outputs.is_empty();
    if let Some(coverage) = account.coverage.as_ref().filter(|_| is_empty) {
        page.paragraph(&coverage.conclusion);
    }
}

fn plan_diffs(page: &mut Page, account: &Account, detail: Detail) {
    let edits = gravest_edits_first(account).into_iter().map(|edit| {
        let summary = format!("the policy {}", html_code(&edit.name));
        folded_diff(&summary, &rows(&edit.diff(), detail.unfolds))
    });
    page.list("", edits, page.room() / 2, no_room("diff"));
    let entries = account.gravest_first().into_iter();
    let changed = entries.filter(|entry| entry.operation != Operation::Keep);
    diffs(
        page,
        &Vec::from_iter(changed.map(|it| (it.action(), it))),
        detail,
    );
}

/// Each entry with a few words on it.
fn diffs(page: &mut Page, entries: &[(&str, &Entry)], detail: Detail) {
    let diffs = entries.iter().map(|(words, entry)| {
        let summary = format!("{} {words}", html_code(&entry.addr));
        match entry.diff(detail.secrecy) {
            Ok(attributes) => folded_diff(&summary, &rows(&attributes, detail.unfolds)),
            Err(error) => format!("\n{}: {}\n\n", code(&entry.addr), code(&error.to_string())),
        }
    });
    page.list("", diffs, page.room(), no_room("diff"));
}
