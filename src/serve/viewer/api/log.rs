//! Transactions: who signed them, under which rules, and what they changed.

use std::collections::HashMap;

use serde::Deserialize;
use serde_json::{Value, json};

use super::resources;
use crate::model::Address;
use crate::serve::viewer::veil::{Veil, is_secret_name};
use crate::serve::viewer::{Result, ViewerError, Workspace};
use crate::state::{LogEntry, LoggedChange, SignatureStatus, Status, last_change};

/// How many addresses a transaction is listed with.
const NAMED: usize = 3;

#[derive(Deserialize)]
pub struct Search {
    /// In lower case, without quotes, and with spaces between them.
    #[serde(default)]
    words: String,
}

#[derive(Deserialize)]
pub struct Which {
    id: String,
}

/// Searched here, since the addresses of a whole log are too many to send.
pub fn list(workspace: &Workspace, Search { words }: Search) -> Result<Value> {
    let estate = workspace.fresh_estate()?;
    let (log, words) = (workspace.log()?, Vec::from_iter(words.split_whitespace()));
    let found = log.iter().filter_map(|entry| {
        let mut heading = heading(entry, workspace, &estate.veil);
        let addresses = search(entry, &heading, &words, workspace, &estate.veil)?;
        heading["addresses"] = json!(addresses);
        Some(heading)
    });
    let count = |is_one: fn(&&LogEntry) -> bool| log.iter().filter(is_one).count();
    Ok(json!({
        "found": Vec::from_iter(found),
        "total": log.len(),
        "verified": count(|entry| entry.signature.status == SignatureStatus::Verified),
        "rejected": count(|entry| entry.status == Status::Rejected),
    }))
}

fn heading(entry: &LogEntry, workspace: &Workspace, veil: &Veil) -> Value {
    let secrets = &workspace.state().run().secrets;
    let command = entry.shown_command(secrets, |name| is_sensitive_tag(workspace, name));
    json!({
        "id": entry.id,
        "kind": entry.kind,
        "status": entry.status,
        "started": entry.started,
        "summary": entry.summary,
        "user": entry.user,
        "actor": entry.actor.as_ref().map(|actor| veil.scrub(actor)),
        "signature": entry.signature,
        "command": veil.scrub(&command),
        "reason": entry.shown_reason(secrets).map(|reason| veil.scrub(&reason)),
        "git_revision": entry.git_revision,
        "plan": entry.plan,
        "policy_changes": entry.policy_changes,
        "records": entry.changes.len(),
    })
}

fn is_sensitive_tag(workspace: &Workspace, name: &str) -> bool {
    workspace.settings.sensitive_tags.contains(name) || is_secret_name(name)
}

/// If the transaction has every word, the addresses to list it with: those that were sought, and
/// then those that it really changed.
///
/// Only what the page may show is searched, or a search could spell a secret out.
fn search<'a>(
    entry: &'a LogEntry,
    heading: &Value,
    words: &[&str],
    workspace: &Workspace,
    veil: &Veil,
) -> Option<Vec<&'a Address>> {
    let mut missing = words.to_vec();
    let mut look_in = |text: &str| {
        let text = text.replace('"', "").to_lowercase();
        missing.retain(|word| !text.contains(word));
        words.iter().filter(|word| text.contains(*word)).count()
    };
    let mut ranked = Vec::from_iter(entry.changes.iter().map(|change| {
        let hits = match words {
            [] => 0,
            _ => look_in(&change.addr.to_string()),
        };
        ((words.len() - hits, change.is_bookkeeping()), &change.addr)
    }));
    if !words.is_empty() {
        let secrets = &workspace.state().run().secrets;
        let error = entry.error.as_deref().unwrap_or_default();
        look_in(&veil.scrub_error(&secrets.mask_copies(error)));
        each_text(heading, &mut |text| _ = look_in(text));
        // Nearly every transaction is judged by every policy, so a name alone finds its changes.
        for receipt in entry.policies.iter().map(|it| it.to_lowercase()) {
            missing.retain(|word| !(word.contains('@') && receipt.contains(word)));
        }
    }
    ranked.sort_by_key(|(rank, _)| *rank);
    let named = ranked.into_iter().take(NAMED).map(|(_, address)| address);
    missing.is_empty().then(|| named.collect())
}

fn each_text(value: &Value, look: &mut dyn FnMut(&str)) {
    match value {
        Value::String(text) => look(text),
        Value::Array(parts) => parts.iter().for_each(|part| each_text(part, look)),
        Value::Object(parts) => parts.values().for_each(|part| each_text(part, look)),
        _ => {}
    }
}

pub fn one(workspace: &Workspace, Which { id }: Which) -> Result<Value> {
    let (log, estate) = (workspace.log()?, workspace.estate()?);
    let place = log.iter().position(|entry| entry.id.as_str() == id);
    let place = place.ok_or_else(|| ViewerError::missing("transaction", &id))?;
    let (veil, mut entry) = (&estate.veil, log[place].clone());
    let secrets = &workspace.state().run().secrets;
    entry.withhold(secrets, |name| is_sensitive_tag(workspace, name));
    let addresses = present_addresses(&log[place], &log[..place]);
    let changes = (entry.changes.iter().zip(addresses)).map(|(change, address)| {
        let diff = change.diff.as_deref().filter(|_| change.action != "create");
        json!({
            "addr": change.addr,
            "record": estate.snapshot.get(address).map(|record| &record.address),
            "action": change.action,
            "revision": change.after_revision,
            "attributes": changed_attributes(diff.unwrap_or_default()),
        })
    });
    Ok(json!({
        "heading": heading(&log[place], workspace, veil),
        "host": entry.host,
        "finished": entry.finished,
        "error": entry.error.as_ref().map(|error| veil.scrub_error(error)),
        "plan_digest": entry.plan_digest,
        "approvers": entry.approvers,
        "policies": entry.policies,
        "notes": Vec::from_iter(entry.notes.iter().map(|note| veil.scrub_error(note))),
        "changes": Vec::from_iter(changes),
    }))
}

/// Where the record of each change has been moved to. `later` has the newest first.
fn present_addresses<'a>(entry: &'a LogEntry, later: &'a [LogEntry]) -> Vec<&'a Address> {
    let own: HashMap<_, _> = entry.moves().collect();
    let after_own = |change: &'a LoggedChange| match own.get(&change.addr) {
        Some(&to) if change.after_revision.is_none() => to,
        _ => &change.addr,
    };
    let mut addresses = Vec::from_iter(entry.changes.iter().map(after_own));
    let moves = later
        .iter()
        .rev()
        .map(|it| it.moves().collect::<HashMap<_, _>>());
    for moves in moves.filter(|moves| !moves.is_empty()) {
        for address in &mut addresses {
            *address = moves.get(address).copied().unwrap_or(address);
        }
    }
    addresses
}

/// Who last changed a resource. A question of its own, so that the resource waits for no log.
pub fn writer(workspace: &Workspace, which: resources::Which) -> Result<Value> {
    let (log, estate) = (workspace.log()?, workspace.estate()?);
    let address = which.addr.parse();
    let address = address.map_err(|_| ViewerError::missing("resource", &which.addr))?;
    let last = last_change(&log, &address).map(|(entry, change)| {
        json!({"heading": heading(entry, workspace, &estate.veil), "action": change.action})
    });
    Ok(json!({"last": last}))
}

/// The names in a logged diff, whose lines read `NAME: OLD -> NEW`.
///
/// Its values stay behind. They are of the past, and nothing now tells which of them were copies
/// of a secret of that time.
fn changed_attributes(diff: &str) -> Vec<&str> {
    let lines = diff.lines().filter_map(|line| line.split_once(": "));
    lines.map(|(name, _)| name).collect()
}
