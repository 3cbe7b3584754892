//! Plans: which there are, what each changes, and what the policies in force make of it.

use std::cmp::Reverse;
use std::sync::Arc;

use jiff::Timestamp;
use pravo_cue::Data;
use serde::Deserialize;
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Value, json};

use super::Nothing;
use crate::engine::run::judge::in_force;
use crate::engine::run::{Loaded, stored};
use crate::serve::viewer::memo::stamp;
use crate::serve::viewer::plans::{Kind, Opened};
use crate::serve::viewer::rows::{diff, json_text, rows};
use crate::serve::viewer::veil::Sight;
use crate::serve::viewer::workspace::Estate;
use crate::serve::viewer::{Result, ViewerError, Workspace};

/// How many changes one answer holds.
const PAGE: usize = 50;

#[derive(Deserialize)]
pub struct Which {
    key: String,
    /// A place in `changes`.
    #[serde(default)]
    index: usize,
}

/// Dropped files, then the root's, then stored plans. Newest first within each.
pub fn list(workspace: &Workspace, _: Nothing) -> Result<Vec<Value>> {
    let estate = workspace.fresh_estate()?;
    let outline = workspace.outline().ok();
    let digests = outline.as_ref().map(|outline| &outline.digests);
    let describe = |kind: Kind, key: String, name: &str| {
        let mut entry = json!({"key": key, "kind": kind.name(), "name": name});
        match workspace.open(&estate, &key) {
            Ok(opened) => {
                let status = |saved: &Loaded| saved.status(&estate.snapshot, digests).as_str();
                entry["status"] = opened.saved.as_ref().map(status).into();
                entry["form"] = opened.form.into();
                entry["summary"] = summary(&opened);
            }
            Err(error) => entry["error"] = estate.veil.scrub(&error.to_string()).into(),
        }
        entry
    };
    let mut plans = Vec::new();
    for file in workspace.shelf.all_dropped() {
        let key = Kind::Dropped.key(file.number);
        plans.push(describe(Kind::Dropped, key, &file.name));
    }
    let modified = |name: &str| {
        let (time, _) = stamp(&workspace.settings.directory.join(name))?;
        Timestamp::try_from(time).ok()
    };
    let mut files = workspace.plan_files();
    files.sort_by_cached_key(|name| Reverse(modified(name)));
    for name in files {
        let mut entry = describe(Kind::File, Kind::File.key(&name), &name);
        entry["created"] = json!(modified(&name));
        plans.push(entry);
    }
    for listed in workspace.wait(stored::list(workspace.state()))? {
        let (plan, outline) = (&listed.plan, &listed.plan.outline);
        plans.push(json!({
            "key": Kind::Stored.key(&plan.id),
            "kind": Kind::Stored.name(),
            "name": plan.id,
            "status": listed.status.as_str(),
            "summary": {"add": outline.add, "change": outline.change, "destroy": outline.destroy},
            "author": plan.author,
            "created": plan.created,
            "expires": plan.expires,
        }));
    }
    Ok(plans)
}

fn summary(opened: &Opened) -> Value {
    let head = opened.document.excerpt(0..0).ok();
    let summary = head.as_ref().and_then(|head| head.get("summary"));
    let summary = summary.and_then(|it| serde_json::from_str(&json_text(it)).ok());
    summary.unwrap_or_default()
}

pub fn one(workspace: &Workspace, which: Which) -> Result<Value> {
    let (estate, opened) = open(workspace, &which)?;
    let (mut verdicts, mut unjudged) = (Vec::new(), Vec::new());
    let outline = workspace.outline().ok();
    // A rule that cannot judge this kind of file does not stop the others.
    for mut policy in in_force(&estate.snapshot)? {
        policy.describe_from(
            outline
                .iter()
                .flat_map(|it| &it.policies)
                .map(|it| &it.0.policy),
        );
        match opened.judge(&policy, Sight::Whole, &estate) {
            Ok(verdict) => verdicts.extend(verdict),
            Err(error) => unjudged.push(opened.veil.scrub(&error.to_string())),
        }
    }
    let head = opened.document.excerpt(0..0)?;
    let label = |key| Some(opened.veil.scrub(head.get(key)?.as_str()?));
    let mut plan = json!({
        "form": opened.form,
        "actor": label("actor"),
        "reason": label("reason"),
        "git_revision": label("git_revision"),
        "nothing_to_judge": opened.document.has_nothing_to_judge(),
        "verdicts": verdicts,
        "unjudged": unjudged,
    });
    if let Some(saved) = &opened.saved {
        plan["saved"] = describe_saved(saved, &opened, workspace)?;
    }
    Ok(plan)
}

fn describe_saved(saved: &Loaded, opened: &Opened, workspace: &Workspace) -> Result<Value> {
    let mut approvals = Vec::new();
    if let Some(id) = &saved.id {
        let (stored, _) = workspace.wait(workspace.state().stored_plan(id.as_str()))?;
        approvals = workspace.wait(workspace.state().approvals(&stored))?;
    }
    // The version that the plan was made from, which an apply may have replaced since.
    let history = match saved.plan.policies.is_empty() {
        true => Vec::new(),
        false => workspace.wait(workspace.state().policy_history())?,
    };
    let edits = saved.plan.policies.iter().map(|change| {
        let old = (history.iter()).find(|it| it.name == change.edit.name && it.seq == change.seq);
        json!({
            "name": change.edit.name,
            "effect": change.effect,
            "old_terms": old.map(|version| &version.terms),
            "terms": change.edit.terms,
            "diff": diff(old.map_or("", |version| &version.text), &change.edit.text),
        })
    });
    let [before, after] = [true, false].map(|is_before| {
        let sides = saved.plan.outputs.iter().filter_map(|output| {
            let side = if is_before {
                &output.before
            } else {
                &output.after
            };
            let whole = Vec::from_iter(output.sensitive.then(Default::default));
            Some((output.name.as_str(), side.as_ref()?.to_data(&whole)))
        });
        let sides: Vec<_> = sides.collect();
        (!sides.is_empty()).then(|| opened.veil.cover_loose(&Data::from_iter(sides)))
    });
    Ok(json!({
        "digest": saved.digest,
        "approvals": approvals,
        "policy_edits": Vec::from_iter(edits),
        "outputs": rows(before.as_ref(), after.as_ref()),
    }))
}

/// The address, type and action of every change.
pub fn subjects(workspace: &Workspace, which: Which) -> Result<Box<RawValue>> {
    let (_, opened) = open(workspace, &which)?;
    let subjects: Vec<_> = opened.document.subjects().collect();
    Ok(to_raw_value(&subjects).map_err(std::io::Error::from)?)
}

pub fn change(workspace: &Workspace, which: Which) -> Result<Value> {
    let (_, opened) = open(workspace, &which)?;
    let index = which.index;
    let excerpt = opened.document.excerpt(index..index.saturating_add(1))?;
    let entry = (excerpt.get("changes")).and_then(|changes| changes.as_list()?.first());
    let entry = entry.ok_or_else(|| ViewerError::missing("change", &index.to_string()))?;
    let texts = |key| {
        let texts = entry.get(key).and_then(Data::as_list).unwrap_or_default();
        let texts = texts.iter().filter_map(Data::as_str);
        Vec::from_iter(texts.map(|text| opened.veil.scrub(text)))
    };
    Ok(json!({
        "rows": rows(entry.get("before"), entry.get("after")),
        "previous_addr": entry.get("previous_addr").and_then(Data::as_str),
        "imported": entry.get("imported").is_some(),
        "reasons": texts("reasons"),
        "warnings": texts("warnings"),
        "requires_replace": texts("requires_replace"),
    }))
}

/// The judged document, with a page of its changes from `index` on.
pub fn document(workspace: &Workspace, which: Which) -> Result<Value> {
    let (_, opened) = open(workspace, &which)?;
    let (from, total) = (which.index, opened.document.len());
    let to = from.saturating_add(PAGE).min(total);
    let excerpt = opened.document.at(Timestamp::now()).excerpt(from..to)?;
    let text = opened.veil.scrub(&json_text(&excerpt));
    Ok(json!({"from": from, "to": to, "total": total, "text": text}))
}

fn open(workspace: &Workspace, which: &Which) -> Result<(Arc<Estate>, Arc<Opened>)> {
    let estate = workspace.estate()?;
    let opened = workspace.open(&estate, &which.key)?;
    Ok((estate, opened))
}
