//! Why a plan does what it does, in the words that `pravo why` prints.

use std::time::Duration;

use crate::engine::root::Age;
use crate::engine::run::error::list;
use crate::engine::run::subject::Subject;
use crate::engine::run::values;
use crate::model::{Action, Address, AttrPath, Value};
use crate::providers;
use crate::state::{Mark, Resource};

pub const NEW: &str = "not in the state: a new resource";
pub const IMPORTED: &str = "not in the state: $import adopts an existing object";
pub const REPLACE_REQUESTED: &str = "replacement requested with -replace";
pub const FULL: &str = "every resource is planned with -full";
pub const UNFINISHED: &str = "an earlier apply did not finish with it";
pub const SKIPPED: &str = "skipped: nothing the provider saw has changed";
pub const REMOVED: &str = "removed from the specification: the state still records it";
pub const DEPOSED: &str = "deposed: a replacement exists, and this object is still to be destroyed";
pub const DESTROY: &str = "destroy requested: every resource in the state is deleted";
pub const DRIFT: &str = "refresh found the real state differs from the state (drift)";
pub const GONE: &str = "refresh found the object no longer exists (drift)";
pub const WITHIN_AGE: &str = "refresh skipped: the record is within its refresh age";
pub const NO_REFRESH: &str = "not read: this plan refreshes nothing that it does not have to";

/// What stops a node from being taken from its record, as far as the two of them show.
pub fn differences(subject: &Subject, recorded: &Resource) -> Vec<String> {
    let (facts, old) = (&recorded.facts, &recorded.values.config_digest);
    let mut reasons = Vec::new();
    match &subject.digest {
        None => reasons.push(unknown_inputs(&subject.unknown_inputs)),
        Some(_) if old.is_empty() => {
            reasons.push("the record has not been compared with the specification".into());
        }
        Some(new) if new != old => reasons.push(format!(
            "the specification changed since the last apply (hash {old:.8} -> {new:.8})"
        )),
        Some(_) => reasons.extend(no_longer_ignored(subject, recorded)),
    }
    let package = &subject.binding.package;
    let mut compare = |what: &str, old: &dyn ToString, new: &dyn ToString| {
        let (old, new) = (old.to_string(), new.to_string());
        if old != new {
            reasons.push(format!("{what} changed ({old} -> {new})"));
        }
    };
    compare("type", &facts.type_name, &subject.type_name);
    compare("provider source", &facts.provider_source, &package.source);
    compare(
        "provider version",
        &facts.provider_version,
        &package.version,
    );
    compare(
        "provider instance",
        &facts.provider_key,
        &subject.binding.key,
    );
    compare(
        "schema version",
        &facts.schema_version,
        &subject.schema.version,
    );
    // Planning is what refuses a misspelt name.
    let ignored = subject.node.lifecycle.ignore_changes.iter();
    let newly =
        ignored.filter(|name| *name != "*" && !facts.lifecycle.ignore_changes.contains(name));
    let is_recorded = |path: AttrPath| recorded.values.attributes.at(&path).is_some();
    let strange = newly.filter(|name| !name.parse().is_ok_and(is_recorded));
    reasons
        .extend(strange.map(|name| format!("ignore_changes names {name}, which the record lacks")));
    if facts.tainted {
        reasons.push("tainted: its creation failed part of the way".into());
    }
    reasons.extend(facts.mark.map(|mark| match mark {
        Mark::Drifted => "an earlier refresh found the real state differs (drift)".into(),
        Mark::Gone => "an earlier refresh found the object no longer exists (drift)".into(),
        Mark::Unfinished => UNFINISHED.into(),
    }));
    reasons
}

/// An ignored edit is part of the recorded hash although it was never applied, so the hash cannot
/// tell that it is due once `ignore_changes` lets it go.
fn no_longer_ignored(subject: &Subject, recorded: &Resource) -> Option<String> {
    let before = &recorded.facts.lifecycle.ignore_changes;
    let now = &subject.node.lifecycle.ignore_changes;
    if before == now {
        return None;
    }
    let (config, object) = (&subject.config.value, &recorded.values.attributes);
    let paths = |entries: &[String]| -> Vec<AttrPath> {
        match entries.iter().any(|entry| entry == "*") {
            true => config
                .children()
                .map(|(name, _)| AttrPath(vec![name]))
                .collect(),
            false => entries.iter().flat_map(|entry| entry.parse()).collect(),
        }
    };
    let still_ignored = paths(now);
    let path = paths(before).into_iter().find(|path| {
        let [wanted, actual] = [config, object].map(|side| side.at(path).unwrap_or(&Value::Null));
        !still_ignored.iter().any(|outer| path.starts_with(outer))
            && !providers::same_object(wanted, actual)
    })?;
    Some(format!("changes to {path} are no longer ignored"))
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
    format!("the provider cannot change {attribute} in place; replacement required")
}

pub fn unrecorded(action: Action, ran: bool) -> String {
    match (action, ran) {
        (_, false) => unknown_inputs(&[]),
        (Action::Call, _) => "a function is called by every plan and apply".into(),
        _ => "an ephemeral resource is opened by every plan and apply".into(),
    }
}

pub fn not_read(since: Duration, age: Age) -> String {
    let since = values::rough(since);
    format!(
        "not read: the plan did not reach it; \
         the record is {since} old, its refresh age is {age}"
    )
}
