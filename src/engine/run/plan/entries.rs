//! The part of a plan's entry that follows from its node alone.

use super::{Decision, Planner, reasons};
use crate::engine::root::{Node, NodeKind};
use crate::engine::run::subject::Subject;
use crate::model::plan::Change;
use crate::model::{Action, Address, Mode};

impl Planner<'_> {
    /// Remote outputs get no entry.
    pub(super) fn unrecorded(&self, node: &Node, ran: bool) -> Option<Decision> {
        let NodeKind::Provided {
            mode,
            type_name,
            instance,
        } = &node.kind
        else {
            return None;
        };
        let action = match mode {
            Mode::Call => Action::Call,
            _ => Action::Open,
        };
        let mut decision = self.entry(node, *mode, type_name, instance, action);
        let references = self.runner.root().references(node);
        decision.change.set_references(references);
        decision.change.deferred = !ran;
        decision.change.reasons = vec![reasons::unrecorded(action, ran)];
        decision.unsettles_readers = !self.unsettled_inputs(node).is_empty();
        Some(decision)
    }

    pub(super) fn entry_for(&self, subject: &Subject, action: Action) -> Decision {
        let (type_name, key) = (&subject.type_name, &subject.binding.key);
        let mut decision = self.entry(&subject.node, subject.mode, type_name, key, action);
        decision.change.set_references(subject.references.clone());
        decision
    }

    fn entry(
        &self,
        node: &Node,
        mode: Mode,
        type_name: &str,
        key: &str,
        action: Action,
    ) -> Decision {
        let mut change = Change::new(node.address.clone(), mode, type_name, action);
        change.provider = Some(key.to_owned());
        let provided =
            |need: &&Address| (self.runner.node(need)).is_some_and(|node| node.mode().is_some());
        change.dependencies = node.dependencies.iter().filter(provided).cloned().collect();
        Decision::new(change)
    }
}
