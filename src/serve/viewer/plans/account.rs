//! The account of a plan as the page reads it. All its text and values go through the veil.

use serde_json::{Value, json};

use super::Opened;
use crate::engine::account::{Account, Entry, Operation, PolicyEdit, Review, Secrecy};
use crate::engine::run::judge::in_force;
use crate::model::SENSITIVE;
use crate::policy::Verdicts;
use crate::serve::viewer::rows::{diff, flattened};
use crate::serve::viewer::veil::{Sight, Veil, is_secret_name};
use crate::serve::viewer::verdict::Judged;
use crate::serve::viewer::workspace::Estate;
use crate::serve::viewer::{Result, Workspace};

pub fn describe(workspace: &Workspace, estate: &Estate, opened: &Opened) -> Result<Value> {
    let (state, veil, saved) = (workspace.state(), &opened.veil, opened.saved.as_ref());
    let mut account = match saved {
        Some(plan) => workspace.wait(Account::of_saved(plan, workspace.standing(plan), state))?,
        None => Account::of_document(&opened.name, &opened.bare)?,
    };
    let is_applied = saved.is_some_and(|plan| plan.progress.is_spent());
    let (verdicts, unjudged) = match is_applied {
        true => (Verdicts(Vec::new()), Vec::new()),
        false => judge(workspace, estate, opened)?,
    };
    let edits = saved.map_or(&[][..], |it| &it.plan.policies);
    account.review = workspace.wait(Review::counting_approvals(&verdicts, edits, saved, state))?;
    let review = &account.review;
    let rulings = verdicts
        .0
        .iter()
        .zip(&review.verdicts)
        .map(|(verdict, told)| {
            let mut judged = json!(Judged::new(verdict, veil, None));
            (judged["ruling"], judged["gist"]) = (json!(told.ruling), json!(told.gist()));
            judged
        });
    let outputs = (account.outputs.iter())
        .flat_map(|output| output.diff_of(|value| veil.cover_loose(&value), Secrecy::Withhold));
    // A plain create, update or destroy needs no more than its line among the changes.
    let notable = account.gravest_first().into_iter().filter(|entry| {
        use Operation::{Create, Destroy, Read, Replace, Update};
        let is_plain = matches!(entry.operation, Create | Update | Replace | Destroy | Read);
        !is_plain
            || entry.is_protected
            || entry.moved_from.is_some()
            || entry.imported_from.is_some()
    });
    let (origin, text) = (&account.origin, |text: &String| veil.scrub(text));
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
        "approved_by": account.approved_by(),
        "totals": account.totals(),
        "stale": scrubbed(veil, account.standing.iter().flat_map(|it| &it.reasons)),
        "warnings": scrubbed(veil, &account.all_warnings()),
        "hints": scrubbed(veil, &account.hints),
        "policy_edits": Vec::from_iter(account.policy_edits.iter().map(policy_edit)),
        "notable": Vec::from_iter(notable.map(|entry| heading(entry, veil))),
        "outputs": flattened(outputs.collect()),
        "is_applied": is_applied,
        "nothing_to_judge": opened.document.has_nothing_to_judge(),
        "verdicts": Vec::from_iter(rulings),
        "summary": review.summary(),
        "approvals": review.approvals,
        "unjudged": unjudged,
    }))
}

/// The change at this place in the judged document, with its diff.
pub fn change(opened: &Opened, index: usize) -> Result<Option<Value>> {
    let Some(judged) = Entry::of_document(&opened.bare, index)? else {
        return Ok(None);
    };
    let saved = (opened.saved.as_ref()).and_then(|plan| Entry::of_saved(plan, &judged.addr));
    let entry = saved.unwrap_or(judged);
    let diff = entry.diff_of(|values| opened.cover(&entry, &values), Secrecy::Withhold)?;
    let mut change = heading(&entry, &opened.veil);
    change["warnings"] = json!(scrubbed(
        &opened.veil,
        entry.protection().iter().chain(&entry.warnings)
    ));
    change["rows"] = json!(flattened(diff));
    Ok(Some(change))
}

/// The verdicts of the policies in force, and why some gave none.
fn judge(
    workspace: &Workspace,
    estate: &Estate,
    opened: &Opened,
) -> Result<(Verdicts, Vec<String>)> {
    let (mut verdicts, mut unjudged) = (Vec::new(), Vec::new());
    let outline = workspace.outline().ok();
    // A rule that cannot judge this kind of file does not stop the others.
    for mut policy in in_force(&estate.snapshot)? {
        let declared = outline.iter().flat_map(|it| &it.policies);
        policy.describe_from(declared.map(|it| &it.0.policy));
        match opened.verdict(&policy, Sight::Whole, estate) {
            Ok(found) => verdicts.extend(found.map(|(verdict, _)| verdict)),
            Err(error) => unjudged.push(opened.veil.scrub(&error.to_string())),
        }
    }
    Ok((Verdicts(verdicts), unjudged))
}

fn heading(entry: &Entry, veil: &Veil) -> Value {
    json!({
        "addr": entry.addr,
        "action": entry.action(),
        "protected": entry.protection().is_some(),
        "explanation": scrubbed(veil, &entry.explanation()),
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

fn scrubbed<'a>(veil: &Veil, texts: impl IntoIterator<Item = &'a String>) -> Vec<String> {
    texts.into_iter().map(|text| veil.scrub(text)).collect()
}
