//! The references of records that lack them, and that the plan does not find unchanged.

use super::{Planner, Purpose};
use crate::engine::run::{SavedPlan, infer_references};
use crate::model::Address;

impl Planner<'_> {
    /// It takes a second evaluation of the root, so it is done only if a rule may come to ask.
    pub(super) fn infer_references(&self, plan: &mut SavedPlan) {
        let is_judged = self.options.is_kept || self.snapshot.policies().next().is_some();
        if !is_judged && self.options.purpose != Purpose::Destroy {
            return;
        }
        let runner = self.runner;
        let directory = runner.root().directory().to_owned();
        let functions = runner.root().functions().clone();
        // The node at the address of a record that moves away is another.
        let wanted =
            |at: &Address| !plan.refreshes.contains_key(at) && self.moves.new_address(at) == *at;
        let (tags, variables) = (&runner.tags, &runner.variables);
        let inferred = infer_references(
            &directory,
            tags,
            &functions,
            variables,
            &self.snapshot,
            wanted,
        );
        let changes = plan.document.changes.iter_mut();
        for change in changes.filter(|change| change.removes()) {
            if let Some(references) = inferred.get(&change.addr) {
                change.set_references(references.clone());
            }
        }
        plan.inferred_references = inferred;
    }
}
