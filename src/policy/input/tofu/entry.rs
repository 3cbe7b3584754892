//! Converts an entry of an OpenTofu plan to a change of the document.

use std::sync::Arc;

use pravo_cue::encoding::json::{Reader, Selection};
use pravo_cue::{Data, Diagnostic};

use super::address::InstanceAddress;
use super::json::Entry;
use super::providers;
use super::references::LazyReferences;
use super::sides::Sides;
use crate::model::Mode;
use crate::policy::document::{
    self, Change, ChangeDetails, ChangeFlags, ChangeNotes, KeyValues, PreviousAddress, UNKNOWN,
    strings,
};
use crate::policy::input::{InputError, unusable};
use crate::policy::rule::ActionSet;

/// The keys of a change: `known` are ready, and the rest are built on demand.
pub struct TofuDetails {
    pub known: KeyValues,
    pub action: &'static str,
    pub references: Arc<LazyReferences>,
    /// What the rules read of a change.
    pub reads: Arc<Selection>,
    /// The change's index among the plan's objects.
    pub index: usize,
    pub notes: Option<Box<ChangeNotes>>,
}

pub fn action(entry: &Entry, name: &str) -> Result<&'static str, InputError> {
    let actions: Vec<_> = entry.change.actions.iter().map(String::as_str).collect();
    Ok(match (entry.mode, &actions[..]) {
        (Mode::Data, ["no-op"]) if entry.change.after.is_some() => "read",
        (_, ["no-op"]) if entry.previous_address.is_some() => "move",
        (_, ["no-op"]) => "no-op",
        (_, ["delete"]) => "delete",
        (_, ["forget"]) => "forget",
        (Mode::Managed, ["create"] | ["create", "forget"] | ["forget", "create"]) => "create",
        (Mode::Managed, ["update"]) => "update",
        (Mode::Managed, ["delete", "create"] | ["create", "delete"]) => "replace",
        (Mode::Data, ["read" | "create" | "update"]) => "read",
        (Mode::Ephemeral, ["open"]) => "open",
        _ => {
            let why = format!("{} has the unknown actions {actions:?}", entry.address);
            return Err(unusable(name, why));
        }
    })
}

/// Whether a data source was already read during the plan. Old formats list some such reads among
/// their changes, and new ones list that of a `check` block, which the apply repeats.
pub fn is_read(entry: &Entry, sides: &Sides, is_old: bool) -> bool {
    let is_check = entry.action_reason.as_deref() == Some("read_because_check_nested");
    entry.change.actions == ["no-op"] || (is_old || is_check) && !sides.has_unknowns()
}

/// Whether the object exists after the apply. One that was found to be gone already is listed as
/// unchanged, with no values.
pub fn remains(entry: &Entry, action: &str) -> bool {
    match action {
        "delete" | "forget" => false,
        "no-op" | "move" => entry.change.before.or(entry.change.after).is_some(),
        _ => true,
    }
}

pub fn require_values(entry: &Entry, action: &str, name: &str) -> Result<(), InputError> {
    let ((has_before, has_after), delta) = (ActionSet::sides(action), &entry.change);
    // Terraform 0.12.0 also leaves out an `after` of which every attribute is unknown.
    let is_unknown = delta
        .after_unknown
        .is_some_and(|marks| marks.get().contains("true"));
    let lacks_after = has_after && delta.after.is_none() && !is_unknown;
    if entry.mode == Mode::Managed && (lacks_after || has_before && delta.before.is_none()) {
        let why = format!("the {action} of {} lacks its values", entry.address);
        return Err(unusable(name, why));
    }
    Ok(())
}

/// The keys that are cheap to build at once: `provider` and `requires_replace`.
pub fn eager_keys(entry: &Entry, action: &str, is_abridged: bool) -> KeyValues {
    let mut known = KeyValues::new();
    match &entry.provider_name {
        Some(name) if name.contains('/') => known.push(("provider", Data::String(name.clone()))),
        Some(name) if !name.is_empty() => {
            known.push(("provider", providers::full_name(name).into()))
        }
        _ => {}
    }
    if action == "replace" {
        let paths = entry.change.replace_paths.as_deref();
        // Format 0.1 does not say what forces a replacement.
        let unsaid = if is_abridged {
            UNKNOWN
        } else {
            Data::List([].into())
        };
        known.push(("requires_replace", paths.map_or(unsaid, strings)));
    }
    known
}

/// The notes for reviewers, or `None` if there are none, as for most changes.
pub fn notes(entry: &Entry) -> Option<Box<ChangeNotes>> {
    let (actions, import) = (&entry.change.actions, entry.change.importing.as_ref());
    let notes = ChangeNotes {
        creates_first: actions == &["create", "delete"],
        forgets: actions.iter().any(|action| action == "forget"),
        action_reason: entry.action_reason.clone(),
        import: import.and_then(|it| it.id.clone().or_else(|| it.identity.clone())),
        deposed: entry.deposed.clone(),
    };
    (notes != ChangeNotes::default()).then(|| notes.into())
}

pub fn change(entry: &Entry, flags: ChangeFlags, details: TofuDetails) -> Change {
    Change {
        addr: entry.address.clone(),
        mode: entry.mode,
        type_name: entry.type_name.clone(),
        name: entry.name.clone(),
        action: details.action,
        flags,
        previous: entry.previous_address.as_ref().map(previous),
        details: Arc::new(details),
    }
}

fn previous(address: &Arc<str>) -> Arc<PreviousAddress> {
    let block = InstanceAddress::parse(address).block;
    Arc::new(PreviousAddress {
        addr: address.clone(),
        name: block.rsplit('.').next().unwrap_or(block).into(),
    })
}

impl ChangeDetails for TofuDetails {
    fn read(&self, reader: &mut Reader, wanted: &Selection) -> Result<KeyValues, Diagnostic> {
        let mut keys = document::selected_keys(&self.known, wanted);
        keys.extend(self.references.keys(self.index, wanted, &self.reads));
        keys.extend(self.sides().keys(self.action, reader, wanted)?);
        Ok(keys)
    }

    fn may_hold_secret(&self) -> bool {
        self.sides().may_hold_secret()
    }

    fn notes(&self) -> ChangeNotes {
        self.notes.as_deref().cloned().unwrap_or_default()
    }
}

impl TofuDetails {
    fn sides(&self) -> &Sides {
        &self.references.object(self.index).sides
    }
}
