//! Converts an entry of an OpenTofu plan to a change of the document.

use std::sync::Arc;

use pravo_cue::encoding::KeyCache;
use pravo_cue::encoding::json::{Reader, Selection};
use pravo_cue::{Data, Diagnostic};

use super::address::InstanceAddress;
use super::json::{Actions, Entry};
use super::providers;
use super::references::LazyReferences;
use super::sides::Sides;
use crate::model::{Action, Mode};
use crate::policy::document::{
    Change, ChangeDetails, ChangeFlags, ChangeNotes, KeyValues, PreviousAddress, UNKNOWN, strings,
};
use crate::policy::input::{InputError, unusable};

/// The keys of a change, most of which are built on demand.
pub struct TofuDetails {
    pub provider: Option<Arc<str>>,
    pub requires_replace: Option<Box<Data>>,
    pub action: Action,
    pub references: Arc<LazyReferences>,
    /// What the rules read of a change.
    pub reads: Arc<Selection>,
    /// The change's index among the plan's objects.
    pub index: usize,
    pub notes: Option<Box<ChangeNotes>>,
}

pub fn action(entry: &Entry, name: &str) -> Result<Action, InputError> {
    Ok(match (entry.mode, &entry.change.actions) {
        (Mode::Data, Actions::NoOp) if entry.change.after.is_some() => Action::Read,
        (_, Actions::NoOp) if entry.previous_address.is_some() => Action::Move,
        (_, Actions::NoOp) => Action::NoOp,
        (_, Actions::Delete) => Action::Delete,
        (_, Actions::Forget) => Action::Forget,
        (Mode::Managed, Actions::Create | Actions::CreateAndForget) => Action::Create,
        (Mode::Managed, Actions::Update) => Action::Update,
        (Mode::Managed, Actions::DeleteThenCreate | Actions::CreateThenDelete) => Action::Replace,
        (Mode::Data, Actions::Read | Actions::Create | Actions::Update) => Action::Read,
        (Mode::Ephemeral, Actions::Open) => Action::Open,
        (_, Actions::Unknown(words)) => {
            let why = format!("{} has the unknown actions {words:?}", entry.address);
            return Err(unusable(name, why));
        }
        (mode, _) => {
            let why = format!("{} has unknown actions for the mode {mode}", entry.address);
            return Err(unusable(name, why));
        }
    })
}

/// Whether a data source was already read during the plan. Old formats list some such reads among
/// their changes, and new ones list that of a `check` block, which the apply repeats.
pub fn is_read(entry: &Entry, sides: &Sides, is_old: bool) -> bool {
    let is_check = entry.action_reason.as_deref() == Some("read_because_check_nested");
    entry.change.actions == Actions::NoOp || (is_old || is_check) && !sides.has_unknowns()
}

/// Whether the object exists after the apply. One that was found to be gone already is listed as
/// unchanged, with no values.
pub fn exists_after_apply(entry: &Entry, action: Action) -> bool {
    match action {
        Action::Delete | Action::Forget => false,
        Action::NoOp | Action::Move => entry.change.before.or(entry.change.after).is_some(),
        _ => true,
    }
}

pub fn require_values(entry: &Entry, action: Action, name: &str) -> Result<(), InputError> {
    let delta = &entry.change;
    // Terraform 0.12.0 also leaves out an `after` of which every attribute is unknown.
    let is_unknown = || {
        delta
            .after_unknown
            .is_some_and(|marks| marks.get().contains("true"))
    };
    let lacks_after = action.has_after() && delta.after.is_none() && !is_unknown();
    if entry.mode == Mode::Managed && (lacks_after || action.has_before() && delta.before.is_none())
    {
        let why = format!("the {action} of {} lacks its values", entry.address);
        return Err(unusable(name, why));
    }
    Ok(())
}

pub fn provider(entry: &Entry, names: &mut KeyCache) -> Option<Arc<str>> {
    let name = entry.provider().filter(|name| !name.is_empty())?;
    Some(match name.contains('/') {
        true => names.intern(name),
        false => providers::full_name(name).into(),
    })
}

pub fn requires_replace(entry: &Entry, is_abridged: bool) -> Data {
    match &entry.change.replace_paths {
        Some(paths) => strings(paths),
        // Format 0.1 does not say what forces a replacement.
        None if is_abridged => UNKNOWN,
        None => Data::List([].into()),
    }
}

/// The notes for reviewers, or `None` if there are none, as for most changes.
pub fn notes(entry: &Entry) -> Option<Box<ChangeNotes>> {
    let (actions, import) = (&entry.change.actions, entry.change.importing.as_ref());
    let notes = ChangeNotes {
        creates_first: *actions == Actions::CreateThenDelete,
        forgets: matches!(actions, Actions::Forget | Actions::CreateAndForget),
        action_reason: entry.action_reason.as_deref().map(str::to_owned),
        import: import.and_then(|it| it.id.clone().or_else(|| it.identity.clone())),
        deposed: entry.deposed.as_deref().map(str::to_owned),
    };
    (notes != ChangeNotes::default()).then(|| notes.into())
}

pub fn change(
    entry: &Entry,
    flags: ChangeFlags,
    details: TofuDetails,
    names: &mut KeyCache,
) -> Change {
    Change {
        addr: entry.address.clone(),
        mode: entry.mode,
        type_name: names.intern(&entry.type_name),
        name: names.intern(&entry.name),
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
        let mut keys = KeyValues::new();
        if wanted.of("provider").is_some() {
            keys.extend(
                self.provider
                    .clone()
                    .map(|name| ("provider", Data::String(name))),
            );
        }
        keys.extend(
            self.requires_replace
                .as_deref()
                .cloned()
                .map(|paths| ("requires_replace", paths)),
        );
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
