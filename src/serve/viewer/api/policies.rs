//! The register: what the root declares, beside what the state has signed.

use std::collections::{BTreeSet, HashMap, HashSet};

use pravo_cue::Position;
use serde_json::{Value, json};

use super::Nothing;
use crate::engine::root::Declaration;
use crate::policy::{self, Declared};
use crate::serve::viewer::rows::diff;
use crate::serve::viewer::veil::Veil;
use crate::serve::viewer::{Result, Workspace};
use crate::state::{LogEntry, PolicyVersion, SignatureStatus};

/// What the log says about versions.
#[derive(Default)]
struct Past<'a> {
    /// The transactions that each judged, by its receipt.
    runs: HashMap<&'a str, Vec<&'a LogEntry>>,
    /// The transactions whose key is not in the readers file. It signed their versions too.
    by_strangers: HashSet<&'a str>,
}

pub fn register(workspace: &Workspace, _: Nothing) -> Result<Value> {
    let outline = workspace.outline();
    let estate = workspace.fresh_estate()?;
    let (snapshot, veil) = (&estate.snapshot, &estate.veil);
    let log = workspace.log()?;
    let mut past = Past::default();
    for entry in log.iter() {
        for receipt in &entry.policies {
            past.runs.entry(receipt.as_str()).or_default().push(entry);
        }
        if entry.signature.status == SignatureStatus::KeyNotInFile {
            past.by_strangers.insert(entry.id.as_str());
        }
    }
    let history = workspace.wait(workspace.state().policy_history());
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
            describe_version(version, previous, &past)
        });
        json!({
            "name": name,
            "status": status(policy, latest, outline.is_ok()),
            "declared": policy.map(|it| describe_declared(it, declaration, latest, veil)),
            "latest": latest.map(|it| describe_version(it, &it.text, &past)),
            "versions": Vec::from_iter(steps),
        })
    });
    Ok(json!({
        "policies": Vec::from_iter(policies),
        "applies_judged": log.iter().filter(|entry| !entry.policies.is_empty()).count(),
        "root_error": outline.as_ref().err().map(|error| veil.scrub_error(&error.to_string())),
        "untrusted": history.as_ref().err().map(ToString::to_string),
    }))
}

/// A root that does not load says nothing about what it declares.
fn status(
    declared: Option<&Declared>,
    latest: Option<&PolicyVersion>,
    loads: bool,
) -> &'static str {
    let is_same = |policy: &Declared, version: &PolicyVersion| {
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
    policy: &Declared,
    declaration: Option<&Declaration>,
    latest: Option<&PolicyVersion>,
    veil: &Veil,
) -> Value {
    let description = declaration.and_then(|it| it.description.as_deref());
    let parts = declaration.into_iter().flat_map(|it| &it.parts);
    json!({
        "description": description.map(|text| veil.scrub(text)),
        "sources": Vec::from_iter(parts.map(|position| source(position, veil))),
        "text": policy.text,
        "digest": policy::digest(&policy.text),
        "terms": policy.terms,
        "diff": diff(latest.map_or("", |version| &version.text), &policy.text),
    })
}

/// Only the field itself, and its indentation: the rest of its lines may be anything.
fn source(position: &Position, veil: &Veil) -> Value {
    let (text, range) = (position.source.text(), position.span.range());
    let before = text[..range.start].rsplit('\n').next().unwrap_or_default();
    let indent = &before[..before.len() - before.trim_start().len()];
    json!({
        "file": position.source.name().trim_start_matches("./"),
        "line": position.line_and_column().0,
        "text": veil.scrub(&format!("{indent}{}", &text[range])),
    })
}

fn describe_version(version: &PolicyVersion, previous: &str, past: &Past) -> Value {
    let runs = past.runs.get(version.receipt().as_str());
    let runs = runs.into_iter().flatten();
    let runs = runs.map(|run| json!({"id": run.id, "status": run.status, "started": run.started}));
    json!({
        "seq": version.seq,
        "digest": version.digest,
        "text": version.text,
        "terms": version.terms,
        "signer": version.signer,
        "signer_has_left": past.by_strangers.contains(version.transaction.as_str()),
        "time": version.time,
        "transaction": version.transaction,
        "diff": diff(previous, &version.text),
        "runs": Vec::from_iter(runs),
    })
}
