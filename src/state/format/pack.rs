//! Records, many to a layer.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::record_delta::{Delta, Part};
use super::{Layer, ObjectKind, Vault, json_size};
use crate::model::Address;
use crate::state::{Digest, Facts, Record, Resource, Result, TxnId, Values, Version};

/// All that is known of one address. An empty slot hides those in older packs.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Slot {
    pub record: Option<Arc<Record>>,
    /// The transaction that set out to create an object here, and has not said what came of it.
    pub intent: Option<TxnId>,
    /// Where the record was before it moved, and so where lower packs may have its values.
    pub formerly: BTreeSet<Address>,
}

#[derive(Default)]
pub struct Pack(pub BTreeMap<Address, Slot>);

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
    /// This or the next.
    #[serde(skip_serializing_if = "Option::is_none")]
    facts: Option<Cow<'a, Facts>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    delta: Option<Delta>,
}

/// One for each slot that has a record, in the same order.
#[derive(Serialize, Deserialize)]
struct SecretRecord<'a> {
    address: Address,
    generation: TxnId,
    revision: u64,
    /// This or the next.
    #[serde(skip_serializing_if = "Option::is_none")]
    values: Option<Cow<'a, Values>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    delta: Option<Delta>,
}

impl Slot {
    pub fn is_empty(&self) -> bool {
        self.record.is_none() && self.intent.is_none()
    }

    fn origins<'a>(&'a self, address: &'a Address) -> impl Iterator<Item = &'a Address> {
        (self.formerly.iter().filter(move |other| *other != address)).chain([address])
    }

    /// About how many bytes it takes when it is stored whole.
    pub fn size(&self, address: &Address) -> usize {
        json_size(&(address, &self.intent, &self.record))
    }
}

impl Pack {
    /// The slot that `packs` come to at an address.
    pub fn find<'a>(packs: &'a [Layer<Pack>], address: &Address) -> Option<&'a Slot> {
        (packs.iter().rev()).find_map(|pack| pack.content.0.get(address))
    }

    /// The last that had a record, even if that is deleted since: a replacement deletes first, and
    /// then creates much the same.
    pub fn find_base<'a>(packs: &'a [Layer<Pack>], address: &Address) -> Option<&'a Slot> {
        let slots = packs.iter().filter_map(|pack| pack.content.0.get(address));
        slots.rev().find(|slot| slot.record.is_some())
    }

    /// Lays `newer` over this pack. A record that moved in both keeps its whole trail.
    pub fn merge(&mut self, newer: &Pack) {
        let slots = newer.0.iter().map(|(address, slot)| {
            let earlier = slot
                .origins(address)
                .filter_map(|origin| self.0.get(origin));
            let mut slot = slot.clone();
            (slot.formerly).extend(earlier.flat_map(|it| &it.formerly).cloned());
            (address.clone(), slot)
        });
        let slots = Vec::from_iter(slots);
        self.0.extend(slots);
    }

    pub fn encode(&self, vault: &Vault, below: &[Layer<Pack>]) -> Result<Vec<u8>> {
        let (mut clear, mut secret) = (Vec::new(), Vec::new());
        for (address, slot) in &self.0 {
            let bases: Vec<_> = (slot.origins(address))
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
        vault.encode(ObjectKind::Records, &clear, &secret)
    }

    pub fn decode(vault: &Vault, id: Digest, bytes: &[u8], below: &[Layer<Pack>]) -> Result<Pack> {
        let damaged = |fault| ObjectKind::Records.damaged(id, fault);
        let (clear, secret): (Vec<ClearSlot>, Option<Vec<SecretRecord>>) =
            vault.decode(ObjectKind::Records, id, bytes)?;
        let mut secrets = secret.map(Vec::into_iter);
        let slots = clear.into_iter().map(|stored| {
            let (address, mut slot) = (stored.address, Slot::default());
            if let Some(clear) = stored.record {
                let secret = secrets.as_mut().map(|secrets| {
                    let next = secrets.next().filter(|it| it.belongs_to(&address, &clear));
                    next.ok_or_else(|| damaged("holds another record's values"))
                });
                slot = (clear.join(secret.transpose()?, &address, below))
                    .ok_or_else(|| damaged("does not fit those before"))?;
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

    /// A run without a key has no `secret`.
    fn join(
        self,
        secret: Option<SecretRecord>,
        address: &Address,
        below: &[Layer<Pack>],
    ) -> Option<Slot> {
        let delta = (secret.iter().flat_map(|it| &it.delta).chain(&self.delta)).next();
        let formerly = BTreeSet::from_iter(delta.map(|delta| delta.base.clone()));
        let values = match secret {
            Some(secret) => resolve(secret.values, secret.delta, below)?,
            None => Values::default(),
        };
        let record = Record {
            address: address.clone(),
            version: Version {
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
            formerly,
        })
    }
}

fn whole_or_delta<'a, P: Part + Clone>(
    record: &'a Record,
    bases: &[&Record],
) -> (Option<Cow<'a, P>>, Option<Delta>) {
    let part = P::of(record);
    let delta = Delta::smallest(part, bases);
    (delta.is_none().then_some(Cow::Borrowed(part)), delta)
}

fn resolve<P: Part + Clone>(
    whole: Option<Cow<P>>,
    delta: Option<Delta>,
    below: &[Layer<Pack>],
) -> Option<P> {
    (whole.map(Cow::into_owned)).or_else(|| delta?.apply(below))
}
