//! What a `$depends_on` stands for, on a node or on a struct around it.

use std::collections::HashMap;

use pravo_cue::{Value, View};

use super::specification::Specification;
use crate::model::Address;

pub struct DependsOn {
    /// All that is waited for. That includes what decides which instances a listed resource has.
    pub reads: Vec<Address>,
    /// The nodes that it lists one by one, or as the instances of a resource.
    named: Vec<Address>,
    /// All that its other entries, such as modules, hold and read.
    within: Vec<Address>,
    /// Where its entries are declared. The records below these may have no node any more.
    pub groups: Vec<Address>,
}

/// The lists of the structs that are no nodes, by address. The root has none.
pub struct Enclosing(HashMap<Option<Address>, DependsOn>);

impl DependsOn {
    pub fn of(specification: &mut Specification, list: Value) -> DependsOn {
        let reads = specification.reads(list);
        let (mut named, mut within, mut groups) = (Vec::new(), Vec::new(), Vec::new());
        for entry in specification.cue.elements(list) {
            let source = specification.cue.sources(entry).into_iter().next();
            groups.extend(source.and_then(|it| Address::from_path(&specification.cue.path(it))));
            let is_resource = specification.marker(entry).is_some()
                || matches!(specification.cue.view(entry), View::Struct | View::List)
                    && (specification.children(entry).into_iter())
                        .all(|(_, child)| specification.marker(child).is_some());
            match is_resource {
                true => named.extend(specification.held_nodes(entry, &reads)),
                false => within.extend(specification.reads(entry)),
            }
        }
        named.sort();
        DependsOn {
            reads,
            named,
            within,
            groups,
        }
    }

    pub fn listed(&self) -> impl Iterator<Item = Address> {
        self.named.iter().chain(&self.within).cloned()
    }
}

impl Enclosing {
    pub fn of(specification: &mut Specification, lists: Vec<(Option<Address>, Value)>) -> Self {
        let read = |(address, list)| (address, DependsOn::of(specification, list));
        Enclosing(lists.into_iter().map(read).collect())
    }

    /// Those that hold for a node. If a struct names one of its own nodes, the others wait for it.
    pub fn around(&self, node: &Address) -> Vec<&DependsOn> {
        let structs = node.lineage().map(Some).chain([None]);
        (structs.take_while(|_| !self.0.is_empty()))
            .filter_map(|address| self.0.get(&address))
            .filter(|list| list.named.binary_search(node).is_err())
            .collect()
    }
}
