//! Reads `$lifecycle.replace_triggered_by`, which replaces a resource when others change.

use pravo_cue::{self as cue, Data, Selector, View, syntax};

use super::kind::Marker;
use super::meta::{LIFECYCLE, MetaReader};
use super::specification::Specification;
use super::{Root, RootError};
use crate::model::{Address, Mode};

pub const TRIGGERS: &str = "replace_triggered_by";

/// One entry of the list.
#[derive(Clone, Debug)]
pub struct Trigger {
    /// The resources that it reads.
    pub resources: Vec<Address>,
    /// Whether it names whole resources, so that any change to them counts. Otherwise its own value
    /// must change.
    pub is_whole: bool,
}

impl MetaReader<'_> {
    /// Reads the list of triggers. `name` names the `$lifecycle` block in messages.
    pub fn triggers(&mut self, list: cue::Value, name: &str) -> Result<Vec<Trigger>, RootError> {
        let specification = &mut *self.specification;
        if !matches!(specification.cue.view(list), View::List) {
            let message = specification.not_concrete(list, &format!("{name}.{TRIGGERS}"));
            return Err(self.refusal(message, list));
        }
        let mut triggers = Vec::new();
        for (index, entry) in specification.cue.elements(list).into_iter().enumerate() {
            let reads = specification.reads(entry);
            let held = specification.whole_nodes_in(entry, &reads);
            let is_whole = !held.is_empty();
            // An entry that names whole resources also reads the nodes that decide which instances
            // exist. Those are not triggers.
            let named = if is_whole { &held } else { &reads };
            let mut resources = Vec::new();
            for address in named {
                let node = specification.at(address)?;
                if specification.marker(node) == Some(Marker::ProviderNode(Mode::Managed)) {
                    resources.push(address.clone());
                }
            }
            let may_be_empty = match specification.cue.view(entry) {
                View::Struct | View::List => specification.children(entry).is_empty(),
                // The entry may name resources that are not discovered yet.
                View::Unknown => (self.waiting.iter())
                    .any(|waiting| waiting.reads.iter().any(|at| reads.contains(at))),
                _ => false,
            };
            if resources.is_empty() && !may_be_empty {
                let message = format!(
                    "{name}.{TRIGGERS}[{index}] refers to no resource; list references, as in [a, b.id]"
                );
                return Err(self.refusal(message, entry));
            }
            triggers.push(Trigger {
                resources,
                is_whole,
            });
        }
        Ok(triggers)
    }
}

impl Specification {
    /// The nodes that `value` refers to as a whole, directly or in its fields and elements. `reads`
    /// must be all the nodes that it reads, sorted.
    pub fn whole_nodes_in(&mut self, value: cue::Value, reads: &[Address]) -> Vec<Address> {
        if self.marker(value).is_some() {
            let sources = self.cue.sources(value).into_iter();
            let mut sources = sources.filter_map(|it| Address::from_path(&self.cue.path(it)));
            return Vec::from_iter(sources.find(|at| reads.binary_search(at).is_ok()));
        }
        (self.children(value).into_iter())
            .flat_map(|(_, child)| syntax::descend(|| self.whole_nodes_in(child, reads)))
            .collect()
    }
}

impl Root {
    /// The value of a node's trigger with the results filled in so far, if it has one.
    pub fn trigger_value(&mut self, node: &Address, index: usize) -> Option<Data> {
        let mut path = node.child(LIFECYCLE).child(TRIGGERS).to_path();
        path.0.push(Selector::Index(index));
        let entry = self.specification.cue.at(&path)?;
        self.specification.cue.export(entry).ok()
    }
}
