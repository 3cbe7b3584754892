//! Resolves a `$depends_on` to nodes, whether it is on a node or on a struct around it.

use std::collections::HashMap;

use pravo_cue::{Value, View};

use super::specification::Specification;
use crate::model::Address;

pub struct DependsOn {
    /// Every node that the list reads, including those that decide which instances a resource has.
    pub reads: Vec<Address>,
    /// The nodes that it lists one by one, or as the instances of a resource.
    named: Vec<Address>,
    /// The nodes that its other entries, such as modules, contain or read.
    within: Vec<Address>,
    /// The addresses that its entries refer to. They are kept to find records below them whose
    /// nodes have been removed.
    pub groups: Vec<Address>,
}

/// The `$depends_on` of each struct that is not a node, by address. The key `None` is the root.
pub struct GroupDependencies(HashMap<Option<Address>, DependsOn>);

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
                true => named.extend(specification.whole_nodes_in(entry, &reads)),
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

impl GroupDependencies {
    pub fn of(specification: &mut Specification, lists: Vec<(Option<Address>, Value)>) -> Self {
        let read = |(address, list)| (address, DependsOn::of(specification, list));
        GroupDependencies(lists.into_iter().map(read).collect())
    }

    /// The lists that apply to a node. A list does not apply to a node that it names itself, so if
    /// a struct names one of its own nodes, the others wait for that one.
    pub fn around(&self, node: &Address) -> Vec<&DependsOn> {
        let structs = node.self_and_ancestors().map(Some).chain([None]);
        (structs.take_while(|_| !self.0.is_empty()))
            .filter_map(|address| self.0.get(&address))
            .filter(|list| list.named.binary_search(node).is_err())
            .collect()
    }
}
