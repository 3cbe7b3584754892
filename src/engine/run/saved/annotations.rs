//! Adds a plan's moves, imports, deferred reads and changed outputs to its document.
//!
//! Policies see only the document, so all that a plan does must show there. These keys are derived
//! from the rest of the plan, so a plan that was saved without them gets them on loading.

use super::{SavedPlan, UpdateCause};
use crate::model::{Action, Mode};
use crate::state::LogEntry;

impl SavedPlan {
    pub(in crate::engine::run) fn annotate(&mut self) {
        let outputs = self.outputs.iter().map(|output| output.name.clone());
        self.document.changed_outputs = outputs.collect();
        for change in &mut self.document.changes {
            let update = self.record_updates.get(&change.addr);
            let import = update.filter(|update| update.cause == UpdateCause::Import);
            change.previous_addr = self.moves.get(&change.addr).cloned();
            change.imported = import.is_some();
            change.reread = (change.mode, change.action) == (Mode::Data, Action::Read)
                && !change.deferred
                && update.is_none();
            let detail = self.details.get(&change.addr);
            if let Some((known, sensitive)) = detail.and_then(|it| it.deferred_value.as_ref()) {
                (change.after, change.sensitive) = (Some(known.clone()), sensitive.clone());
            }
            if let Some(import) = import.filter(|_| change.after.is_none()) {
                let adopted = &import.resource.values;
                change.before = Some(adopted.attributes.clone());
                change.after = Some(adopted.attributes.clone());
                change.sensitive = adopted.sensitive.clone();
                (change.sensitive).retain(|path| adopted.attributes.holds(path));
            }
        }
    }

    /// Removes the keys that the policies did not see when they judged `transaction`, because the
    /// pravo that ran it did not have them yet.
    pub fn show_as_judged_by(&mut self, transaction: &LogEntry) {
        for change in &mut self.document.changes {
            if change.deferred && !transaction.judges_deferred_reads {
                (change.after, change.sensitive) = (None, Vec::new());
            }
            if transaction.judges_moves {
                continue;
            }
            if change.imported && change.action == Action::NoOp {
                (change.before, change.after, change.sensitive) = (None, None, Vec::new());
            }
            (change.previous_addr, change.imported) = (None, false);
        }
    }
}
