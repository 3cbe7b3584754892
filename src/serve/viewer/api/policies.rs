//! Serves the list of policies: what the root declares, beside the versions that the state has
//! signed.

use std::collections::{BTreeSet, HashMap, HashSet};

use pravo_cue::Position;
use serde_json::{Value, json};

use super::NoQuery;
use crate::engine::root::Declaration;
use crate::policy::{self, DeclaredPolicy};
use crate::serve::viewer::redaction::Redactor;
use crate::serve::viewer::rows::diff;
use crate::serve::viewer::{Result, Workspace};
use crate::state::{LogEntry, PolicyVersion, SignatureStatus};

/// What the log says about policy versions.
#[derive(Default)]
struct VersionUsage<'a> {
    /// The transactions that each version judged, by the version's `NAME@SEQ:DIGEST`.
    runs: HashMap<&'a str, Vec<&'a LogEntry>>,
    /// The transactions whose signing key is not in the readers file. The same key signed the
    /// versions that they stored.
    by_unknown_keys: HashSet<&'a str>,
}

pub fn list(workspace: &Workspace, _: NoQuery) -> Result<Value> {
    let outline = workspace.outline();
    let view = workspace.fresh_state_view()?;
    let (snapshot, redactor) = (&view.snapshot, &view.redactor);
    let log = workspace.log()?;
    let mut usage = VersionUsage::default();
    for entry in log.iter() {
        for receipt in &entry.policies {
            usage.runs.entry(receipt.as_str()).or_default().push(entry);
        }
        if entry.signature.status == SignatureStatus::KeyNotInFile {
            usage.by_unknown_keys.insert(entry.id.as_str());
        }
    }
    let history = workspace.block_on(workspace.state().policies().history());
    let versions = history.as_deref().unwrap_or_default();
    let declared = outline.as_ref().map_or(&[][..], |it| &it.policies[..]);

    let signed = versions.iter().chain(snapshot.policies());
    let mut names: BTreeSet<_> = signed.map(|version| &version.name).collect();
    names.extend(declared.iter().map(|(policy, _)| &policy.name));
    let policies = names.into_iter().map(|name| {
        let (policy, declaration) = match declared.iter().find(|(it, _)| it.name == *name) {
            Some((policy, declaration)) => (Some(policy), declaration.as_ref()),
            None => (None, None),
        };
        let latest = snapshot.policy(name);
        let own: Vec<_> = versions.iter().filter(|it| it.name == *name).collect();
        let steps = own.iter().enumerate().rev().map(|(index, version)| {
            let previous = index.checked_sub(1).map_or("", |index| &own[index].text);
            describe_version(version, previous, &usage)
        });
        json!({
            "name": name,
            "status": status(policy, latest, outline.is_ok()),
            "declared": policy.map(|it| describe_declared(it, declaration, latest, redactor)),
            "latest": latest.map(|it| describe_version(it, &it.text, &usage)),
            "versions": Vec::from_iter(steps),
        })
    });
    Ok(json!({
        "policies": Vec::from_iter(policies),
        "applies_judged": log.iter().filter(|entry| !entry.policies.is_empty()).count(),
        "root_error": outline.as_ref().err().map(|error| redactor.redact_error(&error.to_string())),
        "untrusted": history.as_ref().err().map(ToString::to_string),
    }))
}

/// How a policy's declaration compares with its version in force. If the root does not load, a
/// missing declaration does not mean that the policy is being removed.
fn status(
    declared: Option<&DeclaredPolicy>,
    latest: Option<&PolicyVersion>,
    loads: bool,
) -> &'static str {
    let is_same = |policy: &DeclaredPolicy, version: &PolicyVersion| {
        let terms = serde_json::from_value::<policy::Terms>(version.terms.clone());
        policy.text == version.text && terms.is_ok_and(|terms| terms == policy.terms)
    };
    match (declared, latest.filter(|version| !version.is_removal())) {
        (Some(policy), Some(version)) if is_same(policy, version) => "in force",
        (Some(_), Some(_)) => "pending",
        (Some(_), None) => "new",
        (None, Some(_)) if loads => "removing",
        (None, Some(_)) => "in force",
        (None, None) => "removed",
    }
}

fn describe_declared(
    policy: &DeclaredPolicy,
    declaration: Option<&Declaration>,
    latest: Option<&PolicyVersion>,
    redactor: &Redactor,
) -> Value {
    let description = declaration.and_then(|it| it.description.as_deref());
    let parts = declaration.into_iter().flat_map(|it| &it.parts);
    json!({
        "description": description.map(|text| redactor.redact_text(text)),
        "sources": Vec::from_iter(parts.map(|position| source(position, redactor))),
        "text": policy.text,
        "digest": policy::digest(&policy.text),
        "terms": policy.terms,
        "diff": diff(latest.map_or("", |version| &version.text), &policy.text),
    })
}

/// The source text of a declaration. Only the field and its indentation are sent, since the rest of
/// its lines may hold anything.
fn source(position: &Position, redactor: &Redactor) -> Value {
    let (text, range) = (position.source.text(), position.span.range());
    let before = text[..range.start].rsplit('\n').next().unwrap_or_default();
    let indent = &before[..before.len() - before.trim_start().len()];
    json!({
        "file": position.source.name().trim_start_matches("./"),
        "line": position.line_and_column().0,
        "text": redactor.redact_text(&format!("{indent}{}", &text[range])),
    })
}

fn describe_version(version: &PolicyVersion, previous: &str, usage: &VersionUsage) -> Value {
    let runs = usage.runs.get(version.receipt().as_str());
    let runs = runs.into_iter().flatten();
    let runs = runs.map(|run| json!({"id": run.id, "status": run.status, "started": run.started}));
    json!({
        "seq": version.seq,
        "digest": version.digest,
        "text": version.text,
        "terms": version.terms,
        "signer": version.signer,
        "signer_has_left": usage.by_unknown_keys.contains(version.transaction.as_str()),
        "time": version.time,
        "transaction": version.transaction,
        "diff": diff(previous, &version.text),
        "runs": Vec::from_iter(runs),
    })
}
