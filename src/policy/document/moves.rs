//! Moved changes, and the document as it reads under their previous addresses.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use pravo_cue::Data;

use super::{Change, Document, REFERENCES};
use crate::model::{Action, Address};

/// Where a moved change comes from.
pub struct PreviousAddress {
    pub addr: Arc<str>,
    pub name: Arc<str>,
}

/// The previous address of each moved change, by its new address.
type PreviousAddresses = HashMap<Arc<str>, Arc<PreviousAddress>>;

impl PreviousAddress {
    pub fn of(address: &Address) -> Arc<PreviousAddress> {
        Arc::new(PreviousAddress {
            addr: address.to_string().into(),
            name: address.name().into(),
        })
    }
}

/// Merges each move with the change that follows it at the same address. A pravo plan lists the two
/// separately, but rules see one change.
pub(in crate::policy) fn fold_moves(mut changes: Vec<Change>) -> Vec<Change> {
    changes.dedup_by(|own, first| {
        let is_pair =
            first.action == Action::Move && own.previous.is_some() && own.addr == first.addr;
        if is_pair {
            *first = own.clone();
            match own.action {
                Action::NoOp | Action::Move => first.action = Action::Move,
                _ => first.flags.moves_first = true,
            }
        }
        is_pair
    });
    changes
}

impl Change {
    /// The change reduced to its move, if the plan makes that move as a separate step.
    pub fn as_move(&self) -> Change {
        if !self.flags.moves_first {
            return self.clone();
        }
        let is_kept = |key: &str| matches!(key, "provider" | "dependencies" | REFERENCES);
        Change {
            action: Action::Move,
            ..self.with_edit(move |keys| keys.retain(|(key, _)| is_kept(key)))
        }
    }

    pub fn at_previous_addr(&self) -> Change {
        let mut change = self.clone();
        if let Some(previous) = &self.previous {
            (change.addr, change.name) = (previous.addr.clone(), previous.name.clone());
        }
        change
    }
}

impl Document {
    /// The same plan with other entries in `changes`. The secrets of the original changes are
    /// collected first, so that they are still masked.
    pub(in crate::policy) fn with_changes(&self, changes: Vec<Change>) -> Document {
        self.secrets();
        Document {
            changes: changes.into(),
            by_addr: Arc::default(),
            ..self.clone()
        }
    }

    /// Finds the change that is at `addr` or moves from there, and returns its address followed by
    /// its previous one.
    pub(in crate::policy) fn addresses_of(&self, addr: &str) -> Vec<&str> {
        let comes_from = |it: &&Change| it.previous.as_ref().is_some_and(|it| *it.addr == *addr);
        let change = self.index_of(addr).map(|index| &self.changes[index]);
        let change = change.or_else(|| self.changes.iter().find(comes_from));
        let previous = change.and_then(|it| Some(&*it.previous.as_ref()?.addr));
        change
            .map(|it| &*it.addr)
            .into_iter()
            .chain(previous)
            .collect()
    }

    /// The document with previous addresses in `resources` and in all `dependencies` and
    /// `references`, so that a rule which joins by address finds the same matches.
    pub(in crate::policy) fn with_previous_references(&self) -> Document {
        let moved = (self.changes.iter())
            .filter_map(|change| Some((change.addr.clone(), change.previous.clone()?)));
        let origins = Arc::new(PreviousAddresses::from_iter(moved));
        let changes = self.changes.iter().map(|change| {
            let origins = origins.clone();
            change.with_edit(move |keys| {
                for (key, value) in keys {
                    if let "dependencies" | REFERENCES = *key {
                        *value = previous_addresses(value, &origins);
                    }
                }
            })
        });
        let renamed = self.with_changes(changes.collect());
        let Some(resources) = self.resources.clone() else {
            return renamed;
        };
        renamed.with_resources_from(move || {
            let resources = Result::clone(&resources)?;
            let resources = resources.as_list().unwrap_or_default();
            // An address that another resource takes over is not listed twice.
            let taken: HashSet<_> = resources.iter().filter_map(addr_of).collect();
            let mut origins = PreviousAddresses::clone(&origins);
            origins.retain(|_, previous| !taken.contains(&*previous.addr));
            let entries = resources.iter().map(|it| previous_resource(it, &origins));
            Ok(entries.collect())
        })
    }
}

fn addr_of(entry: &Data) -> Option<&str> {
    entry.get("addr")?.as_str()
}

fn previous_resource(entry: &Data, origins: &PreviousAddresses) -> Data {
    let previous = addr_of(entry).and_then(|addr| origins.get(addr));
    let fields = entry.as_struct().unwrap_or_default().iter();
    let fields = fields.map(|(key, value)| {
        let value = match (&**key, previous) {
            ("addr", Some(previous)) => Data::String(previous.addr.clone()),
            ("name", Some(previous)) => Data::String(previous.name.clone()),
            ("dependencies" | REFERENCES, _) => previous_addresses(value, origins),
            _ => value.clone(),
        };
        (key.clone(), value)
    });
    fields.collect()
}

/// Replaces each string in `value`, all of which are addresses, with its previous address. Unknowns
/// are kept.
fn previous_addresses(value: &Data, origins: &PreviousAddresses) -> Data {
    let previous = |inner| previous_addresses(inner, origins);
    match value {
        Data::String(addr) => Data::String(origins.get(addr).map_or(addr, |it| &it.addr).clone()),
        Data::List(addresses) => addresses.iter().map(previous).collect(),
        Data::Struct(lists) => (lists.iter())
            .map(|(key, list)| (key.clone(), previous(list)))
            .collect(),
        other => other.clone(),
    }
}
