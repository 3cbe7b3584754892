//! Builds the fields of a plan entry that depend only on its node.

use super::reasons::Reason;
use super::{Decision, Planner};
use crate::engine::root::{Node, NodeKind};
use crate::engine::run::evaluated_node::EvaluatedNode;
use crate::model::plan::Change;
use crate::model::{Action, Address, Mode};

impl Planner<'_> {
    /// The entry of a call or an ephemeral resource. `None` for a `#RemoteOutputs`, which has none.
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
        let references = self.runner.evaluation.root().references(node);
        decision.change.set_references(references);
        decision.change.deferred = !ran;
        decision.explain([match mode {
            _ if !ran => Reason::UnknownInputs(Vec::new()),
            Mode::Call => Reason::Called,
            _ => Reason::Opened,
        }]);
        decision.value_may_change = !self.changing_inputs(node).is_empty();
        Some(decision)
    }

    pub(super) fn entry_for(&self, evaluated: &EvaluatedNode, action: Action) -> Decision {
        let (type_name, key) = (&evaluated.type_name, &evaluated.binding.key);
        let mut decision = self.entry(&evaluated.node, evaluated.mode, type_name, key, action);
        decision.change.set_references(evaluated.references.clone());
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
        let provided = |need: &&Address| {
            (self.runner.evaluation.node(need)).is_some_and(|node| node.mode().is_some())
        };
        change.dependencies = node.dependencies.iter().filter(provided).cloned().collect();
        Decision::new(change)
    }
}
