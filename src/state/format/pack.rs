//! Encodes packs. A pack is one layer of records, and holds many of them.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::record_delta::{Delta, RecordPart};
use super::{Layer, ObjectCodec, ObjectFault, ObjectKind, json_size};
use crate::model::Address;
use crate::state::{Digest, Facts, Record, RecordVersion, Resource, Result, TxnId, Values};

/// What the state holds at one address. An empty slot is a tombstone for those in older packs.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Slot {
    pub record: Option<Arc<Record>>,
    /// The transaction that began to create an object here, and has not recorded the result.
    pub intent: Option<TxnId>,
    /// The record's addresses before it was moved, where lower packs may have a base for its delta.
    pub former_addresses: BTreeSet<Address>,
}

#[derive(Default)]
pub struct Pack(pub BTreeMap<Address, Slot>);

/// The part of a slot that is readable without a key.
#[derive(Serialize, Deserialize)]
struct ClearSlot<'a> {
    address: Address,
    #[serde(skip_serializing_if = "Option::is_none")]
    intent: Option<TxnId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    record: Option<ClearRecord<'a>>,
}

#[derive(Serialize, Deserialize)]
struct ClearRecord<'a> {
    generation: TxnId,
    revision: u64,
    created: Timestamp,
    updated: Timestamp,
    transaction: TxnId,
    /// Exactly one of `facts` and `delta` is set.
    #[serde(skip_serializing_if = "Option::is_none")]
    facts: Option<Cow<'a, Facts>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    delta: Option<Delta>,
}

/// The secret part of a record. A pack has one for each slot with a record, in the same order.
#[derive(Serialize, Deserialize)]
struct SecretRecord<'a> {
    address: Address,
    generation: TxnId,
    revision: u64,
    /// Exactly one of `values` and `delta` is set.
    #[serde(skip_serializing_if = "Option::is_none")]
    values: Option<Cow<'a, Values>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    delta: Option<Delta>,
}

impl Slot {
    pub fn is_empty(&self) -> bool {
        self.record.is_none() && self.intent.is_none()
    }

    /// The addresses at which to look for a delta's base: the former ones, then the current one.
    fn base_addresses<'a>(&'a self, address: &'a Address) -> impl Iterator<Item = &'a Address> {
        (self
            .former_addresses
            .iter()
            .filter(move |other| *other != address))
        .chain([address])
    }

    /// About how many bytes it takes when it is stored whole.
    pub fn size(&self, address: &Address) -> usize {
        json_size(&(address, &self.intent, &self.record))
    }
}

impl Pack {
    /// The newest slot that any of `packs` has at `address`.
    pub fn find<'a>(packs: &'a [Layer<Pack>], address: &Address) -> Option<&'a Slot> {
        (packs.iter().rev()).find_map(|pack| pack.content.0.get(address))
    }

    /// The newest slot at `address` that has a record, to serve as a delta's base. A record that
    /// has since been deleted counts: a replacement deletes first, and then creates a similar
    /// object.
    pub fn find_base<'a>(packs: &'a [Layer<Pack>], address: &Address) -> Option<&'a Slot> {
        let slots = packs.iter().filter_map(|pack| pack.content.0.get(address));
        slots.rev().find(|slot| slot.record.is_some())
    }

    /// Lays `newer` over this pack. A record that moved in both keeps all its former addresses.
    pub fn merge(&mut self, newer: &Pack) {
        let slots = newer.0.iter().map(|(address, slot)| {
            let earlier = slot
                .base_addresses(address)
                .filter_map(|origin| self.0.get(origin));
            let mut slot = slot.clone();
            (slot.former_addresses).extend(earlier.flat_map(|it| &it.former_addresses).cloned());
            (address.clone(), slot)
        });
        let slots = Vec::from_iter(slots);
        self.0.extend(slots);
    }

    pub fn encode(&self, codec: &ObjectCodec, below: &[Layer<Pack>]) -> Result<Vec<u8>> {
        let (mut clear, mut secret) = (Vec::new(), Vec::new());
        for (address, slot) in &self.0 {
            let bases: Vec<_> = (slot.base_addresses(address))
                .filter_map(|address| Pack::find_base(below, address)?.record.as_deref())
                .collect();
            let record = slot.record.as_deref();
            clear.push(ClearSlot {
                address: address.clone(),
                intent: slot.intent.clone(),
                record: record.map(|record| ClearRecord::of(record, &bases)),
            });
            secret.extend(record.map(|record| SecretRecord::of(record, &bases)));
        }
        codec.encode(ObjectKind::Records, &clear, &secret)
    }

    pub fn decode(
        codec: &ObjectCodec,
        id: Digest,
        bytes: &[u8],
        below: &[Layer<Pack>],
    ) -> Result<Pack> {
        let damaged = |fault| ObjectKind::Records.damaged(id, fault);
        let (clear, secret): (Vec<ClearSlot>, Option<Vec<SecretRecord>>) =
            codec.decode(ObjectKind::Records, id, bytes)?;
        let mut secrets = secret.map(Vec::into_iter);
        let slots = clear.into_iter().map(|stored| {
            let (address, mut slot) = (stored.address, Slot::default());
            if let Some(clear) = stored.record {
                let secret = secrets.as_mut().map(|secrets| {
                    let next = secrets.next().filter(|it| it.belongs_to(&address, &clear));
                    next.ok_or_else(|| damaged(ObjectFault::OtherRecord))
                });
                slot = (clear.join(secret.transpose()?, &address, below))
                    .ok_or_else(|| damaged(ObjectFault::BadDelta))?;
            }
            slot.intent = stored.intent;
            Ok((address, slot))
        });
        slots.collect::<Result<_>>().map(Pack)
    }
}

impl<'a> SecretRecord<'a> {
    fn of(record: &'a Record, bases: &[&Record]) -> SecretRecord<'a> {
        let (values, delta) = whole_or_delta(record, bases);
        SecretRecord {
            address: record.address.clone(),
            generation: record.version.generation.clone(),
            revision: record.version.revision,
            values,
            delta,
        }
    }

    fn belongs_to(&self, address: &Address, clear: &ClearRecord) -> bool {
        (&self.address, &self.generation, self.revision)
            == (address, &clear.generation, clear.revision)
    }
}

impl<'a> ClearRecord<'a> {
    fn of(record: &'a Record, bases: &[&Record]) -> ClearRecord<'a> {
        let (facts, delta) = whole_or_delta(record, bases);
        ClearRecord {
            generation: record.version.generation.clone(),
            revision: record.version.revision,
            created: record.created,
            updated: record.updated,
            transaction: record.transaction.clone(),
            facts,
            delta,
        }
    }

    /// Combines the clear and the secret part into a slot, applying any deltas. A run without a key
    /// has no `secret`, and gets empty values.
    fn join(
        self,
        secret: Option<SecretRecord>,
        address: &Address,
        below: &[Layer<Pack>],
    ) -> Option<Slot> {
        let delta = (secret.iter().flat_map(|it| &it.delta).chain(&self.delta)).next();
        let former_addresses = BTreeSet::from_iter(delta.map(|delta| delta.base.clone()));
        let values = match secret {
            Some(secret) => resolve(secret.values, secret.delta, below)?,
            None => Values::default(),
        };
        let record = Record {
            address: address.clone(),
            version: RecordVersion {
                generation: self.generation,
                revision: self.revision,
            },
            created: self.created,
            updated: self.updated,
            transaction: self.transaction,
            resource: Resource {
                facts: resolve(self.facts, self.delta, below)?,
                values,
            },
        };
        Some(Slot {
            record: Some(Arc::new(record)),
            intent: None,
            former_addresses,
        })
    }
}

fn whole_or_delta<'a, P: RecordPart + Clone>(
    record: &'a Record,
    bases: &[&Record],
) -> (Option<Cow<'a, P>>, Option<Delta>) {
    let part = P::of(record);
    let delta = Delta::smallest(part, bases);
    (delta.is_none().then_some(Cow::Borrowed(part)), delta)
}

fn resolve<P: RecordPart + Clone>(
    whole: Option<Cow<P>>,
    delta: Option<Delta>,
    below: &[Layer<Pack>],
) -> Option<P> {
    (whole.map(Cow::into_owned)).or_else(|| delta?.apply(below))
}
