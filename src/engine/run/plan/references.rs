//! Adds inferred references to a plan, for records that lack them and get none from a refresh.

use super::{Planner, Purpose};
use crate::engine::run::{SavedPlan, infer_references};
use crate::model::Address;

impl Planner<'_> {
    /// This evaluates the root a second time, so it is done only if a policy may judge the plan or
    /// the plan is a destroy.
    pub(super) fn infer_references(&self, plan: &mut SavedPlan) {
        let is_judged = self.options.will_be_saved || self.snapshot.policies().next().is_some();
        if !is_judged && self.options.purpose != Purpose::Destroy {
            return;
        }
        let runner = self.runner;
        let directory = runner.evaluation.root().directory().to_owned();
        let functions = runner.evaluation.root().functions().clone();
        // Skip a record that moves away: any node at its old address is a different resource.
        let wanted =
            |at: &Address| !plan.refreshes.contains_key(at) && self.moves.new_address(at) == *at;
        let (tags, variables) = (runner.evaluation.tags(), runner.evaluation.variables());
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
