//! The outputs that an apply has made known, however far it came.

use std::collections::BTreeMap;

use super::Applier;
use crate::engine::run::{Result, RunError, subject};
use crate::model::{Address, Mode, Value};
use crate::state::{Output, Snapshot};

impl Applier<'_> {
    /// The outputs to write. Only what is real counts, so a node that was not applied is unknown.
    pub(super) fn outputs(&self, succeeded: bool) -> Result<BTreeMap<String, Option<Output>>> {
        let complete = succeeded && self.is_whole();
        let recorded = self.transaction.snapshot();
        let mut edits = BTreeMap::new();
        if self.plan.planned_outputs() > 0 && self.walks() {
            self.withdraw_unapplied();
            let outputs = match &self.plan.part {
                Some(part) => self.runner.root().outputs_of(part)?,
                None => self.runner.root().outputs()?,
            };
            for output in outputs {
                let new = Output {
                    value: output.value,
                    sensitive: output.sensitive,
                    imported_type: (recorded.outputs().get(&output.name))
                        .and_then(|old| old.imported_type.clone()),
                };
                if !new.value.is_known() && complete {
                    return Err(RunError::OutputUnknown(output.name));
                }
                if new.value.is_known() && recorded.outputs().get(&output.name) != Some(&new) {
                    edits.insert(output.name, Some(new));
                }
            }
        }
        if complete {
            let removed = self.plan.outputs.iter().filter(|o| o.after.is_none());
            edits.extend(removed.map(|output| (output.name.clone(), None)));
        }
        Ok(edits)
    }

    /// Takes planned values out of the root again.
    fn withdraw_unapplied(&self) {
        let (visited, snapshot) = (self.visited.borrow(), self.runner.state.snapshot());
        for node in self.runner.nodes() {
            let address = &node.address;
            if visited.contains(address) {
                continue;
            }
            if subject::is_recorded(&node) {
                self.take_as_it_is(address, &snapshot);
            } else if subject::mode_of(&node) == Some(Mode::Call) {
                let unknown = Value::map([("result", Value::Unknown)]);
                self.runner.root().fill(address, &unknown, &[]);
            }
        }
    }

    /// Fills a node that this apply leaves alone: from its record, unless its change is to come.
    pub(super) fn take_as_it_is(&self, address: &Address, snapshot: &Snapshot) {
        let pending = self.pending.get(address);
        if let Some(change) = pending.filter(|_| !self.finished.borrow().contains(address)) {
            if let Some(shape) = &change.after {
                let unknown = shape.map_children(|_, _| Value::Unknown);
                self.runner.root().fill(address, &unknown, &[]);
            }
        } else if let Some(resource) = self.known(address, snapshot) {
            self.runner.fill(address, resource);
        }
    }
}
