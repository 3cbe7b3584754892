//! Serves plans: which there are, what each changes, and the verdicts of the policies in force.

use std::cmp::Reverse;
use std::sync::Arc;

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Value, json};

use super::NoQuery;
use crate::engine::run::{LoadedPlan, stored};
use crate::serve::viewer::memo::stamp;
use crate::serve::viewer::plans::{OpenedPlan, PlanKind, report};
use crate::serve::viewer::rows::json_text;
use crate::serve::viewer::workspace::StateView;
use crate::serve::viewer::{Result, ViewerError, Workspace};

/// How many changes one answer holds.
const PAGE_SIZE: usize = 50;

#[derive(Deserialize)]
pub struct PlanQuery {
    key: String,
    /// An index into the plan's `changes`.
    #[serde(default)]
    index: usize,
}

/// Lists the files dropped on the page, then the root's plan files, then the stored plans, each
/// newest first.
pub fn list(workspace: &Workspace, _: NoQuery) -> Result<Vec<Value>> {
    let view = workspace.fresh_state_view()?;
    let describe = |kind: PlanKind, key: String, name: &str| {
        let mut entry = json!({"key": key, "kind": kind.name(), "name": name});
        match workspace.open(&view, &key) {
            Ok(opened) => {
                let status = |saved: &LoadedPlan| workspace.applicability(saved).status.as_str();
                entry["status"] = opened.saved.as_ref().map(status).into();
                entry["form"] = opened.form.into();
                entry["summary"] = summary(&opened);
            }
            Err(error) => entry["error"] = view.redactor.redact_text(&error.to_string()).into(),
        }
        entry
    };
    let mut plans = Vec::new();
    for file in workspace.files.all_dropped() {
        let key = PlanKind::Dropped.key(file.number);
        plans.push(describe(PlanKind::Dropped, key, &file.name));
    }
    let modified = |name: &str| {
        let (time, _) = stamp(&workspace.settings.directory.join(name))?;
        Timestamp::try_from(time).ok()
    };
    let mut files = workspace.plan_files();
    files.sort_by_cached_key(|name| Reverse(modified(name)));
    for name in files {
        let mut entry = describe(PlanKind::File, PlanKind::File.key(&name), &name);
        entry["created"] = json!(modified(&name));
        plans.push(entry);
    }
    for listed in workspace.block_on(stored::list(workspace.state()))? {
        let (plan, outline) = (&listed.plan, &listed.plan.outline);
        let key = PlanKind::Stored.key(&plan.id);
        // Staleness also depends on the files that a plan was made from. Only the plan's body names
        // those, and reading it takes a key.
        let opened = (listed.status.is_open()).then(|| workspace.open(&view, &key).ok());
        let saved = opened.as_ref().and_then(|it| it.as_ref()?.saved.as_ref());
        let status = saved.map_or(listed.status, |saved| workspace.applicability(saved).status);
        plans.push(json!({
            "key": key,
            "kind": PlanKind::Stored.name(),
            "name": plan.id,
            "status": status.as_str(),
            "summary": {"add": outline.add, "change": outline.change, "destroy": outline.destroy},
            "author": plan.author,
            "created": plan.created,
            "expires": plan.expires,
        }));
    }
    Ok(plans)
}

fn summary(opened: &OpenedPlan) -> Value {
    let head = opened.document.excerpt(0..0).ok();
    let summary = head.as_ref().and_then(|head| head.get("summary"));
    let summary = summary.and_then(|it| serde_json::from_str(&json_text(it)).ok());
    summary.unwrap_or_default()
}

pub fn one(workspace: &Workspace, query: PlanQuery) -> Result<Value> {
    let (view, opened) = open(workspace, &query)?;
    report::describe(workspace, &view, &opened)
}

/// The address, type and action of every change.
pub fn subjects(workspace: &Workspace, query: PlanQuery) -> Result<Box<RawValue>> {
    let (_, opened) = open(workspace, &query)?;
    let subjects: Vec<_> = opened.document.subjects().collect();
    Ok(to_raw_value(&subjects).map_err(std::io::Error::from)?)
}

pub fn change(workspace: &Workspace, query: PlanQuery) -> Result<Value> {
    let (_, opened) = open(workspace, &query)?;
    let index = query.index;
    let entry = report::change(&opened, index)?;
    entry.ok_or_else(|| ViewerError::missing("change", &index.to_string()))
}

/// The judged document, with a page of its changes from `index` on.
pub fn document(workspace: &Workspace, query: PlanQuery) -> Result<Value> {
    let (_, opened) = open(workspace, &query)?;
    let (from, total) = (query.index, opened.document.len());
    let to = from.saturating_add(PAGE_SIZE).min(total);
    let excerpt = opened.document.at(Timestamp::now()).excerpt(from..to)?;
    let text = opened.redactor.redact_text(&json_text(&excerpt));
    Ok(json!({"from": from, "to": to, "total": total, "text": text}))
}

fn open(workspace: &Workspace, query: &PlanQuery) -> Result<(Arc<StateView>, Arc<OpenedPlan>)> {
    let view = workspace.state_view()?;
    let opened = workspace.open(&view, &query.key)?;
    Ok((view, opened))
}
