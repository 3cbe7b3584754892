//! Plans: which there are, what each changes, and what the policies in force make of it.

use std::cmp::Reverse;
use std::sync::Arc;

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Value, json};

use super::Nothing;
use crate::engine::run::{Loaded, stored};
use crate::serve::viewer::memo::stamp;
use crate::serve::viewer::plans::{Kind, Opened, account};
use crate::serve::viewer::rows::json_text;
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
    let describe = |kind: Kind, key: String, name: &str| {
        let mut entry = json!({"key": key, "kind": kind.name(), "name": name});
        match workspace.open(&estate, &key) {
            Ok(opened) => {
                let status = |saved: &Loaded| workspace.standing(saved).status.as_str();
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
        let key = Kind::Stored.key(&plan.id);
        // Only the plan itself names the files that it was made from, and that takes a key.
        let opened = (listed.status.is_open()).then(|| workspace.open(&estate, &key).ok());
        let saved = opened.as_ref().and_then(|it| it.as_ref()?.saved.as_ref());
        let status = saved.map_or(listed.status, |saved| workspace.standing(saved).status);
        plans.push(json!({
            "key": key,
            "kind": Kind::Stored.name(),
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

fn summary(opened: &Opened) -> Value {
    let head = opened.document.excerpt(0..0).ok();
    let summary = head.as_ref().and_then(|head| head.get("summary"));
    let summary = summary.and_then(|it| serde_json::from_str(&json_text(it)).ok());
    summary.unwrap_or_default()
}

pub fn one(workspace: &Workspace, which: Which) -> Result<Value> {
    let (estate, opened) = open(workspace, &which)?;
    account::describe(workspace, &estate, &opened)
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
    let entry = account::change(&opened, index)?;
    entry.ok_or_else(|| ViewerError::missing("change", &index.to_string()))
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
