//! One entry of `changes`: its address, action and flags, and its values, which are read lazily.

use std::sync::Arc;

use pravo_cue::encoding::json::{Reader, Selection};
use pravo_cue::{Data, Diagnostic};

use super::{
    ChangeNotes, KeyValues, PreviousAddress, Resource, paths, references, strings, text_key,
    unless_empty,
};
use crate::model::{Action, Mode, plan};

/// A change to one resource or data source, whichever kind of input it came from.
#[derive(Clone)]
pub struct Change {
    pub addr: Arc<str>,
    pub mode: Mode,
    pub type_name: Arc<str>,
    pub name: Arc<str>,
    pub action: Action,
    pub flags: ChangeFlags,
    /// Set if the resource moves here from another address.
    pub previous: Option<Arc<PreviousAddress>>,
    /// The keys that not every change has: `before`, `after`, `provider` and so on.
    pub details: Arc<dyn ChangeDetails>,
}

/// Builds a change's keys on demand, so that a large plan is never held as values all at once.
pub trait ChangeDetails: Send + Sync {
    /// Reads at least the keys that `wanted` selects. It may return more.
    fn read(&self, reader: &mut Reader, wanted: &Selection) -> Result<KeyValues, Diagnostic>;

    fn keys(&self) -> Result<KeyValues, Diagnostic> {
        self.read(&mut Reader::default(), &Selection::All)
    }

    /// Lets the search for secrets skip a change. Return false only if that is certain, and cheaper
    /// to tell than to build the keys.
    fn may_hold_secret(&self) -> bool {
        true
    }

    fn notes(&self) -> ChangeNotes {
        ChangeNotes::default()
    }
}

impl<F: Fn() -> Result<KeyValues, Diagnostic> + Send + Sync> ChangeDetails for F {
    fn read(&self, _: &mut Reader, _: &Selection) -> Result<KeyValues, Diagnostic> {
        self()
    }
}

#[derive(Clone, Copy, Default)]
pub struct ChangeFlags {
    pub deferred: bool,
    pub refreshed: bool,
    pub drifted: bool,
    /// The resource does not change. An audit presents it as an update to its present values.
    pub audit: bool,
    /// The change imports an existing object.
    pub imported: bool,
    /// It is an import that leaves its object as it is, and is judged as an update.
    pub only_imported: bool,
    /// It is a data source that is neither new nor edited.
    pub reread: bool,
    /// The plan lists its move as a step of its own, before this action.
    pub moves_first: bool,
}

impl Change {
    /// Converts a change of pravo's own plan.
    pub(super) fn planned(change: &plan::Change) -> Change {
        let whole = change.clone();
        let details = move || {
            let mut keys = KeyValues::new();
            // As in a plan of OpenTofu, rules are not shown an object that is forgotten.
            let forgets = whole.forgets || whole.action == Action::Forget;
            let before = if forgets { &None } else { &whole.before };
            for (key, side) in [("before", before), ("after", &whole.after)] {
                keys.extend(
                    side.as_ref()
                        .map(|side| (key, side.to_data(&whole.sensitive))),
                );
            }
            keys.extend(text_key("provider", whole.provider.as_deref()));
            if whole.action == Action::Replace {
                keys.push(("requires_replace", strings(&whole.requires_replace)));
            }
            keys.extend(unless_empty("reasons", strings(&whole.reasons)));
            keys.extend(unless_empty("dependencies", strings(&whole.dependencies)));
            keys.extend(references(&whole.references()));
            keys.extend(unless_empty("warnings", strings(&whole.warnings)));
            keys.extend(unless_empty("sensitive", paths(&whole.sensitive)));
            Ok(keys)
        };
        let (action, flags) = judged_as(change.action, change.imported);
        Change {
            addr: change.addr.to_string().into(),
            mode: change.mode,
            type_name: change.type_name.as_str().into(),
            name: change.name.as_str().into(),
            action,
            flags: ChangeFlags {
                deferred: change.deferred,
                refreshed: change.refreshed,
                drifted: change.drifted,
                reread: change.reread,
                ..flags
            },
            previous: change.previous_addr.as_ref().map(PreviousAddress::of),
            details: Arc::new(details),
        }
    }

    /// Presents an unchanged resource as an update whose `before` and `after` are equal.
    pub(super) fn audited(
        record: Resource,
        values: impl Fn(&Resource) -> Data + Send + Sync + 'static,
    ) -> Change {
        Change {
            addr: record.addr.as_str().into(),
            mode: Mode::Managed,
            type_name: record.type_name.as_str().into(),
            name: record.name.as_str().into(),
            action: Action::Update,
            flags: ChangeFlags {
                audit: true,
                ..ChangeFlags::default()
            },
            previous: None,
            details: Arc::new(move || {
                let values = values(&record);
                let mut keys = vec![("before", values.clone()), ("after", values)];
                keys.extend(unless_empty("dependencies", strings(&record.dependencies)));
                keys.extend(references(&record.references));
                keys.extend(unless_empty("sensitive", paths(&record.sensitive)));
                Ok(keys)
            }),
        }
    }

    /// The same change, with its details edited whenever they are made.
    pub fn with_edit(&self, edit: impl Fn(&mut KeyValues) + Send + Sync + 'static) -> Change {
        let details = self.details.clone();
        Change {
            details: Arc::new(move || {
                let mut keys = details.keys()?;
                edit(&mut keys);
                Ok(keys)
            }),
            ..self.clone()
        }
    }

    pub fn writes(&self) -> bool {
        self.action.writes(self.mode)
    }

    pub fn destroys(&self) -> bool {
        self.action.destroys(self.mode)
    }

    /// Whether the change does anything. It is false for entries that even the plan of an unchanged
    /// root may have, such as a no-op or a data source that is read again.
    pub(super) fn has_effect(&self) -> bool {
        self.previous.is_some()
            || matches!(self.mode, Mode::Managed | Mode::Data)
                && self.action != Action::NoOp
                && !self.flags.reread
    }

    pub fn to_data(&self) -> Result<Data, Diagnostic> {
        self.read(&mut Reader::default(), &Selection::All)
    }

    pub(super) fn read(&self, reader: &mut Reader, wanted: &Selection) -> Result<Data, Diagnostic> {
        let mut fields = Vec::with_capacity(16);
        let [mode, action] =
            [self.mode.as_str(), self.action.as_str()].map(|word| reader.name(word));
        let texts = [
            ("addr", Some(&self.addr)),
            ("mode", Some(&mode)),
            ("type", Some(&self.type_name)),
            ("name", Some(&self.name)),
            ("action", Some(&action)),
            ("previous_addr", self.previous.as_ref().map(|it| &it.addr)),
        ];
        let flags = [
            ("writes", Some(self.writes())),
            ("destroys", Some(self.destroys())),
            ("deferred", Some(self.flags.deferred)),
            ("refreshed", Some(self.flags.refreshed)),
            ("drifted", Some(self.flags.drifted)),
            ("audit", Some(self.flags.audit)),
            ("imported", self.flags.imported.then_some(true)),
        ];
        let is_wanted = |key: &str| wanted.of(key).is_some();
        for (key, text) in texts.into_iter().filter(|(key, _)| is_wanted(key)) {
            fields.extend(text.map(|text| (reader.name(key), Data::String(text.clone()))));
        }
        for (key, flag) in flags.into_iter().filter(|(key, _)| is_wanted(key)) {
            fields.extend(flag.map(|flag| (reader.name(key), flag.into())));
        }
        for (key, value) in self.details.read(reader, wanted)? {
            fields.push((reader.name(key), value));
        }
        Ok(Data::Struct(fields.into()))
    }
}

/// The action and flags that rules see. An import brings values under management, so it is judged
/// as an update even if the object needs no change.
pub fn judged_as(action: Action, imported: bool) -> (Action, ChangeFlags) {
    let only_imported = imported && action.keeps();
    let flags = ChangeFlags {
        imported,
        only_imported,
        ..ChangeFlags::default()
    };
    (
        if only_imported {
            Action::Update
        } else {
            action
        },
        flags,
    )
}
