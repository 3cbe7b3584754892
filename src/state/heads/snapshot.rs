//! An immutable view of a state as of one head.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, OnceLock};

use crate::model::Address;
use crate::state::error::{AccessMismatch, RequestError};
use crate::state::format::{Head, Layer, ObjectCodec, Pack, Seal, Slot};
use crate::state::keys::{RoleChain, Signed, role_among};
use crate::state::locks::LockTable;
use crate::state::policies::PolicyLayers;
use crate::state::store::VersionTag;
use crate::state::{Digest, Lineage, Outputs, PolicyVersion, Record, Resource};
use crate::state::{Result, Role, SealPhase, SigningKey};

/// Immutable and cheap to clone. The snapshot after a swap shares all that did not change.
/// Only `heads` makes one: by verifying a stored head, or by drafting its successor.
#[derive(Clone)]
pub struct Snapshot {
    pub(super) head: Arc<Head>,
    /// `None` if the state does not exist.
    pub(super) stored: Option<Arc<StoredHead>>,
    pub(super) codec: ObjectCodec,
    pub(super) roles: Option<Arc<RoleChain>>,
    pub(super) packs: Vec<Layer<Pack>>,
    /// The newest slot of each address in `packs`, without tombstones.
    pub(super) slots: im::OrdMap<Address, Slot>,
    /// An index from each address to the records that depend on it, built on first use.
    direct_dependents: Arc<OnceLock<HashMap<Address, Vec<Address>>>>,
    pub(super) outputs: Vec<Layer<Outputs>>,
    pub(super) policies: Arc<PolicyLayers>,
    pub(super) locks: LockTable,
}

/// The head as the store has it, with the tag on which the next swap is conditional.
pub(super) struct StoredHead {
    pub id: Digest,
    pub signed: Signed,
    pub tag: VersionTag,
}

impl Snapshot {
    pub(in crate::state) fn absent() -> Snapshot {
        let head = Head::absent();
        Snapshot {
            codec: ObjectCodec::unsealed(head.lineage.clone()),
            head: Arc::new(head),
            stored: None,
            roles: None,
            packs: Vec::new(),
            slots: im::OrdMap::new(),
            direct_dependents: Arc::default(),
            outputs: Vec::new(),
            policies: Arc::default(),
            locks: LockTable::default(),
        }
    }

    /// The digest of the head. `None` if the state does not exist.
    pub fn id(&self) -> Option<Digest> {
        self.stored.as_ref().map(|stored| stored.id)
    }

    pub(in crate::state) fn exists(&self) -> bool {
        self.stored.is_some()
    }

    pub(in crate::state) fn head(&self) -> &Head {
        &self.head
    }

    /// The head as it was signed. `None` if the state does not exist.
    pub(in crate::state) fn signed_head(&self) -> Option<&Signed> {
        self.stored.as_ref().map(|stored| &stored.signed)
    }

    pub(in crate::state) fn codec(&self) -> &ObjectCodec {
        &self.codec
    }

    pub(in crate::state) fn seal(&self) -> Option<&Seal> {
        self.head.seal.as_ref()
    }

    /// The seal. Fails if there is none, or if sealing or unsealing has not finished.
    pub(in crate::state) fn require_sealed(&self) -> Result<&Seal> {
        match self.seal() {
            Some(seal) if seal.phase == SealPhase::Sealed => Ok(seal),
            Some(seal) => Err(AccessMismatch::Unfinished(seal.phase).into()),
            None => Err(RequestError::NotSealed.into()),
        }
    }

    pub(in crate::state) fn roles(&self) -> Option<&RoleChain> {
        self.roles.as_deref()
    }

    /// The role that the state gives a key, whatever any file says.
    ///
    /// A state of format 1 may have no chain. Its seal then tells the roles as of the last
    /// `init` or `rewrap`, which other writes carry along unchanged.
    pub(in crate::state) fn signed_role(&self, key: &SigningKey) -> Role {
        match self.roles() {
            Some(chain) => chain.role(key),
            None => role_among(self.seal().map_or(&[], |seal| &seal.readers), key),
        }
    }

    pub(in crate::state) fn policy_layers(&self) -> &Arc<PolicyLayers> {
        &self.policies
    }

    pub fn locks(&self) -> &LockTable {
        &self.locks
    }

    pub(super) fn tag(&self) -> Option<&VersionTag> {
        self.stored.as_ref().map(|stored| &stored.tag)
    }

    pub(in crate::state) fn slot(&self, address: &Address) -> Slot {
        self.slots.get(address).cloned().unwrap_or_default()
    }

    pub(super) fn set_slot(&mut self, address: Address, slot: Slot) {
        if slot.is_empty() {
            self.slots.remove(&address);
        } else {
            self.slots.insert(address, slot);
        }
        match Arc::get_mut(&mut self.direct_dependents) {
            Some(index) => drop(index.take()),
            None => self.direct_dependents = Arc::default(),
        }
    }

    /// `None` if the state does not exist.
    pub fn lineage(&self) -> Option<&Lineage> {
        self.stored.as_ref().map(|_| &self.head.lineage)
    }

    pub fn is_sealed(&self) -> bool {
        self.head.seal.is_some()
    }

    pub fn get(&self, address: &Address) -> Option<&Arc<Record>> {
        self.slots.get(address)?.record.as_ref()
    }

    pub fn resource(&self, address: &Address) -> Option<&Resource> {
        self.get(address).map(|record| &record.resource)
    }

    /// All records, sorted by address.
    pub fn records(&self) -> impl Iterator<Item = &Arc<Record>> {
        self.slots.values().filter_map(|slot| slot.record.as_ref())
    }

    /// The records at and below an address.
    pub fn within(&self, group: &Address) -> impl Iterator<Item = &Arc<Record>> {
        let slots = self
            .slots
            .range(group.clone()..)
            .take_while(move |(at, _)| at.starts_with(group));
        slots.filter_map(|(_, slot)| slot.record.as_ref())
    }

    pub fn len(&self) -> usize {
        self.records().count()
    }

    pub fn outputs(&self) -> &Outputs {
        static NONE: Outputs = Outputs::new();
        self.outputs.last().map_or(&NONE, |top| &top.content)
    }

    /// The policies in force, sorted by name.
    pub fn policies(&self) -> impl Iterator<Item = &PolicyVersion> {
        (self.policies.latest()).filter(|version| !version.is_removal())
    }

    /// A policy's highest version, which may be a removal.
    pub fn policy(&self, name: &str) -> Option<&PolicyVersion> {
        self.policies.get(name)
    }

    /// The addresses at which an apply that has ended may have created an object without recording
    /// it.
    pub fn unsettled(&self) -> impl Iterator<Item = &Address> {
        let unsettled = self.slots.iter().filter(|(_, slot)| self.is_in_doubt(slot));
        unsettled.map(|(address, _)| address)
    }

    pub fn is_unsettled(&self, address: &Address) -> bool {
        (self.slots.get(address)).is_some_and(|slot| self.is_in_doubt(slot))
    }

    fn is_in_doubt(&self, slot: &Slot) -> bool {
        let is_live = |id| {
            self.locks
                .holder(id)
                .is_some_and(|holder| !holder.is_stale())
        };
        slot.intent.as_ref().is_some_and(|id| !is_live(id))
    }

    /// Whether an apply died while it could write this record.
    pub fn has_stale_lock(&self, address: &Address) -> bool {
        (self.locks.holders().iter()).any(|holder| holder.is_stale() && holder.writes(address))
    }

    pub(in crate::state) fn direct_dependents(&self, address: &Address) -> &[Address] {
        let index = self.direct_dependents.get_or_init(|| {
            let mut index = HashMap::<_, Vec<_>>::new();
            for record in self.records() {
                for dependency in &record.resource.facts.dependencies {
                    (index.entry(dependency.clone()).or_default()).push(record.address.clone());
                }
            }
            index
        });
        index.get(address).map_or(&[], Vec::as_slice)
    }

    /// The records that depend on any of `addresses`, however indirectly, and are not among them.
    pub fn dependents(&self, addresses: &[Address]) -> BTreeSet<Address> {
        let mut found = BTreeSet::new();
        let mut pending: Vec<_> = addresses.iter().collect();
        while let Some(address) = pending.pop() {
            let dependents = self.direct_dependents(address).iter();
            pending.extend(dependents.filter(|&dependent| found.insert(dependent.clone())));
        }
        for address in addresses {
            found.remove(address);
        }
        found
    }
}

#[cfg(test)]
impl Snapshot {
    /// Takes keys and roles without verifying them, as a forger would.
    pub(in crate::state) fn forge(
        &mut self,
        keyring: crate::state::keys::Keyring,
        roles: RoleChain,
    ) {
        (self.codec.keyring, self.roles) = (Some(Arc::new(keyring)), Some(Arc::new(roles)));
    }

    /// The stored size of all records and outputs.
    pub(in crate::state) fn stored_bytes(&self) -> usize {
        let packs = self.packs.iter().map(|layer| layer.size);
        packs.chain(self.outputs.iter().map(|it| it.size)).sum()
    }
}

pub fn unsettled_warning(address: &Address) -> String {
    format!(
        "{address} is unsettled: an earlier apply may have created it. Adopt it with \"pravo \
         import\", or repeat it with --allow-create {address}"
    )
}
