//! Finds the nodes that each attribute of a node takes its value from, for policy rules to read.

use std::collections::BTreeSet;
use std::sync::Arc;

use pravo_cue::Referents;

use super::Root;
use super::graph::Node;
use super::kind::Marker;
use crate::model::{Address, Mode, References, Targets};

impl Root {
    /// The references of a node's attributes, as far as the results filled in so far can tell.
    pub fn references(&mut self, node: &Node) -> References {
        if node.dependencies.is_empty() {
            return References::default();
        }
        let Some(attributes) = self.referents(&node.address) else {
            return References::Unknown;
        };
        let targets = |(name, referents)| (name, self.targets(&node.address, referents));
        attributes.into_iter().map(targets).collect()
    }

    fn referents(&mut self, node: &Address) -> Option<Vec<(Arc<str>, Referents)>> {
        let node = self.specification.at(node).ok()?;
        self.specification.cue.references(node)
    }

    /// The nodes behind `referents`. Variables are left out, and a function call is replaced by
    /// what its arguments refer to.
    fn targets(&mut self, of: &Address, referents: Referents) -> Targets {
        let (mut certain, mut possible, mut is_open) = (Vec::new(), Vec::new(), false);
        let mut calls = BTreeSet::new();
        let mut pending = vec![(referents, true)];
        while let Some((referents, is_certain)) = pending.pop() {
            is_open |= referents.is_open;
            let paths = (referents.certain.iter().map(|path| (path, is_certain)))
                .chain(referents.possible.iter().map(|path| (path, false)));
            for (path, is_certain) in paths {
                let Some(address) = Address::from_path(path).filter(|at| at != of) else {
                    continue;
                };
                match self.graph.markers.get(&address) {
                    Some(Marker::Env | Marker::SecretEnv | Marker::EphemeralVariable) => {}
                    Some(Marker::ProviderNode(Mode::Call)) => {
                        if calls.insert((address.clone(), is_certain)) {
                            let arguments = self.referents(&address);
                            is_open |= arguments.is_none();
                            let arguments = arguments.into_iter().flatten();
                            pending.extend(arguments.map(|(_, it)| (it, is_certain)));
                        }
                    }
                    _ if is_certain => certain.push(address),
                    _ => possible.push(address),
                }
            }
        }
        certain.sort();
        is_open |= possible.iter().any(|at| certain.binary_search(at).is_err());
        Targets::new(certain, is_open)
    }
}
