//! `$lifecycle.replace_triggered_by`: the changes of others that replace a resource.

use pravo_cue::{self as cue, Data, Selector, View, syntax};

use super::kind::Marker;
use super::specification::Specification;
use super::{Root, RootError};
use crate::model::{Address, Mode};

pub const TRIGGERS: &str = "replace_triggered_by";

/// One entry of the list.
#[derive(Clone, Debug)]
pub struct Trigger {
    /// The resources that it reads.
    pub resources: Vec<Address>,
    /// It names them whole, so any change of theirs counts. Otherwise its own value must change.
    pub is_whole: bool,
}

impl Specification {
    /// `name` is that of the `$lifecycle` block.
    pub fn triggers(&mut self, list: cue::Value, name: &str) -> Result<Vec<Trigger>, RootError> {
        if !matches!(self.cue.view(list), View::List) {
            let message = self.not_concrete(list, &format!("{name}.{TRIGGERS}"));
            return Err(RootError::invalid(message, self.position(list)));
        }
        let mut triggers = Vec::new();
        for (index, entry) in self.cue.elements(list).into_iter().enumerate() {
            let mut resources = Vec::new();
            for address in self.reads(entry) {
                let node = self.at(&address)?;
                if self.marker(node) == Some(Marker::Provided(Mode::Managed)) {
                    resources.push(address);
                }
            }
            let is_group = matches!(self.cue.view(entry), View::Struct | View::List);
            if resources.is_empty() && !(is_group && self.children(entry).is_empty()) {
                let message = format!(
                    "{name}.{TRIGGERS}[{index}] refers to no resource; list references, as in [a, b.id]"
                );
                return Err(RootError::invalid(message, self.position(entry)));
            }
            let is_whole = self.holds_nodes(entry);
            triggers.push(Trigger {
                resources,
                is_whole,
            });
        }
        Ok(triggers)
    }

    fn holds_nodes(&mut self, value: cue::Value) -> bool {
        self.marker(value).is_some()
            || (self.children(value).into_iter())
                .any(|(_, child)| syntax::descend(|| self.holds_nodes(child)))
    }
}

impl Root {
    /// What a node's trigger comes to with the results filled in so far, if it has a value.
    pub fn trigger_value(&mut self, node: &Address, index: usize) -> Option<Data> {
        let mut path = node.child("$lifecycle").child(TRIGGERS).to_path();
        path.0.push(Selector::Index(index));
        let entry = self.specification.cue.at(&path)?;
        self.specification.cue.export(entry).ok()
    }
}
