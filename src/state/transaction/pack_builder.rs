//! Turns a batch of operations into a pack, working out revisions, generations, intents and
//! renames.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::{RecordChange, RecordWrite};
use crate::model::Address;
use crate::state::format::{Pack, Slot};
use crate::state::id::now;
use crate::state::{DeposedKey, LoggedChange, RecordAction};
use crate::state::{Record, RecordVersion, Refresh, Resource, Snapshot, TxnId};

const MAX_DIFF_BYTES: usize = 64 * 1024;

pub enum RecordOperation {
    /// Records an intent to create an object at this address.
    Intend(Address),
    /// Withdraws that intent.
    Withdraw(Address),
    Change(Box<RecordChange>),
    Refresh(Address, Box<Refresh>),
}

/// Applies operations on top of a snapshot, and collects the resulting pack and log entries.
pub struct PackBuilder<'a> {
    transaction: &'a TxnId,
    base: &'a Snapshot,
    /// The snapshot from when the transaction took its locks.
    at_lock: &'a Snapshot,
    pack: Pack,
    logged: Vec<LoggedChange>,
    /// From each new address to the one that the record had before this batch.
    origins: HashMap<Address, Address>,
    /// Records written in this batch. Their dependencies already use the new addresses.
    written: HashSet<Address>,
}

impl RecordOperation {
    /// The addresses that it needs to have locked.
    pub fn addresses(&self) -> impl Iterator<Item = &Address> {
        let addresses = match self {
            RecordOperation::Intend(address) | RecordOperation::Withdraw(address) => {
                [Some(address), None]
            }
            RecordOperation::Change(change) => match &change.write {
                RecordWrite::MoveFrom(source) => [Some(&change.address), Some(source)],
                _ => [Some(&change.address), None],
            },
            RecordOperation::Refresh(..) => [None, None],
        };
        addresses.into_iter().flatten()
    }
}

impl<'a> PackBuilder<'a> {
    pub fn new(
        transaction: &'a TxnId,
        base: &'a Snapshot,
        at_lock: &'a Snapshot,
    ) -> PackBuilder<'a> {
        PackBuilder {
            transaction,
            base,
            at_lock,
            pack: Pack::default(),
            logged: Vec::new(),
            origins: HashMap::new(),
            written: HashSet::new(),
        }
    }

    pub fn apply(&mut self, operation: &RecordOperation) {
        match operation {
            RecordOperation::Intend(address) => {
                self.slot(address).intent = Some(self.transaction.clone())
            }
            // Restores any earlier run's intent, since that run may still have created an object.
            RecordOperation::Withdraw(address) => {
                self.slot(address).intent = self.at_lock.slot(address).intent
            }
            RecordOperation::Change(change) => self.change(change),
            RecordOperation::Refresh(address, refresh) => self.refresh(address, refresh),
        }
    }

    /// Applies a refresh if it is still applicable. It is logged only if the values changed.
    pub fn refresh(&mut self, address: &Address, refresh: &Refresh) {
        if !refresh.is_applicable(address, self.base, self.transaction) {
            return;
        }
        if refresh.differs {
            self.put(address, &refresh.resource, false);
            self.log(address, address, &RecordAction::Refresh, None);
        } else {
            self.touch(address, &refresh.resource);
        }
    }

    pub fn change(&mut self, change: &RecordChange) {
        let address = &change.address;
        let mut origin = address;
        match &change.write {
            RecordWrite::Put(resource) => {
                self.put(address, resource, change.action == RecordAction::Replace)
            }
            RecordWrite::Touch(resource) => self.touch(address, resource),
            RecordWrite::Remove => self.slot(address).record = None,
            RecordWrite::MoveFrom(source) => {
                self.rename(source, address);
                origin = source;
                self.log(source, source, &change.action, None);
            }
        }
        self.log(address, origin, &change.action, change.diff.as_deref());
    }

    fn log(
        &mut self,
        address: &Address,
        origin: &Address,
        action: &RecordAction,
        diff: Option<&str>,
    ) {
        let revision = |record: &Arc<Record>| record.version.revision;
        let after_revision = self.slot(address).record.as_ref().map(revision);
        self.logged.push(LoggedChange {
            addr: address.clone(),
            action: action.clone(),
            before_revision: self.at_lock.get(origin).map(revision),
            after_revision,
            diff: diff.map(|diff| diff[..diff.floor_char_boundary(MAX_DIFF_BYTES)].into()),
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
        // An update keeps an earlier run's intent: that run may have created a replacement.
        if is_new_object || slot.record.is_none() || slot.intent.as_ref() == Some(transaction) {
            slot.intent = None;
        }
        let last = slot.record.as_ref().or(found);
        let same = slot.record.as_ref().filter(|_| !is_new_object);
        slot.record = Some(Arc::new(Record {
            address: address.clone(),
            version: RecordVersion {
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
        self.written.insert(address.clone());
    }

    fn touch(&mut self, address: &Address, resource: &Resource) {
        let transaction = self.transaction.clone();
        let Some(record) = &mut self.slot(address).record else {
            return self.put(address, resource, true);
        };
        let record = Arc::make_mut(record);
        (record.resource, record.transaction) = (resource.clone(), transaction);
        self.written.insert(address.clone());
    }

    fn rename(&mut self, from: &Address, to: &Address) {
        let Some(record) = self.slot(from).record.take() else {
            return;
        };
        let mut record = Arc::unwrap_or_clone(record);
        (record.address, record.updated) = (to.clone(), now());
        record.version.revision += 1;
        record.transaction = self.transaction.clone();
        let mut formerly = std::mem::take(&mut self.slot(from).former_addresses);
        formerly.insert(from.clone());
        let slot = self.slot(to);
        (slot.record, slot.former_addresses) = (Some(Arc::new(record)), formerly);
        // Deposing is no rename for dependents. They keep the address, and so get the replacement.
        let is_deposing = to.parent().as_ref() == Some(from) && DeposedKey::of(to).is_some();
        if !is_deposing {
            let origin = self.origins.remove(from).unwrap_or_else(|| from.clone());
            self.origins.insert(to.clone(), origin);
        }
    }

    /// Updates the dependencies and references on renamed records, in one pass over all records.
    fn follow_renames(&mut self) {
        if self.origins.is_empty() {
            return;
        }
        let renamed: HashMap<_, _> = self.origins.drain().map(|(new, old)| (old, new)).collect();
        let in_pack = self.pack.0.values().filter_map(|slot| slot.record.as_ref());
        let untouched = (self.base.records()).filter(|it| !self.pack.0.contains_key(&it.address));
        let affected: Vec<_> = (in_pack.chain(untouched))
            .filter(|record| !self.written.contains(&record.address))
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
