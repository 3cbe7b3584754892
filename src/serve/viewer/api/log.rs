//! Serves the transaction log: who signed each transaction, under which rules, and what it changed.

use std::collections::HashMap;

use serde::Deserialize;
use serde_json::{Value, json};

use super::resources;
use crate::model::Address;
use crate::serve::viewer::redaction::{Redactor, is_secret_name};
use crate::serve::viewer::{Result, ViewerError, Workspace};
use crate::state::{LogEntry, LoggedChange, RecordAction, SignatureStatus, TxnStatus, last_change};

/// How many addresses a transaction is listed with.
const LISTED_ADDRESSES: usize = 2;

#[derive(Deserialize)]
pub struct LogQuery {
    /// The search terms: in lower case, without quotes, and separated by spaces.
    #[serde(default)]
    words: String,
}

#[derive(Deserialize)]
pub struct TransactionQuery {
    id: String,
}

/// The transactions that match a search. The server searches, since the addresses of a whole log
/// are too many to send.
pub fn list(workspace: &Workspace, LogQuery { words }: LogQuery) -> Result<Value> {
    let view = workspace.fresh_state_view()?;
    let (log, words) = (workspace.log()?, Vec::from_iter(words.split_whitespace()));
    let found = log.iter().filter_map(|entry| {
        let mut heading = heading(entry, workspace, &view.redactor);
        let addresses = search(entry, &heading, &words, workspace, &view.redactor)?;
        heading["addresses"] = json!(addresses);
        Some(heading)
    });
    let count = |is_one: fn(&&LogEntry) -> bool| log.iter().filter(is_one).count();
    Ok(json!({
        "found": Vec::from_iter(found),
        "total": log.len(),
        "verified": count(|entry| entry.signature.status == SignatureStatus::Verified),
        "rejected": count(|entry| entry.status == TxnStatus::Rejected),
    }))
}

fn heading(entry: &LogEntry, workspace: &Workspace, redactor: &Redactor) -> Value {
    let secrets = &workspace.state().run().secrets;
    let command = entry.redacted_command(secrets, |name| is_sensitive_tag(workspace, name));
    json!({
        "id": entry.id,
        "kind": entry.kind,
        "status": entry.status,
        "started": entry.started,
        "summary": entry.summary,
        "user": entry.user,
        "actor": entry.actor.as_ref().map(|actor| redactor.redact_text(actor)),
        "signature": entry.signature,
        "command": redactor.redact_text(&command),
        "reason": entry.redacted_reason(secrets).map(|reason| redactor.redact_text(&reason)),
        "git_revision": entry.git_revision,
        "plan": entry.plan,
        "policy_changes": entry.policy_changes,
        "records": entry.changes.len(),
    })
}

fn is_sensitive_tag(workspace: &Workspace, name: &str) -> bool {
    workspace.settings.sensitive_tags.contains(name) || is_secret_name(name)
}

/// Matches a transaction against the search terms. If it has them all, returns the addresses to
/// list it with: first those that match, and then those that it really changed.
///
/// Only redacted text is searched, or repeated searches could spell a secret out.
fn search<'a>(
    entry: &'a LogEntry,
    heading: &Value,
    words: &[&str],
    workspace: &Workspace,
    redactor: &Redactor,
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
        (
            (words.len() - hits, change.action.is_bookkeeping()),
            &change.addr,
        )
    }));
    if !words.is_empty() {
        let secrets = &workspace.state().run().secrets;
        let error = entry.error.as_deref().unwrap_or_default();
        look_in(&redactor.redact_error(&secrets.mask_copies(error)));
        each_text(heading, &mut |text| _ = look_in(text));
        // Nearly every transaction is judged by every policy, so only a term with `@` matches the
        // policies that judged it. A bare name finds the transactions that changed that policy.
        for receipt in entry.policies.iter().map(|it| it.to_lowercase()) {
            missing.retain(|word| !(word.contains('@') && receipt.contains(word)));
        }
    }
    ranked.sort_unstable();
    let named = ranked
        .into_iter()
        .take(LISTED_ADDRESSES)
        .map(|(_, address)| address);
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

pub fn one(workspace: &Workspace, TransactionQuery { id }: TransactionQuery) -> Result<Value> {
    let (log, view) = (workspace.log()?, workspace.state_view()?);
    let place = log.iter().position(|entry| entry.id.as_str() == id);
    let place = place.ok_or_else(|| ViewerError::missing("transaction", &id))?;
    let (redactor, mut entry) = (&view.redactor, log[place].clone());
    let secrets = &workspace.state().run().secrets;
    entry.redact(secrets, |name| is_sensitive_tag(workspace, name));
    let addresses = current_addresses(&log[place], &log[..place]);
    let changes = (entry.changes.iter().zip(addresses)).map(|(change, address)| {
        let diff = change
            .diff
            .as_deref()
            .filter(|_| change.action != RecordAction::Create);
        json!({
            "addr": change.addr,
            "record": view.snapshot.get(address).map(|record| &record.address),
            "action": change.action,
            "revision": change.after_revision,
            "attributes": changed_attributes(diff.unwrap_or_default()),
        })
    });
    Ok(json!({
        "heading": heading(&log[place], workspace, redactor),
        "host": entry.host,
        "finished": entry.finished,
        "error": entry.error.as_ref().map(|error| redactor.redact_error(error)),
        "plan_digest": entry.plan_digest,
        "approvers": entry.approvers,
        "policies": entry.policies,
        "notes": Vec::from_iter(entry.notes.iter().map(|note| redactor.redact_error(note))),
        "changes": Vec::from_iter(changes),
    }))
}

/// The current address of each changed record, following the moves of this transaction and of
/// `later` ones, which are given newest first.
fn current_addresses<'a>(entry: &'a LogEntry, later: &'a [LogEntry]) -> Vec<&'a Address> {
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

/// The transaction that last changed a resource. This is a separate request, so that the page can
/// show the resource without waiting for the log.
pub fn writer(workspace: &Workspace, query: resources::ResourceQuery) -> Result<Value> {
    let (log, view) = (workspace.log()?, workspace.state_view()?);
    let address = query.addr.parse();
    let address = address.map_err(|_| ViewerError::missing("resource", &query.addr))?;
    let last = last_change(&log, &address).map(|(entry, change)| {
        json!({"heading": heading(entry, workspace, &view.redactor), "action": change.action})
    });
    Ok(json!({"last": last}))
}

/// The names in a logged diff, whose lines read `NAME: OLD -> NEW`.
///
/// The values are never sent. They are old, and nothing now tells which of them were copies of a
/// secret of that time.
fn changed_attributes(diff: &str) -> Vec<&str> {
    let lines = diff.lines().filter_map(|line| line.split_once(": "));
    lines.map(|(name, _)| name).collect()
}
