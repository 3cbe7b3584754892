//! Whether the changes of other resources replace this one.

use super::Planner;
use crate::engine::root::Node;
use crate::model::plan::Change;
use crate::model::{Action, Address, Value};

impl Planner<'_> {
    /// The first resource whose change sets off one of a node's triggers.
    pub(super) fn trigger_of(&self, node: &Node) -> Option<Address> {
        let decisions = self.decisions.borrow();
        let mut triggers = node.lifecycle.triggers.iter().enumerate();
        triggers.find_map(|(index, trigger)| {
            let decided = trigger
                .resources
                .iter()
                .filter_map(|at| decisions.get(at)?.as_ref());
            let changes: Vec<_> = (decided.map(|decision| &decision.change))
                .filter(|change| matches!(change.action, Action::Update | Action::Replace))
                .collect();
            let first = changes.first()?;
            (trigger.is_whole || self.alters(&changes, node, index)).then(|| first.addr.clone())
        })
    }

    /// A trigger may be any expression, so it is evaluated on both sides of the changes.
    fn alters(&self, changes: &[&Change], node: &Node, trigger: usize) -> bool {
        let mut root = self.runner.root();
        let mut with = |side: fn(&Change) -> Option<&Value>| {
            for change in changes {
                let value = side(change).unwrap_or(&Value::Null);
                root.fill(&change.addr, value, &change.sensitive);
            }
            root.trigger_value(&node.address, trigger)
        };
        let before = with(|change| change.before.as_ref());
        before != with(|change| change.after.as_ref())
    }
}
