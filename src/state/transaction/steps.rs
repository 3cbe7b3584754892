//! What a batch of changes does to records: revisions, generations, intents and renames.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::{Change, Write};
use crate::model::Address;
use crate::state::format::{Pack, Slot};
use crate::state::id::now;
use crate::state::{LoggedChange, Record, Refresh, Resource, Snapshot, TxnId, Version};

const LONGEST_DIFF: usize = 64 * 1024;

pub enum Step {
    Intend(Address),
    Withdraw(Address),
    Change(Box<Change>),
    Refresh(Address, Box<Refresh>),
}

/// Works steps into a pack, on top of a snapshot.
pub struct Steps<'a> {
    transaction: &'a TxnId,
    base: &'a Snapshot,
    /// As the transaction found the state.
    at_lock: &'a Snapshot,
    pack: Pack,
    logged: Vec<LoggedChange>,
    /// From each new address to the one that the record had before this batch.
    origins: HashMap<Address, Address>,
    /// Records whose dependencies were given in this batch, and so by their new names.
    given: HashSet<Address>,
}

impl Step {
    /// The addresses that it needs to have locked.
    pub fn addresses(&self) -> impl Iterator<Item = &Address> {
        let addresses = match self {
            Step::Intend(address) | Step::Withdraw(address) => [Some(address), None],
            Step::Change(change) => match &change.write {
                Write::MoveFrom(source) => [Some(&change.address), Some(source)],
                _ => [Some(&change.address), None],
            },
            Step::Refresh(..) => [None, None],
        };
        addresses.into_iter().flatten()
    }
}

impl<'a> Steps<'a> {
    pub fn new(transaction: &'a TxnId, base: &'a Snapshot, at_lock: &'a Snapshot) -> Steps<'a> {
        Steps {
            transaction,
            base,
            at_lock,
            pack: Pack::default(),
            logged: Vec::new(),
            origins: HashMap::new(),
            given: HashSet::new(),
        }
    }

    pub fn take(&mut self, step: &Step) {
        match step {
            Step::Intend(address) => self.slot(address).intent = Some(self.transaction.clone()),
            // An earlier run's doubt outlives an attempt that made nothing.
            Step::Withdraw(address) => {
                self.slot(address).intent = self.at_lock.slot(address).intent
            }
            Step::Change(change) => self.change(change),
            Step::Refresh(address, refresh) => self.refresh(address, refresh),
        }
    }

    /// Only new values are news for the log.
    pub fn refresh(&mut self, address: &Address, refresh: &Refresh) {
        if !refresh.still_fits(address, self.base, self.transaction) {
            return;
        }
        if refresh.differs {
            self.put(address, &refresh.resource, false);
            self.log(address, address, "refresh", None);
        } else {
            self.touch(address, &refresh.resource);
        }
    }

    pub fn change(&mut self, change: &Change) {
        let address = &change.address;
        let mut origin = address;
        match &change.write {
            Write::Put(resource) => self.put(address, resource, change.action == "replace"),
            Write::Touch(resource) => self.touch(address, resource),
            Write::Remove => self.slot(address).record = None,
            Write::MoveFrom(source) => {
                self.rename(source, address);
                origin = source;
                self.log(source, source, &change.action, None);
            }
        }
        self.log(address, origin, &change.action, change.diff.as_deref());
    }

    fn log(&mut self, address: &Address, origin: &Address, action: &str, diff: Option<&str>) {
        let revision = |record: &Arc<Record>| record.version.revision;
        let after_revision = self.slot(address).record.as_ref().map(revision);
        self.logged.push(LoggedChange {
            addr: address.clone(),
            action: action.into(),
            before_revision: self.at_lock.get(origin).map(revision),
            after_revision,
            diff: diff.map(|diff| diff[..diff.floor_char_boundary(LONGEST_DIFF)].into()),
        });
    }

    pub fn finish(mut self) -> (Pack, Vec<LoggedChange>) {
        self.follow_renames();
        (self.pack, self.logged)
    }

    fn slot(&mut self, address: &Address) -> &mut Slot {
        (self.pack.0.entry(address.clone())).or_insert_with(|| self.base.slot(address))
    }

    fn put(&mut self, address: &Address, resource: &Resource, is_new_object: bool) {
        let (transaction, found) = (self.transaction, self.at_lock.get(address));
        let slot = self.slot(address);
        // An update says nothing of a replacement that an earlier run may have made.
        if is_new_object || slot.record.is_none() || slot.intent.as_ref() == Some(transaction) {
            slot.intent = None;
        }
        let last = slot.record.as_ref().or(found);
        let same = slot.record.as_ref().filter(|_| !is_new_object);
        slot.record = Some(Arc::new(Record {
            address: address.clone(),
            version: Version {
                generation: same
                    .map_or(transaction, |it| &it.version.generation)
                    .clone(),
                revision: last.map_or(0, |record| record.version.revision) + 1,
            },
            created: same.map_or(now(), |record| record.created),
            updated: now(),
            transaction: transaction.clone(),
            resource: resource.clone(),
        }));
        self.given.insert(address.clone());
    }

    fn touch(&mut self, address: &Address, resource: &Resource) {
        let transaction = self.transaction.clone();
        let Some(record) = &mut self.slot(address).record else {
            return self.put(address, resource, true);
        };
        let record = Arc::make_mut(record);
        (record.resource, record.transaction) = (resource.clone(), transaction);
        self.given.insert(address.clone());
    }

    fn rename(&mut self, from: &Address, to: &Address) {
        let Some(record) = self.slot(from).record.take() else {
            return;
        };
        let mut record = Arc::unwrap_or_clone(record);
        (record.address, record.updated) = (to.clone(), now());
        record.version.revision += 1;
        record.transaction = self.transaction.clone();
        let mut formerly = std::mem::take(&mut self.slot(from).formerly);
        formerly.insert(from.clone());
        let slot = self.slot(to);
        (slot.record, slot.formerly) = (Some(Arc::new(record)), formerly);
        // The dependents of a deposed object stay with the address, and get its successor.
        let is_deposing = to.parent().as_ref() == Some(from) && to.name().starts_with("deposed ");
        if !is_deposing {
            let origin = self.origins.remove(from).unwrap_or_else(|| from.clone());
            self.origins.insert(to.clone(), origin);
        }
    }

    /// One pass over the records, however many were renamed.
    fn follow_renames(&mut self) {
        if self.origins.is_empty() {
            return;
        }
        let renamed: HashMap<_, _> = self.origins.drain().map(|(new, old)| (old, new)).collect();
        let in_pack = self.pack.0.values().filter_map(|slot| slot.record.as_ref());
        let untouched = (self.base.records()).filter(|it| !self.pack.0.contains_key(&it.address));
        let affected: Vec<_> = (in_pack.chain(untouched))
            .filter(|record| !self.given.contains(&record.address))
            .filter(|record| {
                let facts = &record.resource.facts;
                let mut named = facts
                    .dependencies
                    .iter()
                    .chain(facts.references.addresses());
                named.any(|address| renamed.contains_key(address))
            })
            .cloned()
            .collect();
        let follow = |address: &Address| renamed.get(address).unwrap_or(address).clone();
        for record in affected {
            let mut record = Arc::unwrap_or_clone(record);
            let facts = &mut record.resource.facts;
            facts.dependencies = facts.dependencies.iter().map(follow).collect();
            facts.dependencies.sort();
            facts.dependencies.dedup();
            facts.references = facts.references.renamed(follow);
            let slot = self.slot(&record.address);
            slot.record = Some(Arc::new(record));
        }
    }
}
