//! An immutable view of a state as of one head, and the check of whether a plan is stale against
//! it.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize};

use super::format::{Head, Layer, ObjectCodec, Pack, Slot};
use super::keys::{RoleChain, Signed};
use super::locks::LeaseHolder;
use super::policies::PolicyLayers;
use super::store::VersionTag;
use super::{Digest, Lineage, Outputs, PolicyVersion, Record, RecordVersion, Resource};
use crate::model::Address;

/// Immutable and cheap to clone. The snapshot after a swap shares all that did not change.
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
    pub(super) holders: Vec<LeaseHolder>,
}

/// The head as the store has it, with the tag on which the next swap is conditional.
pub(super) struct StoredHead {
    pub id: Digest,
    pub signed: Signed,
    pub tag: VersionTag,
}

/// What a plan assumed about the state. The plan is stale if any of it no longer holds.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Expectations {
    /// `None` if there was no state yet. It then matches any lineage.
    pub lineage: Option<Lineage>,
    /// `None` means that there must be no record.
    pub records: BTreeMap<Address, Option<RecordVersion>>,
    /// The highest version of each policy that the plan changes; 0 for none.
    pub policies: BTreeMap<String, u64>,
    /// For each object that the plan destroys, the records that it knew to depend on it directly.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub dependents: BTreeMap<Address, BTreeSet<Address>>,
}

impl Snapshot {
    pub(super) fn absent() -> Snapshot {
        let head = Head::absent();
        Snapshot {
            codec: ObjectCodec {
                lineage: head.lineage.clone(),
                key: None,
                keyring: None,
            },
            head: Arc::new(head),
            stored: None,
            roles: None,
            packs: Vec::new(),
            slots: im::OrdMap::new(),
            direct_dependents: Arc::default(),
            outputs: Vec::new(),
            policies: Arc::default(),
            holders: Vec::new(),
        }
    }

    /// The digest of the head. `None` if the state does not exist.
    pub fn id(&self) -> Option<Digest> {
        self.stored.as_ref().map(|stored| stored.id)
    }

    pub(super) fn tag(&self) -> Option<&VersionTag> {
        self.stored.as_ref().map(|stored| &stored.tag)
    }

    pub(super) fn slot(&self, address: &Address) -> Slot {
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
        let is_live = |id| self.holder(id).is_some_and(|holder| !holder.stale);
        slot.intent.as_ref().is_some_and(|id| !is_live(id))
    }

    /// Whether an apply died while it could write this record.
    pub fn has_stale_lock(&self, address: &Address) -> bool {
        (self.holders.iter()).any(|holder| holder.stale && holder.writes(address))
    }

    fn direct_dependents(&self, address: &Address) -> &[Address] {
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

    /// The reasons why a plan with these expectations is stale. Empty if it is not.
    pub fn stale_reasons(&self, expected: &Expectations) -> Vec<String> {
        if expected.lineage.is_some() && expected.lineage.as_ref() != self.lineage() {
            return vec![OTHER_LINEAGE.into()];
        }
        let records = expected.records.iter().filter_map(|(address, expected)| {
            let found = self.get(address).map(|record| &record.version);
            let difference = difference(found, expected.as_ref())?;
            Some(format!("{address} changed in state ({difference})"))
        });
        let policies = expected.policies.iter().filter_map(|(name, &expected)| {
            let found = self.policy(name).map_or(0, |version| version.seq);
            (found != expected).then(|| {
                format!(
                    "the policy {name} changed since the plan was made (the plan is from version \
                     {expected}, the state has {found})"
                )
            })
        });
        let dependents = self.new_dependents(expected).map(|(destroyed, dependent)| {
            format!("{dependent} has come to depend on {destroyed}, which the plan destroys")
        });
        records.chain(dependents).chain(policies).collect()
    }

    /// Each object that a plan destroys, with a record that has come to depend on it since.
    pub fn new_dependents<'a>(
        &'a self,
        expected: &'a Expectations,
    ) -> impl Iterator<Item = (&'a Address, &'a Address)> {
        expected.dependents.iter().flat_map(|(destroyed, known)| {
            let dependents = self.direct_dependents(destroyed).iter();
            (dependents.filter(|at| !known.contains(at)))
                .map(move |dependent| (destroyed, dependent))
        })
    }
}

pub(super) const OTHER_LINEAGE: &str = "the plan was made for another state (its lineage differs)";

fn difference(found: Option<&RecordVersion>, expected: Option<&RecordVersion>) -> Option<String> {
    if found == expected {
        return None;
    }
    let [now, then] = [found, expected].map(|version| version.map_or(0, |it| it.revision));
    let note = match found {
        None => "; it was removed",
        Some(_) if now == then => "; it was recreated",
        Some(_) => "",
    };
    Some(format!("revision {now}, plan expected {then}{note}"))
}

pub fn unsettled_warning(address: &Address) -> String {
    format!(
        "{address} is unsettled: an earlier apply may have created it. Adopt it with \"pravo \
         import\", or repeat it with --allow-create {address}"
    )
}
