//! Decides whether `replace_triggered_by` forces a resource to be replaced.

use super::{Decision, Planner};
use crate::engine::root::Node;
use crate::model::plan::Change;
use crate::model::{Action, Address, Value};

impl Planner<'_> {
    /// The first resource whose change sets off one of a node's triggers.
    pub(super) fn trigger_of(&self, node: &Node) -> Option<Address> {
        let decisions = self.decisions.borrow();
        let mut triggers = node.lifecycle.triggers.iter().enumerate();
        triggers.find_map(|(index, trigger)| {
            let changing: Vec<_> = (trigger.resources.iter())
                .filter_map(|address| decisions.get(address)?.as_ref())
                .filter(|it| {
                    it.change.forgets
                        || matches!(it.change.action, Action::Update | Action::Replace)
                })
                .collect();
            let first = &changing.first()?.change.addr;
            (trigger.is_whole || self.changes_trigger_value(&changing, node, index))
                .then(|| first.clone())
        })
    }

    /// Whether these changes alter a trigger's value. A trigger may be any expression, so it is
    /// evaluated with the values before the changes and with those after.
    fn changes_trigger_value(&self, changing: &[&Decision], node: &Node, trigger: usize) -> bool {
        let mut root = self.runner.evaluation.root();
        let mut with = |side: fn(&Change) -> Option<&Value>| {
            for Decision { change, ty, .. } in changing {
                let value = side(change).unwrap_or(&Value::Null);
                root.fill_as(&change.addr, value, ty, &change.sensitive);
            }
            root.trigger_value(&node.address, trigger)
        };
        let before = with(|change| change.before.as_ref());
        before != with(|change| change.after.as_ref())
    }
}
