//! Why a plan does what it does, in the words that `pravo why` prints and a reviewer reads.

use std::time::Duration;

use crate::engine::root::Age;
use crate::engine::run::error::list;
use crate::engine::run::evaluated_node::EvaluatedNode;
use crate::engine::run::values;
use crate::model::{Action, Address};
use crate::state::Resource;

pub const NEW: &str = "not in the state: a new resource";
pub const IMPORTED: &str = "not in the state: $import adopts an existing object";
pub const REPLACE_REQUESTED: &str = "replacement requested with -replace";
pub const FULL: &str = "every resource is planned with -full";
pub const HANDED_OVER: &str = "its provider instance changed";
pub const ELSEWHERE: &str = "its new provider instance does not have the object";
pub const SKIPPED: &str = "skipped: nothing the provider saw has changed";
pub const DATA: &str = "a data source is read by every plan";
pub const OPTIONAL: &str = "an optional data source is read by every plan and apply";
pub const FORGOTTEN: &str = "destroy is false: the object stays, and only its record goes";
pub const REMOVED: &str = "removed from the specification: the state still records it";
pub const DEPOSED: &str = "deposed: a replacement exists, and this object is still to be destroyed";
pub const DESTROY: &str = "destroy requested: every resource in the state is deleted";
pub const DRIFT: &str = "refresh found the real state differs from the state (drift)";
pub const GONE: &str = "refresh found the object no longer exists (drift)";
pub const WITHIN_AGE: &str = "refresh skipped: the record is within its refresh age";
pub const NO_REFRESH: &str = "not read: this plan refreshes nothing that it does not have to";

const FORCES: &str = "the provider cannot change ";
const UNCOMPARED: &str = "the record has not been compared with the specification";
const EDITED: &str = "the specification changed since the last apply";

/// The prefixes of reasons that only say whether and why a record was refreshed.
const REFRESH_REASON_PREFIXES: [&str; 7] = [
    FULL,
    WITHIN_AGE,
    "not read: ",
    "refreshed because ",
    "its provider last confirmed it ",
    "its provider has not confirmed ",
    "an earlier read ",
];

/// Picks the causes of a change out of its reasons, reworded for a reviewer. It matches on text
/// because a saved plan has the reasons only as text.
pub fn causes(reasons: &[String]) -> Vec<String> {
    let causes = reasons.iter().filter_map(|reason| match reason.as_str() {
        DRIFT => Some("it has changed outside pravo"),
        GONE => Some("it was deleted outside pravo"),
        NEW => Some(CAUSE_NEW),
        EDITED => Some("its configuration changed"),
        REMOVED => Some("it is no longer declared"),
        DESTROY => Some(CAUSE_DESTROY),
        IMPORTED | UNCOMPARED => Some("it differs from its configuration"),
        REPLACE_REQUESTED => Some("its replacement was requested with --replace"),
        _ if reason.starts_with(FORCES) => None,
        _ if REFRESH_REASON_PREFIXES
            .iter()
            .any(|it| reason.starts_with(it)) =>
        {
            None
        }
        other => Some(other),
    });
    let mut causes = Vec::from_iter(causes.map(str::to_owned));
    if causes.is_empty() {
        causes.push("its provider plans a change".into());
    }
    causes
}

const CAUSE_NEW: &str = "it is new";
const CAUSE_DESTROY: &str = "everything is to be destroyed";

/// Whether a cause follows from the action and the command alone.
pub fn is_self_evident(cause: &str) -> bool {
    matches!(cause, CAUSE_NEW | CAUSE_DESTROY)
}

/// How a node differs from what its record was written or verified for.
pub(super) fn edits(evaluated: &EvaluatedNode, recorded: &Resource) -> Vec<String> {
    let (facts, old) = (&recorded.facts, &recorded.values.config_digest);
    let verified = recorded.values.verified.as_ref();
    let mut reasons = Vec::new();
    match &evaluated.digest {
        None => reasons.push(unknown_inputs(&evaluated.unknown_inputs)),
        Some(new) if new == old || verified.is_some_and(|it| it.config_digest == *new) => {}
        Some(_) if old.is_empty() => {
            reasons.push(UNCOMPARED.into());
        }
        // The digests are not shown: they cover secrets, and would let anyone test a guess.
        Some(_) => reasons.push(EDITED.into()),
    }
    let package = &evaluated.binding.package;
    let mut compare = |what: &str, old: &dyn ToString, new: &dyn ToString| {
        let (old, new) = (old.to_string(), new.to_string());
        if old != new {
            reasons.push(format!("{what} changed ({old} -> {new})"));
        }
    };
    compare("type", &facts.type_name, &evaluated.type_name);
    compare("provider source", &facts.provider_source, &package.source);
    compare(
        "schema version",
        &facts.schema_version,
        &evaluated.schema.version,
    );
    if facts.tainted {
        reasons.push("tainted: its creation failed part of the way".into());
    }
    reasons
}

pub fn triggered_by(address: &Address) -> String {
    format!("replacement triggered by the change to {address}")
}

pub fn unknown_inputs(inputs: &[Address]) -> String {
    let opening = "inputs depend on values known only after apply";
    match inputs {
        [] => opening.to_owned(),
        _ => format!("{opening}: {}", list(inputs)),
    }
}

pub fn pending_inputs(inputs: &[Address]) -> String {
    format!("it depends on pending changes: {}", list(inputs))
}

pub fn forces_replacement(attribute: &str) -> String {
    format!("{FORCES}{attribute} in place; replacement required")
}

pub fn unrecorded(action: Action, ran: bool) -> String {
    match (action, ran) {
        (_, false) => unknown_inputs(&[]),
        (Action::Call, _) => "a function is called by every plan and apply".into(),
        _ => "an ephemeral resource is opened by every plan and apply".into(),
    }
}

pub fn not_read(since: Duration, age: Age) -> String {
    let since = values::rough_duration(since);
    format!(
        "not read: the plan did not reach it; \
         the record is {since} old, its refresh age is {age}"
    )
}
