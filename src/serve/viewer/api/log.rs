//! Transactions: who signed them, under which rules, and what they changed.

use serde::Deserialize;
use serde_json::{Value, json};

use super::Nothing;
use crate::serve::viewer::veil::is_secret_name;
use crate::serve::viewer::{Result, ViewerError, Workspace};
use crate::state::LogEntry;

/// How many changes one answer holds.
const PAGE: usize = 50;

#[derive(Deserialize)]
pub struct Which {
    id: String,
    #[serde(default)]
    from: usize,
}

pub fn list(workspace: &Workspace, _: Nothing) -> Result<Vec<Value>> {
    workspace.reload()?;
    Ok(workspace.log()?.iter().map(heading).collect())
}

fn heading(entry: &LogEntry) -> Value {
    json!({
        "id": entry.id,
        "kind": entry.kind,
        "status": entry.status,
        "started": entry.started,
        "summary": entry.summary,
        "user": entry.user,
        "signature": entry.signature,
        "policies": entry.policies,
    })
}

pub fn one(workspace: &Workspace, Which { id, from }: Which) -> Result<Value> {
    let (log, estate) = (workspace.log()?, workspace.estate()?);
    let entry = log.iter().find(|entry| entry.id.as_str() == id);
    let entry = entry.ok_or_else(|| ViewerError::missing("transaction", &id))?;
    let (veil, mut entry) = (&estate.veil, entry.clone());
    let tags = &workspace.settings.sensitive_tags;
    entry.withhold(&workspace.state().run().secrets, |name| {
        tags.contains(name) || is_secret_name(name)
    });
    let prose = |text: &Option<String>| text.as_ref().map(|text| veil.scrub(text));
    let changes = entry.changes.iter().skip(from).take(PAGE).map(|change| {
        json!({
            "addr": change.addr,
            "action": change.action,
            "revision": change.after_revision,
            "attributes": changed_attributes(change.diff.as_deref().unwrap_or_default()),
        })
    });
    Ok(json!({
        "heading": heading(&entry),
        "command": veil.scrub(&entry.command),
        "host": entry.host,
        "finished": entry.finished,
        "error": entry.error.as_ref().map(|error| veil.scrub_error(error)),
        "actor": prose(&entry.actor),
        "reason": prose(&entry.reason),
        "git_revision": entry.git_revision,
        "plan": entry.plan,
        "plan_digest": entry.plan_digest,
        "approvers": entry.approvers,
        "policy_changes": entry.policy_changes,
        "notes": Vec::from_iter(entry.notes.iter().map(|note| veil.scrub_error(note))),
        "changes": Vec::from_iter(changes),
        "from": from,
        "to": from.saturating_add(PAGE).min(entry.changes.len()),
        "total": entry.changes.len(),
    }))
}

/// The names in a logged diff, whose lines read `NAME: OLD -> NEW`.
///
/// Its values stay behind. They are of the past, and nothing now tells which of them were copies
/// of a secret of that time.
fn changed_attributes(diff: &str) -> Vec<&str> {
    let lines = diff.lines().filter_map(|line| line.split_once(": "));
    lines.map(|(name, _)| name).collect()
}
