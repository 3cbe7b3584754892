//! Builds the JSON in which the page gets a plan's changes and verdicts. All its text and values
//! are redacted.

use serde_json::{Value, json};

use super::OpenedPlan;
use crate::engine::plan_report::{Operation, PlanReport, PolicyEdit, ReportEntry, Review, Secrecy};
use crate::engine::run::judge::in_force;
use crate::model::SENSITIVE;
use crate::policy::Verdicts;
use crate::serve::viewer::redaction::{Redactor, SecretAccess, is_secret_name};
use crate::serve::viewer::rows::{diff, flattened};
use crate::serve::viewer::verdict::VerdictView;
use crate::serve::viewer::workspace::StateView;
use crate::serve::viewer::{Result, Workspace};

pub fn describe(workspace: &Workspace, view: &StateView, opened: &OpenedPlan) -> Result<Value> {
    let (state, redactor, saved) = (workspace.state(), &opened.redactor, opened.saved.as_ref());
    let mut report = match saved {
        Some(plan) => workspace.block_on(PlanReport::of_saved(
            plan,
            workspace.applicability(plan),
            state,
        ))?,
        None => PlanReport::of_document(&opened.name, &opened.unredacted)?,
    };
    let is_applied = saved.is_some_and(|plan| plan.progress.is_fully_applied());
    let (verdicts, unjudged) = match is_applied {
        true => (Verdicts(Vec::new()), Vec::new()),
        false => judge(workspace, view, opened)?,
    };
    let edits = saved.map_or(&[][..], |it| &it.plan.policies);
    report.review =
        workspace.block_on(Review::counting_approvals(&verdicts, edits, saved, state))?;
    let review = &report.review;
    let outcomes = verdicts
        .0
        .iter()
        .zip(&review.verdicts)
        .map(|(verdict, reviewed)| {
            let mut judged = json!(VerdictView::new(verdict, redactor, None));
            (judged["ruling"], judged["gist"]) =
                (json!(reviewed.outcome), json!(reviewed.outcome_summary()));
            judged
        });
    let stale = report.applicability.iter().flat_map(|it| &it.reasons);
    let stale = Vec::from_iter(stale.map(ToString::to_string));
    let outputs = (report.outputs.iter()).flat_map(|output| {
        output.diff_of(
            |value| redactor.redact_without_schema(&value),
            Secrecy::Withhold,
        )
    });
    // A plain create, update or destroy needs no more than its line among the changes.
    let notable = report.most_severe_first().into_iter().filter(|entry| {
        use Operation::{Create, Destroy, Read, Replace, Update};
        let is_plain = matches!(entry.operation, Create | Update | Replace | Destroy | Read);
        !is_plain
            || entry.is_protected
            || entry.moved_from.is_some()
            || entry.imported_from.is_some()
    });
    let (origin, text) = (&report.origin, |text: &String| redactor.redact_text(text));
    let is_secret = |name: &str| workspace.settings.sensitive_tags.contains(name);
    let tags = origin.tags.iter().map(|tag| match tag.split_once('=') {
        Some((name, _)) if is_secret(name) || is_secret_name(name) => format!("{name}={SENSITIVE}"),
        _ => text(tag),
    });
    Ok(json!({
        "form": opened.form,
        "digest": saved.map(|plan| plan.digest),
        "actor": origin.actor.as_ref().map(text),
        "created": origin.created,
        "reason": origin.reason.as_ref().map(text),
        "git_revision": origin.git_revision.as_ref().map(text),
        "tags": Vec::from_iter(tags),
        "approved_by": report.approved_by(),
        "totals": report.totals(),
        "stale": scrubbed(redactor, &stale),
        "warnings": scrubbed(redactor, &report.all_warnings()),
        "hints": scrubbed(redactor, &report.hints),
        "policy_edits": Vec::from_iter(report.policy_edits.iter().map(policy_edit)),
        "notable": Vec::from_iter(notable.map(|entry| heading(entry, redactor))),
        "outputs": flattened(outputs.collect()),
        "is_applied": is_applied,
        "nothing_to_judge": opened.document.has_nothing_to_judge(),
        "verdicts": Vec::from_iter(outcomes),
        "summary": review.summary(),
        "approvals": review.approvals,
        "unjudged": unjudged,
    }))
}

/// The change at this index of the judged document, with its diff.
pub fn change(opened: &OpenedPlan, index: usize) -> Result<Option<Value>> {
    let Some(judged) = ReportEntry::of_document(&opened.unredacted, index)? else {
        return Ok(None);
    };
    let saved = (opened.saved.as_ref()).and_then(|plan| ReportEntry::of_saved(plan, &judged.addr));
    let entry = saved.unwrap_or(judged);
    let diff = entry.diff_of(|values| opened.redact(&entry, &values), Secrecy::Withhold)?;
    let mut change = heading(&entry, &opened.redactor);
    change["warnings"] = json!(scrubbed(
        &opened.redactor,
        entry.protection().iter().chain(&entry.warnings)
    ));
    change["rows"] = json!(flattened(diff));
    Ok(Some(change))
}

/// The verdicts of the policies in force, and why some gave none.
fn judge(
    workspace: &Workspace,
    view: &StateView,
    opened: &OpenedPlan,
) -> Result<(Verdicts, Vec<String>)> {
    let (mut verdicts, mut unjudged) = (Vec::new(), Vec::new());
    let outline = workspace.outline().ok();
    // A rule that cannot judge this kind of file does not stop the others.
    for mut policy in in_force(&view.snapshot)? {
        let declared = outline.iter().flat_map(|it| &it.policies);
        policy.describe_from(declared.map(|it| &it.0.policy));
        match opened.verdict(&policy, SecretAccess::Granted, view) {
            Ok(found) => verdicts.extend(found.map(|(verdict, _)| verdict)),
            Err(error) => unjudged.push(opened.redactor.redact_text(&error.to_string())),
        }
    }
    Ok((Verdicts(verdicts), unjudged))
}

fn heading(entry: &ReportEntry, redactor: &Redactor) -> Value {
    json!({
        "addr": entry.addr,
        "action": entry.action(),
        "protected": entry.protection().is_some(),
        "explanation": scrubbed(redactor, &entry.explanation()),
    })
}

fn policy_edit(edit: &PolicyEdit) -> Value {
    let [old, new] = [&edit.before, &edit.after].map(|side| side.as_ref());
    json!({
        "name": edit.name,
        "effect": edit.effect,
        "predicate": edit.predicate(),
        "old_terms": old.map(|it| &it.terms),
        "terms": new.or(old).map(|it| &it.terms),
        "diff": diff(old.map_or("", |it| &it.text), new.map_or("", |it| &it.text)),
    })
}

fn scrubbed<'a>(redactor: &Redactor, texts: impl IntoIterator<Item = &'a String>) -> Vec<String> {
    texts
        .into_iter()
        .map(|text| redactor.redact_text(text))
        .collect()
}
