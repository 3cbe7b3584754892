//! Assigns each record to an instance of an OpenTofu resource.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::addresses::{InstanceName, ProviderBlocks, ResourceName, free_name};
use crate::engine::tfstate::names::ProviderBlock;
use crate::model::{Address, AttrStep, ProviderSource};
use crate::state::Record;

pub struct PlacedRecord<'a> {
    pub record: &'a Record,
    pub source: &'a ProviderSource,
    pub provider: ProviderBlock,
    pub key: Option<AttrStep>,
}

/// The instances of each resource.
#[derive(Default)]
pub struct ExportLayout<'a> {
    pub resources: BTreeMap<ResourceName, Vec<PlacedRecord<'a>>>,
    /// The name given to each record's address. A deposed object goes by the address of its
    /// successor.
    pub names: HashMap<Address, InstanceName>,
    taken: HashSet<InstanceName>,
    pub renamed: Vec<(String, String)>,
    pub ambiguous: Vec<(String, String)>,
}

impl<'a> ExportLayout<'a> {
    /// Names the records. Addresses that HCL can express are named first, so that no made-up name
    /// takes theirs. If an address is ambiguous, the other records of its module show whether that
    /// module has instance keys.
    pub fn of(
        records: &'a [(&'a Record, ProviderSource)],
        blocks: &ProviderBlocks,
    ) -> ExportLayout<'a> {
        let mut layout = ExportLayout::default();
        let read = records.iter().map(|(record, _)| {
            let address = (record.deposed_from()).unwrap_or_else(|| record.address.clone());
            (
                ResourceName::candidates(&address, &record.resource.facts),
                address,
            )
        });
        let read: Vec<_> = read.collect();
        let certain = read.iter().filter(|(candidates, _)| candidates.len() == 1);
        let has_keys: HashMap<_, _> = certain.flat_map(|(it, _)| it[0].0.calls()).collect();
        let is_likely = |(name, _): &&InstanceName| {
            (name.calls()).all(|(call, keyed)| has_keys.get(&call).is_none_or(|it| *it == keyed))
        };
        let mut others = Vec::new();
        for ((record, source), (candidates, address)) in records.iter().zip(read) {
            let facts = &record.resource.facts;
            let mut likely = candidates.iter().filter(is_likely);
            let name = likely.next().or(candidates.first()).cloned();
            let written = |(name, key): &InstanceName| name.with_key(key.as_ref());
            (layout.ambiguous).extend(name.as_ref().map(written).zip(likely.next().map(written)));
            let placed = PlacedRecord {
                record,
                source,
                provider: blocks.of(source, facts),
                key: None,
            };
            match name.filter(|it| layout.can_join(&it.0, &placed)) {
                Some(name) => layout.add(address, name, placed),
                None => others.push((address, placed)),
            }
        }
        let written: HashSet<_> = layout.resources.keys().cloned().collect();
        for (address, placed) in others {
            let facts = &placed.record.resource.facts;
            let (flat, key) = ResourceName::flat(&address, facts);
            let named = |name: &str| ResourceName {
                name: name.to_owned(),
                ..flat.clone()
            };
            let name = named(&free_name(&flat.name, |name| {
                let name = (named(name), key.clone());
                let is_free =
                    !layout.taken.contains(&name) || layout.names.get(&address) == Some(&name);
                is_free && !written.contains(&name.0) && layout.can_join(&name.0, &placed)
            }));
            let renamed = (
                placed.record.address.to_string(),
                name.with_key(key.as_ref()),
            );
            layout.renamed.push(renamed);
            layout.add(address, (name, key), placed);
        }
        layout
    }

    /// Whether a record can join this resource, all of whose instances must share one provider
    /// block.
    fn can_join(&self, name: &ResourceName, placed: &PlacedRecord) -> bool {
        let first = self.resources.get(name).and_then(|all| all.first());
        first.is_none_or(|it| it.provider.without_key() == placed.provider.without_key())
    }

    fn add(&mut self, address: Address, name: InstanceName, mut placed: PlacedRecord<'a>) {
        placed.key = name.1.clone();
        self.resources
            .entry(name.0.clone())
            .or_default()
            .push(placed);
        self.taken.insert(name.clone());
        self.names.entry(address).or_insert(name);
    }
}
