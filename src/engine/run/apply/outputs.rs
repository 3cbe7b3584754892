//! Works out which outputs to record after an apply, whether or not it succeeded.

use std::collections::BTreeMap;

use pravo_cue::Diagnostic;

use super::Applier;
use crate::engine::run::{Result, RunError, evaluated_node};
use crate::model::{Address, Mode, Value};
use crate::state::{Output, Snapshot};

/// Changes to outputs, by name. `None` removes an output.
type OutputEdits = BTreeMap<String, Option<Output>>;

impl Applier<'_> {
    /// The outputs to write, and the failed preconditions of those that cannot be written. A node
    /// whose change was not applied counts as unknown, so no merely planned value is recorded.
    pub(super) fn outputs(&self, succeeded: bool) -> Result<(OutputEdits, Vec<Diagnostic>)> {
        let complete = succeeded && self.completes_whole_plan();
        let recorded = self.transaction.snapshot();
        let (mut edits, mut failures) = (BTreeMap::new(), Vec::new());
        if !self.plan.document.destroy
            && self.needs_walk()
            && self.runner.evaluation.root().has_outputs()
        {
            self.reset_unapplied();
            let outputs = match &self.plan.targeted {
                Some(part) => self.runner.evaluation.root().outputs_of(part)?,
                None => self.runner.evaluation.root().outputs()?,
            };
            for output in outputs {
                if !output.preconditions.failures.is_empty() {
                    failures.extend(output.preconditions.failures);
                    continue;
                }
                let new = Output {
                    value: output.value,
                    sensitive: output.sensitive,
                    declared_type: output
                        .ty
                        .map(|ty| ty.to_json())
                        .or_else(|| recorded.outputs().get(&output.name)?.declared_type.clone()),
                };
                let is_known = new.value.is_known() && !output.preconditions.is_undecided;
                if !is_known && complete {
                    return Err(RunError::OutputUnknown(output.name));
                }
                let new = (!output.is_omitted).then_some(new);
                if is_known && recorded.outputs().get(&output.name) != new.as_ref() {
                    edits.insert(output.name, new);
                }
            }
        }
        if complete {
            let removed = self.plan.outputs.iter().filter(|o| o.after.is_none());
            edits.extend(removed.map(|output| (output.name.clone(), None)));
        }
        Ok((edits, failures))
    }

    /// Resets the nodes that the apply did not visit, so that no planned value stays in the root.
    fn reset_unapplied(&self) {
        let (visited, snapshot) = (self.visited.borrow(), self.runner.state.snapshot());
        for node in self.runner.evaluation.nodes() {
            let address = &node.address;
            if visited.contains(address) {
                continue;
            }
            if evaluated_node::is_recorded(&node) {
                self.fill_unchanged(address, &snapshot);
            } else if node.mode() == Some(Mode::Call) {
                let unknown = Value::map([("result", Value::Unknown)]);
                self.runner.evaluation.root().fill(address, &unknown, &[]);
            }
        }
    }

    /// Gives a value to a node that this apply does not change: unknowns if its change is still
    /// pending, and otherwise its record's values.
    pub(super) fn fill_unchanged(&self, address: &Address, snapshot: &Snapshot) {
        let pending = self.pending.get(address);
        if let Some(change) = pending.filter(|_| !self.finished.borrow().contains(address)) {
            if let Some(shape) = &change.after {
                let unknown = shape.map_children(|_, _| Value::Unknown);
                self.runner.evaluation.root().fill(address, &unknown, &[]);
            }
        } else if let Some(resource) = self.prior_resource(address, snapshot) {
            self.runner.evaluation.fill(address, resource);
        }
    }
}
